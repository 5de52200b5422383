import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from graphstack import GraphstackError
from graphstack.data import DatasetBuilder, Domain, Mode, Predicate, Table
from graphstack.data.text import as_text, is_number

TOPIC = Predicate("topic", ("paper",))
CITES = Predicate("cites", ("paper", "paper"))


def papers(order=slice(None)):
    builder = DatasetBuilder("papers")
    builder.declare_type("year", "number")
    builder.declare_type("venue", "category")
    builder.add_facts(CITES, [["1", "2", "1"][order], ["2", "10", "2"][order]])
    builder.add_facts(Predicate("year", ("paper", "year")), [["1", "2"], ["1999.0", "1999"]])
    builder.add_facts(Predicate("venue", ("paper", "venue")), [["1", "2"], ["icml", "nips"]])
    builder.add_facts(Predicate("closed", ()), [])
    builder.add_entities("paper", ["007"])
    builder.add_labels(TOPIC, "classes", [["10", "1", "2"][order]], ["b", "a", "b"][order])
    return builder.build()


def two_worlds():
    builder = DatasetBuilder("worlds", ["train", "test"])
    builder.add_facts(CITES, [["a"], ["b"]], world=0)
    builder.add_facts(CITES, [["a", "a"], ["b", "c"]], world=1)
    builder.add_labels(TOPIC, "binary", [["a"]], [True], world=0, split="train")
    builder.add_labels(TOPIC, "binary", [["a"]], [False], world=1, split="test")
    return builder.build()


def test_facts_are_distinct_text():
    assert sorted(papers().facts()) == [
        ("cites", "1", "2"),
        ("cites", "2", "10"),
        ("closed",),
        ("venue", "1", "icml"),
        ("venue", "2", "nips"),
        ("year", "1", "1999"),
        ("year", "2", "1999"),
    ]


def test_examples_and_unlabelled():
    X, y = papers().examples()
    assert X.to_dict("list") == {"paper": ["1", "2", "10"]}
    assert list(y) == ["a", "b", "b"]
    assert list(papers().unlabelled()["paper"]) == ["007"]


def test_order_of_input_makes_no_difference():
    assert papers() == papers(slice(None, None, -1))
    assert papers() != papers().without(["year"])
    assert papers() != papers().with_target("topic=a")


def test_modes_come_from_the_schema():
    assert set(papers().modes) == {
        Mode("cites", ("+", "-")),
        Mode("cites", ("-", "+")),
        Mode("venue", ("+", "#")),
        Mode("year", ("+", "-")),
    }


def test_one_class_against_the_rest():
    data = papers().with_target("Topic=A")
    assert data.target.name == "topic=a"
    assert list(data.examples()[1]) == [True, False, False]


def test_a_predicate_as_target_is_no_longer_a_fact_and_the_old_target_is_none_either():
    data = papers().with_target("papers.venue")
    assert list(data.examples()[1]) == ["icml", "nips"]
    assert {fact[0] for fact in data.facts()} == {"cites", "closed", "year"}


def test_a_link_as_target_takes_the_closed_world():
    X, y = papers().with_target("cites").examples()
    assert len(X) == 16
    assert X[y].to_numpy().tolist() == [["1", "2"], ["2", "10"]]


@pytest.mark.parametrize(
    ("target", "message"), [("topik", "'topic'"), ("topic=z", "a, b"), ("closed", "entities")]
)
def test_bad_targets(target, message):
    with pytest.raises(GraphstackError, match=message):
        papers().with_target(target)


@pytest.mark.parametrize(
    "X",
    [
        ["10", "1"],
        [10, 1],
        np.array([[10.0], [1.0]]),
        pd.DataFrame({"id": [10, 1]}),
        pd.Series([10, 1]),
    ],
)
def test_ids_in_any_container(X):
    data = papers()
    assert list(data._frame(data._encode(X))["paper"]) == ["10", "1"]


def test_unknown_id_is_named():
    with pytest.raises(GraphstackError, match="no paper with the id '7'"):
        papers()._encode([1, 7])


def test_worlds():
    data = two_worlds()
    assert data.examples("test")[0].to_dict("list") == {"paper": ["a"], "world": ["test"]}
    assert data.facts(world="train") == [("cites", "a", "b")]
    assert data.fact_counts == {"cites/2": 2}
    assert list(data._frame(data._encode(["c"]))["world"]) == ["test"]
    with pytest.raises(GraphstackError, match="several worlds"):
        data._encode(["a"])


def test_two_labels_for_one_example():
    builder = DatasetBuilder("clash")
    builder.add_labels(TOPIC, "classes", [["p", "p"]], ["a", "b"])
    with pytest.raises(GraphstackError, match=r"topic\(p\) has two labels, a and b"):
        builder.build()


def test_copies_share_the_cache_only_while_it_holds():
    data = papers()
    data._cache["key"] = 1
    vote = Predicate("vote", ("paper", "share"))
    rows, share = np.zeros((1, 3), np.int32), Domain.of("share", "number", ["0.5"])
    assert copy.deepcopy(data) is data
    assert data._with_tables([Table(vote, rows, example_only=True)], [share])._cache is data._cache
    assert data._with_tables([Table(vote, rows)], [share])._cache == {}
    assert data.without(["year"])._cache == {}
    restored = pickle.loads(pickle.dumps(data))
    assert (restored, restored._cache) == (data, {})


def test_what_counts_as_a_number():
    assert all(map(is_number, ["0", "-3", "2.50", "1e-3", ".5"]))
    assert not any(map(is_number, ["007", "1_2", "nan", "1e999", "9007199254740993", "", "٣"]))
    assert [as_text(each) for each in (np.int8(3), 3.0, np.float32(0.1), 2**70)] == [
        "3",
        "3",
        "0.1",
        str(2**70),
    ]
