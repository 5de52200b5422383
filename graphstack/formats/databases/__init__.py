"""Databases, which are only read, with the keys and types that they declare."""
