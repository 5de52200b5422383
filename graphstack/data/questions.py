"""Questions such as "households: count(transactions) = 0", which stand for a table of labels."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from graphstack.errors import InputError, unknown

MAX_LENGTH = 2000
STATISTICS = ("count", "sum", "mean", "min", "max")

COMPARISONS: dict[str, tuple[Callable[[Any, Any], Any], str]] = {
    "=": (operator.eq, "is"),
    "!=": (operator.ne, "not"),
    "<": (operator.lt, "under"),
    "<=": (operator.le, "at_most"),
    ">": (operator.gt, "over"),
    ">=": (operator.ge, "at_least"),
}
_SPELLINGS = {"==": "=", "<>": "!="}
_LOOKS_LIKE = re.compile(r"[^:()]{1,200}: ?\s*\w+\s*\(")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[<>!=]=|<>|[<>=:()]|[^\s<>!=:()'"]+|\S""")
_FORM = (
    'Write it like "customers: count(orders where status = paid) > 0" or '
    '"customers: sum(orders.amount)".'
)


class Condition(NamedTuple):
    column: str
    comparison: str
    value: str


class Question(NamedTuple):
    """A statistic of each subject's rows in the window ahead, perhaps compared with a number."""

    subject: str
    statistic: str
    rows: str  # a table, or for any statistic but a count TABLE.COLUMN
    by: str | None  # the link to follow, where several lead to the subject
    conditions: tuple[Condition, ...]
    test: tuple[str, float] | None

    @property
    def name(self) -> str:
        """Such as count_orders_is_0, for the target."""
        words = [self.statistic, self.rows]
        for column, comparison, value in self.conditions:
            words += [column, COMPARISONS[comparison][1], value]
        if self.test:
            words += [COMPARISONS[self.test[0]][1], f"{self.test[1]:g}".replace("-", "minus_")]
        return "_".join(re.findall(r"\w+", " ".join(words).casefold()))


def is_question(target: object) -> bool:
    return isinstance(target, str) and bool(_LOOKS_LIKE.match(target))


def parse_question(text: str) -> Question:
    if len(text) > MAX_LENGTH:
        raise InputError(f"A question may have {MAX_LENGTH:,} characters at most. {_FORM}")
    tokens = _Tokens(text)
    subject = tokens.word("a table")
    tokens.expect(":")
    if (statistic := tokens.word("a statistic").lower()) not in STATISTICS:
        raise unknown("statistic", statistic, STATISTICS)
    tokens.expect("(")
    rows = tokens.word("a table")
    by = tokens.word("a column") if tokens.take("by") else None
    conditions: list[Condition] = []
    while tokens.take("and" if conditions else "where"):
        column = tokens.word("a column")
        conditions.append(Condition(column, tokens.comparison(), tokens.word("a value")))
    tokens.expect(")")
    test = (tokens.comparison(), tokens.number()) if tokens.left else None
    if tokens.left:
        raise tokens.error("nothing more")
    return Question(subject, statistic, rows, by, tuple(conditions), test)


class _Tokens:
    def __init__(self, text: str) -> None:
        self._text, self.left = text, _TOKEN.findall(text)

    def take(self, wanted: str) -> bool:
        found = bool(self.left) and self.left[0].lower() == wanted
        del self.left[: int(found)]
        return found

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            raise self.error(repr(wanted))

    def word(self, what: str) -> str:
        word: str = self.left[0] if self.left else "("
        is_quoted = len(word) > 1 and word[0] in "'\""
        if not is_quoted and word[0] in "<>!=:()'\"":
            raise self.error(what)
        del self.left[0]
        return word[1:-1] if is_quoted else word

    def comparison(self) -> str:
        sign: str = _SPELLINGS.get(self.left[0], self.left[0]) if self.left else ""
        if sign not in COMPARISONS:
            raise self.error(f"one of {' '.join(COMPARISONS)}")
        del self.left[0]
        return sign

    def number(self) -> float:
        if not (self.left and re.fullmatch(r"[-+]?(\d{1,30}\.?\d*|\.\d+)", self.left[0])):
            raise self.error("a number")
        return float(self.left.pop(0))

    def error(self, wanted: str) -> InputError:
        found = f"has {self.left[0]!r}" if self.left else "ends"
        return InputError(f"The question {self._text!r} {found} where {wanted} belongs. {_FORM}")
