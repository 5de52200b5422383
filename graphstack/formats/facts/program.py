"""What files in Prolog-like syntax say: facts, rules, modes and directives, imports followed."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from graphstack.errors import GraphstackError, listing
from graphstack.formats.facts.bulk import FactCollector
from graphstack.formats.facts.modes import Declaration, declaration, looks_like_mode
from graphstack.logic.clauses import NotDatalog, RuleMaker, is_variable
from graphstack.logic.facts import Key
from graphstack.logic.parser import Parser
from graphstack.logic.rules import Rule
from graphstack.logic.source import Source
from graphstack.logic.terms import LIST, Term, is_call, is_operator, spell

MAX_IMPORT_DEPTH = 32
MAX_ARITY = 255

# In a background, capitals may be variables. In the others every name is a constant.
Role = Literal["background", "facts", "examples"]

_PROLOG_SUFFIXES = (".b", ".f", ".n", ".pl", ".pro", ".yap")
_DIRECTIVE = re.compile(r"([A-Za-z]\w*+)[ \t]*+[:=](?![-=])")
_DIRECTIVE_REST = re.compile(r"""(?:\{[^{}]*+\}|"[^"\n]*+"|(?!//|/\*)[^\n.%]|\.(?=[0-9]))*+\.?""")
_WEIGHT = re.compile(r"(?:(?:wgt|weight)\s*[:=]\s*)?(-?[0-9]+(?:\.[0-9]+)?)[ \t]+(?=\w+\()")
_CHANCE = re.compile(r"([0-9]*\.?[0-9]+)[ \t]*::")  # as ProbLog writes one
# A clause up to its period, however its terms are written.
_CLAUSE = re.compile(
    r"""(?:0'\\?.|'(?:[^'\\\n]|\\[\s\S])*+'|"(?:[^"\\\n]|\\[\s\S])*+"|%.*+|/\*[\s\S]*?\*/"""
    r"""|=\.\.|\.(?![\s%]|\Z)|[^.'"])*+\."""
)
_HEAD = re.compile(r"([a-z]\w*)(\(,*\))?\s*(?::-|-->)(?:(?!:-|\)\s+\w+\()[\s\S])*")
WEIGHTED = (
    "this atom has a probability, and weighted atoms are not read. State it as true or false, or "
    "remove it."
)
_SETTINGS = re.compile(
    r"(?i)set(Param(eter)?)?|okIf\w+|bridger?|range|importLibrary|isa\w*|inline|cost|relevant"
    r"|determinate|numericFunction|threshold|prune\w*|constrains|define\w*|temporary"
)
_CONSULTS = ("consult", "reconsult", "ensure_loaded", "include", "load_files", "compile")
_EXAMPLE_FILES = ("train_pos", "train_neg", "test_pos", "test_neg")
_SECTIONS = {"begin_in_pos": "positives", "begin_in_neg": "negatives"}


