"""Checking a PPDDL domain or problem, and flattening its conditions and effects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any

from plado import pddl

from graphstack.decisions.domains import (
    ROOT_TYPE,
    Action,
    Atom,
    Case,
    Change,
    Claim,
    Domain,
    Outcome,
    Problem,
    Typed,
    Way,
    negated,
)
from graphstack.decisions.ppddl_syntax import parsed
from graphstack.errors import GraphstackError, unknown
from graphstack.logic.source import Source

MAX_ALTERNATIVES = 256  # of one condition, and of one action's cases or outcomes
MAX_CLAIMS = 200  # in one of them
MAX_TYPES = 1_000
_NOTHING = Case((), (Outcome(1.0, ()),))

Scope = Mapping[str, tuple[str, int]]  # for each term, its name in the result and its types


def domain_from(source: Source) -> Domain:
    tree = parsed(source, "domain")
    reader = _Reader(source, Domain(str(tree.name), _parents(source, tree.types), {}, {}, {}))
    reader.refuse_repeats([each.name for each in tree.predicates])
    reader.refuse_repeats([each.name for each in tree.actions])
    predicates = {
        str(each.name): tuple(reader.type_of(argument) for argument in each.parameters)
        for each in tree.predicates
    }
    constants = reader.objects(tree.constants)
    reader.domain = replace(reader.domain, constants=constants, predicates=predicates)
    actions = {str(each.name): reader.action(each) for each in tree.actions}
    return replace(reader.domain, actions=actions, text=source.text)


def problem_from(source: Source, domain: Domain) -> Problem:
    tree, reader = parsed(source, "problem"), _Reader(source, domain)
    if tree.domain_name != domain.name:
        raise reader.error(
            tree.domain_name, f"this problem is for {tree.domain_name}, not for {domain.name}."
        )
    objects = reader.objects(tree.objects)
    types = {name: domain.bits[each] for name, each in objects.items()}
    facts = frozenset(reader.checked(each, types) for each in tree.initial)
    reader.subject = _first_name(tree.goal) or tree.name
    goal = reader.ways(tree.goal, {name: (name, each) for name, each in types.items()})
    if not goal:
        raise reader.error(None, "the goal contradicts itself, so it can never hold.")
    if (metric := tree.metric) is not None:
        name = getattr(metric.expression, "name", tree.name)
        if metric.direction != pddl.Metric.MAXIMIZE or name not in ("reward", "goal-achieved"):
            raise reader.error(name, "the only :metric that is supported is maximize (reward).")
    reward = None
    if tree.goal_reward is not None:
        if not isinstance(tree.goal_reward, pddl.NumericConstant):
            raise reader.error(tree.name, "a :goal-reward that is not a number is not supported.")
        reward = float(reader.number(tree.goal_reward))
    return Problem(str(tree.name), domain, objects, facts, tuple(goal), reward)


def _parents(source: Source, declared: Sequence[Any]) -> dict[str, str]:
    parents: dict[str, str] = {}
    for each in declared:
        name, parent = str(each.name), str(each.parent_type_name)
        if len(parents) > MAX_TYPES:
            raise source.error(each.name.at, f"there are more than {MAX_TYPES:,} types.")
        if parent == ROOT_TYPE:
            continue
        if parents.setdefault(name, parent) != parent:
            raise source.error(each.name.at, f"the type {name} has two parents. Keep one.")
        above: str | None = parent
        while above is not None:
            if name in (above, ROOT_TYPE):
                raise source.error(each.name.at, f"the type {name} lies below itself.")
            above = parents.get(above)
    names = [str(name) for each in declared for name in (each.name, each.parent_type_name)]
    return {name: parents.get(name, ROOT_TYPE) for name in names if name != ROOT_TYPE}


def _first_name(node: Any) -> Any:
    """The first predicate in a condition, by which to find its line."""
    if isinstance(node, pddl.Atom):
        return node.name if node.name != "=" else node.arguments[0].name
    inner = (
        [node.sub_formula] if hasattr(node, "sub_formula") else getattr(node, "sub_formulas", ())
    )
    return next(filter(None, map(_first_name, inner)), None)


class _Reader:
    """`subject` is the action or goal that is being read, for errors that have no nearer word."""

    def __init__(self, source: Source, domain: Domain) -> None:
        self._source, self.domain = source, domain
        self.subject: Any = None
        self._numbers = count(1)

    def error(self, word: Any, problem: str) -> GraphstackError:
        return self._source.error(getattr(word, "at", getattr(self.subject, "at", 0)), problem)

    def refuse_repeats(self, names: Iterable[str]) -> None:
        seen = set()
        for name in names:
            if name in seen:
                raise self.error(name, f"{name} is declared twice.")
            seen.add(name)

    def type_of(self, declared: Any) -> str:
        name = declared.type_name
        if name not in self.domain.bits:
            raise self.error(name, str(unknown("type", str(name), self.domain.bits)))
        return str(name)

    def objects(self, declared: Sequence[Any]) -> dict[str, str]:
        objects = dict(self.domain.constants)
        for each in declared:
            type_name = self.type_of(each)
            if objects.setdefault(str(each.name), type_name) != type_name:
                raise self.error(each.name, f"{each.name} is declared with two types.")
        return objects

    def number(self, constant: Any) -> Fraction:
        try:
            return Fraction(constant.value_str)
        except (ValueError, ZeroDivisionError):
            raise self.error(constant.value_str, f"{constant.value_str} is not a number.") from None

    def checked(self, node: Any, types: Mapping[str, int]) -> Atom:
        atom = (str(node.name), *[str(each.name) for each in node.arguments])
        if fault := self.domain.fault_in(atom, types):
            raise self.error(node.arguments[0].name if node.name == "=" else node.name, fault)
        return atom

    def action(self, tree: Any) -> Action:
        self.subject = tree.name
        scope = {name: (name, self.domain.bits[t]) for name, t in self.domain.constants.items()}
        parameters, inner = self._declare(tree.parameters, scope)
        ways = self.ways(tree.precondition or pddl.Truth(), inner)
        return Action(str(tree.name), parameters, tuple(ways), self._cases(tree.effect, inner))

    def ways(
        self, node: Any, scope: Scope, holds: bool = True, *, plain: bool = False
    ) -> list[Way]:
        """The condition or its negation, as alternatives. A `plain` one has no quantifier."""
        if isinstance(node, pddl.Truth):
            return [Way((), ())] * holds
        if isinstance(node, pddl.Atom):
            return [Way((), ((holds, self._atom(node, scope)),))]
        if isinstance(node, pddl.Negation):
            return self.ways(node.sub_formula, scope, not holds, plain=plain)
        if isinstance(node, pddl.Exists | pddl.Forall):
            word = "exists" if isinstance(node, pddl.Exists) else "forall"
            if plain or (word == "exists") != holds:
                where = "in the condition of 'when'" if plain else "in a condition"
                where = "under 'not'" if word == "exists" and not plain else where
                raise self.error(
                    node.parameters[0].name if node.parameters else None,
                    f"'{word}' {where} is not supported. Keep a predicate that says the same.",
                )
            variables, inner = self._declare(node.parameters, scope)
            found = self.ways(node.sub_formula, inner, holds)
            return [Way(variables + way.variables, way.claims) for way in found]
        if not isinstance(node, pddl.Conjunction | pddl.Disjunction):
            raise self.error(None, "'=' of numbers is not supported.")
        parts = [self.ways(each, scope, holds, plain=plain) for each in node.sub_formulas]
        if isinstance(node, pddl.Conjunction) != holds:
            return self._few([way for part in parts for way in part])
        ways = [Way((), ())]
        for part in parts:
            ways = self._few(
                Way(first.variables + second.variables, claims)
                for first in ways
                for second in part
                if (claims := self._both(first.claims, second.claims)) is not None
            )
        return ways

    def _declare(self, declared: Sequence[Any], scope: Scope) -> tuple[Typed, Scope]:
        """Each variable gets a name of its own, since an inner one may hide an outer."""
        self.refuse_repeats([each.name for each in declared])
        typed = tuple((f"{v.name} {next(self._numbers)}", self.type_of(v)) for v in declared)
        new = {name.split()[0]: (name, self.domain.masks[each]) for name, each in typed}
        return typed, {**scope, **new}

    def _atom(self, node: Any, scope: Scope) -> Atom:
        known = {each.name: scope[each.name][1] for each in node.arguments if each.name in scope}
        name, *terms = self.checked(node, known)
        return (name, *[scope[term][0] for term in terms])

    def _cases(self, node: Any, scope: Scope) -> tuple[Case, ...]:
        if (changes := self._changes(node, scope)) is not None:
            return (Case((), (Outcome(1.0, tuple(dict.fromkeys(changes))),)),)
        if isinstance(node, pddl.UniversalEffect):
            at = node.parameters[0].name if node.parameters else None
            raise self.error(at, "'probabilistic' inside 'forall' is not supported.")
        if isinstance(node, pddl.ConditionalEffect):
            inner = self._cases(node.effect, scope)
            met, unmet = (self.ways(node.condition, scope, h, plain=True) for h in (True, False))
            cases = [
                Case(guard, case.outcomes)
                for way in met
                for case in inner
                if (guard := self._both(way.claims, case.guard)) is not None
            ]
            return tuple(self._few(cases + [Case(way.claims, _NOTHING.outcomes) for way in unmet]))
        if isinstance(node, pddl.ConjunctiveEffect):
            return self._joined([self._cases(each, scope) for each in node.effects], mixed=False)
        chances = [self.number(each.probability) for each in node.outcomes]
        if min(chances, default=0) < 0 or sum(chances) > 1 + Fraction(1, 10**12):
            raise self.error(
                node.outcomes[0].probability.value_str,
                f"these probabilities add up to {float(sum(chances)):.12g}. Each must be 0 or "
                "more, and their sum 1 or less.",
            )
        branches = [*(self._cases(each.effect, scope) for each in node.outcomes), (_NOTHING,)]
        weighted = [
            [Case(guard, tuple(Outcome(float(p) * q, c) for q, c in each)) for guard, each in cases]
            for p, cases in zip([*chances, 1 - sum(chances)], branches, strict=True)
            if p > 0
        ]
        return self._joined(weighted, mixed=True)

    def _joined(self, parts: Sequence[Sequence[Case]], *, mixed: bool) -> tuple[Case, ...]:
        """Effects that happen together or, if `mixed`, of which one happens."""
        cases = list(parts[0])
        for part in parts[1:]:
            cases = self._few(
                Case(guard, self._outcomes(first.outcomes, second.outcomes, mixed))
                for first in cases
                for second in part
                if (guard := self._both(first.guard, second.guard)) is not None
            )
        return tuple(cases)

    def _outcomes(self, first: Any, second: Any, mixed: bool) -> tuple[Outcome, ...]:
        chances: dict[tuple[Change, ...], float] = defaultdict(float)
        every = first + second if mixed else [(p * q, a + b) for p, a in first for q, b in second]
        for chance, changes in every:
            chances[tuple(sorted(set(changes)))] += chance
        return tuple(self._few(Outcome(chance, changes) for changes, chance in chances.items()))

    def _changes(self, node: Any, scope: Scope) -> list[Change] | None:
        """None if chance has a part in the effect."""
        if isinstance(node, pddl.AtomEffect):
            return [Change(True, self._atom(node, scope))]
        if isinstance(node, pddl.NegativeEffect):
            return [Change(False, self._atom(node.atom, scope))]
        if isinstance(node, pddl.ProbabilisticEffect):
            return None
        if isinstance(node, pddl.ConjunctiveEffect):
            parts = [self._changes(each, scope) for each in node.effects]
            return None if None in parts else [each for part in parts for each in part or ()]
        if isinstance(node, pddl.ConditionalEffect):
            ways = self.ways(node.condition, scope, plain=True)
            changes = self._changes(node.effect, scope)
            return changes and self._few(
                each._replace(condition=way.claims + each.condition)
                for way in ways
                for each in changes
            )
        variables, inner = self._declare(node.parameters, scope)
        changes = self._changes(node.effect, inner)
        for (name, _), declared in zip(variables, node.parameters, strict=True):
            for change in (each for each in changes or () if name not in each.atom):
                raise self.error(
                    declared.name,
                    f"'forall' is not supported around a change of {change.atom[0]} that does not "
                    f"name {declared.name}.",
                )
        return changes and [each._replace(variables=variables + each.variables) for each in changes]

    def _both(self, first: Sequence[Claim], second: Sequence[Claim]) -> tuple[Claim, ...] | None:
        """None if they contradict each other."""
        if len(first) + len(second) > MAX_CLAIMS:
            raise self.error(None, f"a condition has more than {MAX_CLAIMS} parts.")
        if any(negated(claim) in first for claim in second):
            return None
        return tuple(dict.fromkeys([*first, *second]))

    def _few(self, items: Iterable[Any]) -> list[Any]:
        kept: dict[Any, None] = {}
        for each in items:
            kept[each] = None
            if len(kept) > MAX_ALTERNATIVES:
                problem = f"this has more than {MAX_ALTERNATIVES} alternatives or outcomes."
                raise self.error(None, f"{problem} Split it into simpler actions or goals.")
        return list(kept)
