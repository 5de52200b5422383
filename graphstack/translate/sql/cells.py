"""A cell as the reader of tables would take it, whatever type the database keeps it in.

A value that the reader might take in a way that is not repeated here stops the query.
"""

import unicodedata
from collections.abc import Sequence

from graphstack.data.spelling import FLAG_PAIRS, NO, YES, as_flag, digest, folded
from graphstack.data.text import is_number
from graphstack.data.times import SECONDS_A_DAY
from graphstack.formats.tables.column import BLANKS
from graphstack.translate.sql.dialects import Dialect
from graphstack.translate.sql.letters import DOTTED, SPACES, cases_within, forms_within, unusual
from graphstack.translate.sql.query import floored

SECOND = 1_000_000
DAY = SECONDS_A_DAY * SECOND
_NOTHING = [*sorted(BLANKS), "inf", "-inf", "+inf", "infinity", "-infinity"]
_SIGMAS = "\u03c2\u03c3"  # a word ends with the first, and engines give either for a capital


def micros(seconds: float) -> int:
    return round(seconds * SECOND)


def is_blank(sql: Dialect, text: str) -> str:
    return _is_one(f"lower(trim({text}))", sorted(BLANKS), sql)


def _is_one(text: str, words: Sequence[str], sql: Dialect) -> str:
    """DuckDB would make a long IN a join, and so compute it for the rows that never reach it."""
    listed = sql.literal(f",{','.join(words)},")
    found = sql.place(listed, f"',' || replace({text}, ',', ';') || ','")
    return f"({found} > 0)"


def number(sql: Dialect, text: str, form: str, place: str) -> str:
    """The branches of a CASE, as are `date` and `flag`. A duration is in days."""
    text, durations = f"trim({text})", ""
    if form == "duration":
        colon = sql.place(text, "':'")
        first, after = sql.real(f"substr({text}, 1, {colon} - 1)"), f"substr({text}, {colon} + 1)"
        minutes = f"{first} * 3600 + {sql.real(f'substr({after}, 1, 2)')} * 60"
        durations = (
            f"WHEN {sql.matches(text, form)} THEN CASE WHEN {after} LIKE '%:%' THEN {minutes} + "
            f"{sql.real(f'substr({after}, 4)')} WHEN {after} LIKE '%.%' THEN {first} * 60 + "
            f"{sql.real(after)} ELSE {minutes} END / {SECONDS_A_DAY} "
        )
    found = f"{durations}WHEN {sql.matches(text, 'number')} THEN {sql.real(text)} "
    return found + _else(sql, text, f"{place} must hold plain numbers, not", sql.double)


def date(sql: Dialect, text: str, form: str, place: str) -> str:
    text, message = f"trim({text})", f"{place} must hold dates like 2024-12-31, not"
    parts = f"substr({text}, 1, 4) || '-' || substr({text}, 5, 2) || '-' || substr({text}, 7)"
    whole = {"year": (4, f"{text} || '-01-01'"), "month": (7, f"{text} || '-01'")}
    whole["digits"] = 8, parts
    cases = [(sql.matches(text, "date"), text)]
    if form in whole:
        length, full = whole[form]
        cases.append((f"length({text}) = {length} AND {sql.matches(f'({full})', 'date')}", full))
    unread = sql.fail(message, text, "BIGINT")
    found = f"WHEN {text} LIKE '0000-00-00%' THEN NULL "
    for test, iso in cases:
        found += f"WHEN {test} THEN coalesce({sql.time(f'({iso})')}, {unread}) "
    if form == "unix":
        found += f"WHEN length({text}) IN (9, 10) AND {sql.matches(text, 'number')} "
        found += f"THEN CAST({text} AS BIGINT) * {SECOND} "
    return found + _else(sql, text, message, "BIGINT")


def flag(sql: Dialect, text: str, form: str, place: str) -> str:
    word = f"lower(trim({text}))"
    yes, no = (sql.among(word, words) for words in zip(*FLAG_PAIRS, strict=True))
    found = f"WHEN {yes} THEN '{YES}' WHEN {no} THEN '{NO}' "
    return found + _else(sql, text, f"{place} must hold yes or no, not", sql.text)


def _else(sql: Dialect, text: str, message: str, kind: str) -> str:
    stated = f"NOT {_is_one(f'lower(trim({text}))', _NOTHING, sql)}"
    return f"WHEN {stated} THEN {sql.fail(message, text, kind)} "


