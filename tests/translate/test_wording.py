"""Rules read as a colleague would say them."""

import pandas as pd
import pytest
import timed_cases
from report_cases import model_of

import graphstack as gs
from graphstack.logic.conditions import Condition, canonical, essential
from graphstack.logic.rules import Aggregate, Comparison, Leaf, Literal, Quantity, Split, Window
from graphstack.models.rule_model import assemble
from graphstack.translate.wording import Wording

TABLES = {
    "regions": pd.DataFrame({"id": [1, 2], "rain_mm": [30.5, 900]}),
    "customers": pd.DataFrame(
        {"id": [1, 2, 3], "region_id": [1, 2, 2], "plan": [*"aab"], "left": [True, False, True]}
    ),
    "orders": pd.DataFrame(
        {"id": [1, 2, 3], "customer_id": [1, 1, 2], "itemCount": [1, 7, 40], "amount": [1.5, 2, 4]}
    ),
}
DATA = gs.from_tables(TABLES, target="customers.left")
NAMES = {key[:-2].lower().replace("_", ""): key[:-2] for key in DATA.tables}
ORDER = Literal("customer_id", (1, 0))


def text(data, *conditions):
    trees = tuple(Split(goals, Leaf(1.0), Leaf(0.0)) for _, goals in conditions)
    wording = Wording(assemble(data, "logistic", [0.0], (trees,)), data)
    given = (Condition(holds, canonical(goals, 1)) for holds, goals in conditions)
    return wording.text(wording.statements(essential(given, 1)))


def orders(least):
    return (Aggregate(Quantity("count", None, (ORDER,)), ">=", least),)


def rain(op, threshold):
    return Literal("region_id", (0, 1)), Literal("rain_mm", (1, 2)), Comparison(2, op, threshold)


def order_with(column, least):
    return ORDER, Literal(NAMES[column], (1, 2)), Comparison(2, ">=", least)


def plan(name):
    return (Literal("plan", (0, name)),)


def share(op, threshold):
    asked = order_with("amount", 2)[1:]
    return (Aggregate(Quantity("share", None, (ORDER,), asked), op, threshold),)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ([(False, orders(1))], "if it has no orders"),
        ([(True, orders(2)), (False, orders(6))], "if it has 2 to 5 orders"),
        ([(True, (ORDER,)), (False, orders(2))], "if it has exactly 1 order"),
        ([(True, (ORDER,)), (True, orders(3))], "if it has at least 3 orders"),
        ([(True, plan("a")), (False, plan("b"))], "if its plan is a"),
        (
            [(True, rain(">=", 50)), (True, rain("<=", 800))],
            "if its region's rain in mm is at least 50 but at most 800",
        ),
        (
            [(True, order_with("amount", 2)), (False, order_with("amount", 3))],
            "if the greatest amount of its orders is at least 2 but under 3",
        ),
        ([(True, order_with("itemcount", 6.5))], "if it has an order with item count at least 7"),
        ([(True, share(">=", 1))], "if all of its orders have amount at least 2"),
        ([(True, share("<=", 0))], "if none of its orders have amount at least 2"),
        (
            [(False, plan("a")), (False, order_with("amount", 2))],
            "unless its plan is a; and unless it has an order with amount at least 2",
        ),
    ],
)
def test_conditions_in_words(conditions, expected):
    assert text(DATA, *conditions) == expected


def test_windows_in_words():
    data = timed_cases.read(timed_cases.shop())
    body = timed_cases.quantity(data, "own", "count").body[:2]

    def limit(statistic, op, threshold, days=None, last=None):
        window = Window(timed_cases.ROW, days and days * timed_cases.SECONDS, last)
        return (Aggregate(Quantity(statistic, None, body, (), window), op, threshold),)

    week, month = limit("count", ">=", 3, days=7), limit("count", ">=", 2, days=28)
    assert (
        text(data, (True, week), (True, month)) == "if it had at least 3 orders in the last 7 days"
    )
    assert text(data, (False, week), (False, month)) == (
        "if it had fewer than 2 orders in the last 28 days"
    )
    (third,) = limit("since", "<=", 1, last=3)
    wording = Wording(
        assemble(data, "logistic", [0.0], ((Split((third,), Leaf(1), Leaf(0)),),)), data
    )
    assert "fewer than 3" in wording.value(third.amount, float("nan"))
    assert text(data, (False, limit("since", "<=", 0.25, last=1))) == (
        "if it had no orders in the last 6 hours"
    )


def test_a_rule_about_a_pair_starts_by_saying_who_is_who():
    for rule in model_of("stacked links").rules(level=0):
        word, who = rule.conditions[0]
        assert word == "for" and who.count("Person") == 2 and "Person2" in who
        assert rule.text.startswith(f"for {who}; ")


def test_a_vote_is_important_by_its_meaning():
    found = model_of("stacked").rules()
    assert "the share of adjacent people that are" in str(found) and "vote_" not in str(found)
