"""What is known and what is open, from .db files or a Dataset, and formulas that fit it."""

import logging
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset, Domain, Rows, Target
from graphstack.data.hidden import WAYS_OUT, refuse_unknown
from graphstack.data.rows import find_rows, row_keys, stack_rows, unique_rows
from graphstack.data.targets import match_name
from graphstack.data.text import is_number
from graphstack.errors import InputError, listing, unknown
from graphstack.formats.facts.alchemy import read_atoms
from graphstack.formats.facts.locate import error_at
from graphstack.logic.formulas import (
    COMPARISONS,
    Declared,
    Formula,
    Program,
    atoms,
    facts_in,
    with_atoms,
)
from graphstack.logic.rules import Literal, Term
from graphstack.logic.source import Source
from graphstack.translate.alchemy import atom_name

MAX_ATOMS = 5_000_000

_log = logging.getLogger("graphstack")


class Relation(NamedTuple):
    """The atoms of one predicate. Any that is neither `true` nor `unknown` is false."""

    types: tuple[str, ...]
    true: Rows
    unknown: Rows
    one_of: tuple[int, ...] = ()

    def groups(self, rows: Rows) -> Rows:
        """The atoms less the arguments of which exactly one value holds."""
        return np.delete(rows, [place + 1 for place in self.one_of], axis=1)


@dataclass(frozen=True)
class Evidence:
    """`members` says which worlds have which constants of each type; others are left out whole."""

    worlds: tuple[str, ...]
    domains: Mapping[str, Domain]
    members: Mapping[str, Rows]
    relations: Mapping[str, Relation]
    active: tuple[int, ...]
    listed: Mapping[str, Rows] = field(default_factory=dict)  # all atoms of a dataset's target

    def having(self, name: str, relation: Relation) -> "Evidence":
        return replace(self, relations={**self.relations, name: relation})

    def only(self, worlds: Collection[int]) -> "Evidence":
        def own(rows: Rows) -> Rows:
            return rows[np.isin(rows[:, 0], list(worlds))]

        relations = {
            name: each._replace(true=own(each.true), unknown=own(each.unknown))
            for name, each in self.relations.items()
        }
        members = {name: own(rows) for name, rows in self.members.items()}
        return replace(self, members=members, relations=relations, active=tuple(sorted(worlds)))

    def every(self, name: str, types: Sequence[str]) -> Rows:
        """All atoms that a predicate could have."""
        if name in self.listed:
            return self.listed[name]
        columns = {
            world: [self.members[each][self.members[each][:, 0] == world, 1] for each in types]
            for world in self.active
        }
        size = sum(math.prod(map(len, each)) for each in columns.values())
        if size > MAX_ATOMS:
            raise InputError(
                f"{name} has {size:,} possible atoms, and the limit for an open predicate is "
                f"{MAX_ATOMS:,}. Divide the evidence into worlds, or ask about fewer entities."
            )
        return np.concatenate([
            stack_rows(world, [grid.ravel() for grid in np.meshgrid(*each, indexing="ij")])
            for world, each in columns.items()
        ])  # fmt: skip

    def opened(self, name: str, false: Rows | None = None) -> "Evidence":
        """With every atom of a predicate unknown, unless it is true or stated to be `false`."""
        relation = self.relations[name]
        every = self.every(name, relation.types)
        stated = relation.true if false is None else np.concatenate([relation.true, false])
        return self.having(name, relation._replace(unknown=every[find_rows(every, stated) < 0]))

    def constants(self, types: Sequence[str], rows: Rows) -> list[tuple[str, ...]]:
        columns = [self.domains[name].values[rows[:, i]] for i, name in enumerate(types, start=1)]
        return list(zip(*columns, strict=True)) if columns else [()] * len(rows)

    def names(self, name: str, rows: Rows) -> list[str]:
        """Such as `P(A,B)`, after the world's name if there are several."""
        worlds = [f"{each}: " * (len(self.worlds) > 1) for each in self.worlds]
        spelled = self.constants(self.relations[name].types, rows)
        return [
            worlds[w] + atom_name(name, each) for w, each in zip(rows[:, 0], spelled, strict=True)
        ]


