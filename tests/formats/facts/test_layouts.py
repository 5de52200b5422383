import pytest
from fact_files import labels, write

import graphstack as gs

TEXTS = {"facts": "p(a).", "pos": "t(a).", "neg": "t(b).", "bk": "mode: t(+x). mode: p(+x)."}
ALEPH = ":- modeh(1, t(+x)).\n:- modeb(*, p(+x)).\np(a).\n"


def part(folder, stem, **changes):
    return {f"{folder}{stem}{role}.txt": text for role, text in {**TEXTS, **changes}.items()}


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (part("", ""), ""),
        (part("", "Trains_"), ""),
        ({name.upper(): text for name, text in part("", "x_").items()}, ""),
        ({**part("", "x_"), **part("", "y_", facts="p(b).")}, "x_pos.txt"),
        ({**part("", "x_"), "._x_pos.txt": b"\0\5", "README.md": "Hello there"}, ""),
        ({"x.b": ALEPH, "x.f": "t(a).", "x.n": "t(b)."}, ""),
        ({"x.b": ALEPH, "x.f": "t(a).", "x.n": ":- t(b)."}, "x.b"),
        ({"x.pl": ALEPH + "t(a).\n:- t(b)."}, "x.pl"),
        (
            {"x.pl": ALEPH + ":- begin_in_pos.\nt(a).\n:- end_in_pos.\n:- begin_in_neg.\nt(b)."},
            "x.pl",
        ),
    ],
)
def test_layouts_give_the_same_dataset(tmp_path, files, path):
    expected = gs.read(write(tmp_path / "plain", part("", "")))
    assert (expected.facts(), labels(expected)) == ([("p", "a")], {("a",): True, ("b",): False})
    assert gs.read(write(tmp_path / "other", files) / path) == expected


@pytest.mark.parametrize("folders", [("train/", "test/"), ("", "")])
@pytest.mark.parametrize(("facts", "worlds"), [("p(a).", ("all",)), ("p(c).", ("train", "test"))])
def test_a_test_split_is_a_world_if_its_facts_differ(tmp_path, folders, facts, worlds):
    test = part(folders[1], "test_", facts=facts, pos="t(c).", neg="t(d).")
    data = gs.read(write(tmp_path, {**part(folders[0], "train_"), **test}))
    assert data.worlds == worlds
    assert labels(data, "test") == {("c",): True, ("d",): False}


def test_the_first_fold_is_read_and_the_others_named(tmp_path):
    files = {"background.txt": TEXTS["bk"]}
    for fold in (10, 2):
        files |= part(f"fold{fold}/train/", "train_", facts=f"p(a). p(f{fold}).")
        del files[f"fold{fold}/train/train_bk.txt"]
    data = gs.read(write(tmp_path, files))
    assert ("p", "f2") in data.facts()
    assert "fold10" in data.warnings[0]
    assert gs.read(tmp_path / "fold10").target.types == ("x",)


def test_aleph_names_its_test_examples(tmp_path):
    files = {"x.b": ALEPH + ":- set(test_pos, 'held/out.f').", "x.f": "t(a).", "x.n": "t(b)."}
    data = gs.read(write(tmp_path, {**files, "held/out.f": "t(c)."}))
    assert labels(data, "test") == {("c",): True}


