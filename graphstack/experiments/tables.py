"""An experiment's summary as text, Markdown and LaTeX. Users' names stay text in each."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from graphstack.experiments.grid import AUTO
from graphstack.markup.tables import Table, table_of
from graphstack.markup.text import aligned, measure_name

COMPARISON = ("gain", "95% interval", "p")
_LEFT_ALIGNED = ("model", "templates")
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans({
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
})  # fmt: skip


def describe(row: Any) -> str:
    """One setting in a few words."""
    words = [
        _model(row),
        "" if row["templates"] == AUTO else row["templates"],
        f"{row['trees']} trees",
    ]
    if row["method"] == "stacked":
        counts = (("K", row["iterations"]), ("J", row["folds"]))
        words += [f"{name} = {count}" for name, count in counts if pd.notna(count)]
    return ", ".join(filter(None, words))


def text_table(summary: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    rows = []
    for row in summary.to_dict("records"):
        cells = {"model": _model(row), "trees": str(row["trees"]), "templates": row["templates"]}
        for heading, name in (("K", "iterations"), ("J", "folds")):
            count = AUTO if pd.isna(row[name]) else str(row[name])
            cells[heading] = count if row["method"] == "stacked" else ""
        for name in measures:
            cells[measure_name(name)] = _with_spread(row[name], row[f"{name}_std"])
        rows.append(cells | comparison(row))
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "").any()]


def gains_table(summary: pd.DataFrame, metric: str) -> Table:
    """Narrow enough for a phone: each setting, its gain, and its mean score."""
    rows = [
        {"setting": describe(row), **comparison(row), metric: _with_spread(row[metric], None)}
        for row in summary.to_dict("records")
    ]
    table = pd.DataFrame(rows)
    table = table.loc[:, (table != "").any()]
    return table_of(table, dict.fromkeys(table.columns, str))


def markdown(table: pd.DataFrame, caption: str, conclusion: str) -> str:
    cells = [[_in_markdown(cell) for cell in row] for row in (table.columns, *table.to_numpy())]
    to_right = [name not in _LEFT_ALIGNED for name in table.columns]
    cells.insert(1, ["--:" if right else "---" for right in to_right])
    head, rule, *rows = aligned(cells, to_right, bars=True)
    body = "\n".join([head, re.sub(r"(?<!\|) (?!\|)", "-", rule), *rows])
    return f"{_in_markdown(caption)}\n\n{body}\n\n{_in_markdown(conclusion)}\n"


def latex(table: pd.DataFrame, caption: str) -> str:
    alignment = "".join("l" if name in _LEFT_ALIGNED else "r" for name in table.columns)
    head, *body = (
        " & ".join(map(_in_latex, row)) + r" \\" for row in (table.columns, *table.to_numpy())
    )
    lines = [
        r"% Needs \usepackage{booktabs, graphicx}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_in_latex(caption)}}}",
        r"\resizebox{\linewidth}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _model(row: Any) -> str:
    if row["method"] == "gibbs":
        return "Gibbs sampling"
    return "stacked with labels" if row["uses_labels"] else row["method"]


def _with_spread(mean: float, deviation: float | None) -> str:
    if pd.isna(mean):
        return ""
    return f"{mean:z.3f}" if pd.isna(deviation) else f"{mean:z.3f} ± {deviation:.3f}"


def comparison(row: Any) -> dict[str, str]:
    gain, low, high, p = (row[name] for name in ("gain", "gain_low", "gain_high", "p_adjusted"))
    return {
        "gain": "" if pd.isna(gain) else f"{gain:+z.3f}",
        "95% interval": "" if pd.isna(low) else f"{low:+z.3f} to {high:+z.3f}",
        "p": "" if pd.isna(p) else f"{p:.3f}" if p >= 0.001 else f"{p:.0e}",
    }


def _in_markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", " ".join(text.split()))


def _in_latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
