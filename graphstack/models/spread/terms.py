"""What a sum can weigh: each value of a category, and each number, that single entities have."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.data import Dataset, Predicate, Rows
from graphstack.data.rows import find_rows, row_keys
from graphstack.logic.rules import Literal
from graphstack.models.linear import Floats
from graphstack.templates.links import links_of

MAX_TERMS = 5000
OUTLYING = 3.0  # standard deviations


class Term(NamedTuple):
    """The facts of `predicate` whose categories are `values`. Its entity is at the place `owner`.

    Each fact counts as 1 or, if the term is about the place `number`, as that number less `centre`.
    The number is first kept between `low` and `high`. `usual` is the mean total of an entity.
    """

    predicate: Predicate
    owner: int
    number: int | None
    categories: tuple[int, ...]
    values: tuple[str, ...]
    usual: float = 0.0
    low: float = 0.0
    centre: float = 0.0
    high: float = 0.0

    @property
    def type(self) -> str:
        return self.predicate.types[self.owner]

    @property
    def unit(self) -> float:
        """A difference that counts as much as having a value does."""
        return 1.0 if self.number is None else (self.high - self.low) / 2

    def fits(self, kinds: Mapping[str, str]) -> bool:
        """Whether each place has the kind that the term takes it for."""
        found = {place: kinds.get(name) for place, name in enumerate(self.predicate.types)}
        wanted = [(self.owner, "entity"), *((place, "category") for place in self.categories)]
        wanted += [] if self.number is None else [(self.number, "number")]
        return len(self.values) == len(self.categories) and set(wanted) <= found.items()

    def literal(self, entity: int) -> Literal:
        given = {self.owner: entity, **dict(zip(self.categories, self.values, strict=True))}
        places = range(len(self.predicate.types))
        return Literal(self.predicate.name, tuple(given.get(i, 2 + i) for i in places))  # type: ignore[misc]


def terms_of(data: Dataset, types: Sequence[str]) -> list[Term]:
    """The terms about entities of these types; if they are too many, those that most have."""
    usable = {mode.key for mode in data.modes}
    found: list[tuple[int, Term]] = []
    for key in sorted(usable & data.tables.keys()):
        table = data.tables[key]
        owners = [name for name in table.predicate.types if data.domains[name].kind == "entity"]
        if len(owners) == 1 and owners[0] in types and len(table.rows) and not table.example_only:
            found += _counted_terms(data, table.predicate, table.predicate.types.index(owners[0]))
    kept = np.argsort([-count for count, _ in found], kind="stable")[:MAX_TERMS]
    return [found[place][1] for place in np.sort(kept)]


def _counted_terms(data: Dataset, predicate: Predicate, owner: int) -> Iterator[tuple[int, Term]]:
    rows, domains = data.tables[predicate.key].rows, [data.domains[t] for t in predicate.types]
    categories = tuple(i for i, each in enumerate(domains) if each.kind == "category")
    _, first, group, counts = np.unique(
        row_keys(_values(rows, categories)), True, return_inverse=True, return_counts=True
    )
    size = len(data.entities[predicate.types[owner]])
    common = np.argsort(-counts, kind="stable")[: min(MAX_TERMS, (counts > 1).sum())]
    shapes = {
        at: Term(predicate, owner, None, categories, values)
        for at in common
        for values in [tuple(domains[i].values[rows[first[at], i + 1]] for i in categories)]
    }
    for at, term in shapes.items():
        if counts[at] != size:
            yield counts[at], term._replace(usual=float(counts[at] / size))
    # A date is left out, since later examples have only later ones.
    for place in (
        i for i, each in enumerate(domains) if each.kind == "number" and not each.is_time
    ):
        numbers = domains[place].numbers[rows[:, place + 1]]
        mean = np.bincount(group, numbers) / counts
        reach = OUTLYING * np.sqrt(np.bincount(group, (numbers - mean[group]) ** 2) / counts)
        numbers = numbers.clip((mean - reach)[group], (mean + reach)[group])
        low, high = np.full(len(counts), np.inf), np.full(len(counts), -np.inf)
        np.minimum.at(low, group, numbers)
        np.maximum.at(high, group, numbers)
        limits = np.column_stack([low, np.bincount(group, numbers) / counts, high])
        for at, term in shapes.items():
            if 0 < high[at] - low[at] < np.inf:
                yield counts[at], Term(*term._replace(number=place)[:6], *limits[at].tolist())


def families(terms: Sequence[Term]) -> list[list[int]]:
    """The places of the terms that differ only in their values."""
    found: dict[object, list[int]] = {}
    for place, term in enumerate(terms):
        found.setdefault((term.predicate, term.number), []).append(place)
    return list(found.values())


def facts_of(data: Dataset, terms: Sequence[Term]) -> tuple[Rows, NDArray[np.intp]]:
    """The facts that belong to one family's terms, and the term of each."""
    first = terms[0]
    rows = data.tables[first.predicate.key].rows
    wanted = np.zeros((len(terms), 1 + len(first.categories)), np.int32)
    for at, place in enumerate(first.categories):
        domain = data.domains[first.predicate.types[place]]
        wanted[:, at + 1] = domain.encode(each.values[at] for each in terms)
    present = np.flatnonzero((wanted >= 0).all(axis=1))
    found = find_rows(_values(rows, first.categories), wanted[present])
    return rows[found >= 0], present[found[found >= 0]]


def held(data: Dataset, terms: Sequence[Term]) -> sparse.csr_array:
    """A row for each entity of any type, in the order of `Links`, with its total of each term."""
    links = links_of(data)
    entries: list[tuple[Floats, NDArray[np.integer], NDArray[np.intp]]] = []
    for places in families(terms):
        family = [terms[each] for each in places]
        first, (rows, which) = family[0], facts_of(data, family)
        amounts = np.ones(len(rows))
        if first.number is not None and len(rows):
            low, centre, high = np.array([each[-3:] for each in family])[which].T
            numbers = data.domains[first.predicate.types[first.number]].numbers
            amounts = numbers[rows[:, first.number + 1]].clip(low, high) - centre
        nodes = links.nodes(first.type, rows[:, 0], rows[:, first.owner + 1])
        entries.append((amounts, nodes, np.array(places)[which]))
    amounts, *where = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((amounts, tuple(where)), (links.size, len(terms)))


def _values(rows: Rows, categories: Sequence[int]) -> Rows:
    """The categories of each fact, as if all were of one world."""
    values = rows[:, [0, *(place + 1 for place in categories)]]
    values[:, 0] = 0
    return values
