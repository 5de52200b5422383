"""Choosing a few rules jointly.

A rule's gain is the fall in loss that a Newton step promises when all other weights move too. Rules
are added by that gain until there are too many, the least useful are dropped, and then each is in
turn taken out and offered the chance of a better one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphstack.engine.proof_kernels import Floats
from graphstack.logic.rules import Link
from graphstack.models.linear import Linear, fit_linear, losses, outputs
from graphstack.models.rulesets.candidates import Candidates, Chosen, Examples, Flags

# A unit of price costs so many times the gain of chance, and this share of the rule's own gain.
CHANCE, SHARE = 1.0, 0.1
# A near copy of a rule gains by sharing its penalty. So much of a rule's pull must be its own.
LEAST_NEW = 0.25
BEAM, PASSES = 3, 2
SOLVED = 1e-3  # of the variance of amounts; what is left below this share is not worth a rule
# Penalties on the weights. While rules for classes are chosen it is this many times the root of the
# number of examples, which favours rules that many meet.
CHOOSING_L2, FINAL_L2, AMOUNTS_L2 = 1 / 3, 0.5, 0.01


class Term(NamedTuple):
    """A rule, and the output to whose score it adds."""

    rule: Chosen
    output: int


class Table(NamedTuple):
    """The examples, with those merged that meet the same rules. `which` is each example's row."""

    met: Floats
    truth: Floats
    weights: Floats
    which: np.ndarray

    @classmethod
    def of(cls, met: Flags, examples: Examples) -> "Table":
        which = np.zeros(len(met), np.int64)
        for start in range(0, met.shape[1], 24):
            some = met[:, start : start + 24]
            which = pd.factorize((which << 24) + some @ (1 << np.arange(some.shape[1])))[0]
        weights = np.bincount(which, examples.weights).astype(np.float64)
        sums = [np.bincount(which, each * examples.weights) for each in examples.truth.T]
        patterns = np.empty((len(weights), met.shape[1]))
        patterns[which] = met
        return cls(patterns, np.transpose(sums / weights), weights, which)

    def fit(self, link: Link, places: Sequence[int], l2: float, tolerance: float = 1e-8) -> Linear:
        """The weights of the first rules, each of which adds to the output at its place."""
        used = np.eye(self.truth.shape[1], dtype=bool)[list(places)]
        options = {"weights": self.weights, "l2": l2, "used": used, "tolerance": tolerance}
        return fit_linear(self.met[:, : len(used)], self.truth, link, **options)  # type: ignore[arg-type]


