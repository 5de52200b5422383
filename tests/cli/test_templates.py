from urllib.parse import parse_qs, urlsplit

import networkx as nx
import pytest
from stack_data import town

from graphstack.templates import Template

SMALL = {"trees": 2, "folds": 2}


@pytest.fixture(scope="module")
def run(graph):
    data = town(40, name="browsed town")
    return graph.run(data, templates=["adjacent", "depth:2"], iterations=1, **SMALL)


@pytest.fixture
def opened(monkeypatch):
    links = []
    monkeypatch.setattr("webbrowser.open", lambda link: links.append(link) or True)
    return links


def query_in(link):
    return parse_qs(urlsplit(link).query)["arg"][0]


def test_the_list_and_the_sources_need_no_server(cli, monkeypatch):
    monkeypatch.setattr("graphstack.api.graph.open_connection", None)
    listed = [each["template"] for each in cli("templates", "--json").json]
    assert [Template.parse(name).name for name in listed[:-1]] == listed[:-1]
    assert all(name in cli("templates").stdout for name in listed)
    assert "{{types}}*1..{{depth}}" in cli("templates", "depth:2", "--source").stdout


def test_what_is_printed_runs_as_it_is(cli, graph, run):
    outcome = cli("templates", "depth:2", "--run", run.id)
    assert f"level 2 of {run.id}" in outcome.stderr
    assert len(graph.query(outcome.stdout)) == 40
    found = cli("templates", " Depth:2", "--run", run.id, "--json").json
    assert found == {"template": "depth:2", "cypher": outcome.stdout.rstrip()}


def test_browse_opens_the_link_that_it_prints(cli, graph, neo4j, run, opened):
    link = cli("browse", run.id).stdout.strip()
    assert opened == [link] and neo4j.password not in link
    assert run.id in query_in(link) and len(graph.query(query_in(link))) == 10
    assert cli("browse", run.id, "--no-open", "--json").json == {"url": link}
    assert opened == [link]


def test_browse_shows_an_entitys_voters_under_each_template(cli, graph, run, opened):
    voters = graph.query(query_in(cli("browse", run.id, "--entity", "p3").stdout.strip()))
    known = {p for f in run.data.facts() if f[0] == "knows" and "p3" in f for p in f[1:]} - {"p3"}
    by_template = voters.groupby("template")["voter"].agg(set)
    assert by_template["adjacent"] == known < by_template["depth:2"]


def test_an_example_with_no_voter_is_said_to_have_none(cli, graph, opened):
    lonely = nx.karate_club_graph()
    lonely.add_node(99, club="Officer")
    run = graph.run(lonely, target="club", templates="adjacent", iterations=1, **SMALL)
    found = graph.query(query_in(cli("browse", run.id, "--entity", "99").stdout.strip()))
    assert found["voter"].tolist() == ["Nothing to show: this example has no voter."]


def test_browse_shows_an_entity_of_a_run_with_no_votes(cli, graph, run, opened):
    plain = graph.run(run.dataset, iterations=0, **SMALL)
    assert len(graph.query(query_in(cli("browse", plain.id, "--entity", "p3").stdout.strip()))) == 1
    assert "Nobody voted" in cli("browse", plain.id, "--query", "voters").stderr


@pytest.mark.slow
def test_a_latest_run_of_replaced_facts_is_pointed_out(cli, graph, opened):
    old = graph.run(town(20, name="rebuilt town"), iterations=0, trees=1)
    assert "earlier facts" not in cli("browse", "rebuilt town").stderr
    graph.load(town(30, name="rebuilt town"), replace=True)
    assert cli("rules", "rebuilt town").stderr.count("earlier facts") == 1
    assert "earlier facts" not in cli("browse", old.id).stderr
    graph.drop("rebuilt town")


@pytest.mark.slow
def test_a_query_too_long_for_a_link_is_refused(cli, run, opened, monkeypatch):
    monkeypatch.setattr("graphstack.graph.browser.LONGEST_LINK", 500)
    assert "too long for a link" in cli("browse", run.id, "--entity", "p3").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("templates depth", "Write it as depth:2"),
        ("templates adjacent --run absent", "Unknown run 'absent'"),
        ("templates adjacent --dataset absent", "Unknown dataset 'absent'"),
        ("templates --entity p3", "for one template"),
        ("browse absent", "Unknown run 'absent'"),
        ("browse --query mistake", "Did you mean 'mistakes'"),
        ("browse --entity nobody", "no prediction for 'nobody'"),
    ],
)
def test_a_mistake_is_one_message(cli, run, opened, arguments, message):
    outcome = cli(*arguments.split())
    assert (outcome.status, outcome.stdout, opened) == (2, "", [])
    assert outcome.stderr.count("Error: ") == 1 and message in outcome.stderr
