"""The histories that an example with a time can reach, as the schema shows them.

The example leads to a hub: its customer, its airport, a friend of its customer. The rows of a dated
table that lead to the same hub are a history.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, count, permutations
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.data.origins import origins_of
from graphstack.engine.past.past import whole_store
from graphstack.engine.past.routes import Hop
from graphstack.logic.rules import Literal, Term, renamed, variables

NEAR_HOPS, FAR_HOPS, MOST_CHAINS = 2, 3, 2000
ROW, VALUE = 1, 2  # the variables of a history's row, and of what is measured of it

Chain = tuple[Hop, ...]
Literals = tuple[Literal, ...]


class Source(NamedTuple):
    """`goals` join the example to a ROW of the type `table`, whose `chains` lead to the hub."""

    table: str
    goals: Literals
    chains: tuple[Chain, ...]
    several: bool = False  # an example has many hubs
    via: int | None = None  # the hub is a parent of the latest of these rows

    @property
    def fresh(self) -> int:
        """A number from which on no variable is in use."""
        return VALUE + 1 + len(self.goals)


class Schema:
    """The steps that leave one fact, from each type, among the predicates that rules may use."""

    def __init__(self, data: Dataset) -> None:
        assert data.timing is not None
        self._data, self._timing, self._fresh = data, data.timing, count(VALUE + 1)
        self.hops: dict[str, list[Hop]] = {}
        self._many: dict[str, list[Hop]] = {}
        origins = origins_of(data)
        for key in dict.fromkeys(mode.key for mode in data.modes):
            types = data.tables[key].predicate.types
            if len(types) in (1, 2) and not data.tables[key].example_only:
                self._note(key, types, key in origins and origins[key].kind == "link")

    def end(self, start: str, chain: Chain) -> str:
        if not chain:
            return start
        return self._data.tables[chain[-1].key].predicate.types[chain[-1].target]

    def kind(self, start: str, chain: Chain) -> str:
        """Of what a chain leads to: an entity, a category, a number, a time or a flag."""
        if chain and chain[-1].source == chain[-1].target:
            return "flag"
        domain = self._data.domains[self.end(start, chain)]
        return "time" if domain.is_time else domain.kind

    def chains(self, start: str, most: int) -> Iterator[Chain]:
        """From a type through its parents, the shortest first. None goes straight back."""
        chains: list[Chain] = [()]
        for chain in chains:
            yield chain
            if len(chain) < most and self.kind(start, chain) == "entity":
                back = chain and Hop(chain[-1].key, chain[-1].target, chain[-1].source)
                hops = (
                    self.hops.get(self.end(start, chain), ()) if len(chains) < MOST_CHAINS else ()
                )
                chains += [(*chain, hop) for hop in hops if hop != back]

    def walk(self, chain: Chain, start: int, end: Term, fresh: int | None = None) -> Literals:
        """A chain's literals. The variables between its ends are new, or numbered from `fresh`."""
        numbers = self._fresh if fresh is None else count(fresh)
        terms, goals = [start, *(next(numbers) for _ in chain[1:]), end], []
        for place, (key, source, target) in enumerate(chain):
            ends = {target: terms[place + 1], source: terms[place]}
            name = self._data.tables[key].predicate.name
            goals.append(Literal(name, tuple(ends[i] for i in sorted(ends))))
        return tuple(goals)

    def sources(self) -> list[Source]:
        """The nearest first."""
        own, is_label_table, ways = self._timing.examples, self._timing.is_label_table, self._ways

        def joined(near: Literals, hub: int, end: str, several: bool = False) -> list[Source]:
            return [
                Source(table, near + self.walk(far, ROW, hub), (far,), several)
                for table, far in ways.get(end, ())
                if not (several and far[-1].key in {goal.key for goal in near[1:]})
            ]

        found, links = [], []
        for near in self.chains(own, NEAR_HOPS):
            kind, end, hub = (
                self.kind(own, near),
                self.end(own, near),
                next(self._fresh) * bool(near),
            )
            goals = self.walk(near, 0, hub)
            if kind == "entity" or (kind == "category" and len(near) == 1):
                found += (hubs := joined(goals, hub, end))
                links += [hubs] * (kind == "entity" and len(near) == 1 and is_label_table)
            for other, step, neighbour in self._neighbours(end, hub) if len(near) < 2 else ():
                found += joined(goals + step, neighbour, other, several=True)
        for first, second in combinations(links, 2):  # the past of a pair
            found += [
                Source(one.table, one.goals + two.goals, one.chains + two.chains)
                for one in first
                for two in second
                if one.table == two.table and one.chains != two.chains
                if len(one.chains[0]) + len(two.chains[0]) <= FAR_HOPS + 1
            ]
        return sorted(map(_compact, found), key=lambda source: len(source.goals))

    def beyond(self, source: Source, link: Hop) -> list[Source]:
        """The histories of what the source's latest row links to."""
        via, hub = next(self._fresh), next(self._fresh)
        near = (
            *(renamed(goal, {ROW: via}) for goal in source.goals),
            *self.walk((link,), via, hub),
        )
        return [
            _compact(Source(table, near + self.walk(far, ROW, hub), (far,), via=via))
            for table, far in self._ways.get(self.end(source.table, (link,)), ())
            if len(far) == 1
        ]

    @cached_property
    def _ways(self) -> dict[str, list[tuple[str, Chain]]]:
        """For each type, the dated tables that lead to it, and how."""
        ways: dict[str, list[tuple[str, Chain]]] = {}
        # Which rows a table of labels has says nothing that the other tables do not.
        own = [self._timing.examples] * (not self._timing.is_label_table)
        for table in [*sorted(self._timing.dated), *own]:
            for chain in self.chains(table, FAR_HOPS):
                if chain and self.kind(table, chain) in ("entity", "category"):
                    ways.setdefault(self.end(table, chain), []).append((table, chain))
        return ways

    def _neighbours(self, start: str, variable: int) -> Iterator[tuple[str, Literals, int]]:
        """Steps to many things: a link, or a row that links two things of the same type."""
        row, other = next(self._fresh), next(self._fresh)
        for hop in self._many.get(start, ()):
            yield self.end(start, (hop,)), self.walk((hop,), variable, other), other
        for table, hops in self.hops.items():
            ends = [(hop,) for hop in hops if self.kind(table, (hop,)) == "entity"]
            ends = [end for end in ends if self.end(table, end) == start]
            for mine, theirs in permutations(ends if table != self._timing.examples else (), 2):
                yield start, self.walk(mine, row, variable) + self.walk(theirs, row, other), other

    def _note(self, key: str, types: tuple[str, ...], is_column: bool) -> None:
        store, kinds = whole_store(self._data), [self._data.domains[name].kind for name in types]
        # That no two rows of a table share a parent is chance.
        for place in range(1 if is_column else len(types)):
            hop = Hop(key, place, len(types) - 1 - place)
            if kinds[place] != "entity":
                continue
            if store.determines(key, (place,)):
                self.hops.setdefault(types[place], []).append(hop)
            elif kinds == ["entity", "entity"] and not store.determines(key, (hop.target,)):
                self._many.setdefault(types[place], []).append(hop)


def _compact(source: Source) -> Source:
    used = dict.fromkeys(v for goal in source.goals for v in variables(goal) if v > VALUE)
    numbers = dict(zip(used, count(VALUE + 1)))
    goals = tuple(renamed(goal, numbers) for goal in source.goals)
    return source._replace(goals=goals, via=source.via and numbers[source.via])
