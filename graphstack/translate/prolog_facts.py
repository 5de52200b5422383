"""The facts that a model's clauses test, as a Prolog program to load beside them."""

from collections.abc import Iterator

from graphstack.data import Dataset, Predicate, Rows
from graphstack.errors import InputError
from graphstack.model import Level
from graphstack.translate.prolog import atom, constant, decimal
from graphstack.translate.subject import Subject

# SWI-Prolog lets a program take the name of any built-in predicate but those of the standard.
_STANDARD = frozenset({
    "abolish/1", "arg/3", "atom/1", "atomic/1", "call/1", "call/2", "call/3", "callable/1",
    "catch/3", "clause/2", "close/1", "close/2", "compare/3", "compound/1", "float/1", "functor/3",
    "ground/1", "halt/1", "integer/1", "is/2", "length/2", "number/1", "once/1", "op/3", "open/3",
    "read/1", "read/2", "sort/2", "throw/1", "var/1", "write/1", "write/2",
})  # fmt: skip


def prolog_facts(subject: Subject, levels: list[Level], top: int | None) -> str:
    """Those of one world: the test world, if there is one, or else the first."""
    level = levels[-1]
    data = subject.model.level_data(level.index)
    if data.timing is not None:
        raise InputError(
            "Each example of this dataset sees only its own past, so no one list of facts suits "
            "them all. Use predict, cypher or sql to score it."
        )
    world = data.worlds.index("test") if "test" in data.worlds else 0
    lines = [":- encoding(utf8)."]
    for predicate in level.estimator.ensemble_.predicates:
        rows = data.tables[predicate.key].rows
        lines += fact_lines(data, predicate, rows[rows[:, 0] == world])
    return "\n".join([*lines, ""])


def fact_lines(data: Dataset, predicate: Predicate, rows: Rows) -> Iterator[str]:
    """A declaration, so that a predicate with no facts fails, and then the facts."""
    name, types = atom(predicate.name), predicate.types
    if predicate.key in _STANDARD:
        yield f":- redefine_system_predicate({name}({', '.join('_' * len(types))}))."
    yield f":- dynamic ({name})/{len(types)}."
    domains = [data.domains[each] for each in types]
    columns = [
        map(decimal, each.numbers[codes])
        if each.kind == "number"
        else map(constant, each.values[codes])
        for each, codes in zip(domains, rows[:, 1:].T, strict=True)
    ]
    yield from (f"{name}({', '.join(each)})." for each in zip(*columns, strict=True))
