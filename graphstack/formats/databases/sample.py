"""Pulling from a database only the rows that a sample of its examples can reach.

The roots and all rows that hang on them are the core. Other tables are pulled as far as the core
leads into them. A row of the core's tables that is merely pointed at stays outside the sample, and
serves only to date others. Last, each link is checked in both directions for rows that it loses.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np

from graphstack.data.questions import is_question
from graphstack.errors import InputError, listing
from graphstack.formats.databases.pilot import pilot, with_roles
from graphstack.formats.databases.roots import Names, Roots, Way, choose_roots, ways_of
from graphstack.formats.databases.schema import Database, Stored, as_sheets, by_column, whole
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables.column import Mask
from graphstack.formats.tables.dating import above
from graphstack.formats.tables.plan import Plans
from graphstack.formats.tables.reader import Overrides, linked_plans
from graphstack.formats.tables.roles import is_dates
from graphstack.formats.tables.sheet import Pulled, Sheet
from graphstack.formats.tables.typed import from_columns

SMALL = 100_000  # rows of a table outside the core that is pulled whole
MOST_BESIDE = 2_000_000  # rows that are pulled only because they hang on such tables
MOST_STEPS = 8  # from parent to parent

Keys = set[Names]
Wanted = dict[Names, Keys]  # the rows that have one of these values in one of these columns

_log = logging.getLogger("graphstack")


def draw(database: Database, recipe: Recipe, overrides: Overrides) -> dict[str, Sheet]:
    """The sheets of `recipe.sample` examples, each with a note of how it was pulled."""
    counts = {name: database.count(name) for name in database.places}
    sheets = pilot(database, counts)
    plans, recipe = linked_plans(sheets, recipe, overrides)
    ways = ways_of(plans)
    _refuse_unfit(plans, ways, sheets, counts)
    roots = choose_roots(plans, ways, recipe, database, counts)
    if roots.size >= roots.among:
        _log.info("There are only %s %s, so all are read.", f"{roots.among:,}", roots.type)
        return {name: replace(each, pulled=Pulled()) for name, each in whole(database).items()}
    _log.info(
        "Pulling the rows of %s of the %s %s", f"{roots.size:,}", f"{roots.among:,}", roots.type
    )
    pull = _Pull(database, plans, ways, counts, roots)
    if is_question(recipe.target):
        pull.ends()
    pull.beside()
    return pull.sheets()


def _refuse_unfit(
    plans: Plans, ways: list[Way], sheets: Mapping[str, Sheet], counts: Mapping[str, int]
) -> None:
    """Where a row's meaning rests on others, or a link cannot be put as SQL."""
    unfit = [
        f"{plan.name}, which is read in parts or with one_row_per"
        for plan in plans.values()
        if plan.spec.one_row_per or len(plan.sheet) > len(sheets.get(plan.name, ()))
    ]
    for way in ways:
        ends = [(way.child, way.own), *[(way.parent, way.referred)] * (way.parent in plans)]
        for table, columns in ends:
            found = [sheets[table].columns.get(name) for name in columns if table in counts]
            if (
                not found
                or not all(found)
                or any("\\x" in t for c in found if c for t in c.head(8))
            ):
                unfit.append(f"the link {way.child}.{way.link}, which is not between plain columns")
    if unfit:
        raise InputError(
            f"--sample cannot follow {listing(dict.fromkeys(unfit))}. Give it as a view that a "
            'recipe names, or leave it out with --column "TABLE.COLUMN=ignore".'
        )


