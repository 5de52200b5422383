"""Hold a model's SQL to Python's scores on real engines, and time it.

    python benchmarks/sql.py [TASK]... [--engines duckdb sqlite postgresql] [--spark PYTHON]

A task is one of GRAPHSTACK_DATA/timed, or `classes` for a model of 20 classes and 2,000 trees.
PYTHON has pyspark. Times are CPU seconds on one thread; Spark's are those of its whole JVM, once it
has started. Python's time is that of reading the DuckDB file and scoring every example, in turns
with the query. With `--share`, flights_late has only its earliest flights.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from forecast_rivals import TASKS, parted, read_tables

import graphstack as gs
from graphstack.runs.settings import Settings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sql_engines import Database, difference, postgres_server

SPARK = """
import sys
from pathlib import Path
from pyspark.sql import SparkSession

folder = Path(sys.argv[1])
settings = {
    "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.driver.memory": "14g",
    "spark.driver.bindAddress": "127.0.0.1", "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "Asia/Tokyo", "spark.sql.warehouse.dir": str(folder / "house"),
    "spark.sql.adaptive.enabled": "false", "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false", "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "1000",
}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
for file in folder.glob("*.parquet"):
    spark.read.parquet(str(file)).createOrReplaceTempView(f"`{file.stem}`")
java = spark._jvm.java.lang.management.ManagementFactory.getRuntimeMXBean().getPid()
clock = lambda: sum(map(int, Path(f"/proc/{java}/stat").read_text().split()[13:15])) / 100
started = clock()
spark.sql((folder / "query.sql").read_text()).write.parquet(str(folder / "scores"))
print(clock() - started)
"""


def on_spark(python, tables, query):
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in tables.items():
            frame.to_parquet(Path(folder, f"{name}.parquet"), index=False, coerce_timestamps="us")
        Path(folder, "query.sql").write_text(query)
        done = subprocess.run([python, "-c", SPARK, folder], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr[-3000:])
        return pd.read_parquet(Path(folder, "scores")), float(done.stdout.split()[-1])


def many_classes(size=500):
    random = np.random.default_rng(0)
    kind, owner = random.integers(0, 20, size), random.integers(0, size, 8 * size)
    people = pd.DataFrame({"id": range(size), "kind": [f"k{each}" for each in kind]})
    orders = pd.DataFrame({"id": range(len(owner)), "person_id": owner})
    orders["amount"] = (kind[owner] + random.gamma(2, 4, len(owner))).round(2)
    orders["aisle"] = [f"a{each}" for each in kind[owner] + random.integers(0, 12, len(owner))]
    return {"people": people.assign(age=kind + random.integers(18, 60, size)), "orders": orders}


def learned(task, tables):
    if task == "classes":
        data = gs.from_tables(tables, target="people.kind")
        model = gs.RDNBoostClassifier(data, n_estimators=100).fit(*data.examples())
        assert sum(map(len, model.ensemble_.trees)) == 2000
        return model
    data = gs.from_tables(tables, **{n: TASKS[task][n] for n in ("target", "at", "horizon")})
    X, y = data.examples()
    train = parted(task, X["at"])[0]
    return Settings(seed=0, n_jobs=1).model(data).fit(X[train], y[train])


def earliest(tables, share):
    flights = tables["flights"].nsmallest(int(share * len(tables["flights"])), "asked_at")
    departures = tables["departures"][tables["departures"].flight_id.isin(flights.flight_id)]
    return {**tables, "flights": flights, "departures": departures}


def timed(work, clock=time.process_time):
    started = clock()
    return work(), clock() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[*sorted(TASKS), "classes"])
    parser.add_argument("--engines", nargs="*", default=["duckdb", "sqlite", "postgresql"])
    parser.add_argument("--spark")
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--models", type=Path, help="A folder in which to keep the models")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = "postgresql" in given.engines and stack.enter_context(postgres_server())
        for task in given.tasks:
            tables = many_classes() if task == "classes" else read_tables(task)
            if not (file := (given.models or folder) / f"{task}.json").exists():
                learned(task, tables).save(file)
            tables = earliest(tables, given.share) if task == "flights_late" else tables
            model = gs.load_model(file, tables)
            expected = gs.predict(model, data=tables, all_examples=True, allow_drift=True)
            for name in [*given.engines, *["spark"] * bool(given.spark)]:
                found, seconds = scored(name, model, tables, folder / task, url, given.spark)
                print(
                    f"{task:13} {name:11} {len(found):7,} examples, differing by at most "
                    f"{difference(found, expected):.0e}, in {seconds:.1f} s",
                    flush=True,
                )
                if name == "duckdb" and task == "retail_churn":
                    race(model, folder / f"{task}.duckdb")


def race(model, file, turns=3):
    query = model.to_sql()

    def in_duckdb():
        with (database := Database("duckdb", file)).connection:
            database.query(query)

    for _ in range(turns):
        ours = timed(in_duckdb)[1]
        theirs = timed(lambda: gs.predict(model, data=file, all_examples=True))[1]
        print(f"{'':13} DuckDB {ours:.1f} s, Python {theirs:.1f} s", flush=True)


def scored(name, model, tables, stem, url, spark):
    query = model.to_sql(name)
    if name == "spark":
        return on_spark(spark, tables, query)
    place = f"{url}/postgres" if name == "postgresql" else f"{stem}.{name}"
    Database(name, place).fill(tables).connection.close()
    database, clock = Database(name, place), time.process_time
    if name == "postgresql":
        server = psutil.Process(database.connection.info.backend_pid)
        clock = lambda: sum(server.cpu_times()[:2])  # noqa: E731
    try:
        return timed(lambda: database.query(query), clock)
    finally:
        database.connection.close()


if __name__ == "__main__":
    main()
