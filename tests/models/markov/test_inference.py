"""`infer` against enumeration, and against values on which other programs agree."""

import json
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from markov_cases import SMOKERS, Enumeration, as_db, chain, random_case, written
from scipy.special import expit

import graphstack as gs
from graphstack.models.markov import inference
from graphstack.sampling import chains
from graphstack.sampling.solver import Solver

ORACLE = {
    "Smokes(B)": 0.263552,
    "Smokes(C)": 0.112903,
    "Smokes(D)": 0.120907,
    "Cancer(A)": 0.622459,
    "Cancer(B)": 0.362112,
    "Cancer(C)": 0.308855,
    "Cancer(D)": 0.311684,
}


@pytest.fixture
def friends(tmp_path):
    return written(tmp_path, "friends.db", chain("ABCD") + "Smokes(A)\n")


@pytest.fixture
def sampling(monkeypatch):
    monkeypatch.setattr(inference, "Solver", partial(Solver, exact=False))
    monkeypatch.setattr(chains, "WORK", 2e7)


def test_the_command_gives_the_exact_marginals(cli, friends, tmp_path):
    program = written(tmp_path, "smokers.mln", SMOKERS)
    found = json.loads(
        cli("infer", str(program), str(friends), "--query", "Smokes,Cancer", "--json").stdout
    )
    assert found["marginals"] == pytest.approx(ORACLE, abs=1e-6)
    assert found["exact"]
    assert "0.622" in cli("infer", str(program), str(friends), "-q", "Cancer(A)").stdout
    assert (
        "6  Friends(x, y) ^"
        in cli("infer", str(program), str(friends), "-q", "Smokes", "--dry-run").stdout
    )


@pytest.mark.slow
def test_sampled_marginals_come_near_and_repeat(friends, sampling):
    found = gs.infer(SMOKERS, friends, query="Smokes,Cancer")
    assert not found.exact
    assert found.marginals == pytest.approx(ORACLE, abs=0.012)
    assert found.to_dict()["r_hat"] < 1.01
    assert found.marginals == gs.infer(SMOKERS, friends, query="Smokes,Cancer").marginals


def check_against_enumeration(seed, folder, tolerance):
    text, stated = random_case(seed)
    truth, ask = (
        Enumeration(text, stated),
        partial(gs.infer, text, written(folder, "a.db", as_db(stated)), query="P,Q,L"),
    )
    if not len(truth.logs):
        with pytest.raises(gs.GraphstackError, match=r"hard formula|exactly one"):
            ask()
        return
    assert ask().marginals == pytest.approx(truth.marginals, abs=tolerance), text
    assert truth.logs[truth.place(ask(likeliest=True).world)] == pytest.approx(truth.logs.max()), (
        text
    )


@pytest.mark.parametrize("seed", range(60))
def test_exact_inference_is_enumeration(seed, tmp_path):
    check_against_enumeration(seed, tmp_path, 1e-9)


@pytest.mark.slow
def test_sampling_and_search_come_near_enumeration(tmp_path, sampling):
    for seed in range(100, 125):
        check_against_enumeration(seed, tmp_path, 0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    "formulas",
    [
        "Link(x, y) => (On(x) <=> On(y)).\n0.1 On(x)",
        "9 Link(x, y) => (On(x) <=> On(y))\n0.1 On(x)",
        "Link(x, y) ^ On(x) => On(y).\n-0.2 On(x)",
        "EXIST x On(x).\nOn(x) ^ On(y) => x = y.\n1 Link(x, y) ^ On(x)",
        "Same(x, y) => Same(y, x).\nSame(x, y) ^ Same(y, z) => Same(x, z).\n0.6 Link(x, y) ^ "
        "Same(x, y)\nSame(x, x).",
    ],
)
def test_sampling_crosses_between_worlds_that_no_single_flip_joins(formulas, tmp_path, monkeypatch):
    program = f"Link(thing, thing)\nOn(thing)\nSame(thing, thing)\n{formulas}"
    facts = written(tmp_path, "a.db", "Link(A,B)\nLink(B,C)\nLink(B,D)\n")
    exact = gs.infer(program, facts, query="On,Same")
    monkeypatch.setattr(inference, "Solver", partial(Solver, exact=False))
    monkeypatch.setattr(chains, "MOST_STEPS", 8000)
    assert exact.exact
    assert gs.infer(program, facts, query="On,Same").marginals == pytest.approx(
        exact.marginals, abs=0.02
    )


@pytest.mark.slow
def test_chains_that_disagree_are_refused_unless_steps_are_given(monkeypatch):
    monkeypatch.setattr(chains, "MOST_STEPS", 500)
    program = "a = {1,...,30}\nOn(a)\n0.5 x < y ^ On(x) ^ On(y)\n-7.25 On(x)\n0.01 On(1) ^ On(2)"
    with pytest.raises(gs.GraphstackError, match="chains disagree"):
        gs.infer(program, query="On")
    assert gs.infer(program, query="On", steps=50).to_dict()["r_hat"] > 1.1


