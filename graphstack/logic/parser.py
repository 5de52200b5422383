"""An operator-precedence parser for Prolog terms, which reads one statement at a time."""

import re

from graphstack.errors import GraphstackError
from graphstack.logic.source import Source
from graphstack.logic.terms import LIST, Atom, Compound, Term, is_operator
from graphstack.logic.tokens import CURLY_QUOTES, GAP, PROLOG_GAP, TOKEN, unquote

MAX_NESTING = 100

_STATEMENT, _ARGUMENT, _COMPARISON = 1200, 999, 700
# An operator that is not listed binds as a comparison does, so users' own need no declaration.
_INFIX = {
    **dict.fromkeys([":-", "-->"], _STATEMENT),
    **dict.fromkeys([";", "|"], 1100),
    **dict.fromkeys(["->", "*->"], 1050),
    ",": 1000,
    "is": _COMPARISON,
    **dict.fromkeys(["+", "-"], 500),
    **dict.fromkeys(["*", "/", "mod", "rem", "div"], 400),
    **dict.fromkeys(["**", "^", ":"], 200),
}
_DECLARATIONS = ["dynamic", "discontiguous", "multifile", "table", "initialization"]
_PREFIX = {":-": 1199, "?-": 1199, "\\+": 900, "not": 900, **dict.fromkeys(_DECLARATIONS, 1150)}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_NUMBER_START = re.compile(r"\.?[0-9]")


class Parser:
    """Stands at one token: `kind` and `token` describe it, and it begins at `start`."""

    def __init__(self, source: Source, *, prolog: bool = False) -> None:
        self.source = source
        self._gap = PROLOG_GAP if prolog else GAP
        self._nesting = 0
        self.move_to(0)

    def move_to(self, position: int) -> None:
        text = self.source.text
        gap = self._gap.match(text, position)
        self.previous_end, self.start = position, gap.end() if gap else position
        found = TOKEN.match(text, self.start)
        if found is None:
            raise self._unreadable()
        self.kind, self.token, self._end = found.lastgroup, found[0], found.end()

    def statement(self) -> Term:
        """A term and its period, which `name(args)` may leave out at the end of a line."""
        self._nesting = 0  # a caller may go on after a statement that was refused
        start, term = self.start, self.term()
        if self.token == ".":
            self._advance()
        elif not term.args:
            problem = "this is not a fact. Write one as name(a, b), or start a comment with %."
            raise self.source.error(start, problem)
        elif self.kind != "end":
            is_rule = is_operator(term, ":-") and len(term.args) > 1
            if is_rule or not self._on_new_line():
                raise self._expected("a comma or a period" if is_rule else "a period")
        return term

    def term(self, limit: int = _STATEMENT) -> Term:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise self._too_deep()
        left = self._operand()
        while (priority := self._infix_priority()) and priority <= limit:
            name, operands = self.token, [left]
            while self.token == name:
                self._advance()
                operands.append(self.term(priority - 1))
            left = self._compound(name, operands, operator=True)
        self._nesting -= 1
        return left

    def _advance(self) -> None:
        self.move_to(self._end)

    def _on_new_line(self) -> bool:
        return self.source.text.find("\n", self.previous_end, self.start) >= 0

    def _infix_priority(self) -> int | None:
        if self.kind == "symbol" and self.token not in ("!", "`"):
            return _INFIX.get(self.token, _COMPARISON)
        if self.kind == "word" and self._on_new_line():
            return None  # the next fact, after one with no period
        return _INFIX.get(self.token)

    def _operand(self) -> Term:
        kind, token = self.kind, self.token
        if token in _CLOSING:
            return self._bracketed()
        if kind in ("mark", "end"):
            raise self._expected("a name")
        self._advance()
        name = unquote(token) if kind == "quoted" else token
        touching = self.start == self.previous_end
        if self.token == "(" and (kind != "symbol" and (touching or not self._is_prefix(token))):
            return self._compound(name, self._arguments(), operator=False)
        if token in ("-", "+") and touching and _NUMBER_START.match(self.token):
            number = Atom(token + self.token)
            self._advance()
            return number
        if kind == "symbol" and self.token == "(" and touching:
            return self._compound(name, self._arguments(), operator=True)
        if (kind == "symbol" and token != "!") or token in _PREFIX:
            return self._prefixed(token)
        return Atom(name, quoted=kind == "quoted")

    def _is_prefix(self, token: str) -> bool:
        return token in _PREFIX or self._on_new_line()

    def _prefixed(self, name: str) -> Term:
        has_operand = self.kind in ("word", "quoted") or self.token in (*_CLOSING, "\\+", "-", "+")
        if not has_operand:
            return Atom(name)
        return self._compound(name, [self.term(_PREFIX.get(name, 200))], operator=True)

    def _arguments(self) -> list[Term]:
        """The terms between the bracket that the parser stands at and its partner."""
        opening, opened_at = self.token, self.start
        self._advance()
        items = [] if self.token == _CLOSING[opening] else [self._argument()]
        while self.token == ",":
            self._advance()
            items.append(self._argument())
        self._close(opening, opened_at)
        return items

    def _argument(self) -> Term:
        """Unlike Prolog, take `a;b` and `H|T` without brackets of their own."""
        parts, name = [self.term(_ARGUMENT)], ""
        while self.token in (";", "|", "->", ":-"):
            name = self.token
            self._advance()
            parts.append(self.term(_ARGUMENT))
        return self._compound(name, parts, operator=True) if name else parts[0]

    def _bracketed(self) -> Term:
        opening, opened_at = self.token, self.start
        if opening != "(":
            name = LIST if opening == "[" else "{}"
            return self._compound(name, self._arguments(), operator=True)
        self._advance()
        term = self.term()
        self._close(opening, opened_at)
        return term

    def _close(self, opening: str, opened_at: int) -> None:
        if self.token == _CLOSING[opening]:
            self._advance()
        elif self.token == "." or self.kind == "end" or self._on_new_line():
            problem = f"this {opening} is never closed, or a comma is missing after it."
            raise self.source.error(opened_at, f"{problem} Mend the brackets.")
        else:
            raise self._expected(f"a comma or {_CLOSING[opening]}")

    def _compound(self, name: str, args: list[Term], *, operator: bool) -> Term:
        if not args:
            return Atom(name)
        depth = 1 + max(each.depth for each in args)
        if depth > MAX_NESTING:
            raise self._too_deep()
        return Compound(name, tuple(args), operator, depth)

    def _too_deep(self) -> GraphstackError:
        problem = f"terms are nested more than {MAX_NESTING} deep. Flatten this one."
        return self.source.error(self.start, problem)

    def _expected(self, what: str) -> GraphstackError:
        found = "the end of the text" if self.kind == "end" else repr(self.token[:30])
        advice = "Mend the line; a name with spaces or punctuation needs quotes."
        return self.source.error(self.start, f"expected {what}, but found {found}. {advice}")

    def _unreadable(self) -> GraphstackError:
        character = self.source.text[self.start]
        if character in "'\"":
            problem = f"the quote {character} is never closed. Close it on the same line."
        elif character in CURLY_QUOTES:
            problem = f"{character} is a word processor's quote. Use straight quotes."
        elif character == "/":
            problem = "this comment is never closed. End it with */."
        else:
            problem = f"the character {character!r} does not belong in a fact file. Remove it."
        return self.source.error(self.start, problem)
