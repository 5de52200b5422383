"""Random small programs, and Markov logic by its definition: every grounding in every world."""

import operator
from itertools import pairwise, product

import numpy as np
from scipy.special import logsumexp

from graphstack.logic.formulas import Negation, Quantified, free_variables
from graphstack.logic.mln import read_program
from graphstack.logic.rules import Literal
from graphstack.logic.source import Source
from graphstack.models.markov.evidence import types_in

SMOKERS = """
Smokes(person)
Cancer(person)
Friends(person, person)
1.5 Smokes(x) => Cancer(x)
1.1 Friends(x, y) ^ Smokes(x) => Smokes(y)
-0.5 Smokes(x)
-1 Cancer(x)
"""
DOMAINS = {"thing": ["A", "B"], "level": ["1", "2", "3"]}
TYPES = {"P": ["thing"], "Q": ["thing", "thing"], "L": ["thing", "level"], "E": ["thing", "thing"]}
HEADER = """thing = {A, B}
level = {1,...,3}
P(thing)
Q(thing, thing)
L(thing, level!)
*E(thing, thing)
"""
TESTS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}


def chain(people):
    return "".join(f"Friends({a},{b})\nFriends({b},{a})\n" for a, b in pairwise(people))


def written(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def random_formula(random, depth):
    def term(of):
        return random.choice(["x", "y", "x", "y", "A"] if of == "thing" else ["l", "l", "2", "3"])

    kind = (
        random.choice(["atom", "!", "^", "v", "=>", "<=>", "EXIST", "FORALL", "test"])
        if depth
        else "atom"
    )
    if kind == "atom":
        name = random.choice(list(TYPES))
        return f"{name}({', '.join(map(term, TYPES[name]))})"
    one, other = random_formula(random, depth - 1), random_formula(random, depth - 1)
    if kind == "test":
        return random.choice([f"(Q(x, y) ^ x != y v {one})", f"(L(x, l) ^ l >= 2 => {one})"])
    if kind in ("EXIST", "FORALL"):
        return f"({kind} y Q(x, y) {random.choice(['^', 'v', '=>'])} {one})"
    return f"!{one}" if kind == "!" else f"({one} {kind} {other})"


def random_case(seed, hard=0.25):
    """A program, and the truth of the atoms that its evidence states."""
    random = np.random.default_rng(seed)
    lines = [random_formula(random, random.integers(1, 4)) for _ in range(4)]
    lines = [
        f"{each}." if random.random() < hard else f"{random.normal():.2f} {each}" for each in lines
    ]
    stated = {atom: random.random() < 0.5 for atom in atoms("E")}
    stated |= {
        atom: random.random() < 0.5 for atom in atoms("P") + atoms("Q") if random.random() < 0.25
    }
    stated |= {
        atom: random.random() < 0.4 for atom in atoms("L")[seed % 5 :: 4] if random.random() < 0.4
    }
    return HEADER + "\n".join(lines), stated


def atoms(name):
    return [(name, *each) for each in product(*(DOMAINS[of] for of in TYPES[name]))]


def spelled(atom):
    return f"{atom[0]}({','.join(atom[1:])})"


def as_db(stated):
    return "".join(f"{'' if truth else '!'}{spelled(atom)}\n" for atom, truth in stated.items())


def holds(node, worlds, given, types):
    """In each of the worlds, which have an array of truth values for each atom."""
    if isinstance(node, Literal):
        args = [given.get(term, term) for term in node.args]
        return np.array(TESTS[node.name](*args)) if node.name in TESTS else worlds[node.name, *args]
    if isinstance(node, Negation):
        return ~holds(node.part, worlds, given, types)
    if isinstance(node, Quantified):
        ways = product(*(DOMAINS[types[each]] for each in node.variables))
        parts = [
            holds(node.part, worlds, given | dict(zip(node.variables, way, strict=True)), types)
            for way in ways
        ]
    else:
        parts = [holds(part, worlds, given, types) for part in node.parts]
    parts = np.array(np.broadcast_arrays(*parts))
    if node.op in ("=>", "<=>"):
        return parts[0] <= parts[1] if node.op == "=>" else parts[0] == parts[1]
    return parts.all(axis=0) if node.op in ("^", "FORALL") else parts.any(axis=0)


class Enumeration:
    """The `worlds` that agree with what is stated, their `counts` and their scores, `logs`."""

    def __init__(self, text, stated):
        program = read_program(Source("test", text))
        unknown = [atom for name in "PQL" for atom in atoms(name) if atom not in stated]
        table = np.array(list(product([False, True], repeat=len(unknown))))
        worlds = dict(zip(unknown, table.T, strict=True)) | {
            a: np.full(len(table), v) for a, v in stated.items()
        }
        valid = np.all(
            [sum(worlds["L", t, v] * 1 for v in DOMAINS["level"]) == 1 for t in DOMAINS["thing"]],
            axis=0,
        )
        counts = []
        for formula in program.formulas:
            types, free = types_in(formula, program.predicates), free_variables(formula.body)
            ways = product(*(DOMAINS[types[each]] for each in free))
            truths = np.array(
                [
                    holds(formula.body, worlds, dict(zip(free, way, strict=True)), types)
                    for way in ways
                ]
            )
            valid &= truths.all(axis=0) | (not formula.hard)
            counts.append(truths.sum(axis=0) * (not formula.hard))
        self.unknown, self.worlds = unknown, {atom: each[valid] for atom, each in worlds.items()}
        self.counts = np.array(counts).T[valid]
        self.logs = self.counts @ [each.weight or 0 for each in program.formulas]

    @property
    def marginals(self):
        chances = np.exp(self.logs - logsumexp(self.logs))
        return {spelled(atom): chances @ self.worlds[atom] for atom in self.unknown}

    def place(self, world):
        (place,) = np.flatnonzero(
            np.all([self.worlds[a] == world[spelled(a)] for a in self.unknown], axis=0)
        )
        return place
