"""Neo4j's exports as tables: APOC's CSV and JSON Lines, and the files of its bulk importer.

Each label becomes a table of nodes. Each type of relationship, between two of those tables,
becomes a table of links.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphstack.data.spelling import ITEM_SEPARATOR
from graphstack.errors import GraphstackError
from graphstack.formats.content import ending, first_lines, unpacked_name
from graphstack.formats.tables.column import Column
from graphstack.formats.tables.delimited import ENDINGS, read_delimited
from graphstack.formats.tables.files import JSON, json_values
from graphstack.formats.tables.parts import stacked_sheets
from graphstack.formats.tables.sheet import Declared, Link, Request, Sheet, by_name
from graphstack.formats.tables.typed import from_records

_APOC_CSV = re.compile(r'"?_id"?\W"?_labels\b.*\W_start\W')
_APOC_JSON = re.compile(r'\{\s*"type"\s*:\s*"node"\s*,\s*"id"')
_FIELD = re.compile(r"(?i)(.*?):(\w+)(\[\])?(?:\((.*)\))?(?:\{.*\})?")
_HEADER = re.compile(r"(?i):(?:start_)?id\b")
_HEADER_FILE = re.compile(r"(?i)[-_.]?headers?$|^headers?[-_.]")
_PART_NUMBER = re.compile(r"(?i)[-_.]?(?:part|data)?[-_]?[0-9]*$")
_ID, _START, _END, _LABELS, _TYPE = "_id", "_start", "_end", "_labels", "_type"
_FIELDS = {"id": _ID, "start_id": _START, "end_id": _END, "label": _LABELS, "type": _TYPE}
_ROLES = dict.fromkeys(["date", "datetime", "localdatetime"], "date") | {"ignore": "ignore"}

Spaces = Mapping[tuple[str, str], str]  # by table and column, the space that its ids are in


def is_apoc(path: Path) -> bool:
    pattern = _APOC_JSON if ending(path) in JSON else _APOC_CSV
    return any(map(pattern.match, first_lines(path)[:1]))


def read_apoc(path: Path, request: Request) -> dict[str, Sheet]:
    if ending(path) in JSON:
        records = [_flat(each, path) for each in json_values(path, request.encoding)]
        whole = from_records(request.name, records, str(path))[request.name]
    else:
        whole = read_delimited(path, request)[request.name]
    is_node = whole.column(_ID).codes >= 0
    labels = whole.columns.get(_LABELS) or Column.of(_LABELS, [""] * len(whole))
    cells = labels.respelled(lambda text: ";".join(re.findall(rf"[^:{ITEM_SEPARATOR}]+", text)))
    whole = replace(whole, columns={**whole.columns, _LABELS: cells})
    nodes = _split(_filled(whole.take(is_node)), _LABELS, "Node")
    return _linked(nodes, [_filled(whole.take(~is_node))] if not is_node.all() else [], {})


def _flat(record: dict, path: Path) -> dict:
    try:
        if record["type"] == "node":
            own = {_ID: record["id"], _LABELS: record.get("labels", [])}
        else:
            own = {_START: record["start"]["id"], _END: record["end"]["id"], _TYPE: record["label"]}
        return {**record.get("properties", {}), **own}
    except (KeyError, TypeError):
        raise GraphstackError(f"{path} has a line that is no node or relationship.") from None


def is_bulk_import(path: Path) -> bool:
    return path.is_dir() and any(map(_has_header, _csv_files(path)))


def read_bulk_import(path: Path, request: Request) -> dict[str, Sheet]:
    """A header may have a file of its own, such as movies_header.csv for movies_part1.csv."""
    files = _csv_files(path)
    headed = {file: unpacked_name(file).stem for file in files if _has_header(file)}
    bare = {
        file: _PART_NUMBER.sub("", unpacked_name(file).stem) for file in files if file not in headed
    }
    nodes: list[Sheet] = []
    edges: list[Sheet] = []
    spaces: dict[tuple[str, str], str] = {}
    others: dict[str, Sheet] = {}
    for file, stem in headed.items():
        name = _HEADER_FILE.sub("", stem) or stem
        parts = [read_delimited(file, request._replace(name=name))[name]]
        spec = request.spec.model_copy(
            update={"header": [*parts[0].columns], "separator": parts[0].separator}
        )
        for part in [each for each, its in bare.items() if name in (its, unpacked_name(each).stem)]:
            parts.append(read_delimited(part, Request(name, spec, request.encoding))[name])
            del bare[part]
        sheet, own = _renamed(stacked_sheets([each for each in parts if len(each)] or parts[:1]))
        spaces |= {(name, column): space for column, space in own.items()}
        (edges if _START in sheet.columns else nodes).append(sheet)
    for file in bare:
        others |= read_delimited(file, request._replace(name=unpacked_name(file).stem))
    return others | _linked([_with_further_labels(each) for each in nodes], edges, spaces)


def _csv_files(folder: Path) -> list[Path]:
    files = sorted(folder.iterdir())
    return [f for f in files if f.is_file() and ending(f) in ENDINGS and f.name[0] != "."]


def _has_header(file: Path) -> bool:
    return any(map(_HEADER.search, first_lines(file, 8192)[:1]))


def _renamed(sheet: Sheet) -> tuple[Sheet, dict[str, str]]:
    """With `born:int` as `born` and `:ID(person)` as `_id`. Also gives each id's space."""
    columns, spaces, roles = [], {}, {}
    for column in sheet.columns.values():
        found = _FIELD.fullmatch(column.name)
        name, kind, is_list, space = found.groups("") if found else (column.name, "", "", "")
        name = _FIELDS.get(kind, name or column.name)
        spaces[name] = space
        if role := "list" if is_list else _ROLES.get(kind):
            roles[name] = role
        columns.append(replace(column, name=name))
    renamed = by_name(str(sheet.file), columns)
    return replace(sheet, columns=renamed, declared=Declared(roles=roles)), spaces


