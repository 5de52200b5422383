"""Learning one relation's weights from its own links, each hidden in turn.

The weights make a hidden link's end likely among all candidates, from either side: a softmax over a
weighted sample of them. One slope and one base then turn the scores into log-odds among all pairs.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from graphstack.models.linear import Linear, fit_linear
from graphstack.models.paths import candidates, kernels
from graphstack.models.paths.links import Floats, Links, Longs
from graphstack.models.paths.walks import NO_BLOCK, NO_RULES, Path, Scorer, Walker, random_state

REACHED, OTHERS = 16, 4  # wrong ends drawn for a query: among those that a walk reaches, and not
# All relations share these: queries, links followed for one query, and links followed in all.
QUERIES, FOR_A_QUERY, FOR_ALL = 30_000, 4_000_000, 1_000_000_000
LEAST_QUERIES, MOST_QUERIES, LEAST_FOR_A_QUERY = 200, 2000, 40_000
# The queries on which the paths' costs are measured. Few walks meet a hub, and those cost the most,
# so among hubs the paths that remain are measured again on more.
MEASURED, MEASURED_AGAIN, MEASURED_LAST = 12, 60, 500
# Among hubs, a costly path must raise a query's log-likelihood: by so much for each link that
# it follows, or else by enough.
COSTLY, GAIN_FOR_A_LINK, ENOUGH_GAIN = 500, 2e-6, 0.01
SEARCHED = 150  # links whose ends are joined to find paths; twice as many for a large relation
HELD_BACK, LEAST_TO_HOLD_BACK = 0.15, 20  # of the queries, to see how far the scores can be trusted
SINGLE_STEPS, PROFILES, TOLERANCE = 0.1, 0.2, 1e-4  # the first two are shares of the penalty
_BATCH, _FLATTEST = 250, 0.01  # the least slope keeps the order of the scores


class Rows(NamedTuple):
    """Pairs to learn from, each query's answer first. A pair stands for `weights` of its like."""

    columns: sparse.csr_array
    is_link: NDArray[np.bool_]
    weights: Floats
    query: Longs

    def only(self, chosen: NDArray[np.bool_]) -> "Rows":
        return Rows._make(each[chosen] for each in self)

    def with_columns(self, kept: Longs) -> "Rows":
        return self._replace(columns=self.columns[:, kept])


