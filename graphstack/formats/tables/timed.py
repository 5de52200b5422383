"""The options that give each example of some tables a time, and the column that holds it."""

from graphstack.data.dates import is_cutoff
from graphstack.data.questions import is_question
from graphstack.data.times import (
    read_duration,
)
from graphstack.errors import InputError
from graphstack.formats.recipe_format import Recipe, amended
from graphstack.formats.tables.dating import Place, default_time
from graphstack.formats.tables.plan import Plans, split_column, unknown_column


def mark_time(plans: Plans, recipe: Recipe) -> None:
    """The column that `at` names holds dates, whatever else it might be taken for."""
    if recipe.at is not None and not is_question(recipe.target):
        table, column = stated_place(plans, recipe.at)
        if column == plans[table].label or column in plans[table].links:
            raise InputError(f"--at {recipe.at} is the target or a link. Name a column of dates.")
        plans[table].roles[column] = "date"


def horizon_questions(plans: Plans, recipe: Recipe) -> list[str]:
    """A table of labels with dates must say how it is meant."""
    at = default_time(plans)
    if at is None or recipe.horizon or recipe.as_of or recipe.format_version == 1:
        return []
    return [
        f"Each label has its own date ({at}). How long after that is it known? Say so with "
        "--horizon, such as --horizon 28d; otherwise an example would see its own future. To hide "
        "the same rows from all, give --as-of DATE instead (horizon= or as_of= in Python)."
    ]


def with_time(plans: Plans, recipe: Recipe) -> Recipe:
    """The recipe with both `at` and `horizon`, or with neither."""
    asks = is_question(recipe.target)
    if recipe.every is not None and not asks:
        raise InputError(
            '--every is for a question, such as --target "customers: count(orders) = 0". A table '
            "of labels has its own dates, so leave it out."
        )
    if recipe.at is None and recipe.horizon is None and recipe.active is None and not asks:
        return recipe
    if is_cutoff(recipe.as_of):
        raise InputError(
            f"--as-of {recipe.as_of} gives all examples one time, and --at with --horizon gives "
            "each its own. Keep one of the two."
        )
    if asks:
        if recipe.horizon is None:
            raise InputError(
                "How far ahead does the question look? Say so with --horizon, such as "
                "--horizon 28d (horizon= in Python)."
            )
        return recipe
    at = recipe.at or default_time(plans)
    if at is None:
        raise InputError(
            "--horizon and --active need the time of each example. Name its column with "
            "--at TABLE.COLUMN (at= in Python)."
        )
    if recipe.horizon is None:
        raise InputError(
            f"How long after {at} is each label known? Say so with --horizon, such as "
            "--horizon 28d (horizon= in Python)."
        )
    read_duration(recipe.horizon, "horizon")
    return amended(recipe, at=".".join(stated_place(plans, at)))


def stated_place(plans: Plans, wanted: str) -> Place:
    sheets = {name: plan.sheet for name, plan in plans.items()}
    labelled = {name: sheets[name] for name, plan in plans.items() if plan.label}
    found = split_column(wanted, labelled) or split_column(wanted, sheets)
    if found is None:
        raise unknown_column("column for --at", wanted, sheets)
    return found
