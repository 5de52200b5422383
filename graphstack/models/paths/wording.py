"""Paths and rules as arrows and as Prolog. A stands for a link's head, and B for its tail."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from graphstack.explanations.rule_list import Rule, Rules
from graphstack.markup.text import shown
from graphstack.models.paths.kernels import DOUBT
from graphstack.models.paths.links import TRUE, Links
from graphstack.models.paths.walks import Path, Scorer
from graphstack.translate.names import counted
from graphstack.translate.prolog import atom, constant

_NOTE = (
    "A path adds its weight times the fourth root of two probabilities: that a walk along it leads "
    "from A to B, and that a walk back leads to A. Its support counts the sampled training links "
    "that it joined. Of the rules that name one end, the surest adds its weight; precision is the "
    "share of those who meet it that have the link. How many links A and B have counts too."
)


def chain(links: Links, path: Path, names: Sequence[str]) -> str:
    text = names[0]
    for step, name in zip(path, names[1:], strict=True):
        relation = shown(links.relations[step // 2].name)
        text += f" <-{relation}- {name}" if step % 2 else f" -{relation}-> {name}"
    return text


def _variables(path: Path) -> list[str]:
    return ["A", *"CDEFGHIJKL"[: len(path) - 1], "B"]


def of_path(links: Links, path: Path) -> str:
    return chain(links, path, _variables(path)) if path else "A is B"


def of_rule(links: Links, rule: Sequence[int]) -> str:
    side, step, value, answer = rule[:4]
    condition = chain(links, (step,), ["AB"[side], shown(links.id_of(value))])
    return f"{'BA'[side]} is {shown(links.id_of(answer))} and {condition}"


def of_end(links: Links, step: int, name: str) -> str:
    way = "into" if step % 2 else "from"
    return f"the number of {shown(links.relations[step // 2].name)} links {way} {shown(name)}"


def goals(links: Links, path: Path, terms: Sequence[str]) -> str:
    found = []
    for step, pair in zip(path, pairwise(terms), strict=True):
        name, types = links.relations[step // 2]
        arguments = pair[:: -1 if step % 2 else 1][: 1 if types[1] == TRUE else 2]
        found.append(f"{atom(name)}({', '.join(arguments)})")
    return ", ".join(found)


def body(links: Links, path: Path) -> str:
    return goals(links, path, _variables(path)) if path else "A = B"


def rule_list(links: Links, scorers: Mapping[int, Scorer], top: int | None) -> Rules:
    """Under each relation, those that add most to its training links come first."""
    listed: list[Rule] = []
    shares, total = defaultdict[str, float](float), 0
    for scorer in scorers.values():
        found = sorted(_rules(links, scorer), key=lambda each: -each[0])
        listed += [rule for _, rule, _ in found[:top]]
        total += len(found)
        for strength, _, path in found:
            for step in path:
                shares[links.relations[step // 2].name] += abs(strength) / len(path)
    whole = sum(shares.values())
    rows = [(0, name, share / whole) for name, share in shares.items() if share]
    rows.sort(key=lambda row: -row[2])
    importance = pd.DataFrame(rows, columns=["level", "predicate", "importance"])
    return Rules(
        summary=f"Rules for {counted(len(scorers), 'relation')} of {shown(links.data.name)}: "
        f"{'all' if len(listed) == total else f'the strongest {len(listed):,} of'} {total:,}.",
        levels={0: ""},
        rules=tuple(listed),
        importance=importance,
        quantities=importance.rename(columns={"predicate": "quantity"}),
        note=_NOTE,
    )


def _rules(links: Links, scorer: Scorer) -> Iterator[tuple[float, Rule, Path]]:
    """Each with about what it adds to all the sampled training links together."""
    own, count = (2 * scorer.relation,), len(scorer.paths)

    def rule(weight: float, support: Any, precision: Any, text: str, prolog: str) -> Rule:
        name, heading = links.relations[scorer.relation].name, of_path(links, own)
        figures = float(weight), int(support), precision, None, 1
        return Rule(0, name, heading, *figures, (("if", text),), text, prolog)

    for path, weight, (support, total) in zip(
        scorer.paths, scorer.weights, scorer.support, strict=False
    ):
        prolog = f"{body(links, own)} :- {body(links, path)}."
        yield weight * total, rule(weight, support, None, of_path(links, path), prolog), path
    supports = np.bincount(scorer.rules[:, 0], scorer.rules[:, 4])
    for each in scorer.rules.tolist():
        side, step, value, answer, support, met, _ = each
        ends = ["A", "B"]
        ends[1 - side] = constant(links.id_of(answer))
        condition = goals(links, (step,), ["AB"[side], constant(links.id_of(value))])
        weight, total = scorer.weights[count + side], scorer.support[count + side, 1]
        text = of_rule(links, each)
        prolog = f"{goals(links, own, ends)} :- {condition}."
        added = weight * np.sqrt((support - 1) / (met + DOUBT))
        yield (
            weight * total * support / supports[side],
            rule(added, support, support / met, text, prolog),
            (step,),
        )
