"""Small graphs in which links can be guessed, or cannot."""

from functools import cache

import numpy as np
import pandas as pd

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate


def of_triples(triples, name="triples"):
    builder = DatasetBuilder(name)
    for relation, own in pd.DataFrame(triples).astype(str).groupby(1):
        builder.add_facts(Predicate(relation, ("entity", "entity")), [[*own[0]], [*own[2]]])
    return builder.build()


def random_triples(nodes, relations, count, seed=0):
    drawn = np.random.default_rng(seed).integers([nodes, relations, nodes], size=(count, 3))
    return sorted({(f"n{head}", f"r{relation}", f"n{tail}") for head, relation, tail in drawn})


def employees(count=120):
    """Everyone lives where their firm is."""
    found = [(f"firm{n}", "based_in", f"city{n % 10}") for n in range(30)]
    found += [(f"p{n}", "works_at", f"firm{n % 30}") for n in range(count)]
    return found + [(f"p{n}", "lives_in", f"city{n % 10}") for n in range(5, count)]


@cache
def employee_ranker():
    return gs.PathRanker(of_triples(employees()), relations="lives_in").fit()


def shop(users=90, seed=0):
    """People mostly buy within the genre of their plan, and those on the first plan buy p0."""
    random = np.random.default_rng(seed)
    people = pd.DataFrame({"id": [f"u{n}" for n in range(users)]})
    people["plan"] = [f"plan{n % 3}" for n in range(users)]
    products = pd.DataFrame({"id": [f"p{n}" for n in range(60)]})
    products["genre"] = [f"genre{n % 6}" for n in range(60)]
    pairs = {(n, n % 6 + 6 * k) for n in range(users) for k in random.choice(10, 5)}
    pairs |= {(n, 0) for n in range(0, users, 3) if random.random() < 0.8}
    bought = pd.DataFrame(
        [(f"u{u}", f"p{p}") for u, p in sorted(pairs)], columns=["user_id", "product_id"]
    )
    days = pd.to_timedelta(random.integers(300, size=len(bought)), "D")
    return {
        "users": people,
        "products": products,
        "bought": bought.assign(date=pd.Timestamp("2024-01-01") + days),
    }
