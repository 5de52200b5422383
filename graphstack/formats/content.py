"""The content of a file: unpacked within limits, and decoded."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from graphstack.errors import GraphstackError

MAX_BYTES = 4_000_000_000
# Tables shrink five or ten times. Past this size, a file may not expand beyond this ratio.
ALWAYS_UNPACKED, MAX_EXPANSION = 200_000_000, 100
_BLOCK = 1 << 24
_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise OSError(f"it holds {len(names):,} files, so unpack it first")
    return archive.open(names[0])


_UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
    ".zip": _only_member,
}


def unpacked_name(path: Path) -> Path:
    return Path(path.stem if path.suffix.lower() in _UNPACKERS else path.name)


def ending(path: Path) -> str:
    """The suffix that says what a file holds, compressed or not: `.csv` for `Orders.CSV.gz`."""
    return unpacked_name(path).suffix.lower()


def check_expansion(path: Path, size: int, packed: int) -> None:
    if size > MAX_BYTES:
        raise GraphstackError(f"{path} holds over {MAX_BYTES:,} bytes, the limit. Sample it.")
    if size > max(ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise GraphstackError(
            f"{path} expands to over {MAX_EXPANSION} times its size, the limit for a compressed "
            "file. If it is sound, unpack it first."
        )


def first_bytes(path: Path, size: int) -> bytes:
    """For recognising a file: nothing if it cannot be read."""
    try:
        with _opened(path) as (stream, _):
            return bytes(stream.read(size))
    except GraphstackError:
        return b""


def first_lines(path: Path, size: int = 65_536) -> list[str]:
    """The whole lines, not empty, with which a text file starts. Nothing for a binary file."""
    start = first_bytes(path, size)
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = start.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    lines = [] if "\0" in text else text.splitlines()
    return [
        line for line in lines[: -1 if len(start) == size and lines[1:] else None] if line.strip()
    ]


def read_bytes(path: Path) -> bytes:
    blocks, size = [], 0
    with _opened(path) as (stream, file):
        if stream is file:
            check_expansion(path, path.stat().st_size, MAX_BYTES)
            return file.read()
        while block := stream.read(_BLOCK):
            blocks.append(block)
            check_expansion(path, size := size + len(block), file.tell())
    return b"".join(blocks)


def read_text(path: Path, encoding: str | None) -> str:
    return decoded(read_bytes(path), path, encoding)


def decoded(content: bytes, path: Path, encoding: str | None) -> str:
    try:
        return content.decode(encoding or "utf-8").lstrip("\ufeff")
    except UnicodeError:
        raise GraphstackError(
            f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding or "
            "encoding=, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise GraphstackError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    try:
        with path.open("rb") as file:
            unpack = _UNPACKERS.get(path.suffix.lower())
            yield unpack(file) if unpack else file, file
    except _FAULTS as error:
        cause = getattr(error, "strerror", None) or error
        raise GraphstackError(f"Cannot read {path}: {cause}. Check the file.") from None
