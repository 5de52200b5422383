"""Facts, modes and labels, encoded and immutable."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data.display import dataset_html
from graphstack.data.examples import to_frame, to_rows
from graphstack.data.pairs import weights_of, with_all_pairs
from graphstack.data.rows import find_rows, unique_rows
from graphstack.data.schema import SPLITS, Domain, Labels, Mode, Rows, Table, Target, default_modes
from graphstack.data.screen import with_target, without
from graphstack.data.targets import match_name, select_labels
from graphstack.data.timing import Timing
from graphstack.errors import InputError, listing, unknown


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Linked data and what is to be predicted about it.

    Make one with `read`, `from_tables` or `graph.dataset`. It never changes: methods return new
    datasets, and a deep copy is the dataset itself, so that cloned estimators share its caches.

    Attributes
    ----------
    name : str
        What Neo4j and the commands call it.
    worlds : tuple of str
        Its separate sets of facts, such as a training set and a test set. Most datasets have one.
    fact_counts : dict
        The number of facts of each predicate, by "name/arity".
    warnings : tuple of str
        What the reader noted.

    Examples
    --------
    >>> data = gs.read("cora")
    >>> X, y = data.examples()
    >>> len(X), len(set(y))
    (2708, 7)
    >>> int(data.with_target("topic=Theory").examples()[1].sum())
    351
    """

    name: str
    worlds: tuple[str, ...]
    domains: Mapping[str, Domain]
    entities: Mapping[str, Rows]  # for each entity type, which worlds have which of its ids
    tables: Mapping[str, Table]  # by "name/arity"; never holds a declared target
    modes: tuple[Mode, ...]  # rules use only predicates that have a mode
    declared: Mapping[str, Labels]
    target_name: str | None
    derived: int = 0  # how many of the facts came from background rules
    warnings: tuple[str, ...] = ()
    about: Mapping[str, Any] = field(default_factory=dict)  # JSON: credit, where it came from
    timing: Timing | None = None  # if each example has a time, and sees only what came before it
    # Predicates that are left out for what they say of a target, with their modes.
    _aside: Mapping[str, tuple[Table, tuple[Mode, ...]]] = field(default_factory=dict)
    # What others computed from the entities and from the facts that are not `example_only`.
    _cache: dict[Any, Any] = field(default_factory=dict, init=False)
    _own_cache: dict[Any, Any] = field(default_factory=dict, init=False)  # never shared

    def facts(self, *, world: str | None = None) -> list[tuple[str, ...]]:
        """Each distinct fact as (predicate, argument, ...), all text; of all worlds or of one."""
        if world is not None and world not in self.worlds:
            raise unknown("world", world, self.worlds)
        facts: list[tuple[str, ...]] = []
        for table in self.tables.values():
            rows = table.rows
            rows = _merged(rows) if world is None else rows[rows[:, 0] == self.worlds.index(world)]
            names = [table.predicate.name] * len(rows)
            facts += zip(names, *self._decode(table.predicate.types, rows), strict=True)
        return facts

    def examples(self, split: str | None = None) -> tuple[pd.DataFrame, NDArray[Any]]:
        """X, a DataFrame of ids and any times ("at"), and y: truth values, class names or floats.

        `split` is "train", "validation" or "test", where the source has its own split.
        Of a link between many entities, X has every link and a sample of the other pairs: see
        `weights`.
        """
        labels = self.labels
        if split not in SPLITS:
            raise unknown("split", str(split), ["train", "validation", "test"])
        chosen = np.full(len(labels.rows), True)
        if split is not None:
            chosen = labels.splits == SPLITS.index(split)
            if not chosen.any():
                raise InputError(
                    f"The source of {self.name} has no {split} split. Call examples() and "
                    "split X and y yourself, for instance with train_test_split."
                )
        y: NDArray[Any] = labels.values[chosen]
        if labels.target.kind == "binary":
            y = y.astype(bool)
        elif labels.target.kind == "classes":
            y = np.array(labels.target.classes, dtype=object)[y.astype(np.intp)]
        return self._frame(labels.rows[chosen]), y

    def weights(self, X: Any) -> NDArray[np.float64]:
        """How many pairs each row of X stands for: 1, unless it is from a sample of negatives.

        Estimators apply these themselves. Pass them to scikit-learn's metrics as `sample_weight`.
        """
        return self._weights(self._encode(X))

    def with_all_pairs(self) -> "Dataset":
        """This data with every negative example of its target listed, in place of a sample."""
        return with_all_pairs(self)

    def unlabelled(self) -> pd.DataFrame:
        """An X of the entities that have no label."""
        rows = self._unlabelled_rows()
        if self.timing is not None:
            rows = rows[np.isfinite(self.timing.asked(rows))]
        return self._frame(rows)

    def with_target(self, target: str, *, keep: Iterable[str] | str | None = None) -> "Dataset":
        """This data with another target: a predicate, `table.column`, or `topic=Theory`.

        Predicates that came from the target or give it away are left out, unless `keep` names them.
        """
        return with_target(self, target, keep)

    def without(self, predicates: Iterable[str]) -> "Dataset":
        """This data less some predicates (`name` or `name/arity`) and all that came from them."""
        return without(self, [predicates] if isinstance(predicates, str) else predicates)

    def _less(self, keys: Iterable[str]) -> "Dataset":
        """This data less exactly these predicates."""
        dropped = set(keys)
        if not dropped:
            return self
        return replace(
            self,
            tables={key: table for key, table in self.tables.items() if key not in dropped},
            modes=tuple(mode for mode in self.modes if mode.key not in dropped),
            _aside={key: each for key, each in self._aside.items() if key not in dropped},
        )

    @cached_property
    def labels(self) -> Labels:
        if self.target_name is None:
            choices = self.declared or {table.predicate.name for table in self.tables.values()}
            raise InputError(
                f"The dataset {self.name} has no target. Name one with --target or target=, "
                f"from: {listing(sorted(choices))}."
            )
        return select_labels(self, self.target_name)

    @property
    def target(self) -> Target:
        return self.labels.target

    @property
    def has_split(self) -> bool:
        """Whether the source gives both training and test examples."""
        return all((self.labels.splits == SPLITS.index(each)).any() for each in ("train", "test"))

    @cached_property
    def fact_counts(self) -> dict[str, int]:
        """Distinct facts of each predicate; a fact in two worlds counts once."""
        several = len(self.worlds) > 1
        return {k: len(_merged(t.rows) if several else t.rows) for k, t in self.tables.items()}

    def _unlabelled_rows(self) -> Rows:
        """The entities that have no label or, of a target on several, the listed examples."""
        labels = self.labels
        if len(labels.target.types) > 1:
            return labels.unlabelled
        everyone = self.entities[labels.target.types[0]]
        return everyone[find_rows(everyone, labels.rows) < 0]

    def _weights(self, rows: Rows) -> NDArray[np.float64]:
        return np.ones(len(rows)) if self.target_name is None else weights_of(self.labels, rows)

    def _keys_named(self, name: str) -> list[str]:
        """The predicates, here or set aside, that a user means by `name` or `name/arity`."""
        names = {key: key.rpartition("/")[0] for key in (*self.tables, *self._aside)}
        found = match_name(name, [*names.values(), *names])
        if found is None:
            raise unknown("predicate", name, set(names.values()))
        return [key for key in names if found in (key, names[key])]

    def _encode(self, X: Any, target: Target | None = None) -> Rows:
        return to_rows(self, target or self.target, X)

    def _frame(self, rows: Rows, target: Target | None = None) -> pd.DataFrame:
        return to_frame(self, target or self.target, rows)

    def _decode(self, types: Sequence[str], rows: Rows) -> list[NDArray[np.object_]]:
        """One column of text for each argument."""
        return [self.domains[name].values[rows[:, i]] for i, name in enumerate(types, start=1)]

    def _with_tables(self, tables: Sequence[Table], domains: Sequence[Domain] = ()) -> "Dataset":
        """This data plus new predicates over its entities, and the new types of their values."""
        for table in tables:
            if table.predicate.key in self.tables:
                raise InputError(f"{self.name} already has {table.predicate.key}. Rename it.")
        every_domain = {**self.domains, **{domain.name: domain for domain in domains}}
        added = {t.predicate.key: replace(t, rows=unique_rows(t.rows)) for t in tables}
        modes = [m for table in tables for m in default_modes(table.predicate, every_domain)]
        changes: dict[str, Any] = {
            "domains": every_domain,
            "tables": {**self.tables, **added},
            "modes": (*self.modes, *modes),
        }
        if all(table.example_only for table in tables):
            return self._sharing_facts(**changes)
        return replace(self, **changes)

    def _sharing_facts(self, **changes: Any) -> "Dataset":
        """A changed copy with the same cache, for changes that leave what it holds true."""
        other = replace(self, **changes)
        object.__setattr__(other, "_cache", self._cache)
        return other

    def __eq__(self, other: object) -> bool:
        """Equal facts, types, modes and labels; the name, notes and codes do not count."""
        if not isinstance(other, Dataset):
            return NotImplemented
        return self is other or self._content() == other._content()

    def __hash__(self) -> int:
        return hash((self.worlds, frozenset(self.tables)))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Dataset":
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_cache": {}, "_own_cache": {}}

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {sum(map(len, self.entities.values())):,} entities, "
            f"{sum(self.fact_counts.values()):,} facts, target {self.target_name}>"
        )

    def _repr_html_(self) -> str:
        return dataset_html(self)

    def _content(self) -> list[Any]:
        def spelled(types: Sequence[str], rows: Rows, *more: NDArray[Any]) -> Any:
            kinds = [(name, self.domains[name].kind) for name in types]
            return kinds, set(zip(rows[:, 0], *self._decode(types, rows), *more, strict=True))

        return [
            self.worlds,
            self.target_name,
            set(self.modes),
            self.timing and self._spelled_times(self.timing),
            {name: spelled([name], rows) for name, rows in self.entities.items() if len(rows)},
            {key: spelled(t.predicate.types, t.rows) for key, t in self.tables.items()},
            {
                each.target: (
                    spelled(each.target.types, each.rows, each.values, each.splits),
                    spelled(each.target.types, each.unlabelled),
                    each.drawn and spelled(each.target.types, *each.drawn),
                )
                for each in self.declared.values()
            },
        ]

    def _spelled_times(self, timing: Timing) -> list[Any]:
        times = {**timing.dated, timing.examples: timing.at}
        by_id = {n: dict(zip(self.domains[n].values, t, strict=True)) for n, t in times.items()}
        return [timing.to_json(), by_id, timing.wanted is not None and timing.wanted.tolist()]


def checked_dataset(data: object) -> Dataset:
    if not isinstance(data, Dataset):
        raise InputError(
            f"data must be a Dataset, not {type(data).__name__}. "
            "Make one with graphstack.read or graphstack.from_tables."
        )
    return data


def _merged(rows: Rows) -> Rows:
    merged = rows.copy()
    merged[:, 0] = 0
    return unique_rows(merged)
