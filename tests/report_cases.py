"""Models with random trees, models of every kind, and a dataset whose names are all awkward."""

from functools import cache

import numpy as np
from learn_cases import SCHEMA, noisy_illness, people, random_goals
from stack_data import friendships, halves, stack, town

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.logic.rules import Ensemble, Leaf, Split
from graphstack.models.boosting.jars.loading import from_ensemble

SCRIPT, MARKUP, MATHS, FORMULA = "<script>alert(1)</script>", "[red]", "$x$", "=1+1"
QUOTES = "a`b'c\"d\\u0060; //|"


def random_tree(random, arity, depth, passed=()):
    """Its tests are consecutive pieces of one conjunction, so they share variables."""
    if not depth or random.random() < 0.15:
        return Leaf(float(random.normal()))
    goals = passed or random_goals(random, arity)
    cut = int(random.integers(1, len(goals) + 1))
    yes = (
        random_tree(random, arity, depth - 1, goals[cut:]) if goals[cut:] else Leaf(random.normal())
    )
    return Split(goals[:cut], yes, random_tree(random, arity, depth - 1 if not passed else 0))


def random_model(data, seed, *, counted=False, trees=3):
    random, arity = np.random.default_rng(seed), len(data.target.types)
    forest = tuple(random_tree(random, arity, 3) for _ in range(trees))
    predicates = tuple(Predicate(name, types) for name, types in SCHEMA.items())
    kinds = {name: domain.kind for name, domain in data.domains.items()}
    ensemble = Ensemble(data.target, "logistic", (-0.25,), (forest,), predicates, kinds, counted)
    return from_ensemble(ensemble, data)


def fitted(model):
    X, y, *_ = halves(model.data)
    return model.fit(X, y)


def _patients(kind="binary"):
    label = noisy_illness if kind == "binary" else lambda world, _: world.age + 9.0 * world.smokes
    return _named(people(120, label, kind=kind), f"patients_{kind}")


def _named(data, name):
    return data._sharing_facts(name=name)


_SMALL = {"n_estimators": 3, "max_depth": 2}
_ADVICE = "ill(Person) :- smokes(Person)."
KINDS = {
    "binary": lambda: gs.RDNBoostClassifier(_patients(), **_SMALL),
    "two named classes": lambda: gs.RDNBoostClassifier(
        town(60, kind="classes", name="two"), **_SMALL
    ),
    "three classes": lambda: gs.RDNBoostClassifier(_three(), **_SMALL),
    "regression": lambda: gs.RDNBoostRegressor(_patients("number"), **_SMALL),
    "huber": lambda: gs.RDNBoostRegressor(_patients("number"), loss="huber", **_SMALL),
    "mln trees": lambda: gs.MLNBoostClassifier(_patients(), **_SMALL),
    "mln clauses": lambda: gs.MLNBoostClassifier(_patients(), form="clauses", **_SMALL),
    "costs": lambda: gs.RDNBoostClassifier(_patients(), cost_false_negative=2, **_SMALL),
    "advice": lambda: gs.RDNBoostClassifier(_patients(), advice=_ADVICE, **_SMALL),
    "stacked": lambda: stack(_three(), templates=["adjacent", "diffusion:2", "similar:clue0"]),
    "stacked regression": lambda: stack(town(60, kind="number", name="numbers")),
    "stacked in two worlds": lambda: stack(town(40, worlds=2, name="worlds"), iterations=2),
    "stacked links": lambda: stack(friendships(10), templates=["shared", "adjacent"]),
    "paper": lambda: stack(
        town(60, name="paper"), variant="paper", templates=["hlfl", "adjacent", "similar:clue1"]
    ),
}


def _three():
    return town(90, kind="classes", camps=3, name="three")


@cache
def model_of(kind):
    return fitted(KINDS[kind]())


def outputs(model, X, **options):
    """A column for each class, or one of numbers."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X, **options)
    return model.predict(X, **options)[:, None]


def awkward():
    """The word `[red]` goes with the class `<script>`, and links join people of one class."""
    builder, size = DatasetBuilder("awkward"), 60
    ids = [f"{(SCRIPT, FORMULA, QUOTES, MATHS, MARKUP)[n % 5]}{n}" for n in range(size)]
    builder.declare_type("$word$", "category")
    words = [(MARKUP, QUOTES)[(n % 2) ^ (n % 7 == 0)] for n in range(size)]
    builder.add_facts(Predicate("<b>says`", ("<i>one", "$word$")), [ids, words])
    builder.add_facts(Predicate("[bold]knows&amp;", ("<i>one",) * 2), [ids, ids[2:] + ids[:2]])
    labels = [(SCRIPT, FORMULA)[n % 2] for n in range(size - 5)]
    builder.add_labels(Predicate(MATHS, ("<i>one",)), "classes", [ids[:-5]], labels)
    return builder.build()
