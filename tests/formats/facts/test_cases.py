"""Whole tasks whose counts are known: the invented cases, and files from people's repositories."""

import json
from pathlib import Path

import pytest

import graphstack as gs

CASES = sorted((Path(__file__).parents[2] / "cases").glob("*/expected.json"))


def cases(loads):
    expected = {file.parent: json.loads(file.read_text("utf-8")) for file in CASES}
    return [
        pytest.param(folder, each, id=folder.name)
        for folder, each in expected.items()
        if each["loads"] == loads and folder.name.startswith(("alchemy", "aleph", "boostsrl"))
    ]


def counts(data):
    y = data.examples()[1]
    return len(data.facts()) - data.derived, y.sum(), (~y).sum()


@pytest.mark.parametrize(("folder", "expected"), cases(loads=True))
def test_case_loads(folder, expected, tmp_path):
    data = gs.read(folder, target=expected.get("target"))
    assert counts(data) == (expected["facts"], expected["positives"], expected["negatives"])
    assert data.derived == expected.get("derived", 0)
    assert set(map(tuple, expected["contains"])) <= set(data.facts())
    assert gs.read(gs.export(data, tmp_path)) == data


@pytest.mark.parametrize(("folder", "expected"), cases(loads=False))
def test_case_is_refused(folder, expected):
    with pytest.raises(gs.GraphstackError) as refusal:
        gs.read(folder)
    message = str(refusal.value).replace(str(folder), "")
    assert [part for part in expected["message_contains"] if part not in message] == []


@pytest.mark.parametrize(
    ("name", "expected", "warned"),
    [
        ("rnlp_toy_text", (513, 14, 92), ["match no facts", "partOfSpeechTag/2"]),
        ("will_trains", (230, 5, 5), []),
        ("will_advisedby", (731, 35, 4589), ["count_taughtby/2", "have_more_than_n_pubs/2"]),
    ],
)
def test_wild_set(shared_data, name, expected, warned):
    data = gs.read(shared_data / "wild" / name)
    assert counts(data) == expected
    assert bool(data.warnings) == bool(warned)
    assert [part for part in warned if part not in " ".join(data.warnings)] == []


def test_wild_alchemy_set(shared_data):
    folder = shared_data / "wild" / "alchemy_univ"
    assert len(gs.read(folder).facts(world="train")) == 60
    data = gs.read(folder, target="advisedBy")
    assert (len(data.facts(world="train")), data.examples()[1].sum()) == (50, 10)
    assert data.unlabelled()["world"].tolist() == ["test"] * 4**2
