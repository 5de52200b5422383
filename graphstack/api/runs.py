"""The calls of `Graph` that make and fetch runs."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphstack.data import Dataset
from graphstack.data.screen import ready
from graphstack.data.targets import retarget
from graphstack.errors import GraphstackError, InputError, unknown
from graphstack.graph import catalog
from graphstack.graph.connection import Connection
from graphstack.graph.layout import Layout
from graphstack.graph.loading import store_dataset
from graphstack.graph.reading import read_dataset
from graphstack.graph.run_writing import start_run
from graphstack.graph.runs import find_run, list_runs

if TYPE_CHECKING:
    from graphstack.runs.run import Run

_RUN_COLUMNS = ["run", "dataset", "target", "levels", "measure", "score", "seconds", "created"]


class RunCalls:
    """A part of `Graph`."""

    _connection: Connection

    def run(
        self,
        dataset: str | Dataset,
        *,
        target: str | None = None,
        templates: Sequence[str | PathLike[str]] | str | None = None,
        iterations: int | None = None,
        folds: int | None = None,
        trees: int | None = None,
        paper: bool = False,
        engine: str = "native",
        exclude: Iterable[str] | str | None = None,
        keep: Iterable[str] | str | None = None,
        test_size: float | None = None,
        group: str | None = None,
        latest: str | None = None,
        split: str = "auto",
        refit: bool = False,
        seed: int = 0,
        use_labels: bool = True,
        gibbs: bool = False,
        jointly: Iterable[str] | str | None = None,
        in_neo4j: bool = False,
        learner: str = "rdn",
        max_depth: int | None = None,
        node_size: int | None = None,
        learning_rate: float | None = None,
        loss: str | None = None,
        negative_ratio: float | None = None,
        cost_false_negative: float | None = None,
        cost_false_positive: float | None = None,
        advice: str | Sequence[str] | None = None,
        advice_weight: float | None = None,
        n_jobs: int | None = None,
    ) -> "Run":
        """Split, stack, score each level, and store it all. A run appears whole or not at all.

        Parameters
        ----------
        dataset : a stored dataset's name; or a recipe's name or a Dataset, loaded if need be.
        target : what to predict, if not the dataset's own target.
        templates, iterations, folds, use_labels : as in `StackedClassifier`. With
            `iterations=0` nothing is stacked.
        trees : rounds of boosting at level 0; with `paper`, at every level.
        paper : stack as the paper does.
        exclude : predicates to leave out, with all that came from them.
        keep : predicates to keep although they came from the target or give it away.
        test_size : the share to test on: 0.4, unless the source has its own split.
        group : a predicate whose groups are held out whole.
        latest : a date or number, whose latest examples are held out.
        split : "auto" tests as the model will be used: on later examples or on other groups, if
            those to be predicted are such. "random" ignores that.
        refit : after scoring, learn the model again from all labels.
        gibbs : learn a `RelationalDependencyNetwork` in place of a stack.
        jointly : more targets for that network to infer together with this one; implies `gibbs`.
        in_neo4j : find the voters with Cypher rather than in memory; the votes are the same.
        learner : "rdn", "mln" or "mln-clauses". A numeric target gets a regressor.
        engine, max_depth, node_size, learning_rate, loss, negative_ratio, cost_false_negative,
        cost_false_positive, advice, advice_weight : as in the estimators.
        n_jobs : folds learned at once; by default one on each core, or one at a time by a jar.
        """
        from graphstack.data.splits import Split, make_splits
        from graphstack.runs.evaluation import check, evaluate
        from graphstack.runs.settings import Settings
        from graphstack.runs.stored_run import store_run
        from graphstack.templates.from_neo4j import check_unstored
        from graphstack.templates.template import parsed_templates

        parsed, more_targets = parsed_templates(templates), _names(jointly)
        settings = Settings(
            templates=parsed,
            iterations=iterations,
            folds=folds,
            trees=trees,
            paper=paper,
            engine=engine,
            learner=learner,
            max_depth=max_depth,
            node_size=node_size,
            learning_rate=learning_rate,
            loss=loss,
            negative_ratio=negative_ratio,
            cost_false_negative=cost_false_negative,
            cost_false_positive=cost_false_positive,
            advice=advice,
            advice_weight=advice_weight,
            use_labels=use_labels,
            gibbs=gibbs or bool(more_targets),
            jointly=more_targets,
            seed=seed,
            n_jobs=-1 if n_jobs is None and engine == "native" else n_jobs,
        )
        settings.check_sampling()
        excluded, kept = _names(exclude), _names(keep)
        holding: dict[str, Any] = {"test_size": test_size, "group": group, "latest": latest}
        others = {"exclude": excluded, "keep": kept, **holding, "refit": refit}
        in_neo4j = in_neo4j or any(each.needs_graph or each.pairwise for each in parsed or ())

        def prepare(data: Dataset) -> tuple[Dataset, Split]:
            data = ready(data, target, kept)
            parts = make_splits(data, **holding, split=split, seed=seed)[0]
            data = data.without(excluded)
            check(data, parts, settings)
            return data, parts

        connection, given = self._connection, self._unless_stored(dataset)
        if given is None:
            prepared, layout = None, catalog.current_layout(connection, str(dataset))
        else:
            prepared = prepare(given)  # a mistake must load nothing
            check_unstored(parsed or (), prepared[0], connection)
            layout = self._stored(given)
        with start_run(connection, layout) as writer:
            data, parts = prepared or prepare(read_dataset(connection, layout))
            evaluation = evaluate(data, parts, settings, self if in_neo4j else None, hold_out=True)
            return store_run(connection, writer, evaluation, parts, settings, others)

    def get_run(self, run: str | None = None) -> "Run":
        """A stored run: by its id, the latest of a dataset by that name, or the latest of all."""
        from graphstack.runs.stored_run import fetch_run

        if run is not None and not isinstance(run, str):
            raise InputError(f"Give the run's id as text, not a {type(run).__name__}.")
        return fetch_run(self._connection, find_run(self._connection, run), self)

    def runs(self, dataset: str | None = None) -> pd.DataFrame:
        """The finished runs, oldest first, each with its last level's test accuracy or RMSE."""
        if dataset is not None and not catalog.has_dataset(self._connection, dataset):
            raise catalog.unknown_dataset(self._connection, dataset)
        rows = []
        for each in list_runs(self._connection, dataset):
            measure = "accuracy" if each.classes else "rmse"
            last = len(each.levels), measure, each.final.scores[measure]
            rows.append((each.id, each.dataset, each.target, *last, each.seconds, each.created))
        return pd.DataFrame(rows, columns=_RUN_COLUMNS)

    def _unless_stored(self, dataset: Any) -> Dataset | None:
        """The data itself, unless `dataset` is the name of a stored one."""
        if isinstance(dataset, Dataset):
            return dataset
        if not isinstance(dataset, str | PathLike):
            raise InputError(f"Give a dataset's name or a Dataset, not a {type(dataset).__name__}.")
        name = str(dataset)
        if catalog.has_dataset(self._connection, name):
            return None
        from graphstack.formats.recipes import recipe_names
        from graphstack.formats.source import read

        if name in recipe_names():
            return read(name)
        if "/" in name or Path(name).suffix:
            raise InputError(
                f"Unknown dataset {name!r}. Store files with `graphstack load` first, and then "
                "run the dataset by the name that it prints."
            )
        stored = [each["name"] for each in catalog.list_datasets(self._connection)]
        raise unknown("dataset", name, {*stored, *recipe_names()})

    def _stored(self, data: Dataset) -> Layout:
        """The load that holds `data`, which is stored now unless its name is taken."""
        connection = self._connection
        if not catalog.has_dataset(connection, data.name):
            try:
                store_dataset(connection, data, replace=False)
                return catalog.layout_for(connection, data)
            except GraphstackError:
                if not catalog.has_dataset(connection, data.name):  # else another run won
                    raise
        layout = catalog.layout_for(connection, data)
        if not _same_labels(data, read_dataset(connection, layout)):
            raise InputError(
                f"The graph's dataset {data.name!r} has other labels than this one. Store this "
                "one first, with graph.load(data, replace=True)."
            )
        return layout


def _names(given: Iterable[str] | str | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _same_labels(data: Dataset, stored: Dataset) -> bool:
    for name in data.declared:
        try:
            other = retarget(stored, name)
        except InputError:
            return False
        (X, y), (stored_X, stored_y) = retarget(data, name).examples(), other.examples()
        if not (X.equals(stored_X) and y.tolist() == stored_y.tolist()):
            return False
    return True
