"""`plan`, and the rules that it gives."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

from graphstack.decisions.checks import number_in, text_of, whole_number
from graphstack.decisions.domains import Atom, Problem, named_in, negated, written
from graphstack.decisions.matching import Facts, Pattern
from graphstack.decisions.planning.ground import Best, State, ground_values
from graphstack.decisions.planning.invariants import invariants_of
from graphstack.decisions.planning.iteration import Iteration, Valued
from graphstack.decisions.planning.wording import conditions_of, names_of
from graphstack.decisions.problems import in_state, read_problem
from graphstack.decisions.space import Draft, OverBudget, Space
from graphstack.errors import InputError

MAX_RULES, MAX_RULES_WITH_STEPS, MAX_STEPS = 300, 1_000, 10_000
WORK_PER_RULE = 5_000
WIDTH = 100


@dataclass(frozen=True)
class PlanRule:
    """Where the conditions hold and no earlier rule's do, `action` is best and gives `value`."""

    value: float
    action: str | None
    conditions: tuple[str, ...]


class Plan:
    """The best action in every state of a domain, for one goal and any number of objects.

    Attributes
    ----------
    value : float
        The expected discounted reward from the problem's own state.
    action : tuple or None
        The best action there, as its name and arguments. It is None at the goal, and where no
        action can reach the goal in time.
    rules : tuple
        Each has a `value`, an `action` and `conditions`. The first that holds counts, and a state
        that meets none is worth 0.
    invariants : tuple of str
        What holds in no state. The rules are for the states that keep these.
    steps : int
        How many steps the rules look ahead.
    converged : bool
        Whether further steps would change no value.

    Examples
    --------
    >>> found = gs.plan("logistics")
    >>> problem = gs.read_problem("logistics")
    >>> round(found.value_of(problem.with_facts(problem.facts | {("rain",)})), 3)
    6.033
    """

    def __init__(
        self,
        problem: Problem,
        space: Space,
        found: Iteration,
        converged: bool,
        limit: str = "",
        horizon: int | None = None,
    ) -> None:
        self.problem, self._space, self._limit = problem, space, limit
        self._terms = found.discount, found.reward, horizon
        self._listed: dict[frozenset[tuple[str, str]], dict[State, Best]] = {}  # by their objects
        self.steps, self.converged = found.steps, converged
        self._earlier = [*found.earlier, found.rules]
        self._rules = _shortened(found.rules, space)
        self.rules = tuple(map(self._worded, self._rules))
        self.invariants = tuple(", ".join(conditions_of(each, space)) for each in space.impossible)
        self.value, self.action = self._best(problem)
        self._is_listed = bool(self._listed)

    def value_of(self, state: Any, steps: int | None = None) -> float:
        """The value of another state: a Problem with this goal, its file, a Dataset, or facts.

        `steps` asks for its value with fewer steps to go than the plan has.
        """
        return self._best(self._covered(state), steps)[0]

    def act(self, state: Any, steps: int | None = None) -> Atom | None:
        """The best action in another state, which is given as to `value_of`."""
        return self._best(self._covered(state), steps)[1]

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack plan --json` prints."""
        return {
            "value": self.value,
            "action": self.action and written(self.action),
            "rules": [asdict(rule) for rule in self.rules],
            "invariants": list(self.invariants),
            "steps": self.steps,
            "converged": self.converged,
            "stopped": self._limit or None,
        }

    def __repr__(self) -> str:
        reach = f"with {self.steps:,} step{'s' * (self.steps != 1)} to go"
        reach = "with no limit on the steps" if self.converged else reach
        lines = [f"The rules {reach}. The first that holds counts.", ""]
        actions = [rule.action or "(the goal)" for rule in self.rules]
        width = max(map(len, ["Action", *actions]))
        lines.append(f"{'Value':>9}  {'Action':{width}}  If")
        for rule, action in zip(self.rules, actions, strict=True):
            lines += _beside(f"{rule.value:>#9.4g}  {action:{width}}  ", rule.conditions)
        lines.append(f"{0:>9}  {'':{width}}  otherwise")
        if self.invariants:
            lines += ["", "They are for states in which none of these holds:"]
            lines += [f"  {each}" for each in self.invariants]
        if self._limit:
            exact = (
                "The value and action below are exact, from listing this problem's own states."
                if self._is_listed
                else "They are exact for the states that they cover, as they do this one."
            )
            lines += ["", *textwrap.wrap(f"{self._limit} {exact}", WIDTH)]
        none = "none, since the goal holds" if self.value else "none, since none reaches the goal"
        if not self.value and (horizon := self._terms[-1]) is not None:
            none += f" in {horizon:,} step{'s' * (horizon != 1)}"
        lines += ["", f"Value of {self.problem.name}: {self.value:.7g}"]
        return "\n".join([*lines, f"Best action: {written(self.action) if self.action else none}"])

    def _worded(self, rule: Valued) -> PlanRule:
        names = names_of(rule.state, self._space)
        action = rule.action and written((rule.action, *(names[t] for t in rule.state.args)))
        return PlanRule(rule.value, action, tuple(conditions_of(rule.state, self._space)))

    def _covered(self, state: Any) -> Problem:
        problem, own = in_state(self.problem, state), self.problem
        if (problem.domain, problem.goal, named_in(problem)) != (
            own.domain,
            own.goal,
            named_in(own),
        ):
            raise InputError(f"{problem.name} has another domain or goal. Call plan for it.")
        if problem.goal_reward not in (None, own.goal_reward, self._terms[1]):
            raise InputError(f"{problem.name} has another :goal-reward. Call plan for it.")
        facts = Facts(problem.facts, problem.types)
        for pattern in self._space.impossible:
            if (values := pattern.first(facts, self._space.names)) is not None:
                found = ", ".join(conditions_of(pattern, self._space, values))
                raise InputError(
                    f"The rules do not cover this state, which breaks an invariant: {found}. "
                    "Correct the state, or call plan for it."
                )
        return problem

    def _best(self, problem: Problem, steps: int | None = None) -> Best:
        value, action, rules = 0.0, None, self._rules
        facts = Facts(problem.facts, problem.types)
        if steps is not None:
            steps = whole_number("steps", steps, 0, MAX_STEPS if self.converged else self.steps)
            rules = self._earlier[min(steps, self.steps)]
        for rule in rules:
            if (values := rule.state.first(facts, self._space.names)) is not None:
                arguments = [values[term] for term in rule.state.args]
                value, action = rule.value, (rule.action, *arguments) if rule.action else None
                break
        # With no chance in the domain, a way to the goal that has been found is the shortest.
        if self._limit and steps is None and not (value and self._space.domain.is_deterministic):
            return self._by_listing(problem)
        return value, action

    def _by_listing(self, problem: Problem) -> Best:
        known = self._listed.setdefault(frozenset(problem.objects.items()), {})
        if problem.facts not in known:
            known |= ground_values(problem, *self._terms)
        if problem.facts not in known:
            raise InputError(
                f"{self._limit} That does not settle this state's value, and it leads to too many "
                f"states to list. Ask for --steps {self.steps} (steps=) or fewer, raise "
                "--max-rules (max_rules=), or give --invariants (invariants=) that rule out "
                "impossible states."
            )
        return known[problem.facts]


def plan(
    domain: str | PathLike[str] | Problem,
    problem: str | PathLike[str] | None = None,
    *,
    discount: float = 0.9,
    goal_reward: float | None = None,
    steps: int | None = None,
    invariants: str | PathLike[str] | None = None,
    max_rules: int | None = None,
    state: Any = None,
) -> Plan:
    """Find the best action in every state, as rules that hold for any number of objects.

    A goal state is absorbing, and is worth the goal's reward from step 0 on. There is no other
    reward.

    Parameters
    ----------
    domain, problem
        As in `read_problem`. A Problem may stand for both.
    discount : float
        What a reward keeps of its worth for each step that it takes: above 0, and at most 1.
    goal_reward : float, optional
        The default is the problem's `:goal-reward`, or else 1.
    steps : int, optional
        How many steps to look ahead. By default, until no value changes.
    invariants : path or str, optional
        More of what never holds, as in ":- on(X, Y), on(Y, X).". Each must be provable.
    max_rules : int, optional
        Planning stops at this many rules, or at an amount of work in proportion to it. The default
        is 300, or 1,000 with `steps`.
    state : Dataset or facts, optional
        A state in place of the problem's own.

    Returns
    -------
    Plan
        The rules, and the value and best action of the problem's state.

    Examples
    --------
    >>> found = gs.plan("logistics", steps=10)
    >>> round(found.value, 3), found.action
    (6.418, ('drive', 'lorry', 'rome', 'berlin'))
    """
    task = read_problem(domain, problem, state=state)
    if goal_reward is None:
        goal_reward = 1.0 if task.goal_reward is None else task.goal_reward
    discount = number_in("discount", discount, above=0, most=1)
    goal_reward = number_in("The goal's reward", goal_reward, above=0, most=1e100)
    most = MAX_STEPS if steps is None else whole_number("steps", steps, 0, MAX_STEPS)
    if max_rules is None:
        max_rules = MAX_RULES if steps is None else MAX_RULES_WITH_STEPS
    max_rules = whole_number("max_rules", max_rules, 1, 100_000)
    named, given = named_in(task), text_of(invariants, "invariants")
    impossible = invariants_of(task.domain, named, Facts(task.facts, task.types), given)
    space = Space(task.domain, named, impossible, WORK_PER_RULE * max(max_rules, 100))
    limit = f"the limit of {max_rules:,} rules, or of the work allowed for so many"
    try:
        found = Iteration(space, space.patterns(task.goal), discount, goal_reward, max_rules)
    except OverBudget:
        raise InputError(f"The goal alone passes {limit}. Raise --max-rules.") from None
    try:
        while found.steps < most:
            if not found.step():
                return Plan(task, space, found, True, horizon=steps)
    except OverBudget:
        stop = f"The rules kept growing, so planning stopped after {found.steps} steps, at {limit}."
        return Plan(task, space, found, False, stop, steps)
    unsettled = f"The values were still rising at the limit of {MAX_STEPS:,} steps."
    return Plan(task, space, found, False, unsettled * (steps is None), steps)


def _shortened(rules: Sequence[Valued], space: Space) -> list[Valued]:
    """The rules less each inequality that cannot fail once the earlier rules have."""
    space.budget = WORK_PER_RULE * 30
    states: list[Pattern] = []
    try:
        for rule in rules:
            draft = Draft.of(space, rule.state)
            for claim in (each for each in rule.state.claims if each[1][0] == "="):
                equal = draft.less(claim).assuming([negated(claim)])
                if equal is None or space.covers(states, equal.pattern()):
                    draft = draft.less(claim)
            states.append(draft.pattern())
    except OverBudget:
        states += [rule.state for rule in rules[len(states) :]]
    return [rule._replace(state=state) for rule, state in zip(rules, states, strict=True)]


def _beside(lead: str, conditions: Sequence[str]) -> list[str]:
    """The conditions after `lead`, with no line broken inside one."""
    text = ", ".join(each.replace(" ", "\0") for each in conditions) or "always"
    lines = textwrap.wrap(
        text, max(WIDTH - len(lead), 40), break_long_words=False, break_on_hyphens=False
    )
    leads = [lead, *[" " * len(lead)] * (len(lines) - 1)]
    return [start + line.replace("\0", " ") for start, line in zip(leads, lines, strict=True)]
