"""Learning the weights of a ground network from the values that some of its variables have.

- Pseudo-likelihood (Richardson and Domingos, 2006) is that of each atom given all the others.
- Conditional likelihood (Lowd and Domingos, 2007) is that of all atoms together.
- Max-margin (Huynh and Mooney, 2009 and 2011) has the true world beat each other one by the number
  of atoms in which they differ.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from graphstack.errors import InputError, unknown
from graphstack.models.checks import check_number
from graphstack.models.linear import Linear, fit_linear
from graphstack.models.markov.grounding import Ground
from graphstack.sampling.factors import Flags, Floats, Longs, Network, starts_of
from graphstack.sampling.solver import Solver

METHODS = ("pseudo-likelihood", "likelihood", "max-margin", "online-max-margin")
PRIORS = ("gaussian", "l1")
HIDDEN = -1
EM_ROUNDS, NEWTON_ROUNDS, PASSES = 8, 24, 30
STUCK_R_HAT, STUCK_SHARE = 1.5, 0.05
REACH = 1.0  # of one round's step, in log-odds, since a parabola holds only nearby
WORK = 2e7  # conditions visited by the draws of one round

Objective = Callable[[Floats], tuple[float, Floats]]


class Prior(NamedTuple):
    """Gaussian or Laplace, about each weight that the program gives, or about 0."""

    mean: Floats
    l1: float
    l2: float

    @classmethod
    def of(cls, ground: Ground, kind: str, deviation: float) -> "Prior":
        if kind == "l1":
            return cls(ground.weights, 2**0.5 / deviation, 0.0)
        return cls(ground.weights, 0.0, deviation**-2.0)


def check_method(method: Any, prior: Any, deviation: Any, more: tuple[str, ...] = ()) -> None:
    if method not in (*METHODS, *more):
        raise unknown("method", str(method), (*METHODS, *more))
    if prior not in PRIORS:
        raise unknown("prior", str(prior), PRIORS)
    check_number("prior_deviation", deviation, 1e-3, 1e3)


@dataclass(frozen=True, eq=False)
class Choices:
    """Independent choices of a slot: each slot's `features`, and those that were `taken`."""

    network: Network
    features: sparse.csr_array
    allowed: Flags
    taken: Floats
    weights: Floats  # of each choice

    def chances(self, weights: Floats) -> tuple[Floats, Floats]:
        return self.network.softmax(np.where(self.allowed, self.features @ weights, -np.inf))

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        chances, totals = self.chances(weights)
        each = self.weights[self.network.owners]
        loss = self.weights @ totals - (each * self.taken) @ (self.features @ weights)
        return loss, self.features.T @ (each * (chances - self.taken))

    def fit(self, prior: Prior, start: Floats) -> Floats:
        """Between two values it is logistic regression."""
        if not (self.network.sizes == 2).all() or not len(self.weights):
            return minimise(self.loss, prior, start, self.spread)
        free = self.allowed[::2] & self.allowed[1::2]
        columns = (self.features[1::2] - self.features[::2])[free]
        if not free.any() or not columns.shape[1]:
            return prior.mean
        found = fit_linear(
            columns,
            self.taken[1::2][free],
            "logistic",
            weights=self.weights[free],
            offset=columns @ prior.mean,
            l1=prior.l1,
            l2=prior.l2,
            intercept=False,
            start=Linear(np.zeros(1), (start - prior.mean)[:, None]),
            tolerance=1e-10,
        )
        return prior.mean + found.coefficients[:, 0]

    @cached_property
    def spread(self) -> Floats:
        """About the root of the loss's curvature in each weight."""
        return np.sqrt(1 + self.features.power(2).T @ self.weights[self.network.owners] / 16)


