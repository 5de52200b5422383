"""TU collections of graphs, and knowledge graphs as lines of head, relation and tail."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphstack.data import Dataset, DatasetBuilder, Predicate
from graphstack.data.origins import Origin
from graphstack.data.reading import schema_of, with_reading, with_unstated
from graphstack.data.targets import retarget
from graphstack.errors import GraphstackError, listing
from graphstack.formats.content import ending, first_lines, read_text, unpacked_name
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables import names
from graphstack.formats.tables.column import Column
from graphstack.formats.tables.delimited import read_delimited
from graphstack.formats.tables.reader import Overrides
from graphstack.formats.tables.sheet import Declared, Link, Request, Sheet, with_note

MAX_RELATIONS = 10_000

_TU_MARK = "_graph_indicator.txt"
_TU_PARTS = [
    f"{of}_{kind}" for of in ("graph", "node", "edge") for kind in ("labels", "attributes")
]
_TRIPLE_ENDINGS = (".txt", ".tsv", ".triples", ".nt", "")
_SPLITS = ("train", "valid", "dev", "test")
_TERM = r'(<[^>]*>|_:\S+|"(?:[^"\\]|\\.)*"\S*)'
_N_TRIPLE = re.compile(rf"\s*{_TERM}\s*{_TERM}\s*{_TERM}\s*\.\s*(?:#.*)?")
_HEADERS = re.compile(r"(?i)relation|rel|predicate|p|r|type|edge_?type|label")


def is_tu(path: Path) -> bool:
    return path.is_dir() and len(list(path.glob(f"*{_TU_MARK}"))) == 1


def read_tu(path: Path, request: Request) -> dict[str, Sheet]:
    """Graphs, nodes and edges. Line i of a file is about graph, node or edge i, counting from 1."""
    stem = next(path.glob(f"*{_TU_MARK}")).name.removesuffix(_TU_MARK)

    def part(name: str, *headings: str) -> Sheet:
        file = path / f"{stem}_{name}.txt"
        width = max((line.count(",") + 1 for line in first_lines(file)[:1]), default=1)
        header = [f"{name[:-1]}_{i + 1}" for i in range(width)] if width > 1 else [name[:-1]]
        spec = request.spec.model_copy(update={"header": [*headings] or header, "separator": ","})
        return read_delimited(file, Request(name, spec, request.encoding))[name]

    nodes, edges = part("graph_indicator", "graph_id"), part("A", "source", "target")
    graph_ids = sorted(nodes.columns["graph_id"].texts, key=lambda text: (len(text), text))
    node_ids = Column.of("node_id", map(str, range(1, len(nodes) + 1)))
    tables = {
        "graph": Sheet(
            "graphs", {"graph_id": Column.of("graph_id", graph_ids)}, np.arange(len(graph_ids))
        ),
        "node": replace(nodes, name="nodes", columns={"node_id": node_ids, **nodes.columns}),
        "edge": replace(edges, name="edges"),
    }
    roles: dict[str, str] = {}
    for name in (each for each in _TU_PARTS if (path / f"{stem}_{each}.txt").is_file()):
        more, (owner, _, kind) = part(name), name.partition("_")
        if len(more) != len(tables[owner]):
            raise GraphstackError(
                f"{more.file} has {len(more):,} lines, for {len(tables[owner]):,} {owner}s. "
                "Give it a line for each."
            )
        tables[owner] = replace(tables[owner], columns=tables[owner].columns | more.columns)
        roles |= dict.fromkeys(more.columns, "category" if kind == "labels" else "number")
    target = next((each for each in ("graph_label", "graph_attribute") if each in roles), None)
    declared = {
        "graph": Declared(["graph_id"], roles=roles, target=target),
        "node": Declared(["node_id"], {"graph_id": Link("graphs")}, roles=roles),
        "edge": Declared((), dict.fromkeys(["source", "target"], Link("nodes")), roles=roles),
    }
    known = {f"{stem}_{each}.txt" for each in (*_TU_PARTS, "A", "graph_indicator")}
    others = sorted(f.name for f in path.glob(f"{stem}_*.txt") if f.name not in known)
    sheets = {s.name: replace(s, declared=declared[owner]) for owner, s in tables.items()}
    return with_note(sheets, f"Not read, as no part of a TU collection: {listing(others)}.", others)


def is_triples(path: Path) -> bool:
    """Three cells a line with no header: a few names of relations, between ids of one kind."""
    if path.is_dir():
        return any(map(is_triples, _split_files(path).get("train", ())))
    lines = first_lines(path, 1 << 20) if ending(path) in _TRIPLE_ENDINGS else []
    if ending(path) == ".nt":
        return True
    rows = [_cells(line) for line in lines]
    if len(rows) < 2 or any(len(row) != 3 for row in rows[:200]):
        return False
    heads, relations, tails = zip(*(row for row in rows if len(row) == 3), strict=True)
    is_header = _HEADERS.fullmatch(relations[0]) or names.is_id(heads[0])
    is_named = all(re.search(r"[^\W\d]", each) for each in set(relations))
    recurs = relations[0] in relations[1:] or (heads[0] in {*heads[1:], *tails[1:]})
    return not is_header and is_named and recurs and not set(heads).isdisjoint(tails)


def read_triples(path: Path, recipe: Recipe, overrides: Overrides) -> Dataset:
    """A predicate for each relation. Held-out triples are no facts, and only add their entities."""
    overrides.refuse_for("triples", recipe)
    earlier = overrides.recall(str(recipe.name))
    splits = _split_files(path) if path.is_dir() else {"train": [path]}
    builder, facts, notes = DatasetBuilder(str(recipe.name)), defaultdict(list), []
    held: dict[str, dict[str, list[list[str]]]] = {}
    for split, file in ((split, file) for split, files in splits.items() for file in files):
        triples = _triples(file, recipe.encoding)
        if split == "train":
            for head, relation, tail in triples:
                facts[relation].append((head, tail))
        else:
            builder.add_entities("entity", [end for each in triples for end in each[::2]])
            part = held.setdefault("test" if split == "test" else "validation", {})
            for head, relation, tail in triples:
                heads, tails = part.setdefault(relation, [[], []])
                heads.append(head)
                tails.append(tail)
        role = "as facts" if split == "train" else "which are held out, and are no facts"
        notes.append(f"{file.name}: {len(triples):,} triples, {role}")
    if len(facts) > MAX_RELATIONS:
        raise GraphstackError(
            f"{path} has {len(facts):,} relations; the limit is {MAX_RELATIONS:,}."
        )
    for relation, pairs in facts.items():
        predicate = Predicate(relation, ("entity", "entity"))
        builder.add_facts(predicate, list(zip(*pairs, strict=True)))
        builder.declare_origin(predicate.key, Origin("stated"))
    read = {file for files in splits.values() for file in files}
    others = [f.name for f in sorted(path.glob("[!.]*")) if f not in read] if path.is_dir() else []
    notes += [f"Not read: {listing(others)}"] * bool(others)
    data = builder.build(about={"inferred": notes, **({"held_out": held} if held else {})})
    if (earlier := earlier and earlier.of("triples")) and earlier.fixed:
        data = with_unstated(data, earlier.reading)
    data = with_reading(data, {"source": "triples", **schema_of(data)})
    return retarget(data, recipe.target) if recipe.target else data


def _split_files(folder: Path) -> dict[str, list[Path]]:
    files = [f for f in sorted(folder.iterdir()) if f.is_file() and ending(f) in _TRIPLE_ENDINGS]
    return {split: [f for f in files if unpacked_name(f).stem == split] for split in _SPLITS}


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().split("\t")] if "\t" in line else line.split()


def _triples(file: Path, encoding: str | None) -> list[list[str]]:
    triples, is_rdf = [], ending(file) == ".nt"
    for number, line in enumerate(read_text(file, encoding).split("\n"), start=1):
        if not line.strip() or (is_rdf and line.lstrip().startswith("#")):
            continue
        found = _N_TRIPLE.fullmatch(line) if is_rdf else None
        cells = [t.strip("<>") if t[0] == "<" else t for t in found.groups()] if found else []
        if len(cells := cells if is_rdf else _cells(line)) != 3 or not all(cells):
            raise GraphstackError(f"{file}, line {number}: expected a head, a relation and a tail.")
        triples.append(cells)
    return triples
