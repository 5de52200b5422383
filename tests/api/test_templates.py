"""The Cypher that `Graph.template` prints gives the numbers that a run stored."""

import pandas as pd
import pytest
from stack_data import town
from template_cases import expected, names_of, random_dataset

import graphstack as gs
from graphstack.templates.voters import everyone

pytestmark = pytest.mark.slow

SMALL = {"trees": 2, "iterations": 1, "folds": 2, "max_depth": 2}
ONE_OF_EACH = [
    "adjacent",
    "depth:3@cites,wrote",
    "hlfl",
    "hlfl:shortestpath",
    "diffusion:3",
    "out:cites,in:extends",
    "metapath:paper-author-paper",
    "similar:has",
]
OF_PAIRS = ["shared", "shared:2", "hlfl", "out:cites"]
KEY = ["id", "world", "predicate"]


def papers(name, **options):
    return random_dataset(4, name=name, **{"papers": 14, "links": 14, **options})


@pytest.fixture(scope="module")
def run(graph):
    return graph.run(papers("printed papers"), templates=ONE_OF_EACH, **SMALL)


def assert_printed_equals_stored(graph, run, templates, level):
    queries = (graph.template(each, run=run, level=level) for each in templates)
    printed = pd.concat(map(graph.query, queries)).set_index(KEY)["value"].sort_index()
    votes = in_memory(run, level)
    assert votes.nunique() > 1
    pd.testing.assert_series_equal(printed.astype(float), votes, rtol=0, atol=1e-9)


def in_memory(run, level):
    names = names_of(run.data, run._rows)
    votes = {
        (", ".join(ids), world, predicate.name): float(value)
        for (world, *ids), values in zip(names, run._values(level), strict=True)
        for predicate, value in zip(run.model.levels_[level].predicates, values, strict=True)
        if predicate.template
    }
    return pd.Series(votes, name="value").rename_axis(KEY).sort_index()


def assert_written_back(graph, run, templates):
    """What the run wrote, and what the printed queries write in its place, is memory's."""

    def assert_stored():
        for level in run.scores["level"][1:]:
            stored = graph.get_run(run.id)._values(level)
            assert stored == pytest.approx(run._values(level).astype(float), abs=1e-9)

    everything = (
        "MATCH ()-[s:STACKED]->(:GsLevel {run: $run}) "
        "RETURN elementId(s) AS link, s.predicate ORDER BY link"
    )
    assert_stored()
    graph.query("MATCH ()-[s:STACKED]->(:GsLevel {run: $run}) DELETE s", run=run.id)
    with pytest.raises(gs.GraphstackError, match="--write"):
        graph.get_run(run.id).level_data()
    queries = [graph.template(each, run=run, write=True) for each in templates]
    for query in queries:
        graph.query(query)
    assert_stored()
    once = graph.query(everything, run=run.id)
    graph.query(queries[0])
    assert graph.query(everything, run=run.id).equals(once)
    assert_stored()


def test_each_kind_of_template_at_the_level_that_hears_labels(graph, run):
    assert run.model.levels_[2].uses_labels
    assert_printed_equals_stored(graph, run, ONE_OF_EACH, 2)
    assert_written_back(graph, run, ONE_OF_EACH)
    assert set(run.votes.values()) == {"cypher"}


@pytest.mark.parametrize(
    ("data", "templates", "options"),
    [
        (papers("printed hard"), ONE_OF_EACH[:3], {"paper": True, "iterations": 2}),
        (papers("printed pairs", pairs=True), OF_PAIRS, {"use_labels": False}),
        (papers("printed hard pairs", pairs=True), ["shared"], {"paper": True}),
        (town(40, kind="classes", camps=3, name="printed camps"), ["depth:2"], {"refit": True}),
        (town(40, kind="number", name="printed ages"), ["diffusion:3"], {}),
        (town(40, name="printed deep"), ["adjacent"], {"iterations": 2}),
        (town(30, worlds=2, name="printed worlds"), ["adjacent"], {}),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_every_level_of_every_kind_of_run(graph, data, templates, options):
    run = graph.run(data, templates=templates, **{**SMALL, **options})
    for level in run.scores["level"][1:]:
        assert_printed_equals_stored(graph, run, templates, level)
    assert_written_back(graph, run, templates)


def test_a_template_of_your_own(graph, tmp_path):
    path = tmp_path / "street.cypher"
    path.write_text("MATCH (voter:{{label}} {lives: entity.lives}) RETURN voter, 0.25 AS weight;")
    run = graph.run(town(40, name="printed streets"), templates=[path], **SMALL)
    assert_printed_equals_stored(graph, run, [path], 2)
    assert_written_back(graph, run, [path])


@pytest.mark.parametrize("spec", ONE_OF_EACH[1:5])
def test_one_entitys_voters_are_those_of_the_definition(graph, run, spec):
    names, weights = names_of(run.data, everyone(run.data)), expected(spec, run.data)
    id_ = names[weights.sum(axis=1).argmax()][1]
    wanted = {
        names[voter]: weights[place, voter]
        for place, voter in zip(*weights.nonzero(), strict=True)
        if names[place][1] == id_
    }
    found = graph.query(graph.template(spec, run=run, entity=id_)).dropna(subset="weight")
    assert found.set_index(["world", "voter"])["weight"].to_dict() == pytest.approx(
        wanted, abs=1e-6
    )


def test_a_dataset_shows_who_would_vote(graph, run):
    names, weights = names_of(run.data, everyone(run.data)), expected("hlfl", run.data)
    found = graph.query(graph.template("hlfl", dataset=run.dataset)).set_index(["world", "id"])
    assert found.loc[names, "weight"].tolist() == pytest.approx(weights.sum(axis=1))
    assert found.loc[names, "voters"].tolist() == (weights > 0).sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("adjacent", {"level": 0}, "hears no votes"),
        ("adjacent", {"level": 7}, "Unknown level"),
        ("adjacent", {"entity": "p99"}, "no prediction for 'p99'"),
        ("adjacent", {"dataset": "printed papers"}, "Leave out one of the two"),
        ("adjacent@cite", {}, "Did you mean 'cites'"),
        ("adjacent", {"write": True, "entity": "p1"}, "for a whole run"),
        ("adjacent", {"write": True, "level": 0}, "hears no votes"),
        ("hlfl:2", {}, "has no Cypher"),
        ("shared", {}, "cannot serve a target"),
    ],
)
def test_what_cannot_be_printed(graph, run, spec, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        graph.template(spec, run=run, **options)
