"""What `predict` says of changed data, and its list with reasons."""

import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.errors import Drift


def studio(seed, films=300, year=2000):
    """Hits come from a director's talent, a large budget, a genre and, a little, from the year."""
    random = np.random.default_rng(seed)
    talent, by = random.random(films // 5), random.integers(films // 5, size=films)
    table = pd.DataFrame({
        "id": [f"f{seed}-{n}" for n in range(films)],
        "director": [f"d{each}" for each in by],
        "budget": random.normal(50, 10, films).round(1),
        "genre": random.choice(["drama", "crime", "comedy"], films),
        "year": year + random.integers(5, size=films),
    })  # fmt: skip
    merit = (
        3 * talent[by] + table["budget"] / 10 + (table["genre"] == "crime") + table["year"] % 5 / 3
    )
    table["hit"] = merit + random.normal(0, 0.3, films) > 7.5
    directors = pd.DataFrame(
        {"id": [f"d{n}" for n in range(films // 5)], "awards": (talent * 3).round()}
    )
    return {"films": table, "directors": directors}


def unlabelled(tables, **changes):
    return {**tables, "films": tables["films"].drop(columns="hit").assign(**changes)}


@pytest.fixture(scope="module")
def run():
    data = gs.from_tables(studio(0, 800), target="films.hit")
    return gs.run(data, trees=15, iterations=1, folds=2, templates=["depth:2"])


def without_director(share):
    return lambda films: films["director"].mask(np.arange(len(films)) < share * len(films))


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"budget": lambda films: films["budget"] * 1000}, "numbers"),
        ({"budget": lambda films: films["budget"].mask(films.index % 5 > 2)}, "missing"),
        ({"genre": lambda films: films["genre"].where(films["genre"] == "crime", "g7")}, "unseen"),
        ({"director": without_director(0.8)}, "missing"),
    ],
)
def test_broken_input_is_refused_unless_allowed(run, change, kind, tmp_path):
    broken = unlabelled(studio(1), **change)
    with pytest.raises(Drift, match="--allow-drift"):
        gs.predict(run, data=broken, out=tmp_path / "scores.csv")
    assert not list(tmp_path.iterdir())
    found = gs.predict(run, data=broken, allow_drift=True).attrs["drift"]
    assert any(e["kind"] == kind and e["past_limit"] and min(change) in e["what"] for e in found)


def test_a_model_file_notices_unseen_values(run, tmp_path, cli):
    run.model.save(tmp_path / "model.json")
    genre = {"genre": lambda films: films["genre"].where(films["genre"] == "crime", "g7")}
    for name, table in unlabelled(studio(1), **genre).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    outcome = cli("predict", tmp_path / "model.json", "--dataset", tmp_path, "--json")
    assert (outcome.status, "such as g7" in outcome.stderr) == (2, True)
    assert '"past_limit": true' in outcome.stdout


def test_what_is_never_refused(run):
    few = unlabelled(studio(1, 25), budget=1e6)
    assert gs.predict(run, data=few).attrs["drift"] == []
    newcomers = gs.predict(run, data=unlabelled(studio(1), director=without_director(0.3)))
    assert "missing" in {each["kind"] for each in newcomers.attrs["drift"]}
    later = gs.predict(run, data=unlabelled(studio(1, year=2005))).attrs["drift"]
    assert [each["limit"] for each in later if each["what"] == "films.year"] == [None]


@pytest.mark.parametrize(
    ("name", "values", "later", "is_refused"),
    [
        ("age", range(20, 70), lambda old: old * 0, True),
        ("age", range(20, 70), lambda old: old * 12, True),
        ("spend_per_month", range(20, 70), lambda old: old * 3, True),
        ("month", range(7, 13), lambda old: old * 0, True),
        ("month", range(7, 13), lambda old: old * 0 + 1, False),
        ("tenure", range(20, 70), lambda old: old + 30, False),
        ("batch", range(202401, 202407), lambda old: old * 0 + 202407, False),
        ("batch", range(202407, 202413), lambda old: old * 0 + 202501, False),
    ],
)
def test_only_what_time_can_explain_passes_for_time(name, values, later, is_refused):
    column = pd.Series(np.resize(values, 300))
    table = pd.DataFrame({"id": [f"p{n}" for n in range(300)], name: column})
    known = {"people": table.assign(left=column > column.median())}
    data = gs.from_tables(known, target="people.left", columns={f"people.{name}": "number"})
    run = gs.run(data, trees=2, iterations=0)
    new = {"people": table.assign(id="new " + table["id"], **{name: later(column)})}
    found = gs.predict(run, data=new, allow_drift=True).attrs["drift"]
    assert [each["past_limit"] for each in found if name in each["what"]] == [is_refused]


