"""The test looks like the use, and every figure shown as a result is from held-out examples."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import graphstack as gs
from graphstack.data.splits import make_splits

QUICK = ["-K", "0", "-J", "2", "--trees", "20"]


def scores_of(cli, name, *options):
    made = cli("run", name, *QUICK, *options, "--json")
    assert made.status == 0, made.stderr
    found = json.loads(made.stdout)
    return found["split"], found["levels"][-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "said"),
    [
        ("copied_rows_on_both_sides", "pots.cracked", "copies kept beside"),
        ("grouped_rows_split_at_random", "scans.ill", "whole groups by"),
        ("own_split_repeats_across_worlds", None, "that the test repeats"),
    ],
)
def test_coin_flips_score_at_chance(fault, empty_graph, cli, name, target, said):
    fault(name)
    data = empty_graph.load(".", name="flips", target=target)
    split, scores = scores_of(cli, "flips")
    assert said in split
    assert scores["auc_roc"] < 0.68
    assert empty_graph.run(data, iterations=0, folds=2, trees=1).split == split


@pytest.mark.slow
def test_later_rows_are_tested_on_the_latest(fault, empty_graph, cli):
    fault("dated_examples_split_at_random")
    empty_graph.load(".", name="days", target="days.price")
    split, forward = scores_of(cli, "days")
    assert "latest by" in split
    split, mixed = scores_of(cli, "days", "--split", "random")
    assert "random" in split
    assert forward["r2"] < 0.3 < 0.9 < mixed["r2"]


def test_the_latest_can_be_asked_for():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(50), "rank": random.permutation(50) + 0.5})
    data = gs.from_tables({"runs": rows.assign(won=random.random(50) < 0.5)}, target="runs.won")
    (split,) = make_splits(data, latest="rank")
    ranks = rows["rank"].to_numpy()[data.examples()[0].iloc[:, 0].astype(int)]
    assert ranks[split.train].max() < ranks[split.test].min()


@pytest.mark.parametrize("classes", [["yes", "no"], ["a", "b", "c"]])
def test_an_export_holds_out_the_test_of_a_run(tmp_path, classes):
    labels = np.resize(classes, 30)
    pots = pd.DataFrame({"id": [f"p{n}" for n in range(30)], "size": range(30), "kind": labels})
    data = gs.from_tables({"pots": pots}, target="pots.kind")
    folder = gs.export(data, tmp_path / "out")

    def named(part):
        lines = [(folder / part / f"{part}_{r}.txt").read_text().split() for r in ("pos", "neg")]
        return {word.partition("(")[2].strip(",).").split(",")[0] for w in lines for word in w}

    tested = set(data.examples()[0].iloc[make_splits(data)[0].test, 0])
    assert named("test") - {""} == tested
    assert named("train") - {""} == set(pots["id"]) - tested
    assert gs.read(folder) == data


def test_the_command_and_srlearn_get_a_test_of_their_own(fault, empty_graph, cli):
    fault("export_tests_on_training_examples")
    data = empty_graph.load(".", name="pots", target="pots.cracked")
    assert cli("export", "pots", "out").status == 0
    train, test, _ = gs.to_srlearn(data)
    assert test.pos == Path("out/test/test_pos.txt").read_text().splitlines()
    assert len(test.pos + test.neg) == 120
    assert not {*test.pos, *test.neg} & {*train.pos, *train.neg}


@pytest.mark.slow
def test_training_scores_do_not_pass_for_results(fault, empty_graph, cli):
    fault("training_scores_shown_as_results")
    empty_graph.load(".", name="pots", target="pots.cracked")
    run = empty_graph.run("pots", iterations=0)
    listed = empty_graph.rules("pots", top=None).table.dropna(subset="precision")
    assert np.average(listed["precision"], weights=listed["support"]) < 0.62
    for _ in range(2):
        assert cli("predict", "pots", "--all", "--out", "all.csv").status == 0
    written = pd.read_csv("all.csv", dtype={0: str})
    both = written.merge(run.predictions, on=written.columns[0], suffixes=("", "_run"))
    assert len(both) == 300
    assert both["probability"].to_numpy() == pytest.approx(both["probability_run"].to_numpy())
    assert list(both["role"] == "out_of_fold") == list(both["role_run"] == "out_of_fold")
    assert roc_auc_score(both["label"] == run.positive, both["probability"]) < 0.62


def test_an_estimator_marks_what_it_learned_from(fault):
    fault("training_scores_shown_as_results")
    data = gs.read(".", target="pots.cracked")
    X, y = data.examples()
    part = gs.RDNBoostClassifier(data).fit(X[:200], y[:200])
    assert gs.predict(part, all_examples=True).attrs["learned_from"] == 200
    assert part.rules().table["support"].max() <= 100
    assert gs.RDNBoostClassifier(data).fit(X, y).rules().table["precision"].isna().all()


def test_patients_who_share_a_measurement_by_chance_stay_apart():
    random, patient = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    patients = pd.DataFrame(random.normal(size=(60, 40)).round(2)).add_prefix("reading_")
    patients.insert(0, "id", [f"p{number}" for number in range(60)])
    visits = pd.DataFrame({"id": range(300), "patient_id": patients["id"].to_numpy()[patient]})
    visits["ill"] = pd.Series((random.random(60) < 0.5)[patient]).where(patient < 45)
    data = gs.from_tables({"patients": patients, "visits": visits}, target="visits.ill")
    assert "of 45 whole groups by patient_id" in make_splits(data)[0].name
