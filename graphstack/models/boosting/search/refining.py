"""Growing a promising candidate by filters, led by the gradients.

The examples' gradients are carried out along the path. A filter is worth trying where the rows
that it keeps lean otherwise than the rest, which one histogram of each attribute shows. The few
best are then computed exactly.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphstack.engine.links import total
from graphstack.engine.proof_kernels import Floats, Longs
from graphstack.logic.rules import Statistic
from graphstack.models.boosting.search import kernels
from graphstack.models.boosting.search.candidates import ANY, Candidate, Filter, Pair
from graphstack.models.boosting.search.comparing import Childless
from graphstack.models.boosting.search.paths import Attribute, Path
from graphstack.models.boosting.search.pool import Level, Pool, binned, root_level, round_between

OF_NUMBERS: tuple[Statistic, ...] = ("mean", "greatest", "least", "sum")
FILTERS_TRIED, FILTER_BINS = 2, 24
LEAST_LEAN = 6.0  # the score from which a filter is computed exactly
SIGNIFICANT = 12.0  # a score that chance seldom reaches
# A filter on a category of more values than MAX_SET names only a few, which stand out.
MAX_SET, MAX_SET_OF_MANY, LEAST_DEVIATIONS = 64, 12, 3.0
MAX_TUNING_STEPS, MAX_JUDGED, PAIRS_TRIED = 20, 16_384, 3
PAIR_MARGIN = 1.5  # how many times the score of either number a difference or ratio must have
_PLAIN_TERMS = np.array([0.0, np.inf, 1.0, 0.0])


class Scored(NamedTuple):
    """The score is in units of the gain of chance. `cut` is the value above the best threshold."""

    score: float
    cut: float
    candidate: Any


class Stops:
    """For the end of each path, its attributes binned on the rows that the examples reach."""

    def __init__(self, places: Longs) -> None:
        self.places = places
        self._known: dict[Path, tuple[Longs, Pool]] = {}

    def __getitem__(self, stop: Path) -> tuple[Longs, Pool]:
        if stop not in self._known:
            reached = np.bincount(self.places, minlength=len(stop.root.rows)).astype(np.float64)
            for link in stop.links:
                reached = link.spread(reached)
            rows = np.flatnonzero(reached)
            pool = Pool(len(rows))
            for each in filterable(stop):
                if each.kind == "number":
                    pool.add_numbers(each, binned(each.values()[rows], FILTER_BINS), 0.0)
                else:
                    pool.add_categories(each, each.codes[rows], 0.0)
            self._known[stop] = rows, pool
        return self._known[stop]


def filterable(stop: Path) -> list[Attribute]:
    return [each for each in stop.attributes if each.kind != "entity"]


class Refiner:
    """Judges and improves candidates for the root of one tree. `work` counts the rows visited."""

    def __init__(
        self, stops: Stops, level: Level, most_filters: int, paths: Sequence[Path]
    ) -> None:
        self._paths = paths
        self._stops, self._most_filters, self.work = stops, most_filters, 0
        self._whole, self._places = level, stops.places[level.active]
        some = level.active[:: 1 + len(level.active) // MAX_JUDGED]
        self._judged = stops.places[some]
        self._level = root_level(
            np.arange(len(some), dtype=np.int32), level.slopes[some], level.terms
        )
        self._scores: dict[Any, Scored] = {}

    def scored(self, candidate: Candidate | Pair | Childless) -> Scored:
        if candidate not in self._scores:
            values, (_, _, slopes, (node,), terms) = candidate.values()[self._judged], self._level
            gain, cut = kernels.best_cut(values, values.argsort(), slopes, node, terms)
            score = gain / (node[kernels.NOISE] or np.inf) if gain > 0 else 0.0
            self._scores[candidate] = Scored(score - candidate.cost(), cut, candidate)
            links = candidate.path.links if isinstance(candidate, Candidate) else ()
            self.work += 20_000 + 10 * len(values) + sum(len(link.far) for link in links)
        return self._scores[candidate]

    def is_exact(self, candidate: Candidate | Pair) -> bool:
        """Whether one threshold on it leaves nothing to explain."""
        _, _, slopes, (node,), _ = self._level
        if self.scored(candidate).score < node[kernels.COUNT] / 4:
            return False
        values = candidate.values()[self._judged]
        gain, _ = kernels.best_cut(values, values.argsort(), slopes, node, _PLAIN_TERMS)
        return bool(gain > node[kernels.NOISE] * (node[kernels.COUNT] - 0.5))

    def refined(self, seed: Candidate, others: Sequence[Candidate], budget: float) -> Scored:
        """The best candidate near the seed. `others` suggest what else its filters might serve."""
        best = self.scored(seed)
        while self.work < budget:
            rivals = [*self._filtered(best), *self._restated(best.candidate, others)]
            top = max(map(self.scored, rivals), key=_score, default=best)
            if top.score > max(SIGNIFICANT, 0.7 * best.score):
                top = self._tuned(top)
            if top.score <= best.score + 1:
                break
            best = top
        return best

    def lean(self, path: Path) -> float:
        """The score of the best filter on the path's last rows."""
        found = self._leaning(Candidate(path), [path], np.ones(len(path.frame.rows)), evenly=True)
        return max((score for score, _ in found), default=0.0)

    def pairs(self, numbers: Sequence[Candidate]) -> Iterator[Scored]:
        """Differences and ratios of the pairs that explain the most more than either alone."""
        rows = slice(None, None, 1 + len(self._judged) // 4096)
        table = np.array([each.values()[self._judged[rows]] for each in numbers])
        g, h = self._level.slopes[rows].T
        g = g - h * g.sum() / h.sum()
        logs = np.log(np.where(table > 0, table, np.nan))
        for op, columns in (("-", table), ("/", logs)):
            known = np.isfinite(columns)
            z = np.where(known, columns, 0.0)
            z /= np.abs(z).max(axis=1, keepdims=True) + 1e-300
            z = (
                z - z.sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True).clip(1)
            ) * known
            z /= np.linalg.norm(z, axis=1, keepdims=True) + 1e-300
            alone, between = z @ g / (g.std() + 1e-300), (z @ z.T).clip(-0.999999, 0.999999)
            # A pair's coefficients in a regression; a difference needs opposite signs.
            beside = (alone[:, None] - between * alone) / np.sqrt(1 - between**2)
            gains = np.triu(np.minimum(beside**2, beside.T**2) * (beside * beside.T < 0), 1)
            for place in (-gains).argsort(axis=None, kind="stable")[:PAIRS_TRIED]:
                if gains.flat[place] > SIGNIFICANT:
                    left, right = (numbers[each] for each in divmod(place, len(numbers)))
                    found = self.scored(Pair(op, left, right))
                    if found.score > PAIR_MARGIN * max(
                        self.scored(left).score, self.scored(right).score
                    ):
                        yield found

    def _filtered(self, best: Scored) -> Iterator[Candidate]:
        old: Candidate = best.candidate
        if len(old.filters) > self._most_filters:
            return
        statistic, path = old.statistic, old.path
        ends: list[Any] = [np.ones(len(path.frame.rows))]
        if old.attribute is not None and old.attribute.kind == "number":
            values = old.attribute.values()
            if statistic in ("mean", "sum"):
                reached = values[self._stops[path][0]]
                centre = np.nan_to_num(reached).sum() / max(np.isfinite(reached).sum(), 1)
                ends.append(np.nan_to_num(values - centre))
            else:
                ends.append(
                    1.0 * (values >= best.cut if statistic == "greatest" else values < best.cut)
                )
        for end in ends:
            evenly = statistic in ("mean", "share") or not old.filters
            for _, new in self._leaning(old, path.stops, end, evenly=evenly):
                for side in (new, *_opposite(new)):
                    kept = [f for f in old.filters if not _replaces(side, f)]
                    asked = min(old.asked, len(kept))
                    yield old._replace(
                        filters=(side, *kept), asked=asked or int(statistic == "share")
                    )
                    if statistic in ("count", "share"):
                        yield Candidate(path, "share", None, (*kept, side), 1)
                if new.op and new.stop is path:
                    yield from (
                        Candidate(path, each, new.attribute, old.filters) for each in OF_NUMBERS
                    )

    def _restated(self, old: Candidate, others: Sequence[Candidate]) -> Iterator[Candidate]:
        """With a filter less, another statistic, or a path that goes one step further."""
        path, filters = old.path, old.filters
        if not filters:
            return
        if old.attribute is None:
            yield from (old._replace(path=p) for p in self._paths if p.stops[:-1] == path.stops)
        yield Candidate(path, "count", None, filters)
        yield Candidate(path, "share", None, filters, len(filters))
        yield from (
            each._replace(filters=filters)
            for each in others
            if each.path is path and each.attribute
        )
        if old.attribute is not None and old.attribute.kind == "number":
            yield from (old._replace(statistic=each) for each in OF_NUMBERS)
        for one in filters:
            rest = tuple(each for each in filters if each is not one)
            yield Candidate(path, "share", None, (*rest, one), 1)
            if rest or not old.asked:
                yield old._replace(filters=rest, asked=min(old.asked, len(rest)))
            if one.op and one.stop is path:
                yield from (Candidate(path, each, one.attribute, rest) for each in OF_NUMBERS)

    def _leaning(
        self, old: Candidate, stops: Sequence[Path], ends: Floats, *, evenly: bool
    ) -> Iterator[tuple[float, Filter]]:
        """The best filters at each stop, given what each of the last rows adds to the statistic."""
        path, weights, size = old.path, old.weights(), len(old.path.root.rows)
        slopes, node = self._whole.slopes[self._whole.active], self._whole.nodes[0]
        g: Any = np.bincount(self._places, slopes[:, 0] - slopes[:, 1] * node[0] / node[1], size)
        h: Any = np.bincount(self._places, slopes[:, 1], size)
        if evenly:
            counts = total(path.links, weights, np.ones(len(ends))).clip(1)
            g, h = g / counts, h / counts**2
        by_depth = {len(stop.links): stop for stop in stops if filterable(stop)}
        for depth, link in enumerate(path.links, start=1):
            g, h = link.spread(g), link.spread(h)
            if depth in by_depth:
                rows, pool = self._stops[by_depth[depth]]
                adds = total(path.links[depth:], weights[depth:], ends)[rows]
                found = np.column_stack([g[rows] * adds, h[rows] * adds**2])
                self.work += 40_000 + pool.cells + 10 * len(rows)
                yield from _best_filters(by_depth[depth], pool, found)
            if weights[depth] is not None:
                g, h = g * weights[depth], h * weights[depth]

    def _tuned(self, best: Scored) -> Scored:
        """Move each filter's threshold, and each set's members, while that gains."""
        for place, old in enumerate(best.candidate.filters):

            def tried(value: Any, best: Scored, place: int = place, old: Filter = old) -> Scored:
                filters = list(best.candidate.filters)
                filters[place] = old._replace(value=value)
                return max(
                    best, self.scored(best.candidate._replace(filters=tuple(filters))), key=_score
                )

            seen = np.flatnonzero(
                np.bincount(old.attribute.codes[self._stops[old.stop][0]] + 1)[1:]
            )
            if old.op is None:
                for code in seen.tolist() if 2 < len(seen) <= MAX_SET // 4 else ():
                    if changed := {code} ^ set(best.candidate.filters[place].value):
                        best = tried(tuple(sorted(changed)), best)
                continue
            grid = old.attribute.numbers[seen]
            at = int(grid.searchsorted(old.value))
            step = max(1, min(at, len(grid) - at) // 4)
            for _ in range(MAX_TUNING_STEPS):
                before = best
                for near in (at - step, at + step):
                    if best is before and 0 < near < len(grid):
                        best = tried(round_between(grid[near - 1], grid[near]), best)
                        at = at if best is before else near
                if best is before and not (step := step // 2):
                    break
        return best


def _best_filters(stop: Path, pool: Pool, slopes: Floats) -> Iterator[tuple[float, Filter]]:
    level = root_level(np.flatnonzero(slopes[:, 1]).astype(np.int32), slopes, _PLAIN_TERMS)
    promise = np.empty(pool.count)
    pool.best(level, np.arange(pool.count), promise)
    for column in (-promise).argsort(kind="stable")[:FILTERS_TRIED]:
        codes = pool.entry(column)[0].codes
        if promise[column] > LEAST_LEAN and codes is not None and len(codes) > MAX_SET:
            for score, chosen in _leaning_most(pool.dense(column), level):
                values = tuple(np.sort(codes[chosen - 1]).tolist())
                yield score, Filter(stop, pool.entry(column)[0].source, None, values, len(codes))
        elif promise[column] > LEAST_LEAN:
            (split,), (entry, _) = pool.best(level, np.array([column]), promise), pool.entry(column)
            if entry.codes is None:
                op, value = pool.threshold(
                    column, *split[kernels.LOW : kernels.HIGH + 1].astype(int)
                )
                yield promise[column], Filter(stop, entry.source, op or ">=", value if op else ANY)
            else:
                codes = entry.codes[pool.chosen_bins(level, 0, split) - 1]
                for side in filter(len, (codes, np.setdiff1d(entry.codes, codes))):
                    yield promise[column], Filter(stop, entry.source, None, tuple(side.tolist()))


def _leaning_most(bins: Any, level: Level) -> Iterator[tuple[float, Longs]]:
    """Of very many values, such as words, the few that lean furthest one way."""
    g, h = (np.bincount(bins, each)[1:] for each in level.slopes.T)
    node, seen = level.nodes[0], h > 0
    leans = (g - h * node[kernels.GRADIENT] / node[kernels.CURVATURE]) / np.sqrt(h + 1e-300)
    leans /= 1.48 * np.median(np.abs(leans[seen])) + 1e-150  # a robust standard deviation
    for side in (leans, -leans):
        order = (-side).argsort(kind="stable")[:MAX_SET_OF_MANY]
        if len(order := order[side[order] > LEAST_DEVIATIONS]):
            yield float(side[order] @ side[order]), order + 1


def _opposite(old: Filter) -> list[Filter]:
    other: Any = "<=" if old.op == ">=" else ">="
    return [old._replace(op=other)] if old.op and old.value != ANY else []


def _replaces(new: Filter, old: Filter) -> bool:
    return new.attribute is old.attribute and new.op == old.op


def _score(scored: Scored) -> float:
    return scored.score
