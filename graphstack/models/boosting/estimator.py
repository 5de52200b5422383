"""What the boosted estimators share: checking settings and examples, fitting, scoring, saving."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset
from graphstack.data.forward import forward_holdout
from graphstack.errors import InputError, unknown
from graphstack.logic.needs import Fallbacks
from graphstack.logic.rules import Conjunction, Ensemble
from graphstack.models.boosting.boosting import Schedule, boost
from graphstack.models.boosting.jars.write import write_model
from graphstack.models.boosting.losses import Examples, Loss
from graphstack.models.boosting.search.grower import Shape
from graphstack.models.checks import check_jobs, check_number, distinct_examples
from graphstack.models.fallback import LazyFallbacks
from graphstack.models.matching import matched
from graphstack.models.rule_model import RuleModel
from graphstack.translate.named import refuse_named_examples

MAX_DEPTH, MAX_NODE_SIZE = 30, 6
# With times, the learning rate times the trees: more fits only the past. Many examples bear twice.
TIMED_STEPS, MANY_EXAMPLES = 6, 50_000
SPLITTERS = ("best", "random", "auto")
# The label is a smooth function of the votes. Shallow trees that cut at random follow it best.
UPPER_SETTINGS = {
    "n_estimators": 36,
    "max_depth": 2,
    "node_size": 1,
    "learning_rate": 0.2,
    "l2_regularization": 10.0,
    "splitter": "random",
    "min_samples_leaf": 10,
}
# Beside the facts, what a vote means depends on them, so trees must be deeper.
DEEP_SETTINGS = {"n_estimators": 40, "max_depth": 4}
# A nest's level 0 only shows the upper levels how far to trust it, which few trees do as well.
NESTED_SHARE_OF_TREES, LEAST_NESTED_TREES = 0.25, 5
# With fewer groups than this, their spread says too little about luck.


@dataclass(eq=False, repr=False)
class BoostedTrees(RuleModel):
    """The parameters that all boosted estimators have. Each field is one of `__init__`."""

    abilities = frozenset({"cypher", "sql", "stack"})
    _keeps_to_modes = True

    data: Dataset
    _: KW_ONLY
    n_estimators: int = 10
    max_depth: int = 4
    node_size: int = 2
    learning_rate: float | str = "auto"
    min_samples_leaf: int = 3
    l2_regularization: float = 1.0
    splitter: str = "best"
    early_stopping: bool = False
    validation_fraction: float = 0.2
    n_iter_no_change: int = 5
    warm_start: bool = False
    random_state: Any = 0
    n_jobs: int | None = None

    @property
    def n_estimators_(self) -> int:
        """How many rounds the model has: fewer than asked for if it stopped early."""
        check_is_fitted(self)
        return len(self.ensemble_.trees[0])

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
        if format == "json":
            super().save(path, with_ids=with_ids, force=force)
            return
        if format != "boostsrl":
            raise unknown("model format", format, ["json", "boostsrl"])
        check_is_fitted(self)
        if not with_ids:
            refuse_named_examples([self], self.data)
        write_model(self.ensemble_, self.data, path, force=force)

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
        check_jobs(self.n_jobs)
        try:
            check_random_state(self.random_state)
        except ValueError as error:
            raise InputError(
                "random_state must be a whole number from 0 to 2**32 - 1, a RandomState or None, "
                f"not {self.random_state!r}."
            ) from error

    def _for_votes(self) -> Self:
        """It keeps the loss, the costs and advice."""
        return clone(self).set_params(**UPPER_SETTINGS, early_stopping=False)

    def _for_depth(self) -> Self:
        return clone(self).set_params(**DEEP_SETTINGS)

    def _quicker(self) -> Self:
        """Fewer trees, and longer steps to make up for them."""
        trees, rate = self.n_estimators, self.learning_rate
        fewer = min(trees, max(LEAST_NESTED_TREES, round(trees * NESTED_SHARE_OF_TREES)))
        if rate != "auto":
            rate = max(float(rate), min(1.0, float(rate) * trees / fewer))
        return clone(self).set_params(n_estimators=fewer, learning_rate=rate)

    def _shape(self, loss: Loss) -> Shape:
        sizes = int(self.max_depth), int(self.node_size), int(self.min_samples_leaf)
        is_random = self.splitter == "random" or (self.splitter == "auto" and not self._has_many)
        return Shape(*sizes, float(self.l2_regularization), loss.max_step, is_random)

    @property
    def _has_many(self) -> bool:
        return (getattr(self, "n_examples_", None) or 0) >= MANY_EXAMPLES

    def _schedule(self, negative_ratio: float | None) -> Schedule:
        rate = self.learning_rate
        if rate == "auto" and self.data.timing is not None:
            steps = TIMED_STEPS * (1 + self._has_many)
            rate = min(1.0, 1.6 / math.sqrt(self.n_estimators), steps / self.n_estimators)
        return Schedule(
            rounds=int(self.n_estimators),
            rate=min(1.0, 1.6 / math.sqrt(self.n_estimators)) if rate == "auto" else float(rate),
            negative_ratio=negative_ratio,
            patience=int(self.n_iter_no_change),
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            threads=effective_n_jobs(self.n_jobs),
        )

    def _boost(self, examples: Examples, loss: Loss, negative_ratio: float | None = None) -> None:
        first, weights = distinct_examples(examples.rows, examples.y, examples.weights)
        examples, held_out = examples.take(first)._replace(weights=weights), None
        self.n_examples_ = len(examples.y)
        schedule = self._schedule(negative_ratio)
        if self.early_stopping:
            held = _hold_out(examples, loss, self.validation_fraction, schedule.seed)
            kept = ~held
            if self.data.timing is not None:
                kept, held = forward_holdout(self.data, examples.rows, self.validation_fraction)
            if not held.any():
                raise InputError(
                    "There are too few examples to hold any out. Set early_stopping=False."
                )
            examples, held_out = examples.take(kept), examples.take(held)
        learn = partial(
            boost,
            examples=examples,
            held_out=held_out,
            loss=loss,
            shape=self._shape(loss),
            schedule=schedule,
            candidates=self._candidates(),
        )
        self.ensemble_, self.train_score_ = learn(self.data, self._earlier(loss, schedule))
        self.fallbacks_ = Fallbacks()  # which links an example has may be known only after its time
        if self.data.timing is None:
            self.fallbacks_ = LazyFallbacks(
                self.ensemble_, self.data, examples.rows, examples.y, partial(_trees_only, learn)
            )

    def _candidates(self) -> Sequence[Conjunction]:
        """Tests to offer beside those that the search finds."""
        return ()

    def _earlier(self, loss: Loss, schedule: Schedule) -> Ensemble | None:
        """The trees that a warm start adds to."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        if schedule.rounds < self.n_estimators_:
            raise InputError(
                f"With warm_start, n_estimators cannot fall below the {self.n_estimators_} that "
                "the model has. Raise it, or set warm_start=False."
            )
        if self.ensemble_.link != loss.link or matched(self.ensemble_, self.data) is not self.data:
            raise InputError("warm_start needs the same kind of labels and facts as the last fit.")
        return self.ensemble_


def _trees_only(learn: Any, data: Dataset) -> Ensemble:
    return learn(data, None)[0]


def _hold_out(examples: Examples, loss: Loss, fraction: float, seed: int) -> np.ndarray:
    """That share of each class, but never all of one."""
    random, held = np.random.default_rng([seed, 1]), np.zeros(len(examples.y), bool)
    strata = np.zeros(len(held)) if loss.link == "identity" else examples.y
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        held[members[: min(math.ceil(fraction * len(members)), len(members) - 1)]] = True
    return held
