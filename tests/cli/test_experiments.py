import csv
import subprocess
import sys

import pytest
from stack_data import town

import graphstack as gs

SMALL = ["--template", "adjacent", "-K", "1", "-J", "2", "--node-size", "1", "--jobs", "1"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHSTACK_CACHE", str(tmp_path / "cache"))
    gs.export(town(300, agreement=0.7), tmp_path / "town")
    return tmp_path / "town"


def test_diagnose_prints_a_verdict(cli, folder):
    assert "Verdict: helps." in cli("diagnose", folder, "--trees", 3).stdout
    found = cli("diagnose", folder, "--trees", 3, "--exclude", "knows", "--json").json
    assert (found["verdict"], found["templates"]) == ("no voters", [])


@pytest.mark.slow
def test_a_stored_dataset_is_found_by_its_name(cli, graph):
    graph.load(town(300, agreement=0.7, name="diagnosed_town"), replace=True)
    found = cli("diagnose", "diagnosed_town", "--trees", 3, "--json").json
    assert found["verdict"] == "helps"
    assert "Did you mean 'diagnosed_town'" in cli("experiment", "diagnosed_twon").stderr


@pytest.mark.slow
def test_experiment_prints_each_format_and_writes_files(cli, folder, tmp_path):
    command = ["experiment", folder, *SMALL, "--paper", "--trees", "2,3", "--repeats", 2]
    outcome = cli(*command, "--out", tmp_path / "results")
    assert outcome.stdout == (tmp_path / "results" / "experiment.md").read_text("utf-8")
    assert "Finished part 4 of 4" in outcome.stderr
    rows = list(csv.DictReader(cli(*command, "--format", "csv").stdout.splitlines()))
    summary = cli(*command, "--json").json["summary"]
    assert [row["trees"] for row in rows] == ["2", "2", "3", "3"]
    assert [float(row["f1"]) for row in rows] == pytest.approx([row["f1"] for row in summary])
    assert cli(*command, "--format", "LaTeX").stdout.endswith("\\end{table}\n")


@pytest.mark.slow
def test_a_killed_experiment_goes_on_to_the_same_table(cli, folder):
    command = ["experiment", str(folder), *SMALL, "--trees", "2", "--repeats", "8"]
    program = [sys.executable, "-m", "graphstack", *command]
    with subprocess.Popen(program, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Finished part 2 "))
        process.kill()
    resumed, fresh = cli(*command), cli(*command)
    assert "Resuming" in resumed.stderr
    assert "Resuming" not in fresh.stderr
    assert resumed.stdout == fresh.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--trees", "2;3"], "whole numbers with commas"),
        (["--format", "pdf"], "Unknown format"),
        (["--metric", "acuracy"], "Did you mean 'accuracy'"),
        (["--test-size", "40"], "between 0 and 1"),
    ],
)
def test_a_mistake_is_one_message(cli, folder, arguments, message):
    outcome = cli("experiment", folder, *arguments)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr
