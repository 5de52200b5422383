import pytest
from stack_data import town

MEASURES = {"accuracy", "precision", "recall", "f1", "auc_roc", "auc_pr"}
COUNT = "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN count(DISTINCT n), count(r)"
TEMPLATES = {
    "writes": "MATCH (entity)--(voter) SET voter.seen = true RETURN voter, 1 AS weight",
    "reads": "LOAD CSV FROM 'file:///votes.csv' AS row RETURN entity AS voter, 1 AS weight",
    "paths": "MATCH p = (entity)-[*]-(voter) RETURN voter, 1.0 / length(p) AS weight",
    "knows": "MATCH (entity)-[:KNOWS]-(voter) RETURN voter, 1 AS weight",
    "lives": "MATCH (voter:Person {lives: entity.lives}) RETURN voter, 1 AS weight",
    "any": "MATCH (entity)--(voter) RETURN voter, 1 AS weight",
}


@pytest.fixture(scope="module", autouse=True)
def towns(graph):
    graph.load(town(60, kind="classes", name="cli-town"), replace=True)
    graph.load(town(60, kind="number", name="cli-ages"), replace=True)


@pytest.mark.slow
def test_json_has_each_level_and_progress_goes_to_stderr(cli):
    outcome = cli(
        "run", "cli-town", "--template", "adjacent", "-K", 1, "-J", 2, "--trees", 2, "--json"
    )
    found = outcome.json
    assert {"run", "dataset", "seconds", "levels", "candidates"} <= set(found)
    assert [set(each) for each in found["levels"]] == [{"level", "uses_labels", *MEASURES}] * 3
    assert "Level 1" in outcome.stderr
    listed = cli("runs", "cli-town", "--json").json[-1]
    assert (listed["run"], listed["score"]) == (found["run"], found["levels"][-1]["accuracy"])


@pytest.mark.slow
def test_the_table_names_the_split_the_positive_class_and_both_areas(cli):
    shown = cli("run", "cli-town", "--paper", "--trees", 2, "--group", "lives").stdout
    for part in ("held out", "Positive class: ", "Templates: adjacent", "AUC-PR interpolated"):
        assert part in shown
    assert shown.split(":")[0] in cli("runs").stdout


def test_a_number_is_scored_as_one(cli):
    level = cli("run", "cli-ages", "-K", 0, "--trees", 2, "--json").json["levels"][0]
    assert set(level) == {"level", "uses_labels", "rmse", "mae", "r2"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "kind", "wanted"),
    [
        ("cli-ages --loss huber", "RDNBoostRegressor", {"loss": "huber"}),
        ("cli-town --learner mln --max-depth 2", "MLNBoostClassifier", {"max_depth": 2}),
        ("cli-town --learner mln-clauses", "MLNBoostClassifier", {"form": "clauses"}),
        (
            "cli-town --cost-false-positive 2 --negative-ratio 1 --node-size 1 --learning-rate 0.5",
            "RDNBoostClassifier",
            {"cost_false_positive": 2, "negative_ratio": 1, "node_size": 1, "learning_rate": 0.5},
        ),
    ],
)
def test_each_learner_is_stacked_with_its_options(cli, graph, arguments, kind, wanted):
    small = ["--template", "adjacent", "-K", 1, "-J", 2, "--trees", 2, "--no-use-labels", "--json"]
    levels = graph.get_run(cli("run", *arguments.split(), *small).json["run"]).model.levels_
    assert [type(each.estimator).__name__ for each in levels] == [kind, kind]
    assert wanted.items() <= levels[0].estimator.get_params().items()


def test_costs_and_advice_reach_the_learner(cli, graph, tmp_path):
    rule = "camp(P, red) :- clue0(P, red)."
    (tmp_path / "advice.pl").write_text(rule, encoding="utf-8-sig")
    options = ["--advice", rule, "--advice", tmp_path / "advice.pl", "--cost-false-negative", 1]
    made = cli("run", "cli-town", "-K", 1, "-J", 2, "--trees", 2, *options, "--json").json
    for level in graph.get_run(made["run"]).model.levels_:
        assert (level.estimator.advice, level.estimator.cost_false_negative) == ([rule, rule], 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cli-twon", "Did you mean 'cli-town'"),
        ("some/folder", "no such path"),
        ("cli-town --target kamp", "Did you mean 'camp'"),
        ("cli-town --template adjacant", "Did you mean 'adjacent'"),
        ("cli-town --template absent.cypher", "Cannot read the template"),
        ("cli-town --template writes.cypher", "writes.cypher writes to the database"),
        ("cli-town --template reads.cypher", "reads.cypher reads a file"),
        ("cli-town --template paths.cypher", "paths.cypher would list every path"),
        ("cli-town -J 30", "Lower -J"),
        ("cli-town -J 1", "from 2 up"),
        ("cli-town --exclude clue", "Unknown predicate"),
        ("cli-town --engine srlearn", "--paper"),
        ("cli-town --engine java", "Unknown engine"),
        ("cli-town --seed -1", "--seed"),
        ("cli-town --trees 0", "--trees"),
        ("cli-town --loss huber", "is for numbers"),
        ("cli-town --advice absent.pl", "neither a rule nor"),
        ("cli-ages --paper", "--paper is for classes"),
        ("cora --target topic=Theory -J 500", "500 positive examples"),
        ("cora --template writes.cypher", "writes to the database"),
        ("cli-town --exclude knows --template knows.cypher", "reads knows"),
        ("cli-town --target lives --template lives.cypher", "reads lives"),
        ("cli-town --exclude knows --template any.cypher", "and so knows"),
        ("cora --paper", "topic=Case_Based"),
    ],
)
def test_a_mistake_is_one_message_and_changes_nothing(
    cli, graph, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    for name, text in TEMPLATES.items():
        (tmp_path / f"{name}.cypher").write_text(text)
    before = graph.query(COUNT)

    outcome = cli("run", *arguments.split())

    assert (outcome.status, outcome.stdout, outcome.stderr.count("Error: ")) == (2, "", 1)
    assert message in outcome.stderr and "Level 0" not in outcome.stderr
    assert graph.query(COUNT).equals(before)
