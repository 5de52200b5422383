"""Inference on a ground network: each component exactly if it can be, and else by sampling."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphstack.sampling.chains import Sampler
from graphstack.sampling.exact import Elimination, elimination_order, solve_alike, solve_by_listing
from graphstack.sampling.factors import Flags, Floats, Longs, Network, reduced


class Marginals(NamedTuple):
    """For each slot. One that was not `sampled` has an R-hat of 1 and no error."""

    chances: Floats
    r_hat: Floats
    standard_error: Floats
    sampled: Flags
    steps: int


class Solver:
    """Splits a network once, and then solves it for any scores. Raises Contradiction.

    Only `allowed` slots can be taken. With `exact=False`, all that interacts is sampled.
    """

    def __init__(
        self, network: Network, hard: Flags, allowed: Flags | None = None, *, exact: bool = True
    ) -> None:
        self.network, self._hard, self._exact = network, hard, exact
        self._left = reduced(
            network, hard, np.ones(network.firsts[-1], bool) if allowed is None else allowed
        )
        left = self._left.network
        self.components = left.components()
        solved, order = np.zeros(len(left.sizes), bool), dict[int, set[int]]()
        if exact and len(left.widths):
            solved, order = elimination_order(left, self.components)
        self._alone = np.bincount(self.components)[self.components] == 1
        self._elimination = Elimination(left, order, np.flatnonzero(solved[left.leaders]))
        self.to_sample = ~(solved | self._alone)
        self._rest, self._rest_factors = left.part(self.to_sample)

    def marginals(self, scores: Floats, *, steps: int | None = None, seed: int = 0) -> Marginals:
        field, own = self._scores(scores)
        chances, sampled = self._solved(field, own)[1], self.to_sample[self.network.owners]
        r_hat, error, made = np.ones(len(field)), np.zeros(len(field)), 0
        rest, own = self._rest, own[self._rest_factors]
        components = self.components[self.to_sample]
        for solve in (solve_alike, solve_by_listing) if self._exact else ():
            if sampled.any():
                found = np.zeros(sampled.sum())
                solved = solve(rest, components, field[sampled], own, found)
                chances[sampled] = found
                sampled[sampled] = ~solved[rest.owners]
                rest, factors = rest.part(~solved)
                own, components = own[factors], components[~solved]
        if sampled.any():
            estimate, made = Sampler(rest, field[sampled], own, seed).marginals(steps)
            chances[sampled], r_hat[sampled], error[sampled] = estimate
        return Marginals(chances.clip(0, 1), r_hat, error, sampled, made)

    def likeliest(
        self, scores: Floats, *, bonus: Floats | float = 0.0, seed: int = 0, effort: float = 1.0
    ) -> Longs:
        """Each variable's slot in the best world found. `bonus` is added to each slot's score."""
        field, own = self._scores(scores, bonus)
        state = self.network.best(field)
        self._elimination.likeliest(field, own, state)
        if self.to_sample.any():
            slots = np.flatnonzero(self.to_sample[self.network.owners])
            state[self.to_sample] = slots[
                Sampler(self._rest, field[slots], own[self._rest_factors], seed).likeliest(effort)
            ]
        return state

    def exact_part(self, features: Any) -> Callable[..., tuple[float, Floats]]:
        """For scores that are `features` times some weights, leaving out what must be sampled.

        The function takes the weights and perhaps a bonus for each slot. It gives the log of the
        total, and the expected sum of each feature.
        """
        left, places = self._left, np.flatnonzero(~self._rest_factors)
        by_slot, always = left.unary.T @ features, left.always @ features
        by_factor, hard = features[left.kept[places]], self._hard[left.kept[places]]
        scores = np.zeros(len(left.kept))

        def solve(weights: Floats, bonus: Floats | float = 0.0) -> tuple[float, Floats]:
            scores[places] = np.where(hard, -np.inf, by_factor @ weights)
            field = np.where(left.allowed, by_slot @ weights + bonus, -np.inf)
            total, chances, joint = self._solved(field, scores)
            return total + always @ weights, always + chances @ by_slot + joint[places] @ by_factor

        return solve

    def sampler(self, scores: Floats, seed: int, earlier: Sampler | None = None) -> Sampler:
        """For what must be sampled. An `earlier` one is given the new scores."""
        field, own = self._scores(scores)
        field, own = field[self.to_sample[self.network.owners]], own[self._rest_factors]
        if earlier is None:
            return Sampler(self._rest, field, own, seed)
        earlier.field, earlier.scores = field, own
        return earlier

    def sampled_terms(self, features: Any) -> tuple[Any, Any]:
        """What each of the sampler's slots and factors adds to the sums of `features`."""
        by_slot = (self._left.unary.T @ features).tocsr()[self.to_sample[self.network.owners]]
        return by_slot, features[self._left.kept[self._rest_factors]]

    def drawn(self, scores: Floats, sampled: Longs | None, random: np.random.Generator) -> Longs:
        """A world, of a solver that is not `exact`: a chain's state, and fresh draws elsewhere."""
        field = self._scores(scores)[0]
        state = self.network.best(field + random.gumbel(size=len(field)))
        if sampled is not None:
            state[self.to_sample] = np.flatnonzero(self.to_sample[self.network.owners])[sampled]
        return state

    def check(self) -> None:
        """Raise Contradiction unless some world meets the hard factors."""
        scores = np.zeros(len(self._hard))
        self._solved(*self._scores(scores))
        if self.to_sample.any():
            self.sampler(scores, 0).start(0)

    def _scores(self, scores: Floats, bonus: Floats | float = 0.0) -> tuple[Floats, Floats]:
        field = self._left.unary.T @ np.where(self._hard, 0, scores) + bonus
        kept = self._left.kept
        return np.where(self._left.allowed, field, -np.inf), np.where(
            self._hard[kept], -np.inf, scores[kept]
        )

    def _solved(self, field: Floats, scores: Floats) -> tuple[float, Floats, Floats]:
        chances, totals = self.network.softmax(field)
        chances[self.to_sample[self.network.owners]] = 0
        joint = np.zeros(len(scores))
        total = totals[self._alone].sum() + self._elimination.marginals(
            field, scores, chances, joint
        )
        return total, chances, joint
