"""A model as one SELECT over the user's own tables."""
