"""Chains of MC-SAT and searches by MaxWalkSAT, for the components that cannot be solved exactly."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from graphstack.errors import GraphstackError
from graphstack.sampling.convergence import Estimate, sample_until
from graphstack.sampling.factors import Contradiction, Floats, Longs, Network, starts_of
from graphstack.sampling.kernels import Graph, Walker, max_walk_sat, mc_sat

STANDARD_ERROR = 0.004  # sampling goes on until no marginal has a greater one
FIRST_STEPS, FEWEST_STEPS, MOST_STEPS = 500, 20, 128_000
WORK = 1e9  # conditions visited by all chains, past which sampling is not prolonged
WORK_BETWEEN_SIGNALS = 2e7  # Python sees Ctrl-C only between calls of a kernel
LARGE = 100_000  # conditions, from which there are four chains and not eight
PROOF_SECONDS = 60


class Sampler:
    """`field` has a score for each slot, and `scores` for each factor. Minus infinity is hard."""

    def __init__(self, network: Network, field: Floats, scores: Floats, seed: int) -> None:
        self.network, self.field, self.scores = network, field, scores
        self._random = np.random.default_rng(seed)
        self._size = len(network.conditions) + len(field)
        # A move costs more where variables have many factors, but hard ones leave no other way.
        count = len(network.sizes)
        crowding = 0 if (scores == -np.inf).any() else len(network.conditions) // count // 2
        self._moves = min(count, 16 + count // (8 + crowding))
        heads = starts_of(np.bincount(network.conditions, minlength=2 * len(field)))
        holders = network.factors[np.argsort(network.conditions, kind="stable")]
        self._graph = Graph(
            network.firsts, network.owners, network.starts, network.conditions, heads, holders
        )

    def marginals(self, steps: int | None = None) -> tuple[Estimate, int]:
        """Each slot's marginal, and the steps that each chain made after burning in.

        Without `steps`, the chains are doubled in length until they agree or `WORK` is done.
        Chains that still disagree are stuck near where they began. Their R-hat and error stand,
        but the marginals then come from chains that begin with weak factors and so find deep modes.
        """
        chains = [self.start(kind) for kind in range(4 if self._size > LARGE else 8)]
        affordable = WORK / self._size / len(chains)
        first = steps or int(np.clip(affordable / 2, FEWEST_STEPS, FIRST_STEPS))

        def run(count: int) -> Floats:
            return np.array([self.run(chain, count) for chain in chains])

        def is_precise(found: Estimate) -> bool:
            return bool(found.standard_error.max() <= STANDARD_ERROR and not found.is_rough.any())

        run(max(1, first // 2))
        found, made = sample_until(is_precise, run, first, steps or min(affordable, MOST_STEPS))
        if found.is_rough.any():
            components = self.network.components()[self.network.owners]
            stuck = np.isin(components, components[found.is_rough])
            annealed = np.mean([self._annealed(made // 2) for _ in chains], axis=0)
            found.marginals[stuck] = annealed[stuck]
        return found, made

    def run(
        self, walker: Walker, steps: int, sharpness: float = 1.0, coupling: float = 1.0
    ) -> Floats:
        """Move on by some steps. Returns the mean of each slot's conditional probability.

        `sharpness` multiplies all scores, and `coupling` those of the factors.
        """
        field, scores = self.field * sharpness, self.scores * (sharpness * coupling)
        model = self._graph, walker, field, scores, scores.clip(0), -np.expm1(scores.clip(None, 0))
        batch, sums = max(1, int(WORK_BETWEEN_SIGNALS / self._size)), np.zeros(len(field))
        for done in range(0, steps, batch):
            mc_sat(*model, min(batch, steps - done), self._moves, self._seed(), sums)
        return sums / steps

    def start(self, kind: int) -> Walker:
        """A world that meets the hard factors. The kinds lie far apart, to show poor mixing."""
        slots, noise = np.arange(len(self.field)), self._random.gumbel(size=len(self.field))
        liking = [self.field + noise, -slots, slots][kind] if kind < 3 else noise
        state = self.network.best(np.where(self.field > -np.inf, liking, -np.inf))
        hard = self.scores == -np.inf
        if hard.any():
            flips = 100_000 + 20 * len(state)
            state = self.walk(
                state, np.where(self.field > -np.inf, 0, self.field), -1.0 * hard, flips
            )[0]
            if not self.network.unmet(state)[hard].all():
                state = self._proved
        return self._walker(state)

    def likeliest(self, effort: float) -> Longs:
        """In each component, the best world found by annealing and by MaxWalkSAT."""
        network, components = self.network, self.network.components()
        hard = self.scores == -np.inf
        penalty = 1 + abs(self.scores[~hard]).sum() + abs(self.field[self.field > -np.inf]).sum()
        scores = np.where(hard, -penalty, self.scores)
        best, highest = network.firsts[:-1].copy(), np.full(components.max() + 1, -np.inf)
        for state in self._candidates(scores, effort):
            holding = network.unmet(state) == 0
            totals = np.bincount(components, self.field[state])
            totals += np.bincount(
                components[network.leaders[holding]], self.scores[holding], len(totals)
            )
            best, highest = (
                np.where((totals > highest)[components], state, best),
                np.maximum(totals, highest),
            )
        return best

    def walk(self, state: Longs, field: Floats, scores: Floats, flips: int) -> tuple[Longs, int]:
        """MaxWalkSAT from `state`: the best world, and how many flips were made."""
        walker, best = self._walker(state), state.copy()
        walker.watched[:] = -np.sign(scores)
        costly = np.flatnonzero(np.where(walker.unmet == 0, scores < 0, scores > 0))
        walker.queued[costly], walker.queue[0], walker.queue[1 : 1 + len(costly)] = (
            True,
            len(costly),
            costly,
        )
        return best, max_walk_sat(self._graph, walker, field, scores, flips, self._seed(), best)

    def _annealed(self, steps: int) -> Floats:
        walker = self.start(0)
        for coupling in np.geomspace(0.03, 1, 8).tolist():
            self.run(walker, max(1, steps // 8), coupling=coupling)
        return self.run(walker, steps)

    def _candidates(self, scores: Floats, effort: float) -> Iterator[Longs]:
        steps = int(max(1, effort * min(WORK / self._size / 400, 50)))
        for kind in range(max(1, round(4 * effort))):
            walker = self.start(kind)
            for sharpness in np.geomspace(0.3, 30, 16).tolist():
                self.run(walker, steps, sharpness)
            yield walker.state
            flips = int(
                effort
                * min(50_000 + 10 * len(walker.state), WORK / 50 * len(walker.state) / self._size)
            )
            walker = self._walker(self.walk(walker.state, self.field, scores, flips)[0])
            yield walker.state.copy()
            self.run(walker, 2, 1e6)
            yield walker.state

    @cached_property
    def _proved(self) -> Longs:
        """Where the walk finds no world, an integer program finds one or shows there is none."""
        hard, slots = self.network.only(self.scores == -np.inf), len(self.field)
        negated = hard.conditions & 1
        holding = sparse.csr_array(
            (1.0 - 2 * negated, hard.conditions >> 1, hard.starts), (len(hard.widths), slots)
        )
        one_each = sparse.csr_array((np.ones(slots), np.arange(slots), hard.firsts))
        most = hard.widths - 1 - np.bincount(hard.factors, negated)
        found = milp(
            np.zeros(slots),
            integrality=np.ones(slots),
            bounds=Bounds(0, (self.field > -np.inf).astype(float)),
            constraints=[LinearConstraint(holding, ub=most), LinearConstraint(one_each, 1, 1)],
            options={"time_limit": PROOF_SECONDS},
        )
        if found.status == 2:
            raise Contradiction
        if found.x is None:
            raise GraphstackError(
                f"No world that meets the hard formulas was found in {PROOF_SECONDS} seconds, and "
                "there may be none. Give some of them a large weight in place of the period."
            )
        return np.flatnonzero(found.x > 0.5)

    def _walker(self, state: Longs) -> Walker:
        factors = len(self.scores)
        return Walker(
            state.copy(),
            self.network.unmet(state),
            np.zeros(factors, np.int8),
            np.zeros(factors, bool),
            np.zeros(factors + 1, np.int32),
            np.zeros((2, len(state), 2), np.int64),
            np.zeros(len(state), bool),
            np.zeros((2, self.network.sizes.max())),
        )

    def _seed(self) -> int:
        return int(self._random.integers(2**31))
