"""Between the X that users see, a table of ids, and rows of codes."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from graphstack.data.rows import stack_rows
from graphstack.data.schema import Rows, Target
from graphstack.data.text import as_text
from graphstack.errors import InputError, listing, unknown

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset


def to_frame(data: "Dataset", target: Target, rows: Rows) -> pd.DataFrame:
    columns = dict(zip(target.columns, data._decode(target.types, rows), strict=True))
    if len(data.worlds) > 1:
        columns["world"] = np.array(data.worlds, dtype=object)[rows[:, 0]]
    return pd.DataFrame(columns, dtype=object)


def to_rows(data: "Dataset", target: Target, X: Any) -> Rows:
    """Encode a DataFrame, an array or a list of ids, keeping their order."""
    ids, worlds = _columns(data, target, X)
    codes = []
    # possible[example, world]: the example's entities are all in that world.
    possible = np.ones((len(ids[0]), len(data.worlds)), bool)
    for type_name, column in zip(target.types, ids, strict=True):
        if type_name not in data.entities:
            raise unknown(f"entity type in {data.name}", type_name, data.entities)
        domain = data.domains[type_name]
        codes.append(domain.encode(column))
        if (codes[-1] < 0).any():
            absent = dict.fromkeys(repr(column[i]) for i in np.flatnonzero(codes[-1] < 0))
            raise InputError(
                f"The dataset {data.name} has no {type_name} with the id {listing(absent, 5)}. "
                "Check the id, or name the dataset that has it with --dataset (data=)."
            )
        present = np.zeros((len(domain), len(data.worlds)), bool)
        present[data.entities[type_name][:, 1], data.entities[type_name][:, 0]] = True
        possible &= present[codes[-1]]
    if worlds is not None:
        for name in set(worlds) - set(data.worlds):
            raise unknown("world", name, data.worlds)
        possible &= np.array(worlds, dtype=object)[:, None] == np.array(data.worlds, dtype=object)
    for place in np.flatnonzero(possible.sum(axis=1) != 1)[:1]:
        where = "several worlds" if possible[place].any() else "no one world that X names"
        raise InputError(
            f"{listing(repr(column[place]) for column in ids)} is in {where}. Give X a 'world' "
            f"column that says which of {listing(data.worlds)} is meant."
        )
    return stack_rows(possible.argmax(axis=1), codes)


def _columns(data: "Dataset", target: Target, X: Any) -> tuple[list[list[str]], list[str] | None]:
    arity, names = len(target.types), target.columns
    if isinstance(X, pd.DataFrame):
        worlds = _texts(X["world"]) if "world" in X and len(data.worlds) > 1 else None
        if not set(names) <= set(X.columns):
            names = [name for name in X.columns if name != "world"]
        ids = [_texts(X[name]) for name in names]
    else:
        table = np.array(X, dtype=object, ndmin=1)
        if table.ndim == 1:
            table = table.reshape(-1, 1 if table.size else arity)
        ids = [_texts(column) for column in table.T]
        worlds = ids.pop() if len(ids) == arity + 1 and len(data.worlds) > 1 else None
    if len(ids) != arity:
        raise InputError(
            f"X has {len(ids)} columns of ids, but {target.name} needs {arity}: "
            f"{listing(target.columns)}. Take X from data.examples() or data.unlabelled()."
        )
    return ids, worlds


def _texts(column: Any) -> list[str]:
    return [each if type(each) is str else as_text(each) for each in column.tolist()]
