"""A template as a value: its spelling, its meaning in words and its form in a model file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import unquote

from graphstack.errors import InputError, unknown

if TYPE_CHECKING:
    pass

Kind = Literal[
    "adjacent", "depth", "hlfl", "diffusion", "chain", "metapath", "similar", "shared", "user"
]

MAX_DEPTH = 20
MAX_DISJOINT_PATHS = 6
MAX_DISJOINT_DEPTH = 6
MAX_FILE_BYTES = 100_000
DIFFUSION_DEPTH = 3
DISJOINT_DEPTH = 4
TIE = 1e-9

# Each way to spell a template: an example, who votes, and with what weight.
FORMS = (
    ("adjacent", "entities that share a fact with it", "1"),
    ("depth:2", "entities within that many steps", "1"),
    ("hlfl", "all that it can reach", "1 / distance"),
    ("hlfl:shortestpath", "the same, found in Neo4j by shortestPath", "1 / distance"),
    ("hlfl:2:4", "those joined by 2 disjoint paths of up to 4 steps", "1 / the longer path"),
    ("diffusion:3", "those that a random walk of up to 3 steps visits", "personalised PageRank"),
    ("out:cites", "those that it points at by one relation", "1"),
    ("in:cites", "those that point at it by one relation", "1"),
    ("out:cites,in:cites", "the ends of a chain of such steps", "1"),
    ("metapath:author-paper-author", "the ends of a path through these types", "1"),
    (
        "similar:hasword",
        "those with a value of that predicate too",
        "1 / its holders, summed",
    ),
    ("similar:embedding", "those with the 10 nearest embeddings", "1"),
    ("shared", "for link targets: pairs with an argument in common", "1"),
    ("my.cypher", "those that your own Cypher returns", "yours"),
)


@dataclass(frozen=True)
class Template:
    """Who votes for an entity, and with what weight. Make one with `parse`."""

    kind: Kind
    depth: int = 0  # 0 where there is no bound
    disjoint: int = 1  # the m of the Hsu-Lyuu-Flandrin-Li distance
    pairwise: bool = False  # hlfl by one shortestPath search for each pair
    steps: tuple[tuple[str, str], ...] = ()  # a chain's ("out" or "in", relation)
    types: tuple[str, ...] = ()  # a metapath's
    attribute: str = ""  # the predicate whose values similar entities share
    argument: int = 0  # the one that pairs must share, from 1; 0 for any
    relations: tuple[str, ...] = ()  # none stands for all
    file_name: str = ""
    cypher: str = ""

    @classmethod
    def parse(cls, spec: "str | PathLike[str] | Template") -> "Template":
        """Read a spelling from FORMS; `@cites,writes` after it limits the relations."""
        if isinstance(spec, Template):
            return spec
        path, depth = _path_and_depth(str(spec).strip())
        if isinstance(spec, PathLike) or path.lower().endswith(".cypher"):
            return replace(_read_file(Path(path).expanduser()), depth=depth)
        return _parse_built_in(str(spec))

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "Template":
        """The inverse of `to_json`. It never opens a file."""
        if document.get("cypher") is None:
            return _parse_built_in(str(document.get("name")))
        file_name, depth = _path_and_depth(str(document.get("name")))
        return cls("user", depth=depth, file_name=file_name, cypher=str(document["cypher"]))

    def to_json(self) -> dict[str, str]:
        return {"name": self.name, **({"cypher": self.cypher} if self.kind == "user" else {})}

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        """The one spelling of this template."""
        limit = "@" + ",".join(map(_escape, self.relations)) if self.relations else ""
        match self.kind:
            case "user":
                return f"{self.file_name}:{self.depth}" if self.depth else self.file_name
            case "chain":
                return ",".join(f"{way}:{_escape(relation)}" for way, relation in self.steps)
            case "similar":
                return f"similar:{_escape(self.attribute)}"
            case "metapath":
                types = (_escape(each).replace("-", "%2D") for each in self.types)
                return f"metapath:{'-'.join(types)}{limit}"
        details = [
            self.disjoint if self.disjoint > 1 else 0,
            self.depth,
            self.argument,
            "shortestpath" if self.pairwise else "",
        ]
        return ":".join([self.kind, *(str(each) for each in details if each)]) + limit

    @property
    def slug(self) -> str:
        """The name as part of a predicate's. Odd names can give two templates one slug."""
        name = unquote(self.name)
        if self.kind == "user":
            name = f"{Path(self.file_name).stem}{self.depth or ''}"
        name = re.sub(r"^metapath:|:shortestpath|(?<=[a-z]):(?=\d)", "", name)
        return re.sub(r"[\W_]+", "_", name).strip("_").lower() or "template"

    @property
    def needs_graph(self) -> bool:
        return self.kind == "user"

    @property
    def has_cypher(self) -> bool:
        return self.disjoint == 1

    def describe(self, things: str = "entities") -> str:
        """The voters in plain words: `describe("papers")` may give "adjacent papers"."""
        steps = f"{self.depth} step{'s' * (self.depth != 1)}"
        chain = ", then ".join(
            relation if way == "out" else f"{relation} backwards" for way, relation in self.steps
        )
        argument = ("an argument", "the first argument", "the second argument")[self.argument]
        words = {
            "adjacent": f"adjacent {things}",
            "depth": f"{things} within {steps}",
            "hlfl": f"reachable {things} (the nearer count more)",
            "diffusion": f"{things} on random walks of up to {steps}",
            "chain": f"{things} reached by following {chain}",
            "metapath": f"{things} linked by {'-'.join(self.types)}",
            "similar": f"{things} alike in {self.attribute}",
            "shared": f"{things} that share {argument}",
            "user": f"{things} chosen by {self.file_name}",
        }[self.kind]
        if self.disjoint > 1:
            words = f"{things} joined by {self.disjoint} disjoint paths of up to {steps}"
        return f"{words} along {' or '.join(self.relations)}" if self.relations else words

    def holds(self, positive: Any, total: Any) -> Any:
        """The paper's rule, from the weight of the positive voters and the weight of all."""
        lead = 2 * positive - total
        return lead >= -TIE if self.kind == "hlfl" else lead > TIE


