"""Dataset -> Neo4j -> Dataset loses nothing and adds nothing."""

import pytest
from graph.support import census, every_form, ring
from hypothesis import given, settings
from hypothesis import strategies as st

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.graph import batches, claims, sweep

ODD = [
    *["", " ", "a b", "it's", '"quoted"', "`", "a`) DETACH DELETE n //", "\\", "\\u0060", "$load"],
    *["{{label}}", "line\nbreak\r", "nul\0", "Ελλάς", "名前", "🙂", "é", "e\u0301", "007", "1e3"],
    *[str(2**70), "null", "true", "NaN", "id", "load", "dataset", "world", "gs_name", "predicate"],
    *["GsEntity", "gs_run", "predicted", "has_level", "Person", "person", "x" * 70_000],
]
NUMBERS = ["0", "-1", "1.50", "1e3", "0.1", "-2.5e-300", "1e300", str(2**53), "+7"]


def stored_again(graph, data):
    graph.load(data, replace=True)
    return graph.dataset(data.name)


@pytest.mark.slow
def test_every_form_comes_back_with_its_notes(graph):
    data = every_form()
    back = stored_again(graph, data)
    assert back == data
    assert sorted(back.facts()) == sorted(data.facts())
    assert (back.name, back.derived, back.warnings) == ("forms", 2, ("Mind.",))
    assert back.about == {"credit": "Nobody"}
    assert graph.dataset("forms", target="likes") == data.with_target("likes")


def test_the_graph_has_the_documented_shape(empty_graph):
    empty_graph.load(every_form())

    def found(query):
        return empty_graph.query(query).to_numpy().tolist()

    [[ann]] = found("MATCH (p:GsEntity:Person {id: 'ann', world: 'train'}) RETURN properties(p)")
    assert len(ann.pop("load")) == 32
    assert ann == {
        **{"dataset": "forms", "id": "ann", "gs_name": "ann", "world": "train"},
        **{"smokes": True, "age": 41, "says": ["007", "yes"]},
        **{"says_word": ["no", "yes"], "says_share": [2.0, 0.5]},
        **{"label_ill": True, "split_ill": "train", "label_height": 1.5},
    }
    assert found("MATCH (:Person)-[r:OWNS]->(:Firm) RETURN r.share ORDER BY r.share") == [
        [0.25],
        [2],
    ]
    assert found(
        "MATCH (:GsFact {predicate: 'met/4', person_2: 'bob', years: 3})-[r:HAS_ARGUMENT]->(e) "
        "RETURN r.position, e.id ORDER BY r.position"
    ) == [[0, "ann"], [1, "bob"], [2, "ann"]]
    assert census(empty_graph)["MET"] == 3
    assert found("MATCH (d:GsDataset) RETURN d.name, d.format_version") == [["forms", 2]]


@pytest.mark.slow
def test_odd_text_survives_as_ids_values_and_classes(graph):
    builder = DatasetBuilder("odd `values`\n' 🙂")
    builder.declare_type("text", "category")
    builder.declare_type("amount", "number")
    builder.add_facts(Predicate("own", ("thing", "text")), [ODD, ODD])
    builder.add_facts(Predicate("all", ("thing", "text")), [["a"] * len(ODD), ODD])
    builder.add_facts(Predicate("link", ("thing", "thing", "text")), [ODD, ODD[::-1], ODD])
    builder.add_facts(Predicate("loose", ("text",)), [ODD])
    builder.add_facts(Predicate("sum", ("thing", "amount")), [["a"] * len(NUMBERS), NUMBERS])
    builder.add_labels(Predicate("kind", ("thing",)), "classes", [ODD], ODD)
    builder.add_labels(Predicate("pair", ("thing", "thing")), "classes", [ODD, ODD[::-1]], ODD)
    data = builder.build(target="kind=it's")
    assert stored_again(graph, data) == data


