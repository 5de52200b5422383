"""Scores for unlabelled or named examples, as a table that says how they were made."""

import logging
from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphstack.data import Dataset, Rows
from graphstack.data.asking import (
    adds_examples,
    asked_at,
    can_be_asked,
    lost_history,
    silence_before,
)
from graphstack.data.examples import frame_columns
from graphstack.data.rows import find_rows, stack_rows, unique_rows
from graphstack.data.times import time_texts
from graphstack.errors import InputError
from graphstack.explanations.drift import LIMIT, Change, drift, refuse_drift
from graphstack.explanations.examples import fitting, locate, new_data
from graphstack.explanations.held_out import were_taught
from graphstack.explanations.reasons import reasons_for
from graphstack.explanations.suggest import link_model
from graphstack.formats.databases.remote import is_url
from graphstack.formats.databases.writing import write_table
from graphstack.formats.tables.predictions import check_predictions, save_predictions
from graphstack.formats.tables.sheet import find_name
from graphstack.model import Stage, log_odds
from graphstack.translate.names import counted
from graphstack.translate.subject import NO_THRESHOLD, Subject, cutoff_for

MAX_REASONS = 10_000
CHANGES_SHOWN = 3

_log = logging.getLogger("graphstack")


def predict(
    model: Any,
    ids: Any = None,
    *,
    data: Any = None,
    world: str | None = None,
    all_examples: bool = False,
    level: int | None = None,
    out: str | Path | None = None,
    table: str | None = None,
    force: bool = False,
    top: int | None = None,
    reasons: bool = False,
    threshold: float | None = None,
    allow_drift: bool = False,
    _store: Callable[[pd.DataFrame], None] | None = None,
    **how: Any,
) -> pd.DataFrame:
    """Score examples with a fitted model or a run. By default they are those that have no label.

    Parameters
    ----------
    model : estimator or Run
        The fitted model.
    ids : list or DataFrame, optional
        The examples to score.
    data : Dataset or source, optional
        Other data with the model's predicates; if all its examples have labels, all are scored. A
        path, tables or a graph are read as the training data was.
    world : str, optional
        The world of `ids`, if they are in several.
    all_examples : bool
        Score the labelled examples too.
    level : int, optional
        A level of a stacked model other than the last.
    out : path, optional
        A .csv, .xlsx or .parquet file to write as well. It replaces earlier predictions.
    table : str, optional
        A table to make in the database at `out`: a SQLite or DuckDB file, or a URL.
    force : bool
        Replace any other file at `out`, or a table of that name.
    top : int, optional
        List only this many: those with the highest `probability`, or the highest number.
    reasons : bool
        Add a column `reason`, with the neighbours and the rule that raise each score the most.
    threshold : float, optional
        Of two classes, predict the positive one above this probability.
    allow_drift : bool
        Score data that is too unlike the training data, which is otherwise refused.
    **how
        Options of `read` for a source that is not yet a Dataset: `as_of`, `encoding`, `decimal`,
        `day_first` and `columns`. For a model of timed examples, `at` is a date at which to score
        every entity, or those that were `active` within some time before.

    Returns
    -------
    DataFrame
        A row for each example: its ids, the predicted `value`, its `probability` (of two classes,
        the positive one's), the probability of each named class, and the `level` used. A
        `OneClassClassifier` gives a `score` in place of the probabilities. If a run
        learned from any of them, `role` says which, and those get their out-of-fold scores.
        `attrs["levels"]` has each level used, with how many labels it learned from and how many
        voted. `attrs["lacking"]` counts the examples that a simpler model scored, by what they
        lack: links, voters or known labels that almost every training example had.
        `attrs["drift"]` has the ways in which the data differs from the training data.

    Examples
    --------
    >>> ill = [False, True] * 5 + [None, None]
    >>> people = pd.DataFrame({"id": range(12), "smokes": [False, True] * 6, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill")
    >>> model = gs.RDNBoostClassifier(data).fit(*data.examples())
    >>> gs.predict(model)["value"].tolist()
    [False, True]
    """
    subject = Subject.of(model)
    if subject.model.can("suggest"):
        unused = {"world": world, "--all": all_examples, "level": level, "threshold": threshold}
        ranker = link_model(subject, data, unused | {"table": table}, **how)
        return ranker.table(ids, top=top, reasons=reasons, out=out, force=force)
    if top is not None and top < 1:
        raise InputError(f"--top must be 1 or more, not {top}.")
    if threshold is not None:
        if subject.ranks:
            raise InputError(NO_THRESHOLD)
        positive = subject.positive if len(subject.classes) == 2 else 1
        subject = replace(subject, model=copy(subject.model))
        subject.model.cutoff = cutoff_for(threshold, subject.classes, positive)
    id_columns = frame_columns(subject.data, subject.ensemble.target)
    if table and find_name(table.rpartition(".")[2], _tables_read(subject)):
        raise InputError(f"The model reads the table {table}. Give the scores another name.")
    if table is not None or is_url(out):
        write_table(None, out, table, force=force)
    elif out is not None:
        check_predictions(out, id_columns, force=force)
    data = fitting(subject, new_data(subject, data, **how))
    is_asked = data.timing is not None and data.timing.wanted is not None
    if not is_asked and adds_examples(data, by_default=ids is None and not all_examples):
        data = asked_at(data)
    other = subject.is_from_file or data._cache is not subject.data._cache
    lists_labelled = all_examples or subject.ranks or (other and not len(data.labels.unlabelled))
    # A sample has every link and few of the other pairs, so a list of it would flatter the model.
    asked = data.with_all_pairs() if ids is None and lists_labelled else data
    asked = _unmarked(asked) if subject.ranks else asked
    rows = _wanted(asked, ids, world, every=all_examples, other=other)
    outputs = np.empty((len(rows), max(1, len(subject.classes))))
    levels, uses = np.empty(len(rows), np.int64), []
    lacks = np.full(len(rows), "", object)
    subject.chain(level)
    if reasons and min(len(rows), top or len(rows)) > MAX_REASONS:
        raise InputError(f"Reasons are for up to {MAX_REASONS:,} examples. Choose some with --top.")
    traces = subject.trace(rows, data, level) if len(rows) else []
    for trace in traces:
        outputs[trace.places], levels[trace.places] = trace.outputs, trace.stages[-1].level.index
        uses.append(_use(subject, trace.stages[-1], len(trace.places)))
        lacks[trace.places] = trace.lacks
    taught, roles = were_taught(subject, data, rows), None
    lacking = Counter(filter(None, lacks))
    if ids is None:
        changes = _drift(subject, data, rows, taught, outputs, np.where(lacks == "", levels, -1))
    else:  # a choice of examples is no sample, so the data is judged by its usual ones
        usual = _wanted(asked, None, world, every=False, other=other)
        changes = drift(subject, data, usual[~were_taught(subject, data, usual)])
    dates = np.unique(data.timing.asked(rows)) if data.timing else np.empty(0)
    if len(dates) and can_be_asked(data.timing) and (silence := silence_before(data, dates[-1])):
        changes.insert(0, Change("missing", "rows", 1.0, LIMIT if is_asked else None, silence, 0.0))
    for stage in (trace.stages[-1] for trace in traces if other and len(dates)):
        history = stage.level.estimator.ensemble_.reading.get("history", {})
        lost = lost_history(stage.data, history, dates[-1])
        changes[:0] = [Change("missing", "rows", 1.0, LIMIT, text, 0.0) for text in lost]
    if not allow_drift:
        refuse_drift(changes)
    if taught.any() and subject.run is not None:
        roles = _mark_taught(subject, data, rows, taught, outputs, levels)
    elif taught.any() and not subject.ranks:
        _log.info("The model learned from %s of these, so their scores flatter it.", taught.sum())
    scored = _table(subject, data._frame(rows), outputs, levels, roles)
    scored.attrs = {"dataset": data.name, "levels": uses, "lacking": dict(lacking)}
    scored.attrs["learned_from"] = int(taught.sum())
    scored.attrs["drift"] = [each.to_dict() for each in changes]
    if len(dates):
        first, last = time_texts(dates[[0, -1]])
        scored.attrs["at"] = last
        _log.info(
            "Each example saw the rows before %s.",
            last if first == last else f"its own time, from {first} to {last}",
        )
    for change in changes[:CHANGES_SHOWN]:
        _log.info("Changed: %s", change.text)
    for note in map(_note, uses) if uses else [_nothing(data, ids)]:
        _log.info(note)
    for words, count in lacking.most_common():
        _log.info(
            "Unlike almost all training examples, %s had no %s, so a model that needs none "
            "was used.",
            *(counted(count, "example"), words),
        )
    ranks = -scored[subject.score_name].to_numpy()
    places = np.arange(len(rows)) if top is None else np.argsort(ranks, kind="stable")[:top]
    listed = scored.iloc[places].reset_index(drop=True)
    if reasons:
        listed = listed.rename(columns={"reason": "reason_id"})
        listed["reason"] = reasons_for(subject, data, rows, traces, places)
    if _store is not None and len(scored):
        _store(scored)
    if table is not None:
        _log.info("Wrote the table %s of %s.", table, write_table(listed, out, table, force=force))
    elif out is not None:
        save_predictions(listed, out, id_columns, force=force)
        _log.info("Wrote %s.", out)
    return listed


