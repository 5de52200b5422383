"""Alchemy, pracmln and Tuffy: an .mln file that declares predicates, and .db files of atoms."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from graphstack.data import Dataset
from graphstack.data.origins import Listed, Origin
from graphstack.data.pairs import closed_world
from graphstack.data.rows import unique_rows
from graphstack.data.schema import Kind
from graphstack.data.targets import match_name
from graphstack.errors import GraphstackError
from graphstack.formats.facts.bulk import merge
from graphstack.formats.facts.inference import Typing
from graphstack.formats.facts.layout import files_ending
from graphstack.formats.facts.locate import error_at
from graphstack.formats.facts.program import WEIGHTED, Program
from graphstack.formats.facts.task import Examples, Task
from graphstack.logic.facts import Facts, Key, rows_of, show
from graphstack.logic.mln import MAX_RANGE
from graphstack.logic.source import Source

_COMMENT = re.compile(r"//.*|/\*[\s\S]*?(?:\*/|\Z)")
_TYPE = r"[ \t]*+[\w-]++(?:[ \t]++\w++)?[ \t]*+[!?]?[ \t]*+"  # Tuffy may name an argument
_PREDICATE = re.compile(rf"(?m)^[ \t]*+[*@]?([\w-]++)[ \t]*+\(({_TYPE}(?:,{_TYPE})*+)\)[ \t]*+$")
_DOMAIN = re.compile(r"(?m)^[ \t]*+([\w-]++)[ \t]*+=\s*+\{([^{}]*+)\}")
_RANGE = re.compile(r"\s*+(-?[0-9]{1,15})\s*+,\s*+\.\.\.\s*+,\s*+(-?[0-9]{1,15})\s*+")
_QUERY = re.compile(r"(?i)(?:^|[-_.])quer(?:y|ies)$")
_WORLD_BREAK = re.compile(r"(?m)^[ \t]*---+[ \t]*$")
_TRUTH = re.compile(r"(?m)^[ \t]*+\[?([0-9]*\.?[0-9]+)(?:\][ \t]*+|[ \t]++)(!?)(?=[\w-]+[ \t]*\()")
_SPACED_SIGN = re.compile(r"(?m)^[ \t]*+([!?])[ \t]++")


@dataclass
class _Declarations:
    types: dict[str, tuple[str, ...]] = field(default_factory=dict)
    domains: dict[str, list[str]] = field(default_factory=dict)

    def read(self, source: Source) -> None:
        """A predicate's first line by itself declares it; the later ones are formulas."""
        text = _COMMENT.sub("", source.text).replace("\u00a0", " ")
        for name, arguments in _PREDICATE.findall(text):
            self.types.setdefault(
                name, tuple(each.split()[0].strip("!?") for each in arguments.split(","))
            )
        for name, listed in _DOMAIN.findall(text):
            constants = [each.strip().strip('"') for each in listed.split(",") if each.strip()]
            if ends := _RANGE.fullmatch(listed):
                numbers = range(int(ends[1]), int(ends[2]) + 1)
                if len(numbers) > MAX_RANGE:
                    raise GraphstackError(
                        f"{source.name}: the range of {name} has {len(numbers):,} numbers; the "
                        f"limit is {MAX_RANGE:,}. Remove it: constants are found in the facts."
                    )
                constants = list(map(str, numbers))
            self.domains.setdefault(name, []).extend(constants)


def read_alchemy(
    path: Path, *, target: str | None, kinds: Mapping[str, Kind] | None, encoding: str
) -> Dataset:
    theories, databases = _find_files(path)
    declared = _Declarations()
    for theory in theories:
        declared.read(Source.read(theory, encoding))
    found = {name: world for each in databases for name, world in _worlds(each, encoding, declared)}
    sources = list(found.values())
    atoms = [_atoms(source, declared) for source in sources]
    splits = _splits(databases) if len(sources) == len(databases) else []
    names = ["all"] if len(atoms) == 1 else splits or list(found)
    worlds = {
        name: {key: columns for key, columns in facts.items() if key[0][:1] not in ("!", "?")}
        for name, facts in zip(names, atoms, strict=True)
    }
    task = Task(path.resolve().name if path.is_dir() else path.stem, worlds)
    keys = {_unsigned(key) for facts in atoms for key in facts}
    known = {(k, i): t for k in keys for i, t in enumerate(declared.types.get(k[0], ()))}
    typing = Typing(task, known)
    entities = typing.subjects()
    key = _binary_target(task, target, keys, typing, entities)
    if key:
        for world, (source, facts) in enumerate(zip(sources, atoms, strict=True)):
            _add_examples(task, key, source, facts, world, splits[world] if splits else None)
        typing = Typing(task, typing.names)
    for each in keys - {key}:
        false, missing = (_signed(atoms, sign, each) for sign in "!?")
        task.origins[each] = Origin("stated", false=false, missing=missing)
    schema = typing.schema(entities, overrides=kinds)
    for name, constants in declared.domains.items():
        if schema.kinds.get(name) == "entity":
            task.entities += [(name, constants, world) for world in range(len(worlds))]
    data = task.build(schema, target)
    return _with_open_worlds(data, task) if key and key[1] > 1 else data


def read_atoms(
    files: Sequence[Path], types: Mapping[str, tuple[str, ...]], encoding: str = "utf-8"
) -> tuple[dict[str, tuple[Source, Facts]], dict[str, list[str]]]:
    """Each world's atoms, with ! or ? before the names of false and unknown ones; and any types
    that the files list.
    """
    declared, worlds = _Declarations(dict(types)), {}
    for file in files:
        for name, source in _worlds(file, encoding, declared):
            worlds[str(file) if name in worlds else name] = source, _atoms(source, declared)
    return worlds, declared.domains


