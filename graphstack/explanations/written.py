"""Rule lists and explanations of a model whose rules are formulas, and not trees."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from graphstack.data import Rows
from graphstack.explanations.explanation import Contribution, Effect
from graphstack.explanations.held_out import unseen_labels
from graphstack.explanations.rule_list import Rule, Rules
from graphstack.markup.text import shown
from graphstack.model import SUREST, Stage, Written
from graphstack.translate.subject import Outcome, Subject

_INDIRECTLY = "how the other unknown atoms respond to this one"


def written_list(subject: Subject, top: int | None, importance: pd.DataFrame) -> Rules:
    """A rule's support is the examples that it pushes toward a class."""
    estimator, data, unseen = subject.levels[0].estimator, subject.data, unseen_labels(subject)
    chosen = unseen if unseen.any() else ~unseen
    y = data.examples()[1][chosen].astype(object)
    every: Iterable[Written] = estimator.written_rules(data, data.labels.rows[chosen])
    listed = list(islice(every, top and top + 1))
    rules, weights = [], data._weights(data.labels.rows)[chosen]
    for each in sorted(listed[:top], key=lambda each: each.column):
        pushed = each.favoured >= 0
        right = np.array(subject.classes, object)[each.favoured[pushed]] == y[pushed]
        support = weights[pushed].sum()
        precision = float(right @ weights[pushed] / support) if unseen.any() and support else None
        figures = each.value, round(support), precision, None, 1
        rules.append(
            Rule(
                0,
                subject.classes[each.column],
                each.heading,
                *figures,
                (("by", each.text),),
                each.text,
                each.text,
            )
        )
    among = (
        "those with a label. The model may have learned from all of them, so no precision is given."
    )
    if unseen.any():
        among = (
            f"the {weights.sum():,.0f} that the model did not learn from; precision is the share "
            "of them that are of that class."
        )
    which = "all" if len(listed) == len(rules) else "the strongest"
    return Rules(
        summary=f"Rules for {shown(data.target.name)}: {which} {len(rules):,}.",
        levels={0: ""},
        rules=tuple(rules),
        importance=importance,
        quantities=importance.rename(columns={"predicate": "quantity"}),
        note=f"{estimator.written_note()} Support counts the examples that a rule pushes toward a "
        f"class, among {among}",
    )


def written_sum(
    subject: Subject, stage: Stage, row: Rows, outputs: Any, outcome: Outcome
) -> dict[str, Any]:
    """The fields of an Explanation in which the log-odds of the outcome are added up."""
    odds = dict(zip(subject.classes, logit(outputs).clip(-SUREST, SUREST).tolist(), strict=True))
    base, parts = stage.level.estimator.written_reasons(
        stage.data, row, subject.classes.index(outcome.label)
    )
    rest = (
        odds[outcome.label] - base - sum(each.value for each in parts if not math.isnan(each.value))
    )
    # A hard formula has no weight of its own, so those that bear on the example share what is left.
    hard = sum(math.isnan(each.value) for each in parts)
    parts = [each._replace(value=rest / hard) if math.isnan(each.value) else each for each in parts]
    if not hard and abs(rest) > 1e-8:
        parts.append(Written(rest, _INDIRECTLY))
    parts.sort(key=lambda each: -abs(each.value))
    contributions = (
        Contribution(each.value, 1, (("by", each.text),), each.text, each.text, each.facts, ())
        for each in parts
    )
    # A formula is written by the user, and stands for a quantity of its own.
    effects = (Effect(e.text, e.value, None, None, f"by {e.text}", e.facts, ()) for e in parts)
    return {
        "base": base,
        "base_rate": 1 / (1 + math.exp(min(-base, 700))),
        "score": odds[outcome.label],
        "scores": {str(each.label): odds[each.label] for each in subject.outcomes},
        "contributions": tuple(contributions),
        "usual_score": base,
        "effects": tuple(effects),
    }