@pytest.mark.parametrize("seeds", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_fresh_samples_are_not_refused(run, seeds):
    for seed in range(1, seeds + 1):
        films = [40, 100, 400][seed % 3]
        assert len(gs.predict(run, data=unlabelled(studio(seed, films)))) == films


def test_reasons_name_real_neighbours_and_their_link(run):
    films = studio(0, 800)["films"].set_index("id")
    tested = run.predictions.query("role == 'test'")
    found = gs.predict(run, tested["films"], top=20, reasons=True)
    assert found["probability"].tolist() == pytest.approx(
        tested["probability"].nlargest(20).tolist()
    )
    named = (
        found["reason"].str.extract(r"^Same directors \((d\d+), by \w+\) as films (\S+) ").dropna()
    )
    assert len(named) > 10
    for place, (director, neighbour) in named.iterrows():
        assert {director} == {*films["director"][[found["films"][place], neighbour]]}
    assert found["reason"].str.contains(r"budget|genre|year|awards").all()


@pytest.mark.parametrize("name", ["list.csv", "list.xlsx"])
def test_a_list_replaces_only_an_earlier_list(name, tmp_path):
    people = pd.DataFrame({"id": [f"=1+{n}" for n in range(40)], "smokes": [False, True] * 20})
    data = gs.from_tables({"people": people.assign(ill=people["smokes"])}, target="people.ill")
    model, path = gs.RDNBoostClassifier(data).fit(*data.examples()), tmp_path / name
    for top in (3, 2):
        gs.predict(model, all_examples=True, top=top, reasons=True, out=path)
    table = pd.read_csv(path) if name.endswith("csv") else pd.read_excel(path, engine="openpyxl")
    assert table.iloc[:, 0].str.lstrip("'").tolist() == ["=1+1", "=1+3"]  # as text, not formulas
    getattr(table.assign(called="yes"), "to_csv" if name.endswith("csv") else "to_excel")(
        path, index=False
    )
    with pytest.raises(gs.GraphstackError, match="force"):
        gs.predict(model, all_examples=True, out=path)


@pytest.mark.parametrize("words", [("yes", "no"), ("fraud", "sound")])
def test_a_rare_class_gets_a_threshold(words, graph, cli, tmp_path):
    random = np.random.default_rng(0)
    abroad = random.random(2000) < 0.1
    labels = np.where(random.random(2000) < np.where(abroad, 0.25, 0.002), *words).astype(object)
    labels[1600:] = None
    payments = pd.DataFrame({"id": range(2000), "abroad": abroad, "outcome": labels})
    name = f"pay {words[0]}"
    graph.load({"payments": payments}, name=name, target="payments.outcome")
    run = graph.run(name, trees=20)
    assert run.scores["recall"][0] > 0.8
    assert graph.runs(name)["measure"][0] == "auc_pr"
    run.model.save(tmp_path / "model.json")
    for model in (name, tmp_path / "model.json"):
        flagged = (
            graph.predict(model, dataset=name, out=tmp_path / "flags.csv")["value"] == run.positive
        )
        assert flagged.tolist() == abroad[1600:].tolist()
    in_cypher = graph.query(graph.cypher(name))["value"] == run.positive
    assert in_cypher.sum() == abroad.sum()
    assert run.positive not in set(graph.predict(name, threshold=0.9)["value"])
    assert cli("run", name, "--trees", 2, "--threshold", 0.3, "--json").json[
        "threshold"
    ] == pytest.approx(0.3)
    assert cli("predict", name, "--threshold", 7).status == 2
