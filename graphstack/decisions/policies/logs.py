"""Demonstrations: a log of states and of the actions chosen in them, as tables or a fact file.

Every fact begins with the id of its state: `on(s1, a, b)`. So does an action: `move(s1, a, b, c)`.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from graphstack.data.schema import Kind
from graphstack.data.spelling import as_flag, respellings
from graphstack.data.text import as_text
from graphstack.decisions.domains import Atom, Problem, written
from graphstack.decisions.inferred import Inferrer, folded
from graphstack.decisions.policies.environments import Environment
from graphstack.decisions.policies.gradients import Visit
from graphstack.decisions.policies.states import NAME, ROLL, Schema, State
from graphstack.decisions.policies.worlds import DomainWorld, Trial, World
from graphstack.decisions.simulator import MAX_ACTIONS
from graphstack.errors import InputError, listing, unknown
from graphstack.formats.facts.program import Program
from graphstack.formats.folders import find_tables, read_tables, table_name
from graphstack.formats.known import FACTS, format_of
from graphstack.formats.recipe_format import TableRecipe
from graphstack.formats.tables.column import Column
from graphstack.formats.tables.numbers import could_be_number, is_amount, read_numbers
from graphstack.formats.tables.sheet import Request, Sheet
from graphstack.formats.tables.typed import from_frame
from graphstack.logic.facts import rows_of
from graphstack.logic.source import Source
from graphstack.logic.tokens import amount

ACTION_COLUMN = "action"
MAX_EXAMPLES = 5_000_000  # legal actions, over all the states of a log
MAX_VALUES = 200  # a category with more is expected to have new ones
MAX_NAMED = 30  # objects of one type that rules may tell apart by their names
_FACT_FILES = (".pl", ".pro", ".txt", ".db", ".facts")

Log = dict[str, list[Atom]]  # each state's facts and actions, by its id


class LoggedWorld:
    """A world that is known only from a log. Any objects of the right types make a legal action."""

    name, discount, max_steps = "the log", 1.0, 1

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def state_of(self, given: Any) -> State:
        """From facts or, if the log was one table, from a value for each column."""
        if isinstance(given, Mapping | pd.Series):
            given = [pair for pair in given.items() if not pd.isna(pair[1])]
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError('Give a state as its facts, such as [("on", "a", "b")].')
        schema, facts, objects = self.schema, set(), defaultdict(set)
        for name, *terms in given:
            if name not in schema.predicates:
                raise unknown("predicate", name, schema.predicates)
            if len(terms) != len(types := schema.predicates[name]):
                raise InputError(f"{name} takes {len(types)} arguments, not {len(terms)}.")
            texts = [self._spelled(name, *each) for each in zip(terms, types, strict=True)]
            for text, its in zip(texts, types, strict=True):
                if its not in schema.kinds:
                    objects[its].add(text)
                elif schema.kinds[its] == "number" and not math.isfinite(amount(text)):
                    raise InputError(f"{name} takes a number where it is given {text!r}.")
            facts.add((name, *texts))
        if absent := sorted(set(schema.always) - {each[0] for each in facts}):
            raise InputError(f"The state lacks {listing(absent)}, which every logged state had.")
        for its, constants in schema.constants.items():
            objects[its].update(constants)
        for its, names in objects.items():
            facts |= {(ROLL + its, each) for each in names}
            if kind := schema.kinds.get(its + NAME):
                told = (n for n in names if kind == "category" or math.isfinite(amount(n)))
                facts |= {(its + NAME, n, self._name(n, its)) for n in told}
        choices = {n: [sorted(objects[t]) for t in types] for n, types in schema.actions.items()}
        if sum(math.prod(map(len, each)) for each in choices.values()) > MAX_ACTIONS:
            raise InputError(
                f"it has over {MAX_ACTIONS:,} actions. Give a domain that limits them."
            )
        actions = [(name, *args) for name, each in choices.items() for args in product(*each)]
        return State(frozenset(facts), tuple(actions))

    def _name(self, text: str, type_name: str) -> str:
        known = self.schema.values.get(type_name + NAME, ())
        text = (known and as_flag(text)) or text
        return respellings([text], known).get(text, text)

    def _spelled(self, name: str, term: Any, type_name: str) -> str:
        if self.schema.kinds.get(type_name) != "category":
            return as_text(term)
        text, known = as_flag(as_text(term)) or as_text(term), self.schema.values.get(type_name)
        if known is None or text in known:
            return text
        if not (found := respellings([text], known)):
            raise InputError(f"The log never had {text!r} for {name}, only {listing(known)}.")
        return found[text]

    def answer(self, action: Atom) -> Atom:
        return action

    def trials(self, count: int, repeats: int, chance: random.Random) -> list[Trial]:
        raise InputError(
            "A policy that was learned from a log alone has no world to act in. Train it with a "
            "domain or an environment beside the demonstrations."
        )

    def document(self) -> dict[str, Any]:
        return {"log": self.schema}


def read_log(given: Any) -> tuple[Log, list[str] | None]:
    """The log and, if it is one table with a row for each step, the actions in it."""
    if hasattr(given, "to_tables"):
        given = given.to_tables()
    if isinstance(given, pd.DataFrame):
        given = {"steps": given}
    if isinstance(given, Mapping) and all(isinstance(t, pd.DataFrame) for t in given.values()):
        sheets = [s for n, table in given.items() for s in from_frame(str(n), table).values()]
    elif not isinstance(given, str | PathLike):
        raise InputError(f"Demonstrations are tables or a path, not a {type(given).__name__}.")
    elif not (path := Path(given)).exists():
        raise InputError(f"There are no demonstrations at {path}. Check the path.")
    elif path.is_dir():
        found = find_tables(path, {}, None)
        if unread := [each.name for each in found.unread if each.suffix.lower() in _FACT_FILES]:
            raise InputError(f"{path} has {listing(unread)}. Name one fact file, or only tables.")
        sheets = list(found.sheets.values())
    elif path.suffix.lower() in _FACT_FILES or format_of(path) is FACTS:
        return _of_facts(Source.read(path)), None
    else:
        sheets = list(read_tables([path], Request(table_name(path), TableRecipe(), None)).values())
    if len(sheets) == 1 and ACTION_COLUMN in sheets[0].columns:
        return _of_steps(sheets[0])
    log = defaultdict(list)
    for sheet in sheets:
        last = list(sheet.columns.values())[-1]
        amounts = [last.name] * is_amount(last.without(last.blanks))  # whole numbers may be ids
        for number, row in enumerate(_rows(sheet, amounts)):
            if "" in row:
                raise InputError(
                    f"{sheet.place(number)}: a cell is empty. Fill it, or drop the row."
                )
            log[row[0]].append((sheet.name, *row[1:]))
    return log, None


def world_of(log: Log, actions: Sequence[str] | None) -> LoggedWorld:
    """Places that share a value have one type. One that no other place shares is a category.

    What is shared may be values all the same, such as low and high. So rules may also test the
    names of a few objects of which nothing else is said, and the size of what may be an id.
    """
    if not actions:
        raise InputError("Name the predicates that are actions, with --actions (actions=).")
    arities: dict[str, int] = {}
    values, links = defaultdict(set), nx.Graph()
    for name, *terms in (fact for facts in log.values() for fact in facts):
        if arities.setdefault(name, len(terms)) != len(terms):
            raise InputError(f"The log has {name} with {arities[name]} and {len(terms)} arguments.")
        for place, term in enumerate(terms):
            values[name, place].add(term)
    for name in (each for each in actions if each not in arities):
        raise unknown("action", name, arities)
    types, kinds = {}, dict[str, Kind]()
    owners = {(name, i) for name, i in values if name not in actions and i < arities[name] - 1}
    taken = {text for (name, _), texts in values.items() if name in actions for text in texts}
    ids, doubtful = taken.union(*(values[each] for each in owners)), set()
    for (name, place), texts in values.items():
        is_last = place == arities[name] - 1 and name not in actions
        is_number = is_last and all(math.isfinite(amount(each)) for each in texts)
        is_id = is_number and bool(texts & taken) and all(map(str.isdigit, texts))
        if is_id and _is_single(log, name):
            is_id = 2 * len(texts - ids) <= len(texts) or _is_taken(log, name, actions)
            doubtful.add((name, place))
        is_flat = not any(arities[each] for each in actions) and max(arities.values()) == 1
        if is_flat or (is_number and not is_id):
            types[name, place] = f"{name}_value"
            kinds[f"{name}_value"] = "number" if is_number else "category"
        else:
            links.add_edges_from(((name, place), text) for text in texts)
    groups = [[n for n in each if isinstance(n, tuple)] for each in nx.connected_components(links)]
    things, members = 0, {}
    for places in sorted(map(sorted, groups)):
        (name, place), *others = places
        if not others and name not in actions and place == arities[name] - 1:
            types[name, place], kinds[f"{name}_value"] = f"{name}_value", "category"
        else:
            things += 1
            its = f"thing_{chr(96 + things)}" if things > 1 else "thing"
            types |= dict.fromkeys(places, its)
            names = set().union(*(values[each] for each in places))
            if len(names) <= MAX_NAMED and owners.isdisjoint(places):
                members[its], kinds[its + NAME] = tuple(sorted(names)), "category"
            if doubtful.intersection(places):
                kinds[its + NAME] = "number"
    heads = {name: tuple(types[name, i] for i in range(arities[name])) for name in sorted(arities)}
    predicates = {name: each for name, each in heads.items() if name not in actions}
    predicates |= {ROLL + each: (each,) for each in sorted(set(types.values()) - kinds.keys())}
    named = [each.removesuffix(NAME) for each in kinds if each.endswith(NAME)]
    predicates |= {its + NAME: (its, its + NAME) for its in named}
    schema = Schema(predicates, {name: heads[name] for name in sorted(actions)}, kinds)
    seen = {
        its: _one_spelling_each(values[place])
        for place, its in types.items()
        if kinds.get(its) == "category" and len(values[place]) <= MAX_VALUES
    }
    seen |= {
        its + NAME: _one_spelling_each(names)
        for its, names in members.items()
        if kinds[its + NAME] == "category"
    }
    common = set(predicates).intersection(*({each[0] for each in facts} for facts in log.values()))
    always = tuple(filter(schema.is_value, sorted(common)))
    unlisted = _unlisted(log, types, actions)
    constants = {its: names for its, names in members.items() if its in unlisted}
    return LoggedWorld(replace(schema, values=seen, always=always, constants=constants))


def _is_single(log: Log, name: str) -> bool:
    """Whether a predicate's last argument has one value for the others, as a measure has."""
    facts = {(state, *each) for state, its in log.items() for each in its if each[0] == name}
    return len({each[:-1] for each in facts}) == len(facts)


