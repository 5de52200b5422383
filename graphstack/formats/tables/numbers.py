"""Numbers as people write them: decimal commas, grouped thousands, currencies, percentages."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphstack.data.reading import AND, FRACTIONS, PERCENT, PLAIN
from graphstack.data.text import LARGEST_EXACT_INTEGER, as_text
from graphstack.data.times import SECONDS_A_DAY
from graphstack.errors import InputError, Questions, listing
from graphstack.formats.tables.column import Codes, Column, is_blank
from graphstack.formats.tables.sheet import Sheet

_INFINITE = {"inf", "-inf", "+inf", "infinity", "-infinity"}
_CURRENCY = re.compile(r"\s?(?:US|R)?[$€£¥₹]\s?|^(?:EUR|USD|GBP|CHF)\s|\s(?:EUR|USD|GBP|CHF)$")
_SAME_CURRENCY = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}
# The minus sign, and the full-width digits and marks of East Asian keyboards.
_TYPOGRAPHY = {0x2212: "-", **{0xFEE0 + ord(each): each for each in "0123456789+-.,%"}}
_DURATIONS = [
    re.compile(rf"(?P<sign>-?){spelling}", re.ASCII)
    for spelling in (
        r"(?:(?P<d>\d+) days?,? \+?)?(?P<h>\d+):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?",
        r"(?P<m>\d+):(?P<s>[0-5]\d\.\d+)",
        r"(?P<d>\d+) days?",
        r"P(?=\d+D|T\d)(?:(?P<d>\d+)D)?(?:T(?:(?P<h>\d+)H)?(?:(?P<m>\d+)M)?(?:(?P<s>\d+(?:\.\d+)?)S)?)?",
    )
]
_UNITS = {"d": SECONDS_A_DAY, "h": 3600, "m": 60, "s": 1}
_FRACTION = re.compile(r"-?\d*[.,]\d+(?:[eE][-+]?\d+)?")
_PLAIN_FRACTION = re.compile(r"-?(?:0\.\d+|[1-9]\d*\.(?:\d\d?|\d{4,}))")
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


def is_integers(column: Column) -> bool:
    """Whether every value is one, if perhaps with zeros before it, or is blank."""
    if column.integers is not None or not column.is_text:
        return column.size > 0 and column.integers is not None
    if not all(text.removeprefix("-").isdigit() or is_blank(text) for text in column.head(8)):
        return False
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(column.values, "-")).to_numpy(zero_copy_only=False)
    return bool(whole.any() and (whole | column.blanks).all())


def is_amount(column: Column) -> bool:
    """Whether its values are numbers, of which any has a fraction."""
    if column.numbers is not None:
        return column.has_fractions
    sample = column.head(50) if column.is_text else []
    return any(map(_FRACTION.fullmatch, sample)) and all(map(could_be_number, sample))


def read_duration(text: str) -> float | None:
    """In days, as a DataFrame's are: 00:12:24, 1:26.572, 2 days 03:00:00 or PT5M."""
    for spelling in _DURATIONS if len(text) < _MAX_LENGTH else ():
        if found := spelling.fullmatch(text):
            parts = {
                unit: float(x or 0) * _UNITS[unit]
                for unit, x in found.groupdict().items()
                if unit in _UNITS
            }
            if found["sign"]:  # in "-1 days +23:00:00", the sign is that of the days alone
                parts = {u: -x if u == "d" or " day" not in text else x for u, x in parts.items()}
            return sum(parts.values()) / SECONDS_A_DAY
    return None


def _is_duration(text: str) -> bool:
    return len(text) < _MAX_LENGTH and any(each.fullmatch(text) for each in _DURATIONS)


def are_durations(column: Column) -> bool:
    fits = column.is_text and all(_is_duration(text) or is_blank(text) for text in column)
    return fits and not column.blanks.all()


def check_units(sheet: Sheet, column: Column) -> None:
    if column.numbers is not None or not column.is_text:
        return
    if len(units := _written_units(column)) > 1:
        what = "units" if PERCENT in units else "currencies"
        raise InputError(
            f"{sheet.name}.{column.name} mixes {what} ({listing(units)}). Convert them "
            f'to one, or say --column "{sheet.name}.{column.name}=number" to take the amounts as '
            "they stand, or =ignore (columns= in Python)."
        )


