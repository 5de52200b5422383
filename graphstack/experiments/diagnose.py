"""Whether stacking can help, from training labels alone.

Stacking needs three things: voters, errors of the unstacked model to mend, and votes that know
something about those errors. The last is judged by a linear fit of the labels to each example's
out-of-fold prediction, with and without the votes that a stacked level would hear.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.stats import norm

from graphstack.data import Dataset
from graphstack.data.hidden import WAYS_OUT, refuse_unknown
from graphstack.data.splits import make_splits
from graphstack.errors import InputError
from graphstack.experiments.agreement import Agreement, measure_agreement, relation_templates
from graphstack.experiments.diagnosis import Diagnosis, Verdict
from graphstack.experiments.history import diagnose_history
from graphstack.formats.checks import say_doubts
from graphstack.formats.source import read
from graphstack.model import Outputs
from graphstack.models.folds import Indexes
from graphstack.models.stacking.choice import best_templates
from graphstack.models.stacking.soft import Views
from graphstack.models.training import Training, positive_class
from graphstack.runs.metrics import score
from graphstack.runs.settings import Settings
from graphstack.templates import Template, Voters, suggest
from graphstack.templates.fitness import can_vote, check_fits, relation_keys
from graphstack.templates.links import links_of

log = logging.getLogger("graphstack")

FEW_WITH_VOTERS = 0.05
LITTLE_ROOM = 0.05
NEARLY_PERFECT = {"accuracy": 0.9, "auc_roc": 0.98, "auc_pr": 0.95}
LEAST_GAIN = 0.02
FALSE_ALARMS = 0.05
CLEAR_Z = 3.0

Scores = dict[str, float | None]


class Gain(NamedTuple):
    """The share of the squared error that votes remove, and how many standard errors that is."""

    share: float = 0.0
    z: float = 0.0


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
    test_from: str | date | None = None,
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
    test_size, group, latest, split, test_from, seed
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
    whole, is_unseen = read(data, target=target).with_all_pairs(), not isinstance(data, Dataset)
    data = whole.without(exclude or ())
    if is_unseen:
        say_doubts(data)
    refuse_unknown(data, f"and stacking would take them as false. {WAYS_OUT}")
    model = Settings(templates=templates, folds=folds, trees=trees, seed=seed, spread=False).model(
        data, graph
    )
    groups, labels_vote = None, True
    if (X is None) != (y is None) or (
        X is not None and (test_size or group or latest or test_from)
    ):
        raise InputError("Give both X and y, or neither; the split's options are for neither.")
    if X is None:
        how: dict[str, Any] = {"group": group, "latest": latest, "test_from": test_from}
        held = make_splits(whole, test_size=test_size, split=split, seed=seed, **how)[0]
        (X, y), worlds = data.examples(), data.labels.rows[:, 0]
        X, y = X.iloc[held.train], y[held.train]
        labels_vote = bool(np.isin(worlds[held.test], worlds[held.train]).any())
        if held.groups is not None and len(np.unique(held.groups)) >= (folds or 3):
            groups = held.groups
    training, plan = model._checked(X, y, None, groups), model._plan()
    classes = None if training.classes is None else training.classes.tolist()
    positive = None if classes is None else positive_class(training.y)
    if data.timing is not None:
        if templates:
            raise InputError("Timed examples hear earlier labels, not templates. Drop --template.")
        scorer = partial(score, classes=classes, positive=positive)
        return diagnose_history(training, plan.base, scorer, _nearly_perfect)
    return _diagnose_training(
        training,
        plan.base,
        training.folds(plan.folds, plan.seed),
        lambda outputs: score(training.y, outputs, classes, positive),
        templates=plan.templates or (),
        labels_vote=labels_vote,
        graph=graph,
    )


def _diagnose_training(
    training: Training,
    estimator: Any,
    fold: Indexes,
    scorer: Callable[[Outputs], Scores],
    *,
    templates: Sequence[Template] = (),
    labels_vote: bool = True,
    graph: Any = None,
) -> Diagnosis:
    """`labels_vote` is false where no training label can reach the examples to be predicted."""
    data, truth = training.data, training.truth
    tried = list(templates) or _candidates(data)
    for template in tried:
        check_fits(template, data)
    views = Views(training, fold, graph)
    outputs = views.first_outputs(estimator)
    own = views.own(outputs)
    variation = float(((truth - truth.mean(axis=0)) ** 2).sum())
    room = float(((truth - own) ** 2).sum()) / variation if variation else 0.0
    base = {**scorer(own), "room": room}

    if tried:
        log.info("Measuring the votes of %d template%s", len(tried), "s" * (len(tried) > 1))
    votes = views.votes(outputs, tried, uses_labels=labels_vote)
    gains = {each: linear_gain(truth, own, [votes[each]]) for each in tried}
    chosen = best_templates(views, outputs) if tried and labels_vote and not templates else []
    chosen = chosen or sorted(tried, key=lambda each: -gains[each].share)[:1]
    gain = linear_gain(truth, own, [votes[each] for each in chosen])
    predicted = views.votes(outputs, chosen, uses_labels=False)
    label_free = linear_gain(truth, own, list(predicted.values()))

    candidates = _table("template", {each.name: each for each in tried}, training, graph)
    candidates["gain"] = [gains[each].share for each in tried]
    relations = _table("relation", relation_templates(data), training, None)
    verdict, reason = _judge(base, gain, label_free if labels_vote else None, candidates)
    if verdict == "helps" and all(each.kind == "similar" for each in chosen):
        reason += f" The best voters are not linked examples, but {chosen[0].describe('those')}."
    return Diagnosis(
        dataset=data.name,
        target=data.target.name,
        examples=len(truth),
        verdict=verdict,
        reason=reason,
        templates=[each.name for each in chosen] if verdict == "helps" else [],
        base=base,
        gain=gain.share,
        gain_without_labels=label_free.share,
        relations=relations[relations["with_voters"] > 0].reset_index(drop=True),
        candidates=candidates,
    )


def linear_gain(truth: Outputs, own: Outputs, votes: Sequence[Outputs]) -> Gain:
    """Compare leave-one-out errors of least squares on `own`, without and with `votes`."""
    columns = [np.ones((len(truth), 1)), own]
    before, after = (
        _left_out_errors(np.hstack(each), truth) for each in (columns, [*columns, *votes])
    )
    saved = before - after
    if saved.std() <= 1e-9 * before.mean():
        return Gain()
    z = saved.mean() / saved.std() * np.sqrt(len(saved))
    return Gain(float(saved.sum() / before.sum()), float(z))


def _left_out_errors(design: Outputs, truth: Outputs) -> Outputs:
    basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, sizes > 1e-9 * sizes[0]]
    leverage = np.minimum((basis**2).sum(axis=1), 0.99)
    return ((truth - basis @ (basis.T @ truth)) ** 2).sum(axis=1) / (1 - leverage) ** 2


def _candidates(data: Dataset) -> list[Template]:
    """What the schema suggests, or else hlfl if some examples are joined by longer paths."""
    suggested = suggest(data)
    if suggested or not can_vote(data) or len(data.target.types) > 1:
        return suggested
    links = links_of(data)
    _, parts = connected_components(links.undirected(relation_keys(data)), directed=False)
    joined = np.bincount(parts[links.spans[data.target.types[0]]]).max() > 1
    return [Template("hlfl")] if joined else []


def _table(
    heading: str, templates: dict[str, Template], training: Training, graph: Any
) -> pd.DataFrame:
    rows = []
    for name, template in templates.items():
        voters = Voters(template, training.data, training.rows, graph=graph)
        weights = voters.total(np.ones((len(voters.voters), 1)))
        agreement = measure_agreement(template, training, graph)
        rows.append((name, (weights > 1e-9).mean(), weights.mean(), *agreement))
    return pd.DataFrame(rows, columns=[heading, "with_voters", "voters", *Agreement._fields])


def _judge(
    base: Scores, gain: Gain, label_free: Gain | None, candidates: pd.DataFrame
) -> tuple[Verdict, str]:
    reach = max(candidates["with_voters"], default=0.0)
    if not reach:
        return "no voters", (
            "No example is linked to another, so nobody can vote. Use the unstacked model "
            "(-K 0), or add facts that link the examples."
        )
    if _nearly_perfect(base):
        return "no room", (
            "The unstacked model is nearly perfect already, so votes have little to mend. "
            "Use it (-K 0), and check that no fact gives the label away."
        )
    # The best of several templates is judged, so the bar rises with their number.
    if gain.share >= LEAST_GAIN and gain.z >= norm.isf(FALSE_ALARMS / len(candidates)):
        without = (
            f", or {max(label_free.share, 0):.0%} if no known label votes" if label_free else ""
        )
        return "helps", (
            "Votes know something that the unstacked model does not: they remove about "
            f"{gain.share:.0%} of its squared error{without}."
        )
    if reach < FEW_WITH_VOTERS:
        return "no voters", (
            f"Only {reach:.1%} of the examples have a voter. Use the unstacked model (-K 0), or "
            "add facts that link the examples."
        )
    cause = "Linked labels agree no more and no less than chance would have them."
    if (candidates["z"].abs() >= CLEAR_Z).any():
        cause = (
            "An example's label depends on its voters', but their votes add nothing clear to what "
            "the unstacked model learns from the facts."
        )
    return "no signal", f"{cause} Use the unstacked model (-K 0)."


def _nearly_perfect(base: Scores) -> bool:
    high = all((base.get(name) or 0.0) >= least for name, least in NEARLY_PERFECT.items())
    return high or (base["room"] or 0.0) < LITTLE_ROOM
