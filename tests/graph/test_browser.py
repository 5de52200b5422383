"""The queries of cypher/browser/, on the server and in Neo4j Browser itself."""

from types import SimpleNamespace
from urllib.parse import urlsplit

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
    by_voter = [each.set_index("voter")[["weight", "ballot"]].to_dict() for each in (found, wanted)]
    assert by_voter[0] == by_voter[1] and len(found)


def test_the_schema_counts_entities_and_links(graph, run):
    found = ask(graph, "schema", run).set_index(["dataset", "start", "relationship", "end"])
    assert (
        found.loc[(run.dataset, "Person", "KNOWS", "Person"), "links"]
        == (run.data.fact_counts["knows/2"])
    )


@pytest.mark.slow
def test_pairs_have_their_answers_too(graph, run):
    pairs = graph.run(friendships(8, name="pictured pairs"), templates="shared", **SMALL)
    for name in ("overview", "stacked"):
        assert set(ask(graph, name, pairs, "p1, p2")["id"]) == {"p1, p2"}
    assert ask(graph, "voters", pairs)["see"].str.startswith("graphstack browse").tolist() == [True]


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


def test_browser_shows_stacked_predicates_and_readable_captions(graph, neo4j, run, page, tmp_path):
    home = urlsplit(neo4j.browser_url).netloc
    page.route(lambda url: urlsplit(url).netloc != home, lambda route: route.abort())
    page.set_default_timeout(90_000)
    link = graph.browse(run, query="stacked", open=False)
    page.goto(f"{neo4j.browser_url}?{urlsplit(link).query}")

    page.get_by_test_id("username").fill(neo4j.username)
    page.get_by_test_id("password").fill(neo4j.password)
    page.get_by_test_id("connect").click()
    page.get_by_text("You are connected as user").wait_for()
    page.get_by_test_id("editor-Run").click()  # the link has filled the editor

    for predicate in (each for each in run.model.levels_[1].predicates if each.template):
        page.get_by_test_id("frameContents").first.get_by_text(predicate.name).first.wait_for()
    page.screenshot(path=tmp_path / "stacked.png")

    page.locator("#monaco-main-editor").click()
    page.keyboard.insert_text(browser_query("overview", run.id, "p3"))
    page.get_by_test_id("editor-Run").click()
    page.locator("g.node", has_text="p3").first.wait_for()
    page.screenshot(path=tmp_path / "overview.png")
