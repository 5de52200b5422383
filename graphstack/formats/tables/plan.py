"""How each table is to be read: what its recipe states, and what inference fills in."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from graphstack.errors import InputError, listing, unknown
from graphstack.formats.recipe_format import ARROW, Shape, TableRecipe
from graphstack.formats.tables import names
from graphstack.formats.tables.column import Column
from graphstack.formats.tables.dates import in_format
from graphstack.formats.tables.sheet import INDEX, NEW, Link, Sheet, by_name, find_name

_BY_TYPE = re.compile(r"(.+) by (.+)")


@dataclass
class Plan:
    sheet: Sheet
    spec: TableRecipe
    key: list[str] = field(default_factory=list)
    links: dict[str, Link] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)  # of columns that are not links
    reasons: dict[str, str] = field(default_factory=dict)  # why inference ignored a column
    rows: Shape = "entities"
    dated_by: str | None = None
    dated_through: list[str] = field(default_factory=list)  # the parents that date its rows
    is_timed: bool = False  # each example sees only the earlier of its rows
    ended: dict[str, str] = field(default_factory=dict)  # dates that stand for a period's end
    vocabulary: dict[str, str] = field(default_factory=dict)  # of each column of text
    has_timed_ids: bool = False  # its rows are examples, told apart by their links and times
    label: str | None = None  # the target's column, if it is in this table
    predicates: dict[str | None, str] = field(default_factory=dict)  # names from an earlier reading
    warnings: list[str] = field(default_factory=list)
    is_key_stated: bool = False  # by a recipe or by the source
    parts: dict[str, list[str]] = field(default_factory=dict)  # a link's columns before its last
    # A column that points at several tables, with its role and the columns that it became.
    divided: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    is_closed: bool = False  # a key that matches none of its rows adds no entity
    has_strangers: bool = False  # such keys did add some
    repeats: int = 0  # rows that state the same link as an earlier one
    is_counted: bool = False  # equal rows are one fact, and their number is another

    @property
    def name(self) -> str:
        return self.sheet.name

    @property
    def needs_key(self) -> bool:
        is_nested = any(column.hint == "row" for column in islice(self.sheet.columns.values(), 1))
        is_open = self.spec.key is None and self.spec.rows in (None, "entities")
        return is_open and not self.key and not is_nested and not self.is_sampled

    @property
    def is_sampled(self) -> bool:
        return bool(self.sheet.pulled and self.sheet.pulled.note)

    def undecided(self) -> list[Column]:
        taken = {*self.key, *self.links, *self.roles, self.label}
        return [column for name, column in self.sheet.columns.items() if name not in taken]

    def is_undecided(self, name: str) -> bool:
        return not (
            name in self.key or name in self.links or name in self.roles or name == self.label
        )

    def point_by_type(self, name: str, by: str, tables: list[str], plans: "Plans") -> None:
        """Divide a column of ids among the tables that the column `by` names, row by row."""
        ids, types = self.sheet.columns[name], self.sheet.column(by)
        kinds = types.without(types.blanks).respelled(lambda text: plans.called(text) or text)
        for row in np.flatnonzero((kinds.codes < 0) & ~ids.by_row(ids.blanks, True))[:1]:
            raise InputError(f"{self.sheet.place(row)} has a {name} but no {by}. Fill it in.")
        columns = {n: column for n, column in self.sheet.columns.items() if n != name}
        made, cells = [], kinds.cells()
        for table in sorted({*tables, *kinds.texts}):
            own = replace(
                ids, name=f"{name}_{table}", codes=np.where(cells == table, ids.codes, -1)
            )
            columns[own.name] = own.take(np.ones(len(cells), bool))
            self.links[own.name] = Link(table, has_table=table in plans)
            made.append(own.name)
        self.sheet = replace(self.sheet, columns=columns)
        self.divided[name] = f"{ARROW} {' | '.join(tables)} by {by}", made

    def attributes(self) -> dict[str, str]:
        """The role of each column that gives facts about values."""
        return {
            name: role
            for name in self.sheet.columns
            if (role := self.roles.get(name, "ignore")) != "ignore" and name != self.label
        }

    def take_index(self) -> None:
        """Make a DataFrame's unnamed index the key."""
        if self.sheet.index is not None:
            self.sheet = replace(
                self.sheet, columns={INDEX: self.sheet.index, **self.sheet.columns}
            )
            self.key = [INDEX]

    def ignore(self, column: str, reason: str) -> None:
        self.roles[column], self.reasons[column] = "ignore", reason

    def override(self, column: str, role: str) -> str:
        """How a user would give a column a role, for a message."""
        return f'--column "{self.name}.{column}={role}"'


