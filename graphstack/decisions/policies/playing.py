"""`play`: episodes of a policy or a plan, as figures, as a log and as a Dataset."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, overload

import pandas as pd

from graphstack.data import Dataset, Predicate
from graphstack.decisions.checks import whole_number
from graphstack.decisions.domains import Atom, Problem, written
from graphstack.decisions.planning.plans import Plan
from graphstack.decisions.policies.environments import Environment
from graphstack.decisions.policies.episodes import Episode, run
from graphstack.decisions.policies.naming import is_environment, world_from
from graphstack.decisions.policies.policy import Policy, load_policy
from graphstack.decisions.policies.states import ROLL, STATE, builder_of
from graphstack.decisions.policies.worlds import NAMED, DomainWorld, World
from graphstack.errors import InputError
from graphstack.files import FileKind, beginning, check_file, write_file
from graphstack.translate.prolog import atom, constant

USUAL_EPISODES, STEPS_IN_A_DOMAIN = 100, 200
_TITLE = "% Episodes that graphstack played. Each fact begins with the id of its state.\n"
_LOG_FILE = FileKind("a log of episodes", lambda file: beginning(file).startswith(_TITLE[:-1]))


class Episodes(Sequence[Episode]):
    """Each has its `states`, `actions` and `rewards`. `link` opens a stored one in Browser."""

    link: str | None = None

    def __init__(self, world: World, episodes: list[Episode]) -> None:
        self._world, self._episodes = world, episodes

    @property
    def table(self) -> pd.DataFrame:
        """A row for each episode: its steps, its return and, in a domain, whether it was solved."""
        rows = [(len(each), sum(each.rewards), each.solved) for each in self]
        return pd.DataFrame(rows, columns=["steps", "return", "solved"]).dropna(axis=1)

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack play --json` prints."""
        table = self.table.assign(actions=[list(map(written, each.actions)) for each in self])
        means = {f"mean_{name}": float(table[name].mean()) for name in ("return", "steps")}
        return {**means, "episodes": table.to_dict("records"), "link": self.link}

    def to_tables(self) -> dict[str, pd.DataFrame]:
        """A table for each predicate and action, as `train` takes demonstrations."""
        rows = defaultdict(list)
        for name, *terms in self._log():
            rows[name].append(terms)
        return {
            name: pd.DataFrame(each, columns=[STATE, *(f"arg{i}" for i in range(1, len(each[0])))])
            for name, each in rows.items()
        }

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write the same as a fact file."""
        lines = (
            f"{atom(name)}({', '.join(map(constant, terms))}).\n" for name, *terms in self._log()
        )
        return write_file(path, _TITLE + "".join(lines), _LOG_FILE, force=force)

    def to_dataset(self, name: str, episode: int = 0) -> Dataset:
        """One episode, with a node for each state and for each object as it was in that state."""
        played, schema = self[episode], self._world.schema
        facts = [state.facts for state in played.states]
        used = sorted({fact[0] for each in facts for fact in each} & schema.predicates.keys())
        builder, ids = builder_of(schema, facts, used, name), list(map(str, range(len(facts))))
        builder.declare_type("action text", "category")
        builder.declare_type("reward amount", "number")
        added = [
            (Predicate("next", (STATE, STATE)), [ids[:-1], ids[1:]]),
            (
                Predicate("action", (STATE, "action text")),
                [ids[:-1], [*map(written, played.actions)]],
            ),
            (
                Predicate("reward", (STATE, "reward amount")),
                [ids[:-1], [*map(repr, played.rewards)]],
            ),
        ]
        for predicate, columns in added:
            clashes = predicate.name in schema.predicates
            builder.add_facts(predicate._replace(name="step_" * clashes + predicate.name), columns)
        return builder.build()

    @overload
    def __getitem__(self, place: int) -> Episode: ...
    @overload
    def __getitem__(self, place: slice) -> "Episodes": ...
    def __getitem__(self, place: int | slice) -> "Episode | Episodes":
        if isinstance(place, slice):
            return Episodes(self._world, self._episodes[place])
        return self._episodes[place]

    def __len__(self) -> int:
        return len(self._episodes)

    def __repr__(self) -> str:
        table = self.table
        lines = (
            [f"{n:>4}  {written(a)}" for n, a in enumerate(self[0].actions, 1)]
            if len(self) == 1
            else []
        )
        solved = f" Solved: {table['solved'].sum():,}." if "solved" in table else ""
        means = (
            f"Mean return: {table['return'].mean():.4g}. Mean steps: {table['steps'].mean():.4g}."
        )
        return "\n".join([*lines, f"Episodes: {len(self):,}.{solved} {means}"])

    def _log(self) -> Iterator[Atom]:
        world = self._world
        for number, episode in enumerate(self, start=1):
            for step, (state, action) in enumerate(
                zip(episode.states, episode.actions, strict=False)
            ):
                facts = (
                    _stated(world, state.facts) if isinstance(world, DomainWorld) else state.facts
                )
                yield from (
                    (n, f"s{number}_{step}", *terms) for n, *terms in (*sorted(facts), action)
                )


def play(
    policy: Policy | Plan | str | PathLike[str],
    problems: Any = None,
    *,
    sizes: Any = None,
    episodes: int | None = None,
    max_steps: int | None = None,
    explore: bool = False,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> Episodes:
    """Let a policy or a plan act, and record what happens.

    Parameters
    ----------
    policy : Policy, Plan or path
        What chooses the actions.
    problems : optional
        Problems, their files or a folder of them; or a Gymnasium environment. The default is a
        plan's own problem, or the environment that a policy was trained in.
    sizes : int, list or str, optional
        For a recipe's domain, random problems of these sizes.
    episodes : int, optional
        The default is one for each problem that is named, or else 100.
    max_steps : int, optional
        Where an episode is cut off. The default is 200, or the environment's own limit.
    explore : bool
        Draw a policy's actions by their probabilities, rather than take the best.
    seed : int
        For the random problems and the outcomes.
    out, force
        A fact file to write the episodes in, and whether it may replace another kind of file.

    Returns
    -------
    Episodes
        A sequence of episodes. Its `table` has their steps and returns.

    Examples
    --------
    >>> played = gs.play(gs.plan("blocks", steps=4))
    >>> played[0].actions[-1], played[0].solved
    (('stack', 'a', 'b'), True)
    """
    if out is not None:
        check_file(out, _LOG_FILE, force=force)
    actor = load_policy(policy) if isinstance(policy, str | PathLike) else policy
    if not isinstance(actor, Policy | Plan) or (explore and isinstance(actor, Plan)):
        raise InputError("Give a policy, its file or, without explore, a plan.")
    count = USUAL_EPISODES if episodes is None else whole_number("episodes", episodes, 1, 100_000)
    seed = whole_number("seed", seed, 0, 2**32 - 1)
    world, chance = _world_for(actor, problems, sizes, count, seed), random.Random(f"play {seed}")
    limit = world.max_steps
    if isinstance(world, DomainWorld):
        count, limit = episodes or len(world.problems), STEPS_IN_A_DOMAIN
    limit = limit if max_steps is None else whole_number("max_steps", max_steps, 1, 1_000_000)

    def choose(trials: list[Any]) -> Sequence[Atom | None]:
        if isinstance(actor, Plan):
            return [actor.act(each.problem) for each in trials]
        return actor._potential.choose([each.state for each in trials], chance if explore else None)

    played = Episodes(world, run(world.trials(count, 1, chance), choose, limit))
    if out is not None:
        played.save(out, force=force)
    return played


def _world_for(actor: Policy | Plan, problems: Any, sizes: Any, count: int, seed: int) -> World:
    if isinstance(problems, list) and len(problems) == 1:
        (problems,) = problems
    if isinstance(actor, Plan):
        given: Problem | None = actor.problem if not problems and sizes is None else problems
        return world_from(actor.problem.domain, given, sizes, count, seed)
    own = actor._world
    if isinstance(own, DomainWorld):
        return world_from(own.domain, problems, sizes, count, seed)
    if not isinstance(own, Environment) or not (problems or own.make or own.by_id):
        return own
    if problems and not is_environment(problems):
        raise InputError(f"The policy is for the environment {own.name}, which has no problems.")
    names = list(own.features), list(own.schema.actions)
    world = world_from(problems or own.make or own.name, None, sizes, count, seed, *names)
    if world.schema != own.schema:
        raise InputError(f"The policy is for {own.name}, whose observations are of other kinds.")
    return world


def _stated(world: DomainWorld, facts: frozenset[Atom]) -> list[Atom]:
    """Less what the world adds by itself. Each object is listed under the name of its sort."""
    domain, schema = world.domain, world.schema
    added = {domain.spare(lead + sort) for sort in domain.bits for lead in (ROLL, NAMED)}
    added |= {domain.spare(f"is_{name}") for name in domain.constants}
    rolls = {domain.spare(ROLL + sort): domain.spare(f"is_{sort}") for sort in domain.bits}
    kept = [fact for fact in facts if fact[0] not in added and fact[0] in schema.predicates]
    return kept + [(rolls[name], *terms) for name, *terms in facts if name in rolls]
