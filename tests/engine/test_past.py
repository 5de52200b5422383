"""Every statistic of every window equals pandas, from a history and from listed solutions."""

import numpy as np
import pandas as pd
import pytest
from timed_cases import DAY, PATHS, START, WINDOWS, in_pandas, literal, quantity, read, shop

import graphstack as gs
from graphstack.engine.past import past
from graphstack.engine.prover import count_solutions, holds, rule_holds, solutions, values_of
from graphstack.errors import InputError
from graphstack.logic.rules import OF_WINDOW, STATISTICS, Comparison, Not, Quantity, Window

TABLES = shop()
DATA = read(TABLES)
X, ROWS, HEAD = DATA.examples()[0], DATA.labels.rows, DATA.target.types


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("window", WINDOWS)
def test_every_statistic_equals_pandas(path, window, monkeypatch):
    expected = in_pandas(TABLES, X, path, *window)
    assert expected["count"].nunique(dropna=False) > 1
    for is_listed in (False, True):
        if is_listed:
            monkeypatch.setattr(past.Past, "_joins", lambda *_: None)
            monkeypatch.setattr(past, "SOLUTIONS_AT_ONCE", 5000)
        for statistic in (*STATISTICS, *OF_WINDOW):
            found = values_of(DATA, quantity(DATA, path, statistic, *window), ROWS, HEAD)
            np.testing.assert_allclose(found, expected[statistic], rtol=1e-12, err_msg=statistic)


@pytest.mark.parametrize("path", ["own", "region", "returned"])
def test_a_history_lists_no_solutions(path, monkeypatch):
    monkeypatch.delattr(past.Past, "_from_solutions")
    for statistic in (*STATISTICS, *OF_WINDOW):
        assert np.isfinite(values_of(DATA, quantity(DATA, path, statistic), ROWS, HEAD)).any()


@pytest.mark.parametrize("path", PATHS)
def test_the_solutions_of_a_window_are_those_that_it_counts(path):
    count = quantity(DATA, path, "count", *WINDOWS[1])
    found = [solutions(DATA, count.body, row, 999, window=count.window) for row in ROWS[:20]]
    expected = in_pandas(TABLES, X, path, *WINDOWS[1]).fillna(0)[:20]
    assert [sum(float(each[3]) for each in listed) for listed in found] == pytest.approx(
        [*expected["sum"]]
    )


@pytest.mark.parametrize("path", PATHS[:-1])
def test_plain_goals_see_only_the_past(path):
    body, expected = quantity(DATA, path, "count").body, in_pandas(TABLES, X, path).fillna(0)
    assert count_solutions(DATA, body, ROWS).tolist() == expected["count"].tolist()
    large = (*body, Comparison(3, ">=", limit := expected["greatest"].median()))
    assert holds(DATA, large, ROWS).tolist() == (expected["greatest"] >= limit).tolist()
    assert rule_holds(DATA, (Not(body),), ROWS).tolist() == (expected["count"] == 0).tolist()
    assert [len(solutions(DATA, body, row, 999)) for row in ROWS[:10]] == [*expected["count"][:10]]


def test_a_huge_amount_long_ago_does_not_blur_a_window():
    orders = TABLES["orders"].copy()
    orders.loc[orders.placed_at < START + DAY, "amount"] = 1e17
    tables = {**TABLES, "orders": orders}
    data, window = read(tables), WINDOWS[1]
    found = values_of(data, quantity(data, "region", "sum", *window), ROWS, HEAD)
    np.testing.assert_allclose(found, in_pandas(tables, X, "region", *window)["sum"], rtol=1e-12)


def test_calendar_parts_and_ages_are_those_of_pandas():
    labels = TABLES["labels"].assign(date=lambda t: t.date - t.index * pd.Timedelta("8000h"))
    data = read({**TABLES, "labels": labels})
    at = pd.to_datetime(data.examples()[0]["at"], utc=True)
    parts = {"hour": at.dt.hour, "weekday": at.dt.day_of_week + 1, "month": at.dt.month}
    for part, expected in parts.items():
        assert values_of(data, Quantity(part, None, ()), data.labels.rows, HEAD).tolist() == [
            *expected
        ]
    body = literal(data, "labels", "customer_id", 0, 1), literal(data, "customers", "born", 1, 2)
    born = data.examples()[0].iloc[:, 0].astype(int).map(TABLES["customers"].set_index("id").born)
    found = values_of(data, Quantity("since", None, body, (), Window(2)), data.labels.rows, HEAD)
    np.testing.assert_allclose(found, ((at - born) / DAY).where(born < at))


def test_a_window_needs_dates():
    own = quantity(DATA, "own", "count")
    with pytest.raises(InputError, match="dates of customers"):
        values_of(DATA, own._replace(window=Window(1)), ROWS, HEAD)
    people = gs.from_tables(
        {"people": pd.DataFrame({"id": [1, 2], "ill": [True, False]})}, target="ill"
    )
    with pytest.raises(InputError, match="each have a time"):
        values_of(people, Quantity("hour", None, ()), people.labels.rows, people.target.types)
