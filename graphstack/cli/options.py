"""Options that several commands share."""

from typing import Annotated, Any

from typer import Option


def option(*names: str, help: str, metavar: str | None = None) -> Any:
    """An option whose help says what its default is."""
    return Option(*names, help=help, metavar=metavar, show_default=False)


Target = Annotated[str | None, option(help="What to predict, such as topic or topic=Theory.")]
Exclude = Annotated[
    list[str] | None, option(help="Leave out a predicate; may repeat.", metavar="PREDICATE")
]
TestSize = Annotated[
    float | None, option(help="The share to test on. Default: the source's split, or 0.4.")
]
Group = Annotated[
    str | None, option(help="Hold out whole groups of this predicate.", metavar="PREDICATE")
]
Latest = Annotated[
    str | None, option(help="Hold out the latest by this date or number.", metavar="PREDICATE")
]
SplitKind = Annotated[
    str, Option(help="auto holds out later examples or other groups if the use does; or random.")
]
WithIds = Annotated[bool, Option("--with-ids", help="Let the file name examples by their ids.")]
