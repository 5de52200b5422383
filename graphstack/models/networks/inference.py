"""Asking a learned network: which labels are held fixed, and the marginals of the rest."""

import logging
import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.copies import twins
from graphstack.data.rows import find_rows
from graphstack.errors import GraphstackWarning, InputError
from graphstack.logic.needs import Words
from graphstack.model import Known, Outputs
from graphstack.models.networks.conditionals import Conditional, share_values, with_shares
from graphstack.models.networks.dependencies import Sites
from graphstack.models.networks.gibbs import Sampler
from graphstack.models.networks.needs import lacks
from graphstack.models.networks.targets import evidence_of
from graphstack.models.origin import fingerprint
from graphstack.sampling.convergence import GOOD_R_HAT, Estimate, combine
from graphstack.translate.meanings import Heard

log = logging.getLogger("graphstack")


class Chains(NamedTuple):
    number: int
    burn_in: int
    sweeps: int
    seed: int


class Answer(NamedTuple):
    """An `Estimate`, and what each example `lacks` if the fallback scored it."""

    marginals: Outputs
    r_hat: NDArray[np.float64]
    standard_error: NDArray[np.float64]
    lacks: Words


@dataclass(frozen=True, eq=False)
class Grounding:
    """A network on one dataset. Each target has its sites, and one-hot `evidence` or zeros."""

    conditionals: Sequence[Conditional]
    sites: list[Sites]
    evidence: list[Outputs]
    graph: Any = None

    @classmethod
    def of(
        cls,
        conditionals: Sequence[Conditional],
        datasets: Sequence[Dataset],
        place: int,
        asked: Rows,
        graph: Any = None,
    ) -> Self:
        """The training labels are evidence, but for those `asked` of the target at `place`."""
        sites, evidence = [], []
        for number, (each, data) in enumerate(zip(conditionals, datasets, strict=True)):
            nobody = Known(data.labels.rows[:0], np.empty((0, len(each.base_rate))))
            known = each.origin.known(data, each.estimator.classes_) or nobody
            hidden = asked if number == place else nobody.rows
            own = Sites.of(data, known.rows, hidden)
            values, sets = evidence_of(own.rows, known), twins(own.rows, data.target)[1]
            values[np.isin(sets, sets[find_rows(hidden, own.rows)])] = 0
            sites.append(own)
            evidence.append(values)
        return cls(conditionals, sites, evidence, graph)

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for two groundings of one network that have the same marginals."""
        return (
            fingerprint(self.sites[0].data),
            *(each.rows.tobytes() for each in self.sites),
            *(each.any(axis=1).tobytes() for each in self.evidence),
        )

    def refuse_if_adrift(self, place: int, asked: Rows) -> None:
        """With no label to hold it, a chain may settle on one class for all, and look converged."""
        own = self.conditionals[place]
        known = [s.rows[e.any(axis=1), 0] for s, e in zip(self.sites, self.evidence, strict=True)]
        if (
            own.shares
            and not own.fallback
            and not np.isin(asked[:, 0], np.concatenate(known)).all()
        ):
            raise InputError(
                "No training label is known around these examples, so sampling would drift to one "
                "class, and this network was saved by 0.1.0 without a model for them. Learn it "
                "again."
            )

    def sample(self, chains: Chains, threads: int) -> list[Answer]:
        """An answer for every site of each target; a known label is its own.

        A site that is unlike the training examples is held at what the fallback says.
        """
        lacking = lacks(self.conditionals, self.sites, self.evidence, self.graph)
        fixed = [each.copy() for each in self.evidence]
        for own, sites, values, words in zip(
            self.conditionals, self.sites, fixed, lacking, strict=True
        ):
            if own.fallback and (unlike := words != "").any():
                X = sites.data._frame(sites.rows[unlike])
                values[unlike] = own.fallback.estimator.predict_proba(X, data=sites.data)
        sampler = Sampler(self.conditionals, self.sites, fixed, self.graph)
        log.info(
            "Sampling %s unknown labels in %d chains", f"{sampler.site_count:,}", chains.number
        )
        estimates = sampled(sampler, chains, threads)
        return [Answer(*each, words) for each, words in zip(estimates, lacking, strict=True)]

    def conditional_at(self, place: int, values: Sequence[Outputs], of_facts: bool = False) -> Any:
        """One target's model, on facts that include its shares when the sites have `values`."""
        conditional, own = self.conditionals[place], self.sites[place]
        model = copy(conditional.estimator)
        model.data = own.data
        if conditional.shares:
            matrices = [
                each.matrix(own, self.sites[each.source], self.graph)
                for each in conditional.dependencies
            ]
            shares = share_values(conditional, self.conditionals, matrices, values)
            model.data = with_shares(own.data, conditional.shares, own.rows, shares)
            model._share_meanings = {}  # what each stands for, so that rules can say it in words
            for name, number, column in conditional.shares:
                dependency = conditional.dependencies[number]
                source = self.conditionals[dependency.source]
                label, at = source.estimator.classes_.tolist()[column], dependency.source
                ballots = values[at][:, column], self.evidence[at].sum(axis=1) > 0
                about = *self.sites[at], *ballots, label, source.base_rate[column]
                heard = Heard(matrices[number], own.rows, *about)._replace(of_facts=of_facts)
                model._share_meanings[name] = dependency, source.origin.target, str(label), heard
        return model


def sampled(sampler: Sampler, chains: Chains, threads: int) -> list[Estimate]:
    """For every site of each target. One that is held fixed keeps its evidence."""
    runs = Parallel(threads, backend="threading")(
        delayed(sampler.chain)([chains.seed, number], chains.burn_in, chains.sweeps)
        for number in range(chains.number)
    )
    estimates = []
    by_target = zip(sampler.evidence, sampler.free, zip(*runs, strict=True), strict=True)
    for values, free, halves in by_target:
        whole = Estimate(values.copy(), np.ones(len(values)), np.zeros(len(values)))
        for array, found in zip(whole, combine(np.concatenate(halves)), strict=True):
            array[free] = found
        estimates.append(whole)
    unsettled = sum(int((each.r_hat > GOOD_R_HAT).sum()) for each in estimates)
    if unsettled:
        warnings.warn(
            f"The chains disagree about {unsettled:,} of {sampler.site_count:,} labels (R-hat "
            f"above {GOOD_R_HAT}), so their probabilities are rough. In Python, see "
            "convergence(X), and raise n_sweeps or n_chains.",
            GraphstackWarning,
            stacklevel=6,
        )
    return estimates
