"""A query under construction: named steps, and joins that come with whatever mentions them.

Expressions are plain text. The names of steps and joins are marked with NUL, which no user's text
in SQL can hold, so that what an expression needs can be read from it.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import count

from graphstack.errors import InputError
from graphstack.translate.sql.dialects import Dialect

THIS = "\0@"  # in a join's condition, the relation that is being joined
_STEP, _JOIN = re.compile(r"\0s\d+_\w*"), re.compile(r"\0j(\d+)")


class Select:
    """A step whose columns are added as they are needed. Its source goes by `alias`.

    A join's alias among its `where` only brings that join.
    `below` has further rows: their first columns, and where they are from. The rest are null.
    """

    def __init__(
        self, query: "Query", hint: str, source: str, *first: str, alias: str = "r",
        where: Iterable[str] = (), group: Sequence[str] = (), distinct: bool = False,
        below: tuple[Sequence[str], str] | None = None, inline: bool = False,
    ) -> None:  # fmt: skip
        self.name, self.inline, self.where = query.step(hint, self), inline, list(where)
        self.columns: dict[str, str] = {}
        self._query, self._source, self._first = query, f"{source} {alias}", first
        self._group, self._distinct, self._below = group, distinct, below

    def add(self, expression: str) -> str:
        """The name of the column that holds this."""
        if expression not in self.columns:
            self.columns[expression] = f"c{next(self._query.numbers)}"
        return self.columns[expression]

    def __str__(self) -> str:
        listed = [*self._first, *(f"{each} AS {name}" for each, name in self.columns.items())]
        lines = [f"SELECT{' DISTINCT' * self._distinct} " + ",\n  ".join(listed or ["1 AS one"])]
        lines += [f"FROM {self._source}", *self._query.joins(*listed, *self.where).values()]
        tests = [each for each in self.where if not _JOIN.fullmatch(each)]
        lines += ["WHERE " + "\n  AND ".join(dict.fromkeys(tests))] * bool(tests)
        lines += [f"GROUP BY {', '.join(self._group)}"] * bool(self._group)
        if self._below:
            padded = ", ".join([*self._below[0], *["NULL"] * len(self.columns)])
            lines.append(f"UNION ALL SELECT {padded} FROM {self._below[1]}")
        return "\n".join(lines)


class Query:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.numbers = dialect, count()
        self._steps: dict[str, Select | str] = {}
        self._texts: dict[Select | str, str] = {}
        self._aliases: dict[tuple[str, int], str] = {}
        self._joins: list[str] = []
        self._checks: dict[str, str] = {}
        dialect.step = self.step

    def step(self, hint: str, body: Select | str) -> str:
        """Equal texts are one step."""
        if isinstance(body, str) and body in self._texts:
            return self._texts[body]
        name = self._texts[body] = (
            f"\0s{len(self._steps)}_{re.sub(r'[^a-z0-9]+', '_', hint.lower())[:30]}"
        )
        self._steps[name] = body
        return name

    def join(self, relation: str, on: Iterable[str], kind: str = "LEFT JOIN", copy: int = 0) -> str:
        """The alias of a join. Equal joins are one, unless they are another `copy`."""
        text = f"{kind} {relation} {THIS} ON {every(on)}"
        if (text, copy) not in self._aliases:
            self._aliases[text, copy] = alias = f"\0j{len(self._joins)}"
            self._joins.append(text.replace(THIS, alias))
        return self._aliases[text, copy]

    def joins(self, *expressions: str) -> dict[int, str]:
        """Those that the expressions need, each after those that it needs itself."""
        found, waiting = {}, list(expressions)
        while waiting:
            for number in set(map(int, _JOIN.findall(waiting.pop()))):
                if number not in found:
                    found[number] = self._joins[number]
                    waiting.append(self._joins[number])
        return dict(sorted(found.items()))

    def check(self, step: str, failure: str) -> None:
        """If the step is used, the query runs this SELECT, which gives null or stops it."""
        self._checks[f"({failure}) IS NULL"] = step

    def forbid(self, step: str, values: str, message: str) -> None:
        """If the step is used, the query stops at any `id` of this SELECT."""
        failure = when(["count(*) > 0"], self.dialect.fail(message, "coalesce(min(id), '')"))
        self.check(step, f"SELECT {failure} FROM ({values}) r")

    def text(self, last: Select, taken: Collection[str]) -> str:
        """With the steps that `last` needs, under names that none of the `taken` ones begin as."""
        written, sizes, used = dict[str, str](), dict[str, int](), set[str]()

        def unfolded(body: str) -> int:
            return len(body) + sum(sizes[name] for name in _STEP.findall(body))

        def write(found: re.Match[str]) -> str:
            name, step = found[0], self._steps[found[0]]
            used.add(name)
            source = re.fullmatch(rf"SELECT r\.\*\nFROM ({_STEP.pattern}) r", body := str(step))
            if source:  # nothing was added to it
                return _STEP.sub(once, source[1])
            kept = f"(\n{body}\n)" if getattr(step, "inline", False) else self.dialect.kept(body)
            kept = _STEP.sub(once, kept)
            written[name], sizes[name] = f"{name} AS {kept}", unfolded(kept)
            return name

        def once(found: re.Match[str]) -> str:
            return found[0] if found[0] in written else write(found)

        body, prefix = _STEP.sub(once, str(last)), "gs"
        while due := [
            t for t, step in self._checks.items() if step in used and t not in last.where
        ]:
            last.where += due
            body = _STEP.sub(once, str(last))
        if unfolded(body) > self.dialect.most_unfolded:
            raise InputError(
                f"This model is too large for {self.dialect.name}, which copies a step of a query "
                "wherever it is used. Ask for a lower --level (level=), or use another dialect."
            )
        while any(each.lower().startswith(prefix) for each in taken):
            prefix += "s"
        whole = "WITH\n" + ",\n".join(written.values()) + f"\n{body}"
        return whole.replace("\0s", prefix).replace("\0j", "j")


def every(tests: Iterable[str]) -> str:
    return " AND ".join(dict.fromkeys(tests)) or "1 = 1"


def when(tests: Iterable[str], value: str) -> str:
    """The value where all the tests hold, and else null."""
    return f"CASE WHEN {every(listed)} THEN {value} END" if (listed := list(tests)) else value


def added(terms: Sequence[str]) -> str:
    """A balanced sum, since engines fail or crawl on a long flat one."""
    if len(terms) <= 8:
        return f"({' + '.join(terms)})"
    return f"({added(terms[: len(terms) // 2])}\n  + {added(terms[len(terms) // 2 :])})"


def rest(number: str, unit: int) -> str:
    """A remainder that is never negative, as Python's."""
    return f"((({number}) % {unit} + {unit}) % {unit})"


def floored(number: str, unit: int) -> str:
    return f"({number} - {rest(number, unit)})"
