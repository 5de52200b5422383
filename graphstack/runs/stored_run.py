"""Between an evaluation, a Run, and the records that the graph keeps of one."""

import json
import secrets
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.splits import Split
from graphstack.graph import runs
from graphstack.graph.catalog import layout_of_load
from graphstack.graph.connection import Connection
from graphstack.graph.reading import read_dataset
from graphstack.graph.run_records import LevelRecord, PollRecord, PredicateRecord, StoredRun
from graphstack.graph.run_writing import RunWriter
from graphstack.model import Outputs, Said
from graphstack.models.kinds import from_document
from graphstack.runs.evaluation import Evaluation, refitted
from graphstack.runs.links import LinkRun
from graphstack.runs.run import TEST, TRAINING, UNLABELLED, UNUSED, VALIDATION, Run
from graphstack.runs.settings import Settings
from graphstack.runs.sizes import size_scores
from graphstack.templates import Template
from graphstack.templates.write_back import tallies
from graphstack.translate.subject import Subject


class Finished(NamedTuple):
    """A run, and what only the graph keeps of it."""

    run: Run
    records: list[LevelRecord]
    templates: list[Template]


def finished(
    evaluation: Evaluation,
    split: Split,
    settings: Settings,
    others: Mapping[str, Any],
    started: float,
) -> Finished:
    """Predict the unlabelled examples too, after a refit if `others` asks."""
    model, data = evaluation.model, evaluation.model.data
    sizes = size_scores(data, split, settings, evaluation)
    if others["refit"]:
        model = refitted(model, split, settings)
    parts = [data.labels.rows[each] for each in (split.train, split.test, split.validation)]
    unused = data.labels.rows[find_rows(data.labels.rows, np.concatenate(parts)) < 0]
    parts += [unique_rows(unused) if data.timing is None else unused[:0], _unlabelled(data)]
    rows = np.concatenate(parts)
    roles = np.repeat(
        np.array([TRAINING, TEST, VALIDATION, UNUSED, UNLABELLED], object), list(map(len, parts))
    )
    order = np.argsort(row_keys(rows), kind="stable")
    rows, roles = rows[order], roles[order]
    aside = [evaluation.model.said(each) for each in parts[2:4] if len(each)]
    said = zip(evaluation.training, evaluation.test, *aside, model.said(parts[4]), strict=True)
    records = [
        _record(each, order, rows, roles, scores, model)
        for each, scores in zip(said, evaluation.levels, strict=True)
    ]
    outputs = [
        each.predicted[:, None] if each.probabilities is None else each.probabilities
        for each in records
    ]
    templates = evaluation.test[-1].level.templates
    run = Run(
        f"run-{secrets.token_hex(4)}",
        data.name,
        model,
        json.loads(json.dumps({**settings.to_json(), **others}, default=str)),
        split.name,
        round(time.monotonic() - started, 3),
        evaluation.positive,
        evaluation.levels,
        evaluation.candidates,
        rows,
        roles,
        outputs,
        partial(_values_at, records),
        {each.name: "memory" for each in templates},
        sizes,
    )
    return Finished(run, records, templates)


def store_run(
    connection: Connection, writer: RunWriter, made: Finished, *, in_neo4j: bool = False
) -> Run:
    run, classes = made.run, Subject.of(made.run).classes
    details = {"split": run.split, "positive": run.positive, "candidates": run._candidates}
    details |= {"measure": run.measure, "templates": [each.to_json() for each in made.templates]}
    details |= {"sizes": list(run._sizes)} if run._sizes else {}
    details |= {"sampled": True} if run.data.labels.drawn else {}
    details |= {"ranks": True} if Subject.of(run).ranks else {}
    writer.finish(
        run.model.data,
        made.records,
        model=json.dumps(run.model.to_document()),
        settings=run.settings,
        details=details,
        tallies=tallies(writer, run.model.data, made.templates, made.records, in_neo4j=in_neo4j),
        classes=classes,
        positive=classes.index(run.positive) if len(classes) == 2 else 1,
    )
    stored = runs.find_run(connection, writer.id)
    return _run(stored, run.model, run._rows, run._roles, run._outputs, run._values)


def fetch_run(connection: Connection, stored: StoredRun, graph: Any) -> Run:
    """The run as it was made. `graph` serves a model whose templates only Neo4j can run."""
    data = read_dataset(connection, layout_of_load(connection, stored.load))
    document = json.loads(runs.read_model(connection, stored))
    model = from_document(document, data)
    if model.can("suggest"):
        return cast(Run, LinkRun.of(stored, model.on(graph=graph)))
    if model.own_data.labels.drawn and not stored.details.get("sampled"):
        model = from_document(document, model.own_data.with_all_pairs())
    if any(template.needs_graph for template in model.own_templates):
        model.graph = graph
    frames = [runs.read_predictions(connection, stored, each.index) for each in stored.levels]
    data = model.own_data
    rows = _rows(frames[0], stored, data)
    order = np.argsort(row_keys(rows), kind="stable")
    roles = frames[0]["role"].to_numpy(object)[order]
    outputs = [_outputs(frame, stored)[order] for frame in frames]
    values = partial(_read_values, connection, stored, data, rows[order])
    return _run(stored, model, rows[order], roles, outputs, values)


