"""Combining rules, and learning their parameters by EM or by gradient (Natarajan et al., 2005).

Each grounding has its cell's probability p.

- Noisy-or: P = 1 - (1 - leak) * product of (1 - p) over all groundings.
- Mean: each rule gives the mean of p over its groundings, and P is the mean over the rules that
  have any. If none has, P is the leak.
- Weighted mean: the same, with a weight for each rule.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from graphstack.models.directed.parents import Completions
from graphstack.sampling.factors import Flags, Floats, network_of, starts_of
from graphstack.sampling.solver import Solver

COMBINING = ("noisy-or", "mean", "weighted-mean")
SUREST = 25.0  # in log-odds
EM_STEPS, EM_STEPS_WITH_INFERENCE, INNER_STEPS, DRAWS = 500, 40, 20, 30


class Parameters(NamedTuple):
    """A probability for each cell, a weight for each rule, and a prior for each value."""

    cells: Floats
    rules: Floats
    priors: Floats


class Combination:
    """The probability of the effect in each row of some completions. Cell 0 is the leak."""

    def __init__(self, found: Completions, kind: str, rule_count: int) -> None:
        self._is_noisy_or = kind == "noisy-or"
        self._rule_of = np.array([rule for rule, _ in found.cells])  # the leak's is the last
        member = np.eye(rule_count + 1)[self._rule_of]
        groundings = found.counts @ member
        leaks = np.ones(len(groundings)) if self._is_noisy_or else ~groundings.any(axis=1)
        groundings[:, -1] = leaks
        counts = sparse.coo_array(
            sparse.hstack([sparse.coo_array(groundings[:, -1:]), found.counts[:, 1:]])
        )
        if not self._is_noisy_or:
            counts.data /= np.maximum(groundings[counts.row, self._rule_of[counts.col]], 1)
        self.uses, self._applies, self._member = sparse.csr_array(counts), groundings > 0, member

    def chances(self, given: Parameters) -> Floats:
        if self._is_noisy_or:
            return -np.expm1(self.uses @ np.log1p(-given.cells))
        weights = np.append(given.rules, 1)
        return self.uses @ (given.cells * weights[self._rule_of]) / (self._applies @ weights)

    def shares(self, given: Parameters) -> sparse.csr_array:
        """[row, cell]: the parts of -log(1 - P), or of a mean's departure from the leak."""
        if self._is_noisy_or:
            return sparse.csr_array(self.uses * -np.log1p(-given.cells))
        weights = np.append(given.rules, 1)
        moves = (given.cells - given.cells[0]) * weights[self._rule_of]
        return sparse.csr_array(self.uses * moves * (1 / (self._applies @ weights))[:, None])

    def expected(
        self, given: Parameters, y: Flags, weights: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Each cell's successes and trials; how often each rule was chosen, and was on offer."""
        chances = self.chances(given).clip(1e-300, 1 - 1e-16)
        if self._is_noisy_or:
            return (
                given.cells * (self.uses.T @ (weights * y / chances)),
                self.uses.T @ weights,
                given.rules,
                np.ones(len(given.rules)),
            )
        own = np.append(given.rules, 1)
        weights = weights / (self._applies @ own)
        yes = given.cells * own[self._rule_of] * (self.uses.T @ (weights * y / chances))
        no = (1 - given.cells) * own[self._rule_of] * (self.uses.T @ (weights * ~y / (1 - chances)))
        return yes, yes + no, ((yes + no) @ self._member)[:-1], (weights @ self._applies)[:-1]


class Suppositions:
    """The unobserved parents as a network, with a factor for each row of the completions."""

    def __init__(self, found: Completions, values: Mapping[str, int]) -> None:
        """`values` has the number of each attribute's values."""
        starts = dict(
            zip(values, starts_of(np.array([*values.values()], int)).tolist(), strict=False)
        )
        self.prior_of = np.array(
            [starts[key] + v for key in found.attributes for v in range(values[key])], np.int64
        )
        by_width = defaultdict(list)
        for row, slots in enumerate(found.slots):
            by_width[len(slots)].append(row)
        self.open = np.array(
            [row for width, rows in by_width.items() if width for row in rows], np.int64
        )
        matrices = [
            2 * np.array([found.slots[row] for row in rows], np.int32)
            for width, rows in by_width.items()
            if width
        ]
        matrices.append(2 * np.arange(len(self.prior_of), dtype=np.int32)[:, None])
        self.network, factors = network_of(starts_of(np.array(found.sizes, int)), matrices)
        self.of_rows, self.of_slots = factors[: len(self.open)], factors[len(self.open) :]
        self._count = len(found.slots)

    def prior_chances(self, priors: Floats) -> Floats:
        """Each row's probability, before any label is seen."""
        logs, network = np.zeros(self._count), self.network
        by_factor = np.bincount(
            network.factors,
            np.log(priors)[self.prior_of[network.conditions >> 1]],
            len(network.widths),
        )
        logs[self.open] = by_factor[self.of_rows]
        return np.exp(logs)


class Learning:
    """`seen` counts each observed value, and `groups` has the number of its attribute."""

    def __init__(
        self,
        combination: Combination,
        hidden: Suppositions,
        y: Flags,
        weights: Floats,
        seen: Floats,
        groups: np.ndarray,
        free: tuple[Flags, bool],
        seed: int,
    ) -> None:
        self._combination, self._hidden, self._y, self._weights = combination, hidden, y, weights
        self._seen, self._groups, (self._free, self._weighs), self._seed = seen, groups, free, seed
        self._solver = (
            Solver(hidden.network, np.zeros(len(hidden.network.widths), bool))
            if len(hidden.open)
            else None
        )
        self._chain: tuple | None = None
        if self._solver is not None:
            self._each = sparse.eye_array(len(hidden.network.widths), format="csr")
            self._exact = self._solver.exact_part(self._each)

    def fit(self, given: Parameters, method: str) -> Parameters:
        """L-BFGS finishes what EM leaves. If the E step samples, the last steps are averaged."""
        is_sampled = self._solver is not None and self._solver.to_sample.any()
        history = []
        for _ in range(
            (EM_STEPS_WITH_INFERENCE if self._solver else EM_STEPS) * (method == "em" or is_sampled)
        ):
            before, given = given, self.em_step(given)
            history.append(given)
            if max(abs(a - b).max(initial=0) for a, b in zip(before, given, strict=True)) < 1e-10:
                return given
        if is_sampled:
            return Parameters(
                *(np.mean(each, axis=0) for each in zip(*history[len(history) // 2 :], strict=True))
            )
        start = np.concatenate(
            [logit(given.cells[self._free]), np.log(given.rules), np.log(given.priors)]
        ).clip(-SUREST, SUREST)
        options = {"gtol": 1e-10, "ftol": 1e-15, "maxiter": 2000}
        found = minimize(
            self.loss,
            start,
            (given,),
            "L-BFGS-B",
            jac=True,
            bounds=[(-SUREST, SUREST)] * len(start),
            options=options,
        )
        return self._at(found.x, given)

    def em_step(self, given: Parameters) -> Parameters:
        """Inference is costly, so each one serves several steps on which groundings were causes."""
        _, weights, values = self._e_step(given)
        for _ in range(INNER_STEPS if self._solver else 1):
            yes, trials, chosen, offered = self._combination.expected(given, self._y, weights)
            cells = np.where(self._free & (trials > 0), yes / trials.clip(1e-300), given.cells)
            rules = np.where(
                (offered > 0) & self._weighs, chosen / offered.clip(1e-300), given.rules
            )
            given = Parameters(
                bounded(cells), (rules / rules.sum()).clip(1e-12), self._normal(values)
            )
        return given

    def loss(self, point: Floats, fixed: Parameters) -> tuple[float, Floats]:
        """Minus the mean log-likelihood. Its gradient is that of the E step's complete data."""
        given = self._at(point, fixed)
        total, weights, values = self._e_step(given)
        yes, trials, chosen, offered = self._combination.expected(given, self._y, weights)
        gradient = (
            (yes - given.cells * trials)[self._free],
            (chosen - given.rules * offered) * self._weighs,
            values - given.priors * np.bincount(self._groups, values)[self._groups],
        )
        return -total / self._weights.sum(), -np.concatenate(gradient) / self._weights.sum()

    def _at(self, point: Floats, fixed: Parameters) -> Parameters:
        free, rules, priors = np.split(point, np.cumsum([self._free.sum(), len(fixed.rules)]))
        cells = fixed.cells.copy()
        cells[self._free] = expit(free)
        return Parameters(cells, np.exp(rules) / np.exp(rules).sum(), self._normal(np.exp(priors)))

    def _normal(self, values: Floats) -> Floats:
        values = values + 1e-12
        return values / np.bincount(self._groups, values)[self._groups]

    def _e_step(self, given: Parameters) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each row's weight given the labels, and each value's count."""
        chances, hidden = self._combination.chances(given).clip(1e-300, 1 - 1e-16), self._hidden
        logs = self._weights * np.log(np.where(self._y, chances, 1 - chances))
        posterior, values = np.ones(len(logs)), self._seen
        total = np.delete(logs, hidden.open).sum() + self._seen @ np.log(given.priors)
        if self._solver is not None:
            scores = np.bincount(
                hidden.of_rows, logs[hidden.open], len(hidden.network.widths)
            ).astype(float)
            scores[hidden.of_slots] += np.log(given.priors)[hidden.prior_of]
            part, factors = self._exact(scores)
            if self._solver.to_sample.any():
                factors += self._drawn(self._solver, scores)
            total, posterior[hidden.open] = total + part, factors[hidden.of_rows]
            values = values + np.bincount(hidden.prior_of, factors[hidden.of_slots], len(values))
        return total, self._weights * posterior, values

    def _drawn(self, solver: Solver, scores: Floats) -> Floats:
        """The probability of each factor that the exact part leaves out."""
        sampler = solver.sampler(scores, self._seed, self._chain and self._chain[0])  # type: ignore[arg-type]
        self._chain = self._chain or (sampler, sampler.start(0))
        by_slot, by_factor = solver.sampled_terms(self._each)
        walker, total = self._chain[1], np.zeros(len(scores))
        for _ in range(DRAWS):
            total += sampler.run(walker, 1) @ by_slot + (walker.unmet == 0) @ by_factor
        return total / DRAWS


def bounded(probabilities: Floats) -> Floats:
    return probabilities.clip(expit(-SUREST), expit(SUREST))
