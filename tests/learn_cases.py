"""Small random datasets, and a prover that is slow and plainly right."""

import operator

import numpy as np

from graphstack.data import DatasetBuilder, Predicate
from graphstack.logic.rules import (
    STATISTICS,
    Aggregate,
    Arithmetic,
    Comparison,
    Leaf,
    Literal,
    OneOf,
    Quantity,
)

CONSTANTS = {
    "person": [f"p{i}" for i in range(7)],
    "thing": [f"t{i}" for i in range(4)],
    "colour": ["red", "green", "blue"],
    "size": ["-1.5", "0", "1", "2.5", "7"],
}
SCHEMA = {
    "tall": ("person",),
    "knows": ("person", "person"),
    "owns": ("person", "thing"),
    "painted": ("thing", "colour"),
    "weighs": ("thing", "size"),
    "paid": ("person", "thing", "size"),
    "gave": ("person", "person", "thing"),
    "never": ("person", "thing"),
}
COMPARE = {">=": operator.ge, "<=": operator.le}


def random_data(seed, arity=1, worlds=("a", "b")):
    """Every tuple of people is an example, with a random label, in each world."""
    random, builder = np.random.default_rng(seed), DatasetBuilder("random", worlds)
    builder.declare_type("colour", "category")
    builder.declare_type("size", "number")
    people = np.array(np.meshgrid(*[CONSTANTS["person"]] * arity)).reshape(arity, -1).tolist()
    for world in range(len(worlds)):
        for name, types in SCHEMA.items():
            count = 0 if name == "never" else random.integers(1, 6 * len(types))
            columns = [random.choice(CONSTANTS[each], count).tolist() for each in types]
            builder.add_facts(Predicate(name, types), columns, world=world)
        labels = random.permutation(len(people[0])) % 2 == 0
        target = Predicate("goal", ("person",) * arity)
        builder.add_labels(target, "binary", people, labels.tolist(), world=world)
    return builder.build()


def random_goals(random, arity, *, aggregates=True):
    """Literals with shared and repeated variables and constants, thresholds, and maybe a total."""
    types, goals = ["person"] * arity, []
    for name in random.choice(list(SCHEMA), random.integers(1, 5), p=[0.14] * 7 + [0.02]):
        args = []
        for wanted in SCHEMA[name]:
            known = [variable for variable, each in enumerate(types) if each == wanted]
            draw = random.random()
            if draw < 0.15:
                args.append(str(random.choice(CONSTANTS[wanted])))
            elif known and draw < 0.7:
                args.append(int(random.choice(known)))
            else:
                args.append(len(types))
                types.append(wanted)
        goals.append(Literal(str(name), tuple(args)))
    numbers = [variable for variable, each in enumerate(types) if each == "size"]
    goals += [Comparison(each, *_threshold(random)) for each in numbers if random.random() < 0.5]
    for variable, each in enumerate(types):
        if each in ("colour", "thing") and random.random() < 0.2:
            values = random.choice(CONSTANTS[each], 2, replace=False)
            goals.append(OneOf(variable, tuple(values.tolist())))
    if aggregates and random.random() < 0.4:
        amount = random_quantity(random, arity)
        if random.random() < 0.25:
            amount = Arithmetic(
                str(random.choice(["-", "/"])), amount, random_quantity(random, arity)
            )
        op, threshold = _threshold(random)
        goals.append(Aggregate(amount, op, threshold + 0.001))
    return tuple(goals)


def random_quantity(random, arity, statistic=None):
    statistic = statistic or str(random.choice(STATISTICS))
    while True:
        body = random_goals(random, arity, aggregates=False)
        facts = [goal for goal in body if isinstance(goal, Literal)]
        typed = [pair for g in facts for pair in zip(g.args, SCHEMA[g.name], strict=True)]
        own = [(v, of) for v, of in typed if isinstance(v, int) and v >= arity]
        usable = [v for v, of in own if of == "size" or statistic == "distinct"]
        if statistic == "count":
            return Quantity(statistic, None, body)
        if statistic == "share" and len(body) > 1:
            return Quantity(statistic, None, body[:-1], body[-1:])
        if statistic != "share" and usable:
            return Quantity(statistic, int(random.choice(usable)), body)


def _threshold(random):
    return str(random.choice(list(COMPARE))), float(random.choice([-1.5, 0.25, 1, 2, 7]))


