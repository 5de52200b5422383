"""`graphstack run` and `graphstack runs`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.links import show_link_run
from graphstack.cli.options import (
    Exclude,
    Group,
    Latest,
    SplitKind,
    Target,
    TestFrom,
    TestSize,
    Threshold,
    learner_options,
    option,
    with_options,
)
from graphstack.cli.output import (
    ForceFlag,
    JsonFlag,
    print_json,
    print_note,
    print_table,
    print_text,
)
from graphstack.cli.reading import reading_options
from graphstack.markup.text import measure_name

if TYPE_CHECKING:
    from graphstack.runs.run import Run


@with_options(learner_options)
@with_options(reading_options)
def run(
    dataset: Annotated[str, Argument(help="A stored dataset, a recipe's name, or a path.")],
    target: Target = None,
    templates: Annotated[
        list[str] | None,
        option("--template", help="Who votes; repeat for several. Default: chosen from the data."),
    ] = None,
    iterations: Annotated[
        int | None,
        option("-K", "--iterations", help="Times to stack, from 0. Default: while it helps."),
    ] = None,
    folds: Annotated[
        int | None, option("-J", "--folds", help="Folds. Default: 5, or 3 with --paper.")
    ] = None,
    trees: Annotated[
        int | None,
        option(
            help="Rounds of boosting. Default: 50; 100 for words with 10,000 labels; 30 from five "
            "classes; 10 with --paper or a jar."
        ),
    ] = None,
    paper: Annotated[bool, option("--paper", help="Stack as the paper does.")] = False,
    engine: Annotated[str, Option(help="native, srlearn or srlboost.")] = "native",
    exclude: Exclude = None,
    keep: Annotated[
        list[str] | None,
        option(help="Keep a predicate that gives the label away; may repeat.", metavar="PREDICATE"),
    ] = None,
    test_size: TestSize = None,
    train_size: Annotated[
        int | None, option(help="Learn from only this many labels. Default: all.", metavar="N")
    ] = None,
    group: Group = None,
    latest: Latest = None,
    split: SplitKind = "auto",
    test_from: TestFrom = None,
    all_pairs: Annotated[
        bool, option("--all-pairs", help="List every pair of a link target; do not sample.")
    ] = False,
    refit: Annotated[
        bool, option("--refit", help="After scoring, learn again from all labels.")
    ] = False,
    seed: Annotated[int, Option(help="Seeds the split, the folds and the learner.")] = 0,
    threshold: Threshold = None,
    use_labels: Annotated[
        bool, Option(help="Let training examples vote with their labels, at a last level.")
    ] = True,
    spread: Annotated[
        bool, Option(help="With few labels, let a sum of spread-out evidence replace the trees.")
    ] = True,
    gibbs: Annotated[
        bool, option("--gibbs", help="Learn a dependency network and sample it; do not stack.")
    ] = False,
    jointly: Annotated[
        list[str] | None,
        option(help="Another target for that network; may repeat.", metavar="TARGET"),
    ] = None,
    em: Annotated[
        str | None, option(help="How to learn from unknown facts: soft or hard. Default: soft.")
    ] = None,
    in_neo4j: Annotated[
        bool, option("--in-neo4j", help="Find the voters with Cypher, not in memory.")
    ] = False,
    learner: Annotated[
        str,
        Option(
            help="rdn, mln, mln-clauses, rules, foil, nfoil, tree, markov, noisy-or, paths, "
            "spread or one-class."
        ),
    ] = "rdn",
    n_jobs: Annotated[
        int | None,
        option("--jobs", help="Folds to learn at once. Default: one a core; 1 with a jar."),
    ] = None,
    store: Annotated[
        bool, Option(help="Write the dataset and the run to Neo4j; --no-store needs no server.")
    ] = True,
    out: Annotated[Path | None, option(help="Save the model here.", metavar="FILE")] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
    **shared: Any,
) -> None:
    """Split, learn, stack, score each level, and write it all to the graph.

    A recipe or a path is loaded first if need be. Templates, and whether to stack at all, are
    chosen from the training examples unless you give them.

    Examples:
      graphstack run cora
      graphstack run shop/ --target customers.churned --no-store --out churn.json
      graphstack run cora --target topic=Theory --template adjacent --template depth:2 -K 1
      graphstack run uwcse --paper --engine srlearn --template hlfl -K 2 -J 3 --trees 10
    """
    options = {k: v for k, v in locals().items() if k not in ("as_json", "store", "shared")}
    with gs.connect() if store else nullcontext(gs) as runner:
        made = runner.run(**options, **shared)
    if as_json:
        print_json(made.to_dict())
    elif learner == "paths":
        show_link_run(made)
        if store:
            print_note(f"\nNext: graphstack suggest {made.id} ID, or graphstack rules {made.id}")
    else:
        _show(made)
        if store:
            print_note(f"\nNext: graphstack rules {made.id}, or graphstack browse {made.id}")


def runs(
    dataset: Annotated[str | None, Argument(help="List only this dataset's runs.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the finished runs, oldest first, each with its last level's test score.

    Examples:
      graphstack runs
      graphstack runs cora --json
    """
    with gs.connect() as graph:
        table = graph.runs(dataset)
    if as_json:
        print_json(table.to_dict("records"))
    elif len(table):
        table["promoted"] = table["promoted"].map({True: "yes", False: ""})
        print_table(list(table.columns), table.itertuples(index=False))
    else:
        print_text("There are no runs yet. Make one with: graphstack run cora")


