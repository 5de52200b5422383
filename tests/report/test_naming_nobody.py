"""Files that are made to be passed on hold no example's id, unless that is asked for."""

from pathlib import Path

import pytest


@pytest.mark.slow
def test_scripts_reports_and_model_files_name_nobody(fault, empty_graph, cli):
    fault("shared_files_hold_labels")
    assert cli("load", "clinic", "--target", "people.ill").status == 0
    run = empty_graph.run("clinic", templates=None, iterations=1, folds=2, trees=3)
    assert run.scores["uses_labels"].iloc[-1]
    run.model.save("model.json")
    assert cli("cypher", "clinic", "--out", "score.cypher").status == 0
    printed = cli("report", "clinic", "--out", "report.html", "--json").stdout
    texts = [Path(name).read_text() for name in ("model.json", "score.cypher", "report.html")]
    assert not [text[:40] for text in (*texts, printed) if "example.org" in text or "%40" in text]
    assert "people #1" in texts[2]

    assert cli("report", "clinic", "--out", "report.html", "--with-ids").status == 0
    assert "@example.org" in Path("report.html").read_text()
