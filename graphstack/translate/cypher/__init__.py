"""A model as plain Cypher, which scores inside Neo4j with no plugin and no Python."""

from graphstack.translate.cypher.script import Script, to_cypher

__all__ = ["Script", "to_cypher"]
