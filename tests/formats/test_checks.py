"""The checks before learning."""

import json

import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate

N = 200
ILL = np.arange(N) % 4 == 0
NOISE = np.random.default_rng(0).random(N)


def warnings(y=ILL, **columns):
    people = pd.DataFrame({"id": range(len(y)), "y": y, "other": NOISE[: len(y)], **columns})
    return " ".join(gs.check(gs.read(people, target="people.y")).warnings)


def pairs(train, test, facts=()):
    builder = DatasetBuilder("pairs")
    target = Predicate("likes", ("person", "person"))
    for split, examples in {"train": train, "test": test}.items():
        builder.add_labels(
            target, "binary", [*zip(*examples, strict=True)], [*examples.values()], split=split
        )
    builder.add_facts(Predicate("knows", target.types), [*zip(*facts, strict=True)] or [[], []])
    return " ".join(gs.check(builder.build()).warnings)


def test_counts_as_text_and_as_json():
    pets = pd.DataFrame({"id": range(4), "age": [1, 5, 2, 9], "kind": ["cat", "dog", "dog", None]})
    checked = gs.check(gs.from_tables({"pets": pets}, target="kind", name="zoo"))
    summary = json.loads(json.dumps(checked.summary()))
    assert summary.pop("inferred")[0] == "pets: 4 rows, each an entity, with the key id"
    assert summary == {
        "name": "zoo",
        "target": "kind",
        "facts": 4,
        "derived": 0,
        "positives": 1,
        "negatives": 2,
        "classes": {"cat": 1, "dog": 2},
        "examples": 3,
        "unlabelled": 1,
        "entities": 4,
        "types": {"pets": 4},
        "predicates": {"age/2": 4},
        "warnings": [],
    }
    assert "  age/2  4\nTarget: kind, with 3 examples, 1 unlabelled" in str(checked)
    assert "cat (positive)" in str(checked)


def test_a_dataset_with_no_target_yet():
    assert "Target: none yet" in str(gs.check(gs.read(pd.DataFrame({"id": [1], "a": ["x"]}))))


@pytest.mark.parametrize(
    "leak",
    [
        pytest.param(np.where(ILL ^ (NOISE < 0.03), "x", None), id="present"),
        pytest.param(np.where(ILL ^ (NOISE < 0.03), None, NOISE), id="absent"),
        pytest.param(~ILL, id="opposite"),
        pytest.param(ILL + NOISE / 2, id="above"),
        pytest.param(np.where(ILL, -NOISE, np.where(NOISE < 0.5, NOISE, np.nan)), id="below"),
        pytest.param([f"code{i % 20}" for i in range(N)], id="several codes"),
        pytest.param([["a", "b"] if ill else ["b", "c"] for ill in ILL], id="one of a list"),
        pytest.param(ILL ^ (NOISE < 0.03), id="nearly"),
    ],
)
def test_a_predicate_that_gives_the_label_away(leak):
    assert warnings(leak=leak).startswith("leak/2 alone gives the label away")


def test_one_class_of_several_and_a_number():
    classes = np.array([*"abcd"] * 50)
    assert "leak/2 (for a) alone" in warnings(classes, leak=ILL)
    assert "leak/2 alone" in warnings(NOISE[::-1], leak=np.exp(9 * NOISE[::-1]))
    assert warnings(NOISE[::-1], useful=NOISE[::-1] + NOISE) == ""


def test_a_useful_predicate_is_no_leak():
    assert warnings(useful=ILL ^ (NOISE < 0.15), rare=np.arange(N) == 0) == ""


@pytest.mark.parametrize("size", [6, 12, 30, 100])
def test_luck_is_no_leak(size):
    random = np.random.default_rng(size)
    columns = {f"c{i}": random.choice([*"abcdef"][: 2 + i % 5], size) for i in range(60)}
    assert "away" not in warnings(np.arange(size) < size // 3, **columns)


def test_student_gives_faculty_away(shared_data):
    (warning,) = gs.check(gs.read(shared_data / "srlearn" / "webkb")).warnings
    assert warning.startswith("student/1 alone gives the label away")


def test_a_pair_given_away_by_its_reverse_but_only_in_training():
    examples = {(f"a{i}", f"b{i}"): i % 2 == 0 for i in range(40)}
    reverses = [pair[::-1] for pair, label in examples.items() if label]
    others = {("x", "y"): True, ("x", "z"): False}
    assert "knows/2 alone" in pairs(examples, others, reverses)
    assert "alone" not in pairs(others, examples, reverses)


def test_test_examples_that_repeat_or_mirror_training_ones():
    train = {("a", "b"): True, ("c", "d"): False}
    found = pairs(train, {("a", "b"): True, ("d", "c"): False, ("a", "d"): False})
    assert "1 of the 3 test examples repeat a training example" in found
    assert (
        "mirror a training example, so a run does not both train and test on those: (d, c)."
        in found
    )


def test_idle_modes_and_examples_with_no_facts():
    train, test = {("a", "b"): True}, {("c", "d"): False}
    assert "These modes match no facts: knows/2." in pairs(train, test)
    found = pairs(train, test, [("b", "e")])
    assert found.startswith("1 of the 2 examples are in no fact")
    assert found.endswith("(c, d).")


def test_labels_that_leave_little_to_learn():
    assert "has one label" in warnings(np.ones(N, bool))
    assert "too few examples to learn or score: cta (1)" in warnings(["cat", "dog"] * 9 + ["cta"])


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (gs.run, {"iterations": 0, "n_jobs": 1}),
        (gs.diagnose, {}),
        (gs.experiment, {"iterations": 0, "repeats": 2, "n_jobs": 1}),
    ],
)
def test_a_call_that_reads_its_source_warns_as_load_does(caplog, call, options):
    people = pd.DataFrame({"id": range(N), "y": ILL, "fever": ILL + NOISE / 2})
    people["cured"] = np.where(ILL, NOISE, np.nan)
    call({"people": pd.concat([people, people[:1]])}, target="y", trees=1, folds=2, **options)
    for words in ("fever/2 alone gives the label away", "repeat an earlier row", "Left out cured"):
        assert caplog.text.count(words) == 1
