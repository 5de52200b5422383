"""BoostSRL's model folders, read into an Ensemble."""

import math
import os
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.errors import GraphstackError, InputError, listing, unknown
from graphstack.formats.facts.escapes import escape_predicate
from graphstack.formats.facts.jar_view import positive_class, target_name
from graphstack.logic.rules import Ensemble, Tree, literals, splits
from graphstack.logic.source import Source
from graphstack.models.boosting.jars.clauses import read_clauses, to_tree

KINDS = ("rdn", "regression", "mln", "mln_clauses")


class _Header(NamedTuple):
    prefix: str
    steps: list[float]
    base: float


def is_jar_model(path: str | PathLike[str]) -> bool:
    """Whether this is a folder, or a .model file that is not JSON: graphstack's own never are."""
    path = Path(path).expanduser()
    if os.path.isdir(path):  # noqa: PTH112 - Path's raises on a name that is too long
        return True
    return path.suffix == ".model" and not Source.read(path).text.lstrip().startswith("{")


def read_model(folder: str | PathLike[str], data: Dataset, *, kind: str | None = None) -> Ensemble:
    """The model of `data`'s target in a folder that the jars wrote, or in one .model file.

    The files do not say what `kind` they are. By default it is "regression" for a number and
    else "rdn"; "mln" is for models learned with -mln, and "mln_clauses" with -mlnClause too.
    """
    is_number = data.target.kind == "number"
    kind = kind or ("regression" if is_number else "rdn")
    if kind not in KINDS:
        raise unknown("kind of model", kind, KINDS)
    if is_number != (kind == "regression"):
        raise InputError(f"A {kind} model cannot predict {data.target.name}. Leave out the kind.")
    path = _find(Path(folder).expanduser(), data)
    return read_model_file(path, data, kind, sign=sign_for_jars(data))


def sign_for_jars(data: Dataset) -> int:
    """-1 where the class that is true in fact files is the first of two: we score the second."""
    if data.target.kind != "classes":
        return 1
    if len(data.target.classes) != 2:
        raise InputError(
            f"A BoostSRL model tells true from false, and {data.target.name} has "
            f"{len(data.target.classes)} classes. Take one class against the rest, with a target "
            f"such as {data.target.name}={data.target.classes[0]}."
        )
    return 1 if positive_class(data) else -1


def read_model_file(path: Path, data: Dataset, kind: str, *, sign: int = 1) -> Ensemble:
    header = _header(path)
    trees: list[Tree] = []
    for number, step in enumerate(header.steps):
        source = Source.read(path.parent / "Trees" / f"{header.prefix}Tree{number}.tree")
        clauses = read_clauses(
            source, data, sign * step, labelled=kind != "regression" and sign > 0
        )
        # Flat clauses all count, so each is a tree of its own.
        trees += [to_tree([c]) for c in clauses] if kind == "mln_clauses" else [to_tree(clauses)]
    keys = {each.key for tree in trees for split in splits(tree) for each in literals(split.test)}
    predicates = tuple(data.tables[key].predicate for key in sorted(keys))
    types = {*data.target.types, *(name for each in predicates for name in each.types)}
    return Ensemble(
        target=data.target,
        link="identity" if kind == "regression" else "logistic",
        base=(sign * header.base,),
        trees=(tuple(trees),),
        predicates=predicates,
        kinds={name: data.domains[name].kind for name in sorted(types)},
        counted=kind.startswith("mln"),
    )


def _find(path: Path, data: Dataset) -> Path:
    if path.is_file():
        return path
    places = ("", "bRDNs", "models/bRDNs", "train/models/bRDNs")
    found = {file.stem: file for place in places for file in (path / place).glob("*.model")}
    for name in (escape_predicate(target_name(data)), data.target.name):
        if name in found:
            return found[name]
    raise GraphstackError(
        f"{path} has no BoostSRL model of {data.target.name} (models there: {listing(found)}). "
        "Give the folder that holds bRDNs/, or the path of a .model file."
    )


def _header(path: Path) -> _Header:
    """Five lines: the number of trees, their files' prefix, their steps, the base, the target."""
    lines = [line.strip() for line in Source.read(path).text.splitlines()]
    try:
        count, prefix, listed, base = lines[:4]
        steps = [float(step) for step in listed.strip("[]").split(",") if step.strip()]
        header = _Header(prefix, steps[: int(count)], float(base))
        is_whole = len(header.steps) == int(count) and all(
            map(math.isfinite, [*steps, header.base])
        )
    except ValueError:
        is_whole = False
    if not is_whole or not prefix.isprintable() or Path(prefix).name != prefix:
        raise GraphstackError(
            f"{path} is not a BoostSRL model. Its lines should be the number of trees, their "
            "files' prefix, a step for each as in [1.0, 1.0], the initial score and the target."
        )
    return header
