"""From formulas and evidence to a ground network of what the evidence leaves open.

A formula's count of true groundings is, but for a constant, a sum or a difference of counts of
disjoint conjunctions. Each conjunction is grounded by joins, in which variables that only the
evidence mentions are summed out.
"""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphstack.data import Rows
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.text import is_number
from graphstack.engine.joins import Bindings, Filter, TooLarge, matching, solve
from graphstack.errors import InputError, listing
from graphstack.logic.formulas import (
    COMPARISONS,
    MAX_CASES,
    Case,
    Connective,
    Formula,
    Negation,
    Node,
    Quantified,
    TooManyCases,
    cases,
    facts_in,
    free_variables,
)
from graphstack.logic.rules import Literal
from graphstack.models.markov.evidence import (
    Evidence,
    Relation,
    check_comparisons,
    no_rows,
    types_in,
)
from graphstack.sampling.factors import (
    MET,
    Contradiction,
    Flags,
    Floats,
    Ints,
    Longs,
    Network,
    network_of,
    starts_of,
)
from graphstack.sampling.solver import Solver
from graphstack.translate.alchemy import constant_text, formula_text

MAX_GROUNDINGS = 20_000_000
_TESTS = dict(
    zip(COMPARISONS, (operator.eq, operator.lt, operator.le, operator.gt, operator.ge), strict=True)
)

_REMEDY = (
    "Add evidence that narrows it, divide the data into worlds, or raise --max-groundings "
    "(max_groundings=)."
)

Column = tuple[int, tuple[str, ...]]  # a formula's place, and the constants of its + variables


class Atoms(NamedTuple):
    """A predicate's atoms, with a slot for each that is unknown."""

    types: tuple[str, ...]
    true: Rows
    unknown: Rows
    slots: Longs


@dataclass(frozen=True, eq=False)
class Ground:
    """`features[factor, column]` is what a factor adds to a count of true groundings, if it holds.

    In the column of a hard formula it counts the false ones.
    """

    formulas: Sequence[Formula]
    network: Network
    features: sparse.csr_array
    columns: list[Column]
    groundings: int

    @cached_property
    def is_hard(self) -> Flags:
        return np.array([self.formulas[place].hard for place, _ in self.columns], bool)

    @cached_property
    def hard(self) -> Flags:
        return self.features @ self.is_hard.astype(np.float64) > 0

    @cached_property
    def weights(self) -> Floats:
        return np.array([self.formulas[place].weight_for(key) for place, key in self.columns])

    @property
    def scores(self) -> Floats:
        return self.features @ self.weights

    def with_weights(self, weights: Floats) -> tuple[Formula, ...]:
        tables: dict[int, dict[tuple[str, ...], float]] = defaultdict(dict)
        for (place, key), weight in zip(self.columns, weights.tolist(), strict=True):
            tables[place][key] = weight + 0.0
        return tuple(
            each
            if each.hard
            else replace(each, weight=each.weight or 0.0, table=tables[place])
            if each.per
            else replace(each, weight=tables[place][()])
            for place, each in enumerate(self.formulas)
        )

    @contextmanager
    def naming_contradictions(
        self, allowed: Flags | None = None, given: str = "evidence"
    ) -> Iterator[None]:
        """Turn a Contradiction into an error that names just the hard formulas behind it."""
        try:
            yield
        except Contradiction:
            needed = self.is_hard.astype(np.float64)
            for column in np.flatnonzero(needed):
                needed[column] = 0
                hard = self.features @ needed > 0
                with suppress(Contradiction):
                    Solver(self.network.only(hard), hard[hard], allowed).check()
                    needed[column] = 1
            guilty = [self.formulas[self.columns[each][0]] for each in np.flatnonzero(needed)]
            lines = [f"  {each.where}: {formula_text(each)}." for each in guilty]
            which = "these hard formulas together" if len(lines) > 1 else "this hard formula"
            lead = f"Given the {given}, no world meets {which}:"
            remedy = f"Correct the {given}, or give a formula a weight in place of its period."
            raise InputError("\n".join([lead, *lines, remedy])) from None


