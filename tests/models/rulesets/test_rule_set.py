"""A rule set is small, finds planted rules, and is exactly what it prints."""

import re

import numpy as np
import pandas as pd
import pytest
import timed_cases
from sklearn.metrics import r2_score, roc_auc_score
from small_cases import learned, shop, tables
from swi import proofs_of, proved, scores_of
from timed_cases import visible_facts

import graphstack as gs
from graphstack.logic.conditions import conditions_of
from graphstack.logic.rules import paths
from graphstack.models.rulesets import candidates
from graphstack.models.rulesets.thresholds import roughness, rounded, roundest
from graphstack.translate.prolog import constant
from graphstack.translate.prolog_facts import fact_lines


def rules_of(model):
    every = (path for trees in model.ensemble_.trees for tree in trees for path in paths(tree))
    return [conditions_of(path, 1) for path in every if path.leaf.value]


@pytest.mark.parametrize(("most", "longest"), [(1, 1), (4, 2), (12, 3)])
def test_it_keeps_to_its_size(most, longest):
    model = learned(gs.RuleSetClassifier, "churned", max_rules=most, max_conditions=longest)
    assert min(most, 4) <= len(model.rules()) == model.n_rules_ <= most
    assert max(map(len, rules_of(model))) <= longest
    assert max(len(rule.text.split()) for rule in model.rules()) <= 40


def test_four_rules_come_near_the_full_model_on_new_data():
    fresh = shop("churned", seed=1)
    X, y = fresh.examples()
    small, full = (
        roc_auc_score(y, model.decision_function(X, data=fresh))
        for model in (
            learned(gs.RuleSetClassifier, "churned", max_rules=4),
            learned(gs.RDNBoostClassifier, "churned"),
        )
    )
    assert small > max(0.85, full - 0.01)


def test_four_rules_predict_planted_amounts_with_the_planted_thresholds():
    model = learned(gs.RuleSetRegressor, "spend", max_rules=4)
    fresh = shop("spend", seed=1)
    X, y = fresh.examples()
    assert r2_score(y, model.predict(X, data=fresh)) > 0.9
    limits = re.findall(r"(?:>=|=<) (\d+(?:\.\d+)?)", model.rules(format="prolog"))
    assert set(limits) == {"0.5", "4", "60"}


def test_a_rule_that_settles_the_label_stands_alone_with_its_own_threshold():
    people = pd.DataFrame(
        {"id": range(300), "age": np.arange(300) % 75, "luck": np.arange(300) % 7}
    )
    data = gs.from_tables({"people": people.assign(ill=people.age >= 37)}, target="people.ill")
    model = gs.RuleSetClassifier(data).fit(*data.examples())
    assert [rule.text for rule in model.rules()] == ["if its age is at least 37"]


@pytest.mark.parametrize(
    ("kind", "target"), [(gs.RuleSetClassifier, "churned"), (gs.RuleSetRegressor, "spend")]
)
def test_its_printed_prolog_alone_gives_its_scores(kind, target, tmp_path):
    model = learned(kind, target)
    clauses, met = proofs_of(tmp_path, model)
    X = model.data.examples()[0]
    expected = getattr(model, "decision_function", model.predict)(X)
    assert met.shape[1] == model.n_rules_ > 3
    assert scores_of(clauses, met) == pytest.approx(expected, abs=1e-9)
    listed = re.findall(r"^ +([+-][\d.]+) ", str(model.rules()), re.MULTILINE)
    assert sorted(map(float, listed)) == sorted(rule.weight for rule in model.rules())
    assert f"{abs(model.ensemble_.base[0]):g}" in model.rules().summary


PAST = """
days_before(Row, Example, Days) :- (number(Row), Row > 1000000 -> Then = Row ; dated(Row, Then)),
    time_of(Example, Now), Then < Now, Days is (Now - Then) / 86400.
latest(K, Days, Goal) :- findall(Days, Goal, All), sort(All, Sorted), call(Goal),
    nth1(N, Sorted, Days), N =< K.
calendar(Example, Part, Value) :- time_of(Example, Now),
    member(Part-Code, [hour-'%H', weekday-'%u', month-'%m']), stamp_date_time(Now, Date, 'UTC'),
    format_time(atom(Text), Code, Date), atom_number(Text, Value).
"""


@pytest.mark.slow
def test_its_printed_prolog_gives_the_scores_of_timed_examples(tmp_path):
    tables = timed_cases.shop(customers=20, orders=500)
    data = timed_cases.read({name: tables[name] for name in ("customers", "orders", "labels")})
    model = gs.RuleSetClassifier(data).fit(*data.examples())
    clauses, timing = model.rules(format="prolog"), data.timing
    assert "days_before" in clauses
    names, times = data.domains["orders"].values, timing.known("orders")
    dates = [f"dated({n}, {t}).\n" for n, t in zip(names, times, strict=True) if np.isfinite(t)]
    for row in data.labels.rows[3::37]:
        id_, lines = data.domains[timing.examples].values[row[1]], []
        for predicate in model.ensemble_.predicates:
            table = data.tables[predicate.key]
            lines += fact_lines(data, predicate, table.rows[visible_facts(data, table, row[1])])
        lines += [f"time_of({constant(id_)}, {timing.at[row[1]]}).", *dates, PAST]
        met = proved(tmp_path, clauses, "\n".join(lines), data.target.name, [[id_]])
        expected = model.decision_function(data._frame(row[None]))
        assert scores_of(clauses, met) == pytest.approx(expected)
    with pytest.raises(gs.GraphstackError, match="its own past"):
        model.rules(format="facts")