def _show(made: "Run") -> None:
    found, roles = made.to_dict(), made.predictions["role"]
    validated = f", {(roles == 'validation').sum():,} to validate" * ("validation" in set(roles))
    print_text(
        f"{made.id}: {made.target} of {made.dataset}; {made.split}, "
        f"{(roles == 'out_of_fold').sum():,} to train{validated} "
        f"and {(roles == 'test').sum():,} to test"
    )
    if made.settings["learner"] == "one-class":
        print_text("The test is marked against unlabelled, so precision is a lower bound.")
    if made.data.labels.drawn:
        pairs = made._weights[roles == "test"].sum()
        print_text(f"The negatives are a sample. The scores are for all {pairs:,.0f} test pairs.")
    if isinstance(made.positive, str):
        print_text(f"Positive class: {made.positive}")
    if made.threshold is not None:
        chosen = "" if made.settings["threshold"] else ", chosen on the training folds"
        print_text(f"Threshold: {made.threshold:.3g}{chosen}")
    if found["templates"]:
        print_text(f"Templates: {'; '.join(found['templates'])}")
    if found["learner"] == "spread":
        chosen = ", chosen over trees on the training folds" * (made.settings["learner"] == "rdn")
        print_text(f"Model: a sum of spread-out evidence{chosen}")
    measures = list(made.scores.columns[2:])
    rows = [
        [
            each["level"],
            _learns_from(each, made.settings["paper"]) + note,
            *(each[name] for name in measures),
        ]
        for levels, note in ((found["levels"], ""), (found["candidates"], " (not kept)"))
        for each in levels
    ]
    print_text()
    print_table(["level", "learns from", *map(measure_name, measures)], rows)
    if len(made.sizes):
        print_text()
        print_table(list(map(measure_name, made.sizes)), made.sizes.itertuples(index=False))
    if len(made.periods) > 1:
        print_text()
        print_table(list(map(measure_name, made.periods)), made.periods.itertuples(index=False))
    if made.settings["refit"]:
        print_text("\nThe model was then learned again from all labels.")


def _learns_from(level: dict[str, Any], paper: bool) -> str:
    if not level["level"]:
        return "facts and labels" if level["uses_labels"] else "facts"
    return "facts and votes" if paper else "votes and labels" if level["uses_labels"] else "votes"


COMMANDS = [run, runs]
