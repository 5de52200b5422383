"""Running chains until they agree, and refusing what they still disagree about."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphstack.errors import InputError
from graphstack.sampling.factors import Flags, Floats

GOOD_R_HAT = 1.1


class Estimate(NamedTuple):
    """Probabilities pooled over the chains, each with its split R-hat and standard error."""

    marginals: Floats
    r_hat: Floats
    standard_error: Floats

    @property
    def is_rough(self) -> Flags:
        return self.r_hat > GOOD_R_HAT


def combine(halves: Floats) -> Estimate:
    """Pool the probabilities that the half chains found, given in a row for each.

    R-hat is Gelman and Rubin's, on the indicator of each event: the root of its whole variance
    over that within a half chain. It is 1 where all halves agree.
    """
    between = halves.var(axis=0, ddof=1)
    within = (halves * (1 - halves)).mean(axis=0)
    r_hat = np.sqrt(1 + between / np.maximum(within, 1e-12))
    return Estimate(halves.mean(axis=0), r_hat, np.sqrt(between / len(halves)))


def sample_until(
    is_enough: Callable[[Estimate], bool], run: Callable[[int], Floats], first: int, most: float
) -> tuple[Estimate, int]:
    """Double the chains' length from `first` steps up to `most`. Returns the length too.

    `run` moves every chain on by some steps, and gives a row of mean probabilities for each.
    """
    half = max(1, first // 2)
    halves = run(half), run(half)
    while not is_enough(found := combine(np.concatenate(halves).clip(0, 1))) and 4 * half <= most:
        half *= 2
        halves = (halves[0] + halves[1]) / 2, run(half)
    return found, 2 * half


def disagreement(r_hat: Floats, things: str) -> str:
    """A sentence about the `things` whose chains disagree, or the empty text."""
    if not (count := int((r_hat > GOOD_R_HAT).sum())):
        return ""
    return (
        f"The chains disagree about {count:,} of {len(r_hat):,} {things}: R-hat is up to "
        f"{r_hat.max():.3g}, where 1 is agreement."
    )


def refuse_disagreement(r_hat: Floats, things: str, ways_out: str) -> None:
    if said := disagreement(r_hat, things):
        raise InputError(f"{said} Sampling has reached its limit. {ways_out}")
