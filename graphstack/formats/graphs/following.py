"""Keeping how a property graph was read, and reading a later one in the same way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from graphstack.data.reading import Earlier, Meaning
from graphstack.data.spelling import YES, as_flag, respellings
from graphstack.errors import InputError
from graphstack.formats.graphs.links import LinkType
from graphstack.formats.graphs.nodes import Column, Node, NodeType, find_target, sort_nodes
from graphstack.formats.graphs.values import spell
from graphstack.formats.tables import prose
from graphstack.formats.tables.personal import Named

Roles = tuple[dict[tuple[str, str], str], dict[str, str]]  # of properties, and of labels

_ROLES = {"number": "number", "text": "category", "classes": "category"}
_ROLES |= {"words": "text", "embedding": "embedding", "vector": "vector"}


class GraphReading:
    """Answers from the earlier reading where there is one, and notes what is decided now."""

    def __init__(self, earlier: Earlier | None, *, undirected: bool = False) -> None:
        self._undirected = undirected
        earlier = earlier and earlier.of("graph")
        self.is_fixed = earlier is not None and earlier.fixed
        self.before: Mapping[str, Any] = earlier.reading if earlier else {}
        self.now: dict[str, Any] = {"source": "graph", "names": {}, "forms": {}, "vocabulary": {}}

    def target(
        self, wanted: str | None, nodes: Sequence[Node], links: Iterable[str]
    ) -> tuple[str | None, tuple[str, str] | None]:
        """The target, and its label and property. The earlier one is absent from new nodes."""
        place = self.before.get("label")
        if wanted is None and not self.is_fixed:
            wanted = self.before.get("target")
        self.now["target"] = wanted
        if place and wanted in (None, self.before["target"]):
            self.now["label"] = place
            if not any(
                place[0] in n.labels and n.properties.get(place[1]) is not None for n in nodes
            ):
                return None, None
            return wanted, (place[0], place[1])
        found = find_target(nodes, wanted.partition("=")[0].strip(), links) if wanted else None
        self.now["label"] = found and list(found)
        return wanted, found

    def types(self, nodes: Sequence[Node]) -> dict[str, NodeType]:
        first = self.now["label"] and self.now["label"][0]
        types = sort_nodes(nodes, first, self.before.get("further", {}))
        self.now["further"] = {label: list(each.extra_labels) for label, each in types.items()}
        return types

    def keep_keys(self, types: Mapping[str, NodeType], *, are_stated: bool) -> None:
        """Among a few nodes, almost any property would pass for a key."""
        for label, key in self.before.get("keys", {}).items():
            if label not in types or are_stated:
                continue
            if key is None or (key in types[label].columns and not types[label].key_fault(key)):
                types[label].key = key
            elif self.is_fixed:
                types[label].key = None
        self.now["keys"] = {label: each.key for label, each in types.items()}

    def roles(
        self, stated: Roles, types: Mapping[str, NodeType], links: Sequence[LinkType]
    ) -> Roles:
        """What the user says now, over what was said or found earlier."""
        of_properties = {(owner, name): role for owner, name, role in self.before.get("roles", ())}
        of_properties |= stated[0]
        self.now["roles"] = [[*place, role] for place, role in of_properties.items()]
        if self.is_fixed:
            owned = [(label, name) for label, each in types.items() for name in each.columns]
            owned += [(link.type, name) for link in links for name in link.columns]
            new = [each for each in owned if ".".join(each) not in self.before["forms"]]
            of_properties |= dict.fromkeys(new, "ignore")
        of_labels = {k: role for k, role in self.before.get("labels", {}).items() if k in types}
        return of_properties, of_labels | stated[1]

    def shared(self, labels: Iterable[str], values: set[str], named: set[str]) -> set[str]:
        """Notes which labels' nodes are values. Gives those whose ids rules may name."""
        labels = set(labels)
        named = (named | {*self.before.get("named", ())} & labels) - values
        self.now["labels"] = {k: "category" if k in values else "entity" for k in sorted(labels)}
        self.now["named"] = sorted(named)
        return named

    def name(self, place: Iterable[str], wanted: str) -> str:
        """A predicate keeps its name, whichever others of that name have come or gone."""
        key = "\t".join(place)
        name: str = self.before.get("names", {}).get(key, wanted)
        self.now["names"][key] = name
        return name

    def counts(self, place: Iterable[str], often_repeats: bool) -> bool:
        """Whether a type of relationship is counted: if it was before, though none now repeats."""
        was_counted = "\t".join(place) in self.before.get("names", {})
        return was_counted or (often_repeats and not self.is_fixed)

    def prepared(self, where: str, column: Column, role: str | None) -> tuple[Column, str | None]:
        """A property's values and role, such that they are read in their earlier form."""
        form = self.before.get("forms", {}).get(where)
        if role is not None or form not in ("flag", "binary"):
            return column, role or _ROLES.get(form)
        texts = [spell(each) for each in column.values]
        for text in filter(None, texts):
            if not as_flag(text):
                raise InputError(
                    f"{where} holds {text!r}, and earlier held true or false. Mend it, or say "
                    f'--column "{where}=category" (columns= in Python).'
                )
        return column._replace(values=[t and as_flag(t) == YES for t in texts]), None

    def vocabulary(self, where: str, column: Column, people: Callable[[], Named]) -> str:
        found: str | None = self.before.get("vocabulary", {}).get(where)
        if found is None:
            texts = sorted({each for each in column.values if isinstance(each, str)})
            found = prose.vocabulary(texts[prose.evenly(len(texts))], people())
        self.now["vocabulary"][where] = found
        return found

    def meaning(self, where: str, ends: Sequence[str]) -> dict[str, Any]:
        found = Meaning(where, symmetric=self._undirected and len(ends) == 2)
        if where in self.now["vocabulary"]:
            found = found._replace(role="text", vocabulary=self.now["vocabulary"][where])
        return found.to_json()

    def classes(self, labels: Sequence[str]) -> list[str]:
        """The labels, with each class spelled as it was."""
        known = (
            self.before.get("classes", ()) if self.before.get("label") == self.now["label"] else ()
        )
        changes = respellings(set(labels), known)
        labels = [changes.get(each, each) for each in labels]
        self.now["classes"] = sorted(set(labels))
        return labels

    def note_form(self, where: str, form: str, role: str | None) -> None:
        earlier = self.before.get("forms", {}).get(where, form)
        if form != earlier and role is None and self.is_fixed:
            raise InputError(f"{where} is of the form {form!r}, and in training was {earlier!r}.")
        self.now["forms"][where] = form
