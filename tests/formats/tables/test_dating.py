"""Each label is followed by an invoice if it is true, so no example may see its own invoice."""

import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.errors import Drift

START, DAY = pd.Timestamp("2024-01-01"), pd.Timedelta("1D")
WHO = np.arange(60)
CUSTOMERS = pd.DataFrame({"customer_id": WHO, "age": 20 + WHO % 37})
LABELS = pd.DataFrame({"customer_id": WHO, "date": START + pd.Timedelta("9h"), "y": WHO % 2})
LATER, EARLIER = pd.Series(START + DAY * (1 + WHO % 19)), pd.Series(START - DAY * (9 + WHO))
LINES = pd.DataFrame({"invoice_id": np.repeat(5000 + WHO, 2), "price": np.arange(120) / 4})
SAME_DAY = pd.Series(["2024-01-01 15:30:00"] + ["2024-01-01"] * 59)


def invoices(**columns):
    return pd.DataFrame({"invoice_id": 5000 + WHO, "customer_id": WHO // 2, **columns})


def read(**tables):
    tables = {"customers": CUSTOMERS, "labels": LABELS, **tables}
    return gs.from_tables(tables, target="labels.y", horizon="28d")


@pytest.mark.parametrize(
    ("own", "of_lines"),
    [
        ({"member_since": EARLIER, "order_date": LATER}, {}),
        ({"start_date": EARLIER, "order_date": LATER.mask(WHO == 3)}, {}),
        ({"date_key": LATER.dt.strftime("%Y%m%d").astype(int)}, {}),
        ({"born_on": LATER}, {}),
        ({"date": SAME_DAY}, {}),
        ({"date": LATER}, {"manufactured_on": EARLIER.repeat(2).to_numpy()}),
        ({}, {"date": LATER.repeat(2).to_numpy()}),
    ],
)
def test_later_rows_are_unseen_however_they_are_dated(own, of_lines):
    timing = read(invoices=invoices(**own), lines=LINES.assign(**of_lines)).timing
    assert min(timing.known("invoices").min(), timing.known("lines").min()) > timing.at.max()


@pytest.mark.parametrize("column", ["due_date", "updated_at"])
def test_a_date_that_cannot_date_a_row_is_asked_about(column):
    with pytest.raises(gs.GraphstackError, match="none that says when"):
        read(invoices=invoices(**{column: LATER}), lines=LINES)


def test_a_table_of_several_other_labels_is_unseen():
    ahead = {"spend_next_30d": WHO * 1.5, "orders_next_30d": WHO % 7}
    value = pd.DataFrame({"customer_id": WHO // 2, "date": EARLIER, **ahead})
    assert np.isinf(read(value=value).timing.known("value")).all()


def test_statements_on_the_labels_dates_do_not_turn_time_off():
    labels = pd.concat([LABELS.assign(date=START + 30 * DAY * k) for k in range(3)])
    statements = labels.drop(columns="y").assign(balance=np.arange(180) * 1.5)
    tables = {"customers": CUSTOMERS, "labels": labels, "statements": statements}
    with pytest.raises(gs.GraphstackError, match="--horizon"):
        gs.from_tables(tables, target="labels.y")
    assert "its very time" in " ".join(read(**tables).warnings)


def shop(**columns):
    random = np.random.default_rng(0)
    placed = pd.Series(START + DAY * random.integers(300, size=900))
    orders = {"customer_id": random.geometric(0.05, 900) % 60, "order_date": placed}
    orders = pd.DataFrame(orders | {"gift": random.integers(2, size=900)})
    return {"customers": CUSTOMERS, "orders": orders.assign(**columns)}


def answers(tables, rows="orders", horizon="28d"):
    data = gs.from_tables(tables, target=f"customers: count({rows})", horizon=horizon)
    return data.examples()[1].tolist()


@pytest.mark.parametrize("column", ["estimated_delivery", "warranty_end", "ship_date", "loaded_at"])
def test_a_question_counts_orders_when_they_are_placed(column):
    assert answers(shop(**{column: lambda rows: rows["order_date"] + 9 * DAY})) == answers(shop())


def test_a_question_that_every_row_would_fail_is_mended_or_refused():
    assert answers(shop(), "orders where gift = 1.0") == answers(shop(), "orders where gift = yes")
    for rows, horizon in [("orders where gift = 7", "28d"), ("orders", "12h")]:
        with pytest.raises(gs.GraphstackError, match=r"value of orders\.gift|whole days"):
            answers(shop(), rows, horizon)


def test_the_new_month_alone_is_too_short_a_past():
    tables = shop()
    data = gs.from_tables(tables, target="customers: count(orders) = 0", horizon="28d")
    model = gs.RDNBoostClassifier(data, n_estimators=5).fit(*data.examples())
    assert len(gs.predict(model, data=tables)) == len(WHO)
    newest = tables["orders"].query("order_date > '2024-10-10'")
    with pytest.raises(Drift, match="Give the earlier rows too"):
        gs.predict(model, data={**tables, "orders": newest})
