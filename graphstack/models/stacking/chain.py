"""Predicting with a fitted stack: each level's outputs vote for the next, up to the last."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.dataset import checked_dataset
from graphstack.data.rows import find_rows, unique_rows
from graphstack.errors import InputError
from graphstack.logic.needs import Words, both
from graphstack.model import Known, Level, Poll, Said, Stage, Trace, chain_to, level_of
from graphstack.models.fallback import LABELS, VOTERS
from graphstack.models.folds import Indexes
from graphstack.models.levels import outputs_of, with_predicates
from graphstack.models.matching import matched
from graphstack.models.roll import declared_labels
from graphstack.models.stacking.needs import needs_met
from graphstack.templates.fitness import is_nearest
from graphstack.templates.voters import everyone
from graphstack.templates.voting import cast, hard_votes, soft_votes, with_outsiders

MOST_LACKING = 0.1  # the share of new rows that may have no label among their nearest embeddings


def trace(
    model: Any, rows: Rows, data: Dataset | None = None, level: int | None = None
) -> list[Trace]:
    """Predict `rows` with the last level, or with `level`; apart where other labels vote.

    A row without the voters that the level needs is left at level 0, and one without the labels
    goes to the label-free level.
    """
    top, adopted = level_of(model.levels_, level), adopt(model, data)
    traces = []
    if any(is_nearest(each, adopted) for each in top.templates):
        _check_labels_near(model, adopted, rows, data, top)
    for places, known in _audiences(model, rows, data, top):
        indexes, lacks = _stand_ins(model, adopted, rows[places], top, known)
        for index in np.unique(indexes)[::-1]:
            here = places[indexes == index]
            stages = _climb(model, adopted, rows[here], model.levels_[index], known)
            outputs = stages[-1].outputs[find_rows(rows[here], stages[-1].rows)]
            unlinked = stages[0].level.estimator.fallbacks_.lacks(adopted, rows[here])
            traces.append(Trace(here, stages, outputs, both(unlinked, lacks[indexes == index])))
    return traces


def said_by_levels(model: Any, rows: Rows) -> list[Said]:
    """What each level hears and says of `rows`. Its outputs are those that `trace` gives."""
    stages: dict[int, list[tuple[Indexes, Stage]]] = {}
    scorers = np.empty((len(model.levels_), len(rows)), np.intp)
    for top in reversed(model.levels_):
        is_new = top.index not in stages
        for places, known in _audiences(model, rows, None, top):
            scorers[top.index, places] = _stand_ins(model, model.data, rows[places], top, known)[0]
            used = top if known is not None else label_free(model.levels_, top)
            for stage in _climb(model, model.data, rows[places], used, known) if is_new else ():
                index = top.index if stage.level is used else stage.level.index
                stages.setdefault(index, []).append((places, stage))
    said = [_gathered(model, level, rows, stages.get(level.index, [])) for level in model.levels_]
    outputs = np.array([each.outputs for each in said])[scorers, np.arange(len(rows))]
    return [each._replace(outputs=own) for each, own in zip(said, outputs, strict=True)]


def _stand_ins(
    model: Any, data: Dataset, rows: Rows, top: Level, known: Known | None
) -> tuple[Indexes, Words]:
    """The level that scores each row when `top` is asked for, and what it lacks if another."""
    voted, labelled = needs_met(top, data, rows, known.rows if known else rows[:0], model.graph)
    labelled &= known is not None or not top.polls_labels
    indexes = np.select([~voted, ~labelled], [0, label_free(model.levels_, top).index], top.index)
    return indexes, np.select([~voted, ~labelled], [VOTERS, LABELS], "").astype(object)


def _check_labels_near(
    model: Any, adopted: Dataset, rows: Rows, data: Dataset | None, top: Level
) -> None:
    """No rule reads an embedding. What one tells, it tells through the labels of the nearest rows.

    So the level that stands in without those labels may be no better than chance.
    """
    if not top.polls_labels or _at_home(model, data):
        return
    lead = "This model scores a row by the labels of the rows with the nearest embeddings"
    anyway = f"or ask for --level {label_free(model.levels_, top).index}, which may do far worse."
    for _, known in _audiences(model, rows, data, top):
        if known is None:
            raise InputError(
                f"{lead}, and {adopted.name} has none that may vote for these. Give the new rows, "
                f"without labels, in one table with the labelled ones, {anyway}"
            )
        others = everyone(adopted)[find_rows(everyone(adopted), known.rows) < 0]
        voted, labelled = needs_met(top, adopted, others, known.rows, model.graph)
        if (lacking := int((~voted | ~labelled).sum())) > max(1, MOST_LACKING * len(others)):
            raise InputError(
                f"{lead}, and {lacking:,} of the {len(others):,} new rows have no label among "
                "theirs, or lack the links that it uses beside them. Give their links, more "
                f"labelled rows or fewer new ones at a time, {anyway}"
            )


def _gathered(model: Any, level: Level, rows: Rows, parts: list[tuple[Indexes, Stage]]) -> Said:
    outputs = np.empty((len(rows), 1 if model._classes is None else len(model._classes)))
    kind = bool if model.variant == "paper" else np.float64
    values, heard = np.empty((len(rows), len(level.predicates)), kind), np.zeros(len(rows), np.intp)
    polls: list[Poll] = []
    waiting = np.ones(len(rows), bool)
    for places, stage in parts:
        if waiting[places].any():
            found = find_rows(rows[places], stage.rows)
            outputs[places], values[places] = stage.outputs[found], stage.values[found]
            heard[places], waiting[places] = len(polls), False
            polls += [] if stage.poll is None else [stage.poll]
    return Said(level, outputs, values, heard, polls, [level.base_rate] * len(polls))


def label_free(levels: tuple[Level, ...], top: Level) -> Level:
    """The level that stands in for `top` where no label is known."""
    return next(each for each in levels[top.index :: -1] if not each.polls_labels)


def adopt(model: Any, data: Dataset | None) -> Dataset:
    """The facts to predict from. They have the same codes as `data`."""
    if data is None or data is model.data:
        return model.data
    data = matched_levels(model.levels_, checked_dataset(data))
    return model._origin.adopt(data, votes=len(model.levels_) > 1)


def matched_levels(levels: tuple[Level, ...], data: Dataset) -> Dataset:
    """`data` as the tests of every level expect its facts."""
    for level in (each for each in levels if not each.reads_history):
        data = matched(level.estimator.ensemble_, data, {each.name for each in level.predicates})
    return data


def known_labels(model: Any, data: Dataset | None = None) -> Known | None:
    """The labels that vote for entities with no label: the training labels, or `data`'s own."""
    if not model.levels_[-1].polls_labels:
        return None
    if _at_home(model, data):
        return _training_labels(model, data)
    known = declared_labels(adopt(model, data), model._classes)
    return known if len(known.rows) else None


