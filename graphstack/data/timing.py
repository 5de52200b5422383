"""When each example of a timed dataset is asked, and what it may see then.

Every dated row is an entity, so only entities have times. An example at the time t sees:

- itself, and each entity whose `known` is strictly less than t;
- a fact, if it sees all the fact's entities and all the fact's times are strictly less than t;
- the label of another example, if that one's `complete` is at most t.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data.schema import Rows, Table
from graphstack.data.times import Seconds
from graphstack.errors import InputError

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

AT = "at"  # the column of an X that holds each example's time
ALWAYS, NEVER = -np.inf, np.inf
TICK = 1e-6  # times are whole microseconds


@dataclass(frozen=True, eq=False)
class Timing:
    """The times of a dataset's entities, in seconds since 1970 and by each entity's code.

    An example is an entity of the type `examples`: an event, or a row of a table of labels. Such a
    row may exist only because of what followed its time, so others see it once it is complete.
    """

    examples: str
    horizon: float
    at: Seconds  # NEVER for an entity that is only mentioned, and so is no example
    dated: Mapping[str, Seconds]  # by type; NEVER for a row that lacks its date
    is_label_table: bool = False
    # The types that an example is about, if its id is made of their ids and its time.
    subjects: tuple[str, ...] = ()
    # For each type whose rows have their own date, the predicate that holds it, as "name/arity".
    dated_by: Mapping[str, str] = field(default_factory=dict)
    # If rows are dated by the start of a day ("D"), month or year, examples must be asked at one.
    grain: str = ""
    # An entity is active for this long after a row: of this table and link, or else of any table.
    active: float | None = None
    activity: tuple[str, str | None] | None = None
    wanted: NDArray[np.int32] | None = None  # the examples that a user asked for with a date

    def asked(self, rows: Rows) -> Seconds:
        """The time of each of these examples."""
        return self.at[rows[:, 1]]

    def complete(self, rows: Rows) -> Seconds:
        """From when each of these examples' labels is history."""
        return whole_ticks(self.asked(rows) + self.horizon)

    def known(self, type_name: str) -> Seconds | None:
        """After when each entity of a type is visible; None if all always are."""
        if type_name != self.examples:
            return self.dated.get(type_name)
        return whole_ticks(self.at + self.horizon - TICK) if self.is_label_table else self.at

    def to_json(self) -> dict[str, Any]:
        """All but the times themselves."""
        return {
            "examples": self.examples,
            "horizon": self.horizon,
            "is_label_table": self.is_label_table,
            "subjects": list(self.subjects),
            "dated_by": dict(self.dated_by),
            "grain": self.grain,
            "active": self.active,
            "activity": self.activity and list(self.activity),
        }

    @classmethod
    def from_json(cls, stated: Mapping[str, Any], times: Mapping[str, Seconds]) -> "Timing":
        """`times` has those of the examples and of each dated type."""
        tuples = {name: tuple(each) for name, each in stated.items() if isinstance(each, list)}
        dated = {name: each for name, each in times.items() if name != stated["examples"]}
        return cls(**{**stated, **tuples}, at=times[stated["examples"]], dated=dated)


def refuse_timed(data: "Dataset", what: str) -> None:
    """For whatever shows all facts or labels to all examples."""
    if data.timing is not None:
        raise InputError(
            f"Each example of {data.name} has a time, and {what} would see past it. Do without, or "
            "load the data with --as-of in place of --at."
        )


def whole_ticks(seconds: Seconds) -> Seconds:
    """So that two ways to one moment give one float."""
    return np.round(seconds * 1e6) / 1e6


def facts_known(data: "Dataset", table: Table) -> Seconds:
    """After when each fact is visible to an example that is not one of its entities."""
    known = np.full(len(table.rows), ALWAYS)
    for place, name in enumerate(table.predicate.types, start=1):
        if (times := _times_of(data, name)) is not None:
            np.maximum(known, times[table.rows[:, place]], out=known)
    return known


def _times_of(data: "Dataset", type_name: str) -> Seconds | None:
    if data.timing is None:
        return None
    domain = data.domains[type_name]
    return domain.numbers if domain.is_time else data.timing.known(type_name)


def as_examples_see_it(data: "Dataset") -> "Dataset":
    """For judging one predicate at a time: each example has only the links that it sees.

    Times are left out, since each is hidden until it has passed.
    """
    if (timing := data.timing) is None:
        return data
    tables = {}
    for key, table in data.tables.items():
        types, rows = table.predicate.types, table.rows
        if any(data.domains[name].is_time for name in types):
            rows = rows[:0]
        elif timing.examples in types:
            own = 1 + types.index(timing.examples)
            for place, name in enumerate(types, start=1):
                if place != own and (known := timing.known(name)) is not None:
                    rows = rows[known[rows[:, place]] < timing.at[rows[:, own]]]
        tables[key] = replace(table, rows=rows)
    return replace(data, tables=tables)
