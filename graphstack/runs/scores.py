"""A run's scores by level, as a table to read."""

import pandas as pd

from graphstack.markup.html import render
from graphstack.markup.tables import Table, table_of


def scores_html(kept: pd.DataFrame, tried: pd.DataFrame) -> str:
    return render("runs/scores.html", kept=scores_table(kept), tried=scores_table(tried))


def level_name(level: int, uses_labels: bool) -> str:
    votes = "votes and labels" if uses_labels else "votes"
    first = "Gibbs sampling" if uses_labels else "unstacked"
    return f"Level {level}, {votes if level else first}"


def scores_table(scores: pd.DataFrame) -> Table:
    names = list(map(level_name, scores["level"], scores["uses_labels"]))
    return table_of(scores.drop(columns="uses_labels").assign(level=names))