@dataclass(frozen=True)
class Teacher:
    """Learns to find the links `asked`, from the graph `seen`. A `known` link is no wrong answer.

    `seen` is `known`, unless the links asked for came later than all of it.
    """

    links: Links
    seen: Walker
    known: Walker
    relation: int
    asked: Longs
    hiding: NDArray[np.bool_]
    random: np.random.Generator

    def learn(
        self,
        length: int,
        most: int,
        constants: bool,
        l1: float,
        l2: float,
        sharers: int,
        share: float,
    ) -> Scorer:
        """The budgets are for `sharers` relations, of whose links this one has a `share`."""
        asked = self.random.permutation(self.asked)
        of_ends = np.zeros((2, 2 * self.seen.step_count))
        # Half of the queries lose their near twins too, so that the model can do without them.
        queries = np.column_stack([asked[:, ::2], self.random.integers(2, size=len(asked))])
        count = int(np.clip(QUERIES * share, LEAST_QUERIES, MOST_QUERIES))
        held = int(HELD_BACK * min(count, len(asked))) * (len(asked) >= LEAST_TO_HOLD_BACK)
        scorer = Scorer(self.relation, [], NO_RULES, self.hiding, np.ones(2), of_ends)
        searched = queries[held : held + SEARCHED * (1 + (min(count, len(asked)) > 1000))]
        found = candidates.joining_paths(self.seen, scorer, searched, length, most, self.random)
        scorer = replace(scorer, paths=list(dict.fromkeys([*self._shortest(), *found])))
        budget = max(FOR_A_QUERY // sharers, LEAST_FOR_A_QUERY)
        # In a small graph of many relations, more walks only go over the same links again.
        budget = min(budget, max(4 * len(self.links.triples), FOR_A_QUERY // sharers**2))
        prices = candidates.affordable(self.seen, scorer, queries[:MEASURED], budget)
        if has_hubs := self.seen.is_hub.any():
            scorer = replace(scorer, paths=list(prices))
            prices = candidates.affordable(self.seen, scorer, queries[:MEASURED_AGAIN], budget)
        paths = [each for each in prices if len(each) != 1 or not self.hiding[0, each[0]]]

        def within_budget(paths: Iterable[Path]) -> Longs:
            cost = candidates.cost_of(prices[each] for each in paths)
            return queries[: min(count, max(LEAST_QUERIES, int(FOR_ALL * share / (1 + cost))))]

        taught = within_budget(prices)
        held = min(held, int(HELD_BACK * len(taught)))
        rules = self._rules(self.seen) if constants else NO_RULES
        scorer = replace(scorer, paths=paths, rules=rules, weights=np.ones(len(paths) + 2))

        # The first weights only show which wrong ends are hard, so that the second draw has them.
        first = self._rows(scorer, taught[held : held + max(80, len(taught) // 4)])
        roughly = partial(self._fit, l1=l1, l2=l2, tolerance=5 * TOLERANCE)
        scorer = roughly(replace(scorer, weights=0 * scorer.weights), first)
        if has_hubs:
            scorer, first = _worth_their_price(scorer, first, prices, roughly)
            prices = candidates.affordable(self.seen, scorer, queries[:MEASURED_LAST], budget)
            scorer, first = _worth_their_price(scorer, first, prices, roughly)
            taught = within_budget(scorer.paths)
            held = min(held, int(HELD_BACK * len(taught)))
        rows = self._rows(scorer, taught)
        tried = self._fit(scorer, rows.only(rows.query >= held), l1, l2)
        unseen = rows.is_link & (rows.query < (held or len(taught)))
        slope, base = self._calibration(pruned(tried), taught[np.unique(rows.query[unseen])])
        scorer = self._fit(tried, rows, l1, l2) if held else tried
        scorer = replace(scorer, support=_support(rows, len(scorer.weights)), base=base)
        scorer = replace(scorer, weights=slope * scorer.weights, of_ends=slope * scorer.of_ends)
        if constants and self.seen is not self.known:
            scorer = replace(scorer, rules=self._rules(self.known))
        return pruned(scorer)

    def _shortest(self) -> list[tuple[int, ...]]:
        """Paths of no step or one, which may speak against a link as well as for it."""
        types = self.links.ends(2 * self.relation)
        steps: list[tuple[int, ...]] = [
            (s,) for s in range(self.seen.step_count) if self.links.ends(s) == types
        ]
        return [(), *steps] if types[0] == types[1] else steps

    def _rules(self, walker: Walker) -> Longs:
        own = self.links.triples[self.links.triples[:, 1] == self.relation]
        own = own[walker.are_linked(own[:, 0], 2 * self.relation, own[:, 2])]
        return candidates.constant_rules(walker, own)

    def _rows(self, scorer: Scorer, queries: Longs) -> Rows:
        """From both sides. A query's own start is alike in all its rows, and has no columns."""
        parts = []
        for side in (0, 1):
            if not len(places := candidates.walked_from(self.seen, queries, side)):
                continue
            own = candidates.from_side(queries[places], side)
            rows = self._sample(scorer, side, self._hidden(own), own[:, 1])
            width, blank = (
                len(scorer.weights),
                sparse.csr_array((len(rows.query), 2 * self.seen.step_count)),
            )
            pair, end = rows.columns[:, :width], rows.columns[:, width:]
            columns = sparse.hstack([pair, end, blank] if side else [pair, blank, end], "csr")
            parts.append(rows._replace(columns=columns, query=places[rows.query]))
        columns, *rest = zip(*parts, strict=True)
        return Rows(sparse.vstack(columns, "csr"), *map(np.concatenate, rest))

    def _hidden(self, queries: Longs) -> Longs:
        """A link that came later is not there to be hidden."""
        return queries if self.seen is self.known else queries * (1, 0, 0) - (0, 1, 0)

    def _candidates(
        self, scorer: Scorer, side: int, size: tuple[int, ...]
    ) -> tuple[Floats, Longs, Floats]:
        """What each node adds as this end; and some drawn by that, each with its probability."""
        span = self.links.spans[self.links.ends(2 * self.relation)[side]]
        prior = self.seen.every_profile @ scorer.of_ends[side]
        chances = 0.7 * softmax(prior[span.start : span.stop]) + 0.3 / len(span)
        drawn = self.random.choice(len(span), size, p=chances)
        return prior, span.start + drawn, chances[drawn]

    def _sample(self, scorer: Scorer, side: int, queries: Longs, answers: Longs) -> Rows:
        """The columns are those of the pair, and then the profile of the far end."""
        plan, count, drawn = scorer.plan(side), len(queries), 1 + REACHED
        prior, others, chances = self._candidates(scorer, 1 - side, (count, OTHERS))
        ends = np.column_stack([answers, np.zeros((count, REACHED), np.int64), others])
        weights = np.column_stack([answers >= 0, np.zeros((count, REACHED)), 1 / OTHERS / chances])
        sizes, block = np.zeros(ends.shape, np.int64), np.zeros((drawn, len(plan.weights)))
        room = np.empty(_BATCH * block.size, np.int32), np.empty(_BATCH * block.size)
        columns, values, walker, state = [], [], self.seen, random_state(self.random)
        for at in (slice(first, first + _BATCH) for first in range(0, count, _BATCH)):
            out = kernels.Sample(
                2 * self.relation + side, ends[at], weights[at], sizes[at], *room, block, NO_BLOCK
            )
            filled = kernels.sample(
                walker.graph, self.known.graph, plan, walker.work, queries[at], prior, state, out
            )
            columns.append(out.columns[:filled].copy())
            values.append(out.values[:filled].copy())
        query, place = kept = np.nonzero(weights)
        pairs = np.concatenate(values), np.concatenate(columns), np.r_[0, sizes[kept].cumsum()]
        parts = [sparse.csr_array(pairs, (len(query), len(plan.weights)))]
        parts.append(walker.profiles(ends[kept], queries[query], plan.hiding))
        return Rows(sparse.hstack(parts, "csr"), place == 0, weights[kept], query)

    def _fit(
        self, scorer: Scorer, rows: Rows, l1: float, l2: float, tolerance: float = TOLERANCE
    ) -> Scorer:
        every, width = np.append(scorer.weights, scorer.of_ends), len(scorer.weights)
        counts = np.bincount(rows.columns.indices, minlength=len(every))
        # A path's penalty is on its usual effect, since walks past hubs have small probabilities.
        squares = np.bincount(rows.columns.indices, rows.columns.data**2, len(every))
        penalty = squares / counts.clip(1)
        penalty[: width - 2] *= [SINGLE_STEPS if len(each) < 2 else 1 for each in scorer.paths]
        penalty[width:], used = PROFILES, np.flatnonzero(counts)
        start, every = Linear(np.zeros(1), every[used, None]), np.zeros(len(every))
        every[used] = fit_linear(
            rows.columns[:, used],
            rows.is_link[:, None],
            "softmax",
            groups=np.flatnonzero(rows.is_link),
            offset=np.log(rows.weights),
            l1=l1 * np.sqrt(penalty[used]),
            l2=l2 * penalty[used],
            intercept=False,
            start=start,
            tolerance=tolerance,
        ).coefficients[:, 0]
        return replace(scorer, weights=every[:width], of_ends=every[width:].reshape(2, -1))

    def _calibration(self, scorer: Scorer, queries: Longs) -> tuple[float, float]:
        """The slope and base that fit these links, and a weighted sample of all unlinked pairs."""
        linked = scorer.of_pairs(self.seen, self._hidden(queries * (1, 1, 0)), 0, queries[:, 1])
        prior, heads, chances = self._candidates(scorer, 0, (max(100, len(queries)),))
        starts = np.column_stack([heads, np.full(len(heads), -1), np.zeros_like(heads)])
        rows = self._sample(scorer, 0, starts, starts[:, 1])
        unlinked = rows.columns @ np.append(scorer.weights, scorer.of_ends[1])
        scores = np.append(linked, unlinked + prior[heads[rows.query]])
        weights = np.append(
            np.full(len(linked), len(self.asked) / len(linked)),
            rows.weights / (len(heads) * chances[rows.query]),
        )
        # Half an unlinked pair among the links, so that the odds are always finite.
        scores, weights = np.r_[scores, linked.mean()], np.r_[weights, 0.5]
        truth, share = np.arange(len(scores)) < len(linked), len(self.asked) / weights.sum()
        fit = partial(fit_linear, y=truth, link="logistic", weights=weights, tolerance=1e-4 * share)
        flat = Linear(np.log([share / (1 - share)]), -np.ones((1, 1)))
        found = fit(scores[:, None], offset=scores, l2=weights[0], start=flat)
        if (slope := 1 + found.coefficients.item()) < _FLATTEST:
            slope, found = (
                _FLATTEST,
                fit(0 * scores[:, None], offset=_FLATTEST * scores, start=flat),
            )
        return slope, found.intercept.item()


def _worth_their_price(
    scorer: Scorer,
    rows: Rows,
    prices: Mapping[Path, candidates.Price],
    fit: Callable[[Scorer, Rows], Scorer],
) -> tuple[Scorer, Rows]:
    """Without the paths that have no price, and the costly ones that the rest can do without."""
    costs = {p: sum(prices[p].values()) if p in prices else np.inf for p in scorer.paths}
    for path in sorted((p for p in costs if costs[p] > COSTLY), key=lambda p: -costs[p]):
        kept = np.delete(np.arange(rows.columns.shape[1]), at := scorer.paths.index(path))
        paths, fewer = [p for p in scorer.paths if p != path], rows.with_columns(kept)
        less = replace(scorer, paths=paths, weights=np.delete(scorer.weights, at))
        less = fit(less, fewer) if scorer.weights[at] else less
        gain = _likelihood(scorer, rows) - _likelihood(less, fewer)
        if path not in prices or gain < min(GAIN_FOR_A_LINK * costs[path], ENOUGH_GAIN):
            scorer, rows = less, fewer
    return scorer, rows


def _likelihood(scorer: Scorer, rows: Rows) -> float:
    """The mean log-probability of a query's answer."""
    scores = rows.columns @ np.append(scorer.weights, scorer.of_ends) + np.log(rows.weights)
    answers = np.flatnonzero(rows.is_link)
    return float(np.mean(scores[answers] - np.logaddexp.reduceat(scores, answers)))


def _support(rows: Rows, width: int) -> Floats:
    """For each column of a pair, how many training links have it, and the sum of its values."""
    links, queries = rows.columns[rows.is_link][:, :width], rows.query[rows.is_link]
    once = 1 / np.bincount(queries)[queries]  # most are there from both sides
    return np.column_stack([once @ links.sign(), once @ links])


def pruned(scorer: Scorer) -> Scorer:
    """Without the paths and rules that have no weight."""
    count = len(scorer.paths)
    kept = np.append(np.flatnonzero(scorer.weights[:count]), [count, count + 1])
    return replace(
        scorer,
        paths=[scorer.paths[each] for each in kept[:-2]],
        rules=scorer.rules[scorer.weights[count + scorer.rules[:, 0]] != 0],
        weights=scorer.weights[kept],
        support=scorer.support[kept] if len(scorer.support) else scorer.support,
    )
