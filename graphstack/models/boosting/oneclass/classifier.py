"""Ranking examples by how like some marked ones they are."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import partial
from operator import lt
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt
from scipy.special import expit
from sklearn.utils.metaestimators import available_if

from graphstack.data import Dataset, Rows
from graphstack.data.dataset import checked_dataset
from graphstack.data.marks import NOTHING_UNLABELLED, has_one_class, with_unmarked
from graphstack.data.rows import find_rows, unique_rows
from graphstack.data.screen import screened
from graphstack.data.timing import refuse_timed
from graphstack.engine.scores import leaves_of
from graphstack.errors import InputError, listing, unknown
from graphstack.logic.rules import Link, paths
from graphstack.models.boosting.estimator import BoostedTrees
from graphstack.models.boosting.losses import MAX_LOG_ODDS_STEP, Examples, Floats, Loss
from graphstack.models.boosting.oneclass.distance import learn_distance
from graphstack.models.boosting.search.grower import Shape
from graphstack.models.checks import check_number, distinct_examples
from graphstack.models.documents import damaged, validated
from graphstack.models.fallback import LazyFallbacks
from graphstack.models.rule_model import RuleClassifier
from graphstack.templates.voters import everyone

SIZES = {"boosting": (250, 2), "distance": (20, 4)}  # trees, and their depth
# Few marked examples bear no single best test, so each tree chooses among a few.
COLUMN_SHARE = 0.04
MOST_MARKED_KEPT = 500  # in a model file


@dataclass(frozen=True)
class PositiveUnlabelled:
    """The log loss of the marks, if `share` of the class is marked (Ward et al., 2009).

    So an unlabelled example that looks like the marked ones counts in part as one of the class.
    A score is the log-odds of the class less `offset`, which are those of any example.
    """

    share: float
    offset: float
    link: ClassVar[Link] = "logistic"
    max_step: ClassVar[float] = MAX_LOG_ODDS_STEP

    def start(self, examples: Examples) -> Floats:
        return np.zeros(1)

    def value(self, examples: Examples, scores: Floats) -> Floats:
        marked = self.share * expit(scores[:, 0] + self.offset)
        return -np.log(np.where(examples.y == 1, marked, 1 - marked).clip(1e-300))

    def slopes(self, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
        p, marked = expit(scores + self.offset), examples.y[:, None] == 1
        hidden = np.where(marked, 0.0, (1 - self.share) * p / (1 - self.share * p).clip(1e-12))
        return marked + hidden - p, p * (1 - p) * (1 - hidden)


class _Marked(BaseModel):
    marked_leaves: list[list[NonNegativeInt]]


@dataclass(eq=False, repr=False, kw_only=True)
class OneClassClassifier(RuleClassifier, BoostedTrees):
    """Ranks entities or pairs from some that are marked and others of which nothing is known.

    `decision_function` gives a score that is no probability: above 0, an example is more like the
    marked ones than like the unlabelled. The marked ones should be typical of their class.

    Parameters
    ----------
    data : Dataset
        The facts, and the target.
    method : {"boosting", "distance"}
        Boosting under a positive-unlabelled loss, or the relational distance of Khot, Natarajan
        and Shavlik (AAAI 2014), which ranks worse on public data.
    marked_share : float
        For boosting, a guess of how much of the class is marked. With 1, the unlabelled are
        negatives.
    n_estimators, max_depth : int, optional
        By default 250 trees of depth 2 for boosting, and 20 of depth 4 for the distance.
    node_size, learning_rate, min_samples_leaf, l2_regularization, splitter, random_state, n_jobs
        As in `RDNBoostClassifier`.
    early_stopping, validation_fraction, n_iter_no_change, warm_start
        The same, for boosting only.

    Attributes
    ----------
    classes_, n_estimators_, feature_importances_
    marked_leaves_ : ndarray
        For each of up to 500 distinct marked examples, its leaf in each tree.

    Examples
    --------
    >>> ill = [None, True, None, None] * 10
    >>> people = pd.DataFrame({"id": range(40), "smokes": [False, True] * 20, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill")
    >>> gs.OneClassClassifier(data).fit(*data.examples()).predict([2, 3]).tolist()
    [False, True]
    """

    abilities = frozenset({"cypher", "sql", "rank"})

    method: str = "boosting"
    marked_share: float = 0.7
    n_estimators: Any = None
    max_depth: Any = None
    learning_rate: float | str = 0.1
    l2_regularization: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from X, in which `y` is true for the marked, and false or missing for the rest.

        If all of X is marked, or there is no `y`, the dataset's other examples are the unlabelled.
        """
        marks = np.ones(len(X), bool) if y is None else _marks(y)
        rows, marks, weights = self._examples(X, marks, sample_weight)
        if not marks[weights > 0].any():
            raise InputError("No example is marked. Give some whose y is true.")
        if marks.all():
            others = self._others(rows)
            rows, marks = np.concatenate([rows, others]), np.append(marks, [False] * len(others))
            X, weights = self.data._frame(rows), np.append(weights, np.ones(len(others)))
        if marks[weights > 0].all():
            raise InputError(NOTHING_UNLABELLED)
        return super().fit(X, marks, weights)

    @available_if(lambda self: False)
    def predict_proba(self, X: Any, *, data: Dataset | None = None) -> Floats:
        """Not offered, since nothing says how common the class is."""
        raise NotImplementedError

    def decision_function(self, X: Any, *, data: Dataset | None = None) -> Floats:
        """Each example's score. `data` is another dataset with the same predicates."""
        return super().decision_function(X, data=data)

    def predict(self, X: Any, *, data: Dataset | None = None) -> NDArray[Any]:
        """Whether each example is more like the marked ones than like the unlabelled."""
        return self.decision_function(X, data=data) > 0

    @property
    def own_data(self) -> Dataset:
        return with_unmarked(super().own_data)

    def to_document(self) -> dict[str, Any]:
        return super().to_document() | {"marked_leaves": self.marked_leaves_.tolist()}

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        model, leaves = super().from_document(document, data), validated(_Marked, document)
        sizes = [len([*paths(tree)]) for tree in model.ensemble_.trees[0]]
        rows = leaves.marked_leaves
        if not rows or not all(len(row) == len(sizes) and all(map(lt, row, sizes)) for row in rows):
            raise damaged("the leaves of its marked examples are not those of its trees")
        model.data, model.marked_leaves_ = model.own_data, np.array(rows)
        return model

    def _settled(self) -> Self:
        """A copy in which the method has given the defaults."""
        if self.method not in list(SIZES):
            raise unknown("method of the one-class learner", str(self.method), SIZES)
        other, (trees, depth) = copy(self), SIZES[self.method]
        other.n_estimators = trees if self.n_estimators is None else self.n_estimators
        other.max_depth = depth if self.max_depth is None else self.max_depth
        return other

    def _check_settings(self) -> None:
        BoostedTrees._check_settings(self._settled())
        check_number("marked_share", self.marked_share, 0, 1, open_below=True)
        refuse_timed(checked_dataset(self.data), "the one-class learner")
        if self.method == "distance" and (self.early_stopping or self.warm_start):
            raise InputError("early_stopping and warm_start are for method='boosting'.")

    def _others(self, marked: Rows) -> Rows:
        """Every other entity, or every other pair that the dataset lists. No label is read."""
        rows = everyone(self.data)
        return rows[find_rows(rows, marked) < 0]

    def _shape(self, loss: Loss) -> Shape:
        share = COLUMN_SHARE if self.method == "boosting" else 1.0
        return super()._shape(loss)._replace(column_share=share)

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        # An example that is marked anywhere in X is marked.
        self._marked = unique_rows(rows[(codes == 1) & (weights > 0)])
        marks = (find_rows(rows, self._marked) >= 0).astype(np.float64)
        first, weights = distinct_examples(rows, marks, weights)
        examples, learner = Examples(rows[first], marks[first], weights), self._settled()
        if has_one_class(self.data):  # only beside the others can a column give the marks away
            learner.data = screened(with_unmarked(self.data))
        odds = np.divide(*np.bincount(examples.y.astype(np.intp), weights, 2)[::-1].clip(1e-300))
        loss = PositiveUnlabelled(self.marked_share, float(np.log(odds)))
        if self.method == "boosting":
            learner._boost(examples, loss)
            self.ensemble_, self.fallbacks_ = learner.ensemble_, learner.fallbacks_
        else:
            shape, schedule = learner._shape(loss), learner._schedule(None)
            learn = partial(learn_distance, examples=examples, shape=shape, schedule=schedule)
            self.ensemble_ = learn(learner.data)
            self.fallbacks_ = LazyFallbacks(
                self.ensemble_, learner.data, examples.rows, examples.y, learn
            )
        some = np.random.default_rng(0).permutation(self._marked)[:MOST_MARKED_KEPT]
        # Sorted, so that their order does not tell who is who.
        self.marked_leaves_ = np.unique(leaves_of(self.ensemble_, self.data, some), axis=0)


def _marks(y: Any) -> NDArray[np.bool_]:
    labels = np.asarray(y, dtype=object)
    stated = ~pd.isna(labels)
    found = set(labels[stated].tolist())
    if found <= {0, 1} or found <= {-1, 1}:
        return np.where(stated, labels, 0) == 1
    if len(found) > 1:
        raise InputError(
            f"y has the classes {listing(sorted(map(str, found)), 5)}, and does not say which is "
            "marked. Give true for the marked examples, as in y == 'fraud'."
        )
    return stated
