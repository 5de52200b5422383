"""Tables, from DataFrames or files: their keys, links and values are inferred, then encoded."""

from graphstack.formats.tables.frames import from_tables

__all__ = ["from_tables"]
