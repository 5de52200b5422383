"""An Ensemble as a model folder that the jars can run on exported fact files."""

from collections.abc import Callable, Iterator
from itertools import count, islice, product
from os import PathLike
from typing import Any

from graphstack.data import Dataset
from graphstack.data.timing import refuse_timed
from graphstack.engine.store import store_for
from graphstack.errors import InputError, listing
from graphstack.files import write_folder
from graphstack.formats.facts.escapes import escape_predicate, spell_number
from graphstack.formats.facts.fact_text import constant
from graphstack.formats.facts.jar_view import target_name
from graphstack.logic.rules import (
    Aggregate,
    Amount,
    Arithmetic,
    Comparison,
    Conjunction,
    Ensemble,
    OneOf,
    Quantity,
    Tree,
    as_ratio,
    literals,
    paths,
    renamed,
    splits,
)
from graphstack.models.boosting.jars.clauses import MAX_CLAUSES
from graphstack.models.boosting.jars.read import sign_for_jars

_HEADER = "setParam: stringsAreCaseSensitive = true.\nusePrologVariables: true.\n\n"
_EXTREMES = {"greatest": ">=", "least": "<="}
_NOTE = "graphstack.txt"
_ADVICE = "Written by graphstack. In the folder of the exported dataset, run:\n"


def write_model(
    ensemble: Ensemble, data: Dataset, folder: str | PathLike[str], *, force: bool = False
) -> None:
    """Write bRDNs/ into `folder`, with the names that `export` gives the same dataset."""
    refuse_timed(data, "the jars")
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
    write_folder(folder, files, "model", force=force)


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
    for way, _, leaf in paths(tree):
        atom = f"{name}({head}, {_number(sign * leaf.value)})"
        for passed in _without_sets(way):
            body = ", ".join(
                _aggregate_text(goal, data, arity, place)
                if isinstance(goal, Aggregate)
                else _goal_text(goal, data, _variable)
                for place, goal in enumerate(passed)
            )
            lines.append(f"({atom} :- {body}).\n" if body else f"{atom}.\n")
    if len(lines) > MAX_CLAUSES:
        raise _beyond_the_jars("so many sets of values")
    return _HEADER + "".join(lines)


def _without_sets(goals: Conjunction) -> Iterator[list[Any]]:
    """The goals once for each choice of a value from each set."""
    sets = [goal for goal in goals if isinstance(goal, OneOf)]
    for values in islice(product(*(each.values for each in sets)), MAX_CLAUSES + 1):
        chosen: Any = {each.variable: value for each, value in zip(sets, values, strict=True)}
        yield [renamed(goal, chosen) for goal in goals if not isinstance(goal, OneOf)]


def _aggregate_text(goal: Aggregate, data: Dataset, arity: int, place: int) -> str:
    """The jars never learn such a test, but their prover runs one. `place` keeps names apart."""
    steps: list[str] = []
    numbers = count()

    def value(amount: Amount, *, alone: bool = False) -> str:
        amount = (isinstance(amount, Quantity) and as_ratio(amount)) or amount
        if not isinstance(amount, Quantity | Arithmetic):
            return _number(amount)
        tag = f"{place}_{next(numbers)}"
        if isinstance(amount, Arithmetic):
            left, right = value(amount.left), value(amount.right)
            steps.extend(
                [f"Square{tag} is {right} * {right}", f"Square{tag} > 0"] * (amount.op == "/")
            )
            steps.append(f"Value{tag} is {left} {amount.op} {right}")
            return f"Value{tag}"

        def own(number: int) -> str:
            return _variable(number) if number < arity else f"Own{tag}_{number}"

        def added(name: str, goals: Conjunction, variable: int | None = None) -> str:
            """The count or the sum, over each choice of values from the sets."""
            results: list[str] = []
            for way, each in enumerate(_without_sets(goals)):
                body, result = (
                    ", ".join(_goal_text(g, data, own) for g in each),
                    f"{name}{tag}_{way}",
                )
                steps.append(
                    f"countProofs(({body}), {result})"
                    if variable is None
                    else f"findAll({own(variable)}, ({body}), All{result}), "
                    f"addListOfNumbers(All{result}, {result})"
                )
                if results:
                    steps.append(f"Sum{result} is {results[-1]} + {result}")
                results.append(f"Sum{result}" if results else result)
            return results[-1]

        statistic, variable, body, _, _ = amount
        solutions = added("Count", body)
        steps.extend([f"{solutions} >= 1"] * (alone or statistic not in ("count", "sum")))
        if variable is None:
            return solutions
        if statistic == "sum" or (statistic in _EXTREMES and _is_single(body, data, arity)):
            return added("Total", body, variable)
        if statistic in _EXTREMES and alone:
            # The greatest is at least t if some value is, and at most t if all are.
            meeting = added("Meeting", (*body, Comparison(variable, goal.op, goal.threshold)))
            steps.append(f"{meeting} >= {1 if _EXTREMES[statistic] == goal.op else solutions}")
            return _number(goal.threshold)
        if statistic == "distinct" and not any(isinstance(each, OneOf) for each in body):
            listed = ", ".join(_goal_text(each, data, own) for each in body)
            steps.append(f"all({own(variable)}, ({listed}), All{tag})")
            steps.append(f"length(All{tag}, Value{tag})")
            return f"Value{tag}"
        raise _beyond_the_jars(f"this test on the {statistic} of some values")

    compared = value(goal.amount, alone=True)
    return ", ".join([*steps, _threshold_text(compared, goal)])


def _is_single(body: Conjunction, data: Dataset, arity: int) -> bool:
    """Whether each literal has one fact at most, given those before it."""
    known = set(range(arity))
    for each in literals(body):
        given = tuple(
            i for i, term in enumerate(each.args) if isinstance(term, str) or term in known
        )
        if not store_for(data, [each.key]).determines(each.key, given):
            return False
        known.update(term for term in each.args if isinstance(term, int))
    return True


def _beyond_the_jars(what: str) -> InputError:
    return InputError(
        f"The jars cannot express {what}. Save the model as JSON, or learn it with node_size=1."
    )


def _goal_text(goal: Any, data: Dataset, variable: Callable[[int], str]) -> str:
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
