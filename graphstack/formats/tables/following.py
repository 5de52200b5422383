"""Reading tables in the way that earlier ones were read."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from graphstack.data.dates import is_cutoff
from graphstack.data.questions import is_question
from graphstack.data.reading import Earlier, Reading
from graphstack.data.spelling import respellings
from graphstack.errors import InputError, listing
from graphstack.formats.recipe_format import ARROW, TIME_OPTIONS, Recipe, TableRecipe, amended
from graphstack.formats.tables import dates, names, numbers
from graphstack.formats.tables.column import Column
from graphstack.formats.tables.parts import join_test_rows
from graphstack.formats.tables.plan import Plans, split_column
from graphstack.formats.tables.settled import EMPTIED, YEAR_FIRST, statement
from graphstack.formats.tables.sheet import INDEX, NEW, Sheet, find_name

Sheets = Mapping[str, Sheet]

_INFERRED = {"key", "rows", "dated_by", "columns", "parts"}
_log = logging.getLogger("graphstack")


def applicable(earlier: Earlier | None, recipe: Recipe) -> Earlier | None:
    """A recipe that says something else than the earlier one is the user's later word."""
    earlier = earlier and earlier.of("tables")
    return earlier if earlier and statement(recipe) in ("", earlier.reading["stated"]) else None


def earlier_specs(reading: Reading) -> dict[str, TableRecipe]:
    return {name: TableRecipe(**each["recipe"]) for name, each in reading["tables"].items()}


def followed(
    sheets: Sheets, recipe: Recipe, corrections: Mapping[str, str], earlier: Earlier
) -> tuple[Sheets, Recipe, dict[str, str]]:
    """The sheets under their earlier names, the recipe that reads them as then, and corrections.

    A table or column that is absent gives no predicate, so a model that tests it refuses the data.
    """
    reading, specs = earlier.reading, earlier_specs(earlier.reading)
    label = tuple(reading["label"] or ())
    renamed = _table_names(sheets, specs, label, by_columns=recipe.target is None)
    sheets = {renamed.get(n, n): replace(s, name=renamed.get(n, n)) for n, s in sheets.items()}
    tables = {renamed.get(name, name): spec for name, spec in recipe.tables.items()}
    target = recipe.target or reading["target"]
    recipe = _timed_as_before(recipe, earlier, str(target))
    if earlier.fixed:
        target = reading["target"]
        has_labels = label and (label[0] in sheets or recipe.horizon)
        target = ".".join(label) if has_labels else target if is_question(target) else None
        recipe = recipe.model_copy(update={"target": target, "tables": {**tables, **specs}})
        sheets = join_test_rows(with_label_column(sheets, recipe), recipe)
        sheets, corrections = _emptied(sheets, corrections)
        sheets = {name: sheet for name, sheet in sheets.items() if name in specs}
        tables = {name: spec for name, spec in tables.items() if name in sheets}
    found = split_column(str(target).partition("=")[0].strip(), sheets) if target else None
    is_retargeted = target != reading["target"] and not earlier.fixed and found != label
    corrected = [place for each in corrections if (place := split_column(str(each), sheets))]
    sheets = dict(sheets)
    for name in sorted(specs.keys() & sheets.keys()):
        given = tables.get(name, TableRecipe()).model_dump(exclude_defaults=True, exclude=_INFERRED)
        spec = specs[name].model_copy(update={"file": [], **given})
        sheet = _with_headings(sheets[name], spec)
        own_label = label[1] if label[:1] == (name,) and not is_retargeted else None
        spec = _without_absent_tables(spec, specs, sheets)
        if lacking := _lacking(sheet, spec, specs, dated=bool(recipe.as_of or recipe.horizon)):
            if earlier.fixed:
                raise InputError(
                    f"{sheet.file or name} lacks {listing(lacking)}, by which the rows of {name} "
                    f"were told apart or linked in training. It has {listing(sheet.columns)}."
                )
            _log.info("%s no longer has %s, so it is read afresh.", name, listing(lacking))
            continue
        spec = _narrowed(spec, sheet, own_label)
        reopened = [column for table, column in corrected if table == name]
        if is_retargeted:
            reopened += [column for table, column in filter(None, (label, found)) if table == name]
        if reopened and not earlier.fixed:
            spec = _reopened(spec, reopened)
        if earlier.fixed:
            spec = spec.model_copy(update={"columns": {**spec.columns, "*": "ignore"}})
        habits = _lasting(reading["tables"][name]["habits"], sheet, spec, recipe)
        sheet = _spelled_as_before(replace(sheet, habits=habits), spec, reading)
        sheets[name], tables[name] = sheet, spec
    if label and label[0] not in sheets and holds_only_labels(specs[label[0]], label[1], recipe):
        if not earlier.fixed and not is_retargeted and _parents(specs[label[0]]) <= {*sheets}:
            tables[label[0]] = specs[label[0]]
    elif recipe.target is None and target and not specs.keys() & sheets.keys():
        target = None  # nothing of the earlier tables is left
    recipe = amended(recipe.model_copy(update={"target": target}), tables=tables)
    return sheets, recipe, dict(corrections)


