import itertools
import tempfile
from pathlib import Path

import pytest
from fact_files import read_task
from hypothesis import given
from hypothesis import strategies as st

import graphstack as gs
from graphstack.logic import datalog

FACTS = "e(a,b). e(b,c). e(c,c). n(a,1). n(b,2.5). n(c,10)."


def derived(folder, rules):
    data = read_task(folder, FACTS, rules)
    return {"".join(fact[1:]) for fact in data.facts() if fact[0] == "r"}, data


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("r(X,Y) :- e(X,Y). r(X,Z) :- r(X,Y), r(Y,Z).", "ab ac bc cc"),
        ("r(X) :- e(X,X).", "c"),
        ("r(X) :- N > 2, n(X,N).", "b c"),
        ("r(X) :- n(X,N), N =< 2.5, N >= -1.", "a b"),
        ("r(X) :- n(X,N), N =:= 10.0.", "c"),
        ("r(X) :- e(X,Y), X \\== Y.", "a b"),
        ("r(X) :- e(X,Y), diff(X,Y).", "a b"),
        ("r(X) :- n(X,_), \\+ e(_,X).", "a"),
        ("r(X) :- n(X,_), not(s(X)). s(X) :- e(X,c).", "a"),
        ("r(X) :- n(X,_), \\+ (e(X,Y), n(Y,10)).", "a"),
        ("r(X) :- e(X,b) ; n(X,10).", "a c"),
        ("r(X,Y) :- e(X,b), Y = k.", "ak"),
        ("precompute: r(X) :- e(a,X).", "b"),
        ("useStdLogicVariables: true.\nr(x) :- e(x,x).", "c"),
    ],
)
def test_rules_derive(tmp_path, rules, expected):
    found, data = derived(tmp_path, rules)
    assert found == set(expected.split())
    assert data.derived == len(data.facts()) - 6
    assert data.warnings == ()


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("r(X) :- n(X,N), M is N + 1, M > 2.", "uses 'is'"),
        ("r(X) :- member(X, [a,b]).", "uses a list"),
        ("r(X) :- e(X,_), !.", "uses a cut"),
        ("r(X) :- e(X,f(Y)).", "uses the structure f(Y)"),
        ("r(X,Y) :- e(X,b).", "has Y in its head"),
        ("r(X) :- e(X,_), Z > 1.", "tests Z"),
        ("r(X) :- e(X,_), \\+ r(X).", "depends on itself through the negation"),
        ("r(X) :- e(X,Y), t(Y).", "uses the target"),
        ("r(X) :- e(X,_), \\+ s(X). s(X) :- e(X,_), !.", "needs s/1"),
        ("r(X) :- e(X,Y), atom(Y).", "uses Prolog's atom/1"),
        ("r(X) :- " + ", ".join(["(e(X,a) ; e(X,b))"] * 40) + ".", "has more than 1,000"),
    ],
)
def test_other_rules_are_skipped_by_name(tmp_path, rules, reason):
    found, data = derived(tmp_path, rules)
    assert found == set()
    assert any(f"r/{arity} ({reason}" in data.warnings[0] for arity in (1, 2))


def test_a_huge_join_is_refused_before_it_is_made(tmp_path):
    facts = "".join(f"q(e{number}).\n" for number in range(10_000))
    with pytest.raises(gs.GraphstackError, match="r/2 joins 100,000,000 combinations"):
        read_task(tmp_path, facts, "r(X,Y) :- q(X), q(Y).")


@pytest.mark.parametrize("limit", ["MAX_DERIVED", "MAX_STEPS"])
def test_recursion_stops_at_the_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(datalog, limit, 1000)
    facts = "".join(f"e({number},{number + 1}).\n" for number in range(100))
    with pytest.raises(gs.GraphstackError, match=r"r/2 .* 1,000 "):
        read_task(tmp_path, facts, "r(X,Y) :- e(X,Y). r(X,Z) :- r(X,Y), e(Y,Z).")


CONSTANTS = "abc"
terms = st.sampled_from("XYZXYZa")


def atoms(names):
    return st.tuples(st.sampled_from(names), terms, terms)


@st.composite
def safe_rules(draw, heads, usable, negatable):
    body = draw(st.lists(atoms(usable), min_size=1, max_size=3))
    bound = st.sampled_from(sorted({term for atom in body for term in atom[1:]}))
    denied = draw(st.lists(st.tuples(st.sampled_from(negatable), bound, bound), max_size=1))
    return draw(st.tuples(st.sampled_from(heads), bound, bound)), body, denied


def saturate(facts, rules):
    """Try every value of every variable, until nothing is new."""
    while True:
        before = len(facts)
        for (head, body, denied), values in itertools.product(
            rules, itertools.product(CONSTANTS, repeat=3)
        ):
            value = dict(zip("XYZ", values, strict=True))
            ground = [tuple(value.get(t, t) for t in atom) for atom in (head, *body, *denied)]
            if [each in facts for each in ground[1:]] == [True] * len(body) + [False] * len(denied):
                facts.add(ground[0])
        if len(facts) == before:
            return facts


@given(
    st.sets(st.tuples(st.sampled_from("eefp"), *[st.sampled_from(CONSTANTS)] * 2), min_size=4),
    st.lists(safe_rules("pq", "eefpq", "ef"), min_size=1, max_size=4),
    st.lists(safe_rules("r", "epqr", "pq"), max_size=2),
)
def test_evaluation_equals_brute_force(facts, lower, upper):
    def text(atom):
        return "{}({},{})".format(*atom)

    rules = [
        f"{text(head)} :- {', '.join([*('not ' + text(d) for d in denied), *map(text, body)])}."
        for head, body, denied in upper + lower
    ]
    with tempfile.TemporaryDirectory() as folder:
        data = read_task(Path(folder), "\n".join(map(text, sorted(facts))), "\n".join(rules))
    expected = saturate(saturate(set(facts), lower), upper)
    assert (set(data.facts()), data.derived) == (expected, len(expected - facts))
