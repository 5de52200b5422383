"""When two texts are the same value, and how a text falls into several."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Sequence

YES, NO = "yes", "no"
FLAG_PAIRS = (("1", "0"), ("true", "false"), (YES, NO), ("y", "n"), ("t", "f"))
ITEM_SEPARATOR = "\x1f"  # between the items of a cell that held a list

_FLAGS = {
    word: meaning for pair in FLAG_PAIRS for word, meaning in zip(pair, (YES, NO), strict=True)
}
_ITEM = re.compile(r"""\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^,]+))""")
_PADDED = re.compile(r"(-?)0*(\d+?)(?:\.0*|(\.\d*?[1-9])0*)?")


def as_flag(text: str) -> str | None:
    """YES or NO, if the text is a way to write one of them."""
    return _FLAGS.get(text.strip().lower())


def folded(text: str) -> str:
    """The text less what exports change: letter case, spaces, and zeros that pad a number."""
    plain = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    number = _PADDED.fullmatch(plain) if len(plain) < 50 else None
    return "".join(number.groups("")) if number else plain


def composed(text: str) -> str:
    """With a letter and its accent as one character, since some programs save them as two."""
    return unicodedata.normalize("NFC", text)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def is_bracketed(text: str) -> bool:
    """A list as Python, JSON or PostgreSQL write one: ['a', 'b'] or {a,b}."""
    is_record = text[:1] == "{" and ":" in text
    return (
        text[:1] + text[-1:] in ("[]", "{}") and not is_record and not re.search(r"[\[{]", text[1:])
    )


def items(text: str) -> list[str]:
    """The items of a list that is written in one cell."""
    if ITEM_SEPARATOR in text:
        return [item for item in text.split(ITEM_SEPARATOR) if item]
    if is_bracketed(text):
        quoted = (a or b or c.strip() for a, b, c in _ITEM.findall(text[1:-1]))
        return [
            re.sub(r"\\([\\'\"])", r"\1", i)
            for i in quoted
            if i not in ("", "None", "null", "NULL")
        ]
    parts = text.split("|") if "|" in text else re.split("[;,]", text)
    return [item for part in parts if (item := part.strip())]


def digest(text: str) -> str:
    """Tells whether a value was seen in some spelling, without keeping the value."""
    return f"{zlib.crc32(folded(text).encode(errors='replace')):08x}"


def respellings(texts: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """For each text that is a known value written otherwise, that value: the first, if several."""
    exact, by_fold = set(known), {folded(each): each for each in reversed(known)}
    return {t: by_fold[f] for t in texts if t not in exact and (f := folded(t)) in by_fold}


def alike(
    texts: Iterable[str], known: Sequence[str], was_seen: Callable[[str], bool]
) -> dict[str, str]:
    """For each text that means one of the `known` values, that value: the first, if several.

    `was_seen` tells of any other value that stood beside the known ones.
    """
    texts, exact = list(dict.fromkeys(texts)), set(known)
    found = {text: text for text in texts if text in exact} | respellings(texts, known)
    # F beside M is a sex, and 1 beside 2 is a code.
    flags = {flag: each for each in reversed(known) if (flag := as_flag(each))}
    rest = [text for text in texts if text not in found and not was_seen(text)]
    is_lettered = any(len(text) == 1 and not as_flag(text) for text in [*texts, *known])
    if flags and not is_lettered and not any(map(was_seen, "2m")):
        found |= {text: flags[flag] for text in rest if (flag := as_flag(text)) in flags}
    return found
