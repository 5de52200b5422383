"""The exported network, grounded by brute force on its evidence, gives the model's scores."""

import json
import re
from collections import defaultdict

import numpy as np
import pytest
from learn_cases import random_data
from report_cases import model_of, random_model

ATOM = re.compile(r"(?m)(?:^|(?<=[\^>] ))(!?)(\w+)\((.*?)\)(?= \^| =>|$)")


def atoms(text):
    return [
        (bool(sign), name, arguments.split(", ")) for sign, name, arguments in ATOM.findall(text)
    ]


def groundings(body, bound, evidence):
    """How many ways there are to make the body true."""
    if not body:
        return 1
    (negated, name, terms), *rest = sorted(body, key=lambda atom: atom[0])
    matches, first = [], bound.get(terms[0])
    for fact in evidence[name, first] if first else evidence[name]:
        wider = dict(bound)
        pairs = zip(terms, fact, strict=True)
        if all((t if t[0] == '"' else wider.setdefault(t, value)) == value for t, value in pairs):
            matches.append(wider)
    if negated:
        assert all(term[0] == '"' or term in bound for term in terms)
        return 0 if matches else groundings(rest, bound, evidence)
    return sum(groundings(rest, each, evidence) for each in matches)


def check(model):
    declarations, formulas = model.rules(format="mln").split("\n\n")
    declared = {name: len(types) for _, name, types in atoms(declarations)}
    evidence = defaultdict(set)
    for line in model.rules(format="db").splitlines():
        ((_, name, constants),) = atoms(line)
        assert declared[name] == len(constants)
        evidence[name].add(tuple(constants))
        evidence[name, constants[0]].add(tuple(constants))
    X = model.data.examples()[0][:12]
    odds = np.zeros(len(X))
    for line in formulas.splitlines():
        weight, formula = line.split(" ", 1)
        *body, (_, _, head) = atoms(formula)
        assert all(declared[name] == len(terms) for _, name, terms in body)
        for place, ids in enumerate(X.itertuples(index=False)):
            bound = dict(zip(head, map(json.dumps, ids), strict=True))
            odds[place] += float(weight) * groundings(body, bound, evidence)
    usual = model.fallbacks_.lacks(model.data, model.data._encode(X)) == ""
    assert odds[usual] == pytest.approx(model.decision_function(X)[usual], abs=1e-9)


@pytest.mark.parametrize("kind", ["mln trees", "mln clauses"])
def test_learned_networks(kind):
    check(model_of(kind))


@pytest.mark.parametrize("seed", range(20))
def test_random_networks(seed):
    check(random_model(random_data(seed, 1 + seed % 2, worlds=("all",)), seed, counted=True))
