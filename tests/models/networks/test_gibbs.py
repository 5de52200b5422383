"""The sampler against the chain's exact stationary distribution, found by enumeration."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from network_data import households, labels_of, network, sampling_all

from graphstack.models.networks.conditionals import with_shares
from graphstack.sampling.convergence import combine


def chances(model, data, labels, people):
    """Each target's probabilities for `people` when everyone has `labels`, by the plain prover."""
    links = nx.Graph([fact[1:] for fact in data.facts() if fact[0] == "knows"])

    def share(conditional, each, person):
        dependency = conditional.dependencies[each.dependency]
        heard = [person]
        if dependency.template is not None:
            steps = {"adjacent": 1, "depth:2": 2}[dependency.template.name]
            heard = set(nx.ego_graph(links, person, steps)) - {person}
        hits = sum(labels[dependency.source, other] == each.column for other in heard)
        rate = model._conditionals[dependency.source].base_rate[each.column]
        return (hits + dependency.smoothing * rate) / (len(heard) + dependency.smoothing)

    found = []
    for conditional in model._conditionals:
        values = [[share(conditional, each, who) for each in conditional.shares] for who in people]
        facts = with_shares(data, conditional.shares, data._encode(people), np.array(values))
        found += list(conditional.estimator.predict_proba(people, data=facts))
    return found


def exact_marginals(model, data, X, y):
    """A row for each target and unlabelled person, and how far other labels can move each."""
    people = data.unlabelled()["person"].tolist()
    classes = [each.classes_.tolist() for each in model.estimators_.values()]
    known = {
        (place, person): classes[place].index(label)
        for place, name in enumerate(model.targets_)
        for person, label in zip(X[name]["person"], y[name], strict=True)
    }
    sites = list(product(range(len(classes)), people))
    states = list(product(*(range(len(classes[place])) for place, _ in sites)))
    drawn = np.array([
        chances(model, data, known | dict(zip(sites, state, strict=True)), people)
        for state in states
    ])  # fmt: skip
    sweep = np.eye(len(states))
    for site in range(len(sites)):
        step = np.zeros_like(sweep)
        for start, state in enumerate(states):
            for value, chance in enumerate(drawn[start, site]):
                step[start, states.index((*state[:site], value, *state[site + 1 :]))] = chance
        sweep = sweep @ step
    stationary = np.linalg.matrix_power(sweep, 2**14)[0]
    marginals = [np.bincount(values, stationary) for values in np.array(states).T]
    return np.array(marginals), np.ptp(drawn, axis=0).max(axis=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "camps", "targets"), [(5, 2, ["camp"]), (3, 3, ["camp"]), (3, 2, ["camp", "ill"])]
)
def test_marginals_are_those_of_the_stationary_distribution(size, camps, targets):
    data = households(size, camps)
    X, y = labels_of(data, *targets)
    model = sampling_all(network(data, n_sweeps=5000).fit(X, y))
    exact, sway = exact_marginals(model, data, X, y)
    asked = data.unlabelled()
    sampled = np.vstack([model.predict_proba(asked, target=name) for name in targets])
    errors = np.hstack([model.convergence(asked, target=n)["standard_error"] for n in targets])
    assert sway.min() > 0.2  # so no label could be inferred alone
    assert sampled == pytest.approx(exact, abs=0.02)
    assert (np.abs(sampled - exact).max(axis=1) < 5 * errors).all()


def test_r_hat_is_1_where_chains_agree_and_large_where_they_are_stuck_apart():
    agreeing, stuck = [[0.3, 0.7]] * 4, [[0.02, 0.98], [0.98, 0.02]] * 2
    found = combine(np.stack([agreeing, stuck], axis=1))
    assert found.marginals == pytest.approx(np.array([[0.3, 0.7], [0.5, 0.5]]))
    assert found.is_rough.tolist() == [[False, False], [True, True]]
    assert found.r_hat[:, 0] == pytest.approx([1, np.sqrt(1 + 0.48**2 * 4 / 3 / (0.02 * 0.98))])
    assert found.standard_error[:, 0] == pytest.approx([0, 0.48 / np.sqrt(3)])
