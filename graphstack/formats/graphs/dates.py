"""When each node and relationship came to be, and a property graph as it stood at one moment."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from graphstack.data.dates import NOW, Role
from graphstack.errors import InputError
from graphstack.formats.graphs.links import LinkType, sort_edges
from graphstack.formats.graphs.nodes import Column, Edge, Node, NodeType
from graphstack.formats.graphs.values import Unusable, spell
from graphstack.formats.tables import column as cells
from graphstack.formats.tables import dates, names, sheet

_SAMPLE = 100

Item = TypeVar("Item", Node, Edge)
Target = tuple[str, str] | None  # its label and property
Stated = Mapping[tuple[str, str], str]  # the user's roles, by owner and property


class Dating(NamedTuple):
    """The properties of one label or relationship type that seem to hold dates."""

    roles: dict[str, Role]
    dated_by: str | None
    in_unix_time: set[str]


Datings = Mapping[tuple[str, ...], Dating]  # by label, or by a relationship's type and ends


def find_datings(
    types: Mapping[str, NodeType], links: Sequence[LinkType], stated: Stated, target: Target
) -> Datings:
    """A property that the user gave a role holds no dates."""
    owners: list[NodeType | LinkType] = [*types.values(), *links]
    return {_signature(each): _dating(each, links, stated, target) for each in owners}


def _dating(
    owner: NodeType | LinkType, links: Sequence[LinkType], stated: Stated, target: Target
) -> Dating:
    title, items = _title(owner), _items(owner)
    found = {
        name: column
        for name, column in owner.columns.items()
        if (title, name) != target and (title, name) not in stated and _holds_dates(name, column)
    }
    if not found:
        return Dating({}, None, set())
    filled = {name: len(column.places) / len(items) for name, column in found.items()}
    choices = [name for name in found if not (names.is_afterwards(name) or names.is_birth(name))]
    if not choices and not (target and title == target[0]):
        choices = [n for n in found if names.is_fixed(n) and filled[n] >= dates.NEARLY_ALL]
        choices = [name for name in choices if not names.is_birth(name)]
    has_parent = isinstance(owner, LinkType) or any(
        child == title for link in links for child, *_ in _hangings(link)
    )
    roles = {name: names.date_role(name, title, has_parent=has_parent) for name in found}
    if target and title == target[0]:
        choices = [name for name in choices if roles[name] == "cutoff"] or choices
    fullest = max((filled[name] for name in choices), default=0)
    choices = [name for name in choices if filled[name] >= dates.NEARLY_ALL * fullest]
    dated_by = min(choices, key=lambda name: _middle(found[name]), default=None)
    kept = (dated_by, *filter(names.is_birth, found))
    unix = {name for name in found if dates.is_unix_time(str(found[name].values[0]))}
    return Dating({n: roles[n] if n in kept else "other" for n in found}, dated_by, unix)


def as_it_stood(
    types: Mapping[str, NodeType],
    links: Sequence[LinkType],
    datings: Datings,
    as_of: str,
    target: Target,
) -> tuple[dict[str, NodeType], list[LinkType], list[str]]:
    """The nodes and edges from before `as_of`, and a line about each kind that lost some."""
    if not any(each.roles for each in datings.values()):
        raise InputError(
            f"No property holds dates, so --as-of {as_of} can hide nothing. Leave it out."
        )
    now, target_label = dates.read_moment(as_of, None), target[0] if target else None
    children = {child for link in links for child, *_, many in _hangings(link) if many}
    nodes: dict[Hashable, Node] = {}
    for label, each in types.items():
        labelled = label == target_label
        past = _past(each, each.nodes, datings[label,], now, labelled, label in children)
        nodes |= {node.ref: node for node in past}
    _hide_what_hangs(nodes, types, links, datings, target_label)
    edges = [e for link in links for e in _past(link, link.edges, datings[_signature(link)], now)]
    left = {
        label: replace(each, nodes=kept)
        for label, each in types.items()
        if (kept := [nodes[node.ref] for node in each.nodes if node.ref in nodes])
    }
    if not left or (target_label is not None and target_label not in left):
        raise InputError(
            f"No {target_label or 'dated'} node is from before {as_of}. Give a later --as-of."
        )
    joined = sort_edges(edges, left)
    hidden = _counts([*types.values(), *links]) - _counts([*left.values(), *joined])
    return left, joined, [f"{name}: {n:,} hidden as of {as_of}" for name, n in hidden.items()]


def _counts(owners: Sequence[NodeType | LinkType]) -> Counter[str]:
    return sum((Counter({_title(each): len(_items(each))}) for each in owners), Counter())


def _past(
    owner: NodeType | LinkType,
    items: Sequence[Item],
    dating: Dating,
    now: float,
    labelled: bool = False,
    shares_parents: bool = False,
) -> Iterator[Item]:
    """The items that there were, each without the dates that were yet to come."""
    later, hidden = {}, np.zeros(len(items), bool)
    for name, role in dating.roles.items():
        column, seconds = _read(owner, name)
        later[name] = ~np.isnan(seconds) & ~dates.are_past(column, seconds, now)
        if name != dating.dated_by:
            later[name] |= names.is_overwritten(name) and later[name].any()
        elif labelled and role == "cutoff":
            hidden = shares_parents & (seconds >= now + dates.SECONDS_A_DAY)
        else:
            needs_date = not labelled and (role == "event" or isinstance(owner, LinkType))
            hidden = later[name] | (np.isnan(seconds) & needs_date)
    for place in np.flatnonzero(~hidden).tolist():
        item, unknown = items[place], {name for name in later if later[name][place]}
        known = {k: v for k, v in item.properties.items() if k not in unknown}
        yield item._replace(properties=known)


def _read(owner: NodeType | LinkType, name: str) -> tuple[cells.Column, dates.Seconds]:
    title, items = _title(owner), _items(owner)
    try:
        column = cells.Column.of(name, [spell(each.properties.get(name)) or "" for each in items])
        table = sheet.Sheet(title, {name: column}, np.arange(1, len(items) + 1))
        return column, dates.read_dates(table, column, None)
    except (Unusable, ValueError):
        raise InputError(
            f"--as-of cannot be applied to {title}.{name}, which does not always hold one date "
            f"such as 2024-12-31. Mend it, or say --as-of {NOW} if all of it came first. If it is "
            f'no date, say --column "{title}.{name}=ignore" (columns= in Python).'
        ) from None


def _hide_what_hangs(
    nodes: dict[Hashable, Node],
    types: Mapping[str, NodeType],
    links: Sequence[LinkType],
    datings: Datings,
    target_label: str | None,
) -> None:
    """An item goes with its order, and so does a payment, but not a customer with the last one."""

    def is_part(child: str, parent: str) -> bool:
        is_free = child == target_label or datings[child,].dated_by
        return not is_free and len(types[child].nodes) >= len(types[parent].nodes)

    pairs = [
        pair
        for link in links
        for child, parent, ends, many in _hangings(link)
        if many or is_part(child, parent)
        for pair in ends.items()
    ]
    while orphans := {child for child, parent in pairs if child in nodes and parent not in nodes}:
        for ref in orphans:
            del nodes[ref]


def _hangings(link: LinkType) -> Iterator[tuple[str, str, dict[Hashable, Hashable], bool]]:
    """Each way round in which a node has one parent: the labels, the pairs, and if some share."""
    starts, ends = [edge.start for edge in link.edges], [edge.end for edge in link.edges]
    for child, parent, below, above in (
        (link.start, link.end, starts, ends),
        (link.end, link.start, ends, starts),
    ):
        parents = dict(zip(below, above, strict=True))
        if child != parent and [parents[each] for each in below] == above:
            yield child, parent, parents, len(set(above)) < len(parents)


def _holds_dates(name: str, column: Column) -> bool:
    sample = column.values[:_SAMPLE]
    if isinstance(sample[0], float) and not names.is_dated(name):
        return False
    items = [item for each in sample for item in (each if type(each) is list else [each])]
    try:
        return dates.resemble_dates(name, filter(None, map(spell, items)))
    except Unusable:
        return False


def _middle(column: Column) -> str:
    """The median, for dates that are written with the year first."""
    return sorted(map(str, column.values))[len(column.values) // 2]


def _signature(owner: NodeType | LinkType) -> tuple[str, ...]:
    return (owner.label,) if isinstance(owner, NodeType) else (owner.type, owner.start, owner.end)


def _title(owner: NodeType | LinkType) -> str:
    return _signature(owner)[0]


def _items(owner: NodeType | LinkType) -> Sequence[Node | Edge]:
    return owner.nodes if isinstance(owner, NodeType) else owner.edges
