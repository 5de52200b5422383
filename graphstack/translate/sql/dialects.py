"""What the four engines write differently. A time is a count of microseconds since 1970, in UTC.

sqlglot quotes names and text. The rest is written here, since its translations of times, patterns
and casts do not all mean the same in each engine.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from sqlglot import exp

from graphstack.errors import InputError, unknown
from graphstack.translate.sql.letters import ACCENTS, Runs, capitals, word_runs

_PATTERNS = {
    "number": r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,3})?",
    "duration": r"[0-9]+:[0-9]{2}(:[0-9]{2})?([.][0-9]+)?",
    "date": r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}[0-9:.]*(Z|[-+][0-9:]+)?)?",
    "zoned": r".{16,}(Z|[-+][0-9:]+)",
}
_CONTROL = re.compile(r"([\x01-\x1f\x7f-\xa0])")
_WORD = r"[\p{L}\p{N}_]+"
_MAX_ARGUMENTS = 100


class Dialect:
    """DuckDB's forms, from which the others depart."""

    name, text, double = "duckdb", "VARCHAR", "DOUBLE"
    slides = True  # a moving sum is quick, and keeps no rounding error from rows that have left it
    has_order = True  # a table's rows come in the order in which they were stored
    character, advice = "chr", ""
    most_unfolded = float("inf")  # characters, were each step written out wherever it is used
    by_bytes = ' COLLATE "C"'  # whatever the collation of the column that the text came from
    exactly = ""  # the same for a cell of any type
    code_point = r"\x{{{:x}}}"  # in a pattern
    now = "epoch_us(current_timestamp)"
    step: Callable[[str, str], str]

    def kept(self, body: str) -> str:
        """A step that is computed once."""
        return f"(\n{body}\n)"

    def quote(self, *parts: str) -> str:
        names = (exp.to_identifier(_checked(each), quoted=True) for each in parts)
        return ".".join(each.sql(self.name) for each in names)

    def literal(self, value: object) -> str:
        if isinstance(value, str) and len(parts := _CONTROL.split(_checked(value))) > 1:
            parts[::2] = map(self.literal, parts[::2])  # a terminal or an editor may change those
            parts[1::2] = (f"{self.character}({ord(each)})" for each in parts[1::2])
            return f"({' || '.join(part for part in parts if part != self.literal(''))})"
        if isinstance(value, str):
            return exp.Literal.string(value).sql(self.name)
        return self.number(value) if isinstance(value, float) else str(value).upper()

    def among(self, text: str, values: Iterable[object]) -> str:
        return f"{text} IN ({', '.join(map(self.literal, dict.fromkeys(values)))})"

    def number(self, value: float) -> str:
        """With no exponent it would be a decimal."""
        text = repr(float(value)).replace("inf", "1e308")
        return text if "e" in text else f"{text}e0"

    def real(self, value: str) -> str:
        return f"CAST({value} AS {self.double})"

    def chars(self, text: str) -> str:
        """Text of our own that need not be ASCII."""
        return self.literal(text)

    def greatest(self, values: Sequence[str]) -> str:
        """Of values that are not null."""
        return f"greatest({', '.join(values)})" if len(values) > 1 else values[0]

    def place(self, text: str, part: str) -> str:
        return f"instr({text}, {part})"

    def fail(self, message: str, value: str, kind: str = "") -> str:
        """Stops the query. `kind` is the type that is expected in its place."""
        return self._failure(f"{self.literal(f'graphstack: {message}: ')} || {value}", kind)

    def _failure(self, message: str, kind: str) -> str:
        return f"error({message})"

    def spelled(self, cell: str) -> str:
        """As text, in which 3.0 is 3 and NaN and infinity are nothing."""
        text = f"CAST({cell} AS {self.text})"
        number = self.real(text)
        plain = self.trimmed(self.trimmed(text, "0"), ".")
        return (
            f"(CASE WHEN NOT {self._has_fractions(cell)} THEN nullif({text}{self.by_bytes}, '') "
            f"WHEN lower({text}) LIKE '%n%' THEN NULL "
            f"WHEN abs({number}) < 1e16 AND {number} = floor({number}) AND "
            f"lower({text}) LIKE '%e%' THEN CAST(CAST({number} AS BIGINT) AS {self.text}) "
            f"WHEN {text} LIKE '%.%' AND lower({text}) NOT LIKE '%e%' THEN {plain} ELSE {text} END"
            f"{self.by_bytes})"
        )

    def key(self, cell: str) -> str:
        """What is quick to join by, and is spelled as the cell is."""
        return cell + self.exactly

    def apart(self, key: str) -> dict[str, str]:
        """A test of whether a `key` may have a collation, with what then tells two apart."""
        return {f"typeof({key}) = 'VARCHAR'": f"CAST({key} AS VARCHAR){self.by_bytes}"}

    def trimmed(self, text: str, character: str, side: str = "TRAILING") -> str:
        return f"trim({side} '{character}' FROM {text})"

    def _has_fractions(self, cell: str) -> str:
        return f"(lower(substr(typeof({cell}), 1, 5)) IN ('doubl', 'float', 'decim'))"

    def typed(self, cell: str, role: str) -> dict[str, str]:
        """Tests of a cell's type, each with the number or time that then needs no text."""
        kind = f"typeof({cell})"
        if role == "number":
            value = f"TRY_CAST({cell} AS DOUBLE)"
            finite = f"CASE WHEN isfinite({value}) THEN {value} END"
            return {f"{kind} IN ('DOUBLE', 'BIGINT', 'INTEGER', 'SMALLINT')": finite}
        plain = f"epoch_us(TRY_CAST({cell} AS TIMESTAMP))"
        zoned = {f"{kind} LIKE '%ZONE'": f"epoch_us(TRY_CAST({cell} AS TIMESTAMPTZ))"}
        return zoned | {f"{kind} LIKE 'TIMESTAMP%'": plain, f"{kind} = 'DATE'": plain}

    def matches(self, text: str, form: str) -> str:
        return f"regexp_full_match({text}, '{_PATTERNS[form]}')"

    def holds(self, text: str, runs: Runs) -> str:
        """Whether it has one of these characters."""
        return f"regexp_matches({text}, {self.literal(f'[{self._ranges(runs)}]')})"

    def _ranges(self, runs: Runs) -> str:
        ends = (dict.fromkeys([run[0], run[-1]]) for run in runs)
        return "".join("-".join(self.code_point.format(ord(c)) for c in each) for each in ends)

    def translated(self, text: str, forms: Mapping[str, str]) -> str:
        """With some characters in other forms, which are ASCII or are not translated again."""
        short = sorted((c for c in forms if len(forms[c]) < 2), key=lambda c: not forms[c])
        both = "".join(short), "".join(forms[c] for c in short)
        text = f"translate({text}, {', '.join(map(self.chars, both))})"
        for each in (c for c in forms if len(forms[c]) > 1):
            text = f"replace({text}, {self.chars(each)}, {self.chars(forms[each])})"
        return text

    def time(self, text: str) -> str:
        """Of ISO 8601. One with no zone is in UTC, whatever the zone of the session."""
        return self._instant(
            f"{text} || CASE WHEN {self.matches(text, 'zoned')} THEN '' WHEN length({text}) = 10 "
            f"THEN ' 00:00:00Z' WHEN length({text}) = 16 THEN ':00Z' ELSE 'Z' END"
        )

    def _instant(self, text: str) -> str:
        return f"epoch_us(CAST({text} AS TIMESTAMPTZ))"

    def timestamp(self, time: str) -> str:
        return f"make_timestamp(CAST({time} AS BIGINT))"

    def month(self, time: str) -> str:
        """Such as 2024-12."""
        return f"substr(CAST({self.timestamp(time)} AS {self.text}), 1, 7)"

    def row_number(self) -> str:
        return "ROW_NUMBER() OVER ()"

    def lower(self, text: str) -> str:
        return f"lower({text})"

    def composed(self, text: str, place: str) -> str:
        """With each letter and its accent as one character."""
        return f"nfc_normalize({text})"

    def _stop_at_accents(self, text: str, place: str) -> str:
        failure = self.fail(f"{place} must join accents to their letters (NFC), unlike", text)
        return f"CASE WHEN {self.holds(text, ACCENTS)} THEN {failure} ELSE {text} END"

    def words(self, columns: str, text: str, source: str) -> str:
        """A SELECT of the columns, and as `word` each word of the text."""
        found = f"regexp_extract_all({text}, {self.literal(_WORD)}, 0)"
        return f"SELECT {columns}, unnest({found}) AS word FROM {source}"

    def series(self, start: str, stop: str, step: int, source: str) -> str:
        """A SELECT of `t`, which goes down by steps from the start as far as the stop."""
        return f"SELECT unnest(generate_series({start}, {stop}, -{step})) AS t FROM {source}"


