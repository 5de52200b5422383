"""A dependency network in the place of a stack: one level, which hears the training labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows
from graphstack.data.schema import SPLITS
from graphstack.model import Level, Outputs, Said
from graphstack.models.networks.network import RelationalDependencyNetwork
from graphstack.models.training import Training
from graphstack.runs.settings import Settings


def learn_network(
    data: Dataset, members: NDArray[np.intp], settings: Settings, graph: Any = None
) -> RelationalDependencyNetwork:
    """A network that knows the labels of these examples, given as places among the dataset's."""
    return settings.network(data, graph).fit(*taught(data, members, settings))


def taught(
    data: Dataset, members: NDArray[np.intp], settings: Settings
) -> tuple[dict[str, Any], dict[str, Any]]:
    """X and y by target. An example that is held out has no known label of any target."""
    (X, y), name = data.examples(), data.target.name
    examples, labels = {name: X.iloc[members]}, {name: y[members]}
    held_out = np.delete(data.labels.rows, members, axis=0)
    for other in map(data.with_target, settings.jointly):
        (X, y), known = other.examples(), other.labels.splits != SPLITS.index("test")
        if other.target.types == data.target.types:
            known &= find_rows(other.labels.rows, held_out) < 0
        examples.setdefault(other.target.name, X[known])
        labels.setdefault(other.target.name, y[known])
    return examples, labels


def sampled(network: RelationalDependencyNetwork, rows: Rows) -> Said:
    outputs = np.empty((0, len(network.classes_)))
    if len(rows):
        outputs = network.predict_proba(network._own_data._frame(rows))
    return Said.unstacked(only_level(network), len(rows), outputs)


def only_level(network: RelationalDependencyNetwork) -> Level:
    return Level(0, network, uses_labels=True)


def sampled_out_of_fold(
    training: Training, members: NDArray[np.intp], settings: Settings, graph: Any
) -> Outputs:
    """Each training example's marginal, in a network that was learned on the other folds."""
    fold, outputs = training.folds(settings.folds, settings.seed), np.zeros_like(training.truth)
    classes = np.unique(training.y)

    def sample_fold(number: int) -> None:
        held_out = fold == number
        network = learn_network(training.data, members[~held_out], settings, graph)
        columns = np.searchsorted(classes, network.classes_)
        outputs[np.ix_(held_out, columns)] = sampled(network, training.rows[held_out]).outputs

    training.each(sample_fold, range(fold.max() + 1))
    return outputs
