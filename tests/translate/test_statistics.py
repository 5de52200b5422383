"""Every statistic, in every evaluator and printer. One that is added must appear in them all."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from learn_cases import NaiveProver, random_data, random_quantity
from report_cases import random_model

import graphstack as gs
from graphstack.engine import frames
from graphstack.engine.prover import holds, values_of
from graphstack.logic.rules import STATISTICS, Aggregate, Comparison, Leaf, Literal, Quantity, Split
from graphstack.models.boosting.advice import count_advice
from graphstack.models.boosting.jars.loading import from_ensemble
from graphstack.models.rule_model import assemble
from graphstack.translate.wording import Wording

DATA = random_data(3)._sharing_facts(name="statistics")
ROWS, BODY = DATA.labels.rows, (Literal("knows", (0, 1)), Literal("paid", (1, 2, 3)))


def quantity(statistic):
    if statistic == "share":
        return Quantity(statistic, None, BODY, (Comparison(3, ">=", 1.0),))
    return Quantity(statistic, None if statistic == "count" else 3, BODY)


def case(statistic):
    """A model of one test on the statistic, and who passes it according to the naive prover."""
    values = np.unique(values_of(DATA, quantity(statistic), ROWS, DATA.target.types))
    middle = np.count_nonzero(~np.isnan(values)) // 2
    test = (Aggregate(quantity(statistic), ">=", float(values[middle - 1 : middle + 1].mean())),)
    passes = NaiveProver(DATA).counts(test, ROWS) > 0
    assert 0 < passes.sum() < len(passes)
    return model_of(test), test, passes


def model_of(test):
    trees = ((Split(test, Leaf(1.0), Leaf(-1.0)),),)
    return from_ensemble(replace(random_model(DATA, 0).ensemble_, trees=trees), DATA)


@pytest.mark.parametrize("statistic", STATISTICS)
def test_the_prover_prolog_advice_and_model_files_agree(statistic, tmp_path):
    model, test, passes = case(statistic)
    assert holds(DATA, test, ROWS).tolist() == passes.tolist()
    clause = next(line for line in model.rules(format="prolog").splitlines() if ":-" in line)
    assert count_advice(clause, DATA, ROWS, model.classes_).tolist() == passes.tolist()
    model.save(tmp_path / "model.json")
    assert gs.load_model(tmp_path / "model.json", DATA).ensemble_ == model.ensemble_


@pytest.mark.slow
@pytest.mark.parametrize("statistic", STATISTICS)
def test_cypher_agrees(graph, statistic):
    model, _, passes = case(statistic)
    if DATA.name not in set(graph.datasets()["name"]):
        graph.load(DATA)
    table = graph.query(model.to_cypher(graph=graph))
    assert list(table["value"]) == list(model.predict(table[["person", "world"]]))
    assert table["value"].sum() == passes.sum()


@pytest.mark.parametrize("cache_bytes", [frames.CACHE_BYTES, 0])
@pytest.mark.parametrize("statistic", STATISTICS)
def test_columns_equal_a_naive_provers_cached_or_not(statistic, cache_bytes, monkeypatch):
    monkeypatch.setattr(frames, "CACHE_BYTES", cache_bytes)
    random, varied = np.random.default_rng(0), 0
    for arity in (1, 2):
        data = random_data(arity, arity)
        naive, rows = NaiveProver(data), data.labels.rows[:: arity**2]
        for each in (random_quantity(random, arity, statistic) for _ in range(25)):
            expected = naive.values(each, rows)
            varied += len(np.unique(expected)) > 2
            for _ in ("afresh", "again"):
                found = values_of(data, each, rows, data.target.types)
                np.testing.assert_allclose(found, expected, atol=1e-12, err_msg=str(each))
    assert varied >= 5


@pytest.mark.parametrize("arity", [1, 2])
def test_the_short_cuts_of_large_frames_equal_a_naive_prover(arity, monkeypatch):
    """Those are starting from the facts, and proving a chain for all rows at once."""
    taken, from_facts = [], frames.Frame._from_facts

    def noted(frame, goals):
        taken.append(from_facts(frame, goals))
        return taken[-1]

    monkeypatch.setattr(frames.Frame, "_from_facts", noted)
    monkeypatch.setattr(frames, "_is_rare", lambda *_: True)
    for name, value in (("LEAST_FROM_FACTS", 1), ("LEAST_AT_ONCE", 0), ("STEPS_A_ROW", 1000)):
        monkeypatch.setattr(frames, name, value)
    data, random = random_data(arity, arity), np.random.default_rng(1)
    naive, rows = NaiveProver(data), data.labels.rows[:: arity**2]
    for statistic in STATISTICS * 8:
        each = random_quantity(random, arity, statistic)
        found = values_of(data, each, rows, data.target.types)
        np.testing.assert_allclose(found, naive.values(each, rows), atol=1e-12, err_msg=str(each))
        assert holds(data, each.body, rows).tolist() == (naive.counts(each.body, rows) > 0).tolist()
    assert sum(each is not None for each in taken) > 20


def test_each_statistic_has_words_of_its_own():
    tests = [(Aggregate(quantity(each), ">=", 1.0),) for each in STATISTICS]
    assert len({model_of(test).rules(format="text") for test in tests}) == len(STATISTICS)


def test_an_unknown_statistic_is_never_taken_for_another():
    model = model_of((Aggregate(quantity("median"), ">=", 1.0),))
    uses = [lambda: model.predict(DATA.examples()[0]), model.to_cypher]
    for use in [*uses, *(lambda f=f: model.rules(format=f) for f in ("text", "prolog"))]:
        with pytest.raises(KeyError, match="median"):
            use()


def test_words_follow_the_path_in_the_users_names():
    tables = {
        "regions": pd.DataFrame({"id": [1, 2], "climate": ["wet", "dry"]}),
        "customers": pd.DataFrame({"id": [1, 2], "region_id": [1, 2], "left": [True, False]}),
        "orders": pd.DataFrame({"id": [1, 2, 3], "customer_id": [1, 1, 2], "amount": [1.5, 2, 4]}),
    }
    data = gs.from_tables(tables, target="customers.left")
    name = {key.removeprefix("orders_")[:-2]: key[:-2] for key in data.tables}
    orders, amount = Literal(name["customer_id"], (1, 0)), Literal(name["amount"], (1, 2))
    large = (amount, Comparison(2, ">=", 3.0))
    expected = {
        "its region's climate is wet": (
            Literal("region_id", (0, 1)),
            Literal("climate", (1, "wet")),
        ),
        "it has an order with amount at least 3": (orders, *large),
        "it has at least 2 orders": (Aggregate(Quantity("count", None, (orders,)), ">=", 2),),
        "the mean amount of its orders is at most 2": (
            Aggregate(Quantity("mean", 2, (orders, amount)), "<=", 2),
        ),
        "at least 50% of its orders have amount at least 3": (
            Aggregate(Quantity("share", None, (orders,), large), ">=", 0.5),
        ),
    }
    trees = (tuple(Split(test, Leaf(1.0), Leaf(0.0)) for test in expected.values()),)
    wording = Wording(assemble(data, "logistic", np.zeros(1), trees, False), data)
    assert [wording.test((), test) for test in expected.values()] == list(expected)
