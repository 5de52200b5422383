"""Opening a model file, of any kind, with the facts to predict from."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from graphstack.data import Dataset
from graphstack.data.reading import Reading
from graphstack.errors import InputError
from graphstack.formats.source import read_for_model
from graphstack.models.boosting.jars.loading import load_jar_model
from graphstack.models.boosting.jars.read import is_jar_model
from graphstack.models.documents import read_document, reading_in
from graphstack.models.kinds import from_document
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
    if any(each.needs_graph for each in model.own_templates):
        model.graph = graph
    return Subject(model, graph=graph, is_from_file=True)


def _learned_on(document: dict[str, Any]) -> Any:
    try:
        return document.get("conditionals", [document])[0]["origin"]["dataset"]
    except (LookupError, TypeError):
        return None


def load_model(
    path: str | PathLike[str], data: Any, *, graph: Any = None, kind: str | None = None, **how: Any
) -> Any:
    """Read a model that `save` wrote, or one of BoostSRL's.

    Parameters
    ----------
    path : path
        The model's file, or BoostSRL's folder.
    data : Dataset or source
        The facts to predict from: a Dataset with the predicates that the model tests, or a path,
        tables or a graph to read as the training data was.
    graph : Graph, optional
        A Neo4j that holds `data`. Only a model with a `.cypher` template of your own needs it.
    kind : {"rdn", "regression", "mln", "mln_clauses"}, optional
        The kind of one of BoostSRL's models.
    **how
        Options of `read` for a source that is not yet a Dataset: `as_of`, `encoding`, `decimal`,
        `day_first` and `columns`.

    Returns
    -------
    estimator
        The fitted model.

    Examples
    --------
    >>> ill = [False, True] * 5 + [None, None]
    >>> people = pd.DataFrame({"id": range(12), "smokes": [False, True] * 6, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill")
    >>> model = gs.RDNBoostClassifier(data).fit(*data.examples())
    >>> path = model.save("model.json")
    >>> gs.load_model("model.json", data).predict(data.unlabelled()).tolist()
    [False, True]
    """
    if is_jar_model(path):
        return load_jar_model(path, read_for_model(data, {}, **how), kind=kind)
    if kind is not None:
        raise InputError(f"kind= is for BoostSRL's models, and {path} is not one. Leave it out.")
    document = read_document(path)
    data = read_for_model(data, reading_in(document), **how)
    model = from_document(document, data)
    if graph is not None:
        model.graph = graph
    return model
