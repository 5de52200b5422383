"""The cache of records and the scratch arrays that one thread needs to score blocks."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from graphstack.data import Dataset, Rows
from graphstack.engine.proof_kernels import Floats, Longs
from graphstack.models.boosting.search import expansion_kernels as records
from graphstack.models.boosting.search.language import Block
from graphstack.models.boosting.search.nodes import Node, Task
from graphstack.models.boosting.search.split_kernels import best_feature

CACHE_BYTES = 256 << 20
# Solutions of a part that are looked at for one example, by the part's number of literals.
SOLUTIONS = (1, 1024, 128, 48)
# How often a block's records are likely to be read again, which makes finding them cheap.
REUSE = (64, 8, 1, 1)


class Workspace:
    """When the cache is full it starts again from empty; only touched pages take up memory."""

    def __init__(self, cache_bytes: int = CACHE_BYTES) -> None:
        self.records = np.empty(cache_bytes // 4, np.int32)
        self.slots = np.zeros(1 << max(0, cache_bytes.bit_length() - 8), np.int32)
        self.records[0] = 1
        self.bindings = np.empty((max(SOLUTIONS), 2), np.int32)
        self.tallies = np.empty((records.MAX_FACTS_SCANNED + 1, 4))
        self._sizes = [0] * 6
        self.reserve(1)

    def reserve(self, members: int, block: Block | None = None) -> None:
        """Make the scratch arrays large enough."""
        sizes = self._sizes
        if members > sizes[0]:
            sizes[0] = 2 * members
            self.positions = np.empty(sizes[0], np.int32)
            self.weighed = np.empty((sizes[0], 2))
        if block is None:
            return
        probes = block.probes
        if len(block.part.types) + block.part.size > sizes[1]:
            sizes[1] = 8 + len(block.part.types) + block.part.size
            self.registers = np.zeros(sizes[1], np.int32)
            self.ranges = np.empty((sizes[1], 2), np.int64)
            self.solutions = np.empty((max(SOLUTIONS), sizes[1]), np.int32)
        if probes.groups > sizes[2] or block.part.language.widest > sizes[2]:
            sizes[2] = 2 * max(probes.groups, block.part.language.widest)
            self.where = np.zeros(sizes[2], np.int32)
            self.groups = np.empty((sizes[2], 3), np.int32)
        if probes.cells > sizes[3]:
            sizes[3] = 2 * probes.cells
            self.histogram = np.empty((sizes[3], 4))
        if len(probes.each) > sizes[4]:
            sizes[4] = 2 * len(probes.each)
            self.openings = np.empty((sizes[4], 4))

    def expand(self, block: Block, rows: Rows, members: Longs, budget: int) -> tuple[int, bool]:
        """Find the records of the first members; return how many, and if any is cut short."""
        self.reserve(len(members), block)
        probes, store = block.probes, block.plan.store
        frame = records.FEATURES + rows.shape[1]
        longest = frame + min(probes.groups, records.MAX_FEATURES)
        affordable = budget + budget // records.LOOKUP_COST * frame
        needed = min(len(members) * longest, affordable + (records.MIN_SAMPLE + 1) * longest)
        if self.records[0] > len(self.records) - needed:
            if needed >= len(self.records):
                self.records = np.empty(needed + 1, np.int32)
            self.records[0], self.slots[:] = 1, 0
        size = min(block.part.size, len(SOLUTIONS) - 1)
        result: tuple[int, bool] = records.expand(
            block.number, block.plan.steps, probes.steps, probes.measures, SOLUTIONS[size],
            REUSE[size], store.codes.array, store.numbers.array, rows, members, budget,
            self.records, self.slots, self.registers, self.ranges, self.solutions, self.bindings,
            self.tallies, self.where, self.positions,
        )  # fmt: skip
        return result

    def best(
        self,
        block: Block,
        task: Task,
        node: Node,
        sample: int,
        terms: Floats,
        budget: int,
    ) -> tuple[float, float, int, int, int]:
        """As `best_feature`; `openings` then holds each probe's best literal."""
        members, draw = node.members, 0
        if task.shape.random_cuts:
            draw = 1 + (task.seed + node.number * 2654435761) % 2147483646
        sampled, cut_short = self.expand(block, task.rows, members[:sample], budget)
        result: tuple[float, float, int, int, int] = best_feature(
            block.probes.measures, cut_short, self.records, self.positions, task.slopes, members,
            sampled, terms, self.weighed, self.where, self.groups, self.histogram, self.openings,
            draw,
        )  # fmt: skip
        return result


@contextmanager
def workspace_of(data: Dataset) -> Iterator[Workspace]:
    """Borrow one that no other thread is using. One that was interrupted is not given back."""
    idle: list[Workspace] = data._cache.setdefault(Workspace, [])
    try:
        workspace = idle.pop()
    except IndexError:
        workspace = Workspace()
    yield workspace
    idle.append(workspace)