class Plans(dict[str, Plan]):
    """A plan for each table, by name. Finding a table by a name takes no longer for many."""

    def named(self, column: str) -> dict[str, int]:
        """The tables that a column is named after, each with `names.names_table`."""
        if column not in self._named:
            plain, (forms, sizes) = names.squashed(column), self._forms
            parts = (plain[i : i + size] for size in sizes for i in range(len(plain) - size + 1))
            tables = sorted({table for part in parts for table in forms.get(part, ())})
            self._named[column] = {t: n for t in tables if (n := names.names_table(column, t))}
        return self._named[column]

    def called(self, text: str) -> str | None:
        """The table that a value such as `Recipe` or `blog_posts` names."""
        plain = names.squashed(re.split(r"[\\:.]", text)[-1])  # less a class's module
        tables = self._forms[0].get(plain, ())
        whole = [table for table in tables if (plain, True) in names.singulars(table)]
        return find_name(text, self) or (whole[0] if len(whole) == 1 else None)

    @cached_property
    def mentioned(self) -> set[str]:
        """The tables that a column of another is named after."""
        columns = ((plan.name, name) for plan in self.values() for name in plan.sheet.columns)
        return {
            t for own, name in columns for t, n in self.named(name).items() if n == 3 and t != own
        }

    @cached_property
    def _named(self) -> dict[str, dict[str, int]]:
        return {}

    @cached_property
    def _forms(self) -> tuple[dict[str, list[str]], set[int]]:
        forms = defaultdict(list)
        for table in self:
            for form in {form for form, _ in names.singulars(table)}:
                forms[form].append(table)
        return forms, set(map(len, forms))


def stated_plans(sheets: Mapping[str, Sheet], specs: Mapping[str, TableRecipe]) -> Plans:
    """A plan for each table, holding only what the recipe says."""
    plans = Plans()
    for name in sorted(sheets):
        spec = specs.get(name) or TableRecipe()
        plans[name] = Plan(_selected(sheets[name], spec), spec)
    for plan in plans.values():
        if plan.spec.key == [INDEX] and not find_name(INDEX, plan.sheet.columns):
            plan.take_index()
        plan.key = [plan.sheet.column(name).name for name in plan.spec.key or ()]
        plan.is_key_stated = bool(plan.key)
        for name, parts in plan.spec.parts.items():
            if found := find_name(name, plan.sheet.columns):
                plan.parts[found] = [plan.sheet.column(part).name for part in parts]
        for name, role in _stated_roles(plan).items():
            place = role.removeprefix(ARROW).removeprefix(" ")
            typed = None if place == role or place in plans else _BY_TYPE.fullmatch(place)
            if typed and not place.startswith(NEW):
                tables = [find_name(t.strip(), plans) or t.strip() for t in typed[1].split("|")]
                plan.point_by_type(name, typed[2].strip(), tables, plans)
            elif role.startswith(ARROW):
                plan.links[name] = _parse_link(place, plans)
            else:
                plan.roles[name] = role
    return plans


def linked_tables(plans: Plans) -> set[str]:
    """The tables that some column points at."""
    return {link.table for plan in plans.values() for link in plan.links.values() if link.has_table}


def key_columns(plan: Plan, column: str, link: Link, plans: Plans) -> list[str] | None:
    """The columns that together point at a row; for a key of several parts, `column` is the last.

    Each other part is the column of the same name, or the only one that points where it does.
    """
    if link.column is not None or not link.has_table:
        return [column]
    parent, scope = plans[link.table], []
    if len(plan.parts.get(column, ())) == len(parent.key) - 1 > 0:
        return [*plan.parts[column], column]
    for part in parent.key[:-1]:
        alike = [name for name, each in plan.links.items() if each == parent.links.get(part)]
        found = find_name(part, plan.sheet.columns) or (alike[0] if len(alike) == 1 else None)
        if found is None:
            return None
        scope.append(found)
    return [*scope, column]


def outer_links(plan: Plan, plans: Plans) -> list[str]:
    """The linking columns, less those that are only part of another's key.

    They are in the recipe's order if it lists them all, else in the table's, but with an edge's
    start before its end.
    """
    parts = {
        part
        for name, link in plan.links.items()
        for part in (key_columns(plan, name, link, plans) or [])[:-1]
    }
    order = plan.sheet.columns if len(plan.links) > 1 else plan.links
    links = [name for name in order if name in plan.links and name not in parts]
    if len(links) < 2:
        return links
    if len(links) == 2 and names.are_reversed(*links):
        links.reverse()
    stated = [find_name(name, links) for name in plan.spec.columns]
    return [name for name in stated if name] if set(links) <= set(stated) else links


