"""Reading Alchemy's .mln syntax: declarations, lists of constants, and formulas."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import product
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from graphstack.logic.formulas import (
    Connective,
    Declared,
    Formula,
    Negation,
    Node,
    Program,
    Quantified,
    facts_in,
    free_variables,
)
from graphstack.logic.rules import Literal, Term
from graphstack.logic.source import Source

MAX_LENGTH = 10_000
MAX_DEPTH = 40
MAX_ATOMS = 100
MAX_STARS = 8
MAX_WEIGHT = 1e6
MAX_RANGE = 1_000_000

# A quantifier reaches as far to the right as it can, since the parser prefers to shift.
_GRAMMAR = r"""
?formula: implied | implied "<=>" implied -> iff
?implied: any | any "=>" any -> implies
?any: all (_OR all)*
?all: unary ("^" unary)*
?unary: "!" unary -> negation
    | QUANTIFIER variables formula -> quantified
    | "(" formula ")"
    | "*" atom -> starred
    | atom
    | term COMPARISON term -> comparison
variables: NAME ("," NAME)*
atom: (NAME | QUOTED_NAME) "(" [term ("," term)*] ")" | NAME
?term: NAME | TEXT | "+" NAME -> per
_OR.2: /v(?![\w'-])/
QUANTIFIER.2: /(?i:exists?|forall)(?=\s+\w)/
COMPARISON: /=\/=|!=|<=(?!>)|>=|=(?![>\/])|<(?!=)|>(?!=)/
NAME: /-?\d+(\.\d+)?([eE][-+]?\d+)?(?![\w'-])|\w[\w'-]*/
TEXT: /"(\\.|[^"\\\n])*"/
QUOTED_NAME: /`[^`\n]+`/
%ignore /\s+/
"""
_TEXT = r'"(?:\\.|[^"\\\n])*+"|`[^`\n]*+`'
_COMMENT = re.compile(rf"({_TEXT})|//.*|/\*[\s\S]*?\*/|(/\*)")
_UNFINISHED = re.compile(r"(?:[\^,=!]|=>|(?<![\w'-])v)\Z")
_CONTINUES = re.compile(r"\^|<?=>|v\s|\{")
_WEIGHT = re.compile(
    r"([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?:\s++(?![<>=]|!=)|(?=[(*]|!(?!=)))"
)
_DOMAIN = re.compile(r"([\w-]++)\s*+=\s*+\{(.*)\}", re.DOTALL)
_CONSTANT = re.compile(rf"\s*+({_TEXT}|[^\s,\"{{}}]++)\s*+(?:,|\Z)")
_RANGE = re.compile(r"\s*+(-?[0-9]{1,15})\s*+,\s*+\.\.\.\s*+,\s*+(-?[0-9]{1,15})\s*+")
_TYPE = r"\s*+[^\W\d][\w-]*+(?:\s++\w++)?\s*+!?\s*+"  # Tuffy may name an argument
_DECLARATION = re.compile(rf"(\*?)([\w-]++|`[^`]++`)\s*+\(({_TYPE}(?:,{_TYPE})*+)\)")
_PROPOSITION = re.compile(r"([^\W\d][\w-]*+)(?:\s*+\(\s*+\))?")
_FUNCTION = re.compile(r"(?!(?i:exists?|forall)\s)[^\W\d]\w++\s++\w++\s*+\([\w\s,]*+\)|#include.*")
_OPS = {"iff": "<=>", "implies": "=>", "any": "v", "all": "^"}


class _Fault(Exception):
    pass


def read_program(
    source: Source,
    is_known: Callable[[str], bool] = lambda name: False,
    known_types: Collection[str] = (),
) -> Program:
    """A predicate's first line by itself declares it, as in Alchemy.

    One that a dataset `is_known` to have needs no declaration, so there a line with arguments of
    one or two letters is a formula.
    """
    predicates: dict[str, Declared] = {}
    domains: dict[str, list[str]] = {}
    formulas: list[Formula] = []
    closed, used, line, counted = set(), set(), source.first_line, 0
    for start, text in _statements(source):
        line, counted = line + source.text.count("\n", counted, start), start
        try:
            if listed := _DOMAIN.fullmatch(text):
                domains.setdefault(listed[1], []).extend(constants_listed(listed[2]))
                continue
            if len(text) > MAX_LENGTH:
                raise _Fault(f"this is longer than {MAX_LENGTH:,} characters. Split it.")
            found = _DECLARATION.fullmatch(text)
            if found and (name := found[2].strip("`")) not in predicates and name not in used:
                marked = [each.strip() for each in found[3].split(",")]
                is_typed = any(
                    each in known_types or (len(each) > 2 and is_variable(each)) for each in marked
                )
                if is_typed or not is_known(name):
                    types = tuple(each.split()[0].strip("!") for each in marked)
                    one_of = tuple(i for i, each in enumerate(marked) if each.endswith("!"))
                    predicates[name] = Declared(types, one_of)
                    closed |= {name} if found[1] else set()
                    continue
            found = _PROPOSITION.fullmatch(text)
            if found and found[1] not in predicates and found[1] not in used:
                predicates[found[1]] = Declared(())
                continue
            if _FUNCTION.fullmatch(text):
                raise _Fault(
                    "functions are not read. Use a predicate, as in MotherOf(person, person!)."
                )
            formulas += _formulas(text, f"{source.name}, line {line}")
            used |= {each.name for each in facts_in(formulas[-1].body)}
        except _Fault as fault:
            raise source.error(start, str(fault)) from None
    return Program(predicates, domains, tuple(formulas), frozenset(closed))


def constants_listed(listed: str) -> list[str]:
    """What stands between the braces of `type = {A, B}` or `type = {1,...,9}`."""
    if ends := _RANGE.fullmatch(listed):
        numbers = range(int(ends[1]), int(ends[2]) + 1)
        if len(numbers) > MAX_RANGE:
            raise _Fault(f"this range has {len(numbers):,} numbers; the limit is {MAX_RANGE:,}.")
        return list(map(str, numbers))
    constants, place, end = [], 0, len(listed.rstrip())
    while place < end:
        found = _CONSTANT.match(listed, place)
        if not found or found[1] == "...":
            raise _Fault("write constants as {A, B, C}, or a range of numbers as {1,...,9}.")
        constants.append(_unquoted(found[1]))
        place = found.end()
    return constants


def is_variable(name: str) -> bool:
    return name[0].islower()


def _unquoted(text: str) -> str:
    if not text.startswith('"'):
        return text
    try:
        return str(json.loads(text, strict=False))
    except ValueError:
        return text[1:-1]


def _statements(source: Source) -> Iterator[tuple[int, str]]:
    """A statement ends with its line, unless a bracket is open or a connective joins the next."""

    def blank(found: re.Match[str]) -> str:
        if found[2]:
            raise source.error(found.start(), "this comment is never closed. End it with */.")
        return found[1] or re.sub(r"[^\n]", " ", found[0])

    start, lines, depth, place = 0, list[str](), 0, 0
    for line in _COMMENT.sub(blank, source.text).split("\n"):
        if text := line.strip():
            goes_on = lines and (
                depth > 0 or _UNFINISHED.search(lines[-1][-3:]) or _CONTINUES.match(text)
            )
            if not goes_on:
                if lines:
                    yield start, " ".join(lines)
                start, lines, depth = place + len(line) - len(line.lstrip()), [], 0
            lines.append(text)
            bare = re.sub(_TEXT, "", text) if len(text) < MAX_LENGTH else text
            depth += sum(map(bare.count, "({")) - sum(map(bare.count, ")}"))
        place += len(line) + 1
    if lines:
        yield start, " ".join(lines)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="formula", parser="lalr", maybe_placeholders=False)


