"""Sorts the nodes of a property graph into types, and finds the id of each."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from graphstack.data.text import as_text
from graphstack.errors import InputError, listing, unknown
from graphstack.formats.graphs.values import Unusable, spell

_ID_LIKE = re.compile(r"(?i:(^|[_ ])(.?id|uuid|guid|uri|key)$)|[a-z](Id|ID)$")


class Node(NamedTuple):
    """`ref` is what edges call the node, and its id where there is no key property."""

    ref: Hashable
    labels: Sequence[str]
    properties: Mapping[str, Any]


class Edge(NamedTuple):
    start: Hashable
    end: Hashable
    type: str
    properties: Mapping[str, Any]


class Column(NamedTuple):
    """A property's values, and the places of the nodes or edges that have them."""

    places: list[int]
    values: list[Any]


def property_columns(owners: Iterable[Node | Edge]) -> dict[str, Column]:
    columns: dict[str, Column] = defaultdict(lambda: Column([], []))
    for place, owner in enumerate(owners):
        for name, value in owner.properties.items():
            if value is not None:
                column = columns[str(name)]
                column.places.append(place)
                column.values.append(value)
    return dict(sorted(columns.items()))


@dataclass(eq=False)
class NodeType:
    """The nodes of one label, less those that an earlier label (one of `unless`) has taken."""

    label: str
    nodes: list[Node] = field(default_factory=list)
    unless: set[str] = field(default_factory=set)
    key: str | None = None
    further: Collection[str] = ()  # the extra labels of an earlier reading

    @cached_property
    def columns(self) -> dict[str, Column]:
        return property_columns(self.nodes)

    @cached_property
    def ids(self) -> list[str]:
        if self.key is not None:
            return [spell(value) or "" for value in self.columns[self.key].values]
        ids = [as_text(node.ref) for node in self.nodes]
        if (repeated := _repeated(ids)) is not None:
            raise InputError(f"Two {self.label} nodes are both written {repeated!r}. Rename one.")
        return ids

    @cached_property
    def extra_labels(self) -> dict[str, list[int]]:
        """The places of the nodes that carry each other label, unless all do."""
        places = defaultdict(list)
        for place, node in enumerate(self.nodes):
            for label in set(node.labels):
                places[label].append(place)
        return {
            k: v for k, v in sorted(places.items()) if len(v) < len(self.nodes) or k in self.further
        }

    def key_fault(self, name: str) -> str | None:
        """Why this property cannot be the key, if it cannot."""
        try:
            texts = [text for text in map(spell, self.columns[name].values) if text is not None]
        except Unusable as reason:
            return str(reason)
        if len(texts) < len(self.nodes):
            return f"{len(self.nodes) - len(texts):,} of {len(self.nodes):,} nodes lack it"
        repeated = _repeated(texts)
        return None if repeated is None else f"several nodes have the value {repeated!r}"


def sort_nodes(
    nodes: Sequence[Node], first: str | None, earlier: Mapping[str, Collection[str]] = {}
) -> dict[str, NodeType]:
    """A node of several labels goes to `first` if it has that, else to its commonest label.

    `earlier` has the types of an earlier reading, which come first, with their extra labels.
    """
    counts = Counter(label for node in nodes for label in node.labels)
    extra = {label for each in earlier.values() for label in each}
    rank = {
        label: (label != first, label not in earlier, label in extra, -count, label)
        for label, count in counts.items()
    }
    types = {label: NodeType(label, further=earlier.get(label, ())) for label in sorted(counts)}
    for node in nodes:
        chosen = min(node.labels, key=rank.__getitem__)
        types[chosen].nodes.append(node)
        for label in node.labels:
            if label != chosen:
                types[label].unless.add(chosen)
    return {label: each for label, each in types.items() if each.nodes}


def find_properties(wanted: str, owned: Mapping[str, Iterable[str]]) -> list[tuple[str, str]]:
    """The (owner, property) pairs meant by `Owner.property` or a bare property, in any case."""
    pairs = [(owner, name) for owner, names in owned.items() for name in names]
    for fold in (str, str.casefold):
        found = [pair for pair in pairs if fold(wanted) == fold(".".join(pair))]
        if found := found or [pair for pair in pairs if fold(wanted) == fold(pair[1])]:
            return found
    return []


def unknown_property(kind: str, wanted: str, owned: Mapping[str, Iterable[str]]) -> InputError:
    return unknown(kind, wanted, [f"{owner}.{name}" for owner in owned for name in owned[owner]])


def find_target(nodes: Sequence[Node], wanted: str, links: Iterable[str]) -> tuple[str, str] | None:
    """The label and property that a target names; None for a label or one of the `links`."""
    shapes = {(tuple(node.labels), tuple(map(str, node.properties))) for node in nodes}
    owned: dict[str, set[str]] = defaultdict(set)
    for labels, names in shapes:
        for label in labels:
            owned[label].update(names)
    found = sorted(find_properties(wanted, owned))
    if not found:
        stems = tuple(f"{lower_name(each)}_" for each in [*owned, *links])
        is_of_link = wanted.rpartition(".")[0].casefold() in map(str.casefold, links)
        if is_of_link or f"{lower_name(wanted)}_".startswith(stems):
            return None
        raise unknown_property("target", wanted, owned)
    # Further labels of the same nodes are no rivals to the one label that has every value.
    whole = [
        (label, name)
        for label, name in found
        if all(label in labels for labels, names in shapes if name in names)
    ]
    if len(found) > 1 and len(whole) != 1:
        choices = listing(".".join(pair) for pair in found)
        raise InputError(f"Several labels have {wanted}. Name the target as one of: {choices}.")
    return (whole or found)[0]


def lower_name(name: str) -> str:
    """ACTED_IN and ActedIn are both acted_in."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def choose_keys(
    types: Mapping[str, NodeType], keys: Iterable[str], target: tuple[str, str] | None, guess: bool
) -> None:
    """Set each type's key: the user's choice, else with `guess` a property that looks like one."""
    owned = {label: each.columns for label, each in types.items()}
    for wanted in keys:
        found = find_properties(wanted, owned)
        if not found:
            raise unknown_property("key", wanted, owned)
        for label, name in found:
            fault = "it is the target" if (label, name) == target else types[label].key_fault(name)
            if fault is None:
                types[label].key = name
            elif len(found) == 1 or target is None or label == target[0]:
                raise InputError(
                    f"{label}.{name} cannot be the key: {fault}. Choose a property that has a "
                    "different value on every node, as in --key Label.property."
                )
    for each in types.values():
        if guess and each.key is None:
            each.key = _guess_key(each, target)


def looks_like_id(name: str, values: Iterable[Any]) -> bool:
    return bool(_ID_LIKE.search(name)) and not any(isinstance(each, float) for each in values)


def _guess_key(nodes: NodeType, target: tuple[str, str] | None) -> str | None:
    def is_name(name: str) -> bool:
        return all(isinstance(value, str) for value in nodes.columns[name].values)

    names = [name for name in nodes.columns if (nodes.label, name) != target]
    sole = len(nodes.columns) == 1 and (target is None or target[0] != nodes.label)
    ids = [name for name in names if looks_like_id(name, nodes.columns[name].values)]
    likely = [name for name in names if sole or name in ids or is_name(name)]
    likely.sort(key=lambda name: (name.lower() != "id", name not in ids, name != "name"))
    return next((name for name in likely if nodes.key_fault(name) is None), None)


def _repeated(texts: Sequence[str]) -> str | None:
    return next((text for text, count in Counter(texts).items() if count > 1), None)
