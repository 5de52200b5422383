"""Commands that overlap give a whole result or a clear refusal, never a mixture."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from graph.support import at, census, ring, writes_watched

import graphstack as gs
from graphstack.graph import reading

pytestmark = pytest.mark.slow

QUICK = {"iterations": 1, "folds": 2, "trees": 1, "templates": ["adjacent"]}


@pytest.fixture
def other(empty_graph):
    with gs.connect() as second:
        yield second


def only_one_ring(graph):
    counts = census(graph)
    return [counts[name] for name in ("GsLoad", "GsEntity", "KNOWS", "GsClaim")] == [1, 12, 12, 0]


@pytest.mark.parametrize("replace", [False, True])
def test_of_two_loads_of_one_name_the_later_to_finish_is_refused(graph, other, replace):
    if replace:
        graph.load(ring())
    overtake = at(3, lambda: other.load(ring(step=2), replace=replace))
    with (
        writes_watched(graph, before=overtake),
        pytest.raises(gs.GraphstackError, match="Another command loaded 'ring'"),
    ):
        graph.load(ring(step=3), replace=replace)
    assert graph.dataset("ring") == ring(step=2)
    assert only_one_ring(graph)


def test_loads_that_race_on_a_database_with_no_constraints_yet(empty_graph):
    names = ["other", "ring", "ring"]
    for name in empty_graph.query("SHOW CONSTRAINTS")["name"]:
        if name.startswith("gs_"):
            empty_graph.query(f"DROP CONSTRAINT {name}")
    start = Barrier(len(names))

    def load(step, name):
        start.wait()
        try:
            return empty_graph.load(ring(name, step=step))
        except gs.GraphstackError as error:
            assert "Another command loaded" in str(error) or "already loaded" in str(error)

    with ThreadPoolExecutor(len(names)) as pool:
        stored = list(filter(None, pool.map(load, [1, 2, 3], names)))
    assert [data.name for data in stored] == sorted(set(names))
    assert all(empty_graph.dataset(data.name) == data for data in stored)
    assert census(empty_graph)["GsEntity"] == 12 * len(stored)


def test_a_read_that_a_replace_overtakes_is_refused(graph, other, monkeypatch):
    graph.load(ring())
    read = reading._Reader._read_relationships

    def overtaken(reader):
        other.load(ring(step=2), replace=True)
        read(reader)

    monkeypatch.setattr(reading._Reader, "_read_relationships", overtaken)
    with pytest.raises(gs.GraphstackError, match="dropped or replaced"):
        graph.dataset("ring")


def test_a_drop_takes_only_what_was_agreed_to(graph, other):
    graph.load(ring())
    with pytest.raises(gs.GraphstackError, match="nothing was dropped"):
        graph.drop("ring", confirm=lambda *_: other.load(ring(step=2), replace=True))
    with pytest.raises(gs.GraphstackError, match="nothing was dropped"):
        graph.drop("ring", confirm=lambda *_: other.run("ring", **QUICK))
    assert graph.dataset("ring") == ring(step=2)
    assert len(graph.runs()) == 1


def test_a_run_that_a_replace_overtakes_keeps_its_own_facts_until_it_is_dropped(graph, other):
    graph.load(ring(size=20))
    with writes_watched(graph, before=at(2, lambda: other.load(ring(), replace=True))):
        run = graph.run("ring", **QUICK)
    assert graph.dataset("ring") == ring()
    kept = graph.get_run(run.id)
    assert kept.predictions["person"].nunique() == 20
    assert set(ring(size=20).facts()) <= set(kept.level_data(0).facts())
    assert graph.drop(run.id) == {"dataset": None, "runs": [run.id]}
    assert only_one_ring(graph)
    assert not census(graph)["PREDICTED"]


def test_a_run_in_the_middle_of_a_replace_has_the_earlier_facts(graph, other):
    graph.load(ring(size=20))
    with writes_watched(graph, before=at(3, lambda: other.run("ring", **QUICK))):
        graph.load(ring(), replace=True)
    assert graph.dataset("ring") == ring()
    assert set(graph.get_run().data.facts()) == set(ring(size=20).facts())


def test_a_run_that_a_drop_overtakes_is_refused_and_leaves_nothing(graph, other):
    graph.load(ring())
    with (
        writes_watched(graph, before=at(3, lambda: other.drop("ring"))),
        pytest.raises(gs.GraphstackError, match="dropped or replaced"),
    ):
        graph.run("ring", **QUICK)
    assert not census(graph)