def _tables_read(subject: Subject) -> set[str]:
    return {name.rpartition(".")[2] for name in subject.ensemble.reading.get("tables", ())}


def _drift(
    subject: Subject,
    data: Dataset,
    rows: Rows,
    taught: np.ndarray,
    outputs: np.ndarray,
    levels: np.ndarray,
) -> list[Change]:
    """Of the examples that are new to the model. A fallback's scores have the level -1."""
    usual = ~taught & (levels >= 0)
    level = int(np.bincount(levels[usual], minlength=1).argmax())
    scores = level, outputs[usual & (levels == level)]
    return drift(subject, data, rows if taught.all() else rows[~taught], scores)


def _wanted(data: Dataset, ids: Any, world: str | None, *, every: bool, other: bool) -> Rows:
    if ids is not None:
        if every:
            raise InputError("Either name the examples or ask for all of them, not both.")
        return locate(data, ids, world)
    if data.timing is not None and data.timing.wanted is not None and not every:
        return stack_rows(0, [data.timing.wanted])
    rows = locate(data, data.unlabelled(), world)
    if every or (not len(rows) and other):
        rows = unique_rows(np.concatenate([data.labels.rows, rows]))
    return rows if world is None else rows[rows[:, 0] == data.worlds.index(world)]


def _unmarked(data: Dataset) -> Dataset:
    """`data` in which only the marked examples have a label."""
    labels = data.labels
    if labels.target.kind != "binary":
        return data
    marked = labels.values == 1
    own = {name: getattr(labels, name)[marked] for name in ("rows", "values", "splits")}
    others = unique_rows(np.concatenate([labels.unlabelled, labels.rows[~marked]]))
    fewer = replace(labels, **own, unlabelled=others)
    return data._sharing_facts(declared={**data.declared, labels.target.name: fewer})


