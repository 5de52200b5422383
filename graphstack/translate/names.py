"""Names for a rule's variables, taken from their types, and for counts of things."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from graphstack.logic.rules import Conjunction, Ensemble, Literal, Quantity, variables
from graphstack.markup.text import shown

_IRREGULAR_PLURALS = {"person": "people", "people": "people", "child": "children"}


class Namer:
    """Names the variables of one rule: Paper, Paper2, ... No two conditions share a new name."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._taken: set[str] = set()
        self.head = [self.fresh(type_name) for type_name in ensemble.target.types]

    def fresh(self, type_name: str) -> str:
        stem = "".join(word[0].upper() + word[1:] for word in re.findall(r"[^\W_]+", type_name))
        if not (stem[:1].isupper() and stem.isidentifier()):
            stem = "Value"
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}{'_' * stem[-1].isdigit()}{number}"
        self._taken.add(name)
        return name

    def names(self, goals: Conjunction, known: dict[int, str] | None = None) -> dict[int, str]:
        """A name for each variable of the goals: the head's, the `known` ones, and new ones."""
        names = {**dict(enumerate(self.head)), **(known or {})}
        for variable, type_name in variable_types(goals, self._ensemble).items():
            if variable not in names:
                names[variable] = self.fresh(type_name)
        return names


def argument_types(literal: Literal, ensemble: Ensemble) -> tuple[str, ...]:
    named = (each.types for each in ensemble.predicates if each.name == literal.name)
    found = (types for types in named if len(types) == len(literal.args))
    return next(found, ("value",) * len(literal.args))


def variable_types(goals: Conjunction, ensemble: Ensemble) -> dict[int, str]:
    """The type of each variable of the head and of the literals, outside aggregates."""
    types = dict(enumerate(ensemble.target.types))
    for goal in goals:
        if isinstance(goal, Literal):
            for term, type_name in zip(goal.args, argument_types(goal, ensemble), strict=True):
                if isinstance(term, int):
                    types.setdefault(term, type_name)
    return types


def uses(goals: Conjunction, total: Quantity | None = None) -> Counter[int]:
    """How often each variable is mentioned, by the goals and by the aggregate over them."""
    measured = [] if total is None or total.variable is None else [total.variable]
    return Counter([*(variable for goal in goals for variable in variables(goal)), *measured])


@lru_cache(maxsize=4096)
def spaced(name: str) -> str:
    """`advisedBy` and `has_word` as words; any other kind of name as it is."""
    if not re.fullmatch(r"[A-Za-z][a-z]+(?:(?:_[a-z]|[A-Z])[a-z]*)*", name):
        return shown(name)
    return re.sub(r"_|(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()


def plural(noun: str) -> str:
    noun = spaced(noun)
    if noun in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[noun]
    if re.search(r"(ss|x|ch|sh)$", noun):
        return f"{noun}es"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun).removesuffix("s") + "s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {spaced(noun) if count == 1 else plural(noun)}"


def series(items: Iterable[str], word: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {word} {last}" if first else last
