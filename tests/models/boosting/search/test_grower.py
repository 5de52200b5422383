from collections import Counter

import numpy as np
import planted
import pytest
from learn_cases import NaiveProver, halves, noisy_illness, people, random_data

import graphstack as gs
from graphstack.data import DatasetBuilder, Mode, Predicate
from graphstack.engine import frames
from graphstack.engine.scores import leaf_numbers
from graphstack.logic.rules import Aggregate, Comparison, Literal, Quantity, literals, paths, splits
from graphstack.models.boosting.search import grower, pool


def first_test(data, **settings):
    model = gs.RDNBoostClassifier(data, n_estimators=1, **settings).fit(*data.examples())
    return model.ensemble_.trees[0][0].test


@pytest.mark.slow
@pytest.mark.parametrize("kind", [gs.RDNBoostClassifier, gs.MLNBoostClassifier])
@pytest.mark.parametrize("seed", range(4))
def test_growing_and_predicting_route_examples_as_a_naive_prover_does(seed, kind):
    data = random_data(seed, arity=2)
    X, y = data.examples()
    model = kind(data, n_estimators=3, min_samples_leaf=2, node_size=2 + seed % 2).fit(X, y)
    expected = np.full(len(y), model.ensemble_.base[0])
    for tree in model.ensemble_.trees[0]:
        reached = NaiveProver(data).leaves(tree, data.labels.rows)
        sizes = Counter(id(leaf) for leaf, _ in reached)
        assert len(sizes) > 1
        assert all(path.leaf.examples == sizes[id(path.leaf)] for path in paths(tree))
        expected += [leaf.value * (n if model.ensemble_.counted else 1) for leaf, n in reached]
    assert model.decision_function(X) == pytest.approx(expected, abs=1e-12)


@pytest.mark.slow
def test_the_cache_and_the_threads_never_change_a_model(monkeypatch):
    def classes(world, random):
        return (noisy_illness(world, random) + 2 * (world.town == "north")).astype(str)

    def trees(data, **settings):
        model = gs.RDNBoostClassifier(data, n_estimators=4, **settings)
        return model.fit(*data.examples()).ensemble_.trees

    data, forgetful = (people(600, classes, kind="classes") for _ in range(2))
    monkeypatch.setattr(pool, "LEAST_THREADED_CELLS", 0)
    monkeypatch.setattr(grower, "ROWS_AT_ONCE", 100)
    cold = trees(data)
    assert cold == trees(data) == trees(data, n_jobs=2) == trees(data, n_jobs=5)
    monkeypatch.setattr(frames, "CACHE_BYTES", 0)
    assert cold == trees(forgetful)


def test_a_sampled_tree_that_is_swept_in_parts_is_the_same_on_any_threads(monkeypatch):
    for name, value in (("ROWS_AT_ONCE", 100), ("LEAST_SAMPLE", 50), ("NODES_AT_ONCE", 3)):
        monkeypatch.setattr(grower, name, value)
    monkeypatch.setattr(pool, "LEAST_THREADED_CELLS", 0)
    data = people(700, lambda world, random: noisy_illness(world, random, -4))
    models = [gs.RDNBoostClassifier(data, n_estimators=3, max_depth=6, n_jobs=n) for n in (1, 3)]
    one, three = (model.fit(*data.examples()).ensemble_.trees[0] for model in models)
    assert one == three
    for tree in one:
        sizes = [path.leaf.examples for path in paths(tree)]
        assert np.bincount(leaf_numbers(tree, data, data.labels.rows)).tolist() == sizes


@pytest.mark.parametrize(("max_depth", "node_size"), [(1, 1), (2, 2), (3, 1)])
def test_trees_keep_to_their_sizes(max_depth, node_size):
    data = people(400, noisy_illness)
    settings = {"max_depth": max_depth, "node_size": node_size, "min_samples_leaf": 20}
    for tree in gs.RDNBoostClassifier(data, **settings).fit(*data.examples()).ensemble_.trees[0]:
        assert len(list(paths(tree))) <= 2**max_depth
        assert all(path.leaf.examples >= 20 for path in paths(tree))
        links = ([g for g in literals(split.test) if g.name == "friend"] for split in splits(tree))
        assert node_size > 1 or all(len(each) <= 1 for each in links)


def test_a_literal_that_only_introduces_a_variable_is_extended():
    data = people(300, lambda world, _: world.smoking_friends > 0)
    assert first_test(data) == (Literal("friend", (0, 1)), Literal("smokes", (1,)))


def test_a_threshold_on_a_number_is_found():
    age, comparison = first_test(people(300, lambda world, _: world.age > 61))
    assert age == Literal("age", (0, 1))
    assert isinstance(comparison, Comparison)
    assert 61 < comparison.threshold < 62


def test_a_threshold_on_a_count_is_found():
    body = (Literal("friend", (0, 1)), Literal("smokes", (1,)))
    data = people(400, lambda world, _: world.smoking_friends >= 3)
    assert first_test(data) == (Aggregate(Quantity("count", None, body), ">=", 3.0),)


@pytest.mark.parametrize("function", ["sum", "mean"])
def test_a_threshold_on_a_sum_or_mean_is_found(function):
    def label(world, _):
        owners, others = world.friends.T
        total = np.bincount(owners, world.age[others], 500)
        return total > 250 if function == "sum" else total > 60 * np.bincount(owners, None, 500)

    total, *_ = first_test(people(500, label))
    assert total.amount.statistic == function
    assert total.threshold == pytest.approx(250 if function == "sum" else 60, abs=1.5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_total_over_part_of_a_group_is_found(seed):
    data = gs.from_tables(planted.shop(seed=seed), target=planted.TARGET, as_of=planted.AS_OF)
    (total,) = first_test(data)
    (recent,) = (goal for goal in total.amount.body if isinstance(goal, Comparison))
    assert (total.amount.statistic, total.op, recent.op) == ("sum", ">=", "<=")
    assert any(planted.CATEGORY in each.args for each in literals(total.amount.body))
    assert total.threshold == pytest.approx(planted.LEAST_SPENT, abs=5)
    assert recent.threshold == pytest.approx(planted.RECENT_DAYS, abs=2)
    X, y, X_test, y_test = halves(data)
    assert gs.RDNBoostClassifier(data).fit(X, y).score(X_test, y_test) > 0.95


def test_rules_use_only_what_the_modes_allow():
    builder, ids = DatasetBuilder("modes"), [f"p{i}" for i in range(40)]
    builder.add_facts(Predicate("telling", ("person",)), [ids[:20]])
    builder.add_facts(Predicate("hinting", ("person",)), [ids[:25]])
    builder.add_labels(Predicate("ill", ("person",)), "binary", [ids], [i < 20 for i in range(40)])
    assert first_test(builder.build(modes=[Mode("hinting", ("+",))])) == (Literal("hinting", (0,)),)
