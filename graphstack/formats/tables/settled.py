"""Keeping how tables were read: the reading that `following` applies to later ones."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphstack.data.reading import Meaning
from graphstack.formats.recipe_format import TIME_OPTIONS, Recipe
from graphstack.formats.tables import dates, numbers
from graphstack.formats.tables.column import is_blank
from graphstack.formats.tables.plan import Plan, Plans
from graphstack.formats.tables.summary import as_recipe

YEAR_FIRST, EMPTIED = "year first", "emptied"  # habits, beside decimal marks and orders of dates
_MOST_SPELLINGS = 200


def settled(
    plans: Plans,
    recipe: Recipe,
    predicates: Mapping[tuple[str, str | None], str],
    meanings: Mapping[str, Meaning],
) -> dict[str, Any]:
    """The reading of tables that were read by these plans."""
    specs, tables = as_recipe(plans, recipe).tables, {}
    for name, plan in plans.items():
        spec, habits = specs[name], _habits(plan, recipe)
        # The order of the columns is that of a predicate's arguments.
        is_tuples = plan.rows == "tuples" and plan.label is None
        order = [each for each in plan.sheet.columns if each in spec.columns] * is_tuples
        columns = {each: spec.columns[each] for each in order or spec.columns}
        kept = {
            "file": [each for each in spec.file if "/" not in each and "\\" not in each],
            "keep": {c: each for c, each in spec.keep.items() if not _identifies(plan, c, plans)},
            "columns": {c: role for c, role in columns.items() if plan.reasons.get(c) != "empty"},
        }
        tables[name] = {
            "recipe": spec.model_copy(update=kept).model_dump(exclude_defaults=True),
            "names": {c: predicates[name, c] for c in columns if (name, c) in predicates},
            "habits": habits,
            **({"ended": plan.ended} if plan.ended else {}),
        }
    places = {f"{p.name}.{name}": (p, name) for p in plans.values() for name in p.attributes()}
    return {
        "source": "tables",
        "target": recipe.target,
        "label": next(([plan.name, plan.label] for plan in plans.values() if plan.label), None),
        "ages": any(each.role == "age" for each in meanings.values()),
        **({"time": recipe.model_dump(include={*TIME_OPTIONS})} if recipe.horizon else {}),
        "tables": tables,
        "open": [name for name, plan in plans.items() if plan.has_strangers],
        "classes": next(
            (_spellings(plan, plan.label) for plan in plans.values() if plan.label), []
        ),
        "spellings": {
            place: found for place, each in places.items() if (found := _spellings(*each))
        },
        "predicates": {
            key: (_measured(each, *places[each.place]) if each.place in places else each).to_json()
            for key, each in meanings.items()
        },
    }


def statement(recipe: Recipe) -> str:
    """A checksum of what a recipe says of its tables; empty if it only names their files."""
    said = {
        name: found
        for name, spec in recipe.tables.items()
        if (found := spec.model_dump(exclude_defaults=True, exclude={"file"}))
    }
    return f"{zlib.crc32(json.dumps(said).encode()):08x}" if said else ""


def _spellings(plan: Plan, name: str) -> list[str]:
    """A category's values, the commonest first, unless they are so many as to name rows."""
    column = plan.sheet.columns[name]
    most = column.size if name == plan.label else min(_MOST_SPELLINGS, column.filled / 2)
    if plan.roles.get(name) != "category" or column.size > most:
        return []
    return [text for _, text in sorted(zip(-column.counts, column.texts, strict=True))]


def _measured(meaning: Meaning, plan: Plan, name: str) -> Meaning:
    """With what would show that a later column is not the same: its unit, and how full it is."""
    column = plan.sheet.columns[name]
    if not len(plan.sheet) or plan.sheet.habits.get(name) == EMPTIED:
        return meaning
    filled = column.filled
    if (
        filled
        and meaning.role != "category"
        and column.is_text
        and (column.numbers is None or np.isnan(column.numbers).any())
        and is_blank(column.text(int(column.counts.argmax())))
    ):
        filled -= int(column.counts.max())
    unit = numbers.unit_of(column) if meaning.role == "number" else ""
    return meaning._replace(unit=unit, cells=[filled, len(plan.sheet)])


def _habits(plan: Plan, recipe: Recipe) -> dict[str, str]:
    """How each column writes numbers or dates, which a few later rows may not show."""
    habits = {}
    for name, role in plan.roles.items():
        column, habit = plan.sheet.columns[name], None
        if role == "number":
            habit = recipe.decimal or numbers.mark_in(plan.sheet, column)
        elif role == "date":
            stated = recipe.day_first
            habit = dates.ORDERS.get(
                dates.order_in(plan.sheet, column) if stated is None else stated
            )
            habit = YEAR_FIRST if not habit and dates.is_year_first(column) else habit
        if habit := habit or plan.sheet.habits.get(name):
            habits[name] = habit
    return habits


def _identifies(plan: Plan, wanted: str, plans: Plans) -> bool:
    """A filter on such a column lists examples, which a model file must not."""
    column = plan.sheet.column(wanted)
    link = plan.links.get(column.name)
    if link is not None:
        return not link.has_table or not all(
            role == "category" for role in plans[link.table].attributes().values()
        ) or bool(plan.label or plans[link.table].label)  # fmt: skip
    return column.name in plan.key or (column.is_unique and column.size > 1)
