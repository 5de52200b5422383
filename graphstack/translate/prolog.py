"""Rules as Prolog clauses."""

import re

import numpy as np

from graphstack.logic.conditions import Conditions
from graphstack.logic.rules import (
    Aggregate,
    Amount,
    Arithmetic,
    Comparison,
    Conjunction,
    Ensemble,
    Literal,
    OneOf,
    Quantity,
    as_ratio,
    literals,
)
from graphstack.translate.names import Namer, argument_types, uses

_OPERATORS = {">=": ">=", "<=": "=<"}
_FUNCTIONS = {
    "count": "count",
    "sum": "sum({})",
    "least": "min({})",
    "greatest": "max({})",
    "distinct": "count, {}",
}
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t"}


def clause(conditions: Conditions, ensemble: Ensemble, label: str | None) -> str:
    """The clause that holds of the examples that meet the conditions. `label` is its class."""
    namer = Namer(ensemble)
    body = []
    for holds, goals in conditions:
        terms = _goals(goals, ensemble, namer)
        body += terms if holds else [f"\\+ {_bracketed(terms)}"]
    mentioned = {v for _, goals in conditions for v in _mentioned(goals)}
    arguments = [name if place in mentioned else "_" for place, name in enumerate(namer.head)]
    name = ensemble.target.name
    if label is None and ensemble.target.kind == "binary" and "=" in name:
        name, _, label = name.partition("=")
    head = _term(name, arguments if label is None else [*arguments, constant(label)])
    return f"{head} :- {', '.join(body) or 'true'}."


def atom(text: str) -> str:
    if re.fullmatch(r"[a-z][A-Za-z0-9_]*", text):
        return text
    escaped = (_ESCAPES.get(c, c if c.isprintable() else f"\\x{ord(c):x}\\") for c in text)
    return f"'{''.join(escaped)}'"


def constant(text: str) -> str:
    return text if re.fullmatch(r"0|-?[1-9][0-9]*", text) else atom(text)


def decimal(number: float) -> str:
    """The number exactly, with no exponent."""
    return np.format_float_positional(number, trim="-")


def _mentioned(goals: Conjunction) -> set[int]:
    return set(uses(tuple(literals(goals))))


def _term(name: str, arguments: list[str]) -> str:
    return f"{atom(name)}({', '.join(arguments)})" if arguments else atom(name)


def _bracketed(terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"({', '.join(terms) or 'true'})"


def _goals(goals: Conjunction, ensemble: Ensemble, namer: Namer) -> list[str]:
    terms = _plain(goals, ensemble, _names(goals, namer))
    for goal in goals:
        if isinstance(goal, Aggregate):
            terms += _total(goal, ensemble, namer)
    return terms


def _names(goals: Conjunction, namer: Namer, total: Quantity | None = None) -> dict[int, str]:
    single = [v for v, count in uses(goals, total).items() if count == 1 and v >= len(namer.head)]
    return namer.names(goals, dict.fromkeys(single, "_"))


def _plain(goals: Conjunction, ensemble: Ensemble, names: dict[int, str]) -> list[str]:
    terms = []
    for goal in goals:
        if isinstance(goal, Comparison):
            terms.append(f"{names[goal.variable]} {_OPERATORS[goal.op]} {decimal(goal.threshold)}")
        elif isinstance(goal, OneOf):
            terms.append(
                f"member({names[goal.variable]}, [{', '.join(map(constant, goal.values))}])"
            )
        elif isinstance(goal, Literal):
            arguments = [
                names[term]
                if isinstance(term, int)
                else (
                    decimal(float(term)) if ensemble.kinds.get(of) == "number" else constant(term)
                )
                for term, of in zip(goal.args, argument_types(goal, ensemble), strict=True)
            ]
            terms.append(_term(goal.name, arguments))
    return terms


def _total(total: Aggregate, ensemble: Ensemble, namer: Namer) -> list[str]:
    terms: list[str] = []

    def value(amount: Amount) -> str:
        """An expression for the amount, once `terms` have been proved."""
        amount = (isinstance(amount, Quantity) and as_ratio(amount)) or amount
        if isinstance(amount, Arithmetic):
            left, right = (value(side) for side in amount[1:])
            left, right = (f"({side})" if " " in side else side for side in (left, right))
            terms.extend([f"{right} =\\= 0"] * (amount.op == "/"))
            return f"{left} {amount.op} {right}"
        if not isinstance(amount, Quantity):
            return decimal(amount)
        names, result = _names(amount.body, namer, amount), namer.fresh(amount.statistic)
        function = _FUNCTIONS[amount.statistic].format(names.get(amount.variable or 0))
        body = _bracketed(_plain(amount.body, ensemble, names))
        terms.append(f"aggregate_all({function}, {body}, {result})")
        if amount.statistic == "distinct":
            terms.append(f"{result} > 0")
        return result

    amount, (op, threshold) = total.amount, total[1:]
    # Prolog's count or sum of nothing is 0, but the test must then fail.
    passes_zero = threshold <= 0 if op == ">=" else threshold >= 0
    if isinstance(amount, Quantity) and amount.statistic in ("count", "sum") and passes_zero:
        terms.append(f"{value(Quantity('count', None, amount.body))} > 0")
    compared = value(amount)
    return [*terms, f"{compared} {_OPERATORS[op]} {decimal(threshold)}"]