class Spark(Dialect):
    name, text, slides, has_order = "spark", "STRING", False, False
    most_unfolded, by_bytes = 1e8, " COLLATE UTF8_BINARY"
    now = "unix_micros(current_timestamp())"

    def kept(self, body: str) -> str:
        """Spark plans a step once, and pushes no test into it, only if it is not deterministic."""
        return f"(SELECT * FROM (\n{body}\n) b WHERE monotonically_increasing_id() >= 0)"

    def literal(self, value: object) -> str:
        """Spark would put the value of a setting in the place of ${name}."""
        return super().literal(value).replace("${", r"$\u007b")

    def _failure(self, message: str, kind: str) -> str:
        return f"raise_error({message})"

    def key(self, cell: str) -> str:
        return self.spelled(cell)

    def apart(self, key: str) -> dict[str, str]:
        return {}

    def holds(self, text: str, runs: Runs) -> str:
        return f"({text} RLIKE {self.literal(f'[{self._ranges(runs)}]')})"

    def typed(self, cell: str, role: str) -> dict[str, str]:
        instant = f"unix_micros(CAST({cell} AS TIMESTAMP))"
        return {f"typeof({cell}) = 'timestamp'": instant} if role == "date" else {}

    def matches(self, text: str, form: str) -> str:
        return f"({text} RLIKE '^{_PATTERNS[form]}$')"

    def _instant(self, text: str) -> str:
        return f"unix_micros(CAST({text} AS TIMESTAMP))"

    def timestamp(self, time: str) -> str:
        return f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + INTERVAL '0.000001' SECOND * ({time}))"

    def row_number(self) -> str:
        """A step is computed anew for each use, and must number its rows alike each time."""
        return "ROW_NUMBER() OVER (ORDER BY to_json(struct(r.*)))"

    def composed(self, text: str, place: str) -> str:
        return self._stop_at_accents(text, place)

    def words(self, columns: str, text: str, source: str) -> str:
        return super().words(columns, text, source).replace(", unnest(", ", explode(", 1)

    def series(self, start: str, stop: str, step: int, source: str) -> str:
        return f"SELECT explode(sequence({start}, {stop}, -{step}L)) AS t FROM {source}"


