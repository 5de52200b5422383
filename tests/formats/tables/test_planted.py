"""A rule that needs a join, a sum and a date, with no configuration but the target and as_of."""

import pandas as pd
import planted
import pytest

import graphstack as gs


def read(**options):
    return gs.from_tables(planted.shop(**options), target=planted.TARGET, as_of=planted.AS_OF)


@pytest.fixture(scope="module")
def data():
    return read()


def test_the_facts_alone_give_every_label(data):
    facts = pd.DataFrame(data.facts(), columns=["predicate", "id", "value"])
    value = {name: rows.set_index("id")["value"] for name, rows in facts.groupby("predicate")}
    counted = value["product_id"].map(value["category"]) == planted.CATEGORY
    counted &= value["days_since_ordered_on"].astype(float) <= planted.RECENT_DAYS
    spent = value["amount"].astype(float)[counted].groupby(value["customer_id"]).sum()
    X, y = data.examples()
    assert ((spent.reindex(X["customers"], fill_value=0) > planted.LEAST_SPENT) == y).all()
    assert set(value["referred_by"]) <= set(X["customers"])


def test_nothing_is_ignored_and_no_one_predicate_is_enough(data):
    assert gs.check(data).warnings == ()


def test_files_give_the_same_dataset(data, tmp_path):
    for name, frame in planted.shop().items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    from_files = gs.read(tmp_path, target=planted.TARGET, as_of=planted.AS_OF)
    assert set(from_files.facts()) == set(data.facts())
    assert from_files.modes == data.modes


def test_the_planted_rule_is_recovered(data):
    model = gs.RDNBoostClassifier(data, random_state=0).fit(*data.examples())
    other = read(seed=1)
    X, y = other.examples()
    assert (model.predict(X, data=other) == y).mean() >= 0.95


def test_from_dataframes_to_predictions():
    people = pd.DataFrame({"id": range(12), "smokes": [1, 0] * 6, "ill": [0, 1] * 5 + [None] * 2})
    friends = pd.DataFrame({"person_id": range(12), "friend_id": [*range(1, 12), 0]})
    data = gs.from_tables({"people": people, "friends": friends}, target="people.ill")
    model = gs.RDNBoostClassifier(data).fit(*data.examples())
    assert model.predict(data.unlabelled()).tolist() == [False, True]
