"""What is known only with the label leaves the facts, and what is known in time stays."""

import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.data.splits import make_splits

COUNT = 300


def customers(unlabelled=40, seed=0):
    """A generator, coin-flip labels, which of them are known, and the table."""
    random = np.random.default_rng(seed)
    y, known = random.random(COUNT) < 0.5, np.arange(COUNT) < COUNT - unlabelled
    table = pd.DataFrame({
        "id": [f"c{i}" for i in range(COUNT)],
        "age": random.integers(18, 80, COUNT),
        "plan": random.choice(list("abc"), COUNT),
        "y": np.where(known, np.where(y, "yes", "no"), None),
    })  # fmt: skip
    return random, y, known, table


def facts_of(table, target="customers.y", **others):
    data = gs.from_tables({target.partition(".")[0]: table, **others}, target=target)
    return {mode.name for mode in data.modes}


@pytest.mark.parametrize("unlabelled", [12, 40, 150])
def test_a_placeholder_in_the_rows_to_be_predicted_is_no_value(unlabelled):
    random, y, known, table = customers(unlabelled)
    table = table.assign(
        status=np.where(known, np.where(y, "closed", "renewed"), "pending"),
        reason=np.where(known, np.where(y, random.choice(["price", "moved"], COUNT), "no"), "tbd"),
        refund=np.where(y & known & (random.random(COUNT) < 0.9), random.integers(5, 90, COUNT), 0),
        months=np.where(known, 5 * y + random.random(COUNT), -1),
        state=np.where(y & known, "closed", "open"),
    )
    assert facts_of(table) == {"age", "plan"}


@pytest.mark.parametrize("placeholder", [None, "s3"])
@pytest.mark.parametrize("has_table", [False, True])
def test_a_link_to_a_status_is_judged_as_the_status_would_be(placeholder, has_table):
    _, y, known, table = customers()
    table["status_id"] = np.where(known, np.where(y, "s1", "s2"), placeholder)
    statuses = pd.DataFrame({"id": ["s1", "s2", "s3"], "name": ["lost", "kept", "pending"]})
    others = {"statuses": statuses} if has_table else {}
    assert "status_id" not in facts_of(table, **others)
    assert "status_id" in facts_of(table.assign(status_id=np.where(y, "s1", "s2")), **others)


def test_an_amount_that_only_some_of_one_class_have():
    random, y, known, table = customers()
    table["refund"] = (y & known & (random.random(COUNT) < 0.4)) * random.integers(5, 90, COUNT)
    assert facts_of(table) == {"age", "plan"}


@pytest.mark.parametrize("is_extra", [False, True])
def test_a_kind_of_child_row_that_comes_with_the_label(is_extra):
    random, y, known, table = customers()
    last = pd.DataFrame({"customer_id": table.id, "kind": np.where(y & known, "cancel", "login")})
    usual = last.assign(kind=random.choice(["login", "buy"], COUNT))
    events = pd.concat([usual, last[y & known] if is_extra else last], ignore_index=True)
    events = events.assign(id=events.index + 1000, size=random.integers(0, 9, len(events)))
    found = facts_of(table, events=events)
    assert "kind" not in found
    assert ("customer_id" in found) != is_extra


@pytest.mark.parametrize(("unlabelled", "parts"), [(3, 2), (40, 2), (40, 9)])
def test_the_parts_of_a_total(unlabelled, parts):
    random, _, known, table = customers(unlabelled)
    amounts = pd.DataFrame(random.random((COUNT, parts))).add_prefix("part")[known]
    assert facts_of(table.join(amounts).assign(y=amounts.sum(axis=1))) == {"age", "plan"}


@pytest.mark.parametrize("unlabelled", [1, 3, 12, 40])
@pytest.mark.parametrize("seed", range(5))
def test_strong_predictors_that_the_rows_to_be_predicted_have_stay(unlabelled, seed):
    random, y, _, table = customers(unlabelled, seed)
    table = table.assign(
        test=np.where(y, "high", "low"),
        level=3 * y + random.random(COUNT),
        grade=[f"g{each}" for each in 20 * y + random.integers(0, 20, COUNT)],
        rare=np.where(y & (random.random(COUNT) < 0.1), "seen", "unseen"),
    )
    assert facts_of(table) == set(table) - {"id", "y"}


def test_an_incomplete_stray_row_costs_no_column():
    _, _, known, table = customers(2)
    assert facts_of(table.assign(age=table.age.where(known))) == {"age", "plan"}


@pytest.mark.parametrize("own", [{}, {"usage": "public"}])
def test_a_test_table_that_lacks_the_giveaway_is_a_part(own):
    random, y, _, table = customers(0)
    table["duration"] = 3 * y + random.random(COUNT)
    test = table[240:].drop(columns=["y", "duration"]).assign(**own)
    data = gs.from_tables({"train": table[:240], "test": test}, target="train.y")
    assert set(data.unlabelled().iloc[:, 0]) == set(test.id)
    assert {mode.name for mode in data.modes} == {"age", "plan"}


@pytest.mark.parametrize(("blanks", "is_stray"), [(0, True), (1, True), (15, True), (80, False)])
def test_stray_blank_labels_do_not_hide_groups_or_time(blanks, is_stray):
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 8)
    y = (random.random(40) < 0.5)[patient].astype(object)
    y[random.choice(320, blanks, replace=False)] = None
    table = pd.DataFrame({"id": random.permutation(320), "x": random.random(320), "y": y})
    for column, words in (
        ({"patient_id": [f"p{each}" for each in patient]}, "whole groups"),
        ({"date": pd.date_range("2023-01-01", periods=320)}, "latest"),
    ):
        data = gs.from_tables({"visits": table.assign(**column)}, target="visits.y")
        assert (words if is_stray else "random") in make_splits(data)[0].name
