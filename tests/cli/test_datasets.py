"""`load`, `datasets`, `export` and `drop`."""

import pytest
from graph.support import census, contents, ring

import graphstack as gs

QUICK = ["-K", 1, "-J", 2, "--trees", 1, "--template", "adjacent"]
PEOPLE = "id,town,joined,ill\n" + "".join(
    f"p{n},{'Liège' if n % 3 else 'Bonn'},2020-01-{n + 1:02},{'no' if n % 4 else 'yes'}\n"
    for n in range(12)
)


@pytest.fixture
def files(tmp_path):
    return gs.export(ring(), tmp_path / "ring")


@pytest.fixture
def no_server(monkeypatch):
    monkeypatch.setattr(gs, "connect", lambda: pytest.fail("It connected"), raising=False)


@pytest.mark.slow
def test_load_reports_and_datasets_lists(empty_graph, cli, files):
    assert "no datasets yet" in cli("datasets").stdout
    assert cli("datasets", "--json").json == []
    expected = {"name": "ring", "target": "ill", "facts": 18, "derived": 0, "entities": 12}
    reported = cli("load", files, "--json").json
    assert reported.items() >= {**expected, "positives": 6, "negatives": 6}.items()
    assert any("smokes" in warning for warning in reported["warnings"])
    [listed] = cli("datasets", "--json").json
    assert listed.pop("loaded").endswith("Z")
    assert listed == {"name": "ring", "target": "ill", "entities": 12, "facts": 18, "runs": 0}
    assert cli("datasets").stdout.splitlines()[1].split()[:5] == ["ring", "ill", "12", "18", "0"]
    again = cli("load", files, "--replace")
    assert again.stdout.endswith("Loaded ring.\n")
    assert "Warning: " in again.stderr


def test_a_dry_run_needs_no_server(cli, no_server):
    reported = cli("load", "cora", "--dry-run", "--json").json
    assert (reported["entities"], len(reported["classes"]), reported["warnings"]) == (2708, 7, [])


def test_the_options_for_tables_reach_the_reader(cli, tmp_path, no_server):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "people.csv").write_text(PEOPLE, "latin-1")
    command = ["load", tmp_path / "shop", "--target", "people.ill", "--dry-run", "--json"]
    assert "--encoding" in cli(*command).stderr
    recipe = tmp_path / "shop.toml"
    options = ["--encoding", "latin-1", "--as-of", "2020-01-11", "--write-recipe", recipe]
    reported = cli(*command, *options, "--column", "people.town=ignore").json
    assert reported["entities"] == 10
    assert not any("town" in key for key in reported["predicates"])
    repeated = cli("load", recipe, "--from", tmp_path / "shop", "--dry-run", "--json").json
    assert repeated["predicates"] == reported["predicates"]


@pytest.mark.slow
def test_a_graph_is_copied_from_this_server_or_another(empty_graph, neo4j, cli, monkeypatch):
    empty_graph.query(
        "UNWIND range(0, 9) AS n CREATE (:Paper {doi: 'd' + n, good: n < 4})-[:AT]->(:Venue)"
    )
    command = ["load", "--target", "Paper.good", "--key", "Paper.doi", "--json"]
    assert cli(*command, "--from-graph", "--name", "here").json["positives"] == 4
    monkeypatch.setenv("NEO4J_SOURCE_PASSWORD", neo4j.password)
    assert cli(*command, "--source-uri", neo4j.uri, "--name", "there").json["entities"] == 20
    assert empty_graph.dataset("here") == empty_graph.dataset("there")
    papers = empty_graph.load(from_graph=True, name="papers", labels=["Paper"], key="doi")
    assert sum(map(len, papers.entities.values())) == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("load ring", "already loaded. Replace it with --replace"),
        ("load", "Name what to load"),
        ("load coar", "Unknown dataset 'coar'"),
        ("load ring --replace --target il", "Unknown target 'il'. Did you mean 'ill'?"),
        ("load broken --name ring --replace", "x.f, line 2"),
        ("load ring --name=", "1 to 200 characters"),
        ("load ring --name \udcff", "not valid Unicode"),
        ("load ring --label Person", "--label (labels=) is for --from-graph"),
        ("load ring --column town", "has no role"),
        ("load ring --from-graph", "takes the place of a source"),
        ("load --from-graph", "needs a name"),
        ("load --from-graph --name x --decimal ,", "--decimal (decimal=) is for files"),
        ("load --source-uri= --name x", "--source-uri is empty"),
        ("export rnig out", "Did you mean 'ring'?"),
        ("export ring out --format xml", "Unknown export format"),
        ("export ring out --level 1", "with --run"),
        ("export ring out --run run-0", "Unknown run"),
        ("drop rnig --yes", "Did you mean 'ring'?"),
        ("drop ring", "Nothing was changed"),
    ],
)
def test_a_mistake_is_one_message_and_changes_nothing(
    graph, cli, files, monkeypatch, command, words
):
    monkeypatch.chdir(files.parent)
    (files.parent / "broken").mkdir()
    for name, text in {"x.b": "q(a).\n", "x.f": "p(a).\np(b c).\n", "x.n": ""}.items():
        (files.parent / "broken" / name).write_text(text)
    if "ring" not in set(graph.datasets()["name"]):
        graph.load(ring())
    before = contents(graph)
    outcome = cli(*command.split())
    assert (outcome.status, outcome.stdout) == (2, "")
    assert outcome.stderr.count("Error: ") == 1
    assert words in outcome.stderr
    assert contents(graph) == before


@pytest.mark.slow
def test_export_writes_a_levels_stacked_predicates(empty_graph, cli, tmp_path):
    empty_graph.load(ring(size=20))
    empty_graph.load(ring("other"))
    run = cli("run", "ring", *QUICK, "--paper", "--json").json["run"]
    for level in (0, 1):
        assert (
            cli("export", "ring", tmp_path / str(level), "--run", run, "--level", level).status == 0
        )
    plain, stacked = (gs.read(tmp_path / level) for level in "01")
    assert set(plain.tables) == {"knows/2", "smokes/1"} < set(stacked.tables)
    assert len(stacked.examples("test")[1]) == 8
    assert "not of 'other'" in cli("export", "other", tmp_path / "x", "--run", run).stderr


@pytest.mark.slow
def test_drop_names_the_runs_that_go_with_a_dataset_and_asks_first(empty_graph, cli):
    empty_graph.load(ring())
    first = cli("run", "ring", *QUICK, "--json").json["run"]
    empty_graph.load(ring(step=2), replace=True)
    second = cli("run", "ring", *QUICK, "--json").json["run"]
    refused = cli("drop", "ring", input="n\n")
    assert f"Drop the dataset ring and its runs {first}, {second}?" in refused.stderr
    assert (refused.status, list(empty_graph.datasets()["runs"])) == (2, [2])
    dropped = cli("drop", "ring", "--json", input="y\n").json
    assert dropped == {"dataset": "ring", "runs": [first, second]}
    assert not census(empty_graph)
