"""Models whose every test shows in the score, for holding SQL to Python."""

import numpy as np

from graphstack.engine.prover import values_of
from graphstack.logic.rules import Aggregate, Leaf, Split
from graphstack.models.boosting.jars.loading import from_ensemble
from graphstack.models.rule_model import assemble


def model_of(data, tests):
    trees = tuple(
        Split(test, Leaf(np.sqrt(n + 2) / 199), Leaf(0.0)) for n, test in enumerate(tests)
    )
    return from_ensemble(assemble(data, "logistic", np.zeros(1), (trees,)), data)


def cuts(data, amount):
    """Tests of whether the amount has a value, and of where among its values that lies."""
    values = values_of(data, amount, data.labels.rows, data.target.types)
    values = np.unique(values[~np.isnan(values)].round(6))
    chosen = values[:: 1 + len(values) // 4]
    return [(Aggregate(amount, ">=", float(each) - 1e-5),) for each in chosen]
