"""Why a model gives one example its score."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from graphstack.data import Dataset, Rows
from graphstack.data.outcomes import with_outcomes
from graphstack.data.rows import find_rows
from graphstack.engine.prover import count_solutions
from graphstack.engine.scores import leaf_numbers, scores
from graphstack.errors import InputError, unknown
from graphstack.explanations.effects import Effects, knows_usual
from graphstack.explanations.evidence import Witness
from graphstack.explanations.examples import example_name, fitting, locate, new_data
from graphstack.explanations.explanation import (
    FACTS_SHOWN,
    Contribution,
    Effect,
    Explanation,
    Fact,
    chance,
    leading,
    leading_votes,
    steps,
)
from graphstack.explanations.held_out import were_taught
from graphstack.explanations.links import with_link
from graphstack.explanations.resemblance import as_ranked
from graphstack.explanations.rule_list import signed
from graphstack.explanations.subgraph import Subgraph
from graphstack.explanations.suggest import link_model
from graphstack.explanations.written import written_sum
from graphstack.logic.conditions import Conditions, conditions_of, essential
from graphstack.logic.rules import Literal, paths
from graphstack.markup.text import shown
from graphstack.model import Stage
from graphstack.templates.voters import everyone
from graphstack.translate.intervals import percent, short_number
from graphstack.translate.prolog import clause
from graphstack.translate.subject import Outcome, Subject, level_title, wording_of
from graphstack.translate.trees import class_argument

NEIGHBOURS_VOTES = 20


def explain(
    model: Any,
    example: Any,
    *,
    data: Any = None,
    world: str | None = None,
    outcome: Any = None,
    level: int | None = None,
    among: Any = None,
    top: int = 5,
    **how: Any,
) -> Explanation:
    """Explain the prediction of a fitted model or a run for one example.

    The score is split into the usual score and the effect of each quantity, whose actual value is
    given. It is also split into a base and the contribution of each rule that the example meets.

    Parameters
    ----------
    model : estimator or Run
        The fitted model.
    example : id, tuple of ids, or one row of an X
        The example to explain.
    data : Dataset or source, optional
        Where the example is, if not in the model's own dataset.
    world : str, optional
        The example's world, if its id is in several.
    outcome : optional
        The class whose score to explain. By default, the predicted one.
    level : int, optional
        A level of a stacked model other than the last.
    among : DataFrame, optional
        In the paper's variant only the examples that are predicted together vote, and this is their
        X. By default they are a run's examples of the same role, or else all examples.
    top : int
        How many quantities and voters are displayed. The result holds them all.
    **how
        Options of `read` for a source that is not yet a Dataset: `as_of`, `encoding`, `decimal`,
        `day_first` and `columns`.

    Returns
    -------
    Explanation
        The effects and contributions, with the facts and the voters behind them.

    Examples
    --------
    >>> ill = [False, True] * 5 + [None, None]
    >>> people = pd.DataFrame({"id": range(12), "smokes": [False, True] * 6, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill")
    >>> model = gs.RDNBoostClassifier(data).fit(*data.examples())
    >>> found = gs.explain(model, 11)
    >>> total = found.base + sum(each.value for each in found.contributions)
    >>> found.prediction, bool(abs(found.score - total) < 1e-9)
    (True, True)
    """
    if getattr(model, "is_policy", False):
        return model.explain(example, outcome, top=top, **how)
    subject = Subject.of(model)
    if subject.model.can("suggest"):
        unused = {"world": world, "outcome": outcome, "level": level, "among": among}
        return link_model(subject, data, unused, **how).explain(example, top)
    data = new_data(subject, data, **how)
    if top < 1:
        raise InputError(f"top must be 1 or more, not {top}.")
    data = fitting(subject, data)
    if isinstance(example, pd.Series):
        example = example.to_frame().T
    rows = locate(data, example if isinstance(example, pd.DataFrame) else [example], world)
    if len(rows) != 1:
        raise InputError(f"explain takes one example, not {len(rows):,}. Call it for each.")
    if stand_in := subject.model.stand_in(data, rows):
        mean = stand_in.outputs
        outcome = outcome if mean is None else _outcome(subject, mean[0], outcome).label
        found = explain(stand_in.model, data._frame(rows), outcome=outcome, level=level, top=top)
        uses_labels = subject.levels[0].uses_labels and not stand_in.lacks
        found = replace(found, lacks=stand_in.lacks, uses_labels=uses_labels)
        if mean is not None:
            said = subject.classes[subject.model.decide(mean)[0]]
            share = float(mean[0, subject.classes.index(outcome)])
            found = replace(found, prediction=said, probability=share)
            headline = _headline(found, subject, _outcome(subject, mean[0], outcome))
            found = replace(found, headline=f"{headline} {stand_in.note}".strip())
        return with_link(found, subject, data)
    (trace,) = subject.trace(_with_voters(subject, data, rows, among), data, level)
    chosen = _outcome(subject, trace.outputs[0], outcome)
    explanation = None
    for stage in trace.stages:
        explanation = replace(
            _at_stage(subject, stage, rows[0], chosen), below=explanation, _top=top
        )
    assert explanation is not None
    if subject.ranks:
        explanation = as_ranked(explanation, subject, trace.stages[-1], rows[0])
    if subject.run and explanation.votes and were_taught(subject, data, rows)[0]:
        explanation = replace(explanation, _taught_in_run=True)
    explanation = replace(
        explanation, lacks=trace.lacks[0], _subgraph=subgraph_of(explanation, data)
    )
    return with_link(explanation, subject, data)


def _with_voters(subject: Subject, data: Dataset, rows: Rows, among: Any) -> Rows:
    if not subject.model.can("together"):
        return rows
    voters, run = everyone(data), subject.run
    if among is not None:
        voters = locate(data, among)
    elif run is not None and data is subject.data and (place := find_rows(rows, run._rows)[0]) >= 0:
        voters = run._rows[run._roles == run._roles[place]]
    return np.concatenate([rows, voters])


def _outcome(subject: Subject, outputs: np.ndarray, wanted: Any) -> Outcome:
    outcomes = subject.outcomes
    if wanted is None:
        return outcomes[int(subject.model.decide(outputs[None])[0]) if len(outcomes) > 1 else 0]
    named = {str(each.label): each for each in outcomes if each.label is not None}
    if not named:
        raise InputError(f"{outcomes[0].name} is a number, with no classes. Leave out the outcome.")
    if str(wanted) not in named:
        raise unknown("outcome", str(wanted), named)
    return named[str(wanted)]


def _at_stage(subject: Subject, stage: Stage, row: Rows, outcome: Outcome) -> Explanation:
    scorer = stage.level.estimator._scorer_of(stage.data, row)
    stage, ensemble = stage._replace(level=replace(stage.level, estimator=scorer)), scorer.ensemble_
    witness = Witness(subject, stage, wording_of(stage.level, stage.data), row)
    contributions, tested, totals = cast(Any, ((), [], np.array(ensemble.base)))
    usual, effects = 0.0, tuple[Effect, ...]()
    if not scorer.can("written"):
        contributions, tested = _contributions(witness, outcome)
        if knows_usual(subject):
            moved = Effects(subject, stage.level, witness.wording, outcome, row[None])
            usual, effects = float(moved.usual), tuple(moved.of(0, witness))
        else:
            usual = outcome.sign * ensemble.base[outcome.output]
            effects = tuple(
                Effect(each.text, each.value, True, None, each.text, each.facts, each.votes)
                for each in contributions
            )
        totals = scores(ensemble, stage.data, row[None])[0]
    outputs = stage.outputs[find_rows(row[None], stage.rows)[0]]
    base, classes = outcome.sign * ensemble.base[outcome.output], subject.classes
    base_rate = {
        "identity": base,
        "logistic": float(expit(base)),
        "softmax": float(softmax(ensemble.base)[outcome.output]),
    }[ensemble.link]
    explanation = Explanation(
        ids=witness.ids,
        world=stage.data.worlds[row[0]] if len(stage.data.worlds) > 1 else None,
        headline="",
        prediction=classes[subject.model.decide(outputs[None])[0]]
        if classes
        else float(outputs[0]),
        label=_label(stage.data, row),
        outcome=outcome.label,
        probability=float(outputs[classes.index(outcome.label)]) if classes else None,
        level=stage.level.index,
        uses_labels=stage.level.uses_labels,
        base=base,
        base_rate=base_rate,
        score=outcome.sign * float(totals[outcome.output]),
        scores={
            str(each.name if each.label is None else each.label): each.sign
            * totals[each.output].item()
            for each in subject.outcomes
        },
        contributions=contributions,
        votes=tuple(filter(None, (witness.vote(name, tuple(ids)) for name, *ids in tested))),
        usual_score=usual,
        effects=effects,
        _is_whole=scorer.can("whole") and knows_usual(subject),
        _title=level_title(stage.level) * (len(subject.levels) > 1),
    )
    if scorer.can("written"):
        explanation = replace(explanation, **written_sum(subject, stage, row, outputs, outcome))
    return replace(
        explanation,
        headline=_headline(explanation, subject, outcome),
        _totals=_totals(explanation, subject, stage.level.estimator, outcome),
    )


def _contributions(
    witness: Witness, outcome: Outcome
) -> tuple[tuple[Contribution, ...], list[Fact]]:
    """The rules that the example meets, largest first, and the stacked predicates they test."""
    ensemble, found, tested = witness.wording.ensemble, [], []
    for conditions, values in sorted(_reached(witness, outcome), key=lambda x: -abs(sum(x[1]))):
        statements = witness.wording.statements(conditions)
        facts, votes = witness.evidence(statements)
        tested += votes
        contribution = Contribution(
            value=sum(values),
            trees=len(values),
            conditions=tuple(witness.wording.lines(statements)),
            text=witness.wording.text(statements),
            prolog=clause(conditions, ensemble, class_argument(outcome)),
            facts=tuple(facts),
            votes=tuple(dict.fromkeys(vote[0] for vote in votes)),
        )
        found.append(contribution)
    tested = list(dict.fromkeys(tested))
    if witness.stage.level.reads_facts:  # each neighbour's vote has all its own voters to list
        others = [each for each in tested if each[1:] != witness.ids]
        tested = [each for each in tested if each[1:] == witness.ids] + others[:NEIGHBOURS_VOTES]
    return tuple(found), tested


def _reached(witness: Witness, outcome: Outcome) -> list[tuple[Conditions, list[float]]]:
    """Each tree's leaf. Rules of one sign that differ only in thresholds on votes become one."""
    ensemble, data, rows = witness.wording.ensemble, witness.stage.data, witness.row[None]
    head, meanings = ensemble.target.types, witness.wording.meanings
    groups: dict[object, tuple[Conditions, list[float]]] = {}
    for tree in ensemble.trees[outcome.output]:
        path = list(paths(tree))[leaf_numbers(tree, data, rows, head)[0]]
        value = outcome.sign * path.leaf.value
        if not value:
            continue
        if ensemble.counted:
            value *= float(count_solutions(data, path.passed, rows, head)[0])
        conditions = conditions_of(path, len(head), counted=ensemble.counted)
        topics = [
            each.goals[0] if _limits_a_vote(each.goals, meanings) else each for each in conditions
        ]
        key = tuple(sorted(set(topics) if not ensemble.counted else topics, key=repr)), value > 0
        earlier, values = groups.get(key, ((), []))
        joined = conditions if ensemble.counted else essential(earlier + conditions, len(head))
        groups[key] = joined, [*values, value]
    return list(groups.values())


def _limits_a_vote(goals: tuple[Any, ...], meanings: dict[str, Any]) -> bool:
    named = [goal.name for goal in goals if isinstance(goal, Literal)]
    return len(named) == 1 < len(goals) and named[0] in meanings and named[0] == goals[0][0]


def _label(data: Dataset, row: Rows) -> Any:
    labels = data.labels
    place = find_rows(row[None], labels.rows)[0]
    if place < 0:
        return None
    number = float(labels.values[place])
    if labels.target.kind == "classes":
        return labels.target.classes[int(number)]
    return bool(number) if labels.target.kind == "binary" else number


def _headline(explanation: Explanation, subject: Subject, outcome: Outcome) -> str:
    target = subject.ensemble.target
    who = example_name(target, explanation.ids)
    who += f" (in the world {shown(explanation.world)})" if explanation.world else ""
    label = explanation.label
    if explanation.probability is None:
        said = f"{who}: {outcome.name} is predicted to be {short_number(explanation.prediction)}."
        return said if label is None else f"{said} Its label is {short_number(label)}."
    if subject.is_yes_or_no:
        what = f"the probability of {outcome.name}" if len(target.types) == 1 else "the probability"
        said = f"{who}: {what} is {chance(explanation.probability)}."
    else:
        said = f"{who}: {shown(target.name)} is predicted to be {shown(explanation.prediction)}"
        other = f"; {outcome.name} has" if outcome.label != explanation.prediction else ", with"
        said += f"{other} probability {chance(explanation.probability)}."
    if label is None:
        return said
    return f"{said} Its label is {str(label).lower() if isinstance(label, bool) else shown(label)}."


def _totals(
    explanation: Explanation, subject: Subject, estimator: Any, outcome: Outcome
) -> tuple[str, str]:
    """The words beside the first and the last line of the sum."""
    kind = "usual" if knows_usual(subject) else "base"
    is_other = subject.is_from_file or len(subject.data.labels.rows) < (subject.label_count or 0)
    where = " in this data" * (is_other and kind == "usual")
    if explanation.probability is None:
        return f"to start with: the {kind} prediction{where}", f"predicted {outcome.name}"
    start = f"to start with: the {kind} score of {outcome.name}{where}{estimator._base_note()}"
    if estimator.can("written"):
        start = (
            f"to start with: the base rate of {outcome.name}, {percent(explanation.base_rate or 0)}"
        )
    result = f"a probability of {chance(explanation.probability)}"
    if estimator.ensemble_.link == "logistic" or estimator.can("written"):
        return start, f"log-odds of {outcome.name}: {result}"
    others = {name: s for name, s in explanation.scores.items() if name != str(outcome.label)}
    rival = max(others, key=others.__getitem__)
    return start, f"score, against {signed(others[rival])} for {shown(rival)}: {result}"


def subgraph_of(explanation: Explanation, data: Dataset) -> Subgraph:
    types = data.target.types
    if data.timing is not None and explanation.uses_labels:
        data = with_outcomes(data)
    subgraph = Subgraph.around(list(zip(types, explanation.ids, strict=True)))
    for step in steps(explanation):
        for fact in (fact for each in leading(step)[0] for fact in each.facts[:FACTS_SHOWN]):
            subgraph.add_fact(fact, data)
    for vote in leading_votes(explanation):
        for voter in vote.voters[: explanation._top * (vote.voter_types == types)]:
            subgraph.add_voter(types, vote.ids, voter.ids, vote.template, voter.weight, voter.text)
    return subgraph
