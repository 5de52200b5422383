"""Scripts rely on the keys that these commands print. Keys may be added, but never removed."""

import pytest

SMALL = ["--trees", "2", "-K", "1", "-J", "2", "--template", "adjacent"]
LOAD = {"derived", "entities", "examples", "facts", "inferred", "name", "predicates", "target"}
LOAD |= {"types", "unlabelled", "warnings"}
RUN = {"candidates", "dataset", "levels", "positive", "run", "seconds", "split", "target"}
RUN |= {"templates"}
RULES = {"importance", "rules", "summary"}
RULE = {"conditions", "heading", "level", "mean", "outcome", "precision", "prolog", "support"}
RULE |= {"text", "trees", "weight"}


@pytest.fixture
def club(tmp_path):
    people = ["id,smokes,ill,income,team"] + [
        f"p{n},{n % 2 == 0},{n % 4 == 0 if n < 56 else ''},{n * 37 % 50 + 0.5},{'xyz'[n % 3]}"
        for n in range(60)
    ]
    friends = ["person,friend"] + [f"p{n},p{(n + 4) % 60}" for n in range(60)]
    (tmp_path / "people.csv").write_text("\n".join(people), "utf-8")
    (tmp_path / "friends.csv").write_text("\n".join(friends), "utf-8")
    return tmp_path


@pytest.mark.parametrize(
    ("target", "counts"), [("ill", {"negatives", "positives"}), ("team", {"classes"})]
)
def test_a_dry_run(cli, club, target, counts):
    assert set(cli("load", club, "--target", target, "--dry-run", "--json").json) >= LOAD | counts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "measures"),
    [
        ("ill", {"accuracy", "auc_pr", "auc_roc", "f1", "precision", "recall"}),
        ("income", {"mae", "r2", "rmse"}),
    ],
)
def test_a_run_and_its_rules(cli, graph, club, target, measures):
    assert cli("load", club, "--name", target, "--target", target).status == 0
    run = cli("run", target, *SMALL, "--json").json
    assert set(run) >= RUN
    assert set(run["levels"][0]) >= {"level", "uses_labels", *measures}
    rules = cli("rules", run["run"], "--json").json
    assert set(rules) >= RULES
    assert set(rules["rules"][0]) >= RULE
    assert set(rules["importance"][0]) >= {"importance", "level", "predicate"}
    assert set(cli("rules", run["run"], "--format", "prolog", "--json").json) >= {"format", "text"}
