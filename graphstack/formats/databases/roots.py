"""Picking a sample's roots, the entities whose rows it holds. No label is read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphstack.data.questions import is_question, parse_question
from graphstack.data.targets import named
from graphstack.errors import InputError
from graphstack.formats.databases.schema import Database
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables.plan import Plans, key_columns

FEWEST_PARENTS = 50  # fewer, with all their examples, would not stand for the rest

Names = tuple[str, ...]


class Way(NamedTuple):
    """A link: some columns of a child, and those of the parent, which may have no table."""

    child: str
    link: str
    own: Names
    parent: str
    referred: Names


class Roots(NamedTuple):
    """`size` of the `among` values in the `columns` of `table`, which are the `key` of `type`."""

    type: str
    key: Names
    table: str
    columns: Names
    size: int
    among: int


def ways_of(plans: Plans) -> list[Way]:
    """Less the links of records to the rows that hold them, which come with those rows."""
    ways = []
    for plan in plans.values():
        for name, link in plan.links.items():
            if plan.sheet.columns[name].hint != "row":
                own = tuple(key_columns(plan, name, link, plans) or [name])
                key = plans[link.table].key if link.has_table else [""]
                ways.append(
                    Way(
                        plan.name,
                        name,
                        own,
                        link.table,
                        (link.column,) if link.column else tuple(key),
                    )
                )
    return ways


def choose_roots(
    plans: Plans, ways: Sequence[Way], recipe: Recipe, database: Database, counts: Mapping[str, int]
) -> Roots:
    """What a question is about; or the examples; or, if their history matters, their parents."""
    size = recipe.sample or 0

    def through(way: Way, count: float) -> Roots:
        among = database.count(way.child, distinct=way.own)
        wanted = max(1, round(count * among / counts[way.child])) if count else size
        return Roots(way.parent, way.referred, way.child, way.own, wanted, among)

    if is_question(recipe.target):
        types = [*plans, *(way.parent for way in ways)]
        name = named("table in the question", parse_question(str(recipe.target)).subject, {*types})
        if name not in plans:
            return through(
                max((w for w in ways if w.parent == name), key=lambda w: counts[w.child]), 0
            )
        plan = plans[name]
    elif labelled := [each for each in plans.values() if each.label]:
        plan = labelled[0]
        has_key = not {*plan.key} <= plan.links.keys()
        own = [way for way in ways if way.child == plan.name != way.parent]
        parents = [
            through(way, size)
            for way in (own if recipe.horizon or not has_key else ())
            if database.count(plan.name, filled=way.own) == counts[plan.name]
        ]
        best = max(parents, key=lambda each: each.among, default=None)
        if best and (best.size >= min(FEWEST_PARENTS, size / FEWEST_PARENTS) or not has_key):
            return best
    else:
        raise InputError(
            "--sample picks examples, so it needs a target that is a column or a question. Give "
            "one with --target (target= in Python)."
        )
    if not plan.key:
        raise InputError(
            f"--sample picks rows of {plan.name} by their key, and it has none. Name one, with "
            f"{plan.override('COLUMN', 'key')} (keys= in Python)."
        )
    return Roots(plan.name, tuple(plan.key), plan.name, tuple(plan.key), size, counts[plan.name])
