"""One round of functional gradient ascent, from trials or from an expert's choices."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset, Rows
from graphstack.decisions.domains import Atom
from graphstack.decisions.policies.episodes import Episode
from graphstack.decisions.policies.potential import Floats, Potential, probabilities
from graphstack.decisions.policies.states import NAME, Schema, State, for_action
from graphstack.engine.scores import leaf_numbers
from graphstack.logic.rules import Leaf, Tree, paths
from graphstack.models.boosting.regressor import RDNBoostRegressor

MAX_STEP = 2.0  # of one leaf, in log-odds
L2 = 5.0
BOOTSTRAPS, TRUSTED_VISITS = 8, 20
LEAST_IN_A_LEAF = 10
LEAST_CURVATURE = 1e-4


class Visit(NamedTuple):
    """An action that was taken, and how much better than usual it turned out."""

    state: State
    action: Atom
    advantage: float


class Steps(NamedTuple):
    """How long a round's step is, and how its trees may grow.

    A leaf gets nothing unless its gradient is more than `doubt` standard errors from 0, and less
    the nearer it is to that.
    """

    rate: float
    max_depth: int
    node_size: int
    doubt: float = 0.0


class Lesson:
    """Some visits, with their states as a Dataset. Rounds that learn from the same share it."""

    def __init__(
        self, potential: Potential, visits: Sequence[Visit], *, of_expert: bool = False
    ) -> None:
        self._of_expert = of_expert
        self._states = list(dict.fromkeys(visit.state for visit in visits))
        self._choices = potential.choices(self._states, only_tested=False)
        self._data = self._choices.dataset(to_learn=True)
        self._data._cache["cut short"] = None  # the search's note names an option that is not here
        numbers = {state: number for number, state in enumerate(self._states)}
        starts = self._choices.starts
        own = np.array([numbers[visit.state] for visit in visits])
        sizes = np.diff(starts)[own]
        # An example is a visit with one of the actions that were legal.
        within = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        self._places = np.repeat(starts[own], sizes) + within
        chosen = [visit.state.actions.index(visit.action) for visit in visits]
        self._taken = within == np.repeat(chosen, sizes)
        self._advantages = np.repeat([visit.advantage for visit in visits], sizes)

    def chances(self, potential: Potential) -> Floats:
        return np.concatenate(list(map(probabilities, potential.scores(self._states))))[
            self._places
        ]

    def likelihood(self, potential: Potential) -> float:
        """The mean probability of the actions that were taken."""
        return float(self.chances(potential)[self._taken].mean())

    def taught(self, potential: Potential, steps: Steps, seed: int) -> Potential:
        """With one more tree for each kind of action.

        The gradient by an action's score is the advantage times (taken - probability). A leaf
        divides its sum by that of p(1 - p), as a natural gradient does, so that an action which
        has become unlikely can still come back.

        An expert's choices are weighed by the size of their gradient when tests are chosen. A test
        then gains most by setting apart actions that are never taken, and less by telling the good
        ones apart, among which an expert may pick at random.
        """
        chances = self.chances(potential)
        gradients = self._advantages * (self._taken - chances)
        curvatures = np.maximum(chances * (1 - chances), LEAST_CURVATURE)
        weights = np.maximum(abs(gradients), LEAST_CURVATURE) if self._of_expert else curvatures
        trees = {}
        for name, places in self._choices.places.items():
            examples = np.flatnonzero(np.isin(self._places, places))
            data = for_action(self._data, potential.schema, name)
            rows = self._choices.rows(data, name)[places.searchsorted(self._places[examples])]
            slopes = gradients[examples], curvatures[examples]
            grown = (
                _tree(data, rows, slopes[0] * counted, weights[examples], steps, seed)
                for counted in self._views(potential.schema, name, examples, slopes[0])
            )
            # The regressor draws a leaf that has little evidence to the mean. Here it must be 0.
            tree, leaves, gradient, curvature = max(
                (_summed(each, data, rows, *slopes) for each in grown),
                key=lambda found: (found[2] ** 2 / (found[3] + L2)).sum(),
            )
            size = len(gradient)
            noise = steps.doubt**2 * np.bincount(leaves, slopes[0] ** 2, size)
            gradient *= np.maximum(1 - noise / np.maximum(gradient**2, 1e-300), 0)
            values = np.clip(steps.rate * gradient / (curvature + L2), -MAX_STEP, MAX_STEP)
            trees[name] = _with_leaves(tree, iter(values.tolist()))
        return potential.plus(trees)

    def _views(
        self, schema: Schema, name: str, examples: np.ndarray, gradients: Floats
    ) -> Iterator[Floats | float]:
        """Whose gradients a tree may be grown on: all, or those of one plain choice, such as low.

        The gradients of choices that are equally common cancel, and then no first test gains.
        """
        yield 1.0
        for place, its in enumerate(schema.actions[name], start=1):
            if schema.kinds.get(its + NAME) == "category":
                actions = [action for state in self._states for action in state.actions]
                names = [actions[each][place] for each in self._places[examples]]
                codes = np.unique(names, return_inverse=True)[1]
                yield 1.0 * (codes == np.bincount(codes, gradients**2).argmax())


def visits_of(
    episodes: Sequence[Episode], discount: float, *, bootstrap: bool = False
) -> list[Visit]:
    """Each return less a baseline, in units of their spread. None if they all came out alike.

    The baseline is what other episodes got from the same state. For want of many such, it leans
    on what those with the same start got from the same step on. An episode has no part in its own
    baseline, which therefore adds no bias.

    With `bootstrap`, a return goes on from a much-visited state with that state's mean, as in
    temporal-difference learning. That takes the luck of the later steps out of it.
    """
    steps = [
        (number, (episode.group, time), state, action, total)
        for number, episode in enumerate(episodes)
        for time, (state, action, total) in enumerate(
            zip(episode.states, episode.actions, episode.returns(discount), strict=False)
        )
    ]
    if not steps:
        return []
    owners, moments, states, actions, totals = zip(*steps, strict=True)
    returns, baseline = np.array(totals), np.zeros(len(steps))
    for keys, doubt in (([0] * len(steps), 1e-12), (moments, 1.0), (states, 1.0)):
        sums, counts = _of_others(keys, owners, returns)
        baseline = (sums + doubt * baseline) / (counts + doubt)
    rewards = [reward for episode in episodes for reward in episode.rewards]
    for _ in range(BOOTSTRAPS if bootstrap and counts.any() else 0):
        trust, later = (counts / (counts + TRUSTED_VISITS)).tolist(), 0.0
        for i in reversed(range(len(steps))):
            goes_on = i + 1 < len(steps) and owners[i + 1] == owners[i]
            returns[i] = rewards[i] + discount * later * goes_on
            later = trust[i] * baseline[i] + (1 - trust[i]) * returns[i]
        baseline = (_of_others(states, owners, returns)[0] + baseline) / (counts + 1)
    advantages = returns - baseline
    if (spread := float(np.sqrt(np.mean(advantages**2)))) <= 1e-7 * np.abs(returns).max():
        return []
    visits = map(Visit, states, actions, (advantages / spread).tolist())
    return [visit for visit in visits if len(visit.state.actions) > 1]


def _of_others(
    keys: Sequence[Hashable], owners: Sequence[int], values: Floats
) -> tuple[Floats, Floats]:
    """The sum and the number of the values that have the same key and another owner."""
    found = []
    for each in (keys, zip(keys, owners, strict=True)):
        numbers: dict[Hashable, int] = {}
        codes = np.array([numbers.setdefault(key, len(numbers)) for key in each])
        found.append(np.array([np.bincount(codes, values)[codes], np.bincount(codes)[codes]]))
    sums, counts = found[0] - found[1]
    return sums, counts


def _tree(
    data: Dataset, rows: Rows, gradients: Floats, weights: Floats, steps: Steps, seed: int
) -> Tree:
    model = RDNBoostRegressor(
        data,
        n_estimators=1,
        max_depth=steps.max_depth,
        node_size=steps.node_size,
        min_samples_leaf=int(np.clip(len(rows) // 20, 1, LEAST_IN_A_LEAF)),
        l2_regularization=L2,
        random_state=seed,
    )
    # Equal examples would be merged into one, and many visits to a state would count as few.
    targets = gradients / weights * (1 + 1e-14 * np.arange(len(rows)))
    return model.fit(data._frame(rows), targets, weights).ensemble_.trees[0][0]


def _summed(
    tree: Tree, data: Dataset, rows: Rows, gradients: Floats, curvatures: Floats
) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray]:
    """The tree, each example's leaf, and each leaf's gradient and curvature."""
    leaves, size = leaf_numbers(tree, data, rows), len(list(paths(tree)))
    return tree, leaves, np.bincount(leaves, gradients, size), np.bincount(leaves, curvatures, size)


def _with_leaves(tree: Tree, values: Iterator[float]) -> Tree:
    if isinstance(tree, Leaf):
        return replace(tree, value=next(values))
    return replace(tree, yes=_with_leaves(tree.yes, values), no=_with_leaves(tree.no, values))
