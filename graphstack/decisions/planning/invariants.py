"""Patterns that hold in no state that can be reached. Each is proved by induction before use."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, combinations_with_replacement, permutations
from typing import Any

from graphstack.decisions.domains import Domain, Way
from graphstack.decisions.matching import Facts, Pattern
from graphstack.decisions.planning.regression import Option, options_in
from graphstack.decisions.planning.wording import conditions_of
from graphstack.decisions.space import OverBudget, Space
from graphstack.errors import GraphstackError
from graphstack.logic.source import Source

MAX_ARITY = 4  # of the predicates among which invariants are sought
BUDGET = 3_000_000


def invariants_of(
    domain: Domain, named: Mapping[str, str], start: Facts, source: Source | None
) -> list[Pattern]:
    """The user's, and the most candidates that hold at the start and that no action can break."""
    plain = Space(domain, named)
    given = dict(_given(source, plain)) if source else {}
    for pattern, where in given.items():
        if (values := pattern.first(start, plain.names)) is not None:
            facts = ", ".join(conditions_of(pattern, plain, values))
            raise GraphstackError(f"{where}: the problem's own state breaks this, with {facts}.")
    found = [
        each
        for each in plain.patterns(_candidates(domain))
        if each not in given and each.first(start, plain.names) is None
    ]
    try:
        kept = _inductive(plain, given, found)
    except OverBudget:  # they only save work, so planning can do without those that were sought
        try:
            kept = _inductive(plain, given, [])
        except OverBudget:
            raise GraphstackError("Proving the invariants takes too long. Give fewer.") from None
    for pattern in sorted(kept, key=lambda each: -each.size):
        if plain.covers([each for each in kept if each is not pattern], pattern):
            kept.remove(pattern)
    return kept


def _inductive(plain: Space, given: Mapping[Pattern, str], found: list[Pattern]) -> list[Pattern]:
    kept, budget = [*given, *found], float(BUDGET)
    while True:
        space = Space(plain.domain, plain.named, kept, budget)
        options = options_in(space)
        broken = {each: fault for each in kept if (fault := _breach(each, options, space))}
        for pattern in (each for each in given if each in broken):
            action, state = broken[pattern]
            raise GraphstackError(
                f"{given[pattern]}: this is not shown to be an invariant. The action {action} "
                f"could break it where {', '.join(conditions_of(state, space)) or 'it is legal'}. "
                "Remove it, or add an invariant that rules out such a state."
            )
        if not broken:
            return kept
        kept, budget = [each for each in kept if each not in broken], space.budget


def _breach(pattern: Pattern, options: list[Option], space: Space) -> tuple[str, Pattern] | None:
    """An action, and a possible state from which it can lead into the pattern."""
    for option in (each for each in options if each.can_bring_about(pattern)):
        for outcome in range(len(option.outcomes)):
            for draft, idle in option.regress(pattern, outcome):
                if not idle and not space.covers(space.impossible, state := draft.pattern()):
                    return option.name, state
    return None


def _candidates(domain: Domain) -> Iterator[Way]:
    """Two facts that exclude each other, and a fact with one object twice.

    Each of the two has at most one argument that the other lacks, and both can change. What is
    left out, such as "there is one truck" or "it does not rain", is true only of one problem.
    """
    cases = [case for action in domain.actions.values() for case in action.cases]
    changes = [each for case in cases for outcome in case.outcomes for each in outcome.changes]
    added = {each.atom[0] for each in changes if each.adds}
    changing = sorted({each.atom[0] for each in changes if len(each.atom) <= MAX_ARITY + 1})
    for first, second in combinations_with_replacement(changing, 2):
        if first in added or second in added:
            yield from _pairs(domain, first, second)
    for name in (each for each in changing if each in added):
        atom, variables = _general(domain, name, "?a")
        for one, other in combinations(atom[1:], 2):
            yield Way(variables, ((True, atom), (True, ("=", one, other))))


def _pairs(domain: Domain, first: str, second: str) -> Iterator[Way]:
    (one, mine), (other, theirs) = _general(domain, first, "?a"), _general(domain, second, "?b")
    for shared in range(max(len(mine), len(theirs), 1) - 1, min(len(mine), len(theirs)) + 1):
        for left in combinations(range(1, len(one)), shared):
            for right in permutations(range(1, len(other)), shared):
                claims = [(True, one), (True, other)]
                claims += [
                    (True, ("=", one[i], other[j])) for i, j in zip(left, right, strict=True)
                ]
                if first == second and left == right:
                    if shared == len(mine):
                        continue
                    (free,) = set(range(1, len(one))) - set(left)
                    claims.append((False, ("=", one[free], other[free])))
                yield Way(mine + theirs, tuple(claims))


def _general(domain: Domain, name: str, stem: str) -> tuple[Any, Any]:
    variables = tuple((f"{stem}{i}", each) for i, each in enumerate(domain.predicates[name]))
    return (name, *(variable for variable, _ in variables)), variables


def _given(source: Source, space: Space) -> Iterator[tuple[Pattern, str]]:
    """Each of the user's denials, such as `:- on(X, Y), on(Y, X).`, and where it is written."""
    from graphstack.logic.clauses import NotDatalog, RuleMaker
    from graphstack.logic.parser import Parser
    from graphstack.logic.terms import Atom, Compound, is_operator

    parser = Parser(source)
    while parser.kind != "end":
        at, term = parser.start, parser.statement()
        if not is_operator(term, ":-") or len(term.args) != 1:
            raise source.error(at, "write an invariant as what never holds: :- on(X, Y), on(Y, X).")
        try:
            rules = RuleMaker().rules(Compound(":-", (Atom("never"), term.args[0]), True, 0))
            ways = [_way(rule.body, rule.names, space) for rule in rules]
        except NotDatalog as error:
            raise source.error(at, f"the invariant {str(error).rstrip('.')}.") from None
        yield from ((each, source.where(at)) for each in space.patterns(ways))


def _way(body: Sequence[Any], names: Sequence[str], space: Space) -> Way:
    from graphstack.logic.clauses import NotDatalog
    from graphstack.logic.rules import Literal, Not

    domain, claims = space.domain, []
    types = {name: domain.bits[each] for name, each in space.named.items()}
    variables: dict[str, str] = {}
    for goal in body:
        holds = not isinstance(goal, Not)
        if not holds and (len(goal.body) != 1 or not isinstance(goal.body[0], Literal)):
            raise NotDatalog("negates more than one fact")
        name, args = goal if holds else goal.body[0]
        holds, name = (not holds, "=") if name == "\\=" else (holds, name.lower())
        terms = [f"?{names[t]} {t}" if isinstance(t, int) else t.lower() for t in args]
        types |= {term: -1 for term in terms if term.startswith("?")}
        if fault := domain.fault_in((name, *terms), types):
            raise NotDatalog(f"does not fit the domain and the goal: {fault}")
        if holds and name != "=":
            typed = zip(terms, domain.predicates[name], strict=True)
            variables |= {term: each for term, each in typed if term.startswith("?")}
        claims.append((holds, (name, *terms)))
    for term in (each for each in types if each.startswith("?") and each not in variables):
        raise NotDatalog(f"has {term.split()[0][1:]}, which no true fact gives a value")
    return Way(tuple(variables.items()), tuple(claims))
