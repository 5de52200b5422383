"""Finding a file's header, below any title."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, pairwise

from graphstack.errors import GraphstackError
from graphstack.formats.tables.strays import is_measure

MAX_TITLE_ROWS = 20
SAMPLE_LINES = 200

_SQL_TYPE = re.compile(r"(?:varchar|char|text|integer|int|float|double|decimal|date)(?:\(.*\))?")
_SQL_KEY = re.compile(r"(?:(?:primary|foreign) key.*)?")
_NUMERAL = re.compile(r"-?[\d.,]*\d")
_YEAR = re.compile(r"(?:19|20)\d\d$")
_ID = re.compile(r"(?i:(?:.*[_ ])?id|source|target|src|dst)|.*[a-z]I[dD]")

Record = tuple[int, list[str]]  # a row, with the line where it starts


def find_header(
    records: Iterator[Record], path: str, *, may_be_edges: bool
) -> tuple[list[str], Iterator[Record]]:
    """The column names, below any title, and the rows after them. A list of edges needs none."""
    head = list(islice(records, SAMPLE_LINES))
    if not head:
        return [], records
    edges = list(dropwhile(lambda each: each[1][0].startswith(("#", "%")), head))
    if names := _edge_names([row for _, row in edges], may_be_edges):
        return names, chain(edges, records)
    if _lacks_row_names([row for _, row in head]):
        return ["", *head[0][1]], chain(head[1:], records)
    width = Counter(extent(row) for _, row in reversed(head)).most_common(1)[0][0]
    filled = [sum(map(bool, map(str.strip, row))) for _, row in head[: MAX_TITLE_ROWS + 1]]
    if width == 1 and len(head[-1][1]) > 1:
        width = min(max(filled), 2)
    place = next(
        (
            place
            for place, (_, row) in enumerate(head[: len(filled)])
            if extent(row) >= width and filled[place] >= width - 1 and not _is_remark(row, width)
        ),
        next((place for place, count in enumerate(filled) if count > 1), 0),
    )
    line, header = head[place := _below_wide_title(head, place)]
    if all(_NUMERAL.fullmatch(cell.strip()) for cell in header if cell.strip()):
        raise GraphstackError(
            f"{path}, line {line}: these are numbers, not the names of columns. Add a header."
        )
    rest = head[place + 1 :]
    if _is_data(header, [row for _, row in rest]):
        raise GraphstackError(
            f"{path}, line {line} is like the rows below it, so the file has no header. Add one, "
            "or name the columns with header in a recipe."
        )
    # Some database dumps state each column's SQL type and keys under its name.
    if len(rest) > 1 and _matches(_SQL_TYPE, rest[0][1], 2):
        rest = rest[2:] if _matches(_SQL_KEY, rest[1][1], 1) else rest[1:]
    return header, chain(rest, records)


def _edge_names(rows: list[list[str]], may_be_numbers: bool) -> list[str]:
    """Headings for a list of edges that has none: two ids a line, and perhaps a weight."""
    if len(rows) < 2 or {len(row) for row in rows} not in ({2}, {3}):
        return []
    starts, ends, *weights = ([cell.strip() for cell in each] for each in zip(*rows, strict=True))
    if weights and not all(map(_NUMERAL.fullmatch, weights[0])):
        return []
    if all(map(str.isdigit, starts + ends)):
        is_edges = may_be_numbers
    else:
        below = {*starts[1:], *ends[1:]}
        shapes = {_shape(each) for each in starts + ends}
        is_data = {starts[0], ends[0]} <= below or (len(shapes) == 1 and "0" in min(shapes))
        is_edges = is_data and rows[0] not in rows[1:] and not set(starts).isdisjoint(ends)
    return ["source", "target", "weight"][: len(rows[0])] * is_edges


def _shape(cell: str) -> str:
    return re.sub(r"[0-9]+", "0", cell)


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether the cells of a first line are like those below them, and none is a name for them."""
    rows = [row for row in below if row != first and len(row) == len(first)]
    numbers = [cell for cell in first if _NUMERAL.fullmatch(cell.strip())]
    steps = {int(b) - int(a) for a, b in pairwise(numbers) if a.isdigit() and b.isdigit()}
    are_headings = steps == {1} or all(map(_YEAR.match, numbers))
    alike = 0
    for place, cell in enumerate(map(str.strip, first) if len(rows) > 1 < len(first) else ()):
        column = {text for row in rows if (text := row[place].strip())}
        shapes = set(map(_shape, column))
        if column and all(map(is_measure, islice(column, 20))):
            if not is_measure(cell):
                return False
            alike += 0 if are_headings else len(first)
        elif _ID.fullmatch(cell) or not cell:
            return False
        else:
            alike += cell in column or ("0" in _shape(cell) and shapes == {_shape(cell)})
    return 2 * alike > len(first)


def _below_wide_title(head: list[Record], place: int) -> int:
    """A title with a comma can be as wide as the table. Then a later row shows two signs of being
    the header: an empty row above it, the name of an id, or words above a column of numbers."""
    if any(_ID.fullmatch(cell.strip()) for cell in head[place][1]):
        return place
    for later in range(place + 1, min(len(head) - 1, MAX_TITLE_ROWS + 1)):
        line, row = head[later]
        cells = [cell.strip() for cell in row[: extent(row)]]
        if len(cells) < extent(head[place][1]) or not all(cells) or any(map(is_measure, cells)):
            continue
        columns = zip(*(each for _, each in head[later + 1 :][:MAX_TITLE_ROWS]), strict=False)
        signs = (
            line > head[later - 1][0] + 1,
            any(map(_ID.fullmatch, cells)),
            any(all(map(is_measure, column)) for column in columns),
        )
        if sum(signs) >= 2:
            return later
    return place


def _lacks_row_names(rows: list[list[str]]) -> bool:
    """R's write.table gives no heading to its first column."""
    header, *below = rows
    if len(header) < 2 or {len(row) for row in below} != {len(header) + 1}:
        return False
    numerals = [any(_NUMERAL.fullmatch(cell) for cell in row) for row in rows[:2]]
    is_named = len({row[0] for row in below}) == len(below) and any(row[-1] for row in below)
    return is_named and all(header) and numerals == [False, True]


def _is_remark(row: list[str], width: int) -> bool:
    first = row[0].strip()
    return width > 1 and (first.startswith("# ") or first.endswith(":") or first == "sep=")


def _matches(pattern: re.Pattern[str], row: list[str], least: int) -> bool:
    cells = [cell.strip().lower() for cell in row[: extent(row)]]
    return len(cells) >= least and all(map(pattern.fullmatch, cells))


def extent(row: list[str]) -> int:
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell.strip()), 0)
