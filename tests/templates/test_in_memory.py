import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from template_cases import BUILT_IN, computed, datasets, expected, random_dataset

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.templates import Template, Voters, disjoint_paths, distances, suggest, weights
from graphstack.templates.voters import everyone, weights_of

PAIRS = ["shared", "shared:1", "shared:2", "adjacent", "hlfl", "out:cites", "diffusion:3"]


def citations(*links):
    builder = DatasetBuilder("citations")
    builder.add_facts(Predicate("cites", ("paper", "paper")), list(zip(*links, strict=True)))
    builder.add_labels(Predicate("good", ("paper",)), "binary", [links[0]], [True, False])
    return builder.build()


@pytest.mark.slow
@pytest.mark.parametrize("spec", BUILT_IN)
@settings(max_examples=12)
@given(data=datasets())
def test_each_template_equals_its_definition(spec, data):
    assert_allclose(computed(spec, data), expected(spec, data), atol=1e-12)


@pytest.mark.parametrize("spec", PAIRS)
@settings(max_examples=8)
@given(data=datasets(pairs=True))
def test_pairs_vote_by_their_arguments(spec, data):
    assert_allclose(computed(spec, data), expected(spec, data), atol=1e-12)


@pytest.mark.parametrize("spec", ["hlfl:2:2", "hlfl:2:4", "hlfl:2:5@cites,extends", "hlfl:3:3"])
@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), links=st.integers(4, 10))
def test_disjoint_paths_equal_brute_force(spec, seed, links):
    data = random_dataset(seed, papers=7, links=links, worlds=1)
    assert_allclose(computed(spec, data), expected(spec, data))


def test_the_shortest_path_may_be_in_no_disjoint_pair():
    data = citations("sa", "ab", "bt", "ac", "cd", "dt", "se", "ef", "fb")
    ids = data.domains["paper"].values.tolist()
    s, t = ids.index("s"), ids.index("t")
    assert computed("hlfl", data)[s, t] == 1 / 3
    assert computed("hlfl:2:4", data)[s, t] == 1 / 4
    assert computed("hlfl:2:3", data)[s, t] == computed("hlfl:3:6", data)[s, t] == 0


def test_hlfl_past_one_word_of_searches():
    data = random_dataset(3, papers=150, links=120, worlds=1)
    assert_allclose(computed("hlfl", data), expected("hlfl", data))


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["depth:2", "depth:4", "out:cites,in:cites", "diffusion:4"])
@pytest.mark.parametrize("seed", range(4))
def test_weights_too_many_to_keep_give_the_same_votes(spec, seed, monkeypatch):
    monkeypatch.setattr(weights, "MAX_STORED_PAIRS", -1)
    monkeypatch.setattr(weights, "BLOCK_PAIRS", 20)
    data = random_dataset(seed, papers=25, links=25)
    assert not isinstance(weights_of(Template.parse(spec), data, "paper"), weights.Stored)
    assert_allclose(computed(spec, data), expected(spec, data), atol=1e-12)


@pytest.mark.parametrize("spec", ["depth:2", "hlfl", "diffusion:3", "shared"])
@pytest.mark.parametrize("pairs", [False, True])
def test_some_vote_for_others(spec, pairs):
    data = random_dataset(5, links=10, pairs=pairs or spec == "shared")
    rows, rng = everyone(data), np.random.default_rng(0)
    receivers, voting = rng.choice(len(rows), 7), rng.permutation(len(rows))[:9]
    wanted = expected(spec, data)[np.ix_(receivers, voting)]
    voters = Voters(Template.parse(spec), data, rows[receivers], rows[voting])
    assert wanted.any()
    assert_allclose(voters.total(np.eye(9)), wanted, atol=1e-12)
    for row, each in zip(rows[receivers], wanted, strict=True):
        places, found = voters.of(row)
        assert_allclose(found, np.sort(each[each > 0])[::-1])
        assert_allclose(found, each[places])


def test_a_predicate_that_is_left_out_is_not_walked():
    data = random_dataset(1, links=10)
    assert computed("hlfl", data).any()
    left = data.without(["extends", "wrote", "reviewed"])
    assert_allclose(computed("hlfl", left), expected("hlfl@cites", data))


def test_hlfl_says_what_it_will_cost_and_refuses_past_its_limit(monkeypatch, caplog):
    line = ["ab", "bc", "cd"]
    monkeypatch.setattr(distances, "PAIRS_A_SECOND", 4)
    with caplog.at_level(logging.INFO, "graphstack"):
        computed("hlfl", citations(*line))
    assert "about 16 steps on this data, roughly 4 s" in caplog.text
    monkeypatch.setattr(distances, "MAX_PAIRS", 15)
    with pytest.raises(gs.GraphstackError, match=r"16 steps.*the limit is 15\. Use adjacent"):
        computed("hlfl", citations(*line))


def test_hlfl_refuses_a_large_component_at_once():
    data = citations(*((str(i), str(i + 1)) for i in range(100_001)))
    with pytest.raises(gs.GraphstackError, match="the limit is 10,000,000,000"):
        Voters(Template.parse("hlfl"), data)


def test_disjoint_paths_refuse_past_their_limit(monkeypatch):
    monkeypatch.setattr(disjoint_paths, "MAX_PATHS", 5)
    with pytest.raises(gs.GraphstackError, match="the limit is 5"):
        computed("hlfl:2", citations("ab", "bc", "ca"))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("adjacent@cite", "Did you mean 'cites'"),
        ("out:has", "Unknown relation between entities 'has'"),
        ("metapath:author-paper-author", "must start and end at paper"),
        ("metapath:paper-author-paper@cites", "no relation links paper and author"),
        ("metapath:paper-word-paper", "Unknown type of entity 'word'"),
        ("shared", "for targets of two entities"),
    ],
)
def test_a_template_that_does_not_fit_the_data(spec, message):
    with pytest.raises(gs.GraphstackError, match=message):
        computed(spec, random_dataset(0))


def test_suggestions_have_voters_and_differ():
    data = random_dataset(2, papers=20, links=20)
    found = {each.name: computed(each, data) for each in suggest(data)}
    assert {"adjacent", "depth:2", "metapath:paper-author-paper"} <= set(found)
    assert all(matrix.any() for matrix in found.values())
    assert len({matrix.tobytes() for matrix in found.values()}) == len(found)
    assert suggest(random_dataset(2, links=0)) == []


@pytest.mark.parametrize(
    ("words", "each", "linked", "suggested"),
    [(120, 3, True, True), (99, 3, True, False), (120, 2, True, False), (120, 3, False, False)],
)
def test_similar_is_suggested_for_a_large_vocabulary_beside_links(words, each, linked, suggested):
    builder, ids = DatasetBuilder("posts"), [f"p{n}" for n in range(80)]
    builder.declare_type("word", "category")
    said = [f"w{n % words}" for n in range(80 * each)]
    builder.add_facts(Predicate("says", ("post", "word")), [np.repeat(ids, each).tolist(), said])
    if linked:
        builder.add_facts(Predicate("quotes", ("post", "post")), [ids[1:], ids[:-1]])
    builder.add_labels(Predicate("spam", ("post",)), "binary", [ids], [True, False] * 40)
    assert ("similar:says" in [found.name for found in suggest(builder.build())]) == suggested
