"""The tests that may follow a conjunction, kept as a tree of parts that grows as it is searched."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count, islice, product
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset, Mode
from graphstack.engine.plans import Plan, plan_for
from graphstack.engine.proof_kernels import TERMS, Ints
from graphstack.engine.store import MAX_REMEMBERED, Store, store_for
from graphstack.logic.rules import Conjunction, Literal, Term
from graphstack.models.boosting.search import expansion_kernels as probe
from graphstack.models.boosting.search.patterns import (
    KEY,
    NEW,
    OLD_NOT_HEAD,
    Measure,
    Pattern,
    patterns_of,
)

MAX_AGGREGATED_LITERALS = 3
MAX_BINDINGS_PER_PATTERN = 256
MAX_GROUPS = 1 << (31 - probe.BIN_BITS)

# A probe must read a variable from each of these sets.
Focus = tuple[frozenset[int], ...]

_block_numbers = count(1)


class Probe(NamedTuple):
    pattern: Pattern
    inputs: tuple[int, ...]  # the variable at each old argument
    measure: Measure


class Probes(NamedTuple):
    """What may follow any part with certain variables, as objects and as the kernels' tables."""

    each: list[Probe]
    steps: Ints
    measures: Ints
    groups: int
    cells: int
    opening: list[int]  # probes that introduce a variable which others can read
    narrowing: list[int]  # probes that introduce none


class Part:
    """Goals joined by variables of their own, numbered in order after the head's."""

    def __init__(self, language: "Language", goals: Conjunction, types: tuple[str, ...]) -> None:
        self.language, self.goals, self.types = language, goals, types
        self.size = sum(isinstance(goal, Literal) for goal in goals)
        self.joinable = frozenset(
            variable
            for variable in range(len(language.head), len(types))
            if types[variable] in language.readable
        )
        self.redundant = False  # the last literal can only find again what an earlier one found
        self._longer: dict[tuple[Pattern, tuple[int, ...], int], Part] = {}
        self._blocks: dict[Focus, Block] = {}
        language.parts += 1

    @cached_property
    def plan(self) -> Plan:
        return plan_for(self.language.store, self.language.head, self.goals)

    def block(self, focus: Focus) -> "Block":
        known = self._blocks.get(focus)
        if known is None:
            probes = self.language.probes(self.types, focus, self.size < MAX_AGGREGATED_LITERALS)
            known = self._blocks[focus] = Block(next(_block_numbers), self, self.plan, probes)
        return known

    def followed_by(self, pattern: Pattern, inputs: tuple[int, ...], key: int) -> "Part":
        known = self._longer.get((pattern, inputs, key))
        if known is None:
            known = self._longer[pattern, inputs, key] = self._extend(pattern, inputs, key)
        return known

    def _extend(self, pattern: Pattern, inputs: tuple[int, ...], key: int) -> "Part":
        types, old, codes = list(self.types), iter(inputs), iter(pattern.keys()[1][key])
        args: list[Term] = []
        for role, type_name in zip(pattern.roles, pattern.types, strict=True):
            if role == NEW:
                args.append(len(types))
                types.append(type_name)
            elif role == KEY:
                args.append(self.language.store.domains[type_name].values[next(codes)])
            else:
                args.append(role[1:] if role[0] == "@" else next(old))
        part = Part(self.language, (*self.goals, Literal(pattern.name, tuple(args))), tuple(types))
        fixed = [*pattern.bound, *pattern.keyed]
        part.redundant = pattern.single and any(
            goal.key == pattern.key and all(goal.args[place] == args[place] for place in fixed)
            for goal in self.goals
            if isinstance(goal, Literal)
        )
        return part


class Block(NamedTuple):
    """A part and the probes that may follow it. `number` names its records in the caches."""

    number: int
    part: Part
    plan: Plan
    probes: Probes


