"""Columns on their way to the server.

The driver spends as long on one value as on a text of thousands. So a batch sends each distinct
value once, as it is, and says in one text which row has which.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


@dataclass(frozen=True)
class Column:
    """Row i has the `values` at `codes[bounds[i]:bounds[i + 1]]`: none, one, or a list of them."""

    values: NDArray[np.object_]
    codes: NDArray[np.integer]
    bounds: NDArray[np.integer]
    lists: bool = False

    @classmethod
    def full(cls, values: NDArray[np.object_], codes: NDArray[np.integer]) -> "Column":
        return cls(values, codes, np.arange(len(codes) + 1))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, rows: slice) -> dict[str, Any]:
        """A batch, as the parameter that `unpacking` reads."""
        bounds = self.bounds[rows.start : rows.stop + 1]
        used, codes = np.unique(self.codes[bounds[0] : bounds[-1]], return_inverse=True)
        cells = pa.LargeListArray.from_arrays(bounds - bounds[0], pa.array(codes).cast(pa.string()))
        return {"values": self.values[used].tolist(), "codes": _joined(pc.binary_join(cells, " "))}

    def unpacking(self, name: str) -> str:
        """The Cypher for a list of each row's value or null, from the parameter of this name."""
        cell = f"${name}.values[toInteger(cell)]"
        if self.lists:
            each = f"[code IN split(cell, ' ') | ${name}.values[toInteger(code)]]"
            cell = f"CASE WHEN cell <> '' THEN {each} END"
        return f"[cell IN split(${name}.codes, ',') | {cell}]"


@dataclass(frozen=True)
class Ends:
    """The two ends of relationships, as places among element ids."""

    nodes: NDArray[np.object_]
    places: NDArray[np.integer]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: slice) -> dict[str, Any]:
        used, places = np.unique(self.places[rows].ravel(), return_inverse=True)
        return {"nodes": "\n".join(self.nodes[used]), "places": _joined(pa.array(places))}


@dataclass(frozen=True)
class Maps:
    """A map for each of `rows`, made a batch at a time, since maps take much memory.

    Each key has its values, and for each row a place among them or -1.
    """

    keys: Mapping[str, tuple[np.ndarray, NDArray[np.integer]]]
    rows: NDArray[np.integer]

    def __getitem__(self, batch: slice) -> list[dict[str, Any]]:
        maps: list[dict[str, Any]] = [{} for _ in self.rows[batch]]
        for key, (values, places) in self.keys.items():
            own = places[self.rows[batch]]
            for each, value in zip(
                compress(maps, own >= 0), values[own[own >= 0]].tolist(), strict=True
            ):
                each[key] = value
        return maps


def _joined(texts: pa.Array) -> str:
    whole = pa.ListArray.from_arrays([0, len(texts)], texts.cast(pa.string()))
    return str(pc.binary_join(whole, ",")[0].as_py())
