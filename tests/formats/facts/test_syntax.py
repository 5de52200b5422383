import pytest
from fact_files import labels, read_task, write

import graphstack as gs
from graphstack.data import Mode
from graphstack.formats.facts.program import MAX_ARITY, MAX_IMPORT_DEPTH
from graphstack.logic.parser import MAX_NESTING

CLEAN = "p(a,b).\np(b,c).\nq(a).\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffp(a,b).\r\np(b,c).\r\nq(a).\r\n",
        "p(a,b).\rp(b,c).\rq(a).",
        "p(a,b). p(b,c).q(a).",
        "p(a,b)\np(b,c)\nq(a)",
        "p(a,b)  \n\n p(b,c)\t\nq(a) % last",
        "p(a,b) % first\np(b,c) // second\nq(a)",
        "  p( a ,\tb ) .\n\n\np(b,\n  c).\nq (a).",
        "p(a,\u00a0b).\np(b,c).\u00a0\nq(a).\n",
        "p('a',\"b\").\n'p'(b,c).\nq(a).\nq(a).",
        "% p(x,y).\np(a,b). // it's\n/* p(y,\nz). */ p(b,/* ( */c).\nq(a).",
        "p(a,b).\n\ufeffp(b,c).\n\ufeffq(a).\n",
        "usePrologVariables: true.\np(a,b).\np(b,c).\nq(a).",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert read_task(tmp_path, text) == read_task(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("007", "007"),
        ("2020-01-05", "2020-01-05"),
        ("18446744073709551617", "18446744073709551617"),
        ("-2.5e-3", "-2.5e-3"),
        ("1e+5", "1e+5"),
        ("1.2.3", "1.2.3"),
        ("Upper", "Upper"),
        ("'it''s'", "it's"),
        (r"'a\'b\\c\n'", "a'b\\c\n"),
        (r'"C:\data"', r"C:\data"),
        ("'a, b). % c'", "a, b). % c"),
        ("''", ""),
        ("[x, y]", "[x,y]"),
        ("f(x, g(y))", "f(x,g(y))"),
    ],
)
def test_a_constant_keeps_its_text(tmp_path, written, meant):
    assert read_task(tmp_path, f"p(a, {written}).").facts() == [("p", "a", meant)]


@pytest.mark.parametrize(
    "name", ["mode", "import", "not", "is", "mod", "member", "table", "dynamic", "range", "set"]
)
def test_no_predicate_name_is_reserved(tmp_path, name):
    facts = f"{name}(a,b).\n{name}( 'b\\\\', c )\n{name}(c,d)"
    data = read_task(tmp_path, facts, f"mode: {name}(+x,-x).\nr(X) :- {name}(X,b).")
    stated = {(name, "a", "b"), (name, "b\\", "c"), (name, "c", "d")}
    assert set(data.facts()) == {*stated, ("r", "a")}
    assert data.modes == (Mode(name, ("+", "-")),)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("p(a, b.", "never closed"),
        ("p(a b).", "needs quotes"),
        ("p(a, 'b).", "never closed"),
        ("p(a,,b).", "expected a name"),
        ("p(a)).", "expected a period"),
        ("p(a), p(b).", "not a fact"),
        ("/* p(a).", "never closed"),
        ("p(a\0).", "does not belong"),
        ("42.", "not a fact"),
        ("Note: new facts", "start it with %"),
        ("p(\u2018b\u2019).", "straight quotes"),
        ("p(\u201cNew York\u201d).", "straight quotes"),
        ("Facts", "not a fact"),
    ],
)
def test_a_malformed_fact_names_file_line_and_cause(tmp_path, line, cause):
    with pytest.raises(gs.GraphstackError, match=rf"facts\.txt, line 4: .*{cause}"):
        read_task(tmp_path, f"{CLEAN}{line}\nq(b).\n")


def test_another_encoding_is_an_option_that_the_error_names(tmp_path):
    facts = "p(a,b).\np(a,café).".encode("cp1252")
    with pytest.raises(gs.GraphstackError, match=r"facts\.txt, line 2.*--encoding"):
        read_task(tmp_path, facts)
    assert ("p", "a", "café") in read_task(tmp_path, facts, encoding="cp1252").facts()


def test_modes_give_types_and_kinds(tmp_path):
    bk = """mode: t(+person). mode: knows(+person, `person). mode: likes(+person, #food).
        mode: age(+person, -years). mode: mark(+person, [x;o]). mode: likes(+person, @kale)."""
    data = read_task(tmp_path, "knows(a,b). likes(a,kale). age(a,3). age(b,4.5). mark(a,x).", bk)
    kinds = {name: domain.kind for name, domain in data.domains.items()}
    assert kinds == {
        "person": "entity", "food": "category", "years": "number", "mark_2": "category",
    }  # fmt: skip
    assert {Mode("likes", ("+", "@kale")), Mode("mark", ("+", "#"))} < set(data.modes)


