"""What a template's voters say to each entity, as `templates/memory.py` weighs them."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from graphstack.data import Dataset
from graphstack.templates import Template
from graphstack.templates.diffusion import CONTINUES
from graphstack.templates.fitness import (
    attribute_key,
    entity_type,
    linked_places,
    relation_keys,
    value_places,
)
from graphstack.translate.sql.facts import Facts
from graphstack.translate.sql.quantities import check_known
from graphstack.translate.sql.tables import refuse

LEVEL_0 = "Ask for --level 0 (level=0), or use predict."
_KINDS = ("adjacent", "depth", "diffusion", "chain", "metapath", "similar")
_FIELDS = "kind depth disjoint pairwise steps types attribute argument relations file_name cypher"


class Voters:
    """A node is an entity's id after the number of its type."""

    def __init__(self, facts: Facts, data: Dataset, examples: str) -> None:
        self._facts, self._data, self._examples = facts, data, examples
        self._step, self._sql, self._type = facts.query.step, facts.sql, data.target.types[0]
        self._links = cache(self._linked)

    def totals(self, template: Template, ballots: str, columns: Sequence[str]) -> str:
        """A step with the weighted sum of each column of the ballots, by the receiver's `id`."""
        check_known(template, _FIELDS, f"the template {template}")
        if template.kind not in _KINDS or len(self._data.target.types) > 1:
            refuse(f"it does not know who votes by the template {template}", LEVEL_0)
        if template.kind == "similar":
            return self._by_value(template, ballots, columns)
        sums = ", ".join(f"sum(w.w * b.{each}) AS {each}" for each in columns)
        return self._step(
            "votes",
            f"SELECT w.id, {sums} FROM {self._weights(template)} w JOIN {ballots} b "
            f"ON w.node = {self._node(self._type, 'b.id')} WHERE b.id <> w.id GROUP BY w.id",
        )

    def _node(self, type_name: str, value: str) -> str:
        return f"'{sorted(self._data.entities).index(type_name)}:' || {value}"

    def _linked(self, keys: tuple[str, ...], way: str) -> str:
        """A step with a row from `a` to `b` for each link, followed "out", "in" or "both" ways."""
        parts = []
        for key in keys:
            predicate = self._data.tables[key].predicate
            for places in linked_places(self._data, key):
                ends = [self._node(predicate.types[place], f"a{place}") for place in places]
                for a, b in [ends] * (way != "in") + [ends[::-1]] * (way != "out"):
                    source = self._facts.tuples(predicate).name
                    parts.append(f"SELECT {a} AS a, {b} AS b FROM {source} r")
        every = " UNION ALL ".join(parts or ["SELECT '' AS a, '' AS b"])
        return self._step("links", f"SELECT DISTINCT a, b FROM ({every}) r WHERE a <> b")

    def _weights(self, template: Template) -> str:
        """A step with the weight `w` of each `node` that an entity reaches."""
        data, one = self._data, self._sql.number(1)
        steps = [(self._links(relation_keys(data, (n,)), way), "") for way, n in template.steps]
        if template.kind != "chain":
            links = self._links(relation_keys(data, template.relations), "both")
            ends = [
                self._node(entity_type(data, end), "'%'") for _, end in pairwise(template.types)
            ]
            steps = [(links, f" WHERE l.b LIKE {end}") for end in ends]
            steps = steps or [(links, "")] * max(template.depth, 1)
        start = (
            f"SELECT id, {self._node(self._type, 'id')} AS node, {one} AS w FROM {self._examples} r"
        )
        reached = [self._step("walks", start)]
        for links, where in steps:
            weight = one
            if template.kind == "diffusion" and len(reached) > 1:
                degree = self._sql.real("count(*) OVER (PARTITION BY a)")
                links = self._step("shares", f"SELECT a, b, {degree} AS n FROM {links} r")
                weight = f"sum(w.w * {self._sql.number(CONTINUES)} / l.n)"
            reached.append(self._step(
                "walks",
                f"SELECT w.id, l.b AS node, {weight} AS w FROM {reached[-1]} w "
                f"JOIN {links} l ON l.a = w.node{where} GROUP BY w.id, l.b",
            ))  # fmt: skip
        if template.kind not in ("depth", "diffusion"):
            return reached[-1]
        union = " UNION " if template.kind == "depth" else " UNION ALL "
        return self._step("walks", union.join(f"SELECT * FROM {each} r" for each in reached[1:]))

    def _by_value(self, template: Template, ballots: str, columns: Sequence[str]) -> str:
        """Ballots are added up for each value, so that no two entities need be compared."""
        key = attribute_key(self._data, template.attribute, self._type)
        entity, value = value_places(self._data, key)
        facts = self._facts.tuples(self._data.tables[key].predicate).name
        held = self._step("held", f"SELECT DISTINCT a{entity} AS id, a{value} AS v FROM {facts} r")
        source = f"{held} h JOIN {ballots} b ON b.id = h.id"
        sums = ", ".join(f"sum(b.{each}) AS {each}" for each in columns)
        shared = self._step(
            "shared",
            f"SELECT h.v, {self._sql.real('count(*)')} AS n, {sums} FROM {source} "
            "GROUP BY h.v HAVING count(*) > 1",
        )
        sums = ", ".join(f"sum((s.{each} - b.{each}) / s.n) AS {each}" for each in columns)
        return self._step(
            "votes", f"SELECT h.id, {sums} FROM {source} JOIN {shared} s ON s.v = h.v GROUP BY h.id"
        )
