"""A large model as a table of nodes and a loop that walks it.

Written out, thousands of tests take Neo4j minutes to plan. Most differ only in their constants, so
each form of test is written once, and a node's row has the number of its form and the constants.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from textwrap import indent

from graphstack.graph.cypher import literal
from graphstack.logic.rules import Conjunction, Ensemble, Leaf, Tree
from graphstack.translate.cypher import packing
from graphstack.translate.cypher.goals import Constant, Translator

_FIRST_CONSTANT = 3  # in a row, after a form and two more cells


@dataclass
class _Row:
    """A split has the `places` of its two children, and a leaf a `value`."""

    form: str
    constants: list[Constant]
    places: list[int] = field(default_factory=list)
    value: float = 0.0


class NodeTable:
    """The roots come first, in the order of the outputs and their trees."""

    def __init__(self, ensemble: Ensemble, translator: Translator) -> None:
        self._ensemble, self._translator = ensemble, translator
        self._rows: list[_Row] = []
        self._tests: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._depth = 0
        queue: list[tuple[Tree, Conjunction, int]]
        queue = [(tree, (), 0) for trees in ensemble.trees for tree in trees]
        for node, passed, depth in queue:  # it grows as children are met
            self._depth = max(self._depth, depth)
            if isinstance(node, Leaf):
                counted = passed if ensemble.counted and node.value else ()
                row = self._row(partial(translator.solutions, counted))
                row.value = float(node.value)
                self._counts[row.form] += 1
            else:
                row = self._row(partial(translator.passes, passed, node.test))
                row.places = [len(queue), len(queue) + 1]
                queue += [(node.yes, passed + node.test, depth + 1), (node.no, passed, depth + 1)]
                self._tests[row.form] += _traffic(node)

    def nodes(self) -> str:
        """Clauses that leave the table in `nodes`."""
        tests, counts = _numbered(self._tests), _numbered(self._counts)
        texts: dict[str, int] = {}

        def cell(constant: Constant) -> str:
            if isinstance(constant, str):
                return f"#{texts.setdefault(constant, len(texts))}"
            return packing.number(constant) if isinstance(constant, float) else str(constant)

        def cells(row: _Row) -> list[str]:
            lead = (
                [tests[row.form], *row.places] if row.places else [0, row.value, counts[row.form]]
            )
            return [*map(cell, [*lead, *row.constants])]

        rows = packing.rows(map(cells, self._rows))
        return "\n".join([
            "// A row for each node. A split has its test's number, the rows for yes and no, and",
            "// the test's constants (#7 is texts[7]). A leaf has 0 and its value.",
            f"WITH {packing.texts([*texts] or [''])} AS texts, {rows} AS rows",
            "WITH [row IN rows | [cell IN split(row, '/') | CASE",
            "  WHEN cell STARTS WITH '#' THEN texts[toInteger(substring(cell, 1))]",
            "  WHEN cell CONTAINS '.' THEN toFloat(cell) ELSE toInteger(cell) END]] AS nodes",
        ])  # fmt: skip

    def scores(self) -> str:
        """An expression for the list of the outputs' scores."""
        outputs, start = [], 0
        for base, trees in zip(self._ensemble.base, self._ensemble.trees, strict=True):
            outputs.append(literal([float(base), start, start + len(trees)]))
            start += len(trees)
        walk = "\n".join([
            f"reduce(at = root, step IN {literal(range(self._depth))} |",
            "  CASE WHEN at[0] = 0 THEN at ELSE nodes[at[CASE WHEN",
            indent(_dispatch("at[0]", self._tests), "    "),
            "  THEN 1 ELSE 2 END]] END)",
        ])  # fmt: skip
        value = f"{walk}[1]"
        if self._ensemble.counted:
            times = indent(_dispatch("at[2]", self._counts), "  ")
            value = f"reduce(value = 0.0, at IN [{walk}] | at[1] *\n{times})"
        return "\n".join([
            "[output IN [  // a base, and the rows of its trees' roots",
            indent(",\n".join(outputs), "  "),
            "] | reduce(score = output[0], root IN nodes[output[1]..output[2]] | score +",
            f"{indent(value, '  ')})]",
        ])  # fmt: skip

    def _row(self, translate: Callable[[], str]) -> _Row:
        constants: list[Constant] = []

        def cell(constant: Constant) -> str:
            constants.append(constant)
            return f"at[{_FIRST_CONSTANT + len(constants) - 1}]"

        self._translator.spell = cell
        self._rows.append(_Row(translate(), constants))
        return self._rows[-1]


def _traffic(node: Tree) -> int:
    """How many training examples came this way, as far as the model knows."""
    return node.examples or 1 if isinstance(node, Leaf) else _traffic(node.yes) + _traffic(node.no)


def _numbered(forms: Counter[str]) -> dict[str, int]:
    """The busiest first, since a CASE tries them in order."""
    return {form: number for number, (form, _) in enumerate(forms.most_common(), start=1)}


def _dispatch(key: str, forms: Counter[str]) -> str:
    cases: Sequence[str] = [f"  WHEN {n} THEN {form}" for form, n in _numbered(forms).items()]
    return "\n".join([f"CASE {key}", *cases, "END"]) if cases else "false"
