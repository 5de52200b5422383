"""Examples that each have a time, from tables to next month's predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from timed_data import CHURN, DAY, START, labelled_shop, shop, with_labels

import graphstack as gs
from graphstack.errors import Drift
from graphstack.graph.browser import browser_query, query_names

QUICK = {"trees": 8, "iterations": 0, "n_jobs": 1}


@pytest.fixture(scope="module")
def run():
    return gs.run(shop(), target=CHURN, horizon="14d", active="60d", every="7d", **QUICK)


def test_a_run_tests_forward_and_scores_each_period(run):
    by_role = run.predictions.groupby("role")["at"]
    assert by_role.max()["out_of_fold"] + 14 * DAY == by_role.min()["test"]
    assert by_role.max()["test"] < by_role.min()["unlabelled"]
    assert run.scores["auc_roc"].iloc[0] > 0.7
    tested = run.predictions.query("role == 'test'")
    last = tested[tested["at"] == tested["at"].max()]
    assert run.periods["examples"].sum() == len(tested)
    assert run.periods.iloc[-1][["predicted", "actual"]].tolist() == pytest.approx(
        [last["probability"].mean(), last["label"].mean()]
    )
    assert len(run.to_dict()["periods"]) == len(run.periods)


def test_no_later_label_reaches_an_out_of_fold_score_or_the_threshold():
    tables = with_labels(shop())
    tables["labels"]["left"] &= tables["labels"]["customer_id"] % 6 == 0
    how = {"target": "labels.left", "horizon": "20d", "test_from": "2023-07-01", **QUICK}
    first = gs.run(tables, **how)
    labels = tables["labels"]
    labels["left"] ^= labels["date"] > "2023-06-11"
    second = gs.run(tables, **how)
    assert first.threshold == second.threshold is not None
    assert first.predictions["probability"].equals(second.predictions["probability"])


def test_a_model_file_scores_newer_tables_at_a_date(run, tmp_path):
    run.model.save(tmp_path / "model.json")
    newer = shop(300)
    model = gs.load_model(tmp_path / "model.json", newer)
    table = gs.predict(model, data=newer, at="2023-10-01", out=tmp_path / "out.csv")
    recent = newer["orders"].query("'2023-08-02' <= placed_at < '2023-10-01'")
    assert set(table["customers"].astype(int)) == set(recent["customer_id"])
    assert table.attrs["at"] == "2023-10-01"
    newer["orders"] = newer["orders"].query("placed_at < '2023-10-01'")
    again = gs.predict(run, data=newer, at="2023-10-01", out=tmp_path / "out.csv")
    assert again["probability"].equals(table["probability"])
    one = gs.predict(run, [table["customers"][3]], data=newer, at="2023-10-01")
    assert one["probability"].tolist() == [table["probability"][3]]


def test_with_no_date_a_table_of_labels_is_asked_where_the_rows_end():
    made = gs.run(labelled_shop(), **QUICK)
    for data, day in ((None, 239), (shop(300), 299), (with_labels(shop(300)), 299)):
        table = gs.predict(made, data=data)
        assert (len(table), set(table["at"])) == (60, {START + day * DAY})


def test_stale_rows_and_another_unit_are_refused(run):
    with pytest.raises(Drift, match="end on 2023-08-28"):
        gs.predict(run, at="2023-10-01")
    tables = with_labels(shop())
    tables["labels"]["left"] = tables["labels"]["customer_id"] < 30
    tables["orders"]["amount"] += 30 * (tables["orders"]["customer_id"] < 30)
    made = gs.run(tables, target="labels.left", horizon="14d", **QUICK)
    orders = tables["orders"]
    orders.loc[orders["placed_at"] > "2023-07-01", "amount"] *= 100
    with pytest.raises(Drift, match=r"orders\.amount"):
        gs.predict(made, data=tables)


def test_a_model_of_timed_examples_refuses_untimed_data(run):
    tables = shop()
    tables["customers"]["left"] = np.arange(60) % 2 == 0
    with pytest.raises(gs.GraphstackError, match="had a time in training"):
        gs.predict(run, data=gs.from_tables(tables, target="customers.left", as_of="now"))


def test_a_test_from_among_the_training_examples_is_called_out():
    data = labelled_shop()
    X, y = data.examples()
    model = gs.RDNBoostClassifier(data, n_estimators=2).fit(X[::2], y[::2])
    with pytest.raises(gs.GraphstackError, match="ForwardSplit"):
        model.predict(X[1::2])


def test_labels_that_later_rows_give_away_score_at_chance(fault, cli):
    fault("tables_cutoff_per_row_leaks")
    how = ["--target", "labels.sold", "--horizon", "30d", "--no-store", "--json"]
    assert abs(json.loads(cli("run", ".", *how).stdout)["levels"][-1]["auc_roc"] - 0.5) < 0.15


def test_a_diagnosis_says_whether_earlier_labels_help():
    tables = with_labels(shop())
    assert gs.diagnose(labelled_shop(), trees=5).verdict == "no signal"
    random, labels = np.random.default_rng(0), tables["labels"]
    labels["left"] = random.random(len(labels)) < random.choice([0.1, 0.9], 60)[labels.customer_id]
    del tables["orders"]
    found = gs.diagnose(gs.from_tables(tables, target="labels.left", horizon="14d"), trees=5)
    assert (found.verdict, found.examples) == ("helps", 720)
    assert "remove about" in str(found)


@pytest.mark.slow
def test_an_experiment_is_a_backtest():
    found = gs.experiment(labelled_shop(), trees=[2, 5], iterations=0, repeats=3, n_jobs=1)
    assert found.splits["train"].tolist() == [540, 660, 780]
    assert len(found.scores) == 6


@pytest.mark.slow
def test_a_stored_run_does_all_that_others_do(graph, cli, tmp_path):
    tables = with_labels(shop(150, 30), range(28, 130, 14))
    graph.load(tables, name="timed", target="labels.left", horizon="14d")
    made = graph.run("timed", test_from="2023-04-01", trees=4, iterations=1)
    pd.testing.assert_frame_equal(graph.get_run(made.id).predictions, made.predictions)
    scored = graph.evaluate(made.id)
    assert scored.scores["auc_roc"][0] == pytest.approx(made.scores["auc_roc"].iloc[-1])
    assert scored.groups["group"].tolist() == made.periods["period"].tolist()
    assert "By period" in graph.report(made.id).html
    stored = made.predictions.set_index(["customers", "at"])["probability"]["3", "2023-04-09"]
    for ids in (["3", "2023-04-09"], ["3/2023-04-09"], ["3", "--at", "2023-04-09"]):
        assert json.loads(cli("explain", made.id, *ids, "--json").stdout)[
            "probability"
        ] == pytest.approx(stored)
    listed = json.loads(cli("predict", made.id, "--at", "2023-05-30", "--json").stdout)
    assert (listed["at"], len(listed["predictions"])) == ("2023-05-30", 30)
    assert len(graph.predict(made.id, all_examples=True, write=True)) == 240
    for command in (["rules", made.id], ["predict", made.id, "--top", "2", "--reasons"]):
        assert cli(*command).status == 0
    assert "--out" in cli("predict", made.id, "--write").stderr
    for name in query_names():
        assert len(graph.query(browser_query(name, made.id)))
    assert cli("export", "timed", tmp_path / "facts", "--run", made.id).status == 0
