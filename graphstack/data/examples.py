"""Between the X that users see, a table of ids, and rows of codes."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from graphstack.data.reading import meaning, reading_of
from graphstack.data.rows import stack_rows
from graphstack.data.schema import Predicate, Rows, Target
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


def id_columns(data: "Dataset", target: Target, X: pd.DataFrame) -> list[Any]:
    """X's column for each of the target's entities, whatever their order.

    A column is known by its name in `examples()`, in the source, or after its type (`reader_id`).
    Only columns that have no names are taken by position.
    """
    given = [name for name in X.columns if name != "world"]
    base = max(
        (each for each in data.declared if target.name.startswith(each)), key=len, default=""
    )
    source = list(meaning(reading_of(data), Predicate(base or target.name, target.types)).ids)
    namings = [each for each in (target.columns, source) if len(each) == len(target.types)]
    for names in namings:
        if set(names) <= set(given):
            return names
    if not any(isinstance(name, str) for name in given):
        return given
    for fold in (_plain, _stem):
        places = zip(*namings, strict=True)
        found = [[c for c in given if fold(str(c)) in map(fold, names)] for names in places]
        if all(len(each) == 1 for each in found) and len({c for (c,) in found}) == len(found):
            return [name for (name,) in found]
    others = {_stem(name) for name in data.entities if name not in target.types}
    if len(given) == len(target.types) == 1 and _stem(given[0]) not in others:
        return given
    wanted = " or ".join(dict.fromkeys(f"({listing(names)})" for names in namings))
    raise InputError(
        f"X has the columns {listing(given)}, but {target.name} needs {len(target.types)} of ids, "
        f"named {wanted}. Rename them, or take X from data.examples() or data.unlabelled()."
    )


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _stem(name: str) -> str:
    """`reader_id`, `Reader` and `readers` have one stem, and so have `city` and `cities`."""
    return re.sub(r"(?<=..)(?:ies|y|e?s|e)$", "", re.sub(r"(?<=..)id$", "", _plain(name)))


def _columns(data: "Dataset", target: Target, X: Any) -> tuple[list[list[str]], list[str] | None]:
    arity = len(target.types)
    if isinstance(X, pd.DataFrame):
        worlds = _texts(X["world"]) if "world" in X and len(data.worlds) > 1 else None
        names = id_columns(data, target, X)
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
