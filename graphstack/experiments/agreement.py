"""How far the labels of linked examples agree beyond chance."""

from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Dataset
from graphstack.model import Outputs
from graphstack.models.training import Training
from graphstack.templates import Template, Voters
from graphstack.templates.fitness import linked_types, relation_keys

SHUFFLES = 40
COLUMNS_AT_ONCE = 128


class Agreement(NamedTuple):
    """Over all pairs of a training example and a training voter, by the voter's weight.

    `agreement` is (same_label - by_chance) / (1 - by_chance), Newman's assortativity; for numbers
    it is the correlation. `z` counts the deviations by which it differs from shuffled labels'.
    """

    same_label: float = np.nan
    by_chance: float = np.nan
    agreement: float = np.nan
    z: float = np.nan


def measure_agreement(template: Template, training: Training, graph: Any = None) -> Agreement:
    voters = Voters(template, training.data, training.rows, training.rows, graph=graph)
    truth = training.truth
    weights = voters.total(np.ones((len(truth), 1)))[:, 0]
    if weights.sum() < 1e-9:
        return Agreement()
    random = np.random.default_rng(0)
    orders = [np.arange(len(truth)), *(random.permutation(len(truth)) for _ in range(SHUFFLES))]
    measure = _correlation if training.classes is None else _assortativity
    if training.classes is None:
        centred = truth - truth.mean()
        truth = np.hstack([centred, centred**2])
    found: list[Agreement] = []
    step = max(1, COLUMNS_AT_ONCE // truth.shape[1])
    for start in range(0, len(orders), step):
        labels = [truth[order] for order in orders[start : start + step]]
        heard = np.hsplit(voters.total(np.hstack(labels)) / weights.sum(), len(labels))
        found += [
            measure(*each, weights / weights.sum()) for each in zip(labels, heard, strict=True)
        ]
    shuffled = np.array([each.agreement for each in found[1:]])
    spread = shuffled.std(ddof=1)
    z = (found[0].agreement - shuffled.mean()) / spread if spread > 1e-12 else 0.0
    return found[0]._replace(z=float(z))


def relation_templates(data: Dataset) -> dict[str, Template]:
    """For each relation, the template that links two of the target's entities by it alone."""
    if len(data.target.types) != 1:
        return {}
    (own,) = data.target.types
    found: dict[str, Template] = {}
    for key in relation_keys(data):
        name = data.tables[key].predicate.name
        for ends in linked_types(data, key):
            if ends == (own, own):
                found[name] = Template("adjacent", relations=(name,))
            elif own in ends:
                other = ends[1 - ends.index(own)]
                path = Template("metapath", types=(own, other, own), relations=(name,))
                found[f"{name} (same {other})"] = path
    return found


def _assortativity(labels: Outputs, heard: Outputs, weights: Outputs) -> Agreement:
    same, chance = float((labels * heard).sum()), float(weights @ labels @ heard.sum(axis=0))
    return Agreement(same, chance, (same - chance) / (1 - chance) if chance < 1 - 1e-12 else 0.0)


def _correlation(labels: Outputs, heard: Outputs, weights: Outputs) -> Agreement:
    """`labels` and `heard` have a column of numbers and one of their squares."""
    (own, own_square), (other, other_square) = weights @ labels, heard.sum(axis=0)
    spread = np.sqrt(max((own_square - own**2) * (other_square - other**2), 0.0))
    covariance = labels[:, 0] @ heard[:, 0] - own * other
    return Agreement(agreement=float(covariance / spread) if spread else 0.0)
