"""Scores as a table, from models and from their files."""

import csv
import json
import subprocess
import sys

import pandas as pd
import pytest
from report_cases import FORMULA, KINDS, awkward, fitted, model_of, outputs
from stack_data import town

import graphstack as gs


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_and_its_file(kind, tmp_path):
    model = model_of(kind)
    table = gs.predict(model, all_examples=True)
    X = table.iloc[:, : list(table).index("value")]
    assert list(table["value"]) == list(model.predict(X))
    model.save(tmp_path / "model.json")
    again = gs.load_model(tmp_path / "model.json", model.data)
    pd.testing.assert_frame_equal(gs.predict(again, all_examples=True), table, check_exact=True)
    assert again.to_cypher() == model.to_cypher()


def test_by_default_those_with_no_label_and_it_says_how():
    model = model_of("stacked")
    table = gs.predict(model)
    assert list(table["person"]) == list(model.data.unlabelled()["person"])
    assert (table.filter(like="probability_") == outputs(model, table[["person"]])).all(axis=None)
    assert table.attrs["levels"] == [
        {"level": 2, "uses_labels": True, "examples": 9, "learned_from": 49, "voting_labels": 49}
    ]


def test_another_datasets_labels_vote():
    other = town(50, kind="classes", camps=3, seed=5)
    table = gs.predict(model_of("stacked"), data=other)
    assert len(table) == 5
    assert table.attrs["levels"][0]["voting_labels"] == 45


def test_nothing_to_predict_is_no_error():
    table = gs.predict(model_of("binary"))
    assert table.empty and list(table) == ["person", "value", "probability", "level"]


def test_a_schema_that_does_not_fit_names_the_predicates():
    model = model_of("binary")
    with pytest.raises(gs.GraphstackError, match="lacks smokes/1"):
        gs.predict(model, data=model.data.without("smokes"))


def test_files_keep_names_as_text(tmp_path):
    model = fitted(gs.RDNBoostClassifier(awkward(), n_estimators=2))
    table = gs.predict(model, out=tmp_path / "scores.parquet")
    assert pd.read_parquet(tmp_path / "scores.parquet").to_dict() == table.to_dict()
    gs.predict(model, out=tmp_path / "scores.csv")
    with (tmp_path / "scores.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert f"'{FORMULA}" in cells
    assert not any(cell.startswith("=") for cell in cells)
    with pytest.raises(gs.GraphstackError, match=r"\.xlsx or \.parquet"):
        gs.predict(model, out=tmp_path / "scores.ods")


@pytest.mark.slow
def test_a_stacked_file_predicts_the_same_in_a_new_process_with_no_server(tmp_path):
    folder = gs.export(town(60), tmp_path / "facts")
    model = fitted(
        gs.StackedClassifier(
            gs.RDNBoostClassifier(gs.read(folder), n_estimators=2),
            templates="adjacent",
            iterations=1,
            folds=2,
        )
    )
    model.save(tmp_path / "model.json")
    command = ["predict", tmp_path / "model.json", "--dataset", folder, "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "graphstack", *command], capture_output=True, check=True
    )
    expected = gs.predict(model).to_dict("records")
    assert json.loads(done.stdout)["predictions"] == expected != []
