"""Rows below a file's header that are not data: units, comments, totals, the header again."""

import re
from collections.abc import Iterator

from graphstack.formats.tables.dates import looks_like_date
from graphstack.formats.tables.numbers import could_be_number, is_blank

_FOOTER = re.compile(
    r"(?:(?:grand |overall )?total(?:s|es?)?|totaal|summe|gesamt|somme|итого|合[計计]):?"
    r"|(?:sum|average):|```|\(\d+ rows?\)",
    re.IGNORECASE,
)
_MAX_FOOTERS = 20
_SAMPLE = 200


def find_strays(header: list[str], cells: list[str]) -> dict[int, str]:
    """What each such row is, by its position. `cells` holds the rows one after another."""
    width = len(header)
    strays = dict(_interjections(header, cells))
    end = len(cells) // width
    for _ in range(min(_MAX_FOOTERS, end - 1)):
        if end - 1 not in strays and not _is_footer(cells, width, end - 1):
            break
        end -= 1
        strays.setdefault(end, "a total or a footer")
    below = [_row(cells, width, row) for row in range(1, min(end, _SAMPLE)) if row not in strays]
    if width > 1 and len(below) > 1 and _is_units(cells[:width], below):
        strays.setdefault(0, "a row of units")
    return dict(sorted(strays.items()))


def _row(cells: list[str], width: int, row: int) -> list[str]:
    return [cell.strip() for cell in cells[row * width : (row + 1) * width]]


def _interjections(header: list[str], cells: list[str]) -> Iterator[tuple[int, str]]:
    width, names = len(header), [name.strip() for name in header]
    for row, first in enumerate(cells[::width] if width > 1 else ()):
        if first == header[0] and _row(cells, width, row) == names:
            yield row, "the header again"
        elif first.startswith("# ") and not _row(cells, width, row)[-1]:
            yield row, "a comment"


def _is_footer(cells: list[str], width: int, row: int) -> bool:
    """Such as "Total,,12.5" or "Source: our records", in a column where no other row is so."""
    filled = [(place, cell) for place, cell in enumerate(_row(cells, width, row)) if cell]
    place, text = filled[0]
    if _FOOTER.fullmatch(text):
        is_alone = text not in map(str.strip, cells[place : row * width : width])
        return is_alone and all(could_be_number(cell) for _, cell in filled[1:])
    if width == 1 or len(filled) > 1 or place > 0:
        return False
    full = [each for i in range(min(row, _SAMPLE)) if any((each := _row(cells, width, i))[1:])]
    longest = max((len(each[0].split()) for each in full), default=len(text))
    return len(text.split()) > (1 if longest == 1 else 2 * longest)


def _is_units(row: list[str], below: list[list[str]]) -> bool:
    """Words above columns of numbers or dates, and nothing above the others."""
    places = [place for place, cell in enumerate(row) if cell.strip() and not is_blank(cell)]
    return bool(places) and all(
        not is_measure(row[place])
        and not any(map(str.isdigit, row[place][:1]))
        and (column := [each[place] for each in below if each[place]])
        and all(map(is_measure, column))
        for place in places
    )


def is_measure(text: str) -> bool:
    return could_be_number(text) or looks_like_date(text)
