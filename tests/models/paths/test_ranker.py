import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from link_cases import employee_ranker, employees, of_triples, random_triples, shop
from sklearn.base import clone

import graphstack as gs
from graphstack.models.paths import learning, walks

SHORT = {"learner": "paths", "max_length": 3, "n_jobs": 1}


def test_a_suggestion_shows_the_walk_behind_it():
    best = employee_ranker().suggest("p3").iloc[0]
    assert (best["relation"], best["tail"]) == ("lives_in", "city3")
    assert best["paths"][0] == "p3 -works_at-> firm3 -based_in-> city3"
    assert best["probability"] > 0.5
    assert (
        gs.rules(employee_ranker())[0].prolog == "lives_in(A, B) :- works_at(A, C), based_in(C, B)."
    )


def test_stated_links_are_not_suggested_and_either_end_can_be_asked():
    found = gs.suggest(employee_ranker(), "city3", relation="^lives_in", top=100)
    assert found["head"][0] == "p3"
    assert not set(found[["head", "relation", "tail"]].itertuples(index=False)) & set(employees())
    assert employee_ranker().decision_function(found) == pytest.approx(found["score"])


@pytest.mark.parametrize("person", ["p3", "p13"])
def test_an_explanation_adds_up_and_never_cites_its_own_link(person):
    found = gs.explain(employee_ranker(), (person, "city3"), top=1000)
    total = found.base + sum(each.value for each in found.contributions)
    assert total == pytest.approx(
        employee_ranker().decision_function([(person, "lives_in", "city3")])[0]
    )
    assert found.stated == (person == "p13")
    assert f"{person} -lives_in-> city3" not in " ".join(
        w for c in found.contributions for w in c.walks
    )


def test_a_model_file_scores_the_same_and_fits_next_months_links(tmp_path):
    ranker, asked = employee_ranker(), [("p3", "lives_in", f"city{n}") for n in range(10)]
    ranker.save(path := tmp_path / "model.json")
    for again in (gs.load_model(path, ranker.data), pickle.loads(pickle.dumps(ranker))):
        assert again.decision_function(asked) == pytest.approx(ranker.decision_function(asked))
    later = of_triples([*employees(), ("new", "works_at", "firm7"), ("a", "admires", "b")])
    assert gs.suggest(ranker, "new", data=later)["tail"][0] == "city7"
    with pytest.raises(gs.GraphstackError, match="follows based_in links"):
        gs.load_model(path, of_triples(employees()[30:]))
    document = json.loads(path.read_text())
    document["learned"][0]["paths"][0][0] = [["works_at", 0]] * 7
    path.write_text(json.dumps(document))
    with pytest.raises(gs.GraphstackError, match="damaged"):
        gs.load_model(path, ranker.data)


def test_one_seed_gives_one_model_on_any_number_of_threads():
    model = gs.PathRanker(of_triples(employees(40)), max_length=2)
    assert model.fit().to_document() == clone(model).set_params(n_jobs=2).fit().to_document()


@pytest.mark.slow
def test_on_random_links_ranks_are_at_chance_and_probabilities_at_the_density():
    triples = random_triples(100, 2, 1200)
    run = gs.run(of_triples(triples), test_size=0.3, **SHORT)
    assert run.scores["mrr"][0] == pytest.approx(run.scores["mrr_by_chance"][0], abs=0.015)
    chances = run.model.predict_proba(random_triples(100, 2, 2000, seed=1))[:, 1]
    assert chances.mean() == pytest.approx(0.7 * len(triples) / 20_000, rel=0.25)
    assert chances.max() < 0.2


@pytest.mark.parametrize(("back", "kept"), [("r0", 1), ("r0", 0.95), ("inverse", 1)])
def test_a_link_is_held_out_with_its_twin(back, kept):
    triples = random_triples(150, 1, 300)
    triples += [(t, back, h) for h, _, t in triples[: int(kept * len(triples))]]
    run = gs.run(of_triples(triples), target="r0", test_size=0.2, **SHORT)
    assert run.scores["mrr"][0] < 0.1
    assert "held out with it" in run.notes[0]
    twin = f"r0(A, B) :- {back}(B, A)."
    assert (twin in gs.rules(run, format="prolog")) == (kept < 1)


def test_links_that_are_partly_doubled_are_scored_apart_or_held_out_together():
    triples = random_triples(150, 1, 300)
    back = [(t, "r0", h) for h, _, t in triples[:180]]
    note = gs.run(of_triples(triples + back), test_size=0.2, **SHORT).notes[-1]
    assert float(note.partition("The MRR of the rest is ")[2][:-1]) < 0.1
    inverse = [(t, "inverse", h) for h, _, t in triples[:200] + random_triples(150, 1, 5, seed=1)]
    assert gs.run(of_triples(triples + inverse), target="r0", **SHORT).scores["mrr"][0] < 0.15


def test_a_year_dates_a_link_and_its_undated_inverse():
    graph = nx.MultiDiGraph()
    for number, (head, _, tail) in enumerate(random_triples(150, 1, 300)):
        graph.add_edge(head, tail, type="KNOWS", since=2000 + number * 7 % 20)
        graph.add_edge(tail, head, type="KNOWN_BY")
    run = gs.run(graph, target="KNOWS", **SHORT)
    assert run.split.startswith("split by KNOWS.since at 2018-01-01")
    assert run.scores["mrr"][0] < 0.15


