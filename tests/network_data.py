"""Small generated datasets for dependency networks."""

from dataclasses import replace

import numpy as np
from stack_data import CAMPS

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate


def households(size=4, camps=2, *, count=50, seed=0):
    """Chains of people who mostly share a camp. Those of camp red tend to be ill.

    Nobody in the last household has a label, so its labels can only be inferred together.
    """
    random, builder = np.random.default_rng(seed), DatasetBuilder("households")
    builder.declare_type("hint", "category")
    ids = [f"p{number}" for number in range(count * size)]

    def noisy(values, chance):
        redrawn = random.integers(camps, size=len(ids))
        return np.where(random.random(len(ids)) < chance, redrawn, values)

    camp = noisy(np.repeat(random.integers(camps, size=count), size), 0.25)
    ill = noisy(camp, 0.3) == 0
    links = [(ids[place - 1], ids[place]) for place in range(len(ids)) if place % size]
    links.append((ids[-size - 1], ids[-size]))  # without it, the last household is not sampled
    builder.add_facts(Predicate("knows", ("person", "person")), list(zip(*links, strict=True)))
    builder.add_facts(
        Predicate("clue", ("person", "hint")), [ids, CAMPS[noisy(camp, 0.7)].tolist()]
    )
    for name, kind, values in (("camp", "classes", CAMPS[camp]), ("ill", "binary", ill)):
        target = Predicate(name, ("person",))
        builder.add_labels(target, kind, [ids[:-size]], values[:-size].tolist())
    return builder.build(target="camp")


def labels_of(data, *targets):
    """X and y as dictionaries by target."""
    examples = {name: data.with_target(name).examples() for name in targets}
    return tuple({name: each[side] for name, each in examples.items()} for side in (0, 1))


def network(data, **options):
    base = gs.RDNBoostClassifier(data, n_estimators=6, max_depth=3, node_size=1, learning_rate=0.4)
    return gs.RelationalDependencyNetwork(base, **{"burn_in": 20, "n_sweeps": 200, **options})


def sampling_all(model):
    """The network, sampling even those who have no labelled neighbour."""
    model._conditionals = [replace(each, needs_labels=()) for each in model._conditionals]
    return model
