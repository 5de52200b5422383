"""A property graph whose examples each have a time, read as the tables that it amounts to.

Each label is a table, and so is each relationship that has properties or joins many to many. Any
other relationship is a column of the nodes that have just one.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from graphstack.data import Dataset
from graphstack.data.questions import is_question
from graphstack.data.reading import Earlier
from graphstack.formats.graphs.links import LinkType, sort_edges
from graphstack.formats.graphs.nodes import Column, Edge, Node, NodeType, choose_keys, sort_nodes
from graphstack.formats.graphs.values import Unusable, spell
from graphstack.formats.recipe_format import ARROW, TIME_OPTIONS, Recipe, amended
from graphstack.formats.tables.frames import read_frames
from graphstack.formats.tables.reader import Overrides

Cells = dict[str, list[Any]]


def is_timed(when: Recipe | None, target: str | None, earlier: Earlier | None) -> bool:
    is_given = when is not None and any(getattr(when, name) for name in TIME_OPTIONS)
    return is_given or is_question(target) or (earlier is not None and "time" in earlier.reading)


def timed_dataset(
    nodes: Sequence[Node],
    edges: Iterable[Edge],
    recipe: Recipe,
    key: Iterable[str] | str | None,
    columns: Mapping[str, str] | None,
    earlier: Earlier | None,
    guess_keys: bool,
    undirected: bool,
) -> Dataset:
    before = earlier.reading.get("graph_tables", {}) if earlier else {}
    wanted = recipe.target or (earlier.reading.get("target") if earlier else None) or ""
    label, _, name = wanted.partition("=")[0].partition(".")
    types = sort_nodes(nodes, label if any(label in n.labels for n in nodes) else None, {})
    labelled = (label, name) if label in types else None
    choose_keys(types, [key] if isinstance(key, str) else key or (), labelled, guess_keys)
    for title, known_by in before.get("keys", {}).items():
        if title in types and not key:
            is_there = known_by in types[title].columns and not types[title].key_fault(known_by)
            types[title].key = known_by if is_there else None
    tables = {title: _node_cells(each) for title, each in types.items()}
    specs: dict[str, dict[str, Any]] = {
        title: {"key": next(iter(cells)), "columns": {}} for title, cells in tables.items()
    }
    links, forms = sort_edges(edges, types), {}
    if undirected:  # one direction says it all, and two would count each edge twice
        links = [each for each in links if each.start <= each.end]
    uses = Counter(link.type for link in links)
    for link in links:
        title = link.type if uses[link.type] == 1 else f"{link.type}_{link.start}_{link.end}"
        form = forms[title] = _form(link, before.get("forms", {}).get(title))
        if form == "table":
            title = _fresh(title, tables)
            ends = [_fresh(end, link.columns) for end in ("start_node", "end_node")]
            tables[title] = dict(zip(ends, (link.start_ids, link.end_ids), strict=True))
            tables[title] |= _cells(link.columns, len(link.edges))
            roles = [f"{ARROW} {each}" for each in (link.start, link.end)]
            specs[title] = {"key": [], "columns": dict(zip(ends, roles, strict=True))}
            continue
        sides = [(link.start, link.start_ids), (link.end, link.end_ids)]
        (child, below), (parent, above) = sides if form == "start" else sides[::-1]
        parents, column = dict(zip(below, above, strict=True)), _fresh(title, tables[child])
        tables[child][column] = [parents.get(each) for each in types[child].ids]
        specs[child]["columns"][column] = f"{ARROW} {parent}"
    frames = {title: pd.DataFrame(cells, dtype=object) for title, cells in tables.items()}
    follows = earlier is not None and bool(before)
    recipe = amended(recipe.model_copy(update={"graph": None}), tables={} if follows else specs)
    data = read_frames(
        frames, recipe, Overrides(columns, recall=lambda _: earlier if follows else None)
    )
    settled = {"keys": {title: each.key for title, each in types.items()}, "forms": forms}
    reading = {**data.about["reading"], "graph_tables": settled}
    return data._sharing_facts(about={**data.about, "reading": reading})


def _form(link: LinkType, before: str | None) -> str:
    """ "start" or "end" for a column of the nodes at that end, or else "table"."""
    ends = {"start": link.start_ids, "end": link.end_ids}
    single = [end for end, ids in ends.items() if len(set(ids)) == len(ids) and not link.columns]
    if before is not None:
        return before if before in single else "table"
    return next(iter(single), "table")


def _node_cells(nodes: NodeType) -> Cells:
    """The first column holds the ids."""
    cells = _cells(nodes.columns, len(nodes.nodes))
    for extra, places in nodes.extra_labels.items():
        carrying = set(places)
        cells[_fresh(extra, cells)] = [place in carrying for place in range(len(nodes.nodes))]
    cells.pop(nodes.key or "", None)
    return {nodes.key or _fresh("node_id", cells): nodes.ids, **cells}


def _cells(columns: Mapping[str, Column], count: int) -> Cells:
    cells: Cells = {}
    for name, column in columns.items():
        cells[name] = [None] * count
        for place, value in zip(column.places, column.values, strict=True):
            cells[name][place] = _cell(value)
    return cells


def _cell(value: Any) -> Any:
    try:
        return [spell(each) for each in value] if isinstance(value, list) else spell(value)
    except Unusable:
        return None


def _fresh(name: str, taken: Iterable[str]) -> str:
    folded = {each.casefold() for each in taken}
    while name.casefold() in folded:
        name += "_"
    return name
