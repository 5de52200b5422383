import numpy as np
import pytest
from learn_cases import NaiveProver, random_data

from graphstack.models.boosting.search import expansion_kernels as layout
from graphstack.models.boosting.search.language import languages_of
from graphstack.models.boosting.search.workspace import Workspace


def blocks_of(data):
    root = languages_of(data, data.target.types)[0].root
    first = root.block(())
    opened = (first.probes.each[number] for number in first.probes.opening)
    parts = [root.followed_by(probe.pattern, probe.inputs, 0) for probe in opened]
    return [first, *(part.block((part.joinable,)) for part in parts[::3] if part.joinable)]


def groups_covering(workspace, block, rows):
    done, cut_short = workspace.expand(block, rows, np.arange(len(rows)), 10**9)
    assert (done, cut_short) == (len(rows), False)
    records = (workspace.records[at:] for at in workspace.positions[:done])
    return [set(r[layout.FEATURES :][: r[layout.LENGTH]] >> layout.BIN_BITS) for r in records]


@pytest.mark.parametrize("arity", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_records_equal_a_naive_provers_coverage_with_and_without_the_cache(seed, arity):
    data = random_data(seed, arity)
    naive, rows = NaiveProver(data), data.labels.rows[:: arity**3].copy()
    cached, forgetful, blocks = Workspace(), Workspace(cache_bytes=8), blocks_of(data)
    for block in blocks:
        expected = [set() for _ in rows]
        for probe, measure in zip(block.probes.each, block.probes.measures, strict=True):
            for key in range(len(probe.pattern.keys()[1])):
                goals = block.part.followed_by(probe.pattern, probe.inputs, key).goals
                for place in np.flatnonzero(naive.counts(goals, rows)):
                    expected[place].add(measure[layout.FIRST_GROUP] + key)
        assert groups_covering(forgetful, block, rows) == expected
        assert groups_covering(cached, block, rows) == expected
        used = cached.records[0]
        assert groups_covering(cached, block, rows) == expected
        assert cached.records[0] == used
    assert len(blocks) > 1
