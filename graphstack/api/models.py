"""The calls of a Graph that read, explain and use a model: a run's, or one from a file."""

import logging
import re
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphstack.data import Dataset
from graphstack.data.asking import adds_examples
from graphstack.data.reading import Reading
from graphstack.errors import InputError
from graphstack.files import SEAL_WORDS, FileKind, beginning, check_file, write_file
from graphstack.graph import catalog
from graphstack.graph.connection import Connection
from graphstack.graph.own_scores import destination_of, write_scores
from graphstack.graph.runs import list_runs

if TYPE_CHECKING:
    from graphstack.explanations.explanation import Explanation
    from graphstack.report.page import Report
    from graphstack.runs.comparison import Comparison
    from graphstack.runs.run import Run
    from graphstack.translate.cypher import Script
    from graphstack.translate.subject import Subject

READING_OPTIONS = ("as_of", "at", "active", "encoding", "decimal", "day_first", "columns")

_log = logging.getLogger("graphstack")
_TITLE = re.compile(rf"// Scores .* Written by graphstack\.\r?\n// {SEAL_WORDS}")


class ModelCalls:
    """Part of `Graph`.

    Each call takes as `model` a run's id, a dataset's name for its promoted or latest run, a Run,
    a fitted estimator, or the path of a model file. `dataset` is a stored dataset's name, a run's
    id for the facts that it learned from, a source for `read`, or a Dataset: the facts for a model
    file, or other facts for any model. A source is read as the model's data was.
    """

    _connection: Connection

    def rules(self, model: Any = None, *, dataset: Any = None, **options: Any) -> Any:
        """The strongest rules, or the full trees. The options are those of `graphstack.rules`."""
        from graphstack.explanations.rules import rules

        subject, other = self._subject(model, dataset)
        _refuse_other(other, "lists a run's rules on its own dataset")
        return rules(subject, **options)

    def explain(
        self, model: Any, example: Any, *, dataset: Any = None, **options: Any
    ) -> "Explanation":
        """Explain one prediction, with a link to Browser. See `graphstack.explain`."""
        from graphstack.explanations.explain import explain

        subject, other = self._subject(model, dataset, current=True, **_how_to_read(options))
        return explain(subject, example, data=other, **options)

    def predict(
        self,
        model: Any = None,
        ids: Any = None,
        *,
        dataset: Any = None,
        write: bool = False,
        write_property: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Score examples, as `graphstack.predict` does.

        After `load(replace=True)`, a run scores the dataset's current facts. With `write`, each
        score is also stored as a GsPrediction node that points at its entities, in place of the
        same model's earlier score for that example. `write_property` names a property to set on
        your own nodes, for a dataset that is a copy of them.
        """
        from graphstack.explanations.examples import fitting, with_target
        from graphstack.explanations.predict import predict

        subject, other = self._subject(model, dataset, current=True, **_how_to_read(options))
        if subject.model.can("suggest"):
            if write or write_property:
                raise InputError("To store links, use `graphstack suggest --write`.")
            return predict(subject, ids, data=other, **options)
        data = fitting(subject, other)
        if other is not None:  # the stored facts, not those respelled for the model
            data = with_target(other, data.target_name, data.target)
        is_default = ids is None and not options.get("all_examples")
        if write and adds_examples(data, by_default=is_default):
            raise InputError(
                "--write stores the scores of examples that are in the graph. Load the data with "
                "unlabelled examples at that date and leave out --at, or write a file with --out."
            )
        if write:
            catalog.layout_for(self._connection, data)  # refuse before the work
        to = None if write_property is None else destination_of(data, write_property)

        def store(table: pd.DataFrame) -> None:
            if to is not None:
                scores = table[
                    subject.score_name if len(subject.classes) == 2 else "value"
                ].tolist()
                count = write_scores(
                    self._connection, to, dict(zip(table.iloc[:, 0], scores, strict=True))
                )
                _log.info("Set %s on %s of your %s nodes.", to.property, f"{count:,}", to.label)
            if write:
                name = Path(model).name if is_model_file(model) else type(subject.model).__name__
                self._write_predictions(subject, data, table, name)

        return predict(subject, ids, data=other, _store=store, **options)

    def impute(self, model: Any = None, *, dataset: Any = None, **options: Any) -> pd.DataFrame:
        """The unknown facts, filled in. The options are those of `graphstack.impute`."""
        from graphstack.explanations.impute import impute

        subject, other = self._subject(model, dataset, current=True, **_how_to_read(options))
        return impute(subject, data=other, **options)

    def next_labels(
        self, model: Any = None, *, dataset: Any = None, **options: Any
    ) -> pd.DataFrame:
        """The examples whose labels would help most. See `graphstack.next_labels`."""
        from graphstack.runs.next_labels import next_labels

        subject, other = self._subject(model, dataset, current=True, **_how_to_read(options))
        return next_labels(subject, data=other, **options)

    def evaluate(
        self,
        *runs: Any,
        dataset: Any = None,
        by: str | None = None,
        at_least: Mapping[str, float] | None = None,
        **how: Any,
    ) -> "Comparison":
        """Score runs on the labelled examples that none of them learned from, as if unlabelled.

        `dataset` is by default the first run's, as it is now. `by` names a column whose values are
        scored apart. `at_least`, such as {"auc_roc": 0.8}, raises an error on a worse score.
        """
        from graphstack.runs.comparison import compare
        from graphstack.translate.subject import Subject

        subjects = [
            None if is_model_file(each) else Subject.of(self._fetched(each), self) for each in runs
        ]
        known = [each for each in subjects if each and each.run]
        if not runs or len(known) < len(runs):
            raise InputError(
                "Name one or more runs: only they record which examples they learned from. "
                "graph.store makes a run of a fitted estimator."
            )
        first = known[0]
        differ = any(each.data.tables.keys() - first.data.tables.keys() for each in known)
        if dataset is None and (differ or self._was_replaced(first.run)):
            dataset = first.run.dataset
        reading = first.ensemble.reading  # which a model of links refuses
        data = self._dataset(first.data if dataset is None else dataset, reading, **how)
        found = compare(known, data, by)
        found.demand(at_least or {})
        return found

    def cypher(
        self,
        model: Any = None,
        *,
        dataset: Any = None,
        own_graph: bool = False,
        level: int | None = None,
        out: str | PathLike[str] | None = None,
        force: bool = False,
        with_ids: bool = False,
        single: bool = False,
        relation: str | None = None,
    ) -> "Script":
        """Plain Cypher that scores the dataset in this graph. See a model's `to_cypher`.

        `out` names a file to write as well. Only `force` replaces one that is no earlier script.
        """
        from graphstack.translate.cypher import to_cypher

        kind = FileKind("a Cypher script", lambda file: bool(_TITLE.match(beginning(file))))
        if out is not None:
            check_file(out, kind, force=force)
        subject, other = self._subject(model, dataset)
        _refuse_other(other, "writes a run's Cypher for its own dataset")
        options: dict[str, Any] = {"level": level, "single": single, "relation": relation}
        script = to_cypher(subject, own_graph=own_graph, with_ids=with_ids, **options)
        if out is not None:
            _log.info("Wrote %s.", write_file(out, f"{script}\n", kind, force=force))
        return script

    def sql(self, model: Any = None, dialect: str = "duckdb", **options: Any) -> str:
        """One SELECT that scores the examples in your own tables. See a model's `to_sql`.

        `dataset` names the tables as they are now, if they differ from a model file's. `out` names
        a file to write as well. Only `force` replaces one that is no earlier query.
        """

        def subject(dataset: Any) -> "Subject":
            found, other = self._subject(model, dataset)
            _refuse_other(other, "writes a run's SQL for its own tables")
            return found

        return write_sql(model, subject, dialect, **options)

    def report(
        self,
        run: Any = None,
        *,
        out: str | PathLike[str] | None = None,
        force: bool = False,
        with_ids: bool = False,
    ) -> "Report":
        """One self-contained HTML page about a run or an experiment, written to `out` if given.

        The page numbers its examples, and names them only `with_ids`.
        """
        from graphstack.report.page import check_out, report

        if is_model_file(run):
            raise InputError(
                f"A report needs test scores, and the model file {run} has none. Name a run from "
                "`graphstack runs`, or read the file with `graphstack rules`."
            )
        check_out(out, force=force)
        return report(self._fetched(run), out=out, force=force, with_ids=with_ids)

    def _fetched(self, model: Any) -> Any:
        named = model is None or isinstance(model, str)
        return self.get_run(model) if named else model  # type: ignore[attr-defined]

    def _subject(
        self, model: Any, dataset: Any, *, current: bool = False, **how: Any
    ) -> "tuple[Subject, Dataset | None]":
        """The model, and the dataset if that is not the model's own.

        With `current`, a run's default is the dataset as it is now, not as the run learned it.
        """
        from graphstack.explanations.examples import new_data
        from graphstack.models.files import open_model
        from graphstack.translate.subject import Subject

        if is_model_file(model):
            return open_model(model, dataset, partial(self._dataset, **how), self), None
        subject = Subject.of(self._fetched(model), self)
        if current and dataset is None and subject.run and self._was_replaced(subject.run):
            dataset = subject.run.dataset
            _log.info(
                "Scoring the current facts of %s. For the run's own, pass --dataset %s.",
                *(dataset, subject.run.id),
            )
        if dataset is None:
            return subject, new_data(subject, None, **how)
        data = self._dataset(dataset, subject.reading, **how)
        return subject, None if data == subject.data else data

    def _was_replaced(self, run: "Run") -> bool:
        loads = {each.id: each.load for each in list_runs(self._connection, run.dataset)}
        if run.id not in loads:  # it was dropped, or is from another database
            return False
        return loads[run.id] != catalog.current_layout(self._connection, run.dataset).load

    def _dataset(self, source: Any, reading: Reading, **how: Any) -> Dataset:
        from graphstack.formats.recipes import recipe_names
        from graphstack.formats.source import read_for_model

        if isinstance(source, str) and "/" not in source:
            if catalog.has_dataset(self._connection, source):
                source = self.dataset(source)  # type: ignore[attr-defined]
            elif list_runs(self._connection, source):
                source = self._fetched(source).data
            elif source not in recipe_names() and not Path(source).exists():
                raise catalog.unknown_dataset(self._connection, source)
        return read_for_model(source, reading, **how)

    def _write_predictions(
        self, subject: "Subject", data: Dataset, table: pd.DataFrame, name: str
    ) -> None:
        from graphstack.graph.predictions import write_predictions

        count = len(data._frame(data.labels.rows[:0]).columns)
        rows = data._encode(table.iloc[:, :count].to_numpy())
        values = table[
            [c for c in dict.fromkeys(("value", subject.score_name, "level", "role")) if c in table]
        ].copy()
        if len(subject.classes) > 2:
            columns = [f"probability_{name}" for name in subject.classes]
            values["probabilities"] = table[columns].to_numpy().tolist()
        run = subject.run and subject.run.id
        records = values.to_dict("records")
        write_predictions(self._connection, data, rows, records, model=run or name, run=run)
        _log.info("Stored them as (:GsPrediction {model: %r}) nodes.", run or name)


def write_sql(
    model: Any,
    subject: "Callable[[Any], Subject]",
    dialect: str,
    *,
    dataset: Any = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    **options: Any,
) -> str:
    """A model file needs no dataset, and so no server."""
    from graphstack.models.files import open_alone
    from graphstack.translate.sql.script import TITLE, to_sql

    kind = FileKind("a model's SQL", lambda file: beginning(file).startswith(TITLE))
    if out is not None:
        check_file(out, kind, force=force)
    is_alone = is_model_file(model) and dataset is None
    query = to_sql(open_alone(model) if is_alone else subject(dataset), dialect, **options)
    if out is not None:
        _log.info("Wrote %s.", write_file(out, f"{query}\n", kind, force=force))
    return query


def _how_to_read(options: dict[str, Any]) -> dict[str, Any]:
    """Takes out the options that are for reading new data."""
    return {name: options.pop(name) for name in READING_OPTIONS if name in options}


def is_model_file(model: Any) -> bool:
    """A run's id never has a slash or ends in .json."""
    if isinstance(model, str):
        return "/" in model or model.lower().endswith(".json") or Path(model).is_file()
    return isinstance(model, PathLike)


def _refuse_other(other: Dataset | None, what: str) -> None:
    if other is not None:
        raise InputError(
            f"graphstack {what}. Leave out --dataset, or save the model with run.model.save and "
            f"name that file together with {other.name}."
        )
