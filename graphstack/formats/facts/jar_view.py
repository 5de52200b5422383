"""A dataset as the jars can learn from it: a true-or-false or numeric target, and binned votes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset, Domain, Labels, Mode, Predicate, Table, Target

BINS = 10


class View(NamedTuple):
    """`helper` names the predicate that was added to `data` to tell classes apart, if any."""

    data: Dataset
    labels: Labels
    helper: str | None = None


def jar_view(data: Dataset) -> View:
    """Of two classes the rarer is true. With more, an example is a pair of entity and class."""
    labels, name = data.labels, target_name(data)
    if labels.target.kind != "classes":
        return View(data, replace(labels, target=replace(labels.target, name=name)))
    if len(labels.target.classes) <= 2:
        values = (labels.values == positive_class(data)).astype(np.float64)
        target = Target(name, labels.target.types, "binary")
        return View(data, replace(labels, target=target, values=values))
    return _pairs(data, name)


def target_name(data: Dataset) -> str:
    """The name of the examples in fact files: `topic=Theory` becomes topic_Theory."""
    target = data.target
    name = target.name if target.name in data.declared else target.name.replace("=", "_")
    if target.kind == "classes" and len(target.classes) <= 2:
        name = f"{name}_{target.classes[positive_class(data)]}"
    return _unused(name, data)


def positive_class(data: Dataset) -> int:
    """The index of the rarer of two classes; on a tie, of the second."""
    counts = np.bincount(data.labels.values.astype(np.intp))
    return len(counts) - 1 - int(counts[::-1].argmin())


def with_binned_votes(data: Dataset) -> Dataset:
    """Stacked numbers become facts such as vote(ann, at_least_0_25), one for each bound reached.

    The jars test only equality, and in this form an equality is a threshold.
    """
    for key, table in list(data.tables.items()):
        domains = []
        for place, type_name in enumerate(table.predicate.types):
            if table.example_only and data.domains[type_name].kind == "number":
                name = _unused(f"{table.predicate.name}_bound{place}", data)
                table, domain = _binned(table, place, data.domains[type_name], name)
                domains.append(domain)
        if domains:
            data = data._less([key])._with_tables([table], domains)
    return data


def _binned(table: Table, place: int, numbers: Domain, name: str) -> tuple[Table, Domain]:
    values = numbers.numbers[table.rows[:, place + 1]]
    steps = np.arange(1, BINS) / BINS
    distinct = np.unique(values)
    # Quantiles of the distinct values: many entities with no voter share one value.
    middles = (distinct[:-1] + distinct[1:]) / 2
    cuts = np.quantile(middles, steps, method="nearest") if len(middles) >= BINS else middles
    bounds = sorted({float(f"{cut:.3g}") for cut in cuts})
    spelled = [np.format_float_positional(bound, trim="-") for bound in bounds]
    texts = [f"at_least_{text.replace('.', '_').replace('-', 'minus_')}" for text in spelled]
    domain = Domain.of(name, "category", texts)
    facts, reached = np.nonzero(values[:, None] >= np.array(bounds))
    rows = table.rows[facts]
    rows[:, place + 1] = domain.encode(texts)[reached]
    types = list(table.predicate.types)
    types[place] = name
    return replace(
        table, predicate=Predicate(table.predicate.name, tuple(types)), rows=rows
    ), domain


def _pairs(data: Dataset, name: str) -> View:
    labels = data.labels
    helper, class_type = _unused(f"{name}_is", data), _unused(f"{name}_class", data)
    classes = Domain.of(class_type, "category", labels.target.classes)
    codes = classes.encode(labels.target.classes)
    names = replace(classes, name=_unused(f"{name}_name", data))
    facts = np.array([(w, c, c) for w in range(len(data.worlds)) for c in codes], np.int32)
    table = Table(Predicate(helper, (classes.name, names.name)), facts)
    data = data._with_tables([table], [classes, names])
    data = replace(data, modes=(*data.modes, Mode(helper, ("+", "#"))))
    example, choice = np.divmod(np.arange(len(labels.rows) * len(codes)), len(codes))
    pairs = Labels(
        Target(name, (*labels.target.types, class_type), "binary"),
        np.column_stack([labels.rows[example], codes[choice]]),
        (labels.values[example] == choice).astype(np.float64),
        labels.splits[example],
        labels.unlabelled,
    )
    return View(data, pairs, helper)


def _unused(name: str, data: Dataset) -> str:
    """Targets and predicates must differ in more than letter case or arity for the jars."""
    taken = {table.predicate.name.casefold() for table in data.tables.values()}
    while name.casefold() in taken or (name in data.domains and name != data.target_name):
        name += "_"
    return name
