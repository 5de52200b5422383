"""The JSON form of a model, and the checks on it when it is read."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from graphstack.data import Dataset, Target
from graphstack.data.reading import Reading
from graphstack.errors import GraphstackError
from graphstack.files import FileKind, beginning, write_file
from graphstack.logic.needs import Fallbacks, Need, Scorer
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    Ensemble,
    paths,
    quantities,
    variables,
)
from graphstack.models.boosting.classifier import BoostedClassifier, RDNBoostClassifier
from graphstack.models.boosting.estimator import BoostedTrees
from graphstack.models.boosting.mln import MLNBoostClassifier
from graphstack.models.boosting.regressor import RDNBoostRegressor
from graphstack.models.checks import checked_dataset
from graphstack.models.matching import matched

FORMAT, FORMAT_VERSION = "graphstack model", 2
MODEL_FILE = FileKind("a model", lambda file: beginning(file).startswith(f'{{"format": "{FORMAT}"'))
MAX_VARIABLES = 10_000
_ESTIMATORS = {
    each.__name__: each for each in (RDNBoostClassifier, RDNBoostRegressor, MLNBoostClassifier)
}

Model = TypeVar("Model", bound=BaseModel)


class _Document(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    estimator: str
    parameters: dict[str, Any]
    classes: list[bool] | list[int] | list[float] | list[str] | None
    examples: int | None
    ensemble: Ensemble
    needs: tuple[Need, ...] = ()
    fallbacks: tuple[Scorer, ...] = ()


def to_document(estimator: BoostedTrees) -> dict[str, Any]:
    parameters = {k: v for k, v in estimator.get_params(deep=False).items() if k != "data"}
    if isinstance(parameters.get("class_weight"), Mapping):  # JSON's keys can only be text
        parameters["class_weight"] = list(parameters["class_weight"].items())
    if isinstance(parameters["random_state"], np.random.RandomState):
        parameters["random_state"] = None
    return _Document.model_construct(
        estimator=next(name for name, kind in _ESTIMATORS.items() if isinstance(estimator, kind)),
        parameters=json.loads(json.dumps(parameters, default=lambda value: value.tolist())),
        classes=estimator.classes_.tolist() if isinstance(estimator, BoostedClassifier) else None,
        examples=estimator.n_examples_,
        ensemble=estimator.ensemble_,
        needs=estimator.fallbacks_.needs,
        fallbacks=tuple(estimator.fallbacks_),
    ).model_dump(mode="json")


def from_document(document: Mapping[str, Any], data: Dataset) -> Any:
    """The fitted estimator, on a dataset that must have the predicates that it tests."""
    read = validated(_Document, _upgraded(document))
    if read.estimator not in _ESTIMATORS:
        raise _damaged(f"the estimator {read.estimator!r} is unknown")
    kind, parameters = _ESTIMATORS[read.estimator], dict(read.parameters)
    for each in (Scorer(read.ensemble, read.needs), *read.fallbacks):
        _check_outputs(each.ensemble, read.classes, issubclass(kind, BoostedClassifier))
        _check_tests(each.ensemble)
        _check_needs(each, read.ensemble.target)
    matched(read.ensemble, checked_dataset(data))
    try:
        if isinstance(parameters.get("class_weight"), list):
            parameters["class_weight"] = dict(parameters["class_weight"])
        estimator = kind(data, **parameters)
    except (TypeError, ValueError) as error:
        raise _damaged(f"parameters: {error}") from error
    estimator.ensemble_, estimator.n_examples_ = read.ensemble, read.examples
    estimator.fallbacks_ = Fallbacks(read.needs, read.fallbacks)
    if read.classes is not None:
        named = isinstance(read.classes[0], str)
        estimator.classes_ = np.array(read.classes, dtype=object if named else None)
    return estimator


def from_ensemble(ensemble: Ensemble, data: Dataset) -> Any:
    """An estimator around trees that were learned elsewhere."""
    estimator: Any
    rounds = max(1, len(ensemble.trees[0]))
    if ensemble.link == "identity":
        estimator = RDNBoostRegressor(data, n_estimators=rounds)
    else:
        kind = MLNBoostClassifier if ensemble.counted else RDNBoostClassifier
        estimator, named = kind(data, n_estimators=rounds), ensemble.target.classes
        estimator.classes_ = np.array(named, dtype=object) if named else np.array([False, True])
    estimator.ensemble_, estimator.n_examples_, estimator.fallbacks_ = ensemble, None, Fallbacks()
    return estimator


def write_document(
    document: Mapping[str, Any], path: str | os.PathLike[str], *, force: bool = False
) -> None:
    text = json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **document})
    write_file(path, text + "\n", MODEL_FILE, force=force)


def read_document(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise GraphstackError(
            f"Cannot read the model file {path}: {error.strerror}. Check the path."
        ) from error
    except (ValueError, RecursionError) as error:
        raise GraphstackError(
            f"{path} is cut short, or is not a model file: {error}. Save the model again."
        ) from error
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise GraphstackError(f"{path} is not a graphstack model file. Name one that save() wrote.")
    version = document.pop("format_version", None)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise GraphstackError(
            f"{path} has the newer format version {version}; this graphstack reads version "
            f"{FORMAT_VERSION}. Upgrade graphstack."
        )
    if version not in (1, FORMAT_VERSION):
        raise _damaged(f"{path} has the format version {version!r}")
    return document


def reading_in(document: Any) -> Reading:
    """How the data of a saved model, stack or network was read; empty if it does not say."""
    if isinstance(document, dict) and isinstance(ensemble := document.get("ensemble"), dict):
        reading = ensemble.get("reading")
        return reading if isinstance(reading, dict) else {}
    parts = document.values() if isinstance(document, dict) else document
    return (
        next(filter(None, map(reading_in, parts)), {}) if isinstance(document, dict | list) else {}
    )


def validated(model: type[Model], document: object) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = max(error.errors(), key=lambda each: len(each["loc"]))
        raise _damaged(f"{'.'.join(map(str, first['loc'][:4]))}: {first['msg']}") from error


def _upgraded(part: Any) -> Any:
    """Format 1 wrote a quantity's three fields and its threshold as one list."""
    if not isinstance(part, dict):
        return [_upgraded(each) for each in part] if isinstance(part, list) else part
    if isinstance(test := part.get("test"), list):
        test = [[g[:3], *g[3:]] if isinstance(g, list) and len(g) == 5 else g for g in test]
        return {**part, "test": test, **{side: _upgraded(part.get(side)) for side in ("yes", "no")}}
    return {key: _upgraded(value) for key, value in part.items()}


