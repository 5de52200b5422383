"""The entities and links that an explanation rests on."""

from dataclasses import dataclass, field
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.markup.text import shown

Entity = tuple[str, str]  # its type and id

MAX_ENTITIES = 60


class Link(NamedTuple):
    start: Entity
    end: Entity
    name: str
    is_vote: bool = False


@dataclass
class Subgraph:
    """`notes` has each entity with what is cited about it; the example's own come first."""

    example: list[Entity] = field(default_factory=list)
    notes: dict[Entity, dict[str, list[str]]] = field(default_factory=dict)
    ballots: dict[Entity, str] = field(default_factory=dict)
    weights: dict[Entity, dict[str, float]] = field(default_factory=dict)  # by template
    links: list[Link] = field(default_factory=list)

    @classmethod
    def around(cls, example: list[Entity]) -> "Subgraph":
        return cls(list(dict.fromkeys(example)), {entity: {} for entity in example})

    def add_fact(self, fact: tuple[str, ...], data: Dataset) -> None:
        name, *arguments = fact
        typed = list(
            zip(data.tables[f"{name}/{len(arguments)}"].predicate.types, arguments, strict=True)
        )
        entities = [each for each in typed if data.domains[each[0]].kind == "entity"]
        values = ", ".join(shown(each[1]) for each in typed if each not in entities)
        if not entities or not self._admit(entities):
            return
        if len(entities) == 1:
            cited = self.notes[entities[0]].setdefault(shown(name), [])
            cited += [values] if values and values not in cited else []
        for other in entities[1:]:
            self._link(Link(entities[0], other, f"{shown(name)} {values}".strip()))

    def add_voter(
        self,
        types: tuple[str, ...],
        receiver: tuple[str, ...],
        voter: tuple[str, ...],
        template: str,
        weight: float,
        ballot: str,
    ) -> None:
        for type_name, own, other in zip(types, receiver, voter, strict=True):
            start, end = (type_name, other), (type_name, own)
            if start != end and self._admit([start, end]):
                self.weights.setdefault(start, {}).setdefault(template, weight)
                if start not in self.ballots:
                    self.ballots[start] = ballot
                    self._link(Link(start, end, "votes", is_vote=True))

    def _admit(self, entities: list[Entity]) -> bool:
        if len(self.notes.keys() | set(entities)) > MAX_ENTITIES:
            return False
        for entity in entities:
            self.notes.setdefault(entity, {})
        return True

    def _link(self, link: Link) -> None:
        if link not in self.links:
            self.links.append(link)