def test_at_most_one_of_many_is_exact():
    found = gs.infer("a = {1,...,50}\nOn(a)\nOn(x) ^ On(y) => x = y.\n1 On(1)", query="On")
    assert found.exact
    assert found.marginals["On(1)"] == pytest.approx(np.e / (np.e + 50))


def test_a_long_chain_is_exact(tmp_path):
    facts = written(tmp_path, "a.db", chain([f"P{n}" for n in range(300)]) + "Smokes(P0)")
    found = gs.infer(SMOKERS, facts, query="Smokes,Cancer")
    assert found.exact
    short = written(tmp_path, "b.db", chain([f"P{n}" for n in range(30)]) + "Smokes(P0)")
    near = gs.infer(SMOKERS, short, query="Smokes,Cancer").marginals["Smokes(P1)"]
    assert found.marginals["Smokes(P1)"] == pytest.approx(near, abs=1e-9)


def test_contradictory_hard_formulas_are_named():
    program = "a = {X}\nP(a)\nQ(a)\nR(a)\nP(x) <=> Q(x).\nR(x) v P(x).\nP(x) <=> !Q(x).\n"
    with pytest.raises(
        gs.GraphstackError, match=r"together:\n.*line 5: P\(x\) <=> Q\(x\).\n.*line 7: .*\nCorrect"
    ):
        gs.infer(program, query="P")


@pytest.mark.slow
def test_a_contradiction_too_large_to_enumerate_is_proved():
    program = """bird = {1,...,7}
    hole = {1,...,6}
    In(bird, hole)
    EXIST h In(b, h).
    In(b, h) ^ In(c, h) => b = c.
    In(b, h) ^ In(b, g) => h = g."""
    with pytest.raises(gs.GraphstackError, match=r"together:\n.*line 4.*\n.*line 5.*\nCorrect"):
        gs.infer(program, query="In")


@pytest.mark.parametrize(
    ("more", "facts", "options", "message"),
    [
        (
            "Smokes(x) => !Friends(x, y).",
            "",
            {},
            "line 9: the evidence contradicts .* x is A, y is B",
        ),
        ("Smokes(x) v Cancer(x)", "", {}, "line 9: .* has no weight"),
        ("1 Smoks(x)", "", {}, "line 9: Unknown predicate 'Smoks'. Did you mean 'Smokes'"),
        (
            "1 Smokes(x, y)",
            "",
            {},
            r"line 9: Smokes has 2 arguments here, but it is Smokes\(person\)",
        ),
        ("Age(person, years)\n1 Age(x, x)", "", {}, "line 10: x is both a person and a years"),
        ("1 Smokes(x) ^ x < 3", "", {}, "'A' is no number"),
        ("", "!Smokes(A)", {}, r"Smokes\(A\) two truth values"),
        ("", "smokes(B)", {}, "friends.db, line 8: smokes is declared as Smokes"),
        ("Job(person, job!)\n1 Job(x, j)", "Job(A,X)\nJob(A,Y)", {}, r"Job\(A,X\), Job\(A,Y\)"),
        ("", "", {"query": "Smoke"}, "Did you mean 'Smokes'"),
        ("", "", {"query": None}, "--query"),
        ("", "", {"steps": 0}, "steps must be"),
        ("", "", {"max_groundings": 4}, r"line \d: grounding .* the limit is 4"),
    ],
)
def test_mistakes_are_refused(more, facts, options, message, friends):
    friends.write_text(friends.read_text() + facts)
    with pytest.raises(gs.GraphstackError, match=message):
        gs.infer(SMOKERS + more, friends, **{"query": "Smokes", **options})


def test_a_huge_grounding_is_refused_before_it_is_made():
    with pytest.raises(gs.GraphstackError, match="125,000,000 groundings"):
        gs.infer("a = {1,...,500}\nS(a, a)\n1 S(x, y) ^ S(y, z) => S(x, z)", query="S")


def test_only_what_is_stated_is_closed(friends):
    closed = gs.infer(SMOKERS, friends, query="Cancer").marginals
    assert closed["Cancer(B)"] == pytest.approx(expit(-1))
    opened = gs.infer(SMOKERS, friends, query="Cancer", open_world="Smokes").marginals
    assert opened["Cancer(B)"] == pytest.approx(ORACLE["Cancer(B)"], abs=1e-6)


def test_worlds_do_not_meet(friends, tmp_path):
    other = written(tmp_path, "other.db", "Friends(A,E)\n")
    found = gs.infer(SMOKERS, [friends, other], query="Smokes,Cancer").marginals
    alone = gs.infer(SMOKERS, other, query="Smokes,Cancer").marginals
    expected = {f"friends: {k}": v for k, v in ORACLE.items()} | {
        f"other: {k}": v for k, v in alone.items()
    }
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_weight_is_divided_among_clauses_only_if_asked():
    program = "a = {X}\nP(a)\nQ(a)\n2 P(x) <=> Q(x)\nQ(X)."
    assert gs.infer(program, query="P").marginals["P(X)"] == pytest.approx(expit(2))
    assert gs.infer(program, query="P", per_clause=True).marginals["P(X)"] == pytest.approx(
        expit(1)
    )


