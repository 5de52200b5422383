"""What the search must find, and what must never reach it."""

import logging
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from learn_cases import noisy_illness, people

import graphstack as gs
from graphstack.engine.scores import leaf_numbers
from graphstack.logic.rules import Arithmetic, OneOf, paths

PLANTED = runpy.run_path(str(Path(__file__).parents[4] / "benchmarks" / "planted_rules.py"))
# Seeds with a small fan-out, one for each statistic.
SEEDS = dict(zip(PLANTED["STATISTICS"], (8, 25, 2, 27, 12, 21, 30, 7), strict=True))


def fit(tables, **settings):
    data = gs.from_tables(tables, target="t0.label")
    return gs.RDNBoostClassifier(data, **settings).fit(*data.examples())


def shop(seed=0, size=600):
    random = np.random.default_rng(seed)
    t0 = pd.DataFrame({"id": range(size), "price": random.lognormal(4, 1, size).round(1)})
    t0["cost"] = (t0["price"] + random.normal(0, 2, size)).round(1)
    t0["kind"] = random.choice(list("abcdefghij"), size)
    orders = pd.DataFrame({"id": range(5 * size), "t0_id": random.integers(size, size=5 * size)})
    orders["amount"] = random.uniform(1, 100, len(orders)).round(1)
    orders["channel"] = random.choice(["web", "shop", "phone"], len(orders))
    return {"t0": t0, "orders": orders}


@pytest.mark.slow
@pytest.mark.parametrize("statistic", SEEDS)
def test_planted_rules_are_found(statistic):
    tables, words = PLANTED["planted"](SEEDS[statistic])
    assert words.startswith(statistic)
    assert min(PLANTED["learn"](tables)[:2]) >= 0.97, words


@pytest.mark.slow
def test_long_paths_rare_rows_and_many_categories():
    for name, tables, trees in PLANTED["named_cases"]():
        assert min(PLANTED["learn"](tables, trees)[:2]) >= 0.97, name


def test_a_difference_is_found_where_neither_number_tells():
    tables = shop()
    tables["t0"]["label"] = tables["t0"]["price"] > tables["t0"]["cost"]
    (test,) = fit(tables, n_estimators=1).ensemble_.trees[0][0].test
    assert isinstance(test.amount, Arithmetic)


def test_a_set_of_values_is_one_test():
    tables = shop()
    tables["t0"]["label"] = tables["t0"]["kind"].isin(list("adg"))
    model = fit(tables, n_estimators=1)
    assert model.ensemble_.trees[0][0].test[1] in (OneOf(1, tuple(x)) for x in ("adg", "bcefhij"))


def test_a_missing_number_in_one_of_its_rows_is_found():
    tables = shop()
    t0, orders = tables.values()
    orders.loc[orders["id"] % 9 == 0, "amount"] = np.nan
    t0["label"] = t0["id"].isin(orders["t0_id"][orders["amount"].isna()])
    assert min(PLANTED["learn"](tables)[:2]) >= 0.97


def test_random_labels_score_at_chance():
    areas = []
    for seed in range(4):
        tables = shop(seed, 1000)
        tables["t0"]["label"] = np.random.default_rng(seed + 9).random(1000) < 0.5
        areas.append(PLANTED["learn"](tables)[0])
    assert np.mean(areas) == pytest.approx(0.5, abs=0.05)


def test_the_test_examples_values_change_no_threshold():
    def trees(factor):
        tables = shop()
        t0, orders = tables.values()
        spent = orders[orders["channel"] == "web"].groupby("t0_id")["amount"].sum()
        t0["label"] = spent.reindex(t0["id"], fill_value=0).to_numpy() + t0["price"] > 150
        t0.loc[t0["id"] >= 400, ["price", "cost"]] *= factor
        orders.loc[orders["t0_id"] >= 400, "amount"] *= factor
        data = gs.from_tables(tables, target="t0.label")
        X, y = data.examples()
        train = X["t0"].astype(int).to_numpy() < 400
        return gs.RDNBoostClassifier(data, n_estimators=4).fit(X[train], y[train]).ensemble_.trees

    assert trees(1.0) == trees(1.37)


@pytest.mark.parametrize("seed", range(3))
def test_the_goals_of_a_test_say_what_its_column_did(seed):
    tables, random = shop(seed), np.random.default_rng(seed)
    t0, orders = tables.values()
    web = (orders["channel"] == "web") & (orders["amount"] > 40)
    odds = np.bincount(orders["t0_id"], web, len(t0)) + t0["price"] - t0["cost"]
    t0["label"] = odds + 2 * t0["kind"].isin(list("abc")) + random.normal(size=len(t0)) > 2
    model = fit(tables)
    for tree in model.ensemble_.trees[0]:
        sizes = [path.leaf.examples for path in paths(tree)]
        reached = leaf_numbers(tree, model.data, model.data.labels.rows)
        assert np.bincount(reached, minlength=len(sizes)).tolist() == sizes


def test_the_search_reports_its_phases_and_its_budget(caplog):
    data = people(300, noisy_illness)
    with caplog.at_level(logging.DEBUG, "graphstack"):
        gs.RDNBoostClassifier(data, n_estimators=1).fit(*data.examples())
    assert all(word in caplog.text for word in ("columns", "filters", "trees", "--node-size"))
