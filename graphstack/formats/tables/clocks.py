"""From when each row of the tables may be seen, where each example has a time."""

from collections.abc import Iterator, Mapping

import numpy as np

from graphstack.data.questions import is_question, parse_question
from graphstack.data.times import (
    FIRST_SECOND,
    SECONDS_A_DAY,
    Seconds,
    period_start,
    read_duration,
    read_time,
    time_text,
)
from graphstack.data.timing import ALWAYS, NEVER, TICK, whole_ticks
from graphstack.errors import InputError, listing
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables import dates, names, sampled
from graphstack.formats.tables.as_of import Timeline
from graphstack.formats.tables.column import Codes
from graphstack.formats.tables.dating import (
    Place,
    above,
    date_role,
    hangs,
    hangs_on_labels,
    is_label_table,
)
from graphstack.formats.tables.plan import (
    Plan,
    Plans,
    linked_tables,
    outer_links,
)
from graphstack.formats.tables.roles import is_dates
from graphstack.formats.tables.sheet import find_name
from graphstack.formats.tables.timed import stated_place

_FIRST_YEAR_ASKED = 1900


class Clocks(Timeline):
    """A timeline that hides no row, and says instead from when each may be seen.

    Each dated table becomes one of entities, since a fact has no time of its own.
    """

    def __init__(self, plans: Plans, recipe: Recipe, parents: Mapping[Place, Codes]) -> None:
        super().__init__(plans, recipe, parents)
        self._parents = parents
        self._dates = {place: whole_ticks(each) for place, each in self._dates.items()}
        self.examples: Plan | None = None  # a question makes its own
        self.subjects: list[str] = []
        self.at, self.place = np.empty(0), ("", "")
        if is_question(recipe.target):
            moments = _some_dates(recipe)
        else:
            self.place = _time_place(plans, recipe)
            self.examples = plan = plans[self.place[0]]
            plan.dated_by = self.place[1]
            self.at = self._times_of_examples(plan)
            if is_label_table(plan, plans):
                _drop_key(plan, self.place[1])
            self.subjects, moments = self._subjects(plan), np.unique(self.at)
            plan.has_timed_ids = bool(self.subjects)
        self.grain = self._end_periods(moments)
        self.known: dict[str, Seconds] = {}
        self._events: set[str] = set()  # tables of things that happen, rather than of lives
        for plan in plans.values():
            self._date_by_own(plan)
        for plan in plans.values():
            self._date_by_parents(plan, set())
        for plan in plans.values():
            self._date_by_children(plan)
        for plan in plans.values():
            self._date_by_parents(plan, set())
            if plan.dated_by:
                self._wait_for_parents(plan)
        self._note_own_rows()
        for name in self.known:
            plans[name].rows, plans[name].is_counted, plans[name].is_timed = "entities", False, True

    def questions(self) -> list[str]:
        """A table whose dates go unnoticed would be visible at all times."""
        return [
            question
            for plan in self._plans.values()
            for question in (*self._unread(plan), *self._undated(plan))
        ]

    def _times_of_examples(self, plan: Plan) -> Seconds:
        seconds = self._dates[self.place]
        if (missing := np.isnan(seconds)).any():
            raise InputError(
                f"{plan.sheet.place(int(missing.argmax()))} has no {self.place[1]}, which is the "
                f"time of its example. That is so of {missing.sum():,} of the {len(missing):,} "
                f"rows of {plan.name}. Fill it in, or remove those rows."
            )
        return seconds

    def _subjects(self, plan: Plan) -> list[str]:
        """The links that tell the examples apart, together with their times."""
        links = outer_links(plan, self._plans)
        is_open = {*plan.key} <= {*links, self.place[1]} and links == list(plan.links)
        is_whole = all(self._is_whole(plan, name) for name in links)
        if not (links and is_open and is_whole) or plan.name in linked_tables(self._plans):
            return []
        is_single = len(links) == 1 and not plan.sheet.repeats([*links, self.place[1]]).any()
        return links if is_label_table(plan, self._plans) or is_single else []

    def _is_whole(self, plan: Plan, link: str) -> bool:
        column = plan.sheet.columns[link]
        return column.filled == len(plan.sheet) and not column.blanks.any()

    def _end_periods(self, moments: Seconds) -> str:
        """A day, month or year within which an example is asked is known only once it is over.

        Gives the longest of the periods that can stay dated by their start.
        """
        unmoved = []
        for (table, name), seconds in self._dates.items():
            plan = self._plans[table]
            if (table, name) == self.place or names.is_birth(name):
                continue
            unit = plan.ended.get(name) or dates.period_of(plan.sheet.columns[name], seconds)
            if unit and (name in plan.ended or (period_start(moments, unit) != moments).any()):
                self._dates[table, name] = whole_ticks(period_start(seconds, unit, after=1) - TICK)
                plan.ended[name] = unit
            elif unit:
                unmoved.append(unit)
        return max(unmoved, key="DMY".index, default="")

    def _date_by_own(self, plan: Plan) -> None:
        is_stated = plan.spec.dated_by is not None or plan is self.examples
        if plan.dated_by and not is_stated:
            plan.dated_by = self._when_known(plan, plan.dated_by)
        for name, role in plan.attributes().items():
            is_guess = name != plan.dated_by and name not in plan.spec.columns
            if role == "date" and is_guess and names.is_overwritten(name):
                plan.ignore(name, "overwritten, so its earlier values are lost")
        if not plan.dated_by:
            return
        seconds = self._dates[plan.name, plan.dated_by]
        self.known[plan.name] = np.where(np.isnan(seconds), NEVER, seconds)
        self.steps.append([plan.name, "own", plan.dated_by])
        if date_role(plan, plan.dated_by) != "start" or plan is self.examples:
            self._events.add(plan.name)
        self._count_undated(plan, f"no {plan.dated_by}")
        if self._holds_other_labels(plan):
            self.known[plan.name] = np.full(len(seconds), NEVER)
            self.steps.append([plan.name, "never"])
            plan.warnings.append(
                f"{plan.name} seems to hold labels, which were known only some time after their "
                f"{plan.dated_by}, so no example sees its rows. If they were known at once, give "
                "the table and its value other names."
            )

    def _holds_other_labels(self, plan: Plan) -> bool:
        values = [name for name, role in plan.attributes().items() if role != "date"]
        is_narrow = values and len(plan.links) == 1 and plan is not self.examples
        if not is_narrow or not all(names.holds_labels(plan.name, each) for each in values):
            return False
        return not self._is_counted(plan)  # the rows that a question counts are events

    def _is_counted(self, plan: Plan) -> bool:
        if self.examples is not None:
            return False
        rows = parse_question(str(self._recipe.target)).rows.casefold()
        return f"{rows}.".startswith(f"{plan.name}.".casefold())

    def _is_below(self, plan: Plan) -> bool:
        """Whether its rows are about what is asked about, so that one may follow an outcome."""
        if self.examples is not None:
            return hangs_on_labels(plan, self._plans)
        subject = find_name(parse_question(str(self._recipe.target)).subject, self._plans)
        tops = {subject, *above(subject, self._plans)} if subject else set()
        return bool(plan.links) and plan.name not in tops

    def _when_known(self, plan: Plan, first: str) -> str | None:
        """Of the dates that as many rows have, the last: a race's day, not its first practice."""
        filled = {
            name: int((~np.isnan(self._dates[plan.name, name])).sum())
            for name, role in plan.attributes().items()
            if role == "date" and (name == first or names.is_fixed(name))
        }
        if names.is_birth(first):
            return first if self._is_below(plan) and filled[first] == len(plan.sheet) else None
        # A slip that leaves out an order's date must not hand the table to another column.
        events = [
            name
            for name, count in filled.items()
            if date_role(plan, name) == "event" and not names.is_afterwards(name)
            if count >= dates.NEARLY_ALL * len(plan.sheet) and self._is_below(plan)
        ]
        fullest = [name for name in filled if filled[name] == max(filled.values())]
        if events and self._is_counted(plan):
            fullest = []  # an order is counted when it is placed
        elif not events and date_role(plan, first) == "start":
            return first
        choices = [name for name in (*events, *fullest) if not names.is_birth(name)]
        return max(
            choices, key=lambda name: np.nanmedian(self._dates[plan.name, name]), default=first
        )

    def _wait_for_parents(self, plan: Plan) -> None:
        """An invoice's line is not seen before the invoice, whatever its own date."""
        if plan is self.examples or self._is_counted(plan):
            return
        for name, link in plan.links.items():
            is_event = link.has_table and link.table in self._events and link.table != plan.name
            if is_event and hangs(plan.name, name, self._plans):
                theirs = np.append(self.known[link.table], NEVER)[self._parents[plan.name, name]]
                own = self.known[plan.name]
                self.known[plan.name] = np.where(theirs == NEVER, own, np.maximum(own, theirs))
                self.steps.append([plan.name, "waits", name])

    def _date_by_children(self, plan: Plan) -> None:
        """An invoice with no date, whose lines have one, is seen with the first of them."""
        is_open = not (plan.name in self._events or plan.dated_by or plan.label)
        if not is_open or plan.spec.dated_by is not None or not self._is_below(plan):
            return
        links = [(self._plans[table], name) for table, name in self._parents]
        links = [
            (c, n)
            for c, n in links
            if c.links[n].table == plan.name and c.dated_by and c.name in self._events
        ]
        if links and sampled.lacks_children(plan, links):
            sampled.leave_undated(plan)
            return
        first, children = np.full(len(plan.sheet) + 1, NEVER), []
        for child, name in links:
            np.minimum.at(first, self._parents[child.name, name], self.known[child.name])
            children.append(child.name)
        if children and (first[:-1] < NEVER).sum() >= dates.NEARLY_ALL * len(plan.sheet):
            self.known[plan.name] = np.maximum(first[:-1], self.known.get(plan.name, ALWAYS))
            self._events.add(plan.name)
            self.steps.append([plan.name, "children", [[c.name, name] for c, name in links]])
            plan.dated_through = list(dict.fromkeys(children))
            self._count_undated(plan, f"no dated row of {' or '.join(plan.dated_through)}")

    def _note_own_rows(self) -> None:
        """Rows that belong to an example and share its time are not before it."""
        if (plan := self.examples) is None:
            return
        for (table, name), rows in self._parents.items():
            parent, linked = self._plans[table].links[name].table, rows >= 0
            if table == parent or not linked.any() or not {table, parent} <= self.known.keys():
                continue
            is_tied = self.known[table][linked] == self.known[parent][rows[linked]]
            if plan.name in (table, parent) and is_tied.mean() > 0.5:
                other = parent if table == plan.name else table
                plan.warnings.append(
                    f"The {other} of an example have its very time, so it does not see them. If "
                    "they were known by then, give --at a column with a later time, or put their "
                    f"values in {plan.name}."
                )

    def _date_by_parents(self, plan: Plan, seen: set[str]) -> None:
        if plan.name in self.known or plan.name in seen or self._is_label_of_examples(plan):
            return
        seen = {*seen, plan.name}
        links = [
            name
            for name, link in plan.links.items()
            if link.has_table and link.table != plan.name and hangs(plan.name, name, self._plans)
        ]
        for name in links:
            self._date_by_parents(self._plans[plan.links[name].table], seen)
        links = [name for name in links if plan.links[name].table in self.known]
        events = [name for name in links if plan.links[name].table in self._events]
        if not links or (not events and plan.rows != "entities"):
            return  # facts about a life are visible with it
        known, is_placed = np.full(len(plan.sheet), ALWAYS), np.zeros(len(plan.sheet), bool)
        for name in links:
            rows = self._parents[plan.name, name]
            known = np.maximum(known, np.append(self.known[plan.links[name].table], ALWAYS)[rows])
            is_placed |= (rows >= 0) & (name in events)
        self.known[plan.name] = (
            np.where(is_placed, known, NEVER) if events else known.clip(FIRST_SECOND)
        )
        self.steps.append([plan.name, "parents", links, events])
        if events:
            self._events.add(plan.name)
        plan.dated_through = list(dict.fromkeys(plan.links[name].table for name in links))
        self._count_undated(plan, f"no dated row of {' or '.join(plan.dated_through)}")

    def _is_label_of_examples(self, plan: Plan) -> bool:
        return bool(plan.label) and plan is not self.examples

    def _count_undated(self, plan: Plan, lack: str) -> None:
        if (undated := self.known[plan.name] == NEVER).any():
            plan.warnings.append(
                f"{undated.sum():,} of the rows of {plan.name} have {lack}, so no example sees "
                f"them. The first is {plan.sheet.place(int(undated.argmax()))}."
            )

    def _unread(self, plan: Plan) -> Iterator[str]:
        if plan.name not in self._events:
            year = int(time_text(self.at.min())[:4]) if len(self.at) else _FIRST_YEAR_ASKED
            yield from self._unreadable(plan, "--horizon", year if plan.links else 9999)

    def _undated(self, plan: Plan) -> Iterator[str]:
        """Of rows that hang on others and have dates, none of which says when they arose."""
        if plan.name in self._events or plan.dated_by or plan.spec.dated_by is not None:
            return
        dated = [
            name
            for table, name in self._dates
            if table == plan.name and not names.is_birth(name)
            if not np.isnan(self._dates[table, name]).all()
        ]
        is_below = self._is_below(plan)
        for name, role in plan.roles.items() if is_below and not dated else ():
            column, is_stated = plan.sheet.columns[name], name in plan.spec.columns
            is_count = role in ("number", "category") and not is_stated and names.is_clock(name)
            is_dropped = role == "ignore" and is_stated and not names.is_overwritten(name)
            if (is_count and column.numbers is not None) or (is_dropped and is_dates(column)):
                yield (
                    f"{plan.name} has no dates, so each example would see all its rows, but "
                    f"{name} seems to say when each came to be. Give it as dates, like 2024-12-31, "
                    f"and say {plan.override(name, 'date')}. If all the rows came before every "
                    'example, say dated_by = "" in a recipe.'
                )
        if dated and plan.rows == "entities" and is_below:
            yield (
                f"{plan.name} has dates ({listing(dated)}), but none that says when each row came "
                'to be. Name one with dated_by in a recipe, or say dated_by = "" if all its rows '
                "came before every example."
            )


