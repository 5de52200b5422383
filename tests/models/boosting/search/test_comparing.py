"""Rules that need a negation inside a path, or two equal categories."""

import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.engine.scores import leaf_numbers
from graphstack.logic.rules import paths

SIZE = 500


def unpaid_order(most_payments):
    random = np.random.default_rng(0)
    owner = random.integers(SIZE, size=6 * SIZE)
    payments = random.integers(1, most_payments + 1, len(owner)) * (random.random(len(owner)) > 0.1)
    paid = np.arange(len(owner)).repeat(payments)
    label = np.isin(np.arange(SIZE), owner[payments == 0])
    tables = {
        "customers": pd.DataFrame({"id": range(SIZE), "label": label}),
        "orders": pd.DataFrame({"id": range(len(owner)), "customer_id": owner}),
        "payments": pd.DataFrame({"id": range(len(paid)), "order_id": paid, "amount": paid % 7}),
    }
    return gs.from_tables(tables, target="customers.label")


def same_country(of_a_friend):
    random = np.random.default_rng(0)
    country = random.integers(40, size=SIZE)
    people = pd.DataFrame({"id": range(SIZE), "country": [f"c{each}" for each in country]})
    one, other = random.integers(SIZE, size=(2, 3 * SIZE))
    order = np.argsort(country)
    near = order[np.searchsorted(country[order], country[one])]
    other = np.where(random.random(len(one)) < 0.2, near, other)
    calls = pd.DataFrame({"person_id": one, "other_person_id": other}).query(
        "person_id != other_person_id"
    )
    same = country[calls["person_id"]] == country[calls["other_person_id"]]
    if of_a_friend:
        people["label"] = people["id"].isin(calls["person_id"][same])
        return gs.from_tables({"people": people, "calls": calls}, target="people.label")
    calls = calls.assign(id=range(len(calls)), label=same)
    return gs.from_tables({"people": people, "calls": calls}, target="calls.label")


CASES = [(unpaid_order, 1), (unpaid_order, 4), (same_country, False), (same_country, True)]


def test_orders_without_a_payment_are_worded_as_orders():
    data = unpaid_order(4)
    text = gs.RDNBoostClassifier(data, n_estimators=1).fit(*data.examples()).rules()[0].text
    assert "minus the number of different ones among its orders with a payment" in text


@pytest.mark.parametrize(("make", "how"), CASES)
def test_the_rule_is_found_and_means_what_its_column_held(make, how):
    data = make(how)
    X, y = data.examples()
    model = gs.RDNBoostClassifier(data, n_estimators=4).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) >= 0.98
    for tree in model.ensemble_.trees[0]:
        sizes = [path.leaf.examples for path in paths(tree)]
        proved = leaf_numbers(tree, data, data.labels.rows[::2])
        assert np.bincount(proved, minlength=len(sizes)).tolist() == sizes
