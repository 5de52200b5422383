"""Sheets and a recipe, however incomplete, become a Dataset."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from graphstack.data import Dataset
from graphstack.data.dates import NOW, all_came_first, is_cutoff
from graphstack.data.hindsight import hindsight_questions
from graphstack.data.questions import is_question, parse_question
from graphstack.data.reading import Earlier
from graphstack.data.targets import retarget
from graphstack.errors import InputError, Questions
from graphstack.files import check_file
from graphstack.formats.recipe_format import (
    ARROW,
    RECIPE,
    TIME_OPTIONS,
    Recipe,
    amended,
    save_recipe,
)
from graphstack.formats.tables import following, sampled, summary
from graphstack.formats.tables.asked import with_answers
from graphstack.formats.tables.convert import Conversion
from graphstack.formats.tables.keys import find_keys_and_links
from graphstack.formats.tables.layout import layout_of
from graphstack.formats.tables.parts import join_test_rows
from graphstack.formats.tables.plan import Plans, split_column, stated_plans, unknown_column
from graphstack.formats.tables.predictions import less_predictions
from graphstack.formats.tables.roles import find_roles
from graphstack.formats.tables.settled import settled, statement
from graphstack.formats.tables.sheet import Sheet, find_name, named
from graphstack.formats.tables.timed import horizon_questions, mark_time, with_time


@dataclass(frozen=True)
class Overrides:
    """What a user says beside the recipe."""

    columns: Mapping[str, str] | None = None
    keys: Mapping[str, str | Sequence[str]] | None = None
    write_recipe: str | Path | None = None
    force: bool = False
    recall: Callable[[str], Earlier | None] = lambda name: None  # how such data was read before

    def __post_init__(self) -> None:
        examples = {"columns": '{"people.zip": "category"}', "keys": '{"people": "id"}'}
        for name, example in examples.items():
            if not isinstance(getattr(self, name), Mapping | None):
                raise InputError(f"{name}= takes a dict, such as {example}.")
        if self.write_recipe is not None:
            check_file(self.write_recipe, RECIPE, force=self.force)

    def refuse_for(self, kind: str, recipe: Recipe) -> None:
        """Options that only tables have must not seem to work on anything else."""
        if is_cutoff(recipe.as_of) and kind != "a graph":
            raise InputError(
                f"--as-of {recipe.as_of} cannot be applied to {kind}, only to tables and graphs. "
                f"Take the later facts out, and say --as-of {NOW}."
            )
        if recipe.sample:
            raise _not_a_database(kind)
        for name in TIME_OPTIONS if kind != "a graph" else ():
            if getattr(recipe, name) is not None:
                raise InputError(
                    f"--{name} is for tables and graphs, not for {kind}. Leave it out."
                )
        options = {
            "--decimal": recipe.decimal,
            "--day-first": recipe.day_first,
            "--column": self.columns or None,
            "keys=": self.keys or None,
            "--write-recipe": self.write_recipe,
        }
        for flag, value in options.items():
            if value is not None:
                raise InputError(f"{flag} is for tables, not for {kind}. Leave it out.")


def _not_a_database(kind: str) -> InputError:
    return InputError(
        f"--sample (sample=) is for a SQLite, DuckDB or PostgreSQL database, not for {kind}. Leave "
        "it out, or put the tables in a database."
    )


def read_sheets(sheets: Mapping[str, Sheet], recipe: Recipe, overrides: Overrides) -> Dataset:
    """All that the user must settle is asked at once, before any recipe is written."""
    recalled = overrides.recall(recipe.name or "tables")
    if (
        recipe.sample
        and not (recalled and recalled.fixed)
        and not all(s.pulled for s in sheets.values())
    ):
        raise _not_a_database("files or DataFrames")
    sheets, recipe, earlier, stated = _prepared(sheets, recipe, overrides)
    questions: list[str] = []
    while True:
        try:
            data, plans, open_questions = _converted(sheets, recipe, earlier, stated)
            break
        except Questions as asked:
            questions += asked.questions
            recipe = amended(recipe, **asked.meanwhile)
    if not open_questions and not (recalled and recalled.fixed):
        open_questions = hindsight_questions(data) or horizon_questions(plans, recipe)
    if questions := [*questions, *open_questions]:
        raise Questions(questions)
    if recalled and recalled.fixed:  # only its scores are shown, so say what became of its rows
        for note in (each for p in plans.values() for each in (*p.sheet.warnings, *p.warnings)):
            logging.getLogger("graphstack").warning("%s", note)
    if overrides.write_recipe is not None:
        save_recipe(summary.as_recipe(plans, recipe), overrides.write_recipe, force=overrides.force)
    return data


def linked_plans(
    sheets: Mapping[str, Sheet], recipe: Recipe, overrides: Overrides
) -> tuple[Plans, Recipe]:
    """The target, keys and links that reading would find, and the recipe that it would follow."""
    sheets, recipe, _, _ = _prepared(sheets, recipe, overrides)
    return _linked(sheets, recipe)[0], recipe


def _prepared(
    sheets: Mapping[str, Sheet], recipe: Recipe, overrides: Overrides
) -> tuple[Mapping[str, Sheet], Recipe, Earlier | None, str]:
    """The sheets and the recipe, after an earlier reading and the user's corrections."""
    recalled = overrides.recall(recipe.name or "tables")
    earlier, stated = following.applicable(recalled, recipe), statement(recipe)
    sheets, recipe = less_predictions(sheets, recipe, earlier.reading["tables"] if earlier else ())
    if earlier:
        sheets, recipe, columns = following.followed(
            sheets, recipe, overrides.columns or {}, earlier
        )
        overrides, stated = replace(overrides, columns=columns), earlier.reading["stated"]
    if recipe.target is None and not (recalled and recalled.fixed):
        own = [f"{name}.{s.declared.target}" for name, s in sheets.items() if s.declared.target]
        recipe = amended(recipe, target=own[0]) if own else recipe
    sheets = following.with_label_column(sheets, recipe)
    if is_question(recipe.target):
        parse_question(str(recipe.target))  # a slip in it must not wait for the tables
    return sheets, _overridden(recipe, sheets, overrides), earlier, stated


