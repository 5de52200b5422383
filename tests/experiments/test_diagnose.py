import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from stack_data import cliques, friendships, halves, town, with_flipped

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.data.splits import make_splits
from graphstack.experiments.diagnose import _nearly_perfect

SMALL = {"trees": 5, "folds": 3}


def linked(same, *, clue=0.3, size=400, linked_share=1.0, seed=0):
    """A link stays within a class with the chance `same`; a clue tells the class with `clue`."""
    random, builder = np.random.default_rng(seed), DatasetBuilder("linked")
    builder.declare_type("hint", "category")
    ids, y = np.array([f"p{n}" for n in range(size)], dtype=object), random.random(size) < 0.5
    starts = np.repeat(np.arange(int(size * linked_share)), 2)
    ends = [random.choice(np.flatnonzero((y == y[s]) == (random.random() < same))) for s in starts]
    builder.add_facts(Predicate("knows", ("person", "person")), [ids[starts], ids[ends]])
    hints = np.where(random.random(size) < clue, y, random.random(size) < 0.5)
    builder.add_facts(Predicate("clue", ("person", "hint")), [ids, hints.astype(str).tolist()])
    builder.add_labels(Predicate("ill", ("person",)), "binary", [ids], y.tolist())
    return builder.build(target="ill")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("same", "options", "verdict"),
    [
        (0.9, {}, "helps"),
        (0.1, {}, "helps"),
        (0.5, {}, "no signal"),
        (0.9, {"clue": 1.0}, "no room"),
        (0.9, {"linked_share": 0.01}, "no voters"),
    ],
)
def test_the_verdict_follows_the_graph(same, options, verdict, seed):
    found = gs.diagnose(linked(same, seed=seed, **options), **SMALL)
    assert found.verdict == verdict
    assert bool(found.templates) == (verdict == "helps")
    if verdict != "no voters":
        assert found.relations["agreement"][0] == pytest.approx(2 * same - 1, abs=0.15)


def test_it_says_when_shared_words_help_and_links_do_not():
    random, builder = np.random.default_rng(0), DatasetBuilder("words")
    builder.declare_type("word", "category")
    ids, y = np.array([f"p{n}" for n in range(400)], dtype=object), random.random(400) < 0.5
    words = random.integers(150, size=4000) + 100 * np.repeat(y, 10)
    builder.add_facts(Predicate("says", ("person", "word")), [ids.repeat(10), [*map(str, words)]])
    builder.add_facts(Predicate("knows", ("person", "person")), [ids, random.permutation(ids)])
    builder.add_labels(Predicate("ill", ("person",)), "binary", [ids], y.tolist())
    found = gs.diagnose(
        builder.build(target="ill"), templates=["adjacent", "similar:says"], **SMALL
    )
    assert found.templates == ["similar:says"]
    assert found.reason.endswith("not linked examples, but those alike in says.")


def test_the_templates_that_it_names_do_help():
    data = linked(0.9)
    templates = gs.diagnose(data, **SMALL).templates
    result = gs.experiment(data, templates=[templates], iterations=1, repeats=1, n_jobs=1, **SMALL)
    assert result.summary["gain"].iloc[-1] > 0.1


@pytest.mark.parametrize("kind", ["classes", "number"])
def test_agreement_is_the_assortativity_of_the_training_graph(kind):
    data = town(kind=kind, camps=3, agreement=0.6)
    X, y, _, _ = halves(data)
    everyone = nx.Graph([each[1:] for each in data.facts() if each[0] == "knows"])
    everyone.remove_edges_from(list(nx.selfloop_edges(everyone)))
    training = everyone.subgraph(X["person"]).copy()
    nx.set_node_attributes(training, dict(zip(X["person"], y, strict=True)), "y")
    reference = {
        "classes": nx.attribute_assortativity_coefficient,
        "number": nx.numeric_assortativity_coefficient,
    }[kind]
    found = gs.diagnose(data, X, y, **SMALL)
    (row,) = found.relations.to_dict("records")
    assert row["agreement"] == pytest.approx(reference(training, "y"))
    assert row["voters"] == pytest.approx(np.mean([everyone.degree[x] for x in X["person"]]))
    assert found.verdict == "helps"


def test_test_labels_change_nothing():
    data = town()
    X, y, asked, _ = halves(data)
    flipped = with_flipped(data, asked.index)
    assert (
        gs.diagnose(flipped, X, y, **SMALL).to_dict() == gs.diagnose(data, X, y, **SMALL).to_dict()
    )


def test_by_default_it_sees_the_training_examples_of_a_run():
    data = town()
    (X, y), train = data.examples(), make_splits(data, seed=3)[0].train
    given = gs.diagnose(data, X.iloc[train], y[train], seed=3, **SMALL)
    assert gs.diagnose(data, seed=3, **SMALL).to_dict() == given.to_dict()


def test_shared_voters_with_random_labels_are_no_signal():
    assert gs.diagnose(cliques(60), **SMALL).verdict == "no signal"
    assert gs.diagnose(cliques(60), templates="hlfl", **SMALL).verdict == "no signal"


@pytest.mark.parametrize(("planted", "verdict"), [(True, "helps"), (False, "no signal")])
def test_targets_on_pairs(planted, verdict):
    assert gs.diagnose(friendships(planted=planted), **SMALL).verdict == verdict


def test_labels_are_not_counted_on_where_they_cannot_reach_the_test_world():
    found = gs.diagnose(town(300, worlds=2), **SMALL)
    assert found.gain == found.gain_without_labels > 0


def test_the_result_reads_as_text_json_and_html():
    found = gs.diagnose(replace(linked(0.9), name="<b>"), templates="adjacent", **SMALL)
    assert str(found).endswith("Templates to use: --template adjacent")
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["templates"] == ["adjacent"]
    assert "Verdict: helps" in found._repr_html_()
    alone = gs.diagnose(town(), exclude="knows", **SMALL)
    assert "Verdict: no voters" in str(alone)
    assert alone.to_dict()["candidates"] == []


def test_half_given_examples_are_refused():
    data = town()
    with pytest.raises(gs.GraphstackError, match="both X and y"):
        gs.diagnose(data, data.examples()[0])


@pytest.mark.parametrize(
    ("name", "trees", "verdict"),
    [
        ("cora", 2, "helps"),
        ("polblogs", 3, "helps"),
        ("carcinogenesis", 2, "no voters"),
        ("uwcse", None, "no room"),
    ],
)
def test_the_public_datasets(shared_data, name, trees, verdict):
    assert gs.diagnose(name, trees=trees, folds=trees and 2).verdict == verdict


def test_a_model_that_ranks_well_and_often_errs_leaves_room():
    ranks_well = {"auc_roc": 0.99, "auc_pr": 0.98, "room": 0.4}
    assert not _nearly_perfect({**ranks_well, "accuracy": 0.85})
    assert _nearly_perfect({**ranks_well, "accuracy": 0.95})
