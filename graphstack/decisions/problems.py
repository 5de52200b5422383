"""Problems from files and recipes."""

import random
import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from graphstack.decisions.checks import text_of, whole_number
from graphstack.decisions.domains import Domain, Problem
from graphstack.decisions.inferred import from_dataset
from graphstack.decisions.ppddl import domain_from, problem_from
from graphstack.decisions.recipes import RECIPES, random_state, recipe_file
from graphstack.errors import InputError, listing
from graphstack.logic.source import Source

MAX_SIZE = 100_000


def read_problem(
    domain: str | PathLike[str] | Problem,
    problem: str | PathLike[str] | None = None,
    *,
    state: Any = None,
) -> Problem:
    """Read a problem and its domain, in PPDDL.

    Parameters
    ----------
    domain : path or str
        The domain's file or text, or a recipe: "logistics" or "blocks".
    problem : path or str, optional
        The problem's file or text. The default is the recipe's own, or the one that follows the
        domain in its file.
    state : Dataset or facts, optional
        A state in place of the problem's own. A Dataset brings its own objects.

    Returns
    -------
    Problem
        The objects, the state and the goal.

    Examples
    --------
    >>> sorted(gs.read_problem("blocks").facts)[:3]
    [('clear', 'd'), ('clear', 'e'), ('on', 'c', 'a')]
    """
    if state is not None:
        return in_state(read_problem(domain, problem), state)
    if isinstance(domain, Problem):
        return domain if problem is None else problem_from(_text(problem, "problem"), domain.domain)
    if problem is None:
        problem = recipe_file(domain, "problem.pddl") or domain
    return problem_from(_text(problem, "problem"), read_domain(domain))


def random_problems(
    recipe: str, sizes: int | str | Iterable[int], count: int = 100, *, seed: int = 0
) -> list[Problem]:
    """Random problems of a recipe, none of them solved already.

    Parameters
    ----------
    recipe : {"blocks", "logistics"}
        Each problem has the goal of the recipe's own.
    sizes : int, list of int, or str
        How many blocks or boxes a problem may have, such as 20 or "3-6".
    count : int
        How many problems.
    seed : int
        One seed gives the same problems every time.

    Returns
    -------
    list of Problem
        The problems, which take the sizes in turn.

    Examples
    --------
    >>> [len(each.objects) for each in gs.random_problems("blocks", "3-6", 5)]
    [3, 4, 5, 6, 3]
    """
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise InputError(f"Only these recipes have random problems: {listing(RECIPES)}.")
    given: Any = sizes
    if isinstance(sizes, str) and (found := re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", sizes)):
        given = range(int(found[1]), int(found[2] or found[1]) + 1) or sizes
    given = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    numbers = [whole_number("A size", each, 2, MAX_SIZE) for each in list(given) or [None]]
    count = whole_number("The number of problems", count, 1, 10_000_000 // max(numbers))
    own, chance = read_problem(recipe), random.Random(whole_number("seed", seed, 0, 2**32 - 1))
    goal, problems = {atom for _, atom in own.goal[0].claims}, list[Problem]()
    while len(problems) < count:
        objects, facts = random_state(recipe, numbers[len(problems) % len(numbers)], chance)
        if not goal.issubset(facts):
            name = f"random{len(problems) + 1}"
            problems.append(replace(own, name=name, objects=objects, facts=frozenset(facts)))
    return problems


def read_domain(domain: str | PathLike[str]) -> Domain:
    path = recipe_file(domain, "domain.pddl") or domain
    if isinstance(path, str) and path.isidentifier() and not Path(path).exists():
        raise InputError(f"{path} is no file and no recipe. The recipes are: {listing(RECIPES)}.")
    return domain_from(_text(path, "domain"))


def recipe_of(domain: Domain) -> str | None:
    """The recipe whose domain this is, however it was read."""
    return domain.name if domain.name in RECIPES and read_domain(domain.name) == domain else None


def in_state(problem: Problem, state: Any) -> Problem:
    """Another problem or its file, or this problem with the facts of a Dataset or a collection."""
    if isinstance(state, Problem):
        return state
    if isinstance(state, str | PathLike):
        return read_problem(problem, state)
    if hasattr(state, "fact_counts"):
        return from_dataset(problem, state)
    if not isinstance(state, Iterable):
        raise InputError(f"A state is a Problem, a Dataset or facts, not a {type(state).__name__}.")
    return problem.with_facts(state)


def _text(given: str | PathLike[str], name: str) -> Source:
    source = text_of(given, name, "(define")
    if source is None:
        raise InputError(f"Name the {name}'s file.")
    return source