def with_one_value_each(evidence: Evidence, name: str, false: Rows | None = None) -> Evidence:
    """Where a `!` predicate has no true value, all that are not `false` are unknown."""
    relation = evidence.relations[name]
    groups = relation.groups(relation.true)
    _, first, counts = np.unique(row_keys(groups), return_index=True, return_counts=True)
    for place in first[counts > 1][:1]:
        twice = relation.true[(groups == groups[place]).all(axis=1)]
        raise InputError(
            f"{name} is declared with !, so exactly one value holds, but the evidence has "
            f"{listing(evidence.names(name, twice), 3)}. Keep one, or remove the !."
        )
    every = evidence.every(name, relation.types)
    wanting = every[find_rows(relation.groups(every), groups) < 0]
    left = wanting if false is None else wanting[find_rows(wanting, false) < 0]
    for atom in evidence.names(
        name, wanting[find_rows(relation.groups(wanting), relation.groups(left)) < 0][:1]
    ):
        raise InputError(
            f"{name} is declared with !, so exactly one value holds, but {atom} and all its "
            "alternatives are stated to be false. Leave one open, or remove the !."
        )
    return evidence.having(
        name, relation._replace(unknown=unique_rows(np.concatenate([relation.unknown, left])))
    )


def from_files(
    program: Program,
    files: Sequence[Path],
    opened: Collection[str],
    encoding: str,
    *,
    unstated_are_open: bool,
) -> Evidence:
    """Each file is a world. A predicate is false where it is not stated, unless it is `opened`.

    With `unstated_are_open`, so is one that the evidence never mentions, as in Alchemy.
    """
    declared = program.predicates
    worlds, listed = read_atoms(
        files, {name: each.types for name, each in declared.items()}, encoding
    )
    worlds = worlds or {"all": (Source("", ""), {})}
    shared: dict[str, set[str]] = defaultdict(set)
    for name, constants in (*program.domains.items(), *listed.items()):
        shared[name].update(constants)
    for literal in (each for formula in program.formulas for each in facts_in(formula.body)):
        for term, name in zip(literal.args, declared[literal.name].types, strict=True):
            shared[name].update([term] if isinstance(term, str) else [])
    texts = [defaultdict[str, set[str]](set) for _ in worlds]
    for own, (source, facts) in zip(texts, worlds.values(), strict=True):
        for (signed, arity), columns in facts.items():
            if (name := signed.lstrip("!?")) not in declared:
                if near := match_name(name, declared):
                    raise error_at(
                        [source],
                        (name, arity),
                        None,
                        f"{name} is declared as {near}. Spell both alike.",
                    )
                _log.info(
                    "The program does not declare %s, so its atoms in %s are left out.",
                    name,
                    source.name,
                )
                continue
            for type_name, column in zip(declared[name].types, columns, strict=True):
                own[type_name].update(column)
    domains, members = {}, {}
    for name in {name for each in declared.values() for name in each.types}:
        domains[name] = Domain.of(name, "entity", shared[name].union(*(own[name] for own in texts)))
        codes = [np.sort(domains[name].encode(shared[name] | own[name])) for own in texts]
        members[name] = np.concatenate([stack_rows(w, [each]) for w, each in enumerate(codes)])

    def stated(sign: str, name: str) -> Rows:
        types, parts = declared[name].types, []
        for world, (_, facts) in enumerate(worlds.values()):
            if (columns := facts.get((sign + name, len(types)))) is not None:
                parts.append(
                    stack_rows(
                        world, [domains[t].encode(c) for t, c in zip(types, columns, strict=True)]
                    )
                )
        return unique_rows(np.concatenate([no_rows(len(types)), *parts]))

    evidence = Evidence(tuple(worlds), domains, members, {}, tuple(range(len(worlds))))
    used = {each.name for formula in program.formulas for each in facts_in(formula.body)}
    for name in (name for name in declared if name in used or name in opened):
        true, false, missing = (stated(sign, name) for sign in ("", "!", "?"))
        evidence = evidence.having(
            name, Relation(declared[name].types, true, missing, declared[name].one_of)
        )
        twice = np.concatenate(
            [
                true[find_rows(true, np.concatenate([false, missing])) >= 0],
                false[find_rows(false, missing) >= 0],
            ]
        )
        for atom in evidence.names(name, twice[:1]):
            raise InputError(f"The evidence gives {atom} two truth values. Remove one of them.")
        is_silent = not (len(true) + len(false) + len(missing) or name in program.closed)
        if unstated_are_open and (name in opened or is_silent):
            if name not in opened:
                _log.info(
                    "The evidence says nothing of %s, so it is unknown. A * before its "
                    "declaration makes it false.",
                    name,
                )
            evidence = evidence.opened(name, false)
        if declared[name].one_of:
            evidence = with_one_value_each(evidence, name, false)
    return evidence


