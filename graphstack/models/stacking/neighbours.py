"""The quantities of its neighbours' predictions and votes that a deep level may test.

Each fold has its own view of those numbers, so no one table of facts could teach them. They are
learned as columns, each example's from its own view, and then written into the trees as ordinary
quantities, which every evaluator and printer knows.
"""

from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.data import Dataset
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    Goal,
    Leaf,
    Literal,
    Quantity,
    Split,
    Statistic,
    Tree,
)
from graphstack.model import Level
from graphstack.models.fallback import LazyFallbacks
from graphstack.models.levels import free_name
from graphstack.models.rule_model import assemble
from graphstack.templates.fitness import relation_keys
from graphstack.templates.links import Floats, links_of

MOST_COLUMNS, MOST_WAYS, MOST_VALUES = 64, 8, 8
# In units of the last decimal place. It moves a threshold off the values that a sum or a mean can
# have, so that the order of adding, which differs in Cypher, cannot flip a test.
SLACK = 0.01


class Way(NamedTuple):
    """One step to a neighbour, or a step to another type and back. The neighbour is the last."""

    goals: tuple[Literal, ...]
    steps: tuple[sparse.csr_array, ...]


class Column(NamedTuple):
    """`quantity` measures the level's predicate at `place`, among the neighbours in `kept`."""

    name: str
    quantity: Quantity
    way: Way
    place: int
    kept: NDArray[np.bool_] | None


def columns_of(data: Dataset, level: Level) -> list[Column]:
    """The plainest first. A vote that holds labels is never among what they measure."""
    links = [each for each in level.templates if each.kind not in ("similar", "user")]
    if not (level.reads_facts and links and len(data.target.types) == 1):
        return []
    named = [each.relations or tuple(name for _, name in each.steps) for each in links]
    keys = relation_keys(data, sum(named, ()) if all(named) else ())
    ways = list(islice(_ways(data, keys), MOST_WAYS))

    def offered(template: Any, statistic: Statistic, trait: Any = None) -> Iterator[Any]:
        for way in ways:
            end = len(way.goals)
            tests = [Literal(trait[0], (end, *trait[1]))] if trait else []
            for place, each in enumerate(level.predicates):
                if each.template == template:
                    body = (*way.goals, *tests, Literal(each.name, (end, end + 1)))
                    yield Quantity(statistic, end + 1, body), way, place, trait and trait[2]

    def every() -> Iterator[Any]:
        heard = [None] if level.uses_labels else [None, links[0]]
        yield from offered(None, "sum")
        for statistic in ("mean", "greatest", "least"):
            for template in heard:
                yield from offered(template, statistic)
        for trait in _traits(data):
            yield from offered(heard[-1], "mean", trait)

    found = enumerate(islice(every(), MOST_COLUMNS))
    return [Column(free_name(f"nearby{number}", data), *each) for number, each in found]


def measured(columns: list[Column], values: Floats) -> Floats:
    """Each column for every entity, from the level's predicates on them; NaN with no neighbour."""
    found = np.empty((len(values), len(columns)))
    for number, (_, quantity, way, place, kept) in enumerate(columns):
        counts = np.ones(len(values)) if kept is None else kept.astype(np.float64)
        sign = -1 if quantity.statistic == "least" else 1
        numbers = sign * values[:, place] * counts
        for step in reversed(way.steps):
            is_added = quantity.statistic in ("sum", "mean")
            numbers, counts = (
                step @ numbers if is_added else _greatest(step, numbers),
                step @ counts,
            )
        numbers = np.where(counts > 0, sign * numbers, np.nan)
        found[:, number] = numbers / counts if quantity.statistic == "mean" else numbers
    return found


