"""Settling the vocabulary of each column of text, from rows that the examples may see."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from graphstack.data.times import Seconds
from graphstack.formats.tables import names, prose
from graphstack.formats.tables.column import Mask
from graphstack.formats.tables.personal import Named, named_in
from graphstack.formats.tables.plan import Plans
from graphstack.formats.tables.sheet import find_name


def settle_vocabularies(
    plans: Plans, hidden: Mapping[str, Mask], known: Mapping[str, Seconds]
) -> None:
    """A recipe's own stands. Where examples have times, only the earlier half of the rows count,
    so that what is written in a test period does not decide which words are facts."""

    @cache
    def people() -> Named:
        return named_in(
            (plan.name, column.name, list(column.texts))
            for plan in plans.values()
            for column in plan.sheet.columns.values()
            if column.is_text and names.is_name(column.name)
        )

    for plan in plans.values():
        for name in (name for name, role in plan.attributes().items() if role == "text"):
            if stated := find_name(name, plan.spec.vocabulary):
                plan.vocabulary[name] = plan.spec.vocabulary[stated]
                continue
            column = plan.sheet.columns[name]
            seen = ~hidden[plan.name] & (column.codes >= 0)
            if plan.name in known and seen.any():
                times = known[plan.name]
                seen &= times <= np.quantile(times[seen], 0.5, method="lower")
            texts = sorted(column.take(seen).texts)
            plan.vocabulary[name] = prose.vocabulary(texts[prose.evenly(len(texts))], people())
