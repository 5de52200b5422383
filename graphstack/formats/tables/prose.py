"""Free text: which columns hold it, and which of its words become facts. No label is read."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from graphstack.data.spelling import composed, words
from graphstack.formats.tables import names
from graphstack.formats.tables.personal import Named, named_in, personal_names
from graphstack.formats.tables.proper import proper_names

MOST_WORDS = 2000  # in a column's vocabulary
MOST_FACTS = 10_000_000  # that a column may give unasked
FEWEST_TEXTS = 3  # that have a word
MOST_TEXTS = 20_000  # from which a vocabulary is chosen
_GLANCE, _MANY, _VARIED = 500, 30, 200
_ADDRESS = re.compile(r"\S*(?:@|://|www\.)\S*")
_FILLERS = frozenset(
    words("an and are as at be been by for from in is it its of on or that the this to was were")
)


def is_free_text(name: str, texts: Sequence[str], distinct: int, filled: int) -> bool:
    """`texts` are some of a column's distinct values. Those that recur often are categories."""
    length = np.mean([len(text.split()) for text in texts[:_GLANCE]])
    is_long = length >= 6 or (length >= 2 and names.is_prose(name))
    if is_long and filled / 2 >= distinct > max(_VARIED, filled / 20):
        return not reason_to_leave(name, texts, filled)
    is_wordy = length >= 4 or (length >= 2 and names.is_heading(name))
    return bool(is_long or (is_wordy and distinct >= _MANY)) and distinct > filled / 2


def reason_to_leave(name: str, texts: Sequence[str], filled: int) -> str | None:
    """Why a column of free text is not read unasked."""
    tokens = [token for text in texts[:_GLANCE] for token in text.split()]
    # Names and addresses are mostly capitals and digits, in any language that has capitals.
    plain = np.mean([each[0].isalpha() and not each[0].isupper() for each in tokens])
    length = len(tokens) / len(texts[:_GLANCE])
    is_named_so = (names.is_prose(name) or names.is_heading(name)) and (length > 3 or plain > 0.1)
    if names.is_identifier(name) or (plain < 0.4 and not is_named_so):
        return "names or other identifiers"
    if filled * length > MOST_FACTS:
        return f"free text of over {MOST_FACTS:,} words"
    return None if vocabulary(texts) else "free text in which no word recurs"


def vocabulary(texts: Sequence[str], people: Named | None = None) -> str:
    """The commonest words of these distinct texts, with a space between them.

    A word with a digit is a code. Names stay out, whether the `people` have them or not.
    """
    texts = [_ADDRESS.sub("", t) if "@" in t or "/" in t or "www" in t else t for t in texts]
    texts = list(map(composed, texts))
    counts = Counter(chain.from_iterable(map(set, map(words, texts))))
    people = people or named_in([])
    named = proper_names(texts, people.words) | personal_names(texts, people)
    found = [
        (-count, word)
        for word, count in counts.items()
        if count >= FEWEST_TEXTS and word.isalpha() and (len(word) > 1 or not word.isascii())
        if word not in _FILLERS and word not in named
    ]
    return " ".join(sorted(word for _, word in sorted(found)[:MOST_WORDS]))


def evenly(count: int) -> slice:
    """At most MOST_TEXTS of so many, from first to last."""
    return slice(None, None, 1 + count // MOST_TEXTS)
