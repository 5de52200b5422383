"""A weighted sample of negatives must say what the list of all pairs says."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, log_loss

import graphstack as gs
from graphstack.data import pairs
from graphstack.data.rows import find_rows
from graphstack.report.page import report
from graphstack.runs.comparison import compare
from graphstack.translate.subject import Subject

SIZE = 240


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(pairs, "LEAST_SAMPLE", 4000)
    monkeypatch.setattr(pairs, "FOR_EACH_LINK", 8)


def society(by_club=0.3, size=SIZE):
    random = np.random.default_rng(0)
    club = np.arange(size) // 6
    linked = random.random((size, size)) < np.where(club[:, None] == club, by_club, 0.003)
    tables = {
        "clubs": pd.DataFrame({"id": np.unique(club)}),
        "people": pd.DataFrame({"id": range(size), "club_id": club, "age": club % 7}),
        "knows": pd.DataFrame(np.argwhere(linked), columns=["person_id", "other_person_id"]),
    }
    return gs.from_tables(tables, target="knows", name="society")


def test_the_sample_stands_for_any_kind_of_pair():
    data = society()
    (X, y), (every, truth) = data.examples(), data.with_all_pairs().examples()
    assert len(X) < 5000 and len(every) == SIZE**2 and y.sum() == truth.sum()
    assert data.weights(X).sum() == pytest.approx(SIZE**2)
    assert (data.weights(X)[y] == 1).all()
    assert "stands for all" in data.warnings[-1] and "sample" not in str(
        data.with_all_pairs().warnings
    )
    assert gs.check(data).summary()["unlisted_negatives"] == SIZE**2 - len(X)
    for kind, within in (
        (lambda a, b: a // 6 == b // 6, 0.02),
        (lambda a, b: a == b, 0.02),
        (lambda a, b: a < b, 0.06),
        (lambda a, b: (a + b) % 3 == 0, 0.1),
    ):
        found = data.weights(X) @ kind(*X.to_numpy(int).T)
        assert found == pytest.approx(kind(*every.to_numpy(int).T).sum(), rel=within)


def test_a_small_corner_that_holds_the_links_is_well_sampled():
    links = np.argwhere(np.random.default_rng(0).random((30, 30)) < 0.4)
    tables = {name: pd.DataFrame({"id": range(3000)}) for name in ("users", "items")}
    tables["likes"] = pd.DataFrame(links, columns=["user_id", "item_id"])
    data = gs.from_tables(tables, target="likes")
    X = data.examples()[0]
    inside = (X.to_numpy(int) < 30).all(axis=1)
    assert inside.sum() > 700 and data.weights(X) @ inside == pytest.approx(900, rel=0.05)


def test_few_pairs_are_all_listed():
    data = society(size=60)
    assert len(data.examples()[0]) == 60**2 and data.with_all_pairs() is data


@pytest.mark.parametrize("kind", [gs.RDNBoostClassifier, gs.RuleSetClassifier])
def test_probabilities_are_those_of_all_pairs(kind):
    data = society()
    (X, y), (every, truth) = data.examples(), data.with_all_pairs().examples()
    model = kind(data).fit(X, y)
    said, sampled = model.predict_proba(every)[:, 1], model.predict_proba(X)[:, 1]
    assert said.sum() == pytest.approx(truth.sum(), rel=0.12)
    for measure in (average_precision_score, log_loss):
        found = measure(y, sampled, sample_weight=data.weights(X))
        assert found == pytest.approx(measure(truth, said), rel=0.06)


def test_weights_are_applied_once_and_only_to_the_sample():
    data = society()
    (X, y), (every, truth) = data.examples(), data.with_all_pairs().examples()

    def base(*examples):
        return gs.RDNBoostClassifier(data, n_estimators=1).fit(*examples).ensemble_.base[0]

    odds = np.log(truth.sum() / (~truth).sum())
    for examples in ((X, y), (X, y, data.weights(X)), (X, y, [3] * len(y)), (every, truth)):
        assert base(*examples) == pytest.approx(odds)
    assert base(X, y, data.weights(X) / 7) == pytest.approx(odds)
    more = pd.concat([X, every[~truth].sample(3000, random_state=0)]).drop_duplicates()
    assert base(more, np.append(y, [False] * (len(more) - len(y)))) == pytest.approx(odds)
    assert (data.weights(every.sample(9000, random_state=0)) == 1).all()


@pytest.mark.slow
def test_a_run_shows_the_figures_of_all_pairs():
    data = society()
    run, listed = (gs.run(data, trees=8, iterations=0, all_pairs=each) for each in (False, True))
    assert "weight" in run.predictions and len(listed.predictions) == SIZE**2
    assert run.scores["accuracy"][0] == pytest.approx(listed.scores["accuracy"][0], abs=0.003)
    for name in ("auc_pr", "precision"):  # the two runs test on different links
        assert run.scores[name][0] == pytest.approx(listed.scores[name][0], abs=0.06)
    figures = report(run).to_dict()
    assert np.sum(figures["confusion"]["counts"]) == pytest.approx(0.4 * SIZE**2, rel=0.06)
    assert figures["baseline"]["auc_pr"] == pytest.approx(data.examples()[1].sum() / SIZE**2, 0.1)
    assert sum(each.support for each in gs.rules(run)) > 0.2 * SIZE**2
    usual = [gs.explain(each, (0, 1)).usual_score for each in (run, listed)]
    assert usual[0] == pytest.approx(usual[1], abs=0.5)
    again = compare([Subject.of(run)], run.data).scores
    assert again["auc_pr"][0] == pytest.approx(run.scores["auc_pr"][0])
    on_all = compare([Subject.of(run)], listed.data).scores
    assert on_all["auc_pr"][0] == pytest.approx(run.scores["auc_pr"][0], abs=0.02)


def test_random_links_score_at_chance():
    data = society(by_club=0.003)
    scores = gs.run(data, trees=5, folds=2).scores
    assert scores["auc_pr"].tolist()[-1] < 0.01 and len(scores) == 1


def test_predict_never_lists_the_sample_and_accuracy_is_that_of_all_pairs():
    data = society(size=120)
    stack = gs.StackedClassifier(gs.RDNBoostClassifier(data, n_estimators=2)).fit(*data.examples())
    assert len(gs.predict(stack, data=society(0.35, size=126))) == 126**2
    every = data.with_all_pairs().examples()
    assert stack.score(*data.examples()) == pytest.approx(
        np.mean(stack.predict(every[0]) == every[1]), abs=0.002
    )


def test_what_needs_every_pair_lists_them_or_says_so(tmp_path):
    data = society(size=120)
    stack = gs.StackedClassifier(gs.RDNBoostClassifier(data), templates="shared")
    with pytest.raises(gs.GraphstackError, match="with_all_pairs"):
        stack.fit(*data.examples())
    assert len(gs.read(gs.export(data, Path(tmp_path, "out"))).examples()[0]) == 120**2


@pytest.mark.slow
def test_the_store_keeps_the_weights(graph, monkeypatch):
    monkeypatch.setattr(pairs, "LEAST_SAMPLE", 100)
    monkeypatch.setattr(pairs, "FOR_EACH_LINK", 3)
    data = society(size=30)
    assert data.labels.drawn is not None
    run = graph.run(data, trees=2, folds=2)
    assert graph.dataset("society") == data
    pd.testing.assert_frame_equal(graph.get_run(run.id).predictions, run.predictions)
    assert graph.evaluate(run.id).scores["auc_pr"][0] == pytest.approx(run.scores["auc_pr"][0])
    listed = graph.get_run(graph.run("society", trees=1, folds=2, iterations=0, all_pairs=True).id)
    assert "weight" not in listed.predictions
    assert (find_rows(listed._rows, listed.data.labels.rows) >= 0).all()
