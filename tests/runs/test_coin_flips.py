"""On generated schemas whose labels are coin flips, nothing scores above chance."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import sem
from sklearn.metrics import roc_auc_score

import graphstack as gs
from graphstack.data.splits import make_splits
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings

pytestmark = pytest.mark.slow

SEEDS = range(20)


def entity_target(random):
    """People in households, with any of: copies, labels by household, a giveaway, split tables."""
    copies, groups, giveaway, parts = random.random(4) < 0.4
    size = 240
    home = random.integers(size // 4, size=size)
    ill = (random.random(size // 4) < 0.5)[home] if groups else random.random(size) < 0.5
    people = pd.DataFrame({"home_id": [f"h{n}" for n in home], "ill": ill})
    people[["mass", "height", "pulse"]] = random.normal(size=(size, 3)).round(3)
    if copies:
        people = pd.concat([people[: size // 2]] * 2, ignore_index=True)
    people.insert(0, "id", [f"p{n}" for n in range(size)])
    if giveaway:
        people["ward"] = pd.Series(random.choice(["east", "west"], size)).where(people["ill"])
    if groups:  # those to be predicted live in other households
        new = people.sample(40, random_state=0).drop(columns=["ill", "ward"], errors="ignore")
        new[["mass", "height", "pulse"]] = random.normal(size=(40, 3)).round(3)
        new = new.assign(id=[f"q{n}" for n in range(40)], home_id=[f"g{n // 4}" for n in range(40)])
        people = pd.concat([people, new], ignore_index=True)
    homes = pd.DataFrame({"id": people["home_id"].unique()})
    homes["rooms"] = random.normal(size=len(homes)).round(2)
    friends = pd.DataFrame(random.choice(people["id"], (400, 2)), columns=["person_id", "other_id"])
    tables = {"people": people, "homes": homes, "friends": friends}
    if not parts or groups:
        return tables, "people.ill"
    labels = people[["id", "ill"]].rename(columns={"id": "person_id"})
    tables |= {"labels_train": labels[:150], "labels_test": labels[150:]}
    return tables | {"people": people.drop(columns="ill")}, "labels_train.ill"


def link_target(random):
    """Purchases, with any of: repeated rows, a price, a note."""
    repeats, priced, children = random.random(3) < 0.5
    pairs = np.unique(random.integers(22, size=(170, 2)), axis=0)
    pairs = np.concatenate([pairs, pairs[: 20 * repeats]])
    buys = pd.DataFrame({"shopper_id": pairs[:, 0], "item_id": pairs[:, 1]}).astype(str)
    buys = buys.radd(pd.Series({"shopper_id": "s", "item_id": "i"}))
    tables = {
        name: pd.DataFrame({"id": [f"{name[0]}{n}" for n in range(22)], column: random.random(22)})
        for name, column in (("shoppers", "age"), ("items", "mass"))
    }
    if priced:
        buys["price"] = random.random(len(buys)).round(2)
    if children:
        buys["note"] = random.choice(["gift", "own"], len(buys))
    knows = random.choice(tables["shoppers"]["id"], (40, 2))
    tables["knows"] = pd.DataFrame(knows, columns=["shopper_id", "other_id"])
    return tables | {"buys": buys}, "buys"


def flips(seed):
    tables, target = (link_target if seed % 3 == 0 else entity_target)(np.random.default_rng(seed))
    data = gs.from_tables(tables, target=target)
    return data, make_splits(data)[0]


def test_every_level_is_at_chance():
    tested, held_out = [], []
    for seed in SEEDS:
        data, split = flips(seed)
        settings = Settings.of(iterations=2 if seed < 3 else 1, folds=3, trees=5)
        found, y = evaluate(data, split, settings, hold_out=True), data.examples()[1][split.train]
        tested.append([each["auc_roc"] for each in (*found.levels[:3], found.levels[-1])])
        said = (*found.training[:3], found.training[-1])
        held_out.append([roc_auc_score(y, each.outputs[:, 1]) for each in said])

    assert np.max(tested) < 0.8
    # Some tests hold only twenty households, so the mean of twenty has an error of up to 0.02.
    assert (abs(np.mean(tested, axis=0) - 0.5) < 3 * sem(tested).clip(0.01, 0.02)).all()
    assert np.mean(held_out, axis=0) == pytest.approx(0.5, abs=0.03)


def test_a_run_that_may_choose_seldom_keeps_stacking():
    kept = [len(evaluate(*flips(seed), Settings.of(trees=3, folds=3)).levels) > 1 for seed in SEEDS]
    assert sum(kept) <= len(SEEDS) / 10
