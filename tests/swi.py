"""Scores from a model's printed Prolog alone, proved by SWI-Prolog."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from graphstack.translate.prolog import atom, constant


def run_prolog(folder, program, goal):
    if not shutil.which("swipl"):
        pytest.skip("SWI-Prolog is not on PATH")
    (file := folder / "program.pl").write_text(program, "utf-8")
    command = ["swipl", "-q", "--on-error=status", "-g", goal, "-t", "halt", str(file)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def proved(folder, clauses, facts, name, examples, before=""):
    """[example, clause]: whether it proves the example. `before` is proved first, of `Ids`."""
    asked = "".join(f"asked([{', '.join(map(constant, each))}]).\n" for each in examples)
    count = len(re.findall(r"^% tree", clauses, re.MULTILINE))
    goal = (
        f"forall(asked(Ids), ({before} Head =.. [{atom(name)} | Ids], forall(between(1, {count}, "
        "N), (nth_clause(Head, N, Ref), clause(Own, Body, Ref), "
        "((Own = Head, call(Body)) -> write(1) ; write(0))))))"
    )
    digits = run_prolog(folder, facts + clauses + asked, goal)
    return np.array(list(digits), int).reshape(len(examples), count)


def scores_of(clauses, met):
    (base,) = re.findall(r"^% base (\S+)", clauses, re.MULTILINE)
    weights = re.findall(r"^% tree \d+, weight (\S+)", clauses, re.MULTILINE)
    return float(base) + met @ np.array(weights, float)


def proofs_of(folder, model):
    """Its printed clauses, and which of them prove each labelled example."""
    clauses, data = model.rules(format="prolog"), model.data
    examples = data.examples()[0].astype(str).to_numpy().tolist()
    return clauses, proved(folder, clauses, model.rules(format="facts"), data.target.name, examples)
