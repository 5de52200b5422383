"""The recipes in loaders/, and a user's own."""

import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.formats.recipe_format import load_recipe
from graphstack.formats.recipes import recipe_names, recipe_path


def test_cora_comes_with_graphstack(monkeypatch):
    monkeypatch.delenv("GRAPHSTACK_DATA", raising=False)
    data = gs.read("cora")
    checked = gs.check(data)
    assert checked.types == {"paper": 2708}
    assert checked.predicates == {"cites/2": 5429, "word/2": 49_216}
    assert len(checked.classes) == 7
    assert checked.warnings == ()
    assert "McCallum" in data.about["credit"]
    assert gs.read("cora", target="topic=Theory").examples()[1].sum() == 351


def test_our_cora_is_the_one_that_linqs_published(shared_data):
    data = gs.read("cora")
    lines = (shared_data / "cora" / "cora.content").read_text().splitlines()
    papers = [line.split() for line in lines]
    facts = {("word", p[0], f"w{i}") for p in papers for i, x in enumerate(p[1:-1]) if x == "1"}
    for line in (shared_data / "cora" / "cora.cites").read_text().splitlines():
        cited, citing = line.split()
        facts.add(("cites", citing, cited))
    assert set(data.facts()) == facts
    X, y = data.examples()
    assert dict(zip(X["paper"], y, strict=True)) == {paper[0]: paper[-1] for paper in papers}


@pytest.mark.parametrize(
    ("name", "labels", "predicates"),
    [
        ("uwcse", [62, 216], {"advisedBy/2": 113, "publication/2": 734, "taughtBy/3": 286}),
        ("carcinogenesis", [136, 162], {"atm/5": 9189, "bond/4": 2 * 9317, "ames/1": 142}),
        ("citeseer", [249, 508, 590, 596, 668, 701], {"cites/2": 4732 - 17}),
        ("webkb", [39, 80, 125, 218, 415], {"links/2": 1608}),
        ("polblogs", [732, 758], {"links/2": 19_025}),
        ("mutagenesis", [63, 125], {"element/2": 4893, "bond/2": 2 * 5243}),
    ],
)
def test_the_published_counts(shared_data, name, labels, predicates):
    data = gs.read(name)
    assert sorted(pd.Series(data.examples()[1]).value_counts()) == labels
    assert predicates.items() <= data.fact_counts.items()
    assert not {"student/1", "source/2"} & set(data.tables)


def test_uwcse_has_another_target_within_each_area(shared_data):
    _, y = gs.read("uwcse", target="advisedBy").examples()
    assert (y.sum(), len(y)) == (113, sum(size**2 for size in (68, 61, 28, 72, 49)))


@pytest.mark.parametrize("name", sorted(set(recipe_names()) - {"cora"}))
def test_absent_files_say_where_to_get_them(monkeypatch, name):
    monkeypatch.delenv("GRAPHSTACK_DATA", raising=False)
    recipe = load_recipe(recipe_path(name))
    assert recipe.credit
    monkeypatch.setattr("graphstack.formats.recipe_reader.find_spec", lambda name: None)
    with pytest.raises(gs.GraphstackError, match="--from DIR") as raised:
        gs.read(name)
    assert " ".join(recipe.where.split()) in str(raised.value)


def test_a_folder_that_lacks_one_file_names_it(tmp_path):
    (tmp_path / "citeseer.content").touch()
    with pytest.raises(gs.GraphstackError, match=r"not found in .*: citeseer\.cites\."):
        gs.read("citeseer", folder=tmp_path)


