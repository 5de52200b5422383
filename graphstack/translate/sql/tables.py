"""One of the user's tables as the reader took it: clean cells, followed links, and dated rows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NoReturn

from graphstack.data.reading import FEWEST_EMPTY, UNLIKELY, Reading
from graphstack.data.spelling import folded
from graphstack.data.times import FIRST_SECOND
from graphstack.errors import InputError, listing, unknown
from graphstack.logic.rules import Seen
from graphstack.translate.sql import cells
from graphstack.translate.sql.letters import unusual
from graphstack.translate.sql.query import THIS, Query, Select, every, when

_READERS = {"number": cells.number, "date": cells.date, "flag": cells.flag}
# The parts of a table's recipe that are followed here, or that mean nothing in a database.
_FOLLOWED = """file optional separator header rename missing keep key rows dated_by symmetric
counted drop_unmatched formats parts columns vocabulary""".split()  # noqa: SIM905
_ALWAYS = cells.micros(FIRST_SECOND)


def refuse(cause: str, remedy: str = "Use predict.") -> NoReturn:
    raise InputError(f"This model cannot be written as SQL: {cause}. {remedy}")


class Tables(dict[str, "Table"]):
    """Each table, made when it is first used. `names` has those that the user gave them."""

    LABEL = "\0"  # in `seen`, in the place of a type's name

    def __init__(
        self, query: Query, reading: Reading, seen: Mapping[str, Seen], names: Mapping[str, str]
    ) -> None:
        self.query, self.reading, self.layout, self.seen = query, reading, reading["layout"], seen
        self.names = {name: its.get("name", [name]) for name, its in self.layout["tables"].items()}
        for name, given in names.items():
            if name not in self.names:
                raise unknown("table", name, self.names)
            self.names[name] = given.split(".")
        self.cutoff: str | None = None  # the time from which rows are hidden
        self.entities: dict[str, str] = {}

    def __missing__(self, name: str) -> "Table":
        self[name] = Table(self, name)
        return self[name]

    def is_closed(self, name: str) -> bool:
        """Whether a key that matches no row adds no entity. A model scores the rows it is given."""
        if name not in self.names:
            return False
        owner = (self.reading["label"] or [None])[0]
        scored = [owner]
        if owner and self.reading["tables"][owner]["recipe"].get("rows") == "facts":
            scored = [link[0] for link in self.layout["tables"][owner]["links"].values()]
        return bool(self[name].recipe.get("keep")) or name in {*scored} - {*self.reading["open"]}

    def everyone(self, name: str) -> str:
        """A step with the `id` of each entity of a type, and whether it is `listed` in a table."""
        if name not in self.entities:
            own = [(self[name], self[name].id, 1)] if name in self.names else []
            own += [
                (self[table], self[table].value(column), 0)
                for table, its in self.layout["tables"].items()
                for column, link in its.get("links", {}).items()
                if link[0] == name and not self.is_closed(name)
            ]
            ids = (f"SELECT r.{c} AS id, {n} AS listed FROM {t.rows} r" for t, c, n in own)
            self.entities[name] = self.query.step(
                f"all {name}",
                f"SELECT id, max(listed) AS listed FROM ({' UNION ALL '.join(ids)}) r "
                "WHERE id IS NOT NULL GROUP BY id",
            )
        return self.entities[name]


class Table:
    """Its methods give the names of columns of the step `rows`."""

    def __init__(self, tables: Tables, name: str) -> None:
        self.name, self._tables, self._query = name, tables, tables.query
        self._sql, self._layout = tables.query.dialect, tables.layout["tables"][name]
        self._reading = tables.reading["tables"][name]
        self.recipe, self.links = self._reading["recipe"], self._layout.get("links", {})
        self.key: list[str] = self.recipe.get("key", [])
        self.roles: dict[str, str] = self.recipe.get("columns", {})
        view = "Make a view that holds just its rows, and load that."
        if fault := self._layout.get("fault"):
            refuse(f"the table {name} {fault}", view)
        others = [each for each in self.recipe if each not in _FOLLOWED]
        if others or self._layout.get("filters", 0) != len(self.recipe.get("keep", ())):
            refuse(f"the recipe of {name} has {listing(others or ['keep'])}", view)
        query, source = self._query, self._sql.quote(*tables.names[name])
        self._cells = Select(query, f"{name} cells", source)
        self._texts = Select(query, f"{name} texts", self._cells.name, "r.*")
        self._small = Select(query, f"{name} small", self._texts.name, "r.*")
        self._clean = Select(query, f"{name} clean", self._small.name, distinct=bool(self.key))
        self._linked = Select(query, f"{name} linked", self._clean.name, "r.*")
        self._counts = Select(query, f"{name} counts", self._clean.name)
        self._filled = Select(query, f"{name} filled", self._counts.name)
        self._keys = cache(self._distinct)
        self._stages: dict[int, tuple[Select, str]] = {}
        self.value, self._followed = cache(self._value), cache(self._follow)
        self._steps = [i for i, step in enumerate(tables.layout["steps"]) if step[0] == name]
        for column, values in self.recipe.get("keep", {}).items():
            self._clean.where.append(cells.is_any_case_of(self._sql, self._text(column), values))
        if self.key:
            self.require_unique(self._clean.name, self.id, self._clean.name)

    @cached_property
    def id(self) -> str:
        if self.key:
            return self._clean.add(self.joined([self._text(each) for each in self.key]))
        return self._clean.add(f"CAST({self._sql.row_number()} - 1 AS {self._sql.text})")

    @cached_property
    def rows(self) -> str:
        if not self.is_dated:
            return self.staged[0].name
        last, column = self.staged
        where = [f"r.{column} = 0"] * (self._tables.cutoff is not None)
        return Select(self._query, self.name, last.name, "r.*", where=where, inline=True).name

    @cached_property
    def is_dated(self) -> bool:
        """Whether some rows are not always seen."""
        steps = [self._tables.layout["steps"][place] for place in self._steps]
        if any(kind != "hangs" for _, kind, *_ in steps):
            return True
        parents = [self.links[link][0] for *_, link in steps]
        return any(self._tables[each].is_dated for each in parents if each != self.name)

    @property
    def known(self) -> str | None:
        """After when each row is seen, or null for never; None if the rows have no dates."""
        return self.staged[1] if self.is_dated and self._tables.cutoff is None else None

    def covers(self, column: str) -> bool:
        """Whether a row is never seen before this date of its own, or the row that it links to."""
        steps, parent = self._tables.layout["steps"], self.links.get(column, [None])[0]
        settled = max((i for i, step in enumerate(steps) if step[0] == parent), default=-1)
        return any(
            column in (steps[i][2] if steps[i][1] == "parents" else steps[i][2:])
            for i in self._steps
            if i > settled
        )

    def _value(self, column: str, type_name: str = "") -> str:
        """A link gives its entity's id, and a date its time or, with a cutoff, its age."""
        role, now = self.roles.get(column), self._tables.cutoff
        if column in self.links:
            return self._linked.add(self._followed(column))
        if type_name in self._tables.layout["kinds"]:
            self._require_filled(column)
        if role == "date" and now is not None:
            return self._linked.add(
                when([self._is_past(column)], cells.age(self._sql, f"r.{self._read(column)}", now))
            )
        if role == "date" and (unit := self._reading.get("ended", {}).get(column)):
            return self._linked.add(cells.period_end(self._sql, f"r.{self._read(column)}", unit))
        if role in _READERS:
            return self._read(column)
        if role == "words":
            return self._clean.add(self.small(column))
        if role == "text":
            text = self._texts.add(self._sql.composed(self._text(column), f"{self.name}.{column}"))
            return self._clean.add(f"r.{self._small.add(cells.small(self._sql, f'r.{text}'))}")
        if role != "category":
            refuse(f"{self.name}.{column} is read as {role}, which SQL cannot repeat")
        text = self._text(column)
        if (seen := self._tables.seen.get(type_name)) and seen.spellings:
            squeezed = cells.squeezed(self._sql, self.small(column))
            plain = self._small.add(cells.plain(self._sql, text, squeezed, seen.spellings))
            place = f"{self.name}.{column}"
            text = cells.respelled(self._sql, text, f"r.{plain}", *seen[:2], place)
        return self._clean.add(text)

    def identify(self, links: list[str], clock: str) -> None:
        """Its rows are examples, known by their links and their times."""
        time = f"CAST(r.{self._read(clock)} AS {self._sql.text})"
        self.id = self._linked.add(self.joined([*map(self._followed, links), time]))

    def small(self, column: str) -> str:
        return f"r.{self._texts.add(cells.small(self._sql, self._text(column)))}"

    def _form(self, column: str) -> str:
        return str(self._layout.get("forms", {}).get(column, ""))

    def _cell(self, column: str) -> str:
        return f"r.{self._sql.quote(self._layout.get('headings', {}).get(column, column))}"

    def _spelled(self, column: str, cell: str) -> str:
        text, missing = self._sql.spelled(cell), self.recipe.get("missing")
        if missing and column not in self._layout.get("exact", ()):
            return when([f"NOT {self._sql.among(text, missing)}"], text)
        return text

    def _text(self, column: str) -> str:
        return f"r.{self._cells.add(self._spelled(column, self._cell(column)))}"

    def _raw(self, column: str) -> str:
        return f"r.{self._cells.add(self._cell(column) + self._sql.exactly)}"

    def _read(self, column: str) -> str:
        role, text = self.roles[column], self._spelled(column, self._cell(column))
        typed = self._typed(role, self._cell(column))
        text = self._cells.add(when([f"NOT ({test})" for test in typed], text))
        return self._clean.add(self._as(role, column, self._raw(column), f"r.{text}"))

    def _typed(self, role: str, cell: str) -> dict[str, str]:
        return {} if role == "flag" or self.recipe.get("missing") else self._sql.typed(cell, role)

    def _as(self, role: str, column: str, cell: str, text: str) -> str:
        if self._form(column) == "other":
            refuse(
                f"{self.name}.{column} is not written as plain numbers or ISO dates",
                "Convert the column in your database, and load the data from there.",
            )
        typed = "".join(f"WHEN {a} THEN {b} " for a, b in self._typed(role, cell).items())
        read = _READERS[role](self._sql, text, self._form(column), f"{self.name}.{column}")
        return f"CASE {typed}{read}END"

    def joined(self, parts: list[str]) -> str:
        """A key of several parts, as m1/3."""
        slash, both, escaped = map(self._sql.literal, ("\\", "\\\\", "\\/"))
        each = (f"replace(replace({part}, {slash}, {both}), '/', {escaped})" for part in parts)
        return " || '/' || ".join(each) if len(parts) > 1 else parts[0]

    def require_unique(self, rows: str, column: str, reader: str) -> None:
        shared = f"SELECT {column} AS id FROM {rows} r GROUP BY {column} "
        shared += f"HAVING count(*) > 1 OR {column} IS NULL"
        message = f"{self.name} has a key that is empty or that different rows share"
        self._query.forbid(reader, shared, message)

    def _require_filled(self, column: str) -> None:
        """As `predict` refuses a column that has been lost on the way."""
        place, meanings = f"{self.name}.{column}", self._tables.reading["predicates"].values()
        filled, size = next(
            (m["cells"] for m in meanings if m["place"] == place and "cells" in m), (0, 1)
        )
        if (share := filled / size) <= 0.5:
            return
        is_read = self.roles[column] in _READERS
        count = f"count(r.{self._read(column) if is_read else self._clean.add(self._text(column))})"
        fewest = next(n for n in range(FEWEST_EMPTY, 99) if (1 - share) ** n < UNLIKELY / 10)
        lost = f"{count} = 0 AND count(*) >= {fewest}"
        if share > 0.97:
            lost += f" OR count(*) - {count} >= {4 * FEWEST_EMPTY} AND 2 * {count} <= count(*)"
        message = f"{place} is mostly empty, unlike in training; the cells that are filled"
        failure = self._sql.fail(message, f"CAST({count} AS {self._sql.text})")
        check = self._counts.add(when([f"({lost})"], failure))
        self._filled.where.append(f"r.{check} IS NULL")
        self._query.check(self._linked.name, f"SELECT nullif(r.one, 1) FROM {self._filled.name} r")

    def _distinct(
        self, columns: Sequence[str], dated: Sequence[bool], *more: str
    ) -> tuple[str, list[str]]:
        """A step of the columns' distinct values, with how they are matched, and a row's join."""
        sql, name = self._sql, f"{self.name} keys"
        raw = [
            self._clean.add(
                self._raw(each) if is_date else f"r.{self._cells.add(sql.key(self._cell(each)))}"
            )
            for each, is_date in zip(columns, dated, strict=True)
        ]
        listed = [f"r.{each}" for each in dict.fromkeys([*raw, *more])]
        step = Select(self._query, name, self._clean.name, *listed, distinct=True)
        on = [f"{THIS}.{each} = r.{each}" for each in raw]
        for test, text in (each for cell in raw for each in sql.apart(f"r.{cell}").items()):
            on.append(f"(NOT {test} OR {THIS}.{step.add(when([test], text))} = {text})")

        def then(expressions: Iterable[str]) -> list[str]:
            nonlocal step
            step = Select(self._query, name, step.name, "r.*")
            return [f"r.{step.add(each)}" for each in expressions]

        texts = then(self._spelled(c, f"r.{cell}") for c, cell in zip(columns, raw, strict=True))
        exact = (
            texts
            if not any(dated)
            else then(
                f"CAST({self._as('date', column, f'r.{cell}', text)} AS {sql.text})"
                if is_date
                else text
                for column, cell, text, is_date in zip(columns, raw, texts, dated, strict=True)
            )
        )
        parts = then(cells.squeezed(sql, each) for each in then(cells.small(sql, e) for e in exact))
        named = {"spelled": texts, "exact": exact, "look": [cells.look(sql, p) for p in parts]}
        listed = [f"{self.joined(each)} AS {title}" for title, each in named.items()]
        return Select(self._query, name, step.name, "r.*", *listed).name, on

    def _follow(self, column: str) -> str:
        """The key that a cell is, or else the only one that it respells, or else a stranger."""
        sql, query = self._sql, self._query
        type_name, pointed, has_table, parts = self.links[column]
        found, dated = "", [False] * len(parts)
        if column not in self.roles:
            refuse(f"{self.name}.{column} is part of a column that points at several tables")
        if has_table:
            parent = self._tables[type_name]
            wanted = [pointed] if pointed else parent.key
            dated = [parent.roles.get(each) == "date" for each in wanted]
        ours, on = self._keys((*parts,), (*dated,))
        ids = Select(query, f"{self.name} {column}", ours, "r.*")
        stranger = f"{sql.literal(f'{pointed}=')} || r.spelled" if pointed else "r.spelled"
        is_stated = f"NOT {cells.is_blank(sql, 'r.spelled')}"

        def forbid(value: str, tests: list[str], message: str) -> None:
            values = f"SELECT {value} AS id FROM {ids.name} r WHERE {every(tests)}"
            query.forbid(ids.name, values, f"{self.name}.{column} must {message}")

        if has_table:
            theirs, key = parent._keys((*wanted,), (*dated,), parent.id)[0], parent.id
            if pointed:
                filled = Select(query, "filled", theirs, "r.exact", where=["r.exact IS NOT NULL"])
                parent.require_unique(filled.name, "exact", ids.name)
            alike = f"SELECT look, min({key}) AS id FROM {theirs} r "
            alike += "GROUP BY look HAVING count(*) = 1"
            same = query.join(theirs, [f"{THIS}.exact = r.exact"])
            near = query.join(query.step(f"{type_name} looks", alike), [f"{THIS}.look = r.look"])
            found = f"WHEN {same}.{key} IS NOT NULL THEN {same}.{key} "
            is_dropped = self.recipe.get("drop_unmatched") or self._tables.is_closed(type_name)
            stranger = f"coalesce({near}.id, {'NULL' if is_dropped else stranger})"
            # Python would also look for a lost key under the plain forms of unusual characters.
            is_odd = sql.holds("r.exact", unusual())
            odd = query.step("odd", f"SELECT count(*) AS n FROM {theirs} r WHERE {is_odd}")
            lost = ids.add(when([f"{same}.{key} IS NULL", is_stated], "r.spelled"))
            tests = [f"r.{lost} IS NOT NULL", f"({is_odd} OR (SELECT n FROM {odd} o) > 0)"]
            cause = "since there are full-width or other unusual characters"
            forbid(f"r.{lost}", tests, f"spell each key just as {type_name} does, {cause}, unlike")
        own = ids.add(f"CASE {found}WHEN {is_stated} THEN {stranger} END")
        if (seen := self._tables.seen.get(type_name)) and seen.spellings:
            # Python may take an id for one that a rule names, depending on the other ids.
            folds = (cells.as_word(folded(each)).lstrip("0") for each in seen.spellings)
            look = sql.trimmed(
                cells.plain(sql, f"r.{own}", "r.look", seen.spellings), "0", "LEADING"
            )
            tests = [f"NOT {sql.among(f'r.{own}', seen.spellings)}"]
            tests.append(sql.among(look, (way for fold in folds for way in cells.spellings(fold))))
            forbid(f"r.{own}", tests, "spell ids as in training, not")
        return f"{query.join(ids.name, on)}.{own}"

    def _is_past(self, column: str) -> str:
        """A month or year that holds the cutoff is not."""
        time, unit = f"r.{self._read(column)}", {"year": "Y", "month": "M"}.get(self._form(column))
        return (
            f"{cells.period_end(self._sql, time, unit) if unit else time} < {self._tables.cutoff}"
        )

    @property
    def staged(self) -> tuple[Select, str]:
        return self._stage(len(self._tables.layout["steps"]))

    def _stage(self, before: int) -> tuple[Select, str]:
        """The rows as the reader had dated them before one of its steps, and the dates' column.

        With a cutoff, that column is instead 1 for a row that is hidden.
        """
        place = max((each for each in self._steps if each < before and self.is_dated), default=-1)
        if place >= 0 and place not in self._stages:
            below, column = self._stage(place)
            step = self._tables.layout["steps"][place][1:]
            rows = Select(self._query, f"{self.name} dated", below.name, "r.*")
            earlier = column and f"r.{column}"
            if self._tables.cutoff is None:
                self._stages[place] = rows, rows.add(self._known(place, earlier, *step))
            else:
                self._stages[place] = rows, rows.add(f"{earlier or 0} + {self._hidden(*step)}")
        return self._stages.get(place, (self._linked, ""))

    def _parent(self, link: str, before: int) -> tuple[str, str]:
        """The id of the row that a link points at, and its date."""
        parent = self._tables[self.links[link][0]]
        rows, column = parent._stage(before)
        alias = self._query.join(rows.name, [f"{THIS}.{parent.id} = r.{self.value(link)}"])
        return f"{alias}.{parent.id}", f"{alias}.{column}"

    def _known(self, place: int, earlier: str, kind: str, *about: Any) -> str:
        greatest = self._sql.greatest
        if kind in ("own", "never"):
            return f"r.{self.value(*about)}" if about else "CAST(NULL AS BIGINT)"
        if kind == "waits":
            theirs = self._parent(about[0], place)[1]
            return f"CASE WHEN {theirs} > {earlier} THEN {theirs} ELSE {earlier} END"
        if kind == "parents":
            parents = {link: self._parent(link, place) for link in about[0]}
            tests = [f"({row} IS NULL OR {date} IS NOT NULL)" for row, date in parents.values()]
            placed = " OR ".join(f"{parents[link][0]} IS NOT NULL" for link in about[1])
            dates = [f"coalesce({date}, {_ALWAYS})" for _, date in parents.values()]
            return when([*tests, *[f"({placed})"] * bool(placed)], greatest(dates))
        if kind != "children":
            refuse(f"the rows of {self.name} are dated in a way that it does not know")
        dates = []
        for table, link in about[0]:
            child = self._tables[table]
            rows, column = child._stage(place)
            dates.append(f"SELECT {child.value(link)} AS id, {column} AS t FROM {rows.name} r")
        firsts = f"SELECT id, min(t) AS t FROM ({' UNION ALL '.join(dates)}) r GROUP BY id"
        first = self._query.join(self._query.step("firsts", firsts), [f"{THIS}.id = r.{self.id}"])
        both = [f"{first}.t", *filter(None, [earlier])]
        return when([f"{each} IS NOT NULL" for each in both], greatest(both))

    def _hidden(self, kind: str, column: str, needs_date: bool = False) -> str:
        if kind == "hangs" and self.links[column][0] == self.name:
            refuse(f"a hidden row of {self.name} hides those that point at it, to any depth")
        if kind == "hangs" and not self._tables[self.links[column][0]].is_dated:
            return "0"
        if kind == "hangs":
            return f"coalesce({self._parent(column, len(self._tables.layout['steps']))[1]}, 0)"
        time = f"r.{self._read(column)}"
        shown = {"series": f"{time} < {self._tables.cutoff} + {cells.DAY}"}.get(kind)
        undated = f"WHEN {time} IS NULL THEN {int(needs_date)}"
        return f"CASE {undated} WHEN {every([shown or self._is_past(column)])} THEN 0 ELSE 1 END"
