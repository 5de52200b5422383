"""Writing the files that a user names: whole or not at all, and never over the user's own.

What may be replaced is told from the files themselves, so it holds on any machine.
"""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from graphstack.errors import GraphstackError, listing

MANIFEST = ".graphstack-files"
SEAL_WORDS, _SEAL_LENGTH = "graphstack checksum ", 16
SEAL = SEAL_WORDS + "?"
_FORCE = "--force (force=True)"
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))

Manifest = dict[str, list[tuple[str, str]]]  # for each kind, its files' names and SHA-256 digests


class FileKind(NamedTuple):
    """`recognises` says whether a file is graphstack's output of this kind, and may go."""

    name: str
    recognises: Callable[[Path], bool] | None


def check_file(path: str | PathLike[str], kind: FileKind, *, force: bool = False) -> None:
    """Refuse what `write_file` would refuse, before the work of making the content."""
    file = _expanded(path)
    with _reported(file):
        if file.is_dir():
            raise GraphstackError(f"Cannot write {file}: it is a folder. Name a file.")
        if _is_stream(file):
            return
        if not file.exists():
            _check_writable(file, _real(file).parent)
        elif not (force or _may_replace(file, kind)):
            why = f"it is not {kind.name} as graphstack wrote it, or it is read-only"
            raise GraphstackError(
                f"{file} exists, and {why if kind.recognises else f'{kind.name} replaces no file'}"
                f". Choose another path, or replace it with {_FORCE}."
            )


def write_file(
    path: str | PathLike[str], content: str | bytes, kind: FileKind, *, force: bool = False
) -> Path:
    """Write text, as UTF-8, or bytes. Only earlier output of `kind` is replaced, unless forced."""
    check_file(path, kind, force=force)
    file = _expanded(path)
    with _reported(file):
        if _is_stream(file):
            with file.open("ab") as stream:
                stream.write(_encoded(content))
        else:
            write_whole({file: _encoded(content)})
    return file


def check_folder(
    path: str | PathLike[str], names: Collection[str], kind: str, *, force: bool = False
) -> None:
    """Refuse what `write_folder` would refuse, before the work of making the files."""
    folder = _expanded(path)
    with _reported(folder):
        _replaceable(folder, names, kind, force)


def write_folder(
    path: str | PathLike[str], files: Mapping[str, str], kind: str, *, force: bool = False
) -> Path:
    """Write texts under their relative paths, in place of the earlier set of `kind`.

    The folder's manifest lists what was written. A file that is not listed there, or has changed
    since, is the user's: it is never removed, and is replaced only if forced.
    """
    folder = _expanded(path)
    contents = {name: _encoded(text) for name, text in files.items()}
    with _reported(folder):
        earlier = _replaceable(folder, contents, kind, force)
        for name in contents:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        manifest = _manifest(folder)
        written = [(name, hashlib.sha256(each).hexdigest()) for name, each in contents.items()]

        def listed(entries: list[tuple[str, str]]) -> dict[Path, bytes]:
            return {folder / MANIFEST: _encoded(json.dumps(manifest | {kind: entries}) + "\n")}

        # Both sets are listed while they change places, so that a kill leaves none unclaimed.
        both = listed([*earlier.items(), *written])
        write_whole(both | {folder / name: each for name, each in contents.items()})
        for name in earlier.keys() - contents.keys():
            _remove(folder, name, unless=[folder / each for each in contents])
        write_whole(listed(written))
    return folder


def write_whole(files: Mapping[Path, bytes], *, mode: int | None = None) -> None:
    """Write every file beside its place, and only then move each there in one step.

    A symbolic link is followed, and without `mode` a replaced file's permissions are kept.
    """
    places = list(map(_real, files))
    drafts = [place.with_name(f".{uuid.uuid4().hex}.part") for place in places]
    try:
        for place, draft, content in zip(places, drafts, files.values(), strict=True):
            draft.touch(0o666 if mode is None else mode, exist_ok=False)
            with draft.open("wb") as stream:
                if mode is None and place.exists():
                    shutil.copymode(place, draft)
                stream.write(content)
        for place, draft in zip(places, drafts, strict=True):
            draft.replace(place)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def beginning(file: Path, size: int = 65_536) -> str:
    """The start of a file's text, by which to recognise it; nothing if it cannot be read."""
    try:
        with file.open("rb") as stream:
            return stream.read(size).decode("utf-8", "replace")
    except OSError:
        return ""


