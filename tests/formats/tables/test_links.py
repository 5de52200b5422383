"""No link is invented, and none that is well named is missed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphstack as gs

Frame = pd.DataFrame
TABLES = ["drivers", "teams", "races", "staff", "companies", "users", "products"]
SINGULAR = {"staff": "staff", "companies": "company"}
SMALL = [
    *["points", "grid", "laps", "rank", "quantity", "age", "stars", "floor", "number", "home"],
    *["away", "x1", "x2", "foo", "team_size", "num_races", "member", "score_a", "score_b", "left"],
]


def links(data):
    """What each column points at; `new` before a type that has no table."""
    return {
        f"{table}.{column}": role.removeprefix("-> ")
        for table, each in data.about["reading"]["tables"].items()
        for column, role in each["recipe"].get("columns", {}).items()
        if role.startswith("->")
    }


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_planted_small_integers(seed):
    random = np.random.default_rng(seed)
    names = random.permutation(TABLES)[: random.integers(2, 6)].tolist()
    spell = [("{}_id", "id"), ("{}_id", "{}_id"), ("{}Id", "{}Id"), ("{}_no", "{}_no")][seed % 4]
    tables, expected = {}, {}
    for place, name in enumerate(names):
        size = int(random.choice([5, 12, 30, 100, 400]))
        columns = {spell[1].format(SINGULAR.get(name, name[:-1])): np.arange(1, size + 1)}
        for parent in (each for each in names[:place] if random.random() < 0.7):
            column = random.choice(["", "", "lead_", "previous_"]) + spell[0].format(
                SINGULAR.get(parent, parent[:-1])
            )
            columns[column] = random.integers(1, random.integers(2, len(tables[parent]) + 2), size)
            expected[f"{name}.{column}"] = parent
        for column in random.permutation(SMALL)[:5].tolist():
            columns[column] = random.integers(
                random.integers(2), random.choice([3, 6, 13, 31, 101]), size
            )
        tables[name] = Frame(columns)
    assert links(gs.from_tables(tables)) == expected


def test_users_with_no_table_do_not_become_films():
    random = np.random.default_rng(0)
    movies = Frame({"movieId": range(1, 1001), "year": random.integers(1950, 2000, 1000)})
    ratings = Frame(
        random.integers(1, [944, 1001, 6], (5000, 3)), columns=["userId", "movieId", "rating"]
    )
    found = links(gs.from_tables({"movies": movies, "ratings": ratings}))
    assert found == {"ratings.userId": "new user", "ratings.movieId": "movies"}


def test_scattered_keys_need_no_name():
    random = np.random.default_rng(0)
    keys = random.choice(10**6, 50, replace=False)
    log = Frame({"id": range(200), "what": random.choice(keys, 200)})
    assert links(gs.from_tables({"parts": Frame({"id": keys}), "log": log})) == {
        "log.what": "parts"
    }


def test_rows_reach_a_key_of_three_parts_whole_or_by_its_id():
    rows = [(c, t, p) for c in "AB" for t in ("spring", "autumn") for p in range(7001, 7031)]
    pupils = Frame(rows, columns=["course", "term", "pupil_id"]).assign(passed=[0, 1, 1] * 40)
    marks = Frame({"id": range(90), "pupil_id": [*range(7001, 7031)] * 3, "mark": [1.5, 2, 3] * 30})
    clicks = pd.concat([pupils.drop(columns="passed")] * 2).assign(seconds=np.arange(240) / 7)
    data = gs.from_tables({"pupil_info": pupils, "marks": marks, "clicks": clicks}, target="passed")
    assert links(data) == {
        "clicks.pupil_id": "pupil_info",
        "marks.pupil_id": "new pupil",
        "pupil_info.pupil_id": "new pupil",
    }


def test_an_id_that_is_spelled_in_two_ways_is_refused():
    tables = {"c": Frame({"id": ["007", "10"]}), "o": Frame({"c_id": ["7", "007", "10"]})}
    with pytest.raises(gs.GraphstackError, match="also spells it otherwise"):
        gs.from_tables(tables)


def test_a_model_reads_new_rows_that_point_at_one_of_its_tables_only():
    recipes = Frame({"id": range(40), "liked": [True, False] * 20})
    comments = Frame({"id": range(40), "on_type": ["Recipe", "Video"] * 20, "on_id": range(40)})
    tables = {"recipes": recipes, "videos": Frame({"id": range(40)}), "comments": comments}
    data = gs.from_tables(tables, target="liked", keep="on_id_recipes")
    model = gs.RDNBoostClassifier(data).fit(*data.examples())
    new = gs.predict(model, data={**tables, "recipes": recipes[["id"]], "comments": comments[::2]})
    assert new["value"].tolist() == [True, False] * 20


def test_repeated_links_are_counted():
    pays = Frame({"from_id": [1, 1, 1, 2], "to_id": [2, 2, 2, 1]})
    data = gs.from_tables({"accounts": Frame({"id": [1, 2]}), "pays": pays})
    assert {("pays_count", "1", "2", "3"), ("pays_count", "2", "1", "1")} <= set(data.facts())


def pointing(**children):
    return {
        f"{child}.{name}id": table
        for child, names in children.items()
        for name in names.split()
        for table in [name if name == "status" else f"{name}s"]
    }


TRUE_KEYS = {
    "f1_dnf": pointing(
        constructor_results="race constructor",
        constructor_standings="race constructor",
        driver_standings="race driver",
        labels="driver",
        qualifying="race driver constructor",
        races="circuit",
        results="race driver constructor status",
        sprint_results="race driver constructor status",
    ),
    "retail_churn": {
        "coupon_redemptions.household_id": "households",
        "coupon_redemptions.campaign_id": "new campaign",
        "labels.household_id": "households",
        "products.manufacturer_id": "new manufacturer",
        "transactions.household_id": "households",
        "transactions.product_id": "products",
        "transactions.basket_id": "new basket",
        "transactions.store_id": "new store",
    },
    "flights_late": {
        "departures.flight_id": "flights",
        "flights.carrier": "airlines",
        "flights.tailnum": "planes",
        "flights.origin": "airports",
        "flights.dest": "airports",
        "weather.origin": "airports",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TRUE_KEYS)
def test_real_databases_have_exactly_their_foreign_keys(shared_data, name):
    assert links(gs.read(shared_data / "timed" / name)) == TRUE_KEYS[name]


def test_a_file_of_links_whose_header_is_a_row_is_refused(tmp_path):
    people, clubs = ["ann", "bob", "cy", "di"], ["chess", "choir", "golf"]
    (tmp_path / "people.csv").write_text("\n".join(["id", *people]))
    (tmp_path / "clubs.csv").write_text("\n".join(["id", *clubs]))
    (tmp_path / "members.csv").write_text("ann,chess\nbob,choir\ncy,choir\nbob,golf\ndi,golf\n")
    with pytest.raises(gs.GraphstackError, match=r"\(ann, chess\) are ids.*members.ann=-> people"):
        gs.read(tmp_path)
    assert len(gs.read(tmp_path, columns={"members.ann": "-> people"}).facts()) == 4
