"""Between the X that users see, a table of ids, and rows of codes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data.reading import meaning, reading_of
from graphstack.data.rows import stack_rows
from graphstack.data.schema import Predicate, Rows, Target
from graphstack.data.text import as_text
from graphstack.data.times import (
    Seconds,
    as_datetimes,
    as_seconds,
    duration_text,
    time_text,
    time_texts,
)
from graphstack.data.timing import AT, Timing
from graphstack.errors import InputError, listing, unknown

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset


def to_frame(data: "Dataset", target: Target, rows: Rows) -> pd.DataFrame:
    if (timing := timing_for(data, target)) is not None:
        return _timed_frame(data, timing, rows)
    columns = dict(zip(target.columns, data._decode(target.types, rows), strict=True))
    if len(data.worlds) > 1:
        columns["world"] = np.array(data.worlds, dtype=object)[rows[:, 0]]
    return pd.DataFrame(columns, dtype=object)


def to_rows(data: "Dataset", target: Target, X: Any) -> Rows:
    """Encode a DataFrame, an array or a list of ids, keeping their order."""
    if (timing := timing_for(data, target)) is not None:
        return _timed_rows(data, timing, target, X)
    return _rows(data, target, X)


def timing_for(data: "Dataset", target: Target) -> Timing | None:
    is_timed = data.timing is not None and target.types == (data.timing.examples,)
    return data.timing if is_timed else None


def frame_columns(data: "Dataset", target: Target) -> list[str]:
    """The columns of an X, less the world."""
    timing = timing_for(data, target)
    return target.columns if timing is None else [*_subjects(timing).columns, AT]


def timed_ids(subjects: Sequence[Sequence[str]], seconds: Seconds) -> list[str]:
    """The ids of examples that are known by their subjects and their times."""
    moments, places = np.unique(seconds, return_inverse=True)
    parts = [[each.replace("\\", "\\\\").replace("/", "\\/") for each in ids] for ids in subjects]
    return list(map("/".join, zip(*parts, time_texts(moments)[places], strict=True)))


def subject_ids(data: "Dataset") -> list[NDArray[np.object_]]:
    """For each column of ids in a timed X, its value for every example's code."""
    assert data.timing is not None
    ids, count = data.domains[data.timing.examples].values, len(data.timing.subjects)
    if not count:
        return [ids]
    if subject_ids not in data._cache:
        parts = [_id_parts(each)[:count] for each in ids]
        data._cache[subject_ids] = list(np.array(parts, object).reshape(-1, count).T)
    return list(data._cache[subject_ids])


def _id_parts(text: str) -> list[str]:
    if "\\" not in text:
        return text.split("/")
    return [re.sub(r"\\(.)", r"\1", each) for each in re.findall(r"((?:[^/\\]|\\.)+)", text)]


def _subjects(timing: Timing) -> Target:
    types = timing.subjects or (timing.examples,)
    return Target("", tuple(f"{each}_id" if each == AT else each for each in types), "binary")


def _timed_frame(data: "Dataset", timing: Timing, rows: Rows) -> pd.DataFrame:
    ids = [each[rows[:, 1]] for each in subject_ids(data)]
    frame = pd.DataFrame(dict(zip(_subjects(timing).columns, ids, strict=True)), dtype=object)
    frame[AT] = as_datetimes(timing.asked(rows))
    frame.attrs["horizon"] = duration_text(timing.horizon)  # for ForwardSplit
    return frame


def _timed_rows(data: "Dataset", timing: Timing, target: Target, X: Any) -> Rows:
    """From the ids and times that `_timed_frame` gives, or from the examples' own ids."""
    subjects = replace(_subjects(timing), name=target.name)
    if not isinstance(X, pd.DataFrame) or not any(isinstance(name, str) for name in X.columns):
        table = np.array(X, dtype=object, ndmin=1)
        if table.shape[1:] != (len(subjects.types) + 1,):
            return _rows(data, target, table)
        X = pd.DataFrame(table, columns=[*subjects.columns, AT])
    source = timing.dated_by.get(timing.examples, "").rpartition("/")[0]
    clock = next((name for name in (AT, source) if name in X), None)
    if clock is None:
        if timing.subjects and timing.examples not in X:
            raise InputError(
                f"Each example of {data.name} has a time, so X needs the columns "
                f"{listing(frame_columns(data, target))}. Take X from data.examples()."
            )
        return _rows(data, target, X)
    seconds, X = as_seconds(X[clock], f"X's column {clock}"), X.drop(columns=clock)
    ids = [_texts(X[name]) for name in id_columns(data, subjects, X)]
    codes = data.domains[timing.examples].encode(
        timed_ids(ids, seconds) if timing.subjects else ids[0]
    )
    for place in np.flatnonzero(np.append(timing.at, np.nan)[codes] != seconds)[:1]:
        raise InputError(
            f"The dataset {data.name} has no example of {listing(repr(c[place]) for c in ids)} at "
            f"{time_text(seconds[place])}. To score another date, use predict with --at (at=)."
        )
    return stack_rows(0, [codes])


def _rows(data: "Dataset", target: Target, X: Any) -> Rows:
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
