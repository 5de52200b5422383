"""Markov logic in Alchemy's .mln syntax: a program, or an MLN-Boost model and its .db of evidence.

Each formula of a boosted model is one clause, because Alchemy divides a weight among a formula's
clauses. What no clause can say (a threshold, a total, that several facts are not found together) is
a predicate of its own, whose true atoms are among the evidence.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from graphstack.data import Dataset
from graphstack.data.timing import refuse_timed
from graphstack.engine.prover import holds
from graphstack.errors import InputError
from graphstack.logic.conditions import Condition, conditions_of
from graphstack.logic.formulas import (
    COMPARISONS,
    Connective,
    Formula,
    Negation,
    Node,
    Program,
    Quantified,
    substituted,
)
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    Ensemble,
    Goal,
    Literal,
    OneOf,
    paths,
)
from graphstack.markup.text import shown
from graphstack.model import Level
from graphstack.templates.voters import everyone
from graphstack.translate.names import argument_types, variable_types
from graphstack.translate.prolog import decimal
from graphstack.translate.subject import Subject, wording_of
from graphstack.translate.wording import Wording

_BINDING = {"<=>": 1, "=>": 1, "v": 2, "^": 3}


def program_text(program: Program) -> str:
    """The program as it can be read again, with a line for each weight of a `+` formula."""
    declarations = [
        f"{_type(name)} = {{{', '.join(map(constant_text, constants))}}}"
        for name, constants in program.domains.items()
    ]
    for name, (types, one_of) in program.predicates.items():
        marked = (_type(each) + "!" * (place in one_of) for place, each in enumerate(types))
        declarations += ["*" * (name in program.closed) + _atom(_name(name), marked)] * bool(types)
    lines = (
        f"{text}." if each.hard else _weighted(text, each.weight)
        for formula in program.formulas
        for each in one_by_one(formula)
        for text in [formula_text(each)]
    )
    return _file(declarations, lines)


def one_by_one(formula: Formula) -> list[Formula]:
    """A formula for each learned weight."""
    return [
        Formula(
            substituted(formula.body, dict(zip(formula.per, key, strict=True))),
            formula.names,
            weight,
        )
        for key, weight in formula.table.items()
    ] or [formula]


def formula_text(formula: Formula) -> str:
    names = ["+" * (place in formula.per) + name for place, name in enumerate(formula.names)]
    return _node(formula.body, names, 0)


def atom_text(name: str, constants: Iterable[str]) -> str:
    return _atom(_name(name), map(constant_text, constants))


def atom_name(name: str, constants: Iterable[str]) -> str:
    """In a result, where nothing is a variable."""
    plain = (each if re.fullmatch(r"[\w.-]+", each) else constant_text(each) for each in constants)
    return _atom(name, plain, ",")


def constant_text(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Z][\w-]*|-?[0-9]+(\.[0-9]+)?", text)
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _node(node: Node, names: Sequence[str], around: int) -> str:
    """`around` is how tightly the connective outside binds."""
    if isinstance(node, Literal):
        terms = [names[t] if isinstance(t, int) else constant_text(t) for t in node.args]
        if node.name not in COMPARISONS:
            return _atom(_name(node.name), terms)
        text, own = f" {node.name} ".join(each.removeprefix("+") for each in terms), 4
    elif isinstance(node, Negation):
        if isinstance(node.part, Literal) and node.part.name == "=":
            return f"!({_node(node.part, names, 0)})"
        return f"!{_node(node.part, names, 4)}"
    elif isinstance(node, Quantified):
        listed = ", ".join(names[each] for each in node.variables)
        text, own = f"{node.op} {listed} {_node(node.part, names, 3)}", 0
    else:
        assert isinstance(node, Connective)
        own = _BINDING[node.op]
        text = f" {node.op} ".join(_node(part, names, own) for part in node.parts)
    return f"({text})" if around and own <= around else text


def _name(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d][\w-]*", name) and name.lower() not in ("exist", "forall")
    return name if is_plain else f"`{name}`"


def _type(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d][\w-]*", name) else _plain(name)


def _weighted(formula: str, weight: float | None) -> str:
    return formula if weight is None else f"{decimal(weight)} {formula}"


def _file(declarations: Iterable[str], formulas: Iterable[str]) -> str:
    return "\n".join([*declarations, "", *formulas, ""])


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
    refuse_timed(subject.data, "a Markov logic network")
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
        return _file(
            self._declarations.values(), map(_weighted, *zip(*self._weights.items(), strict=True))
        )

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


def _atom(name: str, arguments: Iterable[str], comma: str = ", ") -> str:
    listed = comma.join(arguments)
    return f"{name}({listed})" if listed else name
