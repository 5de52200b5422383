"""A model carries how its data was read, and new data is read in the same way."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphstack as gs

FLAGS = [
    ("yes", "no"),
    ("true", "false"),
    ("1", "0"),
    ("Y", "N"),
    ("T", "F"),
    (True, False),
    (1, 0),
]


def fitted(data, **options):
    options = {"n_estimators": 8, "min_samples_leaf": 1, "random_state": 0, **options}
    return gs.RDNBoostClassifier(data, **options).fit(*data.examples())


def scores(table):
    return dict(zip(table.iloc[:, 0], table["probability"], strict=True))


def write(folder, tables):
    Path(folder).mkdir(exist_ok=True)
    for name, frame in tables.items():
        frame.to_csv(Path(folder, f"{name}.csv"), index=False)
    return f"{folder}/"


def shop(seed, count=90):
    """Churn depends on a flag, a code, a list, an amount, the orders and who referred whom."""
    random = np.random.default_rng(seed)
    ids = [f"c{i}" for i in range(count)]
    customers = pd.DataFrame({
        "id": ids,
        "late": random.choice(["yes", "no"], count),
        "zip": random.choice(["01234", "02000", "90210"], count),
        "tags": random.choice(["new|app", "app", "web|app", "web"], count),
        "visits": random.integers(0, 4, count),
        "sex": random.choice(["F", "M"], count),
    })  # fmt: skip
    orders = pd.DataFrame({
        "order_id": [f"o{i}" for i in range(2 * count)],
        "customer_id": random.choice(ids, 2 * count),
        "amount": random.integers(1, 90, 2 * count),
        "late": random.choice(["yes", "no"], 2 * count),
    })  # fmt: skip
    refers = pd.DataFrame(random.choice(ids, (count, 2)), columns=["member", "newcomer"])
    refers = refers[refers.member != refers.newcomer].drop_duplicates()
    risk = (
        (customers.late == "yes") * 2
        + (customers.zip == "01234")
        + customers.tags.str.contains("web")
        + (customers.visits > 0)
        + (customers.sex == "F")
        + customers.id.isin(orders.customer_id[orders.late == "yes"])
        + customers.id.isin(refers.member) * 2
    )
    customers["churned"] = np.where(risk > risk.median(), "yes", "no")
    return {"customers": customers, "orders": orders, "refers": refers}


def around(tables, example, depth):
    """One customer, with the customers within `depth` referrals and all their rows."""
    near, refers = {example}, tables["refers"]
    for _ in range(depth):
        touching = refers[refers.member.isin(near) | refers.newcomer.isin(near)]
        near |= {*touching.member, *touching.newcomer}
    return {
        "customers": tables["customers"][tables["customers"].id.isin(near)],
        "orders": tables["orders"][tables["orders"].customer_id.isin(near)],
        "refers": refers[refers.member.isin(near) & refers.newcomer.isin(near)],
    }


@pytest.fixture(scope="module")
def shops():
    """Models of shops with and without referrals, each with its tables and its scores."""
    found = []
    for seed, has_links in ((0, True), (1, False), (2, False)):
        tables = shop(seed)
        tables["refers"] = tables["refers"].head(999 * has_links)
        used = {name: frame for name, frame in tables.items() if len(frame)}
        model = fitted(gs.from_tables(used, target="customers.churned"), max_depth=3, node_size=1)
        found.append((model, tables, scores(gs.predict(model, all_examples=True))))
    return found


@pytest.mark.slow
@settings(max_examples=40)
@given(st.data())
def test_one_example_in_other_columns_and_spellings_scores_the_same(shops, tmp_path_factory, drawn):
    model, tables, expected = drawn.draw(st.sampled_from(shops))
    example = drawn.draw(st.sampled_from(sorted(expected)))
    new = {}
    for name, frame in around(tables, example, depth=3).items():
        frame = frame.drop(columns="churned", errors="ignore")
        if "late" in frame:
            yes, no = drawn.draw(st.sampled_from(FLAGS))
            frame = frame.assign(late=frame.late.map({"yes": yes, "no": no}))
        new[name] = frame[drawn.draw(st.permutations(list(frame)))]
    source = write(tmp_path_factory.mktemp("new"), new) if drawn.draw(st.booleans()) else new
    assert scores(gs.predict(model, [example], data=source)) == {example: expected[example]}


def test_those_models_test_every_kind_of_column(shops):
    tested = {each.name for model, *_ in shops for each in model.ensemble_.predicates}
    assert tested >= {"customers_late", "orders_late", "zip", "tags", "sex", "visits", "refers"}


@pytest.mark.slow
def test_flags_in_another_spelling(fault, cli, graph):
    fault("new_spelling_scored_as_missing")
    late = pd.read_csv("july/customers.csv").late.tolist()
    assert cli("load", "june", "--target", "customers.churned").status == 0
    assert cli("run", "june", "--trees", "5").status == 0
    printed = cli("predict", "june", "--dataset", "july/", "--json").json["predictions"]
    model = fitted(gs.read("june", target="customers.churned"))
    for table in (
        pd.DataFrame(printed),
        gs.predict(model, data="july/"),
        gs.predict(model, data=gs.read("july")),
    ):
        values = dict(zip(table.iloc[:, 0], table["value"], strict=True))
        assert [values[f"c{i}"] for i in range(40)] == late


@pytest.mark.slow
def test_categories_are_matched_or_refused(fault, cli, graph):
    fault("predict_categories_all_unknown")
    assert cli("load", "old", "--name", "hulls", "--target", "boats.sank").status == 0
    assert cli("run", "hulls", "-K", "0", "--trees", "10").status == 0
    printed = cli("predict", "hulls", "--dataset", "new/", "--json").json["predictions"]
    model = fitted(gs.read("old", target="boats.sank"))
    assert [each["value"] for each in printed][:2] == [True, False]
    assert gs.predict(model, data="new/")["value"].tolist()[:2] == [True, False]
    codes = {"boats": pd.DataFrame({"id": ["n1", "n2"], "hull": ["W", "S"]})}
    refused = cli("predict", "hulls", "--dataset", write("codes", codes))
    assert refused.status == 2
    assert all(each in refused.stderr for each in ("boats.hull", "'W'"))
    with pytest.raises(gs.GraphstackError, match=r"boats\.hull.*'S', 'W'.*'(wood|steel)'"):
        gs.predict(model, data=codes)
    assert len(gs.predict(model, data=codes, columns={"boats.hull": "ignore"})) == 2


@pytest.mark.slow
def test_a_stated_role_holds_for_new_files(fault, cli, graph):
    fault("predict_folder_forgets_load_options")
    options = ["--name", "cargo", "--target", "boats.sank", "--column", "boats.cargo=list"]
    assert cli("load", "old", *options).status == 0
    assert cli("run", "cargo", "-K", "0", "--trees", "10").status == 0
    graph.get_run("cargo").model.save("model.json")
    for model in ("cargo", "model.json"):
        for more in (["new/"], ["dated/"], ["dated/", "--day-first"]):
            printed = cli("predict", model, "--dataset", *more, "--json").json["predictions"]
            assert [each["value"] for each in printed] == [True, False]
    assert gs.predict(gs.load_model("model.json", "new/"))["value"].tolist() == [True, False]

    assert cli("load", "new", "--name", "cargo", "--replace").status == 0
    assert ("cargo", "n1", "ore") in graph.dataset("cargo").facts()
    assert graph.predict("cargo")["value"].tolist() == [True, False]
    graph.load("new", name="cargo", replace=True, columns={"boats.cargo": "category"})
    assert ("cargo", "n1", "ore;salt") in graph.dataset("cargo").facts()


def test_ids_are_matched_by_column_name(fault):
    fault("predict_pair_columns_by_position")
    model = fitted(gs.read(".", target="borrows"))
    pair = pd.DataFrame({"reader_id": [1], "book_id": [12]})
    expected = model.predict_proba([("1", "12")])
    assert expected[0, 1] != model.predict_proba([("12", "1")])[0, 1]
    for X in (pair, pair[["book_id", "reader_id"]]):
        assert (model.predict_proba(X) == expected).all()
        assert gs.predict(model, X)["probability"].tolist() == [expected[0, 1]]
    with pytest.raises(ValueError, match=r"columns a, b.*reader_id, book_id"):
        model.predict_proba(pair.set_axis(["a", "b"], axis=1))


def test_a_recipe_reads_files_with_no_label_column(fault, cli):
    fault("recipe_refuses_files_without_label")
    assert cli("load", "boats.toml", "--from", "new", "--dry-run").status == 0
    assert gs.read("boats.toml", folder="new").unlabelled().iloc[:, 0].tolist() == ["n1", "n2"]


def test_a_test_of_an_unlisted_predicate_is_damage(fault, cli):
    fault("model_file_test_of_unknown_predicate")
    refused = cli("predict", "model.json", "b0", "b1", "--dataset", "old/")
    assert (refused.status, "The saved model is damaged" in refused.stderr) == (2, True)
    with pytest.raises(gs.GraphstackError, match=r"damaged.*leeks"):
        gs.load_model("model.json", gs.read("old"))


def test_what_cannot_be_matched_is_refused_by_name(shops):
    model, tables, _ = shops[0]
    customers, refers = tables["customers"], tables["refers"]
    for change, cause in (
        ({"customers": customers.drop(columns="late")}, r"customers\.late"),
        ({"customers": customers.assign(late="ja")}, "late is 'ja'"),
        ({"customers": customers.drop(columns="id")}, "lacks id"),
        ({"refers": refers.set_axis(["a", "b"], axis=1)}, "lacks member, newcomer"),
        ({"refers": pd.concat([refers, refers.map(str.upper)])}, "Spell the ids alike"),
    ):
        with pytest.raises(gs.GraphstackError, match=cause):
            gs.predict(model, data={**tables, **change})
    with pytest.raises(gs.GraphstackError, match="lacks refers"):
        gs.predict(model, data={name: tables[name] for name in ("customers", "orders")})


def test_other_file_names_headings_and_further_tables(shops, tmp_path):
    model, tables, expected = shops[0]
    new = {f"{name}_july": frame.rename(columns=str.upper) for name, frame in tables.items()}
    new["customers_july"] = new["customers_july"].assign(ZIP=lambda c: c.ZIP.astype(int), NOTE="?")
    new["staff"] = pd.DataFrame({"id": [1, 1], "late": ["a", "b"]})
    assert scores(gs.predict(model, data=write(tmp_path, new))) == expected


def test_a_few_rows_are_read_with_the_earlier_marks_and_dates(tmp_path):
    old = pd.DataFrame({
        "id": range(40),
        "mass": [f"{1 + i % 5}.250,5" for i in range(40)],
        "born": [f"{13 + i % 9}/0{1 + i % 8}/1990" for i in range(40)],
        "big": [i % 5 > 2 or i % 8 > 5 for i in range(40)],
    })  # fmt: skip
    model = fitted(gs.read(write(tmp_path / "old", {"boats": old}), target="boats.big"))
    new = pd.DataFrame({"id": [1, 2, 3], "mass": ["5.250", "1.250", "1.250"]})
    new["born"] = ["01/01/1990", "01/08/1990", "08/01/1990"]
    assert gs.predict(model, data={"boats": new})["value"].tolist() == [True, True, False]
    new = new.assign(mass=["5,250.5", "1,250", "1,250"], born=["01/13/1990", *new.born[:0:-1]])
    assert gs.predict(model, data={"boats": new})["value"].tolist() == [True, True, False]


def test_a_table_of_labels_may_be_absent(tmp_path):
    tables = shop(3)
    tables["labels"] = tables["customers"][["id", "churned"]].rename(columns={"id": "customer_id"})
    tables["customers"] = tables["customers"].drop(columns="churned")
    recipe = tmp_path / "shop.toml"
    data = gs.read(write(tmp_path / "old", tables), target="labels.churned", write_recipe=recipe)
    model, new = fitted(data), write(tmp_path / "new", {k: tables[k] for k in list(tables)[:3]})
    assert scores(gs.predict(model, data=new)) == scores(gs.predict(model, all_examples=True))
    assert len(gs.read(recipe, folder=new).unlabelled()) == len(tables["customers"])


def test_a_stack_scores_new_tables_as_it_does_its_own(tmp_path):
    tables = shop(4)
    tables["customers"].loc[60:, "churned"] = None
    data = gs.from_tables(tables, target="customers.churned")
    base = gs.RDNBoostClassifier(data, n_estimators=4, random_state=0)
    model = gs.StackedClassifier(base, iterations=1, folds=3, random_state=0).fit(*data.examples())
    model.save(tmp_path / "model.json")
    new = {name: frame[frame.columns[::-1]] for name, frame in tables.items()}
    new["customers"] = new["customers"].assign(sex=lambda each: each.sex.str.lower())
    expected = scores(gs.predict(model))
    assert scores(gs.predict(model, data=new)) == expected
    assert scores(gs.predict(gs.load_model(tmp_path / "model.json", new))) == expected


def test_a_model_file_names_no_example(tmp_path):
    tables = shop(5)
    del tables["refers"]
    chosen = tables["customers"].id[:70].tolist()
    recipe = {"tables": {"customers": {"keep": {"id": chosen}}}}
    recipe["tables"]["orders"] = {"keep": {"customer_id": chosen}}
    fitted(gs.from_tables(tables, target="customers.churned", recipe=recipe)).save(tmp_path / "m")
    text = (tmp_path / "m").read_text()
    assert json.loads(text)["ensemble"]["reading"]["label"] == ["customers", "churned"]
    assert not [each for each in chosen if f'"{each}"' in text]


def test_one_node_of_a_graph_is_read_as_the_graph_was():
    random, graph = np.random.default_rng(0), nx.Graph()
    for node in range(80):
        smokes, code, age = bool(random.integers(2)), random.choice(["7", "x"]), random.integers(9)
        ill = smokes + (code == "7") + (age > 4) > 1
        graph.add_node(node, smokes=smokes, code=str(code), age=int(age), ill=bool(ill))
    model = fitted(gs.read(graph, target="ill"))
    expected = scores(gs.predict(model, all_examples=True))
    for node in range(12):
        one, values = nx.Graph(), graph.nodes[node]
        one.add_node(node, smokes=int(values["smokes"]), code=values["code"], age=values["age"])
        assert scores(gs.predict(model, data=one)) == {str(node): expected[str(node)]}
    for _, values in graph.nodes(data=True):
        del values["code"]
    with pytest.raises(gs.GraphstackError, match="lacks code"):
        gs.predict(model, data=graph)


def test_new_fact_files_need_no_modes_or_examples(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    people = [(f"p{i}", "7" if i % 2 else "x", i % 3 == 0) for i in range(30)]
    files = {
        old / "x_facts.txt": [f"code({p}, {c}). " + f"smokes({p})." * s for p, c, s in people],
        old / "x_pos.txt": [f"ill({p})." for p, c, s in people if s or c == "7"],
        old / "x_neg.txt": [f"ill({p})." for p, c, s in people if not s and c != "7"],
        new / "x_facts.txt": ["code(p1, 7)."],
    }
    for path, lines in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(lines))
    model = fitted(gs.read(old))
    assert scores(gs.predict(model, data=new)) == scores(gs.predict(model, ["p1"]))


def test_the_cypher_of_a_model_file_has_the_spellings_of_its_new_data(empty_graph, tmp_path):
    boats = pd.DataFrame({"id": range(40), "hull": ["wood", "steel"] * 20, "sank": [1, 0] * 20})
    fitted(gs.from_tables({"boats": boats}, target="boats.sank")).save(file := tmp_path / "m.json")
    new = gs.from_tables({"boats": boats.assign(hull=boats.hull.str.upper())}, target="boats.sank")
    empty_graph.load(new)
    scored = empty_graph.query(gs.load_model(file, new).to_cypher(graph=empty_graph))
    assert sorted(scored["value"]) == [False] * 20 + [True] * 20
