"""A kind of model that is defined here, outside the package, works with all that takes a model."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import graphstack as gs
from graphstack.engine.prover import holds
from graphstack.logic.rules import Leaf, Literal, Split
from graphstack.models import kinds
from graphstack.models.rule_model import RuleClassifier
from graphstack.report.page import report


class OneRule(RuleClassifier):
    """The value of a category that best tells two classes apart."""

    def __init__(self, data, *, smoothing=1.0):
        self.data, self.smoothing = data, smoothing

    def _classify(self, rows, codes, weights, classes):
        def log_odds(among):
            return logit((codes[among].sum() + self.smoothing) / (among.sum() + 2 * self.smoothing))

        tests = [
            (Literal(name, (0, value)),)
            for name in ("hull", "flag")
            for value in self.data.domains[name].values
        ]
        met = {test: holds(self.data, test, rows) for test in tests}
        best = max(tests, key=lambda test: log_odds(met[test]))
        rule = Split(best, Leaf(log_odds(met[best])), Leaf(log_odds(~met[best])))
        self._adopt_rules([0.0], ((rule,),), "logistic")


@pytest.fixture(autouse=True)
def registered():
    kinds.register(OneRule, learner="one-rule")
    yield
    del kinds.KINDS["OneRule"]


def boats(seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"id": [f"b{n}" for n in range(90)]})
    table["hull"] = random.choice(["wood", "steel", "glass"], 90)
    table["flag"] = random.choice(["red", "blue"], 90)
    return table.assign(sank=(table["hull"] == "wood").where(table.index < 80))


def test_it_runs_and_is_read_explained_reported_and_saved(tmp_path):
    file = tmp_path / "model.json"
    run = gs.run({"boats": boats()}, target="boats.sank", learner="one-rule", smoothing=2, out=file)

    assert run.scores["accuracy"].tolist() == [1.0]
    assert "wood" in next(iter(gs.rules(run))).text
    wooden = boats().query("hull == 'wood'")["id"].iloc[-1]
    explained = gs.explain(run, wooden)
    assert explained.probability > 0.8
    assert explained.score == pytest.approx(sum(each.value for each in explained.contributions))
    assert gs.predict(run)["value"].tolist() == (boats()["hull"][80:] == "wood").tolist()
    assert "wood" in report(run).html
    assert json.loads(file.read_text())["levels"][0]["model"]["parameters"] == {"smoothing": 2}
    again = gs.load_model(file, {"boats": boats(1).drop(columns="sank")})
    scored = gs.predict(again).set_index("boats")["value"]
    assert scored[boats(1)["id"]].tolist() == (boats(1)["hull"] == "wood").tolist()


@pytest.mark.slow
def test_it_is_stored_and_scores_in_neo4j(empty_graph):
    made = empty_graph.run({"boats": boats()}, target="boats.sank", learner="one-rule")
    run = empty_graph.get_run(made.id)
    assert isinstance(run.model.estimator, OneRule)
    scored = empty_graph.query(empty_graph.cypher(run))
    assert scored["probability"].tolist() == pytest.approx(
        run.model.predict_proba(scored.iloc[:, :1])[:, 1]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "one-rule", "iterations": 1}, "OneRule cannot learn thresholds"),
        ({"learner": "one-rule", "gibbs": True}, "--gibbs"),
        ({"learner": "one-rule", "max_depth": 2}, "Unknown option .* 'max_depth'"),
        ({"target": "boats.hull", "cost_false_negative": 1}, "needs two classes"),
        ({"target": "boats.hull", "learner": "mln"}, "true or false"),
        ({"in_neo4j": True}, "must be stored"),
    ],
)
def test_what_cannot_work_is_refused_before_learning(caplog, options, message):
    with caplog.at_level("INFO", "graphstack"), pytest.raises(gs.GraphstackError, match=message):
        gs.run({"boats": boats()}, **{"target": "boats.sank", **options})
    assert "learning from" not in caplog.text


def test_the_command_needs_no_server_and_saves_the_model(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(gs, "connect", lambda: pytest.fail("It connected."), raising=False)
    boats().to_csv(file := tmp_path / "boats.csv", index=False, sep=";")
    options = "--target", "boats.sank", "--column", "boats.flag=ignore", "--trees", "5", "--json"

    done = cli("run", str(file), *options, "--no-store", "--out", str(tmp_path / "model.json"))

    assert json.loads(done.stdout)["levels"][0]["accuracy"] == 1
    assert len(gs.predict(gs.load_model(tmp_path / "model.json", file))) == 10


def test_what_one_run_keeps_is_not_kept_by_the_next(empty_graph):
    table = boats().dropna().assign(depth=lambda t: pd.Series(range(80)).where(t["sank"] == 1))
    options = {"target": "boats.sank", "trees": 2, "name": "wrecks"}
    assert "depth/2" in empty_graph.run({"boats": table}, keep="depth", **options).data.tables
    assert "depth/2" not in empty_graph.run("wrecks", trees=2).data.tables
