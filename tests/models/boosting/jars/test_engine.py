import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from fact_files import ODD_NAMES, infer, people, write

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.formats.facts.escapes import unescape
from graphstack.logic.rules import Literal, literals, splits
from graphstack.models.boosting.jars.process import JARS, jar_path, run_jar

pytestmark = pytest.mark.slow

ENGINES = ["srlearn", "srlboost"]
RESERVED = """length first sort is all weight v or not if then true halt member diff equal sameAs
different number atom list print call var and else implies recursive_t multiclass_t mode import
type target head arg out output stream yes no done exit quit n countProofs findAll isaFloat
usePrologVariables supportLiteral pruneTrue hiddenPred importIfExists relevantMode"""


def literals_of(model):
    trees = model.ensemble_.trees[0]
    return {each for tree in trees for split in splits(tree) for each in literals(split.test)}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_jar_learns_a_rule_with_odd_names(engine, tmp_path, monkeypatch):
    scratch = tmp_path / "a folder; with $paces"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    data = people()
    X, _ = data.examples()
    chosen = [fact[1] for fact in data.facts() if fact[0::2] == ("lives in", "Zürich")]
    y = np.where(X["person"].isin(chosen), "there", "elsewhere")
    model = gs.RDNBoostClassifier(data, engine=engine, n_estimators=3).fit(X, y)
    assert (model.predict(X) == y).all()
    assert Literal("lives in", (0, "Zürich")) in literals_of(model)
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("jar", JARS)
def test_odd_names_stay_apart_in_the_jar(jar, tmp_path):
    """Each id has a predicate and a value of its own, which only it may satisfy."""
    names = [*ODD_NAMES, *(each for each in RESERVED.split() if each not in ODD_NAMES)]
    builder = DatasetBuilder("odd")
    builder.declare_type("if", "category")
    for name in names:
        builder.add_facts(Predicate(name, ("An entity", "if")), [[name], [name]])
        builder.add_facts(Predicate(name, ("An entity",)), [[name]])
    target = Predicate("invented?", ("An entity",))
    builder.add_labels(target, "binary", [names], [n % 2 == 0 for n in range(len(names))])
    folder = gs.export(builder.build(), tmp_path)
    facts = (folder / "test" / "test_facts.txt").read_text().split()
    name = (folder / "test" / "test_pos.txt").read_text().partition("(")[0]
    clauses, expected = [], {}
    for number, fact in enumerate(each for each in facts if "," in each):
        predicate, _, constant = fact.removesuffix(").").replace(",", "(").split("(")
        clauses.append(f"{name}(A, {number / 100}) :- {predicate}(A, {constant}), {predicate}(A).")
        expected[unescape(constant)] = 1 / (1 + np.exp(-number / 100))
    model = {
        f"model/bRDNs/{name}.model": f"1\n{name}\n[1.0]\n0\n{name}\n",
        f"model/bRDNs/Trees/{name}Tree0.tree": "\n".join(clauses),
    }
    results = infer(jar, write(folder, model), "model", name, 1)
    assert set(expected) == set(names)
    assert {unescape(key): p for (key,), p in results.items()} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("jar", JARS)
@pytest.mark.parametrize("target", ["ill", "lives in"])
def test_both_jars_learn_and_infer_on_an_export(jar, target, tmp_path):
    data = people(30).with_target(target)
    folder = gs.export(data, tmp_path)
    name = (folder / "train" / "train_pos.txt").read_text().partition("(")[0]
    run_jar(jar, ["-l", "-train", "train", "-target", name, "-trees", "2"], folder)
    results = infer(jar, folder, "train/models", name, 2)
    assert len(results) == 30 * (len(data.target.classes) or 1)
    assert len({round(each, 9) for each in results.values()}) > 1


def test_srlearn_learns_on_our_objects(tmp_path):
    script = """
import graphstack as gs, pathlib
from fact_files import people
from srlearn import system_manager
from srlearn.rdn import BoostedRDNClassifier
system_manager.__file__ = str(pathlib.Path("elsewhere").resolve())  # not into the installed package
train, _, background = gs.to_srlearn(people(30))
model = BoostedRDNClassifier(background=background, target="ill", n_estimators=1, solver="BoostSRL")
print(model.fit(train).estimators_[0])
"""
    for jar in jar_path("BoostSRL").parent.glob("*.jar"):
        (tmp_path / jar.name).symlink_to(jar)
    with python(script, tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert "(ill(A, " in process.communicate()[0]


@pytest.mark.parametrize("jar", JARS)
def test_a_failed_jar_gives_its_cause(jar, tmp_path):
    folder = write(gs.export(people(9), tmp_path), {"train/train_facts.txt": "friend(a b)."})
    with pytest.raises(gs.GraphstackError, match=rf"{jar}\.jar failed: .*'b'") as failure:
        run_jar(jar, ["-l", "-train", "train", "-target", "ill"], folder)
    assert "\n" not in str(failure.value)


def test_a_jar_out_of_memory_says_how_to_give_it_more(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xmx3m")
    data = people(3000)
    with pytest.raises(gs.GraphstackError, match=r"out of memory.*-Xmx"):
        gs.RDNBoostClassifier(data, engine="srlearn").fit(*data.examples())


def python(script, folder, **options):
    environment = {**os.environ, "TMPDIR": str(folder), "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-c", script], cwd=folder, env=environment, **options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_fit_leaves_no_java_and_no_files(name, tmp_path):
    script = """
import signal, graphstack as gs
from fact_files import people
signal.signal(signal.SIGINT, signal.default_int_handler)
data = people()
gs.RDNBoostClassifier(data, engine="srlearn", n_estimators=100_000).fit(*data.examples())
"""
    with python(script, tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: list(tmp_path.glob("*/train/models")))
            children = psutil.Process(process.pid).children(recursive=True)
            assert "java" in [child.name() for child in children]
            process.send_signal(signal.Signals[name])
            process.wait(60)
        finally:
            process.kill()
    wait_for(lambda: all(map(is_gone, children)))
    assert list(tmp_path.iterdir()) == []