def _timed_as_before(recipe: Recipe, earlier: Earlier, target: str) -> Recipe:
    """A model asks its question where the new rows end, not at a date that it was given once."""
    before = dict(earlier.reading.get("time", {}))
    if earlier.fixed and before:
        if is_cutoff(recipe.as_of):
            raise InputError("The model's examples each have a time. Give --at, not --as-of.")
        asks = is_question(earlier.reading["target"])
        return recipe.model_copy(update=before | ({"at": None} if asks else {}))
    if earlier.fixed:
        return recipe.model_copy(update=dict.fromkeys(TIME_OPTIONS))
    if recipe.as_of or is_question(target) != is_question(earlier.reading["target"]):
        return recipe
    return recipe.model_copy(update={k: getattr(recipe, k) or each for k, each in before.items()})


def name_as_before(plans: Plans, earlier: Earlier, *, as_ages: bool) -> None:
    """A predicate keeps its name, whichever other columns of that name have come or gone."""
    for name in plans.keys() & earlier.reading["tables"].keys():
        plan, was_ages = plans[name], earlier.reading["ages"]
        plan.ended = dict(earlier.reading["tables"][name].get("ended", {}))
        plan.predicates = {
            column: predicate
            for column, predicate in earlier.reading["tables"][name]["names"].items()
            if plan.roles.get(column) != "date" or as_ages == was_ages
        }


def close_examples(plans: Plans, reading: Reading) -> None:
    """A model scores the rows that it is given, and not whoever else the other tables mention.

    That is unless its training data, too, had such entities with no row.
    """
    label = reading["label"] and reading["tables"][reading["label"][0]]["recipe"]
    spec = TableRecipe(**label) if label else TableRecipe()
    subjects = _parents(spec) if spec.rows == "facts" else set((reading["label"] or ())[:1])
    for name in (subjects & plans.keys()) - {*reading.get("open", ())}:
        plans[name].is_closed = True


def with_label_column(sheets: Sheets, recipe: Recipe, *, stated_only: bool = True) -> Sheets:
    """Next month's files have no outcome yet, so an absent target is an empty one."""
    place = label_place(recipe, stated_only=stated_only)
    if place is None:
        return sheets
    name, label = place
    spec, present = recipe.tables[name], find_name(name, sheets)
    if present is None:
        if not holds_only_labels(spec, label, recipe):
            return sheets
        columns = {each: Column.of(each, []) for each in spec.columns}
        return {**sheets, name: Sheet(name, columns, np.empty(0, np.int64))}
    sheet = sheets[present]
    if find_name(label, _headings(sheet, spec).values()):
        return sheets
    columns = {**sheet.columns, label: Column.of(label, [""] * len(sheet))}
    return {**sheets, present: replace(sheet, columns=columns)}


def with_optional_labels(recipe: Recipe) -> Recipe:
    """Next month's folder need have no table that would hold nothing but labels."""
    place = label_place(recipe)
    if place is None or not holds_only_labels(recipe.tables[place[0]], place[1], recipe):
        return recipe
    spec = recipe.tables[place[0]].model_copy(update={"optional": True})
    return recipe.model_copy(update={"tables": {**recipe.tables, place[0]: spec}})


def label_place(recipe: Recipe, *, stated_only: bool = True) -> tuple[str, str] | None:
    """The table and column of a recipe's target; with `stated_only`, if it has a role there."""
    for wanted in (recipe.target or "", (recipe.target or "").partition("=")[0].strip()):
        for name, spec in recipe.tables.items():
            is_named = wanted.casefold().startswith(f"{name}.".casefold())
            column = wanted[len(name) + 1 :] if is_named else wanted
            if found := find_name(column, spec.columns):
                return name, found
            if is_named and not stated_only and "=" not in column:
                return name, column
    return None


