"""Learning the weights of a sum: which reaches to use, how hard to shrink, how sure to be."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from graphstack.data import Dataset, Rows
from graphstack.models.linear import Floats, fit_linear, losses
from graphstack.models.spread.evidence import (
    RESTART,
    SMOOTHING,
    Evidence,
    Nodes,
    Reach,
    evidence_of,
    why_not,
)

# The standard deviation that each reach's quantities have together. The first suits graphs in
# which linked entities are alike, and stays unless another does clearly better.
MIXES: tuple[Mapping[Reach, float], ...] = (
    {"nearby": 1.0},
    {"own": 0.45, "nearby": 0.9},
    {"own": 1.0},
    {"own": 0.9, "neighbours": 0.45},
    {"own": 0.45, "neighbours": 0.9},
    {"own": 0.58, "neighbours": 0.58, "nearby": 0.58},
)
RIDGES = np.array([1 / 16, 1 / 4, 1, 4, 16, 64])
LOGISTIC_RIDGE = 0.15  # about p (1 - p): what a penalty on squared error is worth on log-odds
CHOOSING_EXAMPLES, MOST_ROTATED, FOLDS = 500, 2000, 5
UNLABELLED_SHARE, SHARPNESS = 0.35, 3.0
CLEARLY = 1.5  # standard errors


class Sum(NamedTuple):
    """A score for each class: `base`, plus each reach's quantities times its `weights`.

    For an entity with no link, whose evidence is averaged with no other's, `alone` shrinks them.
    """

    base: Floats
    weights: dict[Reach, Floats]
    alone: float = 1.0

    def scores(self, evidence: Evidence, nodes: Nodes) -> Floats:
        parts = (evidence.scores(reach, each)[nodes] for reach, each in self.weights.items())
        return self.base + sum(parts) * np.where(evidence.is_alone[nodes], self.alone, 1)[:, None]

    def without_links(self) -> "Sum":
        """What scores every entity as if it had no link."""
        kept = {"own": 1.0, "neighbours": 0.0, "nearby": RESTART / (RESTART + SMOOTHING)}
        own = np.sum([kept[reach] * each for reach, each in self.weights.items()], axis=0)
        return Sum(self.base, {"own": own})


def learn_sum(
    evidence: Evidence,
    nodes: Nodes,
    others: Nodes,
    truth: Floats,
    weights: Floats,
    sets: NDArray[np.intp],
    seed: int,
) -> Sum:
    """`truth` has a one-hot row for each of `nodes`, and `others` are the entities with none.

    Nodes with one number in `sets` share a fold.
    """
    random = np.random.default_rng(seed)
    mixes = MIXES if evidence.relations else MIXES[2:3]
    some = random.permutation(len(nodes))[:CHOOSING_EXAMPLES]
    reaches = list(dict.fromkeys(reach for mix in mixes for reach in mix))
    asked = nodes if len(nodes) <= MOST_ROTATED else nodes[some]
    blocks = {reach: evidence.kept_columns(reach, asked) for reach in reaches}
    scales = {reach: _scales(evidence, each) for reach, each in blocks.items()}
    chosen = some if asked is nodes else slice(None)
    mix, ridge = _best_mix({r: blocks[r][chosen] * scales[r] for r in reaches}, mixes, truth[some])
    scales = {reach: scales[reach] * share for reach, share in mix.items()}
    columns = np.hstack([evidence.kept_columns(r, nodes) * each for r, each in scales.items()])
    axes = _axes(columns)
    columns = columns if axes is None else columns @ axes

    def fit(among: NDArray[np.bool_]) -> list[Sum]:
        found = fit_linear(
            columns[among],
            truth[among],
            "softmax",
            weights=weights[among],
            l2=ridge * LOGISTIC_RIDGE,
            tolerance=1e-4,
        )
        parts = np.split(
            found.coefficients if axes is None else axes @ found.coefficients, len(mix)
        )
        plain = Sum(
            found.intercept, {r: p * scales[r][:, None] for r, p in zip(mix, parts, strict=True)}
        )
        if len(others) < len(nodes):
            return [plain]
        return [_self_trained(evidence, plain, scales, others), plain]

    _, first, sets = np.unique(sets, return_index=True, return_inverse=True)
    order = np.lexsort([random.random(len(first)), truth[first].argmax(axis=1)])
    fold = np.argsort(order)[sets] % FOLDS
    # A class that lies in a single fold cannot be both learned and tried.
    fold[truth @ (np.eye(FOLDS)[fold].T @ truth > 0).sum(axis=0) < 2] = -1
    sums = fit(np.ones(len(nodes), bool))
    held_out = np.zeros((2 * len(sums), *truth.shape))
    for number in np.unique(fold[fold >= 0]):
        out = fold == number
        usual = np.log(weights[~out] @ truth[~out])
        fitted = fit(~out)
        fitted += [each.without_links() for each in fitted]
        held_out[:, out] = [each.scores(evidence, nodes[out]) - usual for each in fitted]
    usual = np.log(weights @ truth / weights.sum())
    tried = [_calibrated(each, usual, truth, weights) for each in held_out]
    best = _first_unless_beaten([errors for _, errors in tried[: len(sums)]])
    factor, (base, found, _) = tried[best][0], sums[best]
    alone = min(1.0, tried[len(sums) + best][0] / factor)
    found = {reach: factor * each for reach, each in found.items()}
    final = Sum(usual + factor * (base - usual), found, alone)
    if len(others) < len(nodes):
        return final
    # Few labels are often picked class by class, so their shares need not be those of the rest.
    # This is one step of Saerens, Latinne and Decaestecker (2002); more would add noise.
    shares = softmax(final.scores(evidence, others), axis=1).mean(axis=0)
    return final._replace(base=final.base + np.log(shares + 1e-9) - usual)


def likeness(
    data: Dataset, rows: Rows, reaches: Sequence[Reach]
) -> tuple[Floats, NDArray[np.bool_]] | None:
    """The covariance of these examples' quantities, about 1 on average, and who has no link."""
    if why_not(data, len(rows)) or (evidence := evidence_of(data)) is None:
        return None
    nodes = evidence.nodes(data.target.types[0], rows)
    blocks = [evidence.columns(reach, nodes) for reach in reaches]
    columns = np.hstack([(each - each.mean(axis=0)) * _scales(evidence, each) for each in blocks])
    # An entity with no link is averaged with nobody, and must not stand out for that alone.
    alone = evidence.is_alone[nodes]
    if not alone.all():
        lengths = np.linalg.norm(columns, axis=1).clip(1e-12)
        columns[alone] *= (np.median(lengths[~alone]) / lengths[alone]).clip(max=1)[:, None]
    return columns @ columns.T / len(reaches), alone


