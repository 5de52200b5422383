"""Ordered Gibbs sampling of a dependency network (Heckerman et al., JMLR 2000).

A sweep redraws every unknown label in a fixed order, target after target. Conditionals that were
learned apart need not belong to one joint distribution, so the order is part of the model: the
marginals are those of this chain's stationary distribution. They are estimated by averaging the
probabilities that each draw was made from, which varies less than counting the draws.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from graphstack.model import Outputs
from graphstack.models.levels import ROUNDING
from graphstack.models.networks.conditionals import DECIMALS, Conditional
from graphstack.models.networks.dependencies import Sites
from graphstack.models.networks.forest import flatten
from graphstack.sampling.gibbs import Block, Floats, Listeners, sweep


class Sampler:
    """`evidence` has the chances of each site that is held fixed, and zeros for the rest."""

    def __init__(
        self,
        conditionals: Sequence[Conditional],
        sites: Sequence[Sites],
        evidence: Sequence[Outputs],
        graph: Any = None,
    ) -> None:
        self.conditionals, self.evidence = conditionals, evidence
        self.free = [np.flatnonzero(~each.any(axis=1)) for each in evidence]
        self.forests, self.matrices, self.blocks = [], [], []
        self.site_count = slot_count = 0
        for conditional, own, free in zip(conditionals, sites, self.free, strict=True):
            self.forests.append(flatten(conditional, own.data, own.rows[free]))
            depends = conditional.dependencies
            self.matrices.append([d.matrix(own, sites[d.source], graph)[free] for d in depends])
            starts = self._dependency_slots(conditional)
            slots = np.array(
                [starts[s.dependency] + s.column for s in conditional.shares], np.int64
            )
            place = self.site_count, slot_count, int(starts[-1])
            self.blocks.append(Block(*place, slots, 10.0**DECIMALS, ROUNDING))
            self.site_count += len(free)
            slot_count += len(free) * int(starts[-1])
        self.listeners = [self._listeners(source) for source in range(len(sites))]

    def chain(self, seed: Sequence[int], burn_in: int, sweeps: int) -> list[Floats]:
        """For each target, the marginals by each half of the sweeps: [half, example, class]."""
        random = np.random.default_rng(seed)
        states = [
            random.choice(len(each.base_rate), len(free), p=each.base_rate).astype(np.int32)
            for each, free in zip(self.conditionals, self.free, strict=True)
        ]
        heard, stale = self._heard(states), np.ones(self.site_count, bool)
        chances = [np.zeros_like(e[free]) for e, free in zip(self.evidence, self.free, strict=True)]
        halves = [np.zeros((2, *each.shape)) for each in chances]
        shares = np.empty(max(len(each.shares) for each in self.conditionals))
        for number in range(-burn_in, sweeps):
            for target, state in enumerate(states):
                model = self.forests[target], self.listeners[target], self.blocks[target]
                sweep(
                    *model, random.random(len(state)), state, chances[target], heard, stale, shares
                )
                if number >= 0:
                    halves[target][int(number >= sweeps // 2)] += chances[target]
        lengths = np.array([sweeps // 2, sweeps - sweeps // 2])
        return [each / lengths[:, None, None] for each in halves]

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
