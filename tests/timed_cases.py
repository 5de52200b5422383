"""A small shop with all that makes time hard: ties, time zones, missing dates and late parents."""

import numpy as np
import pandas as pd

import graphstack as gs
from graphstack.logic.rules import Comparison, Literal, Quantity, Window

START, DAY, HORIZON = pd.Timestamp("2021-01-01", tz="UTC"), pd.Timedelta("1D"), pd.Timedelta("10D")
SECONDS = DAY.total_seconds()


def shop(seed=0, customers=12, orders=260, dates=10):
    """A customer who ordered at least twice in the last 7 days tends to stay."""
    random = np.random.default_rng(seed)

    def times(size, low, high, missing=0.0):
        found = START + pd.to_timedelta(random.integers(2 * low, 2 * high, size) * 12, "h")
        return pd.Series(found.tz_convert("America/New_York")).mask(random.random(size) < missing)

    span, ids = 10 * dates, np.arange(1, customers + 1)
    placed = times(orders, 0, span + 10, 0.03)
    amounts = random.gamma(2, 10, orders).round(2)
    tables = {
        "regions": pd.DataFrame({"id": [1, 2, 3], "climate": ["wet", "dry", "wet"]}),
        "customers": pd.DataFrame(
            {
                "id": ids,
                "region_id": ids % 3 + 1,
                "born": times(customers, -20_000, -7000),
                "plan": np.where(ids % 2, "basic", "plus"),
            }
        ),
        "products": pd.DataFrame(
            {"id": range(1, 9), "created_at": times(8, -40, 30), "price": random.random(8).round(2)}
        ),
        "orders": pd.DataFrame(
            {
                "id": range(1, orders + 1),
                "customer_id": random.choice(ids, orders),
                "product_id": random.integers(1, 9, orders),
                "placed_at": placed,
                "returned_at": (placed + 3 * DAY).where(random.random(orders) < 0.3),
                "amount": np.where(random.random(orders) < 0.1, np.nan, amounts),
                "channel": random.choice(["web", "shop", "phone"], orders),
            }
        ),
        "referrals": pd.DataFrame(
            {
                "id": range(1, 2 * customers + 1),
                "from_customer_id": np.tile(ids, 2),
                "to_customer_id": random.choice(ids, 2 * customers),
                "created_at": times(2 * customers, 0, span),
            }
        ),
    }
    labels = pd.MultiIndex.from_product(
        [ids, START + HORIZON * pd.Index(range(1, dates + 1))], names=["customer_id", "date"]
    ).to_frame(index=False)
    pairs = labels.reset_index().merge(tables["orders"], on="customer_id")
    recent = (pairs.placed_at < pairs.date) & (pairs.placed_at >= pairs.date - 7 * DAY)
    busy = recent.groupby(pairs["index"]).sum().reindex(labels.index, fill_value=0) >= 2
    labels["stays"] = busy ^ (random.random(len(labels)) < 0.05)
    return {**tables, "labels": labels}


def read(tables, **options):
    return gs.from_tables(tables, target="labels.stays", horizon="10d", **options)


def literal(data, table, column, *args):
    names = {key[:-2] for key in data.tables}
    return Literal(f"{table}_{column}" if f"{table}_{column}" in names else column, args)


ROW, VALUE = 2, 3
WINDOWS = [(None, None), (7 * SECONDS, None), (None, 1), (None, 3), (20 * SECONDS, 2)]
PATHS = ["own", "region", "referred", "price", "returned", "product"]


def quantity(data, path, statistic, seconds=None, last=None):
    """A statistic of orders, which the example reaches along one of PATHS."""

    def of(table, column, *args):
        return literal(data, table, column, *args)

    buyer = 4 if path in ("region", "referred") else 1
    body = [of("labels", "customer_id", 0, 1), of("orders", "customer_id", ROW, buyer)]
    if path == "region":
        body += [of("customers", "region_id", 1, 5), of("customers", "region_id", 4, 5)]
    if path == "referred":
        body += [of("referrals", "from_customer_id", 5, 1), of("referrals", "to_customer_id", 5, 4)]
    if path == "returned":
        body += [of("orders", "returned_at", ROW, 4)]
    if path == "price":
        body += [of("orders", "product_id", ROW, 4), of("products", "price", 4, VALUE)]
    else:
        body += [of("orders", "amount", ROW, VALUE)]
    if path == "product":  # the orders of what it last ordered
        body[1:2] = [
            of("orders", "customer_id", 4, 1),
            *(of("orders", "product_id", each, 5) for each in (4, ROW)),
        ]
    via = 4 if path == "product" else None
    window = Window(4 if path == "returned" else ROW, seconds, last, via)
    if statistic == "share":
        asked = (of("orders", "channel", ROW, "web"), Comparison(VALUE, ">=", 0.3))
        return Quantity(statistic, None, tuple(body), asked, window)
    measured = None if statistic in ("count", "moments", "since") else VALUE
    return Quantity(statistic, measured, tuple(body), (), window)


