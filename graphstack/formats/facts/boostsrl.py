"""BoostSRL and Aleph tasks: a background, facts, and files of positive and negative examples."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.data.reading import Earlier
from graphstack.data.schema import Kind
from graphstack.errors import GraphstackError, listing
from graphstack.formats.facts.bulk import merge, same_facts
from graphstack.formats.facts.derived import add_derived
from graphstack.formats.facts.inference import schema_from_modes
from graphstack.formats.facts.locate import error_at
from graphstack.formats.facts.modes import Declaration
from graphstack.formats.facts.program import REGRESSION, Program
from graphstack.formats.facts.task import Examples, Schema, Task
from graphstack.formats.facts.unknown import hide
from graphstack.logic.facts import Columns, Facts, Key, rows_of, show
from graphstack.logic.source import Source
from graphstack.logic.tokens import amount

# The texts of one split, by role: "pos", "neg", "facts", "bk" and "hidden".
Texts = Mapping[str, list[Source]]


class Part(NamedTuple):
    background: Program
    facts: Program
    positives: Program
    negatives: Program


def read_task(
    name: str,
    texts: Mapping[str | None, Texts],
    *,
    target: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    encoding: str = "utf-8",
    earlier: Earlier | None = None,
) -> Dataset:
    is_for_model = earlier is not None and earlier.fixed
    parts = _parse(texts, encoding)
    first = next(iter(parts.values()))
    programs = [program for part in parts.values() for program in part[:2]]
    task = Task(name, {})
    task.warnings += [note for part in parts.values() for each in part for note in each.warnings]
    worlds = _worlds(parts)
    for world, (split, part) in enumerate(parts.items()):
        # With no file of examples, the target's own facts are the positives.
        required = part is first and (target is None or bool(part.positives.sources))
        required &= not is_for_model
        task.examples += read_examples(part, world if len(worlds) > 1 else 0, split, required)
    check_targets(task)
    targets = {each.key for each in task.examples}
    for background in dict.fromkeys(part.background for part in parts.values()):
        _take_bare_modes(background, targets)
    for world_name, part in worlds.items():
        facts = merge(part.background.facts, part.facts.facts)
        task.worlds[world_name] = {key: facts[key] for key in facts if key not in targets}
        if part.positives.sources and (leaks := sorted(map(show, targets & facts.keys()))):
            task.warnings.append(
                f"Left out the facts of {listing(leaks)}: a target is never a fact as well."
            )
    hidden = [each.get("hidden", []) for each in texts.values()]
    hidden = hidden if len(worlds) > 1 else [[each for some in hidden for each in some]]
    unknown = hide(task, [Program(each, "examples", encoding) for each in hidden], target)
    targets = {each.key for each in task.examples}
    add_derived(task, [part[:2] for part in worlds.values()])
    for key, origin in unknown.items():
        task.origins[key] = task.origins.get(key, origin)._replace(
            false=origin.false, missing=origin.missing
        )
    declarations = [mode for program in dict.fromkeys(programs) for mode in program.modes]
    usable = _usable_modes(task, declarations, programs)
    named = [name for name in first.background.targets if name in {key[0] for key in targets}]
    if target is None and len(set(named)) == 1:
        target = named[0]
    types = earlier.reading["types"] if earlier and (earlier.fixed or not declarations) else {}
    schema = schema_from_modes(task, declarations, usable, kinds, types)
    needed = {key for key in usable if not any(key[0] in each.optional for each in programs)}
    _check_skipped(task, [mode for mode in declarations if mode.key in needed], schema)
    return task.build(schema, target)


def _take_bare_modes(background: Program, targets: set[Key]) -> None:
    """Among modes, `leaks(boat)` gives the target's types, and is no fact about a boat."""
    types = {name for mode in background.modes for name in mode.types}
    for key in sorted(targets & background.facts.keys()):
        row, *others = rows_of(background.facts[key])
        if not others and types.issuperset(row):
            del background.facts[key]
            background.modes.append(
                Declaration(key[0], ("+",) * key[1], row, background.sources[0], 0)
            )


