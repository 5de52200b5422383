"""FOIL and nFOIL: clauses that are learned one at a time."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, expit

from graphstack.data import Rows
from graphstack.engine.proof_kernels import Floats
from graphstack.logic.conditions import Condition
from graphstack.models.checks import check_number
from graphstack.models.rule_model import RuleClassifier
from graphstack.models.rulesets.candidates import (
    Candidates,
    Chosen,
    Examples,
    Flags,
    as_tree,
    coverage,
)
from graphstack.models.rulesets.estimator import SmallModel, positives

FOIL_ROUNDS, NFOIL_ROUNDS = 20, 10
LEAST_GAIN = 0.001  # nFOIL stops when a clause gains less than this share of the first likelihood
CHANCE = 1.0  # and each unit of a clause's price costs this much log-likelihood
LEAST_MARGIN = 0.01  # in log-odds


@dataclass(eq=False, repr=False, kw_only=True)
class _Clauses(RuleClassifier, SmallModel):
    max_rules: int = 25

    def _check_classes(self, classes: NDArray[Any]) -> None:
        self._refuse_many(classes)

    def _adopt_clauses(
        self, base: float, clauses: list[list[Condition]], weights: Floats, examples: Examples
    ) -> None:
        met, positive = coverage(self.data, clauses, examples.rows), positives(examples, "logistic")
        gains = met.var(axis=0) * weights**2
        trees = (
            as_tree(self.data, clause, float(weight), float(gain), examples.rows, positive)
            for clause, weight, gain in zip(clauses, weights, gains, strict=True)
        )
        self._adopt_rules([base], (tuple(trees),), "logistic")


@dataclass(eq=False, repr=False, kw_only=True)
class FOILClassifier(_Clauses):
    """Clauses that prove `classes_[1]`, learned by covering (Quinlan, Machine Learning, 1990).

    A clause grows by the condition, plain or negated, with the most gain: the positives that it
    keeps, times the rise in log2 of its precision. It stops when it covers no negative, or when it
    would take more bits than its positives do. Those are then set aside, and the next clause grows.

    An example is predicted to be `classes_[1]` exactly if some clause proves it. The weights only
    rank examples, by the precision of their clauses.

    Parameters
    ----------
    data : Dataset
        The facts, and a target of two classes.
    max_rules, max_conditions : int
        The most clauses, and the most conditions in one. A condition may have several literals.
    min_precision : float
        A clause is kept if at least this share of the examples that it adds are positive.
    min_samples_leaf : int
        The fewest positives that a clause must add.
    random_state
        One seed gives one model.

    Examples
    --------
    >>> birds = pd.DataFrame({"id": range(40), "wings": [True, False] * 20})
    >>> birds["heavy"] = birds.id < 12
    >>> birds["flies"] = birds.wings & ~birds.heavy
    >>> data = gs.from_tables({"birds": birds}, target="birds.flies")
    >>> print(gs.FOILClassifier(data).fit(*data.examples()).rules()[0].prolog)
    flies(Birds) :- wings(Birds, yes), heavy(Birds, no).
    """

    abilities = SmallModel.abilities | {"prove"}

    max_conditions: int = 6
    min_precision: float = 0.8

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("min_precision", self.min_precision, 0.5, 1, open_below=True)

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        examples = self._examples_of(rows, codes, weights, "logistic")
        candidates = self._candidates(examples, "logistic", FOIL_ROUNDS)
        amounts, found = candidates.examples.by_class(), list[Chosen]()
        left = np.ones(len(amounts), bool)
        while len(found) < self.max_rules and (clause := self._clause(candidates, amounts, left)):
            found.append(clause)
            left &= ~(candidates.covered(clause) & (amounts[:, 1] > 0))
        clauses = [
            [candidates.conditions[place] for place in each]
            for each in _needed(candidates, found, amounts[:, 1] > 0)
        ]
        met, amounts = coverage(self.data, clauses, examples.rows), examples.by_class()
        base = min(_log_odds(~met.any(axis=1) @ amounts), -LEAST_MARGIN)
        proved = np.maximum(_log_odds(met.T @ amounts), LEAST_MARGIN)
        self._adopt_clauses(base, clauses, proved - base, examples)

    def _clause(self, candidates: Candidates, amounts: Floats, left: Flags) -> Chosen:
        """The next clause, or none. `left` are all negatives and the positives not yet proved."""
        clause, members = Chosen(), left
        counted = np.column_stack([amounts, amounts > 0])
        literal_bits = 1 + np.log2(len(candidates.conditions) or 1)
        while len(clause) < self.max_conditions and candidates.conditions:
            wrong, right = members @ amounts
            if not right or (clause and not wrong):
                break
            negative, positive, _, count = candidates.sums(members, counted).clip(1e-12).T
            gains = positive * np.log2(positive / (positive + negative) * (right + wrong) / right)
            affordable = (len(clause) + 1) * literal_bits <= _bits(left.sum(), count)
            # A clause that is then pure is worth its bits, however few the examples.
            usable = (count > self.min_samples_leaf - 0.5) & (
                affordable | (negative < 1e-4 * right)
            )
            best = int(np.argmax(gains * usable * np.exp(-0.01 * candidates.prices)))
            narrower = members & candidates.covered((best,))
            if not usable[best] or gains[best] <= 0 or (narrower == members).all():
                break
            clause, members = (*clause, best), narrower
        for place in reversed(clause):  # a condition that was needed early may not be any more
            shorter = tuple(each for each in clause if each != place)
            wider = left & candidates.covered(shorter)
            if shorter and _precision(wider @ amounts) >= _precision(members @ amounts):
                clause, members = shorter, wider
        return clause if _precision(members @ amounts) >= self.min_precision else ()


@dataclass(eq=False, repr=False, kw_only=True)
class NFOILClassifier(_Clauses):
    """Clauses as the features of naive Bayes (Landwehr, Kersting and De Raedt, AAAI 2005).

    Each new clause is the one that most raises the conditional likelihood of the whole model, and
    no example is set aside. The probabilities are those of `BernoulliNB(alpha=1)` on the clauses.

    Parameters
    ----------
    data : Dataset
        The facts, and a target of two classes.
    max_rules, max_conditions : int
        The most clauses, and the most conditions in one. A condition may have several literals.
    min_samples_leaf : int
        The fewest training examples that a clause may cover.
    random_state
        One seed gives one model.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(20), "smokes": [False, True] * 10})
    >>> data = gs.from_tables({"people": people.assign(ill=people.smokes)}, target="people.ill")
    >>> gs.NFOILClassifier(data).fit(*data.examples()).predict([0, 1]).tolist()
    [False, True]
    """

    max_conditions: int = 3

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        examples = self._examples_of(rows, codes, weights, "logistic")
        candidates = self._candidates(examples, "logistic", NFOIL_ROUNDS)
        clauses = [
            [candidates.conditions[place] for place in each] for each in self._search(candidates)
        ]
        amounts = examples.by_class()
        totals, met = amounts.sum(axis=0), coverage(self.data, clauses, examples.rows)
        if_met, if_not = _evidence(met.T @ amounts, totals)
        base = np.log(totals[1] / totals[0]) + if_not.sum()
        self._adopt_clauses(base, clauses, if_met - if_not, examples)

    def _search(self, candidates: Candidates) -> list[Chosen]:
        amounts, found = candidates.examples.by_class(), list[Chosen]()
        totals, weights = amounts.sum(axis=0), amounts.sum(axis=1)
        scores = np.full(len(amounts), np.log(totals[1] / totals[0]))

        def loss(scores: Floats) -> float:
            return float(weights @ np.logaddexp(0, scores) - amounts[:, 1] @ scores)

        unit, least = weights.min(), LEAST_GAIN * loss(scores)
        while len(found) < self.max_rules:
            said = expit(scores)
            slopes = [amounts[:, 1] - weights * said, weights * said * (1 - said)]
            columns = np.column_stack([amounts, *slopes])
            _, clause = candidates.best_rule(
                columns,
                partial(_promise, columns.sum(axis=0), unit),
                longest=int(self.max_conditions),
                least=int(self.min_samples_leaf),
                width=2,
            )
            met = candidates.covered(clause)
            after = scores + np.where(met, *_evidence(met @ amounts, totals))
            price = CHANCE * unit * candidates.prices[list(clause)].sum()
            if not clause or loss(scores) - loss(after) < max(least, price):
                break
            found, scores = [*found, clause], after
        return found


def _promise(whole: Floats, unit: float, sums: Floats, prices: Floats) -> Floats:
    """The rise in conditional log-likelihood with each clause, less its price.

    The examples on either side of a clause all move by one step. Taking each side's examples to
    share one probability gives the rise from their sums alone.
    """
    rise = -CHANCE * unit * prices
    steps = _evidence(sums[:, :2], whole[:2])
    for side, step in zip((sums, whole - sums), steps, strict=True):
        total = np.maximum(side[:, 0] + side[:, 1], 1e-12)
        said = ((side[:, 1] - side[:, 2]) / total).clip(1e-9, 1 - 1e-9)
        # Examples that the model is sure of bend the loss less than their mean probability would.
        share = (side[:, 3] / (total * said * (1 - said))).clip(0, 1)
        bend = np.log1p(said * np.expm1(step)) - said * step
        rise = rise + side[:, 2] * step - share * total * bend
    return rise


def _evidence(met: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Naive Bayes' log likelihood ratio if a clause is met, and if it is not."""
    likelihoods = (met.clip(0, totals) + 1) / (totals + 2)
    return np.log(likelihoods) @ [-1, 1], np.log1p(-likelihoods) @ [-1, 1]


def _log_odds(counts: Floats) -> Any:
    return np.log(counts + 1) @ [-1, 1]


def _precision(counts: Floats) -> float:
    return float(counts[1] / (counts.sum() or 1.0))


def _bits(examples: int, positives: Floats) -> Floats:
    """What it takes to list so many of the examples."""
    positives = positives.clip(0, examples)
    ways = -betaln(examples - positives + 1, positives + 1) - np.log(examples + 1)
    return np.log2(examples) + ways / np.log(2)


def _needed(candidates: Candidates, clauses: list[Chosen], positive: Flags) -> list[Chosen]:
    """The clauses, less those whose positives the others prove too."""
    proved = {clause: candidates.covered(clause) & positive for clause in clauses}
    for clause in clauses:
        others = [each for other, each in proved.items() if other != clause]
        if others and not (proved[clause] & ~np.any(others, axis=0)).any():
            del proved[clause]
    return list(proved)
