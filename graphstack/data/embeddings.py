"""Embeddings: a list of numbers for each entity, kept whole as one constant such as [0.1,-0.25].

The predicate has no mode, so no rule tests it. Only the template `similar` reads it.
"""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

SHORTEST = 4  # a shorter list, such as a latitude and a longitude, is not taken for one unasked

Vectors = NDArray[np.float32]


def as_constants(vectors: Vectors) -> pa.Array:
    """In single precision, so that every source spells one vector alike."""
    numbers = pa.array((vectors + np.float32(0)).ravel()).cast(pa.large_string())
    lists = pa.LargeListArray.from_arrays(np.arange(len(vectors) + 1) * vectors.shape[1], numbers)
    start, comma, end, none = (pa.scalar(each, pa.large_string()) for each in ("[", ",", "]", ""))
    return pc.binary_join_element_wise(start, pc.binary_join(lists, comma), end, none)


def as_vectors(constants: NDArray[np.object_]) -> Vectors:
    lists = pc.split_pattern(pc.utf8_trim(pa.array(constants, pa.large_string()), "[]"), ",")
    return lists.flatten().cast(pa.float32()).to_numpy().reshape(len(constants), -1)


def is_embedding(data: "Dataset", key: str) -> bool:
    """It is told by its form, which every store and export keeps."""
    domains = [data.domains[name] for name in data.tables[key].predicate.types]
    if [each.kind for each in domains] != ["entity", "category"]:
        return False
    is_written_so = all(text[:1] + text[-1:] == "[]" for text in domains[1].values[:1])
    return is_written_so and all(mode.key != key for mode in data.modes)
