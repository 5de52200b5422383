"""`graphstack suggest` and `graphstack walks`, and what `run` prints of ranked links."""

from typing import Annotated, Any

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.calls import calls_for, dataset_named
from graphstack.cli.models import Model, OtherFacts
from graphstack.cli.options import option
from graphstack.cli.output import JsonFlag, print_json, print_note, print_table, print_text
from graphstack.markup.text import measure_name, shown

_SHOWN = 50


def suggest(
    model: Model,
    ids: Annotated[
        list[str] | None,
        Argument(metavar="[ID]...", help="Entities. Default: all.", show_default=False),
    ] = None,
    relation: Annotated[
        list[str] | None,
        option(
            help="Only such links from the entity, or with ^NAME to it; may repeat.", metavar="NAME"
        ),
    ] = None,
    type: Annotated[str | None, option(help="The entities' type, if an id is in several.")] = None,
    top: Annotated[int, Option(help="How many for each entity.")] = 10,
    reasons: Annotated[
        bool | None, option(help="Find the paths behind each. Default: if entities are named.")
    ] = None,
    dataset: OtherFacts = None,
    write: Annotated[bool, Option("--write", help="Store them, apart from the facts.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the likeliest missing links, each with the paths behind it.

    The run is one that was made with --learner paths.

    Examples:
      graphstack suggest shop ann
      graphstack suggest shop p17 --relation ^bought --top 3
      graphstack suggest shop --top 5 --write
    """
    options: dict[str, Any] = {"relation": relation, "type": type, "top": top, "reasons": reasons}
    with calls_for(None if write else model, dataset) as calls:
        table = calls.suggest(
            model, ids or None, dataset=dataset, **options, **{"write": True} if write else {}
        )
    if as_json:
        print_json({"suggestions": table.to_dict("records")})
        return
    for each in (table if ids else table.head(0 if write else _SHOWN)).to_dict("records"):
        head, name, tail = (shown(each[column]) for column in ("head", "relation", "tail"))
        print_text(f"{each['probability']:6.1%}  {head} -{name}-> {tail}")
        for line in [*each.get("paths", ()), *filter(None, [each.get("link")])]:
            print_text(f"          {line}")
    if not (ids or write) and len(table) > _SHOWN:
        print_note(f"These are the first {_SHOWN}. For all, use --json or --write.")


def walks(
    dataset: Annotated[str, Argument(help="A stored dataset, a recipe's name, or a path.")],
    start: Annotated[str, Argument(help="The type at which the walks begin.")],
    end: Annotated[str, Argument(help="The type at which they end.")],
    max_length: Annotated[int, Option(help="The most steps in a walk.")] = 3,
    turn_back: Annotated[bool, Option(help="Let a step be followed by its own inverse.")] = True,
    no_inverse: Annotated[
        list[str] | None, option(help="Never follow this backward; may repeat.", metavar="NAME")
    ] = None,
    no_repeat: Annotated[
        list[str] | None, option(help="Use this at most once; may repeat.", metavar="NAME")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the paths that a dataset's schema allows between two types, for `run --candidates`.

    Examples:
      graphstack walks cora paper paper --max-length 2 --no-turn-back
    """
    with dataset_named(dataset) as (source, _):
        data = gs.read(source) if isinstance(source, str) else source
    limits: dict[str, Any] = {"no_inverse": no_inverse or (), "no_repeat": no_repeat or ()}
    found = gs.walks(data, start, end, max_length=max_length, turn_back=turn_back, **limits)
    if as_json:
        print_json({"walks": found})
    else:
        print_text("\n".join(found))


def show_link_run(made: Any) -> None:
    print_text(f"{made.id}: {made.target} of {made.dataset}; {made.summary()}")
    for note in made.notes:
        print_text(note)
    tables = [made.relations] * (1 < len(made.relations) <= _SHOWN)
    for table in [*tables, made.scores.drop(columns="level")]:
        print_text()
        print_table(list(map(measure_name, table)), table.itertuples(index=False))


COMMANDS = [suggest, walks]
