"""`graphstack templates` and `graphstack browse`."""

import os
from typing import Annotated

import typer

import graphstack as gs
from graphstack.cli.output import JsonFlag, print_json, print_note, print_table, print_text
from graphstack.errors import InputError

Entity = Annotated[
    str | None, typer.Option(metavar="ID", help="Show this example's voters. A pair is a,b.")
]


def templates(
    name: Annotated[
        str | None, typer.Argument(help="A template or a .cypher file. Without it, list them.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(help="The run whose votes to work out. Default: the latest.")
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(help="Show who would vote in this dataset, with no run.")
    ] = None,
    level: Annotated[
        int | None, typer.Option(help="The run's level. Default: the last with this template.")
    ] = None,
    entity: Entity = None,
    source: Annotated[
        bool, typer.Option("--source", help="Print the template's own file, to copy and change.")
    ] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Print the query that writes the votes as STACKED.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the templates, or print one as a whole query for Neo4j Browser.

    The query gives the same numbers as the run's stacked predicates. It only reads, unless you
    ask for the one that writes them back.

    Examples:
      graphstack templates
      graphstack templates depth:2 --write
      graphstack templates hlfl --entity 35
      graphstack templates adjacent --source
    """
    if name is None:
        if source or write or any(each is not None for each in (run, dataset, level, entity)):
            raise InputError(
                "Those options are for one template. Name it, as in `graphstack templates "
                "adjacent`, or leave them out for the list."
            )
        forms = gs.Graph.templates()
        if as_json:
            print_json(forms.to_dict("records"))
        else:
            print_table(list(forms.columns), forms.to_numpy().tolist())
            print_note("Add @cites,writes to a template to limit it to those relations.")
        return
    from graphstack.templates import Template
    from graphstack.templates.queries import source_text

    template = Template.parse(name)  # a mistake here should not wait for a server
    text = source_text(template)
    if write or not source:
        with gs.connect() as graph:
            text = graph.template(
                name,
                run=run,
                dataset=dataset,
                level=level,
                entity=entity,
                source=source,
                write=write,
            )
    if as_json:
        print_json({"template": template.name, "cypher": text})
    else:
        print_text(text)


def browse(
    run: Annotated[
        str | None,
        typer.Argument(
            help="A run's id, or a dataset for its promoted or latest run. Default: the latest."
        ),
    ] = None,
    query: Annotated[
        str | None,
        typer.Option(
            help="overview, picture, voters, changed, mistakes, stacked, scores or schema."
        ),
    ] = None,
    entity: Entity = None,
    open_: Annotated[
        bool, typer.Option("--open/--no-open", help="Open a web browser, or only print the link.")
    ] = True,
    as_json: JsonFlag = False,
) -> None:
    """Open Neo4j Browser with a query about a run, and print the link.

    Examples:
      graphstack browse
      graphstack browse --query mistakes
      graphstack browse --entity 35 --no-open
    """
    from graphstack import server

    with gs.connect() as graph:
        link = graph.browse(run, query=query, entity=entity, open=open_)
    local = None if os.environ.get("NEO4J_URI", "").strip() else server.status()
    if local:
        print_note(f"Log in as {local.username}, with the password in {local.password_file}")
    if as_json:
        print_json({"url": link})
    else:
        print_text(link)


COMMANDS = [templates, browse]