class PostgreSQL(Dialect):
    name, text, double, slides = "postgres", "TEXT", "FLOAT8", False
    advice = "-- Run SET jit = off first: compiling this would take longer than running it.\n"
    code_point = r"\U{:08x}"
    now = "CAST(extract(epoch FROM now()) * 1000000 AS BIGINT)"

    def kept(self, body: str) -> str:
        return f"MATERIALIZED (\n{body}\n)"

    def number(self, value: float) -> str:
        return f"{super().number(value)}::FLOAT8"

    def chars(self, text: str) -> str:
        if text.isascii():
            return self.literal(text)
        return f"convert_from(decode('{text.encode().hex()}', 'hex'), 'UTF8')"

    def place(self, text: str, part: str) -> str:
        return f"strpos({text}, {part})"

    def _failure(self, message: str, kind: str) -> str:
        return f"CAST(CAST({message} AS INTEGER) AS {kind or self.text})"

    def spelled(self, cell: str) -> str:
        is_json = f"pg_typeof({cell}) IN ('json'::regtype, 'jsonb'::regtype)"
        value = f"nullif(CAST(CAST({cell} AS TEXT) AS JSONB) #>> '{{}}', '')"
        return f"CASE WHEN {is_json} THEN {value} ELSE {super().spelled(cell)} END"

    def _has_fractions(self, cell: str) -> str:
        return f"(pg_typeof({cell}) IN ('float8'::regtype, 'float4'::regtype, 'numeric'::regtype))"

    def key(self, cell: str) -> str:
        return self.spelled(cell)

    def apart(self, key: str) -> dict[str, str]:
        return {}

    def holds(self, text: str, runs: Runs) -> str:
        return f"({text} ~ '[{self._ranges(runs)}]')"

    def typed(self, cell: str, role: str) -> dict[str, str]:
        return {}

    def matches(self, text: str, form: str) -> str:
        return f"({text} ~ '^{_PATTERNS[form]}$')"

    def _instant(self, text: str) -> str:
        return f"CAST(extract(epoch FROM CAST({text} AS TIMESTAMPTZ)) * 1000000 AS BIGINT)"

    def timestamp(self, time: str) -> str:
        return f"(TIMESTAMP '1970-01-01' + INTERVAL '1 microsecond' * ({time}))"

    def month(self, time: str) -> str:
        return f"to_char({self.timestamp(time)}, 'YYYY-MM')"

    def composed(self, text: str, place: str) -> str:
        return f"normalize({text})"

    def lower(self, text: str) -> str:
        big, small = (self.chars("".join(each)) for each in (capitals(), capitals().values()))
        letters = self.step("letters", f"SELECT {big} AS big, {small} AS small")
        others = f"(SELECT translate(lower({text}), l.big, l.small) FROM {letters} l)"
        return f"CASE WHEN {text} ~ '[^ -~]' THEN {others} ELSE lower({text}) END"

    def words(self, columns: str, text: str, source: str) -> str:
        found = f"regexp_split_to_table({text}, '[^{self._ranges(word_runs())}]+')"
        return f"SELECT {columns}, {found} AS word FROM {source}"

    def series(self, start: str, stop: str, step: int, source: str) -> str:
        return f"SELECT generate_series({start}, {stop}, -{step}) AS t FROM {source}"