def _scales(evidence: Evidence, columns: Floats) -> Floats:
    """What gives the quantities of each type of entity a total variance of 1, in equal shares."""
    units = np.array([each.unit for each in evidence.terms])
    variance = np.bincount(evidence.kind, (columns / units).var(axis=0))
    varies = variance > 1e-12
    scales = np.divide(1, np.sqrt(variance * varies.sum()), np.zeros_like(variance), where=varies)
    return scales[evidence.kind] / units


def _best_mix(
    blocks: Mapping[Reach, Floats], mixes: tuple[Mapping[Reach, float], ...], truth: Floats
) -> tuple[Mapping[Reach, float], float]:
    """By the errors of ridge regression with each example left out, which have a closed form."""
    centred = {reach: each - each.mean(axis=0) for reach, each in blocks.items()}
    grams, truth = {r: each @ each.T for r, each in centred.items()}, truth - truth.mean(axis=0)
    errors = np.empty((len(mixes), len(RIDGES), len(truth)))
    for mix, found in zip(mixes, errors, strict=True):
        values, vectors = np.linalg.eigh(sum(grams[r] * share**2 for r, share in mix.items()))
        for place, ridge in enumerate(RIDGES):
            kept = values / (values + ridge)
            left = truth - vectors @ (kept[:, None] * (vectors.T @ truth))
            found[place] = (left**2).sum(axis=1) / (1 - 1 / len(truth) - vectors**2 @ kept) ** 2
    ridges = errors.mean(axis=2).argmin(axis=1)
    best = _first_unless_beaten(list(errors[np.arange(len(mixes)), ridges]))
    return mixes[best], float(RIDGES[ridges[best]])


def _first_unless_beaten(errors: list[Floats]) -> int:
    best = int(np.argmin([each.mean() for each in errors]))
    gains = errors[0] - errors[best]
    return best if gains.mean() > CLEARLY * gains.std() / np.sqrt(len(gains)) else 0


def _axes(columns: Floats) -> Floats | None:
    """The directions in which the examples lie. Along these the same fit takes far fewer steps."""
    if min(columns.shape) > MOST_ROTATED:
        return None
    is_wide = columns.shape[0] < columns.shape[1]
    values, vectors = np.linalg.eigh(columns @ columns.T if is_wide else columns.T @ columns)
    used = values > 1e-10 * values.max()
    return columns.T @ vectors[:, used] / np.sqrt(values[used]) if is_wide else vectors[:, used]


def _self_trained(
    evidence: Evidence, plain: Sum, scales: Mapping[Reach, Floats], others: Nodes
) -> Sum:
    """Adds weight to what the unlabelled entities of each predicted class have in common.

    So a word that no labelled example has may count. Rare words count for more.
    """
    scores = plain.scores(evidence, others)
    spread = (scores - scores.mean(axis=0)).std()
    if spread < 1e-9:
        return plain
    chances = softmax(SHARPNESS * scores / spread, axis=1) + 1e-9
    shares = np.zeros((evidence.held.shape[0], len(plain.base)))
    shares[others] = chances / chances.sum(axis=0) - 1 / len(others)
    shares -= shares.mean(axis=1, keepdims=True)
    rarity = np.array([1 - np.log(min(each.usual or 1, 1)) for each in evidence.terms])
    moves = {
        reach: evidence.sums(reach, shares) * (each * rarity)[:, None] ** 2
        for reach, each in scales.items()
    }
    added = Sum(np.zeros_like(plain.base), moves).scores(evidence, others)
    size = UNLABELLED_SHARE * spread / ((added - added.mean(axis=0)).std() or 1.0)
    moved = {reach: each + size * moves[reach] for reach, each in plain.weights.items()}
    return Sum(plain.base - size * added.mean(axis=0), moved)


def _calibrated(
    held_out: Floats, usual: Floats, truth: Floats, weights: Floats
) -> tuple[float, Floats]:
    """The factor that makes held-out scores best as log-odds, and each example's loss with it.

    As in Platt's method the labels are doubted a little, so that the factor is always finite.
    """
    doubt = 2 / (len(truth) + 2)
    truth = (1 - doubt) * truth + doubt * np.exp(usual)

    def errors(factor: float) -> Floats:
        return weights * losses("softmax", truth, usual + factor * held_out)

    # Where the labels say little, a weak prior keeps the factor near 1.
    found = minimize_scalar(lambda log: errors(np.exp(log)).sum() + log**2 / 8, bounds=(-5, 5))
    return float(np.exp(found.x)), errors(np.exp(found.x))
