"""Neighbours' predictions as predicates for the next model."""
