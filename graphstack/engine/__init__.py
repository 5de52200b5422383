"""The fact store, and exact proofs and scores over it, in numba."""
