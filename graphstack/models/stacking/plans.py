"""Which levels the default variant learns, and which of them it keeps."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from graphstack.data.samples import is_sample
from graphstack.errors import listing
from graphstack.model import Fitted, Level, Outputs, Said
from graphstack.models.stacking.choice import LEAST_GAIN, Judge, best_templates
from graphstack.models.stacking.history import fit_history
from graphstack.models.stacking.needs import with_needs
from graphstack.models.stacking.out_of_fold import Drafts, OutOfFold
from graphstack.models.stacking.soft import Views
from graphstack.models.training import Training
from graphstack.templates import Template, suggest

log = logging.getLogger("graphstack")

MOST_CHOSEN = 8


class Plan(NamedTuple):
    """Where `templates` or `iterations` is None, the training examples decide it."""

    base: Any
    upper: Any
    deep: Any
    templates: Sequence[Template] | None
    iterations: int | None
    folds: Any
    use_labels: bool
    seed: int
    graph: Any


def fit_soft(training: Training, plan: Plan, *, hold_out_last: bool) -> Fitted:
    """Level 0, the label-free levels, and then one that hears the known labels."""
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
    first = Said.unstacked(Level(0, of_all), len(training.rows), views.own(of_folds))
    templates = _templates(plan, views, of_folds)
    if plan.templates is None:
        log.info("Templates chosen from the training examples: %s", listing(templates))
    held = OutOfFold(
        views,
        of_folds,
        plan.base._quicker(),
        plan.seed,
        partial(_templates, plan),
        lambda *lesson: _learn(plan, *lesson).level,
    )
    chains = _chosen(plan, views, held) if choosing else _chains(plan, _label_free(count))
    if hold_out_last:
        held.said(chains[-1])
    learned, taught = [first], training.known(views.members).rows
    for drafts in chains:
        draft, below = drafts[-1], held.said(drafts[:-1])
        sources = "the facts and " * draft.reads_facts + f"the votes of level {draft.source}"
        sources += " and the known labels" * draft.uses_labels
        log.info("Level %d: learning from %s", draft.index, sources)
        heard = _learn(plan, views, draft, templates, below)
        level = with_needs(views.finished(heard), training.data, taught, plan.graph)
        outputs = views.own(held.said(drafts)) if choosing or hold_out_last else None
        learned.append(heard._replace(level=level, outputs=outputs))
    kept = _worth_keeping(Judge(views), held, chains) if choosing else len(chains)
    if not kept:
        log.info("Stacking did not clearly beat level 0 on the training folds, so level 0 is kept")
    return Fitted(learned[: kept + 1], tuple(each.level for each in learned[kept + 1 :]))


def _templates(plan: Plan, views: Views, first: Sequence[Outputs]) -> Sequence[Template]:
    return plan.templates or best_templates(views, first) or [Template("adjacent")]


def _learn(
    plan: Plan, views: Views, draft: Level, templates: Sequence[Template], below: Sequence[Outputs]
) -> Said:
    if draft.reads_facts and plan.templates is None:
        # What a neighbour hears from its own neighbours is the first thing to ask of it.
        templates = list(dict.fromkeys([*suggest(views.training.data)[:1], *templates]))
    return views.learn(plan.deep if draft.reads_facts else plan.upper, draft, templates, below)


def _label_free(count: int) -> Drafts:
    return tuple(Level(i, None, i - 1, reads_facts=i > 1) for i in range(1, count + 1))


def _chains(plan: Plan, free: Drafts) -> list[Drafts]:
    """The way up to each level: the label-free ones, and then one that hears the known labels.

    That one stands beside level 1. It stands on a deeper level, whose neighbours' votes it may not
    test itself.
    """
    below = free if len(free) > 1 else ()
    last = Level(len(free) + 1, None, len(below), uses_labels=True, reads_facts=bool(below))
    return [free[:end] for end in range(1, len(free) + 1)] + [(*below, last)] * plan.use_labels


def _chosen(plan: Plan, views: Views, held: OutOfFold) -> list[Drafts]:
    """Levels are added while each is clearly better than the last. One fold is tried first."""
    judge, every, count = Judge(views), _label_free(MOST_CHOSEN), 1
    shallow = _chains(plan, every[:1])
    held.said(every[:1])
    while count < MOST_CHOSEN and judge.has_enough:
        pair = every[:count], every[: count + 1]
        if not judge.is_promising(*(held.said(each, [0])[0] for each in pair)):
            break
        log.info("Trying level %d, which also reads the facts, on each fold", count + 1)
        if not judge.prefers(held.said(pair[0]), held.said(pair[1]), least=LEAST_GAIN):
            break
        count += 1
    deep = _chains(plan, every[:count])
    is_better = count > 1 and judge.prefers(held.said(shallow[-1]), held.said(deep[-1]))
    return deep if is_better else shallow


def _worth_keeping(judge: Judge, held: OutOfFold, chains: list[Drafts]) -> int:
    """The last level to keep. It must clearly beat level 0 out of fold."""
    said, best = [held.said(each) for each in ((), *chains)], 0
    for index in range(1, len(said)):
        # A later level knows more, so it stays unless the one before is clearly better.
        worse = best and judge.prefers(said[index], said[best])
        if not worse and judge.prefers(said[0], said[index]):
            best = index
    return best


def _unstacked(training: Training, plan: Plan, hold_out: bool) -> Said:
    data = training.data
    fold = training.folds(plan.folds, plan.seed) if hold_out else None
    log.info("Level 0: learning from %s examples", f"{len(training.rows):,}")
    level = Level(0, training.fit(plan.base, data))
    held_out = None if fold is None else training.out_of_fold(plan.base, data, fold)
    return Said.unstacked(level, len(training.rows), held_out)
