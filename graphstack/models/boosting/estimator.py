"""What the boosted estimators share: checking settings and examples, fitting, scoring, saving."""

import math
from copy import copy
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.engine.scores import scores
from graphstack.errors import InputError, unknown
from graphstack.logic.needs import Fallbacks
from graphstack.logic.rules import Ensemble, literals, splits
from graphstack.models.boosting.boosting import Schedule, boost
from graphstack.models.boosting.losses import Examples, Floats, Loss
from graphstack.models.boosting.search.nodes import Shape
from graphstack.models.checks import check_number, checked_dataset
from graphstack.models.fallback import LazyFallbacks
from graphstack.models.matching import matched
from graphstack.models.readable import Readable
from graphstack.translate.named import refuse_named_examples

MAX_DEPTH, MAX_NODE_SIZE = 30, 6
MAX_WEIGHT = 1e30  # sums of weights are squared
SPLITTERS = ("best", "random")


class BoostedTrees(Readable, BaseEstimator):
    """The base of the public estimators, which each list their own parameters."""

    data: Dataset
    n_estimators: int
    max_depth: int
    node_size: int
    learning_rate: float | str
    min_samples_leaf: int
    l2_regularization: float
    splitter: str
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    random_state: Any
    n_jobs: int | None
    ensemble_: Ensemble
    fallbacks_: Fallbacks
    n_examples_: int | None

    @property
    def n_estimators_(self) -> int:
        """How many rounds the model has: fewer than asked for if it stopped early."""
        check_is_fitted(self)
        return len(self.ensemble_.trees[0])

    @property
    def feature_importances_(self) -> pd.Series:
        """Each predicate's share of the gain of all tests, greatest first."""
        check_is_fitted(self)
        gains = dict.fromkeys((t.predicate.name for t in self.data.tables.values()), 0.0)
        tests = [s for trees in self.ensemble_.trees for tree in trees for s in splits(tree)]
        known = any(split.gain for split in tests)  # the jars do not record gains
        for split in tests:
            names = [literal.name for literal in literals(split.test)]
            for name in names:
                gains[name] = gains.get(name, 0.0) + (split.gain if known else 1.0) / len(names)
        shares = pd.Series(gains, dtype=float, name="importance") / (sum(gains.values()) or 1.0)
        return shares.rename_axis("predicate").sort_values(ascending=False, kind="stable")

    def save(
        self,
        path: str | PathLike[str],
        *,
        format: str = "json",
        with_ids: bool = False,
        force: bool = False,
    ) -> None:
        """Write the model as one JSON file or, with `format="boostsrl"`, a folder for the jars.

        Rules that name an example are written only `with_ids`. A file that is not an earlier
        model is replaced only with `force`.
        """
        check_is_fitted(self)
        if not with_ids:
            refuse_named_examples([self], self.data)
        if format == "json":
            from graphstack.models.boosting.model_file import to_document, write_document

            write_document(to_document(self), path, force=force)
        elif format == "boostsrl":
            from graphstack.models.boosting.jars import write_model

            write_model(self.ensemble_, self.data, path, force=force)
        else:
            raise unknown("model format", format, ["json", "boostsrl"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ensemble_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _scores(self, X: Any, data: Dataset | None) -> Floats:
        check_is_fitted(self)
        data = self.data if data is None else checked_dataset(data)
        data = matched(self.ensemble_, data)
        rows = data._encode(X, self.ensemble_.target)
        totals = scores(self.ensemble_, data, rows)
        for ensemble, places in self.fallbacks_.divide(data, rows):
            totals[places] = scores(ensemble, matched(ensemble, data), rows[places])
        return totals

    def _scorer_of(self, data: Dataset, row: Rows) -> Self:
        """This model or, if the example lacks what it needs, a copy with the fallback's trees."""
        for ensemble, _ in self.fallbacks_.divide(data, row[None]):
            other = copy(self)
            other.ensemble_, other.fallbacks_ = ensemble, Fallbacks()
            return other
        return self

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, np.ndarray, Floats]:
        rows, labels = checked_dataset(self.data)._encode(X), np.asarray(y)
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.shape != (len(rows),) or not len(rows):
            raise InputError(
                f"X has {len(rows)} examples and y has shape {labels.shape}. "
                "Give at least one example, and one label for each."
            )
        if pd.isna(labels).any():
            raise InputError(
                f"y has no label for row {pd.isna(labels).argmax()}. Leave out rows with none."
            )
        try:
            weights = np.asarray([1] * len(rows) if sample_weight is None else sample_weight, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"sample_weight must hold numbers: {error}.") from error
        usable = weights.shape == labels.shape and (weights <= MAX_WEIGHT).all()
        if not usable or weights.min() < 0 or not weights.any():
            raise InputError(
                "sample_weight must have a finite number for each example, none negative or "
                f"above {MAX_WEIGHT:g}, and not all zero."
            )
        return rows, labels, weights

    def _check_settings(self) -> None:
        for name, most in (
            ("n_estimators", 1_000_000),
            ("max_depth", MAX_DEPTH),
            ("node_size", MAX_NODE_SIZE),
            ("min_samples_leaf", 10**9),
            ("n_iter_no_change", 1_000_000),
        ):
            value = getattr(self, name)
            if not isinstance(value, Integral) or not 1 <= int(value) <= most:
                raise InputError(
                    f"{name} must be a whole number from 1 to {most:,}, not {value!r}."
                )
        if self.learning_rate != "auto":
            check_number("learning_rate", self.learning_rate, 0, 10, open_below=True)
        check_number("l2_regularization", self.l2_regularization, 0, 1e12)
        if self.splitter not in SPLITTERS:
            raise unknown("splitter", str(self.splitter), SPLITTERS)
        check_number("validation_fraction", self.validation_fraction, 0, 0.9, open_below=True)
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(f"n_jobs must be a count, or -1 for all cores, not {self.n_jobs!r}.")
        try:
            check_random_state(self.random_state)
        except ValueError as error:
            raise InputError(
                "random_state must be a whole number from 0 to 2**32 - 1, a RandomState or None, "
                f"not {self.random_state!r}."
            ) from error

    def _shape(self, loss: Loss) -> Shape:
        sizes = int(self.max_depth), int(self.node_size), int(self.min_samples_leaf)
        return Shape(
            *sizes, float(self.l2_regularization), loss.max_step, self.splitter == "random"
        )

    def _schedule(self, negative_ratio: float | None) -> Schedule:
        rate = self.learning_rate
        return Schedule(
            rounds=int(self.n_estimators),
            rate=min(1.0, 1.6 / math.sqrt(self.n_estimators)) if rate == "auto" else float(rate),
            negative_ratio=negative_ratio,
            patience=int(self.n_iter_no_change),
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            threads=effective_n_jobs(self.n_jobs or 1),
        )

    def _boost(self, examples: Examples, loss: Loss, negative_ratio: float | None = None) -> None:
        schedule = self._schedule(negative_ratio)
        examples, held_out = examples.take(examples.weights > 0), None
        self.n_examples_, self._taught = len(examples.y), examples.rows
        if self.early_stopping:
            held = _hold_out(examples, loss, self.validation_fraction, schedule.seed)
            examples, held_out = examples.take(~held), examples.take(held)
        learn = partial(
            boost,
            examples=examples,
            held_out=held_out,
            loss=loss,
            shape=self._shape(loss),
            schedule=schedule,
        )
        self.ensemble_ = learn(self.data)
        self.fallbacks_ = LazyFallbacks(self.ensemble_, self.data, examples.rows, learn)


def _hold_out(examples: Examples, loss: Loss, fraction: float, seed: int) -> np.ndarray:
    """That share of each class, but never all of one."""
    random, held = np.random.default_rng([seed, 1]), np.zeros(len(examples.y), bool)
    strata = np.zeros(len(held)) if loss.link == "identity" else examples.y
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        held[members[: min(math.ceil(fraction * len(members)), len(members) - 1)]] = True
    if not held.any():
        raise InputError("There are too few examples to hold any out. Set early_stopping=False.")
    return held
