"""One relation's model as a query that suggests links for the entity `$id`."""

from collections.abc import Callable, Iterable

import numpy as np

from graphstack.data import Predicate, Target
from graphstack.graph.cypher import literal
from graphstack.models.paths.kernels import DOUBT
from graphstack.models.paths.links import TRUE
from graphstack.models.paths.predictor import Predictor
from graphstack.models.paths.walks import DECIMALS, turned
from graphstack.translate.cypher.own_graph import OwnPlaces
from graphstack.translate.cypher.places import Places


class Writer:
    """An entity is a node, and a value is its text. `step` leads from `$id` to the suggestions."""

    def __init__(self, predictor: Predictor, step: int, places: Places) -> None:
        self._links, self._places, self._step, self._side = predictor.links, places, step, step % 2
        self._scorer, self._loops = predictor.scorers[step // 2], step // 2 in predictor.looping

    def query(self) -> str:
        scorer, (own, far) = self._scorer, self._links.ends(self._step)
        parts = [self._paths(), *self._rules()]
        lines = [
            self._places.named(Target("", (own,), "binary"), ["start"]),
            f"WITH start, {self._ends(self._step, 'start')} AS linked,",
            f"  {literal(scorer.base)}{self._profile(self._side, 'start')} AS base",
            "CALL (start) {",
            "\nUNION ALL\n".join(parts),
            "}",
            "WITH start, linked, base, node, sum(part) AS parts",
            "WHERE NOT node IN linked" + " AND node <> start" * (own == far and not self._loops),
            f"WITH node, base + parts{self._profile(1 - self._side, 'node')} AS score",
            f"WITH node, round(score, {DECIMALS}) AS score ORDER BY score DESC",
            f"RETURN {self._id(far, 'node')} AS {'head' if self._side else 'tail'}, score,",
            "       1 / (1 + exp(-score)) AS probability",
        ]
        return "\n".join([*self._places.guard(), *lines])

    def _paths(self) -> str:
        """All paths advance together, and walks that reach one node by one path are added up."""
        paths = [turned(each) if self._side else each for each in self._scorer.paths]
        listed = ",\n  ".join(map(literal, zip(self._scorer.weights, paths, strict=False)))
        lines = [
            f"UNWIND [\n  {listed}\n] AS path",
            "WITH path, start AS node, 1.0 AS there, 1.0 AS back",
        ]
        for depth in range(max(map(len, paths), default=0)):
            steps, step = {each[depth] for each in paths if depth < len(each)}, f"path[1][{depth}]"
            ahead = _case(step, steps, lambda each: self._ends(each, "node"), "[node]")
            behind = _case(step, steps, lambda each: self._ends(each ^ 1, "node"), "[node]")
            lines += [
                f"WITH path, there, back, {ahead} AS ends",
                "UNWIND ends AS node",
                "WITH path, node, sum(there / size(ends)) AS there, sum(back) AS back",
                f"WITH path, node, there, back / size({behind}) AS back",
            ]
        return "\n".join(
            [
                *lines,
                "WHERE node <> start OR path[1] = []",
                "RETURN node, path[0] * sqrt(sqrt(there * back)) AS part",
            ]
        )

    def _rules(self) -> Iterable[str]:
        """A rule is a list of its step, its constant, the end that it names, and its confidence."""
        scorer, links, (own, far) = self._scorer, self._links, self._links.ends(self._step)
        for side in np.unique(scorer.rules[:, 0]).tolist():
            rules = [
                (step, links.id_of(value), links.id_of(answer), (support - 1) / (body + DOUBT))
                for _, step, value, answer, support, body, _ in scorer.rules[
                    scorer.rules[:, 0] == side
                ].tolist()
            ]
            steps, listed = {each[0] for each in rules}, ",\n  ".join(map(literal, rules))
            if side == self._side:
                held = _case("rule[0]", steps, self._ids_from_start, "[]")
                lines = [
                    f"WITH rule WHERE rule[1] IN {held}",
                    "WITH rule[2] AS answer, max(rule[3]) AS best",
                    f"WITH {self._node(far, 'answer')} AS node, best WHERE node IS NOT NULL",
                ]
            else:
                value = _case(
                    "rule[0]",
                    steps,
                    lambda step: self._node(links.ends(step)[1], "rule[1]"),
                    "null",
                )
                holders = _case("rule[0]", steps, lambda step: self._ends(step ^ 1, "value"), "[]")
                lines = [
                    f"WITH rule WHERE rule[2] = {self._id(own, 'start')}",
                    f"WITH rule, {value} AS value WHERE value IS NOT NULL",
                    f"UNWIND {holders} AS node",
                    "WITH node, max(rule[3]) AS best",
                ]
            weight = literal(scorer.weights[len(scorer.paths) + side])
            last = (
                f"WITH node, best WHERE node <> start\nRETURN node, {weight} * sqrt(best) AS part"
            )
            yield "\n".join([f"UNWIND [\n  {listed}\n] AS rule", *lines, last])

    def _ids_from_start(self, step: int) -> str:
        id_ = self._id(self._links.ends(step)[1], "each")
        return f"[each IN {self._ends(step, 'start')} | {id_}]"

    def _profile(self, side: int, node: str) -> str:
        weights = self._scorer.of_ends[side].reshape(2, -1)
        return "".join(
            f"\n  + [n IN [size({self._ends(step, node)})] | "
            f"{literal(weights[0, step])} * log(1 + n) + {literal(weights[1, step])} * sign(n)][0]"
            for step in np.flatnonzero(weights.any(axis=0)).tolist()
        )

    def _ends(self, step: int, node: str) -> str:
        """A list of the distinct ends of a step from a node."""
        (own, far), (name, types) = self._links.ends(step), self._links.relations[step // 2]
        if self._links.kind(own) != "entity":
            if not self._is_node(own):
                holds = f"{node} IN {self._ends(step ^ 1, 'holder')}"
                return f"[holder IN {self._places.everyone(far, 'start')} WHERE {holds}]"
            node = f"head({self._having(own, node)})"
        predicate = Predicate(name, tuple(each for each in types if each != TRUE))
        facts = self._places.facts(predicate, step % 2, node, once=True)
        end = "'true'" if far == TRUE else facts.arguments("fact")[1 - step % 2]
        if facts.items and end == "fact" and not facts.tests and facts.items.startswith("COLLECT"):
            return facts.items
        tests = f" WHERE {' AND '.join(facts.tests)}" if facts.tests else ""
        return f"[fact IN coalesce({facts.items or '[0]'}, []){tests} | {end}]"

    def _is_node(self, type_name: str) -> bool:
        """In the user's own graph, a value may be a node too."""
        own = isinstance(self._places, OwnPlaces)
        return own and type_name in self._links.data.about["graph"]["types"]

    def _having(self, type_name: str, id_: str) -> str:
        everyone = self._places.everyone(type_name, "start")
        return f"[one IN {everyone} WHERE {self._places.id(type_name, 'one')} = {id_}]"

    def _node(self, type_name: str, id_: str) -> str:
        is_entity = self._links.kind(type_name) == "entity"
        return f"head({self._having(type_name, id_)})" if is_entity else id_

    def _id(self, type_name: str, node: str) -> str:
        return self._places.id(type_name, node) if self._links.kind(type_name) == "entity" else node


def _case(value: str, steps: Iterable[int], then: Callable[[int], str], otherwise: str) -> str:
    cases = "".join(f"\n  WHEN {step} THEN {then(step)}" for step in sorted(steps))
    return f"CASE {value}{cases}\n  ELSE {otherwise} END"