def holds_only_labels(spec: TableRecipe, label: str, recipe: Recipe) -> bool:
    """Whether a table says nothing but the labels of another table's rows."""
    others = [role for name, role in spec.columns.items() if name != label and role != "ignore"]
    if recipe.horizon and spec.dated_by and not spec.key:
        return len(others) == 2 and min(others).startswith(ARROW)
    return spec.rows == "facts" and len(others) == 1 and others[0].startswith(ARROW)


def _table_names(
    sheets: Sheets, specs: Mapping[str, TableRecipe], label: tuple[str, ...], *, by_columns: bool
) -> dict[str, str]:
    """The earlier name of each sheet that has one: orders_july may be orders, by its columns."""
    found = {new: old for old in specs if (new := find_name(old, sheets))}
    for old in [each for each in specs if by_columns and each not in found.values()]:
        spec = specs[old]
        used = [c for c, role in spec.columns.items() if role != "ignore" and (old, c) != label]
        is_main = len(specs) == 1 or label[:1] == (old,)
        fitting = [
            new
            for new, sheet in sheets.items()
            if new not in found
            and (is_main or _resemble(old, new))
            and (used or spec.key)
            and all(find_name(each, _headings(sheet, spec).values()) for each in used or spec.key)  # type: ignore[union-attr]
        ]
        fitting = [new for new in fitting if _resemble(old, new)] or fitting
        if len(fitting) > 1:
            raise InputError(f"{listing(fitting)} could each be the table {old}. Keep just one.")
        if fitting:
            found[fitting[0]] = old
            _log.info("Read %s as the table %s.", sheets[fitting[0]].file or fitting[0], old)
    return found


def _resemble(first: str, second: str) -> bool:
    """As `orders` and `orders_july` do, or `orders_2023` and `orders_2024`."""
    words = [
        {each for each in names.tokens(name) if not each.isdigit()} for name in (first, second)
    ]
    return bool(words[0] & words[1]) or words[0] == words[1]


def _headings(sheet: Sheet, spec: TableRecipe) -> dict[str, str]:
    """Each column's name once the recipe has renamed it."""
    renamed = {find_name(old, sheet.columns): new for old, new in spec.rename.items()}
    return {name: renamed.get(name, name) for name in sheet.columns}


def _with_headings(sheet: Sheet, spec: TableRecipe) -> Sheet:
    """The columns in their earlier order and spelling, and then the new ones."""
    by_heading = {heading: name for name, heading in _headings(sheet, spec).items()}
    wanted = dict.fromkeys([*spec.columns, *(spec.key or ())])
    free = [each for each in by_heading if each not in wanted]
    columns, rest = {}, dict(sheet.columns)
    for heading in wanted:
        found = heading if heading in by_heading else find_name(heading, free)
        if found is not None and (name := by_heading[found]) in rest:
            spelling = heading if name == found else name
            columns[spelling] = replace(rest.pop(name), name=spelling)
    return replace(sheet, columns={**columns, **rest})


def _parents(spec: TableRecipe) -> set[str]:
    roles = spec.columns.values()
    return {role.removeprefix(f"{ARROW} ") for role in roles if role.startswith(ARROW)}


def _without_absent_tables(
    spec: TableRecipe, specs: Mapping[str, TableRecipe], present: Collection[str]
) -> TableRecipe:
    """A link to a table that is not there still names its entities, if it holds their keys."""
    roles = {
        f"{ARROW} {name}": f"{ARROW} {NEW}{name}"
        for name, each in specs.items()
        if name not in present and len(each.key or ()) == 1
    }
    columns = {name: roles.get(role, role) for name, role in spec.columns.items()}
    return spec.model_copy(update={"columns": columns})