def _filled(sheet: Sheet) -> Sheet:
    return replace(sheet, columns={n: c for n, c in sheet.columns.items() if c.size})


def _split(sheet: Sheet, by: str, default: str) -> list[Sheet]:
    """A table for each label. Of several, a node's is the one that most nodes have."""
    if by not in sheet.columns:
        return [replace(sheet, name=default)]
    column, uses = sheet.columns[by], Counter[str]()
    for text, count in zip(column.texts, column.counts.tolist(), strict=True):
        uses.update(dict.fromkeys(text.split(";"), count))
    names = column.respelled(
        lambda text: max(sorted(text.split(";")), key=uses.__getitem__)
    ).cells()
    return [
        _with_further_labels(replace(_filled(sheet.take(names == name)), name=name or default))
        for name in sorted(set(names))
    ]


def _with_further_labels(sheet: Sheet) -> Sheet:
    """Labels that not every node of the table has are a list, like any other."""
    columns = {name: column for name, column in sheet.columns.items() if name != _LABELS}
    if (labels := sheet.columns.get(_LABELS)) and labels.size > 1:
        lists = labels.respelled(lambda text: text.replace(";", ITEM_SEPARATOR) + ITEM_SEPARATOR)
        columns[_LABELS] = replace(lists, hint="list")
    return replace(sheet, columns=columns)


def _linked(nodes: Sequence[Sheet], edges: Sequence[Sheet], spaces: Spaces) -> dict[str, Sheet]:
    sheets = {
        each.name: replace(each, declared=each.declared._replace(key=[_ID] * (_ID in each.columns)))
        for each in nodes
    }
    for sheet in edges:
        starts, ends = (_owners(sheet, end, nodes, spaces) for end in (_START, _END))
        types = sheet.columns.get(_TYPE) or Column.of(_TYPE, [sheet.name] * len(sheet))
        rest = replace(sheet, columns={n: c for n, c in sheet.columns.items() if n != _TYPE})
        found = np.column_stack([types.codes, starts, ends])
        kinds = np.unique(found, axis=0)
        for kind in kinds:
            start, end = nodes[kind[1]].name, nodes[kind[2]].name
            name = sheet.name if types.size < 2 and spaces else types.text(kind[0]) or sheet.name
            if (kinds[:, 0] == kind[0]).sum() > 1 or name in sheets:
                name = f"{name}_{start}_{end}"
            part = _filled(rest.take((found == kind).all(axis=1)))
            declared = sheet.declared._replace(links={_START: Link(start), _END: Link(end)})
            part = replace(part, name=name, declared=declared)
            sheets[name] = stacked_sheets([sheets[name], part]) if name in sheets else part
    return sheets


def _owners(edges: Sheet, end: str, nodes: Sequence[Sheet], spaces: Spaces) -> np.ndarray:
    """For each relationship, which table has the node at this end."""
    column, space = edges.column(end), spaces.get((edges.name, end), "")
    owners = np.full(column.size, -1)
    for place, sheet in enumerate(nodes):
        if _ID in sheet.columns and spaces.get((sheet.name, _ID), "") == space:
            found = sheet.columns[_ID].find(column) >= 0
            for code in np.flatnonzero(found & (owners >= 0))[:1]:
                raise GraphstackError(
                    f"{edges.cite(column, code)}, which is an id in both {sheet.name} and "
                    f"{nodes[owners[code]].name}. Give each a space, as in :ID(Person)."
                )
            owners[found] = place
    known = np.unique(owners[owners >= 0])
    rows = column.by_row(np.full(column.size, known[0]) if len(known) == 1 else owners, -1)
    for row in np.flatnonzero(rows < 0)[:1]:
        raise GraphstackError(f"{edges.place(row)}: no node has this relationship's {end}. Add it.")
    return rows
