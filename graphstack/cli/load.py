"""`graphstack load`."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.output import ForceFlag, JsonFlag, print_json, print_note, print_text
from graphstack.cli.reading import (
    Active,
    AsOf,
    At,
    Columns,
    DayFirst,
    Decimal,
    Encoding,
    Every,
    Folder,
    Hidden,
    Horizon,
    Name,
    Sample,
    Text,
    Texts,
    column_roles,
)


def load(
    source: Annotated[Text, Argument(help="A recipe's name, a path, or a database's URL.")] = None,
    name: Name = None,
    target: Annotated[
        Text,
        Option(help="What to predict: a predicate, table.column, topic=Theory, or a question."),
    ] = None,
    keep: Annotated[
        Texts,
        Option(metavar="PREDICATE", help="Keep it although it gives the label away. Repeatable."),
    ] = None,
    folder: Folder = None,
    replace: Annotated[
        bool, Option("--replace", help="Replace a dataset of this name. Its runs are kept.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Read and check, with no server; store nothing.")
    ] = False,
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
    write_recipe: Annotated[
        Path | None, Option(metavar="FILE", help="Save what was inferred of tables, as TOML.")
    ] = None,
    force: ForceFlag = False,
    from_graph: Annotated[
        bool, Option("--from-graph", help="Copy your own nodes in Neo4j, which are only read.")
    ] = False,
    source_uri: Annotated[
        Text,
        Option(
            metavar="URI",
            help="Copy them from this server, logging in with NEO4J_SOURCE_USERNAME, "
            "NEO4J_SOURCE_PASSWORD and NEO4J_SOURCE_DATABASE.",
        ),
    ] = None,
    labels: Annotated[Texts, Option("--label", help="Copy only this label. Repeatable.")] = None,
    relationships: Annotated[
        Texts, Option("--relationship", help="Copy only this relationship type. Repeatable.")
    ] = None,
    key: Annotated[
        Texts, Option(help="The property, or Label.property, that identifies a node. Repeatable.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Read a dataset, check it and store it in Neo4j.

    The dataset appears whole or not at all.

    Examples:
      graphstack load cora
      graphstack load shop/ --target customers.churned --as-of 2024-01-01 --dry-run
      graphstack load shop/ --target "customers: count(orders) = 0" --horizon 28d --active 90d
      graphstack load --from-graph --name papers --target Paper.topic --key doi
    """
    options = {k: v for k, v in locals().items() if k not in ("dry_run", "as_json")}
    options["columns"] = column_roles(columns)
    from graphstack.api.sources import read_source
    from graphstack.data.screen import left_out_notes
    from graphstack.formats.checks import check

    with ExitStack() as stack:
        # Reading comes first, so that a mistake in the files does not wait for a server to start.
        graph = cache(lambda: stack.enter_context(gs.connect()))
        data = read_source(**options, connection=lambda: graph()._connection)
        checks = check(data)
        if not dry_run:
            graph().load(data, replace=replace)
    if not as_json:
        print_text(checks.text())
    for warning in checks.warnings:
        if warning not in left_out_notes(data):  # reading has said those
            print_note(f"Warning: {warning}")
    if as_json:
        print_json(checks.summary())
    else:
        print_text(
            f"Checked {data.name}; nothing was stored." if dry_run else f"Loaded {data.name}."
        )
