import logging
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from stack_data import friendships, town, with_flipped
from timed_cases import read, shop

import graphstack as gs
from graphstack.data.splits import make_splits
from graphstack.experiments.checkpoints import digest
from graphstack.experiments.grid import make_grid
from graphstack.experiments.trials import Bench
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings

LEARNER = {"max_depth": 2, "node_size": 1}
SMALL = {"templates": "adjacent", "trees": 3, "iterations": 1, "folds": 2, "repeats": 2, **LEARNER}


def small(data, **options):
    return gs.experiment(data, **{**SMALL, "n_jobs": 1, **options})


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHSTACK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def result():
    return small(replace(town(300), name="=a|b_ <i>&50%"), repeats=5, gibbs=True)


def test_the_grid_of_the_paper():
    grid = make_grid(None, None, None, None, paper=True, gibbs=False)
    stacks = [(s.template_names, s.trees, s.iterations, s.folds) for s in grid if s.templates]
    assert sorted(stacks) == sorted(
        (template, trees, *counts)
        for template in ("adjacent", "depth:2", "hlfl")
        for trees in (2, 10, 20)
        for counts in ((1, 3), (2, 3), (1, 5), (2, 5))
    )
    assert [each.trees for each in grid if each.method == "unstacked"] == [2, 10, 20]


@pytest.mark.slow
@pytest.mark.parametrize("paper", [True, False])
def test_each_score_is_what_that_setting_gets_alone(paper):
    """Settings share their fits, which must change nothing."""
    data, templates = town(), ["adjacent", "adjacent+depth:2"]
    scores = small(data, paper=paper, templates=templates, iterations=[1, 2], seed=4).scores
    splits = make_splits(data, repeats=2, seed=4)
    assert len(scores) == 2 * (1 + 4 * (1 if paper else 2))
    for row in scores[scores["split"] == 1].itertuples():
        settings = Settings.of(
            templates=row.templates.split("+") if row.templates else None,
            iterations=row.iterations,
            use_labels=row.uses_labels,
            **{"trees": 3, "folds": 2, "paper": paper, "seed": 5, **LEARNER},
        )
        alone = evaluate(data, splits[1], settings).levels[-1]
        assert (row.accuracy, row.auc_pr) == (alone["accuracy"], alone["auc_pr"])


def test_stacking_and_gibbs_sampling_are_set_beside_the_unstacked_model(result):
    summary, by_split = result.summary, result.scores["accuracy"].to_numpy().reshape(4, 5)
    names = ["unstacked", "stacked", "stacked with labels", "Gibbs sampling"]
    assert result.table()["model"].tolist() == names
    assert summary["accuracy"].tolist() == pytest.approx(by_split.mean(axis=1))
    assert summary["accuracy_std"].tolist() == pytest.approx(by_split.std(axis=1, ddof=1))
    assert summary["gain"][1:].tolist() == pytest.approx((by_split[1:] - by_split[0]).mean(axis=1))
    assert (summary["p_adjusted"][2:] < 0.05).all()
    assert (summary["p_adjusted"] > summary["p"]).any()
    assert "significantly better accuracy" in result.conclusion


def test_links_that_say_nothing_give_no_gain():
    assert (small(town(agreement=0), repeats=5).summary["gain_low"][1:] < 0).all()
    assert "No setting differs" in small(town(), paper=True, exclude="knows").conclusion


@pytest.mark.slow
def test_files_say_how_they_were_made_and_keep_names_as_text(result, tmp_path):
    result.save(tmp_path / "out")
    files = {each.name: each for each in (tmp_path / "out").glob("[!.]*")}
    html = MarkdownIt().enable("table").render(files["experiment.md"].read_text("utf-8"))
    for words in ("=a|b_ &lt;i&gt;&amp;50%", "native engine", "random 60/40", "average precision"):
        assert words in html
    assert html.count("<tr>") == 5
    latex = files["experiment.tex"].read_text("utf-8")
    assert r"=a\textbar{}b\_ \textless{}i\textgreater{}\&50\%" in latex
    assert latex.isascii()
    assert pd.read_csv(files["experiment.csv"])["f1"].tolist() == pytest.approx(
        result.summary["f1"]
    )
    assert len(pd.read_csv(files["experiment-splits.csv"])) == 20
    assert ElementTree.parse(files["experiment.svg"]).getroot().tag.endswith("svg")
    assert "<i>" not in result._repr_html_() + files["experiment.html"].read_text("utf-8")


def test_the_paper_variant_reports_both_areas():
    found = small(town(), paper=True)
    assert {"AUC-PR", "AUC-PR interpolated"} <= set(found.table())
    assert "interpolated area is BoostSRL's" in found.caption


