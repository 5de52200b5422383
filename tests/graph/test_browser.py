"""The queries of cypher/browser/, on the server and in Neo4j Browser itself."""

from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from stack_data import friendships, town

from graphstack.graph.browser import browser_address, browser_query, query_names
from graphstack.graph.cypher import load_query

SMALL = {"trees": 2, "iterations": 1, "folds": 2}


@pytest.fixture(scope="module")
def run(graph):
    data = town(60, kind="classes", agreement=0.6, name="pictured town")
    return graph.run(data, templates=["adjacent", "depth:2", "hlfl"], **SMALL)


def ask(graph, name, run, entity=None):
    return graph.query(browser_query(name, run.id, entity))


@pytest.mark.slow
@pytest.mark.parametrize("name", query_names())
def test_each_file_runs_as_it_stands_on_the_latest_run(graph, run, name):
    found = graph.query(load_query(f"browser/{name}"))
    assert len(found) and found.map(str).equals(ask(graph, name, run).map(str))


def test_mistakes_are_the_wrong_tests(graph, run):
    wrong = run.predictions.query("role == 'test' and value != label")
    assert sorted(ask(graph, "mistakes", run)["id"]) == sorted(wrong["person"]) != []


def test_changed_compares_the_last_level_with_level_0(graph, run):
    changed = run.predictions[run.predictions["value"] != run.predictions_at(0)["value"]]
    found = ask(graph, "changed", run)
    assert sorted(found["id"]) == sorted(changed["person"])
    assert (found["outcome"] == "better").sum() == (changed["value"] == changed["label"]).sum()


@pytest.mark.slow
@pytest.mark.parametrize("template", ["adjacent", "depth:2", "hlfl"])
def test_voters_are_those_of_the_template_itself(graph, run, template):
    found = ask(graph, "voters", run, "p3").query(f"template == '{template}'")
    wanted = graph.query(graph.template(template, run=run, entity="p3"))
    assert found.reset_index(drop=True).equals(wanted) and found["weight"].notna().all()


@pytest.mark.parametrize("kind", ["classes", "number"])
def test_a_ballot_is_named_and_is_the_label_or_prediction_that_explain_cites(graph, run, kind):
    if kind == "number":
        run = graph.run(town(40, kind=kind, name="counted town"), templates="adjacent", **SMALL)
    tested = run.predictions.query("role == 'test'")["person"]
    person, vote = next((p, v) for p in tested for v in graph.explain(run, p).votes if v.voters[2:])
    found = graph.query(graph.template(vote.template, run=run, entity=person)).set_index("voter")
    assert len(found) == len(vote.voters) and set(found["note"]) == {""}
    for voter in vote.voters:
        row = found.loc[voter.ids[0]]
        assert row["basis"] == ("label" if voter.labelled else "prediction")
        said = row["says"]
        if kind == "classes":
            said = row["confidence"] if said == vote.outcome else 1 - row["confidence"]
        assert said == pytest.approx(voter.ballot, abs=6e-4)


def test_browser_and_explain_both_say_that_a_training_examples_ballots_differ(graph, run):
    roles = run.predictions.groupby("role")["person"].first()
    assert set(ask(graph, "voters", run, roles["out_of_fold"])["note"]) == {
        "out of fold, so explain differs"
    }
    assert "out-of-fold ballots" in graph.explain(run, roles["out_of_fold"])._lead
    assert "out-of-fold" not in graph.explain(run, roles["test"])._lead


@pytest.mark.parametrize("threshold", [None, 0.2])
def test_confidence_is_the_probability_of_the_predicted_class(graph, run, threshold):
    if threshold:
        run = graph.run(run.dataset, iterations=0, trees=2, threshold=threshold)
    known = run.predictions.set_index("person")
    for name in ("overview", "mistakes"):
        found = ask(graph, name, run)
        wanted = [known.loc[row.id, f"probability_{row.predicted}"] for row in found.itertuples()]
        assert found["confidence"].tolist() == pytest.approx(wanted, abs=6e-4)
    assert found["confidence"].is_monotonic_decreasing


