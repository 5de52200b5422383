"""What the search is told about a tree and a node, and what it answers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Rows
from graphstack.engine.proof_kernels import Floats, Longs
from graphstack.logic.rules import Conjunction
from graphstack.models.boosting.search.language import Language, Part


class Shape(NamedTuple):
    """How trees may grow. `max_step` bounds a leaf before the learning rate is applied."""

    max_depth: int
    node_size: int
    min_samples_leaf: int
    l2: float
    max_step: float
    random_cuts: bool = False  # only a few thresholds, drawn at random, are tried
    counted: bool = False  # a leaf counts once for each solution
    flat: bool = False  # examples that fail the test get nothing


class Task(NamedTuple):
    """One tree to grow. `slopes` is as `split_kernels` describes it."""

    languages: list[Language]
    shape: Shape
    rows: Rows
    slopes: Floats
    seed: int


class Held(NamedTuple):
    """A part that holds at a node, and the tree's number for each of its variables."""

    part: Part
    names: tuple[int, ...]


class Node(NamedTuple):
    """`number` is 1 at the root, and 2n and 2n + 1 under n. Members are in falling priority."""

    number: int
    members: Longs
    context: tuple[Held, ...]  # only parts that a later literal could join
    variables: int


class Choice(NamedTuple):
    """A test, the members that pass it, and the node that they make."""

    score: float
    gain: float
    test: Conjunction
    literals: int
    passes: NDArray[np.bool_]
    context: tuple[Held, ...]
    variables: int
    multiples: Floats | None = None  # if counted: how it multiplies the solutions of those who pass
