"""The script of docs/nightly.md, night after night, and each of its steps."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphstack as gs

pytestmark = pytest.mark.slow

GUIDE = Path(__file__).parents[2] / "docs" / "nightly.md"
FILMS, SCRIPT, *_ = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
QUICK = {"trees": 3, "iterations": 0, "folds": 2}
STACKED = {**QUICK, "iterations": 1, "templates": ["depth:2"]}
NEW_FILMS = """
MATCH (director:Director) WITH director, toInteger(substring(director.name, 1)) AS d
CREATE (director)-[:DIRECTED]->(:Film {title: 'f' + d + '-' + $k, genre: 'drama',
                                       budget: (d * 37 + $k * 53) % 100 * $unit})
"""
OUTCOMES = """
MATCH (d:Director)-->(f:Film) WHERE f.hit IS NULL
SET f.hit = toInteger(substring(d.name, 1)) % 3 = 0 OR f.budget > 75
"""
# Dies in one step, when a transaction that writes has done its work and is about to commit.
KILLER = """
import os, signal, sys
from graphstack import Graph
from graphstack.graph.connection import Connection

step, attempt, left = getattr(Graph, sys.argv[1]), Connection._attempt, [int(sys.argv[2])]

def dying(self, work, write, timeout):
    def fatal(run):
        result = work(run)
        left[0] -= write
        if not left[0]:
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    return attempt(self, fatal, write, timeout)

def armed(*arguments, **options):
    Connection._attempt = dying
    found = step(*arguments, **options)
    Connection._attempt = attempt
    return found