@pytest.mark.slow
def test_odd_text_survives_as_names_of_predicates_types_and_worlds(empty_graph):
    builder = DatasetBuilder("odd names", ["a`b", "\\u0060"])
    for name in ODD:
        builder.add_facts(Predicate(name, ("a`b",)), [["a"]])
    for name in [
        "",
        ODD[6],
        "\\u0060",
        "名前",
        "GsEntity",
        "predicted",
        "Person",
        "person",
        ODD[-1],
    ]:
        builder.add_facts(Predicate(name, ("a`b", name)), [["a"], ["b"]], world=1)
    data = builder.build()
    assert stored_again(empty_graph, data) == data
    counts = census(empty_graph)
    assert [counts[name] for name in ("GsRun", "PREDICTED", "HAS_LEVEL")] == [0, 0, 0]


@st.composite
def datasets(draw):
    constants = {"a": ["1", "x", ""], "b": ["1", "y"], "word": ["1", "z"], "amount": NUMBERS}
    builder = DatasetBuilder("generated", ["one", "two"])
    builder.declare_type("word", "category")
    builder.declare_type("amount", "number")

    def columns(types):
        row = st.tuples(*(st.sampled_from(constants[each]) for each in types))
        rows = draw(st.lists(row, max_size=5, unique=True))
        return [[row[place] for row in rows] for place in range(len(types))]

    signatures = st.lists(st.sampled_from(list(constants)), max_size=4).map(tuple)
    for number, types in enumerate(draw(st.lists(signatures, max_size=5))):
        for world in draw(st.sets(st.integers(0, 1), min_size=1)):
            builder.add_facts(Predicate(f"p{number}", types), columns(types), world=world)
    target = Predicate("t", draw(st.sampled_from([("a",), ("a", "b"), ("a", "a")])))
    for split in draw(st.sets(st.sampled_from([None, "train", "test"]))):
        ids = columns(target.types)
        values = [draw(st.booleans()) for _ in ids[0]]
        builder.add_labels(target, "binary", ids, values, split=split)
        builder.add_unlabelled(target, columns(target.types), world=1)
    return builder.build()


@pytest.mark.slow
@settings(max_examples=15)
@given(datasets())
def test_generated_datasets_come_back(graph, data):
    assert stored_again(graph, data) == data


@pytest.mark.slow
def test_batches_and_pages_of_any_size_give_the_same(empty_graph, monkeypatch):
    monkeypatch.setattr(batches, "PAGE", 2)
    monkeypatch.setattr(sweep, "BATCH", 3)
    monkeypatch.setattr(claims, "in_batches", lambda n, _, act: batches.in_batches(n, 1, act))
    assert stored_again(empty_graph, every_form()) == every_form()
    empty_graph.drop("forms")
    assert not census(empty_graph)


@pytest.mark.slow
def test_cora_comes_back(graph):
    data = graph.load("cora", name="cora both ways")
    assert graph.dataset(data.name) == gs.read("cora")
    counted = graph.query(
        "MATCH (p:GsEntity {dataset: $d}) RETURN count(p), sum(COUNT { (p)-[:CITES]->() })",
        d=data.name,
    )
    assert counted.to_numpy().tolist() == [[2708, 5429]]
    graph.drop(data.name)


@pytest.mark.parametrize("name", ["roofworld", "webkb_faculty", "drug_interactions"])
def test_public_fact_files_come_back_through_the_graph_and_an_export(
    graph, shared_data, tmp_path, name
):
    """benchmarks/round_trip.py does this for all eleven."""
    data = graph.load(shared_data / "benchmarks" / name, name=f"{name} both ways")
    assert gs.read(graph.export(data.name, tmp_path / "out")) == data
    graph.drop(data.name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "error"),
    [("SET p.smokes = null", None), ("SET p.world = 'elsewhere'", "no longer fit its schema")],
)
def test_edits_to_stored_nodes_do_not_pass_unnoticed(graph, edit, error):
    graph.load(ring("edited"), replace=True)
    graph.query(f"MATCH (p:GsEntity {{dataset: 'edited', id: 'p0'}}) {edit}")
    with (
        pytest.raises(gs.GraphstackError, match=error)
        if error
        else pytest.warns(gs.GraphstackWarning, match="edited.*smokes/1")
    ):
        graph.dataset("edited")
