"""The examples that a stack learns from, and the fitting of one estimator for each fold."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import clone

from graphstack.data import Dataset, Rows
from graphstack.data.forward import periods_of
from graphstack.errors import InputError
from graphstack.model import Known, Outputs
from graphstack.models.checks import distinct_examples
from graphstack.models.folds import Indexes, default_folds, make_folds
from graphstack.models.forward_split import ForwardSplit
from graphstack.models.levels import outputs_of

Result = TypeVar("Result")

FORWARD_FOLDS = 3
FACTS_AT_ONCE = 8_000_000  # in fits that run side by side, each of which takes 150 bytes a fact


@dataclass(frozen=True, eq=False)
class Training:
    """Labelled rows of `data`. `classes` is None where `y` holds numbers."""

    data: Dataset
    rows: Rows
    y: NDArray[Any]
    classes: NDArray[Any] | None
    weights: NDArray[np.float64] | None = None
    groups: Any = None
    threads: int = 1
    X: Any = None  # as it was given, for a splitter
    validation: Known | None = None  # labels that choose among models, and teach none

    @cached_property
    def truth(self) -> Outputs:
        """The labels as a perfect model's outputs."""
        if self.classes is None:
            return self.y.astype(np.float64)[:, None]
        return (self.y[:, None] == self.classes).astype(np.float64)

    def folds(self, folds: Any, seed: Any) -> Indexes:
        """The fold of each example. None stands for five folds, or as many as there can be.

        The folds of timed examples are successive periods, by default three.
        """
        if self.data.timing is not None:
            return periods_of(self.data.timing.asked(self.rows), _period_count(folds))
        by_class = self.classes is not None
        target = self.data.target
        if folds is None:
            return default_folds(self.rows, target, self.y, self.groups, seed, by_class=by_class)
        return make_folds(
            folds, self.rows, target, self.y, self.groups, seed, by_class=by_class, X=self.X
        )

    def beside(self, held_out: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The examples that a model may learn from, if it is to score these."""
        if (timing := self.data.timing) is None:
            return ~held_out
        return timing.complete(self.rows) <= timing.asked(self.rows[held_out]).min()

    def distinct(self) -> "Training":
        """With repeats as weights, so that the two give the same folds."""
        given = np.ones(len(self.y)) if self.weights is None else self.weights
        first, weights = distinct_examples(self.rows, self.y, given)
        if len(first) == len(self.y):
            return self
        return replace(self.part(np.isin(np.arange(len(self.y)), first)), weights=weights)

    def part(self, members: NDArray[np.bool_]) -> "Training":
        """Some of the examples, with all the classes."""
        return replace(
            self,
            rows=self.rows[members],
            y=self.y[members],
            weights=None if self.weights is None else self.weights[members],
            groups=None if self.groups is None else np.asarray(self.groups)[members],
        )

    def counted(self, members: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """These examples, but for any that has no weight."""
        return members if self.weights is None else members & (self.weights > 0)

    def known(self, members: NDArray[np.bool_]) -> Known:
        """The labels of those of these examples that count."""
        members = self.counted(members)
        return Known(self.rows[members], self.truth[members])

    def fit(self, estimator: Any, data: Dataset, members: NDArray[np.bool_] | None = None) -> Any:
        """A copy of `estimator`, learned from some or all examples and the facts in `data`."""
        chosen = slice(None) if members is None else members
        weights = None if self.weights is None else self.weights[chosen]
        if members is not None and not members.all() and self.classes is not None:
            present = self.known(members).values.any(axis=0)
            if present.sum() == 1:
                return _Unanimous(self.classes[present])
        copy = clone(estimator).set_params(data=data)
        if 2 * self._facts > FACTS_AT_ONCE:
            gc.collect()  # earlier fits left large arrays in cycles, too few to start a collection
        lesson = data._frame(self.rows[chosen]), self.y[chosen]
        spare = self.threads // self._fits_at_once
        if spare == 1 or copy.get_params().get("n_jobs", 1) is not None:
            return copy.fit(*lesson, sample_weight=weights)
        fitted = copy.set_params(n_jobs=spare).fit(*lesson, sample_weight=weights)
        return fitted.set_params(n_jobs=None)

    @cached_property
    def _facts(self) -> int:
        return sum(len(table.rows) for table in self.data.tables.values())

    @property
    def _fits_at_once(self) -> int:
        """On large data the threads share one fit, so that memory does not grow with the cores."""
        return max(1, min(self.threads, FACTS_AT_ONCE // max(self._facts, 1)))

    def each(self, work: Callable[[int], Result], folds: Sequence[int]) -> list[Result]:
        """`work` for each fold, on threads: the learner's kernels share one dataset's caches."""
        parallel = Parallel(self._fits_at_once, backend="threading")
        return parallel(delayed(work)(fold) for fold in folds)

    def out_of_fold(self, estimator: Any, data: Dataset, fold: Indexes) -> Outputs:
        """Each example's outputs from a model that was learned on the other folds.

        For timed examples, that is on the labels that were complete when its period began. Where
        there were none, it gets the mean of the labels.
        """
        outputs = np.tile(self.truth.mean(axis=0), (len(self.y), 1))

        def predict_fold(number: int) -> None:
            held_out = fold == number
            if self.counted(others := self.beside(held_out)).any():
                model = self.fit(estimator, data, others)
                outputs[held_out] = outputs_of(model, data, self.rows[held_out], self.classes)

        self.each(predict_fold, range(fold.max() + 1))
        return outputs


@dataclass(frozen=True)
class _Unanimous:
    """What a fold learns when the other folds have only one class."""

    classes_: NDArray[Any]

    def _outputs(self, X: Any, data: Dataset) -> Outputs:
        return np.ones((len(X), 1))


def _period_count(folds: Any) -> int:
    if isinstance(folds, ForwardSplit):
        return folds.n_splits + 1
    if folds is not None and not (isinstance(folds, Integral) and int(folds) > 1):
        raise InputError(
            "Each example has a time, so the folds must go forward. Give folds= a number of "
            "periods from 2 up, or a ForwardSplit."
        )
    return FORWARD_FOLDS if folds is None else int(folds)


def positive_class(y: NDArray[Any]) -> Any:
    """Of two classes, true or the greater number; of two named ones, the rarer. Else None."""
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) != 2:
        return None
    first, second = classes.tolist()
    return first if isinstance(first, str) and counts[0] < counts[1] else second