def _is_taken(log: Log, name: str, actions: Sequence[str]) -> bool:
    """Whether some action often takes a last argument of this predicate in the same state."""
    hits = defaultdict(list)
    for facts in log.values():
        lasts = {each[-1] for each in facts if each[0] == name}
        for action, *terms in (each for each in facts if lasts and each[0] in actions):
            hits[action].append(not lasts.isdisjoint(terms))
    return any(4 * sum(each) > len(each) for each in hits.values())


def _unlisted(log: Log, types: Mapping[tuple[str, int], str], actions: Sequence[str]) -> set[str]:
    """The types of which an action took an object that no fact of its state has."""
    found = set()
    for facts in log.values():
        taken, stated = set[tuple[str, str]](), set[tuple[str, str]]()
        for name, *terms in facts:
            typed = ((types[name, place], term) for place, term in enumerate(terms))
            (taken if name in actions else stated).update(typed)
        found |= {its for its, _ in taken - stated}
    return found


def _one_spelling_each(texts: Iterable[str]) -> tuple[str, ...]:
    kept: list[str] = []
    for text in sorted({as_flag(each) or each for each in texts}, reverse=True):
        kept += [text] * (not respellings([text], kept))
    return tuple(sorted(kept))


def visits_in(log: Log, world: World) -> list[Visit]:
    """A state with no action, such as an episode's last, teaches nothing and is passed over."""
    names = {folded(name): name for name in world.schema.actions}
    if isinstance(world, Environment):
        names = {str(world.answer(each)): each[0] for each in world.actions} | names
    inferrer = Inferrer(world.domain) if isinstance(world, DomainWorld) else None
    visits, examples = [], 0
    for state_id, entries in log.items():
        chosen = [(names[folded(e[0])], *e[1:]) for e in entries if folded(e[0]) in names]
        facts = [each for each in entries if folded(each[0]) not in names]
        try:
            if len(chosen) > 1:
                raise InputError(
                    f"it has {len(chosen)} actions, as if several steps shared its id. Give each "
                    "step of each episode an id of its own."
                )
            for state, action in _steps(world, inferrer, facts, chosen):
                if action not in state.actions:
                    raise InputError(f"{written(action)} is not legal there, or the goal holds.")
                visits += [Visit(state, action, 1.0)] * (len(state.actions) > 1)
                examples += len(state.actions)
        except InputError as error:
            raise InputError(f"In the demonstrations, the state {state_id}: {error}") from None
        if examples > MAX_EXAMPLES:
            raise InputError(f"The log's states have over {MAX_EXAMPLES:,} legal actions in all.")
    if not visits:
        raise InputError(
            f"The log has no state with a choice among {listing(world.schema.actions)}. "
            "Write an action as a fact that begins with its state's id, as in move(s1, a, b)."
        )
    return visits


