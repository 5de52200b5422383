"""An abstract state in the domain's own terms, with each variable named after its type."""

from collections import Counter
from collections.abc import Sequence

from graphstack.decisions.domains import Domain, substituted, written
from graphstack.decisions.matching import Pattern
from graphstack.decisions.space import Space


def names_of(state: Pattern, space: Space) -> list[str]:
    """A name for each term: the objects' own, then Truck, Truck2, ..."""
    names, used = list(space.names), Counter[str]()
    for mask in state.types[state.named :]:
        stem = _type_around(mask, space.domain).title().replace("-", "").replace("_", "")
        used[stem] += 1
        names.append(stem if used[stem] == 1 else f"{stem}{'_' * stem[-1].isdigit()}{used[stem]}")
    return names


def conditions_of(state: Pattern, space: Space, names: Sequence[str] | None = None) -> list[str]:
    names, domain = names or names_of(state, space), space.domain
    true = sorted(state.true, key=lambda atom: (len(atom) == 1, min(atom[1:], default=0)))
    said = [written(substituted(atom, names)) for atom in true]
    held = {term for atom in state.true for term in atom[1:]}
    for term in range(state.named, len(state.types)):
        mask, around = state.types[term], _type_around(state.types[term], domain)
        if mask != domain.masks[around]:
            kinds = [name for name, bit in domain.bits.items() if bit & mask]
            said.append(f"the type of {names[term]} is exactly {' or '.join(kinds)}")
        elif term not in held:
            said.append(written((around, names[term])))
    said += [f"not {written(substituted(atom, names))}" for atom in state.false]
    return said + [f"{names[second]} != {names[first]}" for first, second in state.apart]


def _type_around(mask: int, domain: Domain) -> str:
    wide = (name for name, each in domain.masks.items() if not mask & ~each)
    return min(wide, key=lambda name: domain.masks[name].bit_count())
