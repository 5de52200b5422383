"""The calls on stored datasets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from graphstack.api.sources import read_source
from graphstack.data import Dataset
from graphstack.data.screen import screened
from graphstack.errors import InputError
from graphstack.formats.export import export
from graphstack.graph.catalog import current_layout, list_datasets
from graphstack.graph.connection import Connection
from graphstack.graph.dropping import carry_out, plan_drop
from graphstack.graph.loading import load_to_replace, store_dataset
from graphstack.graph.reading import read_dataset, remember

_DATASET_COLUMNS = ["name", "target", "entities", "facts", "runs", "loaded"]


class DatasetCalls:
    """A part of `Graph`."""

    _connection: Connection
    get_run: Callable[..., Any]

    def load(
        self,
        source: Any = None,
        *,
        name: str | None = None,
        target: str | None = None,
        keep: Iterable[str] | str | None = None,
        hidden: Iterable[str] | str | None = None,
        replace: bool = False,
        folder: str | Path | None = None,
        as_of: str | date | None = None,
        at: str | date | None = None,
        horizon: str | timedelta | None = None,
        every: str | timedelta | None = None,
        active: str | timedelta | None = None,
        sample: int | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        columns: Mapping[str, str] | None = None,
        keys: Mapping[str, str | Sequence[str]] | None = None,
        write_recipe: str | Path | None = None,
        force: bool = False,
        from_graph: bool = False,
        source_uri: Any = None,
        labels: Iterable[str] | None = None,
        relationships: Iterable[str] | None = None,
        key: str | Iterable[str] | None = None,
    ) -> Dataset:
        """Read a dataset, store it, and return it. It appears whole or not at all.

        Parameters
        ----------
        source : anything that `read` takes, a Dataset included.
        name, target, keep, hidden, folder, as_of, at, horizon, every, active, sample,
        encoding, decimal, day_first, columns, keys, write_recipe : as in `read`.
        force : let `write_recipe` replace a file.
        replace : take the place of a dataset of the same name. Its runs keep their own facts.
        from_graph : in place of a source, copy your own nodes in this database.
        source_uri : copy those of another server: an address, a driver or a py2neo Graph. The
            login comes from NEO4J_SOURCE_USERNAME, NEO4J_SOURCE_PASSWORD and NEO4J_SOURCE_DATABASE.
        labels, relationships : copy only these labels and relationship types.
        key : the property that identifies a node: "id", or "Label.property" for each label.
        """
        options = {option: value for option, value in locals().items() if option != "self"}
        if name is not None:
            load_to_replace(self._connection, name, replace=replace)  # refuse before a long read
        data = read_source(**options, connection=lambda: self._connection)
        remember(self._connection, store_dataset(self._connection, data, replace=replace), data)
        return data

    def dataset(self, name: str, *, target: str | None = None) -> Dataset:
        """Read a stored dataset back, with the target that it was loaded with or another."""
        data = read_dataset(self._connection, current_layout(self._connection, _text(name)))
        return screened(data) if target is None else data.with_target(target)

    def datasets(self) -> pd.DataFrame:
        """The stored datasets: name, target, entities, facts, runs and when they were loaded."""
        return pd.DataFrame(list_datasets(self._connection), columns=_DATASET_COLUMNS)

    def export(
        self,
        dataset: str,
        directory: str | PathLike[str],
        *,
        format: str = "boostsrl",
        target: str | None = None,
        run: Any = None,
        level: int | None = None,
        at: str | date | None = None,
        force: bool = False,
    ) -> Path:
        """Write a stored dataset as fact files ("boostsrl") or tables ("csv"); return the folder.

        With `run`, the files hold that run's facts, target and split, and the stacked predicates
        of `level`, by default the last. Only `force` replaces a file that you wrote or edited.
        If each example has a time, the files are for the one date `at`.
        """
        if run is None:
            if level is not None:
                raise InputError("A level belongs to a run. Name the run too, with --run.")
            return export(
                self.dataset(dataset, target=target), directory, format=format, at=at, force=force
            )
        if target is not None:
            raise InputError("A run has its own target. Leave out --target, or --run.")
        found = self.get_run(getattr(run, "id", run))
        if found.dataset != _text(dataset):
            raise InputError(
                f"The run {found.id} is of {found.dataset!r}, not of {dataset!r}. "
                "See `graphstack runs` for the right one."
            )
        return export(found.level_data(level), directory, format=format, at=at, force=force)

    def drop(
        self,
        name: str,
        *,
        keep: int | None = None,
        confirm: Callable[[str | None, list[str]], object] | None = None,
    ) -> dict[str, Any]:
        """Delete a dataset with its runs, or one run by its id. Returns {"dataset", "runs"}.

        With `keep`, the dataset stays, with that many of its latest runs and the promoted one.
        `confirm(dataset, runs)` is called first with what would go, and nothing else will. Unless
        it returns true, nothing is dropped.
        """
        drop = plan_drop(self._connection, _text(name), keep)
        if not (drop.dataset or drop.runs):
            confirm = None
        if confirm is not None and not confirm(drop.dataset, list(drop.runs)):
            return {"dataset": None, "runs": []}
        carry_out(self._connection, drop)
        return {"dataset": drop.dataset, "runs": list(drop.runs)}


def _text(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(
            f"Give the name as text, such as data.name or run.id, not a {type(name).__name__}."
        )
    return name
