"""Finding the files of a task in a folder."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from graphstack.errors import GraphstackError, listing
from graphstack.formats.content import first_lines

NOTES_FILE = "graphstack.json"

_ROLES = {
    **dict.fromkeys(["pos", "positives"], "pos"),
    **dict.fromkeys(["neg", "negatives"], "neg"),
    **dict.fromkeys(["facts", "fact"], "facts"),
    **dict.fromkeys(["bk", "background", "modes", "mode"], "bk"),
}
_BOOSTSRL_NAME = re.compile(rf"(?i)(?:(.*)[-_.])?({'|'.join(_ROLES)})\.(?:txt|pl)")
_ALEPH_ROLES = {".f": "pos", ".n": "neg", ".b": "bk"}
_ALCHEMY_SUFFIXES = (".mln", ".db")
_ABOUT_THE_DATA = ("readme", "license", "licence", "source")
_ALEPH_FOLDS = "folds"
_MAX_INNER = 100
_FOLD = re.compile(r"(?i)fold[-_]?([0-9]{1,6})")
_SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "learn"], "train"),
    **dict.fromkeys(["test", "testing", "infer"], "test"),
}
_FOLDER_NAMES = _SPLIT_NAMES | dict.fromkeys(["val", "valid", "validation", "dev"], "validation")
_SPLIT_STEM = re.compile(rf"(?i)(?:(.*)[-_.])?({'|'.join(_SPLIT_NAMES)})")
_ROLE_FIRST = re.compile(rf"(?i)({'|'.join(_ROLES)})[-_.]({'|'.join(_SPLIT_NAMES)})\.(?:txt|pl)")

# The files of one split, by role: "pos", "neg", "facts" and "bk".
Files = dict[str, list[Path]]


@dataclass
class Layout:
    """Where a BoostSRL or Aleph task is. The split None is a source with no split."""

    name: str
    parts: dict[str | None, Files]
    warnings: list[str] = field(default_factory=list)


def is_fact_source(path: Path) -> bool:
    """Whether this folder holds BoostSRL, Aleph or Alchemy files, or this file is one."""
    if path.is_file():
        return bool(_role(path)) or path.suffix.lower() in (".pl", *_ALCHEMY_SUFFIXES)
    if not path.is_dir() or is_popper(path):
        return path.is_dir()
    folders = [path, *_splits(path).values()]
    for fold in _folds(path)[:1]:
        folders += [fold, *_splits(fold).values()]
    files = [file for folder in folders for file in _files(folder)]
    return any(_role(file) or file.suffix.lower() == ".mln" for file in files) or is_alchemy(path)


def is_popper(path: Path) -> bool:
    return (path / "exs.pl").is_file() and (path / "bk.pl").is_file()


def is_alchemy(path: Path) -> bool:
    if path.is_file():
        return path.suffix.lower() in _ALCHEMY_SUFFIXES
    files = [file for file in _files(path) if file.stem.lower() not in _ABOUT_THE_DATA]
    suffixes = {file.suffix.lower() for file in files}
    has_examples = _splits(path) or any(_role(file) for file in _files(path))
    is_text = suffixes == {".db"} and all(map(first_lines, files))  # unlike SQLite's
    return not has_examples and (".mln" in suffixes or is_text)


def inner_tasks(folder: Path) -> str:
    """For a message: the folders just below this one that hold fact files."""
    inner = [each for each in _entries(folder) if each.is_dir() and os.access(each, os.R_OK)]
    found = [each.name for each in inner[:_MAX_INNER] if is_fact_source(each)]
    return f" Or give the path of a folder in it: {listing(found)}." if found else ""


def files_ending(folder: Path, suffix: str) -> list[Path]:
    return [file for file in _files(folder) if file.suffix.lower() == suffix]


def find_layout(path: Path, *, needs_examples: bool = True) -> Layout:
    if path.is_dir() and not needs_examples and (files := _without_examples(path)):
        return Layout(_name(path), {None: files})
    if path.is_file():
        if not (role := _role(path)):
            return Layout(path.stem, {None: {"bk": [path]}})
        if not _BOOSTSRL_NAME.fullmatch(path.name) or role[1] != "bk" or role[0]:
            files = _tasks(path.parent)[role[0]]
            return Layout(role[0] or _name(path.parent), {None: _complete(files, path.parent)})
        path = path.parent
    if not (splits := _splits(path)) and (folds := _folds(path)):
        layout = find_layout(folds[0])
        if len(folds) > 1:
            others = listing(fold.name for fold in folds[1:])
            layout.warnings.append(f"Read {folds[0].name}. For {others}, give that folder's path.")
        return Layout(_name(path), layout.parts, layout.warnings)
    if "train" in splits:
        return Layout(_name(path), {s: _only_task(folder, s) for s, folder in splits.items()})
    tasks = _tasks(path)
    if parts := _split_by_name(tasks):
        return Layout(_name(path), {s: _complete(files, path) for s, files in parts.items()})
    return _aleph_folds(path, tasks) or Layout(_name(path), {None: _only_task(path)})


def _without_examples(path: Path) -> Files | None:
    """The one set of facts in a folder, or in its train/ or test/, if there are no examples."""
    found = [
        (files, folder)
        for folder in (path, *_splits(path).values())
        for files in _tasks(folder).values()
    ]
    if any("pos" in files for files, _ in found):
        return None
    found = [each for each in found if "facts" in each[0]] or found
    if len(found) > 1:
        names = listing(next(iter(files.values()))[0].name for files, _ in found)
        raise GraphstackError(f"{path} holds several sets of facts. Keep one of: {names}.")
    return _complete(*found[0]) if found else None


def _split_by_name(tasks: dict[str, Files]) -> dict[str, Files]:
    """Files such as train_pos.txt and test_pos.txt, or x.f and x_test.f, in one folder."""
    stems: dict[str | None, list[str]] = {"train": [], "test": [], None: []}
    for stem in tasks:
        found = _SPLIT_STEM.fullmatch(stem)
        stems[_SPLIT_NAMES[found[2].lower()] if found else None].append(stem)
    plain = [stem for stem in stems[None] if "pos" in tasks[stem]]
    train, test = stems["train"] or plain, stems["test"]
    if len(train) != 1 or len(test) != 1 or "pos" not in tasks[train[0]]:
        return {}
    if _task_of(test[0]) not in ("", _task_of(train[0])):
        return {}
    shared = {role: files for stem in stems[None] for role, files in tasks[stem].items()}
    shared = {role: files for role, files in shared.items() if role in ("bk", "facts")}
    return {"train": {**shared, **tasks[train[0]]}, "test": {**shared, **tasks[test[0]]}}


def _task_of(stem: str) -> str:
    found = _SPLIT_STEM.fullmatch(stem)
    return (found[1] or "") if found else stem


def _aleph_folds(folder: Path, tasks: dict[str, Files]) -> Layout | None:
    """x.b with no x.f: its examples are x1.f, x2.f and so on, beside it or in folds/."""
    stems = [stem for stem, files in tasks.items() if "bk" in files]
    if len(stems) != 1 or not stems[0] or "pos" in tasks[stems[0]]:
        return None
    if (folder / _ALEPH_FOLDS).is_dir():
        tasks = {**_tasks(folder / _ALEPH_FOLDS), **tasks}
    numbered = re.compile(rf"(?:{re.escape(stems[0])}|fold)[-_]?[0-9]+")
    folds = [files for stem, files in tasks.items() if numbered.fullmatch(stem)]
    if not folds or any(files.keys() - {"pos", "neg"} for files in folds):
        return None
    files = {role: [f for each in folds for f in each.get(role, [])] for role in ("pos", "neg")}
    note = f"The examples of all {len(folds):,} folds were read as one set."
    return Layout(_name(folder), {None: {**tasks[stems[0]], **files}}, [note])


def _only_task(folder: Path, split: str | None = None) -> Files:
    tasks = _tasks(folder)
    stems = [stem for stem, files in tasks.items() if "pos" in files]
    stems = stems or [stem for stem, files in tasks.items() if "bk" in files and stem]
    stems = [stem for stem in stems if stem in ("", folder.name)][-1:] or stems
    if len(stems) > 1:
        with_files = [stem for stem in stems if len(tasks[stem].keys() - {"pos", "neg"})]
        if len(with_files) != 1:
            names = listing(next(iter(tasks[stem].values()))[0].name for stem in stems)
            raise GraphstackError(f"{folder} holds several tasks. Give the path of one: {names}.")
        stems = with_files
    if not stems and split == "test":
        stems = list(tasks)[:1]
    if not stems:
        raise GraphstackError(
            f"{folder} has no file of positive examples. Add one named "
            f"{folder.resolve().name}_pos.txt, or for Aleph one ending in .f.{inner_tasks(folder)}"
        )
    return _complete({**tasks.get("", {}), **tasks[stems[0]]}, folder)


def _complete(files: Files, folder: Path) -> Files:
    """Add a shared background or facts, from here or above; for Prolog, the other files here."""
    files = dict(files)
    if "facts" not in files and any(file.suffix == ".pl" for file in files.get("pos", ())):
        examples = [*files["pos"], *files.get("neg", ())]
        files["bk"] = [file for file in files_ending(folder, ".pl") if file not in examples]
    while _lacking(files):
        # Files with no examples of their own are there for the tasks around them.
        common = {stem: each for stem, each in _tasks(folder).items() if "pos" not in each}
        for role in _lacking(files):
            stems = [stem for stem, each in common.items() if role in each]
            stems = [""] if "" in stems else [s for s in stems if not _SPLIT_STEM.fullmatch(s)]
            if len(stems) == 1:
                files[role] = common[stems[0]][role]
        if not _is_part(folder.resolve()) and folder.resolve().name != _ALEPH_FOLDS:
            break
        folder = folder.resolve().parent
    return files


def _lacking(files: Files) -> list[str]:
    if any(file.suffix.lower() in (".b", ".pl") for file in files.get("bk", [])):
        return []  # such a background holds its facts, or consults them
    return [role for role in ("bk", "facts") if not files.get(role)]


def _tasks(folder: Path) -> dict[str, Files]:
    tasks: dict[str, Files] = {}
    for file in _files(folder):
        if found := _role(file):
            tasks.setdefault(found[0], {}).setdefault(found[1], []).append(file)
    return tasks


def _role(file: Path) -> tuple[str, str] | None:
    """The stem that a task's files share, and this one's role."""
    if found := _BOOSTSRL_NAME.fullmatch(file.name):
        return found[1] or "", _ROLES[found[2].lower()]
    if found := _ROLE_FIRST.fullmatch(file.name):
        return found[2], _ROLES[found[1].lower()]
    role = _ALEPH_ROLES.get(file.suffix.lower())
    return (file.stem, role) if role else None


def _name(folder: Path) -> str:
    folder = folder.resolve()
    if folder.name.lower() in _SPLIT_NAMES:
        return _name(folder.parent)
    return f"{folder.parent.name}_{folder.name}" if _is_part(folder) else folder.name


def _is_part(folder: Path) -> bool:
    return folder.name.lower() in _SPLIT_NAMES or bool(_FOLD.fullmatch(folder.name))


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    except OSError as error:
        raise GraphstackError(f"Cannot read the folder {folder}: {error.strerror}.") from error


def _files(folder: Path) -> list[Path]:
    return [each for each in _entries(folder) if each.is_file()]


def _splits(folder: Path) -> dict[str, Path]:
    found = {_FOLDER_NAMES.get(each.name.lower()): each for each in _entries(folder)}
    wanted = ("train", "test", "validation")
    return {s: found[s] for s in wanted if s in found and found[s].is_dir()}


def _folds(folder: Path) -> list[Path]:
    numbered = [(int(n[1]), each) for each in _entries(folder) if (n := _FOLD.fullmatch(each.name))]
    return [each for _, each in sorted(numbered) if each.is_dir()]