def sealed(text: str) -> str:
    """The text with its checksum in place of its SEAL, by which a later edit is told."""
    return text.replace(SEAL, SEAL_WORDS + _checksum(_encoded(text)), 1)


def _is_edited(file: Path) -> bool:
    """Of a file that has a seal."""
    content = file.read_bytes()
    found = re.search(f"{SEAL_WORDS}([0-9a-f]{{{_SEAL_LENGTH}}})".encode(), content)
    if found is None:
        return False
    return found[1].decode() != _checksum(content.replace(found[0], SEAL.encode(), 1))


def _checksum(content: bytes) -> str:
    """A shell or Git may change the ends of lines, and add one after the last."""
    return hashlib.sha256(content.replace(b"\r", b"").rstrip()).hexdigest()[:_SEAL_LENGTH]


def _may_replace(file: Path, kind: FileKind) -> bool:
    if kind.recognises is None or not os.access(file, os.W_OK):
        return False
    return kind.recognises(file) and not _is_edited(file)


def _is_stream(file: Path) -> bool:
    """A pipe, a device or an empty file. It has nothing to lose, and someone may hold it open."""
    if not file.exists():
        return False
    return not file.is_file() or not file.stat().st_size or file.parent in _DESCRIPTORS


def _replaceable(folder: Path, names: Collection[str], kind: str, force: bool) -> dict[str, str]:
    """The files of the earlier set that may go, with their digests."""
    _check_writable(folder, next(p for p in [folder, *folder.absolute().parents] if p.exists()))
    if blocked := [name for name in names if (folder / name).is_dir()]:
        raise GraphstackError(f"{folder / blocked[0]} is a folder. Move it, or choose another.")
    listed = set(_manifest(folder).get(kind, ()))
    found = {name: _digest(folder / name) for name in dict(listed) if _is_inside(folder, name)}
    ours = {name: digest for name, digest in found.items() if (name, digest) in listed}
    taken = [name for name in names if name not in ours and (folder / name).exists()]
    # An edited recipe that stayed behind would have the folder read in the earlier way.
    taken += [n for n in found if n.endswith(".toml") and n not in ours and n not in names]
    if taken and not force:
        raise GraphstackError(
            f"{folder} already has {listing(taken, 4)}, which graphstack did not write there or "
            f"which changed since. Choose another folder, move those files, or pass {_FORCE}."
        )
    return ours | {name: found[name] for name in taken if name in found}


def _manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    if not file.exists():
        return {}
    try:
        kinds = json.loads(file.read_bytes()).items()
        return {kind: [(str(n), str(digest)) for n, digest in each] for kind, each in kinds}
    except (ValueError, TypeError, AttributeError):
        raise GraphstackError(f"{file} is damaged. Delete it, or choose another folder.") from None


def _is_inside(folder: Path, name: str) -> bool:
    """A folder may come from someone else, so the names that it lists must not lead out of it."""
    return (folder / name).is_file() and _real(folder / name).is_relative_to(_real(folder))


def _remove(folder: Path, name: str, unless: Iterable[Path]) -> None:
    """Delete a file and the folders that it leaves empty. Some disks ignore the case of names."""
    if not any((folder / name).samefile(each) for each in unless):
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()


def _check_writable(path: Path, folder: Path) -> None:
    if not folder.is_dir():
        raise GraphstackError(f"Cannot write {path}: there is no folder {folder}. Choose another.")
    if not os.access(folder, os.W_OK):
        raise GraphstackError(f"Cannot write {path}: {folder} is read-only. Choose another path.")


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _encoded(content: str | bytes) -> bytes:
    return content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content


def _expanded(path: str | PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises on an unknown user


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path's own method raises on a loop of links


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GraphstackError(
            f"Cannot write {path}: {error.strerror or error}. Choose another path."
        ) from error
