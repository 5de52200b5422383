"""Free text is read as words."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sql_engines import FAILURES, Database, difference

import graphstack as gs
from graphstack.data.reading import reading_of
from graphstack.formats.tables import prose

WORDS = ["order", "late", "parcel", "please", "help", "screen", "login", "broken", "thanks", "café"]
FIRST, LAST = ["Zelda", "Igor", "Bill", "Noor"], ["Quist", "Okafor", "Lund", "Baptiste", "Wu"]


def sentences(random, count, words=WORDS):
    return [" ".join(random.choice(words, 6)) for _ in range(count)]


def tickets(count=200, seed=0, words=WORDS):
    random = np.random.default_rng(seed)
    urgent = random.random(count) < 0.4
    ends = np.where(urgent, random.choice([" REFUND!", ", (refund)"], count), " refunds no_refund")
    titles = np.char.add(sentences(random, count, words), ends)
    return pd.DataFrame({"id": range(count), "title": titles, "urgent": urgent})


def vocabulary(data, key="title/2"):
    return reading_of(data)["predicates"][key]["vocabulary"].split()


def learned(data):
    return gs.RDNBoostClassifier(data, n_estimators=3).fit(*data.examples())


@pytest.fixture(scope="module")
def model():
    table = tickets()
    table["title"] = table["title"].str.replace(" refunds", "")
    return learned(gs.from_tables({"tickets": table}, target="urgent"))


def test_a_rule_says_that_the_title_mentions_a_word(model):
    assert "its title mentions refund" in str(gs.rules(model))
    assert "its title mentions refund" in str(gs.explain(model, "1"))


def test_next_months_rows_are_read_by_the_models_vocabulary(model, tmp_path):
    new = tickets(4, seed=3, words=["unheard", "novel"])
    model.save(tmp_path / "model.json")
    tables = {"tickets": new.drop(columns="urgent")}
    found = gs.predict(gs.load_model(tmp_path / "model.json", tables))
    assert new["urgent"].nunique() == 2
    assert (found.sort_values("tickets")["probability"] > 0.5).tolist() == new["urgent"].tolist()


def test_a_dataset_whose_own_vocabulary_lacks_a_tested_word_is_refused(model):
    new = tickets(60, seed=1)
    new = new[~new["urgent"] | (new["urgent"].cumsum() <= 2)]
    with pytest.raises(gs.GraphstackError, match="another vocabulary, which differs in refund"):
        gs.predict(model, data=gs.from_tables({"tickets": new}, target="urgent"))


def test_the_vocabulary_is_capped_ignores_labels_and_is_kept_in_a_recipe(monkeypatch, tmp_path):
    monkeypatch.setattr(prose, "MOST_WORDS", 5)
    table, recipe = tickets(), tmp_path / "r.toml"
    data = gs.from_tables({"tickets": table}, target="urgent", write_recipe=recipe)
    shuffled = table.assign(urgent=np.random.default_rng(1).permutation(table["urgent"]))
    assert len(vocabulary(data)) == 5
    assert vocabulary(gs.from_tables({"tickets": shuffled}, target="urgent")) == vocabulary(data)
    later = gs.from_tables({"tickets": tickets(words=["unheard", "late"])}, recipe=recipe)
    assert vocabulary(later) == vocabulary(data)


def test_names_addresses_and_codes_stay_out():
    table, random = tickets(), np.random.default_rng(1)
    first, last = random.choice(FIRST, 200), random.choice(LAST, 200)
    table["name"] = [
        f"{a} van der {b} {n}" for n, (a, b) in enumerate(zip(first, last, strict=True))
    ]
    table["wohnort"] = [f"{n} Long Mill Road, Upper Town" for n in range(200)]
    table["email"] = [f"user{n}@example.org" for n in range(200)]
    table["title"] += [f" {a} owes a bill, jo@example.org https://shop.test/x AB12" for a in first]
    data = gs.from_tables({"tickets": table}, target="urgent")
    assert set(data.tables) == {"title/2"}
    assert set(vocabulary(data)) == {*WORDS, "refund", "refunds", "owes", "bill"}


@pytest.mark.parametrize("blank", [0, 60])
def test_a_text_that_spells_out_the_label_is_left_out(blank):
    random = np.random.default_rng(0)
    churned = random.random(300) < 0.3
    told = churned & (random.random(300) < 0.6) & (np.arange(300) >= blank)
    notes = np.char.add(sentences(random, 300), np.where(told, " has churned", ""))
    table = pd.DataFrame({"id": range(300), "notes": notes, "churn": churned, "age": range(9, 309)})
    table["churn"] = table["churn"].astype(object).where(table["id"] >= blank)
    assert "notes/2" not in gs.from_tables({"people": table}, target="churn").tables
    assert "notes/2" in gs.from_tables({"people": table}, target="churn", keep="notes").tables


def history(late_word):
    random = np.random.default_rng(0)
    days = random.integers(360, size=2500)
    calls = pd.DataFrame({"customer_id": random.integers(100, size=2500)})
    calls["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    angry = random.random(2500) < 0.2
    calls["message"] = np.char.add(sentences(random, 2500), np.where(angry, " cancel", " fine"))
    calls.loc[days > 300, "message"] += f" {late_word}"
    labels = pd.merge(
        pd.DataFrame({"customer_id": range(100)}),
        pd.DataFrame({"date": pd.date_range("2024-02-01", periods=10, freq="30D")}),
        how="cross",
    )
    pairs = labels.reset_index().merge(calls[angry], on="customer_id")
    recent = pairs[(pairs["date_x"] - pairs["date_y"]).dt.days.between(1, 28)]
    labels["left"] = labels.index.isin(recent["index"])
    return {"customers": pd.DataFrame({"id": range(100)}), "calls": calls, "labels": labels}


def test_later_rows_do_not_shape_the_vocabulary():
    tables = history("outage")
    timed = gs.from_tables(tables, target="left", horizon="28d")
    tables["customers"]["left"] = tables.pop("labels")["left"][:100]
    cut = gs.from_tables(tables, target="left", as_of="2024-10-01")
    for data in (timed, cut):
        assert set(vocabulary(data, "message/2")) == {*WORDS, "cancel", "fine"}


@pytest.mark.slow
def test_words_of_earlier_rows_are_found_in_their_window():
    data = gs.from_tables(history("outage"), target="left", horizon="28d")
    model, (X, y) = learned(data), data.examples()
    assert (model.predict(X) == y).all()
    assert "whose message mentions cancel" in str(gs.rules(model))


def test_a_graphs_text_is_read_as_a_tables_is():
    table, graph = tickets(), nx.Graph()
    graph.add_nodes_from(table.set_index("id").to_dict("index").items())
    data = gs.read(graph, target="urgent")
    assert set(data.facts()) == set(gs.from_tables({"tickets": table}, target="urgent").facts())


@pytest.mark.slow
def test_cypher_cuts_the_words_of_the_users_own_nodes_alike(empty_graph):
    table = tickets(60)
    table["title"] = (
        table["title"].str.replace(" REFUND!", "\nÉTE\u0301!").str.replace("refund", "été")
    )
    create = "UNWIND $rows AS row CREATE (t:Ticket) SET t = row"
    empty_graph.query(create, rows=table.to_dict("records"))
    data = empty_graph.load(from_graph=True, name="tickets", target="Ticket.urgent", key="id")
    model = learned(data)
    for own in (True, False):
        found = empty_graph.query(model.to_cypher(own_graph=own, graph=empty_graph))
        expected = model.predict_proba(found.iloc[:, 0])[:, 1]
        assert len(found) == 60 and np.ptp(expected) > 0.2
        np.testing.assert_allclose(found["probability"], expected)


@pytest.mark.parametrize(
    "form",
    [
        "{text}, spoke to {first} {last} about it",
        "{first} called. {text}",
        "{first} {last} has {text}",
        "{text}.\nRegards,\n{first}",
        "{text}. Thanks! - {first}",
        "{text}. Agent: {first}.",
        "{text} for Mr. {upper} today",
        "{first}'s {text}",
    ],
)
def test_a_name_that_only_the_texts_have_stays_out(form):
    table, random = tickets(), np.random.default_rng(1)
    people = zip(table["title"], random.choice(FIRST, 200), random.choice(LAST, 200), strict=True)
    table["title"] = [form.format(text=t, first=a, last=b, upper=b.upper()) for t, a, b in people]
    table.loc[0, "title"] += " zelda"
    found = set(vocabulary(gs.from_tables({"tickets": table}, target="urgent")))
    assert found >= {*WORDS, "refund"} and not found & {each.lower() for each in FIRST + LAST}


@pytest.mark.parametrize(
    "form",
    [
        "{text}, spoke to {rare} {last} about it",
        "{rare} called. {text}",
        "{text}.\nregards,\n{rare}",
        "{text} for mr {last} today",
        "{text} {common} {last} {text}",
    ],
)
def test_a_name_stays_out_in_any_case(form):
    random, rare, common = np.random.default_rng(1), ["zelda", "noor"], ["maria", "john"]
    last = [each.lower() for each in LAST]
    names = {"rare": rare, "common": common, "last": last}
    texts = [
        form.format(text=text, **{key: random.choice(each) for key, each in names.items()})
        + ("" if "regards" in form else ". customer called, spoke to billing")
        for text in sentences(random, 60)
    ]
    for case in (str.lower, str.upper, str.title):
        found = set(prose.vocabulary(list(map(case, texts))).split())
        assert found >= {*WORDS} and not found & {*rare, *common, *last}
        assert "regards" in form or found >= {"customer", "billing"}


def test_a_person_of_the_tables_stays_out_in_lower_case_and_a_product_does_not():
    table, random = tickets(), np.random.default_rng(1)
    table["title"] = [f"{each} {random.choice(LAST).lower()}" for each in table["title"]]
    surnames = [f"{LAST[n % 5]}" for n in range(199)] + ["Late"]
    people = pd.DataFrame({"id": range(200), "name": [f"{s} K{n}" for n, s in enumerate(surnames)]})
    goods = pd.DataFrame({"id": [0, 1], "name": ["Screen", "Parcel"]})
    table["customer_id"], table["product_id"] = range(200), np.arange(200) % 2
    tables = {"tickets": table, "customers": people, "products": goods}
    found = vocabulary(gs.from_tables(tables, target="urgent"))
    assert set(found) == {*WORDS, "refund", "refunds"}


@pytest.mark.parametrize(
    "form",
    [
        "Refund for {}",
        "{}. Refund!",
        "Subject: Refund of {}",
        "Order 12 - Refund of {}",
        "Late Parcel and Refund",
        "{} bitte eine Refund",
    ],
)
def test_a_capital_alone_makes_no_name(form):
    texts = [form.format(each) for each in sentences(np.random.default_rng(0), 20)]
    assert "refund" in prose.vocabulary(texts).split()


def test_an_accent_that_is_saved_apart_from_its_letter_is_the_same_word():
    table = tickets(words=WORDS[:-1])
    table["title"] = table["title"].str.replace("(?i)refund(?=[!)])", "café", regex=True)
    table["title"] = table["title"].str.replace(" refunds no_refund", "")
    apart = table.assign(title=table["title"].str.replace("é", "e\u0301"))
    data, other = (gs.from_tables({"tickets": each}, target="urgent") for each in (table, apart))
    assert set(other.facts()) == set(data.facts())
    model = learned(data)
    expected = gs.predict(model, all_examples=True)
    assert expected["value"].sum() == table["urgent"].sum()
    assert gs.predict(model, data={"tickets": apart}, all_examples=True).equals(expected)
    for dialect, rows in {"duckdb": apart, "sqlite": table}.items():
        found = Database(dialect).fill({"tickets": rows}).query(model.to_sql(dialect))
        assert difference(found, expected) < 1e-9
    with pytest.raises(FAILURES, match="must join accents"):
        Database("sqlite").fill({"tickets": apart}).query(model.to_sql("sqlite"))
