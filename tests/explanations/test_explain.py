"""An explanation adds up, and what it cites is true."""

import json

import numpy as np
import pytest
from learn_cases import random_data
from report_cases import KINDS, fitted, model_of, outputs, random_model
from scipy.special import expit, softmax
from stack_data import town

import graphstack as gs
from graphstack.data import DatasetBuilder
from graphstack.engine.prover import holds
from graphstack.explanations.explanation import leading
from graphstack.logic.rules import Leaf, Split


def assert_adds_up(found):
    assert found.base + sum(e.value for e in found.contributions) == pytest.approx(
        found.score, abs=1e-9
    )
    shown, _, rest = leading(found)
    assert found.usual_score + sum(each.value for each in shown) + rest == pytest.approx(
        found.score
    )


def cited(found):
    return {fact for each in found.contributions for fact in each.facts}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(kind):
    model = model_of(kind)
    X = model.data.examples()[0]
    expected, classes = outputs(model, X), list(getattr(model, "classes_", []))
    for place in (0, 1, len(X) - 1):
        found = gs.explain(model, X.iloc[place], among=X)
        if not classes:
            assert found.score == pytest.approx(expected[place, 0], abs=1e-9)
        else:
            column = classes.index(found.outcome)
            scores = list(found.scores.values())
            chance = softmax(scores)[column] if len(classes) > 2 else expit(found.score)
            assert [chance, found.probability] == pytest.approx(
                [expected[place, column]] * 2, abs=1e-9
            )
        assert json.loads(json.dumps(found.to_dict()))["score"] == found.score
        assert max(map(len, str(found).splitlines())) <= 100
        while found:
            assert_adds_up(found)
            assert cited(found) <= set(model.data.facts(world=found.world))
            found = found.below


def only(data, facts):
    """The dataset's people and predicates, with just these facts."""
    builder = DatasetBuilder("cited")
    for name, domain in data.domains.items():
        builder.declare_type(name, domain.kind)
    builder.add_entities("person", data.domains["person"].values.tolist())
    for table in data.tables.values():
        rows = [fact[1:] for fact in facts if fact[0] == table.predicate.name]
        places = range(len(table.predicate.types))
        builder.add_facts(table.predicate, [[row[i] for row in rows] for i in places])
    return builder.build()


@pytest.mark.parametrize("seed", range(30))
def test_the_cited_facts_alone_satisfy_the_rule(seed):
    data = random_data(seed, 1 + seed % 2, worlds=("all",))
    X = data.examples()[0]
    model = random_model(data, seed, trees=1)
    goals, node = (), model.ensemble_.trees[0][0]
    while isinstance(node, Split):
        goals, node = goals + node.test, node.yes
    assert isinstance(node, Leaf)
    for place in np.flatnonzero(holds(data, goals, data.labels.rows))[:2]:
        found = model.explain(X.iloc[place])
        assert [each.value for each in found.contributions] == [node.value]
        assert cited(found) <= set(data.facts())
        assert_adds_up(found)
        fewer = only(data, cited(found))
        row = fewer._encode(X.iloc[[place]], data.target)
        assert holds(fewer, goals, row, data.target.types)[0]


def test_votes_name_the_voters_and_are_their_weighted_mean():
    model = model_of("stacked regression")
    found = model.explain("p7")
    (vote,) = found.votes
    links = [fact[1:] for fact in model.data.facts() if fact[0] == "knows" and "p7" in fact]
    assert {each.ids[0] for each in vote.voters} == {id_ for link in links for id_ in link} - {"p7"}
    ballots = [(each.ballot, each.weight) for each in vote.voters]
    values, weights = zip(*ballots, (vote.base_rate, vote.base_weight), strict=True)
    assert vote.value == pytest.approx(np.average(values, weights=weights), abs=1e-9)
    X, y = model.data.examples()
    taught = {id_: y[n] for n, id_ in enumerate(X["person"]) if n % 5 < 3}
    for each in vote.voters:
        assert each.labelled == (each.ids[0] in taught)
        assert not each.labelled or each.ballot == taught[each.ids[0]]


def test_rules_that_rest_on_one_vote_are_shown_as_one():
    found = model_of("stacked regression").explain("p7")
    shown = leading(found)[0]
    assert len(shown) < len(found.contributions)
    assert "adjacent people averages" in shown[0].text and "against a usual" in shown[0].text


def test_another_outcome_and_another_level():
    model = model_of("stacked")
    expected = model.predict_proba(["p3"], level=0)[0]
    found = [model.explain("p3", outcome=each, level=0).probability for each in model.classes_]
    assert found == pytest.approx(expected)


def test_a_networks_shares_read_as_words_and_are_not_cited_as_facts():
    data = town(60)
    base = gs.RDNBoostClassifier(data, n_estimators=3, max_depth=2, node_size=1)
    network = fitted(gs.RelationalDependencyNetwork(base, templates="adjacent", n_sweeps=200))
    found = gs.explain(network, "p4")
    assert_adds_up(found)
    assert "% of adjacent people are camp" in " ".join(each.text for each in found.contributions)
    assert cited(found) <= set(data.facts())
    (vote,) = found.votes
    links = [fact[1:] for fact in data.facts() if fact[0] == "knows" and "p4" in fact]
    assert {each.ids[0] for each in vote.voters} == {id_ for link in links for id_ in link} - {"p4"}
    (heard,) = [each for each in found.effects if each.votes]
    assert heard.actual == pytest.approx(vote.value, abs=1e-4)
    assert all(each.ids[0] in str(found) for each in vote.voters[:5])
    with pytest.raises(gs.GraphstackError, match="sampling"):
        network.to_cypher()


@pytest.mark.parametrize(
    ("kind", "example", "options", "message"),
    [
        ("binary", "nobody", {}, "no person with the id 'nobody'"),
        ("stacked links", "p1", {}, "is named by 2 ids"),
        ("three classes", "p1", {"outcome": "gren"}, "Did you mean 'green'"),
        ("stacked in two worlds", "p1", {"world": "mars"}, "has no world 'mars'"),
    ],
)
def test_mistakes(kind, example, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        model_of(kind).explain(example, **options)
