"""An action's trees as weighted rules, which score many states at once.

A simulation scores a new, small dataset at every step. So each distinct test is proved once, and
the thresholds on one number are compared together, where the engine would walk every tree.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.data import Dataset, Rows
from graphstack.decisions.domains import Atom
from graphstack.engine.frames import combined
from graphstack.engine.prover import Tester, values_of
from graphstack.logic.conditions import Conditions, as_threshold, canonical, conditions_of
from graphstack.logic.rules import (
    Amount,
    Arithmetic,
    Conjunction,
    Ensemble,
    Literal,
    OneOf,
    Quantity,
    literals,
    parts,
    paths,
)

Floats = NDArray[np.float64]


class Weighted(NamedTuple):
    """`support` is how many training examples reached the leaves that have these conditions."""

    conditions: Conditions
    weight: float
    support: int


class Scorer:
    def __init__(self, ensemble: Ensemble) -> None:
        self._head, arity = ensemble.target.types, len(ensemble.target.types)
        merged: dict[frozenset, Weighted] = {}
        for path in (path for tree in ensemble.trees[0] for path in paths(tree)):
            conditions = conditions_of(path, arity)
            old = merged.get(frozenset(conditions), Weighted(conditions, 0.0, 0))
            merged[frozenset(conditions)] = Weighted(
                old.conditions,
                old.weight + path.leaf.value,
                old.support + (path.leaf.examples or 0),
            )
        self.rules = list(merged.values())
        self.weights = np.array([rule.weight for rule in self.rules])
        tests: dict[Conjunction, int] = {}
        signs = [
            {tests.setdefault(goals, len(tests)): 1 if holds else -1 for holds, goals in each}
            for each, _, _ in self.rules
        ]
        pieces: dict[Conjunction, int] = {}
        wholes = [
            {pieces.setdefault(canonical(p, arity), len(pieces)): 1 for p in parts(goals, arity)}
            for goals in tests
        ]
        self._levels = [_conjoiner(wholes, len(pieces)), _conjoiner(signs, len(tests))]
        # No example meets a rule that both needs a test and bars it.
        self._possible = np.array(
            [len(s) == len(r[0]) for s, r in zip(signs, self.rules, strict=True)], bool
        )
        self._count = len(pieces)
        self.predicates = {literal.name for piece in pieces for literal in literals(piece)}
        self._proved: dict[Conjunction, int] = {}
        limits: dict[Amount, list[tuple[int, float, float]]] = defaultdict(list)
        for piece, number in pieces.items():
            if (limit := as_threshold(piece, arity)) is None:
                self._proved[piece] = number
            else:
                sign = 1.0 if limit.op == ">=" else -1.0
                limits[limit.amount].append((number, sign, sign * limit.threshold))
        self._limits = {amount: np.array(each).T for amount, each in limits.items()}

    def scores(self, examples: "Proofs | Columns") -> Floats:
        return self.weights @ self.met(examples)

    def met(self, examples: "Proofs | Columns") -> NDArray[np.bool_]:
        """A row for each rule, and a column for each example."""
        true = np.zeros((self._count, examples.size), bool)
        for piece, number in self._proved.items():
            true[number] = examples.passing(piece)
        for amount, (numbers, signs, bounds) in self._limits.items():
            values = examples.values(amount)
            true[numbers.astype(np.intp)] = signs[:, None] * values >= bounds[:, None]
        for matrix, needed in self._levels:
            true = matrix @ true.astype(np.float32) == needed[:, None]
        return true & self._possible[:, None]


class Proofs:
    """Examples of any dataset, for which the engine answers."""

    def __init__(self, data: Dataset, head: tuple[str, ...], rows: Rows) -> None:
        self._tester, self.size = Tester(data, head, rows), len(rows)

    def passing(self, piece: Conjunction) -> NDArray[np.bool_]:
        return self._tester.passing([piece], np.arange(self.size))

    def values(self, amount: Amount) -> Floats:
        return values_of(self._tester.data, amount, self._tester.rows, self._tester.head)


class NeedsProofs(Exception):
    """The states or a test are more than `Columns` can read."""


class Columns:
    """States that have one value of each predicate, as observations do. They need no Dataset."""

    def __init__(self, states: Sequence[frozenset[Atom]]) -> None:
        self._rows = [{fact[0]: fact[1] for fact in each if len(fact) == 2} for each in states]
        self.size, self._numbers = len(states), dict[str, Floats]()
        if list(map(len, self._rows)) != list(map(len, states)):
            raise NeedsProofs

    def passing(self, piece: Conjunction) -> NDArray[np.bool_]:
        match piece:
            case (Literal(name, (0, str(value))),):
                return np.array([row.get(name) == value for row in self._rows])
            case (Literal(name, (0, 1)), OneOf(1, values)):
                return np.array([row.get(name) in values for row in self._rows])
        raise NeedsProofs

    def values(self, amount: Amount) -> Floats:
        match amount:
            case Arithmetic(op, left, right):
                return combined(op, self.values(left), self.values(right))
            case Quantity("greatest" | "least", 1, (Literal(name, (0, 1)),)):
                if name not in self._numbers:
                    self._numbers[name] = np.array([row.get(name) for row in self._rows], float)
                return self._numbers[name]
        raise NeedsProofs


def _conjoiner(signs: list[dict[int, int]], width: int) -> tuple[sparse.csr_array, np.ndarray]:
    """A row's sum reaches the number of its 1s when those hold, and none of its -1s."""
    values = np.array([sign for row in signs for sign in row.values()], np.float32)
    columns = np.array([column for row in signs for column in row], np.int64)
    starts = np.cumsum([0, *map(len, signs)])
    needed = np.array([sum(sign > 0 for sign in row.values()) for row in signs])
    return sparse.csr_array((values, columns, starts), shape=(len(signs), width)), needed