def _mark_taught(
    subject: Subject,
    data: Dataset,
    rows: Rows,
    taught: np.ndarray,
    outputs: np.ndarray,
    levels: np.ndarray,
) -> np.ndarray:
    """Each row's role. Puts the run's held-out scores in the place of those that were `taught`."""
    run: Any = subject.run
    roles = np.where(find_rows(rows, data.labels.rows) < 0, "unlabelled", "held_out").astype(object)
    roles[taught] = "training"
    if data._cache is subject.data._cache:
        places = find_rows(rows, run._rows)
        for level in np.unique(levels[taught]):
            here = taught & (levels == level)
            outputs[here] = run._outputs[level][places[here]]
        roles[taught] = np.where(
            run._roles[places[taught]] == "out_of_fold", "out_of_fold", "held_out"
        )
    return roles


def prediction_columns(
    subject: Subject, outputs: np.ndarray, *, each_class: bool
) -> dict[str, Any]:
    """The `value` and `probability` of each example, and perhaps that of each class."""
    classes = subject.classes
    if not classes:
        return {"value": outputs[:, 0]}
    values = np.asarray(subject.model.classes_)[subject.model.decide(outputs)]
    if subject.ranks:
        return {"value": values, "score": log_odds(outputs)}
    return {
        "value": values,
        "probability": outputs[:, subject.positive] if len(classes) == 2 else outputs.max(axis=1),
        **{f"probability_{name}": outputs[:, i] for i, name in enumerate(classes) if each_class},
    }


def _table(
    subject: Subject,
    examples: pd.DataFrame,
    outputs: np.ndarray,
    levels: np.ndarray,
    roles: np.ndarray | None,
) -> pd.DataFrame:
    columns = prediction_columns(subject, outputs, each_class=not subject.is_yes_or_no)
    columns["level"] = levels
    if roles is not None:
        columns["role"] = roles
    if subject.threshold is not None:
        columns["threshold"] = np.full(len(levels), subject.threshold)
    renamed = examples.rename(columns={name: f"{name}_id" for name in columns})
    return pd.concat([renamed, pd.DataFrame(columns)], axis=1)


def _use(subject: Subject, stage: Stage, count: int) -> dict[str, Any]:
    return {
        "level": stage.level.index,
        "uses_labels": stage.level.uses_labels,
        "examples": count,
        "learned_from": subject.label_count,
        "voting_labels": int(stage.poll.labelled.sum()) if stage.poll else 0,
    }


def _note(use: dict[str, Any]) -> str:
    learned = use["learned_from"]
    labels = counted(learned, "label") if learned else "an unknown number of labels"
    note = f"Scored {counted(use['examples'], 'example')} with level {use['level']}"
    voting = f" {counted(use['voting_labels'], 'label')} voted." * bool(use["voting_labels"])
    return f"{note}, which was learned from {labels}.{voting}"


def _nothing(data: Dataset, ids: Any) -> str:
    if ids is not None:
        return "Nothing to predict: no example was named."
    return (
        f"Nothing to predict: {data.name} has no example without a label. Name some, or ask for "
        "all with --all (all_examples=True)."
    )