@pytest.mark.slow
def test_a_query_with_nothing_to_show_says_why(graph, run):
    def reason(name, run_id, entity=None):
        (row,) = graph.query(browser_query(name, run_id, entity)).to_numpy().tolist()
        return next(each for each in map(str, row) if each.startswith("Nothing to show: "))

    plain = graph.run(run.dataset, iterations=0, trees=1)
    for name in ("changed", "stacked", "voters"):
        assert "not stacked" in reason(name, plain.id)
    for name in set(query_names()) - {"schema"}:
        assert "no such run" in reason(name, "run-absent")
    right = run.predictions.query("value == label")["person"].iloc[0]
    assert "not a test example that the run gets wrong" in reason("mistakes", run.id, right)
    assert "no such example" in reason("overview", run.id, "nobody")


def test_the_schema_counts_entities_and_links(graph, run):
    found = ask(graph, "schema", run).set_index(["dataset", "start", "relationship", "end"])
    assert (
        found.loc[(run.dataset, "Person", "KNOWS", "Person"), "links"]
        == (run.data.fact_counts["knows/2"])
    )


@pytest.mark.slow
def test_pairs_have_their_answers_too(graph, run):
    pairs = graph.run(friendships(8, name="pictured pairs"), templates="shared", **SMALL)
    for name in ("overview", "stacked", "voters"):
        for spelled in ("p1,p2", "p1, p2"):
            link = graph.browse(pairs, query=name, entity=spelled, open=False)
            assert set(graph.query(parse_qs(urlsplit(link).query)["arg"][0])["id"]) == {"p1, p2"}
    assert "graphstack browse" in ask(graph, "voters", pairs)["voter"].item()


@pytest.mark.parametrize(
    ("uri", "address"),
    [
        ("bolt://db.example:7687", "http://db.example:7474/browser/"),
        ("neo4j+s://db.example", "https://db.example:7473/browser/"),
        ("bolt://[::1]:7687", "http://[::1]:7474/browser/"),
    ],
)
def test_another_servers_browser_is_at_its_usual_port(uri, address):
    assert browser_address(SimpleNamespace(uri=uri, browser_url=None)) == address


def test_browser_is_readable_and_asks_no_other_host(graph, neo4j, run, page):
    home, outside = {urlsplit(each).netloc for each in (neo4j.browser_url, neo4j.uri)}, []
    page.context.route(
        lambda url: urlsplit(url).netloc not in home,
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    page.set_default_timeout(90_000)
    page.goto(f"{neo4j.browser_url}?{urlsplit(graph.browse(run, open=False)).query}")

    page.get_by_test_id("username").fill(neo4j.username)
    page.get_by_test_id("password").fill(neo4j.password)
    page.get_by_test_id("connect").click()
    page.get_by_text("You are connected as user").wait_for()
    page.get_by_test_id("editor-Run").click()  # the link has filled the editor

    table = page.get_by_test_id("frameContents").first.locator("table")
    table.get_by_text("confidence").wait_for()
    first, row = ask(graph, "overview", run).iloc[0], table.locator("tbody tr").first
    assert all(str(first[name]) in row.inner_text() for name in ("id", "predicted", "confidence"))
    assert row.bounding_box()["height"] < 80 and row.bounding_box()["width"] < 1280

    def enter(name):
        page.locator("#monaco-main-editor").click()
        page.keyboard.insert_text(browser_query(name, run.id, "p3"))
        page.get_by_test_id("editor-Run").click()

    enter("stacked")
    for predicate in (each for each in run.model.levels_[1].predicates if each.template):
        page.get_by_test_id("frameContents").first.get_by_text(predicate.name).first.wait_for()

    enter("picture")
    caption = page.locator("g.node text", has_text="p3").first
    assert caption.bounding_box()["height"] >= 9
    assert page.locator("g.node").count() <= 7
    assert outside == []
