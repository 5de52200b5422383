import numpy as np
import pytest
from learn_cases import World, halves, noisy_illness, people
from sklearn.metrics import roc_auc_score

import graphstack as gs
from graphstack.engine.scores import leaf_numbers
from graphstack.logic.conditions import conditions_of
from graphstack.logic.rules import paths
from graphstack.models.boosting.advice import count_advice
from graphstack.translate.prolog import clause

DATA, WORLD = people(200, noisy_illness), World(np.random.default_rng(0), 200)
OWNERS, FRIENDS = WORLD.friends.T


def counts(advice, data=DATA, classes=(False, True)):
    return count_advice(advice, data, data.labels.rows, np.array(classes)).tolist()


def over_friends(values):
    return np.bincount(OWNERS, values, 200)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("smokes(P), lives(P, north)", WORLD.smokes & (WORLD.town == "north")),
        ("smokes(P) ; lives(P, east)", WORLD.smokes | (WORLD.town == "east")),
        ("age(P, A), A > 30, 60 >= A", (WORLD.age > 30) & (WORLD.age <= 60)),
        ("\\+ (friend(P, Q), smokes(Q))", WORLD.smoking_friends == 0),
        ("friend(P, Q), \\+ smokes(Q)", over_friends(~WORLD.smokes[FRIENDS]) > 0),
        ("\\+ (friend(P, Q), \\+ smokes(Q))", over_friends(~WORLD.smokes[FRIENDS]) == 0),
        ("friend(P, _), friend(_, P)", (over_friends(None) > 0) & np.isin(range(200), FRIENDS)),
        ("aggregate_all(count, (friend(P, Q), smokes(Q)), N), N < 2", WORLD.smoking_friends < 2),
        (
            "aggregate_all(sum(A), (friend(P, Q), age(Q, A)), S), S >= 200",
            over_friends(WORLD.age[FRIENDS]) >= 200,
        ),
    ],
)
def test_bodies_mean_what_they_do_in_prolog(body, expected):
    assert 0 < expected.sum() < 200
    assert counts(f"ill(P) :- {body}.") == expected.astype(int).tolist()


def test_rules_add_up_and_a_negated_head_lowers():
    rules = ["ill(P) :- smokes(P).  % a comment", "\\+ ill(P) :- lives(P, east)."]
    expected = (1 * WORLD.smokes - (WORLD.town == "east")).tolist()
    assert counts(rules) == counts("\n".join(rules)) == expected


def test_a_class_in_the_head_says_which_way_it_pulls():
    data = people(200, lambda world, _: np.where(world.smokes, "Yes", "no"), kind="classes")
    smokers = (1 * WORLD.smokes).tolist()
    assert counts("ill(P, 'Yes') :- smokes(P).", data, ["no", "Yes"]) == smokers
    assert counts("\\+ ill(P, no) :- smokes(P).", data, ["no", "Yes"]) == smokers
    assert counts("ill(P, 'Yes') :- smokes(P).", data.with_target("ill=Yes")) == smokers


def test_printed_rules_cover_the_examples_of_their_leaves():
    ensemble = gs.RDNBoostClassifier(DATA).fit(*DATA.examples()).ensemble_
    printed = []
    for tree in ensemble.trees[0]:
        reached = leaf_numbers(tree, DATA, DATA.labels.rows)
        for number, path in enumerate(paths(tree)):
            printed.append(clause(conditions_of(path, 1, counted=False), ensemble, None))
            assert counts(printed[-1]) == (1 * (reached == number)).tolist(), printed[-1]
    assert all(word in "".join(printed) for word in ("\\+", "aggregate_all", "=<"))


@pytest.mark.parametrize(
    ("advice", "message"),
    [
        ("ill(P) :- smoks(P).", "Did you mean 'smokes/1'"),
        ("ill(P) :- lives(P, nort).", "Did you mean 'north'"),
        ("ill(P) :- lives(T, P).", "P as both a person and a town"),
        ("ill(P) :- lives(P, T), T > 3.", "T for a number, but it is a town"),
        ("ill(P) :- smokes(P), A > 3.", "gives A a value"),
        ("ill(P) :- age(P, A), A > old.", "old where a number belongs"),
        ("ill(P) :- aggregate_all(bag(A), age(P, A), B), B > 1.", "aggregate_all of bag"),
        ("ill(P) :- friend(P, Q), ill(Q).", "Unknown predicate 'ill/1'"),
        ("sick(P) :- smokes(P).", r"head must be ill\(X1\)"),
        ("ill(p1) :- smokes(p1).", "head must be"),
        ("smokes(P).", "not a rule"),
        ("ill(P) :- smokes(P).\nill(P) :- smokes(P.", "line 2"),
        (7, "must be Prolog text"),
    ],
)
def test_advice_is_checked_against_the_schema(advice, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.RDNBoostClassifier(DATA, advice=advice).fit(*DATA.examples())


def test_advice_that_covers_nothing_is_pointed_out():
    with pytest.warns(gs.GraphstackWarning, match="covers no training example"):
        counts("ill(P) :- age(P, A), A > 200.")


def test_weight_zero_changes_nothing():
    advised = gs.RDNBoostClassifier(DATA, advice="ill(P) :- lives(P, east).", advice_weight=0)
    plain = gs.RDNBoostClassifier(DATA).fit(*DATA.examples())
    assert advised.fit(*DATA.examples()).ensemble_ == plain.ensemble_


@pytest.mark.slow
def test_correct_advice_recovers_half_of_what_flipped_labels_lose():
    def label(world, random):
        return np.where(world.smokes, random.random(1600) < 0.97, noisy_illness(world, random, -1))

    areas = []
    for seed in range(5):
        data, smokes = (
            people(1600, label, seed=seed),
            World(np.random.default_rng(seed), 1600).smokes,
        )
        X, y, X_test, y_test = halves(data)
        flipped = y ^ (smokes[::2] & (np.random.default_rng(seed).random(len(y)) < 0.3))
        fits = [(y, None), (flipped, None), (flipped, "ill(P) :- smokes(P).")]
        models = (gs.RDNBoostClassifier(data, advice=rule).fit(X, labels) for labels, rule in fits)
        areas.append([roc_auc_score(y_test, m.predict_proba(X_test)[:, 1]) for m in models])
    clean, spoiled, advised = np.mean(areas, axis=0)
    assert clean - spoiled > 0.01
    assert advised - spoiled >= (clean - spoiled) / 2
