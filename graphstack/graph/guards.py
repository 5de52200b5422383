"""Refuses a template that would write, reach outside the dataset, or never end.

The server's own plan is the evidence. This catches mistakes; it is no sandbox for Cypher from
someone you do not trust.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from graphstack.errors import InputError
from graphstack.graph.layout import Layout, StoredPredicate

MAX_LISTED_LENGTH = 4  # paths no longer than this may be listed one by one

_OUTSIDE = {"LoadCSV": "reads a file", "ProcedureCall": "calls a procedure"}
_RUN_TYPES = [
    start + name for name in ("PREDICTED", "STACKED", "HAS_LEVEL") for start in ("", "GS_")
]
_NOT_FACTS = (*_RUN_TYPES, "GsExample", "GsLevel", "GsRun", "GsPrediction")
_TEXT_NAME_OR_COMMENT = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|(//[^\n]*|/\*.*?\*/)""", re.DOTALL
)
# How plans write a repeated step: [:A*], [:A*2..], [:A*..3], [:A*3], (...){1, 3} and (...){1, }.
_REPEAT = re.compile(r"\*(?:\d*\.\.)?(\d*)\]-|\)\{\d+, (\d*)\}")
_UNTYPED = re.compile(r"\)<?-(?:\[([^:\]]*)\])?->?\(")
_KEY = re.compile(r"[.:|]\s*`?(\w+)|[{,]\s*`?(\w+)`?\s*:")

_TYPE_IT = "Name the relationship types of each step, or write [:{{types}}] for all of them."


def check_plan(
    name: str, query_type: str | None, plan: Mapping[str, Any], withheld: Iterable[StoredPredicate]
) -> None:
    """What any template must pass before it runs.

    `withheld` are stored predicates that the run leaves out, or has as its target.
    """
    operators = list(_operators(plan))
    for operator, _ in operators:
        if operator in _OUTSIDE:
            raise InputError(
                f"The template {name} {_OUTSIDE[operator]}, and a template may only read the "
                "graph. Take that part out."
            )
    if query_type != "r":
        raise InputError(
            f"The template {name} writes to the database, and a template may only read. "
            "Take out its CREATE, MERGE, SET, REMOVE or DELETE."
        )
    for operator, details in operators:
        if _lists_paths(operator, details):
            raise _every_path(name)
    untyped = [step for _, details in operators for step in _UNTYPED.findall(details)]
    # One step of any type finds no more voters than the dataset's own types do.
    if len(untyped) > 1 or any("*" in step for step in untyped):
        raise InputError(
            f"The template {name} follows relationships of any type, so it would pass through "
            f"stored predictions and examples. {_TYPE_IT}"
        )
    for each in withheld:
        if untyped and each.relationship:
            raise InputError(
                f"The template {name} follows relationships of any type, and so {each.name}, "
                f"which is the target or is left out. {_TYPE_IT}"
            )


def check_text(name: str, cypher: str, layout: Layout, withheld: Iterable[StoredPredicate]) -> None:
    """What a user's template must pass as well: it reads facts, never labels or predictions."""
    code = _TEXT_NAME_OR_COMMENT.sub(lambda found: " " if found[1] else found[0], cypher)
    if re.search(r"(?i)\ballShortestPaths\s*\(", code):
        raise _every_path(name)
    labels = [each.label for each in layout.targets.values() if each.label]
    words = set(re.findall(r"\w+", code))
    for word in (*labels, *_NOT_FACTS):
        if word in words:
            raise InputError(
                f"The template {name} reads {word}, so test labels or earlier predictions could "
                "decide who votes. Choose the voters by facts alone."
            )
    # These are plain words, so they count only as `.name`, `:NAME`, `|NAME` or `{name: ...}`.
    keys = {"".join(found) for found in _KEY.findall(code)}
    for each in withheld:
        own = (each.relationship,) if each.relationship else (each.flag, *each.properties)
        if keys.intersection(own):
            raise InputError(
                f"The template {name} reads {each.name}, which is the target or is left out. "
                "Choose the voters by other facts."
            )


def _lists_paths(operator: str, details: str) -> bool:
    if "BFS" in operator or operator == "ShortestPath":
        return False
    if operator.startswith("StatefulShortestPath"):
        return "Into" not in operator  # with its far end unbound, it cannot even be stopped
    # Elsewhere than in these, a pattern is searched only if it is inside a subquery.
    if not operator.startswith(("VarLengthExpand", "Repeat")) and "MATCH" not in details:
        return False
    bounds = ["".join(found) for found in _REPEAT.findall(details)]
    return any(not bound or int(bound) > MAX_LISTED_LENGTH for bound in bounds)


def _every_path(name: str) -> InputError:
    return InputError(
        f"The template {name} would list every path, which may never end. Bound its paths to "
        f"{MAX_LISTED_LENGTH} steps, or start them at *1.. and follow them at once with "
        "WITH DISTINCT voter, as `graphstack templates depth:2 --source` shows."
    )


def _operators(plan: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield plan["operatorType"].partition("@")[0], plan.get("args", {}).get("Details", "")
    for child in plan.get("children", ()):
        yield from _operators(child)
