"""One line for each example of a list: the neighbours and the quantity that carry its score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.explanations.effects import NEGLIGIBLE, Effects, knows_usual
from graphstack.explanations.evidence import Witness
from graphstack.explanations.examples import example_name
from graphstack.explanations.explain import explain
from graphstack.explanations.explanation import facts_text
from graphstack.markup.text import shown
from graphstack.model import Stacked, Stage, Trace
from graphstack.templates import Template, Voters
from graphstack.templates.fitness import relation_keys
from graphstack.templates.links import links_of
from graphstack.translate.intervals import percent, short_number
from graphstack.translate.meanings import voting_noun
from graphstack.translate.names import series, spaced
from graphstack.translate.subject import Outcome, Subject, wording_of

NEIGHBOURS = 3
NO_REASON = "No rule or neighbour raises its score"


def reasons_for(
    subject: Subject, data: Dataset, rows: Rows, traces: Sequence[Trace], wanted: NDArray[np.intp]
) -> list[str]:
    """For the rows at `wanted`, from the traces that scored all of `rows`.

    Of two classes a reason is for the positive one, and of more for the predicted one.
    """
    found: dict[int, str] = {}
    for trace in traces:
        listed = np.isin(trace.places, wanted)
        places, outputs = trace.places[listed], trace.outputs[listed]
        columns = outputs.argmax(axis=1)
        if len(subject.classes) == 2:
            columns[:] = subject.positive
        for column in np.unique(columns).tolist():
            here = places[columns == column]
            outcome = subject.outcomes[min(column, len(subject.outcomes) - 1)]
            is_written = subject.levels[0].estimator.can("written")
            if (
                is_written
                or not knows_usual(subject)
                or subject.model.stand_in(data, rows[here[:1]])
            ):
                texts = [_explained(subject, data, row, outcome) for row in rows[here]]
            else:
                votes = _neighbours(subject, trace.stages[-1], rows[here], column)
                rules = _quantities(subject, trace.stages[0], rows[here], outcome)
                texts = [". ".join(filter(None, each)) for each in zip(votes, rules, strict=True)]
            found.update(zip(here.tolist(), texts, strict=True))
    return [found[place] or NO_REASON for place in wanted.tolist()]


def _explained(subject: Subject, data: Dataset, row: Rows, outcome: Outcome) -> str:
    found = explain(subject, data._frame(row[None]), data=data, outcome=outcome.label)
    return next((_sentence(each.text) for each in found.effects if each.value > 0), "")


def _quantities(subject: Subject, stage: Stage, rows: Rows, outcome: Outcome) -> list[str]:
    """The quantity that raises each example's score the most, with its value and facts."""
    estimator, texts = stage.level.estimator, [""] * len(rows)
    scorers = [estimator._scorer_of(stage.data, row) for row in rows]
    for scorer in {id(each.ensemble_): each for each in scorers}.values():
        own = [place for place, each in enumerate(scorers) if each.ensemble_ is scorer.ensemble_]
        used = stage._replace(level=replace(stage.level, estimator=scorer))
        wording = wording_of(used.level, stage.data)
        effects = Effects(subject, used.level, wording, outcome, rows[own])
        for number, (place, values) in enumerate(zip(own, effects.values, strict=True)):
            if values.max(initial=0) > NEGLIGIBLE:
                witness = Witness(subject, used, wording, rows[place])
                best = effects.one(number, int(values.argmax()), witness)
                texts[place] = _sentence(best.text) + f": {facts_text(best.facts)}" * bool(
                    best.facts
                )
    return texts


def _neighbours(subject: Subject, stage: Stage, rows: Rows, column: int) -> list[str]:
    """The voters who pull each example furthest above the base rate, by the votes that count."""
    level, poll, target = stage.level, stage.poll, subject.data.target
    tested = {each.name for each in level.estimator.ensemble_.predicates}
    votes: list[Stacked] = [e for e in level.predicates if e.template and e.name in tested]
    if poll is None or not votes:
        return [""] * len(rows)
    pulls = poll.ballots[:, column] - (level.base_rate[column] if level.base_rate else 0.5)
    templates = list(dict.fromkeys(each.template for each in votes))
    voters = [Voters(t, stage.plain, rows, poll.rows, graph=subject.model.graph) for t in templates]
    sums = np.array([each.total(np.column_stack([pulls, np.ones(len(pulls))])) for each in voters])
    leads = sums[:, :, 0] / (sums[:, :, 1] + (level.smoothing or 1e-9))
    texts = []
    for row, best, lead in zip(rows, leads.argmax(axis=0), leads.max(axis=0), strict=True):
        places, weights = voters[best].of(row)
        strength = weights * pulls[places] * (lead > 0)
        named = defaultdict(list)
        for place in places[np.argsort(-strength, kind="stable")][
            : min(NEIGHBOURS, (strength > 0).sum())
        ]:
            ids = [each[0] for each in stage.plain._decode(target.types, poll.rows[[place]])]
            said = _said(subject, poll.ballots[place, column], column, poll.labelled[place])
            link = _link(stage.plain, templates[best], row, poll.rows[place])
            named[link].append(f"{example_name(target, ids)} ({said})")
        texts.append(_sentence("; ".join(f"{link} {series(who)}" for link, who in named.items())))
    return texts


def _said(subject: Subject, ballot: float, column: int, labelled: bool) -> str:
    if not subject.classes:
        return f"{'labelled' if labelled else 'predicted'} {short_number(ballot)}"
    name = subject.class_name(column)
    return f"labelled {name}" if labelled else f"predicted {percent(ballot)} {name}"


def _link(data: Dataset, template: Template, row: Rows, voter: Rows) -> str:
    """How a voter is joined to the example: by a relation, or by something that both have."""
    if template.attribute:
        return f"same {spaced(template.attribute)} as"
    links, types = links_of(data), data.target.types
    if len(types) == 1:
        one, other = (links.nodes(types[0], each[:1], each[1:])[0] for each in (row, voter))
        keys = relation_keys(data, template.relations or tuple(r for _, r in template.steps))
        near = [(data.tables[k].predicate.name, _near(links.undirected((k,)), one)) for k in keys]
        for relation, mine in near:
            if other in mine:
                return f"linked by {spaced(relation)} to"
        steps = links.undirected(keys)
        shared = np.intersect1d(_near(steps, one), _near(steps, other))
        if len(shared):
            # What few others have says the most.
            node = shared[np.diff(steps.indptr)[shared].argmin()]
            name, span = next((n, s) for n, s in links.spans.items() if s.start <= node < s.stop)
            id_ = shown(data.domains[name].values[data.entities[name][node - span.start, 1]])
            relation = next(each for each, mine in near if node in mine)
            if name == types[0]:
                return f"linked by {spaced(relation)} through {spaced(name)} {id_} to"
            return f"same {spaced(name)} ({id_}, by {spaced(relation)}) as"
    return f"among {shown(template.describe(voting_noun(data.target)))} are"


def _near(matrix: Any, node: int) -> NDArray[np.integer]:
    return matrix.indices[matrix.indptr[node] : matrix.indptr[node + 1]]


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