def test_determinations_limit_the_modes(tmp_path):
    bk = ALEPH + ":- modeb(1, q(+x)).\nq(b).\n:- determination(t/1, q/1)."
    data = gs.read(write(tmp_path, {"x.b": bk, "x.f": "t(a).", "x.n": "t(b)."}))
    assert [mode.name for mode in data.modes] == ["q"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({**part("", "x_"), **part("", "y_")}, "several tasks"),
        ({"facts.txt": "p(a)."}, "no file of positive examples"),
        ({"x.b": ALEPH}, "no positive examples"),
        ({"x.mln": "P(x)"}, r"no \.db file"),
        ({"x.mln": "x = {1,...,999999999}", "x.db": "P(1)"}, "the limit is"),
    ],
)
def test_an_incomplete_folder_says_what_it_lacks(tmp_path, files, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.read(write(tmp_path, files))


def test_alchemy_unknown_atoms_are_unlabelled(tmp_path):
    theory = "person = {Ann, Bo, Cy, Di}\nIll(person)\nKnows(person, person)\n1.5 Ill(x)\n"
    files = {"x.mln": theory, "x.db": "Ill(Ann)\n? Ill(Bo)\nKnows(Ann, Cy)\n"}
    data = gs.read(write(tmp_path, files), target="Ill")
    assert labels(data) == {("Ann",): True, ("Cy",): False, ("Di",): False}
    assert data.unlabelled()["person"].tolist() == ["Bo"]


def test_alchemy_target_with_one_value_each_has_classes(tmp_path):
    files = {"x.mln": "Topic(page, topic!)\n", "x.db": "Topic(A, Art)\nTopic(B, Law)\n"}
    assert labels(gs.read(write(tmp_path, files), target="Topic")) == {("A",): "Art", ("B",): "Law"}


def test_one_file_of_facts_and_a_target(tmp_path):
    write(tmp_path, {"family.pl": "parent(a, b). parent(b, c). male(a). female(b)."})
    data = gs.read(tmp_path / "family.pl", target="male")
    assert labels(data) == {("a",): True, ("b",): False, ("c",): False}
    assert "male/1" not in data.tables
    with pytest.raises(gs.GraphstackError, match=r"family\.pl holds facts.*its own path"):
        gs.read(tmp_path, target="male")


def test_an_import_is_found_in_another_letter_case(tmp_path):
    files = {**part("", "x_", bk='import: "Shared.txt".'), "shared.txt": TEXTS["bk"]}
    assert gs.read(write(tmp_path, files)).target.types == ("x",)


def test_alchemy_declarations_pasted_with_no_break_spaces(tmp_path):
    files = {"x.mln": "who\u00a0=\u00a0{A, B}\nIll(who)\u00a0\n", "x.db": "Ill(A)"}
    assert labels(gs.read(write(tmp_path, files), target="Ill")) == {("A",): True, ("B",): False}


@pytest.mark.parametrize(
    ("train", "test", "shared"),
    [
        ("train/train_{}.txt", "test/test_{}.txt", "toy_{}.txt"),
        ("learn/learn_{}.txt", "infer/infer_{}.txt", "{}.txt"),
        ("toy_train_{}.txt", "toy_test_{}.txt", "toy_{}.txt"),
        ("toy_{}.txt", "toy_test_{}.txt", "toy_{}.txt"),
        ("{}_train.txt", "{}_test.txt", "{}.txt"),
    ],
)
def test_splits_share_the_background_and_facts_beside_them(tmp_path, train, test, shared):
    files = {shared.format(role): TEXTS[role] for role in ("bk", "facts")}
    files |= {train.format(role): TEXTS[role] for role in ("pos", "neg")}
    files |= {test.format("pos"): "t(c).", test.format("neg"): "t(d)."}
    data = gs.read(write(tmp_path, files))
    assert (data.facts(), data.target.types) == ([("p", "a")], ("x",))
    assert labels(data, "test") == {("c",): True, ("d",): False}


@pytest.mark.parametrize("folder", ["", "folds/"])
def test_aleph_folds_are_one_set(tmp_path, folder):
    folds = {"x1.f": "t(a).", "x1.n": "t(b).", "x2.f": "t(c)."}
    write(tmp_path, {"x.b": ALEPH, **{folder + name: text for name, text in folds.items()}})
    assert labels(gs.read(tmp_path)) == {("a",): True, ("b",): False, ("c",): True}
    assert gs.read(tmp_path / folder / "x1.f").facts() == [("p", "a")]


def test_a_query_file_states_nothing(tmp_path):
    files = {"x.mln": "who = {A, B}\nIll(who)\n", "evidence.db": "Ill(A)", "query.db": "Ill(x)"}
    assert labels(gs.read(write(tmp_path, files), target="Ill")) == {("A",): True, ("B",): False}


def test_a_task_one_folder_down_is_named(tmp_path):
    with pytest.raises(gs.GraphstackError, match="a folder in it: toy"):
        gs.read(write(tmp_path, part("toy/", "")))


def test_a_character_code_opens_no_quote(tmp_path):
    files = {"x.b": ALEPH + "q(X) :- name(X, [0'a|_]).\np(b).", "x.f": "t(a).", "x.n": "t(b)."}
    assert sorted(gs.read(write(tmp_path, files)).facts()) == [("p", "a"), ("p", "b")]