class _Fit:
    """Some terms with their best weights, and the slopes of the loss there."""

    def __init__(self, candidates: Candidates, link: Link, terms: list[Term]) -> None:
        self.terms, self._candidates = terms, candidates
        caution = CHOOSING_L2 * float(candidates.examples.weights.sum()) ** 0.5
        self._l2 = AMOUNTS_L2 if link == "identity" else caution
        examples, places = candidates.examples, [each.output for each in terms]
        self._met = np.ones((len(examples.rows), 1 + len(terms)))
        for place, term in enumerate(terms):
            self._met[:, 1 + place] = candidates.covered(term.rule)
        table = Table.of(self._met[:, 1:] > 0, examples)
        model = table.fit(link, places, self._l2, tolerance=1e-4)
        self._weights = model.coefficients.sum(axis=1)
        scores = model.scores(table.met)[table.which]
        said, weights = outputs(link, scores), examples.weights[:, None]
        self._gradients = (examples.truth - said) * weights
        self._curvatures = weights * (1.0 if link == "identity" else said * (1 - said) + 1e-9)
        penalty = self._l2 * self._weights @ self._weights
        self.deviance = 2 * examples.weights @ losses(link, examples.truth, scores) + penalty
        least = examples.weights.min()
        least *= SOLVED * examples.truth.var() + 1e-300 if link == "identity" else 1.0
        self.noise = max((self._gradients**2).sum() / self._curvatures.sum(), least)

    def worth(self, gain: Floats, price: Floats) -> Floats:
        return gain / self.noise * np.exp(-SHARE * price) - CHANCE * price

    def gains(self) -> Floats:
        """By how much the deviance would rise without each term."""
        found = np.zeros(len(self.terms))
        for output in {each.output for each in self.terms}:
            own, _, hessian = self._block(output)
            found[own] = self._weights[own] ** 2 / self._inverse(hessian).diagonal()[1:]
        return found

    def worths(self) -> Floats:
        prices = [self._candidates.prices[list(each.rule)].sum() for each in self.terms]
        return self.worth(self.gains(), np.array(prices))

    def best(self, without: int | None = None, **limits: Any) -> tuple[float, Term]:
        """The best term to add, or to put in the place of one, and its worth."""
        if without is not None:
            return self._best_for(self.terms[without].output, without, 1, limits)
        every = range(self._gradients.shape[1])
        width = BEAM if len(every) == 1 else 1
        return max(self._best_for(output, None, width, limits) for output in every)

    def _best_for(
        self, output: int, without: int | None, width: int, limits: dict[str, Any]
    ) -> tuple[float, Term]:
        _, columns, hessian = self._block(output, without)
        g, h = self._gradients[:, output], self._curvatures[:, output]
        inverse, weighed, starts = self._inverse(hessian), columns * h[:, None], [Chosen()]
        if without is not None:
            # The other weights take over what they can of the term, and the rest is gradient.
            gone, rule = self._met[:, 1 + without], self.terms[without].rule
            g = g + self._weights[without] * (h * gone - weighed @ (inverse @ (gone @ weighed)))
            starts = [rule[:place] + rule[place + 1 :] for place in range(len(rule))]
        held_back = np.linalg.lstsq(hessian, g @ columns, rcond=1e-9)[0]

        def worth(sums: Floats, prices: Floats) -> Floats:
            gradient, mixed = sums[:, 0], sums[:, 1:]
            curvature = mixed[:, 0] - ((mixed @ inverse) * mixed).sum(axis=1)
            pull = np.minimum(abs(gradient), abs(gradient - mixed @ held_back) / LEAST_NEW)
            return self.worth(pull**2 / (curvature.clip(1e-4 * mixed[:, 0]) + self._l2), prices)

        amounts = np.column_stack([g, weighed])
        found = self._candidates.best_rule(amounts, worth, starts=starts, width=width, **limits)
        return found.worth, Term(found.rule, output)

    def _block(self, output: int, without: int | None = None) -> tuple[list[int], Floats, Floats]:
        """The output's terms; their columns after one of ones; and their Hessian."""
        own = [i for i, each in enumerate(self.terms) if each.output == output and i != without]
        columns = self._met[:, [0, *(1 + place for place in own)]]
        hessian = columns.T @ (columns * self._curvatures[:, [output]])
        return own, columns, hessian

    def _inverse(self, hessian: Floats) -> Any:
        return np.linalg.inv(hessian + np.diag([0, *[self._l2] * (len(hessian) - 1)]))


def select(
    candidates: Candidates, link: Link, most: int, **limits: Any
) -> tuple[list[Term], Floats]:
    """At most `most` terms and the gain of each, the most useful first.

    `limits` are those of `Candidates.best_rule`.
    """

    def refit(terms: list[Term]) -> _Fit:
        return _Fit(candidates, link, terms)

    def without_worst(fit: _Fit) -> _Fit:
        worst = int(fit.worths().argmin())
        return refit(fit.terms[:worst] + fit.terms[worst + 1 :])

    fit = refit([])
    while len(fit.terms) < most + most // 3:
        worth, term = fit.best(**limits)
        if worth <= 0 or term in fit.terms:
            break
        fit = refit([*fit.terms, term])
    for _ in range(PASSES):
        while len(fit.terms) > most:
            fit = without_worst(fit)
        before = fit
        for place in range(len(fit.terms)):
            worth, term = fit.best(place, **limits)
            if {*term.rule} != {*fit.terms[place].rule} and worth > fit.worths()[place]:
                other = refit([*fit.terms[:place], term, *fit.terms[place + 1 :]])
                # The promise of a Newton step is checked against the loss itself.
                gain = fit.gains()[place] + fit.deviance - other.deviance
                price = candidates.prices[list(term.rule)].sum()
                fit = other if fit.worth(gain, price) > fit.worths()[place] else fit
        if fit is before:
            break
    while fit.terms and fit.worths().min() <= 0:
        fit = without_worst(fit)
    gains, ordered = dict(zip(fit.terms, fit.gains(), strict=True)), list[Term]()
    while fit.terms:
        ordered.insert(0, fit.terms[int(fit.worths().argmin())])
        fit = without_worst(fit)
    return ordered, np.array([gains[each] for each in ordered])