def written_out(fitted: Any, columns: list[Column], data: Dataset, decimals: int) -> Any:
    """A copy of the estimator whose trees test the quantities. `data` is its own, less columns."""
    quantities = {each.name: each.quantity for each in columns}

    def test(goals: Conjunction) -> Iterator[Goal]:
        bound = {
            g.args[-1]: g.name for g in goals if isinstance(g, Literal) and g.name in quantities
        }
        compared = {goal.variable for goal in goals if isinstance(goal, Comparison)}
        for goal in goals:
            if isinstance(goal, Comparison) and goal.variable in bound:
                slack = SLACK * 10.0**-decimals * (-1 if goal.op == ">=" else 1)
                quantity = quantities[bound[goal.variable]]
                slack *= quantity.statistic in ("sum", "mean")
                yield Aggregate(quantity, goal.op, round(goal.threshold + slack, decimals + 2))
            elif not (isinstance(goal, Literal) and goal.name in quantities):
                yield goal
            elif goal.args[-1] not in compared:
                yield Aggregate(Quantity("count", None, quantities[goal.name].body[:-1]), ">=", 1.0)

    def tree(node: Tree) -> Tree:
        if isinstance(node, Leaf):
            return node
        return Split(tuple(test(node.test)), tree(node.yes), tree(node.no), node.gain)

    old, written = fitted.ensemble_, copy(fitted)
    trees = tuple(tuple(map(tree, each)) for each in old.trees)
    written.data, written.ensemble_ = data, assemble(data, old.link, old.base, trees, old.counted)
    if isinstance(fitted.fallbacks_, LazyFallbacks):
        written.fallbacks_ = fitted.fallbacks_.of(written.ensemble_, data)
    return written


def _greatest(step: sparse.csr_array, numbers: Floats) -> Floats:
    found, linked = np.full(step.shape[0], -np.inf), np.diff(step.indptr) > 0
    found[linked] = np.maximum.reduceat(numbers[step.indices], step.indptr[:-1][linked])
    return found


def _ways(data: Dataset, keys: tuple[str, ...]) -> Iterator[Way]:
    """By each relation and direction that the modes allow, those within the type first."""
    (own,), further = data.target.types, []
    allowed = {(mode.key, mode.marks.index("+")) for mode in data.modes if _is_step(mode.marks)}
    for key, start in sorted(allowed):
        name, types = data.tables[key].predicate
        if key not in keys or types[start] != own:
            continue
        if ("steps", key) not in data._cache:
            data._cache["steps", key] = _steps(data, key)
        steps, way = data._cache["steps", key], 1 - 2 * start
        out = Literal(name, (0, 1)[::way])
        if types[1 - start] != own and (key, 1 - start) in allowed:
            further.append(Way((out, Literal(name, (2, 1)[::way])), steps[::way]))
        elif types[1 - start] == own and not (
            start and steps[0] is steps[1] and (key, 0) in allowed
        ):
            yield Way((out,), (steps[start],))
    yield from further


def _is_step(marks: tuple[str, ...]) -> bool:
    return sorted(marks) in (["+", "-"], ["+", "`"])


def _steps(data: Dataset, key: str) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Forwards and backwards, and one matrix if they are alike. Loops count, as in any rule."""
    (_, types), rows = data.tables[key].predicate, data.tables[key].rows
    ends = [links_of(data).places(name, rows[:, 0], rows[:, i + 1]) for i, name in enumerate(types)]
    shape = tuple(len(data.entities[name]) for name in types)
    out = sparse.csr_array(
        (np.ones(len(rows)), tuple(each.astype(np.int32) for each in ends)), shape
    )
    back = out.T.tocsr()
    return out, out if types[0] == types[1] and not (out != back).nnz else back


def _traits(data: Dataset) -> Iterator[tuple[str, tuple[str, ...], NDArray[np.bool_]]]:
    """Each flag, and each value of a small category, and who has it. Of just two, the rarer."""
    (own,) = data.target.types
    size = len(data.entities[own])
    for key in sorted({mode.key for mode in data.modes if mode.marks in (("+",), ("+", "#"))}):
        (name, types), rows = data.tables[key].predicate, data.tables[key].rows
        domains = [data.domains[each] for each in types[1:]]
        if types[0] != own or any(each.kind != "category" for each in domains):
            continue
        codes = rows[:, 2] if domains else np.zeros(len(rows), np.intp)
        values, counts = np.unique(codes, return_counts=True)
        if len(values) == 2 and len(rows) == size:
            values = values[[counts.argmin()]]
        for value in values if len(values) <= MOST_VALUES else ():
            holders, kept = rows[codes == value], np.zeros(size, bool)
            kept[links_of(data).places(own, holders[:, 0], holders[:, 1])] = True
            yield name, tuple(each.values[value] for each in domains), kept
