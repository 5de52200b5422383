"""Mode declarations, as BoostSRL and Aleph write them."""

from typing import NamedTuple

from graphstack.logic.facts import Key
from graphstack.logic.source import Source
from graphstack.logic.terms import LIST, Term, is_call, is_operator, spell

_MARKS = ("+", "-", "#", "`")


class Declaration(NamedTuple):
    """A mode with the type of each argument; one that names only constants has none."""

    name: str
    marks: tuple[str, ...]
    types: tuple[str | None, ...]
    source: Source
    position: int

    @property
    def key(self) -> Key:
        return self.name, len(self.marks)


def looks_like_mode(term: Term) -> bool:
    """Whether a statement with no `mode:` before it is a mode all the same."""
    marked = [each for each in term.args if is_operator(each, *_MARKS) and len(each.args) == 1]
    return is_call(term) and bool(marked) and all(map(_argument, term.args))


def declaration(term: Term, source: Source, position: int) -> Declaration | None:
    """None if the mode builds structures or has a mark that is not known."""
    arguments = [found for each in term.args if (found := _argument(each))]
    if not is_call(term) or len(arguments) < len(term.args):
        return None
    marks, types = tuple(mark for mark, _ in arguments), tuple(name for _, name in arguments)
    return Declaration(term.name, marks, types, source, position)


def _argument(term: Term) -> tuple[str, str | None] | None:
    if not term.args:
        return f"@{term.name}", None
    if is_operator(term, LIST):
        listed = [part for each in term.args for part in _choices(each)]
        return None if any(each.args for each in listed) else ("#", None)
    if len(term.args) == 1 and is_operator(term, "@"):
        return f"@{spell(term.args[0])}", None
    if len(term.args) == 1 and is_operator(term, *_MARKS):
        return term.name, None if is_operator(term.args[0], LIST) else spell(term.args[0])
    return None


def _choices(term: Term) -> tuple[Term, ...]:
    return term.args if is_operator(term, ";") else (term,)