def _formulas(text: str, where: str) -> Iterator[Formula]:
    """One formula, or one for each way to sign the atoms that have a star."""
    weight, hard = None, text.endswith(".")
    if found := _WEIGHT.match(text):
        weight, text = float(found[1]), text[found.end() :]
        if not math.isfinite(weight) or abs(weight) > MAX_WEIGHT:
            raise _Fault(
                f"a weight may be up to {MAX_WEIGHT:,.0f}. For a hard formula, end it with a "
                "period."
            )
        if hard:
            raise _Fault("a formula has a weight or, if it is hard, a period. Remove one of them.")
    text = text.removesuffix(".")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise _Fault(_advice(text, error)) from None
    stars = sum(1 for _ in tree.find_data("starred"))
    if stars > MAX_STARS:
        raise _Fault(f"this has {stars} stars; the limit is {MAX_STARS}.")
    for signs in product((True, False), repeat=stars):
        maker = _Maker(iter(signs))
        body = maker.node(tree, {}, 0)
        while isinstance(body, Quantified) and body.op == "FORALL":  # as if it were not written
            body = body.part
        if not facts_in(body):
            raise _Fault("this formula has no predicate.")
        if not set(maker.per) <= set(free_variables(body)):
            raise _Fault("a quantified variable cannot have a +. Remove the + or the quantifier.")
        per = () if hard else tuple(maker.per)
        yield Formula(body, tuple(maker.names), weight, hard, per, where=where)


