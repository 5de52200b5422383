"""The tables as they stood at one moment."""

import datetime

import pandas as pd
import pytest

import graphstack as gs


@pytest.fixture
def tables():
    return {
        "customers": pd.DataFrame(
            {
                "id": ["ann", "bob", "cy"],
                "joined": ["2024-01-01", "2024-01-11", "2024-03-01"],
                "cancelled_at": ["2024-01-21", "2024-05-01", None],
                "churn": [True, True, False],
            }
        ),
        "orders": pd.DataFrame(
            {
                "id": ["o1", "o2", "o3"],
                "customer_id": ["ann", "bob", "bob"],
                "placed": ["2024-01-30 12:00", "2024-01-31 00:00", "2024-01-31 00:01"],
            }
        ),
        "items": pd.DataFrame({"id": ["i1", "i3"], "order_id": ["o1", "o3"], "price": [2.5, 4.5]}),
    }


@pytest.mark.parametrize(
    "moment",
    ["2024-01-31", "31 Jan 2024", datetime.date(2024, 1, 31), pd.Timestamp("2024-01-31 01:00+01")],
)
def test_later_rows_and_what_hangs_on_them_are_hidden(tables, moment):
    data = gs.from_tables(tables, target="churn", as_of=moment)
    assert sorted(data.facts()) == [
        ("customer_id", "o1", "ann"),
        ("days_since_cancelled_at", "ann", "10"),  # bob's is not known yet, but bob is
        ("days_since_joined", "ann", "30"),
        ("days_since_joined", "bob", "20"),
        ("days_since_placed", "o1", "0.5"),
        ("order_id", "i1", "o1"),
        ("price", "i1", "2.5"),
    ]
    assert data.examples()[0]["customers"].tolist() == ["ann", "bob"]
    assert data.unlabelled().empty
    assert data.warnings == ()


def test_as_of_now_dates_are_times(tables):
    data = gs.from_tables(tables, target="churn", as_of="now")
    assert ("joined", "ann", "2024-01-01") in data.facts()
    assert data.warnings == ()


def test_a_recipe_says_which_date_is_the_rows(tables):
    recipe = {"tables": {"customers": {"dated_by": ""}}}
    data = gs.from_tables(tables, target="churn", as_of="2024-01-31", recipe=recipe)
    assert len(data.examples()[0]) == 3