class _Pull:
    """Pulls the core when made."""

    def __init__(
        self,
        database: Database,
        plans: Plans,
        ways: list[Way],
        counts: Mapping[str, int],
        roots: Roots,
    ) -> None:
        self._database, self._plans, self._ways = database, plans, ways
        self._counts, self._roots = counts, roots
        self._wanted: dict[str, Wanted] = defaultdict(dict)
        self._whole: set[str] = set()
        self._stored: dict[str, Stored] = {}
        self._keys: dict[tuple[str, Names], tuple[list[Names], np.ndarray]] = {}
        rows = database.lowest(roots.table, roots.columns, roots.size, roots.table == roots.type)
        self._picked = {
            *_distinct(_sheet(Stored(by_column(roots.columns, rows), (), ())), roots.columns)[0]
        }
        self._core: dict[str, Wanted] = {roots.type: {roots.key: self._picked}}
        self._want(roots.type, self._core[roots.type])
        hanging = [way for way in ways if self._hangs(way)]
        parents = {name: {w.parent for w in hanging if w.child == name} for name in sorted(counts)}
        for name in TopologicalSorter(parents).static_order():
            if down := [w for w in hanging if w.child == name and w.parent in self._core]:
                self._core[name] = {way.own: self._ids(way) for way in down}
                self._want(name, self._core[name])

    def ends(self) -> None:
        """The database's first and last rows, which set the dates at which a question is asked."""
        for name in [each for each in self._core if each != self._roots.type]:
            columns, wanted = next(iter(self._core[name])), set()
            for date in filter(is_dates, self._plans[name].sheet.columns.values()):
                for clause in self._database.extremes(name, date.name):
                    wanted.update(
                        _distinct(_sheet(self._database.stored(name, clause)), columns)[0]
                    )
            self._want(name, {columns: {each for each in wanted if all(each)}})

    def beside(self) -> None:
        """The other tables: small ones, rows that are pointed at, and what hangs on those."""
        others = [name for name in self._counts if name not in self._core]
        for name in others:
            if self._counts[name] <= SMALL and name in self._plans:
                self._whole.add(name)
                self._stored[name] = self._database.stored(name, "")
        self._climb()
        room = MOST_BESIDE
        for way in sorted(self._ways, key=lambda way: len(above(way.child, self._plans))):
            if way.child in others and way.child not in self._whole and (ids := self._ids(way)):
                count = self._database.count(way.child, self._where(way.child, {way.own: ids}))
                if count <= room:
                    room -= count
                    self._want(way.child, {way.own: ids})
        self._climb()

    def sheets(self) -> dict[str, Sheet]:
        for name in self._counts:
            if name not in self._stored:
                self._stored[name] = self._database.stored(
                    name, f"LIMIT {SMALL * (name not in self._plans)}"
                )
        for way in self._ways:
            self._refuse_respelled(way)
        sheets = as_sheets(self._database.source, self._stored, self._database.unread)
        roots = self._roots
        note = f"{len(self._picked):,} of the {roots.among:,} {roots.type}"
        for name, sheet in sheets.items():
            pulled = Pulled(note, {roots.type, *(way.parent for way in self._ways)})
            if name in self._counts and (plan := self._plans.get(name)) is not None:
                ways, inside = [way for way in self._ways if way.child == name], self._inside(name)
                sheet = with_roles(self._database, sheet, plan.label)
                pulled = pulled._replace(
                    key=plan.key,
                    links=plan.links,
                    parts=plan.parts,
                    outside=~inside,
                    lost={way.link: inside & self._lost(way) for way in ways},
                    downward={way.link for way in ways if self._has_all_children(way)},
                )
            sheets[name] = replace(sheet, pulled=pulled)
        return sheets

    def _hangs(self, way: Way) -> bool:
        """In a circle of links, only a longer table hangs on a shorter one."""
        if way.parent not in self._plans or way.child not in above(way.parent, self._plans):
            return True
        return self._counts[way.child] > self._counts[way.parent]

    def _climb(self) -> None:
        ways = [w for w in self._ways if w.parent != w.child or w.parent not in self._core]
        for _ in range(MOST_STEPS):
            wanted: dict[str, Wanted] = defaultdict(lambda: defaultdict(set))
            for way in ways:
                if way.parent in self._counts and way.parent not in self._whole:
                    new = self._values(way.child, way.own) - self._values(way.parent, way.referred)
                    wanted[way.parent][way.referred] |= new
            if not [name for name, each in wanted.items() if self._want(name, each)]:
                return

    def _want(self, name: str, more: Wanted) -> bool:
        """Pull the table again if that asks for further rows."""
        wanted = self._wanted[name]
        new = {
            columns: keys
            for columns, keys in more.items()
            if not keys <= wanted.get(columns, set())
        }
        if not new or name not in self._counts:
            return False
        wanted |= {columns: keys | wanted.get(columns, set()) for columns, keys in new.items()}
        clause = f"{self._where(name, wanted)} {self._database.order(name)}"
        self._stored[name] = self._database.stored(name, clause)
        self._keys = {place: each for place, each in self._keys.items() if place[0] != name}
        return True

    def _where(self, name: str, wanted: Wanted) -> str:
        """The parts of a key are asked for one by one, which may bring some rows too many."""
        tests = (
            " AND ".join(
                self._database.among(name, column, sorted({key[place] for key in keys}))
                for place, column in enumerate(columns)
            )
            for columns, keys in wanted.items()
        )
        return f"WHERE {' OR '.join(tests)}"

    def _keys_of(self, name: str, columns: Names) -> tuple[list[Names], np.ndarray]:
        if name not in self._stored:
            return [], np.empty(0, int)
        if (name, columns) not in self._keys:
            self._keys[name, columns] = _distinct(_sheet(self._stored[name], columns), columns)
        return self._keys[name, columns]

    def _values(self, name: str, columns: Names, *, inside: bool = False) -> Keys:
        keys, codes = self._keys_of(name, columns)
        used = np.unique(codes[self._inside(name)] if inside else codes)
        return {keys[code] for code in used.tolist() if all(keys[code])}

    def _having(self, name: str, columns: Names, wanted: Keys) -> Mask:
        keys, codes = self._keys_of(name, columns)
        return np.array([key in wanted for key in keys], bool)[codes]

    def _inside(self, name: str) -> Mask:
        if name not in self._core:
            return np.ones(len(self._stored[name].cells[0][1]) if name in self._stored else 0, bool)
        return np.any([self._having(name, *each) for each in self._core[name].items()], axis=0)

    def _ids(self, way: Way) -> Keys:
        """The parent's entities in the sample, with those that have no row."""
        ids = self._values(way.parent, way.referred, inside=True)
        if way.parent in self._core:
            return ids | (self._picked if way[3:] == self._roots[:2] else set())
        alike = (each for each in self._ways if each[3:] == way[3:])
        return ids.union(*(self._values(each.child, each.own, inside=True) for each in alike))

    def _lost(self, way: Way) -> Mask:
        """The rows whose parent, if they have one, is not in the sample."""
        values = self._values(way.child, way.own)
        if way.parent in self._core:
            values -= self._ids(way)
        elif way.parent in self._counts and way.parent not in self._whole:
            values -= self._values(way.parent, way.referred)
            values -= self._wanted[way.parent].get(way.referred, set())
        else:
            values = set()
        return self._having(way.child, way.own, values)

    def _has_all_children(self, way: Way) -> bool:
        wanted = self._core.get(way.child) or self._wanted[way.child]
        return way.child in self._whole or (way.own in wanted and self._ids(way) <= wanted[way.own])

    def _refuse_respelled(self, way: Way) -> None:
        """Reading a whole table matches c1 to C1, and a database does not."""
        if way.parent not in self._counts or {way.child, way.parent} <= self._whole:
            return
        if way.parent in self._whole and way.own not in self._wanted[way.child]:
            return
        for ours, theirs in zip(way.own, way.referred, strict=True):
            ends = (way.child, ours), (way.parent, theirs)
            texts = [self._plans[t].sheet.columns[c].is_text for t, c in ends]
            if any(texts) and self._database.respells(*ends, texts):
                raise InputError(
                    f"{way.child}.{ours} spells some keys of {way.parent} with other capitals, "
                    "spaces or zeros, so --sample would miss rows. Spell the ids alike, in a view "
                    "if need be."
                )


def _sheet(stored: Stored, columns: Names | None = None) -> Sheet:
    cells = [
        (name, each)
        for name, (_, each) in zip(stored.headings, stored.cells, strict=True)
        if name in (columns or [name])
    ]
    return from_columns("", cells, np.arange(len(cells[0][1])))[""]


def _distinct(sheet: Sheet, columns: Names) -> tuple[list[Names], np.ndarray]:
    """The values that these columns have together, as text, and each row's place among them."""
    _, first, codes = np.unique(sheet.groups(columns), return_index=True, return_inverse=True)
    parts = (sheet.columns[name].without(sheet.columns[name].blanks) for name in columns)
    return list(zip(*(each.take(first).cells() for each in parts), strict=True)), codes
