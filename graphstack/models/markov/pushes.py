"""The ground formulas that push one unknown atom toward true or toward false."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphstack.engine.joins import Bindings, matching
from graphstack.logic.formulas import Formula, facts_in, free_variables, substituted
from graphstack.models.markov.grounding import Grounder
from graphstack.sampling.factors import Floats


class Push(NamedTuple):
    """What one grounding of the formula at `place` adds to the atom's log-odds.

    The other unknown atoms stand at their marginals. A hard formula pushes without limit.
    """

    value: float
    place: int
    key: tuple[str, ...]  # the constants of the formula's + variables
    grounding: Formula


def pushes(
    grounder: Grounder, formulas: Sequence[Formula], marginals: Floats, name: str, at: int
) -> list[Push]:
    """On the unknown atom of this predicate at this place, strongest first."""
    atoms, found = grounder.atoms[name], {}
    row, slot = atoms.unknown[at : at + 1], int(atoms.slots[at])
    variable = np.searchsorted(grounder.firsts, slot, "right") - 1
    slots = np.arange(*grounder.firsts[variable : variable + 2])
    rivals = (marginals[slots] + 1e-300) * (slots != slot)
    contrast = (slots == slot) - rivals / (rivals.sum() or 1)
    one_of = grounder.evidence.relations[name].one_of
    for place, formula in enumerate(formulas):
        free = free_variables(formula.body)
        for literal in {each for each in facts_in(formula.body) if each.name == name}:
            # Any value of a ! argument bears on the atom, and so does any of a quantified variable.
            terms = [-1 - i if i in one_of else term for i, term in enumerate(literal.args)]
            codes = [
                grounder.evidence.domains[of].code(term) if isinstance(term, str) else None
                for term, of in zip(terms, atoms.types, strict=True)
            ]
            among: Bindings = matching(row, terms, codes).summed(free)
            ground = grounder.ground([replace(formula, per=free)], among)
            values = contrast @ (ground.network.influence(marginals)[slots] @ ground.features)
            for (_, constants), value in zip(ground.columns, values.tolist(), strict=True):
                given = dict(zip(free, constants, strict=True))
                key = tuple(given[each] for each in formula.per)
                weight = -math.inf if formula.hard else formula.weight_for(key)
                if abs(value) > 1e-9 and weight:
                    grounding = Formula(substituted(formula.body, given), formula.names)
                    found[place, constants] = Push(weight * value, place, key, grounding)
    return sorted(
        found.values(), key=lambda each: (-abs(each.value), each.place, repr(each.grounding))
    )
