"""A conditional model's trees as flat arrays, with every test of the facts answered beforehand.

A test has parts about the facts, which sampling never changes, and thresholds on shares. The
first are proved once for each example that can reach them, so a sweep proves nothing.
"""

import numpy as np

from graphstack.data import Dataset, Rows
from graphstack.engine.prover import Tester, own
from graphstack.errors import GraphstackError
from graphstack.logic.rules import Comparison, Conjunction, Leaf, Literal, Tree, literals, parts
from graphstack.models.folds import Indexes
from graphstack.models.networks.conditionals import Conditional
from graphstack.sampling.gibbs import NONE, Forest


def flatten(conditional: Conditional, data: Dataset, rows: Rows) -> Forest:
    ensemble, rows = conditional.estimator.ensemble_, own(rows)
    head = ensemble.target.types
    tester = Tester(data, head, rows)
    places = {share.name: place for place, share in enumerate(conditional.shares)}
    nodes: list[tuple[int, ...]] = []
    values: list[float] = []
    bounds: list[tuple[int, float, float]] = []
    proved: list[np.ndarray] = []

    def add(tree: Tree, passed: Conjunction, members: Indexes) -> int:
        """`members` are the examples that reach this node in some state of the network."""
        if isinstance(tree, Leaf):
            nodes.append((NONE, NONE, NONE, 0, 0))
            values.append(tree.value)
            return len(nodes) - 1
        goals, first, of_facts = passed + tree.test, len(bounds), []
        for part in parts(goals, len(head), len(passed)):
            if any(literal.name in places for literal in literals(part)):
                bounds.append(_bounds(part, places))
            else:
                of_facts.append(part)
        last, fact = len(bounds), len(proved) if of_facts else NONE
        holds = tester.passing(of_facts, members)
        if of_facts:
            proved.append(np.zeros(len(rows), bool))
            proved[-1][members] = holds
        yes = add(tree.yes, goals, members[holds])
        no = add(tree.no, passed, members if last > first else members[~holds])
        nodes.append((yes, no, fact, first, last))
        values.append(0.0)
        return len(nodes) - 1

    # A logistic model scores the second class, and the first stays at zero.
    skipped = int(ensemble.link == "logistic")
    roots = [
        (skipped + output, add(tree, (), np.arange(len(rows))))
        for output, trees in enumerate(ensemble.trees)
        for tree in trees
    ]
    return Forest(
        base=np.array([0.0] * skipped + list(ensemble.base)),
        roots=np.array(roots, np.int32).reshape(-1, 2),
        nodes=np.array(nodes, np.int32).reshape(-1, 5),
        values=np.array(values, np.float64),
        tested=np.array([each[0] for each in bounds], np.int32),
        limits=np.array([each[1:] for each in bounds], np.float64).reshape(-1, 2),
        proved=np.ascontiguousarray(np.array(proved, bool).reshape(len(proved), len(rows)).T),
    )


def _bounds(part: Conjunction, places: dict[str, int]) -> tuple[int, float, float]:
    """The share that a part tests, and the least and greatest value that pass."""
    literal, tests = part[0], [goal for goal in part if isinstance(goal, Comparison)]
    if not isinstance(literal, Literal) or len(tests) != len(part) - 1:
        raise GraphstackError("The model tests a share by more than thresholds. Fit it again.")
    least = max((test.threshold for test in tests if test.op == ">="), default=-np.inf)
    most = min((test.threshold for test in tests if test.op == "<="), default=np.inf)
    return places[literal.name], least, most
