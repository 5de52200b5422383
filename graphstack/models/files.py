"""Opening a model file together with the dataset that a user names for it."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from graphstack.data import Dataset
from graphstack.data.reading import Reading
from graphstack.errors import InputError
from graphstack.explanations.examples import with_target
from graphstack.models.boosting.jars import is_jar_model, load_jar_model
from graphstack.models.boosting.model_file import read_document, reading_in
from graphstack.models.stacking.model_file import from_document
from graphstack.translate.subject import Subject


def open_model(
    path: str | PathLike[str],
    dataset: Any,
    find: Callable[[Any, Reading], Dataset],
    graph: Any = None,
) -> Subject:
    """`find` makes a Dataset of `dataset` and the model's reading. A stack's file has a default."""
    document = {} if is_jar_model(path) else read_document(path)
    if dataset is None:
        dataset = _learned_on(document)
    if dataset is None:
        raise InputError(
            f"The model file {path} holds no facts. Name the dataset to use it on, with "
            "--dataset (dataset=)."
        )
    data = find(dataset, reading_in(document))
    model = load_jar_model(path, data) if is_jar_model(path) else from_document(document, data)
    if not hasattr(model, "_templates"):
        target = model.ensemble_.target
        model.data = with_target(model.data, target.name, target)
    elif any(each.needs_graph for each in model._templates):
        model.graph = graph
    return Subject(model, graph=graph, is_from_file=True)


def _learned_on(document: dict[str, Any]) -> Any:
    try:
        return document.get("conditionals", [document])[0]["origin"]["dataset"]
    except (LookupError, TypeError):
        return None
