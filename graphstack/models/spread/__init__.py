"""A weighted sum of many small terms, each a fact of the example or of the entities around it."""
