"""The server's password reaches no output, log, child process or written file."""

import logging
import pickle
import subprocess

import pandas as pd
import pytest

import graphstack as gs

pytestmark = pytest.mark.slow


def test_a_whole_job_shows_the_password_nowhere(
    empty_graph, neo4j, cli, caplog, tmp_path, monkeypatch
):
    children, launch = [], subprocess.Popen.__init__

    def watched(self, arguments, **options):
        children.append((arguments, options.get("env")))
        launch(self, arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", watched)
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.DEBUG, "neo4j")
    people = pd.DataFrame({"id": range(30), "smokes": [True, False] * 15})
    people["ill"] = people["smokes"] ^ (people["id"] % 7 == 0)
    empty_graph.load(gs.from_tables({"people": people}, target="people.ill"), name="club")
    outcomes = [
        cli("run", "club", "--engine", "srlearn", "-K", 0, "--trees", 1),
        cli("report", "club", "--out", "report.html"),
        cli("cypher", "club", "--out", "score.cypher"),
        cli("export", "club", "facts"),
        cli("browse", "--no-open"),
    ]
    assert [each.stderr for each in outcomes if each.status] == []
    run = empty_graph.get_run(empty_graph.runs()["run"][0])
    run.model.save("model.json")
    files = [each.read_bytes() for each in tmp_path.rglob("*.*")]
    seen = [outcomes, caplog.text, children, files, pickle.dumps([empty_graph, run.model])]
    assert neo4j.password not in repr(seen)
    jars = [variables for arguments, variables in children if "-jar" in arguments]
    assert jars
    assert None not in jars  # which would pass on ours, with NEO4J_PASSWORD
