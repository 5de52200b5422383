"""Stacked RDN-Boost as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset
from graphstack.model import Model, Outputs, log_odds
from graphstack.models.checks import class_codes, refuse_one_class
from graphstack.models.stacking.stacker import Stacker


def _ranks(model: Any) -> bool:
    return isinstance(model.estimator, Model) and model.estimator.can("rank")


@dataclass(eq=False, repr=False, kw_only=True)
class StackedClassifier(ClassifierMixin, Stacker):
    """Levels of boosted relational trees, each learning from the votes of the level below.

    A template says which entities vote for an example. Their predictions, made out of fold,
    become predicates for the next level (Kou and Cohen, SDM 2007).

    Parameters
    ----------
    estimator : estimator
        Level 0, an `RDNBoostClassifier` or `MLNBoostClassifier`. Its dataset is used.
    templates : str or list of str, optional
        Names such as "adjacent" and "depth:2", or `.cypher` files, which need `graph`. By default
        they are chosen from the training examples.
    iterations : int, optional
        How many times to stack. By default levels are added while each is clearly better on the
        training folds. From level 2 on, they also read the facts and the neighbours' votes.
    folds : int or splitter, optional
        A number or a scikit-learn splitter. By default five, or fewer for few examples.
    variant : {"default", "paper"}
        "default" for soft votes, or "paper" for Algorithm 1 of Yan, Dhami and Natarajan: two
        classes, hard votes, and by default "adjacent", one iteration and three folds.
    use_labels : bool
        Add a last level at which training examples vote with their labels. The paper's variant
        never does.
    spread : bool
        With up to 1,000 labels, let a `SpreadClassifier` take the place of all levels, as the
        training folds decide. It is not tried if `templates`, `iterations` or
        `final_estimator` is given, or if the estimator has costs, class weights or advice.
    final_estimator : estimator, optional
        The estimator of the upper levels. By default it is `estimator`, with shallow trees and
        small steps unless the variant is the paper's.
    graph : Graph, optional
        Find the voters in this Neo4j, which must hold the dataset. Nothing is stored.
    random_state
        Seeds the folds.
    n_jobs : int, optional
        Threads. Each learns a fold; on millions of facts they share one, to save memory.

    Attributes
    ----------
    classes_, templates_, feature_importances_
    levels_
        Each has an `index`, a fitted `estimator`, its `predicates` and `uses_labels`.

    Examples
    --------
    >>> import networkx as nx
    >>> data = gs.read(nx.karate_club_graph(), target="club")
    >>> base = gs.RDNBoostClassifier(data)
    >>> model = gs.StackedClassifier(base, templates="adjacent", iterations=1)
    >>> [level.uses_labels for level in model.fit(*data.examples()).levels_]
    [False, False, True]
    """

    variant: str = "default"
    spread: bool = True

    @property
    def classes_(self) -> NDArray[Any]:
        check_is_fitted(self)
        assert self._classes is not None
        return self._classes

    @available_if(lambda self: not _ranks(self))
    def predict_proba(
        self, X: Any, *, data: Dataset | None = None, level: int | None = None
    ) -> Outputs:
        """A column for each of `classes_`, from the last level or from `level`.

        `data` is another dataset with the same predicates.
        """
        return self._outputs(X, data, level)

    @available_if(_ranks)
    def decision_function(self, X: Any, *, data: Dataset | None = None) -> Outputs:
        """In place of `predict_proba`, the scores of a `OneClassClassifier`."""
        return log_odds(self._outputs(X, data, None))

    def predict(
        self, X: Any, *, data: Dataset | None = None, level: int | None = None
    ) -> NDArray[Any]:
        """The most probable class of each example, unless a run gave the model a threshold."""
        chosen = self.decide(self._outputs(X, data, level))
        return self.classes_[chosen]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, in which a sampled negative counts for the pairs that it stands for."""
        return super().score(X, y, self.data.weights(X) if sample_weight is None else sample_weight)

    def _labels(self, y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        classes, codes = class_codes(y)
        refuse_one_class(classes)
        return classes[codes], classes