def _advice(text: str, error: UnexpectedInput) -> str:
    is_end = getattr(getattr(error, "token", None), "type", "") == "$END"
    rest = "" if is_end else text[error.pos_in_stream or 0 :]
    if not rest:
        return "this formula stops short. Close its brackets, or finish it."
    hint = "The connectives are !, ^, v, => and <=>."
    if rest.startswith(("=>", "<=>")):
        hint = "Where arrows follow each other, put one in brackets."
    elif rest[0] in "(+-*/%":
        hint = "Functions and arithmetic are not read."
    return f"cannot read the formula from {rest[:20]!r} on. {hint}"


class _Maker:
    """Makes the nodes of one formula, and numbers its variables."""

    def __init__(self, signs: Iterator[bool]) -> None:
        self.names: list[str] = []
        self.per: dict[int, None] = {}
        self._signs, self._free, self._atoms = signs, dict[str, int](), 0

    def node(self, tree: Any, bound: dict[str, int], depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise _Fault(f"this formula is nested more than {MAX_DEPTH} deep. Flatten it.")
        kind, children = str(tree.data), tree.children
        if kind in ("atom", "comparison"):
            return self._atom(kind, children, bound)
        if kind == "quantified":
            return self._quantified(children, bound, depth)
        parts = tuple(self.node(each, bound, depth + 1) for each in children)
        if kind in _OPS:
            return Connective(_OPS[kind], parts)
        return parts[0] if kind == "starred" and next(self._signs) else Negation(parts[0])

    def _atom(self, kind: str, children: list[Any], bound: dict[str, int]) -> Node:
        self._atoms += 1
        if self._atoms > MAX_ATOMS:
            raise _Fault(f"this formula has more than {MAX_ATOMS} atoms. Split it.")
        name = str(children[kind == "comparison"]).strip("`")
        terms = children[::2] if kind == "comparison" else children[1:]
        if kind == "atom" and not re.search(r"\w", name):
            raise _Fault(f"{name} is not the name of a predicate.")
        args = tuple(self._term(each, bound) for each in terms)
        return Negation(Literal("=", args)) if name in ("!=", "=/=") else Literal(name, args)

    def _quantified(self, children: list[Any], bound: dict[str, int], depth: int) -> Node:
        word, listed, part = children
        own = {}
        for name in map(str, listed.children):
            if not is_variable(name) or name in own:
                raise _Fault(f"{word} needs distinct variables in lower case, and has {name}.")
            own[name] = len(self.names)
            self.names.append(name)
        body = self.node(part, bound | own, depth + 1)
        for name in (name for name, number in own.items() if number not in free_variables(body)):
            raise _Fault(f"{word} {name} is about a variable that does not follow it.")
        return Quantified("FORALL" if word.upper() == "FORALL" else "EXIST", (*own.values(),), body)

    def _term(self, term: Tree[Token] | Token, bound: dict[str, int]) -> Term:
        name = str(term.children[0] if isinstance(term, Tree) else term)
        if not is_variable(name):
            if isinstance(term, Tree):
                raise _Fault(f"+ goes before a variable, and {name} is a constant.")
            return _unquoted(name)
        if name not in bound and name not in self._free:
            self._free[name] = len(self.names)
            self.names.append(name)
        number = (self._free | bound)[name]
        if isinstance(term, Tree):
            self.per[number] = None
        return number
