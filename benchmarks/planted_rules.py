"""Noise-free rules planted in generated schemas, learned with the defaults.

    python benchmarks/planted_rules.py [--rules 200] [--first 0] [--examples 2000]

A rule is a threshold on a statistic at the end of a path of one to five steps, with up to two
filters. Twenty more columns are noise, and an example has from 2 to 1,000 rows at the path's end.
Labels are computed with pandas. The five named cases come first.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import graphstack as gs

STATISTICS = ("exists", "count", "sum", "mean", "least", "greatest", "distinct", "share")
NOISE_COLUMNS, MOST_ROWS, GOAL = 20, 300_000, 0.97


def planted(seed, examples=2000):
    """Tables whose target is t0.label, and the rule in a few words."""
    random = np.random.default_rng(seed)
    statistic = STATISTICS[seed % len(STATISTICS)]
    down = random.random(random.integers(1, 6)) < 0.55
    down[random.integers(len(down))] = True
    fan = int(np.exp(random.uniform(np.log(2), np.log(1000))))
    fan = max(fan, 2 ** int(down.sum()))
    tables, paths = _schema(random, down, fan, max(min(examples, MOST_ROWS // fan), 800))
    first = int(down.argmax()) + 1
    last = len(down) - int(down[::-1].argmax())

    def column(name, kind, least):
        """A new column in some table from `least` on, and its value on each path."""
        place = random.integers(least, len(tables))
        tables[place][name] = _values(random, kind, len(tables[place]), fan)
        return tables[place][name].to_numpy()[paths[place]]

    def condition(name):
        kind = random.choice(["flag", "category", "number"])
        values = column(name, kind, first)
        if kind == "number":
            return values > np.quantile(values, random.uniform(0.3, 0.7))
        return values == values[0]

    kept, filters = np.ones(len(paths[0]), bool), int(random.integers(3))
    for number in range(filters):
        kept &= condition(f"filter{number}")
    if statistic == "share":
        values = condition("asked").astype(float)
    else:
        values = column("amount", "code" if statistic == "distinct" else "number", last)
    groups = pd.Series(values[kept]).groupby(paths[0][kept])
    name = {"exists": "max", "least": "min", "greatest": "max", "distinct": "nunique"}
    found = groups.agg({**name, "share": "mean"}.get(statistic, statistic))
    found = found.reindex(range(len(tables[0])))
    if statistic == "exists":  # a rare flag takes the place of the amount
        bar = found.median()
        for table in (table for table in tables if "amount" in table):
            table["amount"] = table["amount"] >= bar
    else:
        cuts = np.unique(found.quantile(np.linspace(0.05, 0.95, 19), interpolation="lower"))
        wanted = random.uniform(0.3, 0.7)
        bar = min(cuts, key=lambda cut: abs((found >= cut).mean() - wanted))
    tables[0]["label"] = (found >= bar).to_numpy()
    for number in range(NOISE_COLUMNS):
        table = tables[random.integers(len(tables))]
        kind = random.choice(["flag", "category", "number", "number"])
        table[f"noise{number}"] = _values(random, kind, len(table), fan)
    if not 0.05 < tables[0]["label"].mean() < 0.95:
        return planted(seed + 1000 * len(STATISTICS), examples)
    steps = "".join("v" if each else "^" for each in down)
    words = f"{statistic}, steps {steps}, {filters} filters, fan-out {fan}"
    return {f"t{place}": table for place, table in enumerate(tables)}, words


def _schema(random, down, fan, examples):
    """A chain of tables, and for each table the row that every path passes."""
    each = fan ** (1 / down.sum())
    tables, paths = [pd.DataFrame({"id": np.arange(examples)})], [np.arange(examples)]
    for place, to_children in enumerate(down):
        size = len(tables[-1])
        if to_children:
            counts = 1 + random.poisson(each - 1, size)
            owners = np.repeat(np.arange(size), counts)
            table = pd.DataFrame({"id": np.arange(len(owners)), f"t{place}_id": owners})
            times, firsts = counts[paths[-1]], (counts.cumsum() - counts)[paths[-1]]
            rows = np.repeat(firsts - (times.cumsum() - times), times) + np.arange(times.sum())
            paths = [*(np.repeat(path, times) for path in paths), rows]
        else:
            table = pd.DataFrame({"id": np.arange(max(size // 2, 500))})
            tables[-1][f"t{place + 1}_id"] = parents = random.integers(len(table), size=size)
            paths.append(parents[paths[-1]])
        tables.append(table)
    return tables, paths


def _values(random, kind, size, fan):
    if kind == "flag":
        return random.random(size) < 0.5
    if kind == "number":
        draw = random.choice([random.normal, random.lognormal, random.uniform])
        return (100 * draw(0, 1, size)).round(1)
    count = random.integers(3, 7) if kind == "category" else max(4, fan // 2)
    return np.array([f"v{n}" for n in range(count)], object)[random.integers(count, size=size)]


def named_cases(seed=0, size=2000):
    """Each case's name, tables and number of trees."""
    random = np.random.default_rng(seed)

    def table(rows, **columns):
        noise = {"size": random.normal(size=rows).round(3), "new": random.random(rows) < 0.5}
        return pd.DataFrame({"id": np.arange(rows), **columns, **noise})

    for steps in (2, 3, 5):
        tables = {f"t{steps}": table(300, flag=(label := random.random(300) < 0.5))}
        for place in reversed(range(steps)):
            parents = random.integers(len(label), size=size if place == 0 else 1000)
            tables[f"t{place}"] = table(len(parents), **{f"t{place + 1}_id": parents})
            label = label[parents]
        tables["t0"]["label"] = label
        yield f"a flag {steps} parents up", tables, 10
    countries = random.choice(list("abcdef"), 100)
    makers, owners = random.integers(100, size=500), random.integers(size, size=4 * size)
    bought = random.integers(500, size=len(owners))
    tables = {
        "t0": table(size, label=np.bincount(owners, countries[makers[bought]] == "a", size) > 0),
        "orders": table(len(owners), t0_id=owners, product_id=bought),
        "products": table(500, supplier_id=makers),
        "suppliers": table(100, country=countries),
    }
    yield "the country of a supplier", tables, 10
    amounts, label = random.uniform(1, 100, (400, 1000)).round(2), random.random(400) < 0.5
    amounts[label, 500] = random.uniform(5001, 9000, label.sum()).round(2)
    payments = table(amounts.size, t0_id=np.arange(amounts.size) // 1000, amount=amounts.ravel())
    yield "one large payment", {"t0": table(400, label=label), "payments": payments}, 10
    codes = random.integers(1000, size=10_000)
    rows = table(10_000, kind=[f"k{n}" for n in codes], label=(random.random(1000) < 0.5)[codes])
    yield "a category of 1,000 values", {"t0": rows}, 50


def learn(tables, trees=10):
    """AUC-ROC and accuracy on 30% of the examples, and the seconds of the fit."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gs.GraphstackWarning)
        data = gs.from_tables(tables, target="t0.label")
    X, y = data.examples()
    test = np.random.default_rng(0).random(len(y)) < 0.3
    started = time.process_time()
    model = gs.RDNBoostClassifier(data, n_estimators=trees).fit(X[~test], y[~test])
    seconds, said = time.process_time() - started, model.predict_proba(X[test])[:, 1]
    return roc_auc_score(y[test], said), np.mean((said > 0.5) == y[test]), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rules", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--examples", type=int, default=2000)
    options, results = parser.parse_args(), []
    line = "{}: AUC-ROC {:.3f}, accuracy {:.3f}, {:.2f} s"
    for name, tables, trees in named_cases():
        print(line.format(name, *learn(tables, trees)), flush=True)
    for seed in range(options.first, options.first + options.rules):
        tables, words = planted(seed, options.examples)
        results.append(learn(tables))
        if min(results[-1][:2]) < GOAL:
            print(line.format(f"Rule {seed} ({words})", *results[-1]), flush=True)
    areas, accuracies, seconds = np.transpose(results)
    print(
        f"Of {len(results)} rules, {(areas >= GOAL).sum()} reach {GOAL} in AUC-ROC and "
        f"{(accuracies >= GOAL).sum()} in accuracy. Median fit: {np.median(seconds):.2f} s."
    )


if __name__ == "__main__":
    main()
