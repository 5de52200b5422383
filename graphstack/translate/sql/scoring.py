"""The steps that give each example a model's outputs: `p0`, `p1` and so on, by its `id`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from graphstack.logic.conditions import as_threshold
from graphstack.logic.needs import Need, Scorer
from graphstack.logic.rules import Aggregate, Conjunction, Ensemble, Quantity, Tree, parts, paths
from graphstack.translate.sql.quantities import Quantities, check_known
from graphstack.translate.sql.query import THIS, Select, added, every
from graphstack.translate.sql.tables import refuse

# A block of trees stays within SQLite's 64 tables in a join, and PostgreSQL's 1,664 columns.
MAX_JOINS, MAX_VALUES, MAX_TREES = 40, 800, 500
_SUREST = 200  # PostgreSQL refuses an exp that is too large or too small
_ENSEMBLE = "target link base trees predicates kinds counted seen reading"


class Scoring:
    def __init__(self, quantities: Quantities) -> None:
        self.quantities, self.facts, self.examples = (
            quantities,
            quantities.facts,
            quantities.examples,
        )
        self.query, self.sql = self.facts.query, self.facts.sql
        self._amounts: dict[Any, str] = {}

    def outputs(self, estimator: Any, votes: Mapping[str, tuple[str, str]] = {}) -> str:
        """An example is scored by the model, or else by the first fallback whose needs it meets."""
        self.quantities.hear(votes)
        self._amounts = {}
        scorers = [Scorer(estimator.ensemble_, estimator.fallbacks_.needs), *estimator.fallbacks_]
        sums = self.query.join(self._sums([s.ensemble for s in scorers]), [f"{THIS}.id = e.id"])
        scores = []
        for output in range(len(estimator.ensemble_.base)):
            each = [
                f"{self.sql.number(scorer.ensemble.base[output])} + {sums}.s{number}_{output}"
                for number, scorer in enumerate(scorers)
            ]
            cases = "".join(
                f"WHEN {every(map(self._meets, scorer.needs))} THEN {score} "
                for scorer, score in zip(scorers * (len(each) > 1), each, strict=False)
            )
            scores.append(f"CASE {cases}ELSE {each[0]} END" if cases else each[0])
        return self._linked(estimator.ensemble_, self._step(self.examples, scores, "e"))

    def _step(self, source: str, values: list[str], alias: str = "r", *more: str) -> str:
        listed = (f"{each} AS p{place}" for place, each in enumerate(values))
        return Select(self.query, "scores", source, f"{alias}.id", *listed, *more, alias=alias).name

    def _linked(self, ensemble: Ensemble, scores: str) -> str:
        if (link := ensemble.link) == "identity":
            return scores
        sql, names = self.sql, [f"r.p{place}" for place in range(len(ensemble.base))]

        def exp(score: str) -> str:
            low, high = sql.number(-_SUREST), sql.number(_SUREST)
            ends = f"WHEN {score} < {low} THEN {low} WHEN {score} > {high} THEN {high}"
            return f"exp(CASE {ends} ELSE {score} END)"

        if link == "logistic":
            return self._step(scores, [f"1 / (1 + {exp(each)})" for each in ("r.p0", "-r.p0")])
        if link != "softmax":
            refuse(f"its scores go through {link}, which SQL does not know")
        step = self._step(scores, names, "r", f"{sql.greatest(names)} AS top")
        step = self._step(step, [exp(f"{each} - r.top") for each in names])
        step = self._step(step, names, "r", f"{added(names)} AS total")
        return self._step(step, [f"{each} / r.total" for each in names])

    def _meets(self, need: Need) -> str:
        tests, own = ["1 = 0"], self.quantities.head[need.argument].value
        for predicate, place in need.ends:
            if predicate.key in self.facts.tables.layout["facts"]:
                ends = f"SELECT DISTINCT a{place} AS id FROM {self.facts.tuples(predicate).name} r"
                alias = self.query.join(self.query.step("linked", ends), [f"{THIS}.id = {own}"])
                tests.append(f"{alias}.id IS NOT NULL")
        return f"({' OR '.join(tests)})"

    def _sums(self, ensembles: list[Ensemble]) -> str:
        """A step with the sum of each ensemble's trees for each output, as s0_0, s0_1 and so on."""
        blocks: list[tuple[Select, dict[str, list[str]]]] = []
        names, joins, count = [], set[int](), 0
        for number, ensemble in enumerate(ensembles):
            check_known(ensemble, _ENSEMBLE, "the model")
            self.quantities.predicates |= {each.key: each for each in ensemble.predicates}
            self.facts.kinds = ensemble.kinds | self.facts.kinds
            for output, trees in enumerate(ensemble.trees):
                names.append(f"s{number}_{output}")
                for tree in trees:
                    leaves = list(self._leaves(tree, ensemble))
                    needed = self.query.joins(*(a for tests, *_ in leaves for a, _ in tests)).keys()
                    is_full = len(joins | needed) > MAX_JOINS or count >= MAX_TREES
                    if not blocks or is_full or len(blocks[-1][0].columns) > MAX_VALUES:
                        values = Select(self.query, "quantities", self.examples, "e.id", alias="e")
                        blocks.append((values, defaultdict(list)))
                        joins, count = set(), 0
                    joins, count = joins | needed, count + 1
                    blocks[-1][1][names[-1]].append(self._case(leaves, blocks[-1][0]))
        zero, totals = self.sql.number(0), []
        for source, trees_of in [(v.name, t) for v, t in blocks] or [(self.examples, {})]:
            sums = (f"{added(trees_of.get(name, [zero]))} AS {name}" for name in names)
            totals.append(Select(self.query, "trees", source, "r.id", *sums).name)
        if len(totals) == 1:
            return totals[0]
        together = " UNION ALL ".join(f"SELECT * FROM {each} r" for each in totals)
        listed = ", ".join(f"sum({name}) AS {name}" for name in names)
        return self.query.step("sums", f"SELECT id, {listed} FROM ({together}) r GROUP BY id")

    def _leaves(self, tree: Tree, ensemble: Ensemble) -> Iterator[Any]:
        """Each leaf's tests, value and factors. An example has the first whose tests all hold."""
        arity = len(ensemble.target.types)
        for passed, _, leaf in paths(tree):
            every_part = parts(passed, arity)
            tests = [self._limit(part, arity) for part in every_part]
            counted = [
                p for p in every_part if ensemble.counted and not isinstance(p[0], Aggregate)
            ]
            counts = [self._amount(Quantity("count", None, each)) for each in counted]  # type: ignore[arg-type]
            yield [*tests, *((each, ">= 1") for each in counts)], leaf.value, counts

    def _limit(self, part: Conjunction, arity: int) -> tuple[str, str]:
        limit = as_threshold(part, arity) or Aggregate(Quantity("count", None, part), ">=", 1.0)  # type: ignore[arg-type]
        if limit.op not in (">=", "<="):
            refuse(f"it tests with {limit.op}")
        return self._amount(limit.amount), f"{limit.op} {self.sql.number(limit.threshold)}"

    def _amount(self, amount: Any) -> str:
        if amount not in self._amounts:
            self._amounts[amount] = self.quantities.amount(amount)
        return self._amounts[amount]

    def _case(self, leaves: list[Any], values: Select) -> str:
        cases = []
        for tests, value, counts in leaves:
            product = " * ".join([self.sql.number(value), *(f"r.{values.add(c)}" for c in counts)])
            test = every(f"r.{values.add(amount)} {limit}" for amount, limit in tests)
            cases.append(f"WHEN {test} THEN {product}" if tests else f"ELSE {product}")
        return f"CASE {' '.join(cases)} END" if len(cases) > 1 else product
