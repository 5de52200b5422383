"""The tables as they stood at one moment."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data.dates import DateColumn, is_cutoff
from graphstack.data.times import SECONDS_A_DAY, as_years
from graphstack.errors import listing
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables import dates, names
from graphstack.formats.tables.column import Codes, Mask
from graphstack.formats.tables.dating import (
    Place,
    date_role,
    find_dated_by,
    hangs,
    hangs_on_labels,
    needs_dates,
    unread_dates,
)
from graphstack.formats.tables.plan import Plan, Plans, linked_tables, outer_links


class Timeline:
    """Reads the dates, sets each plan's `dated_by`, and finds the rows that `as_of` hides."""

    def __init__(self, plans: Plans, recipe: Recipe, parents: Mapping[Place, Codes]) -> None:
        self._plans, self._recipe = plans, recipe
        # Each decision on when a table's rows are seen, in order, so that SQL can repeat it.
        self.steps: list[list[Any]] = []
        self.has_cutoff = is_cutoff(recipe.as_of)
        self.now = dates.read_moment(recipe.as_of, recipe.day_first) if self.has_cutoff else np.inf
        self._dates = {
            (plan.name, name): dates.read_dates(plan.sheet, column, recipe.day_first)
            for plan in plans.values()
            for name, column in plan.sheet.columns.items()
            if plan.roles.get(name) == "date"
        }
        self._later = {
            (table, name): ~np.isnan(seconds)
            & ~dates.are_past(plans[table].sheet.columns[name], seconds, self.now)
            for (table, name), seconds in self._dates.items()
        }
        linked = linked_tables(plans)
        for plan in plans.values():
            plan.dated_by = find_dated_by(plan, plans, self._dates, plan.name in linked)
            self._ignore_overwritten(plan)
        self.hidden = {name: self._hidden_by_date(plan) for name, plan in plans.items()}
        if self.has_cutoff:
            _hide_what_hangs(self.hidden, plans, parents)
            self.steps += [
                [place[0], "hangs", place[1]] for place in parents if hangs(*place, plans)
            ]

    def numbers(self, plan: Plan, name: str) -> NDArray[np.float64]:
        """A column of dates as rules see it: as ages at the cutoff, or else as times."""
        seconds = self._dates[plan.name, name]
        if not self.has_cutoff:
            return seconds
        return np.where(self._later[plan.name, name], np.nan, dates.ages(seconds, self.now))

    def columns(self, predicates: Mapping[tuple[str, str | None], str]) -> Iterator[DateColumn]:
        for plan in self._plans.values():
            own_row = plan.rows != "entities"
            links = outer_links(plan, self._plans)
            types = tuple(plan.links[name].table for name in links) if own_row else (plan.name,)
            values = {
                name: predicates[plan.name, name]
                for name in [*filter(None, [plan.label]), *plan.attributes()]
                if (plan.name, name) in predicates
            }
            read = [name for name, role in plan.attributes().items() if role == "date"]
            beside = tuple(each for name, each in values.items() if name not in read)
            for name in [*read, *unread_dates(plan)]:
                is_dating = name == plan.dated_by or not (read or names.is_afterwards(name))
                role = date_role(plan, name) if is_dating or names.is_birth(name) else "other"
                # A table may merely add columns to another's rows, such as when each one joined.
                extends = len(links) == 1 and role in ("start", "birth", "other")
                yield DateColumn(
                    f"{plan.name}.{name}",
                    values.get(name) if name in read else None,
                    types,
                    role,
                    own_row and not extends and (is_dating or not plan.dated_by),
                    beside,
                    "ages" if self.has_cutoff else "time",
                    self.now / SECONDS_A_DAY if self.has_cutoff else 0.0,
                )

    def questions(self) -> list[str]:
        """Wherever the cutoff cannot be applied."""
        if not self.has_cutoff:
            return []
        start, year = f"--as-of {self._recipe.as_of}", int(as_years(np.array([self.now]))[0])
        found = [
            question
            for plan in self._plans.values()
            for question in (*self._unreadable(plan, start, year), *self._unplaced(plan))
        ]
        if not found and not self._dates and self._recipe.format_version > 1:
            found.append(
                f"No column holds dates, so --as-of {self._recipe.as_of} can hide nothing. Name "
                'the dates with --column "TABLE.COLUMN=date" (columns= in Python), or leave it out.'
            )
        return found

    def _ignore_overwritten(self, plan: Plan) -> None:
        """Were only the later ones of `last_login` blanked, the blanks would tell who came back."""
        for name, role in plan.attributes().items():
            is_guess = name not in plan.spec.columns and name != plan.dated_by
            is_late = role == "date" and self._later[plan.name, name].any()
            if is_guess and is_late and names.is_overwritten(name):
                plan.ignore(name, f"overwritten since {self._recipe.as_of}")

    def _hidden_by_date(self, plan: Plan) -> Mask:
        hidden = np.zeros(len(plan.sheet), bool)
        if not self.has_cutoff or not plan.dated_by:
            return hidden
        seconds = self._dates[plan.name, plan.dated_by]
        if self._dates_labels(plan, plan.dated_by):
            # That a customer has a later label at all would say something of the earlier one.
            is_series = (
                plan.rows == "entities" and plan.links and plan.sheet.repeats(plan.links).any()
            )
            self.steps += [[plan.name, "series", plan.dated_by]] * bool(is_series)
            return seconds >= self.now + SECONDS_A_DAY if is_series else hidden
        self.steps.append([plan.name, "later", plan.dated_by, needs_dates(plan)])
        if needs_dates(plan) and (undated := np.isnan(seconds)).any():
            hidden, first = undated, plan.sheet.place(int(undated.argmax()))
            plan.warnings.append(
                f"{undated.sum():,} of the rows of {plan.name} have no {plan.dated_by}, so they "
                f"may be later, and are hidden. The first is {first}."
            )
        return hidden | self._later[plan.name, plan.dated_by]

    def _dates_labels(self, plan: Plan, name: str) -> bool:
        """Whether this is when each label was asked for, which may well follow the cutoff."""
        if not plan.label:
            return False
        if date_role(plan, name) == "cutoff" or (plan.rows == "facts" and len(plan.links) == 1):
            return True
        is_leaf = len(plan.links) == 1 and plan.name not in linked_tables(self._plans)
        is_narrow = is_leaf and set(plan.attributes().values()) == {"date"}
        return is_narrow and (not plan.key or bool(self._later[plan.name, name].all()))

    def _unreadable(self, plan: Plan, option: str, year: int) -> Iterator[str]:
        """Of dates that were taken for something else, unless the user said what they are."""
        start = f"{option} cannot be applied"
        for name in unread_dates(plan):
            is_harmless = names.is_birth(name) or (plan.dated_by and plan.roles[name] == "ignore")
            if not is_harmless and name not in plan.spec.columns:
                yield (
                    f"{start} to {plan.name}.{name}: "
                    f"{plan.sheet.cite(plan.sheet.columns[name], 0)}, which was not read as a "
                    f"date. Write it like 2024-12-31; for 241231 or 202412, say "
                    f"{plan.override(name, 'date')}. If it is no date, say "
                    f"{plan.override(name, 'ignore')} (columns= in Python)."
                )
        for name, role in plan.attributes().items():
            is_guess = name not in plan.spec.columns and not plan.dated_by
            if is_guess and role != "date" and names.is_year(name):
                texts = plan.sheet.columns[name].texts
                if any(len(text) == 4 and text.isdigit() and int(text) >= year for text in texts):
                    yield (
                        f"{start} to {plan.name}.{name}, which holds {year} or later years. If "
                        f"they date its rows, say {plan.override(name, 'date')}, and otherwise "
                        f"{plan.override(name, 'number')} (columns= in Python)."
                    )

    def _unplaced(self, plan: Plan) -> Iterator[str]:
        """Of rows that hang on others and have later dates, none of which says when they arose."""
        if plan.dated_by or plan.spec.dated_by is not None or plan.rows != "entities":
            return
        later = [
            name
            for name, role in plan.attributes().items()
            if role == "date" and not names.is_planned(name)
            if (self._later[plan.name, name] & ~self.hidden[plan.name]).any()
        ]
        parents = [self._plans[link.table] for link in plan.links.values() if link.has_table]
        is_dated = any(each.dated_by and needs_dates(each) for each in parents)
        if later and not is_dated and hangs_on_labels(plan, self._plans):
            yield (
                f"--as-of {self._recipe.as_of} cannot be applied to {plan.name}: it has later "
                f"dates ({listing(later)}), but none that says when each row came to be. Name one "
                'with dated_by in a recipe, or say dated_by = "" if all its rows came first.'
            )


def _hide_what_hangs(hidden: dict[str, Mask], plans: Plans, parents: Mapping[Place, Codes]) -> None:
    """Add the rows that hang on hidden ones, however indirectly."""
    hanging = [place for place in parents if hangs(*place, plans)]
    changed = True
    while changed:
        changed = False
        for table, column in hanging:
            parent = np.append(hidden[plans[table].links[column].table], False)
            newly = parent[parents[table, column]] & ~hidden[table]
            hidden[table] |= newly
            changed |= bool(newly.any())
