"""Where a dataset lies in the user's own graph, from which it was read.

The reader turned properties into facts; these expressions do the same to nodes as they are now.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from graphstack.data import Dataset, Predicate, Target
from graphstack.data.origins import origins_of
from graphstack.data.text import is_number
from graphstack.errors import InputError
from graphstack.graph.cypher import literal, quote
from graphstack.graph.layout import plan_layout
from graphstack.templates.fitness import relation_keys
from graphstack.templates.queries import Schema
from graphstack.translate.cypher.places import (
    Facts,
    Places,
    base_of,
    collected,
    label_from,
    listed,
    narrowed,
    parameters,
)

Origin = Mapping[str, Any]

# Around a whole word, as `data.spelling.words` cuts them.
_BEFORE, _AFTER = r"(?s).*(?<![\p{L}\p{N}_])", r"(?![\p{L}\p{N}_]).*"


class OwnPlaces(Places):
    def __init__(self, data: Dataset) -> None:
        if "graph" not in data.about:
            raise InputError(
                f"The dataset {data.name} was not read from a graph, so it has no labels of your "
                "own. Leave out --own-graph (own_graph=True), or load it with --from-graph."
            )
        self._data = data
        self._types: Mapping[str, Origin] = data.about["graph"]["types"]
        self._origins: Mapping[str, Origin] = data.about["graph"]["predicates"]
        self.kinds = {name: domain.kind for name, domain in data.domains.items()}
        self.worlds = data.worlds

    def examples(self, target: Target, head: Sequence[str]) -> str:
        pairs = zip(target.types, head, strict=True)
        return "\n".join(
            f"MATCH ({variable}:{self._label(name)})"
            if self.kinds[name] == "entity"
            else f"UNWIND {self._values_of(name)} AS {variable}"
            for name, variable in pairs
        )

    def named(self, target: Target, head: Sequence[str]) -> str:
        lines = []
        for name, variable, given in zip(target.types, head, parameters(target), strict=True):
            if self.kinds[name] != "entity":
                lines.append(f"UNWIND [toString({given})] AS {variable}")
                continue
            key = self._types[name]["key"]
            held = f"elementId({variable})" if key is None else f"{variable}.{quote(key)}"
            either = f"[{given}, toString({given}), toIntegerOrNull({given})]"  # an index serves IN
            lines.append(f"MATCH ({variable}:{self._label(name)}) WHERE {held} IN {either}")
        return "\n".join(lines)

    def everyone(self, type_name: str, home: str) -> str:
        return f"COLLECT {{ MATCH (other:{self._label(type_name)}) RETURN other }}"

    def facts(self, predicate: Predicate, place: int | None, node: str, *, once: bool) -> Facts:
        origin = self._origins.get(predicate.key)
        if origin is None or place is None:
            raise InputError(
                f"{predicate.key} did not come from your graph, so Cypher cannot find it there. "
                f"Learn with --exclude {predicate.name}, or leave out --own-graph."
            )
        if origin["kind"] == "label":
            return Facts(None, lambda _: [node], (f"{literal(origin['extra'])} IN labels({node})",))
        if origin["kind"] == "flag":
            return Facts(None, lambda _: [node], (f"{node}.{quote(origin['property'])} = true",))
        if origin["kind"] != "property":
            return self._relationships(predicate, origin, place, node)
        items = self._items(node, origin, predicate.types[-1])
        if once and origin["list"] and origin["value"] != "words":
            items = f"COLLECT {{ UNWIND {items} AS each RETURN DISTINCT each }}"
        return listed(node, items, [i == 0 for i in range(len(predicate.types))])

    def id(self, type_name: str, node: str) -> str:
        key = self._types[type_name]["key"]
        return (
            f"elementId({node})" if key is None else self._text(f"{node}.{quote(key)}", type_name)
        )

    def label(self, target: Target, head: Sequence[str]) -> tuple[str, str]:
        own = self._data.about["graph"]["target"] or {}
        keys = {key.rpartition("/")[0]: key for key in self._origins}
        base = base_of(target, [*keys, *filter(None, [own.get("property")])])
        if base is None:
            raise InputError(
                f"The labels of {target.name} did not come from your graph, so Cypher cannot find "
                "them there. Ask for a level at which no label votes, or leave out --own-graph."
            )
        origin = self._origins[keys[base]] if base in keys else own
        source = origins_of(self._data).get(keys.get(base, ""))
        says_false = source is not None and (source.false, source.missing) != (None, None)
        if says_false and "type" in origin:
            raise InputError(
                f"Only some pairs have a label of {target.name}, and Cypher cannot list them in "
                "your graph. Ask for a level at which no label votes, or leave out --own-graph."
            )
        stated = origin.get("kind") in ("label", "flag", "relationship", "relationship_flag")
        if stated and not says_false:
            types = target.types
            if "type" in origin:  # one end may be a value, which is then the label
                named = {each["label"]: name for name, each in self._types.items()}
                types = named[origin["start"]], named[origin["end"]]
            value = next((i for i, of in enumerate(types) if self.kinds[of] != "entity"), None)
            facts = self.facts(Predicate(base, types), int(value == 0), head[0], once=False)
            return narrowed(label_from(facts, head, value), base, target), "false"
        held = f"{head[0]}.{quote(origin['property'])}"
        if target.kind == "number" or origin.get("value") == "date":
            number = {"property": origin["property"], "value": origin.get("value", "number")}
            return narrowed(f"head({self._items(head[0], number, None)})", base, target), "false"
        label = f"nullIf({_spelled(f'head([] + {held})')}, '')"
        if target.kind == "binary" and target.name == base:
            yes, no = literal(["true", "1", "yes"]), literal(["false", "0", "no"])
            said = f"toLower({label})"
            label = f"CASE WHEN {said} IN {yes} THEN true WHEN {said} IN {no} THEN false END"
        known = self._data.declared[base].target.classes if base in self._data.declared else ()
        return narrowed(label, base, target, known), "false"

    def world(self, home: str) -> str:
        return literal(self.worlds[0])

    def schema(self, keys: Sequence[str]) -> Schema:
        walked = {
            key: self._origins[key]["type"] for key in relation_keys(self._data) if key in keys
        }
        return _OwnSchema(self._data, self._types, self._origins, walked)

    def lists_examples(self, target: Target) -> bool:
        return len(target.types) == 1 or target.kind == "binary"

    def _label(self, type_name: str) -> str:
        return _label(self._types[type_name])

    def _values_of(self, type_name: str) -> str:
        text = self.id(type_name, "other")
        return f"COLLECT {{ MATCH (other:{self._label(type_name)}) RETURN DISTINCT {text} }}"

    def _relationships(self, predicate: Predicate, origin: Origin, place: int, node: str) -> Facts:
        far = predicate.types[1 - place]
        arrow = f"-[link:{quote(origin['type'])}]-"
        clauses = f"MATCH (@){f'<{arrow}' if place else f'{arrow}>'}(other:{self._label(far)})"
        columns: list[str | None] = [
            "other" if self.kinds[far] == "entity" else self.id(far, "other")
        ]
        columns.insert(place, None)
        if origin["kind"] == "relationship_flag":
            clauses += f" WHERE link.{quote(origin['property'])} = true"
        elif origin["kind"] == "relationship_count":
            clauses += " WITH other, toFloat(count(link)) AS each"
            columns.append("each")
        elif origin["kind"] == "relationship_property":
            clauses += f" UNWIND {self._items('link', origin, predicate.types[-1])} AS each"
            columns += ["each[0]", "each[1]"] if origin["value"] == "vector" else ["each"]
        return collected(node, clauses, columns)

    def _items(self, owner: str, origin: Origin, type_name: str | None) -> str:
        """The property's values as a list, whether it holds one or several."""
        values, form = f"{owner}.{quote(origin['property'])}", origin["value"]
        if form in ("positions", "vector"):
            row = "toString(i)" if form == "positions" else f"[toString(i), toFloat({values}[i])]"
            filled = f"0 < abs(toFloat({values}[i])) < Infinity"
            return f"[i IN range(0, coalesce(size({values}), 0) - 1) WHERE {filled} | {row}]"
        if form == "words":
            found = f"text CONTAINS word AND text =~ {literal(_BEFORE)} + word + {literal(_AFTER)}"
            listed = f"split({literal(origin['vocabulary'])}, ' ')"
            text = f"toLower(normalize(coalesce(toStringOrNull({values}), '')))"
            return f"[text IN [{text}] | [word IN {listed} WHERE {found}]][0]"
        kept, value = {
            "number": ("abs(toFloat(item)) < Infinity", "toFloat(item)"),
            "date": (
                "item IS NOT NULL",
                "duration.inDays(date('1970-01-01'), date(left(toString(item), 10))).days",
            ),
            "text": ("item <> '' AND item = item", self._text("item", type_name)),
        }[form]
        return f"[item IN [] + {values} WHERE {kept} | {value}]"

    def _text(self, value: str, type_name: str | None) -> str:
        if type_name and not any(map(is_number, self._data.domains[type_name].values)):
            return f"toString({value})"
        return _spelled(value)


