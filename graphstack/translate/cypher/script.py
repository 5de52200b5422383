"""A whole model as a query or, if it is stacked, as a short script."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from graphstack.errors import InputError
from graphstack.files import SEAL, sealed
from graphstack.graph.catalog import current_layout
from graphstack.graph.cypher import literal, quote
from graphstack.graph.layout import plan_layout
from graphstack.translate.cypher.goals import Translator, head_variables, home_variable
from graphstack.translate.cypher.own_graph import OwnPlaces
from graphstack.translate.cypher.places import NOW, Places
from graphstack.translate.cypher.scoring import comment, scoring
from graphstack.translate.cypher.stored import StoredPlaces
from graphstack.translate.cypher.timed import TimedPlaces
from graphstack.translate.named import refuse_named_examples
from graphstack.translate.subject import Subject


class Script(str):
    """Cypher text. Run its `statements` in order: the last one returns the scores."""

    statements: tuple[str, ...]

    @classmethod
    def of(cls, statements: Iterable[str]) -> "Script":
        first, *rest = statements
        script = cls(sealed(";\n\n".join([first, *rest]) + ";" * bool(rest)))
        after = sum(len(each) + len(";\n\n") for each in rest) + bool(rest)
        script.statements = (script[: len(script) - after], *rest)
        return script


def to_cypher(
    model: Any,
    *,
    graph: Any = None,
    own_graph: bool = False,
    level: int | None = None,
    with_ids: bool = False,
    single: bool = False,
    relation: str | None = None,
) -> Script:
    subject = Subject.of(model, graph)
    if not subject.model.can("cypher"):
        raise InputError(subject.model.refusal("cypher"))
    where = "your own graph" if own_graph else f"the dataset {subject.data.name}"
    if subject.model.can("suggest"):
        name, query = subject.model.suggesting_query(_places(subject, own_graph), relation)
        return Script.of([f"{_title(f'new {name} links of $id', where)}\n{query}"])
    if relation is not None:
        raise InputError("--relation is for a model that ranks links. Leave it out.")
    own = subject.model.own_data
    if own.timing is not None and own_graph:
        raise InputError(
            "Your own nodes do not say when each was known, as graphstack's copy of them does. "
            "Leave out --own-graph (own_graph=), or use predict."
        )
    if subject.model.adopt(own).tables is not own.tables:
        raise InputError(
            f"{subject.data.name} holds values, dates or links otherwise than the model's "
            "training data did, and Cypher would read them as they are. Use predict, or load the "
            "data with the recipe of the training data."
        )
    top, target = subject.chain(level)[-1], subject.ensemble.target
    if not with_ids:
        refuse_named_examples((each.estimator for each in subject.levels), subject.data)
    places = _places(subject, own_graph)
    title = _title(target.name, where)
    columns = _ids(subject, places)
    ids, result = list(columns.values()), _result(subject, list(columns))
    if isinstance(places, TimedPlaces) and places.subject:
        title += "\n" + comment("Give the time as the parameter $at, such as '2024-07-01'.")
    if top.source is not None and single:
        raise InputError(
            "A stacked model needs its voters' scores, so it cannot score one example alone. "
            "Ask for --level 0 (level=0), or leave out --single."
        )
    if top.estimator.can("written") and single:
        raise InputError(
            "This model's scores spread from entity to entity, so it cannot score one example "
            "alone. Leave out --single, or learn trees with --no-spread (spread=False)."
        )
    if top.source is not None or top.estimator.can("written"):
        writer = top.estimator if top.source is None else subject.model
        script = writer.voting_script(subject, places, top, own_graph=own_graph)
        first, *rest = script.statements(ids, result)
        return Script.of([f"{title}\n{first}", *rest])
    translator = Translator(subject.ensemble, places)
    kept = list(dict.fromkeys([*translator.head, translator.home, *[NOW] * bool(own.timing)]))
    source = (
        places.named(target, translator.head)
        if single
        else places.examples(target, translator.head)
    )
    scores = scoring(top.estimator, partial(Translator, places=places), source, kept)
    clauses = [
        title,
        *places.guard(),
        scores,
        f"WITH [{', '.join(ids)}] AS ids, outputs",
        result,
    ]
    return Script.of(["\n".join(clauses)])


def _title(what: str, where: str) -> str:
    return comment(f"Scores {what} on {where}. Written by graphstack.") + f"\n// {SEAL}"


def _places(subject: Subject, own_graph: bool) -> Places:
    data = subject.data
    if own_graph:
        return OwnPlaces(data)
    if subject.graph is None and "graph" in data.about:
        raise InputError(
            f"The dataset {data.name} was read from a graph, and its copy there has other labels. "
            "Pass own_graph=True to score your own nodes, or graph= to score the copy."
        )
    graph = subject.graph
    layout = plan_layout(data) if graph is None else current_layout(graph._connection, data.name)
    return StoredPlaces(layout) if data.timing is None else TimedPlaces(layout, data)


def _ids(subject: Subject, places: Places) -> dict[str, str]:
    """The columns of an X."""
    if isinstance(places, TimedPlaces):
        return places.columns()
    types = subject.ensemble.target.types
    ids = [
        places.id(of, variable) if places.kinds[of] == "entity" else variable
        for of, variable in zip(types, head_variables(types), strict=True)
    ]
    world = {"world": places.world(home_variable(types, places))} if len(places.worlds) > 1 else {}
    return dict(zip(subject.ensemble.target.columns, ids, strict=True)) | world


def _result(subject: Subject, names: list[str]) -> str:
    """From `ids` and `outputs`, the columns that `predict` gives, with probabilities as a list."""
    classes, columns = subject.classes, {"value": "outputs[0]"}
    lines = []
    if classes:
        better = "CASE WHEN outputs[i] > outputs[best] THEN i ELSE best END"
        best = f"reduce(best = 0, i IN range(1, {len(classes) - 1}) | {better})"
        if subject.model.cutoff is not None:
            best = f"toInteger(outputs[1] > {literal(subject.model.cutoff)})"
        lines.append(f"WITH ids, outputs, {best} AS best")
        columns["value"] = f"{literal(classes)}[best]"
        columns["probability"] = f"outputs[{subject.positive if len(classes) == 2 else 'best'}]"
    if subject.ranks:
        del columns["probability"]
        columns["score"] = "log(outputs[1]) - log(outputs[0])"
    if classes and not subject.is_yes_or_no:
        columns["probabilities"] = "outputs"
    ids = [f"ids[{i}] AS {_column(name, list(columns))}" for i, name in enumerate(names)]
    values = [f"{value} AS {name}" for name, value in columns.items()]
    return "\n".join([*lines, f"RETURN {', '.join(ids)},\n       " + ",\n       ".join(values)])


def _column(name: str, taken: Sequence[str]) -> str:
    return quote(f"{name}_id" if name in taken else name.replace("\\u", "/u"))