class Program:
    """Reads some files. `skipped` gives the reason for each predicate with a rule left out."""

    def __init__(
        self,
        sources: Iterable[Source],
        role: Role,
        encoding: str = "utf-8",
        background: "Program | None" = None,
    ) -> None:
        self.sources = list(sources)
        self.rules: list[Rule] = []
        self.skipped: dict[Key, str] = {}
        self.modes: list[Declaration] = []
        self.targets: list[str] = []
        self.determined: set[str] = set()
        self.optional: set[str] = set()  # predicates that may have no facts
        self.example_files: dict[str, list[Source]] = {}
        self.warnings: list[str] = []
        self._role, self._encoding = role, encoding
        self._lower_case_variables: bool = bool(background and background._lower_case_variables)
        self.has_imports = False
        self._collectors = {name: FactCollector() for name in ("facts", *_SECTIONS.values())}
        self._section = "facts"
        self._open: list[Path] = []
        self._seen: set[Path] = set()
        self._odd_modes: list[str] = []
        self._odd_directives: dict[str, None] = {}
        for source in self.sources:
            self._read(source)
        self.facts = self._collectors["facts"].facts()
        self.positives = self._collectors["positives"].facts()
        self.negatives = self._collectors["negatives"].facts()  # also those written `:- p(a).`
        self._finish()

    def _finish(self) -> None:
        for name, arity in self.facts:
            if arity > MAX_ARITY:
                problem = f"{name} has {arity:,} arguments; the limit is {MAX_ARITY}. Split it."
                raise self.sources[0].error(max(self.sources[0].text.find(name), 0), problem)
        if self._odd_modes:
            self.warnings.append(
                f"Left out modes with structures or unknown marks: {listing(self._odd_modes)}."
            )
        if self._odd_directives:
            self.warnings.append(f"Ignored unknown directives: {listing(self._odd_directives)}.")

    def _read(self, source: Source) -> None:
        path = source.path.resolve() if source.path else None
        if path in self._seen:
            return
        if path:
            self._seen.add(path)
            self._open.append(path)
        parser = Parser(source, prolog=bool(path and path.suffix.lower() in _PROLOG_SUFFIXES))
        while parser.kind != "end":
            collector = self._collectors[self._section]
            end = collector.take_plain(source.text, parser.start, capitals=self._capitals)
            if end > parser.start:
                parser.move_to(end)
            else:
                self._read_statement(parser)
        if path:
            self._open.pop()

    @property
    def _capitals(self) -> bool:
        return self._role != "background" or self._lower_case_variables

    def _read_statement(self, parser: Parser) -> None:
        source, start = parser.source, parser.start
        if self._role == "examples" and (weight := _WEIGHT.match(source.text, start)):
            if float(weight[1]) != 1:
                raise source.error(
                    start,
                    "this example has a weight, which a dataset cannot hold. Remove the weights, "
                    "and pass them to fit as sample_weight.",
                )
            parser.move_to(weight.end())
        elif chance := _CHANCE.match(source.text, start):
            if float(chance[1]) != 1:
                raise source.error(start, WEIGHTED)
            parser.move_to(chance.end())
        elif directive := _DIRECTIVE.match(source.text, start):
            parser.move_to(directive.end())
            self._boostsrl_directive(directive[1], parser)
        else:
            try:
                term = parser.statement()
            except GraphstackError:
                if self._role == "examples" or not self._skip_rule(parser, start):
                    raise
            else:
                self._take(term, source, start)

    def _skip_rule(self, parser: Parser, start: int) -> bool:
        """Pass over a whole rule in Prolog that the parser does not know, as with `Key-[1,2]`."""
        clause = _CLAUSE.match(parser.source.text, start)
        head = clause and _HEAD.fullmatch(_outline(clause[0]))
        if not clause or not head:
            return False
        arity = head[2].count(",") + 1 if head[2] else 0
        self.skipped.setdefault((head[1], arity), "is Prolog that graphstack cannot run")
        parser.move_to(clause.end())
        return True

    def _take(self, term: Term, source: Source, start: int) -> None:
        if is_operator(term, ":-", "?-") and len(term.args) == 1:
            body = term.args[0]
            for goal in body.args if is_operator(body, ",") else (body,):
                self._prolog_directive(goal, source, start)
        elif is_operator(term, ":-", "-->") and self._role != "examples":
            self._add_rule(term)
        elif self._role == "background" and looks_like_mode(term):
            self._add_mode(term, source, start)
        elif not is_call(term):
            wanted = "an example" if self._role == "examples" else "a fact or a rule"
            raise source.error(start, f"this is not {wanted}. Write one as name(a, b).")
        elif not self._capitals and _has_variables(term):
            self._add_rule(term)
        else:
            self._add_fact(term, self._section)

    def _add_fact(self, term: Term, section: str) -> None:
        name, args = term.name, term.args
        if self._role == "examples" and name == "regressionExample" and len(args) == 2:
            name, args = REGRESSION + args[0].name, (*args[0].args, args[1])
        self._collectors[section].add(name, [spell(each) for each in args])

    def _add_rule(self, term: Term) -> None:
        try:
            if is_operator(term, "-->"):
                raise NotDatalog("is a grammar rule")
            self.rules += RuleMaker(lower_case_variables=self._lower_case_variables).rules(term)
        except NotDatalog as reason:
            head = term.args[0] if is_operator(term, ":-", "-->") else term
            self.skipped.setdefault((head.name, len(head.args)), str(reason))

    def _add_mode(self, term: Term, source: Source, start: int) -> None:
        if mode := declaration(term, source, start):
            self.modes.append(mode)
        elif is_call(term):  # A comparison needs no mode: the learner finds thresholds itself.
            self._odd_modes.append(f"{term.name}/{len(term.args)}")

    def _boostsrl_directive(self, name: str, parser: Parser) -> None:
        source, start, lowered = parser.source, parser.start, name.lower()
        if lowered.startswith("precompute"):
            return  # The rule that follows is read as any other.
        if lowered == "mode":
            self._add_mode(parser.term(), source, start)
            start = parser.previous_end
        elif lowered == "import":
            self._import(spell(parser.term()), source, start)
            start = parser.previous_end
        elif lowered == "okifunknown":
            self.optional.add(parser.token)
        elif lowered == "querypred":
            self.targets.append(parser.token)
        elif lowered in ("useprologvariables", "usestdlogicvariables", "usestdlogicnotation"):
            wanted = parser.token.lower() in ("true", "yes", "1")
            self._lower_case_variables = wanted != (lowered == "useprologvariables")
        elif self._role != "background" and not _SETTINGS.fullmatch(name):
            raise source.error(start, f"{name}: is not a fact. Remove it, or start it with %.")
        elif not _SETTINGS.fullmatch(name):
            self._odd_directives[name] = None
        rest = _DIRECTIVE_REST.match(source.text, start)
        parser.move_to(rest.end() if rest else start)

    def _prolog_directive(self, goal: Term, source: Source, start: int) -> None:
        name, args = goal.name, goal.args
        if name in ("modeh", "modeb", "mode") and len(args) == 2:
            self._add_mode(args[1], source, start)
            self.targets += [args[1].name] if name == "modeh" else []
        elif name == "determination" and len(args) == 2 and args[1].args:
            self.determined.add(args[1].args[0].name)
        elif is_operator(goal, LIST) or (name in _CONSULTS and args):
            for file in _file_names(goal if name == LIST else args[0]):
                self._import(file, source, start)
        elif name in ("set", "aleph_set") and len(args) == 2 and args[0].name in _EXAMPLE_FILES:
            suffix = ".f" if args[0].name.endswith("pos") else ".n"
            paths = [_locate(file, source, start, suffix) for file in _file_names(args[1])]
            self.example_files[args[0].name] = [Source.read(p, self._encoding) for p in paths]
        elif name.startswith(("begin_", "end_")) and not args:
            self._section = _SECTIONS.get(name, "facts")
        elif is_call(goal) and args and not _has_variables(goal):
            self._add_fact(goal, "negatives")

    def _import(self, name: str, source: Source, start: int) -> None:
        path, self.has_imports = _locate(name, source, start, ".pl", ".txt"), True
        if path.resolve() in self._open:
            problem = f"importing {name} here leads in a circle. Remove one of the imports."
            raise source.error(start, problem)
        if len(self._open) > MAX_IMPORT_DEPTH:
            problem = f"imports are nested more than {MAX_IMPORT_DEPTH} deep. Flatten them."
            raise source.error(start, problem)
        if path.resolve() not in self._seen:
            self._read(Source.read(path, self._encoding))


