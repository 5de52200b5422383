"""The search for trees, in numba."""
