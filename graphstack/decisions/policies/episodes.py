"""Running many episodes side by side, so that each step scores all their states at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from graphstack.decisions.domains import Atom
from graphstack.decisions.policies.states import State
from graphstack.decisions.policies.worlds import Trial


@dataclass(repr=False)
class Episode:
    """`states` has one more member than `actions` and `rewards`. With no goal, `solved` is None."""

    states: list[State]
    actions: list[Atom] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    solved: bool | None = None
    group: int = 0

    def returns(self, discount: float = 1.0) -> list[float]:
        """From each step on, the sum of the rewards, each worth `discount` times the one before."""
        totals = [0.0]
        for reward in reversed(self.rewards):
            totals.append(reward + discount * totals[-1])
        return totals[::-1]

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"<Episode: {len(self):,} steps, return {sum(self.rewards):g}>"


def run(
    trials: Sequence[Trial], choose: Callable[[list[Trial]], Sequence[Atom | None]], max_steps: int
) -> list[Episode]:
    """An episode also ends where `choose` has no action for it."""
    episodes = [Episode([each.state], solved=each.solved, group=each.group) for each in trials]
    going = list(zip(trials, episodes, strict=True))
    for _ in range(max_steps):
        if not (going := [(trial, episode) for trial, episode in going if not trial.is_over]):
            break
        for (trial, episode), action in zip(going, choose([t for t, _ in going]), strict=True):
            if action is None:
                trial.is_over = True
                continue
            episode.rewards.append(trial.step(action))
            episode.actions.append(action)
            episode.states.append(trial.state)
            episode.solved = trial.solved
    return episodes
