"""The kernels against walks that are listed one by one."""

from itertools import product

import numpy as np
import pytest
from link_cases import of_triples, random_triples

from graphstack.models.paths.candidates import constant_rules
from graphstack.models.paths.kernels import DOUBT
from graphstack.models.paths.links import links_of
from graphstack.models.paths.predictor import Predictor, walker_of
from graphstack.models.paths.walks import Scorer, turned


def steps_of(triples):
    return {(h, 2 * r, t) for h, r, t in triples} | {(t, 2 * r + 1, h) for h, r, t in triples}


def chance(steps, start, path, end):
    if not path:
        return float(start == end)
    ends = [t for h, s, t in steps if (h, s) == (start, path[0])]
    return sum(chance(steps, each, path[1:], end) / len(ends) for each in ends)


def slow_score(scorer, triples, head, tail):
    is_stated = (head, 0, tail) in triples
    gone = {(head, s, tail) for s in np.flatnonzero(scorer.hiding[0]) if is_stated}
    steps = steps_of(triples) - gone - {(t, s ^ 1, h) for h, s, t in gone}
    columns = [
        (chance(steps, head, path, tail) * chance(steps, tail, turned(path), head)) ** 0.25
        for path in scorer.paths
    ]
    for side, (free, named) in enumerate([(head, tail), (tail, head)]):
        met = [
            (support - 1 - is_stated) / (body + DOUBT)
            for own, step, value, answer, support, body, is_firm in scorer.rules.tolist()
            if (own, answer) == (side, named) and (free, step, value) in steps
            if is_firm or not is_stated
        ]
        columns.append(max(met, default=0) ** 0.5)
    if head == tail:
        columns = [path == () for path in scorer.paths] + [0, 0]
    counts = np.array(
        [[sum(e[:2] == (n, s) for e in steps) for s in range(4)] for n in (head, tail)]
    )
    profiles = np.hstack([np.log1p(counts), counts > 0])
    return scorer.base + scorer.weights @ columns + (profiles * scorer.of_ends).sum()


def random_model(seed, nodes=7, count=30, plain=False):
    random, links = (
        np.random.default_rng(seed),
        links_of(of_triples(random_triples(nodes, 2, count, seed))),
    )
    paths = list(
        {tuple(random.integers(4, size=n % 5).tolist()) for n in range(4 if plain else 15)}
    )
    hiding = np.array([[True, *(random.random(3) < 0.5)]] * 2)
    rules = constant_rules(walker_of(links), links.triples[links.triples[:, 1] == 0])
    weights, of_ends = random.normal(size=len(paths) + 2), random.normal(size=(2, 8))
    return Predictor(
        links, {0: Scorer(0, paths, rules, hiding, weights, of_ends * (not plain), 0.5)}
    )


@pytest.mark.parametrize("seed", range(5))
def test_scores_from_either_end_equal_an_enumeration_of_walks(seed):
    model = random_model(seed, count=30 + 5 * seed)
    stated = set(map(tuple, model.links.triples.tolist()))
    pairs = np.array([(h, 0, t) for h, t in product(model.links.spans["entity"], repeat=2)])
    expected = np.array([slow_score(model.scorers[0], stated, h, t) for h, _, t in pairs.tolist()])
    for column, node in product((0, 2), range(7)):
        chosen = pairs[:, column] == node
        assert model.scores(pairs[chosen]) == pytest.approx(expected[chosen], abs=1e-8)


def test_a_rule_counts_those_who_meet_it_and_those_who_have_the_link():
    model = random_model(0, count=70)
    steps, rules = steps_of(model.links.triples.tolist()), model.scorers[0].rules
    assert set(rules[:, 0]) == {0, 1}
    for side, step, value, answer, support, body, _ in rules.tolist():
        meeting = [h for h, s, t in steps if (s, t) == (step, value)]
        assert (len(meeting), sum((h, side, answer) in steps for h in meeting)) == (body, support)


@pytest.mark.parametrize("seed", range(4))
def test_filtered_ranks_equal_those_of_every_score_with_ties_averaged(seed):
    model = random_model(seed, nodes=25, count=60, plain=seed % 2)
    nodes = model.links.spans["entity"]
    drawn = np.random.default_rng(seed).integers([len(nodes), 1, len(nodes)], size=(30, 3))
    drawn = np.unique(drawn[~model.are_stated(drawn)], axis=0)
    tested, known = drawn[::2], set(map(tuple, [*drawn.tolist(), *model.links.triples.tolist()]))
    expected = []
    for column, triple in product((2, 0), tested.tolist()):
        rivals = [(*triple[:column], n, *triple[column + 1 :]) for n in nodes]
        own, *scores = model.scores(np.array([triple, *(r for r in rivals if r not in known)]))
        above, tied = sum(s > own + 1e-8 for s in scores), sum(abs(s - own) < 1e-8 for s in scores)
        places = 1 + above + np.arange(tied + 1)
        expected.append([(1 / places).mean(), (places <= 3).mean()])
    found = model.ranks(tested, drawn)[["mrr", "hits_at_3"]].to_numpy()
    assert found == pytest.approx(np.array(expected))
