"""`graphstack evaluate` and `graphstack promote`."""

import math
from contextlib import suppress
from typing import Annotated

from typer import Argument

import graphstack as gs
from graphstack.cli.options import option
from graphstack.cli.output import JsonFlag, print_json, print_table, print_text
from graphstack.cli.reading import AsOf
from graphstack.errors import InputError


def evaluate(
    runs: Annotated[
        list[str], Argument(metavar="RUN...", help="Runs' ids, or a dataset's name for its run.")
    ],
    dataset: Annotated[
        str | None,
        option(help="A stored dataset or a path. Default: the first run's, as it is now."),
    ] = None,
    by: Annotated[
        str | None, option(help="Also score each value of this column.", metavar="COLUMN")
    ] = None,
    at_least: Annotated[
        list[str] | None,
        option(help="Exit with status 3 on a worse score; may repeat.", metavar="MEASURE=NUMBER"),
    ] = None,
    as_of: AsOf = None,
    as_json: JsonFlag = False,
) -> None:
    """Score runs on the labelled examples that none of them learned from.

    Each example is scored as if it had no label. Later runs are compared with the first.

    Examples:
      graphstack evaluate shop --at-least auc_roc=0.8
      graphstack evaluate shop RUN --dataset july/ --by region
    """
    bounds = dict(map(_bound, at_least or ()))
    with gs.connect() as graph:
        found = graph.evaluate(*runs, dataset=dataset, by=by, as_of=as_of)
    if as_json:
        print_json(found.to_dict())
    else:
        print_text(f"{found.examples:,} examples of {found.dataset} that no run learned from")
        for table in (found.scores, found.differences, found.groups):
            if len(table):
                print_text()
                print_table(list(table), table.itertuples(index=False))
    found.demand(bounds)


def promote(
    run: Annotated[str, Argument(help="A run's id.")],
    as_json: JsonFlag = False,
) -> None:
    """Make a dataset's name stand for this run, whichever runs come later.

    To roll back, promote the earlier run again.

    Examples:
      graphstack promote RUN
    """
    with gs.connect() as graph:
        found = graph.promote(run)
    if as_json:
        print_json(found)
        return
    print_text(f"{found['dataset']} now stands for {found['run']}.")
    if found["before"] not in (None, found["run"]):
        print_text(f"To roll back: graphstack promote {found['before']}")


def _bound(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    with suppress(ValueError):
        if math.isfinite(float(number)):
            return name.strip().lower().replace("-", "_"), float(number)
    raise InputError(f"Cannot read --at-least {text}. Write it as in auc_roc=0.8.")


COMMANDS = [evaluate, promote]
