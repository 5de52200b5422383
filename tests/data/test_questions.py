import logging

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from timed_data import CHURN, DAY, START, labelled_shop, shop, with_labels

import graphstack as gs
from graphstack.data.asking import asked_at, silence_before
from graphstack.data.reading import reading_of
from graphstack.data.times import read_time
from graphstack.formats.source import read_for_model


def ask(question=CHURN, tables=None, **options):
    return gs.from_tables(tables or shop(100, 20), target=question, **{"horizon": "14d", **options})


def answers(data):
    X, y = data.examples()
    return {(int(who), at): label for who, at, label in zip(X.iloc[:, 0], X["at"], y, strict=True)}


def by_hand(orders, dates, answer, active=None):
    found = {}
    for at in dates:
        for who, own in orders.groupby("customer_id"):
            times = own["placed_at"]
            if active is None or times.between(at - active, at, inclusive="left").any():
                found[who, at] = answer(own[times.between(at, at + 14 * DAY, inclusive="left")])
    return {key: value for key, value in found.items() if not pd.isna(value)}


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (CHURN, lambda rows: not len(rows)),
        ("customers: count(orders)", len),
        ("Customers: SUM(orders.amount) >= 100.5", lambda rows: rows.amount.sum() >= 100.5),
        ("customers: mean(orders.amount)", lambda rows: rows.amount.mean()),
        ("customers: min(orders.amount)", lambda rows: rows.amount.min()),
        (
            "customers: max(orders.amount where status != 'paid' and amount<40)",
            lambda rows: rows.amount[(rows.status != "paid") & (rows.amount < 40)].max(),
        ),
    ],
)
def test_answers_equal_those_worked_out_by_hand(question, answer):
    data = ask(question, every="10d", active="20d")
    dates = [START + day * DAY for day in range(29, 86, 10)]
    expected = by_hand(shop(100, 20)["orders"], dates, answer, 20 * DAY)
    assert answers(data) == pytest.approx(expected)


def test_windows_past_the_end_are_unlabelled():
    data = ask(every="7d")
    assert data.examples()[0]["at"].max() == START + 85 * DAY
    assert set(data.unlabelled()["at"]) == {START + 92 * DAY, START + 99 * DAY}


def test_a_question_through_a_date_gives_the_table_of_labels():
    asked, stated = ask(tables=shop(), at="2023-01-29"), answers(labelled_shop())
    assert stated.items() <= answers(asked).items()


def test_a_stray_date_does_not_pass_for_the_end_of_the_data():
    tables = shop(100, 20)
    tables["orders"].loc[0, "placed_at"] = pd.Timestamp("2099-01-01")
    data = ask(tables=tables)
    assert data.unlabelled()["at"].max() == START + 99 * DAY
    assert "1 rows of orders lie far outside" in data.about["inferred"][-1]


def test_an_entity_with_no_row_of_its_own_is_asked_about_only_once_it_is_known():
    tables = shop(100, 20)
    last = tables["orders"].index[-1]
    tables["orders"].loc[last, "customer_id"] = 777
    assert "777" not in set(ask(tables=tables).examples()[0]["customers"])