def _escape(name: str) -> str:
    return re.sub(r"[%,@]|^\s|\s$|\.(?=(?i:cypher)$)", _percent, name)


def _percent(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def _path_and_depth(spec: str) -> tuple[str, int]:
    """`my.cypher:3` gives a user's template its depth."""
    found = re.fullmatch(r"(.*\.cypher):([^:/\\]*)", spec, re.IGNORECASE)
    return (found[1], _number(spec, found[2].strip(), "depth", MAX_DEPTH)) if found else (spec, 0)


def _read_file(path: Path) -> Template:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too long for a template.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(
            f"Cannot read the template {path}: {error.strerror}. Give the path of a .cypher file."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"The template {path} is not UTF-8 text. Save it as UTF-8.") from error
    return Template("user", file_name=path.name, cypher=text)


def _parse_built_in(spec: str) -> Template:
    body, limited, names = spec.partition("@")
    kind, _, rest = (part.strip() for part in body.partition(":"))
    if kind.lower() in ("out", "in"):
        template = _parse_chain(spec, body)
    elif kind.lower() == "similar" and rest:
        template = Template("similar", attribute=unquote(rest))
    elif kind.lower() == "metapath":
        template = Template("metapath", types=_names(spec, rest, "-"))
        _number(spec, str(len(template.types) - 1), "number of steps", MAX_DEPTH)
    else:
        details = [part.strip().lower() for part in rest.split(":")] if rest else []
        template = _parse_numbered(spec, kind.lower(), details)
    if not limited:
        return template
    if template.kind in ("chain", "similar", "shared"):
        raise InputError(f"The template {spec!r} cannot be limited. Leave out '@{names}'.")
    return replace(template, relations=tuple(sorted(set(_names(spec, names, ",")))))


def _parse_numbered(spec: str, kind: str, details: list[str]) -> Template:
    match kind, details:
        case "adjacent", []:
            return Template("adjacent")
        case "depth", [depth]:
            return Template("depth", depth=_number(spec, depth, "depth", MAX_DEPTH))
        case "diffusion", []:
            return Template("diffusion", depth=DIFFUSION_DEPTH)
        case "diffusion", [depth]:
            return Template("diffusion", depth=_number(spec, depth, "depth", MAX_DEPTH))
        case "hlfl", [] | ["1"]:
            return Template("hlfl")
        case "hlfl", ["shortestpath"]:
            return Template("hlfl", pairwise=True)
        case "hlfl", [paths]:
            return _parse_numbered(spec, kind, [paths, str(DISJOINT_DEPTH)])
        case "hlfl", [paths, depth] if paths != "1":
            return Template(
                "hlfl",
                disjoint=_number(spec, paths, "number of paths", MAX_DISJOINT_PATHS, least=2),
                depth=_number(spec, depth, "depth", MAX_DISJOINT_DEPTH, least=2),
            )
        case "shared", []:
            return Template("shared")
        case "shared", [argument]:
            return Template("shared", argument=_number(spec, argument, "argument", 2))
    examples = [form for form, _, _ in FORMS if form.partition(":")[0] == kind]
    if not examples:
        raise unknown("template", spec, (form for form, _, _ in FORMS))
    raise InputError(f"Cannot read the template {spec!r}. Write it as {' or '.join(examples)}.")


def _parse_chain(spec: str, body: str) -> Template:
    steps = []
    for step in body.split(","):
        way, _, relation = (part.strip() for part in step.partition(":"))
        if way.lower() not in ("out", "in") or not relation:
            raise InputError(
                f"Cannot read the template {spec!r}. Give each step a direction and a relation, "
                "as in out:cites,in:cites."
            )
        steps.append((way.lower(), unquote(relation)))
    _number(spec, str(len(steps)), "number of steps", MAX_DEPTH)
    return Template("chain", steps=tuple(steps))


def _names(spec: str, text: str, separator: str) -> tuple[str, ...]:
    names = tuple(unquote(part.strip()) for part in text.split(separator))
    if not all(names):
        raise InputError(
            f"A name is missing in the template {spec!r}. Write it as depth:2@cites,writes or "
            "metapath:author-paper-author."
        )
    return names


def _number(spec: str, text: str, what: str, most: int, least: int = 1) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not least <= int(text) <= most:
        raise InputError(
            f"The {what} in the template {spec!r} must be a whole number from {least} to {most}."
        )
    return int(text)


def parsed_templates(given: Any) -> list[Template] | None:
    """One template or several, each only once; None if the choice is left open."""
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(dict.fromkeys(map(Template.parse, given if several else [given]))) or None
