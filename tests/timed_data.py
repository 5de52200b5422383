"""A small shop whose customers fall silent before they leave."""

import numpy as np
import pandas as pd

import graphstack as gs

START, DAY = pd.Timestamp("2023-01-01"), pd.Timedelta("1D")
CHURN = "customers: count(orders) = 0"


def shop(days=240, customers=60, seed=0):
    """The same seed gives the same first days, however many follow."""
    random = np.random.default_rng(seed)
    rate = random.choice([0.02, 0.4], customers)
    plan = random.choice(["basic", "plus"], customers)
    rows = []
    for day in range(days):
        rate = np.where(random.random(customers) < 0.01, 0.42 - rate, rate)
        for who in np.flatnonzero(random.random(customers) < rate):
            moment = START + day * DAY + pd.Timedelta(minutes=int(random.integers(1440)))
            status = random.choice(["paid", "refunded"], p=[0.8, 0.2])
            rows.append((len(rows), who, moment, round(random.gamma(3, 10), 2), status))
    columns = ["order_id", "customer_id", "placed_at", "amount", "status"]
    return {
        "customers": pd.DataFrame({"customer_id": range(customers), "plan": plan}),
        "orders": pd.DataFrame(rows, columns=columns),
    }


def with_labels(tables, days=range(28, 225, 14)):
    orders, everyone, parts = tables["orders"], tables["customers"]["customer_id"], []
    for at in (START + day * DAY for day in days):
        ahead = orders[orders["placed_at"].between(at, at + 14 * DAY, inclusive="left")]
        left = ~everyone.isin(ahead["customer_id"])
        parts.append(pd.DataFrame({"customer_id": everyone, "date": at, "left": left}))
    return {**tables, "labels": pd.concat(parts, ignore_index=True)}


def labelled_shop(horizon="14d", **options):
    tables = with_labels(shop(**options))
    return gs.from_tables(tables, target="labels.left", horizon=horizon, name="timed_shop")
