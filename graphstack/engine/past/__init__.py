"""Answers about examples that have a time, from what was known before it."""
