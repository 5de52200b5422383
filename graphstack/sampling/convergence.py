"""Whether chains agree, and how far their pooled marginals can be trusted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

GOOD_R_HAT = 1.1


class Estimate(NamedTuple):
    """Marginals as [example, class], and the worst R-hat and standard error of each example's."""

    marginals: Floats
    r_hat: Floats
    standard_error: Floats


def combine(halves: Floats) -> Estimate:
    """Pool the marginals of all half chains, given as [half chain, example, class].

    R-hat is Gelman and Rubin's, on the indicator of each class: the root of its whole variance
    over that within a half chain. It is 1 where all halves agree.
    """
    between = halves.var(axis=0, ddof=1)
    within = (halves * (1 - halves)).mean(axis=0)
    r_hat = np.sqrt(1 + between / np.maximum(within, 1e-12))
    error = np.sqrt(between / len(halves))
    return Estimate(halves.mean(axis=0), r_hat.max(axis=1), error.max(axis=1))
