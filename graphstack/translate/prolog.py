"""Rules as Prolog clauses.

Time has three predicates of its own. `days_before(Row, Example, Days)` holds if a row or a time is
so many days before the example's. `latest(K, Days, Goal)` has those solutions of Goal whose Days is
among its K least. `calendar(Example, hour, Hour)` gives a part of the example's time.
"""

import re

import numpy as np

from graphstack.data.times import SECONDS_A_DAY
from graphstack.logic.conditions import Conditions
from graphstack.logic.rules import (
    ADDED,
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
    needs_time,
    way_to,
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
    timed = any(isinstance(goal, Aggregate) and needs_time(goal.amount) for goal in goals)
    return {*uses(tuple(literals(goals))), *[0] * timed}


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
        if needs_time(amount):
            return _of_the_past(amount, ensemble, namer, terms)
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
    if isinstance(amount, Quantity) and amount.statistic in ADDED and passes_zero:
        terms.append(f"{value(amount._replace(statistic='count', variable=None))} > 0")
    compared = value(amount)
    return [*terms, f"{compared} {_OPERATORS[op]} {decimal(threshold)}"]


def _of_the_past(quantity: Quantity, ensemble: Ensemble, namer: Namer, terms: list[str]) -> str:
    """An expression for a quantity that needs the example's time, once `terms` have been proved."""
    statistic, variable, body, condition, window = quantity
    if window is None:
        terms.append(f"calendar({namer.head[0]}, {statistic}, {(part := namer.fresh(statistic))})")
        return part

    def found(function: str, asked: Conjunction = ()) -> str:
        mentions = uses(body + asked, quantity if "{value}" in function else None)
        mentions[window.variable] += 1
        single = [v for v, count in mentions.items() if count == 1 and v >= len(namer.head)]
        names = namer.names(body + asked, dict.fromkeys(single, "_"))
        days = namer.fresh("days") if window.seconds or window.last or "{days}" in function else "_"
        way = () if window.via is None else way_to(window.via, body)
        goals = _plain(tuple(goal for goal in body if goal not in way), ensemble, names)
        if window.via is not None:
            row, ago = names[window.via], namer.fresh("days")
            dated = [*_plain(way, ensemble, names), f"days_before({row}, {namer.head[0]}, {ago})"]
            goals.insert(0, f"findall({row}, latest(1, {ago}, {_bracketed(dated)}), [{row}])")
        goals.append(f"days_before({names[window.variable]}, {namer.head[0]}, {days})")
        goals += [f"{days} =< {decimal(window.seconds / SECONDS_A_DAY)}"] if window.seconds else []
        goals = [f"latest({window.last}, {days}, {_bracketed(goals)})"] if window.last else goals
        goal, result = _bracketed(goals + _plain(asked, ensemble, names)), namer.fresh(statistic)
        function = function.format(value=names.get(variable or 0), days=days)
        terms.append(f"aggregate_all({function}, {goal}, {result})")
        return result

    if statistic in ("mean", "share"):
        part = found("count", condition) if condition else found("sum({value})")
        terms.append(f"{(whole := found('count'))} > 0")
        return f"{part} / {whole}"
    if statistic == "since" and (window.last or 1) > 1:
        terms.append(f"{found('count, {days}')} >= {window.last}")
    of_dates = {"moments": "count, {days}", "since": "max({days})"}
    result = found(of_dates.get(statistic) or _FUNCTIONS[statistic].format("{value}"))
    terms += [f"{result} > 0"] * (statistic == "distinct")
    return result
