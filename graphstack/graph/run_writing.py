"""Stores a run: levels and predictions first, then the `GsRun` node that makes it exist."""

import json
import logging
import math
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import numpy as np

from graphstack.data import Dataset, Labels, Rows
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.schema import SPLITS
from graphstack.graph.catalog import FORMAT_VERSION
from graphstack.graph.claims import Claim, claim
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import load_query
from graphstack.graph.layout import Layout
from graphstack.graph.nodes import example_nodes
from graphstack.graph.relationship_types import type_to_write
from graphstack.graph.run_records import LevelRecord
from graphstack.graph.values import stored_labels

LINKS_A_BATCH = 4000  # larger transactions cost the server more for each relationship

_log = logging.getLogger("graphstack")


@contextmanager
def start_run(connection: Connection, layout: Layout) -> Iterator["RunWriter"]:
    """Keep a load in place while a run is made of it. Without `finish`, nothing stays."""
    with claim(connection, layout.load, run=f"run-{secrets.token_hex(4)}") as work:
        yield RunWriter(work, layout)


class RunWriter:
    def __init__(self, work: Claim, layout: Layout) -> None:
        self.id = str(work.run)
        self._work = work
        self._layout = layout
        self._started = time.monotonic()

    def finish(
        self,
        data: Dataset,
        levels: Sequence[LevelRecord],
        *,
        model: str,
        settings: Mapping[str, Any],
        details: Mapping[str, Any] | None = None,
        classes: Sequence[Any] = (),
        positive: int = 1,
    ) -> str:
        """Write it all and give the run's id. Of two `classes`, `positive` is a position."""
        examples = unique_rows(np.concatenate([level.rows for level in levels]))
        _log.info("Storing the predictions for %s examples", f"{len(examples):,}")
        nodes = np.array(example_nodes(self._work, self._layout, data, examples), object)
        names = np.asarray(classes).tolist()
        for level in levels:
            predictions = _predictions(level, data.labels, names, positive)
            self._write_level(level, nodes[find_rows(level.rows, examples)], predictions)
        properties = {
            "gs_name": self.id,
            "format_version": FORMAT_VERSION,
            "dataset": self._layout.name,
            "load": self._layout.load,
            "target": data.target.name,
            "types": list(data.target.types),
            "columns": list(data._frame(examples[:0]).columns),
            "classes": names,
            "facts": list(data.tables),
            "relationship_types": self._layout.relationship_types(data.tables),
            "final_level": levels[-1].index,
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "seconds": round(time.monotonic() - self._started, 3),
            "settings": _as_json(settings),
            "details": _as_json(details or {}),
            "model": model,
        }
        query = load_query("runs/show_run", type=type_to_write(self._work.connection, "HAS_LEVEL"))
        self._work.write(query, {"run": self.id, "properties": properties})
        return self.id

    def _write_level(
        self, level: LevelRecord, nodes: np.ndarray, predictions: list[dict[str, Any]]
    ) -> None:
        key = {"run": self.id, "index": level.index}
        properties = _level_properties(level)
        self._work.write(load_query("runs/create_level"), {**key, "properties": properties})
        values = np.empty((len(nodes), 0)) if level.values is None else level.values
        # Every run locks entities in this order, so that two at once do not deadlock.
        order = np.argsort(row_keys(level.rows), kind="stable")
        types = {
            n.lower(): type_to_write(self._work.connection, n) for n in ("PREDICTED", "STACKED")
        }
        self._work.write_batches(
            load_query("runs/create_predictions", **types),
            {
                "nodes": nodes[order],
                "predictions": [predictions[place] for place in order],
                "values": values[order],
            },
            {**key, "predicates": properties["predicates"]},
            size=max(1, LINKS_A_BATCH // (2 + len(level.predicates))),
        )


def _level_properties(level: LevelRecord) -> dict[str, Any]:
    scores = {
        name: None if score is None or math.isnan(score) else float(score)
        for name, score in level.scores.items()
    }
    return {
        **scores,
        "gs_name": f"level {level.index}",
        "metrics": list(scores),
        "source": level.source,
        "uses_labels": bool(level.uses_labels),
        "predicates": [each.name for each in level.predicates],
        "kinds": [each.kind for each in level.predicates],
        "templates": [each.template or "" for each in level.predicates],
        "columns": [int(each.column) for each in level.predicates],
        "polls": len(level.polls),
        "smoothing": float(level.smoothing),
        **{
            f"base_rate_{number}": list(map(float, poll.base_rate))
            for number, poll in enumerate(level.polls)
            if len(poll.base_rate)
        },
    }


def _predictions(
    level: LevelRecord, labels: Labels, classes: list[Any], positive: int
) -> list[dict[str, Any]]:
    """The properties of each row's PREDICTED relationship."""
    predicted = np.asarray(level.predicted).tolist()
    columns: dict[str, Sequence[Any]] = {
        "value": predicted,
        "role": list(map(str, level.roles)),
        "actual": _actual(labels, level.rows, np.asarray(level.roles) == "test"),
    }
    if level.probabilities is not None and len(classes) == 2:
        columns["probability"] = level.probabilities[:, positive].tolist()
    elif level.probabilities is not None:
        places = {name: place for place, name in enumerate(classes)}
        columns["probabilities"] = lists = level.probabilities.tolist()
        columns["probability"] = [
            each[places[name]] for each, name in zip(lists, predicted, strict=True)
        ]
    if level.heard is not None:
        columns["poll"] = level.heard.tolist()
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for number, poll in enumerate(level.polls):
        voters = find_rows(poll.rows, level.rows)
        assert (voters >= 0).all(), "a voter has no prediction to carry its ballot"
        for place, ballot in zip(voters.tolist(), poll.ballots.tolist(), strict=True):
            rows[place][f"ballot_{number}"] = ballot
    return rows


def _actual(labels: Labels, rows: Rows, tested: np.ndarray) -> list[Any]:
    """Each row's label or None. An example in both splits has the label of its own split."""
    places = find_rows(rows, labels.rows)
    in_test = np.flatnonzero(labels.splits == SPLITS.index("test"))
    as_test = find_rows(rows, labels.rows[in_test])
    tested = tested & (as_test >= 0)
    places[tested] = in_test[as_test[tested]]
    values = stored_labels(labels)
    return [values[place] if place >= 0 else None for place in places.tolist()]


def _as_json(document: Mapping[str, Any]) -> str:
    return json.dumps(dict(document), default=lambda value: value.tolist())