def test_a_folder_keeps_its_own_split_and_learns_nothing_from_it(tmp_path):
    def folder(name, tested):
        (tmp_path / name).mkdir()
        for part, triples in (("train", employees()), ("test", tested)):
            (tmp_path / name / f"{part}.txt").write_text("\n".join(map("\t".join, triples)))
        return tmp_path / name

    true = [(f"p{n}", "lives_in", f"city{n}") for n in range(5)]
    false = [(f"p{n}", "lives_in", f"city{n + 1}") for n in range(5)]
    one = gs.run(folder("true", [*true, employees()[-1]]), target="lives_in", **SHORT)
    other = gs.run(folder("false", false), target="lives_in", **SHORT)
    assert one.model.to_document()["learned"] == other.model.to_document()["learned"]
    assert one.scores["mrr"][0] == one.model.evaluate(true)["mrr"] == 1
    assert other.scores["hits_at_1"][0] < 0.1
    assert "1 test links are training links too" in one.notes[0]
    assert gs.predict(other)["tail"].tolist() == [each[2] for each in false]


@pytest.mark.parametrize("with_ids", [False, True])
def test_dated_links_are_split_by_time_and_the_future_changes_nothing(with_ids):
    tables = shop()
    if with_ids:
        tables["bought"] = tables["bought"].assign(id=range(len(tables["bought"])))
    options = {"target": "bought", "test_from": "2024-09-01", **SHORT}
    run, late = gs.run(tables, **options), tables["bought"]["date"] >= "2024-09-01"
    assert run.split.startswith("split by bought.date at 2024-09-01")
    assert run.to_dict()["test"] == late.sum()
    assert 2 * run.scores["mrr_by_chance"][0] < run.scores["mrr"][0] < 0.6
    tables["bought"].loc[late, "product_id"] = "p0"
    assert (
        gs.run(tables, **options).model.to_document()["learned"]
        == run.model.to_document()["learned"]
    )


def test_a_path_that_only_states_the_links_again_is_named():
    complete = employees() + [(f"p{n}", "lives_in", f"city{n}") for n in range(5)]
    assert (
        "-based_in-> B joins" in gs.run(of_triples(complete), target="lives_in", **SHORT).notes[0]
    )


def test_among_hubs_a_costly_path_stays_only_if_it_helps(monkeypatch):
    monkeypatch.setattr(walks, "HUB", 4)
    monkeypatch.setattr(learning, "COSTLY", 0)
    ranker = gs.PathRanker(of_triples(employees()), relations="lives_in", max_length=2)
    assert ranker.fit().suggest("p3")["paths"][0][0] == "p3 -works_at-> firm3 -based_in-> city3"
    for name in ("GAIN_FOR_A_LINK", "ENOUGH_GAIN"):
        monkeypatch.setattr(learning, name, 100)
    assert "based_in" not in ranker.fit().rules("prolog")


def test_rules_name_a_constant_where_that_helps():
    triples = [(f"p{n}", "plays", f"game{n % 8}") for n in range(200)]
    triples += [(f"p{n}", "likes", f"song{n % 8}") for n in range(8, 200)]
    ranker = gs.PathRanker(of_triples(triples), relations="likes", max_length=2).fit()
    best = ranker.suggest("p3").iloc[0]
    assert best["tail"] == "song3"
    assert best["paths"][0].startswith("p3 -plays-> game3, and 24 of the 25")
    assert "likes(A, song3) :- plays(A, game3)." in gs.rules(ranker, format="prolog")


def test_a_few_new_ids_are_scored_as_strangers_and_many_are_refused():
    asked = [(name, "lives_in", "city3") for name in ("p3", "p4", "nobody")]
    with pytest.warns(gs.GraphstackWarning, match="lacks 1 of the ids: nobody"):
        assert np.argmax(employee_ranker().decision_function(asked)) == 0
    with pytest.raises(gs.GraphstackError, match="Check their spelling"):
        employee_ranker().decision_function(asked[2:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.suggest("nobody"), "no entity with the id 'nobody'"),
        (lambda r: r.suggest("p3", top=0), "top must be"),
        (lambda r: r.suggest("p3", relation="works_at"), "did not learn works_at"),
        (lambda r: r.decision_function([("p3", "livesin", "city3")]), "Did you mean 'lives_in'"),
        (lambda r: r.decision_function([("p3", "city3")]), "head, relation and tail"),
        (lambda r: r.decision_function([("p3", "lives_in", None)]), "Row 1"),
        (lambda r: r.evaluate(employees()[-3:]), "does not state"),
        (lambda r: gs.predict(r), "graphstack suggest"),
        (lambda r: gs.predict(r, ["p3,city3"], threshold=0.3), "threshold does not apply"),
        (lambda r: gs.rules(r, format="dot"), "list, prolog"),
        (lambda r: clone(r).set_params(max_length=7).fit(), "max_length"),
        (lambda r: gs.run(r.data, learner="paths", trees=3), "--trees .* does not apply"),
        (lambda r: gs.run(r.data, learner="paths", test_from="2024-01-01"), "have dates"),
        (lambda r: gs.run(of_triples(employees()[:9]), learner="paths"), "20 links or more"),
        (
            lambda r: gs.run(pd.DataFrame({"id": [1, 2], "x": [0.5, 1.5]}), learner="paths"),
            "no links",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_cause(call, message):
    with pytest.raises(gs.GraphstackError, match=message):
        call(employee_ranker())
