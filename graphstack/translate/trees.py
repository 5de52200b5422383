"""The full trees of a model as indented text, Prolog and Graphviz."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from graphstack.logic.conditions import conditions_of
from graphstack.logic.rules import Conjunction, Leaf, Tree, paths
from graphstack.markup.text import shown
from graphstack.model import Level
from graphstack.translate.names import counted
from graphstack.translate.prolog import clause, decimal
from graphstack.translate.subject import Outcome, Subject, level_title, wording_of
from graphstack.translate.wording import Wording

_DOT_STYLE = """  graph [fontname="Helvetica", color="#c8ccd2", nodesep=0.25, ranksep=0.35];
  node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", color="#8a919c"];
  edge [fontname="Helvetica", fontsize=9, color="#8a919c"];"""


class Series(NamedTuple):
    """The trees of one outcome at one level."""

    title: str
    outcome: Outcome
    base: float
    trees: tuple[Tree, ...]
    wording: Wording
    is_whole: bool  # then a leaf of 0 is no rule


class _Node(NamedTuple):
    parent: int | None
    branch: str
    depth: int
    text: str
    value: float | None


def each_series(subject: Subject, levels: list[Level], top: int | None) -> Iterator[Series]:
    for level in levels:
        ensemble, wording = level.estimator.ensemble_, wording_of(level, subject.data)
        for outcome in subject.outcomes:
            if outcome.sign > 0:
                stage = f"{level_title(level)}: " * (len(subject.levels) > 1)
                score = {"logistic": "log-odds of ", "softmax": "score of "}.get(ensemble.link, "")
                score = "score of " if subject.ranks else score
                base, trees = ensemble.base[outcome.output], ensemble.trees[outcome.output]
                title, is_whole = f"{stage}{score}{outcome.name}", level.estimator.can("whole")
                yield Series(title, outcome, base, trees[:top], wording, is_whole)


def class_argument(outcome: Outcome) -> str | None:
    """The class to put in a clause's head; a number or a truth value has none."""
    return None if outcome.label is None or outcome.label is True else str(outcome.label)


def as_text(subject: Subject, levels: list[Level], top: int | None) -> str:
    lines = []
    for series in each_series(subject, levels, top):
        lines += [_opening(series), ""]
        for number, tree in enumerate(series.trees, start=1):
            lines.append(f"Tree {number}")
            for node in _nodes(tree, series.wording):
                branch = f"{node.branch}: " if node.branch else ""
                lines.append(f"{'  ' * (node.depth + 1)}{branch}{node.text}")
            lines.append("")
    return "\n".join(lines)


def as_prolog(subject: Subject, levels: list[Level], top: int | None) -> str:
    lines = []
    for series in each_series(subject, levels, top):
        ensemble, label = series.wording.ensemble, class_argument(series.outcome)
        arity = len(ensemble.target.types)
        lines += [f"% {_opening(series)}", f"% base {decimal(series.base)}", ""]
        for number, tree in enumerate(series.trees, start=1):
            for path in (each for each in paths(tree) if each.leaf.value or not series.is_whole):
                conditions = conditions_of(path, arity, counted=ensemble.counted)
                lines.append(f"% tree {number}, weight {decimal(path.leaf.value)}")
                lines.append(clause(conditions, ensemble, label))
            lines.append("")
    return "\n".join(lines)


def as_dot(subject: Subject, levels: list[Level], top: int | None) -> str:
    lines = ["digraph model {", _DOT_STYLE]
    for place, series in enumerate(each_series(subject, levels, top)):
        for number, tree in enumerate(series.trees, start=1):
            name = f"t{place}_{number}"
            title = _dot_label(f"{series.title}, tree {number}", 60)
            lines += [f"  subgraph cluster_{name} {{", f"    label={title};"]
            for index, node in enumerate(_nodes(tree, series.wording)):
                fill = "white" if not node.value else "#d9e9f7" if node.value > 0 else "#fbe3d0"
                label = _dot_label(node.text, 32)
                lines.append(f'    {name}_{index} [label={label}, fillcolor="{fill}"];')
                if node.parent is not None:
                    edge = f"{name}_{node.parent} -> {name}_{index}"
                    lines.append(f'    {edge} [label=" {node.branch}"];')
            lines.append("  }")
    return "\n".join([*lines, "}", ""])


def _opening(series: Series) -> str:
    times = ", times its number of solutions" * series.wording.ensemble.counted
    numeric = series.outcome.label is None  # its title may start with the user's own name
    title = series.title if numeric else series.title[0].upper() + series.title[1:]
    return f"{title} = {series.base:.6g} + one leaf of each tree{times}"


def _nodes(tree: Tree, wording: Wording) -> Iterator[_Node]:
    """Depth first."""
    pending: list[tuple[Tree, int | None, str, int, Conjunction]]
    pending = [(tree, None, "", 0, ())]
    index = 0
    while pending:
        node, parent, branch, depth, passed = pending.pop()
        if isinstance(node, Leaf):
            seen = "" if node.examples is None else f" ({counted(node.examples, 'example')})"
            yield _Node(parent, branch, depth, f"{node.value:+.4g}{seen}", node.value)
        else:
            yield _Node(parent, branch, depth, f"{wording.test(passed, node.test)}?", None)
            pending.append((node.no, index, "no", depth + 1, passed))
            pending.append((node.yes, index, "yes", depth + 1, passed + node.test))
        index += 1


def _dot_label(text: str, width: int) -> str:
    # Graphviz reads backslashes and HTML entities even in a quoted label.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    lines = textwrap.wrap(shown(text), width, break_long_words=False, break_on_hyphens=False)
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