def test_rows_are_followed_through_their_parents_and_two_ways_need_a_choice():
    tables = shop(100, 20)
    tables["items"] = pd.DataFrame({"order_id": tables["orders"]["order_id"].repeat(2), "n": 2.5})
    tables["items"]["n"] += np.tile([0, 1], len(tables["orders"]))
    orders = answers(ask("customers: count(orders)"))
    found = answers(ask("customers: sum(items.n)", tables))
    assert found == {key: 6 * count for key, count in orders.items()}
    tables["orders"]["payer"] = 0
    options = {"tables": tables, "columns": {"orders.payer": "-> customers"}}
    with pytest.raises(gs.GraphstackError, match=r"count\(orders by customer_id\)"):
        ask("customers: count(orders)", **options)
    assert answers(ask("customers: count(orders by customer_id)", **options)) == orders


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        ("customers: count(order) = 0", {}, "table in the question 'order'. Did you mean 'orders'"),
        ("clients: count(orders) = 0", {}, "Unknown table in the question 'clients'"),
        ("customers: sum(orders.amout)", {}, "Did you mean 'amount'"),
        ("customers: sum(orders)", {}, "of which column"),
        ("customers: sum(orders.status)", {}, "needs numbers in orders.status"),
        ("customers: count(orders where status = payed)", {}, "Did you mean 'paid'"),
        ("customers: median(orders.amount)", {}, "Unknown statistic"),
        ("customers: count(orders = 0", {}, r"has '=' where '\)' belongs"),
        ("customers: count(orders) = many", {}, "where a number belongs"),
        ("orders: count(customers)", {}, "none has a date"),
        (CHURN, {"horizon": None}, "How far ahead"),
        (CHURN, {"every": "1s"}, "too many"),
        (CHURN, {"at": "orders.placed_at"}, "which is no time"),
    ],
)
def test_a_bad_question_gives_one_clear_message(question, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        ask(question, **options)


def test_a_table_of_labels_asks_for_its_horizon():
    tables = with_labels(shop(60, 9), [14, 28])
    with pytest.raises(gs.GraphstackError, match=r"--at labels.date and a --horizon"):
        gs.from_tables(tables, target="labels.left")
    del tables["orders"]
    with pytest.raises(gs.GraphstackError, match=r"\(labels.date\). How long after"):
        gs.from_tables(tables, target="labels.left")


def test_a_table_of_labels_beside_a_question_is_never_seen():
    data = ask(tables=with_labels(shop(60, 9), [14, 28]))
    assert np.isinf(data.timing.known("labels")).all()
    assert any(each.startswith("labels seems to hold labels") for each in data.warnings)


def test_a_numbered_table_of_labels_can_be_asked_too():
    tables = with_labels(shop(60, 9), [14, 28])
    tables["labels"].insert(0, "label_id", range(18))
    data = gs.from_tables(tables, target="labels.left", horizon="14d")
    newer = read_for_model(shop(70, 9), reading_of(data), at="2023-03-10")
    assert newer.unlabelled()["customers"].tolist() == list("012345678")


def test_rows_whose_time_would_be_lost_are_refused():
    tables, how = with_labels(shop(60, 9), [14, 28]), {"target": "labels.left", "horizon": "14d"}
    with pytest.raises(gs.GraphstackError, match="placed_at seems to say when"):
        gs.from_tables(tables, columns={"orders.placed_at": "ignore"}, **how)
    tables["orders"]["day"] = (tables["orders"].pop("placed_at") - START).dt.days
    with pytest.raises(gs.GraphstackError, match="day seems to say when"):
        gs.from_tables(tables, **how)
    data = gs.from_tables(tables, recipe={"tables": {"orders": {"dated_by": ""}}}, **how)
    assert read_for_model(tables, reading_of(data)) == data


def test_a_recipe_keeps_the_question(tmp_path):
    for name, table in shop(100, 20).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    how = {"target": CHURN, "horizon": "14d", "active": 30 * DAY}
    data = gs.read(tmp_path, write_recipe=tmp_path / "recipe.toml", **how)
    assert gs.read(tmp_path / "recipe.toml") == data


def test_a_recipes_cutoff_says_that_it_hides_rows(tmp_path, caplog):
    tables = shop(100, 20)
    tables["customers"]["left"] = np.arange(20) % 2 == 0
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    recipe = tmp_path / "recipe.toml"
    gs.read(tmp_path, target="customers.left", as_of="2023-03-01", write_recipe=recipe)
    with caplog.at_level(logging.WARNING, "graphstack"):
        gs.read(recipe)
    assert "as_of = 2023-03-01, which hides all later rows" in caplog.text


def test_newer_tables_are_asked_where_they_end_whatever_date_was_given():
    reading = reading_of(ask(at="2023-02-01", active="30d"))
    newer = read_for_model(shop(130, 20), reading)
    assert set(newer.unlabelled()["at"]) == {START + 129 * DAY}


@pytest.mark.parametrize("with_table", [False, True])
def test_every_active_entity_can_be_asked_at_a_date(with_table):
    old, tables = labelled_shop(), shop(300)
    source = with_labels(tables) if with_table else tables
    data = read_for_model(source, reading_of(old), at="2023-10-20", active="10d")
    recent = tables["orders"].query("'2023-10-10' <= placed_at < '2023-10-20'")
    X = data.unlabelled()
    assert set(X["customers"].astype(int)) == set(recent["customer_id"])
    assert set(X["at"]) == {pd.Timestamp("2023-10-20")}
    assert np.array_equal(data._encode(X)[:, 1], data.timing.wanted)
    assert answers(data) == (answers(old) if with_table else {})


def test_asking_gives_the_dataset_that_a_longer_table_of_labels_would():
    tables = with_labels(shop())
    more = pd.DataFrame({"customer_id": range(60), "date": pd.Timestamp("2023-03-01")})
    tables["labels"] = pd.concat([tables["labels"], more])
    longer = gs.from_tables(tables, target="labels.left", horizon="14d")
    assert asked_at(longer, "2023-03-01") == asked_at(labelled_shop(), "2023-03-01")


def test_a_date_long_after_the_last_row_is_noticed():
    data = ask()
    assert silence_before(data, read_time("2023-04-12", "")) is None
    assert "end on 2023-04-10" in silence_before(data, read_time("2023-05-12", ""))


@pytest.mark.parametrize("orders_are", ["nodes", "relationships"])
def test_a_graph_may_date_its_nodes_or_its_relationships(orders_are):
    tables, graph = shop(100, 20), nx.MultiDiGraph()
    graph.add_node("till", node_type="Till")
    for row in tables["customers"].itertuples():
        graph.add_node(row.customer_id, node_type="Customer", plan=row.plan)
    for row in tables["orders"].itertuples():
        values = {"placed_at": row.placed_at, "amount": row.amount}
        if orders_are == "nodes":
            graph.add_node(f"o{row.order_id}", node_type="Order", **values)
            graph.add_edge(row.customer_id, f"o{row.order_id}", edge_type="PLACED")
        else:
            graph.add_edge(row.customer_id, "till", edge_type="Order", **values)
    data = gs.read(graph, target="Customer: sum(Order.amount)", horizon="14d")
    assert answers(data) == pytest.approx(answers(ask("customers: sum(orders.amount)")))
    assert read_for_model(graph, reading_of(data)) == data


@pytest.mark.parametrize("format", ["boostsrl", "csv"])
def test_an_export_is_of_one_date(tmp_path, format):
    folder = gs.export(labelled_shop(), tmp_path / "out", format=format, at="2023-02-12")
    back, orders = gs.read(folder), shop()["orders"]
    assert len(back.labels.rows) == 60
    assert back.fact_counts["amount/2"] == (orders["placed_at"] < "2023-02-12").sum()
    with pytest.raises(gs.GraphstackError, match="nearest times are 2023-01-29, 2023-02-12"):
        gs.export(labelled_shop(), tmp_path / "other", at="2023-02-11")


def test_srlearn_gets_the_last_date_alone():
    train, test, _ = gs.to_srlearn(labelled_shop())
    assert sum(map(len, (train.pos, train.neg, test.pos, test.neg))) == 60
