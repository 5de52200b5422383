"""Runs scored side by side, on labelled examples that none of them learned from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from graphstack.data import Dataset, Rows
from graphstack.data.copies import met_before
from graphstack.data.marks import has_one_class, with_unmarked
from graphstack.data.reading import meaning, reading_of
from graphstack.data.rows import find_rows, unique_rows
from graphstack.data.spelling import respellings
from graphstack.data.targets import match_name
from graphstack.errors import BelowMinimum, InputError, listing, unknown
from graphstack.explanations.examples import fitting, with_target
from graphstack.explanations.held_out import learned_from
from graphstack.model import Outputs
from graphstack.runs.metrics import Scores, score
from graphstack.runs.periods import by_period, period_name
from graphstack.translate.subject import Subject

RESAMPLES = 1000
MAX_GROUPS = 50
LOWER_IS_BETTER = ("rmse", "mae")


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `Graph.evaluate` found.

    Attributes
    ----------
    dataset, examples : what was scored, and how many.
    measure : the one that suits the first run's task.
    scores : a row for each run.
    differences : for each later run, its `measure` less the first run's, with the `low` and `high`
        ends of a 95% interval from resampling the same examples for both. It is `better` if the
        difference is in its favour, and `clear` if the interval does not hold zero.
    groups : with `by`, a row for each group and run. Timed examples are grouped by period.
    """

    dataset: str
    examples: int
    measure: str
    scores: pd.DataFrame
    differences: pd.DataFrame
    groups: pd.DataFrame

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack evaluate --json` prints."""
        tables = {"runs": self.scores, "differences": self.differences, "groups": self.groups}
        about = {"dataset": self.dataset, "examples": self.examples, "measure": self.measure}
        return about | {name: table.to_dict("records") for name, table in tables.items()}

    def demand(self, at_least: Mapping[str, float]) -> None:
        """Raise `BelowMinimum` if a run scores worse. For an error, the number is the most."""
        failures = []
        for name, bound in at_least.items():
            if name not in self.scores.columns[1:]:
                raise unknown("measure", name, self.scores.columns[1:])
            for run, found in zip(self.scores["run"], self.scores[name].astype(float), strict=True):
                if np.isnan(found):
                    failures.append(f"{run} has no {name}, since the labels are all alike")
                elif found > bound if name in LOWER_IS_BETTER else found < bound:
                    failures.append(f"{run} has {name} {found:.4g}, worse than {bound:g}")
        if failures:
            raise BelowMinimum(
                f"On {self.examples:,} examples of {self.dataset}, {listing(failures)}."
            )

    def __repr__(self) -> str:
        tables = (each for each in (self.scores, self.differences, self.groups) if len(each))
        lead = f"{self.examples:,} examples of {self.dataset} that no run learned from"
        return "\n\n".join([lead, *(each.round(3).to_string(index=False) for each in tables)])


def compare(subjects: Sequence[Subject], data: Dataset, by: str | None = None) -> Comparison:
    """The examples' labels are hidden all at once, so that none votes for another."""
    first, names = subjects[0], [each.run.id for each in subjects]
    if len(targets := {each.data.target_name for each in subjects}) > 1:
        raise InputError(
            f"The runs predict different things: {listing(sorted(map(str, targets)))}."
        )
    data = with_target(data, first.data.target_name, first.data.target)
    data = with_unmarked(data) if first.ranks and has_one_class(data) else data
    fresh = ~np.any([_taught(each, data) for each in subjects], axis=0)
    shares = np.min([_untaught(each, data, data.labels.rows) for each in subjects], axis=0)
    fresh &= shares > 0
    if not fresh.any():
        raise InputError(
            f"{data.name} has no labelled example that {listing(names)} did not learn from. Load "
            "newer labels, or name another dataset with --dataset."
        )
    rows, y = data.labels.rows[fresh], data.examples()[1][fresh]
    weights = data._weights(rows) * shares[fresh]
    groups = {} if by is None else _groups(data, rows, by)
    if data.timing is None:
        hidden = _hiding(data, fresh)
    else:  # a label is hidden until it is complete, and then is history
        hidden, times = data, data.timing.asked(rows)
        groups = groups or {period_name(times[places]): places for places in by_period(times)}
    outputs = [_outputs(each, hidden, rows) for each in subjects]

    def scores(places: Any) -> list[dict[str, Any]]:
        said = zip(names, subjects, outputs, strict=True)
        return [
            {"run": name, **_scores(each, y[places], own[places], weights[places])}
            for name, each, own in said
        ]

    by_group = [
        {"group": name, "examples": len(places), **each}
        for name, places in groups.items()
        for each in scores(places)
    ]
    measure = first.run.measure
    gauges = [
        _gauge(measure, each, first, y, own, weights)
        for each, own in zip(subjects, outputs, strict=True)
    ]
    differences = [
        {"run": name, "against": names[0], **_difference(measure, gauges[0], gauge, len(y))}
        for name, gauge in zip(names[1:], gauges[1:], strict=True)
    ]
    tables = map(pd.DataFrame, (scores(slice(None)), differences, by_group))
    return Comparison(data.name, len(rows), measure, *tables)


def _taught(subject: Subject, data: Dataset) -> NDArray[np.bool_]:
    """The labelled examples that the run learned from, by their ids or by their values."""
    taught = learned_from(subject)
    assert taught is not None
    own, rows = subject.data, data.labels.rows
    if own.timing is not None and data.timing is not None:  # all before its test, or its refit
        tested = own.timing.asked(subject.run._rows[subject.run._roles == "test"])
        return data.timing.asked(rows) < max(own.timing.complete(taught).max(), tested.min())
    same = _recoded(own, data, rows, taught[0, 0])
    shared = (same >= 0).all(axis=1) & (find_rows(same.clip(0), taught) >= 0)
    # Another dataset may give the same ids to other things. Then the labels are unrelated.
    earlier = own.examples()[1][find_rows(same[shared], own.labels.rows)]
    labels = earlier, data.examples()[1][shared]
    are_same = shared.sum() > 1 and _related(*labels, bool(subject.classes))
    if are_same and 2 * shared.sum() >= len(taught):
        return shared
    is_doubtful = are_same or data.name == own.name or shared.sum() < 100
    return (shared & is_doubtful) | met_before(data, rows, own, taught)


def _recoded(own: Dataset, data: Dataset, rows: Rows, world: int) -> Rows:
    """Rows of `data` as rows of `own`, with -1 for an id that it lacks."""
    types, codes = own.target.types, []
    for name, ids in zip(types, data._decode(types, rows), strict=True):
        known = respellings(ids, own.domains[name].values.tolist())
        codes.append(own.domains[name].encode([known.get(each, each) for each in ids]))
    worlds = np.array([own.worlds.index(w) if w in own.worlds else world for w in data.worlds])
    return np.column_stack([worlds[rows[:, 0]], *codes]).astype(np.int32)


def _untaught(subject: Subject, data: Dataset, rows: Rows) -> NDArray[np.float64]:
    """What share of each pair counts, if a sample stood for it in the run.

    The links that the run learned from are left out, so the same share of the other pairs must be.
    """
    own, taught = subject.data, learned_from(subject)
    if own.labels.drawn is None or taught is None or not _taught(subject, data).any():
        return np.ones(len(rows))
    same, (drawn, weights) = _recoded(own, data, rows, taught[0, 0]), own.labels.drawn
    unlisted = (same >= 0).all(axis=1) & (find_rows(same.clip(0), own.labels.rows) < 0)
    return np.where(unlisted, np.average(find_rows(drawn, taught) < 0, weights=weights), 1.0)


def _related(one: NDArray[Any], other: NDArray[Any], are_classes: bool) -> bool:
    pairs = [(one == c, other == c) for c in set(one)] if are_classes else [(one, other)]
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = [np.ravel(np.corrcoef(np.array(pair, np.float64)))[1] for pair in pairs]
    return not np.max(alike) < 3 / np.sqrt(len(one))


def _hiding(data: Dataset, chosen: NDArray[np.bool_]) -> Dataset:
    name = next(key for key, each in data.declared.items() if each.rows is data.labels.rows)
    labels = data.declared[name]
    pairs = labels.rows[chosen] if len(labels.target.types) > 1 else labels.rows[:0]
    rest = replace(
        labels,
        rows=labels.rows[~chosen],
        values=labels.values[~chosen],
        splits=labels.splits[~chosen],
        unlabelled=unique_rows(np.concatenate([labels.unlabelled, pairs])),
    )
    return data._sharing_facts(declared={**data.declared, name: rest})


def _outputs(subject: Subject, data: Dataset, rows: Rows) -> Outputs:
    outputs = np.empty((len(rows), max(1, len(subject.classes))))
    for trace in subject.trace(rows, fitting(subject, data)):
        outputs[trace.places] = trace.outputs
    return outputs


def _scores(subject: Subject, y: NDArray[Any], outputs: Outputs, weights: Any) -> Scores:
    chosen = subject.model.decide(outputs) if subject.classes else None
    return score(
        y, outputs, subject.classes or None, subject.run.positive, chosen=chosen, weights=weights
    )


def _gauge(
    measure: str, subject: Subject, first: Subject, y: NDArray[Any], outputs: Outputs, weights: Any
) -> Callable[[NDArray[np.intp]], float]:
    """One measure on any resample of the examples, far quicker than `score`."""
    if measure == "rmse":
        squares = (y - outputs[:, 0]) ** 2
        return lambda places: float(np.sqrt(squares[places].mean()))
    if measure == "accuracy":
        right = np.array(subject.classes, object)[subject.model.decide(outputs)] == y
        return lambda places: float(np.average(right[places], weights=weights[places]))
    truth = y == first.run.positive
    ranks = rankdata(-outputs[:, subject.classes.index(first.run.positive)], "dense")

    def average_precision(places: NDArray[np.intp]) -> float:
        hits, flagged = (np.bincount(ranks[places], w[places]) for w in (truth * weights, weights))
        precision = hits.cumsum() / flagged.cumsum().clip(1e-12)
        return float(precision @ hits / hits.sum()) if hits.any() else np.nan

    return average_precision


def _difference(measure: str, first: Any, other: Any, count: int) -> dict[str, Any]:
    random, everyone = np.random.default_rng(0), np.arange(count)
    samples = (random.integers(count, size=count) for _ in range(RESAMPLES))
    drawn = np.array([other(places) - first(places) for places in samples])
    drawn, found = drawn[~np.isnan(drawn)], other(everyone) - first(everyone)
    low, high = np.quantile(drawn, [0.025, 0.975]).tolist() if len(drawn) else (np.nan, np.nan)
    return {
        "measure": measure,
        "difference": found,
        "low": low,
        "high": high,
        "better": found < 0 if measure in LOWER_IS_BETTER else found > 0,
        "clear": low > 0 or high < 0,
    }


def _groups(data: Dataset, rows: Rows, by: str) -> dict[str, NDArray[np.intp]]:
    """The places of the examples that have each value. An example with several is in each."""
    tables = {**{key: each[0] for key, each in data._aside.items()}, **data.tables}
    named, types = {}, data.target.types
    for key, table in tables.items():
        if len(table.predicate.types) <= 2 and set(types) & set(table.predicate.types):
            column = meaning(reading_of(data), table.predicate).place
            for name in filter(None, (column.rpartition(".")[2], column, table.predicate.name)):
                named[name] = tables[key]
    if (found := match_name(by, named)) is None:
        raise unknown("column", by, {each.predicate.name for each in named.values()})
    facts, own = named[found].rows, named[found].predicate.types
    argument = next(place for place, name in enumerate(types) if name in own)
    place = own.index(types[argument])
    values = np.full(len(facts), "yes", object)
    if len(own) == 2:
        domain, codes = data.domains[own[1 - place]], facts[:, 2 - place]
        values = domain.values[codes]
        if domain.kind == "number" and len(set(values)) > 10:
            values = pd.qcut(domain.numbers[codes], 4, duplicates="drop").astype(str)
    owners = pd.DataFrame(facts[:, [0, place + 1]]).assign(value=values)
    examples = pd.DataFrame(rows[:, [0, argument + 1]]).reset_index()
    joined = examples.merge(owners, how="left").fillna({"value": "(none)" if own[1:] else "no"})
    if joined["value"].nunique() > MAX_GROUPS:
        raise InputError(f"{by} has more than {MAX_GROUPS} values here. Choose another column.")
    return {str(name): part["index"].to_numpy() for name, part in joined.groupby("value")}
