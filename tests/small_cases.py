"""A shop whose labels follow from a few rules."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import graphstack as gs


@cache
def tables(size=600, seed=0):
    random = np.random.default_rng(seed)
    people = pd.DataFrame({"id": [f"c{n}" for n in range(size)]})
    people["age"] = random.integers(18, 80, size)
    people["length"] = np.where(random.random(size) < 0.2, np.nan, random.random(size).round(3))
    people["plan"] = random.choice(["basic", "plus", "it's gold"], size)
    orders = pd.DataFrame(
        {"id": range(3 * size), "customer_id": random.choice(people.id, 3 * size)}
    )
    orders["amount"] = random.gamma(2, 10, len(orders)).round(2)
    orders["channel"] = random.choice(["web", "shop"], len(orders), p=[0.2, 0.8])
    busy = people.id.map(orders.customer_id.value_counts()) >= 4
    online = people.id.isin(orders.customer_id[orders.channel == "web"])
    old, basic = people.age >= 60, people.plan == "basic"
    score = 3.0 * (old & ~online) - 2.5 * busy + 2.0 * basic + 2.0 * (people.length >= 0.5) - 1
    labels = {
        "churned": random.random(size) < expit(score),
        "flagged": (old & ~online) | (busy & basic),
        "spend": 100 + 10 * score + random.normal(size=size),
        "group": np.select([old, busy], ["retired", "regular"], "other"),
        "status": np.where(old & ~online, "gone", "stayed"),
    }
    return people, orders, labels


@cache
def shop(target, size=600, seed=0):
    people, orders, labels = tables(size, seed)
    both = {"customers": people.assign(**{target: labels[target]}), "orders": orders}
    return gs.from_tables(both, target=f"customers.{target}")


@cache
def learned(kind, target, **options):
    return kind(shop(target), **options).fit(*shop(target).examples())