def level_data(model: Any, level: int) -> Dataset:
    """The model's dataset with a level's predicates on every entity or pair."""
    top = level_of(model.levels_, level)
    if top.source is None:
        return matched(top.estimator.ensemble_, model.data)
    known = known_labels(model) if top.uses_labels else None
    return _climb(model, model.data, everyone(model.data), top, known)[-1].data


def _at_home(model: Any, data: Dataset | None) -> bool:
    return model._origin.matches(adopt(model, data), model._classes)


def _training_labels(model: Any, data: Dataset | None) -> Known | None:
    if data is None or data is model.data:
        return model.known_
    return model._origin.known(adopt(model, data), model._classes)


def _audiences(
    model: Any, rows: Rows, data: Dataset | None, top: Level
) -> list[tuple[Indexes, Known | None]]:
    """The rows, parted by the labels that may vote for them.

    Where a dataset has other labels than in training, they vote only for rows outside them, so that
    they never flatter a score on its labelled rows. Those hear the training labels, if the dataset
    still has them. No label votes across worlds.
    """
    waiting = np.ones(len(rows), bool)
    offers: list[tuple[Known | None, NDArray[np.bool_]]] = []
    if top.polls_labels:
        known = known_labels(model, data)
        if known is None or _at_home(model, data):
            offers = [(known, waiting.copy())]
        else:
            inside = find_rows(rows, known.rows) >= 0
            offers = [(known, ~inside), (_training_labels(model, data), inside)]
    parts: list[tuple[Indexes, Known | None]] = []
    for known, eligible in offers:
        if known is not None:
            served = eligible & np.isin(rows[:, 0], known.rows[:, 0])
            parts.append((np.flatnonzero(served), known))
            waiting &= ~served
    return [part for part in (*parts, (np.flatnonzero(waiting), None)) if len(part[0])]


def _climb(model: Any, data: Dataset, asked: Rows, top: Level, known: Known | None) -> list[Stage]:
    paper = model.variant == "paper"
    asked = unique_rows(asked)
    voters = asked if paper or top.source is None else everyone(data)
    stages: list[Stage] = []
    for level in chain_to(model.levels_, top.index):
        # Rules that read the facts may test the predicates of any neighbour.
        rows = asked if level is top and not level.reads_facts else with_outsiders(voters, asked)
        values: NDArray[Any] = np.empty((len(rows), 0))
        poll, facts = None, data
        if level.reads_history:
            facts = matched(level.estimator.ensemble_, data)
        if stages:
            below = stages[-1]
            poll = cast(voters, below.outputs, known if level.uses_labels else None)
            if paper:
                values = hard_votes(level, data, poll, model.graph)
            else:
                own = below.outputs[find_rows(rows, below.rows)]
                values = soft_votes(
                    level, data, rows, [own], [poll], [level.base_rate], model.graph
                )[0]
            facts = with_predicates(data, level, rows, values)
        outputs = outputs_of(level.estimator, facts, rows, model._classes)
        stages.append(Stage(level, facts, rows, values, outputs, poll, data))
    return stages
