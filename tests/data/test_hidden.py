"""Which facts are unknown, in each kind of source."""

import networkx as nx
import pandas as pd
import pytest

import graphstack as gs
from graphstack.data.hidden import hidden_as_in, partly, unknown_counts

PEOPLE = pd.DataFrame({"id": list("abcd"), "smokes": [True, False, None, None]})
PEOPLE = PEOPLE.assign(age=[30.5, 41, None, 60], ill=[True, False, False, True])
MODES = "mode: cancer(+person). mode: smokes(+person). mode: friends(+person, -person).\n"


def values(data, key):
    found = partly(data, key)
    return dict(zip(data._decode([found.type], found.rows)[0], found.values, strict=True))


def written(folder, **files):
    for name, text in files.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(text)
    return folder


@pytest.mark.parametrize("format", ["boostsrl", "csv"])
def test_a_declaration_survives_recipes_and_export(tmp_path, format):
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    options = {"target": "people.ill", "hidden": "people.smokes"}
    assert unknown_counts(gs.read(tmp_path, target="people.ill")) == {}
    gs.read(tmp_path, write_recipe=tmp_path / "mine.toml", **options)
    data = gs.read(tmp_path / "mine.toml")
    again = gs.read(gs.export(data, tmp_path / "out", format=format))
    for each in (data, again, gs.from_tables({"people": PEOPLE}, **options)):
        assert unknown_counts(each) == {"smokes/2": 2}
        assert values(each, "smokes/2") == {"a": True, "b": False, "c": None, "d": None}
    assert unknown_counts(data.with_target("smokes")) == {}


@pytest.mark.parametrize(
    ("name", "message"), [("age", "holds numbers"), ("smoke", "Unknown predicate 'smoke'")]
)
def test_what_cannot_be_hidden_is_refused(name, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.read({"people": PEOPLE}, target="people.ill", hidden=name)


def test_a_graphs_flag_is_unknown_where_it_is_absent():
    graph = nx.path_graph("abcd")
    nx.set_node_attributes(graph, dict(zip("abcd", "xyyx", strict=True)), "side")
    nx.set_node_attributes(graph, {"a": True}, "smokes")
    with pytest.raises(gs.GraphstackError, match="never stated to be false"):
        gs.read(graph, target="side", hidden="smokes")
    for stated in ({"b": False}, {"c": False}):
        nx.set_node_attributes(graph, stated, "smokes")
        found = values(gs.read(graph, target="side", hidden="smokes"), "smokes/1")
        assert found == {name: node.get("smokes") for name, node in graph.nodes.items()}


def test_alchemys_question_marks(tmp_path):
    atoms = "Cancer(A)\nSmokes(A)\n!Smokes(B)\n?Smokes(C)\nFriends(A,B)\nFriends(C,D)\n"
    written(tmp_path, a_mln="Smokes(p)\nCancer(p)\nFriends(p,p)\n", a_db=atoms)
    data = gs.read(tmp_path, target="Cancer")
    assert values(data, "Smokes/1") == {"A": True, "B": False, "C": None, "D": False}
    assert unknown_counts(gs.read(data, hidden="Smokes")) == {"Smokes/1": 2}
    assert unknown_counts(gs.read(data, hidden="none")) == {}
    assert unknown_counts(gs.read(gs.export(data, tmp_path / "out"))) == {"Smokes/1": 1}
    with pytest.raises(gs.GraphstackError, match="Tables cannot say"):
        gs.export(data, tmp_path / "tables", format="csv")
    written(tmp_path, a_db=atoms + "?Friends(B,C)\n")
    linked = gs.read(tmp_path / "a.mln", target="Cancer")
    with pytest.raises(gs.GraphstackError, match=r"Friends/2 links entities.*--hidden none"):
        gs.StructuralEMClassifier(gs.RDNBoostClassifier(linked)).fit(*linked.examples())


def test_a_file_that_marks_only_its_unknown_atoms_is_believed(tmp_path):
    atoms = "Cancer(A)\nSmokes(A)\n?Smokes(C)\nFriends(A,B)\nFriends(C,D)\n"
    written(tmp_path, a_mln="Smokes(p)\nCancer(p)\nFriends(p,p)\n", a_db=atoms)
    data = gs.read(tmp_path, target="Cancer")
    for each in (gs.read(data, hidden="Smokes"), hidden_as_in(data, {"hidden": ["Smokes/1"]})):
        assert values(each, "Smokes/1") == {"A": True, "B": False, "C": None, "D": False}


def test_a_gap_that_is_written_as_a_word_is_refused():
    people = PEOPLE.assign(smokes=["yes", "no", "Unknown", "Unknown"])
    with pytest.raises(gs.GraphstackError, match='missing = "Unknown"'):
        gs.read({"people": people}, target="people.ill", hidden="smokes")


def test_boostsrls_hidden_file_takes_the_truth_out_of_the_examples(tmp_path):
    written(
        tmp_path,
        train_bk_txt=MODES,
        train_facts_txt="friends(a, b). friends(c, d).",
        train_pos_txt="cancer(a). smokes(a). smokes(c).",
        train_neg_txt="cancer(b). cancer(c). smokes(b). smokes(d).",
        train_hidden_txt="smokes(c).\nsmokes(d).\n",
    )
    data = gs.read(tmp_path)
    assert data.target_name == "cancer"
    assert values(data, "smokes/1") == {"a": True, "b": False, "c": None, "d": None}
    assert unknown_counts(data) == {"smokes/1": 2}
    assert gs.read(tmp_path, target="smokes").unlabelled()["person"].tolist() == ["c", "d"]
    written(tmp_path, train_hidden_txt="smokes(c).\nsmoke(d).\n")
    with pytest.raises(gs.GraphstackError, match=r"train_hidden.txt, line 2.*smoke/1"):
        gs.read(tmp_path)


def test_what_a_rule_derives_from_unknown_facts_is_left_out(tmp_path, caplog):
    written(
        tmp_path,
        bk_txt=MODES + "mode: exposed(+person). exposed(A) :- friends(A, B), smokes(B).",
        facts_txt="friends(a, b). friends(c, d). smokes(b). smokes(d). ?smokes(a).",
        pos_txt="cancer(a).",
        neg_txt="cancer(b). cancer(c).",
        hidden_txt="smokes(d).",
    )
    data = gs.read(tmp_path)
    assert values(data, "smokes/1") == {"a": None, "b": True, "c": False, "d": None}
    assert ("exposed", "c") not in data.facts()
    model = gs.StructuralEMClassifier(gs.RDNBoostClassifier(data, n_estimators=1))
    assert "exposed/1" not in model.fit(*data.examples()).estimators_["cancer"].data.tables
    assert "Left out exposed/1" in caplog.text


def test_a_recipe_of_fact_files_reads_question_marks(tmp_path):
    recipe = 'target = "ill"\n[facts]\nfile = "a.db"\n[facts.predicates]\nill = ["p"]\n'
    written(tmp_path, recipe_toml=recipe + 'smokes = ["p"]', a_db="ill(a)\nsmokes(a)\n?smokes(b)\n")
    assert values(gs.read(tmp_path), "smokes/1") == {"a": True, "b": None}
