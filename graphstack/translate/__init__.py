"""A rule as words, Prolog, Alchemy, Cypher or SQL."""
