"""Finding the line of a fact afterwards, since the bulk reader keeps no positions."""

import re
from collections.abc import Sequence

from graphstack.errors import GraphstackError
from graphstack.logic.facts import Key
from graphstack.logic.parser import Parser
from graphstack.logic.source import Source
from graphstack.logic.terms import spell

_COMMENT_OR_QUOTE = r"""(?:%|//).*|/\*[\s\S]*?\*/|'[^'\n]*'|"[^"\n]*\""""


def error_at(
    sources: Sequence[Source], key: Key, last_arguments: tuple[str, ...] | None, problem: str
) -> GraphstackError:
    """An error that points at the first fact of `key` that ends with these arguments."""
    mention = re.compile(rf"{_COMMENT_OR_QUOTE}|(?<!\w)(?P<name>{re.escape(key[0])})(?!\w)")
    wanted = last_arguments or ()
    for source in sources:
        parser = Parser(source)
        for found in mention.finditer(source.text):
            if not found["name"]:
                continue
            try:
                parser.move_to(found.start())
                arguments = tuple(map(spell, parser.term(0).args))
            except GraphstackError:
                parser = Parser(source)
                continue
            if len(arguments) == key[1] and arguments[key[1] - len(wanted) :] == wanted:
                return source.error(found.start(), problem)
    return GraphstackError(f"{sources[0].name}: {problem}")
