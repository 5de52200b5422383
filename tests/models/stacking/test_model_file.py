import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from stack_data import friendships, halves, stack, town

import graphstack as gs

FORMAT_1 = Path(__file__).parents[2] / "stack" / "format_1"
MODELS = {
    "classes": lambda: stack(town(kind="classes", camps=3), iterations=2),
    "paper": lambda: stack(town(), variant="paper", templates=["adjacent", "hlfl"]),
    "numbers": lambda: stack(town(kind="number")),
    "pairs": lambda: stack(friendships(12), templates="shared"),
    "unstacked": lambda: stack(town(), iterations=0),
    "plain": lambda: stack(town()).estimator,
}
READ_AND_PREDICT = """
import json, sys
import graphstack as gs
found = []
for folder in sys.argv[1:]:
    data = gs.read(folder + "/data")
    model = gs.load_model(folder + "/model.json", data)
    found.append(getattr(model, "predict_proba", model.predict)(data.examples()[0]).tolist())
print(json.dumps(found))
"""


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.fixture
def saved(tmp_path):
    data = town()
    stack(data).fit(*halves(data)[:2]).save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.slow
def test_a_saved_model_predicts_exactly_the_same_in_a_new_process(tmp_path):
    expected = []
    for name, make in MODELS.items():
        model = make()
        model.fit(*halves(model.data)[:2])
        gs.export(model.data, tmp_path / name / "data")
        model.save(tmp_path / name / "model.json")
        expected.append(outputs(model, model.data.examples()[0]).tolist())
    command = [sys.executable, "-c", READ_AND_PREDICT, *(tmp_path / name for name in MODELS)]
    assert (
        json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout) == expected
    )


@pytest.mark.parametrize("name", ["default", "paper", "regression"])
def test_format_1_still_opens(name):
    data = gs.read(FORMAT_1 / ("number" if name == "regression" else "classes"))
    expected = json.loads((FORMAT_1 / "predictions.json").read_text())[name]
    model = gs.load_model(FORMAT_1 / f"{name}.json", data)
    assert len(model.levels_) > 1
    assert outputs(model, data.unlabelled()) == pytest.approx(np.array(expected), abs=1e-12)


def test_a_loaded_model_learns_the_same_again(saved):
    data = town()
    X, y, asked, _ = halves(data)
    model = gs.load_model(saved, data)
    assert np.array_equal(clone(model).fit(X, y).predict_proba(asked), model.predict_proba(asked))


def test_training_labels_do_not_vote_for_strangers_with_the_same_ids(saved):
    other = town(seed=1)
    model, X = gs.load_model(saved, other), other.examples()[0]
    assert np.array_equal(model.predict_proba(X), model.predict_proba(X, level=1))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format_version"], 3, "newer format"),
        (["levels"], [], "damaged"),
        (["levels", 1, "source"], 1, "damaged"),
        (["levels", 1, "base_rate"], [], "damaged"),
        (["levels", 1, "predicates", 1, "column"], 2, "damaged"),
        (["levels", 1, "predicates", 1, "template"], None, "damaged"),
        (["origin", "labels"], [1], "damaged"),
        (["origin", "mask", "taught"], 1, "damaged"),
        (["estimator"], "StackedRegressor", "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(saved, path, value, message):
    part = document = json.loads(saved.read_text())
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = value
    saved.write_text(json.dumps(document))
    with pytest.raises(gs.GraphstackError, match=message):
        gs.load_model(saved, town())


def test_a_cut_file_and_a_dataset_that_does_not_fit_are_refused(saved):
    with pytest.raises(gs.GraphstackError, match="lacks knows/2"):
        gs.load_model(saved, town().without("knows"))
    saved.write_text(saved.read_text()[:-50])
    with pytest.raises(gs.GraphstackError, match="cut short"):
        gs.load_model(saved, town())
