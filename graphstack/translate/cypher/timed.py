"""Where a dataset lies whose examples each have a time, and when each of its nodes was known.

Times are compared as seconds, since Neo4j orders two spellings of one moment by their zones.
"""

from collections.abc import Sequence

from graphstack.data import Dataset, Predicate, Target
from graphstack.data.examples import frame_columns
from graphstack.data.outcomes import outcomes_of
from graphstack.data.spelling import NO, YES
from graphstack.data.timing import AT
from graphstack.graph.cypher import literal, quote
from graphstack.graph.layout import Layout
from graphstack.graph.names import KNOWN
from graphstack.translate.cypher.goals import head_variables
from graphstack.translate.cypher.places import NOW, Facts
from graphstack.translate.cypher.stored import StoredPlaces


class TimedPlaces(StoredPlaces):
    """If an example is nothing but a thing and a time, each such thing is scored at `$at`.

    The thing's node then stands for the example's. An outcome's node is that of its example.
    """

    def __init__(self, layout: Layout, data: Dataset) -> None:
        super().__init__(layout)
        assert data.timing is not None
        self._data, self._timing, self._outcomes = data, data.timing, outcomes_of(data)
        (self._head,), subjects = head_variables(data.target.types), data.timing.subjects
        self.subject = subjects[0] if data.timing.is_label_table and len(subjects) == 1 else None
        self.kinds[self._outcomes.type] = "entity"  # type: ignore[index]
        kind = "number" if data.target.kind == "number" else "category"
        self.kinds[self._outcomes.label.types[1]] = kind  # type: ignore[index]

    def examples(self, target: Target, head: Sequence[str]) -> str:
        return self._asked(target, head, "")

    def named(self, target: Target, head: Sequence[str]) -> str:
        return self._asked(target, head, ", id: toString($id)")

    def columns(self) -> dict[str, str]:
        """The columns of an X."""
        ids = [f"{self._head}.id"]
        if len(self._timing.subjects) > 1 or (self._timing.subjects and not self.subject):
            links = [
                table.predicate
                for table in self._data.tables.values()
                if table.predicate.types[0] == self._timing.examples
                and table.predicate.types[-1] in self._timing.subjects
            ]
            ids = [
                f"head({self.facts(each, 0, self._head, once=False).items}).id" for each in links
            ]
        at = "datetime(toString($at))" if self.subject else f"{self._head}.{AT}"
        return dict(zip(frame_columns(self._data, self._data.target), [*ids, at], strict=True))

    def everyone(self, type_name: str, home: str) -> str:
        is_outcome = type_name == self._outcomes.type
        return super().everyone(self._timing.examples if is_outcome else type_name, home)

    def facts(self, predicate: Predicate, place: int | None, node: str, *, once: bool) -> Facts:
        if predicate == self._outcomes.label:
            label = self._label_of(node)
            if self._data.target.kind == "binary":
                label = (
                    f"CASE {label} WHEN true THEN {literal(YES)} WHEN false THEN {literal(NO)} END"
                )
            return Facts(None, lambda _: [node, f"({label})"])
        if (
            self.subject
            and node == self._head
            and predicate.types[place or 0] == self._timing.examples
        ):
            is_link = predicate.types == (self._timing.examples, self.subject)
            return Facts(None, lambda _: [node] * len(predicate.types), ("false",) * (not is_link))
        stored = self._outcomes.copies.get(predicate.key, predicate)
        found = super().facts(stored, place, node, once=once)

        def arguments(item: str) -> list[str]:
            pairs = zip(stored.types, found.arguments(item), strict=True)
            return [
                _seconds(each) if self._data.domains[of].is_time else each for of, each in pairs
            ]

        return found._replace(arguments=arguments)

    def date(self, type_name: str, value: str) -> str | None:
        if type_name == self._outcomes.type:
            complete = _seconds(f"{value}.{AT}", round(self._timing.horizon * 1e6) - 1)
            return f"CASE WHEN {self._label_of(value)} IS NOT NULL THEN {complete} END"
        if type_name in self._data.domains and self._data.domains[type_name].is_time:
            return value
        is_dated = type_name == self._timing.examples or type_name in self._timing.dated
        return _seconds(f"{value}.{quote(KNOWN)}") if is_dated else None

    def _label_of(self, node: str) -> str:
        return self.label(self._data.target, [node])[0]

    def _asked(self, target: Target, head: Sequence[str], chosen: str) -> str:
        label = self._label(self.subject or target.types[0])
        at = "datetime(toString($at))" if self.subject else f"{head[0]}.{AT}"
        return "\n".join([
            f"MATCH (dataset:GsDataset {{name: {literal(self._layout.name)}}})",
            f"MATCH ({head[0]}:{label} {{load: dataset.load{chosen}}})",
            f"WITH {head[0]}, {_seconds(at)} AS {NOW} WHERE {NOW} IS NOT NULL",
        ])  # fmt: skip


def _seconds(time: str, later: int = 0) -> str:
    """Since 1970, and `later` microseconds."""
    more = f" + {later}" if later else ""
    return f"(({time}.epochSeconds * 1000000 + {time}.microsecond{more}) / 1e6)"
