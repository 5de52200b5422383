"""The type of each argument and the kind of each type: from modes, else from the constants."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from graphstack.data import Mode
from graphstack.data.schema import Kind
from graphstack.data.text import is_number
from graphstack.errors import InputError, unknown
from graphstack.formats.facts.modes import Declaration
from graphstack.formats.facts.task import Schema, Task
from graphstack.logic.facts import Columns, Key
from graphstack.logic.tokens import amount

Place = tuple[Key, int]  # one argument of one predicate
KINDS = ("entity", "category", "number")
_FEWEST_PARTS = 20


class Typing:
    """Works out the types of a task's arguments, given those that are `known`."""

    def __init__(self, task: Task, known: Mapping[Place, str]) -> None:
        self._parts: dict[Key, list[Columns]] = defaultdict(list)
        for each in task.examples:
            self._parts[each.key].append(each.columns)
        self._targets = list(self._parts)
        for key, columns in chain.from_iterable(map(dict.items, task.worlds.values())):
            self._parts[key].append(columns)
        self.names = dict(known)
        self._infer_the_rest()

    def schema(
        self,
        entities: Collection[str],
        joined: Collection[str] = (),
        modes: list[Mode] | None = None,
        overrides: Mapping[str, Kind] | None = None,
    ) -> Schema:
        """The targets' types are entities too. A value type that is `joined` on is no number."""
        places: dict[str, list[Place]] = defaultdict(list)
        for place, name in self.names.items():
            places[name].append(place)
        of_targets = {self.names[key, i] for key in self._targets for i in range(key[1])}
        kinds: dict[str, Kind] = {}
        for name, where in places.items():
            if name in entities or name in of_targets:
                kinds[name] = "entity"
            else:
                kinds[name] = (
                    "number" if name not in joined and self._numeric(where) else "category"
                )
        for name, kind in (overrides or {}).items():
            self._check_override(name, kind, places, of_targets)
            kinds[name] = kind
        keys = {*self._parts, *(key for key, _ in self.names)}
        types = {key: tuple(self.names[key, i] for i in range(key[1])) for key in keys}
        return Schema(types, kinds, modes)

    def subjects(self) -> set[str]:
        """The types that facts are about, where there are no modes: first arguments, and parts."""
        parts = {self.names[key, 1] for key in self._parts if key[1] == 2 and self._are_parts(key)}
        return parts | {
            self.names[key, 0]
            for key, parts in self._parts.items()
            # samelevel(x, x) stands in for equality, and says nothing about a level.
            if key[1] and not (key[1] == 2 and all(part[0] == part[1] for part in parts))
        }

    def _are_parts(self, key: Key) -> bool:
        """Second arguments that hardly ever repeat, several to an owner, are counted, not named."""
        owners, items = (list(self._constants((key, i))) for i in (0, 1))
        distinct = len(set(items))
        are_many = distinct >= max(_FEWEST_PARTS, 0.9 * len(items), 1.2 * len(set(owners)))
        return are_many and not self._numeric([(key, 1)])

    def _constants(self, place: Place) -> Iterable[str]:
        return chain.from_iterable(part[place[1]] for part in self._parts.get(place[0], ()))

    def _numeric(self, places: list[Place]) -> bool:
        first = next(chain.from_iterable(map(self._constants, places)), "")
        return is_number(first) and all(
            all(map(is_number, set(self._constants(place)))) for place in places
        )

    def _check_override(
        self, name: str, kind: str, places: Mapping[str, list[Place]], of_targets: set[str]
    ) -> None:
        if name not in places:
            raise unknown("type", name, places)
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        if name in of_targets and kind != "entity":
            raise InputError(f"{name} is an argument of the target, so it must be an entity.")
        if kind == "number":
            for text in set(chain.from_iterable(map(self._constants, places[name]))):
                if not math.isfinite(amount(text)):
                    raise InputError(f"{name} cannot be a number: it has the value {text!r}.")

    def _infer_the_rest(self) -> None:
        """An argument with no type joins the type that it shares most of its constants with."""
        places = [(key, i) for key in self._parts for i in range(key[1])]
        untyped = {p: set(self._constants(p)) for p in places if p not in self.names}
        if not untyped:
            return
        members: dict[str, set[str]] = defaultdict(set)
        for place, name in self.names.items():
            members[name].update(self._constants(place))
        owners: dict[str, list[str]] = defaultdict(list)
        for name, constants in members.items():
            for constant in constants:
                owners[constant].append(name)
        for place in sorted(untyped, key=lambda p: (p[1] > 0, -len(untyped[p]), p)):
            name = self._closest(place, untyped[place], members, owners) or _fresh(place, members)
            self.names[place] = name
            for constant in untyped[place] - members[name]:
                owners[constant].append(name)
            members[name] |= untyped[place]

    def _closest(
        self,
        place: Place,
        constants: set[str],
        members: Mapping[str, set[str]],
        owners: Mapping[str, list[str]],
    ) -> str | None:
        numeric = place[1] > 0 and all(map(is_number, constants))
        if numeric and self._is_attribute(place):
            return None  # An age of 35 is not the person whose id is 35.
        shared = Counter(chain.from_iterable(owners.get(each, ()) for each in constants))
        if not shared:
            return None
        name = min(shared, key=lambda each: (-shared[each], len(members[each]), each))
        return name if 2 * shared[name] >= min(len(constants), len(members[name])) else None

    def _is_attribute(self, place: Place) -> bool:
        """Whether the arguments before this one determine it."""
        key, index = place
        return key not in self._targets and all(
            len(set(zip(*part[: index + 1], strict=True)))
            == len(set(zip(*part[:index], strict=True)))
            for part in self._parts[key]
        )


