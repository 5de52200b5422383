"""`graphstack diagnose` and `graphstack experiment`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.calls import dataset_named
from graphstack.cli.options import (
    Exclude,
    Group,
    Latest,
    SplitKind,
    Target,
    TestFrom,
    TestSize,
    learner_options,
    option,
    with_options,
)
from graphstack.cli.output import ForceFlag, JsonFlag, print_json, print_note, print_text
from graphstack.errors import InputError, unknown

_FORMATS = ("markdown", "csv", "latex")


_Dataset = Annotated[str, Argument(help="A stored dataset, a recipe's name, or a path.")]
_Seed = Annotated[int, Option(help="Seeds the splits, the folds and the learner.")]


def diagnose(
    dataset: _Dataset,
    target: Target = None,
    templates: Annotated[
        list[str] | None,
        option("--template", help="A template to judge; may repeat. Default: all that suit."),
    ] = None,
    folds: Annotated[int | None, option("-J", "--folds", help="Folds. Default: as in run.")] = None,
    trees: Annotated[int | None, option(help="Rounds of boosting. Default: as in run.")] = None,
    exclude: Exclude = None,
    test_size: TestSize = None,
    group: Group = None,
    latest: Latest = None,
    split: SplitKind = "auto",
    test_from: TestFrom = None,
    seed: _Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Say whether stacking can help, and why, from training labels only.

    The verdict is "helps", with the templates to use, or "no voters", "no room" or "no signal".

    Examples:
      graphstack diagnose cora
      graphstack diagnose uwcse --exclude hasPosition --exclude inPhase
    """
    options = {k: v for k, v in locals().items() if k not in ("dataset", "as_json")}
    with dataset_named(dataset, templates) as (data, graph):
        found = gs.diagnose(data, graph=graph, **options)
    if as_json:
        print_json(found.to_dict())
    else:
        print_text(found)


@with_options(learner_options)
def experiment(
    dataset: _Dataset,
    target: Target = None,
    templates: Annotated[
        list[str] | None,
        option("--template", help="A template to try, or several as A+B, or auto; may repeat."),
    ] = None,
    trees: Annotated[
        list[str] | None, option(help="Rounds of boosting to try, as 2,10,20.", metavar="N,...")
    ] = None,
    iterations: Annotated[
        list[str] | None, option("-K", "--iterations", help="Times to stack.", metavar="N,...")
    ] = None,
    folds: Annotated[
        list[str] | None, option("-J", "--folds", help="Numbers of folds.", metavar="N,...")
    ] = None,
    paper: Annotated[
        bool, option("--paper", help="Stack as the paper does, by default over its grid.")
    ] = False,
    gibbs: Annotated[
        bool, option("--gibbs", help="Add a dependency network, inferred by Gibbs sampling.")
    ] = False,
    engine: Annotated[str, Option(help="native, srlearn or srlboost.")] = "native",
    exclude: Exclude = None,
    repeats: Annotated[
        int | None,
        option(help="How many splits or periods. Default: 5, each group, or the source's own."),
    ] = None,
    test_size: TestSize = None,
    group: Group = None,
    latest: Latest = None,
    split: SplitKind = "auto",
    test_from: TestFrom = None,
    fixed_split: Annotated[
        bool, option("--fixed-split", help="Repeat on one split, so that only seeds differ.")
    ] = False,
    metric: Annotated[
        str | None, option(help="The measure to test. Default: accuracy; auc_pr for links; rmse.")
    ] = None,
    seed: _Seed = 0,
    n_jobs: Annotated[int, option("--jobs", help="Processes. Default: one a core.")] = -1,
    scheduler: Annotated[
        str | None, option(help="Work on this Dask cluster.", metavar="ADDRESS")
    ] = None,
    out: Annotated[
        Path | None,
        option(help="Write Markdown, CSV, LaTeX, HTML and a plot here.", metavar="DIR"),
    ] = None,
    force: ForceFlag = False,
    format: Annotated[str, Option(help="What to print: markdown, csv or latex.")] = "markdown",
    as_json: JsonFlag = False,
    **parameters: Any,
) -> None:
    """Compare settings on the same splits, and test which beat the unstacked model.

    Every combination of templates, trees, K and J is tried; what you leave out is as in run.
    After a kill, the same command goes on from the parts that had finished.

    Examples:
      graphstack experiment cora --gibbs
      graphstack experiment uwcse --paper --group area --out results
      graphstack experiment cora --template adjacent --template adjacent+depth:2 -K 1,2
    """
    options = {k: v for k, v in locals().items() if k not in ("dataset", "format", "as_json")}
    options |= options.pop("parameters")
    if format.lower() not in _FORMATS:
        raise unknown("format", format, _FORMATS)
    for name in ("trees", "iterations", "folds"):
        options[name] = _numbers(name, options[name] or ())
    with dataset_named(dataset, templates) as (data, graph):
        result = gs.experiment(data, graph=graph, **options)
    if as_json:
        print_json(result.to_dict())
    else:
        print_text("\n".join(getattr(result, f"to_{format.lower()}")().splitlines()))
    if out is not None:
        print_note(f"Wrote the tables and the plot to {out}.")


def _numbers(name: str, given: Sequence[str]) -> list[int]:
    try:
        return [int(part) for each in given for part in each.split(",")]
    except ValueError as error:
        raise InputError(
            f"--{name} takes whole numbers with commas between, as in 2,3, not {' '.join(given)!r}."
        ) from error


COMMANDS = [diagnose, experiment]
