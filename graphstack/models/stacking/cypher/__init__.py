"""A stacked model as a Cypher script."""
