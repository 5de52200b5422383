import json
import re
import tempfile

import numpy as np
import pytest
from fact_files import ODD_NAMES, labels, people, write
from hypothesis import given
from hypothesis import strategies as st

import graphstack as gs
from graphstack.data import DatasetBuilder, Domain, Predicate, Table
from graphstack.formats.facts import escapes

BENCHMARKS = """carcinogenesis citeseer_author_field cora_samevenue cora_topic drug_interactions
financial_nlp icml_coauthor nell_sports roofworld uwcse_advisedby webkb_faculty"""

names = st.sampled_from([*ODD_NAMES, "a", "b", "length", "mode", "member"]) | st.text(max_size=4)
numbers = st.sampled_from(["1", "1.50", "-0.0", "2e-03", "1E300", "+4", ".5", "5e-324"])


@st.composite
def datasets(draw):
    def distinct(least, most):
        return draw(st.lists(names, min_size=least, max_size=most, unique=True))

    worlds = distinct(1, 3)
    first, second, category, number = distinct(4, 4)
    values = {
        first: st.sampled_from(distinct(1, 5)),
        second: st.sampled_from(distinct(1, 3)),
        category: names,
        number: numbers | st.floats(allow_nan=False, allow_infinity=False).map(repr),
    }
    builder = DatasetBuilder("random", worlds)
    builder.declare_type(category, "category")
    builder.declare_type(number, "number")

    def rows(types, least=0):
        row = st.tuples(*(values[each] for each in types))
        drawn = draw(st.lists(row, min_size=least, max_size=4, unique=True))
        return [[each[place] for each in drawn] for place in range(len(types))]

    *predicates, target, other_target = distinct(2, 6)
    for name in predicates:
        types = tuple(draw(st.lists(st.sampled_from(list(values)), max_size=3)))
        for world in draw(st.sets(st.integers(0, len(worlds) - 1), min_size=1)):
            builder.add_facts(Predicate(name, types), rows(types), world=world)
    for name in [target, other_target][: draw(st.integers(1, 2))]:
        types = tuple(draw(st.lists(st.sampled_from([first, second]), min_size=1, max_size=2)))
        kind = draw(st.sampled_from(["binary", "classes", "number"]))
        label = {"binary": st.booleans(), "classes": names, "number": st.floats(-1e300, 1e300)}
        parts = st.tuples(st.integers(0, len(worlds) - 1), st.sampled_from([None, "train", "test"]))
        for world, split in draw(st.lists(parts, min_size=1, max_size=3, unique=True)):
            columns = rows(types, 1)
            given = [draw(label[kind]) for _ in columns[0]]
            builder.add_labels(
                Predicate(name, types), kind, columns, given, world=world, split=split
            )
        builder.add_unlabelled(Predicate(name, types), rows(types))
    builder.add_entities(second, rows([second])[0], world=len(worlds) - 1)
    return builder.build(target=target)


@pytest.mark.slow
@given(datasets())
def test_any_dataset_comes_back_whole(data):
    with tempfile.TemporaryDirectory() as folder:
        assert gs.read(gs.export(data, folder)) == data


@pytest.mark.parametrize("name", BENCHMARKS.split())
def test_benchmark_comes_back_whole(shared_data, tmp_path, name):
    source = shared_data / "benchmarks" / name
    data = gs.read(source)
    again = gs.read(gs.export(data, tmp_path))
    assert (again, again.name) == (data, name)
    for split in ("train", "test"):
        positives = (source / split / f"{split}_pos.txt").read_text().splitlines()
        assert again.examples(split)[1].sum() == len(positives)


@pytest.mark.slow
@given(names | st.text("_xgs0A", max_size=8))
def test_escapes_are_plain_and_reversible(text):
    spellings = [escapes.escape_predicate(text), escapes.escape_type(text)]
    for written in [*spellings, escapes.escape_constant(text), escapes.escape_constant(text, 3)]:
        assert re.fullmatch(r"[a-z][A-Za-z0-9_]*|[0-9]{1,9}", written)
        assert escapes.unescape(written) == text


@pytest.mark.parametrize(
    ("target", "example", "counts"),
    [
        ("lives in", "gs_lives_x20_in(gs_Person_x20_0,", (60, 120)),
        ("lives in=007", "gs_lives_x20_in_007(", (22, 38)),
        ("age", "regressionExample(age(gs_Person_x20_0),", (60, 0)),
    ],
)
def test_each_kind_of_target_is_in_the_jars_form(tmp_path, target, example, counts):
    data = people().with_target(target)
    assert gs.read(gs.export(data, tmp_path)) == data
    pos, neg = (
        [word for file in tmp_path.glob(f"*/*_{role}.txt") for word in file.read_text().split()]
        for role in ("pos", "neg")
    )
    assert any(each.startswith(example) for each in pos)
    assert (len(pos), len(neg)) == counts


def test_stacked_numbers_become_one_fact_for_each_bound_reached(tmp_path):
    data = people(3)
    shares = Domain.of("share", "number", ["0.1", "0.3", "0.9"])
    rows = np.array([[0, each, each] for each in range(3)], np.int32)
    votes = Table(Predicate("vote", ("person", "share")), rows, example_only=True)
    facts = gs.read(gs.export(data._with_tables([votes], [shares]), tmp_path)).facts()
    assert {fact[1:] for fact in facts if fact[0] == "vote"} == {
        ("Person 1", "at_least_0_2"),
        ("Person 2", "at_least_0_2"),
        ("Person 2", "at_least_0_6"),
    }


def test_edits_to_an_export_are_read(tmp_path):
    gs.export(people(5), tmp_path)
    for name, line in [
        ("train/train_facts.txt", "tall(zoe)."),
        ("train/train_pos.txt", "ill(zoe)."),
        ("background.txt", "mode: tall(+person). big(X) :- tall(X)."),
    ]:
        write(tmp_path, {name: (tmp_path / name).read_text() + line})
    data = gs.read(tmp_path)
    assert {("tall", "zoe"), ("big", "zoe")} < set(data.facts())
    assert labels(data)["zoe",]
    assert "tall" in {mode.name for mode in data.modes}


def test_an_export_replaces_an_export_and_nothing_else(tmp_path):
    gs.export(people(9), tmp_path / "ours")
    assert gs.read(gs.export(people(5), tmp_path / "ours")) == people(5)
    theirs = write(tmp_path / "theirs", {"train/train_pos.txt": "t(a)."})
    with pytest.raises(gs.GraphstackError, match=r"train_pos\.txt, which graphstack did not"):
        gs.export(people(5), theirs)
    assert [file.read_text() for file in theirs.rglob("*.*")] == ["t(a)."]
    with pytest.raises(gs.GraphstackError, match="Cannot write"):
        gs.export(people(5), theirs / "train" / "train_pos.txt")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "Upgrade graphstack"), ({"worlds": []}, "damaged")],
)
def test_newer_or_damaged_notes_are_refused(tmp_path, change, message):
    notes = gs.export(people(5), tmp_path) / "graphstack.json"
    notes.write_text(json.dumps({**json.loads(notes.read_text()), **change}))
    with pytest.raises(gs.GraphstackError, match=message):
        gs.read(tmp_path)
