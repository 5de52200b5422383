"""`graphstack datasets`, `export` and `drop`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.load import load
from graphstack.cli.output import ForceFlag, JsonFlag, confirm, print_json, print_table, print_text
from graphstack.errors import listing


def datasets(as_json: JsonFlag = False) -> None:
    """List the stored datasets.

    Examples:
      graphstack datasets --json
    """
    with gs.connect() as graph:
        table = graph.datasets()
    table = table.astype(object).where(table.notna(), None)
    if as_json:
        print_json(table.to_dict("records"))
    elif table.empty:
        print_text("There are no datasets yet. Store one with: graphstack load cora")
    else:
        print_table(list(table.columns), table.to_numpy().tolist())


def export(
    dataset: Annotated[str, Argument(help="A stored dataset.")],
    directory: Annotated[Path, Argument(help="The folder to write.")],
    format: Annotated[str, Option(help="boostsrl (fact files) or csv (tables).")] = "boostsrl",
    target: Annotated[str | None, Option(help="Another target than the dataset's own.")] = None,
    run: Annotated[
        str | None, Option(help="Use this run's facts, split and stacked predicates.")
    ] = None,
    level: Annotated[int | None, Option(help="The run's level; by default its last.")] = None,
    at: Annotated[
        str | None,
        Option(metavar="DATE", help="If examples have times, the one to write. Default: the last."),
    ] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a stored dataset as fact files or tables.

    BoostSRL and srlearn take the fact files as they are, and `load` reads either format back.

    Examples:
      graphstack export cora cora-facts --target topic=Theory
      graphstack export cora cora-level-1 --run RUN --level 1
    """
    with gs.connect() as graph:
        folder = graph.export(
            dataset,
            directory,
            format=format,
            target=target,
            run=run,
            level=level,
            at=at,
            force=force,
        )
    if as_json:
        print_json({"dataset": dataset, "directory": str(folder), "format": format})
    else:
        print_text(f"Exported {dataset} to {folder}.")


def drop(
    name: Annotated[str, Argument(help="A dataset's name, or a run's id.")],
    keep: Annotated[
        int | None,
        Option(help="Drop only runs: all but this many of the latest, and the promoted one."),
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete a dataset with its runs, or one run.

    It says what would go, and asks first. Nodes that graphstack did not create are left alone.

    Examples:
      graphstack drop cora
      graphstack drop RUN --yes
      graphstack drop cora --keep 3 --yes
    """
    with gs.connect() as graph:
        dropped = graph.drop(name, keep=keep, confirm=None if yes else _ask)
    if as_json:
        print_json(dropped)
    else:
        print_text(f"Dropped {_describe(dropped['dataset'], dropped['runs'])}.")


def _ask(dataset: str | None, runs: list[str]) -> bool:
    confirm(f"Drop {_describe(dataset, runs)}?")
    return True


def _describe(dataset: str | None, runs: list[str]) -> str:
    named = f"run{'s' * (len(runs) > 1)} {listing(runs, len(runs))}"
    if dataset is None:
        return f"the {named}" if runs else "nothing"
    return f"the dataset {dataset}" + (f" and its {named}" if runs else "")


COMMANDS = [load, datasets, export, drop]
