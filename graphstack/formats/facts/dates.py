"""Noting which facts of a fact file hold dates. They stay constants, and can hide nothing."""

from graphstack.data import Dataset
from graphstack.data.dates import DateColumn, with_dates
from graphstack.data.rows import unique_rows
from graphstack.data.schema import Domain
from graphstack.formats.tables import dates, names


def with_fact_dates(data: Dataset) -> Dataset:
    columns = []
    for table in data.tables.values():
        name, types = table.predicate
        dated = [each for each in types if _holds_dates(data.domains[each], name)]
        places = [
            place
            for place, each in enumerate(types, start=1)
            if each not in dated and data.domains[each].kind == "entity"
        ]
        if dated and places:
            repeats = len(unique_rows(table.rows[:, [0, *places]])) < len(table.rows)
            own_row = len(types) > 2 or repeats
            role = names.date_role(name, name, has_parent=own_row)
            subject = tuple(types[place - 1] for place in places)
            columns.append(DateColumn(name, None, subject, role, own_row))
    return with_dates(data, columns, None)


def _holds_dates(domain: Domain, predicate: str) -> bool:
    """Numbers do only under a name that says so."""
    is_named = domain.kind != "entity" and names.is_dated(predicate)
    texts = (text.strip("\"'").replace("_", "-") for text in domain.values)
    return dates.resemble_dates(predicate if is_named else domain.name, texts)
