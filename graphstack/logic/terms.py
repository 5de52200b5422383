"""Prolog terms as they were written, before anything says which names are variables."""

import re
from dataclasses import dataclass

LIST = "[]"


@dataclass(frozen=True, slots=True)
class Atom:
    """A name, a number or a variable."""

    name: str
    quoted: bool = False
    args: tuple[()] = ()
    depth: int = 0


@dataclass(frozen=True, slots=True)
class Compound:
    """`name(args)`, a list (named LIST) or an operator; a chain of one operator is one term."""

    name: str
    args: tuple["Term", ...]
    operator: bool
    depth: int


Term = Atom | Compound


def is_operator(term: Term, *names: str) -> bool:
    return isinstance(term, Compound) and term.operator and term.name in names


def is_call(term: Term) -> bool:
    """Whether the term has the shape of a fact: `name` or `name(args)`."""
    if isinstance(term, Atom):
        return term.quoted or term.name[0].isalpha()
    return not term.operator


def spell(term: Term) -> str:
    """The constant that an argument stands for. A list or a structure is one constant."""
    if isinstance(term, Atom):
        return term.name
    parts = [_spell_part(each) for each in term.args]
    if not term.operator:
        return f"{term.name}({','.join(parts)})"
    if term.name == LIST:
        return f"[{','.join(parts)}]"
    name = f" {term.name} " if term.name.isalpha() else term.name
    return name.lstrip() + parts[0] if len(parts) == 1 else name.join(parts)


def _spell_part(term: Term) -> str:
    if isinstance(term, Atom):
        return term.name if re.fullmatch(r"[-+\w.]+|\[\]", term.name) else repr(term.name)
    return f"({spell(term)})" if term.operator and term.name != LIST else spell(term)
