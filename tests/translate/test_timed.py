"""Windows in each language: Cypher equals Python, and each statistic has words and Prolog."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from timed_cases import HORIZON, PATHS, START, WINDOWS, literal, moody, quantity, read, shop

import graphstack as gs
from graphstack.engine.prover import values_of
from graphstack.errors import GraphstackError, InputError
from graphstack.logic.rules import (
    CALENDAR,
    OF_WINDOW,
    STATISTICS,
    Aggregate,
    Leaf,
    Quantity,
    Split,
    Window,
)
from graphstack.models.boosting.jars.loading import from_ensemble
from graphstack.models.rule_model import assemble
from graphstack.translate.wording import Wording

TABLES = moody(shop())
DATA = read(TABLES, name="timed_rules")
X, Y = DATA.examples()
EVERY = (*STATISTICS, *OF_WINDOW)


def model_of(tests):
    trees = (
        tuple(Split(test, Leaf(np.sqrt(n + 2) / 99), Leaf(0.0)) for n, test in enumerate(tests)),
    )
    return from_ensemble(assemble(DATA, "logistic", np.zeros(1), trees), DATA)


def halving(amount):
    values = np.unique(values_of(DATA, amount, DATA.labels.rows, DATA.target.types).round(6))
    middle = np.count_nonzero(~np.isnan(values)) // 2
    return (Aggregate(amount, ">=", float(values[middle]) - 1e-5),)


def assert_cypher_agrees(graph, model, moments=(3, 10)):
    if model.data.name not in set(graph.datasets()["name"]):
        graph.load(model.data)
    script, found = model.to_cypher(graph=graph), []
    for step in moments:
        at = (START + step * HORIZON).tz_convert("Asia/Tokyo")
        found.append(graph.query(script, at=at.isoformat()))
        asked = found[-1][["customers"]].assign(at=at)
        assert len(asked) == len(TABLES["customers"])
        np.testing.assert_allclose(
            found[-1]["probability"], model.predict_proba(asked)[:, 1], atol=1e-9
        )
    assert pd.concat(found)["probability"].nunique() > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "window"), list(zip(PATHS, [*WINDOWS[::-1], WINDOWS[1]], strict=True))
)
def test_cypher_equals_python_on_every_statistic(graph, path, window):
    amounts = [quantity(DATA, path, statistic, *window) for statistic in EVERY]
    born = literal(DATA, "labels", "customer_id", 0, 1), literal(DATA, "customers", "born", 1, 2)
    amounts += [
        Quantity("since", None, born, (), Window(2)),
        *(Quantity(p, None, ()) for p in CALENDAR),
    ]
    assert_cypher_agrees(graph, model_of([*map(halving, amounts), amounts[0].body]))


@pytest.mark.slow
def test_cypher_reads_the_labels_that_were_complete(graph):
    base = gs.RDNBoostClassifier(DATA, n_estimators=3, max_depth=2)
    model = gs.StackedClassifier(base, iterations=1).fit(X, Y)
    assert "outcome" in str(model.rules())
    assert_cypher_agrees(graph, model)
    one = graph.query(model.to_cypher(graph=graph, single=True), id=3, at="2021-03-02")
    assert list(one["probability"]) == pytest.approx(model.predict_proba([[3, "2021-03-02"]])[:, 1])


@pytest.mark.slow
def test_cypher_scores_each_event_at_its_own_time(graph):
    orders = TABLES["orders"].dropna(subset=["placed_at", "amount"])[:80]
    tables = {"customers": TABLES["customers"], "orders": orders.drop(columns="product_id")}
    data = gs.from_tables(
        tables, target="orders.amount", at="placed_at", horizon="2d", name="timed_events"
    )
    base = gs.RDNBoostRegressor(data, n_estimators=4, max_depth=2)
    model = gs.StackedRegressor(base, iterations=1).fit(*data.examples())
    graph.load(data)
    found = graph.query(model.to_cypher(graph=graph))
    assert list(found) == ["orders", "at", "value"] and len(found) == 80
    np.testing.assert_allclose(found["value"], model.predict(found["orders"]), atol=1e-9)


def test_a_users_own_nodes_are_refused():
    with pytest.raises(InputError, match="when each was known"):
        model_of([halving(quantity(DATA, "own", "count"))]).to_cypher(own_graph=True)


@pytest.mark.parametrize("form", ["text", "prolog"])
@pytest.mark.parametrize("path", PATHS)
def test_each_statistic_and_window_is_said_in_its_own_way(path, form):
    amounts = [quantity(DATA, path, each, *window) for each in EVERY for window in WINDOWS[:2]]
    amounts += [quantity(DATA, path, "sum", *window) for window in WINDOWS[2:]]
    amounts += [Quantity(part, None, ()) for part in CALENDAR]
    tests = [(Aggregate(amount, ">=", 2.0),) for amount in amounts]
    model = model_of(tests)
    if form == "text":
        said = {Wording(model.ensemble_, DATA).test((), test) for test in tests}
    else:
        said = {
            line
            for line in model.rules(format=form).splitlines()
            if ":- " in line and "\\+" not in line
        }
    assert len(said) == len(tests)


def test_words_read_as_a_manager_would_say_them():
    week, orders = WINDOWS[1], quantity(DATA, "own", "count")
    orders = orders._replace(body=orders.body[:2])
    since = orders._replace(statistic="since")
    expected = {
        "it had at least 3 orders in the last 7 days": (
            orders._replace(window=Window(2, *week)),
            ">=",
            3,
        ),
        "it had orders on at least 3 occasions in the last 20 days": (
            since._replace(window=Window(2, None, 3)),
            "<=",
            20,
        ),
        "its latest order was at least 12 hours ago": (
            since._replace(window=Window(2, None, 1)),
            ">=",
            0.5,
        ),
        "the mean amount of its orders in the last 7 days is at most 9.5": (
            quantity(DATA, "own", "mean", *week),
            "<=",
            9.5,
        ),
        "the total amount of its latest order's product's orders so far is at least 2": (
            quantity(DATA, "product", "sum"),
            ">=",
            2,
        ),
        "it is asked from Saturday to Sunday": (Quantity("weekday", None, ()), ">=", 6),
    }
    tests = [(Aggregate(*each),) for each in expected.values()]
    wording = Wording(model_of(tests).ensemble_, DATA)
    assert [wording.test((), test) for test in tests] == list(expected)


def test_a_damaged_window_is_refused(tmp_path):
    model = model_of([halving(quantity(DATA, "own", "count"))])
    broken = (Aggregate(quantity(DATA, "own", "count")._replace(window=Window(9)), ">=", 1.0),)
    model.ensemble_ = replace(model.ensemble_, trees=((Split(broken, Leaf(1.0), Leaf(0.0)),),))
    model.save(tmp_path / "model.json")
    with pytest.raises(GraphstackError, match="does not fit its window"):
        gs.load_model(tmp_path / "model.json", DATA)
