import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from stack_data import friendships, town, with_flipped

import graphstack as gs

QUICK = {"trees": 3, "templates": ["adjacent"], "iterations": 1, "folds": 2}
KINDS = {
    "binary": (lambda name: town(60, name=name), {}),
    "two names": (lambda name: town(60, kind="classes", name=name), {"refit": True}),
    "classes": (lambda name: town(60, kind="classes", camps=3, name=name), {"exclude": "clue0"}),
    "one class": (
        lambda name: town(60, kind="classes", camps=3, name=name),
        {"target": "camp=red"},
    ),
    "numbers": (lambda name: town(60, kind="number", name=name), {"loss": "huber"}),
    "worlds": (lambda name: town(40, worlds=2, name=name), {}),
    "pairs": (lambda name: friendships(9, name=name), {"templates": ["shared"]}),
    "deep": (lambda name: town(60, name=name), {"iterations": 2, "templates": None}),
    "paper": (lambda name: town(60, name=name), {"paper": True, "iterations": 2}),
    "plain": (lambda name: town(60, name=name), {"iterations": 0, "learner": "mln"}),
}
# Stops for good once its first level is in the graph, and says so.
RUN_AND_STALL = """
import time
import graphstack as gs
from graphstack.graph.run_writing import RunWriter
write = RunWriter._write_level
def stall(*arguments):
    write(*arguments)
    print("written", flush=True)
    time.sleep(600)
RunWriter._write_level = stall
gs.connect().run("doomed town", trees=2, templates="adjacent", iterations=1, folds=2)
"""


@pytest.fixture(scope="module")
def data(graph):
    return graph.load(town(120, name="run town"), replace=True)


@pytest.fixture(scope="module")
def run(graph, data):
    return graph.run(data.name, **QUICK)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_run_comes_back_as_it_was_made(graph, kind, tmp_path):
    make, options = KINDS[kind]
    made = graph.run(make(f"runs of {kind}"), **{**QUICK, **options})
    again = graph.get_run(made.id)

    assert again.to_dict() == made.to_dict() and again.settings == made.settings
    assert again.data == made.data
    for level in made.scores["level"]:
        pd.testing.assert_frame_equal(again.predictions_at(level), made.predictions_at(level))
        assert again.level_data(level) == made.level_data(level)
    # The stored model makes the stored predictions.
    role = "unlabelled" if made.settings["refit"] else "test"
    rows = made.predictions[made.predictions["role"] == role]
    assert again.model.predict(rows).tolist() == rows["value"].tolist()
    assert gs.read(gs.export(again.level_data(), tmp_path)).has_split


def test_everyone_has_a_prediction_at_each_level_and_the_scores_are_theirs(graph, run):
    stored = graph.query(
        """MATCH (:GsRun {id: $run})-[:HAS_LEVEL]->(level:GsLevel)<-[p:PREDICTED]-(e:GsEntity)
        RETURN level.index AS level, e.id AS id, p.role AS role, p.value AS value""",
        run=run.id,
    )
    X, y = run.data.examples()
    stored["right"] = stored["value"] == stored["id"].map(dict(zip(X["person"], y, strict=True)))

    assert run.scores["uses_labels"].tolist() == [False, False, True]
    for level, each in stored.groupby("level"):
        roles = each["role"].value_counts()
        assert each["id"].nunique() == len(each) == 120
        assert roles["unlabelled"] == 12 and roles["test"] == pytest.approx(0.4 * 108, abs=1)
        accuracy = each.loc[each["role"] == "test", "right"].mean()
        assert accuracy == pytest.approx(run.scores["accuracy"][level])


def test_level_0_is_what_no_stacking_gives(graph, data, run):
    plain = graph.run(data.name, **{**QUICK, "iterations": 0})
    pd.testing.assert_frame_equal(plain.predictions, run.predictions_at(0))


@pytest.mark.slow
def test_a_refit_keeps_the_scores_and_learns_from_every_label(graph, data, run):
    refit = graph.run(data.name, **QUICK, refit=True)
    assert refit.scores.equals(run.scores)
    assert len(run.model.known_.rows) < len(refit.model.known_.rows) == 108


