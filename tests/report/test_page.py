"""The report and the notebook displays, in Chromium."""

import re

import pytest
from report_cases import FORMULA, SCRIPT, awkward, model_of
from stack_data import friendships, town

import graphstack as gs

SMALL = {"templates": ["adjacent"], "iterations": 1, "folds": 2, "trees": 2, "max_depth": 2}
SECTIONS = ["Scores by level", "What stacking changed", "Top rules", "Explained predictions"]


def show(page, path):
    """Open the file at a phone's width. It must ask for nothing, run nothing and fit."""
    events = []
    page.on(
        "request", lambda each: each.url.startswith(("data:", "file:")) or events.append(each.url)
    )
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("script").count() == 0
    assert events == []
    return page.inner_text("body")


@pytest.fixture(scope="module")
def run(graph):
    return graph.run(awkward()._sharing_facts(name="awkward_page"), **SMALL)


def test_a_runs_report_with_awkward_names(graph, run, page, tmp_path):
    graph.report(run.id, out=tmp_path / "report.html")
    text = show(page, tmp_path / "report.html")
    assert page.locator("h2").all_inner_texts()[:4] == SECTIONS
    assert SCRIPT in text and FORMULA in text and "Predicting $x$" in text
    assert f"{run.scores['accuracy'].iloc[-1]:.3f}" in page.inner_text(".lead")
    assert page.locator(".plots h3").all_inner_texts() == [
        "ROC",
        "Precision and recall",
        "Calibration",
    ]
    assert page.locator("svg.subgraph").count() == page.locator(".card").count() > 0
    tested = run.predictions.query("role == 'test'")
    counts = [*map(int, page.locator(".confusion td").all_inner_texts())]
    assert sum(counts) == len(tested)
    assert counts[0] + counts[3] == (tested["label"] == tested["value"]).sum()


def test_reports_of_a_regression_of_links_and_of_an_experiment(graph, page, tmp_path):
    sources = {
        "Predicted against true": graph.run(town(60, kind="number", name="page_number"), **SMALL),
        "examples, average precision (AUC-PR) is": graph.run(
            friendships(10, name="page_links"), iterations=0, trees=2
        ),
        "Scores by setting": gs.experiment(
            awkward(), templates=["adjacent"], trees=2, folds=2, repeats=2, n_jobs=1
        ),
    }
    for expected, source in sources.items():
        graph.report(source, out=tmp_path / "report.html")
        assert expected in show(page, tmp_path / "report.html")


def test_a_report_defines_its_terms_and_its_drawings_can_be_read(graph, run, page, tmp_path):
    graph.report(run, out=tmp_path / "report.html")
    show(page, tmp_path / "report.html")
    assert {"Stacking", "level", "K", "J"} <= set(page.locator(".terms b").all_inner_texts())
    voters = page.locator("svg.subgraph > g", has_text=re.compile("predicted|labelled"))
    assert voters.count() and all("weight 1 in" in each for each in voters.all_text_contents())
    legends = page.locator("svg.subgraph .legend").all_text_contents()
    assert len(legends) == page.locator(".card").count()
    assert all("the example explained" in each for each in legends)
    assert any("a voter" in each for each in legends)


def test_an_experiments_gain_and_interval_come_first_and_are_in_view(graph, page, tmp_path):
    data = town(60, agreement=0.6)
    found = gs.experiment(data, templates="adjacent", trees=2, iterations=1, repeats=2, n_jobs=1)
    graph.report(found, out=tmp_path / "report.html")
    show(page, tmp_path / "report.html")
    best, lead = found.summary.loc[found.summary["gain"].idxmax()], page.inner_text(".lead")
    assert f"{best['gain']:+z.3f} (95% interval {best['gain_low']:+z.3f} to" in lead
    assert "2 splits are too few to tell" in lead
    assert {"K", "J"} <= set(page.locator(".terms b").all_inner_texts())
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 900})
        for name in ("Gain", "95% interval", "P"):
            box = page.get_by_role(
                "columnheader", name=re.compile(f"^{name}$", re.I)
            ).bounding_box()
            assert box["x"] + box["width"] <= width and box["y"] < 900


def test_notebook_displays(graph, run, page, tmp_path):
    example = run.data.unlabelled().iloc[0]
    things = [run, run.data, graph.rules(run), graph.explain(run, example)]
    parts = [run.model._repr_mimebundle_()["text/html"], *(e._repr_html_() for e in things)]
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{"".join(parts)}', "utf-8")
    text = show(page, tmp_path / "notebook.html")
    for expected in [
        "Most important quantities",
        f"Run {run.id}",
        "Dataset awkward_page",
        example.iloc[0],
    ]:
        assert expected in text


def test_an_unfitted_model_shows_its_settings():
    shown = gs.RDNBoostClassifier(model_of("binary").data, max_depth=7)._repr_mimebundle_()
    assert "max_depth=7" in shown["text/plain"]


def test_a_model_file_has_no_report(graph):
    with pytest.raises(gs.GraphstackError, match="needs test scores"):
        graph.report("model.json")
