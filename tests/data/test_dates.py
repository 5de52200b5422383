"""No example sees what came after its label, and honest dates raise no question."""

import datetime
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import graphstack as gs

ASKS, OWN_FUTURE = "When were the labels decided", "would see its own future"
CUTOFF = "2024-07-01"


def auc(data):
    model = gs.RDNBoostClassifier(data, n_estimators=5)
    return cross_val_score(model, *data.examples(), cv=3, scoring="roc_auc").mean()


def frames(**tables):
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


def ids(prefix, count=12):
    return [f"{prefix}{i % 12}" for i in range(count)]


FLAGS = [True, False, False] * 4
DAYS = [f"2024-{month:02}-15" for month in range(1, 13)]
CUSTOMERS = {"id": ids("c"), "joined": [f"2020{day[4:]}" for day in DAYS], "left": FLAGS}
ORDERS = {"id": ids("o") + ids("p"), "customer_id": ids("c", 24), "placed_at": DAYS + DAYS[::-1]}


def test_dated_rows_raise_the_question(fault, cli):
    fault("rows_after_outcome_used")
    load = "load", ".", "--target", "customers.churned", "--dry-run"
    refused = cli(*load, "--write-recipe", "shop.toml")
    assert refused.status and ASKS in refused.stderr and "--as-of now" in refused.stderr
    assert not Path("shop.toml").exists()
    assert cli(*load, "--as-of", "now").status == 0
    with pytest.raises(gs.GraphstackError, match=ASKS):
        gs.read(".", target="churned")
    with pytest.raises(gs.GraphstackError, match=ASKS):
        gs.read(".").with_target("churned")
    assert auc(gs.read(".", target="churned", as_of=CUTOFF)) < 0.62
    assert auc(gs.read(gs.read("."), target="churned", as_of="now")) > 0.9


@pytest.mark.slow
def test_a_stored_dataset_asks_when_it_gets_a_target(fault, empty_graph):
    fault("rows_after_outcome_used")
    empty_graph.load(".", name="shop")
    with pytest.raises(gs.GraphstackError, match=ASKS):
        empty_graph.run("shop", target="churned")
    empty_graph.load(".", name="shop", as_of="now", replace=True)
    assert empty_graph.dataset("shop", target="churned").target_name == "churned"


def test_the_cutoffs_own_day_is_hidden(fault, cli):
    fault("as_of_keeps_cutoff_day")
    shown = cli("load", ".", "--target", "bought", "--as-of", CUTOFF, "--dry-run")
    assert f"hidden as of {CUTOFF}: 88 rows" in shown.stdout
    assert auc(gs.read(".", target="bought", as_of=CUTOFF)) == 0.5


@pytest.mark.parametrize(
    ("early", "late", "as_of"),
    [
        ("2024-06", "2024-07", "2024-07-15"),
        ("2024-06-30", "2024-07-01", "2024-07-01 12:00"),
        ("2024-07-01 11:59", "2024-07-01 12:00", "2024-07-01 12:00"),
        ("2024-06-30", None, CUTOFF),
    ],
)
def test_what_may_be_later_is_hidden(early, late, as_of):
    tables = frames(customers=CUSTOMERS, orders={**ORDERS, "placed_at": [early] * 12 + [late] * 12})
    data = gs.from_tables(tables, target="left", as_of=as_of)
    assert {fact[1] for fact in data.facts() if fact[0] == "customer_id"} == set(ids("o"))


