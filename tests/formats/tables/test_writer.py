import csv

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate

ODD = [
    *["two words", " padded ", "it's", 'say "hi"', "`tick`", "back\\slash", "line\r\nbreak"],
    *["Ünï 字", "007", "1e3", "1.0", "=1+1", "'=1", "a;=b", "Total", "UPPER", "*", "a.b", "../up"],
    *["'}) DETACH DELETE n //", str(2**70)],
]


def examples(data):
    X, y = data.examples()
    return {(*ids, label) for ids, label in zip(X.to_numpy().tolist(), y.tolist(), strict=True)}


def round_trip(data, folder):
    back = gs.read(gs.export(data, folder, format="csv"))
    assert set(back.facts()) == set(data.facts())
    assert (back.target, examples(back)) == (data.target, examples(data))
    assert back.unlabelled().equals(data.unlabelled())
    return back


def test_one_table_for_a_type_and_one_for_a_link(tmp_path):
    people = pd.DataFrame({"id": [*"abc"], "age": [3, None, 5], "pet": ["cat", "dog", None]})
    friends = pd.DataFrame({"source": ["a"], "target": ["b"]})
    data = gs.from_tables({"people": people, "friends": friends}, target="pet=cat")
    assert round_trip(data, tmp_path) == data
    assert (tmp_path / "people.csv").read_text() == "id,age,pet\na,3,cat\nb,,dog\nc,5,\n"
    assert (tmp_path / "friends.csv").read_text() == "people,people2\na,b\n"


@settings(max_examples=25)
@given(st.permutations(ODD), st.sampled_from([1, 2]))
def test_odd_names_survive_and_cannot_run(tmp_path_factory, odd, arity):
    entity, value, link, attribute, several, target = odd[:6]
    builder = DatasetBuilder("odd")
    builder.declare_type(value, "category")
    builder.add_facts(Predicate(link, (entity,)), [odd[:3]])
    builder.add_facts(Predicate(link, (entity, value, entity)), [odd, ODD, odd[::-1]])
    builder.add_facts(Predicate(attribute, (entity, value)), [ODD, odd])
    builder.add_facts(Predicate(several, (entity, value)), [[odd[0]] * len(odd), odd])
    builder.add_labels(Predicate(target, (entity,) * arity), "classes", [odd[1:]] * arity, ODD[1:])
    folder = tmp_path_factory.mktemp("odd")
    round_trip(builder.build(), folder)
    for path in folder.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]


def test_odd_names_survive_from_dataframes_through_neo4j_and_fact_files(graph, tmp_path):
    people = pd.DataFrame({"id": ODD, "ill": [i % 2 == 0 for i in range(len(ODD))]})
    people = people.assign(**dict.fromkeys(ODD[:8], ODD[::-1]))
    data = gs.from_tables({"odd `people`": people}, target="ill", name="odd tables")
    assert (ODD[6], ODD[0], ODD[-1]) in data.facts()
    graph.load(data)
    assert gs.read(gs.export(graph.dataset("odd tables"), tmp_path)) == data


@pytest.mark.parametrize("name", ["uwcse", "mutagenesis"])
def test_public_datasets(shared_data, tmp_path, name):
    round_trip(gs.read(name), tmp_path)


def test_each_world_gets_a_folder(shared_data, tmp_path):
    data = gs.read(shared_data / "srlearn" / "webkb")
    gs.export(data, tmp_path, format="csv")
    for world in data.worlds:
        assert set(gs.read(tmp_path / world).facts()) == set(data.facts(world=world))


def test_a_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "people.csv").write_text("id,ill\n1,yes\n2,no\n")
    with pytest.raises(gs.GraphstackError, match="did not write"):
        gs.export(gs.read(tmp_path, target="ill"), tmp_path, format="csv")
    assert [path.name for path in tmp_path.iterdir()] == ["people.csv"]
