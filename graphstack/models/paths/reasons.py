"""Why a link gets its score: what each path and rule adds, and the actual walks behind them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from graphstack.errors import GraphstackError
from graphstack.explanations.links import own_nodes_query, stored_nodes_query
from graphstack.explanations.rule_list import signed
from graphstack.graph.browser import browser_link
from graphstack.graph.catalog import layout_for
from graphstack.markup.text import shown
from graphstack.models.paths import wording
from graphstack.models.paths.kernels import DOUBT
from graphstack.models.paths.links import Links
from graphstack.models.paths.predictor import Predictor
from graphstack.models.paths.walks import NO_RULES, Path, Scorer
from graphstack.translate.intervals import percent

WALKS_SHOWN, _WALKS_TRIED = 3, 30


class Reason(NamedTuple):
    """What a rule adds to a link's log-odds, and the likeliest of the `walks` that meet it."""

    value: float
    rule: str
    walks: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class LinkExplanation:
    """`score` is the log-odds: `base` plus the values of all `contributions`, the largest first.

    A link that is `stated` was hidden from itself. If Neo4j holds the data, `query` finds the
    nodes on the walks, and `link` opens that query in Browser.
    """

    head: str
    relation: str
    tail: str
    stated: bool
    probability: float
    score: float
    base: float
    contributions: tuple[Reason, ...]
    top: int
    query: str | None = None
    link: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack explain --json` prints."""
        return asdict(self) | {"contributions": [each._asdict() for each in self.contributions]}

    def __repr__(self) -> str:
        hidden = "; it is stated, and was hidden from itself" * self.stated
        title = f"{shown(self.head)} -{shown(self.relation)}-> {shown(self.tail)}"
        lines = [
            f"{title}: {percent(self.probability)}{hidden}",
            "",
            f"{signed(self.base):>8}  base",
        ]
        for each in self.contributions[: self.top]:
            lines += [f"{signed(each.value):>8}  {each.rule}", *(" " * 12 + w for w in each.walks)]
        if rest := self.contributions[self.top :]:
            lines.append(f"{signed(sum(each.value for each in rest)):>8}  {len(rest):,} more")
        lines.append(f"{signed(self.score):>8}  log-odds")
        return "\n".join(lines + ["", f"In Browser: {self.link}"] * bool(self.link))


class Witness:
    """Explains links. With a `graph`, it makes links to Browser."""

    def __init__(self, predictor: Predictor, graph: Any) -> None:
        self._predictor, self._links, self._walker = predictor, predictor.links, predictor.walker
        self._connection = graph and graph._connection
        if graph and self._connection not in predictor.layouts:
            with suppress(GraphstackError):  # the graph does not hold this data
                predictor.layouts[self._connection] = layout_for(self._connection, self._links.data)
        self._layout = predictor.layouts.get(self._connection)

    def explain(
        self, triple: Sequence[int], top: int, *, in_favour: bool = False
    ) -> LinkExplanation:
        """With `in_favour`, only `top` paths and rules that raise the score are listed.

        A path that only goes back and forth is then passed over, since it tells a reader nothing.
        """
        (head, relation, tail), links = triple, self._links
        scorer, walker = self._predictor.scorers[relation], self._walker
        stated = bool(self._predictor.are_stated(np.array([triple]))[0])
        query = head, tail if stated else -1, 0
        values = walker.columns(scorer.plan(0), query, np.array([tail]))[0] * scorer.weights
        profiles = walker.profiles(np.array([head, tail]), np.array([query] * 2), scorer.hiding)
        of_ends = (profiles.toarray() * scorer.of_ends).reshape(2, 2, -1).sum(axis=1)
        found: list[tuple[float, Any]] = [(values[each], each) for each in np.flatnonzero(values)]
        if in_favour:
            found = sorted((each for each in found if each[0] > 0), reverse=True)[: 4 * top]
        else:
            found += [(of_ends[each], each) for each in zip(*np.nonzero(of_ends), strict=True)]
        reasons, cited = [], {head, tail}
        for place, (value, what) in enumerate(sorted(found, key=lambda each: -abs(each[0]))):
            if isinstance(what, tuple):
                rule = wording.of_end(links, what[1], links.id_of((head, tail)[what[0]]))
                reasons.append(Reason(float(value), rule))
                continue
            if in_favour and len(reasons) == top:
                break
            rule, path, walks, note = self._met(scorer, what, query, tail, len(reasons) < top)
            if (
                in_favour
                and walks
                and len(set(walks[0])) <= len(path)
                and (reasons or place + 1 < len(found))
            ):
                continue
            cited |= {node for walk in walks for node in walk}
            texts = (wording.chain(links, path, [shown(links.id_of(n)) for n in w]) for w in walks)
            reasons.append(Reason(float(value), rule, tuple(text + note for text in texts)))
        score = float(scorer.base + values.sum() + of_ends.sum())
        names = links.id_of(head), links.relations[relation].name, links.id_of(tail)
        figures = float(expit(score)), score, scorer.base
        return self._with_link(LinkExplanation(*names, stated, *figures, (*reasons,), top), cited)

    def reason(self, triple: Sequence[int]) -> str:
        """The walk that adds most."""
        found = self.explain(triple, 1, in_favour=True).contributions
        return next((walk for each in found for walk in each.walks), "")

    def _met(
        self, scorer: Scorer, column: int, query: tuple[int, int, int], tail: int, wanted: bool
    ) -> tuple[str, Path, list[tuple[int, ...]], str]:
        """The rule behind a column, its steps, walks along them, and what to say after each."""
        links = self._links
        if column < len(scorer.paths):
            path = scorer.paths[column]
            walks = self._walks(scorer, path, query, tail) if wanted and path else []
            return wording.of_path(links, path), path, walks, ""
        side, pair = column - len(scorer.paths), (query[0], tail)
        rules = scorer.rules[(scorer.rules[:, 0] == side) & (scorer.rules[:, 3] == pair[1 - side])]
        met = [each for each in rules if each[2] in self._ends(scorer, query, pair[side], each[1])]
        met = [each for each in met if each[6] or query[1] < 0]
        best = max(met, key=lambda each: (each[4] - 1 - (query[1] >= 0)) / (each[5] + DOUBT))
        note = f", and {best[4]:,} of the {best[5]:,} that have that link have this one"
        return wording.of_rule(links, best), (best[1],), [(pair[side], best[2])], note

    def _ends(self, scorer: Scorer, query: Sequence[int], node: int, step: int) -> Any:
        ends, (head, tail, _) = self._walker.ends(node, step), query
        for start, end, own in ((head, tail, step), (tail, head, step ^ 1)):
            if tail >= 0 and node == start and scorer.hiding[0, own]:
                ends = ends[ends != end]
        return ends

    def _walks(
        self, scorer: Scorer, path: Path, query: tuple[int, int, int], tail: int
    ) -> list[tuple[int, ...]]:
        """Traced back from the tail through what each step reached, the likeliest node first."""
        alone = replace(scorer, paths=[path], rules=NO_RULES)
        self._walker.reach(alone.plan(0), query)
        work = self._walker.work

        def back(walk: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
            if (depth := len(path) - len(walk)) < 0:
                yield walk
                return
            reached = work.nodes[depth, : work.sizes[depth]]
            at = np.flatnonzero(
                np.isin(reached, self._ends(scorer, query, walk[0], path[depth] ^ 1))
            )
            for node in reached[at[np.argsort(-work.chances[depth, at, 1], kind="stable")]]:
                yield from back((int(node), *walk))

        walks = list(islice(back((tail,)), _WALKS_TRIED))
        return ([each for each in walks if len(set(each)) == len(each)] or walks)[:WALKS_SHOWN]

    def _with_link(self, found: LinkExplanation, nodes: set[int]) -> LinkExplanation:
        if self._layout is None:
            return found
        source, ids = self._links.data.about.get("graph"), _ids(self._links, nodes)
        if source and not source.get("elsewhere"):
            query = own_nodes_query(source["types"], ids)
        else:
            entities = {name: each for name, each in ids.items() if name in self._layout.labels}
            query = stored_nodes_query(self._layout, entities)
        return replace(found, query=query, link=browser_link(self._connection, query))


def _ids(links: Links, nodes: set[int]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for node in sorted(nodes):
        ids[links.type_of(node)].append(links.id_of(node))
    return ids
