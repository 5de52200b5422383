"""Candidates that no threshold on one path can say: rows without a child, and equal categories."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from graphstack.engine.links import total
from graphstack.engine.proof_kernels import Floats
from graphstack.logic.rules import Aggregate, Arithmetic, Conjunction, Operator, renamed
from graphstack.models.boosting.search.candidates import FILTER_COST, Candidate, Filter
from graphstack.models.boosting.search.paths import Attribute, Literals, Path


class Childless(NamedTuple):
    """How many of the `rows` at the end of a path fail the flag `child`, as orders with no payment.

    Rules have no negation inside a path, so it is their number less that of those with a child.
    """

    rows: Candidate
    child: Attribute

    @property
    def _parents(self) -> Candidate:
        return self.rows._replace(filters=(Filter(self.rows.path, self.child, None, (0,)),))

    def values(self) -> Floats:
        return self.rows.values() - self._parents.values()

    def cost(self) -> float:
        return self._parents.cost() + FILTER_COST

    def test(self, op: Operator | None, threshold: float = 0.0) -> Conjunction:
        if op is None:
            return self._parents.test(None)
        whole = float(np.ceil(threshold) if op == ">=" else np.floor(threshold))
        return (Aggregate(Arithmetic("-", self.rows.amount(), self._parents.amount()), op, whole),)


def childless(paths: Sequence[Path]) -> Iterator[Childless]:
    """For rows one step from the example, each kind of child that only some of them have."""
    for path in (each for each in paths if len(each.stops) == 1 and not each.joined):
        kinds: dict[Literals, Any]
        kinds = {each.needs: each.codes >= 0 for each in path.attributes if len(each.needs) == 1}
        for longer in (each for each in paths if each.stops[:-1] == (path,)):
            links = longer.links[len(path.links) :]
            counts = total(links, [None] * (len(links) + 1), np.ones(len(longer.frame.rows)))
            kinds[longer.goals[len(path.goals) :]] = counts > 0
        own = [each for each in path.attributes if each.kind == "entity" and not each.needs]
        for rows, (goals, has) in product(own[:1], kinds.items()):
            if has.any() and not has.all():
                flag = Attribute("flag", None, goals, has.astype(np.int32) - 1)
                yield Childless(Candidate(path, "distinct", rows), flag)


def equalities(paths: Sequence[Path]) -> Iterator[Candidate]:
    """Two values of one category, at the example or at the end of a step, that may be the same."""

    def categories(path: Path) -> list[tuple[str, Attribute]]:
        named = ((path.variables[each.variable or 0].type, each) for each in path.attributes)
        domains = path.language.store.domains
        return [(n, a) for n, a in named if a.kind == "category" == domains[n].kind]

    for path in (each for each in paths if each.fans <= 1 and not each.joined):
        ends = categories(path)
        starts = categories(Path.start(path.language, path.root)) if path.goals else []
        for (name, one), (other_name, other) in (*combinations(ends, 2), *product(starts, ends)):
            if name == other_name and one.variable is not None and other.variable is not None:
                goals, same = (
                    (*path.goals, *other.needs, *one.needs),
                    {other.variable: one.variable},
                )
                yield Candidate(path, joined=tuple(dict.fromkeys(renamed(g, same) for g in goals)))
