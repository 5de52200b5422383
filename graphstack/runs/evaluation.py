"""Learning a stack on one split and scoring each of its levels, with no server."""

import logging
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import clone

from graphstack.data import Dataset, Rows
from graphstack.data.splits import Split
from graphstack.model import Fitted, Said
from graphstack.models.networks.network import RelationalDependencyNetwork
from graphstack.models.networks.targets import taught_targets
from graphstack.models.stacking.chain import said_by_levels
from graphstack.models.stacking.stacker import Stacker
from graphstack.models.training import Training, positive_class
from graphstack.runs.joint import (
    learn_network,
    only_level,
    sampled,
    sampled_out_of_fold,
    taught,
)
from graphstack.runs.metrics import score
from graphstack.runs.settings import Settings

log = logging.getLogger("graphstack")

Model = Stacker | RelationalDependencyNetwork


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`levels` and `candidates` have the test scores of the levels that were kept, and were not.

    `training` and `test` have each kept level's outputs, in the order of the split.
    """

    model: Model
    levels: list[dict[str, Any]]
    candidates: list[dict[str, Any]]
    positive: Any
    training: list[Said]
    test: list[Said]


def evaluate(
    data: Dataset, split: Split, settings: Settings, graph: Any = None, *, hold_out: bool = False
) -> Evaluation:
    """Learn from `split.train` and score on `split.test`.

    With `hold_out`, the training examples get out-of-fold outputs at the last level too.
    """
    (X, y), rows = data.examples(), data.labels.rows
    settings = settings.facing(y[split.train])
    if settings.gibbs:
        return _evaluate_network(data, split, settings, graph, hold_out)
    if not np.isin(rows[split.test, 0], rows[split.train, 0]).any():
        settings = replace(settings, use_labels=False)  # no label votes across worlds
    model = settings.model(data, graph)
    train = X.iloc[split.train], y[split.train]
    fitted = model._fit(*train, None, _groups(split, settings), hold_out_last=hold_out)
    classes = None if model._classes is None else model._classes.tolist()
    positive = None if classes is None else positive_class(train[1])
    tried = _with_rejected(model, fitted, rows[split.train], train[1])
    test = said_by_levels(tried, rows[split.test])
    scores = [
        {
            "level": level.index,
            "uses_labels": level.uses_labels,
            **score(y[split.test], said.outputs, classes, positive, paper=settings.paper),
        }
        for level, said in zip(tried.levels_, test, strict=True)
        if said.outputs is not None
    ]
    kept = len(fitted.kept)
    return Evaluation(model, scores[:kept], scores[kept:], positive, fitted.kept, test[:kept])


def check(data: Dataset, split: Split, settings: Settings) -> None:
    """Refuse now what `evaluate` would refuse before it learns."""
    if settings.gibbs:
        network = settings.network(data)
        network._check_settings()
        taught_targets(network.estimator, *taught(data, split.train, settings))
    X, y = data.examples()
    model, groups = settings.model(data), _groups(split, settings)
    model._checked(X.iloc[split.train], y[split.train], None, groups).folds(settings.folds, 0)


def refitted(model: Model, split: Split, settings: Settings) -> Model:
    """The same levels and templates, learned from the training and the test examples."""
    everybody = np.sort(np.concatenate([split.train, split.test]))
    log.info("Learning again from all %s labels", f"{len(everybody):,}")
    if isinstance(model, RelationalDependencyNetwork):
        settings = settings.facing(model.data.examples()[1][split.train])
        return learn_network(model.data, everybody, settings, model.graph)
    last, (X, y) = model.levels_[-1], model.data.examples()
    again = clone(model).set_params(
        templates=last.templates or None,
        iterations=last.index - last.uses_labels,
        use_labels=last.uses_labels,
    )
    return again.fit(X.iloc[everybody], y[everybody])


def said_by(model: Model, rows: Rows) -> list[Said]:
    """What each level says of `rows`."""
    return said_by_levels(model, rows) if isinstance(model, Stacker) else [sampled(model, rows)]


def _evaluate_network(
    data: Dataset, split: Split, settings: Settings, graph: Any, hold_out: bool
) -> Evaluation:
    rows, y = data.labels.rows[split.train], data.examples()[1]
    network, positive = (
        learn_network(data, split.train, settings, graph),
        positive_class(y[split.train]),
    )
    test, outputs = sampled(network, data.labels.rows[split.test]), None
    if hold_out:
        groups, threads = _groups(split, settings), effective_n_jobs(settings.n_jobs or 1)
        training = Training(data, rows, y[split.train], network.classes_, None, groups, threads)
        outputs = sampled_out_of_fold(training, split.train, settings, graph)
    assert test.outputs is not None
    scores = score(
        y[split.test], test.outputs, network.classes_.tolist(), positive, paper=settings.paper
    )
    level = {"level": 0, "uses_labels": True, **scores}
    held_out = Said.unstacked(only_level(network), len(rows), outputs)
    return Evaluation(network, [level], [], positive, [held_out], [test])


def _groups(split: Split, settings: Settings) -> Any:
    """Folds keep groups whole, as the split does, if there are enough groups for that."""
    if split.groups is None or len(np.unique(split.groups)) < (settings.folds or 3):
        return None
    return split.groups


def _with_rejected(model: Stacker, fitted: Fitted, rows: Rows, y: NDArray[Any]) -> Stacker:
    """The model as it would be with every level that was tried."""
    tried = copy(model)
    tried.levels_ = (*model.levels_, *fitted.rejected)
    if fitted.rejected:
        tried.known_ = Training(model.data, rows, y, model._classes).known(np.ones(len(y), bool))
    return tried
