"""An Ensemble as a model folder that the jars can run on exported fact files."""

import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from graphstack.data import Dataset
from graphstack.errors import InputError, listing
from graphstack.files import FolderKind, beginning, write_folder
from graphstack.formats.facts.escapes import escape_predicate, spell_number
from graphstack.formats.facts.fact_text import constant
from graphstack.formats.facts.jar_view import target_name
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Ensemble,
    Literal,
    Quantity,
    Tree,
    literals,
    paths,
    splits,
)
from graphstack.models.boosting.jars.read import sign_for_jars

_HEADER = "setParam: stringsAreCaseSensitive = true.\nusePrologVariables: true.\n\n"
_NOTE = "graphstack.txt"
_ADVICE = "Written by graphstack. In the folder of the exported dataset, run:\n"


def write_model(
    ensemble: Ensemble, data: Dataset, folder: str | PathLike[str], *, force: bool = False
) -> None:
    """Write bRDNs/ into `folder`, with the names that `export` gives the same dataset."""
    if ensemble.link == "softmax":
        raise InputError(
            f"The jars cannot run a model of {len(ensemble.trees)} classes. Save it as JSON, or "
            f"learn one class against the rest, with a target such as {data.target.name}=CLASS."
        )
    if ensemble.counted:
        _refuse_aggregates(ensemble)
    sign = sign_for_jars(data) if ensemble.link == "logistic" else 1
    name, trees = escape_predicate(target_name(data)), ensemble.trees[0]
    header = [len(trees), name, [1.0] * len(trees), _number(sign * ensemble.base[0]), name]
    flags = "-reg " * (ensemble.link == "identity") + "-mln " * ensemble.counted
    files = {
        _NOTE: f"{_ADVICE}java -jar BoostSRL.jar -i {flags}-test test -model THIS_FOLDER "
        f"-target {name} -trees {len(trees)} -aucJarPath FOLDER_OF_AUC_JAR\n",
        f"bRDNs/{name}.model": "".join(f"{line}\n" for line in header),
    }
    for number, tree in enumerate(trees):
        files[f"bRDNs/Trees/{name}Tree{number}.tree"] = _tree_text(tree, data, name, sign)
    write_folder(folder, files, FolderKind("model", _saved), force=force)


def _saved(folder: Path) -> list[str]:
    """The files of the model that a folder's note speaks of."""
    note = beginning(folder / _NOTE)
    found = re.search(r" -target (.+) -trees (\d{1,6}) ", note)
    if not (found and note.startswith(_ADVICE)):
        return []
    trees = [f"bRDNs/Trees/{found[1]}Tree{number}.tree" for number in range(int(found[2]))]
    return [_NOTE, f"bRDNs/{found[1]}.model", *trees]


def _refuse_aggregates(ensemble: Ensemble) -> None:
    """With -mln the jars count groundings by a prover that has no countProofs."""
    for goal in (g for tree in ensemble.trees[0] for split in splits(tree) for g in split.test):
        if isinstance(goal, Aggregate):
            over = listing(each.name for each in literals([goal]))
            raise InputError(
                f"The jars cannot express the test on a total over {over} in an MLN. "
                "Save the model as JSON."
            )


def _tree_text(tree: Tree, data: Dataset, name: str, sign: int) -> str:
    arity = len(data.target.types)
    head = ", ".join(map(_variable, range(arity)))
    lines = []
    for passed, _, leaf in paths(tree):
        body = ", ".join(
            _aggregate_text(goal, data, arity, place)
            if isinstance(goal, Aggregate)
            else _goal_text(goal, data, _variable)
            for place, goal in enumerate(passed)
        )
        atom = f"{name}({head}, {_number(sign * leaf.value)})"
        lines.append(f"({atom} :- {body}).\n" if body else f"{atom}.\n")
    return _HEADER + "".join(lines)


def _aggregate_text(goal: Aggregate, data: Dataset, arity: int, place: int) -> str:
    """The jars never learn such a test, but their prover runs one. `place` keeps names apart."""

    def own(number: int) -> str:
        return _variable(number) if number < arity else f"Own{place}_{number}"

    if not isinstance(quantity := goal.amount, Quantity):
        raise InputError("The jars cannot express a difference or ratio. Save the model as JSON.")
    body = ", ".join(_goal_text(each, data, own) for each in quantity.body)
    count, values, total, mean = (f"{each}{place}" for each in ("Count", "Values", "Sum", "Mean"))
    steps = [f"countProofs(({body}), {count})", f"{count} >= 1"]
    if quantity.variable is not None:
        steps.append(f"findAll({own(quantity.variable)}, ({body}), {values})")
        steps.append(f"addListOfNumbers({values}, {total})")
    if quantity.statistic == "mean":
        steps.append(f"{mean} is {total} / {count}")
    result = {"count": count, "sum": total, "mean": mean}[quantity.statistic]
    return ", ".join([*steps, _threshold_text(result, goal)])


def _goal_text(goal: Literal | Comparison, data: Dataset, variable: Callable[[int], str]) -> str:
    if isinstance(goal, Comparison):
        return _threshold_text(variable(goal.variable), goal)
    table = data.tables[goal.key]
    if table.example_only:
        raise InputError(
            f"The jars cannot express the test on the stacked predicate {goal.name}: fact files "
            "hold its numbers only in bins. Save the model as JSON."
        )
    arguments = [
        variable(arg) if isinstance(arg, int) else constant(data, type_name, arg)
        for arg, type_name in zip(goal.args, table.predicate.types, strict=True)
    ]
    return escape_predicate(goal.name) + (f"({', '.join(arguments)})" if arguments else "")


def _threshold_text(variable: str, goal: Comparison | Aggregate) -> str:
    return f"{variable} {'>=' if goal.op == '>=' else '=<'} {_number(goal.threshold)}"


def _variable(number: int) -> str:
    """Letters up to U: the jars read V as "or"."""
    return chr(ord("A") + number) if number < ord("V") - ord("A") else f"X{number}"


def _number(value: float) -> str:
    return spell_number(repr(float(value)))
