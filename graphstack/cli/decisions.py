"""`graphstack plan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.options import option
from graphstack.cli.output import JsonFlag, print_json, print_text


def plan(
    domain: Annotated[str, Argument(help="A PPDDL domain, or a recipe: logistics or blocks.")],
    problem: Annotated[
        Path | None,
        Argument(help="A PPDDL problem. Default: the recipe's own.", show_default=False),
    ] = None,
    discount: Annotated[float, Option(help="What a reward keeps for each step it takes.")] = 0.9,
    goal_reward: Annotated[
        float | None, option(help="What the goal is worth. Default: the problem's, or 1.")
    ] = None,
    steps: Annotated[
        int | None, option(help="Steps to look ahead. Default: until no value changes.")
    ] = None,
    invariants: Annotated[
        Path | None, option(help="A file of what never holds, as in :- on(X, Y), on(Y, X).")
    ] = None,
    max_rules: Annotated[int, Option(help="Stop if the rules grow past this many.")] = 300,
    as_json: JsonFlag = False,
) -> None:
    """Find the best action in every state, as rules for any number of objects.

    Examples:
      graphstack plan logistics
      graphstack plan domain.pddl problem.pddl --discount 0.9 --goal-reward 10 --steps 10
    """
    found = gs.plan(
        domain,
        problem,
        discount=discount,
        goal_reward=goal_reward,
        steps=steps,
        invariants=invariants,
        max_rules=max_rules,
    )
    if as_json:
        print_json(found.to_dict())
    else:
        print_text(found)


COMMANDS = [plan]
