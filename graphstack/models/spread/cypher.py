"""A sum as one Cypher query that writes nothing.

Spreading is linear, so each entity first weighs its own facts, and only those scores travel. They
are one list. For each type of entity it has a score for each reach and class, and then a 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import indent

import numpy as np

from graphstack.data import Predicate, Target
from graphstack.graph.cypher import literal, load_query
from graphstack.models.spread.evidence import RESTART, SMOOTHING, STEPS
from graphstack.models.spread.learning import Sum
from graphstack.models.spread.terms import Term, families
from graphstack.translate.cypher import packing
from graphstack.translate.cypher.goals import head_variables
from graphstack.translate.cypher.places import Places
from graphstack.translate.cypher.scoring import LINKS

_STEPS = {
    "neighbours": {"sent": "about.own", "hears": "next <> node", "kept": "heard"},
    "nearby": {
        "sent": "[each IN coalesce(about.nearby, about.own) | each * scale]",
        "hears": "size(about.others) > 0",
        "kept": "[i IN range(0, size(heard) - 1) |\n"
        f"     heard[i] * about.scale + {RESTART} * about.own[i]]",
    },
}


@dataclass
class SumScript:
    target: Target
    places: Places
    terms: Sequence[Term]
    relations: Sequence[Predicate]
    sum: Sum

    def __post_init__(self) -> None:
        self._weights = np.hstack(list(self.sum.weights.values()))
        self._size = self._weights.shape[1] + 1
        self._scored = list(dict.fromkeys(each.type for each in self.terms))
        passed = (t for each in self.relations for t in each.types)
        named = dict.fromkeys([*self._scored, *self.target.types, *passed])
        self._types = [name for name in named if self.places.kinds[name] == "entity"]

    def statements(self, ids: Sequence[str], result: str) -> list[str]:
        (head,), others = head_variables(self.target.types), "[]"
        if self.relations:
            types = self.places.schema([each.key for each in self.relations]).types()
            linked = f"MATCH (node)-[:{types}]-(other) WHERE other <> node RETURN DISTINCT other"
            others = f"COLLECT {{ {linked} }}"
        values = [
            text for family in families(self.terms) for i in family for text in self.terms[i].values
        ]
        clauses = [
            load_query(
                "spread/weigh",
                facts=indent("\nUNION ALL\n".join(map(self._facts, self._types)), "  ").strip(),
                values=packing.texts(values) if values else "[]",
                rows=packing.rows(map(packing.number, row) for row in self._rows()),
                others=others,
                width=self._size * len(self._scored),
            )
        ]
        for reach in (each for each in self.sum.weights if each != "own"):
            step = load_query("spread/step", reach=reach, continues=1 - RESTART, **_STEPS[reach])
            clauses += [step] * (STEPS if reach == "nearby" else 1)
        shrink = f"CASE WHEN size(about.others) = 0 THEN {literal(self.sum.alone)} ELSE 1.0 END"
        parts = "\n     + ".join(self._parts())
        scores = f"{literal(self.sum.base)}[i]\n     + {shrink} * ({parts})"
        return ["\n".join([
            *self.places.guard(),
            *clauses,
            "WITH * WHERE about.example",
            f"WITH node AS {head}, [i IN range(0, {len(self.sum.base) - 1}) | {scores}] AS scores",
            *(f"WITH {head}, {each}" for each in LINKS["softmax"]),
            f"WITH [{', '.join(ids)}] AS ids, outputs",
            result,
        ])]  # fmt: skip

    def _facts(self, type_name: str) -> str:
        """The key and any number of each fact. Every entity has its type's key too, below 0."""
        lists = [f"[{{key: [{-1 - self._types.index(type_name)}]}}]"]
        for number, family in enumerate(families(self.terms)):
            if (term := self.terms[family[0]]).type == type_name:
                facts = self.places.facts(term.predicate, term.owner, "node", once=True)
                given = facts.arguments("item")
                key = ", ".join([str(number), *(given[i] for i in term.categories)])
                amount = "" if term.number is None else f", number: {given[term.number]}"
                tests = f" WHERE {' AND '.join(facts.tests)}" * bool(facts.tests)
                lists.append(f"[item IN {facts.items or '[0]'}{tests} | {{key: [{key}]{amount}}}]")
        example = literal(type_name == self.target.types[0])
        return "\n".join([
            self.places.examples(Target("", (type_name,), "binary"), ["node"]),
            "UNWIND [" + ",\n        ".join(lists) + "] AS facts UNWIND facts AS fact",
            f"RETURN fact.key AS key, fact{{.number, node: node, example: {example}}} AS holder,",
            "       null AS row",
        ])  # fmt: skip

    def _rows(self) -> Iterator[list[float]]:
        """The key, as a number and a span of values; where the scores go; limits; and weights."""
        for place, name in enumerate(self._types):
            usual = np.array([each.usual * (each.type == name) for each in self.terms])
            yield [-1 - place, 0, 0, place * self._size, 0, 0, 0, *(-usual @ self._weights), 1]
        end = 0
        for number, family in enumerate(families(self.terms)):
            for term, weights in zip(
                (self.terms[i] for i in family), self._weights[family], strict=True
            ):
                start, end = end, end + len(term.values)
                yield [number, start, end, 0, term.low, term.centre, term.high, *weights]

    def _parts(self) -> Iterator[str]:
        for start in range(0, self._size * len(self._scored), self._size):
            for place, reach in enumerate(self.sum.weights):
                total = f" / (about.{reach}[{start + self._size - 1}] + {SMOOTHING})"
                first = start + place * len(self.sum.base)
                yield f"about.{reach}[{first} + i]{total * (reach != 'own')}"
