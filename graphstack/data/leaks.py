"""Finding the predicates that must have been filled in after the label.

Predicting well is no fault. A predicate must also spell the label out, be filled for one class
alone, or be lacking in the rows that are to be predicted.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import islice, permutations, product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data.origins import HAND_WRITTEN, Origin, listed_rows
from graphstack.data.predictors import (
    CHANCE,
    LEAST_CORRELATION,
    MAX_PLACINGS,
    Codes,
    correlation,
    gives_away,
    log_choices,
    outcomes_to_tell,
    training_labels,
)
from graphstack.data.reading import is_text
from graphstack.data.rows import find_rows, unique_rows
from graphstack.data.schema import SPLITS, Domain, Rows, Table
from graphstack.data.spelling import words
from graphstack.data.timing import as_examples_see_it

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

# Less will do of what the rows to be predicted lack, since they lose nothing with it.
_LEAST_IF_LACKED = 0.6
_LACKED = 0.25  # they have it at most this often, for each time that a labelled row does
_MAX_JOINED = 5_000_000
_FEWEST_COPIED = 10
_STEM = 5  # letters in which two forms of a word agree, as churn and churned do
_MOST_STRAYS, _STRAY_SHARE = 10, 0.06
_MOST_STATES = 7  # a column with more values may name groups, and new groups bring new values
_BLANKS = frozenset({"na", "n/a", "#n/a", "nan", "<na>", "null", "none", "\\n", "?", "-", "--"})
_NOES = _BLANKS | {"no", "n", "false", "f", "0"}

Mask = NDArray[np.bool_]


def are_strays(unlabelled: int, labelled: int) -> bool:
    """Whether so few blank labels may be slips, which say nothing of how a model will be used."""
    return unlabelled <= max(_MOST_STRAYS, _STRAY_SHARE * labelled)


def find_giveaways(
    data: "Dataset", origins: Mapping[str, Origin], *, was_fact: bool
) -> dict[str, str]:
    """Those of these predicates that must not be facts, each with the reason, to follow "it".

    `was_fact` says that the target was a predicate, from which rules may have derived others.
    """
    if len(np.unique(training_labels(data)[1])) < 2:
        return {}
    judge = _Judge(as_examples_see_it(data), origins, was_fact)
    found: dict[str, str] = {}
    for view in judge.views():
        if not found.keys() >= set(view.keys) and (reason := judge.reason(view)):
            found = dict.fromkeys(view.keys, reason) | found
    return judge.lacked_columns(found) | judge.late_rows | found


class _View(NamedTuple):
    """A predicate as examples see it, on themselves or one link away.

    Facts and examples meet in slots: fact i is in `slots[i]`, or in none if that is -1, and
    example `examples[j]` sees the slot `seen[j]`.
    """

    keys: tuple[str, ...]  # the predicate, or the links that together make it
    table: Table
    slots: Codes
    examples: Codes
    seen: Codes
    places: tuple[int, ...] = ()  # of the example's own entities in the predicate, if it has them
    link: str = ""  # that leads to it, if it has not


class _Judge:
    """Examples are numbered with the training ones first, and those to be predicted after them."""

    def __init__(self, data: "Dataset", origins: Mapping[str, Origin], was_fact: bool) -> None:
        self._data, self._origins, self._was_fact = data, origins, was_fact
        self._tables = [data.tables[key] for key in origins if len(data.tables[key].rows)]
        training, self._values = training_labels(data)
        self._size = len(training)
        self._rows, self._are_unlabelled = self._with_rows_to_predict(training)
        self._surprise = math.log(max(len(origins), 1) / CHANCE)
        self._classes = self._values
        self._columns: list[_View] = []  # the examples' own values
        self.late_rows: dict[str, str] = {}  # links whose number tells that a late row is there
        if data.target.kind == "number":  # its commonest value, such as a claim of 0, or another
            numbers, counts = np.unique(self._values, return_counts=True)
            self._classes = (self._values == numbers[counts.argmax()]).astype(np.float64)

    def views(self) -> Iterator[_View]:
        types = self._data.target.types
        if len(types) == 1:
            own = self._slots(self._rows, 1, types[0])
            yield from self._views_of(types[0], np.arange(len(own)), own, None)
        else:
            for table in self._tables:
                for places in islice(_placings(types, table), MAX_PLACINGS):
                    yield self._joined_view((table.predicate.key,), table, places)
        yield from self._one_link_away() if len(types) == 1 else self._rows_that_link()

    def reason(self, view: _View) -> str | None:
        filled, name = self._holders(view, _BLANKS), self._data.target.name
        origin = self._origins[view.keys[0]]
        is_column = origin.kind not in HAND_WRITTEN and self._value_place(view) is not None
        if is_column and view.places and self._domain(view).kind != "entity":
            self._columns.append(view)
        if self._is_copy(view, filled, origin):
            return f"spells out the examples of {name}"
        lacked = self._is_lacked(filled)
        if (lacked and self._tells(view, filled)) or self._is_no_until_known(view):
            return f"gives {name} away, and the rows to be predicted lack it"
        if is_column and len(self._rows) > self._size and (reason := self._late_values(view)):
            return reason
        if is_text(self._data, view.keys[0]) and (word := self._telling_word(view)):
            return f"spells out {name}, with the word {word!r}"
        is_known_in_time = lacked is False and self._are_unlabelled
        if not is_known_in_time and self._may_be_slip(view, origin):
            filled = filled | self._stated_false(view, origin)
            if self._is_of_one_class(view, filled[: self._size], 1.0):
                values = "range" if self._data.target.kind == "number" else "class"
                return f"is filled for one {values} of {name} alone"
        return None

    def lacked_columns(self, found: Mapping[str, str]) -> dict[str, str]:
        """The examples' other columns that are empty in every row to be predicted.

        They cannot help those rows, and together may give the label away as the parts of a total
        do. A few stray rows may just be incomplete, so then the columns must be seen to do that.
        """
        lacked, is_described = [], np.zeros(len(self._rows) - self._size, bool)
        for view in self._columns if len(is_described) else ():
            filled = self._holders(view, _BLANKS)
            is_described |= filled[self._size :]
            if view.keys[0] not in found and not filled[self._size :].any():
                lacked += [view] * (self._luck(view, filled) < -self._surprise)
        if not lacked or is_described.mean() < 0.5:  # or the rows are merely mentioned
            return {}
        reason = "is empty in every row to be predicted"
        if are_strays(len(is_described), self._size):
            lacked = [each for each in lacked if self._domain(each).kind == "number"]
            lacked = lacked if len(lacked) > 1 and self._tell_together(lacked) else []
        return {view.keys[0]: reason for view in lacked}

    def _tell_together(self, views: list[_View]) -> bool:
        columns: list[NDArray[np.number]] = [np.ones(self._size)]
        for view in views:
            facts = view.slots >= 0
            numbers = self._domain(view).numbers[view.table.rows[facts, self._value_place(view)]]
            sums = np.bincount(view.slots[facts], numbers, view.seen.max() + 1)
            columns.append(sums[view.seen[: self._size]])
        terms = np.column_stack(columns)
        outcomes = outcomes_to_tell(self._data, self._values, _LEAST_IF_LACKED, LEAST_CORRELATION)
        return self._size >= 10 * len(views) and any(
            correlation(terms @ np.linalg.lstsq(terms, outcome, rcond=None)[0], outcome) >= least
            for outcome, least in outcomes.values()
        )

    def _late_values(self, view: _View) -> str | None:
        """Of a column that the rows to be predicted have, but never with the values that tell."""
        for codes in self._unshared(view):
            late = self._narrowed(view, codes)
            filled = self._holders(late, frozenset())
            if self._tells(late, filled, LEAST_CORRELATION):
                name = self._data.target.name
                if view.link and self._are_extra_rows(view, filled):
                    why = f"leads to more rows where {view.keys[0]} gives {name} away"
                    self.late_rows[view.link] = why
                return f"gives {name} away by values that no row to be predicted has"
        return None

    def _narrowed(self, view: _View, codes: Codes) -> _View:
        kept = np.isin(view.table.rows[:, self._value_place(view)], codes)
        table = Table(view.table.predicate, view.table.rows[kept])
        return view._replace(table=table, slots=view.slots[kept])

    def _telling_word(self, view: _View) -> str | None:
        """A word of a text that names the target or a class, and tells it.

        It may stay if the unlabelled rows have it too, since then it was written in time.
        """
        target, domain = self._data.target, self._domain(view)
        stems = {
            w[:_STEM] for w in words(" ".join([target.name, *target.classes]).replace("_", " "))
        }
        has_others = self._are_unlabelled and not are_strays(
            len(self._rows) - self._size, self._size
        )
        for code, word in enumerate(domain.values):
            if len(word) < 3 or word[:_STEM] not in stems:
                continue
            one = self._narrowed(view, np.array([code]))
            filled = self._holders(one, frozenset())
            if has_others and self._is_lacked(filled) is False:
                continue
            # Among many classes it is no slip that only texts on hockey mention hockey.
            if self._tells(one, filled, LEAST_CORRELATION, by_purity=len(target.classes) <= 2):
                return str(word)
        return None

    def _unshared(self, view: _View) -> Iterator[Codes]:
        """Sets of values that the rows to be predicted lack, and not by chance."""
        domain, codes = self._domain(view), view.table.rows[:, self._value_place(view)]
        known, theirs = (
            np.flatnonzero(np.bincount(codes[np.isin(view.slots, view.seen[side])]))
            for side in (view.examples < self._size, view.examples >= self._size)
        )
        unshared, new = known[~np.isin(known, theirs)], theirs[~np.isin(theirs, known)]
        is_groups = len(known) > _MOST_STATES and len(new) > 1
        # Numbers that vary are measurements. One number throughout stands for "not yet".
        if not len(theirs) or is_groups or (domain.kind == "number" and len(theirs) > 1):
            return
        count = len(known) + len(new)

        def is_lacked(chosen: Codes, choices: float) -> bool:
            holds = np.isin(view.seen, view.slots[np.isin(codes, chosen)])
            filled = np.bincount(view.examples[holds], minlength=len(self._rows)) > 0
            if len(theirs) == 1 and chosen is unshared:  # the first row had to have some value
                choices = min(choices, -math.log(1 - filled.mean()) if not filled.all() else 0)
            return self._luck(view, filled) + choices < math.log(CHANCE)

        if len(unshared) and is_lacked(unshared, log_choices(count, len(theirs))):
            yield unshared
        commonest = np.argsort(-np.bincount(codes)[unshared], kind="stable")[:_MOST_STATES]
        for code in unshared[commonest] if len(unshared) > 1 or len(theirs) > 1 else ():
            if is_lacked(np.array([code]), math.log(count)):
                yield np.array([code])

    def _luck(self, view: _View, filled: Mask) -> float:
        """The log of the chance that none of the examples that hold it is one to be predicted."""
        # Examples that share one parent row are one piece of evidence.
        theirs = view.examples >= self._size
        count = min(len(pd.unique(each[theirs])) for each in (view.examples, view.seen))
        others = max(int((~filled).sum()), count)
        return log_choices(others, count) - log_choices(len(filled), count)

    def _are_extra_rows(self, view: _View, filled: Mask) -> bool:
        """Whether those that hold a late value have a row more for it, which a count would show."""
        counts = np.bincount(view.examples, minlength=len(filled))[: self._size]
        held = filled[: self._size]
        return not held.all() and bool(counts[held].mean() - counts[~held].mean() > 0.5)

    def _value_place(self, view: _View) -> int | None:
        """Where the predicate has its value or, if it has a weight too, its category.

        A link to one of a few rows, such as to a status, has that row as its value.
        """
        domains = [self._data.domains[name] for name in view.table.predicate.types]
        kinds = [each.kind for each in domains]
        if kinds == ["entity"] * 2 and len(view.places) == 1:
            other = domains[2 - view.places[0]]
            is_stated = self._origins[view.keys[0]].kind in HAND_WRITTEN
            is_state = len(other) <= _MOST_STATES and other.name not in self._data.target.types
            return 3 - view.places[0] if is_state and not is_stated else None
        return next((kinds.index(k) + 1 for k in ("category", "number") if k in kinds), None)

    def _domain(self, view: _View) -> Domain:
        return self._data.domains[_type(view.table, self._value_place(view) or 0)]

    def _with_rows_to_predict(self, training: Rows) -> tuple[Rows, bool]:
        """The unlabelled rows, else the test rows. Also says whether they are the former."""
        data, labels = self._data, self._data.labels
        test, rows = labels.rows[labels.splits == SPLITS.index("test")], data._unlabelled_rows()
        if len(labels.target.types) == 1:
            rows = self._described(rows, training)
        # Fact files list their examples: an entity that is none is not there to be predicted.
        if len(test) and all(each.kind in HAND_WRITTEN for each in self._origins.values()):
            rows = rows[:0]
        others = rows if len(rows) else test[find_rows(test, training) < 0]
        return np.concatenate([training, others]), bool(len(rows))

    def _described(self, rows: Rows, training: Rows) -> Rows:
        """Less the entities that are only mentioned, if labelled ones have several values each."""
        name = self._data.target.types[0]
        counts = np.zeros(len(self._data.worlds) * len(self._data.domains[name]), np.int64)
        for table in self._tables:
            types = table.predicate.types
            if [each for each in types if each in self._data.entities] == [name]:
                counts[self._slots(table.rows, types.index(name) + 1, name)] += 1
        is_usual = np.quantile(counts[self._slots(training, 1, name)], 0.1) < 2
        return rows if is_usual else rows[counts[self._slots(rows, 1, name)] > 0]

    def _slots(self, rows: Rows, place: int, type_name: str) -> Codes:
        return rows[:, 0].astype(np.int64) * len(self._data.domains[type_name]) + rows[:, place]

    def _views_of(
        self, type_name: str, examples: Codes, seen: Codes, link: Table | None
    ) -> Iterator[_View]:
        for table in (each for each in self._tables if each is not link):
            for place, name in enumerate(table.predicate.types, start=1):
                if name == type_name:
                    slots, places = self._slots(table.rows, place, name), () if link else (place,)
                    way = link.predicate.key if link else ""
                    yield _View((table.predicate.key,), table, slots, examples, seen, places, way)

    def _joined_view(self, keys: tuple[str, ...], table: Table, places: tuple[int, ...]) -> _View:
        every = np.arange(len(self._rows))
        slots = find_rows(table.rows[:, [0, *places]], self._rows)
        return _View(keys, table, slots, every, every, places)

    def _links_to_parents(self) -> Iterator[tuple[Table, int, int]]:
        """Links that give each entity of one type at most one of another, with their two places."""
        for table in self._tables:
            types = table.predicate.types
            if len(types) == len(set(types)) == 2 and set(types) <= self._data.entities.keys():
                for child, parent in ((1, 2), (2, 1)):
                    if np.bincount(self._slots(table.rows, child, types[child - 1])).max() == 1:
                        yield table, child, parent

    def _one_link_away(self) -> Iterator[_View]:
        """What the examples' child rows and parent rows hold."""
        own = self._data.target.types[0]
        for link in dict.fromkeys(table for table, _, _ in self._links_to_parents()):
            if own in (types := link.predicate.types):
                near = types.index(own) + 1
                far, name = 3 - near, types[2 - near]
                examples = find_rows(link.rows[:, [0, near]], self._rows)
                seen = self._slots(link.rows[examples >= 0], far, name)
                yield from self._views_of(name, examples[examples >= 0], seen, link)

    def _rows_that_link(self) -> Iterator[_View]:
        """Entities, such as purchases, that each point at both ends of a pair."""
        wanted = self._data.target.types
        links = [each for each in self._links_to_parents() if _type(each[0], each[2]) in wanted]
        for (first, own, start), (second, its, end) in permutations(links, 2):
            ends = _type(first, start), _type(second, end)
            row = _type(first, own)
            if ends == wanted and row == _type(second, its) and row not in wanted:
                match = find_rows(first.rows[:, [0, own]], second.rows[:, [0, its]])
                rows = np.column_stack([first.rows[:, [0, start]], second.rows[match, end]])
                table = Table(first.predicate._replace(types=ends), unique_rows(rows[match >= 0]))
                yield self._joined_view((first.predicate.key, second.predicate.key), table, (1, 2))

    def _filled_slots(self, view: _View, blanks: frozenset[str]) -> Mask:
        real = view.slots >= 0
        for place, name in enumerate(view.table.predicate.types, start=1):
            domain = self._data.domains[name]
            if domain.kind == "category":
                blank = np.array([text.lower() in blanks for text in domain.values], bool)
                real &= ~blank[view.table.rows[:, place]]
            elif domain.kind == "number" and "0" in blanks:
                real &= domain.numbers[view.table.rows[:, place]] != 0
        size = max(view.slots.max(initial=0), view.seen.max(initial=0)) + 1
        return np.bincount(view.slots[real], minlength=size) > 0

    def _holders(self, view: _View, blanks: frozenset[str]) -> Mask:
        """The examples that see a fact whose value is none of these."""
        holds = self._filled_slots(view, blanks)[view.seen]
        return np.bincount(view.examples[holds], minlength=len(self._rows)) > 0

    def _stated_false(self, view: _View, origin: Origin) -> Mask:
        """The examples of which a flag is false, rather than missing."""
        if origin.false is None and origin.missing is None:
            return np.zeros(len(self._rows), bool)
        if len(view.places) != len(view.table.predicate.types):
            return np.ones(len(self._rows), bool)
        rows = listed_rows(
            self._data, view.table.predicate.types, origin.false or origin.missing or ()
        )
        listed = find_rows(self._rows, rows[:, [0, *view.places]]) >= 0
        return listed if origin.false else ~listed

    def _may_be_slip(self, view: _View, origin: Origin) -> bool:
        if origin.kind == "unknown" and self._was_fact:  # a rule may have made it of the target
            return len(view.places) == len(view.table.predicate.types)
        return origin.kind not in HAND_WRITTEN

    def _is_copy(self, view: _View, filled: Mask, origin: Origin) -> bool:
        """Whether its pairs are the true examples of a link, and hardly any others."""
        labels, held = self._data.labels, filled[: self._size]
        if labels.target.kind != "binary" or len(view.places) < 2:
            return False
        true = self._values == 1
        if true.sum() < _FEWEST_COPIED or held[true].mean() < 0.9 or held[~true].mean() > 0.5:
            return False
        pairs = unique_rows(view.table.rows[:, [0, *view.places]])
        unseen = np.concatenate([self._rows[self._size :], labels.unlabelled])
        unseen = np.concatenate([unseen, labels.rows[labels.splits == SPLITS.index("test")]])
        positives = self._rows[: self._size][true]
        pairs = pairs[np.isin(pairs[:, 0], positives[:, 0]) & (find_rows(pairs, unseen) < 0)]
        if labels.target.types[1:] == labels.target.types[:1] and origin.kind not in HAND_WRITTEN:
            positives = np.concatenate([positives, positives[:, [0, 2, 1]]])
        return bool(len(pairs)) and (find_rows(pairs, positives) >= 0).mean() >= 0.98

    def _is_lacked(self, filled: Mask) -> bool | None:
        """Whether the rows to be predicted lack it; None if they are too few to show."""
        share, others = filled[: self._size].mean(), filled[self._size :]
        if others.sum() > _LACKED * share * len(others):
            return False
        return True if (1 - share) ** len(others) < 5 * CHANCE else None

    def _is_no_until_known(self, view: _View) -> bool:
        """A flag or an amount that follows the label, and is no or 0 in rows to be predicted."""
        if self._size == len(self._rows):
            return False
        yes = self._holders(view, _NOES)
        if not self._is_lacked(yes):
            return False
        outcomes = outcomes_to_tell(self._data, self._values, LEAST_CORRELATION, LEAST_CORRELATION)
        held = yes[: self._size].astype(np.float64)
        return any(abs(correlation(held, each)) >= least for each, least in outcomes.values())

    def _tells(
        self, view: _View, filled: Mask, least: float = _LEAST_IF_LACKED, *, by_purity: bool = True
    ) -> bool:
        if by_purity and self._is_of_one_class(view, filled[: self._size], 0.95):
            return True
        training = view.examples < self._size
        seen = pd.DataFrame({"slot": view.seen[training], "example": view.examples[training]})
        facts = pd.DataFrame({"slot": view.slots, "fact": np.arange(len(view.slots))})
        if facts["slot"].value_counts().reindex(seen["slot"]).sum() > _MAX_JOINED:
            facts = facts.drop_duplicates("slot")
        joined = seen.merge(facts, on="slot")
        found = np.arange(self._size), joined["example"].to_numpy(), view.table.rows[joined["fact"]]
        outcomes = outcomes_to_tell(self._data, self._values, least, LEAST_CORRELATION)
        place = self._value_place(view)
        return any(
            gives_away(self._data, view.table, *found, *each, place) for each in outcomes.values()
        )

    def _is_of_one_class(self, view: _View, filled: Mask, purity: float) -> bool:
        """Whether at least this share of those that hold it are of one class, and not by luck."""
        if not filled.any() or filled.all():
            return False
        classes, counts = np.unique(self._classes[filled], return_counts=True)
        members = self._classes == classes[counts.argmax()]
        if self._data.target.kind == "number":
            inside, outside = self._values[filled], self._values[~filled]
            if inside.min() > outside.max() or inside.max() < outside.min():
                members = filled
        hits, size = int((filled & members).sum()), int(members.sum())
        # Much is true only of the commonest class, such as of pairs that are not linked.
        is_common = size > (0.5 if purity == 1 else 0.75) * self._size
        if hits < purity * filled.sum() or (is_common and 2 * hits < size):
            return False
        # Examples that share one parent row are one piece of evidence.
        seen = np.unique(view.seen[view.examples < self._size])
        count = min(hits, int(self._filled_slots(view, _BLANKS)[seen].sum()))
        luck = log_choices(size, count) - log_choices(self._size, count)
        return luck + log_choices(int(filled.sum()), hits) < -self._surprise


def _type(table: Table, place: int) -> str:
    return table.predicate.types[place - 1]


def _placings(types: tuple[str, ...], table: Table) -> Iterator[tuple[int, ...]]:
    """Each way to put all of an example's entities into the predicate."""
    own = table.predicate.types
    choices = [[i for i, each in enumerate(own, start=1) if each == name] for name in types]
    return (each for each in islice(product(*choices), 1000) if len(set(each)) == len(each))
