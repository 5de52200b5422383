"""The text of one file, and errors that point into it."""

from dataclasses import dataclass
from pathlib import Path

from graphstack.errors import GraphstackError

_LONGEST_EXCERPT = 80


@dataclass(frozen=True)
class Source:
    """`name` is what messages call the text; `path` is where its imports start from."""

    name: str
    text: str
    path: Path | None = None
    first_line: int = 1

    @classmethod
    def read(cls, path: Path, encoding: str = "utf-8") -> "Source":
        try:
            text = path.read_text(encoding)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise GraphstackError(
                f"{path}, line {line}: the text is not {encoding}. Save the file as UTF-8, or "
                "name its encoding with --encoding or encoding=, such as cp1252 or utf-16."
            ) from error
        except (LookupError, UnicodeError) as error:
            raise GraphstackError(
                f"Cannot read {path} as {encoding!r}: {error}. Name an encoding such as utf-8."
            ) from error
        except OSError as error:
            raise GraphstackError(f"Cannot read {path}: {error.strerror}.") from error
        # Files that were joined end to end have a byte-order mark at each seam.
        return cls(str(path), text.removeprefix("\ufeff").replace("\n\ufeff", "\n"), path)

    def where(self, position: int) -> str:
        line = self.text.count("\n", 0, position) + self.first_line
        return f"{self.name}, line {line}"

    def error(self, position: int, problem: str) -> GraphstackError:
        start = max(self.text.rfind("\n", 0, position) + 1, position - _LONGEST_EXCERPT // 2)
        line = self.text[start : start + _LONGEST_EXCERPT].partition("\n")[0]
        excerpt = "".join(each if each.isprintable() else " " for each in line).strip()
        return GraphstackError(f"{self.where(position)}: {problem}\n    {excerpt}".rstrip())
