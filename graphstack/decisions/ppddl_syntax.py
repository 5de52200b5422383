"""PPDDL text as plado's syntax trees, in which every name knows where it was written."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from plado.parser import parser
from plado.parser.tokenizer import Category, Token, parse_token

from graphstack.logic.source import Source

MAX_NESTING = 100

_WORD = re.compile(r"[()]|;.*|-(?=[A-Za-z])|\?[^\s();?]*|[^\s();?]+")
_WELL_FORMED = re.compile(
    r"[:?]?[a-z][\w-]*|-?[0-9]{0,30}\.?[0-9]{1,30}(e-?[0-9]{1,2}|/[0-9]{1,30})?|[-=<>+*/]|[<>]="
)
_NUMERIC = "States have no numbers, and the only reward is that of the goal."
_ASSIGNMENTS = ("increase", "decrease", "assign", "scale-up", "scale-down")
_REFUSED = {
    **dict.fromkeys([":functions", "<", "<=", ">", ">=", "+", "*", "/", *_ASSIGNMENTS], _NUMERIC),
    ":derived": "Write the condition out where it is used.",
    "either": "Declare a type above the two.",
    "oneof": "Give the outcomes probabilities, with 'probabilistic'.",
}
# These are keywords only after the given word, and are free for use as names elsewhere.
_KEYWORD_AFTER = {"define": "(", "domain": "(", "problem": "(", "minimize": ":metric"}
_KEYWORD_AFTER["maximize"] = ":metric"


class Word(str):
    """A name in lower case, written at the position `at`."""

    at: int


def parsed(source: Source, kind: str) -> Any:
    """The file's one domain or problem. A file may hold one of each."""
    forms = [form for form in _forms(source) if form[3:4] == [kind]]
    if len(forms) != 1:
        at = forms[1][0].at if forms else 0
        raise source.error(at, f"expected one (define ({kind} ...) ...), and found {len(forms)}.")
    stream = parser.LookaheadStreamer(iter(list(_tokens(source, forms[0]))))
    try:
        return getattr(parser, f"parse_{kind}")(stream)
    except (ValueError, StopIteration) as error:
        found = re.search(r"<Token <.*?> '(.*)' @0:(\d+)>\.? ?(.*)", str(error))
        at = int(found[2]) if found else forms[0][0].at
        problem = str(error).rstrip(".") + "." if str(error) else "this is cut short."
        if found and isinstance(error, parser.UnexpectedToken):
            problem = f"'{found[1]}' is not supported here. {found[3]}"
        raise source.error(at, re.sub(r" at <Token.*>", "", problem)) from None


def _forms(source: Source) -> list[list[Word]]:
    """The words of each outermost pair of brackets."""
    forms: list[list[Word]] = []
    opened: list[int] = []
    for found in _WORD.finditer(source.text):
        word = Word(found[0].lower())
        word.at = found.start()
        if word[0] == ";":
            continue
        if not opened:
            if word != "(":
                raise source.error(word.at, f"'{word[:40]}' stands outside (define ...).")
            forms.append([])
        forms[-1].append(word)
        if word == "(":
            opened.append(word.at)
            if len(opened) > MAX_NESTING:
                raise source.error(word.at, f"brackets are nested more than {MAX_NESTING} deep.")
        elif word == ")":
            opened.pop()
    if opened:
        raise source.error(opened[-1], "this bracket is never closed.")
    for form in forms:
        if form[1] != "define":
            problem = "this stands outside (define ...). Look for a ')' too many before it."
            raise source.error(form[0].at, problem)
    return forms


def _tokens(source: Source, words: list[Word]) -> Iterator[Token]:
    for place, word in enumerate(words):
        before, category = words[place - 1], _category(word)
        if word in _ASSIGNMENTS and words[place + 1] != "(":
            category = Category.NAME
        elif word in _REFUSED or category is None:
            remedy = _REFUSED.get(word, "" if word[0] == ":" else "A name begins with a letter.")
            raise source.error(word.at, f"'{word[:40]}' is not supported. {remedy}")
        elif word in _KEYWORD_AFTER:
            if before != _KEYWORD_AFTER[word] or (before == "(" and place > 3):
                category = Category.NAME
        elif word == "=" and words[place + 1] == "(":
            raise source.error(word.at, f"'=' of numbers is not supported. {_NUMERIC}")
        elif word == ")" and before == "(" and words[place - 2] == ":effect":
            yield Token(Category.AND, 0, word.at, "and")  # plado does not read an empty effect
        elif before == ":parameters" and word != "(":
            raise source.error(word.at, "expected '(' after :parameters.")
        yield Token(category, 0, word.at, word)


@lru_cache(maxsize=4096)
def _category(word: str) -> Any:
    if word in ("(", ")"):
        return Category.LBRACK if word == "(" else Category.RBRACK
    if not _WELL_FORMED.fullmatch(word):  # plado looks only at how a word begins
        return None
    if word[0].isalpha() and word.replace("-", "_").upper() not in Category.__members__:
        return Category.NAME  # far quicker than plado, for the objects of a large problem
    try:
        return parse_token(word, 0, 0).cat
    except ValueError:
        return None
