"""A table that comes in parts, such as train.csv, val.csv and test.csv."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from graphstack.data.origins import split_name
from graphstack.data.schema import SPLITS
from graphstack.errors import GraphstackError, listing
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables import names
from graphstack.formats.tables.column import Column, stacked
from graphstack.formats.tables.plan import split_column
from graphstack.formats.tables.sheet import Sheet


def stacked_sheets(parts: Sequence[Sheet]) -> Sheet:
    """One table from the rows of several with the same columns."""
    first = parts[0]
    for part in parts[1:]:
        if set(part.columns) != set(first.columns):
            raise GraphstackError(
                f"{part.file or part.source} and {first.file or first.source} have different "
                "columns. Make them two tables."
            )
    return replace(
        first,
        columns={name: stacked([part.columns[name] for part in parts]) for name in first.columns},
        lines=np.concatenate([part.lines for part in parts]),
        file=first.file and " or ".join(dict.fromkeys(str(part.file) for part in parts)),
        warnings=tuple(each for part in parts for each in part.warnings),
    )


def join_test_rows(sheets: Mapping[str, Sheet], recipe: Recipe) -> Mapping[str, Sheet]:
    """Put the rows of the target table's other parts below its own."""
    found = split_column((recipe.target or "").partition("=")[0].strip(), sheets)
    if found is None or split_name(found[0])[1] != "train":
        return sheets
    train, label = sheets[found[0]], found[1]
    parts = {}
    for name, sheet in sheets.items():
        spec = recipe.tables.get(name)
        is_described = spec is not None and (spec.columns or spec.rows or spec.key is not None)
        if not is_described and _are_parts(train, sheet, label, sheets):
            parts[name] = split_name(name)[1]
    for name in sorted(parts, key=lambda name: parts[name] == "test"):
        train = _joined(train, sheets[name], str(parts[name]))
    return {**{name: each for name, each in sheets.items() if name not in parts}, train.name: train}


def _are_parts(train: Sheet, other: Sheet, label: str, sheets: Mapping[str, Sheet]) -> bool:
    stem, part = split_name(other.name)
    if part in (None, "train") or stem != split_name(train.name)[0]:
        return False
    # A part may lack what is known only with the label, and have a column or two of its own.
    shared = other.columns.keys() & train.columns.keys()
    if 2 * len(shared) <= len(other.columns):
        return False
    # Ids that start again would make one entity of two, unless they are another table's.
    return not any(
        name not in shared
        or (other.columns[name].is_unique and _overlap(column, other.columns[name]))
        for name, column in train.columns.items()
        if column.is_unique and name != label and not _is_link(name, sheets)
        if names.is_id(name) or names.is_row_number(name)
    )


def _is_link(column: str, sheets: Mapping[str, Sheet]) -> bool:
    return any(names.names_table(column, name) for name in sheets if not split_name(name)[1])


def _overlap(first: Column, second: Column) -> bool:
    return bool((first.find(second) >= 0).any())


def _joined(train: Sheet, test: Sheet, part: str) -> Sheet:
    empty = Column.of("", [""] * len(test))
    index = None
    if train.index and test.index and not _overlap(train.index, test.index):
        index = stacked([train.index, test.index])
    note = f"The last {len(test):,} rows of {train.name} are those of {test.name}."
    if part != "test":
        note = f"{train.name} also holds the {len(test):,} rows of {test.name}, for validation."
    if own := [name for name in test.columns if name not in train.columns]:
        note += f" Only {test.name} has {listing(own)}, which is left out."
    above = np.full(len(train), SPLITS.index("train")) if train.splits is None else train.splits
    return replace(
        train,
        columns={n: stacked([c, test.columns.get(n, empty)]) for n, c in train.columns.items()},
        lines=np.concatenate([train.lines, test.lines + (0 if train.file else len(train))]),
        file=train.file and f"{train.file} or {test.file or test.name}",
        index=index,
        warnings=(*train.warnings, *test.warnings, note),
        splits=np.concatenate([above, np.full(len(test), SPLITS.index(part))]),
    )