def _lacking(
    sheet: Sheet, spec: TableRecipe, specs: Mapping[str, TableRecipe], *, dated: bool
) -> list[str]:
    """The absent columns without which the table's rows would mean something else."""
    needed = [*spec.keep, *spec.one_row_per, *[spec.dated_by or ""] * dated]
    is_parent = any(sheet.name in _parents(each) for each in specs.values())
    if spec.key != [INDEX] or sheet.index is None:
        needed += (spec.key or []) * (is_parent or len(spec.key or ()) > 1)
    if spec.rows != "entities":
        kinds = (ARROW,) if spec.rows == "facts" else (ARROW, "category", "number", "flag", "date")
        needed += [name for name, role in spec.columns.items() if role.startswith(kinds)]
    headings = _headings(sheet, spec).values()
    return [name for name in dict.fromkeys(needed) if name and not find_name(name, headings)]


def _narrowed(spec: TableRecipe, sheet: Sheet, label: str | None) -> TableRecipe:
    """The recipe less the columns that are absent. Rows that lack their key are numbered."""
    present = {*_headings(sheet, spec).values(), label}
    has_key = {*(spec.key or ())} <= {*present, sheet.index and INDEX}
    return spec.model_copy(
        update={
            "columns": {name: role for name, role in spec.columns.items() if name in present},
            "key": spec.key if has_key else [],
            "dated_by": spec.dated_by if spec.dated_by in present else spec.dated_by and "",
        }
    )


def _reopened(spec: TableRecipe, columns: Collection[str]) -> TableRecipe:
    """The recipe less what it says of these columns, and less what was concluded from that."""
    return spec.model_copy(
        update={
            "columns": {name: role for name, role in spec.columns.items() if name not in columns},
            "vocabulary": {n: each for n, each in spec.vocabulary.items() if n not in columns},
            "key": None if not spec.key or {*spec.key} & {*columns} else spec.key,
            "rows": None,
            "dated_by": None,
        }
    )


def _emptied(sheets: Sheets, corrections: Mapping[str, str]) -> tuple[Sheets, dict[str, str]]:
    """A model's column that the user says to ignore is there, with no values."""
    sheets, others = dict(sheets), {}
    for wanted, role in corrections.items():
        found = split_column(str(wanted), sheets)
        if found is None or role != "ignore":
            others[wanted] = role
            continue
        sheet, empty = sheets[found[0]], Column.of(found[1], [""] * len(sheets[found[0]]))
        sheets[found[0]] = replace(
            sheet,
            columns={**sheet.columns, found[1]: empty},
            habits={**sheet.habits, found[1]: EMPTIED},
        )
    return sheets, others


def _lasting(
    habits: Mapping[str, str], sheet: Sheet, spec: TableRecipe, recipe: Recipe
) -> dict[str, str]:
    """The earlier habits, less those of a kind that this table shows to have changed."""
    columns = {heading: sheet.columns[name] for name, heading in _headings(sheet, spec).items()}
    habits = {name: habit for name, habit in habits.items() if name in columns}
    for name, habit in habits.items():
        is_open = (
            habit == YEAR_FIRST and recipe.day_first is None and spec.columns.get(name) == "date"
        )
        if is_open and dates.may_be_short_year_first(columns[name]):
            raise InputError(
                f"{sheet.cite(columns[name], 0)}, and earlier the year came first. Write the year "
                "in full or, if it now comes last, say --day-first or --month-first (day_first=)."
            )
    changed = {
        habit for name, habit in habits.items() if _shown(habit, columns[name]) not in (None, habit)
    }
    emptied = {find_name(name, columns) or name: each for name, each in sheet.habits.items()}
    return {name: habit for name, habit in habits.items() if habit not in changed} | emptied


def _spelled_as_before(sheet: Sheet, spec: TableRecipe, reading: Reading) -> Sheet:
    """DOG is the class or category dog, unless both were there earlier."""
    columns = dict(sheet.columns)
    for name, heading in _headings(sheet, spec).items():
        known = reading.get("spellings", {}).get(f"{sheet.name}.{heading}")
        if reading["label"] == [sheet.name, heading]:
            known = reading.get("classes")
        if known and (changes := respellings(columns[name].texts, known)):
            columns[name] = columns[name].with_texts(changes.get(t, t) for t in columns[name].texts)
            _log.info("Read %s.%s as before: %r is %r.", sheet.name, heading, *changes.popitem())
    return replace(sheet, columns=columns)


def _shown(habit: str, texts: Column) -> str | None:
    if not texts.is_text or texts.integers is not None or texts.seconds is not None:
        return None
    if habit in dates.ORDERS.values():
        return dates.ORDERS.get(dates.order_shown(texts))
    return None if habit == YEAR_FIRST else numbers.mark_shown(texts)