def write_ppmi(folder, *, suffix, rigidity):
    """Invented rows in PPMI's layout: 20 patients, 20 controls, and one who was never enrolled."""
    random = np.random.default_rng(0)
    ids, ill = np.arange(3000, 3041), np.arange(41) < 20
    status = {
        "PATNO": ids,
        "COHORT": np.where(ill, 1, 2),
        "COHORT_DEFINITION": np.where(ill, "Parkinson's Disease", "Healthy Control"),
        "ENROLL_DATE": "03/2012",
        "ENROLL_STATUS": ["Enrolled", "withdrew", "Complete", "Enrolled"] * 10 + ["Declined"],
        "ENROLL_AGE": random.uniform(40, 80, 41).round(1),
    }
    visits = pd.DataFrame({"PATNO": ids, "ill": ill}).merge(
        pd.DataFrame({"EVENT_ID": ["BL", "V04"], "INFODT": ["04/2012", "04/2013"]}), how="cross"
    )
    motor = pd.concat([visits.assign(PDSTATE="OFF"), visits[visits["ill"]].assign(PDSTATE="ON")])
    motor = motor.assign(
        REC_ID=range(len(motor)),
        PAG_NAME=np.where(motor["ill"], "NUPDR3OF", "NUPDRS3"),
        **dict.fromkeys(["PDTRTMNT", "PDMEDYN", "DBSYN", "DYSKPRES"], motor["ill"].astype(int)),
        NP3SPCH=[101, *random.integers(0, 5, len(motor) - 1)],
        **{name: random.integers(0, 5, len(motor)) for name in (rigidity, "NHY")},
    )
    moca = visits.assign(MCACUBE=random.integers(0, 2, 82), MCATOT=random.integers(20, 31, 82))
    for name, frame in {
        "Participant_Status": pd.DataFrame(status),
        "MDS-UPDRS_Part_III": motor.drop(columns="ill"),
        "Montreal_Cognitive_Assessment__MoCA_": moca.drop(columns="ill"),
    }.items():
        frame.to_csv(folder / f"{name}{suffix}.csv", index=False)


@pytest.mark.parametrize(("suffix", "rigidity"), [("_18Sep2024", "NP3RIGRL"), ("", "PN3RIGRL")])
def test_ppmi_on_generated_rows(tmp_path, suffix, rigidity):
    write_ppmi(tmp_path, suffix=suffix, rigidity=rigidity)
    data = gs.read("ppmi", folder=tmp_path)
    checked = gs.check(data)
    assert (checked.positives, checked.examples) == (20, 40)
    assert checked.types == {"participant": 40, "motor_exam": 80, "moca_exam": 80}
    assert {key.partition("/")[0] for key in data.tables} == {
        *["enroll_age", "motor_exam_of", "motor_visit", "np3spch", "np3rigrl", "nhy"],
        *["moca_exam_of", "moca_visit", "mcacube", "mcatot"],
    }
    assert checked.predicates["np3spch/2"] == 79  # one was "unable to rate"
    assert not [each for each in checked.warnings if "gives the label away" in each]


@pytest.fixture
def own(tmp_path):
    (tmp_path / "lab.pl").write_text("sick(a). knows(a, b). age(b, 30). other(c).\n")

    def own(recipe):
        (tmp_path / "lab.toml").write_text(recipe)
        return gs.read(tmp_path / "lab.toml")

    return own


FACTS = """
target = "sick"
[facts]
file = "lab.pl"
numbers = "years"
symmetric = "knows"
predicates = { sick = ["person"], knows = ["person", "person"], age = ["person", "years"] }
"""


def test_a_users_recipe_for_facts(own):
    data = own(FACTS)
    assert sorted(data.facts()) == [("age", "b", "30"), ("knows", "a", "b"), ("knows", "b", "a")]
    assert data.examples()[1].tolist() == [True, False]
    assert data.name == "lab"


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("target = sick", r"lab\.toml is not a recipe.*line 1"),
        ('taget = "sick"', "taget: there is no such setting"),
        ("format_version = 3", "Upgrade graphstack"),
        ('target = "sick"', "names no files"),
        (FACTS.replace('["person"]', '["person", "person"]'), "sick has 1 arguments, and 2"),
        (FACTS + 'modes = "age(+person)"', "does not fit age"),
        (FACTS.replace('"years"\n', '"person"\n'), "where the recipe wants a number"),
    ],
)
def test_a_faulty_recipe(own, recipe, message):
    with pytest.raises(gs.GraphstackError, match=message):
        own(recipe)
