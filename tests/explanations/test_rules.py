"""Rules as sentences, as Prolog and as Graphviz."""

import re
import shutil
import subprocess
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from learn_cases import NaiveProver, people, random_data
from report_cases import KINDS, MARKUP, SCRIPT, awkward, fitted, model_of, random_model

import graphstack as gs
from graphstack.data.rows import find_rows
from graphstack.logic.rules import Aggregate, Comparison, Leaf, Literal, Quantity, Split
from graphstack.models.boosting.advice import count_advice
from graphstack.models.boosting.jars.loading import from_ensemble
from graphstack.translate.intervals import Interval, short_number

SMOKES, FRIEND = Literal("smokes", (0,)), Literal("friend", (0, 1))


def older(years):
    return Literal("age", (0, 1)), Comparison(1, ">=", years)


def with_trees(*trees):
    data = people(120, lambda world, _: world.smokes)
    return from_ensemble(replace(random_model(data, 0, trees=0).ensemble_, trees=(trees,),
        predicates=tuple(each.predicate for each in data.tables.values())), data)  # fmt: skip


def covered(clause, model):
    data = model.data
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gs.GraphstackWarning)  # a random rule may cover nobody
        return count_advice(clause, data, data.labels.rows, model.classes_)


@pytest.mark.parametrize(
    ("test", "yes", "no"),
    [
        ((SMOKES,), "if it smokes", "unless it smokes"),
        (older(60), "if its age is at least 60", "if its age is under 60"),
        (
            (Literal("lives", (0, "north")),),
            "if it lives north",
            "unless it lives north",
        ),
        (
            (FRIEND, Literal("smokes", (1,))),
            "if it has a friend that smokes",
            "unless it has a friend that smokes",
        ),
        (
            (Aggregate(Quantity("count", None, (FRIEND,)), ">=", 2.5),),
            "if it has at least 3 friends",
            "if it has fewer than 3 friends",
        ),
    ],
)
def test_a_test_and_its_failure_in_words(test, yes, no):
    found = with_trees(Split(test, Leaf(1.0), Leaf(-1.0))).rules()
    assert [rule.text for rule in found] == [yes, no]


def test_equal_rules_are_merged_and_measured():
    twice = [Split((SMOKES,), Leaf(value), Leaf(-0.25)) for value in (1.0, 0.5)]
    model = with_trees(*twice)
    smokers = sum(fact[0] == "smokes" for fact in model.data.facts())
    figures = [(each.weight, each.trees, each.support, each.precision) for each in model.rules()]
    assert figures == [(1.5, 2, smokers, None), (-0.5, 2, 120 - smokers, None)]


def test_thresholds_on_one_number_become_a_range():
    inner = Split((Comparison(1, ">=", 70),), Leaf(-1.0), Leaf(2.0))
    texts = [rule.text for rule in with_trees(Split(older(40), inner, Leaf(-1.0))).rules()]
    assert "if its age is at least 40 but under 70" in texts


def test_shortened_numbers_stay_true():
    assert short_number(0.123456, np.array([0.1, 0.2])) == "0.123"
    assert short_number(0.123456, np.array([0.1232, 0.2])) == "0.1235"
    assert Interval().within(Comparison(0, ">=", 0.607)).in_percent() == "over 60%"
    assert Interval().within(Comparison(0, ">=", 0.6), holds=False).in_percent() == "under 60%"


@pytest.mark.parametrize("seed", range(30))
def test_printed_prolog_is_advice_that_covers_exactly_its_leaf(seed):
    data = random_data(seed, 1 + seed % 2)
    model = random_model(data, seed, trees=1)
    reached = NaiveProver(data).leaves(model.ensemble_.trees[0][0], data.labels.rows)
    printed = re.findall(r"% tree 1, weight (\S+)\n(.*)", model.rules(format="prolog"))
    assert printed
    for weight, clause in printed:
        expected = [leaf.value == float(weight) for leaf, _ in reached]
        assert covered(clause, model).tolist() == expected, clause


