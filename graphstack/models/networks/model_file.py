"""The JSON form of a dependency network."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt
from sklearn.base import clone

from graphstack.data import Dataset
from graphstack.data.dataset import checked_dataset
from graphstack.model import Groups
from graphstack.models import kinds
from graphstack.models.documents import damaged, validated
from graphstack.models.networks.conditionals import Conditional, Fallback, Share, with_shares
from graphstack.models.networks.dependencies import Dependency
from graphstack.models.origin import Origin
from graphstack.templates import Template


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Dependency(_Part):
    name: str
    source: NonNegativeInt
    template: dict[str, str] | None
    path: tuple[tuple[str, ...], ...]
    shared: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    smoothing: float = Field(gt=0)


class _Conditional(_Part):
    origin: Origin
    base_rate: tuple[float, ...]
    dependencies: list[_Dependency]
    shares: list[tuple[str, NonNegativeInt, NonNegativeInt]]
    model: dict[str, Any]
    needs_labels: Groups = ()
    fallback: dict[str, Any] | None = None


class _Document(_Part):
    estimator: str = "RelationalDependencyNetwork"
    templates: list[dict[str, str]] | None
    n_chains: int
    burn_in: int
    n_sweeps: int
    random_state: int | None
    seed: NonNegativeInt
    conditionals: list[_Conditional] = Field(min_length=1)


def to_document(network: Any) -> dict[str, Any]:
    used = [each.to_json() for each in network.own_templates]
    return _Document(
        templates=None if network.templates is None else used,
        n_chains=int(network.n_chains),
        burn_in=int(network.burn_in),
        n_sweeps=int(network.n_sweeps),
        random_state=network.random_state if isinstance(network.random_state, int) else None,
        seed=network._seed,
        conditionals=[_conditional_document(each) for each in network._conditionals],
    ).model_dump(mode="json")


def from_document(kind: Any, document: Mapping[str, Any], data: Dataset) -> Any:
    read, data = validated(_Document, document), checked_dataset(data)
    conditionals = [_conditional(each, data) for each in read.conditionals]
    if not all(_is_sound(each, conditionals) for each in conditionals):
        raise damaged("its conditional models do not agree")
    network = kind(
        clone(conditionals[0].estimator).set_params(data=data),
        templates=None if read.templates is None else [*map(Template.from_json, read.templates)],
        n_chains=read.n_chains,
        burn_in=read.burn_in,
        n_sweeps=read.n_sweeps,
        random_state=read.random_state,
    )
    opened = [
        replace(each, origin=each.origin.opened(each.adopt(data), each.estimator.classes_))
        for each in conditionals
    ]
    network._adopt(opened, read.seed)
    return network


def _conditional_document(conditional: Conditional) -> _Conditional:
    return _Conditional(
        origin=conditional.origin,
        base_rate=conditional.base_rate,
        dependencies=[
            _Dependency(**{**vars(each), "template": each.template and each.template.to_json()})
            for each in conditional.dependencies
        ],
        shares=list(conditional.shares),
        model=conditional.estimator.to_document(),
        needs_labels=conditional.needs_labels,
        fallback=conditional.fallback.estimator.to_document() if conditional.fallback else None,
    )


def _conditional(read: _Conditional, data: Dataset) -> Conditional:
    dependencies = tuple(
        Dependency(
            **{**dict(each), "template": each.template and Template.from_json(each.template)}
        )
        for each in read.dependencies
    )
    shares = tuple(Share(*each) for each in read.shares)
    nobody = np.empty((0, 1 + len(read.origin.target.types)), np.int32)
    facts = read.origin.adopt(data, votes=True)
    schema = with_shares(facts, shares, nobody, np.empty((0, len(shares))))
    estimator = kinds.from_document(read.model, schema)
    fallback = (
        Fallback(partial(kinds.from_document, read.fallback, facts)) if read.fallback else None
    )
    parts = dependencies, shares, estimator, read.needs_labels, fallback
    return Conditional(read.origin, read.base_rate, *parts)


def _is_sound(own: Conditional, every: list[Conditional]) -> bool:
    """The sampler's compiled code trusts these positions."""
    rates, origin = np.array(own.base_rate), own.origin
    sound = len(rates) == len(getattr(own.estimator, "classes_", ())) > 1
    sound &= bool((rates >= 0).all() and abs(rates.sum() - 1) < 1e-9)
    sound &= {*map(len, origin.examples.values())} == {len(origin.labels)} - {0}
    sound &= set(origin.labels) <= set(range(len(rates)))
    sound &= all(set(group) <= set(range(len(own.dependencies))) for group in own.needs_labels)
    if own.fallback:
        sound &= len(getattr(own.fallback.estimator, "classes_", ())) == len(rates)
    for each in own.dependencies:
        if each.source >= len(every) or not (each.template or each.path or each.shared):
            return False
        sizes = len(origin.target.types), len(every[each.source].origin.target.types)
        sound &= all(mine < sizes[0] and theirs < sizes[1] for mine, theirs in each.shared)
        sound &= all(key in origin.relations for keys in each.path for key in keys)
    return sound and all(
        share.dependency < len(own.dependencies)
        and share.column < len(every[own.dependencies[share.dependency].source].base_rate)
        for share in own.shares
    )
