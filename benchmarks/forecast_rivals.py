"""The rivals of forecast.py, for a Python that has getml, lightgbm, scikit-learn and pyarrow.

    python benchmarks/forecast_rivals.py getml|hand-made TASK

It prints one line of JSON. Each rival has one thread, and is timed from tables in memory.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

FOLDER = Path(os.environ["GRAPHSTACK_DATA"]) / "timed"
TASKS = json.loads((FOLDER / "tasks.json").read_text())
DAY = 86_400.0
# What getML is told: the key, the windows in days, and each table's numbers and categories.
F1 = {
    "results": (
        ["grid", "position", "positionOrder", "points", "laps", "milliseconds"],
        ["statusId"],
    ),
    "driver_standings": (["points", "position", "wins"], []),
    "qualifying": (["position"], []),
}
AMOUNTS = ["quantity", "sales_value", "retail_disc", "coupon_disc"]
HINTS = {
    "f1_dnf": ("driverId", (60, 365, None), F1),
    "retail_churn": ("household_id", (28, 90, None), {"transactions": (AMOUNTS, [])}),
}


def read_tables(task):
    return {
        file.stem: pd.read_parquet(file)
        if file.suffix == ".parquet"
        else pd.read_csv(file, na_values=["\\N"], keep_default_na=False)
        for file in sorted((FOLDER / task).iterdir())
    }


def parted(task, times):
    """Which examples are learned from, and which are tested."""
    start, horizon = pd.Timestamp(TASKS[task]["test_from"]), TASKS[task]["horizon"].upper()
    times = pd.to_datetime(times, utc=True).dt.tz_localize(None)
    return (times + pd.Timedelta(horizon) <= start).to_numpy(), (times >= start).to_numpy()


def scored(task, y, predicted):
    from sklearn.metrics import mean_absolute_error, roc_auc_score

    is_number = "hand_made_mae" in TASKS[task]
    return float((mean_absolute_error if is_number else roc_auc_score)(y, predicted))


def lightgbm(task, X, y, X_test):
    import lightgbm as lgb

    shape = {"n_estimators": 200, "learning_rate": 0.03, "num_leaves": 15, "colsample_bytree": 0.7}
    shape |= {"n_jobs": 1, "verbose": -1}
    if "hand_made_mae" in TASKS[task]:
        return lgb.LGBMRegressor(objective="l1", **shape).fit(X, y).predict(X_test)
    return lgb.LGBMClassifier(**shape).fit(X, y).predict_proba(X_test)[:, 1]


def hand_made(task):
    """The time leaves out making the features."""
    table = pd.read_parquet(FOLDER / "baselines" / f"{task}.parquet")
    X, train, test = table.drop(columns=["y", "role"]), table.role == "train", table.role == "test"
    X = X.astype(dict.fromkeys(X.select_dtypes(object), "category"))
    import lightgbm as _  # noqa: F401

    started = time.process_time()
    predicted = lightgbm(task, X[train], table.y[train], X[test])
    seconds = time.process_time() - started
    return {"seconds": seconds, "score": scored(task, table.y[test], predicted)}


def fast_prop(task):
    import getml
    import lightgbm as _  # noqa: F401
    import psutil

    def spent():
        engines = psutil.Process().children(recursive=True)
        return time.process_time() + sum(sum(each.cpu_times()[:2]) for each in engines)

    (key, windows, described), tables = HINTS[task], read_tables(task)
    target = TASKS[task]["target"].partition(".")[2]
    with tempfile.TemporaryDirectory() as home:
        getml.engine.launch(
            allow_push_notifications=False,
            allow_remote_ips=False,
            launch_browser=False,
            home_directory=home,
        )
        try:
            getml.engine.set_project("race")
            started = spent()

            def frame(name, table, **roles):
                roles |= {"join_key": [key], "time_stamp": ["date"]}
                table = table[[column for columns in roles.values() for column in columns]]
                table = table.assign(date=pd.to_datetime(table["date"]))
                return getml.DataFrame.from_pandas(table, name, roles=roles)

            labels = tables["labels"].astype({target: float})
            train, test = parted(task, labels["date"])
            known, asked = (
                frame(n, labels[m], target=[target]) for n, m in (("a", train), ("b", test))
            )
            population, others = known.to_placeholder("population"), {}
            for name, (numbers, categories) in described.items():
                table = tables[name].rename(columns={"transaction_timestamp": "date"})
                if "date" not in table:
                    table = table.merge(tables["races"][["raceId", "date"]])
                # getML lets an example see the rows of its own moment.
                table = table.assign(date=pd.to_datetime(table["date"]) + pd.Timedelta("1s"))
                others[name] = frame(name, table, numerical=numbers, categorical=categories)
            model = getml.data.DataModel(population)
            model.add(*(each.to_placeholder(name) for name, each in others.items()))
            for name in others:
                for days in windows:
                    memory = days and days * DAY
                    joined = getattr(model, name)
                    model.population.join(joined, on=key, time_stamps="date", memory=memory)
            loss = getml.feature_learning.loss_functions.CrossEntropyLoss
            learner = getml.feature_learning.FastProp(
                loss_function=loss, num_threads=1, num_features=200
            )
            pipeline = getml.Pipeline(data_model=model, feature_learners=[learner])
            pipeline.fit(known, others, check=False)
            X, X_test = (pipeline.transform(each, others) for each in (known, asked))
            predicted = lightgbm(task, X, labels[target][train], X_test)
            seconds = spent() - started
        finally:
            getml.engine.shutdown()
    return {"seconds": seconds, "score": scored(task, labels[target][test], predicted)}


if __name__ == "__main__":
    print(json.dumps({"getml": fast_prop, "hand-made": hand_made}[sys.argv[1]](sys.argv[2])))