@dataclass(frozen=True, eq=False)
class Lesson:
    """`observed` has each variable's slot, or HIDDEN. `weights` say how much each counts."""

    ground: Ground
    observed: Longs
    weights: Floats
    worlds: Longs
    seed: int

    @cached_property
    def allowed(self) -> Flags:
        network, seen = self.ground.network, self.observed != HIDDEN
        return ~seen[network.owners] | (network.taken(self.observed[seen]) > 0)

    @cached_property
    def features(self) -> sparse.csr_array:
        return sparse.csr_array(self.ground.features * ~self.ground.is_hard)

    @cached_property
    def free(self) -> Solver:
        return Solver(self.ground.network, self.ground.hard)

    @cached_property
    def clamped(self) -> Solver:
        return Solver(self.ground.network, self.ground.hard, self.allowed)

    @cached_property
    def guessed(self) -> Floats:
        """Marginals in which a hidden variable is like the observed ones with as many values."""
        network, seen = self.ground.network, self.observed != HIDDEN
        taken, sizes = network.taken(self.observed[seen]), network.sizes[network.owners]
        kind = np.unique(
            sizes**2 + np.arange(len(sizes)) - network.firsts[network.owners], return_inverse=True
        )[1]
        often = (np.bincount(kind, taken) + 1)[kind]
        return np.where(seen[network.owners], taken, often / network.totals(often)[network.owners])

    def choices(self, worlds: list[Floats], among: Flags | None = None) -> Choices:
        """Each observed variable given the others, in each of these worlds or sets of marginals."""
        network, hard = self.ground.network, self.ground.hard.astype(np.float64)
        among = (self.observed != HIDDEN) & (self.weights > 0) if among is None else among
        slots, features, allowed = among[network.owners], [], []
        for taken in worlds:
            influence = network.influence(taken)
            broken = influence @ hard
            features.append(influence[slots] @ self.features)
            allowed.append(
                (broken < network.totals(broken * taken)[network.owners] + 1 - 1e-9)[slots]
            )
        firsts = starts_of(np.tile(network.sizes[among], len(worlds)))
        return Choices(
            Network(firsts, network.starts[:1], network.conditions[:0]),
            sparse.vstack(features, format="csr"),
            np.concatenate(allowed),
            np.concatenate([taken[slots] for taken in worlds]),
            np.tile(self.weights[among], len(worlds)) / len(worlds),
        )


def learn_weights(lesson: Lesson, method: str, prior: Prior) -> Floats:
    ground = lesson.ground
    if method != "pseudo-likelihood" and np.ptp(lesson.weights[lesson.observed != HIDDEN]):
        raise InputError(
            f"The method {method} weighs whole worlds, so it takes no sample_weight. Use "
            "pseudo-likelihood."
        )
    with ground.naming_contradictions(lesson.allowed, "training data"):
        if ground.hard.any():
            lesson.clamped.check()
        if method == "online-max-margin":
            return _by_subgradients(
                lesson, prior, [lesson.worlds == each for each in np.unique(lesson.worlds)]
            )
        if method == "max-margin":
            return _max_margin(lesson, prior)
        choices = lesson.choices([lesson.guessed])
        if method == "likelihood":
            return _likelihood(lesson, prior, choices)
        return _with_hidden_drawn(lesson, prior, choices.fit(prior, prior.mean))


def is_degenerate(lesson: Lesson, weights: Floats) -> bool:
    """Whether chains that are told no atom get stuck where they start.

    Pseudo-likelihood can give such weights, since it always sees an atom's neighbours.
    """
    if not lesson.free.to_sample.any():
        return False
    steps = int(np.clip(WORK / len(lesson.ground.network.conditions), 6, 400))
    found = lesson.free.marginals(lesson.features @ weights, steps=steps, seed=lesson.seed)
    return bool(np.mean(found.r_hat > STUCK_R_HAT) > STUCK_SHARE)


def calibrated(lesson: Lesson, weights: Floats) -> Floats:
    """A margin's weights, times the factor that makes them the best log-odds.

    The likeliest world stays as it is.
    """
    choices = lesson.choices([lesson.guessed])

    def loss(factor: Floats) -> tuple[float, Floats]:
        value, gradient = choices.loss(factor[0] * weights)
        return value + (factor[0] - 1) ** 2 / 8, np.array(
            [gradient @ weights + (factor[0] - 1) / 4]
        )

    return weights * minimize(loss, np.ones(1), jac=True, bounds=[(1e-3, None)]).x[0]


