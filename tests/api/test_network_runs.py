"""`run --gibbs`: a dependency network is stored, read and used as any run is."""

from dataclasses import replace

import pandas as pd
import pytest
from network_data import households
from stack_data import friendships, town

import graphstack as gs

QUICK = {"gibbs": True, "trees": 3, "folds": 2}


@pytest.fixture(scope="module")
def data(graph):
    return graph.load(households(camps=3), name="sampled households", replace=True)


@pytest.fixture(scope="module")
def plain(graph, data):
    return graph.run(data.name, **QUICK)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"jointly": "ill", "refit": True}, {"target": "ill", "jointly": ["camp"]}]
)
def test_it_comes_back_and_predicts_what_was_stored(graph, data, plain, options):
    made = graph.run(data.name, **QUICK, **options) if options else plain
    again = graph.get_run(made.id)

    assert isinstance(again.model, gs.RelationalDependencyNetwork)
    assert len(again.model.targets_) == 1 + ("jointly" in options)
    assert again.to_dict() == made.to_dict() and again.target == options.get("target", "camp")
    assert made.scores[["level", "uses_labels"]].values.tolist() == [[0, True]]
    pd.testing.assert_frame_equal(again.predictions, made.predictions)
    stored = made.predictions.query("role == 'unlabelled'")
    assert len(stored) == 4
    assert graph.predict(made.id)["probability"].tolist() == stored["probability"].tolist()


@pytest.mark.slow
def test_the_commands_take_it_and_no_test_label_reaches_a_prediction(graph, data, cli, tmp_path):
    outcome = cli("run", data.name, "--jointly", "ill", "--trees", 3, "-J", 2)
    assert "facts and labels" in outcome.stdout
    made = graph.get_run(data.name)
    assert cli("rules", made.id, "--json").json["rules"]
    assert cli("explain", made.id, "p3", "--json").json["contributions"]
    assert cli("export", data.name, tmp_path / "out", "--run", made.id).status == 0
    assert cli("report", made.id, "--out", tmp_path / "run.html").status == 0
    assert "Gibbs sampling" in (tmp_path / "run.html").read_text("utf-8")
    assert "predicts by sampling" in cli("cypher", made.id).stderr

    tested = made.predictions.query("role == 'test'")["person"]
    ill = data.with_target("ill")
    flip = ill.examples()[0]["person"].isin(tested).to_numpy()
    flipped = replace(ill.labels, values=abs(ill.labels.values - flip))
    other = data._sharing_facts(name="flipped homes", declared={**data.declared, "ill": flipped})

    again = graph.run(other, **QUICK, jointly="ill")
    pd.testing.assert_frame_equal(again.predictions, made.predictions)


@pytest.mark.slow
def test_pairs_are_sampled_too(graph):
    made = graph.run(friendships(9, name="sampled friendships"), **QUICK)
    assert graph.get_run(made.id).to_dict() == made.to_dict()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("binary", {"iterations": 1}, "Drop -K"),
        ("binary", {"paper": True}, "Drop --paper"),
        ("binary", {"learner": "mln"}, "Drop --learner mln"),
        ("binary", {"jointly": "nothing"}, "Unknown target 'nothing'"),
        ("number", {}, "is a number"),
    ],
)
def test_what_cannot_be_sampled_is_refused_before_loading(graph, kind, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        graph.run(town(40, kind=kind, name="never sampled"), **QUICK, **options)
    assert "never sampled" not in graph.datasets().to_string()


@pytest.mark.slow
def test_predicting_all_keeps_the_training_labels_known(graph, plain, tmp_path):
    plain.model.save(tmp_path / "network.json")
    table = graph.predict(tmp_path / "network.json", all_examples=True).set_index("person")

    stored = plain.predictions.query("role != 'out_of_fold'").set_index("person")
    assert table["probability"][stored.index].tolist() == stored["probability"].tolist()
    assert table.attrs["levels"][0]["voting_labels"] == len(table) - len(stored)
    assert "browser" in graph.explain(plain.id, "p3").link
