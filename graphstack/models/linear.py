"""A sparse linear model over columns, for every family whose score is a weighted sum.

`fit_linear` minimises, over the intercept b and the coefficients w,

    sum_i weight_i * loss(y_i, offset_i + b + x_i . w)  +  sum_j l1_j |w_j| + l2_j w_j^2 / 2

The loss is the negative log-likelihood of the link, or half the squared error. So `l2` is one over
the variance of a Gaussian prior, and one over scikit-learn's `C`. scikit-learn itself takes neither
offsets nor a penalty for each column.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logsumexp, softmax

from graphstack.errors import GraphstackError
from graphstack.logic.rules import Link

Floats = NDArray[np.float64]

MAX_ITERATIONS = 20_000


class Linear(NamedTuple):
    """An intercept for each output, and a row of `coefficients` for each column."""

    intercept: Floats
    coefficients: Floats

    def scores(self, columns: Any) -> Floats:
        """A row for each example and a column for each output, before the link and any offset."""
        return np.asarray(columns @ self.coefficients) + self.intercept


def outputs(link: Link, scores: Floats) -> Floats:
    """Probabilities, or for "identity" the scores themselves."""
    if link == "identity":
        return scores
    return expit(scores) if link == "logistic" else softmax(scores, axis=1)


def losses(link: Link, truth: Floats, scores: Floats) -> Floats:
    """Each example's loss. Its gradient by the scores is `outputs(link, scores) - truth`."""
    if link == "identity":
        return ((scores - truth) ** 2).sum(axis=1) / 2
    if link == "logistic":
        return (np.logaddexp(0, scores) - truth * scores).sum(axis=1)
    return logsumexp(scores, axis=1) - (truth * scores).sum(axis=1)


def _judged(
    link: Link, truth: Floats, scores: Floats, groups: NDArray[np.intp] | None
) -> tuple[Floats, Floats]:
    """The outputs and the losses."""
    if groups is None:
        return outputs(link, scores), losses(link, truth, scores)
    sizes = np.diff(groups, append=len(scores))
    logs = scores - np.maximum.reduceat(scores, groups).repeat(sizes, axis=0)
    logs -= np.log(np.add.reduceat(np.exp(logs), groups)).repeat(sizes, axis=0)
    return np.exp(logs), -(truth * logs).sum(axis=1)


def as_truth(link: Link, y: ArrayLike) -> Floats:
    """Labels as a perfect model's outputs. For "softmax", class numbers become one-hot rows."""
    given = np.asarray(y, np.float64)
    if given.ndim == 2:
        return given
    return np.eye(int(given.max()) + 1)[given.astype(int)] if link == "softmax" else given[:, None]


def fit_linear(
    columns: Any,
    y: ArrayLike,
    link: Link,
    *,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    l1: ArrayLike = 0.0,
    l2: ArrayLike = 1.0,
    intercept: bool = True,
    used: ArrayLike = True,
    start: Linear | None = None,
    tolerance: float = 1e-8,
    groups: NDArray[np.intp] | None = None,
) -> Linear:
    """The best coefficients of `columns`, a numpy array or a scipy sparse matrix.

    `y` has class numbers, probabilities or amounts. `l1` and `l2` are one number, or one for each
    column; the intercept has no penalty. A coefficient that `l1` removes is exactly 0, and so is
    one that is not `used`. `start` is a nearby solution, and `tolerance` bounds the mean gradient
    by each standardised column.

    `groups` has the first row of each run of rows among which exactly one is true. The softmax is
    then over the rows of a run, as in ranking; `y` is a column, and a run's rows weigh the same.
    """
    if sparse.issparse(columns):
        columns = sparse.csr_array(columns, dtype=np.float64)
    else:
        columns = np.asarray(columns, np.float64)
    truth = as_truth(link, y)
    (count, width), n_outputs = columns.shape, truth.shape[1]
    weights = np.ones(count) if weights is None else np.asarray(weights, np.float64)
    shift = 0.0 if offset is None else np.asarray(offset, np.float64).reshape(count, -1)
    total = weights.sum()
    shares = weights / total
    lasso, ridge = (np.broadcast_to(np.divide(each, total), width)[:, None] for each in (l1, l2))

    # The optimiser sees standardised columns and amounts, which changes only its speed.
    centre = columns.T @ shares if intercept else np.zeros(width)
    spread = np.sqrt(np.maximum((columns**2).T @ shares - centre**2, 0)[:, None] + ridge)
    spread[spread == 0] = 1
    level, unit = np.zeros(n_outputs), 1.0
    if link == "identity":
        level = shares @ (truth - shift) if intercept else level
        unit = float(np.sqrt(shares @ (truth - shift - level) ** 2).max()) or 1.0
    # Under L1 a coefficient is a positive part less a negative one, and the penalty is smooth.
    signs = np.array([1.0, -1.0] if lasso.any() else [1.0])[:, None, None]
    stretch = np.multiply(used, unit / spread)

    def unpack(point: Floats) -> tuple[Linear, Floats]:
        halves = point[n_outputs:].reshape(len(signs), width, n_outputs) * stretch
        coefficients = (signs * halves).sum(axis=0)
        base = level + point[:n_outputs] * unit - centre @ coefficients
        return Linear(base, coefficients), halves

    def objective(point: Floats) -> tuple[float, Floats]:
        model, halves = unpack(point)
        scores = model.scores(columns) + shift
        said, lost = _judged(link, truth, scores, groups)
        errors = (said - truth) * shares[:, None]
        by_base = errors.sum(axis=0) * intercept
        by_column = columns.T @ errors - np.outer(centre, by_base) + ridge * model.coefficients
        penalty = (lasso * halves).sum() + (ridge * model.coefficients**2).sum() / 2
        gradient = np.append(by_base, (signs * by_column + lasso) * stretch / unit)
        return (shares @ lost + penalty) / unit**2, gradient / unit

    point = np.zeros(n_outputs * (1 + len(signs) * width))
    lowest = np.full(len(point), -np.inf)
    if lasso.any():
        lowest[n_outputs:] = 0
    if start is not None:
        base = (start.intercept + centre @ start.coefficients - level) * intercept
        point = np.maximum(np.append(base, signs * start.coefficients * spread) / unit, lowest)
    found = minimize(
        objective,
        point,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lowest, np.inf) if lasso.any() else None,
        options={
            "gtol": tolerance,
            "ftol": 0.0,
            "maxiter": MAX_ITERATIONS,
            "maxfun": 2 * MAX_ITERATIONS,
        },
    )
    if found.status == 1 or not np.isfinite(found.fun):
        raise GraphstackError(
            "The weights did not settle. Remove infinite values, or raise the L2 penalty."
        )
    return unpack(found.x)[0]
