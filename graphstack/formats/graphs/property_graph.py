"""Labelled nodes and typed edges, with properties -> Dataset. For Neo4j, py2neo and networkx."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from graphstack.data import Dataset, DatasetBuilder, Mode, Predicate
from graphstack.data.dates import DateColumn, is_cutoff, with_dates
from graphstack.data.origins import Origin
from graphstack.data.reading import Earlier, schema_of, with_reading, with_unstated
from graphstack.data.targets import match_name, retarget
from graphstack.errors import InputError, listing, unknown
from graphstack.formats.graphs.dates import Datings, as_it_stood, find_datings
from graphstack.formats.graphs.following import GraphReading
from graphstack.formats.graphs.links import LinkType, shared_nodes, sort_edges
from graphstack.formats.graphs.nodes import (
    Column,
    Edge,
    Node,
    NodeType,
    choose_keys,
    find_properties,
    looks_like_id,
    lower_name,
    unknown_property,
)
from graphstack.formats.graphs.timed import is_timed, timed_dataset
from graphstack.formats.graphs.values import (
    ARGUMENT_KINDS,
    Unusable,
    is_dense,
    is_free_text,
    is_missing,
    read_embedding,
    read_labels,
    read_values,
    read_words,
    spell,
)
from graphstack.formats.recipe_format import Recipe, amended
from graphstack.formats.tables import names
from graphstack.formats.tables.personal import Named, named_in
from graphstack.formats.tables.roles import COUNTED_FROM

_PROPERTY_ROLES = ("category", "number", "text", "vector", "embedding", "ignore")
_LONGEST_VECTOR = 63  # of a longer embedding, single places say too little to be facts
_LABEL_ROLES = ("entity", "category")
_FORMS = {
    "flag": "true or false",
    "number": "a number",
    "date": "a date, in days since 1970",
    "text": "a category",
    "positions": "a vector of zeros and ones",
    "vector": "a vector of numbers",
    "words": "text, by its words",
}


def to_dataset(
    nodes: Iterable[Node],
    edges: Iterable[Edge],
    *,
    name: str,
    target: str | None = None,
    key: Iterable[str] | str | None = (),
    columns: Mapping[str, str] | None = None,
    as_of: str | None = None,
    when: Recipe | None = None,
    earlier: Earlier | None = None,
    guess_keys: bool = False,
    mapped: bool = False,
    undirected: bool = False,
) -> Dataset:
    """Labels become types; properties, further labels and relationships become predicates.

    `key` and `columns` name properties as `Label.property`, or bare. With `mapped`,
    `about["graph"]` says where in the graph each type and predicate came from. If `when` gives
    each example a time, the graph is read as tables.
    """
    nodes = [node if node.labels else node._replace(labels=("Node",)) for node in nodes]
    if not nodes:
        raise InputError("The graph has no nodes. Add some, or name another source.")
    if is_timed(when, target, earlier):
        recipe = amended(when or Recipe(), name=name, target=target, as_of=as_of)
        return timed_dataset(nodes, edges, recipe, key, columns, earlier, guess_keys, undirected)
    edges, reading = list(edges), GraphReading(earlier, undirected=undirected)
    target, labelled = reading.target(target, nodes, {edge.type for edge in edges})
    _, equals, chosen_class = (target or "").partition("=")
    types = reading.types(nodes)
    choose_keys(types, [key] if isinstance(key, str) else key or (), labelled, guess_keys)
    reading.keep_keys(types, are_stated=bool(key))
    links = sort_edges(edges, types)
    roles = reading.roles(_roles(columns or {}, types, links), types, links)
    datings = find_datings(types, links, roles[0], labelled)
    hidden: list[str] = []
    if is_cutoff(as_of):
        types, links, hidden = as_it_stood(types, links, datings, str(as_of), labelled)
    conversion = _Conversion(name, types, links, roles, labelled, reading)
    data = conversion.build(mapped, hidden)
    data = with_dates(data, conversion.date_columns(datings), as_of)
    if reading.is_fixed:
        data = with_unstated(data, reading.before)
    data = with_reading(data, {**reading.now, **schema_of(data), "predicates": conversion.meanings})
    if labelled:
        return retarget(data, f"{data.target_name}{equals}{chosen_class}")
    if target and (of_link := conversion.link_property(target.partition("=")[0].strip())):
        target = f"{of_link}{equals}{chosen_class}"
    return retarget(data, target) if target else data


class _Subject(NamedTuple):
    """What properties are about: the nodes of a type, or the ends of relationships."""

    owner: str  # the label or relationship type
    types: tuple[str, ...]
    ids: list[list[str]]
    origin: dict[str, str]
    needs: Sequence[str] = ()  # the relationship's own predicate


class _Conversion:
    def __init__(
        self,
        name: str,
        types: Mapping[str, NodeType],
        links: Sequence[LinkType],
        roles: tuple[dict[tuple[str, str], str], dict[str, str]],
        target: tuple[str, str] | None,
        reading: GraphReading,
    ) -> None:
        self._reading = reading
        self.meanings: dict[str, dict[str, Any]] = {}
        self._builder = DatasetBuilder(name)
        self._types, self._links, self._target = types, links, target
        self._roles, label_roles = roles
        self._values, self._named = shared_nodes(
            types, links, label_roles, target[0] if target else None
        )
        self._named = reading.shared(types, self._values, self._named)
        self._domains: set[str] = set()
        self._type_names = {label: _fresh(lower_name(label), self._domains) for label in types}
        self._predicates = {target[1]} if target else set()
        self._uses = Counter(name for each in types.values() for name in _own_names(each))
        self._origins: dict[str, dict[str, Any]] = {}
        self._constant_modes: list[Mode] = []
        self._embeddings: set[str] = set()
        self._inferred: list[str] = []
        self._warnings: list[str] = []

    def build(self, mapped: bool, hidden: Sequence[str]) -> Dataset:
        ends = Counter(link.type for link in self._links)
        for link in self._links:
            self._add_link(link, qualified=ends[link.type] > 1)
        for each in self._types.values():
            self._add_nodes(each)
        about: dict[str, Any] = {"inferred": [*self._inferred, *hidden]}
        if mapped:
            about["graph"] = self._mapping()
        data = self._builder.build(warnings=self._warnings, about=about)
        modes = {mode for mode in data.modes if mode.key not in self._embeddings}
        return replace(data, modes=tuple(sorted({*modes, *self._constant_modes})))

    def link_property(self, wanted: str) -> str | None:
        """The predicate of a relationship's property, such as `RATED.stars`."""
        places = {key: each["place"] for key, each in self.meanings.items() if "place" in each}
        found = [key for key, place in places.items() if place.casefold() == wanted.casefold()]
        if len(found) > 1:
            raise InputError(
                f"{wanted} joins several kinds of node. Name one of: {listing(found)}."
            )
        return found[0].rpartition("/")[0] if found else None

    def date_columns(self, datings: Datings) -> Iterator[DateColumn]:
        made = {
            (*(each[part] for part in ("label", "type", "start", "end") if part in each),
             each["property"]): (key.rpartition("/")[0], each.get("value"))
            for key, each in self._origins.items()
            if "property" in each
        }  # fmt: skip
        if self._target:
            made[self._target] = self._target[1], None
        for owner, dating in datings.items():
            labels = owner[1:] or owner
            if not set(labels) <= self._types.keys():
                continue
            types = tuple(self._type_names[each] for each in labels)
            own = {key[-1]: each for key, each in made.items() if key[:-1] == owner}
            beside = tuple(each for name, (each, _) in own.items() if name not in dating.roles)
            for name, role in dating.roles.items():
                predicate, form = own.get(name, (None, None))
                is_unix = form == "number" and name in dating.in_unix_time
                yield DateColumn(
                    f"{owner[0]}.{name}",
                    predicate if form == "date" or is_unix else None,
                    types,
                    role,
                    len(types) > 1 and role != "birth",
                    beside,
                    "unix" if is_unix else "days",
                )

    def _add_nodes(self, nodes: NodeType) -> None:
        label, type_name = nodes.label, self._type_names[nodes.label]
        keyed = f"known by {nodes.key}" if nodes.key else "with no key property"
        kind = "values" if label in self._values else "entities"
        self._inferred.append(f"{label}: {len(nodes.nodes):,} {kind}, {keyed}")
        if label in self._values:
            self._builder.declare_type(type_name, "category")
            return
        self._builder.add_entities(type_name, nodes.ids)
        subject = _Subject(label, (type_name,), [nodes.ids], {"label": label})
        for name, column in nodes.columns.items():
            if (label, name) == self._target:
                self._add_target(subject, name, column)
            elif name != nodes.key:
                self._add_property(subject, name, column, self._own(name, type_name))
        for extra, places in nodes.extra_labels.items():
            origin = {"kind": "label", "label": label, "extra": extra}
            name = self._reading.name((label, ":", extra), self._own(lower_name(extra), type_name))
            self._add(
                name,
                subject.types,
                _chosen(subject.ids, places),
                origin,
                Origin("label", label, extra),
            )

    def _add_link(self, link: LinkType, qualified: bool) -> None:
        types = self._type_names[link.start], self._type_names[link.end]
        origin = {"type": link.type, "start": link.start, "end": link.end}
        wanted = "_".join([lower_name(link.type), *(types if qualified else ())])
        wanted = self._reading.name(origin.values(), wanted)
        ids = [link.start_ids, link.end_ids]
        name = self._add(
            wanted,
            types,
            ids,
            {"kind": "relationship", **origin},
            Origin("relationship", link.type),
        )
        self.meanings[f"{name}/2"] = self._reading.meaning(link.type, types)
        self._inferred.append(f"{link.type}: {len(link.edges):,} as {name}({', '.join(types)})")
        for marks, label, other in (("#+", link.start, link.end), ("+#", link.end, link.start)):
            if label in self._named and other not in self._values:
                self._constant_modes.append(Mode(name, tuple(marks)))
        subject = _Subject(link.type, types, ids, origin, [f"{name}/2"])
        self._add_counts(subject, name)
        for property_name, column in link.columns.items():
            self._add_property(subject, property_name, column, f"{name}_{property_name}")

    def _add_counts(self, subject: _Subject, name: str) -> None:
        """Parallel relationships are one fact, so their number is another."""
        counts = Counter(zip(*subject.ids, strict=True))
        repeats, place = len(subject.ids[0]) - len(counts), (*subject.origin.values(), "#")
        if not self._reading.counts(place, repeats > max(1, COUNTED_FROM * len(subject.ids[0]))):
            self._inferred += [f"{subject.owner}: {repeats:,} repeats, each read once"] * bool(
                repeats
            )
            return
        wanted = self._reading.name(place, f"{name}_count")
        self._builder.declare_type(type_name := _fresh(wanted, self._domains), "number")
        columns = [*map(list, zip(*counts, strict=True)), list(map(str, counts.values()))]
        mapping = {"kind": "relationship_count", **subject.origin}
        origin = Origin("property", subject.owner, "#", subject.needs)
        name = self._add(wanted, (*subject.types, type_name), columns, mapping, origin)
        self._inferred.append(f"{subject.owner}: {repeats:,} repeats, counted by {name}")

    def _add_property(self, subject: _Subject, name: str, column: Column, wanted: str) -> None:
        where, role = f"{subject.owner}.{name}", self._roles.get((subject.owner, name))
        if role == "ignore":
            return
        wanted = self._reading.name((*subject.origin.values(), name), wanted)
        column, role = self._reading.prepared(where, column, stated := role)
        place, everyone = (*subject.origin.values(), name, "~"), column
        column = _filled(column)
        seems_dense = role is None and len(subject.types) == 1 and is_dense(column.values)
        is_embedded = role == "embedding" or (
            role in (None, "vector") and self._reading.counts(place, seems_dense)
        )
        is_alone = seems_dense and (
            column is not everyone or len(column.values[0]) > _LONGEST_VECTOR
        )
        if role == "embedding" or is_alone:
            self._reading.note_form(where, "embedding", stated)
            wanted = _fresh(wanted, self._predicates)
            self._add_embedding(subject, name, column, self._reading.name(place, wanted))
            return
        try:
            if (
                role is None
                and looks_like_id(name, column.values)
                and _all_different(column.values)
            ):
                raise Unusable("it is an id")
            if role == "text" or (role is None and is_free_text(name, column.values)):
                vocabulary = self._reading.vocabulary(where, column, self._people)
                values = read_words(column.values, vocabulary, where)
            else:
                values = read_values((column := everyone).values, role, where)
        except Unusable as reason:
            self._warnings.append(f"{where} is ignored: {reason}.")
            return
        self._reading.note_form(where, values.form, stated)
        value_types = []
        for kind in ARGUMENT_KINDS[values.form]:
            is_position = values.form in ("positions", "vector") and kind == "category"
            taken = wanted in self._domains or values.form == "vector"
            suffix = "_position" if is_position else "_value" if taken else ""
            value_types.append(_fresh(wanted + suffix, self._domains))
            self._builder.declare_type(value_types[-1], kind)
        kind_of_origin = "flag" if values.form == "flag" else "property"
        origin: dict[str, Any] = {**subject.origin, "property": name}
        origin["kind"] = f"relationship_{kind_of_origin}" if "type" in origin else kind_of_origin
        if values.form != "flag":
            origin |= {"list": values.is_list, "value": values.form}
        if values.form == "words":
            origin["vocabulary"] = vocabulary
        ids = _chosen(subject.ids, [column.places[owner] for owner in values.owners])
        types = (*subject.types, *value_types)
        source = Origin("property", subject.owner, name, subject.needs)
        if values.form == "flag":
            source = _with_false(source, subject, column)
        predicate = self._add(wanted, types, [*ids, *values.columns], origin, source)
        self.meanings[Predicate(predicate, types).key] = self._reading.meaning(where, subject.types)
        self._inferred.append(f"{where}: {_FORMS[values.form]}, as {predicate}")
        if is_embedded:
            self._add_embedding(subject, name, column, self._reading.name(place, predicate))

    def _add_embedding(self, subject: _Subject, name: str, column: Column, called: str) -> None:
        where = f"{subject.owner}.{name}"
        if len(subject.types) > 1:
            raise InputError(f"{where} is of relationships, and only nodes have embeddings.")
        values = read_embedding(column.values, where)
        self._builder.declare_type(type_name := _fresh(called, self._domains), "category")
        predicate = Predicate(called, (*subject.types, type_name))
        ids = _chosen(subject.ids, [column.places[owner] for owner in values.owners])
        self._builder.add_facts(predicate, [*ids, *values.columns])
        self._builder.declare_origin(predicate.key, Origin("property", subject.owner, name))
        self._embeddings.add(predicate.key)
        self._inferred.append(f"{where}: an embedding, for the template similar:{called}")

    def _people(self) -> Named:
        return named_in(
            (label, name, list({str(value) for value in column.values}))
            for label, nodes in self._types.items()
            for name, column in nodes.columns.items()
            if names.is_name(name)
        )

    def _add_target(self, subject: _Subject, name: str, column: Column) -> None:
        where, role = f"{subject.owner}.{name}", self._roles.get((subject.owner, name))
        column, role = self._reading.prepared(where, column, stated := role)
        kind, owners, labels = read_labels(column.values, role, where)
        self._reading.note_form(where, kind, stated)
        labels = self._reading.classes(labels) if kind == "classes" else labels
        ids = _chosen(subject.ids, [column.places[owner] for owner in owners])
        self._builder.add_labels(Predicate(name, subject.types), kind, ids, labels)
        meaning = {"binary": "true or false", "number": "a number"}.get(kind)
        self._inferred.append(f"{where}: the target, {meaning or f'{len(set(labels)):,} classes'}")

    def _add(
        self,
        wanted: str,
        types: tuple[str, ...],
        columns: list[list[str]],
        mapping: dict[str, Any],
        origin: Origin,
    ) -> str:
        predicate = Predicate(_fresh(wanted, self._predicates), types)
        self._builder.add_facts(predicate, columns)
        self._builder.declare_origin(predicate.key, origin)
        self._origins[predicate.key] = mapping
        return predicate.name

    def _own(self, name: str, type_name: str) -> str:
        shared = self._uses[name] > 1 or name in self._predicates
        return f"{type_name}_{name}" if shared else name

    def _mapping(self) -> dict[str, Any]:
        types = {
            self._type_names[label]: {"label": label, "key": each.key}
            | ({"unless": sorted(each.unless)} if each.unless else {})
            for label, each in self._types.items()
        }
        target = self._target and {"label": self._target[0], "property": self._target[1]}
        return {"types": types, "predicates": self._origins, "target": target}


