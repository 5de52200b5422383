import datetime
import json
import random

import numpy as np
import pytest

from graphstack import GraphstackError
from graphstack.data import Mode
from graphstack.formats.graphs.nodes import Edge, Node
from graphstack.formats.graphs.property_graph import to_dataset


def library():
    nodes = [
        Node(1, ["Paper"], {"pid": "007", "topic": "db", "year": 1999, "open": True}),
        Node(2, ["Paper", "Retracted"], {"pid": "b", "topic": "ml", "year": 2004.0, "open": False}),
        Node(3, ["Paper"], {"pid": "c", "tags": ["x", "y"], "year": float("nan")}),
        Node(4, ["Person"], {"name": "Ada", "year": 1815, "topic": "db"}),
    ]
    edges = [
        Edge(1, 2, "CITES", {}),
        Edge(4, 1, "WROTE", {"share": 0.5, "first": True}),
        Edge(4, 99, "WROTE", {}),
    ]
    return nodes, edges


def convert(nodes, edges=(), **options):
    return to_dataset(nodes, edges, name="g", **{"guess_keys": True, **options})


def one_property(values, **options):
    nodes = [Node(place, ["Thing"], {"p": value}) for place, value in enumerate(values)]
    return convert(nodes, guess_keys=False, **options)


def test_properties_labels_and_relationships_become_facts():
    data = convert(*library(), target="Paper.topic")
    assert set(data.facts()) == {
        ("cites", "007", "b"),
        ("wrote", "Ada", "007"),
        ("wrote_share", "Ada", "007", "0.5"),
        ("wrote_first", "Ada", "007"),
        ("open", "007"),
        ("retracted", "b"),
        ("tags", "c", "x"),
        ("tags", "c", "y"),
        ("paper_year", "007", "1999"),
        ("paper_year", "b", "2004"),
        ("person_year", "Ada", "1815"),
        ("person_topic", "Ada", "db"),
    }
    X, y = data.examples()
    assert dict(zip(X["paper"], y, strict=True)) == {"007": "db", "b": "ml"}
    assert list(data.unlabelled()["paper"]) == ["c"]


def test_the_mapping_says_where_everything_came_from():
    data = convert(*library(), target="Paper.topic", mapped=True)
    mapping = json.loads(json.dumps(data.about["graph"]))
    assert mapping["types"] == {
        "paper": {"label": "Paper", "key": "pid"},
        "person": {"label": "Person", "key": "name"},
    }
    assert mapping["target"] == {"label": "Paper", "property": "topic"}
    assert set(mapping["predicates"]) == set(data.tables)
    assert mapping["predicates"]["retracted/1"] == {
        "kind": "label",
        "label": "Paper",
        "extra": "Retracted",
    }
    assert mapping["predicates"]["wrote_share/3"] == {
        "kind": "relationship_property",
        "type": "WROTE",
        "start": "Person",
        "end": "Paper",
        "property": "share",
        "list": False,
        "value": "number",
    }


def test_the_order_of_nodes_and_edges_makes_no_difference():
    expected = convert(*library(), target="Paper.topic")
    for seed in range(5):
        nodes, edges = library()
        random.Random(seed).shuffle(nodes)
        random.Random(seed).shuffle(edges)
        assert convert(nodes, edges, target="paper.TOPIC") == expected


@pytest.mark.parametrize(
    ("values", "facts", "kinds"),
    [
        ([1, 2.5, "3"], [("0", "1"), ("1", "2.5"), ("2", "3")], ["number"]),
        ([np.float32(2), np.float32("inf"), np.int8(3)], [("0", "2"), ("2", "3")], ["number"]),
        (["01", "02", ""], [("0", "01"), ("1", "02")], ["category"]),
        ([2**63 - 1, 1], [("0", str(2**63 - 1)), ("1", "1")], ["category"]),
        ([True, "maybe"], [("0", "true"), ("1", "maybe")], ["category"]),
        ([datetime.date(1970, 2, 1)], [("0", "31")], ["number"]),
        ([[7, 3], [3, 9]], [("0", "3"), ("0", "7"), ("1", "3"), ("1", "9")], ["category"]),
        ([[0.5, 2], [1]], [("0", "0.5"), ("0", "2"), ("1", "1")], ["number"]),
        ([[0, 1, 1], [1, 0, 0]], [("0", "1"), ("0", "2"), ("1", "0")], ["category"]),
        ([[0, 0.5], [2, 0]], [("0", "1", "0.5"), ("1", "0", "2")], ["category", "number"]),
    ],
)
def test_kinds_of_value(values, facts, kinds):
    data = one_property(values)
    assert sorted(fact[1:] for fact in data.facts()) == facts
    (table,) = data.tables.values()
    assert [data.domains[name].kind for name in table.predicate.types[1:]] == kinds


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([f"title {n}" for n in range(30)], "nearly every value is different"),
        ([b"bytes"], "it holds a bytes"),
        ([[[1, 2], [3, 4]]], "it holds a list"),
        ([float("nan")], "it has no value"),
    ],
)
def test_a_property_that_gives_no_facts_is_reported(values, reason):
    data = one_property(values)
    assert (data.facts(), data.warnings) == ([], (f"Thing.p is ignored: {reason}.",))


