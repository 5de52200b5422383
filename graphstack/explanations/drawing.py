"""Lays out the subgraph of an explanation: the example on the left, a column for each step away."""

from collections import defaultdict
from typing import NamedTuple

import networkx as nx

from graphstack.explanations.subgraph import Entity, Link, Subgraph
from graphstack.markup.html import render
from graphstack.markup.tables import short_number
from graphstack.markup.text import shown

MAX_BOXES = 12
GAP, LINE, PADDING, SPACING, MARGIN = 104, 16, 7, 12, 6
_LETTERS, _LINK_LETTERS, _NOTES = 38, 14, 3
_LABEL_HEIGHT = 12
_LETTER_WIDTH = 7  # enough for the widest of the usual sans-serif fonts
_KEY_WIDTH = 190
_MEANINGS = {
    "example": "the example explained",
    "voter": "a voter, and what it said",
    "cited": "named in a rule's facts",
    "fact": "a link in the data",
    "vote": "a vote with no link drawn",
}


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    kind: str  # example, voter or cited
    lines: list[str]
    whole: str  # its text uncut

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def middle(self) -> float:
        return self.y + self.height / 2


class Arrow(NamedTuple):
    path: str
    is_vote: bool
    label: str
    x: float
    y: float


class Key(NamedTuple):
    """One entry of the legend: a kind of box or of arrow, and what it means."""

    x: float
    y: float
    kind: str
    text: str


class Drawing(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]
    legend: list[Key]
    left_out: int


def picture(plan: Drawing) -> str:
    """The drawing as SVG."""
    return render("explanations/drawing.html", plan=plan, padding=PADDING, line_height=LINE)


def draw(subgraph: Subgraph) -> Drawing:
    columns = _columns(subgraph)
    texts = {entity: _texts(subgraph, entity) for column in columns for entity in column}
    heights = {entity: len(lines) * LINE + 2 * PADDING for entity, lines in texts.items()}
    totals = [sum(heights[each] + SPACING for each in column) - SPACING for column in columns]
    boxes: dict[Entity, Box] = {}
    x = MARGIN
    for place, column in enumerate(columns):
        letters = max(len(line) for entity in column for line in texts[entity])
        wide = min(letters, _LETTERS) * _LETTER_WIDTH + 4 * PADDING
        y = MARGIN + (max(totals) - totals[place]) / 2
        for entity in column:
            voted = "voter" if entity in subgraph.ballots else "cited"
            kind = "example" if entity in subgraph.example else voted
            lines = [_cut(line, _LETTERS) for line in texts[entity]]
            boxes[entity] = Box(x, y, wide, heights[entity], kind, lines, "; ".join(texts[entity]))
            y += heights[entity] + SPACING
        x += wide + GAP
    between: dict[frozenset[Entity], list[Link]] = defaultdict(list)
    for link in subgraph.links:
        if link.start != link.end and link.start in boxes and link.end in boxes:
            between[frozenset(link[:2])].append(link)
    arrows = _labels_apart([_arrow(links, boxes) for links in between.values()])
    width = max([box.right for box in boxes.values()] + [each.x + 44 for each in arrows])
    left_out = len(subgraph.notes) - len(boxes)
    width = max(width, _KEY_WIDTH)
    kinds = {box.kind for box in boxes.values()} | {("fact", "vote")[a.is_vote] for a in arrows}
    legend = _legend(kinds, max(totals) + 2 * MARGIN + SPACING, min(width, 2 * _KEY_WIDTH))
    height = legend[-1].y + LINE + MARGIN
    return Drawing(width + MARGIN, height, [*boxes.values()], arrows, legend, left_out)


def _legend(kinds: set[str], top: float, width: float) -> list[Key]:
    """The kinds that are drawn, in rows under the drawing."""
    across = int(width // _KEY_WIDTH)
    drawn = [(kind, text) for kind, text in _MEANINGS.items() if kind in kinds]
    return [
        Key(MARGIN + place % across * _KEY_WIDTH, top + place // across * LINE, kind, text)
        for place, (kind, text) in enumerate(drawn)
    ]


def _columns(subgraph: Subgraph) -> list[list[Entity]]:
    """Those that were cited first are kept; each column follows the order of the one before."""
    voters = [each for each in subgraph.notes if each in subgraph.ballots][: MAX_BOXES // 2]
    kept = list(dict.fromkeys([*subgraph.example, *voters, *subgraph.notes]))[:MAX_BOXES]
    graph = nx.Graph()
    graph.add_nodes_from(kept)
    graph.add_edges_from(link[:2] for link in subgraph.links if {*link[:2]} <= graph.nodes.keys())
    return list(nx.bfs_layers(graph, subgraph.example))


def _texts(subgraph: Subgraph, entity: Entity) -> list[str]:
    notes = [
        f"{name} {', '.join(values)}".strip() for name, values in subgraph.notes[entity].items()
    ]
    if len(notes) > _NOTES + 1:
        notes[_NOTES:] = [f"and {len(notes) - _NOTES} more"]
    ballot = [subgraph.ballots[entity]] if entity in subgraph.ballots else []
    weights = [
        f"weight {short_number(weight)} in {shown(template)}"
        for template, weight in subgraph.weights.get(entity, {}).items()
    ]
    return [" ".join(map(shown, entity)), *ballot, *weights, *notes]


def _arrow(links: list[Link], boxes: dict[Entity, Box]) -> Arrow:
    """One line for all the links of two entities; a fact gives it its direction and name."""
    link = min(links, key=lambda each: each.is_vote)
    start, end, label = boxes[link.start], boxes[link.end], _cut(link.name, _LINK_LETTERS)
    if start.x == end.x:
        x, bend = start.right, start.right + 34
        path = f"M{x},{start.middle + 6} C{bend},{start.middle + 6} {bend},{end.middle + 6}"
        middle = (start.middle + end.middle) / 2 + 9
        return Arrow(f"{path} {x + 1},{end.middle + 6}", link.is_vote, label, x + 44, middle)
    outward = start.x < end.x
    first, last = (start.right, end.x - 1) if outward else (start.x, end.right + 1)
    near, far = (start, end) if outward else (end, start)
    bend = near.right + GAP * 0.2
    path = f"M{first},{start.middle} C{bend},{start.middle} {bend},{end.middle} {last},{end.middle}"
    # The name goes on the side that the line does not come from.
    y = far.middle + (13 if far.middle > near.middle else -6)
    return Arrow(path, link.is_vote, label, far.x - GAP * 0.36, y)


def _labels_apart(arrows: list[Arrow]) -> list[Arrow]:
    """A label that would lie on an earlier one is dropped if it is the same, or else moved down."""
    placed: list[Arrow] = []
    for arrow in arrows:
        while arrow.label and (under := [each.label for each in placed if _touch(each, arrow)]):
            same = arrow.label in under
            arrow = arrow._replace(label="") if same else arrow._replace(y=arrow.y + _LABEL_HEIGHT)
        placed.append(arrow)
    return placed


def _touch(one: Arrow, other: Arrow) -> bool:
    near = abs(one.x - other.x) < GAP / 2 and abs(one.y - other.y) < _LABEL_HEIGHT
    return near and bool(one.label)


def _cut(text: str, letters: int) -> str:
    return text if len(text) <= letters else f"{text[: letters - 1]}\u2026"
