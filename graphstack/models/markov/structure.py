"""Learning clauses for the target, beside the formulas that the user gave.

A set of clauses is scored by its pseudo-likelihood, less the length of its description.

- "top-down" (Kok and Domingos, 2005) grows a clause by beam search, keeps the best, and repeats.
- "bottom-up" (Mihalkova and Mooney, 2007) takes its candidates from the paths of true facts around
  positive examples, and selects among them greedily.
- "l1" and "max-margin" (Huynh and Mooney, 2008 and 2009) fit many candidates at once, under a
  penalty that leaves most of them without weight.
"""

import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from graphstack.logic.formulas import Connective, Formula, Node
from graphstack.logic.rules import Literal
from graphstack.models.linear import Linear, fit_linear, losses
from graphstack.models.markov.bodies import LITERAL_COST, MAX_COLUMNS, Pool
from graphstack.models.markov.grounding import Ground, Grounder
from graphstack.models.markov.weighing import variable_names
from graphstack.models.markov.weights import HIDDEN, Lesson
from graphstack.sampling.factors import Floats

SEARCHES = ("top-down", "bottom-up", "l1", "max-margin")
EXAMPLES, RATIO = 5000, 20  # of a class, and for each of the rarest; a sample stands for any more
BEAM, WIDE_BEAM, REFITTED, PENALTIES = 6, 60, 5, 7

Body = tuple[int, ...]  # places in the pool

_log = logging.getLogger("graphstack")


class Limits(NamedTuple):
    formulas: int
    literals: int
    deviation: float


class Candidate(NamedTuple):
    """`what` is a body, or a whole formula."""

    what: Body | Formula
    column: Floats
    length: int
    cost: float


class Fit(NamedTuple):
    chosen: tuple[Candidate, ...]
    model: Linear
    scores: Floats
    merit: float


def learn_structure(
    grounder: Grounder,
    lesson: Lesson,
    target: str,
    predicates: Sequence[str],
    search: str,
    limits: Limits,
) -> list[Formula]:
    """`lesson` has the given formulas. With several classes, each is told from the rest in turn."""
    atoms, relation = grounder.atoms[target], grounder.evidence.relations[target]
    network, random = lesson.ground.network, np.random.default_rng(lesson.seed)
    values = lesson.observed - network.firsts[:-1]
    taught = (lesson.observed != HIDDEN) & (lesson.weights > 0)
    groups = [np.flatnonzero(taught & (values == each)) for each in np.unique(values[taught])]
    most = min(
        2 * EXAMPLES // max(2, len(groups)), max(EXAMPLES // 5, RATIO * min(map(len, groups)))
    )
    drawn = [np.sort(random.permutation(each)[:most]) for each in groups]
    examples = np.concatenate(drawn)
    shares = [np.full(len(d), len(g) / len(d)) for g, d in zip(groups, drawn, strict=True)]
    weights = lesson.weights[examples] * np.concatenate(shares)
    size, arity = int(network.sizes[0]), len(relation.types) - len(relation.one_of)
    rows = atoms.unknown[:: size if relation.one_of else 1][examples, : 1 + arity]
    pool = Pool(grounder, predicates, relation.types[:arity], rows)
    if search != "bottom-up":
        pool.from_schema(limits.literals)
    linked = _recursive(grounder, target, predicates) if limits.literals > 1 else []
    effects = [_effects(each, lesson.guessed) for each in (lesson.ground, grounder.ground(linked))]
    found: list[Formula] = []
    for value in range(1, 2) if size == 2 else np.unique(values[taught]).tolist():
        truth, slots = values[examples] == value, network.firsts[examples]
        given, others = (
            each[slots + value].toarray()
            - sum(each[slots + v].toarray() for v in range(size) if v != value) / (size - 1)
            for each in effects
        )
        given = given[:, ~lesson.ground.is_hard]
        selection = _Selection(pool, truth, weights, given[:, np.ptp(given, axis=0) > 0], limits)
        whole = [
            Candidate(each, column, 2, 2 * LITERAL_COST)
            for each, column in zip(linked, others.T, strict=True)
        ]
        if search == "bottom-up":
            # The rarer of two classes is the one that has something in common.
            pool.from_paths(
                rows[truth if size > 2 or weights @ truth < weights @ ~truth else ~truth],
                limits.literals,
                random,
            )
        classes = grounder.evidence.domains[relation.types[-1]].values
        head = (
            Literal(target, (*range(arity), *[str(classes[value])] * len(relation.one_of)))
            if relation.one_of
            else Literal(target, tuple(range(arity)))
        )
        for what, *_ in selection.chosen(search, whole):
            found.append(
                what
                if isinstance(what, Formula)
                else pool.formula([pool.parts[each] for each in what], head)
            )
    if pool.is_full:
        _log.info(
            "The search stopped at its budget of %s tests. Leaving out predicates lets it go "
            "further.",
            f"{MAX_COLUMNS:,}",
        )
    return list({each.body: each for each in found}.values())