class NaiveProver:
    def __init__(self, data):
        self.data = data
        self.facts = [{} for _ in data.worlds]
        for by_key, world in zip(self.facts, data.worlds, strict=True):
            for name, *args in data.facts(world=world):
                by_key.setdefault(f"{name}/{len(args)}", []).append(args)

    def counts(self, goals, rows):
        return np.array([len(self._solve(goals, *example)) for example in self._examples(rows)])

    def values(self, amount, rows):
        return np.array([self._value(amount, *example) for example in self._examples(rows)])

    def leaves(self, tree, rows):
        """Each example's leaf, and how many solutions the tests that it passed have."""
        found = []
        for example in self._examples(rows):
            node, passed = tree, ()
            while not isinstance(node, Leaf):
                if self._solve(passed + node.test, *example):
                    node, passed = node.yes, passed + node.test
                else:
                    node = node.no
            found.append((node, len(self._solve(passed, *example))))
        return found

    def _examples(self, rows):
        ids = zip(*self.data._decode(self.data.target.types, rows), strict=True)
        return [(world, dict(enumerate(each))) for world, each in zip(rows[:, 0], ids, strict=True)]

    def _solve(self, goals, world, head):
        found = [head]
        for goal in goals:
            if isinstance(goal, Literal):
                facts = self.facts[world].get(goal.key, [])
                joined = (_unify(goal.args, fact, each) for each in found for fact in facts)
                found = [each for each in joined if each is not None]
            elif isinstance(goal, Comparison):
                passes = COMPARE[goal.op]
                found = [e for e in found if passes(float(e[goal.variable]), goal.threshold)]
            elif isinstance(goal, OneOf):
                found = [each for each in found if each[goal.variable] in goal.values]
            elif not COMPARE[goal.op](self._value(goal.amount, world, head), goal.threshold):
                return []
        return found

    def _value(self, amount, world, head, empty=np.nan):
        if isinstance(amount, Arithmetic):
            left, right = (self._value(side, world, head, 0) for side in amount[1:])
            return left - right if amount.op == "-" else left / right if right else np.nan
        statistic, variable, body, condition, _ = amount
        found = self._solve(body, world, head)
        if not found:
            return empty if statistic in ("count", "sum") else np.nan
        if statistic in ("count", "share"):
            meeting = len(self._solve(body + condition, world, head))
            return meeting / len(found) if condition else meeting
        if statistic == "distinct":
            return len({each[variable] for each in found})
        function = {"sum": sum, "mean": np.mean, "least": min, "greatest": max}[statistic]
        return function([float(each[variable]) for each in found])


def _unify(args, fact, bound):
    bound = dict(bound)
    for term, constant in zip(args, fact, strict=True):
        if (term if isinstance(term, str) else bound.setdefault(term, constant)) != constant:
            return None
    return bound


def people(size, label, *, seed=0, kind="binary"):
    """People with an age, habits and friends. `label(world, random)` gives their labels."""
    random, builder = np.random.default_rng(seed), DatasetBuilder("people")
    ids = np.array([f"p{i}" for i in range(size)], dtype=object)
    world = World(random, size)
    builder.declare_type("years", "number")
    builder.declare_type("town", "category")
    builder.add_facts(Predicate("age", ("person", "years")), [ids, world.age.astype(str).tolist()])
    builder.add_facts(Predicate("lives", ("person", "town")), [ids, world.town.tolist()])
    builder.add_facts(Predicate("smokes", ("person",)), [ids[world.smokes]])
    builder.add_facts(Predicate("friend", ("person", "person")), list(ids[world.friends.T]))
    builder.add_labels(Predicate("ill", ("person",)), kind, [ids], label(world, random).tolist())
    return builder.build()


class World:
    def __init__(self, random, size):
        self.age = random.integers(18, 90, size)
        self.town = random.choice(["north", "south", "east", "west"], size)
        self.smokes = random.random(size) < 0.3
        self.friends = np.unique(random.integers(0, size, (4 * size, 2)), axis=0)
        self.smoking_friends = np.bincount(
            self.friends[:, 0], self.smokes[self.friends[:, 1]], size
        )


def noisy_illness(world, random, offset=0.0):
    odds = 2.0 * world.smokes + (world.age - 54) / 20 + 0.8 * world.smoking_friends - 1.5 + offset
    return random.random(len(odds)) < 1 / (1 + np.exp(-odds))


def halves(data):
    X, y = data.examples()
    return X[::2], y[::2], X[1::2], y[1::2]
