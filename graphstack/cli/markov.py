"""`graphstack infer` and `graphstack weigh`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.options import Method, PriorDeviation, PriorKind, Seed, option
from graphstack.cli.output import ForceFlag, JsonFlag, print_json, print_table, print_text

Program = Annotated[Path, Argument(help="An .mln file.")]
Evidence = Annotated[
    list[str] | None,
    Argument(help="Alchemy's .db files, each a world; or tables, or a stored dataset's name."),
]
Query = Annotated[
    list[str] | None, option("--query", "-q", help="Predicates, as in Smokes,Cancer.")
]
Encoding = Annotated[str, Option(help="That of the .mln and .db files.")]
MaxGroundings = Annotated[
    int | None, option(help="The most to hold in memory. Default: 20 million.")
]


def infer(
    program: Program,
    evidence: Evidence = None,
    query: Query = None,
    open_world: Annotated[
        list[str] | None,
        option(help="More predicates that are unknown where not stated.", metavar="PREDICATES"),
    ] = None,
    likeliest: Annotated[
        bool, option("--likeliest", help="Find the likeliest world, not marginals.")
    ] = False,
    explain: Annotated[
        str | None, option(help="List the ground formulas that push this atom.", metavar="ATOM")
    ] = None,
    per_clause: Annotated[
        bool, option("--per-clause", help="Divide a weight among its clauses, as Alchemy does.")
    ] = False,
    steps: Annotated[
        int | None, option(help="Steps of each chain. Default: until they agree.")
    ] = None,
    seed: Seed = 0,
    max_groundings: MaxGroundings = None,
    dry_run: Annotated[
        bool, option("--dry-run", help="Only say what grounding will cost.")
    ] = False,
    write: Annotated[
        bool, option("--write", help="Store the results with the stored dataset.")
    ] = False,
    encoding: Encoding = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Ask a Markov logic program about the atoms that the evidence leaves open.

    Small components are solved exactly, and the rest by MC-SAT or MaxWalkSAT.

    Examples:
      graphstack infer smokers.mln smokers.db --query Smokes,Cancer
      graphstack infer smokers.mln smokers.db --query Cancer --explain "Cancer(Bob)"
      graphstack infer duplicates.mln library --likeliest --write
    """
    options = _given(locals(), "program", "evidence", "explain", "write", "as_json")
    with _runner(evidence, write) as runner:
        found = runner.infer(
            program, _one(evidence), **options, **({"write": True} if write else {})
        )
    pushes = None if explain is None else found.explain(explain)
    if as_json:
        print_json(
            found.to_dict() | ({} if pushes is None else {"pushes": pushes.to_dict("records")})
        )
    elif pushes is not None:
        print_table(list(pushes), pushes.itertuples(index=False))
    elif dry_run:
        print_table(
            ["groundings", "formula"], ((count, text) for text, count in found.cost.items())
        )
    else:
        shown = ["atom", "value" if likeliest else "probability"]
        shown += ["standard_error"] * (not likeliest and not found.exact)
        print_table(shown, found.table[shown].itertuples(index=False))


def weigh(
    program: Program,
    evidence: Evidence = None,
    query: Query = None,
    method: Method = None,
    prior: PriorKind = None,
    prior_deviation: PriorDeviation = None,
    seed: Seed = 0,
    max_groundings: MaxGroundings = None,
    out: Annotated[Path | None, option(help="Write the program here.", metavar="FILE")] = None,
    force: ForceFlag = False,
    encoding: Encoding = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Learn the weights of a Markov logic program, and print it with them.

    In the evidence, an atom is false unless it is stated, or marked with ? as unknown.

    Examples:
      graphstack weigh smokers.mln town.db village.db --query Smokes,Cancer --out learned.mln
      graphstack weigh smokers.mln town.db --query Cancer --method likelihood
    """
    options = _given(locals(), "program", "evidence", "as_json")
    with _runner(evidence, False) as runner:
        text = runner.weigh(program, _one(evidence), **options)
    if as_json:
        print_json({"program": text})
    elif out is None:
        print_text(text.rstrip())


def _given(options: dict[str, Any], *others: str) -> dict[str, Any]:
    return {name: each for name, each in options.items() if name not in others and each is not None}


def _one(evidence: list[str] | None) -> Any:
    return evidence[0] if evidence and len(evidence) == 1 else evidence


def _runner(evidence: list[str] | None, write: bool) -> Any:
    """Only a stored dataset needs the server."""
    name = _one(evidence)
    is_name = isinstance(name, str) and not (
        Path(name).exists() or Path(name).suffix or "/" in name
    )
    return gs.connect() if write or is_name else nullcontext(gs)


COMMANDS = [infer, weigh]
