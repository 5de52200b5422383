"""A model as a short list of rules, or as its full trees."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from graphstack.errors import InputError, unknown
from graphstack.explanations.held_out import unseen_labels
from graphstack.explanations.quantities import Quantities
from graphstack.explanations.ranking import Merged, Sample, distinct, measured, merge, ranked
from graphstack.explanations.rule_list import Rule, Rules, signed
from graphstack.explanations.suggest import link_model
from graphstack.explanations.written import written_list
from graphstack.markup.text import shown
from graphstack.model import Level
from graphstack.translate import trees
from graphstack.translate.alchemy import alchemy_evidence, alchemy_network
from graphstack.translate.intervals import percent, short_number
from graphstack.translate.names import counted, plural, series
from graphstack.translate.prolog import clause, decimal
from graphstack.translate.prolog_facts import prolog_facts
from graphstack.translate.subject import Outcome, Subject, level_title, wording_of
from graphstack.translate.wording import Wording

ROUNDING = 1e-12  # a smaller weight is what floating point left of zero
SHORT_LIST = 12  # about as many rules as fit on one screen
MOST_QUANTITIES = 30
_WRITERS = {
    "text": trees.as_text,
    "prolog": trees.as_prolog,
    "facts": prolog_facts,
    "dot": trees.as_dot,
    "mln": alchemy_network,
    "db": alchemy_evidence,
}


@overload
def rules(
    model: Any, *, top: int | None = ..., all_rules: bool = ..., level: int | None = ...
) -> Rules: ...
@overload
def rules(
    model: Any,
    *,
    format: Literal["text", "prolog", "facts", "dot", "mln", "db"],
    top: int | None = ...,
    level: int | None = ...,
) -> str: ...
@overload
def rules(
    model: Any,
    *,
    format: str,
    top: int | None = ...,
    all_rules: bool = ...,
    level: int | None = ...,
) -> Rules | str: ...
def rules(
    model: Any,
    *,
    format: str = "list",
    top: int | None = None,
    all_rules: bool = False,
    level: int | None = None,
) -> Rules | str:
    """The rules of a fitted model or a run.

    Parameters
    ----------
    model : estimator or Run
        The fitted model.
    format : {"list", "text", "prolog", "facts", "dot", "mln", "db"}
        The list has the strongest rules, with equal ones merged across trees and near copies left
        out; of a rule set it has them all. The others hold the full trees: "prolog" with its
        "facts" is for SWI-Prolog, "dot" for Graphviz, and "mln" with its evidence "db" for Alchemy.
    top : int, optional
        How many rules under each heading of the list, which by default has about a dozen in all. In
        other formats, how many trees of each class.
    all_rules : bool
        List every rule.
    level : int, optional
        One level of a stacked model.

    Returns
    -------
    Rules or str
        The list, or the text of another format.

    Examples
    --------
    >>> ill = [False, True] * 5 + [None, None]
    >>> people = pd.DataFrame({"id": range(12), "smokes": [False, True] * 6, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill")
    >>> model = gs.RDNBoostClassifier(data).fit(*data.examples())
    >>> gs.rules(model).importance["predicate"].tolist()
    ['smokes']
    """
    if getattr(model, "is_policy", False):
        return model.rules(format=format, top=top, all_rules=all_rules)
    subject = Subject.of(model)
    if subject.model.can("suggest"):
        return link_model(subject, None, {"level": level}).rules(format, top, all_rules)
    if stand_in := subject.model.stand_in():
        subject = Subject.of(stand_in.model)
    if top is not None and (top < 1 or all_rules):
        raise InputError("top must be 1 or more, and cannot be given together with all rules.")
    chain = subject.chain(level)
    levels = chain if level is None else chain[-1:]
    if (own := levels[0].estimator).can("written"):
        if format != "list":
            return own.written_text(format)
        return written_list(
            subject, None if all_rules else top or 2 * SHORT_LIST, _importance(levels)
        )
    if format in _WRITERS:
        return _WRITERS[format](subject, levels, top)
    if format != "list":
        raise unknown("format", format, ["list", *_WRITERS])
    if not all_rules and (top or not _is_whole(subject)):
        levels = list(dict.fromkeys([levels[0], levels[-1]]))
        headings = max(2, len(subject.outcomes))
        top = top or max(1, round(SHORT_LIST / headings / len(levels)))
    return _listing(subject, levels[::-1], top)


def _listing(subject: Subject, levels: list[Level], top: int | None) -> Rules:
    y = subject.data.examples()[1]
    if subject.classes:
        known = set(y.tolist()) <= set(subject.classes)
    else:
        known = subject.data.target.kind == "number"
    unseen = unseen_labels(subject) & known
    weights = subject.data._weights(subject.data.labels.rows)
    found: list[Rule] = []
    total, quantities = 0, []
    for level in levels:
        wording = wording_of(level, subject.model.level_data(level.index))
        quantities += [(level.index, *each) for each in _leading_quantities(wording)]
        for count, chosen in _rules_of(subject, level, wording, y if known else None, unseen, top):
            total += count
            found += chosen
    tree_count = sum(len(each) for level in levels for each in level.estimator.ensemble_.trees)
    target = subject.ensemble.target
    which = "all" if len(found) == total else f"the {len(found):,} strongest of"
    noun = target.types[0] if len(target.types) == 1 and not subject.data.timing else "example"
    listed = f"{which} {counted(total, 'rule')} in {counted(tree_count, 'tree')}."
    nothing = "none. No test told the examples apart, so all get the same prediction."
    summary = f"Rules for {shown(target.name)}: {listed if total else nothing}"
    return Rules(
        summary=_whole_summary(subject, total)
        if total and _is_whole(subject) and not top
        else summary,
        levels={each.index: level_title(each) * (len(subject.levels) > 1) for each in levels},
        rules=tuple(found),
        importance=_importance(levels),
        quantities=pd.DataFrame(quantities, columns=["level", "quantity", "importance"]),
        note=_note(subject, plural(noun), round(weights[unseen].sum())) + _vote_note(levels),
    )


def _is_whole(subject: Subject) -> bool:
    return len(subject.levels) == 1 and subject.levels[0].estimator.can("whole")


def _whole_summary(subject: Subject, count: int) -> str:
    """With the rules, all that it takes to score an example by hand."""
    ensemble, names = subject.ensemble, subject.output_names
    lead = f"The whole model of {shown(ensemble.target.name)} is {counted(count, 'rule')}."
    starts = [signed(each) for each in ensemble.base]
    if subject.levels[0].estimator.can("prove"):
        lead += f" It predicts {names[0]} exactly if one of them is met."
    if ensemble.link == "identity":
        return f"{lead} The prediction starts at {decimal(ensemble.base[0])}."
    if ensemble.link == "softmax":
        each = (f"{start} for {name}" for start, name in zip(starts, names, strict=True))
        return f"{lead} The scores start at {series(each)}, and the highest wins."
    other = [f" A rule for {each.name} lowers them." for each in subject.outcomes if each.sign < 0]
    return f"{lead} The log-odds of {names[0]} start at {starts[0]}.{''.join(other)}"


def _note(subject: Subject, nouns: str, unseen: int) -> str:
    score = {"logistic": "the log-odds", "softmax": "its class's score"}.get(subject.ensemble.link)
    score = "the score" if subject.ranks else score
    times = ", once for each way to meet it" * subject.ensemble.counted
    lead = (
        f"A rule that is met adds its weight to {score or 'the prediction'}{times}. Support counts "
        f"the {nouns} that meet it, among "
    )
    if not unseen:
        return (
            f"{lead}those with a label. The model may have learned from all of them, so no "
            f"{'precision' if score else 'mean'} is given: a run holds some out for that."
        )
    quality = "precision is the share of them that it is right about"
    if subject.ranks:
        quality += ", if only the marked ones are of the class"
    return (
        f"{lead}the {unseen:,} that the model did not learn from; "
        f"{quality if score else 'the mean is theirs'}."
    )


def _vote_note(levels: list[Level]) -> str:
    soft = any(each.kind == "vote" for level in levels for each in level.predicates)
    return " A vote is the weighted mean of what the voters say, and of the base rate." * soft


def _rules_of(
    subject: Subject, level: Level, wording: Wording, y: Any, unseen: np.ndarray, top: int | None
) -> Iterator[tuple[int, list[Rule]]]:
    """For each outcome and direction, how many rules there are and those to show.

    They are chosen without the `unseen` examples, on which they are then measured.
    """
    ensemble, data, rows = wording.ensemble, wording.data, subject.data.labels.rows
    weights = subject.data._weights(rows)
    for outcome in subject.outcomes:
        scored = subject.classes[1] if ensemble.link == "logistic" else outcome.label
        truth = None if y is None else np.asarray(y if scored is None else y == scored, np.float64)
        sample, test = (
            Sample(data, rows[each], None if truth is None else truth[each], weights[each])
            for each in (~unseen if not unseen.all() else unseen, unseen)
        )
        merged = merge(ensemble, outcome.output, sample)
        overall = _overall(merged, sample)
        # Of two named classes, the rules against one are those for the other.
        for direction in (1, -1) if len(subject.outcomes) != 2 or len(ensemble.trees) > 1 else (1,):
            side = [rule for rule in merged if rule.weight * outcome.sign * direction > ROUNDING]
            chosen = side if _is_whole(subject) else ranked(side, overall)
            if top is not None:
                implied = direction < 0 and ensemble.link == "softmax"
                chosen = [] if implied else distinct(chosen, ensemble, sample, top)
            if unseen.any():
                chosen = [measured(each, ensemble, test) for each in chosen]
            else:
                chosen = [replace(each, mean=math.nan) for each in chosen]
            heading = _heading(outcome, direction, _overall([], test) if unseen.any() else overall)
            if subject.ranks:
                heading = re.sub(r"( of all are(?: not)?)\)$", r"\1 marked)", heading)
            yield len(side), [_rule(each, outcome, heading, level, wording) for each in chosen]


def _overall(merged: list[Merged], sample: Sample) -> float:
    if sample.truth is not None:
        return (
            float(np.average(sample.truth, weights=sample.weights))
            if len(sample.truth)
            else math.nan
        )
    first = [rule for rule in merged if rule.tree is merged[0].tree and rule.support]
    return sum(r.mean * r.support for r in first) / (sum(r.support for r in first) or math.nan)


def _heading(outcome: Outcome, direction: int, overall: float) -> str:
    if outcome.label is None:
        usual = "" if math.isnan(overall) else f" (mean of all: {short_number(overall)})"
        return f"{'Raising' if direction > 0 else 'Lowering'} {outcome.name}{usual}"
    share = overall if direction * outcome.sign > 0 else 1 - overall
    verb = "are" if direction > 0 else "are not"
    usual = "" if math.isnan(overall) else f" ({percent(share)} of all {verb})"
    return f"{'For' if direction > 0 else 'Against'} {outcome.name}{usual}"


def _rule(rule: Merged, outcome: Outcome, heading: str, level: Level, wording: Wording) -> Rule:
    statements = wording.statements(rule.conditions)
    mean = None if math.isnan(rule.mean) else rule.mean
    numeric = outcome.label is None
    return Rule(
        level=level.index,
        outcome=outcome.label,
        heading=heading,
        weight=rule.weight * outcome.sign,
        support=rule.support,
        precision=None if mean is None or numeric else (mean if rule.weight > 0 else 1 - mean),
        mean=mean if numeric else None,
        trees=rule.trees,
        conditions=tuple(wording.lines(statements)),
        text=wording.text(statements),
        prolog=clause(rule.conditions, wording.ensemble, trees.class_argument(outcome)),
    )


def _leading_quantities(wording: Wording) -> list[tuple[str, float]]:
    """Each one's name, and its share of the gain of all tests."""
    found = Quantities(wording, list(range(len(wording.ensemble.trees))))
    ranked = np.argsort(-found.gains, kind="stable")[:MOST_QUANTITIES].tolist()
    return [(found.name(found.topics[at]), found.gains[at] / found.gains.sum()) for at in ranked]


def _importance(levels: list[Level]) -> pd.DataFrame:
    rows = [
        (level.index, name, share)
        for level in levels
        for name, share in level.estimator.feature_importances_.sort_values(
            ascending=False, kind="stable"
        ).items()
        if share > 0
    ]
    return pd.DataFrame(rows, columns=["level", "predicate", "importance"])
