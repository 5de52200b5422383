"""Typed columns, nested values and times."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import graphstack as gs
from graphstack.data.times import as_years, from_years

Frame = pd.DataFrame
BIG = 2**53 + 1


def facts(folder, **columns):
    parquet.write_table(pa.table({"id": ["a", "b"], **columns}), folder / "t.parquet")
    return set(gs.read(folder, keys={"t": "id"}).facts())


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([[BIG, None], [BIG + 1]]), {("a", str(BIG)), ("b", str(BIG + 1))}),
        (pa.array([BIG, BIG - 1]), {("a", str(BIG)), ("b", str(BIG - 1))}),
        (pa.array(["x", None], pa.string_view()), {("a", "x")}),
        (pa.array([0.1, np.inf], pa.float32()), {("a", "0.1")}),
        (pa.array([2**31 - 1, 0], pa.date32()), {("b", "1970-01-01")}),
        (pa.array([2**63 - 1, 0], pa.timestamp("ns")), {("b", "1970-01-01")}),
        (
            pa.array([3600, None], pa.timestamp("s", "US/Pacific-New")),
            {("a", "1970-01-01T01:00:00")},
        ),
        (pa.array([Decimal("1.10"), None]), {("a", "1.1")}),
        (pa.array([43_200, None], pa.duration("s")), {("a", "0.5")}),
    ],
    ids=range(9),
)
def test_a_value_keeps_its_meaning(tmp_path, array, expected):
    assert {fact[1:] for fact in facts(tmp_path, v=array)} == expected


def test_a_map_keeps_its_pairs(tmp_path):
    maps = pa.array([[("x", 1.5), ("y", 2)], [("x", 2)]], pa.map_(pa.string(), pa.float64()))
    assert facts(tmp_path, m=maps) == {
        ("t_m", "a", "x", "1.5"),
        ("t_m", "a", "y", "2"),
        ("t_m", "b", "x", "2"),
    }


def test_records_in_a_list_stay_apart():
    lines = [[{"sku": "x", "n": 2, "gift": True}, {"sku": "y", "n": 3, "gift": False}], None]
    data = gs.from_tables({"orders": Frame({"id": ["a", "b"], "lines": lines})})
    assert {("orders_row", "1", "a"), ("sku", "1", "y"), ("n", "1", "3")} <= set(data.facts())


def test_decimal_keys_meet_integer_keys(tmp_path):
    parquet.write_table(
        pa.table({"id": [Decimal("1.00"), Decimal("20.00")]}), tmp_path / "shops.pq"
    )
    parquet.write_table(pa.table({"id": [5, 6], "shop_id": [20, 1]}), tmp_path / "sales.pq")
    data = gs.read(tmp_path)
    assert (data.facts(), data.warnings) == ([("shop_id", "5", "20"), ("shop_id", "6", "1")], ())


def test_a_partitioned_folder_is_one_table(tmp_path):
    frame = Frame({"id": range(6), "region": [*"nnssww"], "kilos": np.arange(6) / 2})
    frame.to_parquet(tmp_path / "sales", partition_cols=["region"])
    (tmp_path / "sales" / "_SUCCESS").touch()
    assert gs.read(tmp_path) == gs.read(tmp_path / "sales") == gs.from_tables({"sales": frame})


def test_numbers_are_not_spelled_to_be_read():
    frame = Frame(np.random.default_rng(0).random((50, 2)), columns=["x", "z"]).assign(
        y=[0, 1] * 25
    )
    data = gs.read(frame, target="y")
    assert "values" not in vars(data.domains["x"])
    assert data.domains["x"].numbers.tolist() == sorted(frame["x"])


@pytest.mark.parametrize(
    ("text", "days"),
    [("06:00:00", 0.25), ("1 days 12:00:00", 1.5), ("-1 days +18:00:00", -0.25), ("PT36H", 1.5)],
)
def test_durations(text, days):
    data = gs.read(Frame({"id": [1, 2], "waited": [text, "00:00:00"]}))
    assert ("waited", "1", str(days)) in data.facts()


def test_a_recipe_states_a_format():
    tables, recipe = (
        {"t": Frame({"id": [1, 2], "on": [10394, 311299]})},
        {"tables": {"t": {"formats": {"on": "%d%m%y"}}}},
    )
    assert gs.from_tables(tables, recipe=recipe).facts() == [
        ("on", "1", "1994-03-01"),
        ("on", "2", "1999-12-31"),
    ]
    with pytest.raises(
        gs.GraphstackError, match="row 0: on is '13', which is no date in the format"
    ):
        gs.from_tables({"t": Frame({"id": [1], "on": [13]})}, recipe=recipe)


def test_several_classes_against_the_rest():
    loans = Frame({"id": range(5), "status": ["A", "B", "C", "D", "B,C"]})
    data = gs.read(loans, target="status=d, B")
    assert (data.target.name, data.examples()[1].tolist()) == ("status=B,D", [0, 1, 0, 1, 0])
    assert data.with_target("status=B,C").examples()[1].tolist() == [0, 0, 0, 0, 1]


@pytest.fixture(scope="module")
def members():
    joined = pd.date_range("2019-01-01", periods=80, freq="11D")
    frame = Frame({"id": range(80), "joined": joined, "left": joined >= datetime(2020, 3, 1)})
    return frame, gs.from_tables({"members": frame}, target="left")


def test_times_are_seconds_and_rules_say_them_as_dates(members):
    data = members[1]
    assert data.domains["joined"].is_time
    assert data.domains["joined"].numbers[0] == (date(2019, 1, 1) - date(1970, 1, 1)).days * 86_400
    model = gs.RDNBoostClassifier(data, n_estimators=2).fit(*data.examples())
    assert " 2020-0" in str(model.rules())


@pytest.mark.parametrize("format", ["csv", "boostsrl"])
def test_times_survive_an_export(members, tmp_path, format):
    again = gs.read(gs.export(members[1], tmp_path, format=format))
    assert set(again.facts()) == set(members[1].facts())


def test_times_survive_neo4j(members, graph):
    data = gs.read(members[1], name="timed_members")
    graph.load(data, replace=True)
    assert graph.dataset("timed_members") == data


def test_a_model_that_learned_years_scores_times(members, tmp_path):
    frame, data = members
    years = as_years(data.domains["joined"].numbers)
    assert (from_years(years) == data.domains["joined"].numbers).all()
    old = gs.from_tables({"members": frame.assign(joined=years)}, target="left")
    old = old._sharing_facts(about={})  # as in format 1, which has no reading
    X, y = old.examples()
    for learned, scored in ((old, data), (data, old)):
        model = gs.RDNBoostClassifier(learned, n_estimators=5).fit(X, y)
        assert (model.predict(X, data=scored) == y).all()
        assert np.allclose(model.predict_proba(X, data=scored), model.predict_proba(X))
        model.save(tmp_path / "model.json")
        loaded = gs.load_model(tmp_path / "model.json", data=scored)
        assert str(loaded.explain("3")).count("+") == str(model.explain("3")).count("+")
        with pytest.raises(gs.GraphstackError, match="Use predict"):
            loaded.to_cypher()


@pytest.mark.parametrize(
    ("texts", "is_file", "count"),
    [
        (["3.1", "3.9", "3.10", "3.11"], True, 4),
        (["250", "250.0", "401.9", "428"], False, 4),
        (["9.9", "9.90", "250", "250.0", "12.5"], True, 3),
    ],
)
def test_texts_that_are_one_number_stay_apart_unless_they_are_amounts(
    texts, is_file, count, tmp_path
):
    table = Frame({"id": range(40), "x": np.resize(texts, 40)})
    table.to_csv(tmp_path / "t.csv", index=False)
    data = gs.read(tmp_path) if is_file else gs.from_tables({"t": table})
    assert len({fact[2] for fact in data.facts()}) == count


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    rows = [["id", "region", "q1", "q2"], ["a", "north", 5, 6], ["b", None, 7], ["c", "west", 8, 9]]
    for row in [["Sales by shop"], *rows]:
        book.active.append(row)
    for cells in ("A1:D1", "B3:B4", "C4:D4"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "shops.xlsx")
    found = gs.read(tmp_path, keys={"shops": "id"}).facts()
    assert sorted(value for _, shop, value in found if shop == "b") == ["7", "7", "north"]
