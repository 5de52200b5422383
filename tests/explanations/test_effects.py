"""An explanation by quantity gives actual values, and points the way that the model does."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import timed_cases
from learn_cases import random_data
from report_cases import random_model
from small_cases import learned, shop, tables

import graphstack as gs
from graphstack.engine import prover
from graphstack.explanations.effects import dependences
from graphstack.explanations.quantities import Quantities
from graphstack.logic.rules import Aggregate, Leaf, Literal, Quantity, Split
from graphstack.models.boosting.jars.loading import from_ensemble
from graphstack.models.rule_model import assemble
from graphstack.translate.subject import Subject
from graphstack.translate.wording import Wording

PEOPLE, ORDERS, _ = tables()
COUNTS = PEOPLE.id.map(ORDERS.customer_id.value_counts()).fillna(0).set_axis(PEOPLE.id)


def by_hand(*trees):
    data = shop("churned")
    return from_ensemble(assemble(data, "logistic", [0.0], (trees,)), data)


def orders(least):
    return (Aggregate(Quantity("count", None, (Literal("customer_id", (1, 0)),)), ">=", least),)


def test_few_orders_are_said_to_be_few_although_the_rule_met_asks_for_at_least_two():
    inner = Split(orders(3), Leaf(-2.0), Leaf(0.33))
    model = by_hand(Split(orders(2), inner, Leaf(1.0)), Split(orders(5), Leaf(-1.0), Leaf(0.0)))
    found = model.explain(COUNTS[COUNTS == 2].index[0])
    (effect,) = found.effects
    assert (effect.quantity, effect.actual, effect.usual) == ("the number of its orders", 2, 3)
    assert effect.value > 1 and len(effect.facts) == 2
    assert "it has 2 orders, against a usual 3" in str(found) and "at least" not in str(found)
    assert model.explain(COUNTS.idxmin()).effects[0].text.startswith("it has no orders")


def test_each_kind_of_quantity_has_its_actual_value():
    model = learned(gs.RuleSetClassifier, "churned", max_rules=4)
    person = PEOPLE[PEOPLE.length.isna() & (PEOPLE.plan == "basic")].iloc[0]
    found = model.explain(person.id)
    effects = {each.quantity: each for each in found.effects}
    assert effects["its age"].actual == person.age
    assert effects["its plan"].text.startswith("its plan is basic, as for 3")
    assert effects["its plan"].value > 0 > effects["its length"].value
    assert effects["its length"].actual is None and "no value" in effects["its length"].text
    assert "rule by rule" in str(found) and "rule by rule" in found._html()


def test_a_window_is_said_with_its_count():
    tables = timed_cases.shop()
    data = timed_cases.read(tables)
    week = timed_cases.quantity(data, "own", "count", 7 * timed_cases.SECONDS)
    week = week._replace(body=week.body[:2])
    tree = Split((Aggregate(week, ">=", 2),), Leaf(1.0), Leaf(-1.0))
    model = from_ensemble(assemble(data, "logistic", [0.0], ((tree,),)), data)
    assert model.rules()[1].text == "if it had fewer than 2 orders in the last 7 days"
    X = data.examples()[0].iloc[[40]]
    at, own = X["at"].iloc[0], tables["orders"].query(f"customer_id == {X.iloc[0, 0]}").placed_at
    at = pd.Timestamp(at).tz_localize(None).tz_localize("UTC")
    (effect,) = model.explain(X).effects
    assert effect.actual == ((own < at) & (own >= at - 7 * timed_cases.DAY)).sum()
    assert "in the last 7 days, against a usual" in effect.text


@pytest.mark.parametrize("seed", range(12))
def test_effects_add_up_and_are_near_the_shapley_values(seed):
    data = random_data(seed, 1 + seed % 2)
    model = random_model(data, seed, counted=seed % 3 == 0, trees=1)
    quantities = Quantities(Wording(model.ensemble_, data), [0])
    answers = quantities.answers(prover.Tester(data, data.target.types, data.labels.rows))
    scores = model.decision_function(data.examples()[0])
    assert quantities.scores(answers) - 0.25 == pytest.approx(scores)
    effects = quantities.effects(answers, np.tile(answers, 200 // len(scores) + 1))
    assert effects.sum(axis=1) == pytest.approx(scores - scores.mean())

    def mean_with(topics):
        own = np.isin(quantities._topic_of, topics)[:, None]
        return quantities.scores(np.where(own, answers[:, :1], answers)).mean()

    if 0 < len(quantities.topics) <= 4:
        orders, exact = list(permutations(range(len(quantities.topics)))), 0
        for order in orders:
            steps = np.diff([mean_with(order[:count]) for count in range(len(order) + 1)])
            exact = exact + steps[np.argsort(order)] / len(orders)
        assert effects[0] == pytest.approx(exact, abs=0.05 * np.ptp(scores) + 1e-9)


def test_the_score_moves_with_a_quantity_as_the_trees_say():
    model = by_hand(Split(orders(4), Leaf(-1.5), Leaf(0.5), 1.0))
    (found,) = dependences(Subject.of(model), 6)
    assert found.values[:6] == [0, 1, 2, 3, 4, 5]
    assert found.scores[:6] == pytest.approx([0.5] * 4 + [-1.5] * 2)


def test_importance_is_by_quantity_in_words():
    trees = [Split(orders(4), Leaf(-1.0), Leaf(1.0), 2.0), Split(orders(2), Leaf(0), Leaf(1), 1.0)]
    trees.append(replace(trees[1], test=(Literal("plan", (0, "basic")),)))
    found = by_hand(*trees).rules()
    assert found.quantities.to_numpy().tolist() == [
        [0, "the number of its orders", 0.75],
        [0, "its plan", 0.25],
    ]
    assert "75%  the number of its orders" in str(found) and "customer_id" not in str(found)


def test_a_usual_value_is_explained_by_those_that_differ():
    model = by_hand(Split(orders(4), Leaf(-2.0), Leaf(1.0)))
    (effect,) = model.explain(COUNTS[COUNTS == 3].index[0]).effects
    assert "it has 3 orders, where " in effect.text


def test_a_model_file_does_not_take_one_new_row_for_the_usual(tmp_path):
    people = pd.DataFrame({"id": range(200), "spend": np.arange(200) * 4.5})
    data = gs.from_tables({"people": people.assign(left=people["spend"] > 600)}, target="left")
    gs.RDNBoostClassifier(data, n_estimators=3).fit(*data.examples()).save(tmp_path / "model.json")
    model = gs.load_model(tmp_path / "model.json", {"people": people[-1:].assign(id=999)})
    found = model.explain(999)
    assert found.usual_score == found.base < 0 < found.effects[0].value
    assert "spend" in gs.predict(model, reasons=True)["reason"][0]
