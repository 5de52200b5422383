"""Lists the finished runs and reads them back. Nothing here writes."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from neo4j import Record

from graphstack.errors import GraphstackError, InputError, unknown
from graphstack.graph.batches import read_pages
from graphstack.graph.catalog import READABLE_FORMATS, check_format
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import load_query
from graphstack.graph.names import TYPE_PREFIX
from graphstack.graph.run_records import PredicateRecord, StoredLevel, StoredRun

_log = logging.getLogger("graphstack")


def list_runs(connection: Connection, dataset: str | None = None) -> list[StoredRun]:
    """Oldest first. Runs of a newer format are left out."""
    found = connection.read(load_query("runs/list"), {"name": dataset})
    return [_run(each) for each in found if each["run"]["format_version"] in READABLE_FORMATS]


def find_run(connection: Connection, name: str | None = None) -> StoredRun:
    """The run with this id; else a dataset's promoted run, or its latest; or the latest of all."""
    found = connection.read(load_query("runs/list"), {"name": name})
    if not found:
        known = [each["id"] for each in connection.read(load_query("store/runs"))]
        if not known or name is None:
            subject = "No run to show" if name is None else f"Unknown run {name!r}"
            raise InputError(f"{subject}: the graph has none yet. Make one with `graphstack run`.")
        raise unknown("run", name, known)
    named = [each for each in found if each["run"]["id"] == name]
    promoted = [each for each in found if name is not None and "promoted" in each["run"]]
    record = (named or promoted or found)[-1]
    check_format(record["run"]["format_version"], f"The run {record['run']['id']}")
    run = _run(record)
    if run.id != name and not promoted and not record["is_current"]:
        _log.info(
            "The latest run, %s, was learned from the earlier facts, before %s was replaced.",
            *(run.id, run.dataset),
        )
    return run


def read_model(connection: Connection, run: StoredRun) -> str:
    for record in connection.read(load_query("runs/model"), {"run": run.id}):
        return str(record["model"])
    raise _dropped(run)


def read_predictions(
    connection: Connection, run: StoredRun, level: int | None = None
) -> pd.DataFrame:
    """A row for each example at each level, or at one.

    The columns are those of an X, then level, role, actual, value, probability (for classes) and
    probabilities (for more than two).
    """
    chance = "score" if "ranks" in run.details else "probability"
    fields = ["role", "actual", "value", chance, "probabilities"]
    frame = _read(connection, run, level, "PREDICTED", fields)
    return frame.drop(columns=fields[3 if not run.classes else 4 if len(run.classes) == 2 else 5 :])


def read_stacked(connection: Connection, run: StoredRun, level: int) -> pd.DataFrame:
    """A row for each example and predicate: the columns of an X, level, predicate and value."""
    if run.format_version == 1:  # it had a relationship for each predicate
        return _read(connection, run, level, "STACKED", ["predicate", "value"])
    names: dict[str | None, list[str]] = defaultdict(list)
    for each in level_of(run, level).predicates:
        names[each.template].append(each.name)
    own = _read(connection, run, level, "PREDICTED", ["role", "own"])
    votes = _read(connection, run, level, "STACKED", ["template", "value", "values"])
    columns, parts = list(own.columns[:-2]), []
    for template, predicates in names.items():
        found = votes[votes["template"] == template] if template else own
        if len(found) < len(own):
            raise GraphstackError(
                f"Votes of {run.id} have been deleted. To restore them, run the query that "
                f"`graphstack templates {template} --run {run.id} --write` prints."
            )
        values = found["own" if template is None else "values" if predicates[1:] else "value"]
        table = np.array(values.tolist(), np.float64).reshape(len(found), -1)
        parts += [
            found[columns].assign(predicate=name, value=table[:, place])
            for place, name in enumerate(predicates)
        ]
    return pd.concat(parts, ignore_index=True)


def find_example(connection: Connection, run: StoredRun, id_: str | None) -> str:
    """The stored name of this example, or by default of a test example. A pair is "a,b"."""
    spaced = ", ".join(map(str.strip, id_.split(","))) if id_ and run.types[1:] else id_
    names = {"run": run.id, "id": id_, "spaced": spaced}
    for record in connection.read(load_query("runs/find_example"), names):
        return str(record["id"])
    wanted = "the id of one" if len(run.types) == 1 else "ids, with a comma between them:"
    raise InputError(
        f"The run {run.id} has no prediction for {id_!r}. Give {wanted} {', '.join(run.types)}."
    )


def level_of(run: StoredRun, index: int | None) -> StoredLevel:
    """The level with this index, or the one that predicts."""
    if index is None:
        return run.final
    for level in run.levels:
        if level.index == index:
            return level
    raise unknown(f"level of {run.id}", str(index), [str(each.index) for each in run.levels])


def _read(
    connection: Connection, run: StoredRun, level: int | None, link: str, fields: list[str]
) -> pd.DataFrame:
    # An id column may itself be called "value" or "level", so ours take the plain names.
    names = [
        f"{name}_id" if name in ("level", "predicate", "value", *fields) else name
        for name in run.columns
    ]
    rows: list[tuple[Any, ...]] = [
        (*[*ids, world][: len(names)], each.index, *values)
        for each in (run.levels if level is None else [level_of(run, level)])
        for ids, world, values in read_links(connection, run.id, each.index, link, fields)
    ]
    # Deleting starts only after the GsRun node has gone: if it is still there, all was read.
    if not connection.read(load_query("store/find_run"), {"run": run.id}):
        raise _dropped(run)
    width = len(names)
    rows.sort(
        key=lambda row: (row[width], [(len(id_), id_) for id_ in row[:width]], row[width + 1])
    )
    return pd.DataFrame(rows, columns=[*names, "level", *fields])


def read_links(
    connection: Connection, run: str, index: int, link: str, fields: list[str]
) -> Iterator[tuple[list[str], str, list[Any]]]:
    """The ids, the world and these properties of each PREDICTED or STACKED of a level."""
    either = f"{link}|{TYPE_PREFIX}{link}"
    key = {"run": run, "index": index, "fields": fields}
    for page in read_pages(connection, "runs/read_links", key, type=either):
        yield from zip(page["ids"], page["worlds"], page["values"], strict=True)


def _run(record: Record) -> StoredRun:
    run = record["run"]
    fields = {key: run[key] for key in ("id", "dataset", "load", "target", "created", "seconds")}
    fields |= {key: tuple(run[key]) for key in ("types", "columns", "classes", "facts")}
    fields |= {key: json.loads(run[key]) for key in ("settings", "details")}
    return StoredRun(
        **fields,
        format_version=run["format_version"],
        promoted="promoted" in run,
        levels=tuple(map(_level, record["levels"])),
    )


def _level(level: Mapping[str, Any]) -> StoredLevel:
    templates = [name or None for name in level["templates"]]
    parts = (level["predicates"], level["kinds"], templates, level["columns"])
    return StoredLevel(
        index=level["index"],
        source=level.get("source"),
        uses_labels=level["uses_labels"],
        scores={name: level.get(name) for name in level["metrics"]},
        predicates=tuple(map(PredicateRecord, *parts)),
        has_ballots=level["polls"] > 0,
    )


def _dropped(run: StoredRun) -> GraphstackError:
    return GraphstackError(f"The run {run.id} has been dropped. See `graphstack runs`.")