def _roles(
    columns: Mapping[str, str], types: Mapping[str, NodeType], links: Sequence[LinkType]
) -> tuple[dict[tuple[str, str], str], dict[str, str]]:
    """The user's roles: of properties, by owner and name; and of labels."""
    owned = {label: set(each.columns) for label, each in types.items()}
    for link in links:
        owned.setdefault(link.type, set()).update(link.columns)
    of_properties: dict[tuple[str, str], str] = {}
    of_labels: dict[str, str] = {}
    for wanted, role in columns.items():
        found = [] if wanted in types else find_properties(wanted, owned)
        label = None if found else match_name(wanted, types)
        if not found and label is None:
            raise unknown_property("property", wanted, owned)
        allowed = _PROPERTY_ROLES if found else _LABEL_ROLES
        if role not in allowed:
            raise unknown(f"role of {wanted}", role, allowed)
        of_properties |= dict.fromkeys(found, role)
        of_labels |= {label: role} if label else {}
    return of_properties, of_labels


def _with_false(origin: Origin, subject: _Subject, column: Column) -> Origin:
    """A flag's facts do not tell false from missing, so its origin lists the rarer of the two."""
    values = zip(column.places, column.values, strict=True)
    stated = {place: value for place, value in values if spell(value) is not None}
    false = [place for place, value in stated.items() if not value]
    missing = [place for place in range(len(subject.ids[0])) if place not in stated]
    if not false:  # as with a label, only what is true is stated
        return origin
    if len(subject.types) > 1 or len(false) <= len(missing):
        return origin._replace(false=[(0, _chosen(subject.ids, false))])
    return origin._replace(missing=[(0, _chosen(subject.ids, missing))])


def _filled(column: Column) -> Column:
    """Less None, NaN and empty lists. It is the column itself if it has none."""
    kept = [i for i, each in enumerate(column.values) if not is_missing(each)]
    if len(kept) == len(column.values):
        return column
    return column._replace(
        places=[column.places[i] for i in kept], values=[column.values[i] for i in kept]
    )


def _own_names(nodes: NodeType) -> set[str]:
    return {*nodes.columns, *map(lower_name, nodes.extra_labels)} - {nodes.key or ""}


def _fresh(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while name in taken or not name:
        number += 1
        name = f"{wanted}_{number}"
    taken.add(name)
    return name


def _chosen(columns: list[list[str]], places: Sequence[int]) -> list[list[str]]:
    return [[column[place] for place in places] for column in columns]


def _all_different(values: Sequence[Any]) -> bool:
    return len(set(map(str, values))) == len(values)
