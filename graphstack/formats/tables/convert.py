"""Planned tables become facts, modes and labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from graphstack.data import Dataset, DatasetBuilder, Mode, Predicate
from graphstack.data.builder import Coded
from graphstack.data.dates import with_dates
from graphstack.data.examples import timed_ids
from graphstack.data.origins import Origin
from graphstack.data.reading import Meaning
from graphstack.data.rows import row_keys
from graphstack.data.schema import SPLITS, Kind, TargetKind
from graphstack.data.spelling import YES
from graphstack.data.times import Seconds, read_duration
from graphstack.data.timing import Timing
from graphstack.errors import InputError
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables import sampled, values
from graphstack.formats.tables.as_of import Timeline
from graphstack.formats.tables.clocks import Clocks
from graphstack.formats.tables.column import TEXT, Codes, Column, Mask, stacked
from graphstack.formats.tables.dating import Place, is_label_table
from graphstack.formats.tables.joins import Join, follow, row_ids
from graphstack.formats.tables.numbers import read_numbers
from graphstack.formats.tables.plan import Plan, Plans, outer_links
from graphstack.formats.tables.vectors import read_vectors
from graphstack.formats.tables.vocabularies import settle_vocabularies

MAX_CLASSES = 1000

COUNT = "#"  # in place of a column's name, for how many rows state each link

Argument = tuple[str, Coded]  # a type, and each row's constant, with the code -1 for none


class Conversion:
    """Reads dates and follows links when made; `facts_and_labels` does the rest."""

    def __init__(self, plans: Plans, recipe: Recipe) -> None:
        self._plans, self._recipe = plans, recipe
        joins = {
            (plan.name, name): follow(plan, name, plans)
            for plan in plans.values()
            for name, link in plan.links.items()
            if link.has_table
        }
        parents = {place: each.rows for place, each in joins.items()}
        self.timeline = (Clocks if recipe.horizon else Timeline)(plans, recipe, parents)
        self.hidden = self.timeline.hidden
        unseen = {name: self.hidden[name] | sampled.outside(plan) for name, plan in plans.items()}
        settle_vocabularies(plans, unseen, getattr(self.timeline, "known", {}))
        self._ids, self._links = _entities(plans, joins, unseen)
        if isinstance(self.timeline, Clocks) and self.timeline.subjects:
            self._ids[self.timeline.place[0]] = self._example_ids(self.timeline)
        self.pairs = {name: _joined_by(plan, plans) for name, plan in plans.items()}
        self._bare = _bare_types(plans)
        self.names = _predicate_names(plans, self.timeline.has_cutoff)
        self._types = {*plans, *(link.table for p in plans.values() for link in p.links.values())}
        self._kinds: dict[str, Kind] = {}
        self.meanings: dict[str, Meaning] = {}
        self._modes: list[Mode] = []
        self._entities: dict[str, Coded] = {}  # the rows that became entities
        self._builder = DatasetBuilder(recipe.name or "tables")

    def facts_and_labels(self) -> Dataset:
        for plan in self._plans.values():
            links = {name: self._links[plan.name, name] for name in plan.links}
            outer = [links[name] for name in outer_links(plan, self._plans)]
            if plan.rows == "tuples" and plan.label is None:
                self._add_tuples(plan, links)
                continue
            subject = self._add_entities(plan, links) if plan.rows == "entities" else outer
            if pair := _joined_by(plan, self._plans):
                self._add(plan, None, [links[name] for name in pair])
            if plan.is_counted:
                self._add_counts(plan, outer)
            if plan.rows == "weights":
                self._add_weights(plan, subject)
                continue
            for name, role in plan.attributes().items():
                self._add_attribute(plan, name, role, subject)
            if plan.label is not None:
                self._add_labels(plan, plan.label, subject)
        data = self._builder.build(modes=self._modes)
        data = with_dates(data, self.timeline.columns(self.names), self._recipe.as_of)
        if isinstance(self.timeline, Clocks) and self.timeline.examples:
            return self._timed(data, self.timeline, self.timeline.examples)
        return data

    def _example_ids(self, clocks: Clocks) -> Coded:
        """Such as 17/2024-01-31, so that an example has the same id in next month's tables."""
        links = [self._links[clocks.place[0], name][1] for name in clocks.subjects]
        kept = np.all([each.codes >= 0 for each in links], axis=0)
        subjects = [each.values.take(each.codes[kept]).cast(TEXT).to_pylist() for each in links]
        ids = np.full(len(kept), "", object)
        ids[kept] = timed_ids(subjects, clocks.at[kept])
        return _coded(Column.of("", ids))

    def timing(self, data: Dataset, examples: str, at: Seconds) -> Timing:
        clocks, recipe = self.timeline, self._recipe
        assert isinstance(clocks, Clocks)
        return Timing(
            examples,
            read_duration(recipe.horizon, "horizon"),
            at,
            {n: self._times(data, n, each) for n, each in clocks.known.items() if n != examples},
            dated_by={
                name: f"{self.names[name, plan.dated_by]}/2"
                for name, plan in self._plans.items()
                if plan.dated_by
            },
            grain=clocks.grain,
            active=None if recipe.active is None else read_duration(recipe.active, "active"),
        )

    def ends(self, table: str) -> Seconds | None:
        """The dates of the rows outside a sample, among them the database's first and last."""
        assert isinstance(self.timeline, Clocks)
        known = self.timeline.known.get(table)
        return None if known is None else known[sampled.outside(self._plans[table])]

    def listed(self, data: Dataset, type_name: str) -> Mask:
        """Which entities have a row of their own, and are not merely mentioned."""
        if type_name not in self._entities:
            return np.zeros(len(data.domains[type_name]), bool)
        return self._times(data, type_name, np.zeros(len(self._plans[type_name].sheet))) == 0

    def _times(self, data: Dataset, type_name: str, seconds: Seconds) -> Seconds:
        return self._builder.times(data, type_name, self._entities[type_name], seconds)

    def _timed(self, data: Dataset, clocks: Clocks, examples: Plan) -> Dataset:
        timing = replace(
            self.timing(data, examples.name, self._times(data, examples.name, clocks.at)),
            is_label_table=is_label_table(examples, self._plans),
            subjects=tuple(examples.links[name].table for name in clocks.subjects),
        )
        return replace(data, timing=timing)

    def _add_entities(self, plan: Plan, links: dict[str, Argument]) -> list[Argument]:
        ids = self._ids[plan.name]
        if links and not plan.key and not plan.label:
            # A row with no id of its own, and no link left, is about nothing.
            is_linked = np.any([cells.codes >= 0 for _, cells in links.values()], axis=0)
            ids = ids if is_linked.all() else Coded(ids.values, np.where(is_linked, ids.codes, -1))
        self._entities[plan.name] = ids
        self._builder.add_entities(plan.name, _complete([(plan.name, ids)])[0])
        for name, other in links.items():
            self._add(plan, name, [(plan.name, ids), other], one_way=True)
        return [(plan.name, ids)]

    def _add_attribute(self, plan: Plan, name: str, role: str, subject: list[Argument]) -> None:
        predicate = self.names[plan.name, name]
        if role in ("list", "words", "text"):
            known = plan.vocabulary.get(name, "")
            rows, items = values.spread_items(plan.sheet.columns[name], role, known)
            subject = [(type_name, _at(ids, rows)) for type_name, ids in subject]
            cells = _coded(items)
        else:
            cells = self._cells(plan, name)
        self._add(plan, name, [*subject, (self._value_type(predicate, role), cells)])

    def _add_counts(self, plan: Plan, ends: list[Argument]) -> None:
        rows = np.column_stack([cells.codes + 1 for _, cells in ends]).astype(np.int32)
        _, links, counts = np.unique(row_keys(rows), return_inverse=True, return_counts=True)
        type_name = self._value_type(self.names[plan.name, COUNT], "number")
        self._add(plan, COUNT, [*ends, (type_name, Coded(pa.array(counts.astype(float)), links))])

    def _add_weights(self, plan: Plan, subject: list[Argument]) -> None:
        by_role = {role: name for name, role in plan.attributes().items()}
        weighted = [
            (self._value_type(self.names[plan.name, name], role), self._cells(plan, name))
            for role in ("category", "number")
            for name in [by_role[role]]
        ]
        self._add(plan, None, [*subject, *weighted])

    def _add_tuples(self, plan: Plan, links: dict[str, Argument]) -> None:
        roles = plan.attributes()
        arguments = [
            links.get(name) or (self._value_type(name, roles[name]), self._cells(plan, name))
            for name in plan.sheet.columns
            if name in links or name in roles
        ]
        self._add(plan, None, arguments)

    def _cells(self, plan: Plan, name: str) -> Coded:
        column, role = plan.sheet.columns[name], plan.roles[name]
        if role == "number":
            return Coded(*read_numbers(plan.sheet, column, self._recipe.decimal))
        if role == "date":
            numbers = self.timeline.numbers(plan, name)
            of_values = np.zeros(column.size + 1)
            of_values[column.codes] = np.nan_to_num(numbers)
            return Coded(pa.array(of_values), np.where(np.isnan(numbers), -1, column.codes))
        if role == "embedding":
            return _coded(read_vectors(plan.sheet, column))
        return _coded(values.read_flags(plan.sheet, column) if role == "flag" else column)

    def _value_type(self, name: str, role: str) -> str:
        while name in self._types:
            name += "_value"
        self._types.add(name)
        self._kinds[name] = "number" if role in ("number", "date") else "category"
        self._builder.declare_type(name, self._kinds[name])
        return name

    def _add(
        self, plan: Plan, column: str | None, arguments: list[Argument], *, one_way: bool = False
    ) -> None:
        """The facts of a column or, with none, of the table's rows."""
        name, types = self.names[plan.name, column], tuple(each for each, _ in arguments)
        self._builder.declare_origin(Predicate(name, types).key, self._origin(plan, column))
        columns = _complete(arguments)
        self._builder.add_facts(Predicate(name, types), columns)
        symmetric = plan.spec.symmetric and not one_way and types[1:2] == types[:1]
        self.meanings[Predicate(name, types).key] = self._meaning(plan, column, symmetric)
        if symmetric:
            self._builder.add_facts(Predicate(name, types), [*columns[1::-1], *columns[2:]])
        if plan.roles.get(column or "") != "embedding":
            ends = self._ends(plan, column)
            self._modes += [m for m in self._modes_of(name, types) if sampled.allows(plan, ends, m)]

    def _ends(self, plan: Plan, column: str | None) -> Sequence[str | None]:
        """The link that gives each of a predicate's first arguments, if one does."""
        if plan.rows == "tuples" and plan.label is None:
            given = [n for n in plan.sheet.columns if n in plan.links or n in plan.attributes()]
            return [name if name in plan.links else None for name in given]
        if plan.rows != "entities":
            return outer_links(plan, self._plans)
        if column is None:
            return self.pairs[plan.name]
        return [None, column] if column in plan.links else []

    def _meaning(self, plan: Plan, column: str | None, symmetric: bool = False) -> Meaning:
        role = plan.roles.get(column or "", "")
        if column is None and plan.rows == "tuples":
            ids = [each for each in plan.sheet.columns if each in plan.links]
        elif column is None:
            ids = _joined_by(plan, self._plans) or outer_links(plan, self._plans)
        elif plan.rows == "entities":
            ids = list(plan.key) if column == plan.label and len(plan.key) == 1 else []
        else:
            ids = outer_links(plan, self._plans)
        return Meaning(
            place=f"{plan.name}.{column}" if column else plan.name,
            role="age" if role == "date" and self.timeline.has_cutoff else role,
            ids=ids if len(ids) > 1 or (column and column == plan.label) else (),
            symmetric=symmetric,
            written=values.written_flags(plan.sheet.columns[column or ""])
            if role == "flag"
            else {},
            missing=plan.spec.missing,
            vocabulary=plan.vocabulary.get(column or "", ""),
        )

    def _origin(self, plan: Plan, column: str | None) -> Origin:
        if column is None:
            return Origin("stated" if plan.rows == "tuples" else "table", plan.name)
        pair = self.pairs[plan.name]
        needs = [f"{self.names[plan.name, None]}/{len(pair)}"] if pair else ()
        return Origin("link" if column in plan.links else "column", plan.name, column, needs)

    def _modes_of(self, name: str, types: Sequence[str]) -> Iterator[Mode]:
        """From each entity to the rest; one that has nothing but an id may also be named."""
        marks = ["#" if self._kinds.get(each) == "category" else "-" for each in types]
        entities = [place for place, each in enumerate(types) if each not in self._kinds]
        for place in entities:
            inward = [*marks[:place], "+", *marks[place + 1 :]]
            yield Mode(name, tuple(inward))
            for other in entities:
                if types[other] != types[place] and self._bare.get(types[other], True):
                    yield Mode(name, (*inward[:other], "#", *inward[other + 1 :]))

    def _add_labels(self, plan: Plan, name: str, subject: list[Argument]) -> None:
        role, cells = plan.roles[name], self._cells(plan, name)
        known = np.all([ids.codes >= 0 for _, ids in subject], axis=0)
        labelled = known & (cells.codes >= 0)
        given = (
            cells.values
            if role == "number"
            else Column("", cells.codes, cells.values).as_text().values
        )
        labels = given.to_numpy(zero_copy_only=False)
        kind: TargetKind = "classes"
        if role == "flag":
            kind, labels = "binary", labels == YES
        elif role == "number":
            kind = "number"
        elif role != "category" or len(labels) > MAX_CLASSES:
            raise InputError(
                f"{plan.name}.{name} cannot be the target: that must hold yes or no, numbers, or "
                f"up to {MAX_CLASSES:,} classes. Choose another column."
            )
        target = Predicate(self.names[plan.name, name], tuple(each for each, _ in subject))
        self._builder.declare_origin(target.key, self._origin(plan, name))
        self.meanings[target.key] = self._meaning(plan, name)
        for split, rows in _splits(plan, labelled).items():
            ids = [_at(each, rows) for _, each in subject]
            self._builder.add_labels(target, kind, ids, labels[cells.codes[rows]], split=split)
        self._builder.add_unlabelled(target, [_at(each, known & ~labelled) for _, each in subject])