def minimise(objective: Objective, prior: Prior, start: Floats, spread: Floats) -> Floats:
    """Under L1 a weight is a positive part less a negative one, so that the penalty is smooth."""
    signs = np.array([1.0, -1.0] if prior.l1 else [1.0])[:, None]
    if not len(start):
        return start

    def penalised(point: Floats) -> tuple[float, Floats]:
        halves = point.reshape(len(signs), -1) / spread
        shift = (signs * halves).sum(axis=0)
        value, gradient = objective(prior.mean + shift)
        value += prior.l1 * halves.sum() + prior.l2 * shift @ shift / 2
        return value, ((signs * (gradient + prior.l2 * shift) + prior.l1) / spread).ravel()

    point = (signs * (start - prior.mean) * spread).ravel()
    found = minimize(
        penalised,
        point.clip(0) if prior.l1 else point,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf) if prior.l1 else None,
        options={"gtol": 1e-7, "ftol": 1e-15, "maxiter": 2000, "maxcor": 30},
    )
    return prior.mean + (signs * found.x.reshape(len(signs), -1) / spread).sum(axis=0)


class _Chains:
    """Chains that go on while the weights change."""

    def __init__(self, lesson: Lesson, solver: Solver, weights: Floats, count: int) -> None:
        self._lesson, self._solver = lesson, solver
        self._sampler = solver.sampler(lesson.features @ weights, lesson.seed)
        self.walkers = [self._sampler.start(0) for _ in range(count)]
        self.affordable = WORK / (len(self._sampler.network.conditions) + len(self._sampler.field))

    def draws(self, weights: Floats, count: int, apart: int) -> Iterator[Any]:
        sampler = self._solver.sampler(self._lesson.features @ weights, 0, self._sampler)
        for walker in self.walkers:
            sampler.run(walker, 2 * apart)
            for _ in range(count):
                sampler.run(walker, apart)
                yield walker


