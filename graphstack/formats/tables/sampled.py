"""Reading the tables of a sample: which rows belong to it, and which steps lose none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphstack.data import Dataset, Mode
from graphstack.errors import listing
from graphstack.formats.tables.column import Column, Mask
from graphstack.formats.tables.plan import Plan, Plans
from graphstack.formats.tables.sheet import Pulled


def keep_links(plans: Plans) -> None:
    """The keys and links that the rows were pulled by, which fewer rows might not show."""
    for plan in plans.values():
        if pulled := plan.sheet.pulled:
            is_sound = plan.name in pulled.types or not plan.sheet.repeats(pulled.key).any()
            if is_sound and pulled.key and not plan.key:
                plan.key, plan.is_key_stated = list(pulled.key), True
            plan.links, plan.parts = {**pulled.links, **plan.links}, {**pulled.parts, **plan.parts}


def outside(plan: Plan) -> Mask:
    pulled = _pulled(plan)
    if pulled is None or pulled.outside is None:
        return np.zeros(len(plan.sheet), bool)
    return pulled.outside[plan.sheet.lines]


def within(plan: Plan, link: str, ids: Column) -> Column:
    """A link's ids, less those that would bring an entity without its rows into the sample."""
    if _pulled(plan) is None:
        return ids
    codes = np.where(outside(plan) | _lost(plan, link), -1, ids.codes)
    return replace(ids, codes=codes).take(np.ones(len(codes), bool))


def allows(plan: Plan, ends: Sequence[str | None], mode: Mode) -> bool:
    """Whether a mode finds all that it would in the database. `ends` has each argument's link."""
    for link, mark in zip(ends, mode.marks, strict=False):
        if link and (mark == "+" or plan.spec.symmetric) and not _goes_down(plan, link):
            return False
        if link and (mark != "+" or plan.spec.symmetric) and not _goes_up(plan, link):
            return False
    return True


def lacks_children(plan: Plan, links: Sequence[tuple[Plan, str]]) -> bool:
    return bool(outside(plan).any()) or not all(_goes_down(*each) for each in links)


def leave_undated(plan: Plan) -> None:
    """For a table that its children would date, if the sample had them all.

    Its rows are then reached only from others that point at them, in later data too.
    """
    plan.spec = plan.spec.model_copy(update={"dated_by": ""})
    if pulled := _pulled(plan):
        plan.sheet = replace(plan.sheet, pulled=pulled._replace(downward=()))


def marked(data: Dataset, plans: Plans) -> Dataset:
    """`data` less the facts that no rule may use, and with a note of what the sample lacks."""
    note = next((pulled.note for pulled in map(_pulled, plans.values()) if pulled), None)
    if note is None:
        return data
    lines = [f"Sample: {note}"]
    links = [
        (plan, name, link.table) for plan in plans.values() for name, link in plan.links.items()
    ]
    cut = [f"from {to} to their {p.name} (by {n})" for p, n, to in links if not _goes_down(p, n)]
    cut += [f"from {p.name} to their {n}" for p, n, _ in links if not _goes_up(p, n)]
    if cut:
        lines.append(f"  it lacks rows, so no rule steps {listing(cut, 50)}")
    about = {**data.about, "sample": note, "inferred": [*data.about["inferred"], *lines]}
    return replace(data._less(data.tables.keys() - {each.key for each in data.modes}), about=about)


def _pulled(plan: Plan) -> Pulled | None:
    return plan.sheet.pulled if plan.is_sampled else None


def _is_nested(plan: Plan, link: str) -> bool:
    return plan.sheet.columns[link].hint == "row"


def _goes_down(plan: Plan, link: str) -> bool:
    pulled = _pulled(plan)
    return pulled is None or link in pulled.downward or _is_nested(plan, link)


def _goes_up(plan: Plan, link: str) -> bool:
    return _pulled(plan) is None or not _lost(plan, link).any()


def _lost(plan: Plan, link: str) -> Mask:
    """A link that was found only after the pull loses every row, unless it leads to bare ids."""
    pulled = _pulled(plan)
    if pulled and link in pulled.lost:
        return pulled.lost[link][plan.sheet.lines]
    has_rows = plan.links[link].has_table or (pulled and plan.links[link].table in pulled.types)
    return np.full(len(plan.sheet), bool(has_rows) and not _is_nested(plan, link))
