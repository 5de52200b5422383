"""The words of fact files. The parser and the bulk reader both build on these patterns."""

import math
import re
import sys

CURLY_QUOTES = "\u2018\u201c\u201e"  # the opening ones: the others serve as apostrophes too
# A letter, a digit, an underscore or anything beyond ASCII that is not a space or such a quote.
LETTER = rf"[^\s\x00-/:-@\[-^`{{-\x9f{CURLY_QUOTES}]"
# Hyphens and inner dots belong to a name, as in bed-a, 2020-01-05 and 2.5; so does the + of 1e+5.
WORD = (
    rf"(?:(?<![)\w])\.(?=[0-9]))?{LETTER}++"
    rf"(?:(?:-(?!>)|\.(?={LETTER})|(?<=[0-9][eE])\+(?=[0-9])){LETTER}*+)*+"
)
_SYMBOL = r"[-+*/\\^<>=~:?@#&$]"
_TOKEN = rf"""(?x)
    (?P<word>0'(?:\\.|[^\\'\n])|[!?](?={LETTER}++\(){LETTER}++|{WORD})
  | (?P<quoted>'(?:[^'\\\n]++|\\[\s\S]|'')*+'|"(?:[^"\\\n]++|\\[\s\S]|"")*+")
  | (?P<mark>[][(){{}},.])
  | (?P<symbol>=\.\.|!=|[!;|`]|(?!/\*){_SYMBOL}(?:(?!-[0-9]|/[*/]){_SYMBOL})*+)
  | (?P<end>\Z)
"""
TOKEN = re.compile(_TOKEN)

# In Prolog proper // divides, so there it opens a comment only at the start of a line.
GAP = re.compile(r"(?:\s++|(?:%|//).*+|/\*[\s\S]*?\*/)*+")
PROLOG_GAP = re.compile(r"(?m)(?:\s++|(?:%|^//).*+|/\*[\s\S]*?\*/)*+")

_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,6})\\|u([0-9a-fA-F]{4})|([\s\S]))|''|\"\"")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\\": "\\", "'": "'", '"': '"', "`": "`"}


def unquote(token: str) -> str:
    """The text between quotes. A backslash that escapes nothing known stays as it is."""

    def unescape(found: re.Match[str]) -> str:
        if found[0] == token[0] * 2:
            return token[0]
        if digits := found[1] or found[2]:
            code = int(digits, 16)
            return found[0] if code > sys.maxunicode or 0xD800 <= code <= 0xDFFF else chr(code)
        return _ESCAPED.get(found[3], found[0])

    return _ESCAPE.sub(unescape, token[1:-1])


def amount(text: str) -> float:
    """NaN, which fails every comparison, for what is not a number."""
    try:
        return math.nan if "_" in text or text.isalpha() else float(text)
    except ValueError:
        return math.nan