def _find_files(path: Path) -> tuple[list[Path], list[Path]]:
    folder = path if path.is_dir() else path.parent
    theories, databases = files_ending(folder, ".mln"), files_ending(folder, ".db")
    if path.suffix.lower() == ".db" and path.is_file():
        theories, databases = [t for t in theories if t.stem == path.stem] or theories, [path]
    elif path.is_file():
        theories, databases = [path], [d for d in databases if d.stem == path.stem] or databases
    # A query file lists atoms with variables, which would be taken for true ones.
    databases = [each for each in databases if not _QUERY.search(each.stem)] or databases
    if not databases:
        raise GraphstackError(f"{folder} has no .db file. Put the ground atoms in one.")
    return theories, sorted(databases, key=lambda each: "train" not in each.stem.lower())


def _worlds(file: Path, encoding: str, declared: _Declarations) -> list[tuple[str, Source]]:
    """pracmln parts worlds with a line of dashes, and may list a type's constants among them."""
    source, worlds, line = Source.read(file, encoding), [], 1
    for text in _WORLD_BREAK.split(source.text):
        declared.read(replace(source, text="\n".join(found[0] for found in _DOMAIN.finditer(text))))
        atoms = _DOMAIN.sub(lambda found: "\n" * found[0].count("\n"), text)
        worlds += [replace(source, text=atoms, first_line=line)] * bool(text.strip())
        line += text.count("\n")
    if len(worlds) < 2:
        return [(file.stem, worlds[0] if worlds else source)]
    return [(f"{file.stem}_{number}", each) for number, each in enumerate(worlds, start=1)]


def _splits(databases: list[Path]) -> list[str]:
    """The split of each file, if there are two and their names say train and test."""
    stems = [each.stem.lower() for each in databases]
    if sorted(("train" in stem, "test" in stem) for stem in stems) != [(0, 1), (1, 0)]:
        return []
    return ["train" if "train" in stem else "test" for stem in stems]


def _unsigned(key: Key) -> Key:
    return key[0].lstrip("!?"), key[1]


def _signed(atoms: list[Facts], sign: str, key: Key) -> Listed | None:
    """The atoms that are false or unknown, for when their predicate becomes the target."""
    signed = sign + key[0], key[1]
    return [(world, facts[signed]) for world, facts in enumerate(atoms) if signed in facts] or None


def _atoms(source: Source, declared: _Declarations) -> Facts:
    def signed(found: re.Match[str]) -> str:
        if float(found[1]) not in (0, 1):
            raise source.error(found.start(1), WEIGHTED)
        return "" if (float(found[1]) == 1) != bool(found[2]) else "!"

    source = replace(source, text=_SPACED_SIGN.sub(r"\1", _TRUTH.sub(signed, source.text)))
    facts = Program([source], "facts").facts
    for name, arity in map(_unsigned, facts):
        if name in declared.types and len(declared.types[name]) != arity:
            problem = (
                f"{name} has {arity} arguments here, but is declared as "
                f"{name}({', '.join(declared.types[name])}). Make the two agree."
            )
            raise error_at([source], (name, arity), None, problem)
    return facts


def _binary_target(
    task: Task, wanted: str | None, keys: set[Key], typing: Typing, entities: set[str]
) -> Key | None:
    """The predicate whose atoms are examples; None if it gives each entity a class or a number."""
    by_name = {spelling: key for key in sorted(keys) for spelling in (key[0], show(key))}
    key = by_name.get(match_name(wanted, by_name) or "") if wanted else None
    if key is None or not key[1]:
        return None
    stated = [facts[key] for facts in task.worlds.values() if key in facts]
    if not stated:
        raise GraphstackError(
            f"{task.name} has no true atom of {key[0]}, so there is nothing to learn. Add "
            "positive examples, or name another target."
        )
    about = [i for i in range(key[1]) if typing.names[key, i] in entities]
    one_value_each = len(about) == key[1] - 1 and all(
        len(rows_of([columns[i] for i in about])) == len(rows_of(columns)) for columns in stated
    )
    return None if about and one_value_each else key


def _add_examples(
    task: Task, key: Key, source: Source, atoms: Facts, world: int, split: str | None
) -> None:
    name, arity = key
    yes, no, unknown = (atoms.get((sign + name, arity), [[]] * arity) for sign in ("", "!", "?"))
    list(task.worlds.values())[world].pop(key, None)
    task.unlabelled.append((key, unknown, world))
    if both := rows_of(yes) & rows_of(no):
        problem = f"{name}({', '.join(min(both))}) is both true and false. Remove one of the two."
        raise error_at([source], key, min(both), problem)
    if yes[0] or no[0]:
        values = [True] * len(yes[0]) + [False] * len(no[0])
        columns = merge({key: yes}, {key: no})[key]
        task.examples.append(Examples(key, "binary", columns, values, world, split, not no[0]))
    else:
        task.warnings.append(f"{source.name} says nothing of {name}: its examples are unlabelled.")


def _with_open_worlds(data: Dataset, task: Task) -> Dataset:
    """Where a world says nothing of a link, every pair in it is there to be predicted."""
    silent = set(range(len(data.worlds))) - {each.world for each in task.examples}
    silent -= {world for _, columns, world in task.unlabelled if columns[0]}
    if not silent:
        return data
    labels = data.labels
    rows = closed_world(data, labels.target.types, labels.target.name)
    rows = np.concatenate([labels.unlabelled, rows[np.isin(rows[:, 0], list(silent))]])
    return replace(
        data, declared={labels.target.name: replace(labels, unlabelled=unique_rows(rows))}
    )