def test_types_are_inferred_without_modes(tmp_path):
    facts = "knows(1,2). knows(1,3). knows(2,3). age(1,2). age(2,30). age(3,3). eats(3,kale)."
    data = read_task(tmp_path, facts, None, "t(1).", "t(2).\nt(3).")
    kinds = {
        key: [data.domains[t].kind for t in table.predicate.types]
        for key, table in data.tables.items()
    }
    assert kinds == {
        "knows/2": ["entity", "entity"],
        "age/2": ["entity", "number"],
        "eats/2": ["entity", "category"],
    }


def test_the_same_id_in_two_types_is_two_entities(tmp_path):
    bk = "mode: t(+person). mode: owns(+person,-car). mode: red(+car)."
    data = read_task(tmp_path, "owns(1,1). red(1).", bk, "t(1).", "t(2).")
    assert {name: len(rows) for name, rows in data.entities.items()} == {"car": 1, "person": 2}


def test_two_targets_in_one_file_need_a_choice(tmp_path):
    files = {"facts": "p(a). u(a).", "pos": "t(a). u(b).", "neg": "t(b). u(a)."}
    with pytest.raises(gs.GraphstackError, match="from: t, u"):
        read_task(tmp_path, **files).examples()
    data = read_task(tmp_path, **files, target="u")
    assert (labels(data), data.facts()) == ({("a",): False, ("b",): True}, [("p", "a")])


def test_regression_examples(tmp_path):
    pos = "regressionExample(t(a), 1.5).\nregressionExample(t(b), -2e-3)."
    assert labels(read_task(tmp_path, CLEAN, pos=pos, neg="")) == {("a",): 1.5, ("b",): -0.002}
    with pytest.raises(gs.GraphstackError, match=r"pos\.txt, line 3: .*finite number"):
        read_task(tmp_path, CLEAN, pos=f"{pos}\nregressionExample(t(c), high).", neg="")


def test_example_weights_are_refused_unless_they_are_one(tmp_path):
    data = read_task(tmp_path, CLEAN, pos="1.0 t(a).\nwgt: 1 t(c).")
    assert labels(data) == {("a",): True, ("b",): False, ("c",): True}
    with pytest.raises(gs.GraphstackError, match=r"line 2: .* weight.*sample_weight"):
        read_task(tmp_path, CLEAN, pos="t(a).\nwgt: 2 t(c).")


def test_missing_negatives_come_from_the_closed_world(tmp_path):
    data = read_task(tmp_path, CLEAN, "mode: t(+x). mode: p(+x,-x).", neg=None)
    assert labels(data) == {("a",): True, ("b",): False, ("c",): False}
    assert "closed world" in data.warnings[-1]


def test_a_large_closed_world_is_sampled_and_cannot_be_listed(tmp_path):
    facts = "".join(f"q(e{number}).\n" for number in range(1000))
    data = read_task(tmp_path, facts, "mode: t(+x,+x,+x). mode: q(+x).", "t(e1,e2,e3).", None)
    assert data.labels.drawn.weights.sum() == pytest.approx(1000**3 - 1, abs=0.01)
    with pytest.raises(gs.GraphstackError, match=r"1,000,000,000 examples; the limit"):
        data.with_all_pairs()


def test_an_import_cycle_is_refused_and_a_repeat_is_not(tmp_path):
    write(tmp_path, {"lib/one.txt": 'import: "two.txt".', "lib/two.txt": "q(z)."})
    bk = 'import: "lib/one.txt".\nimport: "lib/two.txt".'
    assert read_task(tmp_path, bk=bk).facts() == [("q", "z")]
    write(tmp_path, {"lib/two.txt": '\nimport: "../bk.txt".'})
    with pytest.raises(gs.GraphstackError, match=r"two\.txt, line 2: .*circle"):
        read_task(tmp_path, bk=bk)


def test_imports_nest_up_to_the_limit(tmp_path):
    write(tmp_path, {f"{n}.txt": f'import: "{n + 1}.txt".' for n in range(MAX_IMPORT_DEPTH)})
    write(tmp_path, {f"{MAX_IMPORT_DEPTH}.txt": "q(z)."})
    assert read_task(tmp_path, bk='import: "1.txt".').facts() == [("q", "z")]
    with pytest.raises(gs.GraphstackError, match=f"more than {MAX_IMPORT_DEPTH} deep"):
        read_task(tmp_path, bk='import: "0.txt".')


@pytest.mark.parametrize("shape", ["f(@)", "[@]", "(@)", "- @", "\\+ @", "(@)+1-2"])
def test_terms_nest_up_to_the_limit(tmp_path, shape):
    def fact(depth):
        before, after = shape.split("@")
        return f"p(a, {before * depth}x{after * depth})."

    assert len(read_task(tmp_path, fact(MAX_NESTING // 2 - 2)).facts()) == 1
    with pytest.raises(gs.GraphstackError, match=f"line 1: .*more than {MAX_NESTING} deep"):
        read_task(tmp_path, fact(100_000))


@pytest.mark.parametrize("role", ["facts", "bk", "pos"])
def test_arity_has_a_limit(tmp_path, role):
    with pytest.raises(gs.GraphstackError, match=f"the limit is {MAX_ARITY}"):
        read_task(tmp_path, **{role: f"wide({'a,' * MAX_ARITY}a)."})
