"""The calls of `Graph` that make and fetch runs."""

import logging
import os
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from graphstack.data import Dataset
from graphstack.data.reading import reading_of
from graphstack.data.targets import retarget
from graphstack.errors import GraphstackError, InputError, listing, unknown
from graphstack.graph import catalog
from graphstack.graph.connection import Connection
from graphstack.graph.layout import Layout
from graphstack.graph.loading import store_dataset
from graphstack.graph.reading import read_dataset, recall
from graphstack.graph.run_writing import promote, start_run
from graphstack.graph.runs import find_run, list_runs

if TYPE_CHECKING:
    from graphstack.runs.run import Run

_RUN_COLUMNS = [
    "run",
    "dataset",
    "target",
    "levels",
    "measure",
    "score",
    "seconds",
    "created",
    "promoted",
]

_log = logging.getLogger("graphstack")


class RunCalls:
    """A part of `Graph`."""

    _connection: Connection

    def run(self, dataset: Any, **options: Any) -> "Run":
        """As `graphstack.run`, and store it all. A run appears whole or not at all.

        `dataset` is a stored dataset's name, or anything that `read` takes, which is loaded if
        need be. With `in_neo4j=True`, Cypher finds the voters; the votes are the same.
        """
        from graphstack.runs.pipeline import Job
        from graphstack.runs.stored_run import store_run
        from graphstack.templates.from_neo4j import check_unstored

        if options.get("learner") == "paths":
            return cast("Run", self._rank_links(dataset, options))
        job, connection = Job(**options), self._connection
        if self._is_stored(dataset):
            layout, prepared = self._recalled(dataset, job)
        else:
            given = job.read(dataset)
            prepared = job.prepare(given)  # a mistake must load nothing
            check_unstored(job.templates, prepared[0], connection)
            layout = self._stored(given)
        with start_run(connection, layout) as writer:
            data, split = prepared or job.prepare(read_dataset(connection, layout))
            learned = job.carry_out(data, split, self, writer)
            made = store_run(connection, writer, learned, in_neo4j=job.in_neo4j)
        return job.saved(made)

    def _rank_links(self, dataset: Any, options: dict[str, Any]) -> Any:
        from graphstack.runs.links import LinkJob, LinkRun, store_links

        job, connection = LinkJob(**options), self._connection
        if self._is_stored(dataset):
            layout, prepared = self._recalled(dataset, job)
        else:
            given = job.read(dataset)
            prepared, layout = job.prepare(given), self._stored(given)
        with start_run(connection, layout) as writer:
            made = job.carry_out(*(prepared or job.prepare(read_dataset(connection, layout))))
            store_links(writer, made)
        return job.saved(LinkRun.of(find_run(connection, writer.id), made.model.on(graph=self)))

    def _recalled(self, name: str, job: Any) -> tuple[Layout, Any]:
        """A stored dataset's layout and, if it is still in memory, the job prepared on it."""
        _refuse_reading(name, job.reading)
        layout = catalog.current_layout(self._connection, name)
        loaded = recall(self._connection, layout)
        return layout, None if loaded is None else job.prepare(loaded)

    def store(self, model: Any) -> "Run":
        """Store a fitted estimator, or the best of a fitted search, as a run.

        The labelled examples that it did not learn from are the run's test.
        """
        from graphstack.runs.pipeline import run_of
        from graphstack.runs.stored_run import store_run
        from graphstack.translate.subject import Subject

        fitted = Subject.of(getattr(model, "best_estimator_", model))
        made = run_of(fitted)
        with start_run(self._connection, self._stored(fitted.data)) as writer:
            return store_run(self._connection, writer, made)

    def promote(self, run: Any) -> dict[str, Any]:
        """Make the dataset's name stand for this run. Returns {"dataset", "run", "before"}."""
        found = find_run(self._connection, str(getattr(run, "id", run)))
        before = promote(self._connection, found)
        return {"dataset": found.dataset, "run": found.id, "before": before}

    def get_run(self, run: str | None = None) -> "Run":
        """A stored run: by its id; by a dataset's name, its promoted or latest; or the latest."""
        from graphstack.runs.stored_run import fetch_run

        if run is not None and not isinstance(run, str):
            raise InputError(f"Give the run's id as text, not a {type(run).__name__}.")
        return fetch_run(self._connection, find_run(self._connection, run), self)

    def runs(self, dataset: str | None = None) -> pd.DataFrame:
        """The finished runs, oldest first, each with a test score that suits its task."""
        if dataset is not None and not catalog.has_dataset(self._connection, dataset):
            raise catalog.unknown_dataset(self._connection, dataset)
        rows = []
        for each in list_runs(self._connection, dataset):
            measure = each.details.get("measure", "accuracy" if each.classes else "rmse")
            last = len(each.levels), measure, each.final.scores[measure]
            rows.append(
                (
                    each.id,
                    each.dataset,
                    each.target,
                    *last,
                    each.seconds,
                    each.created,
                    each.promoted,
                )
            )
        return pd.DataFrame(rows, columns=_RUN_COLUMNS)

    def _is_stored(self, dataset: Any) -> bool:
        """Whether `dataset` is the name of a stored one, and not a source to read."""
        from graphstack.formats.recipes import recipe_names

        if not isinstance(dataset, str) or "/" in dataset:
            return False
        if catalog.has_dataset(self._connection, dataset):
            if os.path.exists(dataset):  # noqa: PTH110
                _log.info("Using %s as it was loaded. For the files, write ./%s.", dataset, dataset)
            return True
        if dataset in recipe_names() or os.path.exists(dataset):  # noqa: PTH110 - any text may come
            return False
        stored = [each["name"] for each in catalog.list_datasets(self._connection)]
        raise unknown("dataset", dataset, {*stored, *recipe_names()})

    def _stored(self, data: Dataset) -> Layout:
        """The load that holds `data`, which is stored now unless its name is taken."""
        connection = self._connection
        if not catalog.has_dataset(connection, data.name):
            try:
                return store_dataset(connection, data, replace=False)
            except GraphstackError:
                if not catalog.has_dataset(connection, data.name):  # else another run won
                    raise
        layout = catalog.layout_for(connection, data)
        stored = recall(connection, layout) or read_dataset(connection, layout)
        same = reading_of(data).get("hidden") == reading_of(stored).get("hidden")
        if not (same and _same_labels(data, stored)):
            what = "labels" if same else "hidden predicates"
            raise InputError(
                f"The graph's dataset {data.name!r} has other {what} than this one. Store this "
                "one first, with graph.load(data, replace=True)."
            )
        return layout


def _refuse_reading(dataset: str, reading: dict[str, Any]) -> None:
    if reading:
        raise InputError(
            f"{dataset} is stored already, so {listing(reading)} cannot apply. Give the path of "
            "its source, or load it again with --replace."
        )


def _same_labels(data: Dataset, stored: Dataset) -> bool:
    for name in data.declared:
        try:
            other = retarget(stored, name)
        except InputError:
            return False
        own = retarget(data, name)
        other = other if own.labels.drawn else other.with_all_pairs()
        (X, y), (stored_X, stored_y) = own.examples(), other.examples()
        if not (X.equals(stored_X) and y.tolist() == stored_y.tolist()):
            return False
    return True
