"""Names as they are shown, and text set in columns."""

import io
from collections.abc import Iterable, Sequence

_MEASURES = {
    "f1": "F1",
    "auc_roc": "AUC-ROC",
    "auc_pr": "AUC-PR",
    "auc_pr_interpolated": "AUC-PR interpolated",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R2",
    "mrr": "MRR",
    "mrr_by_popularity": "MRR by popularity",
    "mrr_by_chance": "MRR by chance",
    **{f"hits_at_{k}": f"Hits@{k}" for k in (1, 3, 10)},
}


def measure_name(measure: str) -> str:
    return _MEASURES.get(measure, measure)


def shown(text: object) -> str:
    """The user's text on one line, with no character that a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text)) or '""'


def aligned(
    rows: Iterable[Sequence[str]], to_right: Sequence[bool], *, bars: bool = False
) -> list[str]:
    """One line for each row, in columns, with `bars` as in Markdown. No cell is cut or wrapped."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(justify="right" if right else "left") for right in to_right]
    table = Table(*columns, box=box.MARKDOWN if bars else None, show_header=False, pad_edge=bars)
    for row in rows:
        table.add_row(*(Text(cell and shown(cell)) for cell in row))
    text = io.StringIO()
    Console(file=text, width=10**9, color_system=None, force_jupyter=False).print(table)
    lines = [line.rstrip() for line in text.getvalue().splitlines()]
    return lines[1:-1] if bars else lines
