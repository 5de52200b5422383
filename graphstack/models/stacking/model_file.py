"""The JSON form of a stacked model."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from sklearn.base import clone, is_classifier

from graphstack.data import Dataset
from graphstack.data.dataset import checked_dataset
from graphstack.model import Groups, Level, Stacked
from graphstack.models import kinds
from graphstack.models.documents import damaged, validated
from graphstack.models.levels import with_predicates
from graphstack.models.origin import Origin
from graphstack.templates import Template
from graphstack.templates.template import parsed_templates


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
    spread: bool = True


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
    reads_facts: bool = False


class _Document(_Part):
    estimator: str
    parameters: _Parameters
    origin: Origin
    levels: list[_Level] = Field(min_length=1)
    cutoff: float | None = Field(None, gt=0, lt=1)


def to_document(model: Any) -> dict[str, Any]:
    templates = parsed_templates(model.templates) if len(model.levels_) == 1 else None
    if model.templates is not None and templates is None:
        templates = model.levels_[-1].templates  # as they were read, whatever became of the files
    parameters = _Parameters(
        templates=[each.to_json() for each in templates] if templates else None,
        iterations=_whole(model.iterations) if model._is_as_given else 0,
        folds=_whole(model.folds),
        variant="paper" if model.variant == "paper" else "default",
        use_labels=bool(model.use_labels),
        random_state=_whole(model.random_state),
        has_final_estimator=model.final_estimator is not None,
        spread=bool(model.spread),
    )
    return _Document(
        estimator=kinds.kind_of(model),
        parameters=parameters,
        origin=model._origin,
        levels=[_level_document(level) for level in model.levels_],
        cutoff=model.cutoff,
    ).model_dump(mode="json")


def from_document(kind: Any, document: Mapping[str, Any], data: Dataset) -> Any:
    read = validated(_Document, document)
    data = read.origin.adopt(checked_dataset(data), votes=len(read.levels) > 1)
    levels = tuple(_level(index, each, data) for index, each in enumerate(read.levels))
    given = read.parameters
    final = clone(levels[-1].estimator) if given.has_final_estimator and levels[1:] else None
    model = kind(
        clone(levels[0].estimator),
        templates=[Template.from_json(each) for each in given.templates or ()] or None,
        iterations=given.iterations,
        folds=given.folds,
        use_labels=given.use_labels,
        final_estimator=final,
        random_state=given.random_state,
    )
    if is_classifier(model):
        model.variant, model.spread = given.variant, given.spread
    model._classes, model._origin = getattr(levels[0].estimator, "classes_", None), read.origin
    model.cutoff = read.cutoff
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
    model = level.estimator.to_document()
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
        read.reads_facts,
    )
    nobody = np.empty((0, 1 + len(data.target.types)), np.int32)
    schema = with_predicates(data, level, nobody, np.empty((0, len(predicates))))
    return replace(level, estimator=kinds.from_document(read.model, schema))


def _check_agreement(model: Any, levels: tuple[Level, ...]) -> None:
    classes = [] if model._classes is None else model._classes.tolist()
    width, origin = len(classes) or 1, model._origin
    allowed = {"majority"} if model.variant == "paper" else {"own", "vote"}
    sound = is_classifier(model) == bool(classes)
    sound &= model.cutoff is None or len(classes) == 2
    sound &= levels[0].source is None and not (levels[0].predicates or levels[0].uses_labels)
    sound &= {*map(len, origin.examples.values())} == {len(origin.labels)} - {0}
    for level in levels[1:]:
        sound &= np.asarray(getattr(level.estimator, "classes_", [])).tolist() == classes
        if level.reads_history and len(levels) == 2 and not level.predicates:
            continue
        sound &= level.source is not None and level.source < level.index
        sound &= bool(level.predicates) and all(
            each.kind in allowed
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
        raise damaged("its levels do not agree")
