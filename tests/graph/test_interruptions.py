"""A command that is stopped at any commit leaves the state before or the state after."""

import multiprocessing
import signal
import subprocess
import sys
from itertools import count

import pytest
from graph.support import at, census, contents, every_form, ring, signalled, writes_watched
from neo4j.exceptions import IncompleteCommit

import graphstack as gs
from graphstack.graph import owners
from graphstack.graph.run_writing import RunWriter

pytestmark = pytest.mark.slow

OLD, NEW = ring(size=6), ring(size=8, step=3)
COMMANDS = {
    "load": (None, ("load", NEW, {}), NEW),
    "replace": (OLD, ("load", NEW, {"replace": True}), NEW),
    "drop": (OLD, ("drop", "ring", {}), None),
}


@pytest.fixture(scope="module")
def processes():
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs POSIX signals")
    context = multiprocessing.get_context("forkserver")
    preloaded = ["graphstack.api.graph", "graphstack.runs.stored_run", "pytest"]
    context.set_forkserver_preload(preloaded)  # saves seconds a child
    return context


def visible(graph):
    """The dataset, on which the listing, Python and a user's own Cypher must agree."""
    people = len(graph.query("MATCH (p:Person {dataset: 'ring'}) RETURN p.id"))
    listed = graph.datasets()
    assert people == listed["entities"].sum()
    return graph.dataset("ring") if len(listed) else None


@pytest.mark.parametrize(
    ("command", "name"),
    [("load", "SIGKILL"), ("replace", "SIGKILL"), ("drop", "SIGKILL"), ("replace", "SIGINT")],
)
def test_a_signal_before_each_commit(empty_graph, neo4j, processes, command, name):
    graph, number = empty_graph, getattr(signal, name)
    before, call, after = COMMANDS[command]
    login, seen = (neo4j.uri, neo4j.username, neo4j.password), []
    for write in count(1):
        if before:
            graph.load(before)
        child = processes.Process(target=signalled, args=(login, number, write, *call))
        child.start()
        child.join()
        assert child.exitcode in (0, 130 if name == "SIGINT" else -number)
        seen.append(visible(graph))
        if seen[-1] is None:
            with pytest.raises(gs.GraphstackError, match="Unknown dataset"):
                graph.drop("ring")
        else:
            graph.drop("ring")
        assert not census(graph)
        if child.exitcode == 0:
            break
    switch = seen.index(after)
    assert 0 < switch < len(seen) - 1
    assert seen == [before] * switch + [after] * (len(seen) - switch)


@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_signal_while_a_run_is_stored(empty_graph, neo4j, processes, monkeypatch, name, status):
    graph, login = empty_graph, (neo4j.uri, neo4j.username, neo4j.password)
    options = {"paper": True, "iterations": 1, "folds": 2, "trees": 1, "templates": "adjacent"}
    graph.load(ring())
    loaded, commits, finish = contents(graph), [], RunWriter.finish

    def finish_and_note_its_commit(*arguments, **keywords):
        finish(*arguments, **keywords)
        showing.append(commits[-1])

    showing = []
    monkeypatch.setattr(RunWriter, "finish", finish_and_note_its_commit)
    with writes_watched(graph, after=commits.append):
        whole = graph.run("ring", **options)
    for write, is_finished in [
        (showing[0] - 1, False),
        (showing[0], False),
        (showing[0] + 1, True),
    ]:
        call = (login, getattr(signal, name), write, "run", "ring", options)
        child = processes.Process(target=signalled, args=call)
        child.start()
        child.join()
        assert child.exitcode == status
        assert len(graph.runs()) == graph.datasets()["runs"][0] == 1 + is_finished
    assert graph.get_run().id != whole.id
    assert graph.get_run().predictions.equals(whole.predictions)
    graph.drop(whole.id)
    assert census(graph)["PREDICTED"] == 12 * 2
    graph.drop(graph.get_run().id)
    assert contents(graph) == loaded


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_while_the_command_learns(empty_graph):
    empty_graph.load(ring(size=200))
    loaded = contents(empty_graph)
    options = ["--paper", "--template", "adjacent", "-K", "10", "-J", "20", "--trees", "200"]
    # A process in the background inherits a SIGINT that is ignored; a terminal's does not.
    script = (
        "import signal, sys; from graphstack.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "run", "ring", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        assert any(line.startswith("Level") for line in child.stderr)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.stderr.read()
    assert (child.returncode, len(empty_graph.runs())) == (130, 0)
    with pytest.raises(gs.GraphstackError, match="Unknown"):
        empty_graph.drop("none")
    assert contents(empty_graph) == loaded


def test_a_commit_whose_answer_is_lost_takes_effect_once(empty_graph):
    def lose_every_other(number):
        if number % 2:
            raise IncompleteCommit("The connection broke")

    empty_graph.load(ring())
    expected = census(empty_graph)
    with writes_watched(empty_graph, after=lose_every_other):
        empty_graph.load(ring(step=2), replace=True)
        assert census(empty_graph) == expected
        assert empty_graph.dataset("ring") == ring(step=2)
        empty_graph.drop("ring")
    assert not census(empty_graph)


def test_clearing_up_spares_a_load_that_another_process_is_still_at(empty_graph, neo4j, processes):
    login = (neo4j.uri, neo4j.username, neo4j.password)

    def load_elsewhere():
        child = processes.Process(target=signalled, args=(login, 0, 0, "load", ring(), {}))
        child.start()
        child.join()
        assert child.exitcode == 0

    with writes_watched(empty_graph, before=at(4, load_elsewhere)):
        empty_graph.load(every_form())
    assert empty_graph.dataset("forms") == every_form()
    assert empty_graph.dataset("ring") == ring()


def test_a_claim_from_another_machine_is_respected_for_a_day():
    claim = {"id": "x", "ended": False, "host": "elsewhere", "pid": 1}
    assert not owners.is_abandoned({**claim, "silent_seconds": 23 * 3600})
    assert owners.is_abandoned({**claim, "silent_seconds": 25 * 3600})


def test_a_claim_is_abandoned_if_its_process_id_has_been_reused():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as young:
        claim = {"id": "x", "ended": False, **owners.this_process(), "pid": young.pid}
        assert not owners.is_abandoned({**claim, "silent_seconds": 0})
        assert owners.is_abandoned({**claim, "silent_seconds": 3600})
        young.communicate(b"\n")
