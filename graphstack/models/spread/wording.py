"""The quantities of a sum in words, with the facts behind them."""

import numpy as np

from graphstack.data import Dataset
from graphstack.models.linear import Floats
from graphstack.models.spread.evidence import Reach
from graphstack.models.spread.terms import Term, facts_of
from graphstack.templates.links import links_of
from graphstack.translate.intervals import percent, short_number
from graphstack.translate.names import plural, spaced
from graphstack.translate.phrases import value

FACTS_CITED = 3


def name(term: Term, reach: Reach) -> str:
    """Such as "the share of papers nearby with word w7"."""
    what = " ".join([spaced(term.predicate.name), *map(value, term.values)])
    who = f"linked {plural(term.type)}" if reach == "neighbours" else f"{plural(term.type)} nearby"
    if term.number is None:
        return f"whether it has {what}" if reach == "own" else f"the share of {who} with {what}"
    if len(term.predicate.types) > 2:
        what = f"{spaced(term.predicate.types[term.number])} in {what}"
    return f"its {what}" if reach == "own" else f"the mean {what} of {who}"


def statement(term: Term, reach: Reach, difference: float) -> str:
    """The quantity, and an example's value of it."""
    amount = term.usual + difference
    if term.number is not None:
        side = "above" if difference > 0 else "below"
        said = f"{short_number(abs(difference))} {side} the usual {short_number(term.centre)}"
    elif reach == "own":
        said = f"{'yes' if amount > 0.5 else 'no'}, and {percent(min(term.usual, 1))} of all do"
    else:
        said = f"{percent(max(amount, 0))}, against a usual {percent(term.usual)}"
    return f"{name(term, reach)}: {said}"


def cited(data: Dataset, term: Term, nearness: Floats) -> tuple[tuple[str, ...], ...]:
    """The term's facts about the entities that are nearest to an example."""
    rows = facts_of(data, [term])[0]
    near = nearness[links_of(data).nodes(term.type, rows[:, 0], rows[:, term.owner + 1])]
    rows = rows[np.argsort(-near, kind="stable")[: min(FACTS_CITED, (near > 0).sum())]]
    arguments = data._decode(term.predicate.types, rows)
    return tuple((term.predicate.name, *each) for each in zip(*arguments, strict=True))