class SQLite(Dialect):
    name, text, double, slides = "sqlite", "TEXT", "REAL", False
    character, code_point = "char", "{:c}"
    by_bytes = exactly = " COLLATE BINARY"
    most_unfolded = 1e8
    now = "(strftime('%s', 'now') * 1000000)"

    def kept(self, body: str) -> str:
        """SQLite takes each step for smaller than the last, and soon joins them with no index.

        So each is joined to a single row, which it takes for billions. Windows need more of that.
        """
        one = "WITH RECURSIVE o(x) AS (SELECT 1 UNION ALL SELECT 1 FROM o WHERE 0) SELECT x FROM o"
        if body == one:
            return f"MATERIALIZED ({one})"
        copies = range(3 if " OVER (" in body or "_windows" in body else 1)
        ones = "".join(f" CROSS JOIN {self.step('one', one)} o{copy}" for copy in copies)
        return f"MATERIALIZED (SELECT b.* FROM (\n{body}\n) b{ones})"

    def greatest(self, values: Sequence[str]) -> str:
        if len(values) > _MAX_ARGUMENTS:
            values = [*values[: _MAX_ARGUMENTS - 1], self.greatest(values[_MAX_ARGUMENTS - 1 :])]
        return f"max({', '.join(values)})" if len(values) > 1 else values[0]

    def _failure(self, message: str, kind: str) -> str:
        """Nothing raises an error outside a trigger, but a bad path is quoted in one."""
        return f"json_extract('{{}}', {message})"

    def spelled(self, cell: str) -> str:
        whole = f"CAST({cell} AS INTEGER)"
        return (
            f"CASE WHEN typeof({cell}) = 'real' AND {cell} = {whole} THEN CAST({whole} AS TEXT) "
            f"ELSE nullif(CAST({cell} AS TEXT){self.by_bytes}, '') END"
        )

    def apart(self, key: str) -> dict[str, str]:
        return {}

    def holds(self, text: str, runs: Runs) -> str:
        pattern = self.literal(f"*[{self._ranges(runs)}]*")
        return f"({text} GLOB '*[^ -~]*' AND {text} GLOB {pattern})"

    def trimmed(self, text: str, character: str, side: str = "TRAILING") -> str:
        return f"{'r' if side == 'TRAILING' else 'l'}trim({text}, '{character}')"

    def typed(self, cell: str, role: str) -> dict[str, str]:
        kinds = f"typeof({cell}) IN ('integer', 'real') AND abs({cell} * 1.0) < 9e999"
        return {kinds: self.real(cell)} if role == "number" else {}

    def matches(self, text: str, form: str) -> str:
        return {
            "number": f"({text} = CAST({text} AS NUMERIC))",  # only a whole numeral is converted
            "duration": f"({text} GLOB '[0-9]*:[0-9][0-9]*' AND {text} NOT GLOB '*[^0-9:.]*')",
            "date": f"({text} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*')",
        }[form]

    def time(self, text: str) -> str:
        """SQLite itself would round to a millisecond."""
        tail = f"substr({text}, 20)"
        whole = f"substr({text}, 1, 19) || ltrim({tail}, '.0123456789')"
        return (
            f"CASE WHEN {tail} LIKE '.%' THEN strftime('%s', {whole}) * 1000000 + "
            f"CAST(CAST({tail} AS REAL) * 1e6 + 1e-4 AS INTEGER) "
            f"ELSE strftime('%s', {text}) * 1000000 END"
        )

    def timestamp(self, time: str) -> str:
        part = f"((({time}) % 1000000 + 1000000) % 1000000)"
        whole = f"datetime(({time} - {part}) / 1000000, 'unixepoch')"
        return f"({whole} || CASE WHEN {part} > 0 THEN printf('.%06d', {part}) ELSE '' END)"

    def composed(self, text: str, place: str) -> str:
        return self._stop_at_accents(text, place)

    def translated(self, text: str, forms: Mapping[str, str]) -> str:
        """Each character is looked up in one text, where a space and it come before its form."""
        listed = self.literal("".join(f" {each}{form}" for each, form in forms.items()) + " ")
        letters, letter = self.step("letters", f"SELECT {listed} AS t"), f"substr({text}, w.i, 1)"
        place = f"instr(l.t, ' ' || {letter})"
        rest = f"substr(l.t, nullif({place}, 0) + 2, {max(map(len, forms.values())) + 1})"
        form = f"coalesce(substr({rest}, 1, instr({rest}, ' ') - 1), {letter})"
        return (
            f"CASE WHEN {text} GLOB '*[^ -~]*' THEN "
            f"(WITH RECURSIVE w(i, s) AS (SELECT 1, '' UNION ALL SELECT w.i + 1, w.s || CASE WHEN "
            f"{letter} GLOB '[ -~]' THEN {letter} ELSE {form} END FROM w, {letters} l WHERE "
            f"w.i <= length({text})) SELECT s FROM w ORDER BY i DESC LIMIT 1) ELSE {text} END"
        )

    def lower(self, text: str) -> str:
        return f"lower({self.translated(text, capitals())})"

    def words(self, columns: str, text: str, source: str) -> str:
        """Each step takes a run of ASCII letters and the character after it."""
        after = "ltrim(rest, 'abcdefghijklmnopqrstuvwxyz0123456789_')"
        letters = self._ranges([run for run in word_runs() if not run.isascii()])
        goes_on = f"unicode({after}) > 127 AND substr({after}, 1, 1) GLOB '[{letters}]'"
        taken = f"part || substr(rest, 1, length(rest) - length({after})"
        return (
            f"WITH RECURSIVE w AS (SELECT {columns}, {text} || ' ' AS rest, '' AS part, '' AS word "
            f"FROM {source} UNION ALL SELECT {columns}, substr({after}, 2), CASE WHEN {goes_on} "
            f"THEN {taken} + 1) ELSE '' END, CASE WHEN {goes_on} THEN '' ELSE {taken}) END "
            f"FROM w WHERE rest <> '') SELECT {columns}, word FROM w"
        )

    def series(self, start: str, stop: str, step: int, source: str) -> str:
        return (
            f"WITH RECURSIVE w(t, stop) AS (SELECT {start}, {stop} FROM {source} UNION ALL "
            f"SELECT t - {step}, stop FROM w WHERE t - {step} >= stop) SELECT t FROM w"
        )


_DIALECTS = {"duckdb": Dialect, "sqlite": SQLite, "postgresql": PostgreSQL, "spark": Spark}


def dialect_named(name: str) -> Dialect:
    wanted = {"postgres": "postgresql"}.get(str(name).lower(), str(name).lower())
    if wanted not in _DIALECTS:
        raise unknown("dialect", str(name), _DIALECTS)
    return _DIALECTS[wanted]()


def _checked(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold {text!r}, which has a NUL character. Use predict.")
    return text
