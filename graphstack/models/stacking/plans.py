"""Which levels the default variant learns, and which of them it keeps."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphstack.data.copies import twins
from graphstack.data.samples import is_sample
from graphstack.errors import listing
from graphstack.model import Fitted, Level, Outputs, Said
from graphstack.models.folds import Indexes
from graphstack.models.stacking.choice import best_templates, improves
from graphstack.models.stacking.history import fit_history
from graphstack.models.stacking.needs import with_needs
from graphstack.models.stacking.nesting import inner_outputs, make_nests, nest_of
from graphstack.models.stacking.soft import Views
from graphstack.models.training import Training
from graphstack.templates import Template, suggest

log = logging.getLogger("graphstack")

LEAST_GROUPS = 10


class Plan(NamedTuple):
    """Where `templates` or `iterations` is None, the training examples decide it."""

    base: Any
    upper: Any
    templates: Sequence[Template] | None
    iterations: int | None
    folds: Any
    use_labels: bool
    seed: int
    graph: Any


def fit_soft(training: Training, plan: Plan, *, hold_out_last: bool) -> Fitted:
    """Level 0, the label-free levels, and then one that hears the known labels.

    That last one stands beside the last label-free level: both take the same level's votes.
    """
    choosing, count = plan.iterations is None, plan.iterations
    if training.data.timing is not None:
        unstacked = _unstacked(training, plan, hold_out_last)
        if count == 0 or not plan.use_labels:
            return Fitted([unstacked])
        return fit_history(training, plan.base, plan.folds, unstacked, forced=not choosing)
    if count is None:
        count = 1 if plan.templates or suggest(training.data) else 0
        if not count:
            why = "No example has a neighbour to vote for it"
            why = "A sample lacks the voters" if is_sample(training.data) else why
            log.info("%s, so there is nothing to stack", why)
    if not count:
        return Fitted([_unstacked(training, plan, hold_out_last)])
    views = Views(training, training.folds(plan.folds, plan.seed), plan.graph)
    examples, folds = f"{len(training.rows):,}", len(views.numbers)
    log.info("Level 0: learning from %s examples, and from %d folds of them", examples, folds)
    # Side by side, since five folds alone leave a core idle at the end.
    jobs = [
        partial(views.first_outputs, plan.base),
        partial(training.fit, plan.base, training.data),
    ]
    of_folds, of_all = training.each(lambda job: jobs[job](), [0, 1])
    said, first = [of_folds], Level(0, of_all)
    learned = [Said.unstacked(first, len(training.rows), views.own(said[0]))]
    templates = _templates(plan, views, said[0])
    if plan.templates is None:
        log.info("Templates chosen from the training examples: %s", listing(templates))
    drafts = [
        Level(index, None, min(index, count) - 1, uses_labels=index > count)
        for index in range(1, count + 1 + plan.use_labels)
    ]
    said += _out_of_fold(
        plan, views, said[0], drafts if choosing or hold_out_last else drafts[: count - 1]
    )
    taught = training.known(views.members).rows
    for draft in drafts:
        assert draft.source is not None
        labels = " and the known labels" if draft.uses_labels else ""
        log.info(
            "Level %d: learning from the votes of level %d%s", draft.index, draft.source, labels
        )
        outputs = views.own(said[draft.index]) if draft.index < len(said) else None
        heard = views.learn(plan.upper, draft, templates, said[draft.source])
        level = with_needs(heard.level, training.data, taught, plan.graph)
        learned.append(heard._replace(level=level, outputs=outputs))
    kept = _worth_keeping(training, learned) if choosing else len(learned)
    return Fitted(learned[:kept], tuple(each.level for each in learned[kept:]))


def _templates(plan: Plan, views: Views, first: Sequence[Outputs]) -> Sequence[Template]:
    return plan.templates or best_templates(views, first) or [Template("adjacent")]


def _out_of_fold(
    plan: Plan, views: Views, first: Sequence[Outputs], drafts: Sequence[Level]
) -> list[list[Outputs]]:
    """What each of these upper levels says in each view, given what level 0 says.

    They are learned, and their templates chosen, in the nest that lacks the view's labels. Where
    there is no such nest, a level repeats the one below.
    """
    if not drafts:
        return []
    log.info("Stacking again without each fold, to predict it")
    training = views.training
    nests = make_nests(training, views.fold, plan.seed)
    inner = inner_outputs(training, plan.base._quicker(), list(nests.values()), views.rows)
    firsts = dict(zip(nests, inner, strict=True))

    def stack(nest: int) -> list[Level]:
        return _nested_levels(plan, Views(training, nests[nest], plan.graph), firsts[nest], drafts)

    stacks = dict(zip(nests, training.each(stack, list(nests)), strict=True))

    def climb(number: int) -> list[Outputs]:
        if nest_of(number) not in stacks:
            return [first[number]] * len(drafts)
        said = [first[number]]
        for level in stacks[nest_of(number)]:
            assert level.source is not None
            said.append(views.outputs(level, said[level.source], number))
        return said[1:]

    return [list(each) for each in zip(*training.each(climb, views.numbers), strict=True)]


def _nested_levels(
    plan: Plan, nest: Views, first: Sequence[Outputs], drafts: Sequence[Level]
) -> list[Level]:
    """No example of the nest is scored here, so one model of each level serves all its views."""
    templates, said, levels = _templates(plan, nest, first), [first], []
    for draft in drafts:
        assert draft.source is not None
        below = said[draft.source]
        levels.append(nest.learn(plan.upper, draft, templates, below).level)
        if any(each.source == draft.index for each in drafts):
            said.append([nest.outputs(levels[-1], below[each], each) for each in nest.numbers])
    return levels


def _unstacked(training: Training, plan: Plan, hold_out: bool) -> Said:
    data = training.data
    fold = training.folds(plan.folds, plan.seed) if hold_out else None
    log.info("Level 0: learning from %s examples", f"{len(training.rows):,}")
    level = Level(0, training.fit(plan.base, data))
    held_out = None if fold is None else training.out_of_fold(plan.base, data, fold)
    return Said.unstacked(level, len(training.rows), held_out)


def _worth_keeping(training: Training, learned: list[Said]) -> int:
    """How many levels to keep. The last must clearly beat level 0 out of fold."""
    said = [each.outputs for each in learned if each.outputs is not None]
    truth, units, best = training.truth, _witnesses(training), 0
    for index in range(1, len(said)):
        # A later level knows more, so it stays unless the one before is clearly better.
        worse = best and improves(truth, said[index], said[best], units)
        if not worse and improves(truth, said[0], said[index], units):
            best = index
    if not best:
        log.info("Stacking did not clearly beat level 0 on the training folds, so level 0 is kept")
    return best + 1


def _witnesses(training: Training) -> Indexes:
    """A number for each example, shared by those whose labels are not separate evidence."""
    if training.groups is not None:
        names, numbers = np.unique(training.groups, return_inverse=True)
        if len(names) >= LEAST_GROUPS:
            return numbers
    return twins(training.rows, training.data.target)[1]
