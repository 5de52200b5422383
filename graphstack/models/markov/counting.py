"""`count`: how many groundings of a conjunction are true in a dataset."""

from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Dataset
from graphstack.engine.counting import estimate, is_cyclic
from graphstack.engine.joins import solve
from graphstack.formats.source import read
from graphstack.logic.formulas import Negation, facts_in, nodes
from graphstack.logic.source import Source
from graphstack.models.checks import check_count
from graphstack.models.markov.evidence import from_dataset, has_target, target_of
from graphstack.models.markov.grounding import MAX_GROUNDINGS, Grounder, refusing
from graphstack.models.markov.inference import check_counts, parsed_for

MAX_DRAWS = 10_000_000


class Count(NamedTuple):
    """The standard error of an exact count is 0."""

    value: float
    standard_error: float


def count(data: Any, formula: str, *, draws: int | None = None, seed: int = 0) -> Count:
    """Count the true groundings of a conjunction about the facts, without listing them.

    An acyclic conjunction is counted exactly, by sums along its join tree, in time that grows with
    the facts and not with the count. Two variables may stand for the same entity.

    Parameters
    ----------
    data : Dataset or source
        The facts, of all its worlds.
    formula : str
        Atoms, their negations and comparisons, joined by `^` as in Alchemy's syntax.
    draws : int, optional
        Estimate a cyclic conjunction from this many draws. By default it is counted exactly too,
        which can take much more time and memory.
    seed : int
        Seeds the draws.

    Returns
    -------
    Count
        Its `value` and `standard_error`.

    Examples
    --------
    >>> data = gs.read("cora")
    >>> gs.count(data, "cites(a, b) ^ cites(b, c)").standard_error
    0.0
    """
    check_counts(seed=seed)
    if draws is not None:
        check_count("draws", draws, MAX_DRAWS, least=2)
    data = data if isinstance(data, Dataset) else read(data)
    classes = data.target.classes if has_target(data) else ()
    program = parsed_for(Source("The formula", f"1 {formula}"), data, classes)
    first = program.formulas[0]
    if len(program.formulas) > 1 or not all(map(_is_plain, nodes(first.body))):
        raise first.error("only one conjunction can be counted. Join its atoms by ^.")
    if has_target(data) and target_of(data.target)[0] in {
        each.name for each in facts_in(first.body)
    }:
        raise first.error(
            f"{data.target.name} is the target, and labels are not facts. Leave it out."
        )
    with refusing(first, MAX_GROUNDINGS, "Estimate it, with draws=."):
        tables, filters = Grounder(from_dataset(data, program.predicates, classes)).joins(first)
        if draws is None or not is_cyclic(
            each.variables for part in (tables, filters) for each in part
        ):
            return Count(float(solve(tables, filters, (), MAX_GROUNDINGS).counts.sum()), 0.0)
        worlds = np.arange(len(data.worlds), dtype=np.int32)[:, None]
        means, errors = estimate(tables, filters, worlds, int(draws), np.random.default_rng(seed))
    return Count(float(means.sum()), float(np.linalg.norm(errors)))


def _is_plain(node: Any) -> bool:
    return (
        hasattr(node.part, "args")
        if isinstance(node, Negation)
        else getattr(node, "op", "^") == "^"
    )
