"""Grids of runs, significance and diagnosis."""
