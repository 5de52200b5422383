"""A rule as words, Prolog, Alchemy or Cypher."""
