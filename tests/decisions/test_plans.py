import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from random_domains import RandomDomain

import graphstack as gs
from graphstack.decisions.planning import ground

# The logistics table of Kersting, van Otterlo and De Raedt: V1 to V5 and V10, dry and in rain.
ON_BOARD = [("on", "parcel", "lorry")]
IN_ROME = [("box-in", "parcel", "rome")]
TABLE = [
    (ON_BOARD, "paris", False, [8.100, 8.829, 8.895, 8.901, 8.901, 8.901]),
    (ON_BOARD, "paris", True, [6.300, 8.001, 8.460, 8.584, 8.618, 8.630]),
    (ON_BOARD, "rome", False, [0, 7.290, 7.946, 8.005, 8.010, 8.011]),
    (ON_BOARD, "rome", True, [0, 5.670, 7.201, 7.614, 7.726, 7.767]),
    (IN_ROME, "rome", False, [0, 0, 5.905, 6.968, 7.111, 7.131]),
    (IN_ROME, "rome", True, [0, 0, 3.572, 5.501, 6.282, 6.702]),
    (IN_ROME, "berlin", False, [0, 0, 0, 5.314, 6.271, 6.418]),
    (IN_ROME, "berlin", True, [0, 0, 0, 3.215, 4.951, 6.029]),
]
ROADS = """(define (domain roads) (:predicates (at ?p) (road ?p ?q))
  (:action go :parameters (?p ?q) :precondition (and (at ?p) (road ?p ?q))
    :effect (probabilistic CHANCE (and (at ?q) (not (at ?p))))))
(define (problem trip) (:domain roads) (:objects a b c)
  (:init (at a) (road a b) (road b c)) (:goal (at c)))"""


@pytest.mark.parametrize(("column", "steps"), list(enumerate([1, 2, 3, 4, 5, 10])))
def test_the_logistics_table(column, steps):
    found = gs.plan("logistics", steps=steps)
    for box, city, rain, values in TABLE:
        state = [*box, ("truck-in", "lorry", city), *[("rain",)] * rain]
        assert found.value_of(state) == pytest.approx(values[column], abs=5e-4)
    assert gs.plan("logistics").value_of(state, steps) == found.value_of(state)
    assert len(found.rules) == min(9, 1 + 2 * steps)


def test_with_no_horizon_it_reaches_the_fixed_point():
    found = gs.plan("logistics")
    assert found.converged
    assert found.rules[2].value == pytest.approx(6.3 / 0.73, abs=1e-10)
    assert found.rules[1].conditions == ("on(parcel, Truck)", "truck-in(Truck, paris)", "not rain")


def check_against_ground(seed, steps):
    """Returns how many states have a value that is neither 0 nor the goal's."""
    twin = RandomDomain(seed)
    try:
        found = gs.plan(*twin.files, goal_reward=10, steps=steps)
    except gs.GraphstackError as error:
        assert "goal contradicts itself" in str(error)
        assert not any(twin.value(state, 0) for state in twin.states)
        return 0
    reachable, telling = set(twin.reachable()), 0
    for state in twin.states:
        try:
            value, action = found.value_of(state), found.act(state)
        except gs.GraphstackError as error:
            assert "breaks an invariant" in str(error) and state not in reachable
            continue
        assert value == pytest.approx(twin.value(state, steps), abs=1e-9), (seed, state)
        assert (action is None) == (value in (0, 10))
        if action:
            telling += 1
            assert twin.worth(state, action, steps) == pytest.approx(value, abs=1e-9)
    return telling


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_the_rules_equal_ground_value_iteration(first):
    assert sum(check_against_ground(seed, 3) for seed in range(first, first + 30)) > 100


def test_with_no_discount_the_actions_still_lead_to_the_goal():
    found = gs.plan("logistics", discount=1)
    assert found.value == pytest.approx(10)
    assert found.act([*ON_BOARD, ("truck-in", "lorry", "rome")])[::3] == ("drive", "paris")


def test_the_rules_hold_among_thousands_of_objects():
    boxes = {f"box{n}": "box" for n in range(5000)}
    facts = [*(("box-in", each, "rome") for each in boxes), *IN_ROME, ("truck-in", "van", "rome")]
    found = gs.plan(gs.read_problem("logistics").with_facts(facts, boxes))
    assert found.action == ("load", "parcel", "van", "rome")
    assert len(found.rules) == 9


def test_what_is_true_of_one_problem_only_is_no_invariant():
    problem = gs.read_problem("logistics")
    lonely = gs.plan(problem, state=[*IN_ROME, ("truck-in", "van", "rome")], steps=1)
    assert lonely.invariants == gs.plan(problem, steps=1).invariants


