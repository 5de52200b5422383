"""Keys, links and roles, from names and from values."""

import decimal
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphstack as gs

Frame = pd.DataFrame


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def people(random):
    return Frame({"id": range(60), "age": random.integers(18, 55, 60), "ill": [True, False] * 30})


def types(data):
    return {table.predicate.name: table.predicate.types for table in data.tables.values()}


def labels(data):
    X, y = data.examples()
    return dict(zip(X.iloc[:, 0], y.tolist(), strict=True))


def test_a_table_that_points_twice_at_the_same_entities():
    people = Frame({"name": [*"abcd"], "age": [30, None, 41.5, 7], "ill": [1, 0, 1, None]})
    friends = Frame({"x": [*"ab"], "y": [*"bd"]})
    data = gs.from_tables({"people": people, "friends": friends}, target="people.ill")
    assert sorted(data.facts()) == [
        ("age", "a", "30"),
        ("age", "c", "41.5"),
        ("age", "d", "7"),
        ("friends", "a", "b"),
        ("friends", "b", "d"),
    ]
    assert labels(data) == {"a": True, "b": False, "c": True}
    assert data.unlabelled()["people"].tolist() == ["d"]


@pytest.mark.parametrize(
    "ends", [("source", "target"), ("person_a", "person_b"), ("caller", "callee"), ("u", "v")]
)
def test_integer_ends_are_links_whatever_they_are_called(people, random, ends):
    edges = Frame(random.integers(0, 60, (99, 2)), columns=ends)
    data = gs.from_tables({"people": people, "knows": edges}, target="ill")
    assert types(data) == {"age": ("people", "age"), "knows": ("people", "people")}


def test_small_integers_that_happen_to_be_keys_stay_numbers(people, random):
    orders = Frame({"id": range(200), "person_id": random.integers(0, 60, 200)})
    orders["quantity"] = random.integers(1, 9, 200)
    data = gs.from_tables({"people": people, "orders": orders}, target="ill")
    assert types(data)["person_id"] == ("orders", "people")
    assert data.domains["quantity"].kind == data.domains["age"].kind == "number"


def test_the_same_id_in_two_tables_is_two_entities(people):
    orders = Frame({"id": [0, 1], "person_id": [1, 0]})
    data = gs.from_tables({"people": people, "orders": orders}, target="ill")
    assert gs.check(data).types == {"orders": 2, "people": 60}


def test_an_ambiguous_link_is_a_question_that_an_override_answers(people, random):
    tables = {
        "people": people,
        "shops": Frame({"id": range(60), "size": random.random(60)}),
        "visits": Frame(random.integers(0, 60, (99, 2)), columns=["who", "where"]),
    }
    with pytest.raises(gs.GraphstackError, match=r"visits\.who.*people, shops.*--column"):
        gs.from_tables(tables, target="ill")
    answers = {"visits.who": "-> people", "visits.where": "-> shops"}
    data = gs.from_tables(tables, target="ill", columns=answers)
    assert types(data)["visits"] == ("people", "shops")


def test_dangling_keys_and_ignored_columns_are_counted(people):
    people["notes"] = [f"called on day {i} about the same old thing" for i in range(60)]
    people["row"] = range(1, 61)
    orders = Frame({"id": range(10), "person_id": [*range(7), 900, 900, 901]})
    data = gs.from_tables({"people": people, "orders": orders}, target="ill")
    assert data.fact_counts == {"age/2": 60, "notes/2": 360, "person_id/2": 10}
    assert data.unlabelled()["people"].tolist() == ["900", "901"]
    dangling, ignored = data.warnings
    assert dangling.startswith("3 dangling keys in orders.person_id")
    assert "people.row (row number)" in ignored