def in_pandas(tables, X, path, seconds=None, last=None):
    """Every statistic of `quantity`, a column for each."""
    examples = pd.DataFrame(
        {"me": X.iloc[:, 0].astype(int), "at": pd.to_datetime(X["at"], utc=True)}
    )
    rows = examples.reset_index(names="example").assign(customer_id=lambda each: each.me)
    if path == "region":
        regions = tables["customers"].set_index("id").region_id
        rows = rows.assign(region_id=rows.me.map(regions)).drop(columns="customer_id")
        rows = rows.merge(regions.rename_axis("customer_id").reset_index())
    if path == "referred":
        rows = rows.merge(tables["referrals"], left_on="me", right_on="from_customer_id")
        rows = rows[rows.created_at < rows["at"]].assign(customer_id=rows.to_customer_id)
    rows = rows.merge(tables["orders"], on="customer_id")
    if path == "product":
        rows = rows[rows.placed_at < rows["at"]]
        rows = rows[rows.placed_at == rows.groupby("example").placed_at.transform("max")]
        rows = rows.drop_duplicates("example", keep=False)[["example", "at", "product_id"]]
        rows = rows[rows.product_id.map(tables["products"].set_index("id").created_at) < rows["at"]]
        rows = rows.merge(tables["orders"], on="product_id")
    rows = rows.assign(
        value=rows.amount, date=rows.returned_at if path == "returned" else rows.placed_at
    )
    if path == "price":
        rows = rows.merge(tables["products"], left_on="product_id", right_on="id")
        rows = rows.assign(value=rows.price)[rows.created_at < rows["at"]]
    rows = rows[rows.value.notna() & (rows.placed_at < rows["at"]) & (rows.date < rows["at"])]
    rows = rows.assign(days=(rows["at"] - rows.date) / DAY)
    rows = rows[rows.days <= (seconds or np.inf) / SECONDS]
    rows = rows[rows.groupby("example").days.rank(method="dense") <= (last or np.inf)]
    groups = rows.assign(met=(rows.channel == "web") & (rows.value >= 0.3)).groupby("example")
    names = {"least": "min", "greatest": "max", "distinct": "nunique"}
    found = {
        name: groups.value.agg(names.get(name, name)) for name in ("count", "sum", "mean", *names)
    }
    found |= {"share": groups.met.mean(), "moments": groups.days.nunique()}
    found["since"] = groups.days.max().where(found["moments"] >= (last or 1))
    return pd.DataFrame(found).reindex(examples.index).astype(float)


def with_another_future(tables, moment, seed=0):
    """Rows from the moment on are deleted, changed or added to, and open labels are turned."""
    random, other = np.random.default_rng(seed), shop(seed + 100, len(tables["customers"]), 400)
    changed = dict(tables)
    for name, date in (("orders", "placed_at"), ("referrals", "created_at")):
        table, new = tables[name], other[name]
        new = new[new[date] >= moment].assign(id=lambda each: each.id + 10_000)
        kept = table[~(table[date] >= moment) | (random.random(len(table)) < 0.3)]
        changed[name] = pd.concat([new, kept], ignore_index=True)
    orders, products, labels = changed["orders"], tables["products"].copy(), tables["labels"].copy()
    orders.loc[orders.placed_at >= moment, "amount"] *= 1e9
    orders.loc[orders.returned_at >= moment, "returned_at"] += DAY
    products.loc[products.created_at >= moment, "price"] += 5
    labels["stays"] ^= labels.date + HORIZON > moment
    return {**changed, "products": products, "labels": labels}


def moody(tables):
    """With labels that only the customer's previous label foretells."""
    labels = tables["labels"]
    turns = pd.Series(np.random.default_rng(1).random(len(labels)) < 0.1)
    turns |= (labels.date == labels.date.min()) & (labels.customer_id % 7 < 3)
    return {
        **tables,
        "labels": labels.assign(stays=turns.groupby(labels.customer_id).cumsum() % 2 == 1),
    }


def visible_facts(data, table, example):
    """Which facts the example with this code sees: the definition, with no regard for speed."""
    visible, timing = np.ones(len(table.rows), bool), data.timing
    for codes, name in zip(table.rows.T[1:], table.predicate.types, strict=True):
        times = data.domains[name].numbers if data.domains[name].is_time else timing.known(name)
        if times is not None:
            is_own = (codes == example) & (name == timing.examples)
            visible &= (times[codes] < timing.at[example]) | is_own
    return visible
