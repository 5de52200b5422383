"""A file is replaced only if it is graphstack's own earlier output of that kind."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import graphstack as gs

TARGET = "customers.churned"
QUICK = {"iterations": 0, "trees": 2, "folds": 2}

COMMANDS = {
    "predict": ["predict", "shop", "--out"],
    "cypher": ["cypher", "shop", "--out"],
    "report": ["report", "shop", "--out"],
    "recipe": ["load", "./shop", "--target", TARGET, "--dry-run", "--write-recipe"],
}
CALLS = {
    "predict": lambda graph, path, **force: graph.predict("shop", out=path, **force),
    "cypher": lambda graph, path, **force: graph.cypher("shop", out=path, **force),
    "report": lambda graph, path, **force: graph.report("shop", out=path, **force),
    "recipe": lambda _, path, **force: gs.read("shop", target=TARGET, write_recipe=path, **force),
    "model": lambda graph, path, **force: graph.get_run("shop").model.save(path, **force),
}


@pytest.fixture
def source(fault, graph):
    """The table that the stored run `shop` was learned from."""
    fault("out_overwrites_any_file")
    if "shop" not in set(graph.runs()["dataset"]):
        graph.run(gs.read("shop", target=TARGET), **QUICK)
    return Path("shop/customers.csv")


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_replaces_the_source_unless_forced(cli, source, command):
    before = source.read_bytes()
    refused = cli(*COMMANDS[command], source)
    assert refused.status == 2
    assert "customers.csv exists" in refused.stderr
    assert "--force" in refused.stderr
    assert source.read_bytes() == before
    assert cli(*COMMANDS[command], source, "--force").status == 0
    assert source.read_bytes() != before


@pytest.mark.slow
@pytest.mark.parametrize("kind", CALLS)
def test_a_call_replaces_only_earlier_output_of_its_kind(graph, source, kind):
    write, out = CALLS[kind], Path("out.csv")
    for other in [None, *(each for each in CALLS if each not in (kind, "report"))]:
        out.write_bytes(source.read_bytes())
        if other:
            CALLS[other](graph, out, force=True)
        before = out.read_bytes()
        with pytest.raises(gs.GraphstackError, match="force=True"):
            write(graph, out)
        assert out.read_bytes() == before
    write(graph, out, force=True)
    if kind == "recipe":  # it is there to be corrected by hand
        with pytest.raises(gs.GraphstackError, match="a recipe replaces no file"):
            write(graph, out)
    else:
        os.utime(out, (0, 0))
        write(graph, out)
        assert out.stat().st_mtime > 0


@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_predictions_with_a_column_of_the_users_are_the_users(graph, source, name):
    graph.predict("shop", out=name)
    table = graph.predict("shop", "c55", out=name).assign(called="yes")
    (table.to_csv if name.endswith("csv") else table.to_parquet)(name, index=False)
    with pytest.raises(gs.GraphstackError, match="exists"):
        graph.predict("shop", out=name)


def test_a_link_to_the_source_is_no_way_round(graph, source):
    Path("link.csv").symlink_to(source)
    with pytest.raises(gs.GraphstackError, match="exists"):
        graph.predict("shop", out="link.csv")
    assert len(pd.read_csv(source)) == 60


@pytest.mark.slow
def test_the_export_command_spares_a_file_that_it_did_not_write(cli, fault, graph):
    fault("export_overwrites_user_file")
    for month in ("june", "july"):
        assert cli("load", month, "--target", TARGET).status == 0
    assert cli("export", "june", "out", "--format", "csv").status == 0
    Path("out/orders.csv").write_text("mine\n")
    before = {file: file.read_bytes() for file in Path("out").iterdir()}
    refused = cli("export", "july", "out", "--format", "csv")
    assert refused.status == 2
    assert "orders.csv" in refused.stderr
    assert {file: file.read_bytes() for file in Path("out").iterdir()} == before
    assert cli("export", "july", "out", "--format", "csv", "--force").status == 0
    assert len(pd.read_csv("out/orders.csv")) == 60


def test_an_export_replaces_its_own_files_until_they_are_edited(fault):
    fault("export_overwrites_user_file")
    june, july = (gs.read(month, target=TARGET) for month in ("june", "july"))
    gs.export(july, "out", format="csv")
    Path("out/notes.txt").write_text("mine\n")
    gs.export(june, "out", format="csv")
    assert not Path("out/orders.csv").exists()
    assert Path("out/notes.txt").read_text() == "mine\n"
    for name in ("orders.csv", "customers.csv"):
        Path("out", name).write_text("mine\n")
        with pytest.raises(gs.GraphstackError, match=name):
            gs.export(july, "out", format="csv")
        assert Path("out", name).read_text() == "mine\n"


@pytest.mark.slow
def test_cypher_through_a_pipe_is_utf_8_in_any_locale(graph):
    moods = ["😀", "žal"] * 20
    people = pd.DataFrame({"id": range(40), "mood": moods, "ill": [m == "😀" for m in moods]})
    script = graph.cypher(graph.run(gs.from_tables({"people": people}, target="ill"), **QUICK))
    assert not script.isascii()
    piped = subprocess.run(
        [sys.executable, "-m", "graphstack", "cypher"],
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert piped.stdout.decode().strip() == script.strip()


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [("report", "</body>", "<p>My notes</p></body>"), ("cypher", "RETURN", "// Mine\nRETURN")],
)
def test_output_with_the_users_notes_is_the_users(graph, source, kind, old, new):
    out = Path("out.txt")
    CALLS[kind](graph, out)
    edited = out.read_text().replace(old, new)
    out.write_text(edited)
    with pytest.raises(gs.GraphstackError, match="force=True"):
        CALLS[kind](graph, out)
    assert out.read_text() == edited