def _steps(
    world: World, inferrer: Inferrer | None, facts: list[Atom], chosen: list[Atom]
) -> Iterator[tuple[State, Atom]]:
    for name, *terms in chosen:
        if len(terms) != len(types := world.schema.actions[name]):
            raise InputError(f"{name} takes {len(types)} arguments after the state's id.")
        if isinstance(world, Environment):
            yield world.observed({each[0]: each[-1] for each in facts}), (name,)
        elif isinstance(world, DomainWorld) and inferrer:
            like = Problem("", world.domain, {}, frozenset(), ())
            has_goal = any(inferrer.is_goal(each[0]) for each in facts)
            if not has_goal and len({each.goal for each in world.problems}) == 1:
                like = replace(world.problems[0], facts=frozenset())
            typed = zip(terms, (t for _, t in world.domain.actions[name].parameters), strict=True)
            problem = inferrer.problem("", facts, typed, like)
            spelled = [each if each in problem.objects else each.lower() for each in terms]
            yield world.seen(problem), (name, *spelled)
        else:
            state = world.state_of(facts)
            for term, its in zip(terms, types, strict=True):
                if (ROLL + its, term) not in state.facts:
                    raise InputError(
                        f"{name} takes {term}, which is in none of its facts, so a policy could "
                        "not choose it. List each state's objects in facts, as in city(s1, rome)."
                    )
            yield state, (name, *terms)