def test_a_key_of_two_parts():
    molecules = Frame({"molecule_id": ["m1", "m2"], "toxic": [True, False]})
    atoms = Frame({"molecule_id": ["m1", "m1", "m2", "m2"], "atom_id": [1, 2, 1, 2]})
    bonds = Frame({"molecule_id": ["m1", "m2"], "atom1_id": [1, 2], "atom2_id": [2, 1]})
    data = gs.from_tables({"molecules": molecules, "atoms": atoms, "bonds": bonds}, target="toxic")
    assert {("bonds", "m1/1", "m1/2"), ("bonds", "m2/2", "m2/1")} <= set(data.facts())


def test_repeated_purchases_stay_apart(people):
    purchases = Frame({"person_id": [1, 1, 2], "amount": [9.5, 9.5, 3.0]})
    data = gs.from_tables({"people": people, "purchases": purchases}, target="ill")
    assert data.fact_counts["amount/2"] == 3


def test_labels_in_a_table_of_their_own(people):
    tables = {"people": people.drop(columns="ill"), "y": Frame({"id": [3, 4], "churn": [0, 1]})}
    data = gs.from_tables(tables, target="churn")
    assert data.target.types == ("people",)
    assert labels(data) == {"3": False, "4": True}
    assert len(data.unlabelled()) == 58


def test_a_table_of_links_as_the_target(people):
    friends = Frame({"person_a": [0, 1], "person_b": [1, 2]})
    data = gs.from_tables({"people": people, "friends": friends}, target="friends")
    _, y = data.examples()
    assert (y.sum(), len(y)) == (2, 3600)
    assert "friends" not in types(data)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["yes", "no"] * 6, "binary"),
        ([0, 1] * 6, "binary"),
        (["cat", "dog", "eel"] * 4, "classes"),
        ([1, 2, 3] * 4, "classes"),
        (np.linspace(0, 3, 12), "number"),
    ],
)
def test_the_kind_of_target(values, kind):
    assert gs.read(Frame({"id": range(12), "y": values}), target="y").target.kind == kind


def test_one_class_against_the_rest():
    pets = Frame({"id": [1, 2, 3], "kind": ["cat", "dog", "eel"]})
    data = gs.from_tables({"pets": pets}, target="pets.kind=dog")
    assert labels(data) == {"1": False, "2": True, "3": False}
    assert data.facts() == []


def test_lists_words_and_an_index_as_the_key():
    films = Frame({"genre": [["a", "b"], []], "plot": ["A dog, a cat", "Cat"], "y": [0, 1]})
    films.index = pd.Index(["f", "g"], name="film_id")
    data = gs.from_tables({"films": films}, target="y", columns={"plot": "words"})
    assert sorted(data.facts()) == [
        *[("genre", "f", each) for each in "ab"],
        *[("plot", "f", each) for each in ("a", "cat", "dog")],
        ("plot", "g", "cat"),
    ]


def test_scalars_and_ids_beyond_64_bits():
    big, code = 2**70, uuid.UUID(int=5)
    values = [decimal.Decimal("1.5"), np.float32(0.1), np.int8(3), pd.NA]
    a = Frame({"id": [big + i for i in range(4)], "v": values})
    a["y"] = pd.array([1, 0, None, 1], dtype="Int64")
    b = Frame({"id": [code, uuid.UUID(int=6)], "a_id": [big + 1, None]})
    data = gs.from_tables({"a": a, "b": b}, target="a.y")
    assert set(data.facts()) == {
        ("a_id", str(code), str(big + 1)),
        *[("v", str(big + i), text) for i, text in enumerate(["1.5", "0.1", "3"])],
    }
    assert data.unlabelled()["a"].tolist() == [str(big + 2)]


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_dtype_backends_agree(people, backend):
    people["mentor_id"] = [None, *range(59)]
    converted = people.convert_dtypes(dtype_backend=backend)
    assert gs.read(converted, target="people.ill") == gs.read(people, target="people.ill")


def test_the_callers_frames_are_left_alone(people):
    before = people.copy()
    gs.from_tables({"people": people}, target="ill")
    pd.testing.assert_frame_equal(people, before)


