"""The quantities equal their definition, computed slowly from the facts."""

import numpy as np
import pytest
from spread_data import shops

from graphstack.models.spread.evidence import RESTART, SMOOTHING, STEPS, evidence_of

REACHES = ["own", "neighbours", "nearby"]


def slow_quantities(data, terms, reach):
    entities = [
        (t, data.domains[t].values[c]) for t, rows in data.entities.items() for _, c in rows
    ]
    place, size = {id_: n for n, (_, id_) in enumerate(entities)}, len(entities)
    links, held = np.zeros((size, size)), np.zeros((size, len(terms)))
    for name, first, *rest in data.facts():
        if name == "buys":
            links[place[first], place[rest[0]]] = links[place[rest[0]], place[first]] = 1
        for at, term in enumerate(terms):
            if term.predicate.name == name and tuple(rest[: len(term.values)]) == term.values:
                number = term.number and np.clip(float(rest[-1]), term.low, term.high) - term.centre
                held[place[first], at] += 1 if number is None else number
    weights = links if reach == "neighbours" else np.eye(size)
    if reach == "nearby":
        degrees = links.sum(axis=1)
        walk = (links + np.diag(degrees > 0)) / np.sqrt(np.outer(degrees + 1, degrees + 1))
        for _ in range(STEPS):
            weights = (1 - RESTART) * walk @ weights + RESTART * np.eye(size)
    members = np.array([[of == term.type for term in terms] for of, _ in entities])
    usual = held.sum(axis=0) / members.sum(axis=0)
    total = 1 if reach == "own" else weights @ members + SMOOTHING
    return weights @ (held - usual * members) / total


@pytest.mark.parametrize("reach", REACHES)
def test_columns_scores_and_sums_agree_with_the_definition(reach):
    evidence = evidence_of(data := shops())
    expected, random = slow_quantities(data, evidence.terms, reach), np.random.default_rng(0)
    weights, shares = (
        random.normal(size=(len(evidence.terms), 2)),
        random.random((len(expected), 2)),
    )

    for nodes in (np.arange(len(expected)), np.array([5, 0])):
        np.testing.assert_allclose(evidence.columns(reach, nodes), expected[nodes], atol=1e-12)
        np.testing.assert_allclose(evidence.kept_columns(reach, nodes), expected[nodes], atol=1e-12)
    np.testing.assert_allclose(evidence.scores(reach, weights), expected @ weights, atol=1e-10)
    np.testing.assert_allclose(evidence.sums(reach, shares), expected.T @ shares, atol=1e-10)


def test_flags_categories_numbers_and_gaps_are_terms_and_outliers_are_limited():
    terms = evidence_of(shops()).terms
    kinds = {(each.predicate.name, each.number is not None) for each in terms}

    assert kinds == {
        *[(name, False) for name in ("member", "kind", "age", "scored")],
        *[(name, True) for name in ("price", "age", "scored")],
    }
    assert max(each.high for each in terms) < 400
