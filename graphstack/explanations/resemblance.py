"""For a model that ranks by marked examples: those that one example resembles, and in what."""

from collections import Counter
from dataclasses import replace

import numpy as np

from graphstack.data import Rows
from graphstack.data.rows import find_rows
from graphstack.engine.scores import leaves_of
from graphstack.explanations.examples import example_name
from graphstack.explanations.explanation import Explanation, Resemblance
from graphstack.explanations.held_out import learned_from
from graphstack.explanations.rule_list import signed
from graphstack.logic.conditions import conditions_of
from graphstack.logic.distances import leaf_distances
from graphstack.logic.rules import paths
from graphstack.model import Stage
from graphstack.translate.subject import Subject, wording_of

RESEMBLED, RULES_SHARED, MOST_COMPARED = 3, 2, 20_000


def as_ranked(found: Explanation, subject: Subject, stage: Stage, row: Rows) -> Explanation:
    """The explanation with a score in the place of a probability, and with `resembles`."""
    who = example_name(subject.ensemble.target, found.ids)
    headline = (
        f"{who}: the score is {signed(found.score)}, where above 0 is more like the marked "
        f"examples than like the unlabelled.{' It is marked.' * bool(found.label)}"
    )
    return replace(
        found,
        headline=headline,
        label=bool(found.label) or None,
        probability=None,
        base_rate=None,
        resembles=_resembled(subject, stage, row, found.ids),
        _totals=(found._totals[0], "the score, which ranks examples and is no probability"),
    )


def _resembled(
    subject: Subject, stage: Stage, row: Rows, ids: tuple[str, ...]
) -> tuple[Resemblance, ...]:
    """Each tree's distance counts by how much the tree raises the example's score."""
    estimator, home = stage.level.estimator, subject.data
    scorer = estimator._scorer_of(stage.data, row)
    ensemble, marked = scorer.ensemble_, _marked(subject)[:MOST_COMPARED]
    names = list(zip(*home._decode(ensemble.target.types, marked), strict=True))
    if len(marked):
        theirs = leaves_of(ensemble, subject.model.level_data(0), marked)
    elif scorer is estimator:
        theirs, names = estimator.marked_leaves_, [()] * len(estimator.marked_leaves_)
    else:
        return ()
    own, trees = leaves_of(ensemble, stage.data, row[None])[0], ensemble.trees[0]
    reached = [list(paths(tree))[leaf] for tree, leaf in zip(trees, own, strict=True)]
    raises = np.array([max(p.leaf.value, 0.0) * bool(p.passed or p.failed) for p in reached])
    if not raises.any():
        return ()
    apart = [leaf_distances(t)[a, b] for t, a, b in zip(trees, own, theirs.T, strict=True)]
    nearness = 1 - raises @ np.array(apart) / raises.sum()
    wording, found = wording_of(replace(stage.level, estimator=scorer), stage.data), []
    # Of those that are as near, the one that differs least in the other trees.
    order = np.lexsort((np.sum(apart, axis=0), -nearness.round(12))).tolist()
    for place in [each for each in order if names[each] != ids][:RESEMBLED]:
        shared: Counter[str] = Counter()
        for tree in np.flatnonzero((theirs[place] == own) & (raises > 0)):
            conditions = conditions_of(reached[tree], len(ids), counted=False)
            shared[wording.text(wording.statements(conditions))] += raises[tree]
        if rules := tuple(text for text, _ in shared.most_common(RULES_SHARED)):
            name = example_name(ensemble.target, names[place]) if names[place] else ""
            found.append(Resemblance(names[place], name, float(nearness[place]), rules))
    return tuple(found)


def _marked(subject: Subject) -> Rows:
    """Those that the model learned from or, for a model from a file, those of its dataset."""
    if (rows := getattr(subject.levels[0].estimator, "_marked", None)) is not None:
        return rows
    labels, taught = subject.data.labels, learned_from(subject)
    rows = labels.rows[(labels.values == 1) & (labels.target.kind == "binary")]
    return rows if taught is None else rows[find_rows(rows, taught) >= 0]
