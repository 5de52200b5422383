"""`train`: a policy from demonstrations, from trials, or from one and then the other."""

import logging
import math
import random
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from graphstack.decisions.checks import number_in, text_of, whole_number
from graphstack.decisions.policies.background import Background
from graphstack.decisions.policies.environments import Environment
from graphstack.decisions.policies.episodes import run
from graphstack.decisions.policies.gradients import Lesson, Steps, Visit, visits_of
from graphstack.decisions.policies.logs import read_log, visits_in, world_of
from graphstack.decisions.policies.naming import is_environment, world_from
from graphstack.decisions.policies.policy import Policy, Round, load_policy
from graphstack.decisions.policies.potential import Floats, Potential
from graphstack.decisions.policies.worlds import DomainWorld, World
from graphstack.decisions.problems import recipe_of
from graphstack.decisions.recipes import recipe_file
from graphstack.errors import InputError
from graphstack.files import check_file
from graphstack.models.documents import MODEL_FILE

_log = logging.getLogger("graphstack")

# The usual rounds, steps in a round, and learning rate.
IN_AN_ENVIRONMENT, ELSEWHERE = (60, 5_000, 1.5), (10, 2_000, 1.0)
ROUNDS_BETWEEN_CHECKS, CHECKED_EPISODES, CONFIRMING_EPISODES = 3, 20, 100
# Rules that only fit luck do no harm where they were learned, but they do in larger problems.
DOUBT_IN_A_DOMAIN = 2.5
RANDOM_PROBLEMS = 400
REPEATS = 5  # episodes from one start, which are each other's baseline
FIRST_LENGTH, LEAST_EPISODES, MOST_EPISODES = 20.0, 20, 1_000
IMITATION_ROUNDS, LEAST_GAIN = 20, 0.01


