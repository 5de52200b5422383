"""States as the learner sees them, and many of them as one Dataset."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset, Predicate, Rows
from graphstack.data.builder import DatasetBuilder
from graphstack.data.schema import Kind
from graphstack.decisions.domains import Atom

STATE = "state"  # the type of a state, which is the first argument of every example
ROLL = "has_"
NAME = "_name"  # after a type, as in thing_name(high, "high")


class State(NamedTuple):
    """Facts, whose arguments are all text, and the actions that are legal."""

    facts: frozenset[Atom]
    actions: tuple[Atom, ...]


@dataclass(frozen=True)
class Schema:
    """The types of the arguments of each predicate and action. A type not in `kinds` is of objects.

    `has_block(a)` says that the state has the block a. In a Dataset such a fact, and one that is
    about no object, gets the state as a first argument, so that rules can reach it. Of a log,
    `values` has those of each category that has few, and `always` the values that no state lacked.
    `constants` has the objects that every state has, whether or not its facts mention them.
    """

    predicates: Mapping[str, tuple[str, ...]]
    actions: Mapping[str, tuple[str, ...]]
    kinds: Mapping[str, Kind]
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    always: tuple[str, ...] = ()
    constants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def is_of_state(self, name: str) -> bool:
        return self.is_roll(name) or all(each in self.kinds for each in self.predicates[name])

    def is_value(self, name: str) -> bool:
        """Whether the predicate gives the state a number or a category."""
        return [each in self.kinds for each in self.predicates[name]] == [True]

    def is_roll(self, name: str) -> bool:
        return [name] == [ROLL + each for each in self.predicates[name]]

    def predicate(self, name: str) -> Predicate:
        return Predicate(name, (STATE,) * self.is_of_state(name) + self.predicates[name])

    def head(self, action: str) -> tuple[str, ...]:
        return (STATE, *self.actions[action])


def builder_of(
    schema: Schema,
    states: Sequence[Iterable[Atom]],
    wanted: Collection[str] | None = None,
    name: str = "states",
) -> DatasetBuilder:
    """State 3 has the id "3", and its own copy of each object, such as "3 a"."""
    builder, found = DatasetBuilder(name), defaultdict(list)
    for number, facts in enumerate(states):
        for fact in facts:
            found[fact[0]].append((f"{number} ", fact))
    for type_name, kind in schema.kinds.items():
        builder.declare_type(type_name, kind)
    builder.add_entities(STATE, [str(number) for number in range(len(states))])
    for each in schema.predicates if wanted is None else wanted:
        columns = [[tag[:-1] for tag, _ in found[each]]] * schema.is_of_state(each)
        for place, type_name in enumerate(schema.predicates[each], start=1):
            if type_name in schema.kinds:
                columns.append([fact[place] for _, fact in found[each]])
            else:
                columns.append([tag + fact[place] for tag, fact in found[each]])
        builder.add_facts(schema.predicate(each), columns)
    return builder


class Choices:
    """Every legal action of some states, in one row each. `starts` has each state's first row."""

    def __init__(
        self,
        schema: Schema,
        states: Sequence[State],
        facts: Sequence[Iterable[Atom]],
        wanted: Collection[str] | None = None,
    ) -> None:
        self.schema, self._builder = schema, builder_of(schema, facts, wanted)
        self.starts = np.cumsum([0, *(len(state.actions) for state in states)])
        places, ids = defaultdict(list), defaultdict(list)
        for number, (start, state) in enumerate(zip(self.starts.tolist(), states, strict=False)):
            for place, (name, *arguments) in enumerate(state.actions, start=start):
                places[name].append(place)
                ids[name].append((str(number), *[f"{number} {each}" for each in arguments]))
        self.places = {name: np.array(each) for name, each in places.items()}
        self.ids = {name: list(zip(*each, strict=True)) for name, each in ids.items()}

    def dataset(self, *, to_learn: bool = False) -> Dataset:
        """`to_learn`, it has a target for each action, whose labels are only placeholders."""
        for name, columns in self.ids.items():
            head = self.schema.head(name)
            for type_name, column in zip(head, columns, strict=True):
                self._builder.add_entities(type_name, column)
            if to_learn:
                target = Predicate(target_of(name), head)
                self._builder.add_labels(target, "number", columns, np.zeros(len(columns[0])))
        return self._builder.build(modes=None if to_learn else ())

    def rows(self, data: Dataset, action: str) -> Rows:
        columns = zip(self.schema.head(action), self.ids[action], strict=True)
        codes = [data.domains[type_name].encode(ids) for type_name, ids in columns]
        return np.column_stack([np.zeros_like(codes[0]), *codes])


def for_action(data: Dataset, schema: Schema, action: str) -> Dataset:
    """The data that an action's trees learn from.

    Their rules lead out from its arguments. Only an action with none may look at all the objects,
    since counts of those fit the luck of small problems, and mislead in large ones.
    """
    modes = [m for m in data.modes if not (schema.actions[action] and schema.is_roll(m.name))]
    return data._sharing_facts(target_name=target_of(action), modes=tuple(modes))


def target_of(action: str) -> str:
    """An action may have the name of a predicate, which a target may not."""
    return f"do {action}"