def _linked(sheets: Mapping[str, Sheet], recipe: Recipe) -> tuple[Plans, str | None]:
    plans = stated_plans(join_test_rows(sheets, recipe), recipe.tables)
    sampled.keep_links(plans)
    chosen_class = _mark_target(plans, recipe.target)
    mark_time(plans, recipe)
    find_keys_and_links(plans)
    return plans, chosen_class


def _converted(
    sheets: Mapping[str, Sheet], recipe: Recipe, earlier: Earlier | None, stated: str
) -> tuple[Dataset, Plans, list[str]]:
    plans, chosen_class = _linked(sheets, recipe)
    find_roles(
        plans,
        []
        if chosen_class is None
        else [chosen_class.strip(), *map(str.strip, chosen_class.split(","))],
    )
    recipe = with_time(plans, recipe)
    if earlier:
        following.name_as_before(plans, earlier, as_ages=is_cutoff(recipe.as_of))
    if earlier and earlier.fixed:
        following.close_examples(plans, earlier.reading)
    conversion = Conversion(plans, recipe)
    data = conversion.facts_and_labels()
    asked: list[str] = []
    if is_question(recipe.target):
        data, asked = with_answers(data, conversion, recipe, strict=not (earlier and earlier.fixed))
    elif chosen_class is not None:
        data = retarget(data, f"{data.target_name}={chosen_class}")
    elif recipe.target is not None and data.target_name is None:
        data = retarget(data, recipe.target)
    about = {
        **data.about,
        "inferred": [*summary.describe(plans, conversion.hidden, recipe), *asked],
        "reading": {
            **settled(plans, recipe, conversion.names, conversion.meanings),
            "stated": stated,
            "layout": layout_of(data, plans, conversion, recipe),
        },
    }
    warnings = (*data.warnings, *summary.warnings(plans, data))
    data = sampled.marked(replace(data, about=about, warnings=warnings), plans)
    return as_stated(data, recipe), plans, conversion.timeline.questions()


def as_stated(data: Dataset, recipe: Recipe) -> Dataset:
    """`data` as of now, if the recipe says so. One of format 1 had no way to, and meant it."""
    if recipe.format_version == 1 and data.about.get("dates") and not data.about["as_of"]:
        note = (
            "This recipe is of format 1 and has no as_of, so every dated row is taken to have come "
            "before the labels. If some did not, give --as-of DATE (as_of= in Python)."
        )
        return all_came_first(data._sharing_facts(warnings=(*data.warnings, note)))
    return all_came_first(data) if recipe.as_of == NOW else data


def _overridden(recipe: Recipe, sheets: Mapping[str, Sheet], overrides: Overrides) -> Recipe:
    tables = {
        named("table", name, sheets): spec.model_dump()
        for name, spec in recipe.tables.items()
        if not spec.optional or find_name(name, sheets)
    }
    for name, key in (overrides.keys or {}).items():
        tables.setdefault(named("table", name, sheets), {})["key"] = key
    stated_keys: dict[str, list[str]] = defaultdict(list)
    for wanted, role in (overrides.columns or {}).items():
        found = split_column(str(wanted), sheets)
        if found is None:
            raise unknown_column("column", wanted, sheets)
        table = tables.setdefault(found[0], {})
        if role == "key":
            stated_keys[found[0]].append(found[1])
            table["key"] = stated_keys[found[0]]
            table["columns"] = {
                name: each
                for name, each in table.get("columns", {}).items()
                if name != found[1] or each.startswith(ARROW)
            }
        else:
            table["columns"] = {**table.get("columns", {}), found[1]: role}
    return amended(recipe, tables=tables)


def _mark_target(plans: Plans, target: str | None) -> str | None:
    """Note which column holds the labels. Gives the class of `table.column=class`."""
    if target is None or is_question(target):
        return None
    sheets = {name: plan.sheet for name, plan in plans.items()}
    head, _, tail = target.partition("=")
    found, chosen_class = split_column(target, sheets), None
    if found is None and tail:
        found, chosen_class = split_column(head.strip(), sheets), tail
    if found is None:
        if find_name(target, sheets):
            return None  # a table of links: the links that it lacks are the negative examples
        raise unknown_column("target", head, sheets)
    plan, column = plans[found[0]], found[1]
    if column in plan.key or column in plan.links:
        raise InputError(f"{plan.name}.{column} is a key or a link. Choose another target.")
    plan.label = column
    if plan.roles.get(column) == "ignore":
        del plan.roles[column]
    return chosen_class
