"""Writes the fixture of today's files: python scripts/pin_model_files.py

It has a model file of every kind, a policy, and the recipes and exported folder that they score.
Run it once for each new format; the fixture of a released one never changes.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import graphstack as gs
from graphstack.models.documents import FORMAT_VERSION
from graphstack.models.kinds import KINDS

TESTS = Path(__file__).parents[1] / "tests"
FOLDER = TESTS / "models" / f"format_{FORMAT_VERSION}"
SOURCES = {
    "ill": ("town", {"target": "people.ill"}),
    "age": ("town", {"target": "people.age"}),
    "unknown": ("town", {"target": "people.ill", "hidden": "smokes"}),
    "churn": ("shop", {"target": "customers: count(orders) = 0", "horizon": "14d"}),
}
FEW = {"trees": 2, "max_depth": 2, "folds": 2}
ALONE = {**FEW, "iterations": 0}
STACKED = {**FEW, "iterations": 2, "templates": ["adjacent"]}
RUNS = {
    "stack": ("ill", STACKED),
    "stack of numbers": ("age", STACKED),
    "rules of numbers": ("age", {"max_rules": 2}),
    "mln": ("ill", {**ALONE, "learner": "mln"}),
    "rules": ("ill", {"max_rules": 2}),
    **{name: ("ill", {"learner": name}) for name in ("foil", "nfoil", "tree", "spread")},
    "one-class": ("ill", {"learner": "one-class", "trees": 3}),
    "markov": ("ill", {"formulas": "job(p, +j) => ill(p)"}),
    "noisy-or": ("ill", {"rules": "ill(P) :- job(P, miner)."}),
    "network": ("ill", {**FEW, "gibbs": True}),
    "em": ("unknown", FEW),
    "history": ("churn", {"trees": 4, "iterations": 1}),
    "paths": ("ill", {"learner": "paths", "target": "knows", "max_length": 2}),
}
STATE = {"heat": 31, "mode": "day"}


def town() -> dict[str, pd.DataFrame]:
    random, size = np.random.default_rng(0), 60
    is_miner = np.arange(size) < size / 2
    ill = random.random(size) < np.where(is_miner, 0.85, 0.15)
    people = pd.DataFrame({"id": [f"p{number}" for number in range(size)]})
    people["job"] = np.where(is_miner, "miner", "clerk")
    people["age"] = random.integers(20, 50, size) + 20 * is_miner
    people["smokes"] = pd.Series(ill ^ (random.random(size) < 0.2)).where(people.index % 4 > 0)
    people["ill"] = pd.Series(ill).where(people.index % 6 > 0)
    starts = np.repeat(np.arange(size), 3)
    ends = starts // 6 * 6 + (starts + random.integers(1, 6, len(starts))) % 6
    knows = pd.DataFrame({"person_id": starts, "other_id": ends}).drop_duplicates()
    return {"people": people, "knows": "p" + knows.astype(str)}


def outputs(folder: Path, name: str) -> list[float]:
    """What a file of the fixture gives. The tests call this too."""
    if name == "policy":
        return list(gs.load_policy(folder / "policy.json").probabilities(STATE).values())
    if name == "exported":
        data = gs.read(folder / "exported")
        model = gs.load_model(folder / "rules.json", data)
    else:
        data = gs.read(folder / f"{RUNS[name][0]}.toml")
        model = gs.load_model(folder / f"{name}.json", data)
    if name == "paths":
        links = [("p0", "knows", f"p{number}") for number in range(1, 9)]
        asked = pd.DataFrame(links, columns=["head", "relation", "tail"])
        return model.decision_function(asked).tolist()
    X = data.examples()[0]
    scored = gs.predict(model, X[:: len(X) // 8])
    return scored[next(c for c in ("probability", "score", "value") if c in scored)].tolist()


def pin() -> None:
    if FOLDER.exists():
        raise SystemExit(f"{FOLDER} exists. Delete it only if its format was never released.")
    sys.path.insert(0, str(TESTS))
    from timed_data import shop

    for place, tables in {"town": town(), "shop": shop(days=130, customers=20)}.items():
        (FOLDER / place).mkdir(parents=True)
        for name, table in tables.items():
            table.to_csv(FOLDER / place / f"{name}.csv", index=False, lineterminator="\n")
    for name, (place, options) in SOURCES.items():
        gs.read(FOLDER / place, write_recipe=FOLDER / f"{name}.toml", **options)
    gs.export(gs.read(FOLDER / "ill.toml"), FOLDER / "exported")
    for name, (source, options) in RUNS.items():
        gs.run(gs.read(FOLDER / f"{source}.toml"), out=FOLDER / f"{name}.json", **options)
    log = pd.DataFrame({"heat": range(40), "mode": ["day", "night"] * 20})
    log["action"] = np.where(log["heat"] < 20, "warm", "cool")
    gs.train(demonstrations=log, node_size=1, out=FOLDER / "policy.json")
    written = "".join(each.read_text("utf-8") for each in FOLDER.glob("*.json"))
    if absent := [kind for kind in KINDS if f'"{kind}"' not in written]:
        raise SystemExit(f"Add a run to RUNS for: {', '.join(absent)}")
    expected = {name: outputs(FOLDER, name) for name in (*RUNS, "exported", "policy")}
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n", "utf-8", newline="\n")


if __name__ == "__main__":
    pin()
