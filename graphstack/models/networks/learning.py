"""Learning each target's conditional model from the training labels."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from graphstack.data.copies import twins
from graphstack.data.rows import find_rows
from graphstack.data.together import strata
from graphstack.errors import GraphstackWarning, InputError
from graphstack.logic.needs import Fallbacks
from graphstack.models.fallback import usual_groups
from graphstack.models.folds import Indexes
from graphstack.models.networks.conditionals import (
    Conditional,
    Fallback,
    name_shares,
    share_values,
    with_shares,
)
from graphstack.models.networks.dependencies import Sites, dependencies_of, mute_within
from graphstack.models.networks.targets import Taught, evidence_of
from graphstack.models.origin import Origin
from graphstack.templates import Template

log = logging.getLogger("graphstack")

FOLDS = 10


def learn_conditionals(
    estimator: Any,
    taught: Sequence[Taught],
    templates: Sequence[Template] | None,
    seed: int,
    graph: Any = None,
) -> list[Conditional]:
    """An example learns with the labels of its whole fold hidden.

    Hiding its own would not do: among examples that hear the same others, such as those around
    one hub, the share is lower exactly where the label is true.
    """
    if templates and all(len(each.data.target.types) > 1 for each in taught):
        raise InputError(
            "In a dependency network, pairs depend on the pairs that share an argument. "
            "Leave out templates=."
        )
    sites = [Sites.of(each.data, each.known.rows) for each in taught]
    values = [evidence_of(s.rows, each.known) for s, each in zip(sites, taught, strict=True)]
    drafts, matrices = zip(
        *(_draft(place, taught, sites, templates, graph) for place in range(len(taught))),
        strict=True,
    )
    if not any(each.shares for each in drafts):
        warnings.warn(
            "No example is linked to another, so the network is just its unstacked models.",
            GraphstackWarning,
            stacklevel=3,
        )
    conditionals = []
    for place, (each, draft) in enumerate(zip(taught, drafts, strict=True)):
        log.info("Learning %s from %s labels", each.data.target.name, f"{len(each.y):,}")
        data, rows = each.data, each.known.rows
        fallback = Fallback(
            partial(clone(estimator).set_params(data=data).fit, data._frame(rows), each.y)
        )
        if draft.shares:
            places = find_rows(rows, sites[place].rows)
            fold = np.full(len(sites[place].rows), -1)
            fold[places] = _folds(each, seed)
            heard = [
                (mute_within(matrix, fold) if dependency.source == place else matrix)[places]
                for dependency, matrix in zip(draft.dependencies, matrices[place], strict=True)
            ]
            data = with_shares(data, draft.shares, rows, share_values(draft, drafts, heard, values))
            had = [
                matrix @ values[dependency.source].sum(axis=1) > 0
                for dependency, matrix in zip(draft.dependencies, heard, strict=True)
            ]
            draft = replace(draft, needs_labels=usual_groups(had))
        model = clone(estimator).set_params(data=data).fit(data._frame(rows), each.y)
        model.fallbacks_ = Fallbacks(model.fallbacks_.needs)  # the network's own stands in
        conditionals.append(replace(draft, estimator=model, fallback=fallback))
    return conditionals


def _draft(
    place: int,
    taught: Sequence[Taught],
    sites: Sequence[Sites],
    templates: Sequence[Template] | None,
    graph: Any,
) -> tuple[Conditional, list[sparse.csr_array]]:
    """A conditional that is not yet fitted, and the matrices of the dependencies in use."""
    targets, own = [each.data for each in taught], taught[place]
    matrices = {
        each: each.matrix(sites[place], sites[each.source], graph)
        for each in dependencies_of(place, targets, templates)
    }
    used = tuple(each for each, matrix in matrices.items() if matrix.nnz)
    shares = name_shares(used, targets, [each.classes for each in taught])
    base_rate = tuple(own.known.values.mean(axis=0).tolist())
    draft = Conditional(Origin.of(own.data, own.known, own.classes), base_rate, used, shares)
    return draft, [matrices[each] for each in used]


def _folds(taught: Taught, seed: int) -> Indexes:
    """Each class is dealt out evenly. No model is learned for a fold, so one may lack a class."""
    sets = twins(taught.known.rows, taught.data.target)[1]
    stratum = strata(taught.y, sets, True)
    order = np.lexsort([np.random.default_rng(seed).random(len(stratum)), stratum])
    return (np.argsort(order) % FOLDS)[sets]
