"""Which unlabelled examples to label next."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows, unique_rows
from graphstack.errors import InputError
from graphstack.explanations.examples import fitting, locate, new_data
from graphstack.explanations.held_out import learned_from
from graphstack.models.linear import Floats
from graphstack.models.spread.classifier import SpreadClassifier
from graphstack.models.spread.learning import likeness
from graphstack.templates.voters import everyone
from graphstack.translate.intervals import percent
from graphstack.translate.names import counted
from graphstack.translate.subject import Subject

MOST_ASKED, MOST_CANDIDATES, MOST_KNOWN = 1000, 3000, 1000
NOISE = 0.3  # of a label, beside a variance of 1 for what the quantities say


def next_labels(
    model: Any, *, top: int = 20, data: Any = None, among: Any = None, **how: Any
) -> pd.DataFrame:
    """The unlabelled examples whose labels would help most, each with a reason.

    A label helps if it says something new about many examples of which the model is unsure. Each
    example on the list is chosen as if those above it were labelled already.

    Parameters
    ----------
    model : estimator, Run or Dataset
        A fitted model. For a Dataset, which needs no labels yet, a `SpreadClassifier` is learned.
    top : int
        How many to list, up to 1,000.
    data : Dataset or source, optional
        Other facts and labels than the model's own.
    among : DataFrame or list of ids, optional
        The examples that can be labelled. Any that has a label is left out. But if all have one, it
        is a trial, and only those that the model learned from are left out.
    **how
        Options of `read` for a source that is not yet a Dataset.

    Returns
    -------
    DataFrame
        The ids, and a `reason`. The most helpful comes first.

    Examples
    --------
    >>> data = gs.read("cora")
    >>> X, y = data.examples()
    >>> model = gs.SpreadClassifier(data).fit(X[::50], y[::50])
    >>> gs.next_labels(model, top=3, among=X[1::10]).shape
    (3, 2)
    """
    if not (isinstance(top, Integral) and 1 <= top <= MOST_ASKED):
        raise InputError(f"--top must be a whole number from 1 to {MOST_ASKED:,}, not {top!r}.")
    subject, data = _subject(model, data, how)
    if subject and subject.ranks:
        raise InputError("A one-class model only ranks. Check its first examples: predict --top.")
    known, rows = _known_and_wanted(subject, data, among)
    outputs = np.ones((len(rows), max(1, len(subject.classes) if subject else 0)))
    for trace in subject.trace(rows, data) if subject else ():
        outputs[trace.places] = trace.outputs
    has_classes = outputs.shape[1] > 1
    doubt = (1 - (outputs**2).sum(axis=1)).clip(1e-9) if has_classes else np.ones(len(rows))
    random = np.random.default_rng(0)
    some = np.sort(np.argsort(random.exponential(size=len(rows)) / doubt)[:MOST_CANDIDATES])
    known = known[random.permutation(len(known))[:MOST_KNOWN]]
    reaches = getattr(subject and subject.levels[0].estimator, "reaches_", ["nearby"])
    if found := likeness(data, np.concatenate([rows[some], known]), reaches):
        alike, alone, needs = found[0], found[1][: len(some)], doubt[some]
        if not alone.all():  # their doubt comes from the lack of links, which no label mends
            needs[alone] = needs[alone].clip(max=np.median(needs[~alone]))
        places = _most_telling(alike, needs, top)
        lead = "It would be the most similar labelled one for " + "about " * (len(some) < len(rows))
        counts = (round(n * len(rows) / len(some)) for n in _company(alike, places, len(some)))
        chosen, notes = some[places], [f"{lead}{counted(n, data.target.types[0])}." for n in counts]
    elif has_classes:
        chosen = np.argsort(-doubt, kind="stable")[:top]
        notes = [""] * len(chosen)
    else:
        raise InputError(
            f"Nothing tells the examples of {data.target.name} apart: that needs a model of their "
            "classes, or single entities with categories or numbers. Label some at random."
        )
    if subject and has_classes:
        notes = [
            f"{_doubt(subject, outputs[at])} {note}" for at, note in zip(chosen, notes, strict=True)
        ]
    ids = data._frame(rows[chosen]).rename(columns={"reason": "reason_id"})
    return ids.assign(reason=[each.strip() for each in notes])


def _subject(model: Any, source: Any, how: dict[str, Any]) -> tuple[Subject | None, Dataset]:
    if isinstance(model, Dataset):
        if source is not None or any(each is not None for each in how.values()):
            raise InputError("A Dataset was given in place of a model. Leave out data=.")
        X, y = model.examples()
        if model.target.kind == "number" or len(set(y)) < 2:
            return None, model
        model = SpreadClassifier(model).fit(X, y)
    subject = Subject.of(model)
    return subject, fitting(subject, new_data(subject, source, **how))


def _known_and_wanted(subject: Subject | None, data: Dataset, among: Any) -> tuple[Rows, Rows]:
    if data.timing is not None:
        raise InputError(
            f"Each example of {data.name} has a time, and gets its label when that has passed. "
            "There is nothing to choose."
        )
    known = data.labels.rows
    taught = learned_from(subject) if subject and data is subject.data else None
    rows = everyone(data) if among is None else unique_rows(locate(data, among))
    if taught is not None:
        is_trial = among is not None and (find_rows(rows, known) >= 0).all()
        known = taught if is_trial else unique_rows(np.concatenate([known, taught]))
    rows = rows[find_rows(rows, known) < 0]
    if not len(rows):
        raise InputError(
            f"Every example of {data.target.name} has a label already. Load the data with its "
            "unlabelled examples, or in Python name some that the model has not seen, with among=."
        )
    return known, rows


def _most_telling(alike: Floats, doubt: Floats, count: int) -> NDArray[np.intp]:
    """Greedy A-optimal design, where `alike` is the covariance of the candidates and the known.

    Each choice most lowers the sum of the candidates' variances, weighted by `doubt`.
    """
    size = len(doubt)
    across, known = alike[size:, :size], alike[size:, size:]
    left = alike[:size, :size] - across.T @ np.linalg.solve(
        known + NOISE * np.eye(len(known)), across
    )
    # The covariance that remains is `left` less `told.T @ told`, and is never made.
    reach, variance = np.einsum("ij,ij,j->i", left, left, doubt), left.diagonal() + NOISE
    told, chosen = np.zeros((min(count, size), size)), np.zeros(min(count, size), np.intp)
    for turn in range(len(chosen)):
        gains, before = reach / variance, told[:turn]
        gains[chosen[:turn]] = -np.inf
        best = chosen[turn] = gains.argmax()
        news = told[turn] = (left[best] - before[:, best] @ before) / np.sqrt(variance[best])
        pull = doubt * news
        reach += news**2 * (news @ pull) - 2 * news * (left @ pull - before.T @ (before @ pull))
        variance -= news**2
    return chosen


def _doubt(subject: Subject, chances: Floats) -> str:
    first, second = (
        f"{percent(chances[place])} {subject.class_name(place)}"
        for place in np.argsort(-chances, kind="stable")[:2].tolist()
    )
    return f"The model says {first} and {second}."


def _company(alike: Floats, chosen: NDArray[np.intp], size: int) -> Iterator[int]:
    """For each choice, how many of the `size` other candidates are more like it than any before."""
    lengths = np.sqrt(alike.diagonal()).clip(1e-12)
    cosines = alike[:size] / lengths[:size, None] / lengths
    nearest = cosines[:, size:].max(axis=1, initial=0)
    for place in chosen:
        nearest[place] = np.inf
        yield int((cosines[:, place] > nearest).sum())
        nearest = np.maximum(nearest, cosines[:, place])