@pytest.mark.parametrize("kind", ["binary", "two named classes", "awkward", "one against the rest"])
def test_listed_rules_are_accepted_as_advice(kind):
    others = {
        "awkward": awkward,
        "one against the rest": lambda: model_of("three classes").data.with_target("camp=red"),
    }
    data = others[kind]() if kind in others else model_of(kind).data
    model = fitted(gs.RDNBoostClassifier(data, n_estimators=3, max_depth=2))
    found, unseen = model.rules(), find_rows(data.labels.rows, model._taught) < 0
    for rule in found:
        sign = 1 if rule.outcome == model.classes_[1] else -1
        signs = covered(rule.prolog, model)
        assert signs.any()
        assert signs[unseen].sum() == sign * rule.support
    advised = gs.RDNBoostClassifier(data, n_estimators=1, advice=model.rules(format="prolog"))
    assert fitted(advised).n_estimators_ == 1


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_in_every_format(kind):
    model = model_of(kind)
    found = gs.rules(model)
    assert 0 < len(found) <= 14
    assert len(found) <= len(model.rules(all_rules=True)) and len(found.table) == len(found)
    assert max(map(len, str(found).splitlines())) <= 100
    assert found.importance.groupby("level")["importance"].sum().to_numpy() == pytest.approx(1)
    trees = [model.rules(format=each, top=1) for each in ("text", "prolog", "dot")]
    leaves = [len(re.findall(r"\d examples?\)", trees[0])), trees[1].count("% tree 1")]
    assert leaves == [trees[2].count("example")] * 2


def test_stacked_predicates_read_as_what_they_mean():
    texts = "\n".join(rule.text for rule in model_of("stacked").rules(level=1, all_rules=True))
    assert re.search(r"\d+% of adjacent people are predicted (red|green|blue)", texts)
    assert "vote_" not in texts
    assert "adjacent people are predicted camp" in model_of("paper").rules(format="text")


def test_the_jars_models(shared_data, cli):
    source, folder = shared_data / "srlearn" / "toy_cancer", shared_data / "oracle" / "toy_cancer"
    found = gs.load_model(folder, gs.read(source)).rules()
    assert (found[0].text, found[0].weight > 0) == ("if it smokes", True)
    assert cli("rules", folder, "--dataset", source).stdout == f"{found}\n"


def test_names_stay_text_in_graphviz():
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not on PATH")
    dot = fitted(gs.RDNBoostClassifier(awkward(), n_estimators=2)).rules(format="dot")
    svg = subprocess.run(["dot", "-Tsvg"], input=dot, text=True, capture_output=True, check=True)
    text = " ".join(ElementTree.fromstring(svg.stdout).itertext())
    assert "<b>says`" in text and (MARKUP in text or "a`b'c" in text)
    assert SCRIPT in text or "=1+1" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "prolg"}, "Did you mean 'prolog'"),
        ({"level": 3}, "Unknown level"),
        ({"top": 0}, "top must be"),
        ({"format": "mln"}, "Only an MLN-Boost model"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        model_of("binary").rules(**options)


def test_a_model_with_no_usable_fact_says_that_it_has_no_rules():
    table = {"people": pd.DataFrame({"id": range(13), "alive": 1, "ill": [0, 0, 1] * 4 + [0]})}
    data = gs.from_tables(table, target="people.ill")
    found = gs.RDNBoostClassifier(data).fit(*data.examples()).rules()
    assert len(found) == 0
    assert "No test told the examples apart" in str(found)


def priced(written):
    prices = [written.format(n) for n in [-5, 15, 35, 45] * 10]
    return {"goods": pd.DataFrame({"id": range(40), "price": prices, "dear": [0, 0, 1, 1] * 10})}


@pytest.mark.parametrize(
    ("written", "limit", "lowest"),
    [("{}%", r"\d\d(\.\d)?%", "-5%"), ("${}", r"\$\d\d", "-$5"), ("{} CHF", r"\d\d CHF", "-5 CHF")],
)
def test_numbers_are_worded_with_the_sign_that_the_source_gave_them(written, limit, lowest):
    data = gs.from_tables(priced(written), target="goods.dear")
    model = gs.RDNBoostClassifier(data, n_estimators=1).fit(*data.examples())
    assert re.search(rf"its price is [a-z ]+ {limit}$", gs.rules(model)[0].text)
    assert f"its price is {lowest}," in gs.explain(model, 0).effects[0].text