def test_several_classes_share_the_rules_and_are_saved(tmp_path):
    model = learned(gs.RuleSetClassifier, "group", max_rules=2)
    X, y = model.data.examples()
    assert len(model.rules()) == 2 and model.score(X, y) == 1
    model.save(tmp_path / "model.json")
    again = gs.load_model(tmp_path / "model.json", model.data)
    assert (again.predict_proba(X) == model.predict_proba(X)).all()
    assert str(again.rules()) == str(model.rules())
    assert model.explain("c1").prediction == y[X.iloc[:, 0] == "c1"][0]


def test_with_nothing_to_test_it_predicts_the_base_rate():
    table = {"people": pd.DataFrame({"id": range(12), "alive": 1, "ill": [0, 0, 1] * 4})}
    data = gs.from_tables(table, target="people.ill")
    small = (
        gs.RuleSetClassifier,
        gs.FOILClassifier,
        gs.NFOILClassifier,
        gs.ProbabilityTreeClassifier,
    )
    for kind in small:
        model = kind(data).fit(*data.examples())
        assert model.predict_proba([0])[0, 1] == pytest.approx(1 / 3, abs=0.03)
        assert "if" not in [word for rule in model.rules() for word, _ in rule.conditions]


def test_a_sample_chooses_the_rules_and_all_examples_weigh_them(monkeypatch):
    monkeypatch.setattr(candidates, "MOST_EXAMPLES", 200)
    data = shop("churned")
    X, y = data.examples()
    model = gs.RuleSetClassifier(data, max_rules=4).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)
    assert roc_auc_score(y, model.decision_function(X)) > 0.8


@pytest.mark.parametrize(
    ("low", "high", "near", "expected"),
    [
        (36, 44, 37, 40),
        (36, 37, 36.5, 37),
        (-3, 8, 5, 0),
        (0.41, 0.49, 0.47, 0.45),
        (-27, -12, -13, -20),
    ],
)
def test_the_roundest_number(low, high, near, expected):
    assert roundest(low, high, near) == expected
    assert roughness(20) < roughness(30) < roughness(35) < roughness(37) < roughness(375)


def test_a_threshold_keeps_clear_of_sums_of_fractions():
    values = np.array([0.1, 0.2, 0.1 + 0.2, 0.4, 0.5])
    assert rounded(values, 0.25, 0, exact=True) == 0.3
    assert rounded(values, 0.25, 0, exact=False) == 0.25
    assert rounded(values, 9, 0, exact=True) is None


@pytest.mark.slow
def test_a_run_shows_what_each_size_costs(cli, tmp_path):
    people, orders, labels = tables()
    people.assign(churned=labels["churned"]).to_csv(tmp_path / "customers.csv", index=False)
    orders.to_csv(tmp_path / "orders.csv", index=False)
    options = "--target", "customers.churned", "--max-rules", "3", "-J", "2", "--no-store"
    found = cli("run", tmp_path, *options, "--json").json
    sizes = pd.DataFrame(found["sizes"])
    assert sizes["model"].tolist() == ["first rules", "first rules", "this model", "full model"]
    assert sizes["rules"].tolist()[:3] == [1, 2, 3] and sizes["rules"][3] > 100
    assert sizes["auc_roc"][0] < sizes["auc_roc"][2] == found["levels"][0]["auc_roc"]
    full = gs.run(tmp_path, target="customers.churned", folds=2)
    assert sizes["auc_roc"][3] == full.scores["auc_roc"][0] and full.sizes.empty
    assert re.search(r"this model +3 ", cli("run", tmp_path, *options).stdout)


@pytest.mark.slow
def test_it_is_stored_with_its_sizes_and_scores_in_neo4j(empty_graph):
    made = empty_graph.run(shop("group", size=150), max_rules=2, folds=2)
    run = empty_graph.get_run(made.id)
    pd.testing.assert_frame_equal(run.sizes, made.sizes)
    scored = empty_graph.query(empty_graph.cypher(run))
    expected = run.model.predict_proba(scored.iloc[:, :1]).max(axis=1)
    assert scored["probability"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 0}, "max_rules must be a whole number from 1 to 200"),
        ({"max_rules": 3, "trees": 5}, "Unknown option of the learner rules"),
        ({"max_rules": 3, "iterations": 1}, "RuleSetClassifier cannot learn thresholds"),
        ({"max_rules": 3, "learner": "mln"}, "Unknown option of the learner mln"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.run(shop("churned"), **options)


@pytest.mark.parametrize("kind", [gs.RuleSetClassifier, gs.ProbabilityTreeClassifier])
def test_a_failed_threshold_is_an_exception_although_no_training_example_lacks_the_number(kind):
    people = pd.DataFrame({"id": range(80), "age": np.arange(80)})
    data = gs.from_tables({"people": people.assign(ill=people.age < 30)}, target="people.ill")
    for rule in kind(data).fit(*data.examples()).rules():
        assert ("\\+" in rule.prolog) == ("unless" in rule.text)


def test_a_few_huge_amounts_do_not_round_the_others_away():
    people = pd.DataFrame({"id": range(300), "kind": ["a", "b"] * 148 + ["c"] * 4})
    people["cost"] = people.kind.map({"a": 20.5, "b": 45.5, "c": 200_000.5})
    data = gs.from_tables({"people": people}, target="people.cost")
    assert gs.RuleSetRegressor(data).fit(*data.examples()).predict([0, 1]).min() > 15
