"""Which predicates hold dates, and what each says of its row. Readers note it in `about`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data.schema import Rows
from graphstack.data.times import SECONDS_A_DAY

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

NOW = "now"  # as `as_of`: every row came before the labels, so none is hidden

_LAST_UNIX_SECOND = 1e10  # greater numbers count milliseconds

Days = NDArray[np.float64]  # since 1970

# "cutoff" is when a prediction is asked for, and "event" when something happened. "start" and
# "birth" begin a life that goes on, as a customer's `joined` does. "plain" dates its row in a way
# that its name does not show, and "other" is a further date inside a row.
Role = Literal["cutoff", "event", "plain", "start", "birth", "other"]


class DateColumn(NamedTuple):
    """A column or property that holds dates."""

    column: str  # as the user knows it: orders.placed_at
    predicate: str | None  # None if its dates could not be read
    types: tuple[str, ...]  # the predicate's arguments before the date
    role: Role
    own_row: bool = False  # it dates a row about those entities, and not an entity itself
    beside: tuple[str, ...] = ()  # the row's other values, as predicates or targets
    unit: Literal["time", "days", "ages", "unix"] = "days"
    zero: float = 0.0  # the day from which ages count back

    @property
    def key(self) -> str:
        return f"{self.predicate}/{len(self.types) + 1}"


def with_dates(data: "Dataset", columns: Iterable[DateColumn], as_of: str | None) -> "Dataset":
    """`data` with these noted, as JSON holds them."""
    dates = [
        {**each._asdict(), "types": list(each.types), "beside": list(each.beside)}
        for each in columns
    ]
    if not dates:
        return data
    return with_times(data._sharing_facts(about={**data.about, "dates": dates, "as_of": as_of}))


def with_times(data: "Dataset") -> "Dataset":
    """`data` with the types of its noted times marked so. Stores and fact files hold seconds."""
    keys = [each.key for each in date_columns(data) if each.unit == "time"]
    names = [data.tables[key].predicate.types[-1] for key in keys if key in data.tables]
    times = {
        name: replace(data.domains[name], is_time=True)
        for name in names
        if data.domains[name].kind == "number" and not data.domains[name].is_time
    }
    return data._sharing_facts(domains={**data.domains, **times}) if times else data


def is_cutoff(as_of: str | None) -> bool:
    return as_of not in (None, NOW)


def all_came_first(data: "Dataset") -> "Dataset":
    """`data` as of now, unless it has a cutoff already."""
    return with_dates(data, date_columns(data), data.about.get("as_of") or NOW)


def date_columns(data: "Dataset") -> list[DateColumn]:
    columns = [DateColumn(**each) for each in data.about.get("dates", ())]
    return [each._replace(types=tuple(each.types), beside=tuple(each.beside)) for each in columns]


def dated_rows(data: "Dataset", column: DateColumn) -> tuple[Rows, Days]:
    """The column's facts without their dates, and the dates; none if it is no longer a fact."""
    table = data.tables.get(column.key)
    if table is None or column.predicate is None:
        return np.empty((0, 1 + len(column.types)), np.int32), np.empty(0)
    days = data.domains[table.predicate.types[-1]].numbers
    if column.unit == "ages":
        days = column.zero - days
    elif column.unit == "unix":
        days = days / np.where(days > _LAST_UNIX_SECOND, 86_400_000, 86_400)
    elif column.unit == "time":
        days = days / SECONDS_A_DAY
    return table.rows[:, :-1], days[table.rows[:, -1]]
