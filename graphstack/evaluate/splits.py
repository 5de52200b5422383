"""The splits of a run."""

from graphstack.data.splits import TEST_SIZE, Split, make_splits

__all__ = ["TEST_SIZE", "Split", "make_splits"]
