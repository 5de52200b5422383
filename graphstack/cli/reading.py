"""The options that settle a doubt about how data is to be read."""

from typing import Annotated

from typer import Option

from graphstack.errors import InputError

Text = str | None
Texts = list[str] | None

AsOf = Annotated[
    Text,
    Option(
        metavar="DATE",
        help="When the labels were decided: hide the rows from then on. 'now' hides none.",
    ),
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


def column_roles(columns: Texts) -> dict[str, str] | None:
    roles = {}
    for each in columns or ():
        column, equals, role = each.rpartition("=")
        if not equals:
            raise InputError(f"--column {each} has no role. Write it as in people.zip=category.")
        roles[column.strip()] = role.strip()
    return roles or None
