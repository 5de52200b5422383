"""From the ways that users name a world to the world."""

import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from graphstack.decisions.domains import Domain, Problem
from graphstack.decisions.policies.environments import environment_of
from graphstack.decisions.policies.worlds import DomainWorld, World
from graphstack.decisions.problems import random_problems, read_domain, read_problem, recipe_of
from graphstack.decisions.recipes import recipe_file
from graphstack.errors import InputError

_ENVIRONMENT_ID = re.compile(r"([\w-]+/)?[\w.-]+-v[0-9]+")


def is_environment(given: Any) -> bool:
    if isinstance(given, str):
        return bool(_ENVIRONMENT_ID.fullmatch(given)) and not Path(given).exists()
    return callable(given) or hasattr(given, "action_space")


def world_from(
    given: Any,
    problems: Any,
    sizes: Any,
    count: int,
    seed: int,
    features: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
) -> World:
    """`given` is an environment, a Domain, its file or recipe, or problems that bring theirs."""
    if is_environment(given):
        if problems or sizes is not None:
            raise InputError("An environment makes its own starts. Leave out problems and sizes.")
        return environment_of(given, features, actions)
    if features is not None or actions is not None:
        raise InputError("A domain names its own predicates and actions. Leave those options out.")
    if not isinstance(given, str | PathLike | Domain):
        if problems or not (found := _listed(given)) or not isinstance(found[0], Problem):
            raise InputError("Name a domain, a recipe, an environment, or some Problems.")
        given, problems = found[0].domain, found
    world = DomainWorld(given if isinstance(given, Domain) else read_domain(given))
    if sizes is not None:
        if problems or (recipe := recipe_of(world.domain)) is None:
            raise InputError("Sizes are for a recipe's random problems, in place of any others.")
        problems = random_problems(recipe, sizes, count, seed=seed)
    elif not problems and recipe_file(given, "problem.pddl"):
        problems = read_problem(given)
    world.problems = [world.problem_of(each) for each in _listed(problems or ())]
    return world


def _listed(problems: Any) -> list[Any]:
    """A folder stands for the files in it that hold a problem."""
    if isinstance(problems, str | PathLike):
        if "(" in str(problems) or not Path(problems).is_dir():
            return [problems]
        files = sorted(each for each in Path(problems).iterdir() if each.suffix.endswith("pddl"))
        if not (found := [f for f in files if re.search(rb"(?i)\(\s*problem\s", f.read_bytes())]):
            raise InputError(f"{problems} has no .pddl file with a problem in it.")
        return found
    if not isinstance(problems, Iterable):
        return [problems]
    return [one for each in problems for one in (_listed(each) if each is not None else ())]
