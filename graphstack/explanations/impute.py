"""The facts that a dataset leaves unknown, as a model fills them in."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from graphstack.errors import InputError
from graphstack.explanations.examples import fitting, new_data
from graphstack.files import FileKind, beginning, check_file, write_file
from graphstack.formats.tables.spreadsheet import csv_text
from graphstack.translate.subject import Subject

_HEADING = csv_text(pd.DataFrame(columns=["predicate", "world", "id", "value", "probability"]))
_FILE = FileKind("a list of filled-in facts", lambda file: beginning(file).startswith(_HEADING))


def impute(
    model: Any,
    *,
    data: Any = None,
    all_values: bool = False,
    out: str | Path | None = None,
    force: bool = False,
    **how: Any,
) -> pd.DataFrame:
    """List each unknown fact with its likeliest value, and the probability of that value.

    The evidence is the known facts and, on the model's own dataset, the labels that it learned
    from. No other label is used.

    Parameters
    ----------
    model : StructuralEMClassifier or Run
        A model that was learned from data with unknown facts.
    data : Dataset or source, optional
        Other data. A path, tables or a graph are read as the training data was.
    all_values : bool
        Give a row for every possible value.
    out : path, optional
        A .csv file to write as well. It replaces an earlier list.
    force : bool
        Replace any other file at `out`.
    **how
        Options of `read` for a source that is not yet a Dataset, as in `predict`.

    Returns
    -------
    DataFrame
        The `predicate`, the entity's `world` and `id`, a `value` and its `probability`.

    Examples
    --------
    >>> smokes, ill = [False, True] * 20 + [None], [False, True] * 20 + [True]
    >>> people = pd.DataFrame({"id": range(41), "smokes": smokes, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill", hidden="smokes")
    >>> model = gs.StructuralEMClassifier(gs.RDNBoostClassifier(data)).fit(*data.examples())
    >>> gs.impute(model)[["predicate", "id", "value"]].values.tolist()
    [['smokes', '40', True]]
    """
    subject = Subject.of(model)
    if out is not None:
        if Path(out).suffix.lower() != ".csv":
            raise InputError(f"The filled-in facts are written as CSV. End {out} with .csv.")
        check_file(out, _FILE, force=force)
    table = subject.model.filled_in(fitting(subject, new_data(subject, data, **how)))
    if not all_values:
        table = table.drop_duplicates(["predicate", "world", "id"], ignore_index=True)
    if out is not None:
        written = write_file(out, csv_text(table), _FILE, force=force)
        logging.getLogger("graphstack").info("Wrote %s.", written)
    return table