setattr(Graph, sys.argv[1], armed)
"""


@pytest.fixture
def films(empty_graph):
    exec(FILMS, {})
    return empty_graph


def load(graph, **options):
    options = {"name": "films", "target": "Film.hit", "key": "Film.title", **options}
    return graph.load(from_graph=True, replace=True, **options)


def a_day_passes(graph, k, unit=1):
    graph.query(OUTCOMES)
    graph.query(NEW_FILMS, k=k, unit=unit)


def scores(graph):
    found = graph.query("MATCH (f:Film) WHERE f.hit_score IS NOT NULL RETURN f.title, f.hit_score")
    return dict(found.to_numpy().tolist())


def own_queries(graph):
    queries = [
        "MATCH (f:Film) RETURN f {.*, hit_score: null} AS f, COUNT { (f)--() } ORDER BY f.title",
        "MATCH (d)-[r:DIRECTED]->(f) RETURN properties(d), properties(r), f.title ORDER BY f.title",
        "MATCH (d:Director) RETURN count(d)",
    ]
    return [graph.query(each).to_dict() for each in queries]


def test_nights_pass_until_the_input_breaks(films):
    for k in (5, 6, 7):
        before = own_queries(films)
        exec(SCRIPT, {})
        assert own_queries(films) == before
        assert len(scores(films)) == 80 * (k - 4)
        a_day_passes(films, k, unit=1000 if k == 7 else 1)
    assert "hit_score/2" not in films.dataset("films").tables
    good, runs = scores(films), films.runs("films")
    assert (runs["promoted"].sum(), len(runs) <= 3) == (1, True)
    with pytest.raises(SystemExit, match=r"(?s)last scores stay.*middle half of Film\.budget"):
        exec(SCRIPT, {})
    assert scores(films) == good
    assert films.runs("films").equals(runs)


def test_a_kill_at_any_step_leaves_the_last_good_scores(films):
    load(films)
    for seed in (1, 2):  # poor models, so that tonight's is promoted and one is pruned
        films.promote(films.run("films", trees=1, max_depth=1, iterations=0, seed=seed))
    films.predict("films", write_property="hit_score")
    good = scores(films)
    a_day_passes(films, 5)
    script = SCRIPT.replace("0.7", "0.0")
    for step, write in [("load", 3), ("run", 3), ("promote", 1), ("predict", 1), ("drop", 2)]:
        done = subprocess.run(
            [sys.executable, "-c", KILLER + script, step, str(write)], check=False
        )
        assert done.returncode == -signal.SIGKILL, step
        assert scores(films) == good or step == "drop"
    tonight = films.predict("films").set_index("film")["probability"].to_dict()
    assert scores(films) == good | tonight
    exec(script, {})
    assert films.query("MATCH (claim:GsClaim) RETURN claim").empty


def test_evaluate_scores_as_if_unlabelled(films, cli):
    load(films)
    old = films.run("films", **STACKED)
    own = films.evaluate(old).scores.iloc[0]
    assert own["auc_roc"] == pytest.approx(old.scores["auc_roc"].iloc[-1])
    films.query(NEW_FILMS, k=5, unit=1)
    load(films)
    films.query("MATCH (f:Film) WHERE f.title IN $ids SET f.hit = null", ids=held_out(old))
    load(films)
    blind = films.predict(old).set_index("film")["value"]
    films.query(OUTCOMES)
    X, y = load(films).examples()
    truth = pd.Series(y, X["film"])[blind.index]
    found = cli("evaluate", old.id, "--dataset", "films", "--by", "genre", "--json").json
    assert found["examples"] == len(blind) == sum(each["examples"] for each in found["groups"])
    assert found["runs"][0]["accuracy"] == pytest.approx((blind == truth).mean())


@pytest.mark.parametrize("has_key", [True, False])
def test_evaluate_knows_training_rows_under_other_ids(graph, has_key):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.random(400), "late": random.random(400) < 0.5})
    old, new = table[:300], table.sample(frac=1, random_state=0).reset_index(drop=True)
    if has_key:
        old = old.assign(id=[f"{n:04}" for n in range(1, 301)])
        new = table.assign(id=range(1, 401), size=table["size"].round(3))
    for name, rows in (("then", old), ("now", new)):
        graph.load({"parcels": rows}, name=f"{name} {has_key}", target="parcels.late")
    run = graph.run(f"then {has_key}", **QUICK, refit=True)
    assert graph.evaluate(run, dataset=f"now {has_key}").examples == 100


def held_out(run):
    return run.predictions.query("role == 'test'")["film"].tolist()


def test_evaluate_compares_and_sets_a_bar(films, cli):
    load(films)
    plain = films.run("films", **QUICK, exclude=["budget"])
    stacked = films.run("films", **STACKED, seed=1)
    found = films.evaluate(plain, stacked, plain)
    assert found.examples == len({*held_out(plain)} & {*held_out(stacked)})
    gain, none = found.differences.to_dict("records")
    assert gain["difference"] == pytest.approx(found.scores["accuracy"].diff()[1])
    assert gain["low"] < gain["difference"] < gain["high"]
    assert (none["low"], none["high"], none["better"]) == (0, 0, False)
    bars = ["auc_roc=0.1", "auc_roc=0.999", "auc=0.1", "auc_roc", "auc_roc=nan"]
    assert [cli("evaluate", plain.id, "--at-least", each).status for each in bars] == [
        0,
        3,
        2,
        2,
        2,
    ]
    assert (
        "did not learn from" in cli("evaluate", films.run("films", **QUICK, refit=True).id).stderr
    )


def test_promote_roll_back_and_prune(films, cli):
    load(films)
    first = films.run("films", **QUICK).id
    assert cli("promote", first, "--json").json["before"] is None
    load(films)
    second, third = (films.run("films", **QUICK, seed=seed).id for seed in (1, 2))
    assert films.get_run("films").id == first
    assert [each["promoted"] for each in cli("runs", "--json").json] == [True, False, False]
    assert "Promote another first" in cli("drop", first, "--yes").stderr
    assert cli("drop", "films", "--keep", 1, "--yes", "--json").json["runs"] == [second]
    assert f"promote {first}" in cli("promote", third).stdout
    assert films.drop("films", keep=0)["runs"] == [first]
    assert films.query("MATCH (load:GsLoad) RETURN count(load) AS n")["n"][0] == 1
    assert [cli("drop", name, "--keep", n).status for name, n in [(third, 1), ("films", -1)]] == [
        2,
        2,
    ]


@pytest.mark.parametrize("stack", [False, True])
def test_an_estimator_is_stored_as_a_run(films, stack):
    data = load(films)
    X, y = data.examples()
    model = gs.RDNBoostClassifier(data, n_estimators=3, max_depth=2)
    model = gs.StackedClassifier(model, iterations=1, folds=2) if stack else model
    with pytest.raises(gs.GraphstackError, match="every label"):
        films.store(model.fit(X, y))
    run = films.get_run(films.store(model.fit(X[:99:-1], y[:99:-1])).id)
    assert sorted(held_out(run)) == sorted(X["film"][:100])
    assert run.model.predict_proba(X[:100]) == pytest.approx(model.predict_proba(X[:100]))
    with pytest.raises(gs.GraphstackError, match="another model"):
        films.store(model.fit(X[100:], ~y[100:]))


def test_a_property_that_is_not_ours_is_never_replaced(films, cli):
    load(films)
    films.run("films", **QUICK)
    for name in ("budget", "hit", "title"):
        assert cli("predict", "films", "--write-property", name).status == 2
    table = films.predict("films", write_property="hit_score", top=3)
    assert (len(table), len(scores(films))) == (3, 80)
    films.query("MATCH (f:Film {title: 'f0-4'}) SET f.hit_score = 0.5")
    before = scores(films)
    refused = cli("predict", "films", "--all", "--write-property", "hit_score")
    assert ("'f0-4'" in refused.stderr, scores(films)) == (True, before)


def test_a_copy_of_written_scores_stays_out_of_later_loads(films):
    columns = set(load(films).tables)
    run = films.run("films", **QUICK)
    films.query("MATCH (f:Film) WHERE f.hit IS NULL SET f.budget = 100 - f.budget")
    load(films)
    films.predict(run, dataset="films", write_property="hit_score", allow_drift=True)
    films.query("MATCH (f:Film) SET f.last_night = f.hit_score")
    assert set(load(films).tables) == columns


def test_copies_of_predictions_stay_out_of_later_loads(films):
    columns = set(load(films).tables)
    run = films.run("films", **STACKED)
    films.query(
        """
        MATCH (e:GsEntity)-[p:PREDICTED]->(:GsLevel {run: $run, index: 2}), (f:Film {title: e.id})
        SET f.risk = round(100 * p.probability), f.guess = p.value, f.length = size(e.id)
        """,
        run=run.id,
    )
    assert set(load(films).tables) == columns | {"length/2"}
    films.drop(run.id)
    assert set(load(films).tables) == columns | {"length/2"}
    assert "risk/2" in load(films, columns={"Film.risk": "number"}, keep="risk").tables
