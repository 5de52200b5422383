"""What only large data meets, brought on by small batches: two writers, pages and progress."""

import logging

import pytest
from graph.support import at, census, every_form, ring, writes_watched

import graphstack as gs
from graphstack import progress
from graphstack.api import runs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.graph import batches, claims, sweep, writing

QUICK = {"iterations": 0, "trees": 1, "folds": 2}


@pytest.fixture
def tiny_batches(monkeypatch):
    monkeypatch.setattr(claims, "BATCHES_ALONE", 0)
    monkeypatch.setattr(claims, "in_batches", lambda n, _, act: batches.in_batches(n, 4, act))
    monkeypatch.setattr(batches, "PAGE", 4)
    monkeypatch.setattr(sweep, "BATCH", 4)
    monkeypatch.setattr(sweep, "BATCHES_ALONE", 0)


@pytest.mark.slow
def test_two_writers_store_the_same_and_each_step_shows_progress(
    empty_graph, tiny_batches, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "graphstack")
    monkeypatch.setattr(progress, "FIRST_SECONDS", 0)
    empty_graph.load(ring(size=30))
    assert empty_graph.dataset("ring") == ring(size=30)
    assert census(empty_graph)["KNOWS"] == 30
    empty_graph.drop("ring")
    assert not census(empty_graph)
    timed = {each.partition(":")[0] for each in caplog.messages if ": about" in each or "%" in each}
    assert timed >= {"Storing ring", "Reading the entities of ring", "Clearing ring"}
    assert "Making ring visible, in one transaction" in timed


@pytest.mark.slow
@pytest.mark.parametrize("error", [gs.GraphstackError("Lost"), KeyboardInterrupt()])
@pytest.mark.parametrize("write", [3, 4])
def test_a_fault_of_either_writer_keeps_the_earlier_data(empty_graph, tiny_batches, error, write):
    def fail():
        raise error

    empty_graph.load(ring(size=4))
    with writes_watched(empty_graph, uncommitted=at(write, fail)), pytest.raises(type(error)):
        empty_graph.load(ring(size=40), replace=True)
    assert empty_graph.dataset("ring") == ring(size=4)
    empty_graph.drop("ring")
    assert not census(empty_graph)


@pytest.mark.slow
def test_properties_that_few_entities_have_come_back(empty_graph, monkeypatch):
    monkeypatch.setattr(writing, "RARE", 2)
    empty_graph.load(every_form())
    assert empty_graph.dataset("forms") == every_form()


def test_the_marks_between_packed_values_may_be_in_ids_and_values(empty_graph):
    texts = ["", ",", " ", "\n", "\x1f", "1,2", "a\x1f0"]
    builder = DatasetBuilder("marks")
    builder.declare_type("word", "category")
    builder.add_facts(Predicate("knows", ("person", "person")), [texts, texts[::-1]])
    builder.add_facts(Predicate("says", ("person", "word")), [texts[:2] * 2, texts[:4]])
    empty_graph.load(builder.build())
    assert empty_graph.dataset("marks") == builder.build()


@pytest.mark.slow
def test_a_run_reads_back_what_was_just_loaded_only_if_anything_was_written_since(
    empty_graph, neo4j, monkeypatch
):
    read, reads = runs.read_dataset, []
    monkeypatch.setattr(runs, "read_dataset", lambda *given: reads.append(1) or read(*given))
    empty_graph.run(ring("unloaded"), **QUICK)
    empty_graph.run(empty_graph.load(ring("given")), **QUICK)
    empty_graph.run(empty_graph.load(ring("named")).name, **QUICK)
    assert not reads
    empty_graph.load(ring())
    with gs.connect(neo4j.uri, username=neo4j.username, password=neo4j.password) as other:
        other.query("MATCH (p:Person {dataset: 'ring', id: 'p0'}) SET p.smokes = null")
    with pytest.warns(gs.GraphstackWarning, match="edited"):
        assert empty_graph.run("ring", **QUICK).model.data.fact_counts["smokes/1"] == 5
