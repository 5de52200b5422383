"""What the translation of rules needs to know of a graph: where its entities and facts lie."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from graphstack.data import Predicate, Target
from graphstack.data.text import is_number
from graphstack.graph.cypher import literal
from graphstack.templates.queries import Schema

NOW = "asked"  # the variable that holds an example's time, in seconds


class Facts(NamedTuple):
    """Some facts of one predicate: one for each of `items`, or without them a single one.

    Given an expression for the item, `arguments` has one for each argument. The fact is there
    only if the `tests` hold.
    """

    items: str | None
    arguments: Callable[[str], Sequence[str]]
    tests: tuple[str, ...] = ()


class Places(ABC):
    """The names of a dataset in a graph. An entity is a node; a value is text or a number."""

    kinds: Mapping[str, str]
    worlds: tuple[str, ...]

    @abstractmethod
    def examples(self, target: Target, head: Sequence[str]) -> str:
        """Clauses that bind `head` to each example in turn."""

    @abstractmethod
    def named(self, target: Target, head: Sequence[str]) -> str:
        """Clauses that bind `head` to the example whose ids are in `parameters`."""

    @abstractmethod
    def everyone(self, type_name: str, home: str) -> str:
        """A list of the entities of a type, in the world of the node `home`."""

    @abstractmethod
    def facts(self, predicate: Predicate, place: int | None, node: str, *, once: bool) -> Facts:
        """The facts that have `node` at `place`, or all in its world; with `once`, no repeats."""

    @abstractmethod
    def id(self, type_name: str, node: str) -> str:
        """An entity's id, as text."""

    @abstractmethod
    def label(self, target: Target, head: Sequence[str]) -> tuple[str, str]:
        """After `examples`: the label or null, and whether the source has it in its test split."""

    def date(self, type_name: str, value: str) -> str | None:
        """After when a node or value of this type is visible, in seconds; None if it always is."""
        return None

    def guard(self) -> list[str]:
        """Clauses that fail if the graph no longer has what was asked for so far."""
        return []

    @abstractmethod
    def world(self, home: str) -> str:
        """The name of a node's world."""

    @abstractmethod
    def schema(self, keys: Sequence[str]) -> Schema:
        """The names for templates that may walk the predicates in `keys`."""

    @abstractmethod
    def lists_examples(self, target: Target) -> bool:
        """Whether `examples` gives just the dataset's examples, and no other pairs."""


def parameters(target: Target) -> list[str]:
    """$id for an example of one entity; else $id1, $id2 and so on."""
    count = len(target.types)
    return [f"$id{number}" for number in range(1, count + 1)] if count > 1 else ["$id"]


def demand(condition: str, message: str) -> str:
    """Plain Cypher cannot raise an error, but date() quotes the text that it cannot parse."""
    return (
        f"WHERE date(CASE WHEN {condition}\n  THEN '2000' ELSE {literal(message)} END) IS NOT NULL"
    )


def label_from(facts: Facts, head: Sequence[str], value: int | None) -> str:
    """The label that facts give once their predicate is the target: their `value`, or a truth."""
    arguments = list(facts.arguments("item"))
    label = "true" if value is None else arguments.pop(value)
    tests = [*facts.tests, *(f"{a} = {b}" for a, b in zip(arguments, head, strict=True))]
    found = f"[item IN coalesce({facts.items or '[0]'}, []) WHERE {' AND '.join(tests)} | {label}]"
    return f"(size({found}) > 0)" if value is None else f"head({found})"


def spellings(label: Any) -> list[Any]:
    """The forms in which a graph may hold a class."""
    if isinstance(label, str):
        return [label, float(label)] if is_number(label) else [label]
    return [float(label), bool(label)] if label in (0, 1) else [label]


def narrowed(label: str, base: str, target: Target, known: Collection[str] = ()) -> str:
    """From the label of `base`, that of a target which may be some of its `known` classes."""
    if target.name == base:
        return label
    wanted = target.name[len(base) + 1 :]
    classes = [wanted] if wanted in known else [wanted, *wanted.split(",")]
    texts = dict.fromkeys(text for each in classes for text in spellings(each))
    return f"({label} IN {literal(list(texts))})"


def base_of(target: Target, names: Iterable[str]) -> str | None:
    """The name that is the target, or of which the target is one class."""
    return max((n for n in names if f"{target.name}=".startswith(f"{n}=")), key=len, default=None)


def collected(node: str, clauses: str, columns: Sequence[str | None]) -> Facts:
    """Facts found by `clauses`, which call `node` "(@)". It is the argument with no column."""
    named = re.fullmatch(r"\w+", node)
    start = "" if named else f"WITH {node} AS origin "
    clauses = clauses.replace("(@)", f"({node if named else 'origin'})", 1)
    wanted = [column for column in columns if column is not None]
    row = wanted[0] if len(wanted) == 1 else f"[{', '.join(wanted)}]"
    items = f"COLLECT {{ {start}{clauses} RETURN DISTINCT {row} }}"
    return listed(node, items, [column is None for column in columns])


def listed(node: str, items: str, is_node: Sequence[bool]) -> Facts:
    """Facts whose other arguments are each item, or each item's members if there are several."""

    def arguments(item: str) -> list[str]:
        count = is_node.count(False)
        others = iter([item] if count == 1 else [f"{item}[{i}]" for i in range(count)])
        return [node if each else next(others) for each in is_node]

    return Facts(items, arguments)


def argument_nodes(pointer: str, place: int | None, entities: Sequence[int]) -> str:
    """A MATCH of the node `pointer` and its entities: "(@)" at `place`, the rest `_at_i`."""
    arrows = [
        f"(fact)-[{{position: {i}}}]->({'@' if i == place else f'_at_{i}'})"
        for i in sorted(entities, key=lambda i: i != place)
    ]
    return f"MATCH {', '.join([*arrows, f'(fact:{pointer})'])}"