def _entities(
    plans: Plans, joins: Mapping[Place, Join], hidden: Mapping[str, Mask]
) -> tuple[dict[str, Coded], dict[Place, Argument]]:
    """The entity that each row is, and the one that each link points at.

    A type's ids are those of its table's rows, and any others that links mention.
    """
    mentions: dict[str, dict[Place | None, Column]] = defaultdict(dict)
    for plan in plans.values():
        if plan.rows == "entities":
            mentions[plan.name][None] = row_ids(plan)
        for name, link in plan.links.items():
            column = sampled.within(plan, name, plan.sheet.columns[name])
            ids = (
                joins[plan.name, name].strangers
                if link.has_table
                else column.without(column.blanks)
            )
            mentions[link.table][plan.name, name] = ids
    own, links = {}, {}
    for type_name, columns in mentions.items():
        parts = [each for each in columns.values() if len(each.codes)] or [*columns.values()][:1]
        every = stacked(parts) if len(parts) > 1 else parts[0]
        constants = _coded(every).values
        ends = np.cumsum([len(each.codes) for each in columns.values()])
        codes = dict(zip(columns, np.split(every.codes, ends[:-1]), strict=True))
        if None in codes:
            own[type_name] = Coded(constants, _unless(hidden[type_name], codes.pop(None)))
        for place, found in codes.items():
            assert place is not None
            if place in joins:
                rows = joins[place].rows
                linked = np.append(own[type_name].codes, -1)[rows]
                found = np.where(rows < 0, found, linked) if len(found) else linked
            links[place] = type_name, Coded(constants, _unless(hidden[place[0]], found))
    return own, links


