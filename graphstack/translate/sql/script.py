"""A whole model as one SELECT, whose columns are those of `predict`."""

from collections.abc import Mapping
from typing import Any

from graphstack.data.examples import frame_columns
from graphstack.data.reading import meaning, reading_of
from graphstack.data.times import time_text
from graphstack.errors import InputError
from graphstack.files import SEAL, sealed
from graphstack.logic.rules import Ensemble, Seen
from graphstack.translate.named import refuse_named_examples
from graphstack.translate.sql.dialects import dialect_named
from graphstack.translate.sql.examples import examples_of
from graphstack.translate.sql.facts import Facts
from graphstack.translate.sql.quantities import Quantities
from graphstack.translate.sql.query import THIS, Query, Select, when
from graphstack.translate.sql.scoring import Scoring
from graphstack.translate.sql.tables import Tables, refuse
from graphstack.translate.sql.voters import LEVEL_0
from graphstack.translate.subject import Subject

TITLE = "-- A model's scores. Written by graphstack."


def to_sql(
    model: Any,
    dialect: str = "duckdb",
    *,
    at: Any = None,
    active: Any = None,
    level: int | None = None,
    tables: Mapping[str, str] | None = None,
    with_ids: bool = False,
) -> str:
    subject, query = Subject.of(model), Query(dialect_named(dialect))
    chain, data = subject.chain(level), subject.model.own_data
    for each in (subject.model, *(its.estimator for its in chain)):
        if not each.can("sql"):
            raise InputError(each.refusal("sql"))
    reading = reading_of(data)
    if "layout" not in reading:
        refuse(
            f"{data.name} does not say in which tables and columns its facts lie",
            "Load it from tables or a database, with this version of graphstack.",
        )
    if not with_ids:
        refuse_named_examples((each.estimator for each in subject.levels), subject.data)
    estimators = [each.estimator for each in subject.levels[: chain[-1].index + 1]]
    ensembles = [
        e for each in estimators for e in (each.ensemble_, *(s.ensemble for s in each.fallbacks_))
    ]
    facts = Facts(Tables(query, reading, _seen(ensembles, reading), tables or {}))
    examples = examples_of(facts, data, subject.ensemble.target, at, active)
    times = None if data.timing is None else reading["layout"]["times"] if at is None else 1
    scoring = Scoring(Quantities(facts, examples.step, examples.head, times))
    top = chain[-1]
    if top.source is not None and subject.model.can("together"):
        refuse("in the paper's variant, scores depend on who is predicted together", LEVEL_0)
    if top.source is None:
        step = scoring.outputs(top.estimator)
    else:
        step = subject.model.voting_sql(scoring, top)
    alias = query.join(step, [f"{THIS}.id = e.id"], "JOIN")
    columns = _columns(subject, query, alias)
    columns["level"] = str(top.index) if top.source is None else f"{alias}.level"
    if subject.threshold is not None:
        columns["threshold"] = query.dialect.number(subject.threshold)
    names = [f"{n}_id" if n in columns else n for n in frame_columns(data, subject.ensemble.target)]
    columns = dict(zip(names, examples.columns, strict=True)) | columns
    listed = (f"{each} AS {query.dialect.quote(name)}" for name, each in columns.items())
    last = Select(query, "", examples.step, *listed, alias="e")
    if query.dialect.name in ("duckdb", "spark"):  # the others have no such setting
        sql = query.dialect
        same = " OR ".join(f"'e' = {sql.chars(each)}" for each in ("E", "é", "e "))
        failure = sql.fail("the default collation must tell apart the texts", "'e, E and é'")
        last.where.append(f"{when([f'({same})'], failure)} IS NULL")
    taken = [part for name in facts.tables.names.values() for part in name]
    notes = query.dialect.advice
    if (cutoff := reading["layout"]["cutoff"]) is not None and at is None:
        notes += f"-- Rows from {time_text(cutoff)} on are hidden. For another day, give --at.\n"
    return sealed(f"{TITLE}\n-- {SEAL}\n{notes}{query.text(last, taken)}")


def _seen(ensembles: list[Ensemble], reading: Any) -> dict[str, Seen]:
    """The spellings that the rules know. Refuses data that `predict` would have to rearrange."""
    seen = {Tables.LABEL: Seen(tuple(reading["classes"]), (), 0.0)}
    for ensemble in ensembles:
        for each in ensemble.predicates:
            if each.key in reading.get("hidden", ()):
                refuse(f"some facts of {each.key} may be unknown, which it would take as false")
            ours, theirs = meaning(ensemble.reading, each), meaning(reading, each)
            if (
                ours.place
                and theirs.place
                and (*ours[1:4], ours.missing) != (*theirs[1:4], theirs.missing)
            ):
                refuse(
                    f"this dataset holds {ours.place} otherwise than the training data did",
                    "Name its source with --dataset, which is then read as that was.",
                )
        for name, new in ensemble.seen.items():
            old = seen.get(name, new)
            seen[name] = old._replace(spellings=(*dict.fromkeys(old.spellings + new.spellings),))
    return seen


def _columns(subject: Subject, query: Query, alias: str) -> dict[str, str]:
    sql, classes = query.dialect, subject.classes
    outputs = [f"{alias}.p{place}" for place in range(len(classes) or 1)]
    if not classes:
        return {"value": outputs[0]}
    likeliest, labels = sql.greatest(outputs), list(map(sql.literal, classes))
    cases = " ".join(f"WHEN {p} THEN {label}" for p, label in zip(outputs, labels, strict=True))
    value = f"CASE {likeliest} {cases} END"
    if (cutoff := subject.model.cutoff) is not None:
        value = (
            f"CASE WHEN {outputs[1]} > {sql.number(cutoff)} THEN {labels[1]} ELSE {labels[0]} END"
        )
    if subject.ranks:
        return {"value": value, "score": f"ln({outputs[1]}) - ln({outputs[0]})"}
    each = {f"probability_{name}": p for name, p in zip(classes, outputs, strict=True)}
    probability = outputs[subject.positive] if len(classes) == 2 else likeliest
    return {"value": value, "probability": probability, **({} if subject.is_yes_or_no else each)}
