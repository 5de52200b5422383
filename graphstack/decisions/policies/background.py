"""Background rules, such as `above`, which add facts to every state."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from graphstack.decisions.domains import Atom
from graphstack.decisions.policies.states import Schema
from graphstack.errors import InputError, unknown
from graphstack.formats.facts.program import Program
from graphstack.logic.clauses import is_comparison
from graphstack.logic.datalog import derive
from graphstack.logic.facts import show
from graphstack.logic.rules import Rule, literals
from graphstack.logic.source import Source
from graphstack.logic.stratify import stratify


class Background:
    """`schema` has the predicates of the states, and those that the rules define."""

    def __init__(self, source: Source | None, schema: Schema) -> None:
        self.text, self.schema = "" if source is None else source.text, schema
        self._strata: list[list[Rule]] = []
        if source is None or not source.text.strip():
            return
        program = Program([replace(source, path=None)], "background")
        if program.facts or program.has_imports:
            raise InputError(f"{source.name} must hold only rules. Put facts in the states.")
        stated = {(name, len(types)) for name, types in schema.predicates.items()}
        self._strata = stratify(program.rules, stated, (), program.skipped)
        for key, reason in program.skipped.items():
            raise InputError(f"{source.name}: the rule for {show(key)} {reason}. Rewrite it.")
        rules = [rule for stratum in self._strata for rule in stratum]
        self._needs = {call.name for rule in rules for call in literals(rule.body)}
        try:
            self.schema = _typed(rules, schema)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None

    def added_to(self, facts: frozenset[Atom]) -> frozenset[Atom]:
        if not self._strata:
            return facts
        rows = defaultdict(list)
        for fact in facts:
            if fact[0] in self._needs:
                rows[fact[0], len(fact) - 1].append(fact[1:])
        stated = {key: list(map(list, zip(*each, strict=True))) for key, each in rows.items()}
        derived = derive(self._strata, stated)
        return facts.union((name, *row) for (name, _), each in derived.items() for row in each)


def _typed(rules: list[Rule], schema: Schema) -> Schema:
    """A head's arguments take their types from the body. A constant in a head is a category."""
    types, kinds = dict(schema.predicates), dict(schema.kinds)
    heads = {rule.head.name for rule in rules}
    for name in sorted(heads & types.keys()):
        raise InputError(f"the states have {name} already. Give the rule another name.")
    for _ in range(len(heads) + 1):
        for rule in rules:
            known: dict[int | str, Any] = {}
            for call in (each for each in literals(rule.body) if not is_comparison(each)):
                if call.name not in types and call.name not in heads:
                    raise unknown("predicate", call.name, [*types, *heads])
                if len(its := types.get(call.name, call.args)) != len(call.args):
                    raise InputError(f"{call.name} takes {len(its)} arguments.")
                known |= dict(zip(call.args, its, strict=True)) if call.name in types else {}
            name, args = rule.head
            if all(isinstance(each, str) or each in known for each in args):
                own = {each: f"{name}_{i}" for i, each in enumerate(args) if isinstance(each, str)}
                kinds |= dict.fromkeys(own.values(), "category")
                found = tuple(str((known | own)[each]) for each in args)
                if types.setdefault(name, found) != found:
                    raise InputError(f"{name} is defined with arguments of two types or numbers.")
    for name in sorted(heads - types.keys()):
        raise InputError(f"no rule for {name} takes its arguments from the facts of a state.")
    return Schema(types, schema.actions, kinds)