def split_column(wanted: str, sheets: Mapping[str, Sheet]) -> tuple[str, str] | None:
    """The table and column that `table.column` or `column` names. Either may hold a dot."""
    for dot in (i for i, character in enumerate(wanted) if character == "."):
        table = find_name(wanted[:dot], sheets)
        if table is not None and (column := find_name(wanted[dot + 1 :], sheets[table].columns)):
            return table, column
    start, _, rest = wanted.partition(".")  # a file that holds several tables stands for them all
    within = {
        n: s
        for n, s in sheets.items()
        if Path(s.file or s.source or "").name.split(".")[0] == start
    }
    if rest and within and (place := split_column(rest, within)):
        return place
    found = [
        (table, column)
        for table, sheet in sheets.items()
        if (column := find_name(wanted, sheet.columns))
    ]
    if len(found) > 1:
        choices = listing(f"{table}.{column}" for table, column in found)
        raise InputError(f"Several tables have a column {wanted!r}. Name one of: {choices}.")
    return found[0] if found else None


def unknown_column(kind: str, wanted: str, sheets: Mapping[str, Sheet]) -> InputError:
    known = [f"{table}.{column}" for table, sheet in sheets.items() for column in sheet.columns]
    bare = {
        column: f"{table}.{column}" for table, sheet in sheets.items() for column in sheet.columns
    }
    if "." not in wanted and (near := get_close_matches(wanted, bare, n=1)):
        return InputError(f"Unknown {kind} {wanted!r}. Did you mean {bare[near[0]]!r}?")
    return unknown(kind, wanted, known)


def _selected(sheet: Sheet, spec: TableRecipe) -> Sheet:
    """The sheet with the recipe's names and missing values, and the rows that it keeps."""
    renamed = {find_name(old, sheet.columns): new for old, new in spec.rename.items()}
    columns = [
        replace(column, name=renamed[name]) if name in renamed else column
        for name, column in sheet.columns.items()
    ]
    if spec.missing:
        identifying = {name.casefold() for name in spec.key or ()}
        identifying |= {name.casefold() for name, role in spec.columns.items() if ARROW in role}
        columns = [
            column
            if column.name.casefold() in identifying
            else column.without(np.isin(column.texts, spec.missing))
            for column in columns
        ]
    sheet = replace(sheet, columns=by_name(sheet.name, columns))
    for name, format in spec.formats.items():
        if found := find_name(name, sheet.columns):
            dates = in_format(sheet, sheet.columns[found], format)
            sheet = replace(sheet, columns={**sheet.columns, found: dates})
    for name, values in spec.keep.items():
        wanted = [value.casefold() for value in values]
        sheet = sheet.take(np.isin(sheet.column(name).respelled(str.casefold).cells(), wanted))
    if spec.one_row_per:
        sheet = sheet.take(~sheet.repeats(sheet.column(name).name for name in spec.one_row_per))
    return sheet


def _stated_roles(plan: Plan) -> dict[str, str]:
    """A column's own entry wins, and then the first pattern that fits it."""
    exact, patterns = {}, {}
    for name, role in plan.spec.columns.items():
        if found := find_name(name, plan.sheet.columns):
            exact[found] = role
        elif "*" in name:
            patterns[name.casefold()] = role
        elif role != "ignore":
            raise unknown(f"column of {plan.name}", name, plan.sheet.columns)
    for name in plan.sheet.columns.keys() - {*exact, *plan.key}:
        fitting = (role for glob, role in patterns.items() if fnmatchcase(name.casefold(), glob))
        if found := next(fitting, None):
            exact[name] = found
    return {name: exact[name] for name in plan.sheet.columns if name in exact}


def _parse_link(place: str, plans: Plans) -> Link:
    if table := find_name(place, plans):
        return Link(table)
    place = place.strip()
    if place.startswith(NEW):
        name = place.removeprefix(NEW).strip()
        return Link(name, has_table=name in plans)
    if "." in place and (found := split_column(place, {n: p.sheet for n, p in plans.items()})):
        return Link(*found)
    raise InputError(
        f"{unknown('table', place, plans)} For entities that have no table, write "
        f'"{ARROW} {NEW}{place}".'
    )