def train(
    world: Any = None,
    problems: Any = None,
    *,
    sizes: Any = None,
    background: str | PathLike[str] | None = None,
    demonstrations: Any = None,
    policy: Policy | str | PathLike[str] | None = None,
    rounds: int | None = None,
    episodes: int | None = None,
    max_steps: int | None = None,
    discount: float | None = None,
    learning_rate: float | None = None,
    max_depth: int = 3,
    node_size: int = 2,
    features: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> Policy:
    """Learn a policy of boosted relational trees, by trials or from demonstrations.

    Parameters
    ----------
    world : optional
        A PPDDL domain's file, a recipe, or some Problems. Or a Gymnasium environment with discrete
        actions: its id, the environment, or a function that makes it. With none, there must be
        demonstrations.
    problems : paths or Problems, optional
        Where the trials in a domain start. A folder stands for the problems in it.
    sizes : int, list or str, optional
        For a recipe, random problems of these sizes, such as "3-6".
    background : path or str, optional
        Prolog rules that add facts to each state. The default is a recipe's own, and "" is none.
    demonstrations : optional
        What to imitate before any trial: a fact file, a folder of tables, DataFrames by name, one
        table with a column "action", or the result of `play`.
    policy : Policy or path, optional
        A policy to go on from. It is not changed.
    rounds : int, optional
        Rounds of trials, each of which adds a tree for every kind of action. The default is 10 in a
        domain and at most 60 in an environment, or 0 after demonstrations.
    episodes : int, optional
        Episodes in a round. By default, enough for 2,000 steps, or 5,000 in an environment.
    max_steps : int, optional
        Where an episode is cut off. The default is 50, or the environment's own limit.
    discount : float, optional
        The default is 0.9 in a domain, and 0.99 in an environment.
    learning_rate : float, optional
        The length of a round's step. The default is 1, or 1.5 in an environment.
    max_depth, node_size : int
        As for `RDNBoostClassifier`. A `node_size` of 1 is quicker, and finds only simple rules.
    features, actions : list of str, optional
        Names for the parts of an environment's observation, and for its actions. For a log with no
        world, `actions` says which predicates are actions.
    seed : int
        One seed gives one policy.
    out, force
        A file to save the policy in, and whether it may replace one that is not a model.

    Returns
    -------
    Policy
        Its `history` has the return of each round.

    Examples
    --------
    >>> policy = gs.train("blocks", sizes="3-4", rounds=2, episodes=50, node_size=1)
    >>> policy.history["episodes"].tolist()
    [50, 50]
    """
    if out is not None:
        check_file(out, MODEL_FILE, force=force)
    seed = whole_number("seed", seed, 0, 2**32 - 1)
    policy = load_policy(policy) if isinstance(policy, str | PathLike) else policy
    log, logged = (None, None) if demonstrations is None else read_log(demonstrations)
    if policy and isinstance(policy._world, Environment) and is_environment(world):
        features = features or list(policy._world.features)
        actions = actions or list(policy._world.schema.actions)
    if world is not None:
        place = world_from(world, problems, sizes, RANDOM_PROBLEMS, seed, features, actions)
    elif log is None or problems or sizes is not None:
        raise InputError("Name a domain, a recipe or an environment, or give only demonstrations.")
    else:
        place = policy._world if policy else world_of(log, logged or actions)
    usual_rounds, steps, rate = IN_AN_ENVIRONMENT if isinstance(place, Environment) else ELSEWHERE
    may_stop = rounds is None
    if rounds is None:
        rounds = usual_rounds if log is None else 0
    rounds = whole_number("rounds", rounds, log is None, 10_000)
    episodes = None if episodes is None else whole_number("episodes", episodes, 2, 100_000)
    max_steps = whole_number("max_steps", _or(max_steps, place.max_steps), 1, 1_000_000)
    discount = number_in("discount", _or(discount, place.discount), above=0, most=1)
    shape = Steps(
        number_in("learning_rate", _or(learning_rate, rate), above=0, most=100),
        whole_number("max_depth", max_depth, 1, 12),
        whole_number("node_size", node_size, 1, 6),
        DOUBT_IN_A_DOMAIN * isinstance(place, DomainWorld),
    )
    teacher = _Teacher(shape, random.Random(seed))
    if rounds:
        place.trials(0, 1, teacher.chance)  # refuses a world that has none, before any work
    teacher.begin(place, policy, background)
    if log is not None:
        teacher.imitate(visits_in(log, place))
    judge = _Judge(place, max_steps, seed) if isinstance(place, Environment) else None
    for number in range(1, rounds + 1):
        size = teacher.try_out(place, episodes, steps, max_steps, discount)
        if (
            judge
            and rounds > ROUNDS_BETWEEN_CHECKS
            and not (rounds - number) % ROUNDS_BETWEEN_CHECKS
        ):
            judge.check(teacher, size)
            if may_stop and judge.finds_no_fault(teacher):
                break
    if judge:
        judge.keep_best(teacher)
    if not any(teacher.potential.trees.values()):
        raise InputError(
            "No episode did better or worse than another, so there was nothing to learn. Start "
            "from easier problems or from demonstrations, or raise --max-steps or --episodes."
        )
    learned = Policy(place, teacher.potential, teacher.rounds)
    if out is not None:
        learned.save(out, force=force)
    return learned


class _Teacher:
    potential: Potential

    def __init__(self, steps: Steps, chance: random.Random) -> None:
        self._steps, self.chance = steps, chance
        self.rounds: list[Round] = []
        self.highest, self._length = -math.inf, FIRST_LENGTH  # of an episode's return and steps

    def begin(self, world: World, earlier: Policy | None, background: Any) -> None:
        if earlier is None:
            if background is None and isinstance(world, DomainWorld):
                background = recipe_file(recipe_of(world.domain), "background.pl")
            source = text_of(background or None, "background")
            self.potential = Potential(Background(source, world.schema))
            return
        if background is not None:
            raise InputError("A policy keeps its own background rules. Leave out --background.")
        if earlier._world.schema != world.schema:
            raise InputError(f"The policy is for {earlier.name}, whose states or actions differ.")
        self.potential, self.rounds = earlier._potential, list(earlier._rounds)

    def imitate(self, visits: list[Visit]) -> None:
        """Until a round brings the policy little nearer to the expert."""
        lesson, before = Lesson(self.potential, visits, of_expert=True), -1.0
        for number in range(IMITATION_ROUNDS + 1):
            agreement = lesson.likelihood(self.potential)
            self.rounds.append(Round("demonstrations", agreement=agreement))
            _log.info("Round %d: agreement with the expert %.3f.", len(self.rounds), agreement)
            if number == IMITATION_ROUNDS or (number > 1 and agreement < before + LEAST_GAIN):
                break
            self._learn(lesson)
            before = agreement

    def try_out(
        self, world: World, size: int | None, steps: int, limit: int, discount: float
    ) -> int:
        """One round of trials. Returns how many episodes it had."""
        size = size or int(np.clip(steps / self._length, LEAST_EPISODES, MOST_EPISODES))
        episodes = run(world.trials(size, REPEATS, self.chance), self._choose, limit)
        figures = [(len(each), sum(each.rewards), each.returns(discount)[0]) for each in episodes]
        length, total, discounted = np.mean(figures, axis=0).tolist()
        self._length, self.highest = max(length, 1), max(self.highest, *(f[1] for f in figures))
        self.rounds.append(Round("trials", size, length, total, discounted))
        _log.info(
            "Round %d: return %.4g (discounted %.4g) in %.1f steps, over %d episodes.",
            *(len(self.rounds), total, discounted, length, size),
        )
        if visits := visits_of(episodes, discount, bootstrap=isinstance(world, Environment)):
            self._learn(Lesson(self.potential, visits))
        return size

    def _choose(self, trials: list[Any]) -> list[Any]:
        return self.potential.choose([each.state for each in trials], self.chance)

    def _learn(self, lesson: Lesson) -> None:
        seed = self.chance.getrandbits(31)
        self.potential = lesson.taught(self.potential, self._steps, seed)


class _Judge:
    """Plays the best actions now and then, since a noisy round can make those worse for a while."""

    def __init__(self, world: World, limit: int, seed: int) -> None:
        self._world, self._limit, self._chance = world, limit, random.Random(f"check {seed}")
        self._checks: list[tuple[Floats, int, Potential]] = []

    def check(self, teacher: _Teacher, size: int) -> None:
        returns = self._returns(teacher.potential, max(size, CHECKED_EPISODES))
        self._checks.append((returns, len(teacher.rounds), teacher.potential))

    def finds_no_fault(self, teacher: _Teacher) -> bool:
        """Whether every episode of the last check and of a longer one is as good as any yet."""
        returns, number, potential = self._checks[-1]
        if not any(potential.trees.values()) or returns.min() < max(teacher.highest, returns.max()):
            return False
        returns = np.append(returns, self._returns(potential, CONFIRMING_EPISODES))
        self._checks[-1] = returns, number, potential
        if is_done := returns.min() == returns.max():
            _log.info("Stopped, since the best actions got %.4g in every episode.", returns[0])
        return bool(is_done)

    def keep_best(self, teacher: _Teacher) -> None:
        """The last policy, unless an earlier one did better by two standard errors."""
        if not self._checks:
            return
        last, best = self._checks[-1][0], max(reversed(self._checks), key=lambda c: c[0].mean())
        error = math.sqrt(sum(each.var() / len(each) for each in (last, best[0])))
        if best[0].mean() > last.mean() + 2 * error:
            _log.info("Kept the policy after round %d, whose best actions did better.", best[1])
            teacher.potential = best[2]

    def _returns(self, potential: Potential, count: int) -> Floats:
        def choose(trials: list[Any]) -> list[Any]:
            return potential.choose([each.state for each in trials], None)

        episodes = run(self._world.trials(count, 1, self._chance), choose, self._limit)
        return np.array([sum(each.rewards) for each in episodes])


def _or(given: Any, default: Any) -> Any:
    return default if given is None else given
