"""Where each fact lies in the user's tables, and how those write their values.

It is the `layout` of a reading, from which SQL reads the same facts.
"""

from typing import Any

import numpy as np

from graphstack.data import Dataset
from graphstack.data.asking import ways_to_subjects
from graphstack.data.origins import Origin, origins_of
from graphstack.formats.recipe_format import ARROW, Recipe
from graphstack.formats.tables import numbers
from graphstack.formats.tables.column import Column
from graphstack.formats.tables.convert import Conversion
from graphstack.formats.tables.plan import Plan, Plans, key_columns, outer_links
from graphstack.formats.tables.roles import counts_rows
from graphstack.formats.tables.sheet import INDEX, find_name

_DATES = {
    "": r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)?)?",
    "year": r"(19|20)\d\d",
    "month": r"(19|20)\d\d-\d\d",
    "digits": r"(19|20)\d{6}",
    "unix": r"\d{9,10}",
}
_NUMBERS = {"duration": r"\d+:\d\d(:\d\d)?(\.\d+)?", "": r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"}


def layout_of(data: Dataset, plans: Plans, done: Conversion, recipe: Recipe) -> dict[str, Any]:
    """A fact's `columns` are one for each argument, and the empty name is the row itself."""
    origins, facts = origins_of(data), {}
    for key, table in {**data.tables, **{k: each for k, (each, _) in data._aside.items()}}.items():
        facts[key] = {"types": list(table.predicate.types)}
        if (origin := origins.get(key)) and origin.owner in plans:
            columns = _arguments(plans[origin.owner], origin, plans, done)
            facts[key] |= {"table": origin.owner, "columns": columns}  # type: ignore[dict-item]
    ways = ways_to_subjects(data, data.timing) if data.timing else {}
    return {
        "tables": {name: _table(plan, plans, recipe) for name, plan in plans.items()},
        "facts": facts,
        "kinds": {name: "time" if d.is_time else d.kind for name, d in data.domains.items()},
        "steps": done.timeline.steps,
        "cutoff": done.timeline.now if done.timeline.has_cutoff else None,
        "timing": data.timing and data.timing.to_json(),
        "times": data.timing and len(np.unique(data.timing.at)),
        "ways": {
            name: [[origins[link.predicate.key].column for link in path] for path in found]
            for name, found in ways.items()
        },
    }


def _arguments(plan: Plan, origin: Origin, plans: Plans, done: Conversion) -> list[str]:
    roles, links = plan.attributes(), outer_links(plan, plans)
    if origin.column:
        return [*([""] if plan.rows == "entities" else links), origin.column]
    if plan.rows == "tuples":
        return [name for name in plan.sheet.columns if name in plan.links or name in roles]
    weighted = sorted(roles, key=roles.__getitem__) * (plan.rows == "weights")
    return done.pairs[plan.name] or [*links, *weighted]


def _table(plan: Plan, plans: Plans, recipe: Recipe) -> dict[str, Any]:
    sheet, spec = plan.sheet, plan.spec
    used = [n for n in sheet.columns if n in plan.key or plan.roles.get(n) != "ignore"]
    headings = {new: old for old, new in spec.rename.items()}
    for name in [*used, *spec.keep]:
        old = headings.get(name, name)
        headings[name] = sheet.headings.get(old.lower(), old)
    forms = {name: _form(plan, sheet.columns[name], recipe) for name in used}
    faults = {
        "came in parts, such as train and test": sheet.splits is not None,
        "was nested in another": any(each.hint == "row" for each in sheet.columns.values()),
        "is known by a DataFrame's index": plan.key == [INDEX] and sheet.index is not None,
    }
    stated = [*(spec.key or ()), *(name for name, role in spec.columns.items() if ARROW in role)]
    index = sheet.index if plan.label and not plan.key else None
    found = {
        "name": list(sheet.stored_as),
        "headings": {name: each for name, each in headings.items() if each != name},
        "forms": {name: form for name, form in forms.items() if form},
        "links": {
            name: [*link, key_columns(plan, name, link, plans) or [name]]
            for name, link in plan.links.items()
        },
        "outer": outer_links(plan, plans),
        "exact": [name for name in used if spec.missing and find_name(name, stated)],
        "filters": len(spec.keep),
        "has_index": index is not None and not (counts_rows(index) and index.head(1) == ["0"]),
        "fault": next((words for words, holds in faults.items() if holds), ""),
    }
    return {name: each for name, each in found.items() if each}


def _form(plan: Plan, column: Column, recipe: Recipe) -> str:
    """How a column writes its numbers or dates: empty for the plain way, or else "other"."""
    role = plan.roles.get(column.name)
    if role == "date" and find_name(column.name, plan.spec.formats):
        return "other"
    if role == "date":
        return _fitting(column, _DATES) if column.seconds is None else ""
    if role != "number" or not column.is_text or column.integers is not None:
        return ""
    if (recipe.decimal or numbers.mark_in(plan.sheet, column)) == ",":
        return "other"
    return _fitting(column, _NUMBERS) if column.numbers is None else ""


def _fitting(column: Column, patterns: dict[str, str]) -> str:
    stated = column.as_text().without(column.blanks)
    fits = (form for form, each in patterns.items() if stated.matching(f" *(?:{each}) *").all())
    return next(fits, "other") if stated.size else ""
