import json
from pathlib import Path

import numpy as np
import pytest
from learn_cases import noisy_illness, people

import graphstack as gs

RELEASED = Path(__file__).parents[2] / "learn" / "format_1"
KINDS = {
    "binary": (gs.RDNBoostClassifier, "binary", {"class_weight": {True: 2}}),
    "advised": (gs.RDNBoostClassifier, "binary", {"advice": ["ill(P) :- smokes(P)."]}),
    "classes": (gs.RDNBoostClassifier, "classes", {}),
    "regression": (gs.RDNBoostRegressor, "number", {"loss": "huber"}),
    "mln_trees": (gs.MLNBoostClassifier, "binary", {"cost_false_negative": 1.0}),
    "mln_clauses": (gs.MLNBoostClassifier, "binary", {"form": "clauses"}),
}


def fitted(name):
    def label(world, random):
        ill = noisy_illness(world, random)
        amounts = world.smoking_friends + world.age / 30
        return {"binary": ill, "classes": np.where(ill, "ill", world.town), "number": amounts}[kind]

    estimator, kind, settings = KINDS[name]
    data = people(120, label, kind=kind)
    return estimator(data, n_estimators=2, max_depth=2, **settings).fit(*data.examples())


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("name", KINDS)
def test_a_saved_model_is_the_same_model(name, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "model.json")
    loaded, X = gs.load_model(tmp_path / "model.json", model.data), model.data.examples()[0]
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    assert loaded.ensemble_ == model.ensemble_
    assert loaded.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("name", KINDS)
def test_files_of_format_1_open_and_predict_as_they_did(name):
    data = gs.read(RELEASED / "people")
    model, X = gs.load_model(RELEASED / f"{name}.json", data), data.examples()[0]
    expected = json.loads((RELEASED / "predictions.json").read_text())[name]
    assert outputs(model, X[:12]) == pytest.approx(np.array(expected), abs=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 3', "newer format version 3"),
        ('"graphstack model"', '"other"', "not a graphstack model"),
        ("RDNBoostClassifier", "Other", "damaged"),
        ('"logistic"', '"identity"', "do not agree"),
        ('"value": ', '"value": NaN, "x": ', "damaged"),
        ('"max_depth"', '"depth"', "damaged"),
        ('"trees"', '"bushes"', "damaged"),
        ("}}", "", "cut short"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(old, new, message, tmp_path):
    model, path = fitted("binary"), tmp_path / "model.json"
    model.save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(gs.GraphstackError, match=message):
        gs.load_model(path, model.data)


def test_a_failed_save_says_why_and_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(gs.GraphstackError, match=r"Cannot write .* it is a folder"):
        fitted("binary").save(tmp_path / "taken")
    assert [each.name for each in tmp_path.iterdir()] == ["taken"]