def _run(
    stored: StoredRun,
    model: Any,
    rows: Rows,
    roles: NDArray[np.object_],
    outputs: Sequence[Outputs],
    values: Any,
) -> Run:
    levels = [
        {"level": each.index, "uses_labels": each.uses_labels, **each.scores}
        for each in stored.levels
    ]
    split, positive, candidates = (stored.details[k] for k in ("split", "positive", "candidates"))
    about = stored.id, stored.dataset, model, stored.settings, split, stored.seconds, positive
    votes, sizes = stored.details.get("votes", {}), stored.details.get("sizes", ())
    return Run(*about, levels, candidates, rows, roles, outputs, values, votes, sizes)


def _values_at(records: Sequence[LevelRecord], level: int) -> NDArray[Any]:
    return np.asarray(records[level].values)


def _unlabelled(data: Dataset) -> Rows:
    labels = data.labels
    rows = (
        labels.unlabelled
        if len(labels.target.types) != 1
        else data.entities[labels.target.types[0]]
    )
    if data.timing is not None:
        rows = rows[np.isfinite(data.timing.asked(rows))]
    return rows[find_rows(rows, labels.rows) < 0]


def _record(
    parts: Sequence[Said],
    order: NDArray[np.intp],
    rows: Rows,
    roles: NDArray[np.object_],
    scores: Mapping[str, Any],
    model: Any,
) -> LevelRecord:
    level, classes = parts[0].level, getattr(model, "classes_", None)
    outputs = np.concatenate([each.outputs for each in parts if each.outputs is not None])[order]
    polls, heard = _polls(parts)
    return LevelRecord(
        level.index,
        rows,
        roles.tolist(),
        outputs[:, 0] if classes is None else classes[model.decide(outputs)],
        None if classes is None else outputs,
        {name: value for name, value in scores.items() if name not in ("level", "uses_labels")},
        source=level.source,
        uses_labels=level.uses_labels,
        predicates=[
            PredicateRecord(each.name, each.kind, getattr(each.template, "name", None), each.column)
            for each in level.predicates
        ],
        values=np.concatenate([each.values for each in parts])[order],
        polls=polls,
        heard=heard[order] if polls else None,
        smoothing=level.smoothing,
    )


def _polls(parts: Sequence[Said]) -> tuple[list[PollRecord], NDArray[np.intp]]:
    """The distinct polls of all parts, and the one that each row heard."""
    polls: list[PollRecord] = []
    heard = []
    for part in parts:
        numbers = []
        for poll, base_rate in zip(part.polls, part.base_rates, strict=True):
            record = PollRecord(poll.rows, poll.ballots, base_rate)
            same = [_same(record, other) for other in polls]
            numbers.append([*same, True].index(True))
            polls += [] if any(same) else [record]
        heard.append(np.array(numbers, np.intp)[part.heard] if numbers else part.heard)
    return polls, np.concatenate(heard)


def _same(one: PollRecord, other: PollRecord) -> bool:
    return (
        np.array_equal(one.rows, other.rows)
        and np.array_equal(one.ballots, other.ballots)
        and np.array_equal(one.base_rate, other.base_rate)
    )


def _rows(frame: pd.DataFrame, stored: StoredRun, data: Dataset) -> Rows:
    if data.timing is not None:
        return data._encode(frame.iloc[:, 0].to_numpy())
    return data._encode(frame.iloc[:, : len(stored.columns)].set_axis(list(stored.columns), axis=1))


def _outputs(frame: pd.DataFrame, stored: StoredRun) -> Outputs:
    if not stored.classes:
        return frame["value"].to_numpy(np.float64)[:, None]
    if len(stored.classes) > 2:
        return np.array(frame["probabilities"].tolist(), np.float64)
    if "score" in frame:
        return expit(frame["score"].to_numpy(np.float64)[:, None] * [-1, 1])
    chance = frame["probability"].to_numpy(np.float64)
    first = stored.classes[0] == stored.details["positive"]
    return np.column_stack([chance, 1 - chance] if first else [1 - chance, chance])


def _read_values(
    connection: Connection, stored: StoredRun, data: Dataset, rows: Rows, level: int
) -> NDArray[np.float64]:
    frame = runs.read_stacked(connection, stored, level)
    names = pd.Index([each.name for each in stored.levels[level].predicates])
    values = np.zeros((len(rows), len(names)))
    places = find_rows(_rows(frame, stored, data), rows), names.get_indexer(frame["predicate"])
    values[places] = frame["value"].to_numpy(np.float64)
    return values
