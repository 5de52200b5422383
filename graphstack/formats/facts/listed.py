"""Files of ground facts, typed by a recipe in place of a background file."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from graphstack.data import Dataset, DatasetBuilder, Mode, Predicate
from graphstack.data.origins import Origin
from graphstack.data.pairs import MAX_CLOSED_WORLD_EXAMPLES
from graphstack.data.schema import Domain, Kind, default_modes
from graphstack.data.targets import match_name
from graphstack.data.text import is_number
from graphstack.errors import GraphstackError, unknown
from graphstack.formats.facts.program import Program
from graphstack.formats.recipe_format import FactsRecipe, Recipe
from graphstack.logic.source import Source

_MODE = re.compile(r"\s*([^(]+?)\s*\((.*)\)\s*")

Facts = dict[Predicate, list[list[str]]]  # a column for each argument


def read_listed_facts(
    recipe: Recipe, spec: FactsRecipe, paths: Sequence[Path], negatives: Sequence[Path]
) -> Dataset:
    builder = DatasetBuilder(str(recipe.name))
    kinds: dict[str, Kind] = dict.fromkeys([*spec.categories, *spec.file_predicate], "category")
    kinds |= dict.fromkeys(spec.numbers, "number")
    for name, kind in kinds.items():
        builder.declare_type(name, kind)
    predicates = {name: Predicate(name, tuple(types)) for name, types in spec.predicates.items()}
    target = predicates.get(match_name(recipe.target or "", predicates) or "")
    if target and kinds.keys() & set(target.types):
        target = None  # it has a value, which `build` takes as the label
    denied = [_read_file(path, spec, recipe.encoding) for path in negatives]
    unknown: dict[str, list[tuple[int, list[list[str]]]]] = defaultdict(list)
    is_listed = any(target in facts for facts in denied)
    for path in paths:
        facts = _read_file(path, spec, recipe.encoding)
        members = _members(facts, kinds)
        for each in (each for each in facts if each.name.startswith("?")):
            unknown[each.name[1:]].append((0, facts[each]))
        facts = {each: columns for each, columns in facts.items() if each.name in predicates}
        for type_name in spec.entities.values():
            builder.add_entities(type_name, members[type_name])
        if target and is_listed:
            _add_examples(builder, target, facts.pop(target, None), is_true=True)
        elif target:
            _add_closed_world(builder, target, facts.pop(target, None), members, path)
        for predicate, columns in facts.items():
            builder.add_facts(predicate, columns)
            if predicate.name in spec.symmetric:
                builder.add_facts(predicate, _mirrored(predicate, columns))
        for name, type_name in spec.file_predicate.items():
            ids = members[type_name]
            builder.add_facts(Predicate(name, (type_name, name)), [ids, [path.stem] * len(ids)])
    for name, predicate in predicates.items():
        false = [(0, facts[predicate]) for facts in denied if predicate in facts]
        if predicate != target:
            origin = Origin("stated", false=false or None, missing=unknown.get(name))
            builder.declare_origin(predicate.key, origin)
        elif name in unknown and not is_listed:
            raise GraphstackError(
                f"Some examples of {name} are marked unknown with ?, and the recipe takes all that "
                "are not stated as false. List the false ones in a file under negatives."
            )
    if target and is_listed:
        for facts in denied:
            _add_examples(builder, target, facts.get(target), is_true=False)
    return builder.build(target=recipe.target, modes=list(_modes(spec, predicates, kinds)))


def _read_file(path: Path, spec: FactsRecipe, encoding: str | None) -> Facts:
    stated = Program([Source.read(path, encoding or "utf-8")], "facts").facts
    facts: Facts = {}
    for (name, arity), columns in stated.items():
        listed = spec.predicates.get(name.removeprefix("?"))
        types = [spec.entities[name]] * arity if name in spec.entities else listed
        if types is None:
            continue
        if len(types) != arity:
            raise GraphstackError(
                f"{path}: {name} has {arity} arguments, and {len(types)} in the recipe. "
                "Make the two agree."
            )
        for type_name, column in zip(types, columns, strict=True):
            for text in column if type_name in spec.numbers else ():
                if not is_number(text):
                    raise GraphstackError(
                        f"{path}: {name} has {text!r} where the recipe wants a number. Mend it, "
                        f"or list {type_name} under categories."
                    )
        facts[Predicate(name, tuple(types))] = [list(column) for column in columns]
    return facts


def _members(facts: Facts, kinds: Mapping[str, Kind]) -> dict[str, list[str]]:
    """The entities that a file mentions, by type."""
    found: dict[str, set[str]] = defaultdict(set)
    for predicate, columns in facts.items():
        for type_name, column in zip(predicate.types, columns, strict=True):
            found[type_name].update(() if type_name in kinds else column)
    return defaultdict(list, {type_name: sorted(ids) for type_name, ids in found.items()})


def _add_examples(
    builder: DatasetBuilder, target: Predicate, columns: list[list[str]] | None, *, is_true: bool
) -> None:
    if columns:
        builder.add_labels(target, "binary", columns, [is_true] * len(columns[0]))


def _add_closed_world(
    builder: DatasetBuilder,
    target: Predicate,
    true_columns: list[list[str]] | None,
    members: Mapping[str, list[str]],
    path: Path,
) -> None:
    """What a file does not state of its own entities is false."""
    size = math.prod(len(members[each]) for each in target.types)
    if size > MAX_CLOSED_WORLD_EXAMPLES:
        raise GraphstackError(
            f"{path} would give {size:,} examples of {target.name}; the limit is "
            f"{MAX_CLOSED_WORLD_EXAMPLES:,}. Name a file of negatives in the recipe."
        )
    true = set(zip(*(true_columns or ()), strict=True))
    if rows := list(product(*(members[each] for each in target.types))):
        columns = list(zip(*rows, strict=True))
        builder.add_labels(target, "binary", columns, [row in true for row in rows])


def _mirrored(predicate: Predicate, columns: list[list[str]]) -> list[list[str]]:
    places = [i for i, each in enumerate(predicate.types) if predicate.types.count(each) > 1]
    if len(places) != 2:
        raise GraphstackError(
            f"{predicate.name} is symmetric in the recipe, so just two of its arguments must "
            "have the same type."
        )
    swapped = dict(zip(places, reversed(places), strict=True))
    return [columns[swapped.get(place, place)] for place in range(len(columns))]


def _modes(
    spec: FactsRecipe, predicates: Mapping[str, Predicate], kinds: Mapping[str, Kind]
) -> Iterator[Mode]:
    """The recipe's modes, and for the other predicates one from each entity."""
    stated = [_parse_mode(text, predicates) for text in spec.modes]
    yield from stated
    for name in predicates.keys() - {mode.name for mode in stated}:
        domains = {t: Domain.of(t, kinds.get(t, "entity"), ()) for t in predicates[name].types}
        yield from default_modes(predicates[name], domains)


def _parse_mode(text: str, predicates: Mapping[str, Predicate]) -> Mode:
    found = _MODE.fullmatch(text[:1000])
    name = found[1] if found else text
    if name not in predicates:
        raise unknown("predicate in the recipe's modes", name, predicates)
    arguments = [each.strip() for each in found[2].split(",")] if found else []
    marks, types = tuple(each[:1] for each in arguments), tuple(each[1:] for each in arguments)
    if types != predicates[name].types or not set(marks) <= set("+-#"):
        raise GraphstackError(
            f"The recipe's mode {text} does not fit {name}({', '.join(predicates[name].types)}). "
            "Put +, - or # before each of those types."
        )
    return Mode(name, marks)
