"""Learned relations on one graph: scores of triples, the best new links, and filtered ranks."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import digamma

from graphstack.errors import GraphstackWarning, InputError, listing
from graphstack.models.paths.links import Floats, Links, Longs
from graphstack.models.paths.walks import DECIMALS, NO_RULES, Path, Scorer, Walker
from graphstack.progress import Progress

COLUMNS = ["head", "relation", "tail"]
HITS = (1, 3, 10)
_TIED = 10.0**-DECIMALS


class Scored(NamedTuple):
    score: float
    head: int
    relation: int
    tail: int


def walker_of(links: Links, triples: Longs | None = None) -> Walker:
    triples = links.triples if triples is None else triples
    return Walker(triples, links.node_count, len(links.relations))


@dataclass(frozen=True, eq=False)
class Predictor:
    links: Links
    scorers: Mapping[int, Scorer]

    @cached_property
    def walker(self) -> Walker:
        return walker_of(self.links)

    @cached_property
    def layouts(self) -> dict[Any, Any]:
        """Where the data is stored, by connection. Finding out takes a pass over all of it."""
        return {}

    def ready(self) -> "Predictor":
        """Index everything now, so that the first suggestion is as quick as the rest."""
        for step in (2 * relation + side for relation in self.scorers for side in (0, 1)):
            self.scorers[step // 2].plan(step % 2)
            self.links.nodes(self.links.ends(step)[0], [""])
        self.best(self.links.node_count - 1, [step], 1)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"links": self.links, "scorers": self.scorers}

    def learned(self, wanted: str | Sequence[str] | None = None) -> list[int]:
        """These relations, or all that have a model."""
        if wanted is None:
            return list(self.scorers)
        names = [wanted] if isinstance(wanted, str) else wanted
        found = [each for name in names for each in self.links.named(name)]
        if missing := [self.links.relations[r].name for r in found if r not in self.scorers]:
            has = listing(self.links.relations[each].name for each in self.scorers)
            raise InputError(
                f"The model did not learn {listing(missing)}. It learned: {has}. Learn it again "
                "with that as --target (relations=)."
            )
        return found

    def encode(self, triples: Any) -> Longs:
        """A few ids that the data lacks are taken as nodes with no links."""
        frame, links = _frame(triples), self.links
        coded = np.empty((len(frame), 3), np.int64)
        for name, places in frame.groupby("relation", sort=False).indices.items():
            relation = coded[places, 1] = links.relation(str(name))
            for column, type_name in zip((0, 2), links.relations[relation].types, strict=True):
                coded[places, column] = links.nodes(type_name, frame.iloc[:, column].values[places])
        self.learned([links.relations[each].name for each in np.unique(coded[:, 1])])
        ends = coded[:, ::2]
        if (ends < 0).any():
            absent = pd.unique(frame.iloc[:, ::2].to_numpy(object)[ends < 0])
            lacks = f"{links.data.name} lacks {len(absent):,} of the ids: {listing(absent, 5)}."
            if len(absent) >= len(np.unique(ends[ends >= 0])):
                raise InputError(
                    f"{lacks} Check their spelling and the order of head and tail, and read ids "
                    "as text, which keeps leading zeros."
                )
            message = f"{lacks} They are scored as entities with no links."
            warnings.warn(message, GraphstackWarning, stacklevel=3)
            coded[:, ::2] = np.where(ends < 0, links.node_count - np.array([2, 1]), ends)
        return coded

    def frame(self, triples: Longs) -> pd.DataFrame:
        names, id_of = self.links.relations, self.links.id_of
        rows = [(id_of(h), names[r].name, id_of(t)) for h, r, t in triples.tolist()]
        return pd.DataFrame(rows, columns=COLUMNS)

    def are_stated(self, triples: Longs) -> np.ndarray:
        stated = np.zeros(len(triples), bool)
        for relation, at in _by_relation(triples):
            if relation >= 0:
                stated[at] = self.walker.are_linked(triples[at, 0], 2 * relation, triples[at, 2])
        return stated

    def scores(self, triples: Longs) -> Floats:
        """Each is walked from the end that more of the triples share. A stated link is hidden."""
        scores, stated = np.empty(len(triples)), self.are_stated(triples)
        for relation, at in _by_relation(triples):
            heads, tails = triples[at, 0], triples[at, 2]
            from_tail = np.bincount(tails)[tails] > np.bincount(heads)[heads]
            for side in (0, 1):
                own = at[from_tail == side]
                starts, ends = triples[own, 2 * side], triples[own, 2 - 2 * side]
                queries = np.column_stack([starts, np.where(stated[own], ends, -1), 0 * starts])
                order = np.lexsort((queries[:, 1], starts))
                scorer = self.scorers[relation]
                scores[own[order]] = scorer.of_pairs(self.walker, queries[order], side, ends[order])
        return scores

    def best(self, node: int, steps: Sequence[int], top: int) -> list[Scored]:
        """The likeliest unstated links by these steps, to the nodes that a path or rule reaches."""
        walker, found = self.walker, []
        for step in steps:
            scorer, side = self.scorers[step // 2], step % 2
            ends, scores = walker.reach(scorer.plan(side), (node, -1, 0))
            new = ~np.isin(ends, walker.ends(node, step))
            new &= (ends != node) | (step // 2 in self.looping)
            own = walker.priors(np.array([node]), scorer.of_ends[side]) + scorer.base
            ends, scores = ends[new], scores[new] + own
            scores = (scores + walker.priors(ends, scorer.of_ends[1 - side])).round(DECIMALS)
            best = np.lexsort((ends, -scores))[:top]
            pairs = zip(scores[best].tolist(), ends[best].tolist(), strict=True)
            found += [(score, step, end) for score, end in pairs]
        listed: list[Scored] = []
        said: set[tuple[int, int]] = set()
        for score, step, end in sorted(found, key=lambda each: (-each[0], each[1] % 2)):
            if (step, end) not in said and len(listed) < top:  # else a twin has said the same
                twins = np.flatnonzero(self.scorers[step // 2].hiding[1]) ^ step % 2
                said |= {(twin, end) for twin in twins.tolist()}
                head, tail = (end, node) if step % 2 else (node, end)
                listed.append(Scored(score, head, step // 2, tail))
        return listed

    def restating(self, tested: Longs) -> Iterator[tuple[int, Path]]:
        """Each relation whose strongest path joins these links, and no unlinked pair."""
        for relation, at in _by_relation(tested):
            scorer, heads, tails = self.scorers.get(relation), *tested[at[:200], ::2].T
            if scorer is None or not scorer.paths or len(at) < 10:
                continue
            path = scorer.paths[(scorer.weights * scorer.support[:, 1])[:-2].argmax()]
            plan = replace(scorer, paths=[path], rules=NO_RULES).plan(0)
            joined = 0
            for head, tail in zip(heads, tails, strict=True):
                ends = self.walker.reach(plan, (head, -1, 0))[0]
                if not np.isin(ends, self.walker.ends(head, 2 * relation)).all():
                    break
                joined += tail in ends
            if joined == len(heads) and len(path) > 1:
                yield relation, path

    @cached_property
    def looping(self) -> set[int]:
        """The relations that link some node to itself."""
        triples = self.links.triples
        return set(triples[triples[:, 0] == triples[:, 2], 1].tolist())

    def ranks(self, tested: Longs, known: Longs) -> pd.DataFrame:
        """A row for each triple and each of its ends, ranked among all nodes of that type.

        Other ends that make a `known` triple are left out. Within a tie every place is equally
        likely, so that a model which knows nothing scores exactly as chance does. The ends are
        `adjacent` if some other link joins them.
        """
        known = np.concatenate([self.links.triples, tested, known])
        known = known[known[:, 1] >= 0]
        filtering = walker_of(self.links, known[np.unique(self.links.keys(known), True)[1]])
        rows: list[tuple[int, ...]] = []
        progress = Progress("Ranking the test links", 2 * len(tested))
        for relation, at in _by_relation(tested):
            if relation not in self.scorers:  # it had no link to learn from, so all ends tie
                count = sum(map(len, self.links.data.entities.values()))
                rows += [(relation, 0, count, 0, count, count, False)] * (2 * len(at))
                continue
            for side in (0, 1):
                order = np.argsort(tested[at, 2 * side], kind="stable")
                found = self._ranks(tested[at[order]], 2 * relation + side, filtering)
                ranked = [(relation, *each) for each in progress.over(found)]
                rows += [ranked[place] for place in np.argsort(order)]
        relations, above, tied, popular, as_popular, count, adjacent = np.array(rows).T
        names = [self.links.relations[r].name if r >= 0 else "(not in training)" for r in relations]
        table = {"relation": names, "mrr": _reciprocal(above, tied)}
        table |= {f"hits_at_{k}": ((k - above) / tied).clip(0, 1) for k in HITS}
        table["mrr_by_popularity"] = _reciprocal(popular, as_popular)
        table["adjacent"] = adjacent > 0
        return pd.DataFrame(table | {"mrr_by_chance": _reciprocal(0 * count, count)})

    def _ranks(self, triples: Longs, step: int, known: Walker) -> Iterator[tuple[int, ...]]:
        """How many ends score higher, and as high; the same by their links; and how many are there.

        Only the ends that a walk reaches are scored. The rest are counted in a sorted list. Triples
        in a row with one start share its walk.
        """
        scorer, side, walker = self.scorers[step // 2], step % 2, self.walker
        span = self.links.spans[self.links.ends(step)[1]]
        prior = walker.every_profile @ scorer.of_ends[1 - side]
        degree = walker.degrees @ (np.arange(walker.step_count) == step ^ 1).astype(np.float64)
        priors, degrees = (np.sort(each[span.start : span.stop]) for each in (prior, degree))
        added = np.zeros(walker.node_count)
        pairs = triples[:, [2 * side, 2 - 2 * side]].tolist()
        for start, group in groupby(pairs, itemgetter(0)):
            reached, sums = walker.reach(scorer.plan(side), (start, -1, 0))
            added[reached], others = sums, known.ends(start, step)
            others, near = others[others < span.stop], walker.neighbours(start)
            scores, count = prior[reached] + sums, len(span) - len(others) + 1
            left_out = np.append(prior[reached], prior[others] + added[others])
            their_degrees = degree[others]
            for _, answer in group:
                own, links = prior[answer] + added[answer], degree[answer]
                counts = _sorted_counts(priors, own) + _counts(scores, own)
                above, level = counts - _counts(left_out, own)
                more, many = _sorted_counts(degrees, links) - _counts(their_degrees, links)
                yield above, level - above + 1, more, many - more + 1, count, answer in near
            added[reached] = 0


def _counts(scores: Floats, own: float) -> Longs:
    """How many are above a score, and how many are at least level with it."""
    return np.array(
        [np.count_nonzero(scores >= own + _TIED), np.count_nonzero(scores >= own - _TIED)]
    )


def _sorted_counts(scores: Floats, own: float) -> Longs:
    return len(scores) - scores.searchsorted([own + _TIED, own - _TIED])


def _reciprocal(above: Longs, tied: Longs) -> Floats:
    """The mean of 1 / rank over the places of a tie."""
    return (digamma(above + tied + 1) - digamma(above + 1)) / tied


def _by_relation(triples: Longs) -> Iterator[tuple[int, Longs]]:
    order = np.argsort(triples[:, 1], kind="stable")
    relations, starts = np.unique(triples[order, 1], return_index=True)
    return zip(relations.tolist(), np.split(order, starts[1:]), strict=False)


def _frame(triples: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(triples) if len(triples) else pd.DataFrame(columns=COLUMNS)
    except (ValueError, TypeError):
        frame = pd.DataFrame()
    if not set(COLUMNS) <= set(frame.columns):
        if frame.shape[1] != 3 or set(COLUMNS) & set(frame.columns):
            raise InputError(
                "Give triples as a DataFrame with the columns head, relation and tail, or as a "
                "list of three-item tuples in that order."
            )
        frame = frame.set_axis(COLUMNS, axis=1)
    frame = frame[COLUMNS]
    for row in np.flatnonzero(frame.isna().any(axis=1))[:1]:
        raise InputError(f"Row {row + 1} of the triples has an empty cell. Fill it, or drop it.")
    return frame
