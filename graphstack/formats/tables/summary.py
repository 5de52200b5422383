"""Telling the user how the tables were read: in words, and as a recipe."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from graphstack.data import Dataset
from graphstack.data.dates import is_cutoff
from graphstack.errors import listing
from graphstack.formats.recipe_format import Recipe, TableRecipe
from graphstack.formats.tables.column import Mask
from graphstack.formats.tables.dating import unread_dates
from graphstack.formats.tables.plan import Plan, Plans, outer_links
from graphstack.formats.tables.sampled import outside
from graphstack.formats.tables.values import look_alikes

_WORDS = {"flag": "yes or no", "list": "list of categories", "ignore": "ignored"}
_WORDS |= {"embedding": "embedding, for the template similar"}


def describe(plans: Plans, hidden: Mapping[str, Mask], recipe: Recipe) -> Iterator[str]:
    as_of = recipe.as_of
    for plan in plans.values():
        yield f"{plan.name}: {len(plan.sheet):,} rows, {_rows(plan, plans)}"
        columns = defaultdict(list)
        for name in plan.sheet.columns:
            if name in plan.links or name in plan.roles:
                columns[_meaning(plan, name, as_of)].append(name)
        yield from (f"  {meaning}: {listing(each)}" for meaning, each in columns.items())
        if plan.dated_through:
            yield f"  dated by its {' and '.join(plan.dated_through)}"
        if recipe.horizon and plan.links and not (plan.is_timed or plan.label):
            yield "  undated, so an example sees its rows at any time"
        if plan.ended:
            yield f"  seen once the whole day or period is over: {listing(plan.ended)}"
        if recipe.horizon and recipe.at == f"{plan.name}.{plan.dated_by}":
            yield f"  each asked at its {plan.dated_by}, and known {recipe.horizon} later"
        if count := int(outside(plan).sum()):
            yield f"  outside the sample, and read only for their dates: {count:,} rows"
        if plan.is_counted:
            yield f"  repeated links: {plan.repeats:,}, counted by {plan.name}_count"
        elif plan.repeats:
            yield f"  repeated links: {plan.repeats:,}, each read once (see counted in a recipe)"
        if as_of is not None and hidden[plan.name].any():
            yield f"  hidden as of {as_of}: {hidden[plan.name].sum():,} rows"


def warnings(plans: Plans, data: Dataset) -> Iterator[str]:
    for plan in plans.values():
        yield from (*plan.sheet.warnings, *plan.warnings, *_respellings(plan), *_unread_dates(plan))
    ignored = [f"{p.name}.{c} ({why})" for p in plans.values() for c, why in p.reasons.items()]
    if ignored:
        yield (
            f"Ignored {len(ignored):,} of the columns: {listing(ignored)}. To use one, give it a "
            "role, such as category or text, with --column or columns=."
        )
    if apart := _cut_off(plans):
        yield (
            f"No chain of links joins the target to {listing(apart)}, so no rule can use those "
            'rows. If a column is a link, say --column "TABLE.COLUMN=-> TABLE" '
            "(columns= in Python)."
        )
    if data.target_name is not None and not len(data.labels.rows):
        yield f"No row has a label for {data.target_name}, so there is nothing to learn from."


def as_recipe(plans: Plans, recipe: Recipe) -> Recipe:
    """The recipe that states all that was inferred."""
    tables = {}
    for name, plan in plans.items():
        roles = {**plan.roles, **{column: link.role for column, link in plan.links.items()}}
        order = [*outer_links(plan, plans), *plan.sheet.columns]
        for column, (role, made) in plan.divided.items():
            roles = {each: its for each, its in roles.items() if each not in made} | {column: role}
            order.append(column)
        stated = {
            "counted": plan.is_counted or plan.spec.counted,
            "parts": plan.parts,
            "vocabulary": plan.vocabulary,
            "key": plan.key,
            "rows": plan.rows,
            "dated_by": plan.dated_by or ("" if "date" in roles.values() else plan.spec.dated_by),
            "columns": {column: roles[column] for column in order if column in roles},
        }
        tables[name] = plan.spec.model_copy(update=stated)
    return recipe.model_copy(update={"tables": {**_test_parts(plans, recipe), **tables}})


def _test_parts(plans: Plans, recipe: Recipe) -> dict[str, TableRecipe]:
    """The tables whose rows went to another, and so have no plan of their own."""
    return {name: spec for name, spec in recipe.tables.items() if name not in plans}


def _respellings(plan: Plan) -> Iterator[str]:
    """They are not merged, since Co is not CO."""
    for name in (name for name, role in plan.roles.items() if role == "category"):
        column = plan.sheet.columns[name]
        if column.is_text and (pairs := look_alikes(column)):
            earlier, later = pairs[0]
            others = f", like {len(pairs) - 1:,} more" if len(pairs) > 1 else ""
            yield (
                f"{plan.sheet.cite(column, later)}, which is kept apart from "
                f"{column.texts[earlier][:80]!r}{others}. If they mean the same, spell them alike."
            )


def _unread_dates(plan: Plan) -> Iterator[str]:
    for name in unread_dates(plan):
        column = plan.sheet.columns[name]
        if name not in plan.spec.columns:
            yield (
                f"{plan.sheet.cite(column, 0)}, which was not read as a date, so it can hide no "
                "row. If it is one, write it like 2024-12-31."
            )


def _rows(plan: Plan, plans: Plans) -> str:
    if plan.rows == "entities":
        key = f"with the key {' + '.join(plan.key)}" if plan.key else "numbered by row"
        key = "known by its links and its time" if plan.has_timed_ids else key
        return f"each an entity, {key}"
    if plan.rows == "tuples":
        return "each an example" if plan.label else "each one fact"
    tables = " and ".join(plan.links[name].table for name in outer_links(plan, plans))
    if plan.rows == "weights":
        return f"each a weighted category of {tables}"
    return f"each {'a link between' if len(outer_links(plan, plans)) > 1 else 'about'} {tables}"


def _meaning(plan: Plan, name: str, as_of: str | None) -> str:
    if link := plan.links.get(name):
        place = f"{link.table}.{link.column}" if link.column else link.table
        return f"link to {place}{'' if link.has_table else ' (no table)'}"
    meaning = _WORDS.get(plan.roles[name], plan.roles[name])
    if name == plan.label:
        return f"target ({'classes' if meaning == 'category' else meaning})"
    if meaning == "text":
        return f"text, by {len(plan.vocabulary.get(name, '').split()):,} of its words"
    if meaning == "date":
        meaning = "date of the row" if name == plan.dated_by else "date"
        return f"{meaning}, as {'an age in days' if is_cutoff(as_of) else 'a time'}"
    return f"{meaning} ({plan.reasons[name]})" if name in plan.reasons else meaning


def _cut_off(plans: Plans) -> list[str]:
    joined = {name for name, plan in plans.items() if plan.label}
    groups = [{name, *(link.table for link in plan.links.values())} for name, plan in plans.items()]
    while beyond := {name for group in groups if group & joined for name in group} - joined:
        joined |= beyond
    return [name for name in plans if name not in joined] if joined else []
