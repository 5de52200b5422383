"""What boosting minimises. Scores have a row for each example and a column for each output."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from graphstack.data import Rows
from graphstack.logic.rules import Link

Floats = NDArray[np.float64]

# A Newton step on the log-odds is unbounded where the model is sure and wrong.
MAX_LOG_ODDS_STEP = 2.0


class Examples(NamedTuple):
    """`y` is a class's index or a number. `advice` is rules for the label less those against."""

    rows: Rows
    y: Floats
    weights: Floats
    advice: Floats | None = None

    def take(self, chosen: NDArray[Any]) -> "Examples":
        advice = None if self.advice is None else self.advice[chosen]
        return Examples(self.rows[chosen], self.y[chosen], self.weights[chosen], advice)


class Loss(Protocol):
    link: ClassVar[Link]
    max_step: ClassVar[float]

    def start(self, examples: Examples) -> Floats:
        """A good constant score for each output."""

    def value(self, examples: Examples, scores: Floats) -> Floats:
        """The loss of each example, unweighted."""

    def slopes(self, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
        """The negative gradient of `value`, and the curvature that a step divides it by."""


@dataclass(frozen=True)
class Logistic:
    """Log loss with the soft margin of Yang et al. (ICDM 2014).

    The wrong label's odds are multiplied by e to its cost, which is the log loss of a score moved
    that far towards the wrong label. With costs of zero it is plain log loss.
    """

    cost_false_negative: float = 0.0
    cost_false_positive: float = 0.0
    link: ClassVar[Link] = "logistic"
    max_step: ClassVar[float] = MAX_LOG_ODDS_STEP

    def start(self, examples: Examples) -> Floats:
        # Setting the gradient to zero gives a quadratic in the odds.
        positive, negative = np.bincount(examples.y.astype(np.intp), examples.weights)[::-1]
        square = negative * math.exp(self.cost_false_positive - self.cost_false_negative)
        linear = (negative - positive) * math.exp(self.cost_false_positive)
        root = math.sqrt(linear**2 + 4 * square * positive)
        odds = 2 * positive / (linear + root) if linear > 0 else (root - linear) / (2 * square)
        return np.array([math.log(odds)])

    def value(self, examples: Examples, scores: Floats) -> Floats:
        moved = self._moved(examples.y, scores)[:, 0]
        wrong = moved * (1 - 2 * examples.y)
        return np.maximum(wrong, 0) + np.log1p(np.exp(-np.abs(wrong)))

    def slopes(self, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
        # scipy's expit differs in the last bit, which would break ties between splits another way.
        p = 1 / (1 + np.exp(-np.maximum(self._moved(examples.y, scores), -700)))
        return examples.y[:, None] - p, p * (1 - p)

    def _moved(self, y: Floats, scores: Floats) -> Floats:
        if not (self.cost_false_negative or self.cost_false_positive):
            return scores
        margins = np.where(y == 1, -self.cost_false_negative, self.cost_false_positive)
        return scores + margins[:, None]


@dataclass(frozen=True)
class Advised:
    """The data's loss mixed with advice (Odom et al., AAAI 2015).

    As there, advice pulls on an example by the number of rules for it less the number against.
    Here the pull is that of a log loss, so it fades as the model agrees and scores stay finite.
    """

    data: Logistic
    weight: float
    link: ClassVar[Link] = "logistic"
    max_step: ClassVar[float] = MAX_LOG_ODDS_STEP

    def start(self, examples: Examples) -> Floats:
        return self.data.start(examples)

    def value(self, examples: Examples, scores: Floats) -> Floats:
        advised, pull = self._as_labels(examples)
        own = (1 - self.weight) * self.data.value(examples, scores)
        return own + pull * Logistic().value(advised, scores)

    def slopes(self, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
        advised, pull = self._as_labels(examples)
        own, theirs = self.data.slopes(examples, scores), Logistic().slopes(advised, scores)
        gradient, curvature = (1 - self.weight) * np.array(own) + pull[:, None] * np.array(theirs)
        return gradient, curvature

    def _as_labels(self, examples: Examples) -> tuple[Examples, Floats]:
        advice = np.zeros(len(examples.y)) if examples.advice is None else examples.advice
        return examples._replace(y=(advice > 0).astype(np.float64)), self.weight * np.abs(advice)


@dataclass(frozen=True)
class Softmax:
    """Log loss over several classes."""

    classes: int
    link: ClassVar[Link] = "softmax"
    max_step: ClassVar[float] = MAX_LOG_ODDS_STEP

    def start(self, examples: Examples) -> Floats:
        totals = np.bincount(examples.y.astype(np.intp), examples.weights, self.classes)
        return np.log(np.maximum(totals / totals.sum(), 1e-9))

    def value(self, examples: Examples, scores: Floats) -> Floats:
        true = scores[np.arange(len(scores)), examples.y.astype(np.intp)]
        most = scores.max(axis=1)
        return most - true + np.log(np.exp(scores - most[:, None]).sum(axis=1))

    def slopes(self, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
        p = softmax(scores, axis=1)
        # All classes step at once, so each goes a little less far (Friedman, 2001).
        curvature = p * (1 - p) * (self.classes / (self.classes - 1))
        return (examples.y[:, None] == np.arange(self.classes)) - p, curvature


@dataclass(frozen=True)
class Squared:
    """Half the squared error."""

    link: ClassVar[Link] = "identity"
    max_step: ClassVar[float] = math.inf

    def start(self, examples: Examples) -> Floats:
        return np.array([np.average(examples.y, weights=examples.weights)])

    def value(self, examples: Examples, scores: Floats) -> Floats:
        return (examples.y - scores[:, 0]) ** 2 / 2

    def slopes(self, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
        return examples.y[:, None] - scores, np.ones_like(scores)


@dataclass(frozen=True)
class Huber:
    """Squared error up to `delta` and absolute error beyond.

    With no `delta`, it is twice the median error of the moment: 1.345 robust standard deviations.
    """

    delta: float | None = None
    link: ClassVar[Link] = "identity"
    max_step: ClassVar[float] = math.inf

    def start(self, examples: Examples) -> Floats:
        return np.quantile(examples.y, [0.5], weights=examples.weights, method="inverted_cdf")

    def value(self, examples: Examples, scores: Floats) -> Floats:
        errors = np.abs(examples.y - scores[:, 0])
        near = np.minimum(errors, self._delta(errors))
        return near * (errors - near / 2)

    def slopes(self, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
        # The true curvature is zero far out; this one, of reweighted least squares, is safe.
        errors = examples.y[:, None] - scores
        delta = self._delta(np.abs(errors))
        curvature = delta / np.maximum(np.abs(errors), delta)
        return errors * curvature, curvature

    def _delta(self, errors: Floats) -> float:
        return self.delta or 2 * float(np.median(errors) or errors.mean() or 1.0)


@dataclass(frozen=True)
class Absolute:
    """Absolute error, whose best prediction is the median."""

    link: ClassVar[Link] = "identity"
    max_step: ClassVar[float] = math.inf

    def start(self, examples: Examples) -> Floats:
        return Huber().start(examples)

    def value(self, examples: Examples, scores: Floats) -> Floats:
        return np.abs(examples.y - scores[:, 0])

    def slopes(self, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
        # The curvature is twice the density of errors at 0: for Laplace's, one over their mean.
        # Both slopes are multiplied by that mean, so that the L2 penalty counts examples.
        errors = examples.y[:, None] - scores
        scale = np.average(np.abs(errors[:, 0]), weights=examples.weights)
        return scale * np.sign(errors), np.ones_like(scores)
