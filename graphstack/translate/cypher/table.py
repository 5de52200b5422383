"""A model as two tables: its quantities, each computed once for an example, and its nodes.

Written out, thousands of tests take Neo4j minutes to plan. Most quantities differ only in their
constants, so each form is written once, beside the constants of all that have it.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from textwrap import indent

from graphstack.graph.cypher import literal
from graphstack.logic.conditions import as_threshold, open_parts
from graphstack.logic.rules import Aggregate, Conjunction, Ensemble, Leaf, Tree
from graphstack.translate.cypher import packing
from graphstack.translate.cypher.goals import Constant, Translator

_LEAF, _AT_LEAST, _AT_MOST = range(3)


class NodeTable:
    """The roots come first, in the order of the outputs and their trees."""

    def __init__(self, ensemble: Ensemble, translator: Translator) -> None:
        self._ensemble, self._translator = ensemble, translator
        self._rows: list[list[float]] = []
        self._forms: dict[str, tuple[int, list[list[Constant]]]] = {}
        self._places: dict[Hashable, tuple[int, int]] = {}
        self._depth = 0
        queue: list[tuple[Tree, Conjunction, int]]
        queue = [(tree, (), 0) for trees in ensemble.trees for tree in trees]
        for node, passed, depth in queue:  # it grows as children are met
            self._depth = max(self._depth, depth)
            if isinstance(node, Leaf):
                times = passed if node.value else ()
                counted = (
                    self._place(("solutions", times), partial(translator.solutions, times))
                    if ensemble.counted
                    else ()
                )
                self._rows.append([_LEAF, float(node.value), *counted])
            else:
                self._rows.append([*self._test(passed, node.test), len(queue), len(queue) + 1])
                queue += [(node.yes, passed + node.test, depth + 1), (node.no, passed, depth + 1)]

    def tables(self) -> str:
        """Clauses that leave the nodes, and then the quantities' constants, in `table`."""
        texts: dict[str, int] = {}

        def cell(constant: Constant) -> str:
            if isinstance(constant, tuple):
                return "".join(f"&{texts.setdefault(each, len(texts))}" for each in constant)
            if isinstance(constant, str):
                return f"#{texts.setdefault(constant, len(texts))}"
            return packing.number(constant) if isinstance(constant, float) else str(constant)

        every: list[Sequence[Constant]] = [*self._rows]
        every += (row or [0] for _, rows in self._forms.values() for row in rows)
        rows = packing.rows([*map(cell, row)] for row in every or [[0]])
        return "\n".join([
            "// A row for each node, and then the constants of each quantity (#7 is texts[7], and",
            "// &7&8 a list of two). A leaf has 0 and its value. A split has 1 for >= or 2 for",
            "// <=, its threshold, where its quantity is, and the rows for yes and no.",
            f"WITH {packing.texts([*texts] or [''])} AS texts, {rows} AS rows",
            "WITH [row IN rows | [cell IN split(row, '/') | CASE",
            "  WHEN cell STARTS WITH '#' THEN texts[toInteger(substring(cell, 1))]",
            "  WHEN cell STARTS WITH '&' THEN [i IN tail(split(cell, '&')) | texts[toInteger(i)]]",
            "  WHEN cell CONTAINS '.' THEN toFloat(cell) ELSE toInteger(cell) END]] AS table",
        ])  # fmt: skip

    def quantities(self) -> str:
        """An expression with a list of values for each form."""
        lists, start = [], len(self._rows)
        for form, (_, rows) in self._forms.items():
            lists.append(f"  [at IN table[{start}..{start + len(rows)}] | {form}]")
            start += len(rows)
        return "[\n" + ",\n".join(lists) + "\n]"

    def scores(self) -> str:
        """An expression for the list of the outputs' scores."""
        outputs, start = [], 0
        for base, trees in zip(self._ensemble.base, self._ensemble.trees, strict=True):
            outputs.append(literal([float(base), start, start + len(trees)]))
            start += len(trees)
        walk = "\n".join([
            f"reduce(at = root, step IN {literal(range(self._depth))} | CASE",
            f"  WHEN at[0] = {_LEAF} THEN at",
            f"  WHEN at[0] = {_AT_LEAST} AND quantities[at[2]][at[3]] >= at[1] THEN table[at[4]]",
            f"  WHEN at[0] = {_AT_MOST} AND quantities[at[2]][at[3]] <= at[1] THEN table[at[4]]",
            "  ELSE table[at[5]] END)",
        ])  # fmt: skip
        value = f"{walk}[1]"
        if self._ensemble.counted:
            value = f"[at IN [{walk}] | at[1] * quantities[at[2]][at[3]]][0]"
        return "\n".join([
            "[output IN [  // a base, and the rows of its trees' roots",
            indent(",\n".join(outputs), "  "),
            "] | reduce(score = output[0], root IN table[output[1]..output[2]] | score +",
            f"{indent(value, '  ')})]",
        ])  # fmt: skip

    def _test(self, passed: Conjunction, test: Conjunction) -> list[float]:
        translator = self._translator
        parts = open_parts(passed, test, arity := len(translator.head))
        limit: Aggregate | None = as_threshold(parts[0], arity) if len(parts) == 1 else None
        if limit is not None:
            place = self._place(limit.amount, partial(translator.value, limit.amount))
            return [_AT_LEAST if limit.op == ">=" else _AT_MOST, float(limit.threshold), *place]

        def holds() -> str:
            return f"CASE WHEN {' AND '.join(map(translator.holds, parts)) or 'true'} THEN 1 END"

        return [_AT_LEAST, 1, *self._place(("holds", *parts), holds)]

    def _place(self, key: Hashable, translate: Callable[[], str]) -> tuple[int, int]:
        """The number of the quantity's form, and its own among those of that form."""
        if key not in self._places:
            constants: list[Constant] = []

            def cell(constant: Constant) -> str:
                constants.append(constant)
                return f"at[{len(constants) - 1}]"

            self._translator.spell = cell
            number, rows = self._forms.setdefault(translate(), (len(self._forms), []))
            self._places[key] = number, len(rows)
            rows.append(constants)
        return self._places[key]
