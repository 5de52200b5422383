"""A path ranker's file form, in which steps and constants go by name, so that it fits new data."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from graphstack.errors import InputError, listing
from graphstack.models.documents import damaged
from graphstack.models.paths.links import Links
from graphstack.models.paths.walks import MAX_LENGTH, Scorer

Step = tuple[str, Literal[0, 1]]  # a relation, and 1 if it is followed back
Weighted = tuple[FiniteFloat, FiniteFloat, FiniteFloat]  # a weight, then as in `Scorer.support`
Count = Annotated[NonNegativeInt, Field(lt=2**62)]


class Learned(BaseModel):
    relation: str
    base: FiniteFloat
    paths: list[tuple[Annotated[list[Step], Field(max_length=MAX_LENGTH)], Weighted]]
    constants: tuple[Weighted, Weighted]
    rules: list[tuple[Literal[0, 1], Step, str, str, Count, Count, Literal[0, 1]]]
    # Of the head and of the tail: a step, and the weights of its number of links and of having any.
    ends: tuple[
        list[tuple[Step, FiniteFloat, FiniteFloat]], list[tuple[Step, FiniteFloat, FiniteFloat]]
    ]
    hiding: tuple[list[Step], list[Step]]


class Document(BaseModel):
    parameters: dict[str, Any]
    reading: dict[str, Any]
    types: dict[str, tuple[str, str]]
    learned: list[Learned]


def written(links: Links, scorer: Scorer) -> dict[str, Any]:
    def step(number: Any) -> list[Any]:
        return [links.relations[number // 2].name, int(number % 2)]

    weighted = np.column_stack([scorer.weights, scorer.support]).tolist()
    return {
        "relation": links.relations[scorer.relation].name,
        "base": scorer.base,
        "paths": [
            [list(map(step, p)), each] for p, each in zip(scorer.paths, weighted, strict=False)
        ],
        "constants": weighted[-2:],
        "rules": [
            [side, step(s), links.id_of(value), links.id_of(answer), *counts]
            for side, s, value, answer, *counts in scorer.rules.tolist()
        ],
        "ends": [
            [[step(s), *each[:, s].tolist()] for s in np.flatnonzero(each.any(axis=0))]
            for each in scorer.of_ends.reshape(2, 2, -1)
        ],
        "hiding": [list(map(step, np.flatnonzero(each))) for each in scorer.hiding],
    }


def scorer_of(links: Links, learned: Learned, types: Mapping[str, tuple[str, str]]) -> Scorer:
    """A rule whose constant the data lacks is dropped, since nothing can meet it."""

    def step(named: Step) -> int:
        name, back = named
        if name not in links.numbers or links.relations[links.numbers[name]].types != types.get(
            name
        ):
            raise InputError(
                f"The model follows {name} links between {listing(types.get(name, ()))}, and "
                f"{links.data.name} has none. Give data with the same relations, or learn again."
            )
        return 2 * links.numbers[name] + back

    own, count = step((learned.relation, 0)), 2 * len(links.relations)
    paths = [tuple(map(step, path)) for path, _ in learned.paths]
    for path in paths:
        stops = [
            links.ends(own)[0],
            *(name for s in path for name in links.ends(s)),
            links.ends(own)[1],
        ]
        if stops[::2] != stops[1::2] or paths.count(path) > 1:
            raise damaged(f"a path of {learned.relation} is repeated, or does not join its ends")
    rules = []
    for side, named, value, answer, *counts in learned.rules:
        (start, end), ends = links.ends(step(named)), links.ends(own + side)
        nodes = [*links.nodes(end, [value]), *links.nodes(ends[1], [answer])]
        if min(nodes) >= 0 and start == ends[0]:
            rules.append([side, step(named), *nodes, *counts])
    of_ends, hiding = np.zeros((2, 2, count)), np.zeros((2, count), bool)
    for side in (0, 1):
        for named, *weights in learned.ends[side]:
            of_ends[side, :, step(named)] = weights
        hiding[side, [step(each) for each in learned.hiding[side] if each[0] in links.numbers]] = (
            True
        )
    weighted = np.array([*(each for _, each in learned.paths), *learned.constants])
    return Scorer(
        own // 2,
        paths,
        np.array(rules, np.int64).reshape(-1, 7),
        hiding,
        weighted[:, 0].copy(),
        of_ends.reshape(2, -1),
        learned.base,
        weighted[:, 1:],
    )