def _rows(sheet: Sheet, measured: Iterable[str]) -> Iterator[tuple[str, ...]]:
    columns = sheet.columns | {name: _plain(sheet, sheet.columns[name]) for name in measured}
    return zip(*(column.cells() for column in columns.values()), strict=True)


def _plain(sheet: Sheet, column: Column) -> Column:
    """A column that is mostly numbers, with one spelling for each and no marks for missing ones."""
    stated = column.without(column.blanks)
    fits = [could_be_number(text) for text in stated.texts]
    if 2 * stated.counts[fits].sum() <= stated.filled:
        return column
    if not all(fits):
        raise InputError(f"{sheet.cite(stated, fits.index(False))} among numbers. Mend it.")
    numbers, codes = read_numbers(sheet, stated, None)
    return replace(stated, codes=codes, values=numbers)


def _of_steps(sheet: Sheet) -> tuple[Log, list[str]]:
    log, actions = {}, set()
    for number, row in enumerate(_rows(sheet, sheet.columns.keys() - {ACTION_COLUMN})):
        cells = dict(zip(sheet.columns, row, strict=True))
        if not (action := cells.pop(ACTION_COLUMN)) or action in cells:
            raise InputError(f"{sheet.place(number)}: the action is missing, or names a column.")
        log[f"at {sheet.place(number)}"] = [(action,), *(p for p in cells.items() if p[1])]
        actions.add(action)
    return log, sorted(actions)


def _of_facts(source: Source) -> Log:
    program, log = Program([source], "facts"), defaultdict(list)
    if program.rules or program.skipped:
        raise InputError(f"{source.name} has rules. Give those as --background (background=).")
    for (name, arity), columns in program.facts.items():
        if not arity:
            problem = f"{name} has no state. Begin every fact with a state's id, as in {name}(s1)."
            raise source.error(max(source.text.find(name), 0), problem)
        for state_id, *terms in sorted(rows_of(columns)):
            log[state_id].append((name, *terms))
    return log