def no_rows(arity: int) -> Rows:
    return np.empty((0, 1 + arity), np.int32)


def has_target(data: Dataset) -> bool:
    """A number is no atom, so formulas about such a dataset concern only its facts."""
    return data.target_name is not None and data.target.kind != "number"


def target_of(target: Target) -> tuple[str, Declared]:
    """A class is a last argument, of which exactly one value holds."""
    name = target.name.partition("=")[0]
    if target.kind == "number":
        raise InputError(
            f"Formulas are true or false, and {name} is a number. Choose another target."
        )
    if target.kind == "binary":
        return name, Declared(target.types)
    return name, Declared((*target.types, f"{name}_class"), (len(target.types),))


def labelled(
    relation: Relation, rows: Rows, labels: np.ndarray, unknown: Rows, classes: int
) -> Relation:
    """The target's atoms, given some examples' labels. `classes` is 0 for true and false."""
    unknown = unique_rows(unknown)
    if not classes:
        return relation._replace(true=unique_rows(rows[labels > 0]), unknown=unknown)
    every = np.column_stack(
        [np.repeat(unknown, classes, axis=0), np.tile(np.arange(classes), len(unknown))]
    )
    return relation._replace(
        true=unique_rows(np.column_stack([rows, labels]).astype(np.int32)),
        unknown=every.astype(np.int32),
    )


def from_dataset(
    data: Dataset,
    predicates: Mapping[str, Declared],
    classes: Sequence[str] = (),
    opened: Sequence[str] = (),
) -> Evidence:
    """These predicates' facts, with nothing unknown. The target has no atoms yet."""
    closed = [
        f"{name}/{len(types)}" for name, (types, _) in predicates.items() if name not in opened
    ]
    refuse_unknown(data, f"which these formulas would take as false. {WAYS_OUT}", closed)
    if data.timing is not None:
        raise InputError(
            f"The examples of {data.name} each have a time, and formulas would see what came after "
            "it. Read the data as of one date, with --as-of, or use another learner."
        )
    domains, members, relations, count = (
        dict(data.domains),
        dict(data.entities),
        {},
        len(data.worlds),
    )
    for name, (types, one_of) in predicates.items():
        table = data.tables.get(f"{name}/{len(types)}")
        relations[name] = Relation(
            types, table.rows if table else no_rows(len(types)), no_rows(len(types)), one_of
        )
        for each in types:
            domains.setdefault(each, Domain(each, "category", np.array(classes, dtype=object)))
            if each not in members:
                codes = np.arange(len(domains[each]), dtype=np.int32)
                members[each] = stack_rows(
                    np.repeat(np.arange(count), len(codes)), [np.tile(codes, count)]
                )
    return Evidence(data.worlds, domains, members, relations, tuple(range(count)))


def types_in(formula: Formula, predicates: Mapping[str, Declared | Relation]) -> dict[int, str]:
    """The type of each variable. Refuses a formula that does not fit the predicates."""
    types: dict[int, str] = {}
    for name, args in facts_in(formula.body):
        if name not in predicates:
            raise formula.error(
                f"{unknown('predicate', name, predicates)} Or declare it, as in {name}(person)."
            )
        wanted = predicates[name].types
        if len(args) != len(wanted):
            raise formula.error(
                f"{name} has {len(args)} arguments here, but it is {name}({', '.join(wanted)})."
            )
        for term, each in zip(args, wanted, strict=True):
            if isinstance(term, int) and types.setdefault(term, each) != each:
                raise formula.error(
                    f"{formula.names[term]} is both a {types[term]} and a {each}. Use two "
                    "variables."
                )
    for name, args in (each for each in atoms(formula.body) if each.name in COMPARISONS):
        variables = [term for term in args if isinstance(term, int)]
        for term in (term for term in variables if term not in types):
            raise formula.error(
                f"{formula.names[term]} is compared, but is in no predicate. If it is a constant, "
                "put it in double quotes."
            )
        if not variables:
            raise formula.error(f"{name} compares two constants. A variable begins in lower case.")
    return types