def _check_skipped(task: Task, modes: list[Declaration], schema: Schema) -> None:
    """A mode asks for its predicate. One that only compares numbers is not missed."""
    targets = {each.key for each in task.examples}
    for mode in modes:
        reason = task.skipped.get(mode.key, "")
        is_about = any(schema.kinds.get(str(name)) == "entity" for name in mode.types)
        if reason and is_about and mode.key not in targets and "target" not in reason:
            raise mode.source.error(
                mode.position,
                f"{show(mode.key)} has a mode, but its rule cannot be run: it {reason}. Write it "
                "in plain Datalog, state its facts, or remove this mode.",
            )


def _parse(texts: Mapping[str | None, Texts], encoding: str) -> dict[str | None, Part]:
    """The test split shares the training split's background and facts, unless it has others."""

    def examples(sources: list[Source]) -> Program:
        return Program(sources, "examples", encoding)

    parts: dict[str | None, Part] = {}
    for split, sources in texts.items():
        train = parts.get("train")
        bk, facts = sources.get("bk", []), sources.get("facts", [])
        shares_bk = train and (not bk or bk == train.background.sources)
        shares_facts = train and (not facts or _same_text(facts, train.facts))
        background = (
            train.background if train and shares_bk else Program(bk, "background", encoding)
        )
        named = background.example_files
        parts[split] = Part(
            background,
            train.facts
            if train and shares_facts
            else Program(facts, "facts", encoding, background),
            examples(named.get(f"{split or 'train'}_pos") or sources.get("pos", [])),
            examples(named.get(f"{split or 'train'}_neg") or sources.get("neg", [])),
        )
    if None in parts and "test_pos" in (named := parts[None].background.example_files):
        test = examples(named["test_pos"]), examples(named.get("test_neg", []))
        return {"train": parts[None], "test": Part(*parts[None][:2], *test)}
    return parts


def _same_text(sources: list[Source], program: Program) -> bool:
    same = [each.text for each in sources] == [each.text for each in program.sources]
    return same and not program.has_imports


def _worlds(parts: Mapping[str | None, Part]) -> dict[str, Part]:
    first, *others = parts.values()
    facts, rules = [], []
    for part in (first, *others):
        facts.append(merge(part.background.facts, part.facts.facts))
        rules.append({*part.background.rules, *part.facts.rules})
    if all(same_facts(facts[0], facts[i]) and rules[0] == rules[i] for i in range(1, len(facts))):
        return {"all": first}
    return {str(split): part for split, part in parts.items()}


def read_examples(part: Part, world: int, split: str | None, required: bool) -> list[Examples]:
    positives, negatives = _stated_examples(part)
    if required and not positives:
        if not part.positives.sources:
            name = listing(each.name for each in part.background.sources)
            raise GraphstackError(
                f"{name} comes with no positive examples. Put them in a file beside it, with the "
                "same stem and the ending .f or _pos.txt, or name a predicate with --target."
            )
        raise GraphstackError(
            f"{part.positives.sources[0].name} has no positive examples, so there is nothing to "
            "learn. Add some, one a line, as in cancer(alice)."
        )
    examples = []
    for key in sorted({*positives, *negatives}):
        if key[0].startswith(REGRESSION):
            columns = merge(positives, negatives)[key]
            examples.append(_numbers(part, key, columns)._replace(world=world, split=split))
            continue
        yes, no = (each.get(key, [[]] * key[1]) for each in (positives, negatives))
        _check_examples(part, key, yes, no)
        values = [True] * len(yes[0]) + [False] * len(no[0])
        columns = merge({key: yes}, {key: no})[key]
        examples.append(Examples(key, "binary", columns, values, world, split, not no[0]))
    return examples


