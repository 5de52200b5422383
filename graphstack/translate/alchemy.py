"""An MLN-Boost model as a Markov logic network in Alchemy's .mln syntax, and its .db of evidence.

Each formula is one clause, because Alchemy divides a weight among a formula's clauses. What no
clause can say (a threshold, a total, that several facts are not found together) is a predicate of
its own, whose true atoms are among the evidence.
"""

import json
import re
from collections.abc import Iterable, Iterator

import numpy as np

from graphstack.data import Dataset
from graphstack.engine.prover import holds
from graphstack.errors import InputError
from graphstack.logic.conditions import Condition, conditions_of
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    Ensemble,
    Goal,
    OneOf,
    paths,
)
from graphstack.model import Level
from graphstack.templates.voters import everyone
from graphstack.translate.names import argument_types, shown, variable_types
from graphstack.translate.prolog import decimal
from graphstack.translate.subject import Subject, wording_of
from graphstack.translate.wording import Wording


def alchemy_network(subject: Subject, levels: list[Level], top: int | None) -> str:
    """Given its evidence, the network gives the target the model's probabilities."""
    return _network(subject, levels[-1], top).text()


def alchemy_evidence(subject: Subject, levels: list[Level], top: int | None) -> str:
    """The true atoms of one world: the test world, if there is one, or else the first."""
    level = levels[-1]
    network = _network(subject, level, top)
    data = subject.model.level_data(level.index)
    world = data.worlds.index("test") if "test" in data.worlds else 0
    return "".join(f"{atom}\n" for atom in network.evidence(data, world))


def _network(subject: Subject, level: Level, top: int | None) -> "_Network":
    ensemble = level.estimator.ensemble_
    if not ensemble.counted or ensemble.link != "logistic":
        raise InputError(
            "Only an MLN-Boost model is a Markov logic network. Learn one with MLNBoostClassifier "
            "or `run --learner mln`, or choose the format text, prolog or dot."
        )
    network = _Network(wording_of(level, subject.data), subject.output_names[0])
    network.add((), ensemble.base[0])
    for path in (path for tree in ensemble.trees[0][:top] for path in paths(tree)):
        if path.leaf.value:
            arity = len(ensemble.target.types)
            network.add(conditions_of(path, arity, counted=True), path.leaf.value)
    return network


class _Network:
    """Collects declarations and formulas. Alchemy allows only plain names, so some are changed."""

    def __init__(self, wording: Wording, outcome: str) -> None:
        self._wording = wording
        self._ensemble: Ensemble = wording.ensemble
        self._names: dict[object, str] = {}
        self._declarations: dict[str, str] = {}
        self._weights: dict[str, float] = {}
        self._facts: dict[str, str] = {}
        self._thresholds: dict[str, tuple[str, Comparison | OneOf]] = {}
        self._tests: dict[str, Conjunction] = {}
        target = self._ensemble.target
        self._head = [f"x{place}" for place in range(len(target.types))]
        self._query = self._declare(target, target.name, target.types, f"the query: {outcome}")

    def add(self, conditions: Iterable[Condition], weight: float) -> None:
        head = _atom(self._query, self._head)
        body = [atom for place, each in enumerate(conditions) for atom in self._atoms(each, place)]
        formula = f"{' ^ '.join(body)} => {head}" if body else head
        self._weights[formula] = self._weights.get(formula, 0.0) + weight

    def text(self) -> str:
        formulas = [f"{decimal(weight)} {formula}" for formula, weight in self._weights.items()]
        return "\n".join([*self._declarations.values(), "", *formulas, ""])

    def evidence(self, data: Dataset, world: int) -> Iterator[str]:
        for name, key in self._facts.items():
            table = data.tables[key]
            rows = table.rows[table.rows[:, 0] == world]
            columns = data._decode(table.predicate.types, rows)
            for place in range(len(rows)):
                values = (column[place] for column in columns)
                yield _atom(name, map(self._constant, values, table.predicate.types))
        for name, (of, limit) in self._thresholds.items():
            if isinstance(limit, OneOf):
                met = np.isin(data.domains[of].values, limit.values)
            else:
                numbers = data.domains[of].numbers
                met = numbers >= limit.threshold if limit.op == ">=" else numbers <= limit.threshold
            yield from (_atom(name, [self._constant(v, of)]) for v in data.domains[of].values[met])
        rows, types = everyone(data), self._ensemble.target.types
        rows = rows[rows[:, 0] == world]
        for name, goals in self._tests.items():
            for ids in np.column_stack(data._decode(types, rows[holds(data, goals, rows, types)])):
                yield _atom(name, map(self._constant, ids, types))

    def _atoms(self, condition: Condition, place: int) -> list[str]:
        goals, arity = condition.goals, len(self._head)
        types = variable_types(goals, self._ensemble)
        names = {v: f"x{v}" + f"_{place}" * (v >= arity) for v in types}
        if condition.holds:
            return [self._goal(goal, names, types) for goal in goals]
        simple = len(goals) == 1 and len(types) == arity
        return [f"!{self._goal(goals[0], names, types) if simple else self._test(goals)}"]

    def _goal(self, goal: Goal, names: dict[int, str], types: dict[int, str]) -> str:
        if isinstance(goal, Aggregate):
            return self._test((goal,))
        if isinstance(goal, Comparison | OneOf):
            of = types[goal.variable]
            note = f"a {shown(of)} " + (
                f"among {shown(', '.join(goal.values))}"
                if isinstance(goal, OneOf)
                else f"{goal.op} {decimal(goal.threshold)}"
            )
            name = self._declare((of, *goal[1:]), "Threshold", [of], note)
            self._thresholds[name] = of, goal
            return _atom(name, [names[goal.variable]])
        wanted = argument_types(goal, self._ensemble)
        name = self._declare(goal.key, goal.name, wanted, shown(goal.key))
        self._facts[name] = goal.key
        pairs = zip(goal.args, wanted, strict=True)
        return _atom(
            name, (names[t] if isinstance(t, int) else self._constant(t, of) for t, of in pairs)
        )

    def _test(self, goals: Conjunction) -> str:
        if goals not in self._names:
            (said,) = self._wording.statements((Condition(True, goals),))
            self._tests[self._declare(goals, "Test", self._ensemble.target.types, said.text)] = (
                goals
            )
        return _atom(self._names[goals], self._head)

    def _constant(self, text: str, type_name: str) -> str:
        is_number = self._ensemble.kinds.get(type_name) == "number"
        return json.dumps(decimal(float(text)) if is_number else text)

    def _declare(self, key: object, wanted: str, types: Iterable[str], note: str) -> str:
        plain = _plain(wanted)
        name = self._name(key, plain[0].upper() + plain[1:])
        arguments = [self._name(("type", each), _plain(each).lower()) for each in types]
        self._declarations.setdefault(name, f"// {note}\n{_atom(name, arguments)}")
        return name

    def _name(self, key: object, wanted: str) -> str:
        if key not in self._names:
            taken, name, number = set(self._names.values()), wanted, 1
            while name in taken:
                number += 1
                name = f"{wanted}{number}"
            self._names[key] = name
        return self._names[key]


def _plain(name: str) -> str:
    return re.sub(r"^(?![A-Za-z])", "p", re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_"))


def _atom(name: str, arguments: Iterable[str]) -> str:
    listed = ", ".join(arguments)
    return f"{name}({listed})" if listed else name
