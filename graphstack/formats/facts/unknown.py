"""The atoms that a BoostSRL task calls unknown: those of a hidden file, and any written with ?."""

import re
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

from graphstack.data.origins import Origin
from graphstack.data.targets import match_name
from graphstack.formats.facts.bulk import merge
from graphstack.formats.facts.locate import error_at
from graphstack.formats.facts.program import Program
from graphstack.formats.facts.task import Examples, Task
from graphstack.logic.facts import Columns, Facts, Key, rows_of, show

_ROLE = re.compile(r"(?i)(?<![a-z])(?:pos|positives|facts?)(?![a-z])")


def hidden_beside(files: Mapping[str, Sequence[Path]]) -> list[Path]:
    """Such as train_hidden.txt beside train_pos.txt."""
    others = [file for role in ("pos", "facts") for file in files.get(role, ())]
    names = {
        file.with_name(f"{file.name[: role.start()]}hidden{file.name[role.end() :]}".lower())
        for file in others
        for role in _ROLE.finditer(file.name)
    }
    beside = (each for folder in {file.parent for file in names} for each in folder.iterdir())
    return sorted(each for each in beside if each.with_name(each.name.lower()) in names)


def hide(task: Task, hidden: Sequence[Program], target: str | None) -> dict[Key, Origin]:
    """Take out the truth of these atoms, which the jar's files state too. A program is a world's.

    The jar needs a hidden predicate among its targets. Here it becomes facts, unless it is the one
    to predict. Gives the origins of such facts.
    """
    worlds = list(task.worlds.values())
    listed = [
        merge(*({(name.lstrip("!?"), arity): atoms} for (name, arity), atoms in marked.items()))
        for facts, program in zip(worlds, hidden, strict=True)
        for marked in [program.facts | {k: facts.pop(k) for k in list(facts) if k[0][0] == "?"}]
    ]
    keys, targets = {key for each in listed for key in each}, {each.key for each in task.examples}
    wanted = match_name((target or "").partition("=")[0], [key[0] for key in targets])
    stay = {key for key in targets if key[0] == wanted} or targets - keys or targets
    origins = {}
    for key in sorted(keys):
        if not key[1] or not (key in targets or any(key in facts for facts in worlds)):
            problem = f"{show(key)} has no other fact or example. Mend its name, or remove it."
            raise error_at([each for p in hidden for each in p.sources], key, None, problem)
        missing = [(world, each[key]) for world, each in enumerate(listed) if key in each]
        for world, atoms in missing:
            if key in worlds[world]:
                worlds[world][key] = _less(worlds[world][key], atoms)
        own = [_known(each, listed[each.world]) for each in task.examples if each.key == key]
        task.examples = [each for each in task.examples if each.key != key]
        if key in stay or any(each.kind == "number" for each in own):
            task.examples += own
            task.unlabelled += [(key, atoms, world) for world, atoms in missing]
            continue
        for each in own:
            stated = {key: worlds[each.world].get(key, [[]] * key[1])}
            worlds[each.world][key] = merge(stated, {key: _with_value(each, True)})[key]
        false = [(each.world, _with_value(each, False)) for each in own if not all(each.values)]
        origins[key] = Origin("stated", false=false or None, missing=missing)
    return origins


def _known(examples: Examples, hidden: Facts) -> Examples:
    atoms = rows_of(hidden[examples.key]) if examples.key in hidden else set()
    kept = [row not in atoms for row in zip(*examples.columns, strict=True)]
    columns = [list(compress(column, kept)) for column in examples.columns]
    return examples._replace(columns=columns, values=list(compress(examples.values, kept)))


def _with_value(examples: Examples, value: bool) -> Columns:
    chosen = [each == value for each in examples.values]
    return [list(compress(column, chosen)) for column in examples.columns]


def _less(columns: Columns, atoms: Columns) -> Columns:
    hidden = rows_of(atoms)
    kept = [row not in hidden for row in zip(*columns, strict=True)]
    return [list(compress(column, kept)) for column in columns]
