"""What a report says first, and which predictions it explains."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import root_mean_squared_error
from stack_data import town

import graphstack as gs
from graphstack.report.findings import Findings
from graphstack.report.headline import Headline

PLAIN = {"iterations": 0, "trees": 3, "folds": 2}


def patients(share, size=300):
    random = np.random.default_rng(0)
    age = random.normal(size=size).round(2)
    risk = age + random.normal(size=size)
    ill = risk > np.quantile(risk, 1 - share)
    people = pd.DataFrame({"id": range(size), "age": age, "ill": ill})
    return gs.from_tables({"people": people}, target="people.ill")


def labels(run, role):
    return np.array(run.predictions.query(f"role == '{role}'")["label"].tolist())


def test_balanced_classes_lead_with_accuracy_beside_the_commonest_class():
    run = gs.run(town(90, kind="classes", camps=3), **PLAIN)
    taught, tested = labels(run, "out_of_fold"), labels(run, "test")
    dummy = DummyClassifier().fit(taught, taught)
    assert (
        f"accuracy is {run.scores['accuracy'].item():.3f}, against "
        f"{dummy.score(tested, tested):.3f} for always predicting {dummy.predict(tested)[0]}."
    ) in Headline(run).sentences()


@pytest.mark.parametrize(
    ("share", "measure", "tile"), [(0.05, "auc_pr", "AUC-PR"), (0.95, "auc_roc", "AUC-ROC")]
)
def test_a_rare_class_is_not_led_by_accuracy(share, measure, tile):
    run = gs.run(patients(share), **PLAIN)
    headline, tested = Headline(run), run.predictions.query("role == 'test'")
    rare = tested[tested["label"] == (share < 0.5)]
    said = headline.sentences()
    assert "accuracy" not in said and headline.tiles()[0].name == tile
    assert f"{run.scores[measure].item():.3f}, against {0.05 if share < 0.5 else 0.5:.3f}" in said
    assert f"finds {(rare['label'] == rare['value']).sum()} of the {len(rare)} cases" in said


def test_a_regression_leads_with_its_error_beside_that_of_the_training_mean():
    run = gs.run(town(60, kind="number"), **PLAIN)
    taught, tested = labels(run, "out_of_fold"), labels(run, "test")
    error = root_mean_squared_error(tested, DummyRegressor().fit(taught, taught).predict(tested))
    assert (
        f"against {error:.3f} for always predicting the training mean" in Headline(run).sentences()
    )


def test_a_model_that_does_not_beat_the_baseline_is_said_not_to():
    run = gs.run(patients(0.2), iterations=0, trees=1, learning_rate=0.01)
    assert "no better than that" in Headline(run).sentences()


@pytest.mark.parametrize(
    "stacking", [{"iterations": 0}, {"iterations": 1, "templates": "adjacent"}]
)
def test_after_a_refit_each_title_is_true_of_the_model_that_is_explained(stacking):
    data = town(80, agreement=0.6) if stacking["iterations"] else patients(0.4)
    run = gs.run(data, refit=True, trees=4, folds=2, min_samples_leaf=1, **stacking)
    tested = run.predictions.query("role == 'test'")
    chances = run.model.predict_proba(tested.iloc[:, :1])
    wrong = run.model.predict(tested.iloc[:, :1]) != tested["label"].to_numpy()
    assert (wrong != (tested["value"] != tested["label"])).any()  # so the two models differ

    explained = Findings(run).telling_explanations()
    mistake = explained.pop("The most confident mistake")
    assert mistake.prediction != mistake.label
    chance = mistake.probability if mistake.prediction else 1 - mistake.probability
    assert chance == pytest.approx(chances[wrong].max())
    assert all(each.prediction == each.label for each in explained.values()) and explained


@pytest.mark.parametrize("out", [["--out", "absent/report.html"], ["--out", "mine.html"], []])
def test_out_is_checked_before_the_work(graph, cli, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = graph.run(town(20, name="unreported"), iterations=0, trees=1)
    for name in ("mine.html", f"{run.id}.html"):
        (tmp_path / name).write_text("my own page")
    monkeypatch.setattr("graphstack.report.page._of_run", None)
    if out:
        monkeypatch.setattr("graphstack.api.graph.open_connection", None)
    outcome = cli("report", run.id, *out)
    assert outcome.status != 0 and "Choose another" in outcome.stderr
