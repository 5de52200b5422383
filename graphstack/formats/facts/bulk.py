"""Ground facts as columns of text, with two fast ways in for the plain ones that fill most files.

Both take only what the parser would read the same way, and leave the rest to it.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from itertools import repeat

from graphstack.logic.facts import Facts, Key, rows_of
from graphstack.logic.tokens import WORD

_CONSTANT = rf"""(?:[-+](?=\.?[0-9]))?{WORD}|'[^'\\\n]*+'|"[^"\\\n]*+\""""
_ARGUMENT = re.compile(_CONSTANT)
# With no period, a fact must not be the start of something that goes on in the next line.
_END = r"(?:\.|(?=\n\s*+[!?]?\w++\()|\s*+\Z)"


@cache
def _patterns(capitals: bool) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A run of facts in unquoted ASCII, and one fact with any simple constants and a comment."""
    first = "[A-Za-z0-9_]" if capitals else "[a-z0-9]"
    name = "[!?]?[A-Za-z][A-Za-z0-9_]*+"
    bare = rf"(?:{first}|-[0-9])[-A-Za-z0-9_]*+(?:\.[0-9][-A-Za-z0-9_]*+)?"
    run = rf"(?:{name}\({bare}(?:, ?{bare})*+\){_END}\s*+)++"
    simple = f"(?:{_CONSTANT})" if capitals else f"(?=[-+'\"a-z0-9])(?:{_CONSTANT})"
    arguments = rf"{simple}[ \t]*+(?:,[ \t]*+{simple}[ \t]*+)*+"
    one = rf"({name})\([ \t]*+({arguments})\)[ \t]*+{_END}(?:\s++|%.*+)*+"
    return re.compile(run), re.compile(one)


class FactCollector:
    """Gathers facts in any order; repeats stay until the Dataset is built."""

    def __init__(self) -> None:
        self._runs: list[str] = []
        self._arguments: dict[Key, list[str]] = defaultdict(list)  # row after row

    def add(self, name: str, arguments: list[str]) -> None:
        self._arguments[name, len(arguments)] += arguments

    def take_plain(self, text: str, position: int, *, capitals: bool) -> int:
        """Take the plain facts that start here, and return where they end.

        With `capitals`, a name that starts with a capital is a constant like any other.
        """
        run, one = _patterns(capitals)
        while True:
            if found := run.match(text, position):
                self._runs.append(found[0])
                position = found.end()
            start = position
            while found := one.match(text, position):
                constants = _ARGUMENT.findall(found[2])
                self.add(found[1], [c[1:-1] if c[0] in "'\"" else c for c in constants])
                position = found.end()
                if found[2].isascii() and "'" not in found[2] and found[0].endswith(".\n"):
                    break  # the faster pattern may apply again
            if position == start:
                return position

    def facts(self) -> Facts:
        self._split_runs()
        return {
            (name, arity): [arguments[place::arity] for place in range(arity)]
            for (name, arity), arguments in self._arguments.items()
        }

    def _split_runs(self) -> None:
        """Sorting brings each predicate's facts together, to be cut up in one go."""
        text = "\n".join(self._runs).replace(", ", ",").replace(").", " ").replace(")", " ")
        lines = sorted(text.split())
        self._runs, start = [], 0
        while start < len(lines):
            name = lines[start].partition("(")[0]
            end = bisect_left(lines, f"{name})", start)  # ")" sorts right after "("
            group, start = lines[start:end], end
            commas = list(map(str.count, group, repeat(",")))
            by_commas = {commas[0]: group}
            if commas.count(commas[0]) < len(commas):
                by_commas = defaultdict(list)
                for count, line in zip(commas, group, strict=True):
                    by_commas[count].append(line)
            for count, alike in by_commas.items():
                joined = ",".join(alike).replace(f"{name}(", "")
                self._arguments[name, count + 1] += joined.split(",")


def merge(*parts: Facts) -> Facts:
    merged: Facts = {}
    for part in parts:
        for key, columns in part.items():
            earlier = merged.get(key)
            merged[key] = (
                [a + b for a, b in zip(earlier, columns, strict=True)] if earlier else columns
            )
    return merged


def same_facts(first: Facts, second: Facts) -> bool:
    if first == second:
        return True
    smallest_first = sorted(first, key=lambda key: sum(map(len, first[key])))
    return first.keys() == second.keys() and all(
        rows_of(first[key]) == rows_of(second[key]) for key in smallest_first
    )