# Marks the examples that came as regressionExample(name(ids), number); the number is last.
REGRESSION = "regressionExample "


def _locate(name: str, source: Source, start: int, *suffixes: str) -> Path:
    folder = source.path.parent if source.path else Path()
    for suffix in ("", *suffixes):
        path = folder / (name.replace("\\", "/") + suffix)
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
            return path
        # Written on Windows or macOS, where letter case does not count.
        beside = sorted(path.parent.iterdir()) if os.path.isdir(path.parent) else []  # noqa: PTH112
        for other in beside:
            if other.name.casefold() == path.name.casefold() and other.is_file():
                return other
    raise source.error(start, f"there is no file {name} in {folder}. Add it, or mend the name.")


def _outline(clause: str) -> str:
    """A clause less its quotes and comments, and all in its brackets but the outermost commas."""
    text = re.sub(
        r"""0'\\?.|'(?:[^'\\]|\\[\s\S])*'|"(?:[^"\\]|\\[\s\S])*"|%.*|/\*[\s\S]*?\*/""", " ", clause
    )
    kept, opened = [], list[str]()
    for letter in text:
        if letter in ")]}" and (not opened or opened.pop() + letter not in ("()", "[]", "{}")):
            return ""
        if not opened or (letter == "," and len(opened) == 1):
            kept.append(letter)
        if letter in "([{":
            opened.append(letter)
    return "" if opened else "".join(kept)


def _file_names(term: Term) -> list[str]:
    items = term.args if term.name == LIST else (term,)
    return [spell(each).lstrip("-") for each in items if each.name != "library"]


def _has_variables(term: Term) -> bool:
    return any(is_variable(each) or _has_variables(each) for each in term.args)
