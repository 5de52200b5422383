"""Relational regression trees, boosted."""