def test_a_state_that_the_rules_do_not_cover_is_refused():
    found, twice = gs.plan("logistics", steps=2), [*IN_ROME, *ON_BOARD]
    with pytest.raises(gs.GraphstackError, match=r"box-in\(parcel, rome\), on\(parcel, lorry\)"):
        found.value_of(twice)
    assert len(gs.plan("logistics", steps=2, state=twice).invariants) < len(found.invariants)
    other = "(define (problem p) (:domain logistics) (:goal (rain)))"
    with pytest.raises(gs.GraphstackError, match="another domain or goal"):
        found.act(other)


def test_growing_rules_stop_at_the_limit_and_give_only_settled_values(monkeypatch):
    monkeypatch.setattr(ground, "MAX_STATES", 1)
    found = gs.plan(ROADS.replace("CHANCE", "1"), max_rules=6)
    assert (found.value, found.steps, found.converged) == (pytest.approx(0.81), 5, False)
    assert "limit of 6 rules" in " ".join(str(found).split())
    with pytest.raises(gs.GraphstackError, match="does not settle"):
        found.value_of([("at", "a"), ("road", "a", "b")])
    with pytest.raises(gs.GraphstackError, match=r"after 5 steps.*--steps 5"):
        gs.plan(ROADS.replace("CHANCE", "1/2"), max_rules=6)
    assert gs.plan(ROADS.replace("CHANCE", "1/2"), steps=2).value == pytest.approx(0.81 / 4)


def test_where_the_rules_stop_a_small_problem_is_solved_by_listing_its_states():
    found = gs.plan(ROADS.replace("CHANCE", "1/2"), max_rules=6)
    assert (found.value, found.action) == (pytest.approx((0.45 / 0.55) ** 2), ("go", "a", "b"))
    assert "listing this problem's own states" in " ".join(str(found).split())
    assert found.value_of([("at", "a")]) == 0
    assert gs.play(found, episodes=3).table["solved"].all()


def test_listing_equals_the_naive_iteration():
    for twin in map(RandomDomain, range(30)):
        for state, (value, action) in ground.ground_values(
            gs.read_problem(*twin.files), 0.9, 10, 3
        ).items():
            assert value == pytest.approx(twin.value(state, 3), abs=1e-9)
            assert not action or twin.worth(state, action, 3) == pytest.approx(value, abs=1e-9)


def test_another_reward_is_refused():
    richer = replace(gs.read_problem("logistics"), goal_reward=500)
    with pytest.raises(gs.GraphstackError, match="another :goal-reward"):
        gs.plan("logistics", steps=1).value_of(richer)


def test_a_state_may_have_flags_but_no_unknown_facts():
    def state(at, **options):
        places = pd.DataFrame({"id": list("abc"), "at": at})
        roads = pd.DataFrame({"place_id": list("ab"), "to_place_id": list("bc")})
        return gs.from_tables({"place": places, "road": roads}, **options)

    roads = ROADS.replace("CHANCE", "1")
    assert gs.plan(roads, steps=2, state=state([False, True, False])).value == pytest.approx(0.9)
    with pytest.raises(gs.GraphstackError, match="unknown facts"):
        gs.plan(roads, steps=2, state=state([None, True, False], hidden="at"))


def test_invariants_of_ones_own_are_proved_and_used():
    roads = ROADS.replace("CHANCE", "1")
    assert len(gs.plan(roads, steps=3, invariants=":- road(X, Y), road(Y, X).").rules) == 4
    short = gs.plan(roads, invariants=":- road(W, X), road(X, Y), road(Y, Z).")
    assert (short.converged, len(short.rules)) == (True, 3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (":- 'truck-in'(T, berlin).", "berlin is not declared"),
        (":- on(B, T).", r"line 1: the problem's own state breaks this, with on\(chest, van\)"),
        ("\n:- on(parcel, T).", "line 2: this is not shown to be an invariant. The action load"),
        (":- \\+ on(B, T).", "no true fact gives a value"),
        ("on(B, T) :- rain.", "what never holds"),
    ],
)
def test_a_wrong_invariant_is_refused(given, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.plan("logistics", invariants=given)


@pytest.mark.parametrize(
    "wrong",
    [{"discount": 0}, {"discount": float("nan")}, {"goal_reward": -1}, {"steps": 2.5}],
    ids=str,
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(gs.GraphstackError, match="must be"):
        gs.plan("logistics", **wrong)


def test_the_command(cli):
    found = cli("plan", "logistics", "--goal-reward", "1", "--steps", "4", "--json").json
    assert found["value"] == pytest.approx(0.531441)
    assert (found["action"], len(found["rules"])) == ("drive(lorry, rome, berlin)", 9)


def test_planning_imports_nothing_heavy():
    script = "import sys, graphstack; graphstack.plan('logistics'); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