def schema_from_modes(
    task: Task,
    declarations: list[Declaration],
    usable: Collection[Key],
    overrides: Mapping[str, Kind] | None,
    earlier: Mapping[str, Sequence[str]] = {},
) -> Schema:
    """A type is an entity if some mode takes it as `+` and none as `#`.

    Only the modes of `usable` predicates are learned from; the others still give types. Where no
    mode does, a predicate has its `earlier` types, which are given by "name/arity".
    """
    targets = {each.key for each in task.examples}
    stated = {key for facts in task.worlds.values() for key in facts}
    live = [each for each in declarations if each.key in stated or each.key in targets]
    known = {
        (key, index): name
        for key in stated
        for index, name in enumerate(earlier.get(f"{key[0]}/{key[1]}", ()))
    }
    typing = Typing(task, known | declared_types(declarations, live))
    if not any(each.key in stated for each in live):
        return typing.schema(typing.subjects(), overrides=overrides)
    marks = defaultdict(set)
    for each in live:
        for index, mark in enumerate(each.marks):
            marks[mark[0]].add(typing.names[each.key, index])
    marked = set().union(*marks.values())
    entities = (marks["+"] - marks["#"] - marks["@"]) | (typing.subjects() - marked)
    modes = [Mode(each.name, each.marks) for each in declarations if each.key in usable]
    return typing.schema(entities, marks["+"], modes, overrides)


def declared_types(declarations: list[Declaration], live: list[Declaration]) -> dict[Place, str]:
    """Names that the modes give to one argument are one type, under the name seen first."""
    renamed: dict[str, str] = {}

    def current(name: str) -> str:
        while name in renamed:
            name = renamed[name]
        return name

    names: dict[Place, str] = {}
    for each in live:
        for index, name in enumerate(each.types):
            if name is not None:
                first = current(names.setdefault((each.key, index), name))
                if first != current(name):
                    renamed[current(name)] = first
    have_facts = {each.key for each in live}
    for each in declarations:
        for index, name in enumerate(each.types):
            if each.key not in have_facts:
                names.setdefault((each.key, index), name or f"{each.name}_{index + 1}")
    return {place: current(name) for place, name in names.items()}


def _fresh(place: Place, taken: Collection[str]) -> str:
    (predicate, _), index = place
    name = f"{predicate}_{index + 1}"
    while name in taken:
        name += "_"
    return name
