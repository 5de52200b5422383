"""A template in the names of the user's own graph, put into those of graphstack's copy."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from graphstack.errors import InputError
from graphstack.graph.cypher import quote
from graphstack.graph.layout import Layout
from graphstack.graph.names import NO_TYPE

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\{\{\s*\w+\s*\}\}"""
    r"""|(?P<owner>\b[^\W\d]\w*)\.(?P<property>`[^`]*`|\w+)(?![\w(])"""
    r"""|(?P<opening>[{,]\s*)(?P<key>`[^`]*`|\w+)(?=\s*:)"""
    r"""|(?P<mark>[:|&!]\s*)(?P<name>`[^`]*`|\w+)(?![\w.(])|`[^`]*`""",
    re.DOTALL,
)


def in_copy(cypher: str, layout: Layout) -> str:
    """Names that the user's graph does not have, such as the copy's own, are left as they are."""
    if not layout.source:
        return cypher
    tokens = _TOKEN.finditer(cypher)
    read = {(each["property"] or each["key"] or "").strip("`") for each in tokens}
    names, properties, lost = _renamings(layout, layout.source, read)

    def renamed(token: re.Match[str]) -> str:
        name = (token["name"] or token["property"] or token["key"] or "").strip("`")
        if token["name"]:
            if name in lost:
                raise InputError(lost[name])
            return token["mark"] + "|".join(names[name]) if name in names else token[0]
        copies = sorted(properties.get(name, ()))
        if not copies:
            return token[0]
        if token["property"]:
            each = ", ".join(f"{token['owner']}.{copy}" for copy in copies)
            return f"coalesce({each})" if copies[1:] else each
        if copies[1:]:
            raise InputError(f"Several labels have the property {name}. Test it with WHERE.")
        return token["opening"] + copies[0]

    return _TOKEN.sub(renamed, cypher)


def _renamings(
    layout: Layout, source: Mapping[str, Any], read: set[str]
) -> tuple[dict[str, list[str]], dict[str, set[str]], dict[str, str]]:
    """The copy's labels and types, its properties, and why some names have no counterpart."""
    names: dict[str, list[str]] = defaultdict(list)
    properties: dict[str, set[str]] = defaultdict(set)
    valued: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    lost: dict[str, str] = {}
    for type_name, origin in source["types"].items():
        label = origin["label"]
        if type_name not in layout.labels:
            lost[label] = _as_values(label, label)
            continue
        names[label].append(quote(layout.labels[type_name]))
        if origin["key"]:
            properties[origin["key"]].add("id")
    for key, origin in source["predicates"].items():
        stored = layout.predicates.get(key)
        if stored is None:
            continue
        held = stored.flag or next(filter(None, reversed(stored.properties)), None)
        if origin["kind"] == "label":
            lost[origin["extra"]] = f"The copy has the label {origin['extra']} as `.{held}`."
        elif "type" in origin and not stored.relationship:
            entities = {source["types"][each]["label"] for each in layout.labels}
            value = next(e for e in (origin["end"], origin["start"]) if e not in entities)
            lost[origin["type"]] = _as_values(origin["type"], value)
        elif origin["kind"] == "relationship":
            names[origin["type"]].append(quote(stored.relationship or NO_TYPE))
        elif origin["property"] in read:
            if "type" in origin:  # each property of a relationship is a relationship in the copy
                valued[origin["type"]][origin["property"]].append(quote(stored.relationship or ""))
                if held is None:
                    lost[origin["type"]] = f"The copy has that flag as :{stored.relationship}."
            if held:
                properties[origin["property"]].add(quote(held))
    lost = {name: why for name, why in lost.items() if name not in names or name in valued}
    for type_name, by_property in valued.items():
        names[type_name], *others = by_property.values()
        if others:
            lost[type_name] = f"It may read only one property of {type_name} relationships."
    # So that a template which reads the label is refused, and does not just find nothing.
    for target in layout.targets.values():
        if target.label and source["target"] and target.name == source["target"]["property"]:
            properties[target.name].add(target.label)
    return names, properties, lost


def _as_values(name: str, label: str) -> str:
    return (
        f"It names {name}, but the copy holds {label} nodes as values. To keep them as nodes, "
        f"load with --column {label}=entity."
    )
