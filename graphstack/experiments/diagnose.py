"""Whether stacking can help on the training examples that a run would have."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from graphstack.data.splits import make_splits
from graphstack.errors import InputError
from graphstack.experiments.diagnosis import Diagnosis
from graphstack.experiments.headroom import diagnose_training
from graphstack.formats.source import read
from graphstack.models.training import positive_class
from graphstack.runs.metrics import score
from graphstack.runs.settings import Settings


def diagnose(
    data: Any,
    X: Any = None,
    y: Any = None,
    *,
    target: str | None = None,
    templates: Any = None,
    folds: int | None = None,
    trees: int | None = None,
    exclude: Iterable[str] = (),
    test_size: float | None = None,
    group: str | None = None,
    latest: str | None = None,
    split: str = "auto",
    seed: int = 0,
    graph: Any = None,
) -> Diagnosis:
    """Say whether stacking can help and why, from training labels only. Nothing is stored.

    Parameters
    ----------
    data : Dataset
        Or anything else that `read` takes.
    X, y : optional
        The training examples. By default they are those that `run` would have.
    target : str, optional
        What to predict, as in `read`.
    templates : list of str, optional
        The ones to judge. By default, all that the schema suggests.
    folds, trees : int, optional
        The size of the unstacked model and of its cross-validation, as in `run`.
    exclude : list of str
        Predicates to leave out.
    test_size, group, latest, split, seed
        How `run` would hold examples out, if X and y are not given.
    graph : Graph, optional
        A Neo4j that holds the dataset. Only a `.cypher` template needs it.

    Returns
    -------
    Diagnosis
        The verdict with its reason, and the templates to use.

    Examples
    --------
    >>> found = gs.diagnose("cora", target="topic=Theory", templates=["adjacent"], trees=3, folds=2)
    >>> found.verdict
    'helps'
    """
    whole = read(data, target=target)
    data = whole.without(exclude or ())
    model = Settings(templates=templates, folds=folds, trees=trees, seed=seed).model(data, graph)
    groups, labels_vote = None, True
    if (X is None) != (y is None) or (X is not None and (test_size or group or latest)):
        raise InputError("Give both X and y, or neither; the split's options are for neither.")
    if X is None:
        held = make_splits(
            whole, test_size=test_size, group=group, latest=latest, split=split, seed=seed
        )[0]
        (X, y), worlds = data.examples(), data.labels.rows[:, 0]
        X, y = X.iloc[held.train], y[held.train]
        labels_vote = bool(np.isin(worlds[held.test], worlds[held.train]).any())
        if held.groups is not None and len(np.unique(held.groups)) >= (folds or 3):
            groups = held.groups
    training, plan = model._checked(X, y, None, groups), model._plan()
    classes = None if training.classes is None else training.classes.tolist()
    positive = None if classes is None else positive_class(training.y)
    return diagnose_training(
        training,
        plan.base,
        training.folds(plan.folds, plan.seed),
        lambda outputs: score(training.y, outputs, classes, positive),
        templates=plan.templates or (),
        labels_vote=labels_vote,
        graph=graph,
    )