@pytest.mark.filterwarnings("ignore::graphstack.GraphstackWarning")
def test_levels_that_do_not_help_are_candidates(graph):
    ring = nx.cycle_graph(60)  # its colours give the labels away, so nothing can beat level 0
    nx.set_node_attributes(ring, {n: {"odd": n % 2 == 1, "colour": "rb"[n % 2]} for n in ring})
    made = graph.run(gs.read(ring, name="plain ring", target="odd"), trees=3, folds=2)
    assert made.scores["level"].tolist() == [0] and made.model.templates_ == []
    assert made.candidates["uses_labels"].tolist() == [False, True]
    assert graph.get_run(made.id).candidates.equals(made.candidates)


@pytest.mark.slow
def test_a_template_of_your_own_outlives_its_file(graph, data, run, tmp_path):
    path = tmp_path / "mine.cypher"
    path.write_text("MATCH (entity)-[:KNOWS]-(voter) RETURN DISTINCT voter, 1.0 AS weight")
    made = graph.run(data.name, **{**QUICK, "templates": [path]})
    path.unlink()
    X = data.unlabelled()
    assert made.scores.equals(run.scores)
    assert graph.get_run(made.id).model.predict_proba(X) == pytest.approx(
        run.model.predict_proba(X)
    )


@pytest.mark.slow
def test_a_dataset_must_have_the_labels_of_the_stored_one_of_its_name(graph, data, run):
    assert graph.run(town(120, name=data.name), **QUICK).scores.equals(run.scores)
    with pytest.raises(gs.GraphstackError, match="has other labels"):
        graph.run(with_flipped(data, [0]), **QUICK)


@pytest.mark.slow
def test_a_run_keeps_its_own_facts_when_the_dataset_is_replaced(graph):
    first = graph.load(town(40, name="changing town"))
    made = graph.run(first.name, **QUICK)
    graph.load(town(50, seed=1, name=first.name), replace=True)
    assert graph.get_run(made.id).data == first
    assert graph.runs(first.name)["run"].tolist() == [made.id]


@pytest.mark.slow
def test_a_killed_run_is_never_listed_and_is_cleared_later(graph):
    graph.load(town(40, name="doomed town"))
    levels = "MATCH (l:GsLevel) WHERE NOT EXISTS { (:GsRun {id: l.run}) } RETURN l.run"
    with subprocess.Popen([sys.executable, "-c", RUN_AND_STALL], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline().strip() == b"written"
            # Another run at the same time neither sees it nor harms it.
            beside = graph.run("doomed town", **QUICK)
            assert len(graph.query(levels)) == 1
        finally:
            child.kill()
    assert graph.runs("doomed town")["run"].tolist() == [beside.id]

    after = graph.run("doomed town", **QUICK)

    assert graph.query(levels).empty
    pd.testing.assert_frame_equal(graph.get_run(beside.id).predictions, after.predictions)


@pytest.mark.slow
def test_two_runs_at_once_load_one_dataset_and_do_not_mix(graph):
    def run_with(seed):
        with gs.connect() as own:
            return own.run(town(60, name="busy town"), **QUICK, seed=seed)

    with ThreadPoolExecutor(2) as pool:
        made = list(pool.map(run_with, (1, 2)))

    assert sorted(graph.runs("busy town")["run"]) == sorted(each.id for each in made)
    assert not np.array_equal(*(each.predictions["role"] for each in made))
    for each in made:
        pd.testing.assert_frame_equal(graph.get_run(each.id).predictions, each.predictions)


def test_ctrl_c_while_learning_stores_nothing(graph, data, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    before = graph.runs(data.name)
    monkeypatch.setattr(gs.RDNBoostClassifier, "fit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        graph.run(data.name, **QUICK)
    assert graph.runs(data.name).equals(before)


def test_load_declares_hidden_predicates_as_read_does(graph):
    people = pd.DataFrame({"id": range(5), "smokes": [True, False, None, True, False]})
    graph.load({"people": people}, name="half known", hidden="smokes")
    assert "1 of smokes/2" in " ".join(gs.check(graph.dataset("half known")).warnings)