class Language:
    """The refinements that some modes allow for a target, on one store."""

    def __init__(self, store: Store, head: tuple[str, ...], modes: tuple[Mode, ...]) -> None:
        self.store, self.head = store, head
        self.patterns = patterns_of(store, modes)
        self.readable = {
            pattern.types[place]
            for pattern in self.patterns
            for place in pattern.old
            if store.domains[pattern.types[place]].kind != "number"
        }
        self.widest = max(len(domain) for domain in store.domains.values())
        self.bridges = _bridged_types(self.patterns)
        self.parts = 0
        self._root = Part(self, (), head)
        self._probes: dict[tuple[tuple[str, ...], Focus, bool], Probes] = {}

    @property
    def root(self) -> Part:
        """The empty part. When too many have grown from it, they are all let go."""
        if self.parts > MAX_REMEMBERED:
            self.parts, self._probes = 0, {}
            self._root = Part(self, (), self.head)
        return self._root

    def probes(self, types: tuple[str, ...], focus: Focus, aggregates: bool) -> Probes:
        known = self._probes.get((types, focus, aggregates))
        if known is None:
            each = sorted(self._each(types, focus, aggregates), key=self._driver)
            known = self._probes[types, focus, aggregates] = self._tabulate(each)
        return known

    def _each(self, types: tuple[str, ...], focus: Focus, aggregates: bool) -> Iterator[Probe]:
        of_type: dict[str, list[int]] = {}
        for variable, name in enumerate(types):
            if name in self.readable:
                of_type.setdefault(name, []).append(variable)
        for pattern in self.patterns:
            choices = [of_type.get(pattern.types[place], []) for place in pattern.old]
            for inputs in islice(product(*choices), MAX_BINDINGS_PER_PATTERN):
                if not any(wanted.isdisjoint(inputs) for wanted in focus) and self._allows(
                    pattern, inputs
                ):
                    for measure in pattern.measures(on_head=not focus, aggregates=aggregates):
                        yield Probe(pattern, inputs, measure)

    def _allows(self, pattern: Pattern, inputs: tuple[int, ...]) -> bool:
        if self.store.tables[pattern.key].example_only and len(inputs) > 1:
            return inputs == tuple(range(len(self.head)))
        if OLD_NOT_HEAD in pattern.roles and any(
            pattern.roles[place] == OLD_NOT_HEAD and variable < len(self.head)
            for place, variable in zip(pattern.old, inputs, strict=True)
        ):
            return False
        if len(set(inputs)) == len(inputs):
            return True
        # One variable twice in a literal is worth trying only if some fact has that form.
        firsts = [pattern.old[inputs.index(variable)] + 1 for variable in inputs]
        rows, places = self.store.tables[pattern.key].rows, [place + 1 for place in pattern.old]
        return self.store.once(
            ("loops", pattern.key, *firsts, *places),
            lambda: bool((rows[:, firsts] == rows[:, places]).all(axis=1).any()),
        )

    def _driver(self, each: Probe) -> int:
        own = {variable for variable in each.inputs if variable >= len(self.head)}
        return own.pop() if len(own) == 1 else probe.EVERY_SOLUTION

    def _tabulate(self, each: list[Probe]) -> Probes:
        bound = max((len(one.pattern.bound) for one in each), default=0)
        steps, measures = [], []
        opening: list[int] = []
        narrowing: list[int] = []
        groups = cells = 0
        for number, one in enumerate(each):
            pattern, measure = one.pattern, one.measure
            index, (keys, choices) = pattern.index, pattern.keys()
            if groups + len(choices) > MAX_GROUPS:
                break
            step = [*index.header, *[0] * (TERMS + 3 * bound - len(index.header))]
            terms = dict(zip(pattern.old, one.inputs, strict=True))
            for at, place in enumerate(index.places[: len(pattern.bound)]):
                step[TERMS + 3 * at] = (
                    terms[place] if place in terms else -1 - pattern.constants[place]
                )
            steps.append(step)
            measures.append((measure.statistic, self._driver(one), groups, keys, *measure[2:]))
            groups, cells = groups + len(choices), cells + len(choices) * measure.bins
            if measure.place is None:
                (opening if pattern.opens else narrowing).append(number)
        tables = (
            np.array(steps, np.int32).reshape(-1, TERMS + 3 * bound),
            np.array(measures, np.int32).reshape(-1, probe.SIDES + 1),
        )
        return Probes(each, *tables, groups, cells, opening, narrowing)


def languages_of(data: Dataset, head: tuple[str, ...]) -> list[Language]:
    """One for ordinary predicates, and one for those that only the example itself may have."""
    languages = []
    for example_only in (False, True):
        modes = tuple(m for m in data.modes if data.tables[m.key].example_only == example_only)
        if modes:
            store = store_for(data, [modes[0].key])
            key = ("language", head, modes)
            languages.append(store.once(key, lambda: Language(store, head, modes)))  # noqa: B023
    return languages


def _bridged_types(patterns: list[Pattern]) -> set[tuple[str, str]]:
    """Types that a literal relates only when both are already there, as in `older(+a, +b)`."""
    open_ended = {pattern.key for pattern in patterns if len(pattern.old) == 1}
    return {
        (pattern.types[one], pattern.types[other])
        for pattern in patterns
        if pattern.key not in open_ended
        for one in pattern.old
        for other in pattern.old
        if one != other
    }
