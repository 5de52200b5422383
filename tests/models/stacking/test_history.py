"""Stacking through time: complete labels are history, and no others are."""

import numpy as np
import pandas as pd
import pytest
from timed_cases import HORIZON, START, moody, read, shop, with_another_future

import graphstack as gs
from graphstack.errors import InputError

TABLES = moody(shop(customers=60, orders=200))
DATA = read(TABLES)
X, Y = DATA.examples()
AT = pd.to_datetime(X["at"], utc=True)
TEST_FROM = START + 8 * HORIZON
TRAIN = (AT + HORIZON <= TEST_FROM).to_numpy()


def stacked(data, y=Y, **options):
    base = gs.RDNBoostClassifier(data, n_estimators=8, max_depth=2, min_samples_leaf=20)
    return gs.StackedClassifier(base, **options).fit(X[TRAIN], y[TRAIN])


@pytest.fixture(scope="module")
def model():
    return stacked(DATA)


def test_its_own_earlier_labels_are_kept_where_they_help(model):
    right = [(model.predict(X[~TRAIN], level=level) == Y[~TRAIN]).mean() for level in (0, 1)]
    assert right[0] < 0.75 < 0.8 < right[1]
    assert "its latest outcome" in " ".join(str(model.rules()).split())
    assert "outcome" in str(model.explain(X.iloc[-1:]))


def test_they_are_left_out_where_they_do_not():
    data = read(shop(customers=60, orders=900))
    assert len(stacked(data, data.examples()[1]).levels_) == 1
    assert len(stacked(DATA, use_labels=False).levels_) == 1


def test_neighbours_vote_by_links_that_existed():
    tables = shop(customers=60, orders=200)
    tables["referrals"] = links = tables["referrals"][:60].assign(
        to_customer_id=lambda t: t.from_customer_id % 60 + 1,
        created_at=lambda t: START + (t.id % 2) * 4 * HORIZON,
    )
    labels, random = tables["labels"], np.random.default_rng(0)
    stays = random.random((60, 10)) < 0.5
    for step in range(1, 10):
        linked = (links.created_at < START + (step + 1) * HORIZON).to_numpy()
        stays[linked, step] = np.roll(stays[:, step - 1], -1)[linked]
    data = read({**tables, "labels": labels.assign(stays=stays.ravel())})
    y = data.examples()[1]
    assert stacked(data, y).score(X[~TRAIN], y[~TRAIN]) > 0.95


@pytest.mark.parametrize("step", [3, 8])
def test_neither_later_rows_nor_open_labels_change_a_prediction(model, step):
    moment = START + step * HORIZON
    other, asked = read(with_another_future(TABLES, moment, step)), moment >= AT
    before, after = (model.predict_proba(X, data=each) for each in (DATA, other))
    assert np.array_equal(before[asked], after[asked])
    assert not np.array_equal(before[~asked], after[~asked])


def test_the_test_period_changes_nothing_about_the_model(model):
    other = stacked(read(with_another_future(TABLES, TEST_FROM)))
    assert [each.estimator.ensemble_ for each in other.levels_] == [
        each.estimator.ensemble_ for each in model.levels_
    ]


def test_a_model_file_reads_history_from_the_data_or_is_refused(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = gs.load_model(tmp_path / "model.json", DATA)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    labels = DATA.labels
    none = {name: getattr(labels, name)[:0] for name in ("rows", "values", "splits")}
    bare = DATA._sharing_facts(declared={"stays": type(labels)(**{**vars(labels), **none})})
    with pytest.raises(InputError, match="uses earlier labels of stays"):
        loaded.predict(X, data=bare)
    assert len(loaded.predict(X, data=bare, level=0)) == len(X)


@pytest.mark.parametrize(
    "options", [{"templates": "adjacent"}, {"iterations": 2}, {"variant": "paper"}]
)
def test_votes_that_ignore_time_are_refused(options):
    with pytest.raises(InputError, match="labels that were complete"):
        stacked(DATA, **options)


@pytest.mark.slow
def test_a_stored_run_with_history_explains_reports_and_predicts(graph):
    data = read(moody(shop()), name="timed_history")
    graph.load(data)
    run = graph.run(data.name, iterations=1, trees=4, min_samples_leaf=5)
    assert run.scores["uses_labels"].tolist() == [False, True]
    example = data.examples()[0].iloc[-1:]
    explanation = graph.explain(run.id, example)
    assert "outcome" in str(explanation) and len(graph.query(explanation.query))
    assert "outcome" in str(graph.rules(run.id)) and "outcome" in graph.report(run.id).html
    scored = graph.predict(run.id, at=str(example["at"].iloc[0])).set_index("customers")
    expected = run.model.predict_proba(example)[0, 1]
    assert scored.loc[example["customers"].iloc[0], "probability"] == pytest.approx(expected)
