"""The parts from which the bodies of learned clauses are made, and their value for each example.

A part is a conjunction that is connected by variables other than the head's. A body's count of
groundings is the product of its parts' counts, so each part is counted only once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Rows
from graphstack.data.rows import row_keys
from graphstack.engine.joins import Bindings, TooLarge
from graphstack.logic.formulas import (
    Connective,
    Formula,
    Negation,
    Node,
    Quantified,
    free_variables,
    joined,
)
from graphstack.logic.rules import Literal
from graphstack.models.markov.grounding import Grounder
from graphstack.models.markov.weighing import variable_names
from graphstack.translate.prolog import decimal

MAX_COLUMNS = 3000
LITERAL_COST = 2.0
CONSTANTS, THRESHOLDS = 30, 7  # tried for each argument
EXAMPLES_WALKED, PATHS_KEPT, FACTS_FOLLOWED, LONGEST_PATH = 30, 12, 2, 3

# An argument is a variable, a constant, or a least number.
Step = tuple[str, tuple[int | str | float, ...]]
Steps = tuple[Step, ...]


class Part(NamedTuple):
    """`form` is "each" to count every grounding, "some" for EXIST, or "none" for its negation.

    `cost` is the length of its description, in units of log-likelihood: that of each literal, and
    of the choice of each constant.
    """

    steps: Steps
    form: str
    cost: float


class Pool:
    """Parts, each with a column over the examples in `rows`. No two columns are the same."""

    def __init__(
        self, grounder: Grounder, predicates: Sequence[str], head: Sequence[str], rows: Rows
    ) -> None:
        self._grounder, self._head, self._rows = grounder, tuple(head), rows
        self._domains = grounder.evidence.domains
        self._relations = {name: grounder.evidence.relations[name] for name in predicates}
        self._values = {
            (name, place): self._worth_testing(each, relation.true[:, place + 1])
            for name, relation in self._relations.items()
            for place, each in enumerate(relation.types)
        }
        self.parts: list[Part] = []
        self._columns, self._squares = np.empty((2, MAX_COLUMNS + 2, len(rows)), np.float32)
        self._examples: dict[tuple[int, ...], tuple[Bindings, np.ndarray]] = {}
        self._tried: set[Steps] = set()
        self._extended: set[Steps] = set()
        self._seen: set[int] = set()

    @property
    def columns(self) -> np.ndarray:
        return self._columns[: len(self.parts)]

    @property
    def squares(self) -> np.ndarray:
        return self._squares[: len(self.parts)]

    @property
    def is_full(self) -> bool:
        return len(self.parts) >= MAX_COLUMNS

    def from_schema(self, length: int) -> None:
        """Every part of one literal and of two, so that a link need gain nothing by itself."""
        for steps in self.extend(()):
            if length > 1:
                self.extend(steps)

    def extend(self, steps: Steps) -> list[Steps]:
        """Add the parts that have one more literal."""
        if steps in self._extended:
            return []
        self._extended.add(steps)
        types, arity = self._types(steps), len(self._head)
        # Only entities lead on; a shared value must lead back to the example.
        leading = {v for v in types if not steps or (v >= arity and self._is_entity(types[v]))}
        found = []
        for name, relation in self._relations.items():
            options = [
                [
                    *(v for v in types if types[v] == each),
                    len(types) + place,
                    *self._values[name, place],
                ]
                for place, each in enumerate(relation.types)
            ]
            for args in product(*options):
                variables = [each for each in args if isinstance(each, int)]
                old = set(variables) & set(types)
                leads_back = min(old, default=arity) < arity <= max(old, default=0)
                if len(set(variables)) == len(variables) and (old & leading or leads_back):
                    found += [(*steps, (name, args))] * ((name, args) not in steps)
        return [kept for each in found if (kept := self.add(each))]

    def from_paths(self, positives: Rows, length: int, random: np.random.Generator) -> None:
        """The paths of true facts that several positive examples have, with variables for ids."""
        often: Counter[Steps] = Counter()
        for row in random.permutation(positives)[:EXAMPLES_WALKED]:
            often.update(
                dict.fromkeys(
                    map(self._canonical, self._paths(row, min(length, LONGEST_PATH), random)), 1
                )
            )
        for steps, count in sorted(often.items(), key=lambda each: (len(each[0]), -each[1])):
            if count >= min(2, len(positives)):
                self.add(steps)

    def add(self, steps: Steps) -> Steps | None:
        choices = [
            len(self._values[name, at])
            for name, args in steps
            for at, arg in enumerate(args)
            if not isinstance(arg, int)
        ]
        # Each constant multiplies the parts, so only a literal by itself may have several.
        if (
            self.is_full
            or (len(steps) > 1 and len(choices) > 1)
            or (steps := self._canonical(steps)) in self._tried
        ):
            return None
        self._tried.add(steps)
        literals, types = self._literals(steps, len(self._head))
        among, places = self._distinct(
            tuple(
                v
                for v in range(len(self._head))
                if any(v in free_variables(each) for each in literals)
            )
        )
        try:
            case = dict.fromkeys(literals, True)
            counts = self._grounder.solutions(case, dict(enumerate(self._head)) | types, among)[
                places
            ]
        except TooLarge:
            return None
        for form, values in (("each", counts), ("some", counts > 0), ("none", counts == 0)):
            column = values.astype(np.float32)
            if np.ptp(column) and (key := hash(column.tobytes())) not in self._seen:
                self._seen.add(key)
                self._columns[len(self.parts)], self._squares[len(self.parts)] = column, column**2
                self.parts.append(
                    Part(steps, form, LITERAL_COST * len(steps) + np.log(choices).sum())
                )
        return steps if counts.any() else None

    def formula(self, parts: Sequence[Part], head: Literal) -> Formula:
        nodes, count = list[Node](), len(self._head)
        for steps, form, _ in parts:
            literals, own = self._literals(steps, count)
            count += len(own)
            node = joined("^", literals)
            node = Quantified("EXIST", tuple(own), node) if own else node
            nodes += literals if form == "each" else [node if form == "some" else Negation(node)]
        return Formula(
            Connective("=>", (joined("^", nodes), head)),
            variable_names(count),
            where="A learned formula",
        )

    def _distinct(self, variables: tuple[int, ...]) -> tuple[Bindings, np.ndarray]:
        """The values that the examples give some of the head's variables, and each example's."""
        if variables not in self._examples:
            rows = self._rows[:, [0, *(each + 1 for each in variables)]]
            _, first, places = np.unique(row_keys(rows), return_index=True, return_inverse=True)
            self._examples[variables] = Bindings.of(variables, rows[first]), places
        return self._examples[variables]

    def _is_entity(self, type_name: str) -> bool:
        return self._domains[type_name].kind == "entity"

    def _worth_testing(self, type_name: str, codes: np.ndarray) -> list[str | float]:
        domain = self._domains[type_name]
        if domain.kind == "entity" or domain.is_time or not len(codes):
            return []
        if domain.kind == "number":
            cuts = np.unique(
                np.quantile(codes, np.arange(1, THRESHOLDS + 1) / (THRESHOLDS + 1), method="higher")
            )
            return domain.numbers[np.union1d(cuts, [codes.max()])].tolist()
        counts = np.bincount(codes)
        return domain.values[
            np.argsort(-counts, kind="stable")[: min(CONSTANTS, np.count_nonzero(counts))]
        ].tolist()

    def _types(self, steps: Steps) -> dict[int, str]:
        pairs = (
            pair
            for name, args in steps
            for pair in zip(args, self._relations[name].types, strict=True)
        )
        return dict(enumerate(self._head)) | {v: each for v, each in pairs if isinstance(v, int)}

    def _canonical(self, steps: Steps) -> Steps:
        def renumbered(order: Sequence[Step]) -> Steps:
            numbers = {v: v for v in range(len(self._head))}
            return tuple(
                (
                    name,
                    tuple(
                        numbers.setdefault(a, len(numbers)) if isinstance(a, int) else a
                        for a in args
                    ),
                )
                for name, args in order
            )

        return min(map(renumbered, permutations(steps)), key=repr)

    def _literals(self, steps: Steps, first: int) -> tuple[list[Node], dict[int, str]]:
        """With its own variables numbered from `first`, and their types."""
        numbers: dict[Any, int] = {}
        literals, types = list[Node](), dict[int, str]()
        for place, (name, args) in enumerate(steps):
            terms, limits = list[int | str](), []
            for at, (arg, of) in enumerate(zip(args, self._relations[name].types, strict=True)):
                if isinstance(arg, str) or (isinstance(arg, int) and arg < len(self._head)):
                    terms.append(arg)
                    continue
                variable = numbers.setdefault(
                    arg if isinstance(arg, int) else (place, at), first + len(numbers)
                )
                terms.append(variable)
                types[variable] = of
                limits += (
                    [Literal(">=", (variable, decimal(arg)))] if isinstance(arg, float) else []
                )
            literals += [Literal(name, tuple(terms)), *limits]
        return literals, types

    def _paths(self, row: Rows, length: int, random: np.random.Generator) -> Iterator[Steps]:
        start = {pair: v for v, pair in enumerate(zip(self._head, row[1:].tolist(), strict=True))}
        paths: list[tuple[Steps, dict[tuple[str, int], int]]] = [((), start)]
        for _ in range(length):
            longer = [
                each for path in paths for each in self._continued(*path, int(row[0]), random)
            ]
            yield from (steps for steps, _ in longer)
            paths = [longer[each] for each in random.permutation(len(longer))[:PATHS_KEPT]]

    def _continued(
        self, steps: Steps, met: dict[tuple[str, int], int], world: int, random: np.random.Generator
    ) -> Iterator[tuple[Steps, dict[tuple[str, int], int]]]:
        """By a few facts of each kind, first those that lead back to what the path has met."""
        arity = len(self._head)
        for (of, code), variable in met.items():
            for name, relation in self._relations.items() if variable >= arity or not steps else ():
                for place in (place for place, each in enumerate(relation.types) if each == of):
                    facts = relation.true[relation.true[:, place + 1] == code]
                    facts = random.permutation(facts[facts[:, 0] == world])[:200, 1:].tolist()
                    known = [
                        sum(pair in met for pair in zip(relation.types, fact, strict=True))
                        for fact in facts
                    ]
                    for at in np.argsort(known, kind="stable")[::-1][:FACTS_FOLLOWED].tolist():
                        if self._is_entity(of) or known[at] > 1:
                            yield from self._lifted(steps, met, name, facts[at])

    def _lifted(
        self, steps: Steps, met: dict[tuple[str, int], int], name: str, fact: list[int]
    ) -> Iterator[tuple[Steps, dict[tuple[str, int], int]]]:
        pairs, options = list(zip(self._relations[name].types, fact, strict=True)), []
        more = dict(met)
        for place, (of, code) in enumerate(pairs):
            domain, tested = self._domains[of], self._values[name, place]
            if domain.kind == "number":
                tested = [each for each in tested if each <= domain.numbers[code]][-2:]
            else:
                tested = [each for each in tested if each == domain.values[code]]
            options.append([more.setdefault((of, code), max(more.values()) + 1), *tested])
        for args in product(*options):
            if (name, args) not in steps:
                used = {
                    pair: v
                    for pair, v in more.items()
                    if pair in met or v in [a for a in args if isinstance(a, int)]
                }
                yield (*steps, (name, args)), used
