import pandas as pd
import pytest
from timed_data import CHURN, shop, with_labels

import graphstack as gs


@pytest.mark.slow
def test_times_are_stored_as_datetimes_and_read_back(graph):
    tables = with_labels(shop(50, 8), [14, 28])
    tables["orders"].loc[0, "placed_at"] = None
    tables["orders"].loc[1, "placed_at"] = pd.Timestamp("1960-01-01 00:00:00.000001")
    data = graph.load(tables, name="timed", target="labels.left", horizon="14d")
    assert graph.dataset("timed") == data
    read = graph._connection.read
    (found,) = read(
        "MATCH (e:GsExample {id: '3/2023-01-15'}) "
        "RETURN e.at = datetime('2023-01-15') AS at, e.gs_known < datetime('2023-01-29') AS known"
    )
    assert found.values() == [True, True]
    (count,) = read("MATCH (o:Orders) WHERE o.gs_known = o.placed_at RETURN count(o)")[0]
    assert count == len(tables["orders"]) - 1
    graph.drop("timed")
    assert not read("MATCH (n:GsEntity) RETURN n")


@pytest.mark.slow
def test_a_question_is_stored_and_asked_again_of_newer_tables(graph):
    graph.load(shop(50, 8), name="asked", target=CHURN, horizon="14d", active="20d")
    newer = graph.load(shop(64, 8), name="asked", replace=True)
    assert graph.dataset("asked") == newer
    assert newer == gs.read(shop(64, 8), target=CHURN, horizon="14d", active="20d")
    graph.drop("asked")


@pytest.mark.slow
def test_a_users_graph_may_have_timed_examples(graph, cli):
    graph._connection.write(
        "UNWIND range(1, 6) AS n CREATE (c:Member {id: n}) WITH c UNWIND range(0, 9) AS week "
        "WITH c, week, date('2024-01-01') + duration({days: 7 * week}) AS day "
        "CREATE (c)-[:MADE]->(:Loan {id: c.id * 100 + week, granted: day, bad: week % 3 = 0, "
        "amount: 10.5 * c.id})"
    )
    how = ["--target", "Loan.bad", "--at", "Loan.granted", "--horizon", "2w"]
    assert cli("load", "--from-graph", "--name", "loans", *how).status == 0
    X, y = graph.dataset("loans").examples()
    assert (list(X), len(X), y.sum()) == (["Loan", "at"], 60, 24)
    assert X["at"].max() == pd.Timestamp("2024-03-04")
