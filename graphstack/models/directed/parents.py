"""Directed rules as they are written, and their groundings for each example."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows, unique_rows
from graphstack.engine.plans import plan_for
from graphstack.engine.prover import MAX_SOLUTIONS, count_solutions, own, rule_holds
from graphstack.engine.store import store_for
from graphstack.errors import GraphstackError, InputError
from graphstack.logic.checking import checked, direction_of, with_known_constants
from graphstack.logic.clauses import NotDatalog, RuleMaker, mentioned
from graphstack.logic.parser import Parser
from graphstack.logic.rules import Aggregate, Body, Literal, Not, literals, mapped, renamed
from graphstack.logic.source import Source
from graphstack.logic.terms import Term, is_operator
from graphstack.sampling.factors import Longs

MAX_COMPLETIONS = 4096  # of one example's unobserved parents
MAX_ROWS = 2_000_000

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_PREFIX = re.compile(rf"(?:({_NUMBER})|t\(\s*(_|{_NUMBER})\s*\)|table\(([\w\s,]+)\))\s*::")

Cell = tuple[int, tuple[str, ...]]  # a rule's place, and the values of its table's variables
LEAK: Cell = (-1, ())


class DirectedRule(NamedTuple):
    """`ways` has a body for each alternative, with the variables that index the rule's table.

    `probability` is where learning starts or, if it `is_fixed`, stays. The leak has no way.
    """

    text: str
    ways: tuple[tuple[Body, tuple[int, ...]], ...]
    indexes: tuple[str, ...]
    probability: float | None
    is_fixed: bool


def read_rules(
    source: Source, data: Dataset, classes: list[str], *, strict: bool = True
) -> tuple[list[DirectedRule], int]:
    """The rules, and the place of the class that they cause. If `strict`, constants must occur."""
    rules, effects = list[DirectedRule](), set[int]()
    try:
        parser = Parser(source)
        while parser.kind != "end":
            prefix = _PREFIX.match(source.text, parser.start)
            if prefix:
                parser.move_to(prefix.end())
            start, term = parser.start, parser.statement()
            text = " ".join(source.text[start : parser.previous_end].split())
            try:
                rule, effect = _rule(term, text, prefix, data, classes, strict)
            except NotDatalog as reason:
                raise source.error(start, f"this rule {reason}.") from None
            except InputError as error:
                raise source.error(start, f"this rule cannot be used. {error}") from None
            if len(effects := effects | {effect}) > 1:
                raise source.error(
                    start, "the rules are causes of one class, and this one names the other."
                )
            if not rule.ways and not all(each.ways for each in rules):
                raise source.error(
                    start, "this is a second rule with no body. Keep one, as the leak."
                )
            rules.append(rule)
    except GraphstackError as error:
        raise InputError(str(error)) from None
    if not any(each.ways for each in rules):
        raise InputError("Give at least one rule, as in rules='ill(P) :- smokes(P, yes).'")
    return rules, effects.pop()


def _rule(
    term: Term,
    text: str,
    prefix: re.Match[str] | None,
    data: Dataset,
    classes: list[str],
    strict: bool,
) -> tuple[DirectedRule, int]:
    fixed, start, table = prefix.groups() if prefix else (None, None, None)
    probability = None if (fixed or start) in (None, "_") else float(fixed or start or 0)
    if probability is not None and not 0 <= probability <= 1:
        raise NotDatalog(f"has the probability {probability:g}, which is not from 0 to 1")
    if (term.args[0] if is_operator(term, ":-") else term).name in ("\\+", "not"):
        raise NotDatalog("has a negated head, but a rule here is a cause. Negate its body")
    indexes, ways = tuple(re.findall(r"\w+", table or "")), []
    for way in RuleMaker(totals=True).rules(term):
        effect = int(direction_of(way.head, data, classes) > 0)
        body = checked(
            way, data, partial(with_known_constants, data) if strict else lambda each: each
        )
        bound = mentioned(each for each in body if isinstance(each, Literal))
        for name in (name for name in indexes if name not in [way.names[v] for v in bound]):
            raise NotDatalog(f"has no literal that gives {name}, of its table, a value")
        ways += [(body, tuple(map(way.names.index, indexes)))] * is_operator(term, ":-")
    return DirectedRule(text, tuple(ways), indexes, probability, fixed is not None), effect


class Completions(NamedTuple):
    """A row for each example and each way to fill in its unobserved parents.

    `counts[row, cell]` groundings use that cell. A parent is a variable with `sizes` values, those
    of its `attributes`, and `slots` has for each row the values that it supposes.
    """

    owners: Longs
    counts: sparse.csr_array
    cells: list[Cell]
    slots: list[tuple[int, ...]]
    attributes: list[str]
    sizes: list[int]


def completions(
    data: Dataset,
    rules: Sequence[DirectedRule],
    rows: Rows,
    unobserved: Mapping[str, Sequence[str]],
) -> Completions:
    """`unobserved` has the values that each such attribute may have."""
    full, cells = _with_every_value(data, unobserved), {LEAK: 0}
    parents: dict[tuple[Any, ...], int] = {}
    sure: list[tuple[Longs, Longs, np.ndarray]] = [(np.empty(0, np.int64),) * 3]
    doubtful: dict[int, Counter[tuple[int, frozenset[tuple[int, int]]]]] = defaultdict(Counter)
    for place, rule in enumerate(rules):
        earlier: dict[tuple[int, ...], Rows] = {}
        for body, indexes in rule.ways:
            hidden = [each for each in literals(body) if each.key in unobserved]
            if any(each not in body or len(rule.ways) > 1 for each in hidden):
                raise InputError(
                    f"`{rule.text}` has an unobserved parent inside a negation, a total or a rule "
                    "with alternatives. Test its value directly."
                )
            is_plain = not any(isinstance(each, Not | Aggregate) for each in body)
            if is_plain and len(rule.ways) == 1 and not (hidden or indexes):
                counts = count_solutions(data, body, rows)  # type: ignore[arg-type]
                sure.append(
                    (
                        np.arange(len(rows)),
                        np.full(len(rows), cells.setdefault((place, ()), len(cells))),
                        counts,
                    )
                )
                continue
            owners, found, types = groundings(full, body, rows, rule.text)
            if len(rule.ways) > 1:  # a grounding that meets two alternatives is one cause
                names = tuple(sorted(types))
                whole = np.column_stack([owners, found[:, names]]).astype(np.int32)
                is_new = find_rows(whole, earlier.get(names, whole[:0])) < 0
                earlier[names] = np.concatenate([earlier.get(names, whole[:0]), whole])
                owners, found = owners[is_new], found[is_new]
            keys, key_of = np.unique(found[:, list(indexes)], axis=0, return_inverse=True)
            spelled = [
                tuple(
                    str(data.domains[types[v]].values[c]) for v, c in zip(indexes, key, strict=True)
                )
                for key in keys
            ]
            cell = np.array(
                [cells.setdefault((place, key), len(cells)) for key in spelled], np.int64
            )[key_of.ravel()]
            supposed: dict[int, set[tuple[int, int]]] = defaultdict(set)
            for literal in hidden:
                table = data.tables[literal.key]
                domains = [data.domains[each] for each in table.predicate.types]
                ids, codes = (
                    found[:, t] if isinstance(t, int) else np.full(len(found), d.code(t))
                    for t, d in zip(literal.args, domains, strict=True)
                )
                who = np.column_stack([rows[owners, 0], ids]).astype(np.int32)
                for at in np.flatnonzero(find_rows(who, table.rows[:, :2]) < 0).tolist():
                    parent = parents.setdefault((literal.key, *who[at].tolist()), len(parents))
                    supposed[at].add(
                        (parent, unobserved[literal.key].index(domains[1].values[codes[at]]))
                    )
            for at, values in supposed.items():
                doubtful[int(owners[at])][int(cell[at]), frozenset(values)] += 1
            sure.append((owners, cell, ~np.isin(np.arange(len(owners)), list(supposed)) * 1.0))
    owners, cell, counts = map(np.concatenate, zip(*sure, strict=True))
    certain = sparse.csr_array((counts * 1.0, (owners, cell)), (len(rows), len(cells)))
    attributes = [key for key, *_ in parents]
    sizes = [len(unobserved[key]) for key in attributes]
    owners, slots, more = _filled_in(doubtful, sizes, certain.shape)
    return Completions(
        owners, sparse.csr_array(certain[owners] + more), list(cells), slots, attributes, sizes
    )


def groundings(
    data: Dataset, body: Body, rows: Rows, text: str
) -> tuple[Longs, Rows, dict[int, str]]:
    """Each grounding's example, its variables' codes, and their types."""
    head, rows = data.target.types, own(rows)
    plain = tuple(each for each in body if not isinstance(each, Not | Aggregate))
    later = tuple(each for each in body if isinstance(each, Not | Aggregate))
    if count_solutions(data, plain, rows).sum() > MAX_SOLUTIONS:
        raise InputError(f"`{text}` has over {MAX_SOLUTIONS:,} groundings. Make it narrower.")
    owners, found, types = np.arange(len(rows)), rows[:, 1:], dict(enumerate(head))
    if plain:
        plan = plan_for(store_for(data, (each.key for each in literals(plain))), head, plain)
        counts, found = plan.solutions(rows, owners, MAX_SOLUTIONS)
        owners, types = np.repeat(owners, counts), plan.types
    if not len(owners):
        return owners, np.empty((0, max(mentioned(body), default=0) + len(head)), np.int32), types
    if later:
        order = {
            variable: place
            for place, variable in enumerate(dict.fromkeys([*sorted(types), *mentioned(later)]))
        }
        asked, wider = (
            np.hstack([rows[owners, :1], found[:, sorted(types)]]),
            tuple(types[each] for each in sorted(types)),
        )
        passed = rule_holds(
            data,
            tuple(mapped(each, partial(renamed, numbers=order)) for each in later),
            asked,
            wider,
        )
        owners, found = owners[passed], found[passed]
    return owners, found, types


def _with_every_value(data: Dataset, unobserved: Mapping[str, Sequence[str]]) -> Dataset:
    tables = dict(data.tables)
    for key, values in unobserved.items():
        table = tables[key]
        owner, domain = table.predicate.types[0], data.domains[table.predicate.types[1]]
        lacking = data.entities[owner][find_rows(data.entities[owner], table.rows[:, :2]) < 0]
        codes = np.setdiff1d(domain.encode(values), -1)
        every = np.column_stack(
            [np.repeat(lacking, len(codes), axis=0), np.tile(codes, len(lacking))]
        )
        tables[key] = replace(
            table, rows=unique_rows(np.concatenate([table.rows, every]).astype(np.int32))
        )
    return replace(data, tables=tables) if unobserved else data


def _filled_in(
    doubtful: Mapping[int, Counter[tuple[int, frozenset[tuple[int, int]]]]],
    sizes: list[int],
    shape: tuple[int, int],
) -> tuple[Longs, list[tuple[int, ...]], sparse.csr_array]:
    """Each row's example and slots, and the groundings that it has only by supposition."""
    firsts = np.cumsum([0, *sizes]).tolist()
    owners = [each for each in range(shape[0]) if each not in doubtful]
    slots, entries = [tuple[int, ...]()] * len(owners), [(0, 0, 0)]
    for example, own_groundings in doubtful.items():
        parents = sorted({parent for _, values in own_groundings for parent, _ in values})
        ways = math.prod(sizes[each] for each in parents)
        if ways > MAX_COMPLETIONS or len(owners) - shape[0] + ways > MAX_ROWS:
            raise InputError(
                f"An example has {len(parents):,} unobserved parents, with {ways:,} combinations "
                f"of values. The limit is {MAX_COMPLETIONS:,} for one example, and {MAX_ROWS:,} "
                "in all. Narrow the rules, or leave out unobserved=."
            )
        for values in product(*(range(sizes[each]) for each in parents)):
            supposed = set(zip(parents, values, strict=True))
            entries += [
                (len(owners), cell, n)
                for (cell, needs), n in own_groundings.items()
                if needs <= supposed
            ]
            owners.append(example)
            slots.append(tuple(firsts[parent] + value for parent, value in sorted(supposed)))
    row, cell, counts = np.array(entries).T
    return (
        np.array(owners, np.int64),
        slots,
        sparse.csr_array((counts * 1.0, (row, cell)), (len(owners), shape[1])),
    )
