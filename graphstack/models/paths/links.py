"""A dataset as links between numbered nodes, each with a time if its source gives one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data import Dataset, Predicate, Rows
from graphstack.data.dataset import checked_dataset
from graphstack.data.dates import DateColumn, date_columns, dated_rows
from graphstack.data.hidden import WAYS_OUT, refuse_unknown
from graphstack.data.origins import origins_of
from graphstack.data.samples import refuse_missing_rows
from graphstack.data.schema import SPLITS
from graphstack.data.screen import restored
from graphstack.data.targets import match_name
from graphstack.data.text import as_text
from graphstack.errors import InputError, listing, unknown

Longs = NDArray[np.int64]
Floats = NDArray[np.float64]

TRUE = ""  # the type of the one node that every flag points at
HELD_OUT = "held_out"  # in a dataset's `about`: {part: {relation: [heads, tails]}}
_DATING = ("event", "plain", "start", "cutoff")


@dataclass(frozen=True, eq=False)
class Links:
    """`triples` has a row of head, relation and tail for each distinct link, by relation.

    Entities and the values of categories are nodes, numbered type after type. A link's time is
    the day on which it was first stated: -inf if its relation has no dates, NaN if it lacks one.
    `held_out` has the triples that the source keeps apart, which are no links.
    """

    data: Dataset
    relations: tuple[Predicate, ...]
    spans: dict[str, range]
    triples: Longs
    times: Floats
    dated_by: dict[int, str]  # the column that dates each relation, if it has its own
    held_out: dict[str, Longs]

    @property
    def node_count(self) -> int:
        """The last two have no links, and stand for a head and a tail that the data lacks."""
        return self.spans[TRUE].stop + 2

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {each.name: number for number, each in enumerate(self.relations)}

    def only(self, chosen: NDArray[np.bool_]) -> "Links":
        return replace(self, triples=self.triples[chosen], times=self.times[chosen])

    def ends(self, step: int) -> tuple[str, str]:
        """The types that a step leads from and to. Step 2r follows relation r, and 2r + 1 back."""
        first, second = self.relations[step // 2].types
        return (second, first) if step % 2 else (first, second)

    def keys(self, triples: Longs) -> Longs:
        return (triples[:, 1] * self.node_count + triples[:, 0]) * self.node_count + triples[:, 2]

    def relation(self, wanted: str) -> int:
        """By its name here, or in the source."""
        found = self.named(wanted)
        if len(found) > 1:
            names = listing(self.relations[each].name for each in found)
            raise InputError(f"{wanted} joins several kinds of node. Name one of: {names}.")
        return found[0]

    def named(self, wanted: str) -> list[int]:
        """A relationship type is one relation for each pair of labels that it joins."""
        if (name := match_name(str(wanted), self.numbers)) is not None:
            return [self.numbers[name]]
        owners = {each: self._owners[each] for each in self.linking()}
        if (owner := match_name(str(wanted), filter(None, owners.values()))) is None:
            raise unknown("relation", str(wanted), [self.relations[each].name for each in owners])
        return [each for each in owners if owners[each] == owner]

    def linking(self) -> list[int]:
        """The relations that are links in the source, and not properties."""
        kinds = [[self.kind(name) for name in each.types] for each in self.relations]
        return [r for r, own in enumerate(kinds) if own == ["entity"] * 2 or self._owners[r]]

    def kind(self, type_name: str) -> str:
        return "flag" if type_name == TRUE else self.data.domains[type_name].kind

    @cached_property
    def _owners(self) -> list[str]:
        origins = origins_of(self.data)
        found = [origins.get(each.key) for each in self.relations]
        return [each.owner if each and each.kind == "relationship" else "" for each in found]

    def nodes(self, type_name: str, ids: Iterable[Any]) -> Longs:
        """The node of each id, or -1."""
        if type_name == TRUE:
            return np.array([self.spans[TRUE].start for _ in ids], np.int64)
        places, distinct = pd.factorize(np.asarray(ids, object), use_na_sentinel=False)
        texts = [each if isinstance(each, str) else as_text(each) for each in distinct]
        codes = self.data.domains[type_name].encode(texts).astype(np.int64)
        return np.where(codes < 0, -1, codes + self.spans[type_name].start)[places]

    def type_of(self, node: int) -> str:
        return next(name for name, span in self.spans.items() if span.start <= node < span.stop)

    def id_of(self, node: int) -> str:
        name = self.type_of(node)
        if name == TRUE:
            return "true"
        return str(self.data.domains[name].values[node - self.spans[name].start])


def links_of(data: Dataset, wanted: Sequence[str] = ()) -> Links:
    """A table of rows that point at two others is a relation too, if it is `wanted` as one."""
    checked_dataset(data)
    if data.timing is not None or len(data.worlds) > 1:
        has = "separate worlds of facts" if data.timing is None else "examples with a time each"
        raise InputError(
            f"Paths need one graph, and {data.name} has {has}. Read its links alone, with no "
            "--at or --horizon; dated links are split by time anyway."
        )
    refuse_unknown(data, f"which paths would take as false. {WAYS_OUT}")
    refuse_missing_rows(data, "path ranking")
    whole = restored(data, data._aside)
    usable = {mode.key for mode in data.modes}
    found: dict[Predicate, Any] = {
        t.predicate: t.rows[:, 1:] for key, t in data.tables.items() if key in usable
    }
    tested = {}
    for labels in data.declared.values():
        if labels.target.kind == "binary" and len(labels.target.types) == 2:
            predicate, is_true = (
                Predicate(labels.target.name, labels.target.types),
                labels.values > 0,
            )
            is_test = labels.splits == SPLITS.index("test")
            found[predicate] = labels.rows[is_true & ~is_test, 1:]
            tested[predicate] = labels.rows[is_true & is_test, 1:]
    rows = _row_tables(whole, found, wanted)
    found |= {
        predicate: ends[:, 1:] for predicate, (_, ends) in rows.items() if predicate not in found
    }
    # The rows of a link table would be a second copy of each link.
    hidden = {owner for owner, _ in rows.values()}
    kinds = {n: each.kind for n, each in data.domains.items() if each.kind != "number"}
    spans: dict[str, range] = {}
    count = 0
    for name in [*sorted(kinds.keys() - hidden), TRUE]:
        spans[name] = range(count, count := count + (len(data.domains[name]) if name else 1))
    relations: list[Predicate] = []
    parts, times, dated_by, tests = [], [], {}, []
    born = _births(whole, spans, count)
    for predicate, codes in sorted(found.items(), key=lambda item: item[0]):
        types = (*predicate.types, TRUE)[: max(2, len(predicate.types))]
        if (
            len(types) != 2
            or not set(types) <= spans.keys()
            or "entity" not in map(kinds.get, types)
        ):
            continue
        if any(each.name == predicate.name for each in relations):
            continue
        number = len(relations)
        relations.append(Predicate(predicate.name, types))
        parts.append(triples := _triples(codes, number, types, spans))
        tests.append(_triples(tested.get(predicate, codes[:0]), number, types, spans))
        if dates := _dates(whole, predicate, rows.get(predicate)):
            dated_by[number], ends, days = dates
            dated = _triples(ends, number, types, spans)
            first = pd.Series(days).groupby(dated[:, 0] * count + dated[:, 2]).min()
            times.append(first.reindex(triples[:, 0] * count + triples[:, 2]).to_numpy())
        else:
            times.append(born[triples[:, ::2]].max(axis=1))
    if not relations:
        raise InputError(f"{data.name} has no links, so there are none to learn from.")
    every, when = np.concatenate(parts), np.concatenate(times)
    links = Links(data, tuple(relations), spans, every, when, dated_by, {})
    distinct = np.unique(links.keys(every), return_index=True)[1]
    held = {part: _listed(links, each) for part, each in data.about.get(HELD_OUT, {}).items()}
    held |= {"test": np.concatenate(tests)} if any(map(len, tests)) else {}
    return replace(links, triples=every[distinct], times=when[distinct], held_out=held)


def _triples(codes: Rows, relation: int, types: Sequence[str], spans: dict[str, range]) -> Longs:
    triples = np.full((len(codes), 3), (spans[types[0]].start, relation, spans[types[1]].start))
    triples[:, 0 : 2 * codes.shape[1] : 2] += codes
    return triples


def _listed(links: Links, listed: dict[str, list[list[str]]]) -> Longs:
    """The relation is -1 where the links have none of that name."""
    parts = [np.empty((0, 3), np.int64)]
    for name, ends in listed.items():
        if name not in links.numbers and f"{name}/2" in links.data.about.get("origins", {}):
            continue  # it was excluded
        relation = links.numbers.get(name, -1)
        heads, tails = map(links.nodes, links.relations[relation].types, ends)
        parts.append(np.column_stack([heads, np.full(len(heads), relation), tails]))
    return np.unique(np.concatenate(parts), axis=0)


def _row_tables(
    data: Dataset, found: dict[Predicate, Any], wanted: Sequence[str]
) -> dict[Predicate, tuple[str, Longs]]:
    """For each link whose rows are entities: their type, and each row with its two ends."""
    pointing: dict[str, list[Any]] = {}
    for key, origin in origins_of(data).items():
        if origin.kind == "link" and key in data.tables:
            pointing.setdefault(data.tables[key].predicate.types[0], []).append((origin, key))
    made, known = {}, {each.key: each for each in found}
    for owner, columns in pointing.items():
        link = next((known[k] for origin, _ in columns for k in origin.needs if k in known), None)
        tables = [data.tables[key] for _, key in columns]
        if link is None and len(tables) == 2 and any(match_name(w, [owner]) for w in wanted):
            link = Predicate(owner, tuple(each.predicate.types[1] for each in tables))
        if link is None or len(link.types) != 2 or owner in link.types:
            continue
        frames = {t.predicate: pd.DataFrame(t.rows[:, 1:]) for t in tables}
        ways = [
            frames[one].merge(frames[other], on=0).to_numpy()
            for one in frames
            for other in frames
            if one != other and (one.types[1], other.types[1]) == link.types
        ]
        if ways:
            made[link] = owner, max(ways, key=lambda way: _agreement(way[:, 1:], found.get(link)))
    return made


def _agreement(pairs: Longs, stated: Rows | None) -> int:
    """Two columns that point at one table can be taken either way round."""
    if stated is None:
        return 0
    return int(np.isin(pairs @ (1 << 32, 1), stated @ np.array((1 << 32, 1))).sum())


def _dating(data: Dataset, types: tuple[str, ...]) -> list[DateColumn]:
    return [c for c in date_columns(data) if c.types == types and c.role in _DATING and c.predicate]


def _dates(
    data: Dataset, link: Predicate, rows: tuple[str, Longs] | None
) -> tuple[str, Any, Floats] | None:
    """The column that dates a relation, the pairs that it dates, and their days."""
    origins, about = origins_of(data), link.types if rows is None else (rows[0],)
    found = [(c.column, c.key, *dated_rows(data, c)) for c in _dating(data, about)]
    for name, key, dated, days in [*found, *_years(data, about)]:
        if rows is not None:
            by_row = np.full(len(data.domains[rows[0]]), np.nan)
            by_row[dated[:, 1]] = days
            return name, rows[1][:, 1:], by_row[rows[1][:, 0]]
        if len(link.types) == 2 and key in origins and link.key in origins[key].needs:
            return name, dated[:, 1:], days
    return None


def _years(data: Dataset, about: tuple[str, ...]) -> Iterator[tuple[str, str, Rows, Floats]]:
    """To the readers `since: 2015` is a number, but it dates a link."""
    for key, origin in origins_of(data).items():
        table = data.tables.get(key)
        if origin.column.casefold() == "since" and table and table.predicate.types[:-1] == about:
            domain = data.domains[table.predicate.types[-1]]
            if domain.kind == "number" and np.isin(domain.numbers, range(1000, 2200)).all():
                years = (domain.numbers[table.rows[:, -1]] - 1970).astype(int).astype("M8[Y]")
                days = years.astype("M8[D]").astype(np.float64)
                yield f"{origin.owner}.{origin.column}", key, table.rows[:, :-1], days


def _births(data: Dataset, spans: dict[str, range], count: int) -> Floats:
    """When each node came to be. No link of it can be older."""
    born = np.full(count, -np.inf)
    for name, span in spans.items():
        for column in _dating(data, (name,))[:1]:
            if not column.own_row:
                rows, days = dated_rows(data, column)
                born[span.start + rows[:, 1]] = days
    return born