def _drop_key(plan: Plan, at: str) -> None:
    """A row of labels is known by its links and its time, whatever number it was given."""
    for name in plan.key:
        if name != at and name not in plan.links:
            plan.ignore(name, "row number")
    plan.key = []


def _some_dates(recipe: Recipe) -> Seconds:
    """Moments that fall within a day or a month if any of a question's dates may."""
    lengths = [read_duration(recipe.horizon, "horizon")]
    lengths += [read_duration(recipe.every, "every")] if recipe.every else []
    start = 0.0 if recipe.at is None else read_time(recipe.at, "--at (at=)")
    return start + np.array([0, SECONDS_A_DAY, *lengths])


def _time_place(plans: Plans, recipe: Recipe) -> Place:
    assert recipe.at is not None
    table, column = stated_place(plans, recipe.at)
    labelled = next((plan for plan in plans.values() if plan.label), None)
    if labelled is None and recipe.target is not None:
        raise InputError("With --at, the target must be a column. Name one, as TABLE.COLUMN.")
    if labelled is not None and labelled.name != table:
        parents = [link.table for link in labelled.links.values()]
        if labelled.rows != "facts" or parents != [table] or labelled.attributes():
            raise InputError(
                f"--at {recipe.at} is not in the table of the labels. Give {labelled.name} a "
                "column with the time of each of its rows, and name that."
            )
    return table, column
