"""Learning where each example has a time."""

import numpy as np
import pandas as pd
import pytest
from timed_cases import HORIZON, START, read, shop, with_another_future

import graphstack as gs
from graphstack.errors import InputError
from graphstack.logic.rules import literals, splits
from graphstack.templates import Template, Voters

TABLES = shop(customers=30, orders=700)
DATA = read(TABLES)
X, Y = DATA.examples()
AT = pd.to_datetime(X["at"], utc=True)
TEST_FROM = START + 7 * HORIZON
TRAIN = (AT + HORIZON <= TEST_FROM).to_numpy()
LEARNERS = [gs.RDNBoostClassifier, gs.MLNBoostClassifier]


def fitted(data, kind=gs.RDNBoostClassifier):
    return kind(data, n_estimators=12).fit(X[TRAIN], Y[TRAIN])


@pytest.fixture(scope="module")
def model():
    return fitted(DATA)


def test_a_planted_window_is_found_and_said_plainly(model):
    assert model.score(X[~TRAIN], Y[~TRAIN]) > 0.88
    assert "it had at least 2 orders in the last 7 days" in " ".join(str(model.rules()).split())


@pytest.mark.parametrize("step", [2, 5, 8])
def test_the_future_changes_no_prediction(model, step):
    moment = START + step * HORIZON
    other, asked = read(with_another_future(TABLES, moment, step)), moment >= AT
    before, after = (model.predict_proba(X, data=each) for each in (DATA, other))
    assert np.array_equal(before[asked], after[asked])
    assert not np.array_equal(before[~asked], after[~asked])


@pytest.mark.parametrize("kind", LEARNERS)
def test_the_test_period_changes_nothing_about_the_model(kind):
    tables = with_another_future(TABLES, TEST_FROM)
    tables["labels"] = tables["labels"][tables["labels"].date <= TEST_FROM]
    assert fitted(read(tables), kind).ensemble_ == fitted(DATA, kind).ensemble_


@pytest.mark.parametrize("kind", LEARNERS)
def test_the_search_saw_what_prediction_sees(kind):
    model = fitted(DATA, kind)
    chances = model.predict_proba(X[TRAIN])[np.arange(TRAIN.sum()), Y[TRAIN].astype(int)]
    assert -np.log(chances).mean() == pytest.approx(model.train_score_[-1], rel=1e-9)


def test_a_label_that_only_the_future_tells_is_at_chance():
    labels, orders = TABLES["labels"], TABLES["orders"]
    gone = np.random.default_rng(0).random(len(labels)) < 0.5
    notices = labels[gone][["customer_id"]].assign(sent_at=labels.date[gone])
    data = read(
        {**TABLES, "labels": labels.assign(stays=~gone), "notices": notices, "orders": orders}
    )
    X, y = data.examples()
    model = gs.RDNBoostClassifier(data).fit(X[TRAIN], y[TRAIN])
    assert model.score(X[~TRAIN], y[~TRAIN]) < 0.65


def test_a_date_in_disguise_is_not_offered():
    orders = TABLES["orders"].assign(batch=lambda t: (t.placed_at - START).dt.days + 0.5)
    labels = TABLES["labels"].assign(stays=lambda t: t.date > START + 3 * HORIZON)
    data = read({**TABLES, "orders": orders, "labels": labels})
    model = gs.RDNBoostClassifier(data).fit(*data.examples())
    tests = [split.test for tree in model.ensemble_.trees[0] for split in splits(tree)]
    names = {literal.name for test in tests for literal in literals(test)}
    assert names and not names & {"batch", "date", "labels_date"}


def test_whatever_would_see_the_future_is_refused(model, tmp_path):
    uses = [
        lambda: gs.RDNBoostClassifier(DATA, engine="srlboost").fit(X, Y),
        lambda: gs.RelationalDependencyNetwork(gs.RDNBoostClassifier(DATA)).fit(X, Y),
        lambda: model.save(tmp_path / "jar", format="boostsrl"),
        lambda: model.rules(format="mln"),
        lambda: Voters(Template("adjacent"), DATA),
    ]
    for use in uses:
        with pytest.raises(InputError, match="would see past it"):
            use()


