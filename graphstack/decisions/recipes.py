"""The domains that ship with graphstack. They have random problems of any size."""

import random
import string
from pathlib import Path
from typing import Any

from graphstack.decisions.domains import Atom
from graphstack.formats.recipes import recipe_path

RECIPES = ("blocks", "logistics")


def recipe_file(recipe: Any, name: str) -> Path | None:
    """One of a recipe's files, if `recipe` names a recipe that has it."""
    if not isinstance(recipe, str) or recipe not in RECIPES:
        return None
    path = recipe_path("").with_name("decisions") / recipe / name
    return path if path.exists() else None


def random_state(
    recipe: str, size: int, chance: random.Random
) -> tuple[dict[str, str], list[Atom]]:
    """Objects with their types, and facts. The goal's objects are those of the recipe's problem."""
    return (_towers if recipe == "blocks" else _deliveries)(size, chance)


def _towers(size: int, chance: random.Random) -> tuple[dict[str, str], list[Atom]]:
    """Each block in turn goes on the table or on a tower, with equal chances."""
    blocks = [*string.ascii_lowercase, *(f"b{number}" for number in range(27, size + 1))][:size]
    facts: list[Atom] = []
    tops: list[str] = []
    for block in chance.sample(blocks, size):
        place = chance.randint(0, len(tops))
        facts.append(("on", block, tops.pop(place)) if place < len(tops) else ("on-table", block))
        tops.append(block)
    return dict.fromkeys(blocks, "block"), facts + [("clear", each) for each in tops]


def _deliveries(size: int, chance: random.Random) -> tuple[dict[str, str], list[Atom]]:
    """So many boxes, with a city for every two and a truck for every three, up to a few."""
    boxes = ["parcel", *(f"box{number}" for number in range(2, size + 1))]
    cities = ["paris", *(f"city{number}" for number in range(2, min(size // 2 + 3, 21)))]
    trucks = [f"truck{number}" for number in range(1, min(size // 3 + 2, 11))]
    facts: list[Atom] = [("truck-in", each, chance.choice(cities)) for each in trucks]
    for box in boxes:
        place = chance.choice(cities + trucks)
        facts.append(("on" if place in trucks else "box-in", box, place))
    kinds = {"box": boxes, "city": cities, "truck": trucks}
    objects = {name: kind for kind, names in kinds.items() for name in names}
    return objects, facts + [("rain",)] * (chance.random() < 0.5)
