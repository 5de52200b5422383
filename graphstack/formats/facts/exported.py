"""Reading back what `export` wrote: names unescaped, and the notes put in their places."""

import re
from collections.abc import Mapping

from graphstack.data import Dataset, Mode
from graphstack.data.schema import Kind
from graphstack.data.targets import retarget
from graphstack.errors import GraphstackError
from graphstack.formats.facts.boostsrl import Part, Texts, check_targets, read_examples
from graphstack.formats.facts.bulk import merge
from graphstack.formats.facts.derived import add_derived
from graphstack.formats.facts.escapes import unescape
from graphstack.formats.facts.inference import Typing, declared_types
from graphstack.formats.facts.modes import Declaration
from graphstack.formats.facts.notes import WORLD_MARK, Notes, damaged, digest_of, parse_notes
from graphstack.formats.facts.program import Program
from graphstack.formats.facts.task import Examples, Schema, Task
from graphstack.logic.facts import Columns, Facts, Key
from graphstack.logic.source import Source

_SECTION = re.compile(rf"(?m)^{WORLD_MARK}([0-9]{{1,9}})$")


def read_export(
    source: Source,
    texts: Mapping[str | None, Texts],
    *,
    target: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
) -> Dataset:
    """`source` is the notes. Facts, rules, modes and examples may have been edited since."""
    notes = parse_notes(source)
    for folder in {"train", *notes.folders} - texts.keys():
        raise damaged(source, f"its folder {folder} is missing")
    background = Program(texts["train"].get("bk", []), "background")
    programs = _fact_programs(notes, texts)
    worlds = {
        name: merge(background.facts, *(program.facts for program in its_programs))
        for name, its_programs in zip(notes.worlds, programs, strict=True)
    }
    task = Task(notes.name, worlds, derived=notes.derived, about=notes.about)
    add_derived(task, [[background, *its_programs] for its_programs in programs])
    task.worlds = {name: _restored_facts(notes, facts) for name, facts in worlds.items()}
    if notes.digest is None:
        task.examples = _file_examples(notes, texts, background)
    elif notes.digest != digest_of(_example_texts(texts)):
        raise GraphstackError(
            f"The example files no longer match the classes in {source.name}. Export the dataset "
            "again, or remove that file to read them as plain true and false examples."
        )
    _add_noted(task, notes)
    check_targets(task)
    data = task.build(_schema(task, notes, background.modes, kinds), notes.target)
    return data if target is None else retarget(data, target)


def _example_texts(texts: Mapping[str | None, Texts]) -> list[str]:
    sources = [texts.get(s, {}).get(role, []) for s in ("train", "test") for role in ("pos", "neg")]
    return [each.text for some in sources for each in some]


def _sections(sources: list[Source], worlds: list[int]) -> dict[int, list[Source]]:
    sections: dict[int, list[Source]] = {world: [] for world in worlds}
    for source in sources:
        head, *rest = _SECTION.split(source.text)
        line = 1
        for world, text in [(worlds[0], head), *zip(map(int, rest[::2]), rest[1::2], strict=True)]:
            if world not in sections:
                raise GraphstackError(f"{source.name}, line {line}: there is no world {world}.")
            sections[world].append(Source(source.name, text, first_line=line))
            line += text.count("\n")
    return sections


def _fact_programs(notes: Notes, texts: Mapping[str | None, Texts]) -> list[list[Program]]:
    distinct: list[dict[str, Source]] = [{} for _ in notes.worlds]
    for folder, worlds in notes.folders.items():
        for world, sources in _sections(texts[folder].get("facts", []), worlds).items():
            distinct[world].update({each.text: each for each in sources})
    return [[Program(each.values(), "facts")] for each in distinct]


def _restored_facts(notes: Notes, facts: Facts) -> Facts:
    types = {(name, len(types)): types for name, types in notes.predicates}
    parts = []
    for (written, arity), columns in facts.items():
        key = unescape(written), arity
        if (key[0] != notes.helper and key[0] not in notes.targets) or key in types:
            spellings = [notes.spellings.get(name, {}) for name in types.get(key, [""] * arity)]
            parts.append({key: list(map(_restored, columns, spellings))})
    return merge(*parts)


def _restored(column: list[str], spellings: Mapping[str, str]) -> list[str]:
    originals = {text: spellings.get(text) or unescape(text) for text in set(column)}
    return list(map(originals.__getitem__, column))


def _file_examples(
    notes: Notes, texts: Mapping[str | None, Texts], background: Program
) -> list[Examples]:
    examples = []
    for folder, split in notes.splits.items():
        worlds = notes.folders[folder]
        files = [_sections(texts[folder].get(role, []), worlds) for role in ("pos", "neg")]
        for world in worlds:
            part = Part(background, background, *(Program(f[world], "examples") for f in files))
            for each in read_examples(part, world, split, required=False):
                columns: Columns = [_restored(column, {}) for column in each.columns]
                key = notes.target, each.key[1]
                examples.append(each._replace(key=key, columns=columns, closed=False))
    return examples


def _add_noted(task: Task, notes: Notes) -> None:
    for name, target in notes.targets.items():
        key: Key = name, len(target.types)
        task.examples.append(Examples(key, target.kind, [[]] * key[1], []))
        task.examples += [
            Examples(key, target.kind, b.columns, b.values, b.world, b.split)
            for b in target.labelled
        ]
        task.unlabelled += [(key, batch.columns, batch.world) for batch in target.unlabelled]
    for name, batches in notes.entities.items():
        task.entities += [(name, batch.columns[0], batch.world) for batch in batches]


def _schema(
    task: Task, notes: Notes, written: list[Declaration], kinds: Mapping[str, Kind] | None
) -> Schema:
    noted = [*notes.predicates, *((name, each.types) for name, each in notes.targets.items())]
    stated = {key for facts in task.worlds.values() for key in facts}
    stated |= {(name, len(types)) for name, types in notes.predicates}
    modes = [mode for mode in (_restored_mode(notes, m) for m in written) if mode.key in stated]
    known = declared_types(modes, modes)
    known |= {((name, len(types)), i): t for name, types in noted for i, t in enumerate(types)}
    typing = Typing(task, known)
    noted_kinds = {name: kind for name, kind in notes.kinds.items() if name in known.values()}
    return typing.schema(
        typing.subjects(),
        modes=[Mode(mode.name, mode.marks) for mode in modes],
        overrides={**noted_kinds, **(kinds or {})},
    )


def _restored_mode(notes: Notes, mode: Declaration) -> Declaration:
    name = unescape(mode.name)
    noted = [t for each, t in notes.predicates if (each, len(t)) == (name, len(mode.marks))]
    marks = list(mode.marks)
    for place, mark in enumerate(marks):
        if mark.startswith("@"):
            spellings = notes.spellings.get(noted[0][place], {}) if noted else {}
            marks[place] = f"@{_restored([mark[1:]], spellings)[0]}"
    types = tuple(each and unescape(each) for each in mode.types)
    return mode._replace(name=name, marks=tuple(marks), types=types)
