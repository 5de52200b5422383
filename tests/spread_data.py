"""Generated graphs in which each fact is a weak clue."""

import numpy as np
import pandas as pd

import graphstack as gs

TOPICS = np.array(["art", "law", "sea"], dtype=object)


def tables(size=300, *, classes=3, shift=0, labelled=1.0, seed=0):
    """Papers cite those of the topic `shift` after their own. Their tags and lengths hint at it."""
    random = np.random.default_rng(seed)
    topic, ids = random.integers(classes, size=size), np.array([f"p{n}" for n in range(size)])
    tags = [
        (ids[paper], f"t{number}")
        for paper in range(size)
        for number in range(120)
        if random.random() < (0.07 if number % classes == topic[paper] else 0.04)
    ]
    cites = [
        (ids[paper], ids[other])
        for paper in range(size - 3)
        for other in random.choice(
            np.flatnonzero(topic[:-3] == (topic[paper] + shift) % classes), 3, replace=False
        )
    ]
    papers = pd.DataFrame(
        {"id": ids, "length": (10 + topic + 3 * random.normal(size=size)).round(2)}
    )
    papers["topic"] = np.where(np.arange(size) < labelled * size, TOPICS[topic], None)
    return {
        "papers": papers,
        "tags": pd.DataFrame(tags, columns=["paper_id", "tag"]),
        "cites": pd.DataFrame(cites, columns=["citing_paper_id", "cited_paper_id"]),
    }


def library(*arguments, name="library", **options):
    return gs.from_tables(tables(*arguments, **options), target="papers.topic", name=name)


def shops(size=60):
    """Buyers, with a flag and a gap in a number, who buy goods of another type that have facts."""
    random, builder = np.random.default_rng(0), gs.data.DatasetBuilder("shops", ("all",))
    for name, kind in [("kind", "category"), ("test", "category"), ("amount", "number")]:
        builder.declare_type(name, kind)
    buyers, goods = [f"b{n}" for n in range(size)], [f"g{n}" for n in range(30)]
    builder.add_entities("buyer", buyers)
    builder.add_entities("good", goods)

    def add(name, types, facts):
        columns = [list(map(str, each)) for each in zip(*facts, strict=True)]
        builder.add_facts(gs.data.Predicate(name, types), columns)

    keen = np.arange(size) % 2 == 0
    bought = [
        (buyers[n], goods[2 * g + n % 2]) for n in range(2, size) for g in random.choice(15, 2)
    ]
    add("buys", ("buyer", "good"), bought)
    add("kind", ("good", "kind"), [(g, ["it's|a", "b/c,d"][n % 2]) for n, g in enumerate(goods)])
    add("price", ("good", "amount"), [(g, n % 7 + 3 * (n % 2)) for n, g in enumerate(goods)])
    add("member", ("buyer",), [(each,) for each in buyers[::3]])
    add("age", ("buyer", "amount"), [(b, n % 9 + 900 * (n == 7)) for n, b in enumerate(buyers[5:])])
    scores = [(b, t, random.integers(9)) for b in buyers for t in "xy" if random.random() < 0.7]
    add("scored", ("buyer", "test", "amount"), scores)
    builder.add_labels(gs.data.Predicate("keen", ("buyer",)), "binary", [buyers], keen.tolist())
    return builder.build(target="keen")