def test_a_link_that_seldom_changes_is_followed_from_the_latest_row():
    random = np.random.default_rng(0)
    weeks = pd.date_range("2020-01-05", periods=40, freq="7D")
    results = pd.MultiIndex.from_product([range(24), weeks], names=["driver_id", "date"])
    results = results.to_frame(index=False)
    results["team_id"] = (results.driver_id + results.index % 40 // 10) % 12
    faults = pd.DataFrame(
        {"team_id": random.integers(0, 12, 300), "found_on": random.choice(weeks, 300)}
    )
    labels = results.merge(
        faults.drop_duplicates(),
        how="left",
        left_on=["team_id", "date"],
        right_on=["team_id", "found_on"],
    )
    labels = labels[["driver_id"]].assign(
        date=labels.date + pd.Timedelta("1D"), out=labels.found_on.notna()
    )
    tables = {"results": results, "faults": faults, "labels": labels}
    tables |= {
        f"{name}s": pd.DataFrame({f"{name}_id": range(size)})
        for name, size in (("driver", 24), ("team", 12))
    }
    data = gs.from_tables(tables, target="labels.out", horizon="6d")
    model = gs.RDNBoostClassifier(data).fit(*data.examples())
    assert model.score(*data.examples()) > 0.95
    assert "its latest result's team's" in " ".join(str(model.rules()).split())


def test_two_filters_in_one_window_are_found():
    tables = shop(customers=80, orders=4000)
    orders, labels = tables["orders"], tables["labels"]
    pairs = labels.reset_index().merge(orders[(orders.channel == "web") & (orders.amount > 40)])
    recent = (pairs.placed_at < pairs.date) & (pairs.placed_at >= pairs.date - 2.8 * HORIZON)
    data = read(
        {**tables, "labels": labels.assign(stays=labels.index.isin(pairs["index"][recent]))}
    )
    X, y = data.examples()
    train = (X["at"] < X["at"].median()).to_numpy()
    assert gs.RDNBoostClassifier(data).fit(X[train], y[train]).score(X[~train], y[~train]) > 0.95


def test_a_model_file_keeps_its_windows(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert gs.load_model(tmp_path / "model.json", DATA).ensemble_ == model.ensemble_


def test_an_explanation_cites_only_the_past(model):
    example = X[AT == TEST_FROM].iloc[:1]
    explanation = model.explain(example)
    cited = {
        int(f[1]) for r in explanation.contributions for f in r.facts if f[0].startswith("orders_")
    }
    placed = TABLES["orders"].set_index("id").placed_at
    assert cited and (placed[sorted(cited)] < TEST_FROM).all()


@pytest.mark.parametrize(("amounts", "start"), [([1, 2, 3, 4, 5.5], 3), ([0, 0, 0, 0, 10], 2)])
def test_the_automatic_loss_takes_the_median_only_where_it_is_near_the_mean(amounts, start):
    people = pd.DataFrame({"id": range(5), "age": [3, 1, 4, 1, 5.5], "cost": np.add(amounts, 0.5)})
    data = gs.from_tables({"people": people}, target="people.cost")
    model = gs.RDNBoostRegressor(data, loss="auto", n_estimators=1).fit(*data.examples())
    assert model.ensemble_.base == (start + 0.5,)


def test_absolute_error_predicts_the_median():
    random = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(600), "smokes": [False, True] * 300})
    people["cost"] = people.smokes * 10 + random.exponential(5, 600)
    data = gs.from_tables({"people": people}, target="people.cost")
    model = gs.RDNBoostRegressor(data, loss="absolute_error", n_estimators=60).fit(*data.examples())
    medians = people.groupby("smokes").cost.median()
    assert model.predict([0, 1]) == pytest.approx(medians.to_numpy(), abs=0.15)
