"""Problems from files and recipes."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from graphstack.decisions.checks import text_of
from graphstack.decisions.domains import Domain, Problem
from graphstack.decisions.ppddl import domain_from, problem_from
from graphstack.decisions.recipes import RECIPES, recipe_file
from graphstack.errors import InputError, listing
from graphstack.logic.source import Source


def read_problem(
    domain: str | PathLike[str] | Problem, problem: str | PathLike[str] | None = None
) -> Problem:
    """Read a problem and its domain, in PPDDL.

    Parameters
    ----------
    domain : path or str
        The domain's file or text, or a recipe: "logistics" or "blocks".
    problem : path or str, optional
        The problem's file or text. The default is the recipe's own, or the one that follows the
        domain in its file.

    Returns
    -------
    Problem
        The objects, the state and the goal.

    Examples
    --------
    >>> sorted(gs.read_problem("blocks").facts)[:3]
    [('clear', 'd'), ('clear', 'e'), ('on', 'c', 'a')]
    """
    if isinstance(domain, Problem):
        return domain if problem is None else problem_from(_text(problem, "problem"), domain.domain)
    if problem is None:
        problem = recipe_file(domain, "problem.pddl") or domain
    return problem_from(_text(problem, "problem"), read_domain(domain))


def read_domain(domain: str | PathLike[str]) -> Domain:
    path = recipe_file(domain, "domain.pddl") or domain
    if isinstance(path, str) and path.isidentifier() and not Path(path).exists():
        raise InputError(f"{path} is no file and no recipe. The recipes are: {listing(RECIPES)}.")
    return domain_from(_text(path, "domain"))


def in_state(problem: Problem, state: Any) -> Problem:
    """Another problem or its file, or this problem with the facts of a Dataset or a collection."""
    if isinstance(state, Problem):
        return state
    if isinstance(state, str | PathLike):
        return read_problem(problem, state)
    if not isinstance(state, Iterable):
        raise InputError(f"A state is a Problem, a Dataset or facts, not a {type(state).__name__}.")
    return problem.with_facts(state)


def named_in(problem: Problem) -> dict[str, str]:
    """The objects that rules may name, with their types: the goal's, and the domain's constants."""
    terms = [term for way in problem.goal for _, atom in way.claims for term in atom[1:]]
    names = [term for term in [*terms, *problem.domain.constants] if term in problem.objects]
    return {name: problem.objects[name] for name in names}


def _text(given: str | PathLike[str], name: str) -> Source:
    source = text_of(given, name, "(define")
    if source is None:
        raise InputError(f"Name the {name}'s file.")
    return source
