"""A weighted sum of spread-out evidence, as a scikit-learn classifier."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from scipy.special import logit, softmax
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Predicate, Rows
from graphstack.data.together import kept_together
from graphstack.errors import InputError, unknown
from graphstack.logic.rules import Leaf, Literal, Split
from graphstack.markup.text import shown
from graphstack.model import Ability, Written
from graphstack.models.checks import distinct_examples
from graphstack.models.documents import damaged, validated
from graphstack.models.linear import Floats
from graphstack.models.spread import wording
from graphstack.models.spread.cypher import SumScript
from graphstack.models.spread.evidence import Evidence, Reach, evidence_of, why_not
from graphstack.models.spread.learning import Sum, learn_sum
from graphstack.models.spread.terms import Term
from graphstack.models.written import SUREST, WrittenClassifier

TERMS_CITED, TERMS_AT_ONCE = 20, 64


class _Saved(BaseModel):
    """`deviations` has the standard deviation of each quantity among the training examples."""

    model_config = ConfigDict(allow_inf_nan=False)

    terms: list[Term] = Field(min_length=1)
    relations: list[Predicate]
    base: list[float]
    alone: float = Field(1.0, ge=0, le=1)
    weights: dict[Reach, list[list[float]]] = Field(min_length=1)
    deviations: dict[Reach, list[float]]


@dataclass(eq=False, repr=False)
class SpreadClassifier(WrittenClassifier):
    """A regularised sum of many small terms, which needs far fewer labels than trees do.

    Each term is a weight times a quantity: whether the example has a value, or how common that
    value is among its neighbours or the entities nearby. Numbers give their means in the same way.
    Which of these to use, the penalty and the confidence are chosen from the training labels. Where
    most entities have no label, their predicted classes also add to the weights.

    Parameters
    ----------
    data : Dataset
        The facts, and a target of two or more classes about single entities.
    random_state : int
        Seeds the folds on which the probabilities are calibrated.

    Attributes
    ----------
    weights_ : DataFrame
        A row for each quantity, with its usual value and a weight for each class.
    reaches_ : list
        Those in use, of "own", "neighbours" and "nearby".

    Examples
    --------
    >>> data = gs.read("cora")
    >>> X, y = data.examples()
    >>> model = gs.SpreadClassifier(data).fit(X[::20], y[::20])
    >>> model.score(X, y) > 0.78
    True
    """

    abilities = frozenset({"written", "cypher"})

    data: Dataset
    _: KW_ONLY
    random_state: Any = 0

    @property
    def weights_(self) -> pd.DataFrame:
        check_is_fitted(self)
        names = [wording.name(term, reach) for reach in self._sum.weights for term in self._terms]
        weights = np.vstack(list(self._sum.weights.values()))
        table = pd.DataFrame(weights, pd.Index(names, name="quantity"), self.classes_)
        usual = [each.usual + each.centre for each in self._terms] * len(self._sum.weights)
        table.insert(0, "usual", usual, allow_duplicates=True)
        return table

    @property
    def reaches_(self) -> list[Reach]:
        check_is_fitted(self)
        return list(self._sum.weights)

    def refusal(self, ability: Ability) -> str:
        return (
            f"The model is a sum of spread-out evidence, which does not offer {ability}. To learn "
            "trees, give run --no-spread (spread=False)."
        )

    def own_terms(self, labels: int) -> int | None:
        """How many terms are about the examples' type, or None if no sum can be learned."""
        if why_not(self.data, labels) or (evidence := evidence_of(self.data)) is None:
            return None
        return sum(each.type in self.data.target.types for each in evidence.terms)

    def _check_classes(self, classes: NDArray[Any]) -> None:
        if reason := why_not(self.data, 0):
            raise InputError(f"{reason} Choose another learner.")

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        first, weights = distinct_examples(rows, codes, weights)
        if reason := why_not(self.data, len(first)):
            raise InputError(f"{reason} Choose another learner.")
        evidence, type_name = evidence_of(self.data), self.data.target.types[0]
        assert evidence is not None
        nodes = evidence.nodes(type_name, rows[first])
        present, codes = np.unique(codes[first], return_inverse=True)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        others = np.setdiff1d(evidence.nodes(type_name), nodes)
        truth, sets = np.eye(len(present))[codes], kept_together(self.data, rows[first], codes)
        found = learn_sum(evidence, nodes, others, truth, weights, sets, seed)
        # A class whose examples all have no weight is never predicted.
        widen = np.eye(len(classes))[present]
        base = np.where(widen.any(axis=0), found.base @ widen, -2 * SUREST)
        self._sum = Sum(
            base, {reach: each @ widen for reach, each in found.weights.items()}, found.alone
        )
        self._deviations = {r: evidence.kept_columns(r, nodes).std(axis=0) for r in found.weights}
        self._terms, walked = list(evidence.terms), set(found.weights) != {"own"}
        self._relations = [self.data.tables[key].predicate for key in evidence.relations if walked]
        self._record_terms(np.log((weights @ widen[codes]).clip(1e-300)))

    def _record_terms(self, log_counts: Floats) -> None:
        """As tests, by which new data is matched. The base tells which class is the rarer."""
        gains = sum(each.max(axis=1) for each in self._strengths().values())
        home = self.data.target.types[0]
        tests = [term.literal(int(term.type != home)) for term in self._terms]
        tests += [
            Literal(each.name, tuple(range(1, 1 + len(each.types)))) for each in self._relations
        ]
        gains = np.append(gains, np.zeros(len(self._relations))).tolist()
        trees = tuple(
            Split((t,), Leaf(0.0), Leaf(0.0), g) for t, g in zip(tests, gains, strict=True)
        )
        if len(log_counts) == 2:
            self._adopt_rules(np.diff(log_counts), (trees,), "logistic")
        else:
            self._adopt_rules(log_counts, (trees, *[()] * (len(log_counts) - 1)), "softmax")

    def _strengths(self) -> dict[Reach, Floats]:
        """By how much one standard deviation of each quantity moves each class's score."""
        return {r: each * self._deviations[r][:, None] for r, each in self._sum.weights.items()}

    def _evidence(self, data: Dataset) -> Evidence:
        own = evidence_of(data) if data is self.data and self._taught is not None else None
        if own is not None and own.terms == self._terms:
            return own
        kept = data._own_cache.get("evidence")
        if kept is None or kept.terms is not self._terms:
            keys = tuple(each.key for each in self._relations)
            kept = data._own_cache["evidence"] = Evidence(data, self._terms, keys)
        return kept

    def _chances(self, data: Dataset, rows: Rows) -> Floats:
        evidence = self._evidence(data)
        nodes = evidence.nodes(self.ensemble_.target.types[0], rows)
        return softmax(self._sum.scores(evidence, nodes), axis=1)

    def written_rules(self, data: Dataset, rows: Rows) -> Iterator[Written]:
        """The classes take turns, each with the quantity that favours it the most."""
        evidence, reaches = self._evidence(self.adopt(data)), list(self._sum.weights)
        nodes = evidence.nodes(self.ensemble_.target.types[0], rows)
        strengths = np.vstack(list(self._strengths().values()))
        order, count = np.argsort(-strengths, axis=0, kind="stable"), len(self.classes_)
        ranked = [(i, c) for row in order for c, i in enumerate(row) if strengths[i, c] > 0]
        for start in range(0, len(ranked), TERMS_AT_ONCE):
            some = [(*divmod(i, len(self._terms)), c) for i, c in ranked[start:][:TERMS_AT_ONCE]]
            terms = np.array([term for _, term, _ in some])
            columns = [evidence.columns(reach, nodes, terms).T for reach in reaches]
            for place, (at, term, column) in enumerate(some):
                weight = self._sum.weights[reaches[at]][term, column] * (1 + (count == 2))
                pushed = columns[at][place] > self._deviations[reaches[at]][term] / 2
                text = wording.name(self._terms[term], reaches[at])
                heading = f"For {self._class_name(column)}"
                yield Written(
                    float(weight), text, heading, np.where(pushed, column, -1), (), column
                )

    def _class_name(self, column: int) -> str:
        if self.classes_.dtype == bool:
            return "not " * (1 - column) + shown(self.ensemble_.target.name)
        return shown(self.classes_[column])

    def written_note(self) -> str:
        score = "the log-odds of its class" if len(self.classes_) == 2 else "its class's score"
        return (
            f"Each weight is multiplied by how far its quantity is above the usual, and added to "
            f"{score}. A rule pushes the examples that are half a standard deviation above it."
        )

    def written_text(self, format: str) -> str:
        if format != "text":
            raise unknown("format of a sum of spread-out evidence", format, ["list", "text"])
        table = self.weights_
        table.loc["to start with"] = [np.nan, *self._sum.base]
        return str(table.to_csv(sep="\t"))

    def written_reasons(self, data: Dataset, row: Rows, column: int) -> tuple[float, list[Written]]:
        """Against several classes, a term's weight is compared with the mean of theirs.

        A rival counts by its mean share of the rivals' probability on the way from the base to the
        example's scores (Aumann and Shapley), so that the terms add up to the log-odds.
        """
        evidence, (base, weights, alone) = self._evidence(data), self._sum
        node = evidence.nodes(self.ensemble_.target.types[0], row[None])
        points, shares = np.polynomial.legendre.leggauss(128)
        way = base + np.outer((points + 1) / 2, self._sum.scores(evidence, node)[0] - base)
        way[:, column] = -np.inf
        contrast = np.eye(len(base))[column] - shares @ softmax(way, axis=1) / 2
        contrast *= alone if evidence.is_alone[node[0]] else 1
        found = []
        for reach, each in weights.items():
            (differences,) = evidence.columns(reach, node)
            values, start = differences * (each @ contrast), np.zeros((evidence.held.shape[0], 1))
            start[node] = 1
            nearness = evidence.spread(reach, start)[:, 0]
            for rank, at in enumerate(np.argsort(-abs(values))[: np.count_nonzero(values)]):
                term = self._terms[at]
                is_shown = rank < TERMS_CITED and (differences[at] > 0 or term.number is not None)
                facts = wording.cited(data, term, nearness) if is_shown else ()
                text = wording.statement(term, reach, differences[at])
                found.append(Written(float(values[at]), text, facts=facts))
        return float(logit(softmax(base)[column])), found

    def voting_script(self, *about: Any, own_graph: bool) -> SumScript:
        places = about[1]
        return SumScript(self.ensemble_.target, places, self._terms, self._relations, self._sum)

    def to_document(self) -> dict[str, Any]:
        saved = _Saved.model_construct(
            terms=self._terms,
            relations=self._relations,
            base=self._sum.base.tolist(),
            alone=self._sum.alone,
            weights={reach: each.tolist() for reach, each in self._sum.weights.items()},
            deviations={reach: each.tolist() for reach, each in self._deviations.items()},
        )
        return {**super().to_document(), "sum": saved.model_dump(mode="json")}

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        model, saved = super().from_document(document, data), validated(_Saved, document.get("sum"))
        used = {*saved.relations, *(each.predicate for each in saved.terms)}
        sound = (
            used <= set(model.ensemble_.predicates)
            and saved.weights.keys() == saved.deviations.keys()
        )
        sound = sound and all(each.fits(model.ensemble_.kinds) for each in saved.terms)
        sound &= {
            len(each) for part in (saved.weights, saved.deviations) for each in part.values()
        } == {len(saved.terms)}
        rows = [saved.base, *(row for each in saved.weights.values() for row in each)]
        if not sound or {*map(len, rows)} != {len(model.classes_)}:
            raise damaged("its terms, weights and classes do not agree")
        model._terms, model._relations = saved.terms, saved.relations
        model._sum = Sum(
            np.array(saved.base), {r: np.array(w) for r, w in saved.weights.items()}, saved.alone
        )
        model._deviations = {reach: np.array(each) for reach, each in saved.deviations.items()}
        return model
