"""What a sample allows a rule to compute is what the whole database gives."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.data.outcomes import with_outcomes
from graphstack.data.reading import reading_of
from graphstack.engine.past.past import Past
from graphstack.formats.databases import pilot, sample
from graphstack.formats.databases.schema import quoted
from graphstack.formats.source import read_for_model
from graphstack.logic.rules import literals
from graphstack.models.boosting.search.windows import Offers

UNTIMED = {"target": "customers.churned", "as_of": "2024-09-01"}
TIMED = {
    "labels": {"target": "labels.left", "horizon": "28d"},
    "events": {"target": "orders.late", "at": "orders.placed_at", "horizon": "3d"},
    "question": {"target": "customers: count(orders) = 0", "horizon": "28d", "every": "56d"},
}


def shop(seed, labels=False):
    """With hubs, links to customers that are not picked, a key of two parts and dangling keys."""
    random = np.random.default_rng(seed)

    def table(size, **links):
        columns = {n: random.integers(1, top + 1, size) for n, top in links.items()}
        return pd.DataFrame({"id": range(1, size + 1), **columns, "size": random.random(size)})

    def dates(size):
        return pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(330, size=size), "D")

    tables = {
        "regions": table(6),
        "customers": table(200, region_id=6, referrer_id=200).assign(
            churned=random.random(200) < 0.4
        ),
        "products": table(150, brand_id=12),
        "product_notes": table(300, product_id=153).drop(columns="id").assign(stars=range(5, 305)),
        "orders": table(900, customer_id=200, store_id=5).assign(placed_at=dates(900)),
        "items": table(1500, order_id=900, product_id=153),
        "transfers": table(400, from_customer_id=200, to_customer_id=200).assign(
            sent_at=dates(400)
        ),
        "likes": table(300, customer_id=200, product_id=150).drop(columns=["id", "size"]),
    }
    tables["orders"]["late"] = random.random(900) < 0.3
    tables["orders"]["channel"] = random.choice(["web", "shop", "phone"], 900)
    tables["items"]["product_id"] = tables["items"]["product_id"].where(random.random(1500) < 0.9)
    if labels:
        times = pd.DataFrame({"date": pd.date_range("2024-04-01", periods=5, freq="42D")})
        tables["labels"] = pd.DataFrame({"customer_id": range(1, 201)}).merge(times, how="cross")
        tables["labels"]["left"] = random.random(1000) < 0.3
    return tables


def stored(tables, path):
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            for name, frame in tables.items():
                frame.to_sql(name, connection, index=False)
        return path
    with duckdb.connect(path) as connection:
        for name, frame in tables.items():
            connection.from_df(frame).create(quoted(name))
    return path


def assert_same_steps(part, whole):
    """From each entity of the sample, each mode leads to the same ids and values."""
    keyless = {"product_notes", "likes"}  # their ids are row numbers

    def steps(data, mode):
        table, found = data.tables[mode.key], defaultdict(Counter)
        types, start = table.predicate.types, mode.marks.index("+")
        for fact in zip(*data._decode(types, table.rows), strict=True):
            found[fact[start]][
                tuple(c for c, t in zip(fact, types, strict=True) if t not in keyless)
            ] += 1
        return types[start], found

    for mode in part.modes:
        (start, ours), (_, theirs) = steps(part, mode), steps(whole, mode)
        for each in part.domains[start].values if start not in keyless else ():
            assert ours[each] == theirs[each], (mode, each)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(pilot, "FIRST_ROWS", 100)
    monkeypatch.setattr(sample, "SMALL", 10)


@pytest.mark.parametrize("seed", range(4))
def test_every_step_that_a_sample_allows_finds_all_its_rows(
    seed, tmp_path, small_limits, monkeypatch
):
    monkeypatch.setattr(sample, "MOST_BESIDE", [0, 10_000][seed // 2])
    path = stored(shop(seed), tmp_path / ["shop.db", "shop.duckdb"][seed % 2])
    part = gs.read(path, sample=20, **UNTIMED)
    whole = read_for_model(path, reading_of(part), as_of=UNTIMED["as_of"])
    assert len(part.examples()[0]) == len(part.entities["customers"]) == 20
    assert len(part.entities["orders"]) < len(whole.entities["orders"]) / 5
    assert_same_steps(part, whole)
    places = {key: each.get("place") for key, each in reading_of(part)["predicates"].items()}
    ways = {(places[mode.key], mode.marks.index("+")) for mode in part.modes}
    assert {
        ("items.order_id", 1),
        ("items.product_id", 0),
        ("transfers.to_customer_id", 1),
        ("customers.region_id", 0),
    } <= ways
    assert (
        not {("items.product_id", 1), ("customers.region_id", 1), ("transfers.to_customer_id", 0)}
        & ways
    )
    assert (("product_notes.product_id", 1) in ways) == (seed > 1)


@pytest.mark.parametrize("task", TIMED)
def test_every_quantity_of_the_past_equals_the_whole_databases(task, tmp_path, small_limits):
    path = stored(shop(0, labels=task == "labels"), tmp_path / "shop.db")
    part = with_outcomes(gs.read(path, sample=100 if task != "question" else 15, **TIMED[task]))
    whole = with_outcomes(read_for_model(path, reading_of(part)))
    (X, y), (every, labels) = part.examples(), whole.examples()
    assert 50 < len(X) < len(every) / 4
    assert X.assign(y=y).merge(every.assign(y=labels)).shape[0] == len(X)
    ours, theirs = (Past(each, part.target.types, each._encode(X)) for each in (part, whole))
    offers = Offers(part, ours, ours.at.max(), 3)
    amounts = [each.amount for each in offers.first() if offers.is_exact(each.amount)]
    for amount in amounts:
        np.testing.assert_allclose(ours.values(amount), theirs.values(amount), atol=1e-9)
    used = {goal.name for each in amounts for goal in literals(getattr(each, "body", ()))}
    assert len(amounts) > 50 and {"to_customer_id", "order_id"} <= used
    assert any(name.startswith("outcomes") for name in used)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "learner"),
    [(UNTIMED, "rdn"), (UNTIMED, "rules"), (UNTIMED, "foil"), (TIMED["events"], "rdn")],
)
def test_a_model_of_a_sample_scores_the_whole_database_alike(options, learner, tmp_path):
    path = stored(shop(1), tmp_path / "shop.duckdb")
    size = 300 if "at" in options else 100
    run = gs.run(path, sample=size, learner=learner, **options)
    part = run.model.data
    whole = gs.load_model(
        run.model.save(tmp_path / "m.json") or tmp_path / "m.json", path, as_of=options.get("as_of")
    )
    X = part.examples()[0][-40:]
    np.testing.assert_allclose(whole.predict_proba(X), run.model.predict_proba(X))
    assert len(whole.data.examples()[0]) > 1.5 * size
    assert len(gs.predict(run, data=path, as_of=options.get("as_of"))) > 1.5 * size


def test_the_same_examples_are_picked_whatever_the_labels_and_the_database(tmp_path):
    tables = shop(0)
    first = gs.read(stored(tables, tmp_path / "a.db"), sample=30, **UNTIMED)
    tables["customers"] = tables["customers"].assign(churned=lambda t: ~t["churned"])[::-1]
    second = gs.read(stored(tables, tmp_path / "b.duckdb"), sample=30, **UNTIMED)
    assert first.examples()[0].equals(second.examples()[0])
    assert "Sample: 30 of the 200 customers" in str(gs.check(first))
    assert gs.read(tmp_path / "a.db", sample=200, **UNTIMED) == gs.read(
        tmp_path / "a.db", **UNTIMED
    )


@pytest.mark.slow
def test_what_needs_the_other_rows_is_refused(tmp_path):
    tables = shop(0)
    tables["customers"]["churned"] = (
        tables["customers"]["referrer_id"].map(tables["customers"].set_index("id")["size"]) > 0.5
    )
    path = stored(tables, tmp_path / "shop.db")
    part, whole = gs.read(path, sample=60, **UNTIMED), gs.read(path, **UNTIMED)
    of_whole = gs.RDNBoostClassifier(whole, n_estimators=1).fit(*whole.examples())
    for attempt in (
        lambda: gs.run(part, templates=["adjacent"]),
        lambda: gs.run(part, learner="markov"),
        lambda: gs.export(part, tmp_path / "out", format="csv"),
        lambda: gs.predict(of_whole, data=part),
    ):
        with pytest.raises(gs.GraphstackError, match=r"is a sample|lacks referrer_id"):
            attempt()


def test_what_cannot_be_sampled_is_refused(tmp_path):
    people = pd.DataFrame({"id": [f"P{n}" for n in range(50)], "ill": [True, False] * 25})
    visits = pd.DataFrame({"person_id": [*people["id"], "p7"], "cost": np.arange(51) / 4})
    path = stored({"people": people, "visits": visits}, tmp_path / "clinic.db")
    for source, options, cause in [
        (
            path,
            {"target": "ill"},
            "visits.person_id spells some keys of people with other capitals",
        ),
        (path, {}, "needs a target"),
        ({"people": people}, {"target": "ill"}, "is for a SQLite, DuckDB or PostgreSQL database"),
    ]:
        with pytest.raises(gs.GraphstackError, match=cause):
            gs.read(source, sample=10, **options)


def test_a_code_that_only_other_rows_have_makes_a_column_a_category(tmp_path):
    places = [*map(str, np.arange(199) % 9 + 1), "DNF"]
    cars = pd.DataFrame({"id": range(200), "place": places, "sold": [True, False] * 100})
    path = stored({"cars": cars}, tmp_path / "cars.duckdb")
    part = gs.read(path, target="sold", sample=20)
    assert part.domains["place"].kind == "category" and "DNF" not in part.domains["place"].values
    assert ("place", "199", "DNF") in read_for_model(path, reading_of(part)).facts()


@pytest.mark.slow
def test_a_stored_sample_is_still_one(graph, cli, tmp_path):
    path = stored(shop(0), tmp_path / "sampled.db")
    flags = ["--target", UNTIMED["target"], "--as-of", UNTIMED["as_of"]]
    assert "Sample: 60 of the 200" in cli("load", str(path), "--sample", "60", *flags).stdout
    assert graph.dataset("sampled") == gs.read(path, sample=60, **UNTIMED)
    with pytest.raises(gs.GraphstackError, match="is a sample"):
        graph.run("sampled", iterations=1)
    run = graph.run("sampled", n_estimators=2)
    assert len(graph.predict(run.id, dataset=path, as_of=UNTIMED["as_of"])) == 200
    again = graph.load(path, sample=80, replace=True, as_of=UNTIMED["as_of"])
    assert len(again.entities["customers"]) == 80


@pytest.mark.slow
@pytest.mark.parametrize("options", [{**UNTIMED, "as_of": "now"}, TIMED["events"]])
def test_the_sql_of_a_samples_model_scores_the_whole_database(options, tmp_path):
    path = stored(shop(2), tmp_path / "shop.duckdb")
    part = gs.read(path, sample=150, **options)
    model = gs.RDNBoostClassifier(part, n_estimators=3).fit(*part.examples())
    whole = read_for_model(path, reading_of(part))
    with duckdb.connect(path, read_only=True) as connection:
        found = connection.sql(model.to_sql(dialect="duckdb")).df()
    assert len(found) == len(whole.entities[part.target.types[0]]) > 150
    expected = model.predict_proba(found.iloc[:, 0].astype(str), data=whole)[:, 1]
    assert np.ptp(expected) > 0.05
    np.testing.assert_allclose(found["probability"], expected, atol=1e-6)


def clinic(ids, links):
    people = pd.DataFrame({"id": ids, "ill": [True, False] * 25})
    return {"people": people, "visits": pd.DataFrame({"person_id": links}).assign(cost=1.5)}


@pytest.mark.parametrize("file", ["clinic.db", "clinic.duckdb"])
@pytest.mark.parametrize(("key", "link"), [("{}", "{}.0"), ("p{}", "p{}\r"), ("É{}", "é{}")])
def test_ids_that_a_whole_read_would_match_are_not_missed(key, link, file, tmp_path):
    ids, links = ([form.format(n) for n in range(1, 51)] for form in (key, link))
    path = stored(clinic(ids, links * 2), tmp_path / file)
    with pytest.raises(gs.GraphstackError, match="would miss rows"):
        gs.read(path, target="ill", sample=10)


@pytest.mark.parametrize("file", ["clinic.db", "clinic.duckdb"])
def test_a_link_that_the_first_rows_lack_is_followed(file, tmp_path, monkeypatch):
    monkeypatch.setattr(pilot, "FIRST_ROWS", 100)
    monkeypatch.setattr(pilot, "FEWEST_ROWS", 10)
    tables = clinic(list(map(str, range(1, 51))), [np.nan] * 100 + [*range(1, 51)] * 2)
    part = gs.read(stored(tables, tmp_path / file), target="ill", sample=10)
    assert len(part.entities["visits"]) == 20
