"""Rows below a file's header that are not data: units, comments, totals, the header again."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from graphstack.errors import GraphstackError
from graphstack.formats.tables.column import Column, as_mask, is_blank
from graphstack.formats.tables.dates import looks_like_date
from graphstack.formats.tables.numbers import could_be_number
from graphstack.formats.tables.sheet import Sheet

_FOOTER = re.compile(
    r"(?:(?:grand |overall )?total(?:s|es?)?|totaal|summe|gesamt|somme|итого|合[計计]):?"
    r"|(?:sum|average):|```|\(\d+ rows?\)",
    re.IGNORECASE,
)
_MAX_FOOTERS = 20
_SAMPLE = 200


def without_strays(sheet: Sheet) -> Sheet:
    """The sheet less such rows, and with a warning about each kind."""
    strays, end = dict(_interjections(sheet)), len(sheet)
    for _ in range(min(_MAX_FOOTERS, end - 1)):
        if end - 1 not in strays and not _is_footer(sheet, end - 1):
            break
        end -= 1
        strays.setdefault(end, "a total or a footer")
    below = [row for row in range(1, min(end, _SAMPLE)) if row not in strays]
    if len(sheet.columns) > 1 and len(below) > 1 and _is_units(sheet, below):
        strays.setdefault(0, "a row of units")
    if not strays:
        return sheet
    warnings = []
    for what, count in Counter(strays[row] for row in sorted(strays)).items():
        first = min(row for row, each in strays.items() if each == what)
        others = f", with {count - 1:,} more like it" if count > 1 else ""
        warnings.append(f"{sheet.place(first)} is {what}, and was left out{others}.")
    kept = np.isin(np.arange(len(sheet)), list(strays), invert=True)
    return replace(sheet.take(kept), warnings=tuple(warnings))


def check_short_rows(sheet: Sheet, short: Mapping[int, int]) -> Sheet:
    """Rows may leave out their last cells, unless the cell that they lack may be an earlier one.

    `short` gives the number of cells on each such line.
    """
    is_short = np.isin(sheet.lines, list(short))
    if not is_short.any():
        return sheet
    columns, rows = list(sheet.columns.values()), np.flatnonzero(is_short).tolist()
    known = [set(column.take(~is_short).texts) for column in columns]
    measures = [bool(texts) and all(map(is_measure, islice(texts, _SAMPLE))) for texts in known]
    for row in rows:
        last = short[sheet.lines[row]] - 1
        text = columns[last].text(columns[last].codes[row])
        fits = [
            2 * (text in k) or (m and is_measure(text))
            for k, m in zip(known, measures, strict=True)
        ]
        best = max(range(last + 1, len(columns)), key=fits.__getitem__)
        if last and fits[best] and fits[best] >= fits[last]:
            raise GraphstackError(
                f"{sheet.place(row)} lacks a cell, and its last one, {text[:80]!r}, may be a value "
                f"of {columns[best].name} and not of {columns[last].name}. Give the row all "
                f"{len(columns)} cells, with the missing ones empty."
            )
    warning = (
        f"{len(rows):,} of the rows have fewer cells than the header, and their last "
        f"columns were taken as empty; the first is {sheet.place(rows[0])}."
    )
    return replace(sheet, warnings=(*sheet.warnings, warning))


def _row(sheet: Sheet, row: int) -> Iterator[tuple[Column, str]]:
    return ((column, column.text(column.codes[row])) for column in sheet.columns.values())


def _interjections(sheet: Sheet) -> Iterator[tuple[int, str]]:
    first, *others = sheet.columns.values()
    if not others or not first.is_text:
        return
    is_heading = first.by_row(as_mask(pc.equal(first.values, first.name.strip())), not first.name)
    for row in np.flatnonzero(is_heading).tolist():
        if all(cell == column.name.strip() for column, cell in _row(sheet, row)):
            yield row, "the header again"
    is_remark = first.by_row(as_mask(pc.starts_with(first.values, "# ")), False)
    for row in np.flatnonzero(is_remark & (others[-1].codes < 0)).tolist():
        yield row, "a comment"


def _is_footer(sheet: Sheet, row: int) -> bool:
    """Such as "Total,,12.5" or "Source: our records", in a column where no other row is so."""
    filled = ((column, cell) for column, cell in _row(sheet, row) if cell)
    (column, text), (first, *others) = next(filled), sheet.columns.values()
    if _FOOTER.fullmatch(text):
        is_alone = column.codes[row] not in column.codes[:row]
        return is_alone and all(could_be_number(cell) for _, cell in filled)
    if not others or column is not first or next(filled, None):
        return False
    full = np.flatnonzero(np.any([each.codes[: min(row, _SAMPLE)] >= 0 for each in others], axis=0))
    longest = max((len(first.text(first.codes[i]).split()) for i in full), default=len(text))
    return len(text.split()) > (1 if longest == 1 else 2 * longest)


def _is_units(sheet: Sheet, below: list[int]) -> bool:
    """Words above columns of numbers or dates, and nothing above the others."""
    is_units = False
    for column, cell in _row(sheet, 0):
        if cell and not is_blank(cell):
            codes = [code for code in column.codes[below].tolist() if code >= 0]
            is_units = not is_measure(cell) and not cell[0].isdigit() and bool(codes)
            if not (is_units and all(is_measure(column.text(code)) for code in codes)):
                return False
    return is_units


def is_measure(text: str) -> bool:
    return could_be_number(text) or looks_like_date(text)
