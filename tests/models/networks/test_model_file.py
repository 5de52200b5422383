import json
from pathlib import Path

import numpy as np
import pytest
from network_data import households, labels_of, network
from sklearn.base import clone
from stack_data import friendships, halves

import graphstack as gs

FORMAT_1 = Path(__file__).parents[2] / "stack" / "format_1" / "network"


@pytest.fixture(scope="module")
def fitted():
    data = households(camps=3)
    return network(data, templates="adjacent").fit(*labels_of(data, "camp", "ill", "clue"))


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "network.json")
    return tmp_path / "network.json"


def test_a_loaded_network_predicts_reads_and_learns_the_same(fitted, saved):
    data = households(camps=3)
    model, asked = gs.load_model(saved, data), data.unlabelled()
    again = clone(model).fit(*labels_of(data, *model.targets_))
    for target in fitted.targets_:
        expected = fitted.predict_proba(asked, target=target)
        assert np.array_equal(model.predict_proba(asked, target=target), expected)
        assert np.array_equal(again.predict_proba(asked, target=target), expected)
    assert str(model.rules(target="ill")) == str(fitted.rules(target="ill"))


def test_a_network_of_pairs_is_saved(tmp_path):
    X, y, asked, _ = halves(friendships(12))
    model = network(friendships(12)).fit(X, y)
    model.save(tmp_path / "pairs.json")
    loaded = gs.load_model(tmp_path / "pairs.json", friendships(12))
    assert np.array_equal(loaded.predict_proba(asked[:9]), model.predict_proba(asked[:9]))


def test_format_1_still_opens():
    data = gs.read(FORMAT_1 / "households")
    model = gs.load_model(FORMAT_1 / "model.json", data)
    expected = json.loads((FORMAT_1 / "predictions.json").read_text())
    assert model.targets_ == list(expected)
    for target, marginals in expected.items():
        found = model.predict_proba(data.unlabelled(), target=target)
        assert found == pytest.approx(np.array(marginals), abs=1e-4)


def test_commands_take_the_file(fitted, saved, graph, cli, tmp_path):
    gs.export(fitted.data, tmp_path / "data")
    facts = ["--dataset", tmp_path / "data"]
    assert cli("rules", saved, *facts).stdout.strip() == str(fitted.rules()).strip()
    assert "p199" in cli("explain", saved, "p199", *facts).stdout
    assert cli("predict", saved, *facts, "--out", tmp_path / "scores.csv").status == 0
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 5
    assert "predicts by sampling" in cli("cypher", saved, *facts).stderr


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["conditionals"], []),
        (["seed"], -1),
        (["conditionals", 0, "base_rate"], [0.5, 0.5]),
        (["conditionals", 0, "base_rate"], [2, -0.5, -0.5]),
        (["conditionals", 0, "shares", 0, 1], 99),
        (["conditionals", 0, "shares", 0, 2], 3),
        (["conditionals", 0, "dependencies", 0, "source"], 3),
        (["conditionals", 0, "dependencies", 0, "template"], None),
        (["conditionals", 0, "dependencies", 0, "smoothing"], 0),
        (["conditionals", 0, "dependencies", 1, "shared"], [[0, 1]]),
        (["conditionals", 0, "origin", "labels"], [1]),
        (["conditionals", 0, "origin", "mask", "of_all"], "x"),
    ],
)
def test_a_damaged_file_is_refused(fitted, saved, path, value):
    part = document = json.loads(saved.read_text())
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = value
    saved.write_text(json.dumps(document))
    with pytest.raises(gs.GraphstackError, match="damaged"):
        gs.load_model(saved, fitted.data)
