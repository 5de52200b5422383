"""Structural EM (Khot et al., Machine Learning, 2015), with a fresh world for each few trees."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from graphstack.data import Dataset, Labels, Target
from graphstack.data.hidden import WAYS_OUT, in_words, partly, unknown_counts, with_derived
from graphstack.data.rows import find_rows
from graphstack.errors import InputError, listing
from graphstack.logic.needs import Fallbacks
from graphstack.model import Known, Outputs
from graphstack.models.checks import class_codes
from graphstack.models.networks.conditionals import (
    Conditional,
    name_shares,
    share_values,
    with_shares,
)
from graphstack.models.networks.dependencies import Sites, dependencies_of, mute_within
from graphstack.models.networks.hidden.worlds import Worlds, evidence_on
from graphstack.models.networks.learning import FOLDS
from graphstack.models.origin import Origin
from graphstack.sampling.gibbs import KEEP, LIKELIEST
from graphstack.templates import Template

log = logging.getLogger("graphstack")

MAX_VALUES = 50
E_SWEEPS = 5
# A prior that is sure and wrong misleads every E step, so a hidden predicate's trees are cautious.
FOR_HIDDEN = {"max_depth": 2, "min_samples_leaf": 10, "l2_regularization": 10.0}
LEAST_POSTERIOR = 0.01  # a value below this is not worth an example of its own


def hidden_classes(data: Dataset) -> dict[str, NDArray[Any]]:
    """The values of each predicate that has unknown facts. Refuses what EM cannot learn."""
    found = {}
    for key in unknown_counts(data):
        own = partly(data, key)
        values = sorted(set(own.values[own.known]))
        if not 2 <= len(values) <= MAX_VALUES:
            raise InputError(
                f"EM needs from 2 to {MAX_VALUES} different values among the known facts of "
                f"{key}, and found {len(values):,}. {WAYS_OUT}"
            )
        found[key] = class_codes(np.array(values, object))[0]
    return found


def drafted(
    data: Dataset,
    labels: Known,
    classes: NDArray[Any],
    templates: Sequence[Template] | None,
    graph: Any,
) -> tuple[Worlds, list[NDArray[Any]]]:
    """Conditionals that are not yet fitted, and the classes of each. `data` has unknown facts."""
    hidden = hidden_classes(data)
    facts = data._less(with_derived(data, hidden))
    _say_once(data, facts)
    targets = [facts, *(_about(facts, data, key) for key in hidden)]
    sites = [Sites.of(facts, labels.rows), *map(Sites.of, targets[1:])]
    evidence = [np.zeros((len(sites[0].rows), len(classes)))]
    evidence += [evidence_on(data, key, values) for key, values in hidden.items()]
    every, drafts = [classes, *hidden.values()], []
    for place, own in enumerate(targets):
        used = tuple(
            each
            for each in dependencies_of(place, targets, templates, most=1)
            if each.source and each.matrix(sites[place], sites[each.source], graph).nnz
        )
        counts = (evidence[place] if place else labels.values).sum(axis=0)
        origin = Origin.of(own, None if place else labels, every[place])
        shares = name_shares(used, targets, every)
        drafts.append(Conditional(origin, tuple((counts / counts.sum()).tolist()), used, shares))
    heard = {each.source for each in drafts[0].dependencies}
    if far := [key for place, key in enumerate(hidden, start=1) if place not in heard]:
        raise InputError(
            f"{listing(far)} has unknown facts, and EM sees those only on an example's own "
            f"entities and within two links of a single one. {WAYS_OUT}"
        )
    return Worlds(drafts, sites, evidence, graph), every


def learn_by_em(
    estimator: Any,
    worlds: Worlds,
    classes: Sequence[NDArray[Any]],
    labels: Known,
    *,
    steps: int,
    is_hard: bool,
    seed: int,
) -> list[Conditional]:
    """Each M step adds trees to every model, whose gradients are those of the last E step's world.

    In soft EM that world is drawn, so the gradients are on average those of the expected
    likelihood, and an unknown fact's label is its posterior. Hard EM takes the likeliest values.
    """
    random, total = np.random.default_rng(seed), int(estimator.n_estimators)
    settings = {"warm_start": True, "learning_rate": estimator._schedule(None).rate}
    models = [clone(estimator).set_params(**settings) for _ in classes]
    for model in models[1:]:
        model.set_params(**FOR_HIDDEN, negative_ratio=None)
    fitted = [replace(c, estimator=m) for c, m in zip(worlds.conditionals, models, strict=True)]
    taught = find_rows(labels.rows, worlds.sites[0].rows)
    heard = [[each[taught] for each in worlds.matrices[0]]]
    for place, own in enumerate(fitted[1:], start=1):  # folds hide values, as a network's do labels
        fold = random.permutation(len(worlds.sites[place].rows)) % FOLDS
        pairs = zip(own.dependencies, worlds.matrices[place], strict=True)
        heard.append([mute_within(m.copy(), fold) if d.source == place else m for d, m in pairs])
    world, posterior = _first_world(worlds, random), worlds.evidence
    likeliest, keep = (partial(np.full, fill_value=each) for each in (LIKELIEST, KEEP))
    lucks: list[Any] = [likeliest if is_hard else random.random] * E_SWEEPS + [keep]
    for trees in np.unique(np.ceil(np.arange(1, steps + 1) * total / steps).astype(int)).tolist():
        for place, own in enumerate(fitted):
            data, rows = worlds.sites[place]
            rows = rows if place else labels.rows
            if own.shares:
                values = share_values(own, fitted, heard[place], world)
                data = with_shares(data, own.shares, rows, values)
            weights = posterior[place] if place else labels.values
            members, columns = np.nonzero(weights >= LEAST_POSTERIOR)
            own.estimator.set_params(data=data, n_estimators=trees).fit(
                data._frame(rows[members]), classes[place][columns], weights[members, columns]
            )
        if trees < total:
            sampler = worlds.given(labels, fitted)
            *_, (states, chances) = sampler.sweeps(random, lucks)
            world, posterior = ([each.copy() for each in worlds.evidence] for _ in range(2))
            for place, free in list(enumerate(sampler.free))[1:]:
                world[place][free, states[place]] = 1
                posterior[place][free] = world[place][free] if is_hard else chances[place]
    for model in models:
        model.set_params(warm_start=False, learning_rate=estimator.learning_rate)
    for model in models[1:]:
        model.fallbacks_, model._taught = Fallbacks(), None
    models[0]._taught = labels.rows
    return fitted


def _first_world(worlds: Worlds, random: np.random.Generator) -> list[Outputs]:
    world = [each.copy() for each in worlds.evidence]
    for values, own in zip(world[1:], worlds.conditionals[1:], strict=True):
        free = np.flatnonzero(~values.any(axis=1))
        values[free, random.choice(len(own.base_rate), len(free), p=own.base_rate)] = 1
    return world


def _about(facts: Dataset, data: Dataset, key: str) -> Dataset:
    """The facts with a hidden predicate as their target, and no labels."""
    name, nobody = data.tables[key].predicate.name, np.empty((0, 2), np.int32)
    target = Target(name, (partly(data, key).type,), "classes")
    labels = Labels(target, nobody, np.empty(0), np.empty(0, np.int8), nobody)
    return facts._sharing_facts(declared={name: labels}, target_name=name)


def _say_once(data: Dataset, facts: Dataset) -> None:
    if data._cache.setdefault("said unknown", facts) is facts:
        counts = unknown_counts(data)
        log.info("Learning by EM, since some facts are unknown: %s.", in_words(counts))
        if derived := sorted(data.tables.keys() - facts.tables.keys() - counts.keys()):
            log.warning("Left out %s, which a rule derived from those.", listing(derived))
