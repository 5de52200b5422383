"""Tables of text for the HTML pages."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from graphstack.translate.intervals import short_number
from graphstack.translate.names import shown

MEASURES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc_roc": "AUC-ROC",
    "auc_pr": "AUC-PR",
    "auc_pr_interpolated": "AUC-PR interpolated",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R\u00b2",
}
_SHARE = "{:z.0%}".format
_AGREEMENT: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(["with_voters", "same_label", "by_chance", "gain"], _SHARE),
    "voters": "{:,.1f}".format,
    "agreement": "{:+z.2f}".format,
    "z": "{:+z.1f}".format,
}


class Table(NamedTuple):
    """The first `names` columns are text, and the rest figures."""

    headings: list[str]
    rows: list[list[str]]
    names: int = 1


def figure(value: Any) -> str:
    if pd.isna(value):
        return "\u2013"
    if isinstance(value, float):
        return f"{value:,.3f}" if 0.01 <= abs(value) < 100 or not value else short_number(value)
    return f"{value:,}" if type(value) is int else shown(value)


def table_of(
    frame: pd.DataFrame, formats: Mapping[str, Callable[[Any], str]] | None = None, names: int = 1
) -> Table:
    spell = [(formats or {}).get(name, figure) for name in frame.columns]
    rows = [
        [
            figure(cell) if pd.isna(cell) else each(cell)
            for each, cell in zip(spell, row, strict=True)
        ]
        for row in frame.itertuples(index=False, name=None)
    ]
    headings = [MEASURES.get(name) or _heading(str(name)) for name in frame.columns]
    return Table(headings, rows, names)


def level_name(level: int, uses_labels: bool) -> str:
    votes = "votes and labels" if uses_labels else "votes"
    first = "Gibbs sampling" if uses_labels else "unstacked"
    return f"Level {level}, {votes if level else first}"


def scores_table(scores: pd.DataFrame) -> Table:
    names = list(map(level_name, scores["level"], scores["uses_labels"]))
    return table_of(scores.drop(columns="uses_labels").assign(level=names))


def agreement_table(frame: pd.DataFrame) -> Table:
    return table_of(frame.dropna(axis="columns", how="all"), _AGREEMENT)


def _heading(name: str) -> str:
    return name if len(name) == 1 else name[0].upper() + name[1:].replace("_", " ")