def small(sql: Dialect, text: str) -> str:
    """In lower case. `as_word` gives the same of a word that Python has put in lower case."""
    dotted = f"replace({text}, {sql.chars(DOTTED)}, {sql.chars(DOTTED.lower())})"
    return f"replace({sql.lower(dotted)}, {', '.join(map(sql.chars, _SIGMAS))})"


def is_any_case_of(sql: Dialect, text: str, values: Sequence[str]) -> str:
    lowered = f"lower({sql.translated(text, cases_within(values))})"
    return sql.among(lowered, map(str.casefold, values))


def as_word(word: str) -> str:
    return word.replace(*_SIGMAS)


def squeezed(sql: Dialect, lowered: str) -> str:
    """Text in lower case as `folded` gives it, but for the zeros that pad a number."""
    for old, new in [*((each, "") for each in SPACES), ("ß", "ss")]:
        lowered = f"replace({lowered}, {sql.chars(old)}, '{new}')"
    return lowered


def plain(sql: Dialect, text: str, squeezed: str, known: Sequence[str]) -> str:
    """As `squeezed`, but also right where unusual characters spell a known value."""
    padding = ["0."] * any(is_number(folded(each)) for each in known)
    flags = [word for pair in FLAG_PAIRS for word in pair] * any(map(as_flag, known))
    forms = sql.translated(text, forms_within([*known, *padding, *flags]))
    slow = f"replace(lower({forms}), ' ', '')"
    return f"CASE WHEN {sql.holds(text, unusual())} THEN {slow} ELSE {squeezed} END"


def spellings(fold: str) -> list[str]:
    """The texts that `plain` may give for one that is `folded` so."""
    return [fold, unicodedata.normalize("NFD", fold)]


def look(sql: Dialect, squeezed: str) -> str:
    """What is alike in two spellings of a key, such as 053 and 53.0."""
    has_zeros = f"{squeezed} LIKE '%.%' AND {sql.matches(squeezed, 'number')}"
    bare = sql.trimmed(sql.trimmed(squeezed, "0"), ".")
    return sql.trimmed(f"CASE WHEN {has_zeros} THEN {bare} ELSE {squeezed} END", "0", "LEADING")


def respelled(
    sql: Dialect,
    text: str,
    squeezed: str,
    known: Sequence[str],
    seen: Sequence[str] = (),
    place: str = "",
) -> str:
    """DOG is the known value dog, unless both are known. `seen` has the digests of all values."""
    by_fold = {as_word(folded(each)): each for each in reversed(known)}
    found = f"CASE WHEN {sql.among(text, known)} THEN {text} "
    for fold, each in by_fold.items():
        test = sql.among(squeezed, spellings(fold))
        if is_number(fold):
            test = f"{look(sql, squeezed)} = {sql.literal(fold.lstrip('0'))}"
        found += f"WHEN {test} THEN {sql.literal(each)} "
    # Whether Y stands for a known "yes" depends on what else the column holds.
    flags = set(map(as_flag, known))
    doubtful = [w for p in FLAG_PAIRS for w in p if as_flag(w) in flags and digest(w) not in seen]
    if place and doubtful and not {*map(digest, "2m")} & {*seen}:
        message = f"{place} must spell yes and no as in training, not"
        found += f"WHEN {sql.among(squeezed, doubtful)} THEN {sql.fail(message, text)} "
    return f"{found}ELSE {text} END"


def period_start(sql: Dialect, time: str, unit: str) -> str:
    """Of the day ("D"), month or year."""
    if unit == "D":
        return floored(time, DAY)
    month = sql.month(time)
    return sql.time(
        f"({month} || '-01')" if unit == "M" else f"(substr({month}, 1, 4) || '-01-01')"
    )


def period_end(sql: Dialect, time: str, unit: str) -> str:
    """The last moment of a period. A month or year must be given by its first day."""
    later = f"({time} + {DAY * {'D': 1, 'M': 31, 'Y': 366}[unit]})"
    return f"({period_start(sql, later, unit)} - 1)"


def age(sql: Dialect, time: str, now: str) -> str:
    """In days to five places, with a half rounded to the even side as numpy rounds it."""
    one, half = sql.number(1e5), sql.number(0.5)
    scaled = f"(({now} - {time}) / {sql.number(SECOND)} / {SECONDS_A_DAY} * {one})"
    return (
        f"CASE WHEN {scaled} - floor({scaled}) = {half} THEN 2 * floor({scaled} / 2 + {half}) "
        f"ELSE floor({scaled} + {half}) END / {one}"
    )
