"""The settings that an experiment compares."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

from graphstack.data import Dataset
from graphstack.errors import InputError
from graphstack.templates import Template

PAPER_TEMPLATES = ("adjacent", "depth:2", "hlfl")
PAPER_TREES, PAPER_ITERATIONS, PAPER_FOLDS = (2, 10, 20), (1, 2), (3, 5)
MAX_SETTINGS = 2000
AUTO = "auto"


class Setting(NamedTuple):
    """One model to learn on every split. None, or no templates, leaves the choice to `run`'s."""

    method: Literal["unstacked", "stacked", "gibbs"]
    trees: int | None
    templates: tuple[Template, ...] = ()
    iterations: int | None = 0
    folds: int | None = None

    @property
    def template_names(self) -> str:
        if self.method == "unstacked":
            return ""
        return "+".join(each.name for each in self.templates) or AUTO


def make_grid(
    templates: Any, trees: Any, iterations: Any, folds: Any, *, paper: bool, gibbs: bool
) -> list[Setting]:
    """For each number of trees: the unstacked model, every stack, and then the networks."""
    usual: tuple[Any, ...] = ([AUTO], [None], [None], [None])
    if paper:
        usual = (PAPER_TEMPLATES, PAPER_TREES, PAPER_ITERATIONS, PAPER_FOLDS)
    given = map(_listed, (templates, trees, iterations, folds))
    spelled, sizes, levels, parts = (each or own for each, own in zip(given, usual, strict=True))
    groups = list(dict.fromkeys(map(_together, spelled)))
    if len(groups) * len(sizes) * len(levels) * len(parts) > MAX_SETTINGS:
        raise InputError(f"The grid has more than {MAX_SETTINGS:,} settings. Give fewer values.")
    grid = []
    for size in sizes:
        grid.append(Setting("unstacked", size))
        stacks = product(groups, parts, levels)
        grid += [Setting("stacked", size, each, K, J) for each, J, K in stacks if K != 0]
        grid += [Setting("gibbs", size, each) for each in groups if gibbs]
    return list(dict.fromkeys(grid))


def fitted_to(grid: Iterable[Setting], data: Dataset, usual_trees: int) -> list[Setting]:
    """The grid with what depends on the data filled in."""
    settings = []
    for each in grid:
        if each.method == "gibbs" and len(data.target.types) > 1:
            each = each._replace(templates=())  # pairs depend on those that share an argument
        settings.append(each._replace(trees=usual_trees) if each.trees is None else each)
    return list(dict.fromkeys(settings))


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _together(given: Any) -> tuple[Template, ...]:
    """The templates of one setting: a list, or names joined by plus signs."""
    if isinstance(given, str):
        if given.strip().lower() == AUTO:
            return ()
        given = [given] if Path(given).suffix and Path(given).is_file() else given.split("+")
    return tuple(dict.fromkeys(map(Template.parse, _listed(given))))
