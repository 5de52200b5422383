"""Random small PPDDL domains as nested tuples, and their meaning state by state: the slow twin."""

import random
from collections import defaultdict
from functools import cache
from itertools import combinations, product

BELOW = {"thing": ("thing", "tool"), "tool": ("tool",), "place": ("place",)}
OBJECTS = {"t1": "thing", "t2": "tool", "home": "place", "p2": "place"}  # home is a constant
PREDICATES = {
    "wet": (),
    "lit": (),
    "held": ("thing",),
    "open": ("place",),
    "at": ("thing", "place"),
    "near": ("place", "place"),
}


def text(node):
    return node if isinstance(node, str) else f"({' '.join(map(text, node))})"


def of_type(name):
    return [each for each, its in OBJECTS.items() if its in BELOW[name]]


def typed(variables):
    return tuple(word for name, its in variables.items() for word in (name, "-", its))


def assignments(declared, given):
    names, types = declared[::3], declared[2::3]
    for values in product(*map(of_type, types)):
        yield {**given, **dict(zip(names, values, strict=True))}


def holds(node, state, given):
    word, *rest = node
    if word in ("and", "or"):
        return (all if word == "and" else any)(holds(each, state, given) for each in rest)
    if word == "not":
        return not holds(rest[0], state, given)
    if word == "exists":
        return any(holds(rest[1], state, each) for each in assignments(rest[0], given))
    terms = [given.get(term, term) for term in rest]
    return terms[0] == terms[1] if word == "=" else (word, *terms) in state


def outcomes(node, state, given):
    """(probability, added, deleted)."""
    word, *rest = node
    if word == "when":
        return outcomes(rest[1] if holds(rest[0], state, given) else ("and",), state, given)
    if word == "probabilistic":
        chances = [float(each) for each in rest[::2]]
        branches = zip([*chances, 1 - sum(chances)], [*rest[1::2], ("and",)], strict=True)
        return [(p * q, a, d) for p, e in branches for q, a, d in outcomes(e, state, given)]
    if word in ("and", "forall"):
        parts = [(each, given) for each in rest]
        if word == "forall":
            parts = [(rest[1], each) for each in assignments(rest[0], given)]
        found = [(1.0, set(), set())]
        for part, its in parts:
            more = outcomes(part, state, its)
            found = [(p * q, a | b, d | e) for p, a, d in found for q, b, e in more]
        return found
    atom = {tuple(given.get(term, term) for term in (rest[0] if word == "not" else node))}
    return [(1.0, set(), atom) if word == "not" else (1.0, atom, set())]


class RandomDomain:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = []
        while not 5 <= len(self.atoms) <= 7:
            self.names = self.random.sample(sorted(PREDICATES), self.random.randint(2, 4))
        self.actions = {f"act{n}": self._action() for n in range(self.random.randint(2, 3))}
        parts = [self._literal(OBJECTS, 0.2) for _ in range(self.random.randint(1, 2))]
        if self.random.random() < 0.3:
            parts[0] = self._exists(OBJECTS)
        self.goal = ("and", *(each for each in parts if each[0] != "not" or each[1] not in parts))
        self.states = [
            frozenset(chosen)
            for size in range(len(self.atoms) + 1)
            for chosen in combinations(self.atoms, size)
        ]
        self.start = self.random.choice([each for each in self.states if len(each) < 4])
        self.successors, self.value = cache(self.successors), cache(self.value)

    @property
    def atoms(self):
        return [(n, *args) for n in self.names for args in product(*map(of_type, PREDICATES[n]))]

    @property
    def files(self):
        predicates = [
            (name, *typed({f"?v{i}": each for i, each in enumerate(PREDICATES[name])}))
            for name in self.names
        ]
        actions = [
            (":action", name, ":parameters", typed(given), ":precondition", before, ":effect", then)
            for name, (given, before, then) in self.actions.items()
        ]
        domain = (
            *("define", ("domain", "random"), (":types", "tool - thing thing place")),
            *((":constants", "home - place"), (":predicates", *predicates), *actions),
        )
        problem = (
            *("define", ("problem", "one"), (":domain", "random"), (":objects", *typed(OBJECTS))),
            *((":init", *sorted(self.start)), (":goal", self.goal)),
        )
        return text(domain), text(problem)

    def successors(self, state):
        """For each legal action, the probability of each next state."""
        found = {}
        for name, (parameters, before, effect) in self.actions.items():
            for given in assignments(typed(parameters), {}):
                if holds(before, state, given):
                    chances = found[name, *given.values()] = defaultdict(float)
                    for chance, added, deleted in outcomes(effect, state, given):
                        if chance > 1e-12:
                            chances[frozenset(state - deleted | added)] += chance
        return found

    def worth(self, state, action, steps):
        after = self.successors(state)[action]
        return 0.9 * sum(chance * self.value(each, steps - 1) for each, chance in after.items())

    def value(self, state, steps):
        if holds(self.goal, state, {}):
            return 10.0
        legal = self.successors(state) if steps else ()
        return max((self.worth(state, action, steps) for action in legal), default=0.0)

    def reachable(self):
        found = [self.start]
        for state in found:
            after = {each for chances in self.successors(state).values() for each in chances}
            found += after.difference(found)
        return found

    def _atom(self, scope):
        while True:
            name = self.random.choice(self.names)
            choices = [[t for t in scope if scope[t] in BELOW[each]] for each in PREDICATES[name]]
            if all(choices):
                return (name, *map(self.random.choice, choices))

    def _literal(self, scope, negative=0.35):
        return ("not", self._atom(scope)) if self.random.random() < negative else self._atom(scope)

    def _exists(self, scope):
        new = {"?e": self.random.choice(sorted(BELOW))}
        both = {**scope, **new}
        parts = self._literal(both), self._literal(both)
        return (
            "exists",
            typed(new),
            ("and", *{each[-1] if each[0] == "not" else each: each for each in parts}.values()),
        )

    def _condition(self, scope):
        draw = self.random.random()
        if draw < 0.2:
            equal = ("=", *self.random.sample(sorted(scope), 2))
            return equal if draw < 0.05 else ("not", equal)
        if draw < 0.35:
            return ("or", self._literal(scope), self._literal(scope))
        return self._literal(scope)

    def _effect(self, scope, depth):
        draw = self.random.random() if depth < 2 else 1
        if draw < 0.25:
            other = ("0.25", self._effect(scope, depth + 1)) * (draw < 0.1)
            return ("probabilistic", "0.6", self._effect(scope, depth + 1), *other)
        if draw < 0.5:
            return ("when", self._condition(scope), self._effect(scope, depth + 1))
        if draw < 0.6:
            new = {"?f": self.random.choice(sorted(BELOW))}
            change = self._literal({**scope, **new}, 0.5)
            if "?f" in text(change):
                return ("forall", typed(new), ("when", self._condition({**scope, **new}), change))
        return self._literal(scope)

    def _action(self):
        parameters = {"?x": self.random.choice(["thing", "thing", "tool"]), "?y": "place"}
        if self.random.random() < 0.3:
            parameters["?z"] = self.random.choice(sorted(BELOW))
        scope = {**parameters, "home": "place"}
        before = [self._condition(scope) for _ in range(self.random.randint(0, 2))]
        before += [self._exists(scope)] if self.random.random() < 0.15 else []
        effects = [self._effect(scope, 0) for _ in range(self.random.randint(1, 2))]
        if self.random.random() < 0.6:  # one fact is traded for another, which makes invariants
            before.append(self._atom(scope))
            effects[0] = ("and", ("not", before[-1]), self._atom(scope))
        return parameters, ("and", *before), ("and", *effects)