def test_a_cutoff_that_cannot_be_applied_is_refused(fault, cli):
    fault("as_of_ignored_for_unread_dates")
    assert auc(gs.read(".", target="churned", as_of=CUTOFF)) < 0.62  # 240131 is read as a date
    orders = pd.read_csv("orders.csv")
    quarters = ((orders["placed_at"] // 100 % 100 + 2) // 3).map("2024-Q{}".format)
    orders.assign(placed_at=quarters).to_csv("orders.csv", index=False)
    refused = cli("load", ".", "--target", "churned", "--as-of", CUTOFF, "--dry-run")
    assert refused.status and "cannot be applied to orders.placed_at" in refused.stderr
    with pytest.raises(gs.GraphstackError, match=ASKS):
        gs.read(".", target="churned")
    with pytest.raises(gs.GraphstackError, match="can hide nothing"):
        gs.from_tables(frames(customers={"id": ids("c"), "left": FLAGS}), as_of=CUTOFF)


@pytest.mark.parametrize("as_of", [None, "now", CUTOFF])
def test_labels_with_their_own_dates_are_refused(fault, cli, as_of):
    fault("tables_cutoff_per_row_leaks")
    options = ["--as-of", as_of] if as_of else []
    refused = cli("load", ".", "--target", "labels.sold", "--dry-run", *options)
    assert refused.status and OWN_FUTURE in refused.stderr
    with pytest.raises(gs.GraphstackError, match=OWN_FUTURE):
        gs.read(".", as_of=as_of).with_target("sold")
    assert "--as-of 2024-04-01" in refused.stderr
    assert auc(gs.read(".", target="sold", as_of="2024-04-01")) < 0.62


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize(
    ("target", "tables"),
    [
        ("left", {"customers": CUSTOMERS}),
        (
            "late",
            {
                "customers": {"id": ids("c"), "joined": CUSTOMERS["joined"]},
                "orders": {**ORDERS, "late": FLAGS * 2},
                "items": {
                    "id": ids("i") + ids("j"),
                    "order_id": ids("o", 24),
                    "added_at": DAYS * 2,
                },
            },
        ),
    ],
)
def test_a_start_or_the_examples_own_day_raises_no_question(target, tables, later):
    data = gs.from_tables(frames(**tables), target=None if later else target)
    assert data.with_target(target).target_name == target


def test_joined_is_not_the_date_of_a_label():
    data = gs.from_tables(frames(customers=CUSTOMERS, orders=ORDERS), target="left", as_of=CUTOFF)
    assert data.fact_counts["customer_id/2"] == 12


def test_one_load_asks_all_its_questions():
    orders = {**ORDERS, "placed_at": ["01/02/2024", "03/04/2024"] * 12}
    with pytest.raises(gs.GraphstackError, match=f"(?s)2 things.*--day-first.*{ASKS}"):
        gs.from_tables(frames(customers=CUSTOMERS, orders=orders), target="left")


def test_a_recipe_of_format_1_opens_and_says_what_it_assumes():
    tables = frames(customers=CUSTOMERS, orders=ORDERS)
    data = gs.from_tables(tables, recipe={"format_version": 1, "target": "customers.left"})
    assert data == gs.from_tables(tables, target="left", as_of="now")
    assert "taken to have come before" in data.warnings[0]


def shop_graph(write=str):
    graph = nx.MultiDiGraph()
    for i, day in enumerate(map(datetime.date.fromisoformat, DAYS)):
        graph.add_node(f"c{i}", type="Customer", left=FLAGS[i], joined=CUSTOMERS["joined"][i])
        graph.add_node(f"o{i}", type="Order", placed_at=write(day))
        graph.add_edge(f"c{i // 2}", f"o{i}", type="PLACED")
        graph.add_edge(f"c{i}", f"c{(i + 1) % 12}", type="CALLED", date=write(day))
        for item in (f"i{i}", f"j{i}"):
            graph.add_node(item, type="Item", price=i + 0.5)
            graph.add_edge(f"o{i}", item, type="HAS")
    return graph


@pytest.mark.parametrize(
    "write",
    [
        str,
        lambda day: day,
        lambda day: f"{day}T10:00:00Z",
        lambda day: int(pd.Timestamp(day).timestamp() * 1000),
    ],
)
def test_a_graph_asks_and_is_cut_off(write):
    graph = shop_graph(write)
    with pytest.raises(gs.GraphstackError, match=rf"CALLED\.date.*{ASKS}"):
        gs.read(graph, target="left")
    with pytest.raises(gs.GraphstackError, match=rf"Order\.placed_at.*{ASKS}"):
        gs.read(graph).with_target("left")
    assert gs.read(graph, target="left", as_of="now").fact_counts["price/2"] == 24
    counts = gs.read(graph, target="left", as_of="2024-07-15").fact_counts
    assert [counts[key] for key in ("placed/2", "called/2", "price/2")] == [6, 6, 12]


def test_a_graphs_labels_with_their_own_dates_are_refused():
    graph = shop_graph()
    nx.set_node_attributes(graph, dict.fromkeys(ids("c"), "2024-03-01"), "cutoff")
    with pytest.raises(gs.GraphstackError, match=OWN_FUTURE):
        gs.read(graph, target="left", as_of=CUTOFF)
    assert len(gs.read(graph, target="left", as_of="2024-03-01").examples()[0]) == 12


@pytest.mark.slow
def test_a_graph_in_neo4j_is_cut_off(empty_graph):
    empty_graph.query(
        "UNWIND range(1, 12) AS i CREATE (c:Customer {id: i, left: i % 2 = 0}) WITH c "
        "UNWIND [6, 7] AS month CREATE (c)-[:PLACED]->(:Order {at: datetime({year: 2024, "
        "month: month, day: 1, timezone: 'UTC'})})"
    )
    options = {"from_graph": True, "name": "shop", "target": "Customer.left"}
    with pytest.raises(gs.GraphstackError, match=ASKS):
        empty_graph.load(**options)
    assert empty_graph.load(**options, as_of=CUTOFF).fact_counts["placed/2"] == 12


def test_fact_files_ask_and_refuse_a_cutoff(tmp_path):
    path = tmp_path / "shop.pl"
    facts = [f"left(c{i})." for i in range(4)]
    facts += [f'joined(c{i}, "2020-01-{i + 10}").' for i in range(12)]
    path.write_text("\n".join(facts))
    gs.read(path, target="left")
    facts += [f'called(c{i // 2}, "{day}").' for i, day in enumerate(DAYS)]
    path.write_text("\n".join(facts))
    with pytest.raises(gs.GraphstackError, match=ASKS):
        gs.read(path, target="left")
    with pytest.raises(gs.GraphstackError, match="cannot be applied to fact files"):
        gs.read(path, target="left", as_of=CUTOFF)
    assert np.sum(gs.read(path, target="left", as_of="now").examples()[1]) == 4
