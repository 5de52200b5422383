"""Typed tables, from Arrow, pandas or a database's rows, become Sheets with their types intact.

A record becomes a column for each field. A list of records, or a map, becomes a table of its own
whose rows point at the rows that held them.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from graphstack.data.spelling import ITEM_SEPARATOR
from graphstack.data.text import LARGEST_EXACT_INTEGER, as_text
from graphstack.data.times import FIRST_SECOND, LAST_SECOND, SECONDS_A_DAY
from graphstack.errors import InputError
from graphstack.formats.tables.column import TEXT, TIME, Codes, Column, Hint
from graphstack.formats.tables.sheet import INDEX, Declared, Link, Sheet, by_name, heading

MAX_NESTING = 20
_LONG_LIST = 16
_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_HINTS: dict[str, Hint] = dict.fromkeys(["date", "datetime", "datetime64"], "date")
_HINTS |= dict.fromkeys(["decimal", "timedelta", "time"], "number")

Cells = Any  # an Arrow array, a pandas Series or Index, or a list of Python's values


def from_frame(name: str, frame: pd.DataFrame) -> dict[str, Sheet]:
    """Named levels of the index count as columns."""
    levels = [
        (str(level), frame.index.get_level_values(place))
        for place, level in enumerate(frame.index.names)
        if level is not None and level not in frame.columns
    ]
    columns = [*levels, *((_label(label), series) for label, series in frame.items())]
    sheets = from_columns(name, columns, np.arange(len(frame)))
    if frame.index.names == [None] and frame.index.is_unique:
        sheets[name] = replace(sheets[name], index=_column(INDEX, _array(frame.index)))
    return sheets


def from_arrow(name: str, table: pa.Table, source: str) -> dict[str, Sheet]:
    columns = zip(table.column_names, table.columns, strict=True)
    return from_columns(name, columns, np.arange(table.num_rows), source)


def from_records(name: str, records: Sequence[Mapping[str, Any]], source: str) -> dict[str, Sheet]:
    return from_columns(name, _fields(records), np.arange(len(records)), source)


def from_columns(
    name: str, cells: Iterable[tuple[str, Cells]], lines: Codes, source: str | None = None
) -> dict[str, Sheet]:
    """The table and those nested in it. Headings from a `source` are put in lower case."""
    try:
        return _sheets(name, cells, lines, source, 0)
    except (pa.ArrowException, RecursionError) as error:
        raise InputError(f"{source or name} has values that cannot be read: {error}.") from None


def _sheets(
    name: str, cells: Iterable[tuple[str, Cells]], lines: Codes, source: str | None, depth: int
) -> dict[str, Sheet]:
    columns: list[Column] = []
    sheets: dict[str, Sheet] = {}
    headings = {}
    for place, (written, array) in enumerate(_flat(cells, depth)):
        label = heading(written, place) if source else written
        headings[label] = written
        if (nested := _nested(array)) is None:
            columns.append(_column(label, array))
            continue
        child, (rows, fields) = f"{name}_{label}", nested
        sheets |= _sheets(child, fields, np.arange(len(rows)), source, depth + 1)
        link = Column.encoded(f"{name}_row", pa.array(lines[rows]), "row")
        sheets[child] = replace(
            sheets[child],
            columns=by_name(child, [link, *sheets[child].columns.values()]),
            declared=Declared(links={link.name: Link(name)}),
        )
    own = Sheet(name, by_name(source or name, columns), lines, source=source, headings=headings)
    return {name: own, **sheets}


def _flat(cells: Iterable[tuple[str, Cells]], depth: int) -> Iterator[tuple[str, Cells]]:
    if depth > MAX_NESTING:
        raise RecursionError(f"the limit is {MAX_NESTING} records inside one another")
    for label, each in cells:
        array = _array(each)
        if isinstance(array, list):
            kinds = set(map(type, array)) - {type(None)}
            fields = _fields([each or {} for each in array]) if kinds == {dict} else None
        else:
            fields = _struct_fields(array) if types.is_struct(array.type) else None
        if fields is None:
            yield label, array
        else:
            yield from _flat([(f"{label}_{field}", part) for field, part in fields], depth + 1)


def _fields(records: Sequence[Mapping[str, Any]]) -> list[tuple[str, Cells]]:
    names = dict.fromkeys(name for record in records for name in record)
    return [(str(name), [record.get(name) for record in records]) for name in names]


def _struct_fields(array: pa.Array) -> list[tuple[str, Cells]]:
    return [(field.name, part) for field, part in zip(array.type, array.flatten(), strict=True)]


def _nested(array: Cells) -> tuple[Codes, list[tuple[str, Cells]]] | None:
    """For lists of records, and maps: the row of each record, and the records' fields."""
    if isinstance(array, list):
        if not any(_is_list(cell) and any(type(i) is dict for i in cell) for cell in array):
            return None
        lists = [cell if _is_list(cell) else [] if cell is None else [cell] for cell in array]
        records = [i if type(i) is dict else {"value": i} for each in lists for i in each]
        return np.repeat(np.arange(len(lists)), list(map(len, lists))), _fields(records)
    if types.is_map(array.type):
        entry = pa.struct([array.type.key_field, array.type.item_field])
        rows, fields = _items(array.cast(pa.list_(entry)))
        keys, values = fields.flatten()
        return rows, [("key", _array(keys).dictionary_encode()), ("value", values)]
    if _holds_lists(array) and types.is_struct(array.type.value_type):
        rows, fields = _items(array)
        return rows, _struct_fields(fields)
    return None


