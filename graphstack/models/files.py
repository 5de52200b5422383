"""Opening a model file, of any kind, with the facts to predict from."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from graphstack.data import Dataset, Domain, Predicate, Table
from graphstack.data.reading import Reading
from graphstack.data.timing import Timing
from graphstack.errors import InputError
from graphstack.explanations.examples import with_target
from graphstack.formats.source import read_for_model
from graphstack.models.boosting.jars.loading import load_jar_model
from graphstack.models.boosting.jars.read import is_jar_model
from graphstack.models.documents import read_document, reading_in, validated
from graphstack.models.kinds import from_document
from graphstack.models.rule_documents import Document, upgraded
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


def open_alone(path: str | PathLike[str]) -> Subject:
    """A model of tables on a dataset that has its schema and no rows, which is enough for SQL."""
    document = {} if is_jar_model(path) else read_document(path)
    ensembles = [validated(Document, upgraded(each)).ensemble for each in _holders(document)]
    if not ensembles or "layout" not in ensembles[0].reading:
        raise InputError(
            f"The model file {path} does not say which tables it was learned from. Name them, "
            "with --dataset (dataset=)."
        )
    reading, target = ensembles[0].reading, ensembles[0].target
    layout, none = reading["layout"], np.empty(0)
    kinds = {name: kind.replace("time", "number") for name, kind in layout["kinds"].items()}
    facts = [Predicate(k.rpartition("/")[0], (*f["types"],)) for k, f in layout["facts"].items()]
    for ensemble in ensembles:  # earlier labels are facts of a type of their own
        facts += [each for each in ensemble.predicates if each.types[0] not in layout["kinds"]]
        kinds |= {name: ensemble.kinds[name] for p in facts for name in {*p.types} - {*kinds}}
    data = Dataset(
        Path(path).stem,
        ("all",),
        {name: Domain.of(name, kind, []) for name, kind in kinds.items()},
        {name: np.empty((0, 2), np.int32) for name, kind in kinds.items() if kind == "entity"},
        {each.key: Table(each, np.empty((0, 1 + len(each.types)), np.int32)) for each in facts},
        (),
        {},
        None,
        about={"reading": reading},
        timing=layout["timing"] and Timing.from_json(layout["timing"], {target.types[0]: none}),
    )
    if "origin" in document:  # a stack keeps only the predicates that its dataset had
        own = document["origin"]["predicates"]
        own += [each.key for each in facts if each.key not in layout["facts"]]
    return Subject(from_document(document, with_target(data, target.name, target)))


def _holders(document: Any) -> Iterator[dict[str, Any]]:
    """The parts of a model file that have an ensemble."""
    if isinstance(document, dict) and "ensemble" in document:
        yield document
    elif isinstance(document, dict | list):
        for part in document.values() if isinstance(document, dict) else document:
            yield from _holders(part)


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
