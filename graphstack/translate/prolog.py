"""Rules as Prolog clauses."""

import re

import numpy as np

from graphstack.logic.conditions import Conditions
from graphstack.logic.rules import Aggregate, Comparison, Conjunction, Ensemble, Literal
from graphstack.translate.names import Namer, argument_types, uses

_OPERATORS = {">=": ">=", "<=": "=<"}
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
    inner = (goal.body for goal in goals if isinstance(goal, Aggregate))
    return set(uses(goals)).union(*map(uses, inner))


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


def _names(goals: Conjunction, namer: Namer, total: Aggregate | None = None) -> dict[int, str]:
    single = [v for v, count in uses(goals, total).items() if count == 1 and v >= len(namer.head)]
    return namer.names(goals, dict.fromkeys(single, "_"))


def _plain(goals: Conjunction, ensemble: Ensemble, names: dict[int, str]) -> list[str]:
    terms = []
    for goal in goals:
        if isinstance(goal, Comparison):
            terms.append(f"{names[goal.variable]} {_OPERATORS[goal.op]} {decimal(goal.threshold)}")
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
    names = _names(total.body, namer, total)
    body, count = _bracketed(_plain(total.body, ensemble, names)), namer.fresh("count")
    terms, value = [f"aggregate_all(count, {body}, {count})"], count
    # An aggregate over no solution fails, whatever the threshold.
    if not (total.function == "count" and total.op == ">=" and total.threshold > 0):
        terms.append(f"{count} > 0")
    if total.function != "count" and total.variable is not None:
        value = namer.fresh("sum")
        terms.append(f"aggregate_all(sum({names[total.variable]}), {body}, {value})")
        value += f" / {count}" * (total.function == "mean")
    return [*terms, f"{value} {_OPERATORS[total.op]} {decimal(total.threshold)}"]