def _holds_lists(array: pa.Array) -> bool:
    return types.is_nested(array.type) and hasattr(array.type, "value_type")


def _items(lists: pa.Array) -> tuple[Codes, pa.Array]:
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists)), sizes), lists.flatten()


def _array(cells: Cells) -> Cells:
    """An Arrow array; or a list, for Python's values of several types or of none that Arrow has."""
    if isinstance(cells, pd.Series | pd.Index):
        if isinstance(cells.dtype, pd.PeriodDtype):
            cells = pd.PeriodIndex(cells).start_time
        try:
            is_loose = cells.dtype == object or isinstance(cells.dtype, pd.IntervalDtype)
            cells = cells.tolist() if is_loose else pa.array(cells, from_pandas=True)
        except (pa.ArrowException, TypeError, UnicodeError):
            cells = cells.tolist()
    if isinstance(cells, list | tuple):
        cells = [
            None if c is pd.NA or c is pd.NaT or (type(c) is float and c != c) else c for c in cells
        ]
        kinds = set(map(type, cells)) - {type(None)}
        try:
            is_plain = len(kinds) <= 1 and kinds <= {str, int, float, bool, date, timedelta}
            return pa.array(cells) if is_plain else cells
        except (pa.ArrowException, OverflowError, UnicodeError):
            return cells
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    return cells.cast(TEXT) if types.is_string_view(cells.type) else cells


def _column(name: str, array: Cells) -> Column:
    if isinstance(array, list):
        return _loose(name, array)
    kind = array.type
    if types.is_dictionary(kind):
        found = _column(name, _array(array.dictionary))
        codes = np.append(found.codes, -1)[array.indices.cast(pa.int64()).fill_null(-1).to_numpy()]
        hint: Hint = "date" if found.hint == "date" else "category"
        return Column(name, codes, found.values, hint).take(np.ones(len(codes), bool))
    if _holds_lists(array):
        return _lists(name, array)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_null(kind):
        found = Column.encoded(name, array.cast(TEXT))
        return found.without(pc.binary_length(found.values).to_numpy() == 0)
    if types.is_boolean(kind):
        found = Column.encoded(name, array)
        return found.with_texts(map(str, found.values.to_pylist()))
    if types.is_integer(kind):
        is_huge = kind == pa.uint64() and (pc.max(array).as_py() or 0) >= 2**63
        return Column.encoded(name, array.cast(TEXT if is_huge else pa.int64()), "number")
    if types.is_floating(kind):
        if kind != pa.float64():  # 0.1 stays 0.1, where widening it would add digits
            array = array.cast(pa.float32()).cast(TEXT).cast(pa.float64())
        return _floats(name, array.to_numpy(zero_copy_only=False))
    if types.is_decimal(kind):
        found = Column.encoded(name, array, "number")
        exact = _loose(name, found.values.to_pylist())
        return replace(exact, codes=found.by_row(exact.codes, -1))
    if types.is_temporal(kind) and not types.is_interval(kind):
        return _times(name, array)
    return _loose(name, array.to_pylist())


def _floats(name: str, numbers: np.ndarray) -> Column:
    """Whole ones are integers, which a missing value may have turned into floats."""
    missing = ~np.isfinite(numbers)
    numbers = np.where(missing, 0, numbers) + 0.0
    if (numbers == np.trunc(numbers)).all() and (np.abs(numbers) <= LARGEST_EXACT_INTEGER).all():
        numbers = numbers.astype(np.int64)
    if not missing.any() and np.diff(np.sort(numbers)).all():  # quicker than hashing them
        return Column(name, np.arange(len(numbers)), pa.array(numbers), "number")
    return Column.encoded(name, pa.array(numbers, mask=missing), "number")