def _written_units(column: Column) -> list[str]:
    """A bare amount is in its column's currency, but a bare 7 among percentages would be 700%."""
    units, bare = set(), []
    for text in column.texts:
        if found := _CURRENCY.search(text):
            units.add(_SAME_CURRENCY.get(found[0].strip(), found[0].strip()))
        elif "%" in text or "\uff05" in text:
            units.add(PERCENT)
        else:
            bare.append(text)
    if PERCENT in units and (_sizes(bare) >= 1).any():
        units.add(PLAIN)
    return sorted(units)


def _sizes(texts: Iterable[str]) -> NDArray[np.float64]:
    return np.abs([float(read_number(t, ".") or read_number(t, ",") or 0) for t in texts])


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


def read_numbers(sheet: Sheet, column: Column, decimal: str | None) -> tuple[pa.Array, Codes]:
    """Floats, and for each row a place among them, or -1."""
    numbers = _floats(sheet, column, decimal)
    if (missing := ~np.isfinite(numbers)).any():
        places = np.where(missing, -1, np.arange(len(numbers)))
        return pa.array(np.where(missing, 0, numbers)), column.by_row(places, -1)
    return pa.array(numbers), column.codes


def _floats(sheet: Sheet, column: Column, decimal: str | None) -> NDArray[np.float64]:
    if column.hint == "number":
        return column.texts.astype(np.float64) if column.numbers is None else column.numbers
    if column.numbers is None and are_durations(column):
        return np.array(list(map(read_duration, column.texts)), np.float64)
    mark = decimal or _decimal_mark(sheet, column)
    if column.numbers is not None and (mark == "." or column.integers is not None):
        return column.numbers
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
    return np.array([text or "nan" for text in texts], object).astype(np.float64)


def unit_of(column: Column) -> str:
    """What the numbers are written as; empty if they show nothing."""
    if column.numbers is not None:
        return _scale(np.fmax(np.abs(column.numbers[:_SAMPLE]), 0))
    return AND.join(_written_units(column)) or _scale(_sizes(column.head(_SAMPLE)))


def _scale(sizes: NDArray[np.float64]) -> str:
    if not sizes.any():
        return ""
    return FRACTIONS if sizes.max() <= 1 and sizes[sizes > 0].min() < 1 else PLAIN


def mark_in(sheet: Sheet, column: Column) -> str | None:
    """As the column shows, else as it was read before, else as the table's other numbers show."""
    if column.hint == "number" or column.integers is not None:
        return None
    if shown := _own_mark(column):
        return shown
    if sheet.habits.get(column.name) in _PATTERNS:
        return sheet.habits[column.name]
    if _doubtful(column) is None:
        return None
    if "marks" not in sheet.cache:
        others = (each for each in islice(sheet.columns.values(), _SAMPLE) if each.integers is None)
        samples = (each.head(_SAMPLE) for each in others if each.is_text)
        marks = {mark_shown(texts) for texts in samples if all(map(could_be_number, texts))}
        sheet.cache["marks"] = marks - {None}
    return min(sheet.cache["marks"]) if len(sheet.cache["marks"]) == 1 else None


def _own_mark(column: Column) -> str | None:
    if column.numbers is None:
        return mark_shown(column)
    # Of plain numbers, only those like 12.345 could have a thousands mark.
    if any(_PLAIN_FRACTION.fullmatch(text) for text in column.head(8)):
        return "."
    return mark_shown(column.without(column.matching(r"-?[0-9]+|-?[1-9][0-9]{0,2}\.[0-9]{3}")))


def _doubtful(column: Column) -> int | None:
    """The code of the first value with a mark."""
    return next(
        (i for i, text in enumerate(column) if _has_mark(text) and not is_blank(text)), None
    )


def _decimal_mark(sheet: Sheet, column: Column) -> str:
    if mark := mark_in(sheet, column):
        return mark
    is_plain = column.numbers is not None
    if sheet.separator != ";" and (is_plain or not any("," in text for text in column.texts)):
        return "."
    if column.integers is not None or (doubtful := _doubtful(column)) is None:
        return "."
    question = (
        f"{sheet.cite(column, doubtful)}, which may have a decimal mark or a thousands mark. "
        'Name the decimal mark with --decimal "." or --decimal "," (decimal= in Python).'
    )
    raise Questions([question], meanwhile={"decimal": ","})


def mark_shown(texts: Iterable[str]) -> str | None:
    """The decimal mark of the first text that can be read with only one of them."""
    for text in (each for each in texts if ":" not in each and _has_mark(each)):
        fitting = [mark for mark in _PATTERNS if read_number(text, mark)]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _has_mark(text: str) -> bool:
    return "." in text or "," in text or "\uff0e" in text
