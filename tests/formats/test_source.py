"""`read` chooses the reader."""

from pathlib import Path

import pytest

import graphstack as gs

FACT_FILES = Path(__file__).parents[1] / "cases" / "boostsrl_crlf_and_bom"


def test_a_recipe_wins_over_a_folder_unless_the_name_has_a_slash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cora").mkdir()
    Path("cora/papers.csv").write_text("id,topic\n1,a\n2,b\n")
    assert len(gs.read("cora").examples()[1]) == 2708
    assert len(gs.read("./cora", target="topic").examples()[1]) == 2


def test_a_dataset_can_be_renamed():
    data = gs.read(FACT_FILES)
    renamed = gs.read(data, name="other")
    assert (renamed.name, renamed) == ("other", data)


def test_columns_override_the_kind_of_a_type_in_fact_files(tmp_path):
    (tmp_path / "x.b").write_text(":- modeh(1, p(+a)).\n:- modeb(*, q(+a, #n)).\nq(a, 1). q(b, 2).")
    (tmp_path / "x.f").write_text("p(a).")
    for kind in ("number", "category"):
        assert gs.read(tmp_path, columns={"n": kind}).domains["n"].kind == kind
    with pytest.raises(gs.GraphstackError, match="numbr"):
        gs.read(tmp_path, columns={"n": "numbr"})


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("corra", {}, "Unknown dataset 'corra'.*cora"),
        ("x" * 5000, {}, "Unknown dataset"),
        (".", {}, "holds nothing that graphstack reads"),
        (".", {"folder": "."}, "is for recipes"),
        (FACT_FILES, {"as_of": "2020-01-01"}, "cannot be applied to fact files"),
        (3, {}, "Cannot read a"),
        ({"people": [1]}, {}, "Give a pandas DataFrame"),
    ],
    ids=range(7),
)
def test_refusals(tmp_path, monkeypatch, source, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gs.GraphstackError, match=message):
        gs.read(source, **options)
