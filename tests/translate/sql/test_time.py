"""Examples that have a time: SQL equals Python on every statistic, window and way of dating."""

import numpy as np
import pandas as pd
import pytest
from sql_cases import cuts, model_of
from sql_engines import ENGINES, FAILURES
from timed_cases import DAY, PATHS, ROW, WINDOWS, literal, moody, quantity, read, shop

import graphstack as gs
from graphstack.errors import InputError
from graphstack.logic.rules import CALENDAR, OF_WINDOW, STATISTICS, Arithmetic, Quantity, Window

TABLES = moody(shop(customers=8, orders=150, dates=8))
DATA = read(TABLES)


def of(table, column, *args, data=DATA):
    return literal(data, table, column, *args)


def cut(data, amounts):
    return model_of(data, [test for each in amounts for test in cuts(data, each)])


@pytest.mark.slow
@pytest.mark.parametrize(("path", "few"), [("own", 0), *zip(PATHS, [99, 0] * 3, strict=True)])
def test_every_statistic_in_every_window(agree, monkeypatch, path, few):
    monkeypatch.setattr("graphstack.translate.sql.scans.FEW_TIMES", few)
    windows = WINDOWS if path == "own" else [WINDOWS[-PATHS.index(path) % 4 + 1]]
    every, on = (
        (*STATISTICS, *OF_WINDOW),
        ENGINES if path == "own" else [ENGINES[PATHS.index(path) % 3]],
    )
    agree(cut(DATA, [quantity(DATA, path, s, *w) for s in every for w in windows]), TABLES, on=on)


def test_the_calendar_ages_and_arithmetic_at_any_time(agree):
    born = of("labels", "customer_id", 0, 1), of("customers", "born", 1, 2)
    week, ever = (quantity(DATA, "own", "sum", *each) for each in WINDOWS[1::-1])
    late = quantity(DATA, "own", "share", None, 3)._replace(
        condition=(of("orders", "product_id", ROW, 7), of("products", "price", 7, 8))
    )
    amounts = [Quantity("since", None, born, (), Window(2)), late, ever._replace(window=None)]
    amounts += [Arithmetic("/", ever, week), Arithmetic("-", week, 3.0)]
    model = cut(DATA, [*amounts, *(Quantity(part, None, ()) for part in CALENDAR)])
    agree(model, TABLES)
    assert len(agree(model, TABLES, at="2021-02-14 09:30", active="2d")) < 8


@pytest.mark.slow
def test_earlier_labels_are_read_from_the_table_as_it_is_now(agree):
    model = gs.StackedClassifier(gs.RDNBoostClassifier(DATA, n_estimators=4), iterations=1)
    assert model.fit(*DATA.examples()).levels()[-1].reads_history
    before, labels = agree(model, TABLES, on=["postgresql"]), TABLES["labels"]
    turned = labels.assign(stays=(~labels.stays).astype(object).mask(labels.index % 5 == 0))
    after = agree(model, {**TABLES, "labels": turned}, new=True, on=["duckdb"])
    assert (before.probability - after.probability).abs().max() > 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("customers: count(orders where channel != web) > 0", {"active": "20d", "every": "7d"}),
        ("customers: mean(orders.amount where amount >= 5)", {"at": "2021-02-03"}),
    ],
)
def test_a_question_is_asked_and_answered_on_the_same_dates(agree, target, options):
    tables = {name: each for name, each in TABLES.items() if name != "labels"}
    stray = tables["orders"].iloc[:1].assign(id=999, placed_at=lambda t: t.placed_at + 900 * DAY)
    tables["orders"] = pd.concat([tables["orders"], stray])
    data = gs.from_tables(tables, target=target, horizon="10d", **options)
    base = gs.RDNBoostClassifier if ">" in target[-3:] else gs.RDNBoostRegressor
    stack = gs.StackedClassifier if ">" in target[-3:] else gs.StackedRegressor
    model = stack(base(data, n_estimators=2), iterations=1).fit(*data.examples())
    assert any("outcomes" in p.name for p in model.levels()[-1].estimator.ensemble_.predicates)
    agree(model, tables)
    agree(model, tables, at="2021-03-02", on=["postgresql"])


def dated_in_all_ways():
    """Lines date their invoices, notes take their line's date, and visits have only a day."""
    random, start = np.random.default_rng(0), pd.Timestamp("1969-12-01")

    def times(size):
        return pd.Series(start + pd.to_timedelta(random.integers(0, 80 * 86_400_000, size), "ms"))

    def ids(size, most):
        return random.integers(0, most, size)

    return {
        "customers": pd.DataFrame({"id": range(6)}),
        "invoices": pd.DataFrame({"id": range(30), "customer_id": ids(30, 6), "tax": ids(30, 9)}),
        "lines": pd.DataFrame(
            {"id": range(90), "invoice_id": np.arange(90) % 30, "created_at": times(90)}
        ),
        "notes": pd.DataFrame({"id": range(60), "line_id": ids(60, 95), "length": ids(60, 50)}),
        "visits": pd.DataFrame(
            {"customer_id": ids(70, 6), "date": times(70).dt.strftime("%Y%m%d").astype(int)}
        ),
        "bills": pd.DataFrame(
            {"id": range(9), "customer_id": ids(9, 6), "date": times(9).dt.strftime("%Y-%m")}
        ),
        "labels": pd.DataFrame(
            {"customer_id": ids(50, 6), "date": times(50), "stays": ids(50, 2) == 1}
        ),
    }


def test_rows_are_dated_by_their_parents_their_children_and_the_end_of_their_day(agree):
    data = read(tables := dated_in_all_ways())
    kinds = {kind for _, kind, *_ in data.about["reading"]["layout"]["steps"]}
    assert kinds >= {"own", "children", "parents"}
    own = of("labels", "customer_id", 0, 1, data=data)
    ways = [[of(name, "customer_id", 2, 1, data=data)] for name in ("visits", "bills", "invoices")]
    ways.append([of("invoices", "customer_id", 4, 1, data=data)])
    ways[-1] += [
        of("lines", "invoice_id", 3, 4, data=data),
        of("notes", "line_id", 2, 3, data=data),
    ]
    windows = [("since", Window(2, None, 1)), ("count", Window(2, 20 * 86_400)), ("count", None)]
    amounts = [Quantity(s, None, (own, *way), (), w) for way in ways for s, w in windows]
    amounts.append(Quantity("distinct", 2, (own, *ways[0])))
    agree(cut(data, [*amounts, *(Quantity(part, None, ()) for part in CALENDAR)]), tables)


def test_an_example_with_no_time_stops_the_query(engines):
    model, labels = cut(DATA, [quantity(DATA, "own", "count")]), TABLES["labels"]
    tables = {**TABLES, "labels": labels.assign(date=labels.date.mask(labels.index == 3))}
    for engine in engines:
        with pytest.raises(FAILURES, match="each row of labels needs its date"):
            engine.fill(tables).query(model.to_sql(engine.dialect))
    with pytest.raises(InputError, match="needs a time"):
        model.to_sql(active="3d")
