"""Which column dates a table's rows, which rows hang on others, and which are dated labels."""

from collections.abc import Iterator, Mapping

import numpy as np

from graphstack.data.dates import Role
from graphstack.data.times import Seconds
from graphstack.errors import InputError
from graphstack.formats.tables import dates, names
from graphstack.formats.tables.dates import NEARLY_ALL
from graphstack.formats.tables.plan import Plan, Plans, key_columns, linked_tables, outer_links

Place = tuple[str, str]  # a table and one of its columns


def find_dated_by(
    plan: Plan, plans: Plans, seconds: Mapping[Place, Seconds], is_parent: bool
) -> str | None:
    """The column that says when each row came to be: of the fullest that can, the earliest.

    A customer's `cancelled_at` cannot, or just those who will cancel would be hidden.
    """
    dated = [name for name, role in plan.attributes().items() if role == "date"]
    if plan.spec.dated_by is not None:
        name = plan.spec.dated_by and plan.sheet.column(plan.spec.dated_by).name
        if name and name not in dated:
            raise InputError(
                f'{plan.name} is dated by {name}, so give that column the role "date".'
            )
        return name or None
    rows = max(len(plan.sheet), 1)
    filled = {name: (~np.isnan(seconds[plan.name, name])).sum() / rows for name in dated}
    dated = [name for name in dated if filled[name] > 0]
    fixed = [name for name in dated if names.is_fixed(name)]
    whole = [name for name in fixed if filled[name] >= NEARLY_ALL]
    beginnings = [name for name in dated if not names.is_afterwards(name)]
    beginnings = [name for name in beginnings if not names.is_birth(name)] or beginnings
    if plan.label:
        if cutoffs := [name for name in whole if date_role(plan, name) == "cutoff"]:
            beginnings = cutoffs
        elif plan.rows == "facts" and len(plan.links) == 1:
            only_dates = len(dated) == len(plan.attributes())
            beginnings = [name for name in whole if only_dates or name in beginnings]
        endings = []
    elif plan.rows == "facts" and len(plan.links) == 1 and len(plan.attributes()) > 1:
        # More columns about the same entities, unless named after what is dated or about a few.
        is_named = any(names.squashed(name)[:4] == names.squashed(plan.name)[:4] for name in dated)
        (parent,) = plan.links.values()
        is_part = parent.has_table and len(plan.sheet) < NEARLY_ALL * len(plans[parent.table].sheet)
        endings = dated if is_named else whole if is_part else []
    elif is_parent:
        endings = whole if whole and hangs_on_labels(plan, plans) else []
    else:
        endings = dated
    choices = beginnings or endings
    fullest = max((filled[name] for name in choices), default=0)
    choices = [name for name in choices if filled[name] >= NEARLY_ALL * fullest]
    if len(choices) < 2:
        return next(iter(choices), None)
    return min(choices, key=lambda name: np.nanmedian(seconds[plan.name, name]))


def date_role(plan: Plan, name: str) -> Role:
    has_parent = bool(plan.links) and not (plan.rows == "facts" and plan.label)
    return names.date_role(name, plan.name, has_parent=has_parent)


def needs_dates(plan: Plan) -> bool:
    """Whether a row with no date may have come after the outcome, as a customer cannot have."""
    role = date_role(plan, plan.dated_by or "")
    is_event = role in ("event", "cutoff") or (role == "plain" and bool(plan.links))
    return is_event and not plan.label


def unread_dates(plan: Plan) -> Iterator[str]:
    for name, role in plan.roles.items():
        is_guess = role in ("category", "number", "text") or name in plan.reasons
        is_other = name == plan.label or "overwritten" in plan.reasons.get(name, "")
        column = plan.sheet.columns[name]
        # Under a heading that says nothing, only numbers of five digits or more may be dates.
        is_small = column.numbers is not None and not (column.numbers[:8] > 9999).any()
        if is_guess and not is_other and (not is_small or names.is_dated(name)):
            yield from [name] * dates.resemble_dates(name, column)


def above(table: str, plans: Plans) -> set[str]:
    """The tables that its links lead to, however indirectly."""
    reached: set[str] = set()
    frontier = [table]
    while frontier:
        links = plans[frontier.pop()].links.values()
        beyond = {link.table for link in links if link.has_table} - reached
        reached |= beyond
        frontier += beyond
    return reached


def hangs_on_labels(plan: Plan, plans: Plans) -> bool:
    """Whether its rows are about the examples, or about what the examples are about."""
    labelled = [name for name, each in plans.items() if each.label]
    subjects = {name for each in labelled for name in (each, *above(each, plans))}
    return plan.name not in subjects and bool(above(plan.name, plans) & subjects)


def hangs(table: str, column: str, plans: Plans) -> bool:
    """Whether a row cannot exist without what this column points at.

    In a cycle of links the longer table hangs on the shorter: a customer outlives the hiding of
    `last_order`, but an order not that of its customer.
    """
    plan = plans[table]
    parent = plan.links[column].table
    if table not in {parent, *above(parent, plans)}:
        return True
    if parent == table:
        return not plan.dated_by and not plan.label
    return not plan.label and len(plan.sheet) > len(plans[parent].sheet)


def is_label_table(plan: Plan, plans: Plans) -> bool:
    """Whether it holds only links, one date and the label, and nothing links to it."""
    return _is_dated_label(plan) and plan.name not in linked_tables(plans)


def default_time(plans: Plans) -> str | None:
    """The date of a table of labels, as `at` would name it."""
    for plan in plans.values():
        has_times = is_label_table(plan, plans) or _is_one_of_several_series(plan, plans)
        if has_times and len(outer_links(plan, plans)) == 1:
            return f"{plan.name}.{next(iter(plan.attributes()))}"
    return None


def _is_dated_label(plan: Plan) -> bool:
    return bool(plan.label and plan.links) and list(plan.attributes().values()) == ["date"]


def _is_one_of_several_series(plan: Plan, plans: Plans) -> bool:
    """Whether what links to the labels merely has a row for the same entities and dates."""
    beside = (
        not other.sheet.repeats(key_columns(other, name, link, plans) or [name]).any()
        for other in plans.values()
        for name, link in other.links.items()
        if link.table == plan.name
    )
    is_series = _is_dated_label(plan) and len(plan.key) > 1 and plan.sheet.repeats(plan.links).any()
    return bool(is_series) and all(beside)
