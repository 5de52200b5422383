"""New data is scored as if written like the training data, or is refused by name."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphstack as gs

COUNT = 120
NUMBERS = np.random.default_rng(0).integers(1, 99, COUNT)
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * NUMBERS, "D")
HIGH = NUMBERS > 50


def fitted(data):
    return gs.RDNBoostClassifier(data, n_estimators=5, random_state=0).fit(*data.examples())


def table(cells, **more):
    return {"t": pd.DataFrame({"id": range(len(cells)), "x": cells, **more})}


def model_of(cells):
    return fitted(gs.from_tables(table(cells, y=HIGH), target="t.y"))


def values(model, data, **how):
    found = gs.predict(model, data=data, **how)
    ids = found.iloc[:, 0].str.lstrip("p").astype(int)
    return found["value"].to_numpy()[np.argsort(ids.to_numpy())].tolist()


def written(form):
    return [form.format(each) for each in NUMBERS]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (written("{}%"), written("{}"), r"t\.x.*plain numbers.*%"),
        (written("{}"), written("{}%"), r"t\.x.*%.*plain numbers"),
        (written("{}%"), [*written("{}%")[1:], "7"], "written in % and plain numbers"),
        (written("${}"), [*written("${}")[1:], "¥700"], r"written in \$ and ¥"),
        (written("{}"), [*written("${}")[1:], "¥700"], r"written in \$ and ¥"),
        (written("${}"), written("{} EUR"), r"t\.x.*€.*\$"),
        (DAYS.strftime("%F"), DAYS.strftime("%y-%m-%d"), "x is '2.*year came first"),
        (DAYS, DAYS.strftime("%y/%m/%d"), "x is '2.*year came first"),
        (NUMBERS, [None] * COUNT, r"t\.x.*empty in 120 of 120"),
        (NUMBERS, ["NULL"] * 10, r"t\.x.*empty in 10 of 10"),
        (NUMBERS, [7] + [None] * 99, r"t\.x.*empty in 99 of 100"),
        (np.where(HIGH, "up", "down"), [None] * 10, r"t\.x.*empty"),
    ],
)
def test_a_column_that_changed_is_refused_by_name(old, new, cause):
    with pytest.raises(gs.GraphstackError, match=cause):
        gs.predict(model_of(old), data=table(new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (written("{}%"), NUMBERS / 100),
        (NUMBERS / 100, written("{}%")),
        (written("${}"), NUMBERS),
        (DAYS.strftime("%F"), DAYS.strftime("%m/%d/%y")),
        (DAYS.strftime("%F"), DAYS.strftime("%Y%m%d").astype(int)),
    ],
)
def test_a_column_that_means_the_same_scores_the_same(old, new):
    assert values(model_of(old), table(new)) == HIGH.tolist()


def test_empty_cells_are_scored_if_few_or_meant():
    model = model_of(NUMBERS)
    assert len(gs.predict(model, data=table([None]))) == 1
    assert len(gs.predict(model, data=table([None] * 50), columns={"t.x": "ignore"})) == 50


@pytest.mark.parametrize("form", ["{:03}", "{:02}", "{}.00"])
def test_some_ids_in_another_spelling_are_matched(form):
    customers = pd.DataFrame({"id": range(COUNT)})
    orders = pd.DataFrame({"id": range(COUNT), "customer_id": range(COUNT), "amount": NUMBERS})
    tables = {"customers": customers.assign(y=HIGH), "orders": orders}
    model = fitted(gs.from_tables(tables, target="customers.y"))
    ids = [form.format(each) if each < 100 else str(each) for each in range(COUNT)]
    respelled = {"customers": customers, "orders": orders.assign(customer_id=ids)}
    assert values(model, respelled) == HIGH.tolist()
    assert values(model, {"customers": customers[:50], "orders": orders}) == HIGH[:50].tolist()


def test_links_keep_their_direction_or_lack_of_one():
    edges = np.random.default_rng(0).integers(0, COUNT, (70, 2))

    def graph(kind, labels=()):
        made = kind(edges.tolist())
        made.add_nodes_from((i, {"x": int(each)}) for i, each in enumerate(NUMBERS))
        nx.set_node_attributes(made, dict(enumerate(map(bool, labels))), "y")
        return made

    starts, ends = (np.isin(range(COUNT), each) for each in (edges[:, 0], edges))
    directed = fitted(gs.read(graph(nx.DiGraph, starts), target="y", keep="edge"))
    with pytest.raises(gs.GraphstackError, match=r"edge.*both directions"):
        gs.predict(directed, data=graph(nx.Graph))
    undirected = fitted(gs.read(graph(nx.Graph, ends), target="y", keep="edge"))
    assert values(undirected, graph(nx.DiGraph)) == ends.tolist()


@pytest.mark.parametrize("file", ["facts.txt", "train/train_facts.txt", "test/test_facts.txt"])
@pytest.mark.parametrize("has_modes", [False, True])
def test_a_folder_of_facts_needs_no_examples(tmp_path, file, has_modes):
    facts = "".join(f"smokes(p{i},{'yes' if each else 'no'}).\n" for i, each in enumerate(HIGH))
    modes = "mode: ill(+p).\nmode: smokes(+p,#flag).\n"
    files = {"old/background.txt": modes, "old/train/train_facts.txt": facts, f"new/{file}": facts}
    for role, rows in (("pos", HIGH), ("neg", ~HIGH)):
        files[f"old/train/train_{role}.txt"] = "".join(f"ill(p{i}).\n" for i in rows.nonzero()[0])
    for name, text in (files | ({"new/background.txt": modes} if has_modes else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert values(fitted(gs.read(tmp_path / "old")), tmp_path / "new") == HIGH.tolist()


@pytest.mark.slow
def test_loading_again_keeps_the_spelling_of_classes_and_categories(empty_graph):
    kinds = np.array(["cat", "dog", "owl"])[NUMBERS % 3]
    mixed = np.where(HIGH, np.char.upper(kinds), kinds)

    def graph(labels):
        made = nx.path_graph(COUNT)
        nx.set_node_attributes(made, dict(enumerate(labels.tolist())), "y")
        return made

    for name, source in (("tables", lambda y: table(y[::-1], y=y)), ("nodes", graph)):
        first = empty_graph.load(source(kinds), name=name, target="y")
        again = empty_graph.load(source(mixed), name=name, replace=True)
        assert list(again.target.classes) == ["cat", "dog", "owl"]
        assert set(again.facts()) == set(first.facts())


@pytest.mark.parametrize(
    ("heading", "form"),
    [("placed", "%Y%m%d"), ("month", "%Y%m"), ("x", "%Y%m"), ("week", "%G%V"), ("placed", "%s")],
)
def test_dates_written_as_numbers_raise_the_question(heading, form):
    customers = pd.DataFrame({"id": range(COUNT), "y": HIGH})
    numbers = (DAYS - pd.Timestamp(0)).days * 86_400 if form == "%s" else DAYS.strftime(form)
    orders = pd.DataFrame(
        {"id": range(COUNT), "customer_id": NUMBERS, heading: numbers.astype(int)}
    )
    tables = {"customers": customers, "orders": orders}
    with pytest.raises(gs.GraphstackError, match="--as-of"):
        gs.from_tables(tables, target="customers.y")
    assert gs.from_tables(tables, target="customers.y", as_of="now").target_name == "y"
    tables["orders"] = orders.assign(**{heading: 195_000 + 97 * NUMBERS})
    assert gs.from_tables(tables, target="customers.y").target_name == "y"


@pytest.mark.parametrize("labels", [HIGH, np.array(list("abc"))[NUMBERS % 3], NUMBERS / 7])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_predictions_are_no_facts_and_edited_ones_are_the_users(tmp_path, labels, suffix):
    table(NUMBERS, y=labels)["t"].to_csv(tmp_path / "t.csv", index=False)
    data, out = gs.read(tmp_path, target="t.y"), Path(tmp_path, f"scores.{suffix}")
    kind = gs.RDNBoostRegressor if data.target.kind == "number" else gs.RDNBoostClassifier
    model = kind(data, n_estimators=3).fit(*data.examples())
    for _ in range(2):
        scores = gs.predict(model, all_examples=True, out=out)
    again = gs.read(tmp_path, target="t.y")
    assert again.fact_counts == data.fact_counts
    assert any("Left out" in each and "scores" in each for each in again.warnings)

    other = 12.5 if data.target.kind == "number" else next(iter({*labels} - {scores.value[0]}))
    scores.loc[0, "value"] = other
    if suffix == "csv":
        scores.to_csv(out, index=False, lineterminator="\r\n")
    else:
        scores.to_parquet(out, index=False)
    with pytest.raises(gs.GraphstackError, match="force=True"):
        gs.predict(model, all_examples=True, out=out)


def test_measurements_with_a_value_and_a_level_are_facts():
    readings = pd.DataFrame({"t_id": range(COUNT), "value": NUMBERS / 7, "level": NUMBERS % 4})
    data = gs.from_tables({**table(NUMBERS, y=HIGH), "readings": readings}, target="t.y")
    assert "value/2" in data.fact_counts


@pytest.mark.parametrize("target", ["t.x", "t.y"])
@pytest.mark.parametrize("odd", ["7", "$7"])
def test_a_column_whose_unit_changes_is_refused(odd, target):
    cells = [*written("{}%")[1:], odd]
    with pytest.raises(gs.GraphstackError, match=r"t\.x mixes units"):
        gs.from_tables(table(cells, y=HIGH), target=target)
    gs.from_tables(table(cells, y=HIGH), target=target, columns={"t.x": "number"})
    gs.from_tables(table([*cells[:-1], "0.07"], y=HIGH), target=target)


def test_rows_that_are_left_out_of_new_data_are_named(caplog):
    new = table(NUMBERS)["t"]
    assert values(model_of(NUMBERS), {"t": pd.concat([new, new[:3]])}) == HIGH.tolist()
    assert "3 of the rows of t repeat an earlier row" in caplog.text
    assert "nothing to learn from" not in caplog.text
