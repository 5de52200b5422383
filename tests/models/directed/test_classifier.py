"""Directed rules against ProbLog, their definitions, and known values."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from problog import get_evaluatable
from problog.program import PrologString
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import clone

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.models.directed import combining
from graphstack.sampling.solver import Solver

RULES = "y(X) :- r(X, Z).\ny(X) :- s(X, Z)."
HIDDEN = "y(X) :- r(X, Z), mood(Z, glad).\ny(X) :- s(X, Z)."


def dataset(y, r, s, moods=()):
    builder = DatasetBuilder("causes")
    builder.declare_type("mood", "category")
    for name, types, facts in (
        ("r", ("x", "z"), r),
        ("s", ("x", "z"), s),
        ("mood", ("z", "mood"), moods),
    ):
        builder.add_facts(
            Predicate(name, types), [[str(fact[place]) for fact in facts] for place in (0, 1)]
        )
    builder.add_labels(Predicate("y", ("x",)), "binary", [list(map(str, range(len(y))))], y)
    return builder.build()


def random_facts(seed, count=12, parents=6):
    random = np.random.default_rng(seed)
    r, s = (
        [pair for pair in product(range(count), range(parents)) if random.random() < 1.5 / parents]
        for _ in "rs"
    )
    moods = [(z, ["glad", "sad"][z // 2 % 2]) for z in range(0, parents, 2)]
    return [n % 3 == 0 or random.random() < 0.3 for n in range(count)], r, s, moods


def fitted(data, rules, **options):
    return gs.NoisyOrClassifier(data, rules=rules, **options).fit(*data.examples())


def chances(model):
    return model.predict_proba(model.data.examples()[0])[:, 1]


@pytest.mark.parametrize("method", ["em", "gradient"])
def test_the_known_parameters(method):
    table = [(0, 0, 1), (1, 0, 4), (2, 0, 6), (0, 1, 6), (1, 1, 7), (3, 1, 9)]
    rows = [(m, n, k < positives) for m, n, positives in table for k in range(10)]
    r, s = ([(x, z) for x, row in enumerate(rows) for z in range(row[place])] for place in (0, 1))
    model = fitted(dataset([row[2] for row in rows], r, s), RULES, method=method)
    assert model.probabilities_.tolist() == pytest.approx([0.098346, 0.338260, 0.544874], abs=2e-6)
    assert (
        clone(model)
        .set_params(rules="y(X) :- s(X, Z).")
        .fit(*model.data.examples())
        .rules()[0]
        .weight
        > 0.4
    )


def test_the_known_weighted_mean():
    moods = [(0, "a"), (1, "b"), (2, "c"), (3, "c"), (4, "d")]
    data = dataset([True, False], [(0, 0), (0, 1)], [(0, 2), (0, 3), (0, 4)], moods)
    model = fitted(
        data,
        "table(M)::y(X) :- r(X, Z), mood(Z, M).\ntable(M)::y(X) :- s(X, Z), mood(Z, M).",
        combine="weighted-mean",
    )
    document = model.to_document()
    document["probabilities"] |= {
        "weights": [0.3, 0.7],
        "cells": [
            [-1, [], 0.5],
            [0, ["a"], 0.9],
            [0, ["b"], 0.2],
            [1, ["c"], 0.6],
            [1, ["d"], 0.1],
        ],
    }
    assert chances(gs.NoisyOrClassifier.from_document(document, data)) == pytest.approx(
        [0.468333, 0.5], abs=1e-6
    )


@pytest.mark.parametrize("seed", range(4))
def test_probabilities_are_problogs(seed):
    y, r, s, moods = random_facts(seed)
    bodies = [
        "r(X, Z), mood(Z, glad)",
        "s(X, Z), \\+ r(X, Z)",
        "r(X, Z) ; s(X, Z)",
        "r(X, Z), s(X, W), mood(Z, M), mood(W, M)",
    ]
    weights = np.random.default_rng(seed).uniform(0.1, 0.9, 4).round(2)
    rules = [f"{p}::y(X) :- {body}." for p, body in zip(weights, bodies, strict=True)]
    model = fitted(dataset(y, r, s, moods), ["0.1::y(X).", *rules], unobserved="mood")
    glad = model.priors_["mood"]["glad"]
    program = [
        f"{name}({a}, {b})."
        for name, facts in (("r", r), ("s", s), ("mood", moods))
        for a, b in facts
    ]
    program += [f"{glad}::mood({z}, glad); {1 - glad}::mood({z}, sad)." for z in (1, 3, 5)]
    program += [*rules, *(f"0.1::y({x}). query(y({x}))." for x in range(len(y)))]
    expected = {
        str(atom): p
        for atom, p in get_evaluatable()
        .create_from(PrologString("\n".join(program)))
        .evaluate()
        .items()
    }
    assert chances(model) == pytest.approx([expected[f"y({x})"] for x in range(len(y))], abs=1e-8)


def log_likelihood(facts, combine, leak, p, q, weight, glad):
    """Of HIDDEN, summed over every mood that is not stated."""
    y, r, s, moods = facts
    total, missing = 0, sorted({z for _, z in r} - dict(moods).keys())
    for values in product(["glad", "sad"], repeat=len(missing)):
        mood = dict(moods) | dict(zip(missing, values, strict=True))
        m = np.bincount([x for x, z in r if mood[z] == "glad"], minlength=len(y))
        n = np.bincount([x for x, _ in s], minlength=len(y))
        chance = 1 - (1 - leak) * (1 - p) ** m * (1 - q) ** n
        if combine != "noisy-or":
            w = weight if combine == "weighted-mean" else 0.5
            chance = np.select([(m > 0) & (n > 0), m > 0, n > 0], [w * p + (1 - w) * q, p, q], leak)
        total += np.prod(np.where(y, chance, 1 - chance)) * np.prod(
            [glad if each == "glad" else 1 - glad for each in mood.values()]
        )
    return np.log(total)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("combine", "method"), list(product(combining.COMBINING, ["em", "gradient"]))
)
def test_no_nearby_parameters_are_likelier_when_parents_are_unobserved(combine, method):
    facts = random_facts(1, count=30)
    model = fitted(dataset(*facts), HIDDEN, unobserved=["mood"], combine=combine, method=method)
    found = np.array(
        [*model.probabilities_, model.rule_weights_.iloc[0], model.priors_["mood"]["glad"]]
    ).clip(1e-7, 1 - 1e-7)
    better = minimize(
        lambda x: -log_likelihood(facts, combine, *x), found, bounds=[(1e-7, 1 - 1e-7)] * 5
    )
    assert log_likelihood(facts, combine, *found) == pytest.approx(-better.fun, abs=1e-4)


@pytest.mark.slow
def test_a_sampled_e_step_comes_near_the_exact_one(monkeypatch):
    data = dataset(*random_facts(2, count=60, parents=10))
    exact = chances(fitted(data, HIDDEN, unobserved="mood"))
    monkeypatch.setattr(combining, "Solver", lambda *given: Solver(*given, exact=False))
    assert chances(fitted(data, HIDDEN, unobserved="mood")) == pytest.approx(exact, abs=0.03)


def test_rules_may_cause_the_first_of_two_classes():
    table = pd.DataFrame(
        {
            "id": range(40),
            "age": [n // 20 * 30 + n % 3 for n in range(40)],
            "plan": ["basic" if n % 5 < 1 + 3 * (n >= 20) else "plus" for n in range(40)],
        }
    )
    model = fitted(
        gs.from_tables({"users": table}, target="users.plan"),
        "plan(U, basic) :- age(U, A), A >= 20.",
    )
    assert model.predict_proba([0, 39])[:, 0] == pytest.approx([0.2, 0.8])
    found = model.explain(39)
    assert (found.prediction, expit(found.base), expit(found.score)) == (
        "basic",
        pytest.approx(0.2),
        pytest.approx(0.8),
    )


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        (None, {}, "at least one rule"),
        ("\n1.5::y(X) :- r(X, Z).", {}, "line 2: .*not from 0 to 1"),
        ("y(X) :- t(X, Z).", {}, "line 1: .*Unknown predicate"),
        ("y(X) :- r(X, Z), mood(Z, gald).", {}, "Did you mean 'glad'"),
        ("\\+ y(X) :- r(X, Z).", {}, "negated head"),
        ("table(M)::y(X) :- r(X, Z).", {}, "gives M"),
        (RULES, {"unobserved": "r"}, "Only a category"),
        ("y(X) :- r(X, Z), \\+ mood(Z, sad).", {"unobserved": "mood"}, "inside a negation"),
        (RULES, {"combine": "max"}, "Unknown combining rule"),
    ],
)
def test_mistakes_are_refused(rules, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        fitted(dataset(*random_facts(0)), rules, **options)


def test_blood_types_are_a_program_of_exactly_ones():
    program = """
    person = {Mother, Father, Child}
    allele = {A, B, O}
    type = {A, B, AB, O}
    side = {Left, Right}
    Gene(person, side, allele!)
    Passes(person, side!)
    Type(person, type!)
    Passes(Mother, s) ^ Gene(Mother, s, a) => Gene(Child, Left, a).
    Passes(Father, s) ^ Gene(Father, s, a) => Gene(Child, Right, a).
    Type(p, O) <=> FORALL s Gene(p, s, O).
    Type(p, A) v Type(p, AB) <=> EXIST s Gene(p, s, A).
    Type(p, B) v Type(p, AB) <=> EXIST s Gene(p, s, B).
    Type(Mother, A).
    Gene(Father, Left, B).
    """
    found = gs.infer(program, query="Type").marginals
    assert [found[f"Type(Child,{each})"] * 18 for each in ("A", "B", "AB", "O")] == pytest.approx(
        [5, 4, 8, 1]
    )
