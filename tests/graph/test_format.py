"""What each format stored opens for ever; what a newer format stored is refused and left alone.

scripts/pin_stored_format.py wrote format_1/ and format_2/. They are put back here by plain Cypher.
"""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from graph.support import census, contents, ring

HERE = Path(__file__).parent
QUICK = ["-K", 0, "--trees", 1]
script = SimpleNamespace(**runpy.run_path(HERE.parents[1] / "scripts/pin_stored_format.py"))


@pytest.fixture(params=["format_1", "format_2"])
def folder(request):
    return HERE / request.param


@pytest.fixture
def pinned(folder):
    return json.loads((folder / "expected.json").read_bytes())


@pytest.fixture
def restored(empty_graph, folder):
    lines = (folder / "nodes.jsonl").read_bytes().splitlines()
    empty_graph.query(
        """
        UNWIND $nodes AS row
        CREATE (node) SET node = row.properties, node:$(row.labels)
        WITH collect(node) AS made
        UNWIND range(0, size(made) - 1) AS place
        UNWIND $nodes[place].links AS link
        WITH made[place] AS start, made[link[1]] AS end, link
        CREATE (start)-[created:$(link[0])]->(end) SET created = link[2]
        """,
        nodes=[json.loads(line, object_hook=script.untagged) for line in lines],
    )
    return empty_graph


def test_datasets_come_back(restored, pinned):
    assert list(restored.datasets()["name"]) == sorted(pinned["datasets"])
    for name, expected in pinned["datasets"].items():
        found = script.describe_dataset(restored.dataset(name))
        assert json.loads(json.dumps(found)) == expected


def test_runs_come_back_and_their_models_predict_the_same(restored, pinned):
    assert sorted(restored.runs()["run"]) == sorted(pinned["runs"])
    for name, expected in pinned["runs"].items():
        found = script.describe_run(restored.get_run(name))
        for level, stored in zip(found["levels"], expected["levels"], strict=True):
            assert level.items() >= stored.items()
        for column, values in expected["predictions"].items():
            assert found["predictions"][column] == pytest.approx(values, abs=1e-12)
        assert np.array(found["outputs"]) == pytest.approx(np.array(expected["outputs"]), abs=1e-9)


@pytest.mark.slow
def test_they_can_be_explained_exported_run_again_and_dropped(restored, pinned, cli, tmp_path):
    run = restored.runs("kept classes")["run"][0]
    outcomes = [
        cli("explain", run, "p1"),
        cli("export", "kept classes", tmp_path / "out", "--run", run),
        cli("run", "kept classes", *QUICK),
        *(cli("drop", name, "--yes") for name in pinned["datasets"]),
    ]
    assert [each.stderr for each in outcomes if each.status or "Warning" in each.stderr] == []
    assert not census(restored)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "commands"),
    [
        ("GsLoad", [["run", "ring"], ["export", "ring", "out"], ["drop", "ring", "--yes"]]),
        ("GsLoad", [["load", "cora", "--name", "ring", "--replace"], ["rules", "ring"]]),
        ("GsRun", [["rules", "ring"], ["predict", "ring"], ["drop", "ring", "--yes"]]),
    ],
)
def test_a_newer_format_is_refused(empty_graph, cli, tmp_path, monkeypatch, label, commands):
    monkeypatch.chdir(tmp_path)
    empty_graph.run(ring(), iterations=0, trees=1)
    empty_graph.query(f"MATCH (n:{label}) SET n.format_version = 3")
    before = contents(empty_graph)
    for command in commands:
        outcome = cli(*command)
        assert (outcome.status, "format 3, by a newer graphstack" in outcome.stderr) == (2, True)
    assert contents(empty_graph) == before


def test_an_unfinished_load_of_a_newer_format_is_not_cleared(empty_graph):
    empty_graph.query(
        "CREATE (:GsLoad {load: 'x', name: 'later', format_version: 3}), (:GsEntity {load: 'x'})"
    )
    before = contents(empty_graph)
    empty_graph.load(ring())
    empty_graph.drop("ring")
    assert contents(empty_graph) == before
