"""The JSON form of a sum of rules, and the checks on it when it is read."""

import math
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, ConfigDict

from graphstack.data import Target
from graphstack.logic.needs import Need, Scorer
from graphstack.logic.rules import (
    CALENDAR,
    OF_WINDOW,
    Aggregate,
    Comparison,
    Conjunction,
    Ensemble,
    OneOf,
    Plain,
    Window,
    paths,
    quantities,
    variables,
    way_to,
)
from graphstack.models.documents import damaged

MAX_VARIABLES = 10_000
_MEASURED = {
    **{statistic: ["nothing"] for statistic in ("count", "share", *OF_WINDOW, *CALENDAR)},
    "distinct": ["category", "entity", "number"],
}


class Document(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    estimator: str
    parameters: dict[str, Any]
    classes: list[bool] | list[int] | list[float] | list[str] | None
    examples: int | None
    ensemble: Ensemble
    needs: tuple[Need, ...] = ()
    fallbacks: tuple[Scorer, ...] = ()

    def check(self, *, classifies: bool) -> None:
        for each in (Scorer(self.ensemble, self.needs), *self.fallbacks):
            _check_outputs(each.ensemble, self.classes, classifies)
            _check_tests(each.ensemble)
            _check_needs(each, self.ensemble.target)


def _check_outputs(ensemble: Ensemble, classes: list[Any] | None, classifies: bool) -> None:
    count = len(classes or ())
    link = "identity" if not count else "logistic" if count == 2 else "softmax"
    outputs = count if link == "softmax" else 1
    agree = ensemble.link == link and len(ensemble.base) == len(ensemble.trees) == outputs
    if not agree or classifies != (classes is not None) or (classifies and count < 2):
        raise damaged("its classes, link and trees do not agree")


def _check_needs(scorer: Scorer, target: Target) -> None:
    wanted = dict(enumerate(target.types))
    fitting = all(
        need.argument in wanted
        and dict(enumerate(end.predicate.types)).get(end.place) == wanted[need.argument]
        for need in scorer.needs
        for end in need.ends
    )
    if not fitting or scorer.ensemble.target != target:
        raise damaged("its fallbacks are not about its target")


def _check_tests(ensemble: Ensemble) -> None:
    types = {predicate.key: predicate.types for predicate in ensemble.predicates}

    def check(goals: Conjunction) -> dict[int | None, str]:
        """Returns the kind of each variable."""
        kinds: dict[int | None, str] = {None: "nothing"}
        for goal in goals:
            if not all(0 <= variable < MAX_VARIABLES for variable in variables(goal)):
                raise damaged("a variable's number is out of range")
            if isinstance(goal, Aggregate):
                for statistic, variable, body, condition, window in quantities(goal.amount):
                    check(body + condition)
                    _check_window(statistic, window, check(body), len(ensemble.target.types))
                    _check_via(window, body + condition)
                    allowed = _MEASURED.get(statistic, ["number"])
                    if check(body).get(variable) not in allowed or bool(condition) != (
                        statistic == "share"
                    ):
                        raise damaged(f"a {statistic} does not fit its variable or condition")
            elif isinstance(goal, Comparison):
                if kinds.get(goal.variable) != "number":
                    raise damaged("a threshold is not on a number")
            elif isinstance(goal, OneOf):
                if goal.variable not in kinds:
                    raise damaged("a set of values is not for a variable")
            elif goal.key not in types:
                raise damaged(f"it tests {goal.key}, which is not among its predicates")
            else:
                for term, name in zip(goal.args, types[goal.key], strict=True):
                    if isinstance(term, int):
                        kinds[term] = ensemble.kinds.get(name, "entity")
        return kinds

    for tree in (tree for trees in ensemble.trees for tree in trees):
        for path in paths(tree):
            check(path.passed)
            if not math.isfinite(path.leaf.value):
                raise damaged("a leaf is not a finite number")


def _check_window(
    statistic: str, window: Window | None, bound: Collection[int | None], arity: int
) -> None:
    if window is None:
        fits = statistic not in OF_WINDOW
    else:
        fits = statistic not in CALENDAR and (window.variable in bound or window.variable < arity)
        fits &= window.variable >= 0 and all(x is None or 0 < x < 2**53 for x in window[1:3])
    if not fits:
        raise damaged(f"a {statistic} does not fit its window")


def _check_via(window: Window | None, goals: tuple[Plain, ...]) -> None:
    if window is not None and window.via is not None:
        way = way_to(window.via, goals)
        passed = {each for goal in way for each in variables(goal)} - {0, window.via}
        later = {each for goal in goals if goal not in way for each in variables(goal)}
        if not way or passed & later or window.variable not in later - {window.via}:
            raise damaged("a window does not fit its latest row")


def upgraded(part: Any) -> Any:
    """Format 1 wrote a quantity's three fields and its threshold as one list."""
    if not isinstance(part, dict):
        return [upgraded(each) for each in part] if isinstance(part, list) else part
    if isinstance(test := part.get("test"), list):
        test = [[g[:3], *g[3:]] if isinstance(g, list) and len(g) == 5 else g for g in test]
        return {**part, "test": test, **{side: upgraded(part.get(side)) for side in ("yes", "no")}}
    return {key: upgraded(value) for key, value in part.items()}
