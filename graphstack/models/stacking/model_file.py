"""The JSON form of a stacked model, and the reading of model files of every kind."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from sklearn.base import clone, is_classifier

from graphstack.data import Dataset
from graphstack.errors import InputError
from graphstack.formats.source import read_for_model
from graphstack.model import Groups, Level, Stacked
from graphstack.models.boosting import model_file as plain
from graphstack.models.boosting.jars import is_jar_model, load_jar_model
from graphstack.models.checks import checked_dataset
from graphstack.models.levels import with_predicates
from graphstack.models.origin import Origin
from graphstack.models.stacking.classifier import StackedClassifier
from graphstack.models.stacking.regressor import StackedRegressor
from graphstack.models.stacking.stacker import Stacker
from graphstack.templates import Template
from graphstack.templates.template import parsed_templates
from graphstack.translate.named import refuse_named_examples

_KINDS = {each.__name__: each for each in (StackedClassifier, StackedRegressor)}


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Parameters(_Part):
    templates: list[dict[str, str]] | None
    iterations: int | None
    folds: int | None
    variant: Literal["default", "paper"]
    use_labels: bool
    random_state: int | None
    has_final_estimator: bool


class _Predicate(_Part):
    name: str
    kind: Literal["majority", "own", "vote"]
    template: dict[str, str] | None
    column: int = Field(ge=0)
    label: str | None


class _Level(_Part):
    model: dict[str, Any]
    source: int | None = Field(ge=0)
    uses_labels: bool
    predicates: list[_Predicate]
    base_rate: tuple[float, ...]
    smoothing: float = Field(ge=0)
    decimals: int = Field(ge=-200, le=200)
    needs_voters: Groups = ()
    needs_labels: Groups = ()


class _Document(_Part):
    estimator: str
    parameters: _Parameters
    origin: Origin
    levels: list[_Level] = Field(min_length=1)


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
    document = plain.read_document(path)
    data = read_for_model(data, plain.reading_in(document), **how)
    return from_document(document, data, graph=graph)


def save_model(model: Stacker, path: str | PathLike[str], *, with_ids: bool, force: bool) -> None:
    if not with_ids:
        refuse_named_examples((level.estimator for level in model.levels_), model.data)
    passed_on = copy(model)
    passed_on._origin = model._origin.to_pass_on(model.data, model._classes, with_ids=with_ids)
    plain.write_document(to_document(passed_on), path, force=force)


def to_document(model: Stacker) -> dict[str, Any]:
    templates = parsed_templates(model.templates) if len(model.levels_) == 1 else None
    if model.templates is not None and templates is None:
        templates = model.levels_[-1].templates  # as they were read, whatever became of the files
    parameters = _Parameters(
        templates=[each.to_json() for each in templates] if templates else None,
        iterations=_whole(model.iterations),
        folds=_whole(model.folds),
        variant="paper" if model.variant == "paper" else "default",
        use_labels=bool(model.use_labels),
        random_state=_whole(model.random_state),
        has_final_estimator=model.final_estimator is not None,
    )
    return _Document(
        estimator=next(name for name, kind in _KINDS.items() if isinstance(model, kind)),
        parameters=parameters,
        origin=model._origin,
        levels=[_level_document(level) for level in model.levels_],
    ).model_dump(mode="json")


def from_document(document: Mapping[str, Any], data: Dataset, *, graph: Any = None) -> Any:
    if document.get("estimator") == "RelationalDependencyNetwork":
        from graphstack.models.networks import model_file as network_file

        return network_file.from_document(document, data, graph=graph)
    if str(document.get("estimator")) not in _KINDS:
        return plain.from_document(document, data)
    read = plain.validated(_Document, document)
    data = read.origin.adopt(checked_dataset(data), votes=len(read.levels) > 1)
    levels = tuple(_level(index, each, data) for index, each in enumerate(read.levels))
    given = read.parameters
    final = clone(levels[-1].estimator) if given.has_final_estimator and levels[1:] else None
    model = _KINDS[read.estimator](
        clone(levels[0].estimator),
        templates=given.templates and [Template.from_json(each) for each in given.templates],
        iterations=given.iterations,
        folds=given.folds,
        use_labels=given.use_labels,
        final_estimator=final,
        graph=graph,
        random_state=given.random_state,
    )
    if is_classifier(model):
        model.variant = given.variant
    model._classes, model._origin = getattr(levels[0].estimator, "classes_", None), read.origin
    _check_agreement(model, levels)
    model._origin = read.origin.opened(data, model._classes)
    model.known_, model.levels_ = model._origin.known(data, model._classes), levels
    return model


def _whole(value: object) -> int | None:
    """A splitter or a random generator is not saved; it only matters to another `fit`."""
    return int(value) if isinstance(value, Integral) else None


def _level_document(level: Level) -> _Level:
    predicates = [
        _Predicate(**{**vars(each), "template": each.template and each.template.to_json()})
        for each in level.predicates
    ]
    model = plain.to_document(level.estimator)
    return _Level(**{**vars(level), "model": model, "predicates": predicates})


def _level(index: int, read: _Level, data: Dataset) -> Level:
    predicates = tuple(
        Stacked(
            each.name,
            each.kind,
            None if each.template is None else Template.from_json(each.template),
            each.column,
            each.label,
        )
        for each in read.predicates
    )
    level = Level(
        index,
        None,
        read.source,
        read.uses_labels,
        predicates,
        read.base_rate,
        read.smoothing,
        read.decimals,
        read.needs_voters,
        read.needs_labels,
    )
    nobody = np.empty((0, 1 + len(data.target.types)), np.int32)
    schema = with_predicates(data, level, nobody, np.empty((0, len(predicates))))
    return replace(level, estimator=plain.from_document(read.model, schema))


def _check_agreement(model: Stacker, levels: tuple[Level, ...]) -> None:
    classes = [] if model._classes is None else model._classes.tolist()
    width, origin = len(classes) or 1, model._origin
    kinds = {"majority"} if model.variant == "paper" else {"own", "vote"}
    sound = is_classifier(model) == bool(classes)
    sound &= levels[0].source is None and not (levels[0].predicates or levels[0].uses_labels)
    sound &= {*map(len, origin.examples.values())} == {len(origin.labels)} - {0}
    for level in levels[1:]:
        sound &= level.source is not None and level.source < level.index
        sound &= np.asarray(getattr(level.estimator, "classes_", [])).tolist() == classes
        sound &= bool(level.predicates) and all(
            each.kind in kinds
            and each.column < width
            and (each.kind == "own") != bool(each.template)
            for each in level.predicates
        )
        if model.variant != "paper":
            sound &= len(level.base_rate) == width and level.smoothing > 0
    for level in levels:
        groups, places = level.needs_voters + level.needs_labels, range(len(level.templates))
        sound &= all(group and set(group) <= set(places) for group in groups)
    if not sound:
        raise plain._damaged("its levels do not agree")
