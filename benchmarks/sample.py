"""Learning from a sample of 100 million rows in DuckDB, and whether its quantities are exact.

python benchmarks/sample.py FOLDER [--customers 1000000] [--sample 20000] [--score]

The file is generated in FOLDER unless it is there. The run is a separate process, so that its
peak memory is its own. The whole database's quantities come from SQL that is written by hand.
With `--score`, the model's SQL scores every customer, and is held to Python on the sampled ones.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import numpy as np

import graphstack as gs
from graphstack.engine.past.past import Past
from graphstack.logic.rules import Literal, Quantity, Window

READING = {"target": "customers: count(orders) = 0", "horizon": "28d", "every": "91d"}
# A third of the customers fall silent half way through the year. Stores and products are hubs.
TABLES = """
CREATE TABLE stores AS SELECT i AS id, 'r' || i % 7 AS region FROM range(200) t(i);
CREATE TABLE products AS
    SELECT i AS id, 'k' || hash(i) % 20 AS kind, (hash(i, 1) % 9000) / 100 AS price
    FROM range(300000) t(i);
CREATE TABLE customers AS
    SELECT i AS id, (18 + hash(i, 2) % 60)::INT AS age FROM range({customers}) t(i);
CREATE TABLE orders AS
    SELECT i AS id, (hash(i, 3) % {customers})::INT AS customer_id,
        (hash(i, 4) % 200)::INT AS store_id,
        DATE '2024-01-01' + (hash(i, 5)
            % IF(customer_id % 3 = 0, 150 + customer_id % 200, 366))::INT AS placed_on,
        (hash(i, 6) % 20000) / 100 AS total
    FROM range(33 * {customers}) t(i);
CREATE TABLE items AS
    SELECT (i // 2)::INT AS order_id, (hash(i, 7) % 300000)::INT AS product_id,
        (1 + hash(i, 8) % 4)::INT AS quantity, (hash(i, 9) % 30)::INT AS discount
    FROM range(66 * {customers}) t(i);
"""
ORDERS = Literal("examples_customers", (0, 1)), Literal("customer_id", (2, 1))
ITEMS = *ORDERS, Literal("order_id", (3, 2))
PRICES = *ITEMS, Literal("product_id", (3, 4)), Literal("price", (4, 5))
EAST = *ORDERS, Literal("store_id", (2, 3)), Literal("region", (3, "r1"))
DAYS, AT = 91, "2024-12-01"
LIMITS = {"threads": 1, "memory_limit": "3GB"}
RECENT = Window(2, DAYS * 86400)
QUANTITIES = {
    "count(DISTINCT o.id)": Quantity("count", None, ORDERS, (), RECENT),
    "max(total)": Quantity("greatest", 3, (*ORDERS, Literal("total", (2, 3))), (), RECENT),
    "sum(quantity)": Quantity("sum", 4, (*ITEMS, Literal("quantity", (3, 4))), (), RECENT),
    "avg(price)": Quantity("mean", 5, PRICES, (), RECENT),
    "count(DISTINCT o.id) FILTER (region = 'r1')": Quantity("count", None, EAST, (), RECENT),
}
OF_WHOLE = f"""
SELECT {", ".join(QUANTITIES)} FROM asked a
LEFT JOIN ((FROM orders WHERE customer_id IN (SELECT customer FROM asked)) o
    JOIN items i ON i.order_id = o.id JOIN products p ON p.id = i.product_id
    JOIN stores s ON s.id = o.store_id)
ON o.customer_id = a.customer AND o.placed_on < a.moment
    AND o.placed_on >= a.moment - INTERVAL {DAYS} DAY
GROUP BY a.place ORDER BY a.place
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--customers", type=int, default=1_000_000)
    parser.add_argument("--sample", type=int, default=20_000)
    parser.add_argument("--score", action="store_true")
    options = parser.parse_args()
    path, saved = (options.folder / f"shop{options.customers}.{end}" for end in ("duckdb", "json"))
    if not path.exists():
        with duckdb.connect(path, config=LIMITS) as connection:
            connection.execute(TABLES.format(customers=options.customers))
    flags = [f"--{name}={value}" for name, value in {**READING, "sample": options.sample}.items()]
    command = ["-m", "graphstack", "run", path, *flags, "--no-store", "--out", saved]
    subprocess.run([sys.executable, *command], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"Run: {used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 2**20:.2f} GB at most"
    )

    data = gs.read(path, sample=options.sample, **READING)
    X = data.examples()[0]
    ids = X.iloc[:, 0].str.partition("/")[0].astype(int)
    asked = X.assign(place=range(len(X)), customer=ids, moment=X["at"])
    past = Past(data, data.target.types, data._encode(X))
    with duckdb.connect(path, read_only=True) as connection:
        rows = connection.sql("SELECT sum(estimated_size) FROM duckdb_tables()").fetchall()[0][0]
        connection.register("asked", asked)
        whole = connection.sql(OF_WHOLE).df().astype(float).fillna(0)
    print(f"{rows:,} rows; the sample has {len(X):,} examples and is {data}")
    for name, column in zip(QUANTITIES, whole.to_numpy().T, strict=True):
        ours = np.nan_to_num(past.values(QUANTITIES[name]))
        print(f"{name}: mean {column.mean():.2f}, differs by {np.abs(ours - column).max():.1e}")
    if options.score:
        score(gs.load_model(saved, data), path)


def score(model, path):
    expected = gs.predict(model, at=AT).set_index("customers")["probability"]
    query, started = model.to_sql(at=AT), time.process_time()
    with duckdb.connect(path, read_only=True, config=LIMITS) as connection:
        found = connection.sql(query).df().set_index("customers")["probability"]
    print(
        f"SQL: {len(found):,} scores in {time.process_time() - started:.0f} CPU s; those of the "
        f"{len(expected):,} sampled differ by {(found[expected.index] - expected).abs().max():.0e}"
    )


if __name__ == "__main__":
    main()
