"""Advice: Prolog rules that should raise or lower the label, and candidates for the search."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.prover import rule_holds
from graphstack.errors import GraphstackError, GraphstackWarning, InputError
from graphstack.logic.checking import checked, direction_of, with_known_constants
from graphstack.logic.clauses import NotDatalog, RuleMaker
from graphstack.logic.parser import Parser
from graphstack.logic.rules import Conjunction, Literal
from graphstack.logic.source import Source
from graphstack.logic.terms import Compound, Term, is_operator
from graphstack.models.boosting.losses import Floats


def count_advice(
    advice: str | Sequence[str], data: Dataset, rows: Rows, classes: NDArray[Any]
) -> Floats:
    """For each example, the rules that speak for `classes[1]` less those that speak against."""
    counts = np.zeros(len(rows))
    for text, rule in _rules(advice):
        try:
            if not is_operator(rule, ":-") or len(rule.args) != 2:
                raise InputError("It is not a rule. Write it as `head :- body.`")
            head, sign = rule.args[0], 1
            while head.name in ("\\+", "not") and len(head.args) == 1 and head.args[0].args:
                head, sign = head.args[0], -sign
            covered = np.zeros(len(rows), bool)
            for way in RuleMaker(totals=True).rules(Compound(":-", (head, rule.args[1]), True, 0)):
                direction = direction_of(way.head, data, [str(each) for each in classes])
                covered |= rule_holds(
                    data, checked(way, data, partial(with_known_constants, data)), rows
                )
        except NotDatalog as reason:
            raise InputError(f"The advice `{text}` cannot be used. It {reason}.") from None
        except InputError as error:
            raise InputError(f"The advice `{text}` cannot be used. {error}") from error
        if not covered.any():
            message = f"The advice `{text}` covers no training example, so it has no effect."
            warnings.warn(message, GraphstackWarning, stacklevel=4)
        counts += sign * direction * covered
    return counts


def candidate_tests(walks: str | Sequence[str], data: Dataset) -> list[Conjunction]:
    """Bodies of clauses about the example's arguments A, B and so on. Text has one on each line."""
    if data.timing is not None:
        raise InputError("candidates are not for examples that have a time. Leave them out.")
    head = ", ".join("ABCDEFGH"[: len(data.target.types)])
    found: list[Conjunction] = []
    for text in filter(
        str.strip, walks.splitlines() if isinstance(walks, str) else map(str, walks)
    ):
        try:
            rule = Parser(Source("It", f"walk({head}) :- {text.strip().rstrip('.')}.")).statement()
            for way in RuleMaker().rules(rule):
                body = checked(way, data, lambda literal: literal)
                goals = tuple(each for each in body if isinstance(each, Literal))
                if goals != body or any(isinstance(a, str) for each in goals for a in each.args):
                    raise NotDatalog("may hold only predicates of variables")
                found.append(goals)
        except NotDatalog as reason:
            raise InputError(f"The candidate `{text}` cannot be used. It {reason}.") from None
        except GraphstackError as error:
            raise InputError(f"The candidate `{text}` cannot be used. {error}") from error
    return found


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
