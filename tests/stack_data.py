"""Small generated datasets whose links agree with their labels as much as a test wants."""

from dataclasses import replace
from itertools import permutations

import numpy as np

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate

CAMPS = np.array(["red", "green", "blue", "grey"], dtype=object)


def town(size=150, *, kind="binary", camps=2, agreement=0.95, seed=0, name="town", **options):
    """People who mostly know their own camp, with three noisy clues to it. Some have no label.

    With `worlds=2` the same ids stand for other people in a training and a test world.
    """
    worlds = ("train", "test") if options.get("worlds") == 2 else ("all",)
    random, builder = np.random.default_rng(seed), DatasetBuilder(name, worlds)
    builder.declare_type("hint", "category")
    builder.declare_type("street", "category")
    ids = np.array([f"p{number}" for number in range(size)], dtype=object)
    for world, world_name in enumerate(worlds):
        camp = random.integers(camps, size=size)
        builder.add_entities("person", ids.tolist(), world=world)
        for number in range(3):
            hints = np.where(
                random.random(size) < options.get("clue", 0.35),
                camp,
                random.integers(camps, size=size),
            )
            clue = Predicate(f"clue{number}", ("person", "hint"))
            builder.add_facts(clue, [ids.tolist(), CAMPS[hints].tolist()], world=world)
        streets = [f"s{number % 4}" for number in range(size)]
        street = Predicate("lives", ("person", "street"))
        builder.add_facts(street, [ids.tolist(), streets], world=world)
        starts = np.repeat(np.arange(size), 3)
        ends = [
            random.choice(np.flatnonzero((camp == camp[start]) | (random.random() > agreement)))
            for start in starts
        ]
        knows = Predicate("knows", ("person", "person"))
        builder.add_facts(knows, [ids[starts].tolist(), ids[ends].tolist()], world=world)
        values = {
            "binary": camp == 1,
            "classes": CAMPS[camp],
            "number": 10.0 * camp + random.normal(size=size),
        }[kind][: size - size // 10]
        builder.add_labels(
            Predicate("camp", ("person",)),
            kind,
            [ids[: len(values)].tolist()],
            values.tolist(),
            world=world,
            split=world_name if len(worlds) > 1 else None,
        )
    return builder.build(target="camp")


def cliques(count=150, size=6, seed=0):
    """Everyone in a clique knows everyone else in it, and the labels are coin flips."""
    random, builder = np.random.default_rng(seed), DatasetBuilder("cliques")
    ids = [f"p{number}" for number in range(count * size)]
    links = [pair for start in range(count) for pair in permutations(ids[start * size :][:size], 2)]
    builder.add_facts(Predicate("knows", ("person", "person")), list(zip(*links, strict=True)))
    flips = (random.random(len(ids)) < 0.5).tolist()
    builder.add_labels(Predicate("camp", ("person",)), "binary", [ids], flips)
    return builder.build(target="camp")


def friendships(size=24, *, planted=True, seed=0, name="friendships"):
    """A target on pairs, equal on a pair and its mirror: sociable people meet, or coin flips."""
    random, builder = np.random.default_rng(seed), DatasetBuilder(name)
    ids = np.array([f"p{number}" for number in range(size)], dtype=object)
    ring = [ids.tolist(), np.roll(ids, 1).tolist()]
    builder.add_facts(Predicate("next_to", ("person", "person")), ring)
    sociable = random.random(size) < 0.55
    flips = np.triu(random.random((size, size)) < 0.5)
    meets = np.outer(sociable, sociable) if planted else flips | flips.T
    firsts, seconds = np.nonzero(~np.eye(size, dtype=bool))
    pairs = [ids[firsts].tolist(), ids[seconds].tolist()]
    target = Predicate("meets", ("person", "person"))
    builder.add_labels(target, "binary", pairs, meets[firsts, seconds].tolist())
    return builder.build(target="meets")


def minefield(side=24, seed=0, name="minefield"):
    """Most cells say how many mines are beside them, so a neighbour's clue explains others away."""
    random, builder = np.random.default_rng(seed), DatasetBuilder(name)
    ids = np.array([f"c{number}" for number in range(side * side)], dtype=object)
    places = np.array(np.divmod(np.arange(len(ids)), side)).T
    beside = np.abs(places[:, None] - places).sum(axis=2) == 1
    mines, told = random.random(len(ids)) < 0.3, random.random(len(ids)) < 0.85
    builder.declare_type("count", "category")
    clues = [f"n{count}" for count in (1 * beside @ mines)[told]]
    builder.add_facts(Predicate("clue", ("cell", "count")), [ids[told].tolist(), clues])
    links = [ids[each].tolist() for each in np.nonzero(beside)]
    builder.add_facts(Predicate("touches", ("cell", "cell")), links)
    builder.add_labels(Predicate("mine", ("cell",)), "binary", [ids.tolist()], mines.tolist())
    return builder.build(target="mine")


def with_flipped(data, places):
    """The same facts, with the opposite label at these places of `data.examples()`."""
    values = data.labels.values.copy()
    values[places] = 1 - values[places]
    return replace(data, declared={data.target_name: replace(data.labels, values=values)})


def halves(data):
    """Training X and y, then test X and y: three examples of every five, and the other two."""
    X, y = data.examples()
    training = np.arange(len(y)) % 5 < 3
    return X[training], y[training], X[~training], y[~training]


def stack(data, **options):
    """A stack of small models."""
    numeric = data.target.kind == "number"
    plain = gs.RDNBoostRegressor if numeric else gs.RDNBoostClassifier
    small = {"templates": ["adjacent"], "iterations": 1, "folds": 3}
    if options.get("variant") != "paper":
        small["final_estimator"] = plain(data, n_estimators=6, max_depth=2, node_size=1)
    base = plain(data, n_estimators=3, max_depth=2, node_size=1)
    return (gs.StackedRegressor if numeric else gs.StackedClassifier)(base, **{**small, **options})
