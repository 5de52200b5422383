"""Asking a learned network: which labels are held fixed, and the marginals of the rest."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.copies import twins
from graphstack.data.rows import find_rows
from graphstack.errors import InputError
from graphstack.logic.needs import Words
from graphstack.model import Known, Outputs
from graphstack.models.networks.conditionals import Conditional
from graphstack.models.networks.dependencies import Sites
from graphstack.models.networks.gibbs import Chains, Sampler
from graphstack.models.networks.grounding import Grounding
from graphstack.models.networks.needs import lacks
from graphstack.models.networks.targets import evidence_of
from graphstack.models.origin import fingerprint

log = logging.getLogger("graphstack")


class Answer(NamedTuple):
    """An `Estimate`, and what each example `lacks` if the fallback scored it."""

    marginals: Outputs
    r_hat: NDArray[np.float64]
    standard_error: NDArray[np.float64]
    lacks: Words


class Labelling(Grounding):
    """A dependency network's grounding, whose evidence is the training labels."""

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
        lacking = lacks(self)
        fixed = [each.copy() for each in self.evidence]
        for own, sites, values, words in zip(
            self.conditionals, self.sites, fixed, lacking, strict=True
        ):
            if own.fallback and (unlike := words != "").any():
                X = sites.data._frame(sites.rows[unlike])
                values[unlike] = own.fallback.estimator.predict_proba(X, data=sites.data)
        sampler = Sampler(self.conditionals, self.sites, fixed, self.matrices)
        log.info(
            "Sampling %s unknown labels in %d chains", f"{sampler.site_count:,}", chains.number
        )
        estimates = sampler.estimates(chains, threads)
        return [Answer(*each, words) for each, words in zip(estimates, lacking, strict=True)]