def test_each_group_is_left_out_in_turn():
    found = small(town(), group="lives", repeats=None, iterations=0)
    assert sorted(found.splits["name"]) == [f"lives s{number} held out" for number in range(4)]
    assert found.splits["test"].sum() == 135
    assert found.conclusion == "Only the unstacked model was run."


@pytest.mark.parametrize(("data", "fixed"), [(town(), True), (town(worlds=2), False)])
def test_seeds_on_one_split_are_not_tested_for_significance(data, fixed):
    found = small(data, fixed_split=fixed)
    assert found.summary["p"].isna().all()
    assert "2 seeds on" in found.caption
    assert "No difference was tested" in found.conclusion


def test_a_lower_error_is_a_gain():
    found = small(town(kind="number"))
    errors = found.summary["rmse"]
    assert found.summary["gain"].iloc[-1] == pytest.approx(errors.iloc[0] - errors.iloc[-1])
    assert found.summary["gain"].iloc[-1] > 0


def test_links_are_judged_by_average_precision():
    found = small(friendships(14), templates="shared", gibbs=True, repeats=1)
    assert found.metric == "auc_pr"
    assert (found.summary["gain"][2:] > 0.1).all()


@pytest.mark.slow
def test_with_no_options_it_chooses_as_a_run_does():
    found = gs.experiment(town(), trees=3, repeats=1, n_jobs=1)
    last = evaluate(town(), make_splits(town())[0], Settings.of(trees=3)).levels[-1]
    assert found.scores["auc_roc"].iloc[-1] == last["auc_roc"]
    assert found.table().iloc[-1][["templates", "K", "J"]].tolist() == ["auto"] * 3


@pytest.mark.slow
def test_a_template_of_ones_own_is_read_from_neo4j(graph, tmp_path):
    data = graph.load(town(name="experimental_town"), replace=True)
    (tmp_path / "mine.cypher").write_text(
        "MATCH (entity)-[:KNOWS]-(voter) RETURN DISTINCT voter, 1 AS weight"
    )
    scores = small(data, templates=["adjacent", tmp_path / "mine.cypher"], graph=graph).scores
    built_in, own = (
        scores[scores["templates"] == x]["auc_pr"] for x in ("adjacent", "mine.cypher")
    )
    assert own.tolist() == built_in.tolist()


@pytest.mark.slow
def test_it_resumes_only_the_same_experiment_and_then_tidies_up(monkeypatch, cache, caplog):
    data, run, ran = town(), Bench.run, []
    expected = small(data, repeats=3).to_csv()

    def interrupted(bench, trial):
        ran.append(trial.repeat)
        if len(ran) == 3:
            raise KeyboardInterrupt
        return run(bench, trial)

    monkeypatch.setattr(Bench, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        small(data, repeats=3)
    for other, options in ((with_flipped(data, [0]), {}), (data, {"exclude": "clue0"})):
        small(other, repeats=1, **options)
    assert ran == [0, 1, 2, 0, 0]
    with caplog.at_level(logging.INFO, "graphstack"):
        assert small(data, repeats=3).to_csv() == expected
    assert ran[5:] == [2]
    assert "Resuming: 2 of 3" in caplog.text
    assert list(cache.rglob("*.*")) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trees": [3, 0]}, "--trees must be"),
        ({"folds": [2, 70]}, "70 folds need"),
        ({"iterations": [1, -1]}, "-K"),
        ({"templates": ["adjacent", "out:likes"]}, "Unknown relation"),
        ({"repeats": 0}, "--repeats must be"),
        ({"n_jobs": 0}, "--jobs must be"),
        ({"metric": "rmse"}, "Unknown metric"),
        ({"engine": "srlearn"}, "Add --paper"),
        ({"engine": "srlearn", "paper": True, "gibbs": True}, "--gibbs samples from"),
        ({"trees": range(1, 3000)}, "more than 2,000 settings"),
    ],
)
def test_mistakes_are_refused_before_any_work(options, message, monkeypatch):
    monkeypatch.delattr(Bench, "run")
    with pytest.raises(gs.GraphstackError, match=message):
        small(town(), **options)


def test_numbers_cannot_be_sampled():
    with pytest.raises(gs.GraphstackError, match="--gibbs is for classes"):
        small(town(kind="number"), gibbs=True)


def test_no_part_of_a_timed_experiment_is_kept_for_other_facts():
    tables = shop()
    orders = tables["orders"]
    later = orders.assign(placed_at=orders["placed_at"] + pd.Timedelta("1s"))
    dearer = orders.assign(amount=orders["amount"] + 1)
    digests = [digest(read({**tables, "orders": each})) for each in (orders, orders, later, dearer)]
    assert digests[0] == digests[1] and len(set(digests)) == 3