class _OwnSchema(Schema):
    """Templates name only relationship types, so each must stand for links alone."""

    def __init__(
        self,
        data: Dataset,
        types: Mapping[str, Origin],
        origins: Mapping[str, Origin],
        walked: Mapping[str, str],
    ) -> None:
        layout = plan_layout(data)
        predicates = {
            key: replace(layout.predicates[key], relationship=name) for key, name in walked.items()
        }
        labels = {name: types[name]["label"] for name in layout.labels}
        super().__init__(replace(layout, labels=labels, predicates=predicates), walked)
        self._origins, self._walked = origins, walked

    def types(self, names: Iterable[str] = ()) -> str:
        keys = {key for name in names for key in self._keys_named(name)} or set(self._walked)
        whole = {key for key in keys if self._origins[key]["kind"] == "relationship"}
        wanted = {self._walked[key] for key in keys}
        for key, origin in self._origins.items():
            if origin["kind"] == "relationship" and origin["type"] in wanted and key not in whole:
                raise InputError(
                    f"The model's template follows only some of your {origin['type']} "
                    f"relationships (not {key}), which Cypher on your own graph cannot tell "
                    "apart. Ask for level 0, or leave out --own-graph."
                )
        return "|".join(map(quote, sorted(wanted))) or super().types()


def _spelled(value: str) -> str:
    """A value as a constant, in which 3.0 is spelled 3."""
    whole = f"toIntegerOrNull({value})"
    return f"toString(CASE WHEN {value} = {whole} THEN {whole} ELSE {value} END)"


def _label(origin: Origin) -> str:
    return "&!".join(map(quote, [origin["label"], *origin.get("unless", ())]))
