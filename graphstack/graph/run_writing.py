"""Stores a run: levels and predictions first, then the `GsRun` node that makes it exist."""

import json
import logging
import math
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from graphstack.data import Dataset, Labels, Rows
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.schema import SPLITS
from graphstack.errors import GraphstackError
from graphstack.graph.catalog import FORMAT_VERSION
from graphstack.graph.claims import Claim, claim
from graphstack.graph.columns import Maps
from graphstack.graph.connection import Connection, OutOfMemory, Statement
from graphstack.graph.cypher import load_query
from graphstack.graph.layout import Layout
from graphstack.graph.nodes import example_nodes, example_properties
from graphstack.graph.relationship_types import type_to_write
from graphstack.graph.run_records import LevelRecord, StoredRun
from graphstack.graph.runs import read_links
from graphstack.graph.values import stored_labels
from graphstack.model import log_odds
from graphstack.progress import Progress

LINKS_A_BATCH = 4000  # larger transactions cost the server more for each relationship

_log = logging.getLogger("graphstack")


@contextmanager
def start_run(connection: Connection, layout: Layout) -> Iterator["RunWriter"]:
    """Keep a load in place while a run is made of it. Without `finish`, nothing stays."""
    with claim(connection, layout.load, run=f"run-{secrets.token_hex(4)}") as work:
        yield RunWriter(work, layout)


def promote(connection: Connection, run: StoredRun) -> str | None:
    """Make the dataset's name stand for this run. Gives the run that was promoted before."""

    def swap(statement: Statement) -> str | None:
        statement(load_query("store/lock_dataset"), {"name": run.dataset})
        found = statement(load_query("runs/promote"), {"run": run.id})
        if not found:
            raise GraphstackError(f"The run {run.id} has been dropped. See `graphstack runs`.")
        return next((each["id"] for each in found if each["was_promoted"]), None)

    return connection.transact(swap)


