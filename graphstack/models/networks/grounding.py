"""A network laid over one dataset: its variables, what is known of them, and who hears whom."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from scipy import sparse

from graphstack.model import Outputs
from graphstack.models.networks.conditionals import Conditional, share_values, with_shares
from graphstack.models.networks.dependencies import Sites
from graphstack.translate.meanings import Heard


@dataclass(frozen=True, eq=False)
class Grounding:
    """Each target has its sites, and `evidence` that is one-hot where known, or else zeros."""

    conditionals: Sequence[Conditional]
    sites: list[Sites]
    evidence: list[Outputs]
    graph: Any = None

    @cached_property
    def matrices(self) -> list[list[sparse.csr_array]]:
        """For each target, the matrix of each of its dependencies."""
        return [
            [each.matrix(own, self.sites[each.source], self.graph) for each in model.dependencies]
            for model, own in zip(self.conditionals, self.sites, strict=True)
        ]

    def conditional_at(self, place: int, values: Sequence[Outputs], of_facts: bool = False) -> Any:
        """One target's model, on facts that include its shares when the sites have `values`."""
        conditional, own = self.conditionals[place], self.sites[place]
        model = copy(conditional.estimator)
        model.data = own.data
        if conditional.shares:
            matrices = self.matrices[place]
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
