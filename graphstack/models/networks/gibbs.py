"""Ordered Gibbs sampling of a dependency network (Heckerman et al., JMLR 2000).

A sweep redraws every unknown label in a fixed order, target after target. Conditionals that were
learned apart need not belong to one joint distribution, so the order is part of the model: the
marginals are those of this chain's stationary distribution. They are estimated by averaging the
probabilities that each draw was made from, which varies less than counting the draws.
"""

import logging
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import islice, repeat
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse

from graphstack.model import Outputs
from graphstack.models.levels import ROUNDING
from graphstack.models.networks.conditionals import DECIMALS, Conditional
from graphstack.models.networks.dependencies import Sites
from graphstack.models.networks.forest import flatten
from graphstack.sampling.convergence import Estimate, sample_until
from graphstack.sampling.factors import Floats, Ints
from graphstack.sampling.gibbs import Block, Listeners, sweep

log = logging.getLogger("graphstack")

LONGEST = 16  # times as many sweeps as were asked for, while the chains disagree


class Chains(NamedTuple):
    number: int
    burn_in: int
    sweeps: int
    seed: int


class Sampler:
    """`evidence` has the chances of each site that is held fixed, and zeros for the rest.

    `matrices` has, for each target, those of its dependencies.
    """

    scored: Container[int] = ()  # targets that nobody hears, so that they need no draws

    def __init__(
        self,
        conditionals: Sequence[Conditional],
        sites: Sequence[Sites],
        evidence: Sequence[Outputs],
        matrices: Sequence[Sequence[sparse.csr_array]],
    ) -> None:
        self.conditionals, self.evidence = conditionals, evidence
        self.free = [np.flatnonzero(~each.any(axis=1)) for each in evidence]
        self.forests, self.matrices, self.blocks = [], [], []
        self.site_count = slot_count = 0
        for conditional, own, free, heard in zip(
            conditionals, sites, self.free, matrices, strict=True
        ):
            self.forests.append(flatten(conditional, own.data, own.rows[free]))
            self.matrices.append([each[free] for each in heard])
            starts = self._dependency_slots(conditional)
            slots = np.array(
                [starts[s.dependency] + s.column for s in conditional.shares], np.int64
            )
            place = self.site_count, slot_count, int(starts[-1])
            self.blocks.append(Block(*place, slots, 10.0**DECIMALS, ROUNDING))
            self.site_count += len(free)
            slot_count += len(free) * int(starts[-1])
        self.listeners = [self._listeners(source) for source in range(len(sites))]

    def estimates(self, chains: Chains, threads: int) -> list[Estimate]:
        """For each target, every site's marginals, and the worst R-hat and error among them.

        A site that is held fixed keeps its evidence.
        """
        randoms = [np.random.default_rng([chains.seed, each]) for each in range(chains.number)]
        going = [self.sweeps(random, repeat(random.random)) for random in randoms]
        sizes = [len(free) * e.shape[1] for e, free in zip(self.evidence, self.free, strict=True)]
        ends = np.cumsum(sizes)

        def mean(chain: Iterator[Any], count: int) -> Floats:
            parts = np.split(total := np.zeros(ends[-1]), ends[:-1])
            for _, chances in islice(chain, count):
                for part, each in zip(parts, chances, strict=True):
                    part += each.ravel()
            return total / max(count, 1)

        def run(count: int) -> Floats:
            each_chain = (delayed(mean)(chain, count) for chain in going)
            return np.array(Parallel(threads, backend="threading")(each_chain))

        run(chains.burn_in)
        found, made = sample_until(
            lambda each: not each.is_rough.any(), run, chains.sweeps, LONGEST * chains.sweeps
        )
        if made > chains.sweeps:
            log.info(
                "The chains disagreed, so each went on to %s sweeps. The standard error is at "
                "most %.2g.",
                f"{made:,}",
                found.standard_error.max(),
            )
        estimates = []
        for values, free, end, size in zip(self.evidence, self.free, ends, sizes, strict=True):
            marginals, r_hat, error = (
                each[end - size : end].reshape(len(free), values.shape[1]) for each in found
            )
            whole = Estimate(values.copy(), np.ones(len(values)), np.zeros(len(values)))
            whole.marginals[free], whole.r_hat[free] = marginals, r_hat.max(axis=1)
            whole.standard_error[free] = error.max(axis=1)
            estimates.append(whole)
        return estimates

    def sweeps(
        self, random: np.random.Generator, lucks: Iterable[Callable[[int], Floats]]
    ) -> Iterator[tuple[list[Ints], list[Floats]]]:
        """After a sweep with each kind of luck, the classes and what they were drawn from."""
        states = [np.zeros(len(free), np.int32) for free in self.free]
        for target, each in enumerate(self.conditionals):
            if target not in self.scored:
                states[target][:] = random.choice(
                    len(each.base_rate), len(states[target]), p=each.base_rate
                )
        heard, stale = self._heard(states), np.ones(self.site_count, bool)
        chances = [np.zeros_like(e[free]) for e, free in zip(self.evidence, self.free, strict=True)]
        shares = np.empty(max(len(each.shares) for each in self.conditionals))
        for luck in lucks:
            for target, state in enumerate(states):
                draws = (np.zeros if target in self.scored else luck)(len(state))
                self._sweep(target, draws, state, chances[target], heard, stale, shares)
            yield states, chances

    def _sweep(self, target: int, *work: Any) -> None:
        sweep(self.forests[target], self.listeners[target], self.blocks[target], *work)

    def _dependency_slots(self, conditional: Conditional) -> np.ndarray:
        widths = [self.evidence[each.source].shape[1] for each in conditional.dependencies]
        return np.cumsum([0, *widths])

    def _heard(self, states: Sequence[np.ndarray]) -> Floats:
        """Every slot's share, when the unknown labels are `states`."""
        values = [each.copy() for each in self.evidence]
        for each, free, state in zip(values, self.free, states, strict=True):
            each[free, state] = 1
        heard = [np.empty(0)]
        for conditional, matrices in zip(self.conditionals, self.matrices, strict=True):
            means = [
                (
                    m @ values[d.source]
                    + d.smoothing * np.array(self.conditionals[d.source].base_rate)
                )
                / (m.sum(axis=1) + d.smoothing)[:, None]
                for d, m in zip(conditional.dependencies, matrices, strict=True)
            ]
            heard += [np.hstack(means).ravel()] if means else []
        return np.concatenate(heard)

    def _listeners(self, source: int) -> Listeners:
        free = self.free[source]
        weights = [sparse.csr_array((0, len(free)))]
        sites, slots = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
        for conditional, matrices, block in zip(
            self.conditionals, self.matrices, self.blocks, strict=True
        ):
            starts = self._dependency_slots(conditional)[:-1]
            for each, matrix, start in zip(conditional.dependencies, matrices, starts, strict=True):
                if each.source == source:
                    examples = np.arange(matrix.shape[0])
                    scale = 1 / (matrix.sum(axis=1) + each.smoothing)
                    weights.append(sparse.csr_array(matrix[:, free] * scale[:, None]))
                    sites.append((block.first_site + examples).astype(np.int32))
                    slots.append(block.first_slot + examples * block.width + start)
        by_speaker = sparse.vstack(weights, format="csc")
        return Listeners(
            by_speaker.indptr.astype(np.int64),
            np.concatenate(sites)[by_speaker.indices],
            np.concatenate(slots)[by_speaker.indices],
            by_speaker.data,
        )