@pytest.mark.parametrize(
    ("values", "role", "kind"),
    [
        ([True, False], None, "binary"),
        ([1, 0.0], None, "binary"),
        (["Yes", "no"], None, "binary"),
        ([1, 0], "category", "classes"),
        ([0, 1, 2, 1], None, "classes"),
        ([0, 1, 2, 1], "number", "number"),
        ([0.5, 1, 2], None, "number"),
        (list(range(40)), None, "number"),
        (list(range(40)), "category", "classes"),
    ],
)
def test_kinds_of_target(values, role, kind):
    data = one_property(values, target="p", columns={"Thing.p": role} if role else None)
    assert (data.target.kind, data.facts()) == (kind, [])


@pytest.mark.parametrize("target", ["p", "p=1"])
def test_one_is_true_as_in_tables(target):
    assert one_property([1, 1, 0], target=target).examples()[1].tolist() == [True, True, False]


def test_one_class_or_a_relationship_as_the_target():
    assert list(convert(*library(), target="Paper.topic=ml").examples()[1]) == [True, False]
    data = convert(*library(), target="CITES")
    assert data.target.types == ("paper", "paper")
    assert "cites/2" not in data.tables


def test_the_targets_label_decides_the_type_of_a_node_with_several():
    nodes = [
        Node(1, ["Person", "Actor"], {"id": 1, "famous": True}),
        Node(2, ["Person"], {"id": 2}),
    ]
    edges = [Edge(1, 2, "KNOWS", {}), Edge(2, 2, "KNOWS", {})]
    data = convert(nodes, edges, target="Actor.famous", mapped=True)
    assert set(data.facts()) == {
        ("knows_actor_person", "1", "2"),
        ("knows_person_person", "2", "2"),
    }
    assert data.about["graph"]["types"]["person"]["unless"] == ["Actor"]
    assert ("actor", "1") in convert(nodes, edges, target="Person.famous").facts()


def tagged(papers):
    nodes = [Node(n, ["Paper"], {"id": n, "good": n % 2 == 0}) for n in range(papers)]
    nodes += [Node(word, ["Word"], {"text": word}) for word in "ab"]
    return nodes, [Edge(n, "ab"[n % 2], "HAS", {}) for n in range(papers)]


def test_much_shared_bare_nodes_are_values_unless_the_user_says_otherwise():
    data = convert(*tagged(40), target="good")
    assert (list(data.entities), data.modes) == (["paper"], (Mode("has", ("+", "#")),))
    assert "word" in convert(*tagged(40), target="good", columns={"Word": "entity"}).entities
    assert "word" not in convert(*tagged(4), target="good", columns={"word": "category"}).entities


def test_less_shared_bare_nodes_are_entities_that_rules_may_name():
    data = convert(*tagged(6), target="good")
    assert "word" in data.entities
    assert {mode.marks for mode in data.modes} == {("+", "#"), ("+", "-"), ("-", "+")}


def test_the_users_key_and_roles():
    nodes = [Node(n, ["A"], {"id": n, "code": f"c{n}", "zip": 10 + n, "x": 1}) for n in (1, 2)]
    data = convert(nodes, key="code", columns={"zip": "category", "A.x": "ignore"})
    assert data.facts() == [("zip", "c1", "11"), ("zip", "c2", "12")]
    assert data.domains["zip"].kind == "category"
    assert data.warnings == ("A.id is ignored: it is an id.",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Paper.topik"}, "Did you mean 'Paper.topic'"),
        ({"target": "topik"}, "Unknown target 'topik'.*Paper.topic"),
        ({"target": "topic"}, "Several labels.*Paper.topic, Person.topic"),
        ({"target": "Paper.tags"}, "cannot be the target: it holds a list"),
        ({"target": "Paper.topic=physics"}, "Unknown class"),
        ({"key": "Paper.year"}, "cannot be the key: 1 of 3 nodes lack it"),
        ({"key": "pid", "target": "pid"}, "cannot be the key: it is the target"),
        ({"key": "doi"}, "Unknown key 'doi'"),
        ({"columns": {"Paper.yeer": "number"}}, "Did you mean 'Paper.year'"),
        ({"columns": {"Paper.year": "date"}}, "Choose from: category, embedding, ignore, number"),
        ({"columns": {"tags": "number"}}, "Paper.tags holds 'x', which is not a number"),
        ({"columns": {"Paper": "category"}}, "Paper cannot be a category"),
    ],
)
def test_mistakes_name_the_cause(options, message):
    with pytest.raises(GraphstackError, match=message):
        convert(*library(), **options)


def test_ids_that_would_merge_are_refused():
    with pytest.raises(GraphstackError, match="both written '1'"):
        convert([Node(1, [], {}), Node("1", [], {})])
    twins = [Node(n, ["A"], {"code": "same"}) for n in (1, 2)]
    with pytest.raises(GraphstackError, match="several nodes have the value 'same'"):
        convert(twins, key="code")
