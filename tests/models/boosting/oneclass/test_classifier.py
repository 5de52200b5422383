import json
import math
import re

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_score

import graphstack as gs
from graphstack.engine.scores import leaves_of
from graphstack.logic.distances import leaf_distances
from graphstack.logic.rules import paths
from graphstack.models.boosting.losses import Examples
from graphstack.models.boosting.oneclass import distance
from graphstack.models.boosting.oneclass.classifier import PositiveUnlabelled
from graphstack.report.page import report


def ships(seed=0, size=300, mark="confirmed"):
    """Old wooden ships leak, and half of those are marked. `case` was filled in afterwards."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"id": [f"ship{n}x" for n in range(size)]})
    table["hull"] = random.choice(["wood", "steel", "glass"], size)
    table["age"] = random.integers(50, size=size)
    truth = ((table["hull"] == "wood") & (table["age"] > 20)).to_numpy()
    marked = truth & (random.random(size) < 0.5)
    table["case"] = pd.Series(random.random(size).round(2)).where(marked)
    return table.assign(leaks=np.where(marked, mark, None)), truth


def read(table):
    return gs.from_tables({"ships": table}, target="ships.leaks", name="ships")


@pytest.fixture(scope="module")
def run():
    return gs.run(read(ships()[0]), learner="one-class", trees=30, folds=2)


@pytest.mark.parametrize("method", ["boosting", "distance"])
def test_it_finds_the_unmarked_members_and_not_by_what_gives_marks_away(method):
    table, truth = ships()
    data = read(table)
    model = gs.OneClassClassifier(data, method=method, n_estimators=15).fit(data.examples()[0])
    unmarked = table["leaks"].isna().to_numpy()
    scores = model.decision_function(table["id"][unmarked])
    assert average_precision_score(truth[unmarked], scores) > 0.85
    assert model.predict(table["id"][unmarked & truth]).mean() > 0.85
    assert model.feature_importances_["case"] == 0
    assert len(gs.predict(model)) == unmarked.sum()


def test_marks_may_be_written_in_any_usual_way():
    table = ships()[0].drop(columns="case")
    marked, model = table["leaks"].notna(), gs.OneClassClassifier(read(table), n_estimators=3)
    wanted = clone(model).fit(table["id"][marked]).decision_function(table["id"])
    for y in (marked, 1 * marked, 2 * marked - 1, table["leaks"], marked.where(marked)):
        found = clone(model).fit(table["id"], y).decision_function(table["id"])
        assert found == pytest.approx(wanted)
    assert cross_val_score(model, table[["id"]], marked, scoring="roc_auc", cv=2).min() > 0.8


def test_one_strong_rule_is_found_among_many_columns():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((600, 150)) < 0.3).add_prefix("flag")
    truth = (table["flag1"] & table["flag2"]).to_numpy()
    data = read(table.assign(id=range(600), leaks=truth & (random.random(600) < 0.5)))
    X, y = data.examples()
    model = gs.OneClassClassifier(data, n_estimators=30).fit(X[:400], y[:400])
    assert average_precision_score(truth[400:], model.decision_function(X[400:])) > 0.95


def test_random_marks_score_at_chance():
    table = ships(size=600)[0].drop(columns="case")
    table["leaks"] = np.random.default_rng(1).permutation(table["leaks"].to_numpy())
    scores = gs.run(read(table), learner="one-class", trees=20, folds=2).scores
    assert 0.35 < scores["auc_roc"][0] < 0.65


def test_the_slopes_are_those_of_the_loss():
    loss, scores = PositiveUnlabelled(0.6, -1.0), np.linspace(-3, 3, 8)[:, None]
    examples = Examples(None, np.arange(8) % 2.0, np.ones(8))
    change = loss.value(examples, scores - 1e-6) - loss.value(examples, scores + 1e-6)
    assert loss.slopes(examples, scores)[0][:, 0] == pytest.approx(change / 2e-6, abs=1e-6)


def test_the_distance_model_scores_by_the_weighted_distance_to_each_marked_example(monkeypatch):
    fits = []
    monkeypatch.setattr(
        distance, "_Fit", lambda *a, kind=distance._Fit: fits.append(kind(*a)) or fits[-1]
    )
    table = ships(size=90)[0].drop(columns="case")
    data, marked = read(table), table["leaks"].notna().to_numpy()
    model = gs.OneClassClassifier(data, method="distance", n_estimators=4).fit(table["id"], marked)
    leaves = leaves_of(model.ensemble_, data, data._encode(table["id"]))

    def turns(tree):
        return (
            [""]
            if not hasattr(tree, "yes")
            else [
                side + each
                for side, below in (("y", tree.yes), ("n", tree.no))
                for each in turns(below)
            ]
        )

    def apart(one, other):
        depth = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
        return 0 if depth is None else math.exp(-0.5 * depth)

    far = np.zeros(len(table))
    for tree, beta, own in zip(model.ensemble_.trees[0], fits[0].beta, leaves.T, strict=True):
        ways = turns(tree)
        slow = np.array([[apart(a, b) for b in ways] for a in ways])
        assert leaf_distances(tree) == pytest.approx(slow) and len(ways) == len([*paths(tree)])
        far += beta * slow[own][:, own[marked]] @ fits[0].alpha
    assert fits[0].alpha.sum() == pytest.approx(1) == fits[0].beta.sum()
    assert np.corrcoef(far, model.decision_function(table["id"]))[0, 1] == pytest.approx(-1)


def test_an_explanation_names_marked_examples_that_were_learned_from(run):
    table, truth = ships()
    hidden = table["id"][truth & table["leaks"].isna()].iloc[0]
    found = gs.explain(run, hidden)
    taught = run.predictions.query("role == 'out_of_fold' and label == True")["ships"]
    assert len(found.resembles) == 3 and {e.ids[0] for e in found.resembles} <= set(taught)
    assert all("wood" in each.rules[0] for each in found.resembles)
    assert found.resembles[0].ids[0] in repr(found) and found.probability is None
    assert found.score == pytest.approx(run.model.decision_function([hidden])[0])
    assert (taught.iloc[0],) not in [e.ids for e in gs.explain(run, taught.iloc[0]).resembles]


@pytest.mark.slow
def test_no_score_is_called_a_probability_and_no_page_names_an_example(run, tmp_path):
    listed = gs.predict(run, top=5, reasons=True, out=tmp_path / "ranked.csv")
    gs.predict(run, out=tmp_path / "ranked.csv")  # it knows its own file
    assert listed["score"].is_monotonic_decreasing and (listed["score"] > listed["threshold"]).all()
    page = report(run).html
    shown = [*listed, *run.predictions, repr(gs.rules(run)), gs.rules(run, format="text"), page]
    said = re.sub("(is|has) no probabilit", "", " ".join([*shown, run.model.to_cypher()]))
    assert not re.search("probabilit|log-odds|Calibration", said)
    assert not hasattr(run.model, "predict_proba") and not hasattr(
        run.model.estimator, "predict_proba"
    )
    assert "resembles" in page and not re.search(r"ship\d+x", page)


def test_its_sql_gives_the_same_scores(run):
    table = ships()[0]
    with duckdb.connect() as database:
        database.register("ships", table)
        found = database.sql(str(run.model.to_sql(dialect="duckdb"))).df()
    assert len(found) and "probability" not in found
    assert found["score"].tolist() == pytest.approx(run.model.decision_function(found["ships"]))


def test_a_file_keeps_leaves_and_no_ids(run, tmp_path):
    run.model.save(file := tmp_path / "model.json")
    document = json.loads(file.read_text())
    assert not re.search(r"ship\d+x", file.read_text())
    table, truth = ships(seed=1)
    model = gs.load_model(file, {"ships": table.drop(columns="leaks")})
    assert average_precision_score(truth, model.decision_function(table["id"])) > 0.85
    assert len(gs.predict(model)) == len(table)
    (nearest, *_) = model.explain(table["id"][truth].iloc[0]).resembles
    assert nearest.ids == () and "wood" in nearest.rules[0]
    document["levels"][0]["model"]["marked_leaves"][0][0] = 99
    (tmp_path / "damaged.json").write_text(json.dumps(document))
    with pytest.raises(gs.GraphstackError, match="leaves of its marked"):
        gs.load_model(tmp_path / "damaged.json", {"ships": table})


@pytest.mark.slow
def test_a_stored_run_comes_back_and_scores_in_cypher(empty_graph):
    made = empty_graph.run(read(ships(size=100)[0]), learner="one-class", trees=4, folds=2)
    again = empty_graph.get_run(made.id)
    pd.testing.assert_frame_equal(again.predictions, made.predictions)
    scored = empty_graph.query(empty_graph.cypher(again))
    assert scored["score"].tolist() == pytest.approx(made.model.decision_function(scored["ships"]))
    assert empty_graph.evaluate(made.id).scores["auc_pr"][0] == pytest.approx(
        made.scores["auc_pr"][0]
    )
    best = empty_graph.predict(made.id, top=1, write=True)["ships"][0]
    assert empty_graph.explain(made.id, best).resembles == gs.explain(made, best).resembles
    stored = "MATCH ()-[p:PREDICTED]-() RETURN count(p.probability) AS a, count(p.score) > 0 AS b"
    assert empty_graph.query(stored).iloc[0].tolist() == [0, True]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"learner": "rdn"}, "--learner one-class"),
        ({"leaks": "confirmed"}, {}, "Every example is marked"),
        ({"leaks": ["a", "b", "c"] * 100}, {}, "leaks=CLASS, from: a, b"),
        ({"leaks": ["yes", None, None] + [None] * 297}, {}, "4 marked examples"),
        ({}, {"iterations": 1}, "cannot be stacked"),
        ({}, {"threshold": 0.5}, "only ranks"),
        ({}, {"method": "distanse"}, "'distance'"),
        ({}, {"marked_share": 0}, "marked_share must be"),
    ],
)
def test_what_cannot_work_is_refused(change, options, message):
    table = ships()[0].drop(columns="case").assign(**change)
    with pytest.raises(gs.GraphstackError, match=message):
        gs.run(read(table), **{"learner": "one-class", **options})


@pytest.mark.parametrize(
    ("y", "message"), [([0, 0], "No example is marked"), (["a", "b"], "which is marked")]
)
def test_labels_that_mark_nothing_are_refused(y, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.OneClassClassifier(read(ships()[0])).fit(["ship0x", "ship1x"], y)
