"""Which sites of a network are unlike its training examples, so that they are not sampled."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from graphstack.logic.needs import Flags, Words, both
from graphstack.models.fallback import LABELS, groups_met
from graphstack.models.networks.conditionals import Conditional
from graphstack.models.networks.grounding import Grounding


def lacks(grounding: Grounding) -> list[Words]:
    """For each target, what each site without evidence lacks; mostly the empty text."""
    known = [each.sum(axis=1) > 0 for each in grounding.evidence]
    conditionals, sites, matrices = grounding.conditionals, grounding.sites, grounding.matrices
    found = []
    for place, adrift in enumerate(_adrift(conditionals, matrices, known)):
        own, (data, rows) = conditionals[place], sites[place]
        heard = np.zeros((len(own.dependencies), len(rows)), bool)
        for number, each in enumerate(own.dependencies):
            heard[number] = matrices[place][number] @ known[each.source] > 0
        unheard = adrift | ~groups_met(own.needs_labels, heard)
        words = both(own.estimator.fallbacks_.lacks(data, rows), np.where(unheard, LABELS, ""))
        words[known[place] | (own.fallback is None)] = ""
        found.append(words)
    return found


def _adrift(
    conditionals: Sequence[Conditional],
    matrices: Sequence[Sequence[sparse.csr_array]],
    known: Sequence[Flags],
) -> list[Flags]:
    """The sites that hear others, but no known label through any number of them."""
    blocks = [[sparse.csr_array((len(a), len(b)), dtype=bool) for b in known] for a in known]
    for row, conditional, own in zip(blocks, conditionals, matrices, strict=True):
        for each, matrix in zip(conditional.dependencies, own, strict=True):
            row[each.source] = row[each.source] + matrix.astype(bool)
    hears, labels = sparse.block_array(blocks, format="csr"), np.flatnonzero(np.concatenate(known))
    adrift = np.diff(hears.indptr) > 0
    if len(labels):
        adrift &= np.isinf(dijkstra(hears.T, indices=labels, unweighted=True, min_only=True))
    return np.split(adrift, np.cumsum([len(each) for each in known])[:-1])
