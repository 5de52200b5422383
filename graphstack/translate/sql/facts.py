"""Where each predicate's facts lie: in a column of the rows of entities, or in a step of tuples."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

from graphstack.data import Predicate
from graphstack.data.spelling import as_flag
from graphstack.translate.sql import cells
from graphstack.translate.sql.query import THIS, Select, when
from graphstack.translate.sql.tables import Table, Tables, refuse

_OUTCOMES = re.compile(r"(past_)*outcomes")
_SPELLERS = {"flag": lambda text: as_flag(text) or text} | dict.fromkeys(
    ("words", "text"), cells.as_word
)


class Rows(Protocol):
    """The rows of a type of entity. See `Table`."""

    @property
    def rows(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def known(self) -> str | None: ...
    def covers(self, column: str) -> bool: ...
    def value(self, column: str, type_name: str = "") -> str: ...


class Made(NamedTuple):
    """Rows that no table holds as they are."""

    rows: str
    id: str
    known: str | None
    of: Any  # what gives each column's name

    def covers(self, column: str) -> bool:
        return False

    def value(self, column: str, type_name: str = "") -> str:
        return str(self.of(column, type_name))


class Tuples(NamedTuple):
    name: str
    columns: Sequence[str]


class Facts:
    """`made` has the types whose rows are not those of their table."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.query, self.sql = tables, tables.query, tables.query.dialect
        self.kinds: dict[str, str] = dict(tables.layout["kinds"])
        self.made: dict[str, Any] = {}
        self.late: set[str] = set()  # types that are seen later than their table's dates say
        self.outcomes: Any = None
        self.spellers: dict[str, Any] = {}  # by type, how a rule's constant is written here
        self.tuples = cache(self._tuples)

    def rows(self, type_name: str) -> Rows | None:
        if make := self.outcomes if self.is_outcome(type_name) else self.made.get(type_name):
            found: Rows = make()
            return found
        return self.tables[type_name] if type_name in self.tables.names else None

    def column(self, predicate: Predicate) -> str | None:
        """The column that holds a predicate, if it has one value at most for a row."""
        if predicate.key not in self.tables.layout["facts"] and self.is_outcome(predicate.types[0]):
            owner = predicate.types[0]
            is_label = predicate.types[1] == f"{owner}_value"
            return "" if is_label else predicate.name.removeprefix(f"{owner}_")
        if predicate.types[0] in self.made and predicate.types[0] not in self.tables.names:
            return predicate.name.removeprefix(f"{predicate.types[0]}_")  # of a question
        table, (own, *columns) = self._place(predicate)
        is_spread = columns and table.roles.get(columns[0]) in ("words", "text")
        return None if own or is_spread else columns[0]

    def is_outcome(self, type_name: str) -> bool:
        return type_name not in self.tables.layout["kinds"] and bool(_OUTCOMES.fullmatch(type_name))

    def value(self, rows: Rows, alias: str, column: str, type_name: str) -> str:
        """A link to a row that a cutoff hides is no link."""
        value = f"{alias}.{rows.value(column, type_name)}"
        if self.tables.cutoff is None or type_name not in self.tables.names:
            return value
        if not (parent := self.tables[type_name]).is_dated:
            return value
        staged, hidden = parent.staged
        joined = self.query.join(staged.name, [f"{THIS}.{parent.id} = {value}"])
        return when([f"coalesce({joined}.{hidden}, 0) = 0"], value)

    def _place(self, predicate: Predicate) -> tuple[Table, list[str]]:
        fact = self.tables.layout["facts"].get(predicate.key, {})
        if "table" not in fact or fact["types"] != list(predicate.types):
            refuse(f"it tests {predicate.key}, which is not a column or a link of your tables")
        table = self.tables[fact["table"]]
        if speller := _SPELLERS.get(table.roles.get(fact["columns"][-1], "")):
            self.spellers[predicate.types[-1]] = speller
        return table, fact["columns"]

    def is_something(self, type_name: str, alias: str, column: str) -> list[str]:
        """A row with no id of its own, and no link, is no entity."""
        table = self.rows(type_name)
        if not isinstance(table, Table) or table.key or column in table.links or not table.links:
            return []
        if (self.tables.reading["label"] or [""])[0] == type_name:
            return []
        links = (self.value(table, alias, name, link[0]) for name, link in table.links.items())
        return [f"coalesce({', '.join(links)}, NULL) IS NOT NULL"]

    def _tuples(self, predicate: Predicate) -> Tuples:
        """Each fact once, however many rows state it."""
        table, columns = self._place(predicate)
        meaning = self.tables.reading["predicates"].get(predicate.key, {})
        is_count = columns[-1] == "#" and "#" not in table.roles
        values = [
            self.value(table, "r", column, type_name) if column else f"r.{table.id}"
            for column, type_name in zip(columns[: -1 if is_count else None], predicate.types)  # noqa: B905
        ]
        names = [f"a{place}" for place in range(len(columns))]
        listed = [*values, *[self.sql.real("count(*)")] * is_count]
        found = Select(
            self.query,
            predicate.name,
            table.rows,
            *(f"{each} AS {name}" for each, name in zip(listed, names, strict=True)),
            where=[f"{each} IS NOT NULL" for each in values],
            group=values,
        ).name
        if table.roles.get(columns[-1]) in ("words", "text"):
            found = self._words(
                found, names, meaning, table.roles[columns[-1]], predicate.types[-1]
            )
        if table.recipe.get("symmetric") and columns[0] and len({*predicate.types[:2]}) == 1:
            turned = ", ".join([*names[1::-1], *names[2:]])
            both = f"SELECT {', '.join(names)} FROM {found} r UNION SELECT {turned} FROM {found} r"
            found = self.query.step(predicate.name, both)
        return Tuples(found, names)

    def _words(
        self, texts: str, names: list[str], meaning: dict[str, Any], role: str, of: str
    ) -> str:
        owners, where, word = ", ".join(names[:-1]), "word <> ''", "word"
        every = self.query.step("words", self.sql.words(owners, names[-1], f"{texts} r"))
        if role == "words" and (seen := self.tables.seen.get(of)):
            known = [cells.as_word(each) for each in seen.spellings]
            plain = cells.plain(self.sql, word, cells.squeezed(self.sql, word), known)
            every = Select(self.query, "words", every, "r.*", f"{plain} AS plain").name
            word = cells.respelled(self.sql, word, "plain", known)
        if role == "text":
            if "vocabulary" not in meaning:
                refuse("the words that it knows of a text are not recorded", "Give its --dataset.")
            where = self.sql.among("word", ["-", *cells.as_word(meaning["vocabulary"]).split()])
        kept = f"SELECT DISTINCT {owners}, {word} AS {names[-1]} FROM {every} r WHERE {where}"
        return self.query.step("words", kept)