def test_a_written_recipe_can_be_corrected_and_reused(people, tmp_path):
    tables = {"people": people, "friends": Frame({"person_a": [0, 1], "person_b": [1, 2]})}
    recipe = tmp_path / "people.toml"
    data = gs.from_tables(tables, target="people.ill", write_recipe=recipe)
    assert gs.from_tables(tables, recipe=recipe) == data
    recipe.write_text(recipe.read_text().replace('age = "number"', 'age = "category"'))
    assert gs.from_tables(tables, recipe=recipe).domains["age"].kind == "category"


def test_an_override_replaces_the_recipes_key():
    frame = Frame({"id": [1, 2], "code": ["x", "y"], "ill": [0, 1]})
    recipe = {"tables": {"people": {"key": "id", "columns": {"code": "category"}}}}
    data = gs.from_tables({"people": frame}, target="ill", recipe=recipe, columns={"code": "key"})
    assert labels(data) == {"x": False, "y": True}
    assert "code" not in types(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "people.il"}, "Did you mean 'people.ill'"),
        ({"target": "people.id", "keys": {"people": "id"}}, "is a key or a link"),
        ({"columns": {"age": "numbr"}}, "choose from category, number"),
        ({"columns": {"agee": "number"}}, "Did you mean 'people.age'"),
        ({"columns": {"age": "-> peple"}}, "Unknown table 'peple'"),
        ({"columns": ["age"]}, "takes a dict"),
        ({"columns": {"age": "flag"}}, "row 0: age is .* neither yes nor no"),
        ({"keys": {"people": "ill"}}, "row 2: ill 'True' is also the key of a different row"),
        ({"as_of": "soon"}, "Cannot tell which date 'soon' is"),
        ({"recipe": {"format_version": 99}}, "Upgrade graphstack"),
    ],
)
def test_mistakes_name_their_cause(people, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.from_tables({"people": people}, **options)


CELLS = st.sampled_from([None, 0, 1, 2, 2.5, "a", "b", "", "NA", "007", "2020-01-02", True, "1,5"])
HEADINGS = st.sampled_from(["id", "a_id", "b_id", "source", "target", "date", "parent", "name"])


@st.composite
def frames(draw):
    size = draw(st.integers(0, 5))
    column = st.lists(CELLS, min_size=size, max_size=size) | st.just(list(range(size)))
    return Frame(draw(st.dictionaries(HEADINGS, column, max_size=4)))


@given(frames(), frames(), st.sampled_from([None, "2020-06-01"]))
def test_any_tables_give_a_message_or_a_dataset_that_its_recipe_repeats(
    tmp_path_factory, a, b, as_of
):
    tables = {"a": a.assign(y=np.arange(len(a)) % 2), "b": b}
    recipe = tmp_path_factory.getbasetemp() / "any.toml"
    try:
        data = gs.from_tables(tables, target="a.y", as_of=as_of, write_recipe=recipe)
    except gs.GraphstackError:
        return
    assert gs.check(data).examples <= len(a)
    assert gs.from_tables(tables, recipe=recipe) == data


@pytest.mark.parametrize(
    ("table", "ends"),
    [
        ("friends", ("person_id", "friend_id")),
        ("friends", ("person", "friend")),
        ("followers", ("person_id", "follower_id")),
        ("contacts", ("person_id", "contact_id")),
        ("knows", ("person_id", "knows_id")),
    ],
)
@pytest.mark.parametrize("spell", [int, "p{}".format])
def test_an_end_may_be_named_after_its_table(people, random, table, ends, spell):
    edges = Frame(random.integers(0, 60, (150, 2)), columns=ends).drop_duplicates().map(spell)
    people["id"] = people["id"].map(spell)
    data = gs.from_tables({"people": people, table: edges}, target="ill")
    assert types(data) == {"age": ("people", "age"), table: ("people", "people")}


def test_friends_that_happen_not_to_repeat_are_not_a_key(people):
    friends = Frame({"person_id": [1, 1, 2], "friend_id": [2, 3, 4]})
    data = gs.from_tables({"people": people, "friends": friends}, target="ill")
    assert ("friends", "1", "3") in data.facts()


def test_numbers_within_a_group_are_not_links(people):
    visits = Frame(
        [(p, n) for p in range(60) for n in range(55)], columns=["person_id", "visit_id"]
    )
    data = gs.from_tables({"people": people, "visits": visits}, target="ill")
    assert gs.check(data).types["visits"] == len(visits)


@pytest.mark.parametrize("ends", [("target", "source"), ("person2", "person1"), ("to", "from")])
def test_an_edge_starts_where_its_headings_say(people, ends):
    edges = Frame([(1, 2), (1, 3)], columns=ends)
    data = gs.from_tables({"people": people, "knows": edges}, target="ill")
    assert ("knows", "3", "1") in data.facts()


@pytest.mark.parametrize("index", [range(4), [*"wxyz"], [40, 10, 30, 20]])
def test_an_unnamed_index_that_is_pointed_at_is_the_key(index, tmp_path):
    people = Frame({"age": [9, 7, 7, 8], "ill": [0, 1, 1, 0]}, index=index)
    tables = {"people": people, "friends": Frame({"a": index[:2], "b": index[2:]})}
    data = gs.from_tables(tables, target="ill", write_recipe=tmp_path / "r.toml")
    assert ("friends", str(index[1]), str(index[3])) in data.facts()
    assert gs.from_tables(tables, recipe=tmp_path / "r.toml") == data


def test_a_dangling_key_names_the_key_that_it_nearly_is():
    tables = {"c": Frame({"id": ["007", "10"], "y": [0, 1]}), "o": Frame({"c_id": ["7", "10"]})}
    assert "the key is spelled '007'" in gs.from_tables(tables, target="y").warnings[0]


@pytest.mark.parametrize("is_labelled", [False, True])
def test_train_and_test_tables_are_one_table(people, is_labelled, tmp_path):
    test = people[40:] if is_labelled else people[40:].drop(columns="ill")
    tables = {"train": people[:40], "test": test}
    for name, frame in tables.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    data = gs.from_tables(tables, target="train.ill")
    held = data.examples("test")[0] if is_labelled else data.unlabelled()
    assert sorted(map(int, held["train"])) == list(range(40, 60))
    assert ("age", "59", str(people["age"][59])) in data.facts()
    assert gs.read(tmp_path, target="train.ill", write_recipe=tmp_path / "saved.toml") == data
    assert gs.read(tmp_path / "saved.toml") == data


def test_train_and_test_tables_that_share_ids_stay_apart(people):
    data = gs.from_tables({"train": people, "test": people.drop(columns="ill")}, target="train.ill")
    assert len(data.entities["train"]) == 60


def test_text_may_point_at_a_column_that_is_not_the_key(people):
    people["email"] = [f"u{n}@example.org" for n in range(60)]
    mails = Frame({"sender": [*people["email"]] * 2, "recipient": [*people["email"][::-1]] * 2})
    data = gs.from_tables({"people": people, "mails": mails}, target="people.ill")
    assert ("mails", "0", "59") in data.facts()


def test_keys_with_their_tables_initials(people, random):
    orders = Frame({"o_orderkey": range(200), "o_custkey": random.integers(60, size=200)})
    tables = {"customer": people.rename(columns={"id": "c_custkey"}), "orders": orders}
    assert types(gs.from_tables(tables, target="ill"))["o_custkey"] == ("orders", "customer")


def test_a_repeated_key_suggests_the_column_that_completes_it():
    firms = Frame({"id": [1, 1, 2, 2], "year": [2020, 2021] * 2, "fails": [0, 1, 0, 0]})
    with pytest.raises(gs.GraphstackError, match=r'id=key" --column "firms\.year=key'):
        gs.from_tables({"firms": firms}, target="fails")


def test_embeddings_have_no_mode_and_six_digit_dates_read(people, random):
    people["vector"], people["date"] = list(random.random((60, 4))), [930131, 971205] * 30
    data = gs.from_tables({"people": people}, target="ill")
    assert "vector" not in {mode.name for mode in data.modes}
    assert ("date", "0", "1993-01-31") in data.facts()