def _check_outputs(ensemble: Ensemble, classes: list[Any] | None, classifies: bool) -> None:
    count = len(classes or ())
    link = "identity" if not count else "logistic" if count == 2 else "softmax"
    outputs = count if link == "softmax" else 1
    agree = ensemble.link == link and len(ensemble.base) == len(ensemble.trees) == outputs
    if not agree or classifies != (classes is not None) or (classifies and count < 2):
        raise _damaged("its classes, link and trees do not agree")


def _check_needs(scorer: Scorer, target: Target) -> None:
    wanted = dict(enumerate(target.types))
    fitting = all(
        need.argument in wanted
        and dict(enumerate(end.predicate.types)).get(end.place) == wanted[need.argument]
        for need in scorer.needs
        for end in need.ends
    )
    if not fitting or scorer.ensemble.target != target:
        raise _damaged("its fallbacks are not about its target")


def _check_tests(ensemble: Ensemble) -> None:
    types = {predicate.key: predicate.types for predicate in ensemble.predicates}

    def check(goals: Conjunction) -> set[int | None]:
        """Returns the variables that are numbers."""
        numbers: set[int | None] = set()
        for goal in goals:
            if not all(0 <= variable < MAX_VARIABLES for variable in variables(goal)):
                raise _damaged("a variable's number is out of range")
            if isinstance(goal, Aggregate):
                for statistic, variable, body in quantities(goal.amount):
                    if variable not in check(body) | ({None} if statistic == "count" else set()):
                        raise _damaged(f"a {statistic} is not of a number")
            elif isinstance(goal, Comparison):
                if goal.variable not in numbers:
                    raise _damaged("a threshold is not on a number")
            elif goal.key not in types:
                raise _damaged(f"it tests {goal.key}, which is not among its predicates")
            else:
                numbers.update(
                    term
                    for term, name in zip(goal.args, types[goal.key], strict=True)
                    if isinstance(term, int) and ensemble.kinds.get(name) == "number"
                )
        return numbers

    for tree in (tree for trees in ensemble.trees for tree in trees):
        for path in paths(tree):
            check(path.passed)
            if not math.isfinite(path.leaf.value):
                raise _damaged("a leaf is not a finite number")


def _damaged(fault: str) -> GraphstackError:
    return GraphstackError(f"The saved model is damaged ({fault}). Save it again from its source.")