def _bare_types(plans: Plans) -> dict[str, bool]:
    """For each table, whether its entities have nothing but an id."""
    bare = {name: not (p.links or p.attributes() or p.label) for name, p in plans.items()}
    for plan in plans.values():
        if plan.rows == "facts" and len(plan.links) == 1 and (plan.attributes() or plan.label):
            bare |= {link.table: False for link in plan.links.values()}
    return bare


def _coded(column: Column) -> Coded:
    """Constants are texts, or integers that stand for their digits."""
    is_integers = column.integers is not None
    return Coded(
        pa.array(column.integers) if is_integers else column.as_text().values, column.codes
    )


def _at(cells: Coded, rows: Mask | Codes) -> Coded:
    return Coded(cells.values, cells.codes[rows])


def _unless(hidden: Mask, codes: Codes) -> Codes:
    return np.where(hidden, -1, codes) if hidden.any() else codes


def _splits(plan: Plan, labelled: Mask) -> dict[str | None, Mask]:
    splits = plan.sheet.splits
    if splits is None or (splits[labelled] == SPLITS.index("train")).all():
        return {None: labelled}
    return {SPLITS[code]: labelled & (splits == code) for code in np.unique(splits[labelled])}


def _complete(arguments: list[Argument]) -> list[Coded]:
    """The rows that have every argument."""
    if all(cells.codes.min(initial=0) >= 0 for _, cells in arguments):
        return [cells for _, cells in arguments]
    rows = np.all([cells.codes >= 0 for _, cells in arguments], axis=0)
    return [_at(cells, rows) for _, cells in arguments]


