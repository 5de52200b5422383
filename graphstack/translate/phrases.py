"""One literal in English, where its name allows; otherwise as name(arguments)."""

import re
from functools import lru_cache

from graphstack.markup.text import shown
from graphstack.translate.names import spaced

_VERBS = frozenset({
    "advises", "buys", "calls", "cites", "contains", "follows", "has", "is", "knows", "likes",
    "links", "lives", "manages", "mentions", "owns", "plays", "smokes", "teaches", "trusts",
    "uses", "was", "works",
})  # fmt: skip
_PREPOSITIONS = frozenset({"at", "by", "for", "from", "in", "of", "on", "to", "with"})


@lru_cache(maxsize=4096)
def verb_phrase(name: str) -> str | None:
    """The name as words that can follow a subject: `advisedBy` is "is advised by"."""
    phrase = spaced(name)
    if not re.fullmatch(r"[a-z ]+", phrase):
        return None
    first, last = phrase.split()[0], phrase.split()[-1]
    if first in _VERBS:
        return "links to" if phrase == "links" else phrase
    if first in _PREPOSITIONS or last in _PREPOSITIONS:
        return phrase if re.search(r"[^s]s$", first) else f"is {phrase}"
    return None


def flag(name: str, subject: str) -> str:
    verb = verb_phrase(name)
    return f"{subject} {verb}" if verb else functional(name, [subject])


def attribute(name: str, subject: str) -> str:
    """The words before a value: "Paper has word"."""
    return f"{subject} {verb_phrase(name) or f'has {spaced(name)}'}"


def measure(name: str, subject: str) -> str:
    """The words before the range of a number that its subject has only one of."""
    noun = spaced(name).removeprefix("has ")
    return attribute(name, subject) if verb_phrase(noun) else f"the {noun} of {subject} is"


def functional(name: str, arguments: list[str]) -> str:
    return f"{shown(name)}({', '.join(arguments)})" if arguments else shown(name)


def value(text: str) -> str:
    """A constant, in quotes if it could be taken for more than one."""
    return f'"{shown(text)}"' if re.search(r"[\s,]", text) else shown(text)
