import random
import re

import pytest

import graphstack as gs
from graphstack.decisions.recipes import recipe_file

DOMAIN = """(define (domain rooms)
  (:requirements :typing :probabilistic-effects)
  (:types key - item room)
  (:predicates (in ?i - item ?r - room) (lit ?r - room))
  (:action light
    :parameters (?r - room)
    :precondition (not (lit ?r))
    :effect (probabilistic 0.5 (lit ?r))))
"""
PROBLEM = """(define (problem one) (:domain rooms)
  (:objects k - key hall - room)
  (:init (in k hall))
  (:goal (lit hall)))
"""


def read(tmp_path, old="", new=""):
    for name, text in (("domain.pddl", DOMAIN), ("problem.pddl", PROBLEM)):
        (tmp_path / name).write_text(text.replace(old, new) if old else text)
    return gs.read_problem(tmp_path / "domain.pddl", tmp_path / "problem.pddl")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5 (lit ?r)", "0.5 (lit ?r) 0.6 (not (lit ?r))", "domain.pddl, line 8: .*add up to 1.1"),
        ("0.5", "-0.5", "line 8: .*0 or more"),
        ("0.5", "1/0", "line 8: 1/0 is not a number"),
        ("0.5", "0.5x", "line 8: '0.5x' is not supported"),
        ("(not (lit ?r))", "(lid ?r)", "line 7: Unknown predicate 'lid'. Did you mean 'lit'"),
        ("(not (lit ?r))", "(lit ?r ?r)", "line 7: lit takes 1 argument, not 2"),
        ("(not (lit ?r))", "(lit ?s)", r"line 7: \?s is not declared"),
        ("(not (lit ?r))", "(in ?r ?r)", "line 7: in takes something of the type item"),
        ("(not (lit ?r))", "(forall (?s - room) (lit ?s))", "line 7: 'forall' in a condition"),
        ("(not (lit ?r))", "(not (exists (?s - room) (lit ?s)))", "line 7: 'exists' under 'not'"),
        ("(not (lit ?r))", "(> (fuel) 1)", "line 7: '>' is not supported"),
        ("(not (lit ?r))", "(not " * 200 + "(lit ?r)" + ")" * 200, "line 7: .*nested more than"),
        ("0.5 (lit ?r)", "0.5 (decrease (reward) 1)", "line 8: 'decrease' is not supported"),
        ("(probabilistic 0.5", "(oneof", "line 8: 'oneof' is not supported"),
        (
            "(probabilistic 0.5 (lit ?r))",
            "(forall (?s - room) (probabilistic 0.5 (lit ?s)))",
            "line 8: 'probabilistic' inside 'forall'",
        ),
        ("(?r - room)", "(?r - (either room key))", "line 6: 'either' is not supported"),
        ("(?r - room)", "(?r - rom)", "line 6: Unknown type 'rom'"),
        ("(?r - room)", "(?r ?r - room)", r"line 6: \?r is declared twice"),
        ("- item room", "- item item - key room", "line 3: the type item lies below itself"),
        (":typing", ":durative-actions", "line 2: ':durative-actions' is not supported"),
        ("(:types", "(:functions (fuel)) (:types", "line 3: ':functions' is not supported"),
        ("0.5 (lit ?r))))", "0.5 (lit ?r)))", "line 1: this bracket is never closed"),
        ("(:domain rooms)", "(:domain halls)", "problem.pddl, line 1: this problem is for halls"),
        ("(in k hall)", "(in j hall)", "problem.pddl, line 3: j is not declared"),
        ("(in k hall)", "(probabilistic 0.5 (lit hall))", "line 3: 'probabilistic' is not supp"),
        ("k - key", "k - key k - room", "line 2: k is declared with two types"),
        ("(lit hall))", "(lit hall)) (:metric minimize (total-time))", "line 4: the only :metric"),
        ("(:goal (lit hall))", "", "problem.pddl, line 1: No goal"),
    ],
    ids=lambda each: each[:24],
)
def test_what_is_wrong_or_not_supported_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(gs.GraphstackError, match=message):
        read(tmp_path, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.5", "1/2"),
        ("(lit ?r)", "(LIT ?R)"),
        ("- room)", "-room)"),
        ("(define", "; (a comment\r\n(define"),
        ("light", "assign"),
        ("lit", "problem"),
        (":precondition (not (lit ?r))", ""),
        ("(:action", "(:action wait :effect ()) (:action"),
        ("(lit hall))", "(lit hall)) (:goal-reward 1) (:metric maximize (reward))"),
    ],
)
def test_other_ways_to_write_the_same(tmp_path, old, new):
    assert gs.plan(read(tmp_path, old, new), steps=1).value == pytest.approx(0.45)


def test_a_damaged_file_is_read_or_refused_and_never_crashes():
    texts = [recipe_file("logistics", f"{n}.pddl").read_text() for n in ("domain", "problem")]
    words, chance = re.findall(r"[()]|[^\s()]+|\n", "\n".join(texts)), random.Random(0)
    refused = 0
    for _ in range(300):
        changed = list(words)
        changed[chance.randrange(len(words))] = chance.choice(["", "()", *words])
        try:
            gs.read_problem(" ".join(changed))
        except gs.GraphstackError as error:
            refused += bool(re.search(r", line \d+: ", str(error)))
    assert refused > 200
