"""The commands that read, explain and use a run's model."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from report_cases import MARKUP, SCRIPT, awkward


@pytest.fixture(scope="module")
def run(graph):
    data = awkward()._sharing_facts(name="awkward_commands")
    return graph.run(data, templates=["adjacent"], iterations=1, folds=2, trees=2, max_depth=2)


def test_rules(cli, run):
    assert SCRIPT in cli("rules", run.id).stdout
    assert cli("rules", run.dataset, "--json").json["rules"][0]["text"] == run.model.rules()[0].text
    assert cli("rules", run.id, "--format", "dot", "--json").json["text"].startswith("digraph")


def test_explain_links_to_the_subgraph(cli, graph, run):
    entity = f"{MARKUP}4"
    assert entity in cli("explain", run.id, entity).stdout
    found = cli("explain", run.id, entity, "--json").json
    assert parse_qs(urlsplit(found["link"]).query)["arg"] == [found["query"]]
    voters = {voter["ids"][0] for vote in found["votes"] for voter in vote["voters"]}
    assert {entity} < {entity, *voters} <= {node["id"] for node in graph.query(found["query"])["n"]}


def test_predict_says_which_level_and_agrees_with_the_run(cli, run):
    outcome = cli("predict", run.id, "--json")
    assert "with level 2, which was learned from 33 labels" in outcome.stderr
    expected = run.predictions.query("role == 'unlabelled'")["probability"]
    assert [each["probability"] for each in outcome.json["predictions"]] == pytest.approx(
        list(expected)
    )
    assert f"{MARKUP}4" in cli("predict", run.id, f"{MARKUP}4").stdout


def test_predict_into_the_graph_renews_only_what_it_scored(cli, graph, run):
    query = "MATCH (p:GsPrediction {run: $run})-[:HAS_ARGUMENT]->(e) RETURN e.id, p.value"
    assert cli("predict", run.id, "--all", "--write").status == 0
    assert len(graph.query(query, run=run.id)) == 60
    assert cli("predict", run.id, "--write").status == 0
    stored = graph.query(query, run=run.id).to_numpy().tolist()
    assert sorted(stored) == sorted(
        graph.predict(run, all_examples=True).iloc[:, :2].to_numpy().tolist()
    )


def test_cypher_and_report_write_files(cli, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    statements = cli("cypher", run.id, "--out", "score.cypher", "--json").json["statements"]
    assert (tmp_path / "score.cypher").read_text("utf-8") == ";\n\n".join(statements) + ";\n"
    path = cli("report", run.id, "--json").json["path"]
    assert (tmp_path / path).read_text("utf-8").startswith("<!DOCTYPE html>")


def test_a_model_file_whole_truncated_and_newer(cli, run, tmp_path):
    path = tmp_path / "model.json"
    run.model.save(path)
    assert cli("predict", path, "--json").json == cli("predict", run.id, "--json").json
    text = path.read_text("utf-8")
    newer = json.dumps({**json.loads(text), "format_version": 99})
    for content, message in [(text[:-50], "cut short"), (newer, "Upgrade graphstack")]:
        path.write_text(content, "utf-8")
        outcome = cli("predict", path)
        assert outcome.status == 2 and message in outcome.stderr
