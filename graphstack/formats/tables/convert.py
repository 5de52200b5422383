"""Planned tables become facts, modes and labels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from graphstack.data import Dataset, DatasetBuilder, Mode, Predicate
from graphstack.data.dates import with_dates
from graphstack.data.origins import Origin
from graphstack.data.reading import Meaning
from graphstack.data.schema import Kind, TargetKind
from graphstack.errors import InputError
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables import values
from graphstack.formats.tables.as_of import Timeline
from graphstack.formats.tables.joins import follow, row_ids
from graphstack.formats.tables.numbers import is_blank, read_numbers
from graphstack.formats.tables.plan import Plan, Plans, outer_links
from graphstack.formats.tables.sheet import Mask, Texts

MAX_CLASSES = 1000

Argument = tuple[str, Texts]  # a type, and each row's constant or ""


class Conversion:
    """Reads dates and follows links when made; `facts_and_labels` does the rest."""

    def __init__(self, plans: Plans, recipe: Recipe) -> None:
        self._plans, self._recipe = plans, recipe
        self._parents = {
            (plan.name, name): follow(plan, name, plans)
            for plan in plans.values()
            for name, link in plan.links.items()
            if link.has_table
        }
        self.timeline = Timeline(plans, recipe, self._parents)
        self.hidden = self.timeline.hidden
        self._ids = {
            name: np.where(self.hidden[name], "", row_ids(plan))
            for name, plan in plans.items()
            if plan.rows == "entities"
        }
        self.names = _predicate_names(plans, self.timeline.has_cutoff)
        self._types = {*plans, *(link.table for p in plans.values() for link in p.links.values())}
        self._kinds: dict[str, Kind] = {}
        self.meanings: dict[str, Meaning] = {}
        self._modes: list[Mode] = []
        self._builder = DatasetBuilder(recipe.name or "tables")

    def facts_and_labels(self) -> Dataset:
        for plan in self._plans.values():
            links = {name: self._linked(plan, name) for name in plan.links}
            outer = [links[name] for name in outer_links(plan, self._plans)]
            if plan.rows == "tuples" and plan.label is None:
                self._add_tuples(plan, links)
                continue
            subject = self._add_entities(plan, links) if plan.rows == "entities" else outer
            if pair := _joined_by(plan, self._plans):
                self._add(plan, None, [links[name] for name in pair])
            if plan.rows == "weights":
                self._add_weights(plan, subject)
                continue
            for name, role in plan.attributes().items():
                self._add_attribute(plan, name, role, subject)
            if plan.label is not None:
                self._add_labels(plan, plan.label, subject)
        data = self._builder.build(modes=self._modes)
        return with_dates(data, self.timeline.columns(self.names), self._recipe.as_of)

    def _linked(self, plan: Plan, name: str) -> Argument:
        link = plan.links[name]
        if link.has_table:
            ids = np.append(self._ids[link.table], np.array([""], object))
            cells = ids[self._parents[plan.name, name]]
        else:
            cells = plan.sheet.columns[name].respelled(_unless_blank).cells()
        return link.table, np.where(self.hidden[plan.name], "", cells)

    def _add_entities(self, plan: Plan, links: dict[str, Argument]) -> list[Argument]:
        ids = self._ids[plan.name]
        if links and not plan.key and not plan.label:
            # A row with no id of its own, and no link left, is about nothing.
            ids = np.where(np.any([cells != "" for _, cells in links.values()], axis=0), ids, "")
        self._builder.add_entities(plan.name, ids[ids != ""].tolist())
        for name, other in links.items():
            self._add(plan, name, [(plan.name, ids), other], one_way=True)
        return [(plan.name, ids)]

    def _add_attribute(self, plan: Plan, name: str, role: str, subject: list[Argument]) -> None:
        predicate = self.names[plan.name, name]
        if role in ("list", "words"):
            rows, cells = values.spread_items(plan.sheet.columns[name], role)
            subject = [(type_name, ids[rows]) for type_name, ids in subject]
        else:
            cells = self._cells(plan, name)
        self._add(plan, name, [*subject, (self._value_type(predicate, role), cells)])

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

    def _cells(self, plan: Plan, name: str) -> Texts:
        column, role = plan.sheet.columns[name], plan.roles[name]
        if role == "number":
            column = read_numbers(plan.sheet, column, self._recipe.decimal)
        elif role == "flag":
            column = values.read_flags(plan.sheet, column)
        elif role == "date":
            column = values.from_floats(name, self.timeline.numbers(plan, name))
        return column.cells()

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
        complete = _complete(arguments)
        columns = [cells[complete].tolist() for _, cells in arguments]
        self._builder.add_facts(Predicate(name, types), columns)
        symmetric = plan.spec.symmetric and not one_way and types[1:2] == types[:1]
        self.meanings[Predicate(name, types).key] = self._meaning(plan, column, symmetric)
        if symmetric:
            self._builder.add_facts(Predicate(name, types), [*columns[1::-1], *columns[2:]])
        self._modes += self._modes_of(name, types)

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
        )

    def _origin(self, plan: Plan, column: str | None) -> Origin:
        if column is None:
            return Origin("stated" if plan.rows == "tuples" else "table", plan.name)
        pair = _joined_by(plan, self._plans)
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
                if types[other] != types[place] and self._is_bare(types[other]):
                    yield Mode(name, (*inward[:other], "#", *inward[other + 1 :]))

    def _is_bare(self, type_name: str) -> bool:
        for plan in self._plans.values():
            extends = plan.rows == "facts" and [t.table for t in plan.links.values()] == [type_name]
            if (plan.name == type_name or extends) and (plan.attributes() or plan.label):
                return False
        return type_name not in self._plans or not self._plans[type_name].links

    def _add_labels(self, plan: Plan, name: str, subject: list[Argument]) -> None:
        role, cells = plan.roles[name], self._cells(plan, name)
        if role == "category":
            cells = plan.sheet.columns[name].respelled(_unless_no_label).cells()
        known = _complete(subject)
        labelled = known & (cells != "")
        given = cells[labelled].tolist()
        kind: TargetKind = "classes"
        if role == "flag":
            kind, given = "binary", [text.lower() in values.TRUE for text in given]
        elif role == "number":
            kind, given = "number", list(map(float, given))
        elif role != "category" or len(set(given)) > MAX_CLASSES:
            raise InputError(
                f"{plan.name}.{name} cannot be the target: that must hold yes or no, numbers, or "
                f"up to {MAX_CLASSES:,} classes. Choose another column."
            )
        target = Predicate(self.names[plan.name, name], tuple(each for each, _ in subject))
        self._builder.declare_origin(target.key, self._origin(plan, name))
        self.meanings[target.key] = self._meaning(plan, name)
        for split, rows in _splits(plan, labelled).items():
            ids = [i[rows].tolist() for _, i in subject]
            own = list(compress(given, rows[labelled].tolist()))
            self._builder.add_labels(target, kind, ids, own, split=split)
        self._builder.add_unlabelled(target, [i[known & ~labelled].tolist() for _, i in subject])


def _splits(plan: Plan, labelled: Mask) -> dict[str | None, Mask]:
    is_test = plan.sheet.is_test
    if is_test is None or not (labelled & is_test).any():
        return {None: labelled}
    return {"train": labelled & ~is_test, "test": labelled & is_test}


def _complete(arguments: list[Argument]) -> Mask:
    return np.all([cells != "" for _, cells in arguments], axis=0)


def _unless_blank(text: str) -> str:
    return "" if is_blank(text) else text


def _unless_no_label(text: str) -> str:
    """A class may well be called "none" or "-"."""
    return text if text.lower() in ("none", "-") else _unless_blank(text)


def _joined_by(plan: Plan, plans: Plans) -> list[str]:
    """The links that the predicate named after the table joins directly, if it has one."""
    links = outer_links(plan, plans)
    if plan.rows in ("weights", "tuples"):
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
