"""The table of `suggest`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from graphstack.errors import InputError, listing, unknown
from graphstack.models.checks import check_count
from graphstack.models.paths.predictor import Predictor
from graphstack.models.paths.reasons import Witness

PATHS_SHOWN, MAX_EXPLAINED = 3, 100_000

_log = logging.getLogger("graphstack")


def suggestions(
    fitted: Predictor,
    ids: Any,
    graph: Any,
    *,
    relation: str | Sequence[str] | None = None,
    type: str | None = None,
    top: int = 10,
    reasons: bool | None = None,
) -> pd.DataFrame:
    check_count("top", top, 10**9)
    links, steps = fitted.links, []
    for name in [relation] if isinstance(relation, str) else relation or [""]:
        sides = (1,) if name.startswith("^") else (0,) if name or ids is None else (0, 1)
        found = fitted.learned(name.removeprefix("^") or None)
        steps += [2 * each + side for each in found for side in sides]
    # A link that holds both ways is listed from the entity.
    steps = [
        s for s in steps if not (s % 2 and s - 1 in steps and fitted.scorers[s // 2].hiding[1, s])
    ]
    starts: dict[str, list[int]] = {}
    for step in dict.fromkeys(steps):
        starts.setdefault(links.ends(step)[0], []).append(step)
    if type is not None:
        if not (alike := [each for each in starts if each.casefold() == type.casefold()]):
            raise unknown("type", type, starts)
        starts = {alike[0]: starts[alike[0]]}
    nodes = list(_nodes(fitted, ids, list(starts)))
    reasons = ids is not None if reasons is None else reasons
    if reasons and len(nodes) * top > MAX_EXPLAINED:
        raise InputError(
            f"Reasons are for up to {MAX_EXPLAINED:,} suggestions. Name fewer entities, lower "
            "--top, or pass --no-reasons (reasons=False)."
        )
    best = [fitted.best(node, starts[links.type_of(node)], top) for node in nodes]
    if ids is not None and (none := [n for n, each in zip(nodes, best, strict=True) if not each]):
        _log.info("No learned path leads to a new link of %s.", listing(map(links.id_of, none)))
    listed = [each for own in best for each in own]
    triples = np.array([each[1:] for each in listed], np.int64).reshape(-1, 3)
    scores = np.array([each.score for each in listed], np.float64)
    table = fitted.frame(triples).assign(probability=expit(scores), score=scores)
    if reasons:
        witness = Witness(fitted, graph)
        found_ = [witness.explain(each, PATHS_SHOWN, in_favour=True) for each in triples.tolist()]
        paths = [[r.walks[0] for r in each.contributions if r.walks] for each in found_]
        table["paths"] = pd.Series(paths, dtype=object)
        table["link"] = pd.Series([each.link for each in found_], dtype=object)
    table.attrs["asked"] = asked = []  # each relation and end, with the ids or None for all
    for name, own in starts.items():
        mine = (links.id_of(each) for each in nodes if each in links.spans[name])
        named = None if ids is None else list(mine)
        for step in (each for each in own if not (each % 2 and each - 1 in own)):
            asked.append([links.relations[step // 2].name, step % 2, named])
    return table


def _nodes(fitted: Predictor, ids: Any, types: list[str]) -> Iterator[int]:
    links = fitted.links
    if ids is None:
        yield from (node for name in types for node in links.spans[name])
        return
    ids = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else list(ids)
    for id_, nodes in zip(
        ids, np.transpose([links.nodes(name, ids) for name in types]), strict=True
    ):
        having = [name for name, node in zip(types, nodes, strict=True) if node >= 0]
        if not having:
            raise InputError(
                f"{links.data.name} has no {' or '.join(types)} with the id {id_!r}. An id is the "
                "key that `load` printed for its type."
            )
        if len(having) > 1:
            raise InputError(
                f"The id {id_!r} is in several types. Choose one with --type: {listing(having)}."
            )
        yield int(nodes.max())
