"""The calls of `Graph` that suggest links."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from graphstack.api.models import is_model_file
from graphstack.data import Target
from graphstack.graph import catalog
from graphstack.graph.connection import Connection

if TYPE_CHECKING:
    from graphstack.model import LinkModel

_log = logging.getLogger("graphstack")


class LinkCalls:
    """A part of `Graph`."""

    _connection: Connection
    _subject: Callable[..., Any]

    def suggest(
        self,
        model: Any = None,
        ids: Any = None,
        *,
        dataset: Any = None,
        write: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """The likeliest new links, as `graphstack.suggest` lists them, with links to Browser.

        With `write`, each is also stored as a GsPrediction node that points at its two entities,
        so that no later run takes it for a fact.
        """
        from graphstack.explanations.suggest import link_model

        subject, other = self._subject(model, dataset, current=True)
        ranker = link_model(subject, other)
        if write:
            catalog.layout_for(self._connection, ranker.own_data)  # refuse before the work
        table = ranker.suggest(ids, **options)
        if write:
            name = Path(model).name if is_model_file(model) else type(ranker).__name__
            write_links(self._connection, ranker, table, name, subject.run and subject.run.id)
        return table


def write_links(
    connection: Connection, ranker: "LinkModel", table: pd.DataFrame, name: str, run: str | None
) -> None:
    from graphstack.graph.predictions import write_predictions

    data, stored = ranker.own_data, [each for each in ("probability", "paths") if each in table]
    asked = {(relation, end): ids and set(ids) for relation, end, ids in table.attrs["asked"]}

    def replaces(relation: str, example: tuple[str, ...]) -> bool:
        """An entity's earlier suggestions go, since they may be facts by now."""
        named = [asked.get((relation, end), ()) for end in (0, 1)]
        return any(ids is None or id_ in ids for ids, id_ in zip(named, example[1:], strict=True))

    for relation in dict.fromkeys(relation for relation, _ in asked):
        own, types = table[table["relation"] == relation], ranker.ends_of(relation)
        ends = [
            data.domains[t].encode(own[c]) for t, c in zip(types, ("head", "tail"), strict=True)
        ]
        rows = np.column_stack([np.zeros(len(own), np.int32), *ends])
        target, values = Target(relation, types, "binary"), own[stored].to_dict("records")
        write_predictions(
            connection,
            data,
            rows,
            values,
            model=run or name,
            run=run,
            target=target,
            replaces=partial(replaces, relation),
        )
    _log.info("Stored %s as (:GsPrediction {model: %r}) nodes.", f"{len(table):,}", run or name)