def _joined_by(plan: Plan, plans: Plans) -> list[str]:
    """The links that the predicate named after the table joins directly, if it has one."""
    links = outer_links(plan, plans)
    if plan.rows in ("weights", "tuples") or plan.is_timed:
        return []
    if plan.rows == "facts":
        return links if len(links) > 1 or not (plan.attributes() or plan.label) else []
    tables = Counter(plan.links[name].table for name in links)
    twice = [name for name in links if tables[plan.links[name].table] == 2]
    if len(twice) == 2 and plan.links[twice[0]].table != plan.name:
        return twice
    return links if len(links) == 2 and not plan.key else []


def _predicate_names(plans: Plans, as_ages: bool) -> dict[tuple[str, str | None], str]:
    """A column's own name, with its table's before it where two would clash."""
    wanted: dict[tuple[str, str | None], str] = {}
    for plan in plans.values():
        if plan.rows == "tuples" and plan.label is None:
            wanted[plan.name, None] = re.sub(r"/\d+$", "", plan.name)  # as in "bond/3"
            continue
        if plan.rows == "weights" or _joined_by(plan, plans):
            wanted[plan.name, None] = plan.name
        if plan.is_counted:
            wanted[plan.name, COUNT] = f"{plan.name}_count"
        links = list(plan.links) if plan.rows == "entities" else []
        for name in [*filter(None, [plan.label]), *links, *plan.attributes()]:
            is_age = as_ages and plan.roles.get(name) == "date"
            wanted[plan.name, name] = f"days_since_{name}" if is_age else name
    uses = Counter(name.casefold() for name in wanted.values())
    taken = {name for name in wanted.values() if uses[name.casefold()] == 1}
    taken |= {name for (_, column), name in wanted.items() if column is None}
    kept = {
        (table, column): plans[table].predicates[column]
        for table, column in wanted
        if column in plans[table].predicates
    }
    reserved = set(kept.values())
    taken |= reserved
    for (table, column), name in wanted.items():
        if (table, column) in kept:
            wanted[table, column] = kept[table, column]
        elif column is not None and (uses[name.casefold()] > 1 or name in reserved):
            name = f"{table}_{name}"
            while name in taken:
                name += "_"
            taken.add(name)
            wanted[table, column] = name
    return wanted