def _with_hidden_drawn(lesson: Lesson, prior: Prior, weights: Floats) -> Floats:
    """Stochastic EM, where observed atoms have hidden neighbours."""
    network, random = lesson.ground.network, np.random.default_rng(lesson.seed)
    hidden = (lesson.observed == HIDDEN)[network.owners[network.conditions >> 1]]
    counts = np.bincount(network.factors, hidden, len(network.widths))
    if not ((counts > 0) & (counts < network.widths)).any():
        return weights
    solver = Solver(network, lesson.ground.hard, lesson.allowed, exact=False)
    chains = _Chains(lesson, solver, weights, 2) if solver.to_sample.any() else None
    count, history = int(np.clip(WORK / 20 / len(network.conditions), 1, 10)), []
    for _ in range(EM_ROUNDS):
        states = (
            (each.state for each in chains.draws(weights, count, 3))
            if chains
            else [None] * 2 * count
        )
        worlds = [
            network.taken(solver.drawn(lesson.features @ weights, each, random)) for each in states
        ]
        history.append(weights := lesson.choices(worlds).fit(prior, weights))
    return np.mean(history[EM_ROUNDS // 2 :], axis=0)


def _exact_loss(lesson: Lesson, margin: Floats | float = 0.0, heat: float = 1.0) -> Objective:
    """Minus the log-likelihood of the exact components; with a `margin`, a smooth hinge."""

    free, clamped = (each.exact_part(lesson.features) for each in (lesson.free, lesson.clamped))

    def loss(weights: Floats) -> tuple[float, Floats]:
        every, expected = free(weights / heat, margin / heat)
        fitting, observed = clamped(weights / heat)
        return heat * (every - fitting), expected - observed

    return loss


def _likelihood(lesson: Lesson, prior: Prior, choices: Choices) -> Floats:
    """What must be sampled enters each round as a parabola: its counts' means and covariances."""
    exact, spread = _exact_loss(lesson), choices.spread
    sampled = [
        (sign, each)
        for sign, each in ((1, lesson.free), (-1, lesson.clamped))
        if each.to_sample.any()
    ]
    if not sampled:
        return minimise(exact, prior, choices.fit(prior, prior.mean), spread)
    # Chains mix where atoms are independent, so the weights of formulas that join them start there.
    joins = abs(lesson.features[lesson.ground.network.widths > 1]).sum(axis=0) > 0
    weights = replace(choices, features=sparse.csr_array(choices.features * ~joins)).fit(
        prior, prior.mean
    )
    chains = [
        (sign, _Chains(lesson, solver, weights, 2), *solver.sampled_terms(lesson.features))
        for sign, solver in sampled
    ]
    # Each atom's own variance makes up for the directions that a few draws miss.
    local, history = (
        lesson.choices(
            [lesson.guessed], np.logical_or.reduce([each.to_sample for _, each in sampled])
        ),
        [],
    )
    for _ in range(NEWTON_ROUNDS):
        slope, centred = np.zeros(len(weights)), []
        for sign, own, by_slot, by_factor in chains:
            draws = own.draws(weights, int(np.clip(own.affordable / 2, 3, 200)), 1)
            counts = np.array(
                [by_slot[each.state].sum(axis=0) + (each.unmet == 0) @ by_factor for each in draws]
            )
            slope += sign * counts.mean(axis=0)
            centred.append((counts - counts.mean(axis=0)) / len(counts) ** 0.5)
        parabola = _parabola(weights, slope, np.vstack(centred), local)
        found = minimise(lambda w, p=parabola: _sum(exact(w), p(w)), prior, weights, spread)  # type: ignore[misc]
        step = found - weights
        history.append(weights := weights + step / max(1, _reach(local, step) / REACH))
    return np.mean(history[NEWTON_ROUNDS // 2 :], axis=0)


def _reach(local: Choices, step: Floats) -> float:
    """The most that a step changes any atom's log-odds."""
    moved, firsts = local.features @ step, local.network.firsts[:-1]
    return (np.maximum.reduceat(moved, firsts) - np.minimum.reduceat(moved, firsts)).max()


def _parabola(centre: Floats, slope: Floats, centred: Floats, local: Choices) -> Objective:
    chances, owners = local.chances(centre)[0], local.network.owners

    def loss(weights: Floats) -> tuple[float, Floats]:
        step = weights - centre
        moved = local.features @ step
        moved = chances * (moved - local.network.totals(chances * moved)[owners])
        bend = centred.T @ (centred @ step) + local.features.T @ moved
        return step @ (slope + bend / 2), slope + bend

    return loss


def _sum(first: tuple[float, Floats], second: tuple[float, Floats]) -> tuple[float, Floats]:
    return first[0] + second[0], first[1] + second[1]


def _max_margin(lesson: Lesson, prior: Prior) -> Floats:
    """Where inference is exact, the hinge is the limit of the likelihood as it is cooled."""
    if lesson.free.to_sample.any() or lesson.clamped.to_sample.any():
        return _by_subgradients(lesson, prior, [np.ones(len(lesson.worlds), bool)])
    weights, spread = prior.mean, lesson.choices([lesson.guessed]).spread
    for heat in (1, 0.1, 0.01, 0.001):
        weights = minimise(
            _exact_loss(lesson, (~lesson.allowed).astype(float), heat), prior, weights, spread
        )
    return weights


def _by_subgradients(lesson: Lesson, prior: Prior, batches: list[Flags]) -> Floats:
    """AdaGrad with the prior as its proximal step, one batch of whole worlds at a time."""
    ground, parts = lesson.ground, []
    for batch in batches:
        network, factors = ground.network.part(batch)
        allowed = lesson.allowed[batch[ground.network.owners]]
        solvers = (
            Solver(network, ground.hard[factors]),
            Solver(network, ground.hard[factors], allowed),
        )
        parts.append((*solvers, 1.0 * ~allowed, lesson.features[factors]))
    is_cheap = (
        not any(free.to_sample.any() for free, *_ in parts)
        and ground.network.widths.max(initial=0) < 2
    )
    passes, random = PASSES * (20 if is_cheap else 1), np.random.default_rng(lesson.seed)
    weights, squares, history = prior.mean, np.full(len(prior.mean), 1e-12), []
    for place in np.concatenate([random.permutation(len(parts)) for _ in range(passes)]):
        free, clamped, margin, features = parts[place]
        scores, seed = features @ weights, int(random.integers(2**31))
        worst = (
            free.network.unmet(free.likeliest(scores, bonus=margin, seed=seed, effort=0.05)) == 0
        )
        true = free.network.unmet(clamped.likeliest(scores, seed=seed, effort=0.05)) == 0
        gradient = features.T @ (1.0 * worst - true)
        squares += gradient**2
        rate = 1 / np.sqrt(np.maximum(squares, 1))
        shift = weights - prior.mean - rate * gradient
        shift = np.sign(shift) * (abs(shift) - rate * prior.l1 / len(parts)).clip(0)
        history.append(weights := prior.mean + shift / (1 + rate * prior.l2 / len(parts)))
    return np.mean(history[len(history) // 2 :], axis=0)
