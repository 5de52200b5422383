"""How far apart two examples are in a tree (Khot, Natarajan and Shavlik, AAAI 2014)."""

import numpy as np
from numpy.typing import NDArray

from graphstack.logic.rules import Leaf, Tree

DECAY = 0.5


def leaf_distances(tree: Tree, depth: int = 0) -> NDArray[np.float64]:
    """Between leaves in the order of `paths`: exp(-DECAY * the depth at which they part), or 0."""
    if isinstance(tree, Leaf):
        return np.zeros((1, 1))
    yes, no = leaf_distances(tree.yes, depth + 1), leaf_distances(tree.no, depth + 1)
    across = np.full((len(yes), len(no)), np.exp(-DECAY * depth))
    return np.block([[yes, across], [across.T, no]])
