"""The unknown facts of one dataset, and the worlds that they may form.

The target is at place 0, and each hidden predicate at a later one. The target hears them all. A
hidden predicate hears no label. Of the other hidden predicates it hears every value of its own
entity, but only the known values of linked entities: so no chain can drift along the links.
"""

import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.data import Dataset, Rows
from graphstack.data.hidden import partly
from graphstack.data.rows import find_rows
from graphstack.data.spelling import NO, YES, alike
from graphstack.errors import InputError, listing
from graphstack.model import Known, Outputs
from graphstack.models.networks.conditionals import Conditional
from graphstack.models.networks.dependencies import Sites
from graphstack.models.networks.gibbs import Chains, Sampler
from graphstack.models.networks.grounding import Grounding
from graphstack.sampling.convergence import Estimate
from graphstack.sampling.gibbs import Children, weighed_sweep

log = logging.getLogger("graphstack")

MOST_UNSEEN = 0.2  # of a predicate's known values in other data


class Worlds(Grounding):
    """Its evidence is the known facts. The target has none."""

    @classmethod
    def of(
        cls,
        conditionals: Sequence[Conditional],
        keys: Sequence[str],
        data: Dataset,
        asked: Rows,
        graph: Any = None,
    ) -> Self:
        """`data` has the hidden predicates, whose `keys` go with the later conditionals."""
        facts, *hidden = (each.adopt(data) for each in conditionals)
        sites = [Sites.of(facts, asked), *(Sites.of(each) for each in hidden)]
        evidence = [np.zeros((len(sites[0].rows), len(conditionals[0].base_rate)))]
        for key, each in zip(keys, conditionals[1:], strict=True):
            evidence.append(evidence_on(data, key, each.estimator.classes_))
        return cls(conditionals, sites, evidence, graph)

    @cached_property
    def matrices(self) -> list[list[sparse.csr_array]]:
        every = super().matrices
        for conditional, matrices in zip(self.conditionals[1:], every[1:], strict=True):
            for each, matrix in zip(conditional.dependencies, matrices, strict=True):
                if not each.shared:
                    matrix.data[self.evidence[each.source].sum(axis=1)[matrix.indices] == 0] = 0
                    matrix.eliminate_zeros()
        return every

    def marginals(self, asked: Rows, chains: Chains, threads: int) -> list[Estimate]:
        """Of these examples and of all hidden facts, given no label, whoever else is asked for.

        An example that lacks links gets its fallback's trees.
        """
        first, (facts, rows) = self.conditionals[0], self.sites[0]
        conditionals, sites = list(self.conditionals), [Sites(facts, asked), *self.sites[1:]]
        heard = [each[find_rows(asked, rows)] for each in self.matrices[0]]
        evidence = [np.zeros((len(asked), len(first.base_rate))), *self.evidence[1:]]
        parts, matrices = (
            first.estimator.fallbacks_.divide(facts, asked),
            [heard, *self.matrices[1:]],
        )
        for ensemble, places in parts:
            conditionals.append(replace(first, estimator=copy(first.estimator)))
            conditionals[-1].estimator.ensemble_ = ensemble
            sites.append(Sites(conditionals[-1].adopt(facts), asked[places]))
            evidence.append(evidence[0][places])
            matrices.append([each[places] for each in heard])
        sampler = Sampler(conditionals, sites, evidence, matrices)
        sampler.scored = {0, *range(len(self.sites), len(sites))}
        found = sampler.estimates(chains, threads)
        for (_, places), estimate in zip(parts, found[len(self.sites) :], strict=True):
            for whole, part in zip(found[0], estimate, strict=True):
                whole[places] = part
        return found[: len(self.sites)]

    def given(self, labels: Known, conditionals: Sequence[Conditional] = ()) -> "Posterior":
        """A sampler of the unknown facts, by these later `conditionals` if there are any."""
        places = find_rows(labels.rows, self.sites[0].rows)
        sampler = Posterior(
            conditionals or self.conditionals,
            [Sites(self.sites[0].data, labels.rows), *self.sites[1:]],
            [np.zeros_like(labels.values), *self.evidence[1:]],
            [[each[places] for each in self.matrices[0]], *self.matrices[1:]],
        )
        sampler.labels = labels.values.argmax(axis=1).astype(np.int32)
        return sampler


class Posterior(Sampler):
    """Draws the unknown facts given `labels`, one for each of the target's sites."""

    scored = (0,)
    labels: NDArray[np.int32]

    @cached_property
    def _children(self) -> list[tuple[Any, ...]]:
        """For each target, the examples with a share that is tested and holds one of its facts."""
        first = self.conditionals[0]
        tested = {first.shares[share].dependency for share in self.forests[0].tested}
        found = [sparse.csc_array((len(self.labels), len(free))) for free in self.free]
        for number in sorted(tested):
            source = first.dependencies[number].source
            found[source] = found[source] + self.matrices[0][number][:, self.free[source]]
        several = 1.0 * (sum(np.diff(each.tocsr().indptr) for each in found) > 1)
        return [
            (each.indptr.astype(np.int64), each.indices.astype(np.int32), several @ each > 0)
            for each in map(sparse.csc_array, found)
        ]

    def _sweep(self, target: int, *work: Any) -> None:
        if target:
            room = np.empty_like(self.evidence[0])
            children = Children._make([*self._children[target], self.labels, room])
            model = self.forests[target], self.listeners[target], self.blocks[target]
            weighed_sweep(*model, *work, self.forests[0], self.blocks[0], children)


def evidence_on(data: Dataset, key: str, classes: NDArray[Any]) -> Outputs:
    """A row for each entity. A value that the model never saw is unknown to it."""
    found, names = partly(data, key), list(map(_text, classes.tolist()))
    texts = list(map(_text, found.values[found.known]))
    meant = alike(texts, names, lambda text: False)
    places = {text: names.index(name) for text, name in meant.items()}
    codes = np.full(len(found.rows), -1)
    codes[found.known] = [places.get(text, -1) for text in texts]
    if unseen := [text for text in texts if text not in places]:
        said = f"{len(unseen):,} values of {key} were never seen in training"
        said += f" ({listing(sorted(set(unseen)), 5)})"
        if len(unseen) > MOST_UNSEEN * len(found.rows) and len(unseen) > 1:
            raise InputError(f"{said}. Write them as one of {listing(names)}, or learn again.")
        log.info("%s, and count as unknown.", said)
    return (codes[:, None] == np.arange(len(names))).astype(np.float64)


def _text(value: Any) -> str:
    return (YES if value else NO) if isinstance(value, bool) else str(value)