def _times(name: str, array: pa.Array) -> Column:
    """Read from the stored integers, so that no zone's name is looked up. Infinity is no time."""
    kind = array.type
    raw = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
    counts, missing = raw.fill_null(0).to_numpy().astype(np.int64), raw.is_null().to_numpy(False)
    missing |= np.abs(counts) == 2**63 - 1
    if types.is_date32(kind):
        counts, unit = counts * SECONDS_A_DAY, 1
    else:
        unit = _IN_A_SECOND[getattr(kind, "unit", "ms")]
    if types.is_duration(kind) or types.is_time(kind):
        return _floats(name, np.where(missing, np.nan, counts / unit / SECONDS_A_DAY))
    missing |= (counts // unit < FIRST_SECOND) | (counts // unit >= LAST_SECOND)
    micros = counts // (unit // 10**6) if unit > 10**6 else counts * (10**6 // unit)
    return Column.encoded(name, pa.array(micros, mask=missing).view(TIME), "date")


def _lists(name: str, array: pa.Array) -> Column:
    rows, items = _items(array)
    if types.is_floating(items.type) and len(items) > _LONG_LIST * len(array):
        return _long_lists(name, rows, items, len(array))
    texts, ends = _column(name, _array(items)).cells(), np.bincount(rows, minlength=len(array))
    lists = np.split(texts, np.cumsum(ends)[:-1]) if len(array) else []
    return replace(Column.of(name, map(_joined, lists)), hint="list")


def _long_lists(name: str, rows: Codes, items: pa.Array, count: int) -> Column:
    """Arrow spells the millions of numbers in a column of embeddings."""
    ends = np.searchsorted(rows, np.arange(count + 1))
    lists = pa.LargeListArray.from_arrays(
        ends, items.cast(pa.float32()).cast(TEXT).fill_null("nan")
    )
    texts = pc.binary_join(lists, pa.scalar(ITEM_SEPARATOR, TEXT))
    return Column.encoded(name, pc.if_else(np.diff(ends) > 0, texts, None), "list")


def _loose(name: str, values: list[Any]) -> Column:
    """Python's values of any types. They go by their text, since hashing takes True for 1."""
    first: Any = next((each for each in values if each is not None), None)
    if (
        _is_list(first)
        and len(first) > _LONG_LIST
        and isinstance(next(iter(first)), float | np.floating)
    ):
        with suppress(pa.ArrowException, TypeError):
            return _lists(name, pa.array(values))
    column = Column.of(name, map(_spelled, values))
    if any(map(_is_list, values)):
        return replace(column, hint="list")
    hint = _HINTS.get(pd.api.types.infer_dtype([v for v in values if v is not None]))
    if hint == "number" and column.integers is None and column.numbers is not None:
        return _floats(name, column.by_row(column.numbers, np.nan))
    return replace(column, hint=hint)


def _label(label: Any) -> str:
    parts = label if isinstance(label, tuple) else [label]
    return "_".join(as_text(part) for part in parts if part != "") or "unnamed"


def _is_list(value: Any) -> bool:
    return type(value) in (list, tuple, set, frozenset, np.ndarray)


def _joined(texts: Sequence[str] | np.ndarray) -> str:
    return ITEM_SEPARATOR.join(texts) + ITEM_SEPARATOR if len(texts) else ""


def _spelled(value: Any) -> str:
    if type(value) is str:
        return value
    if _is_list(value):
        return _joined(list(map(_spelled, value)))
    if isinstance(value, dict):
        return json.dumps(value, default=str, sort_keys=True)
    if pd.isna(value) is True:
        return ""
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
        return str(int(value)) if is_whole else as_text(float(value))
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, pa.MonthDayNano):
        value = timedelta(30 * value.months + value.days, microseconds=value.nanoseconds / 1000)
    if isinstance(value, time):
        value = timedelta(
            0, 3600 * value.hour + 60 * value.minute + value.second, value.microsecond
        )
    if isinstance(value, timedelta):
        value = value.total_seconds() / SECONDS_A_DAY
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    return (
        value.isoformat().removesuffix("T00:00:00") if isinstance(value, date) else as_text(value)
    )