def test_an_explanation_lists_what_pushes_each_way(friends):
    found = gs.infer(SMOKERS, friends, query="Smokes,Cancer")
    pushes = found.explain("Smokes(B)").set_index("formula")["push"].to_dict()
    assert pushes == pytest.approx(
        {
            "Friends(A, B) ^ Smokes(A) => Smokes(B)": 1.1,
            "Friends(C, B) ^ Smokes(C) => Smokes(B)": 1.1 * ORACLE["Smokes(C)"],
            "Friends(B, C) ^ Smokes(B) => Smokes(C)": -1.1 * (1 - ORACLE["Smokes(C)"]),
            "Smokes(B) => Cancer(B)": -1.5 * (1 - ORACLE["Cancer(B)"]),
            "Smokes(B)": -0.5,
        },
        abs=1e-5,
    )


def clinic():
    people = pd.DataFrame(
        {"id": range(6), "age": [30, 40, 50, 60, 70, 80], "job": ["clerk", "miner"] * 3}
    )
    return gs.from_tables(
        {"people": people.assign(ill=[True, False, False, True, None, None])}, target="people.ill"
    )


def test_formulas_about_tables_are_checked_against_their_columns():
    found = gs.infer('2 age(p, a) ^ a > 75 => ill(p)\n-1 job(p, "clerk") => ill(p)', clinic())
    assert found.marginals == pytest.approx({"ill(4)": expit(-1), "ill(5)": expit(2)})
    for formula, message in [
        ("job(p, clerk)", "double quotes"),
        ("job(p, Clerc)", "Did you mean 'clerk'"),
        ("jb(p, j)", "'job'"),
    ]:
        with pytest.raises(gs.GraphstackError, match=f"line 2: .*{message}"):
            gs.infer(f"\n1 {formula} => ill(p)", clinic())


@pytest.mark.slow
def test_results_are_stored_once_with_their_entities(empty_graph, cli, tmp_path):
    empty_graph.load(clinic(), name="clinic")
    program = written(
        tmp_path, "rules.mln", "Near(people, people)\n2 age(p, a) ^ a > 75 => ill(p)\n-1 Near(p, q)"
    )
    for _ in range(2):
        assert cli("infer", str(program), "clinic", "--query", "ill,Near", "--write").status == 0
    stored = empty_graph.query(
        "MATCH (p:GsPrediction {model: 'rules.mln'})-->(e) "
        "RETURN p.target AS target, count(*) AS links, max(p.probability) AS top ORDER BY target"
    )
    assert stored.values.tolist() == [
        ["Near", 72, pytest.approx(expit(-1))],
        ["ill", 2, pytest.approx(expit(2))],
    ]


@pytest.mark.slow
def test_an_exported_boosted_model_gives_its_own_probabilities(tmp_path):
    pairs = pd.DataFrame(list(combinations(range(24), 2))[::7], columns=["person_id", "friend_id"])
    people = pd.DataFrame(
        {"id": range(24), "age": range(24), "ill": [n % 3 == 0 or n > 17 for n in range(24)]}
    )
    data = gs.from_tables({"person": people, "knows": pairs}, target="person.ill")
    X, y = data.examples()
    model = gs.MLNBoostClassifier(data, n_estimators=3).fit(X, y)
    found = gs.infer(
        model.rules(format="mln"), written(tmp_path, "a.db", model.rules(format="db")), query="Ill"
    )
    own = dict(zip(X.iloc[:, 0], model.predict_proba(X)[:, 1], strict=True))
    assert len(found.marginals) > 5
    assert found.marginals == pytest.approx({atom: own[atom[4:-1]] for atom in found.marginals})


def test_a_column_in_the_query_has_one_value():
    table = pd.DataFrame({"id": range(7), "job": ["clerk", "miner", "pilot"] * 2 + [None]})
    found = gs.infer('1 job(p, "miner")', {"people": table}, query="job").marginals
    assert found["job(6,miner)"] == pytest.approx(np.e / (np.e + 2))
    assert sum(found.values()) == pytest.approx(1)


def test_equal_numbers_and_declared_propositions(tmp_path):
    program = "Rain\nAge(person, years)\nOld(person)\n1 Age(p, a) ^ a = 5 => Old(p)\n1 Rain"
    found = gs.infer(program, written(tmp_path, "a.db", "Age(B,5)\nAge(C,5.0)"), query="Old,Rain")
    assert found.marginals == pytest.approx(dict.fromkeys(["Old(B)", "Old(C)", "Rain"], expit(1)))


def test_the_few_worlds_that_hard_formulas_leave_are_listed():
    hard = "S(x, x).\nS(x, y) => S(y, x).\nS(x, y) ^ S(y, z) => S(x, z)."
    found = gs.infer(f"a = {{1,...,8}}\nS(a, a)\n{hard}\n1 S(1, 2)", query="S")
    # Eight things have 4,140 partitions, and 877 of them keep two together.
    assert found.marginals["S(2,1)"] == pytest.approx(877 * np.e / (877 * np.e + 4140 - 877))
    assert found.exact