class Grounder:
    """Gives each unknown atom a slot, and grounds formulas on them."""

    def __init__(self, evidence: Evidence, limit: float = MAX_GROUNDINGS) -> None:
        self.evidence, self.limit = evidence, limit
        self.atoms: dict[str, Atoms] = {}
        sizes, count = [np.empty(0, np.int64)], 0
        for name, relation in evidence.relations.items():
            self.atoms[name], own = _numbered(relation, count)
            sizes.append(own)
            count += int(own.sum())
        self.firsts = starts_of(np.concatenate(sizes))
        self._meanings: list[Node] = []  # of the slots past the last, which are quantified parts
        self._parts: dict[Any, Literal] = {}

    def ground(self, formulas: Sequence[Formula], among: Bindings | None = None) -> Ground:
        """With `among`, only the groundings that agree with those bindings."""
        columns: dict[Column, int] = {}
        matrices, counts, places = [], [np.empty(0)], [np.empty(0, np.int64)]
        total = 0
        for place, formula in enumerate(formulas):
            if not formula.per:
                columns[place, ()] = len(columns)
            with refusing(formula, self.limit):
                for keys, key_of, matrix, count in self._factors(formula, among):
                    numbers = [columns.setdefault((place, key), len(columns)) for key in keys]
                    matrices.append(matrix)
                    counts.append(count)
                    places.append(np.array(numbers, np.int64)[key_of])
                    if (total := total + len(matrix)) > self.limit:
                        raise TooLarge(total)
        network, factors = network_of(self.firsts, matrices)
        some = factors >= 0
        entries = np.concatenate(counts)[some], (factors[some], np.concatenate(places)[some])
        features = sparse.csr_array(entries, (len(network.widths), len(columns)))
        features.eliminate_zeros()
        counted = np.diff(features.indptr) > 0
        return Ground(formulas, network.only(counted), features[counted], list(columns), total)

    def cost(self, formula: Formula) -> int:
        """At least as many as the groundings that are left open, counted without listing them."""
        total = 0.0
        with refusing(formula, self.limit):
            types = self._types(formula)
            for case in self._cases(formula, types)[1]:
                for tables, _, unknown in self._ways(case, types):
                    if unknown:
                        every = self._with_members(tables, free_variables(formula.body), types)
                        total += solve(every, (), (), self.limit).counts.sum()
        return int(total)

    def solutions(self, case: Case[Node], types: dict[int, str], among: Bindings) -> Floats:
        """For each row of `among`, how often a conjunction about the evidence holds."""
        tables, filters, _ = next(self._ways(case, types))
        own = {v for literal in case for v in free_variables(literal)}
        every = self._with_members([*tables, among], own, types)
        found = solve(every, filters, among.variables, self.limit)
        return np.append(found.counts, 0)[find_rows(among.rows, found.columns(among.variables))]

    def joins(self, formula: Formula) -> tuple[list[Bindings], list[Filter]]:
        """What the true groundings of a conjunction about the evidence are the solutions of."""
        types, ways = self._types(formula), cases(formula.body, True)
        if not ways:
            return [Bindings.of((), no_rows(0))], []
        tables, filters, _ = next(self._ways(ways[0], types))
        return self._with_members(tables, types, types), filters

    def _types(self, formula: Formula) -> dict[int, str]:
        types = types_in(formula, self.evidence.relations)
        check_comparisons(formula, types, self.evidence.domains)
        return types

    def _cases(self, formula: Formula, types: dict[int, str]) -> tuple[float, list[Case[Node]]]:
        """The false cases, or the true ones if they are fewer; and the sign of their counts."""
        if formula.hard:
            return 1.0, self._plain(cases(formula.body, False, disjoint=False), types)
        if not any(len(self.atoms[each.name].unknown) for each in facts_in(formula.body)):
            return 1.0, []
        found = {}
        for truth in (False, True):
            with suppress(TooManyCases):
                found[2.0 * truth - 1] = cases(formula.body, truth)
        if not found:
            raise TooManyCases
        sign = min(found, key=lambda each: len(found[each]))
        return sign, self._plain(found[sign], types)

    def _factors(
        self, formula: Formula, among: Bindings | None
    ) -> Iterator[tuple[list[Any], Longs, Ints, Floats]]:
        """Lists of + constants; and for each grounding its list, its conditions and its count."""
        types, free = self._types(formula), free_variables(formula.body)
        sign, own = self._cases(formula, types)
        for case in own:
            for tables, filters, unknown in self._ways(case, types):
                tables = self._with_members(
                    tables if among is None else [*tables, among], free, types
                )
                if not unknown:
                    if formula.hard and len(solve(tables, filters, (), self.limit).rows):
                        raise self._violated(
                            formula, solve(tables, filters, free, self.limit), types
                        )
                    continue
                found, matrix = self._conditions(tables, filters, unknown, formula.per)
                keys, key_of = [()], np.zeros(len(matrix), np.int64)
                if formula.per:
                    rows = found.columns(formula.per)
                    _, first, key_of = np.unique(
                        row_keys(rows[:, 1:]), return_index=True, return_inverse=True
                    )
                    keys = self.evidence.constants(
                        [types[each] for each in formula.per], rows[first]
                    )  # type: ignore[assignment]
                for places, conditions in self._spelled_out(matrix, disjoint=not formula.hard):
                    yield keys, key_of[places], conditions, sign * found.counts[places]

    def _ways(
        self, case: Case[Node], types: dict[int, str]
    ) -> Iterator[tuple[list[Bindings], list[Filter], list[tuple[Literal, bool]]]]:
        """Disjoint ways for a conjunction to be possible, by its first unknown atom.

        Each has its tables, its filters, and the literals that may be unknown: none, in the last.
        """
        tables, filters, unsettled = list[Bindings](), list[Filter](), []
        for literal, truth in sorted(case.items(), key=lambda each: not each[1]):
            assert isinstance(literal, Literal)
            if literal.name in COMPARISONS:
                filters.append(self._comparison(literal, truth, types))
            elif len(self.atoms[literal.name].unknown):
                unsettled.append((literal, truth))
            else:
                self._demand(literal, truth, [self.atoms[literal.name].true], tables, filters)
        for place, (literal, truth) in enumerate(unsettled):
            atoms, own = self.atoms[literal.name], (list(tables), list(filters))
            self._demand(literal, True, [atoms.unknown], *own)
            for other, wanted in unsettled[place + 1 :]:
                rest = self.atoms[other.name]
                self._demand(other, wanted, [rest.true, rest.unknown][: 1 + wanted], *own)
            yield *own, unsettled[place:]
            if truth and not len(atoms.true):
                return
            self._demand(literal, truth, [atoms.true, atoms.unknown][: 2 - truth], tables, filters)
        yield tables, filters, []

    def _demand(
        self,
        literal: Literal,
        truth: bool,
        among: list[Rows],
        tables: list[Bindings],
        filters: list[Filter],
    ) -> None:
        """Demand that the atom is one of these rows, or is none of them."""
        found = matching(np.concatenate(among), literal.args, self._codes(literal))
        if truth:
            tables.append(found)
        elif len(found.rows):
            filters.append(Filter(found.variables, lambda rows: find_rows(rows, found.rows) < 0))

    def _codes(self, literal: Literal) -> list[int | None]:
        pairs = zip(literal.args, self.atoms[literal.name].types, strict=True)
        return [
            self.evidence.domains[of].code(t) if isinstance(t, str) else None for t, of in pairs
        ]

    def _comparison(self, literal: Literal, truth: bool, types: dict[int, str]) -> Filter:
        variables = free_variables(literal)
        domains = {each: self.evidence.domains[types[each]] for each in variables}
        first = domains[variables[0]]
        by_code = literal.name == "=" and all(each is first for each in domains.values())
        if constants := [term for term in literal.args if isinstance(term, str)]:
            by_code &= not all(map(is_number, chain(constants, first.values)))  # 5 is 5.0

        def values(term: int | str, rows: Rows) -> Any:
            if isinstance(term, str):
                return first.code(term) if by_code else float(term)
            codes = rows[:, 1 + variables.index(term)]
            return codes if by_code else domains[term].numbers[codes]

        test = _TESTS[literal.name]
        return Filter(
            variables, lambda rows: test(*(values(t, rows) for t in literal.args)) == truth
        )

    def _with_members(
        self, tables: list[Bindings], variables: Collection[int], types: dict[int, str]
    ) -> list[Bindings]:
        """A variable that no table binds ranges over its type."""
        bound = {each for table in tables for each in table.variables}
        others = [
            Bindings.of([v], self.evidence.members[types[v]]) for v in variables if v not in bound
        ]
        return tables + others or [
            Bindings.of((), np.array(self.evidence.active, np.int32)[:, None])
        ]

    def _conditions(
        self,
        tables: list[Bindings],
        filters: list[Filter],
        unknown: list[tuple[Literal, bool]],
        keep: Collection[int],
    ) -> tuple[Bindings, Ints]:
        keep = {*keep, *(v for literal, _ in unknown for v in free_variables(literal))}
        found = solve(tables, filters, keep, self.limit)
        matrix = np.empty((len(found.rows), len(unknown)), np.int32)
        for place, (literal, truth) in enumerate(unknown):
            atoms, codes = self.atoms[literal.name], self._codes(literal)
            rows = np.empty((len(matrix), 1 + len(codes)), np.int32)
            rows[:, 0] = found.rows[:, 0]
            for column, (term, code) in enumerate(zip(literal.args, codes, strict=True), start=1):
                rows[:, column] = (
                    found.rows[:, 1 + found.variables.index(int(term))] if code is None else code
                )
            at = -1 if -1 in codes else find_rows(rows, atoms.unknown)
            matrix[:, place] = np.append(2 * atoms.slots + (not truth), MET)[at]
        return found, matrix

    def _plain(self, found: list[Case[Node]], types: dict[int, str]) -> list[Case[Node]]:
        """With a predicate of its own for each quantified part."""

        def plain(node: Node, truth: bool) -> tuple[Node, bool]:
            if not isinstance(node, Quantified):
                return node, truth
            key = node, tuple(sorted(types.items()))
            if key not in self._parts:
                self._parts[key] = self._witnessed(node, types)
            return self._parts[key], truth == (node.op == "EXIST")

        return [dict(plain(*each) for each in case.items()) for case in found]

    def _witnessed(self, node: Quantified, types: dict[int, str]) -> Literal:
        """True where an EXIST has an example, or a FORALL a counterexample."""
        free, every = free_variables(node), free_variables(node.part)
        true, open_rows, terms = [no_rows(len(free))], [no_rows(len(free))], list[Node]()
        for case in self._plain(cases(node.part, node.op == "EXIST", disjoint=False), types):
            for tables, filters, unknown in self._ways(case, types):
                tables = self._with_members(tables, every, types)
                found, matrix = self._conditions(tables, filters, unknown, free)
                (open_rows if unknown else true).append(found.columns(free))
                terms += map(self._conjunction, matrix.tolist() if unknown else ())
        sure, rows = unique_rows(np.concatenate(true)), np.concatenate(open_rows)
        unknown_rows = unique_rows(rows[find_rows(rows, sure) < 0])
        ways: list[dict[Node, None]] = [{} for _ in range(len(unknown_rows) + 1)]
        for place, term in zip(find_rows(rows, unknown_rows).tolist(), terms, strict=True):
            ways[place][term] = None
        slots = self.firsts[-1] + len(self._meanings) + np.arange(len(unknown_rows))
        self._meanings += [Connective("v", tuple(each)) for each in ways[:-1]]
        name = f" {len(self.atoms)}"
        self.atoms[name] = Atoms(tuple(types[each] for each in free), sure, unknown_rows, slots)
        return Literal(name, free)

    def _conjunction(self, conditions: list[int]) -> Node:
        def node(slot: int) -> Node:
            return Literal("", (slot,)) if slot < count else self._meanings[slot - count]

        count = int(self.firsts[-1])
        parts = (Negation(node(c >> 1)) if c & 1 else node(c >> 1) for c in conditions if c != MET)
        return Connective("^", tuple(parts))

    def _spelled_out(self, matrix: Ints, *, disjoint: bool) -> Iterator[tuple[Any, Ints]]:
        """Rows of conditions on atoms alone, with the row that each came from."""
        quantified = ((matrix >= 2 * self.firsts[-1]) & (matrix != MET)).any(axis=1)
        if not quantified.any():
            yield slice(None), matrix
            return
        yield ~quantified, matrix[~quantified]
        by_width: dict[int, list[list[int]]] = defaultdict(list)
        size = 0
        for place in np.flatnonzero(quantified).tolist():
            for case in cases(self._conjunction(matrix[place].tolist()), True, disjoint=disjoint):
                row = [2 * atom.args[0] + (not truth) for atom, truth in case.items()]  # type: ignore[union-attr, operator]
                by_width[len(row)].append([place, *row])
                if (size := size + len(row)) > self.limit:
                    raise TooLarge(size)
        for rows in map(np.array, by_width.values()):
            yield rows[:, 0], rows[:, 1:].astype(np.int32)

    def _violated(self, formula: Formula, found: Bindings, types: dict[int, str]) -> InputError:
        (constants,) = self.evidence.constants([types[v] for v in found.variables], found.rows[:1])
        pairs = sorted(zip(found.variables, constants, strict=True))
        where = (
            f" where {listing(f'{formula.names[v]} is {constant_text(c)}' for v, c in pairs)}"
            * bool(pairs)
        )
        if len(self.evidence.worlds) > 1:
            where += f" in {self.evidence.worlds[found.rows[0, 0]]}"
        return formula.error(
            f"the evidence contradicts the hard formula {formula_text(formula)}{where}. Correct "
            "the evidence, or give the formula a weight in place of its period."
        )


def _numbered(relation: Relation, first: int) -> tuple[Atoms, Longs]:
    """Also the number of slots of each variable. Unknown rivals of a true value are false."""
    types, true, unknown, one_of = relation
    if not one_of:
        return Atoms(types, true, unknown, first + 2 * np.arange(len(unknown)) + 1), np.full(
            len(unknown), 2
        )
    unknown = unknown[find_rows(relation.groups(unknown), relation.groups(true)) < 0]
    keys = row_keys(relation.groups(unknown))
    unknown = unknown[np.argsort(keys, kind="stable")]
    return Atoms(types, true, unknown, first + np.arange(len(unknown))), np.unique(
        keys, return_counts=True
    )[1]


@contextmanager
def refusing(formula: Formula, limit: float, remedy: str = _REMEDY) -> Iterator[None]:
    try:
        yield
    except TooLarge as error:
        raise formula.error(
            f"grounding {formula_text(formula)} takes at least {error.size:,} groundings, and the "
            f"limit is {int(limit):,}. {remedy}"
        ) from None
    except TooManyCases:
        raise formula.error(
            f"a grounding of {formula_text(formula)} falls into more than {MAX_CASES:,} cases. "
            "Split the formula, or quantify over only one unknown atom."
        ) from None
