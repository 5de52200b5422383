"""What Python knows of Unicode, and an engine may not."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

Runs = Sequence[str]  # each stands for the characters from its first to its last
ACCENTS = "\u0300\u036f", "\u1160\u11ff", "\u3099\u309a"  # and the loose parts of Hangul and kana
SPACES = " \t\n\r\xa0"
DOTTED = "\u0130"  # in lower case it is an i and a dot, but some engines give just the i


def _every() -> Iterator[str]:
    """Later planes have no letters."""
    return map(chr, range(0x40000))


@cache
def word_runs() -> Runs:
    return re.findall(r"\w+", "".join(_every()))


@cache
def capitals() -> dict[str, str]:
    """Those beyond ASCII, with their small letters."""
    pairs = ((each, each.lower()) for each in _every() if not each.isascii())
    return {big: small for big, small in pairs if big != small and len(small) == 1}


def _plain(text: str, form: str = "NFD") -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(unicodedata.normalize(form, folded).split())  # type: ignore[arg-type]


@cache
def _plain_forms() -> dict[str, str]:
    pairs = ((each, _plain(each)) for each in _every() if not " " <= each <= "~")
    return {each: form for each, form in pairs if each != form}


def forms_within(texts: Iterable[str]) -> dict[str, str]:
    """Each character that may spell a part of these texts, with that part as `folded` and NFD."""
    whole = " ".join(map(_plain, texts))
    return {each: form for each, form in _plain_forms().items() if form in whole or each == DOTTED}


def cases_within(texts: Iterable[str]) -> dict[str, str]:
    """The same, as `casefold` gives them."""
    whole = " ".join(texts).casefold()
    pairs = ((each, each.casefold()) for each in _plain_forms())
    return {c: form for c, form in pairs if c != form and (form in whole or c == DOTTED)}


@cache
def unusual() -> Runs:
    """The characters that `folded` does more to than put in lower case: full-width ones, ligatures
    and loose accents, for example. A run takes in the symbols between two of them, but no letter.
    """
    found = {c for c in _plain_forms() if _plain(c, "NFC") != c.lower()} - set(SPACES + "ßẞς")
    found |= {chr(n) for run in ACCENTS for n in range(ord(run[0]), ord(run[-1]) + 1)}
    runs: list[str] = []
    for each in sorted(found):
        between = map(chr, range(ord(runs[-1][-1]) + 1, ord(each))) if runs else "a"
        if any(c.isalnum() or c in SPACES for c in between):
            runs.append(each)
        else:
            runs[-1] = runs[-1][0] + each
    return runs
