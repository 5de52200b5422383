"""Advice: Prolog rules that should raise or lower the label, and the examples that they cover."""

import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.prover import aggregate_values, holds, solution_rows
from graphstack.errors import GraphstackError, GraphstackWarning, InputError, listing
from graphstack.logic.parser import Parser
from graphstack.logic.rules import Aggregate
from graphstack.logic.source import Source
from graphstack.logic.terms import Compound, Term, is_operator, spell
from graphstack.models.boosting.advice_terms import (
    Scope,
    conjuncts,
    is_negation,
    is_total,
    is_variable,
    number_of,
    plain_goals,
    variables_in,
)
from graphstack.models.boosting.losses import Floats

MAX_SOLUTIONS = 20_000_000  # of a rule's literals, where a negation or total depends on them
_COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "=<": operator.le,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=:=": operator.eq,
}


def count_advice(
    advice: str | Sequence[str], data: Dataset, rows: Rows, classes: NDArray[Any]
) -> Floats:
    """For each example, the rules that speak for `classes[1]` less those that speak against."""
    counts = np.zeros(len(rows))
    for text, rule in _rules(advice):
        try:
            if not is_operator(rule, ":-") or len(rule.args) != 2:
                raise InputError("It is not a rule. Write it as `head :- body.`")
            sign, scope = _head(rule.args[0], data, [str(each) for each in classes])
            covered = _covered(conjuncts(rule.args[1:]), scope, rows)
        except InputError as error:
            raise InputError(f"The advice `{text}` cannot be used. {error}") from error
        if not covered.any():
            message = f"The advice `{text}` covers no training example, so it has no effect."
            warnings.warn(message, GraphstackWarning, stacklevel=4)
        counts += sign * covered
    return counts


def _rules(advice: str | Sequence[str]) -> Iterator[tuple[str, Term]]:
    texts = advice if isinstance(advice, list | tuple) else [advice]
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str):
            raise InputError(f"advice must be Prolog text or a list of texts, not {text!r}.")
        try:
            parser = Parser(Source(f"Advice {number}" if len(texts) > 1 else "Advice", text))
            while parser.kind != "end":
                start, rule = parser.start, parser.statement()
                yield " ".join(text[start : parser.previous_end].split()), rule
        except GraphstackError as error:
            raise InputError(str(error)) from error


def _head(head: Term, data: Dataset, classes: list[str]) -> tuple[int, Scope]:
    """Whether the rule raises or lowers the label, and the names of the example's variables."""
    if is_negation(head) and len(head.args) == 1:
        sign, scope = _head(head.args[0], data, classes)
        return -sign, scope
    target, arity = data.target, len(data.target.types)
    name, _, positive = target.name.partition("=")
    signs = {positive: 1} if positive else dict(zip(classes, (-1, 1), strict=True))
    arguments, label = head.args[:arity], [spell(each) for each in head.args[arity:]]
    needs_label = target.kind == "classes"
    if (
        head.name not in (name, target.name)
        or len(arguments) != arity
        or not all(map(is_variable, arguments))
        or not (label[0] in signs if len(label) == 1 else not label and not needs_label)
    ):
        wanted = [f"X{place + 1}" for place in range(arity)]
        wanted += [repr(positive or classes[1])] if positive or needs_label else []
        others = f" The classes are {listing(classes)}." if needs_label else ""
        raise InputError(
            f"Its head must be {name}({', '.join(wanted)}), after \\+ to lower the label.{others}"
        )
    names = [each.name for each in arguments if each.name != "_"]
    if len(set(names)) < len(names):
        raise InputError("Its head repeats a variable. Give each argument its own.")
    numbers = {each.name: place for place, each in enumerate(arguments) if each.name != "_"}
    return signs[label[0]] if label else 1, Scope(data, target.types, numbers)


def _covered(terms: list[Term], scope: Scope, rows: Rows) -> NDArray[np.bool_]:
    """Literals are proved first; negations and totals are then asked of each of their solutions."""
    results = {term.args[2].name for term in terms if is_total(term)}
    later = [t for t in terms if is_negation(t) or is_total(t) or results & variables_in(t)]
    goals, inner = plain_goals([term for term in terms if term not in later], scope)
    shared = sorted((inner.numbers.keys() - scope.numbers.keys()) & variables_in(*later))
    if not shared:
        return holds(scope.data, goals, rows, scope.types) & _dependent(later, scope, rows)
    kept = [inner.numbers[name] for name in shared]
    owners, codes = solution_rows(scope.data, goals, rows, scope.types, MAX_SOLUTIONS)
    wider = Scope(
        scope.data,
        (*scope.types, *(inner.types[number] for number in kept)),
        {**scope.numbers, **{name: len(scope.types) + i for i, name in enumerate(shared)}},
    )
    passed = _dependent(later, wider, np.hstack([rows[owners], codes[:, kept]]))
    return np.bincount(owners[passed], minlength=len(rows)) > 0


def _dependent(terms: list[Term], scope: Scope, rows: Rows) -> NDArray[np.bool_]:
    totals = {term.args[2].name: _total(term, scope, rows) for term in terms if is_total(term)}
    passed = np.ones(len(rows), bool)
    for term in terms:
        if is_negation(term):
            passed &= ~_covered(conjuncts(term.args), scope, rows)
        elif is_operator(term, *_COMPARE) and len(term.args) == 2:
            passed &= _COMPARE[term.name](*(_amount(side, totals) for side in term.args))
        elif not is_total(term):
            raise InputError(f"{spell(term)} uses a total, which can only be compared.")
    return passed


def _total(term: Term, scope: Scope, rows: Rows) -> Floats:
    function, body, _ = term.args
    goals, inner = plain_goals(conjuncts([body]), scope)
    if spell(function) == "count":
        total = Aggregate("count", None, goals, ">=", 0.0)
    elif function.name == "sum" and len(function.args) == 1:
        total = Aggregate("sum", inner.numeric(function.args[0], scope), goals, ">=", 0.0)
    else:
        raise InputError(f"aggregate_all takes count or sum(Variable), not {spell(function)}.")
    return np.nan_to_num(aggregate_values(scope.data, total, rows, scope.types))


def _amount(term: Term, totals: dict[str, Floats]) -> Floats | float:
    if isinstance(term, Compound) and is_operator(term, "/") and len(term.args) == 2:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide(_amount(term.args[0], totals), _amount(term.args[1], totals))
    return totals[term.name] if term.name in totals else number_of(term)
