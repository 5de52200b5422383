"""The options that settle a doubt about how data is to be read."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from graphstack.errors import InputError

Text = str | None
Texts = list[str] | None

Name = Annotated[Text, Option(help="The dataset's name; by default the source's.")]
Folder = Annotated[Path | None, Option("--from", metavar="DIR", help="Where a recipe's files are.")]
AsOf = Annotated[
    Text,
    Option(
        metavar="DATE",
        help="When the labels were decided: hide the rows from then on. 'now' hides none.",
    ),
]
At = Annotated[
    Text,
    Option(
        metavar="TABLE.COLUMN",
        help="Each example's time: it sees only earlier rows. For a question, a date to ask at.",
    ),
]
Horizon = Annotated[
    Text, Option(metavar="LENGTH", help="How long after its time a label is known, such as 28d.")
]
Every = Annotated[
    Text, Option(metavar="LENGTH", help="How often to ask a question. Default: the horizon.")
]
Active = Annotated[
    Text, Option(metavar="LENGTH", help="Ask only about entities with a row this recently.")
]
AtDate = Annotated[
    Text, Option("--at", metavar="DATE", help="Ask about every active entity at this date.")
]
Sample = Annotated[
    int | None,
    Option(metavar="N", help="Of a database, read about N examples and only the rows they reach."),
]
Encoding = Annotated[Text, Option(help="Of the text files, if not UTF-8.")]
Decimal = Annotated[Text, Option(help="The tables' decimal mark, '.' or ','.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 03/04/2020.")
]
Columns = Annotated[
    Texts,
    Option(
        "--column",
        metavar="TABLE.COLUMN=ROLE",
        help="Correct what is inferred of a column or a property. Repeatable.",
    ),
]
Hidden = Annotated[
    Texts,
    Option(
        metavar="PREDICATE",
        help="Where it is not stated it is unknown, not false. Repeatable; or 'none'.",
    ),
]


def reading_options(
    name: Name = None,
    folder: Folder = None,
    as_of: AsOf = None,
    at: At = None,
    horizon: Horizon = None,
    every: Every = None,
    active: Active = None,
    sample: Sample = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    columns: Columns = None,
    hidden: Hidden = None,
) -> dict[str, Any]:
    """The options of `load` that `run` has too."""
    return {**locals(), "columns": column_roles(columns)}


def column_roles(columns: Texts) -> dict[str, str] | None:
    roles = {}
    for each in columns or ():
        column, equals, role = each.rpartition("=")
        if not equals:
            raise InputError(f"--column {each} has no role. Write it as in people.zip=category.")
        roles[column.strip()] = role.strip()
    return roles or None