def check_comparisons(
    formula: Formula, types: Mapping[int, str], domains: Mapping[str, Domain]
) -> None:
    for literal in (each for each in atoms(formula.body) if each.name in COMPARISONS):
        if literal.name == "=" and len({types[t] for t in literal.args if isinstance(t, int)}) == 1:
            continue
        for term in literal.args:
            domain = domains[types[term]] if isinstance(term, int) else None
            texts = [term] if domain is None else [] if domain.kind == "number" else domain.values
            for text in (str(text) for text in texts if not is_number(str(text))):
                what = "values of one type, or numbers" if literal.name == "=" else "numbers"
                raise formula.error(f"{literal.name} compares {what}, and {text!r} is no number.")


def about(program: Program, data: Dataset, classes: Sequence[str] = ()) -> Program:
    """The program in a dataset's own names and spellings, with the declarations that it needs."""
    predicates = {
        each.predicate.name: Declared(each.predicate.types) for each in data.tables.values()
    }
    target, chosen = "", ""
    if has_target(data):
        target, declared = target_of(data.target)
        predicates[target] = declared
        chosen = data.target.name[len(target) + 1 :]
    for name, declared in program.predicates.items():
        if (found := match_name(name, predicates)) is None and set(declared.types) <= set(
            data.domains
        ):
            predicates[name] = declared
        elif found and found != target and len(declared.types) == len(predicates[found].types):
            predicates[found] = predicates[found]._replace(one_of=declared.one_of)
    aside = {table.predicate.name: key for key, (table, _) in data._aside.items()}
    used = dict.fromkeys([target] if target else [])

    def named(formula: Formula, literal: Literal) -> Literal:
        if literal.name in COMPARISONS:
            return literal
        name = match_name(literal.name, [*predicates, *aside])
        if name in aside and (name not in predicates or name in program.predicates):
            raise formula.error(
                f"{name} was left out, since it {data.about['left_out'][aside[name]]}. To use it "
                f"all the same, give --keep {name} (keep=)."
            )
        if name is None:
            raise formula.error(str(unknown("predicate", literal.name, predicates)))
        if table := data.tables.get(f"{name}/{len(literal.args)}"):
            if name in used and len(predicates[name].types) != len(literal.args):
                raise formula.error(f"{name} is used with two numbers of arguments. Use one.")
            predicates[name] = predicates[name]._replace(types=table.predicate.types)
        used[name] = None
        is_chosen = (
            name == target and str(literal.args[-1:]).casefold() == str((chosen,)).casefold()
        )
        return Literal(
            name, literal.args[: len(predicates[name].types)] if is_chosen else literal.args
        )

    formulas = [
        replace(each, body=with_atoms(each.body, lambda atom, of=each: named(of, atom)))  # type: ignore[misc]
        for each in program.formulas
    ]
    used |= dict.fromkeys(
        name for name in program.predicates if name in predicates and name not in aside
    )
    predicates = {name: predicates[name] for name in used}
    domains = from_dataset(data, predicates, classes).domains
    return Program(predicates, {}, tuple(_spelled(each, predicates, domains) for each in formulas))


def _spelled(
    formula: Formula, predicates: Mapping[str, Declared], domains: Mapping[str, Domain]
) -> Formula:
    types = types_in(formula, predicates)
    check_comparisons(formula, types, domains)
    mentions = [term for literal in atoms(formula.body) for term in literal.args]

    def term_in(domain: Domain, term: Term) -> Term:
        if isinstance(term, int):
            name = formula.names[term]
            is_lone = mentions.count(term) == 1 and term not in formula.per and len(name) > 1
            if is_lone and domain.kind != "number" and domain.code(name) >= 0:
                raise formula.error(
                    f"{name} is a value of {domain.name}, but in lower case it is a variable. "
                    f'Write "{name}" '
                    "in double quotes, or rename the variable."
                )
            return term
        if domain.code(term) >= 0:
            return str(domain.values[domain.code(term)])
        alike = (
            []
            if domain.kind == "number"
            else [v for v in domain.values if v.casefold() == term.casefold()]
        )
        if len(alike) != 1 and not (domain.kind == "number" and is_number(term)):
            raise formula.error(str(unknown(domain.name, term, domain.values)))
        return alike[0] if alike else term

    def spelled(literal: Literal) -> Literal:
        if literal.name not in COMPARISONS:
            wanted = [domains[each] for each in predicates[literal.name].types]
        elif literal.name == "=" and any(isinstance(term, str) for term in literal.args):
            wanted = [domains[types[term]] for term in literal.args if isinstance(term, int)] * 2
        else:
            return literal
        return literal._replace(args=tuple(map(term_in, wanted, literal.args)))

    return replace(formula, body=with_atoms(formula.body, spelled))
