"""Tables with a question as their target get the table of labels that it stands for."""

from dataclasses import replace

import numpy as np

from graphstack.data import Dataset, Domain, Predicate, Table
from graphstack.data.answers import Schedule, answered, split_rows
from graphstack.data.dates import DateColumn, date_columns, with_dates
from graphstack.data.histories import columns_of
from graphstack.data.origins import Origin, with_origins
from graphstack.data.questions import parse_question
from graphstack.data.reading import Meaning
from graphstack.data.schema import default_modes
from graphstack.data.targets import named
from graphstack.data.times import read_duration, read_time
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables.convert import Conversion

EXAMPLES = "examples"


def schedule_of(recipe: Recipe) -> Schedule:
    every = read_duration(recipe.every or recipe.horizon, "every" if recipe.every else "horizon")
    return Schedule(every, None if recipe.at is None else read_time(recipe.at, "--at (at=)"))


def with_answers(
    data: Dataset, conversion: Conversion, recipe: Recipe, *, strict: bool
) -> tuple[Dataset, list[str]]:
    """`data` with its examples and their labels, and lines that describe them."""
    question = parse_question(str(recipe.target))
    subject = named("table in the question", question.subject, data.entities)
    table = split_rows(question, data.entities)[0]
    by = question.by and named(f"column of {table}", question.by, columns_of(data, table))
    name = EXAMPLES
    while any(each.startswith(name) for each in (*data.domains, *data.tables)):
        name = f"asked_{name}"
    link = Predicate(f"{name}_{subject}", (name, subject))
    time = Predicate(f"{name}_at", (name, f"{name}_at"))
    conversion.meanings[link.key] = Meaning(f"{name}.{subject}")
    conversion.meanings[time.key] = Meaning(f"{name}.at", "date")
    origins = {link.key: Origin("link", name, subject), time.key: Origin("column", name, "at")}
    domains = {**data.domains, name: Domain.of(name, "entity", [])}
    domains[time.name] = Domain(time.name, "number", np.empty(0), is_time=True)
    tables = [*data.tables.values(), *(Table(p, np.empty((0, 3), np.int32)) for p in (link, time))]
    timing = conversion.timing(data, name, np.empty(0))
    data = replace(
        data,
        domains=dict(sorted(domains.items())),
        entities=dict(sorted({**data.entities, name: np.empty((0, 2), np.int32)}.items())),
        tables={each.predicate.key: each for each in sorted(tables, key=lambda t: t.predicate)},
        modes=tuple(
            sorted({*data.modes, *(m for p in (link, time) for m in default_modes(p, domains))})
        ),
        about=with_origins(data.about, origins),
        timing=replace(
            timing,
            is_label_table=True,
            subjects=(subject,),
            dated_by={**timing.dated_by, name: time.key},
            activity=(table, by),
        ),
    )
    clock = DateColumn(f"{name}.at", time.name, (name,), "cutoff", unit="time")
    data = with_dates(data, [*date_columns(data), clock], None)
    listed = conversion.listed(data, subject)
    return answered(
        data, question, schedule_of(recipe), listed, strict=strict, ends=conversion.ends(table)
    )