def _stated_examples(part: Part) -> tuple[Facts, Facts]:
    """Besides their own files, Progol and Aleph allow examples within the background."""
    background = part.background
    positives = merge(part.positives.facts, background.positives)
    if not part.positives.sources and not background.positives:
        inline = {k: v for k, v in background.facts.items() if k[0] in background.targets}
        positives = merge(positives, inline)
    denied = {key: columns for key, columns in background.negatives.items() if key in positives}
    negatives = [denied, part.positives.negatives, part.negatives.negatives]
    for facts, is_negative in ((positives, False), (part.negatives.facts, True)):
        for (name, arity), columns in list(facts.items()):
            if is_negative or name.startswith("!"):
                negatives.append({(name.removeprefix("!"), arity): columns})
    return {k: v for k, v in positives.items() if not k[0].startswith("!")}, merge(*negatives)


def _check_examples(part: Part, key: Key, positives: Columns, negatives: Columns) -> None:
    sources = [*part.negatives.sources, *part.positives.sources, *part.background.sources]
    if not key[1]:
        problem = f"the example {key[0]} has no arguments. Write it as {key[0]}(id)."
        raise error_at(sources, key, None, problem)
    if both := rows_of(positives).intersection(zip(*negatives, strict=True)):
        example = f"{key[0]}({', '.join(min(both))})"
        problem = f"{example} is both a negative and a positive example. Remove one of the two."
        raise error_at(sources, key, min(both), problem)


def _numbers(part: Part, key: Key, columns: Columns) -> Examples:
    name, values = key[0].removeprefix(REGRESSION), list(map(amount, columns[-1]))
    for text, value in zip(columns[-1], values, strict=True):
        if not math.isfinite(value) or key[1] < 2:
            problem = f"expected regressionExample({name}(id), number), with a finite number."
            sources = [*part.positives.sources, *part.negatives.sources]
            raise error_at(sources, ("regressionExample", 2), (text,), problem)
    return Examples((name, key[1] - 1), "number", columns[:-1], values)


def check_targets(task: Task) -> None:
    shapes: dict[str, Examples] = {}
    for each in task.examples:
        first = shapes.setdefault(each.key[0], each)
        if (first.key, first.kind) != (each.key, each.kind):
            raise GraphstackError(
                f"The examples of {each.key[0]} in {task.name} have two forms, {show(first.key)} "
                f"({first.kind}) and {show(each.key)} ({each.kind}). Write them all in one."
            )


def _usable_modes(task: Task, modes: list[Declaration], programs: list[Program]) -> set[Key]:
    """Check the modes against the facts; return the predicates that rules may use."""
    targets = {each.key for each in task.examples}
    stated = {key for facts in task.worlds.values() for key in facts} | targets
    declared = {mode.key for mode in modes}
    defined = {rule.head.signature for program in programs for rule in program.rules}
    defined.update(key for program in programs for key in program.skipped)
    undeclared = dict(sorted(stated - declared))
    for mode in modes:
        if mode.key not in stated and mode.key not in defined and mode.name in undeclared:
            raise mode.source.error(
                mode.position,
                f"the mode of {mode.name} has {mode.key[1]} arguments, but its facts have "
                f"{undeclared[mode.name]}. Give it one mark and type for each argument.",
            )
    if idle := sorted(map(show, declared - stated)):
        task.warnings.append(f"These modes match no facts: {listing(idle)}.")
    determined = {name for program in programs for name in program.determined}
    usable = {key for key in declared if not determined or key[0] in determined}
    if unused := sorted(map(show, (declared & stated) - usable - targets)):
        task.warnings.append(f"With no determination, rules will not use: {listing(unused)}.")
    read = {call for origin in task.origins.values() for call in origin.needs}
    read |= {f"{name}/1" for mode in modes for name in mode.types}  # these only list a type
    lacking = sorted(show(key) for key in stated - declared - targets if show(key) not in read)
    if lacking and declared & stated - targets:
        task.warnings.append(f"With no mode, rules will not use: {listing(lacking)}.")
    return usable