def _effects(ground: Ground, marginals: Floats) -> sparse.csr_array:
    return sparse.csr_array(ground.network.influence(marginals) @ ground.features)


def _recursive(grounder: Grounder, target: str, predicates: Sequence[str]) -> list[Formula]:
    """That linked entities are alike in the target."""
    relations = grounder.evidence.relations
    types, _, _, one_of = relations[target]
    if len(types) - len(one_of) != 1:
        return []

    def alike(link: Literal) -> Node:
        own, other = (Literal(target, (each, *[2] * len(one_of))) for each in (0, 1))
        if one_of:
            return Connective("=>", (Connective("^", (link, other)), own))
        return Connective("=>", (link, Connective("<=>", (own, other))))

    links = [name for name in predicates if relations[name].types == types[:1] * 2]
    return [
        Formula(alike(Literal(name, (0, 1))), variable_names(3), where="A learned formula")
        for name in links
    ]


class _Selection:
    """Logistic regression of one class on the `given` columns and on those that are chosen."""

    def __init__(
        self, pool: Pool, truth: np.ndarray, weights: Floats, given: Floats, limits: Limits
    ) -> None:
        self._pool, self._truth, self._weights, self._given = pool, truth * 1.0, weights, given
        self._limits, self._ridge = limits, limits.deviation**-2.0

    def chosen(self, search: str, whole: list[Candidate]) -> tuple[Candidate, ...]:
        fit = self._fit(())
        if search in ("l1", "max-margin"):
            return max(
                [fit, *self._thinned(fit, whole, search)], key=lambda each: each.merit
            ).chosen
        many = (
            [*self._beam(fit, WIDE_BEAM, grow=False), *self._singles()]
            if search == "bottom-up"
            else []
        )
        while len(fit.chosen) < self._limits.formulas:
            candidates = [*whole, *(many or self._beam(fit, BEAM, grow=True))]
            if not candidates:
                break
            columns = np.array([each.column for each in candidates], np.float32)
            merits = self._gains(fit, columns, columns**2, np.ones_like(columns[:1]))[0]
            merits -= [each.cost for each in candidates]
            tried = [
                self._fit((*fit.chosen, candidates[each]), fit)
                for each in np.argsort(-merits, kind="stable")[:REFITTED]
            ]
            if (best := max(tried, key=lambda each: each.merit)).merit <= fit.merit:
                break
            fit = best
        return self._pruned(fit).chosen

    def _design(self, chosen: Sequence[Candidate]) -> Floats:
        return np.column_stack([self._given, *(each.column for each in chosen)])

    def _merged(self, design: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Equal examples become one, of which there are usually few."""
        table = np.column_stack([design, self._truth])
        keys = table @ np.random.default_rng(0).random(table.shape[1])
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        return design[first], self._truth[first], np.bincount(group, weights).astype(float)

    def _fit(self, chosen: tuple[Candidate, ...], near: Fit | None = None) -> Fit:
        design, start = self._design(chosen), None
        if near is not None:
            start = near.model._replace(coefficients=np.vstack([near.model.coefficients, [[0]]]))
        rows, truth, weights = self._merged(design, self._weights)
        model = fit_linear(
            rows, truth, "logistic", weights=weights, l2=self._ridge, start=start, tolerance=1e-5
        )
        cost = weights @ losses("logistic", truth[:, None], model.scores(rows))
        cost += self._ridge * (model.coefficients**2).sum() / 2 + sum(each.cost for each in chosen)
        return Fit(chosen, model, model.scores(design)[:, 0], -float(cost))

    def _pruned(self, fit: Fit) -> Fit:
        for each in reversed(fit.chosen):
            fewer = self._fit(tuple(other for other in fit.chosen if other is not each))
            fit = fewer if fewer.merit >= fit.merit else fit
        return fit

    def _gains(
        self, fit: Fit, columns: np.ndarray, squares: np.ndarray, times: np.ndarray
    ) -> Floats:
        """About what each column, multiplied by each row of `times`, would add to the likelihood.

        It is the score test. Its variance is half the model's and half that of the errors seen,
        since the model's alone would promise too much of a rule about a few surprising examples.
        """
        chances, design = (
            expit(fit.scores),
            np.column_stack([np.ones(len(fit.scores)), self._design(fit.chosen)]),
        )
        errors = self._truth - chances
        variances = self._weights * (chances * (1 - chances) + errors**2) / 2
        weighed = design * variances[:, None]
        whitening = np.linalg.inv(
            np.linalg.cholesky(design.T @ weighed + self._ridge * np.eye(design.shape[1]))
        )
        terms = np.vstack([self._weights * errors, whitening @ weighed.T]).astype(np.float32)
        sums = ((times[:, None] * terms).reshape(-1, len(errors)) @ columns.T).reshape(
            len(times), len(terms), -1
        )
        own = (times**2 * variances).astype(np.float32) @ squares.T
        left = np.maximum(own - (sums[:, 1:] ** 2).sum(axis=1), 1e-4 * own)
        return sums[:, 0] ** 2 / (2 * (left + self._ridge))

    def _candidate(self, body: Body) -> Candidate:
        parts, column = (
            [self._pool.parts[each] for each in body],
            self._pool.columns[list(body)].prod(axis=0),
        )
        return Candidate(
            body, column, sum(len(each.steps) for each in parts), sum(each.cost for each in parts)
        )

    def _singles(self) -> list[Candidate]:
        return [
            self._candidate((place,))
            for place, part in enumerate(self._pool.parts)
            if part.form != "none"
        ]

    def _beam(self, fit: Fit, width: int, *, grow: bool) -> list[Candidate]:
        """The best bodies of one part, of two, and so on. To `grow` is to lengthen parts."""
        pool, beam, found = self._pool, [self._candidate(())], list[Candidate]()
        seen: set[int] = set()
        while pool.parts and (
            beam := [each for each in beam if each.length < self._limits.literals]
        ):
            lengths = np.array([len(each.steps) for each in pool.parts], np.int64)
            costs = np.array([each.cost for each in pool.parts])
            merits = self._gains(
                fit, pool.columns, pool.squares, np.array([each.column for each in beam])
            )
            merits -= np.add.outer([each.cost for each in beam], costs)
            merits[
                np.add.outer([each.length for each in beam], lengths) > self._limits.literals
            ] = -np.inf
            longer = list[Candidate]()
            for place in np.argsort(-merits.ravel(), kind="stable")[: 20 * width].tolist():
                parent, part = divmod(place, len(lengths))
                body: Any = beam[parent].what
                if len(longer) < width and merits[parent, part] > -np.inf and part not in body:
                    candidate = self._candidate(tuple(sorted((*body, part))))
                    if (key := hash(candidate.column.tobytes())) not in seen:
                        seen.add(key)
                        longer.append(candidate)
            if grow and longer and merits.max() > 0 and longer[0].length < self._limits.literals:
                for part in cast(Body, longer[0].what):
                    pool.extend(pool.parts[part].steps)
            found += (beam := longer)
        return found

    def _thinned(self, fit: Fit, whole: list[Candidate], search: str) -> Iterator[Fit]:
        """Fits of the candidates that keep a weight, as the penalty on weights falls.

        At each penalty those that kept one meet a new crowd, which suits what is still wrong.
        """
        given, weights, greatest = self._given.shape[1], self._weights, 0.0
        if search == "max-margin":
            share = weights @ self._truth / weights.sum()
            weights = weights * np.where(self._truth, 1, share / (1 - share))
        errors = weights * (self._truth - weights @ self._truth / weights.sum())
        for share in np.geomspace(0.5, 0.005, PENALTIES):
            crowd = [*fit.chosen, *whole, *self._beam(fit, 2 * BEAM, grow=True)]
            crowd = list({each.column.tobytes(): each for each in crowd}.values())
            design = self._design(crowd)
            # A long clause pays more for its weight, and a count pays for its typical size.
            sizes = np.sqrt(
                np.square(design).sum(axis=0) / np.maximum((design != 0).sum(axis=0), 1)
            )
            design = (
                design
                / np.where(sizes, sizes, 1)
                / np.sqrt([0.01] * given + [each.cost for each in crowd])
            )
            if not (greatest := greatest or abs(errors @ design[:, given:]).max(initial=0)):
                return
            rows, truth, merged = self._merged(design, weights)
            if search == "l1":
                model = fit_linear(
                    rows,
                    truth,
                    "logistic",
                    weights=merged,
                    l1=share * greatest,
                    l2=0.01,
                    tolerance=1e-4,
                )
                found = model.coefficients[given:, 0]
            else:
                machine = LinearSVC(
                    penalty="l1",
                    C=1 / (4 * share * greatest),
                    intercept_scaling=100,
                    tol=1e-3,
                    random_state=0,
                )
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    found = machine.fit(rows, truth, merged).coef_[
                        0, given:
                    ]  # only its choice is used
            kept = np.argsort(-abs(found), kind="stable")[
                : min(np.count_nonzero(found), self._limits.formulas)
            ]
            fit = self._fit(tuple(crowd[each] for each in kept))
            yield self._pruned(fit)
