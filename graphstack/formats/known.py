"""The formats that graphstack reads. A path is of the first one that recognises it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.formats.content import ending
from graphstack.formats.databases import embedded
from graphstack.formats.facts.layout import is_fact_source
from graphstack.formats.facts.read import read_fact_files
from graphstack.formats.graphs import arrays, graph_files, line_files, neo4j_exports
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables import delimited, files
from graphstack.formats.tables.reader import Overrides
from graphstack.formats.tables.sheet import Request, Sheet


class Format(NamedTuple):
    """It gives `tables`, whose keys, links and roles are then settled, or a whole `dataset`."""

    name: str
    recognises: Callable[[Path], bool]
    tables: Callable[[Path, Request], dict[str, Sheet]] | None = None
    dataset: Callable[[Path, Recipe, Overrides], Dataset] | None = None


def _ends_in(*endings: str) -> Callable[[Path], bool]:
    return lambda path: path.is_file() and ending(path) in endings


DELIMITED = Format("CSV and other delimited text", delimited.is_delimited, delimited.read_delimited)
FACTS = Format("BoostSRL, Aleph, Popper or Alchemy files", is_fact_source, dataset=read_fact_files)
FORMATS = (
    Format("SQLite", embedded.is_sqlite, embedded.read_sqlite),
    Format("DuckDB", embedded.is_duckdb, embedded.read_duckdb),
    Format("Parquet", files.is_parquet, files.read_parquet),
    Format("Arrow", _ends_in(".feather", ".arrow"), files.read_feather),
    Format("workbooks", _ends_in(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), files.read_workbook),
    Format("APOC's exports", neo4j_exports.is_apoc, neo4j_exports.read_apoc),
    Format("Neo4j's bulk import", neo4j_exports.is_bulk_import, neo4j_exports.read_bulk_import),
    Format("JSON", _ends_in(*files.JSON), files.read_json),
    Format("TU collections", line_files.is_tu, line_files.read_tu),
    Format("a graph as NumPy arrays", _ends_in(".npz"), arrays.read_arrays),
    Format("GML or GraphML", _ends_in(".gml", ".graphml"), dataset=graph_files.read_graph_file),
    FACTS,
    Format("triples", line_files.is_triples, dataset=line_files.read_triples),
    DELIMITED,
)


def format_of(path: Path) -> Format | None:
    return next((each for each in FORMATS if each.recognises(path)), None)
