"""`graphstack next-labels`."""

from typing import Annotated

from typer import Option

from graphstack.cli.calls import calls_for
from graphstack.cli.models import OptionalModel, OtherFacts
from graphstack.cli.output import JsonFlag, print_json, print_table


def next_labels(
    model: OptionalModel = None,
    top: Annotated[int, Option(help="How many to list.")] = 20,
    dataset: OtherFacts = None,
    as_json: JsonFlag = False,
) -> None:
    """List the unlabelled entities whose labels would help most, and why.

    Examples:
      graphstack next-labels shop --top 50
      graphstack next-labels model.json --dataset papers/
    """
    with calls_for(model, dataset) as calls:
        table = calls.next_labels(model, dataset=dataset, top=top)
    if as_json:
        print_json(table.to_dict("records"))
    else:
        print_table(list(table), table.itertuples(index=False))


COMMANDS = [next_labels]
