"""Paths from the example: what each leads to, what is known there, and how it may go on.

A path ends in a frame. What a row of that frame determines, through any number of parents, is an
attribute. Only a literal with several solutions, or one that joins back, makes a longer path.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from graphstack.engine.frames import Frame
from graphstack.engine.links import Link
from graphstack.engine.plans import plan_for
from graphstack.engine.proof_kernels import Floats, Ints
from graphstack.logic.rules import Literal, Term, renamed, variables
from graphstack.models.boosting.search.language import Language, Pattern

MAX_PARENTS, MAX_PARENT_STEPS = 48, 8
MAX_JOINED_PARENTS = 8  # literals that take two variables are tried among so many of the nearest
# Of such literals, how many are tried for attributes of the example, and of a path's end.
OWN_JOINS, FURTHER_JOINS, MAX_JOIN_DEPTH = 96, 12, 3
MAX_BINDINGS = 24  # of one pattern's other inputs

Literals = tuple[Literal, ...]


class Variable(NamedTuple):
    """`needs` are the literals that lead to it from the frame at which it was found."""

    type: str
    needs: Literals
    keyed: bool
    open: bool
    measured: bool = False


@dataclass(frozen=True, eq=False)
class Attribute:
    """For each row of a frame, the code of `variable` or -1. A flag has only 0 and -1."""

    kind: str  # number, category, entity or flag
    variable: int | None
    needs: Literals
    codes: Ints
    numbers: Floats | None = None

    def values(self) -> Floats:
        if self.numbers is None:
            return np.where(self.codes >= 0, self.codes, np.nan)
        return np.append(self.numbers, np.nan).take(self.codes)


class Step(NamedTuple):
    """A way to go on from a path. It `joins` if only a proof can follow it."""

    needs: Literals
    literal: Literal
    pattern: Pattern
    joins: bool

    @property
    def inputs(self) -> list[int]:
        return [int(self.literal.args[place]) for place in self.pattern.inputs]


class Path:
    """`goals` lead along `links` to `frame`, whose columns are the variables `held`.

    Variables keep their numbers in all longer paths. `stops` are the shorter paths that end on
    these links, and this one.
    """

    def __init__(self, language: Language, root: Frame) -> None:
        self.language, self.root, self.frame = language, root, root
        self.goals: Literals = ()
        self.links: tuple[Link, ...] = ()
        self.stops: tuple[Path, ...] = ()
        self.held = tuple(range(len(root.types)))
        self.variables = [Variable(name, (), False, True) for name in root.types]
        self.attributes: list[Attribute] = []
        self.steps: list[Step] = []
        self.fans, self.joined = 0, False

    @classmethod
    def start(cls, language: Language, root: Frame) -> "Path":
        return root.once(language, lambda: cls(language, root)._survey(), _bytes)

    def goals_with(self, step: Step) -> Literals:
        return tuple(dict.fromkeys([*self.goals, *step.needs, step.literal]))

    def follow(self, step: Step, budget: int) -> "Path":
        """The longer path. It raises TooCostlyError if a join takes more than `budget` steps."""
        key = self, step, budget * step.joins
        return self.root.once(key, lambda: self._longer(step, budget)._survey(), _bytes)

    def revisits(self, step: Step) -> bool:
        """Whether the step leads to a kind of thing that the path has passed already."""
        passed = {v for goal in (*self.goals, *step.needs) for v in variables(goal)}
        types = {self.variables[v].type for v in (*passed, *range(len(self.root.types)))}
        new = self._new_variables(step.pattern, ())
        return any(each.open and each.type in types for each in new)

    def _longer(self, step: Step, budget: int) -> "Path":
        path, arity = Path(self.language, self.root), len(self.root.types)
        path.goals, path.fans = self.goals_with(step), self.fans + (not step.pattern.single)
        path.joined = self.joined or step.joins
        path.variables = [*self.variables, *self._new_variables(step.pattern, ())]
        new = tuple(range(len(self.variables), len(path.variables)))
        if step.joins:
            own = dict.fromkeys(v for goal in path.goals for v in variables(goal) if v >= arity)
            path.held, path.stops = (*range(arity), *own), (path,)
            link, path.frame = self.root.follow(path.goals, path.held, budget)
            path.links = (link,)
            for variable in own:
                path.variables[variable] = path.variables[variable]._replace(needs=())
            return path
        frame, held, links = self.frame, self.held, list(self.links)
        chain = [*step.needs, step.literal]
        for number, literal in enumerate(chain):
            used = tuple(v for v in held if v in literal.args)
            if used != held:
                link, frame = frame.follow((), tuple(map(held.index, used)))
                links.append(link)
            local = {v: i for i, v in enumerate(dict.fromkeys([*used, *variables(literal)]))}
            later = chain[number + 1].args if literal is not step.literal else new
            held = tuple(v for v in local if v in later)
            link, frame = frame.follow((renamed(literal, local),), tuple(local[v] for v in held))
            links.append(link)
        path.frame, path.held, path.links, path.stops = (
            frame,
            held,
            tuple(links),
            (*self.stops, path),
        )
        return path

    def _survey(self) -> "Path":
        """Find the attributes and the steps."""
        arity, rows = len(self.root.types), self.frame.rows
        codes = {v: np.ascontiguousarray(rows[:, 1 + i]) for i, v in enumerate(self.held)}
        pending = [v for v in self.held if v >= arity or not self.goals]
        for variable in pending if self.goals else ():
            self._describe(variable, codes[variable])
        pending = [variable for variable in pending if self.variables[variable].open]
        steps, joins = [], 0
        for rank, variable in enumerate(pending if len(rows) else ()):
            near = rank < len(self.held) + MAX_JOINED_PARENTS
            for pattern, inputs in self._uses(variable, pending[:rank] if near else None):
                needs = tuple(dict.fromkeys(g for v in inputs for g in self.variables[v].needs))
                if self._is_known(pattern, inputs, needs):
                    continue
                if len(inputs) > 1 and len(needs) > MAX_JOIN_DEPTH:
                    continue
                local = all(v in codes for v in inputs)
                at_once = pattern.single and local
                if at_once and len(inputs) > 1:
                    joins += 1
                    in_line = any(needs == self.variables[v].needs for v in inputs)
                    at_once = in_line and joins <= (FURTHER_JOINS if self.goals else OWN_JOINS)
                if not at_once:
                    unjoined = len(inputs) == 1 or not (needs or self.joined or pattern.single)
                    steps.append((needs, pattern, inputs, not (local and unjoined)))
                    continue
                literal, first = self._literal(pattern, inputs), len(self.variables)
                holds, found = self._solve(pattern, inputs, codes)
                if not holds.any():
                    continue
                self.variables += self._new_variables(pattern, (*needs, literal))
                before = len(self.attributes)
                for new, column in enumerate(found, start=first):
                    codes[new] = column
                    self._describe(new, column)
                    room = len(pending) < MAX_PARENTS and len(needs) + 1 < MAX_PARENT_STEPS
                    pending += [new] * (room and self.variables[new].open)
                described = any(each.kind != "entity" for each in self.attributes[before:])
                if not described and not holds.all():
                    flag = holds.astype(np.int32) - 1
                    self.attributes.append(Attribute("flag", None, (*needs, literal), flag))
        self.steps = [Step(n, self._literal(p, i), p, proved) for n, p, i, proved in steps]
        return self

    def _describe(self, variable: int, codes: Ints) -> None:
        type_name, needs, keyed, _, measured = self.variables[variable]
        domain = self.language.store.domains[type_name]
        if domain.kind == "number" and measured:
            self.attributes.append(Attribute("number", variable, needs, codes, domain.numbers))
        if keyed or domain.kind != "number":
            kind = "category" if keyed else "entity"
            self.attributes.append(Attribute(kind, variable, needs, codes))

    def _uses(
        self, variable: int, nearer: list[int] | None
    ) -> Iterator[tuple[Pattern, tuple[int, ...]]]:
        """Each pattern with inputs that include the variable. The others were found before it."""
        arity, store = len(self.root.types), self.language.store
        earlier = {v for goal in self.goals for v in variables(goal)} | set(range(arity))
        earlier = (earlier - set(self.held)) | set(range(arity if self.goals else 0))
        if self.goals:  # the example's own parents
            start = Path.start(self.language, self.root).variables
            earlier.update(
                [v for v, each in enumerate(start) if each.open][: arity + MAX_JOINED_PARENTS]
            )
        others = (
            []
            if nearer is None
            else sorted(v for v in {*earlier, *nearer} if self.variables[v].open)
        )
        for pattern, at in self.language.patterns.get(self.variables[variable].type, ()):
            types = store.tables[pattern.key].predicate.types
            choices = [
                [variable]
                if place == at
                else [v for v in others if self.variables[v].type == types[place]]
                for place in pattern.inputs
            ]
            for inputs in islice(product(*choices), MAX_BINDINGS):
                pairs = zip(pattern.inputs, inputs, strict=True)
                allowed = all(v >= arity or place not in pattern.not_head for place, v in pairs)
                if self.language.example_only:
                    allowed = inputs == tuple(range(arity))
                if allowed and len(set(inputs)) == len(inputs):
                    yield pattern, inputs

    def _is_known(self, pattern: Pattern, inputs: tuple[int, ...], needs: Literals) -> bool:
        """Whether the literal could only find again a fact that led here."""
        for goal in (*self.goals, *needs):
            if goal.key == pattern.key:
                pairs = zip(pattern.inputs, inputs, strict=True)
                same = tuple(place for place, v in pairs if goal.args[place] == v)
                if same and self.language.store.determines(pattern.key, same):
                    return True
        return False

    def _literal(
        self, pattern: Pattern, inputs: tuple[int, ...], first: int | None = None
    ) -> Literal:
        name, types = self.language.store.tables[pattern.key].predicate
        given: dict[int, Term] = {
            **dict(zip(pattern.inputs, inputs, strict=True)),
            **dict(pattern.constants),
        }
        first = len(self.variables) if first is None else first
        fresh = iter(range(first, first + len(types)))
        return Literal(
            name, tuple(given[i] if i in given else next(fresh) for i in range(len(types)))
        )

    def _new_variables(self, pattern: Pattern, needs: Literals) -> list[Variable]:
        types = self.language.store.tables[pattern.key].predicate.types
        return [
            Variable(
                types[place],
                needs,
                place in pattern.keyed,
                place in pattern.open,
                place in pattern.measured,
            )
            for place in _outputs(pattern, len(types))
        ]

    def _solve(
        self, pattern: Pattern, inputs: tuple[int, ...], codes: dict[int, Ints]
    ) -> tuple[np.ndarray, list[Ints]]:
        """Which rows have the one fact of a single pattern, and the codes of its new variables."""
        store, worlds = self.language.store, self.frame.rows[:, 0]
        (_, types), facts = store.tables[pattern.key].predicate, store.tables[pattern.key].rows
        outputs = _outputs(pattern, len(types))
        if len(inputs) == 1 and not pattern.constants:
            (place,), source = pattern.inputs, codes[inputs[0]]
            size = len(store.domains[types[place]])
            places = np.full(store.worlds * size, -1, np.int32)
            places[store.slots(facts, place, types[place])] = np.arange(len(facts))
            found = np.where(source >= 0, places[worlds * size + source], -1)
            return found >= 0, [np.where(found >= 0, facts[found, 1 + i], -1) for i in outputs]
        asked = np.column_stack([worlds, *(codes[v] for v in inputs)])
        members, holds = np.flatnonzero((asked >= 0).all(axis=1)), np.zeros(len(asked), bool)
        literal = self._literal(pattern, tuple(range(len(inputs))), len(inputs))
        plan = plan_for(store, tuple(types[place] for place in pattern.inputs), (literal,))
        counts, solutions = plan.solutions(asked, members, 1)
        holds[members] = counts
        columns = np.full((len(outputs), len(asked)), -1, np.int32)
        columns[:, holds] = solutions[:, len(inputs) :].T
        return holds, list(columns)


def _outputs(pattern: Pattern, arity: int) -> list[int]:
    given = {*pattern.inputs, *dict(pattern.constants)}
    return [place for place in range(arity) if place not in given]


def _bytes(path: Path) -> int:
    return sum(each.codes.nbytes for each in path.attributes) + 200 * len(path.steps)
