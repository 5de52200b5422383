"""Whether a command needs the server, or can work from files alone."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import graphstack as gs
from graphstack.errors import GraphstackError, InputError, unknown
from graphstack.server.folders import home_folder


@contextmanager
def calls_for(model: str | None, dataset: str | None, how: Mapping[str, Any] = {}) -> Iterator[Any]:
    from graphstack.api.models import is_model_file

    if model is not None and is_model_file(model):
        if not Path(model).exists():
            raise GraphstackError(f"There is no model file {model}. Check the path.")
        if dataset is not None and "/" in dataset:
            yield _Offline(opened_model(model, dataset, **how), how)
            return
    with gs.connect() as graph:
        yield graph


def opened_model(model: str, dataset: str, **how: Any) -> Any:
    from graphstack.formats.source import read_for_model
    from graphstack.models.files import open_model

    return open_model(model, dataset, partial(read_for_model, **how))


class _Offline:
    """The calls of a Graph, for a model file and facts in files: those need no server."""

    def __init__(self, model: Any, how: Mapping[str, Any]) -> None:
        self._model, self._how = model, how

    def _unused(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {name: each for name, each in options.items() if name not in self._how}

    def rules(self, _: str, dataset: str, **options: Any) -> Any:
        return gs.rules(self._model, **options)

    def explain(self, _: str, example: Any, dataset: str, **options: Any) -> Any:
        return gs.explain(self._model, example, **self._unused(options))

    def suggest(self, _: str, ids: Any, dataset: str, **options: Any) -> Any:
        return gs.suggest(self._model, ids, **options)

    def predict(self, _: str, ids: Any, dataset: str, **options: Any) -> Any:
        return gs.predict(self._model, ids, **self._unused(options))

    def impute(self, _: str, dataset: str, **options: Any) -> Any:
        return gs.impute(self._model, **self._unused(options))

    def next_labels(self, _: str, dataset: str, **options: Any) -> Any:
        return gs.next_labels(self._model, **options)


@contextmanager
def dataset_named(name: str, templates: Sequence[str] | None = None) -> Iterator[tuple[Any, Any]]:
    """The dataset, stored ones first as in `run`, and the graph if a template needs it.

    No server is started for a path, nor where there has never been one to store anything.
    """
    from graphstack.formats.recipes import recipe_names

    in_cypher = any(".cypher" in each.lower() for each in templates or ())
    has_store = os.environ.get("NEO4J_URI") or any(home_folder().glob("*/data"))
    if not in_cypher and ("/" in name or not has_store):
        yield name, None
        return
    with gs.connect() as graph:
        stored = list(graph.datasets()["name"])
        if name not in (*stored, *recipe_names()) and not os.path.exists(name):  # noqa: PTH110
            raise unknown("dataset", name, {*stored, *recipe_names()})
        if in_cypher and name not in stored:
            raise InputError(
                f"A .cypher template runs in Neo4j, and {name} is not stored there. "
                f"Store it first with: graphstack load {name}"
            )
        yield graph.dataset(name) if name in stored else name, graph if in_cypher else None
