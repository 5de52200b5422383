"""Numbers as people write them: decimal commas, grouped thousands, currencies, percentages."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

from graphstack.data.reading import FRACTIONS, PERCENT, PLAIN
from graphstack.data.text import LARGEST_EXACT_INTEGER, as_text
from graphstack.errors import InputError, Questions
from graphstack.formats.tables.sheet import Column, Sheet

_BLANKS = {"na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "\\n", "?", "-", "--", "."}
_INFINITE = {"inf", "-inf", "+inf", "infinity", "-infinity"}
_CURRENCY = re.compile(r"\s?(?:US|R)?[$€£¥₹]\s?|^(?:EUR|USD|GBP|CHF)\s|\s(?:EUR|USD|GBP|CHF)$")
# The minus sign, and the full-width digits and marks of East Asian keyboards.
_TYPOGRAPHY = {0x2212: "-", **{0xFEE0 + ord(each): each for each in "0123456789+-.,%"}}
_SIGNS = {"EUR": "€", "USD": "$", "US$": "$", "GBP": "£"}
_MAX_LENGTH = 100
_SAMPLE = 200


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    groups = rf"[{group}' \u00a0\u202f\u2019]"
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:{groups}\d{{2}})*(?:{groups}\d{{3}})+"
    return re.compile(
        rf"([-+]?)(?=[{decimal}]?\d)({whole})?(?:[{decimal}](\d*))?([eE][-+]?\d{{1,3}})?(\s?%)?",
        re.ASCII,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_blank(text: str) -> bool:
    """Whether the text is a way of writing that a number, date or key is missing."""
    return text.strip().lower() in _BLANKS


def read_number(text: str, decimal: str) -> str | None:
    """One spelling for the number; empty if it is missing or infinite; None if it is other text."""
    plain = _CURRENCY.sub("", text.strip(), count=1).translate(_TYPOGRAPHY)
    if plain.startswith("(") and plain.endswith(")"):
        plain = f"-{plain[1:-1]}"
    elif plain.endswith("-") and _has_mark(plain):  # as accounting programs write it
        plain = f"-{plain[:-1]}"
    found = _PATTERNS[decimal].fullmatch(plain) if len(plain) < _MAX_LENGTH else None
    if not found:
        return "" if is_blank(text) or plain.lower() in _INFINITE else None
    sign, whole, fraction, exponent, percent = found.groups("")
    digits = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    if not fraction and not exponent and int(digits or 0) > LARGEST_EXACT_INTEGER:
        return None
    written = f"{sign}{digits or 0}.{fraction}{exponent}"
    value = float(Decimal(written) / 100) if percent else float(written)
    return as_text(value) if math.isfinite(value) else ""


def could_be_number(text: str) -> bool:
    return any(read_number(text, decimal) is not None for decimal in _PATTERNS)


def read_numbers(sheet: Sheet, column: Column, decimal: str | None) -> Column:
    """The column with each number in its one spelling."""
    if column.hint == "number":
        return column.respelled(lambda text: "" if text in _INFINITE else text)
    mark = decimal or _decimal_mark(sheet, column)
    texts = [read_number(text, mark) for text in column.texts]
    if None in texts:
        # A column declared as numbers may pad them with zeros, and still hold no names.
        texts = [read_number(re.sub(r"^0+(?=\d)", "", text), mark) for text in column.texts]
    if None in texts:
        code = texts.index(None)
        other = f" with {mark!r} as the decimal mark" * could_be_number(column.texts[code])
        raise InputError(
            f"{sheet.cite(column, code)}, which is not a number{other}. Mend it, or say "
            f'--column "{sheet.name}.{column.name}=category" (columns= in Python).'
        )
    return column.with_texts(text or "" for text in texts)


def unit_of(column: Column) -> str:
    """What the numbers are written as; empty if they show nothing."""
    texts = [text for text in column.texts[:_SAMPLE] if not is_blank(text)]
    if any(text.rstrip().endswith(("%", "\uff05")) for text in texts):
        return PERCENT
    if found := next(filter(None, map(_CURRENCY.search, texts)), None):
        return _SIGNS.get(found[0].strip(), found[0].strip())
    sizes = {abs(float(read_number(t, ".") or read_number(t, ",") or 0)) for t in texts} - {0}
    return "" if not sizes else FRACTIONS if max(sizes) <= 1 and min(sizes) < 1 else PLAIN


def mark_in(sheet: Sheet, column: Column) -> str | None:
    """As the column shows, else as it was read before, else as the table's other numbers show."""
    if column.hint == "number":
        return None
    if shown := mark_shown(column.texts):
        return shown
    if sheet.habits.get(column.name) in _PATTERNS:
        return sheet.habits[column.name]
    if not _doubtful(column):
        return None
    elsewhere = {
        mark
        for other in islice(sheet.columns.values(), _SAMPLE)
        if all(map(could_be_number, other.texts[:_SAMPLE]))
        and (mark := mark_shown(other.texts[:_SAMPLE]))
    }
    return elsewhere.pop() if len(elsewhere) == 1 else None


def _doubtful(column: Column) -> list[int]:
    return [i for i, text in enumerate(column.texts) if _has_mark(text) and not is_blank(text)]


def _decimal_mark(sheet: Sheet, column: Column) -> str:
    if mark := mark_in(sheet, column):
        return mark
    if not (doubtful := _doubtful(column)):
        return "."
    if sheet.separator != ";" and not any("," in text for text in column.texts):
        return "."
    question = (
        f"{sheet.cite(column, doubtful[0])}, which may have a decimal mark or a thousands mark. "
        'Name the decimal mark with --decimal "." or --decimal "," (decimal= in Python).'
    )
    raise Questions([question], meanwhile={"decimal": ","})


def mark_shown(texts: Iterable[str]) -> str | None:
    """The decimal mark of the first text that can be read with only one of them."""
    for text in filter(_has_mark, texts):
        fitting = [mark for mark in _PATTERNS if read_number(text, mark)]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _has_mark(text: str) -> bool:
    return "." in text or "," in text or "\uff0e" in text