class RunWriter:
    def __init__(self, work: Claim, layout: Layout) -> None:
        self.id = str(work.run)
        self._work = work
        self.connection = work.connection
        self.layout = layout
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
        tallies: Mapping[str, str] = {},
    ) -> str:
        """Write it all and give the run's id. Of two `classes`, `positive` is a position.

        `tallies` has the queries of the templates that write their own votes.
        """
        examples = unique_rows(np.concatenate([level.rows for level in levels]))
        _log.info("Storing the predictions for %s examples", f"{len(examples):,}")
        nodes = np.array(example_nodes(self._work, self.layout, data, examples), object)
        names = np.asarray(classes).tolist()
        placed = [(level, nodes[find_rows(level.rows, examples)]) for level in levels]
        told = [{None, *(p.template for p in each.predicates)} - tallies.keys() for each in levels]
        links = sum(len(level.rows) * len(each) for level, each in zip(levels, told, strict=True))
        self._work.progress = Progress("Storing the predictions", links)
        for level, own in placed:
            self._write_level(
                level,
                own,
                _predictions(level, data.labels, names, positive, "ranks" in (details or {})),
            )
        templates = dict.fromkeys(p.template for each in levels for p in each.predicates)
        votes = {
            name: self._write_votes(name, tallies.get(name), placed) for name in templates if name
        }
        properties = {
            "target": data.target.name,
            "types": list(data.target.types),
            "columns": [*data.target.columns, *["world"] * (len(data.worlds) > 1)],
            "classes": names,
            "positive": names[positive] if len(names) == 2 else None,
            "final_level": levels[-1].index,
            "settings": _as_json(settings),
            "details": _as_json({**(details or {}), "votes": votes}),
            "model": model,
        }
        return self._show(data, properties)

    def finish_ranking(
        self,
        data: Dataset,
        target: str,
        scores: Mapping[str, float],
        model: str,
        settings: Mapping[str, Any],
        details: Mapping[str, Any],
    ) -> str:
        """As `finish`, for a run that ranks links: it has one level, and no examples."""
        level = _level_properties(
            LevelRecord(0, np.empty((0, 3), np.int32), (), np.empty(0), None, scores)
        )
        self._work.write(
            load_query("runs/create_level"), {"run": self.id, "index": 0, "properties": level}
        )
        properties = {"target": target, "types": [], "columns": [], "classes": [], "final_level": 0}
        properties |= {"settings": _as_json(settings), "details": _as_json(details), "model": model}
        return self._show(data, properties)

    def _show(self, data: Dataset, own: Mapping[str, Any]) -> str:
        properties = {
            "gs_name": self.id,
            "format_version": FORMAT_VERSION,
            "dataset": self.layout.name,
            "load": self.layout.load,
            "facts": list(data.tables),
            "relationship_types": self.layout.relationship_types(data.tables),
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "seconds": round(time.monotonic() - self._started, 3),
            **own,
        }
        query = load_query("runs/show_run", type=type_to_write(self.connection, "HAS_LEVEL"))
        self._work.write(query, {"run": self.id, "properties": properties})
        return self.id

    def poll(
        self, data: Dataset, level: LevelRecord, tallies: Mapping[str, str]
    ) -> dict[str, np.ndarray]:
        """Write a level's ballots, run the templates, and read their predicates. Nothing stays."""
        nodes = np.array(example_nodes(self._work, self.layout, data, level.rows), object)
        self._write_level(level, nodes, _predictions(level, data.labels, [], 1))
        for query in tallies.values():
            self._work.write(query)
        found = {
            p.name: np.zeros(len(nodes), bool) for p in level.predicates if p.template in tallies
        }
        examples = example_properties(data, data.target, level.rows)
        places = {(each["world"], *each["ids"]): place for place, each in enumerate(examples)}
        links = read_links(self.connection, self.id, level.index, "STACKED", ["predicate", "value"])
        for ids, world, (predicate, value) in links:
            found[predicate][places[world, *ids]] = value
        self._work.write(load_query("runs/delete_level"), {"run": self.id, "index": level.index})
        return found

    def _write_level(self, level: LevelRecord, nodes: np.ndarray, predictions: Maps) -> None:
        key = {"run": self.id, "index": level.index}
        properties = _level_properties(level)
        self._work.write(load_query("runs/create_level"), {**key, "properties": properties})
        order = _locking_order(level)
        self._work.write_batches(
            load_query("runs/create_predictions", type=type_to_write(self.connection, "PREDICTED")),
            {"nodes": nodes[order], "predictions": replace(predictions, rows=order)},
            key,
            size=LINKS_A_BATCH,
        )

    def _write_votes(
        self, template: str, tally: str | None, placed: Sequence[tuple[LevelRecord, np.ndarray]]
    ) -> str:
        """Write one template's STACKED at every level, and say what tallied the votes."""
        if tally is not None:
            with suppress(OutOfMemory):  # the query is one transaction, and memory's are many
                self._work.write(tally)
                return "cypher"
        stacked = type_to_write(self.connection, "STACKED")
        stack = load_query("votes/stack", verb="CREATE", type=stacked, name="$template")
        for level, nodes in placed:
            own = {i: p.name for i, p in enumerate(level.predicates) if p.template == template}
            if own and level.values is not None:
                order, key = _locking_order(level), {"run": self.id, "index": level.index}
                self._work.write_batches(
                    load_query("votes/store", stack=stack),
                    {"nodes": nodes[order], "votes": level.values[order][:, list(own)]},
                    {**key, "template": template, "predicates": list(own.values())},
                    size=LINKS_A_BATCH,
                )
        return "memory"


def _locking_order(level: LevelRecord) -> np.ndarray:
    """Every run locks entities in this order, so that two at once do not deadlock."""
    return np.argsort(row_keys(level.rows), kind="stable")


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
    level: LevelRecord, labels: Labels, classes: list[Any], positive: int, ranks: bool = False
) -> Maps:
    """The properties of each row's PREDICTED relationship."""
    rows, roles = np.arange(len(level.rows)), np.asarray(level.roles, object)
    columns = {
        "value": np.asarray(level.predicted),
        "role": roles,
        "actual": np.array(_actual(labels, level.rows, roles == "test"), object),
    }
    if level.probabilities is not None and ranks:
        columns["score"] = log_odds(level.probabilities)
    elif level.probabilities is not None and len(classes) == 2:
        columns["probability"] = level.probabilities[:, positive]
    elif level.probabilities is not None:
        chosen = list(map(classes.index, columns["value"].tolist()))
        columns["probabilities"] = level.probabilities
        columns["probability"] = level.probabilities[rows, chosen]
    own = [place for place, each in enumerate(level.predicates) if each.template is None]
    if own and level.values is not None:
        columns["own"] = level.values[:, own]
    if level.heard is not None:
        columns["poll"] = level.heard
    placed = {name: (each, rows) for name, each in columns.items()}
    for number, poll in enumerate(level.polls):
        voters = find_rows(poll.rows, level.rows)
        assert (voters >= 0).all(), "a voter has no prediction to carry its ballot"
        places = np.full(len(rows), -1)
        places[voters] = np.arange(len(voters))
        placed[f"ballot_{number}"] = poll.ballots, places
    return Maps(placed, rows)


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
