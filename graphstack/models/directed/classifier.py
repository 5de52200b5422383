"""Your own directed rules, each with a probability, as a scikit-learn classifier."""

import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from scipy import sparse
from scipy.special import logit
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.data.rows import unique_rows
from graphstack.errors import GraphstackWarning, InputError, unknown
from graphstack.explanations.examples import with_target
from graphstack.logic.rules import Conjunction, Literal, OneOf, literals
from graphstack.logic.source import Source
from graphstack.model import Written
from graphstack.models.checks import seed_of
from graphstack.models.directed.combining import (
    COMBINING,
    Combination,
    Learning,
    Parameters,
    Suppositions,
    bounded,
)
from graphstack.models.directed.parents import (
    LEAK,
    Cell,
    Completions,
    DirectedRule,
    completions,
    groundings,
    read_rules,
)
from graphstack.models.documents import damaged, validated
from graphstack.models.rule_model import Floats
from graphstack.models.written import GROUNDINGS_CITED, WrittenClassifier, with_constants
from graphstack.translate.intervals import short_number
from graphstack.translate.prolog import constant

METHODS = ("em", "gradient")

Probability = Annotated[float, Field(gt=0, le=1)]


class _Saved(BaseModel):
    """`others` has each rule's probability for a row of its table that training did not see."""

    cells: list[tuple[int, tuple[str, ...], Probability]]
    others: list[Probability]
    weights: list[Probability]
    priors: dict[str, dict[str, Probability]]


class NoisyOrClassifier(WrittenClassifier):
    """Rules that you write, each with a probability that is learned (Natarajan et al., 2005).

    Each grounding of a rule is a possible cause. With noisy-or, P = 1 - (1 - leak) * product of
    (1 - p) over all groundings.

    Parameters
    ----------
    data : Dataset
        The facts, and a target of two classes.
    rules : str, list of str or Path
        Prolog rules for the target, as `advice` takes them. After `0.3::` a rule's probability is
        fixed. After `table(M)::` it has one for each value of M. A rule with no body is the leak.
    combine : {"noisy-or", "mean", "weighted-mean"}
        The means average each rule over its groundings, and then the rules that have any. There
        the leak is the probability where none has.
    method : {"em", "gradient"}
        How the likelihood is maximised.
    unobserved : list of str, optional
        Attributes whose missing values are unknown parents to be summed over. Otherwise a literal
        with no fact just fails.
    random_state : int
        Seeds the sampling that a dense web of unobserved parents needs.

    Attributes
    ----------
    probabilities_ : Series
        That of the "leak", of each rule, and of each row of a table.
    rule_weights_ : Series
        Each rule's weight in a mean.
    priors_ : dict
        For each unobserved attribute, the probability of each value.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(20), "job": ["clerk"] * 10 + ["miner"] * 10})
    >>> ill = [True] * 2 + [False] * 8 + [True] * 6 + [False] * 4
    >>> data = gs.from_tables({"people": people.assign(ill=ill)}, target="people.ill")
    >>> model = gs.NoisyOrClassifier(data, rules="ill(P) :- job(P, miner).")
    >>> model.fit(*data.examples()).probabilities_.round(3).tolist()
    [0.2, 0.5]
    """

    def __init__(
        self,
        data: Dataset,
        rules: Any = None,
        *,
        combine: str = "noisy-or",
        method: str = "em",
        unobserved: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.data, self._given = data, rules  # `rules` is also the method that lists them
        self.combine, self.method, self.unobserved = combine, method, unobserved
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, as for any scikit-learn estimator."""
        return {**super().get_params(deep), "rules": self._given}

    def set_params(self, **params: Any) -> Self:
        """Change parameters, as for any scikit-learn estimator."""
        self._given = params.pop("rules", self._given)
        return super().set_params(**params)

    @property
    def probabilities_(self) -> pd.Series:
        check_is_fitted(self)
        texts = pd.Index(map(self._text, self._cells), name="rule")
        return pd.Series(list(self._cells.values()), texts, name="probability")

    @property
    def rule_weights_(self) -> pd.Series:
        check_is_fitted(self)
        return pd.Series(
            self._saved.weights,
            pd.Index([each.text for each in self._rules], name="rule"),
            name="weight",
        )

    @property
    def priors_(self) -> dict[str, dict[str, float]]:
        check_is_fitted(self)
        return {key.rpartition("/")[0]: dict(each) for key, each in self._saved.priors.items()}

    def written_rules(self, data: Dataset, rows: Rows) -> Iterator[Written]:
        shares, cells = self._parts(data, rows)
        for cell, probability in sorted(self._cells.items(), key=lambda each: -each[1]):
            share = (
                shares[:, cells.index(cell)]
                if cell in cells and cell != LEAK
                else np.zeros(len(rows))
            )
            favoured = np.where(share == 0, -1, np.where(share > 0, self._effect, 1 - self._effect))
            text = self._text(cell)
            if self.combine == "weighted-mean" and cell != LEAK:
                text += f" (weight {short_number(self._saved.weights[cell[0]])})"
            yield Written(probability, text, "Probabilities", favoured)

    def written_note(self) -> str:
        if self.combine == "noisy-or":
            return "Each grounding of a rule is a cause with this probability, and so is the leak."
        return "The probability is a mean over the rules that are met, and the leak if none is."

    def written_text(self, format: str) -> str:
        if format not in ("text", "prolog"):
            raise unknown("format of directed rules", format, ["list", "text", "prolog"])
        lines = [
            f"{'% ' * (cell == LEAK)}{each!r}::{self._text(cell)}\n"
            for cell, each in self._cells.items()
        ]
        weights = "".join(
            f"% weight {each!r}: {text}\n" for text, each in self.rule_weights_.items()
        )
        return "".join(lines) + weights * (self.combine == "weighted-mean")

    def written_reasons(self, data: Dataset, row: Rows, column: int) -> tuple[float, list[Written]]:
        """Rules share the change from the leak's log-odds as they share that in the probability."""
        (shares,), cells = self._parts(data, row[None])
        sign, leak = 1 if column == self._effect else -1, self._cells[LEAK]
        chance = bounded(self._chances(data, row[None])[0, self._effect])
        change, total = logit(chance) - logit(leak), shares[1:].sum()
        slope = change / total if abs(total) > 1e-12 else 0.0
        return sign * float(logit(leak)), [
            Written(
                sign * float(slope) * share,
                self._text(cell),
                facts=tuple(dict.fromkeys(self._facts(data, row, cell))),
            )
            for cell, share in zip(cells[1:], shares[1:].tolist(), strict=True)
            if share
        ]

    def to_document(self) -> dict[str, Any]:
        plain = copy(self)  # a file that the rules came from may be gone when this is read
        plain._given = self._text_read
        return {
            **WrittenClassifier.to_document(plain),
            "probabilities": self._saved.model_dump(mode="json"),
        }

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        model, saved = (
            super().from_document(document, data),
            validated(_Saved, document.get("probabilities")),
        )
        try:
            model._check_settings()
            model._read(model._facing(model.adopt(data)), model.classes_, strict=False)
        except InputError as error:
            raise damaged(str(error).partition("\n")[0]) from error
        model._settle(saved)
        fits = all(
            -1 <= rule < len(model._rules)
            and len(key) == (rule >= 0) * len(model._rules[rule].indexes)
            for rule, key in model._cells
        )
        tested = {each.key for each in model.ensemble_.predicates}
        if not (
            fits
            and LEAK in model._cells
            and len(saved.weights) == len(saved.others) == len(model._rules)
            and set(saved.priors) <= tested
        ):
            raise damaged("its probabilities do not fit its rules")
        return model

    def _source(self) -> Source:
        given = self._given
        if isinstance(given, PathLike):
            return Source.read(Path(given))
        texts = [given] if isinstance(given, str) else given or []
        if not (isinstance(texts, list | tuple) and all(isinstance(each, str) for each in texts)):
            raise InputError(
                f"rules must be Prolog text, a list of texts or a Path, not {given!r}."
            )
        return Source("The rules", "\n".join(texts))

    def _check_settings(self) -> None:
        if self.combine not in COMBINING:
            raise unknown("combining rule", str(self.combine), COMBINING)
        if self.method not in METHODS:
            raise unknown("method", str(self.method), METHODS)

    def _check_classes(self, classes: NDArray[Any]) -> None:
        super()._check_classes(classes)
        if len(classes) > 2:
            raise InputError(
                f"Directed rules are causes of one of two classes, and y has {len(classes)}. Use a "
                f"target such as {self.data.target.name}={classes[0]}."
            )
        self._unobserved(read_rules(self._source(), self.data, list(map(str, classes)))[0])

    def _read(self, data: Dataset, classes: NDArray[Any], *, strict: bool) -> DirectedRule | None:
        """Returns the rule for the leak, if there is one."""
        self._text_read = (source := self._source()).text
        rules, self._effect = read_rules(source, data, list(map(str, classes)), strict=strict)
        self._rules = [each for each in rules if each.ways]
        return next((each for each in rules if not each.ways), None)

    def _unobserved(self, rules: list[DirectedRule]) -> dict[str, dict[str, float]]:
        """How often each value of each such attribute was observed."""
        data, found = self.data, {}
        used = {each.key for rule in rules for body, _ in rule.ways for each in literals(body)}
        for name in (
            [self.unobserved] if isinstance(self.unobserved, str) else self.unobserved or ()
        ):
            key = data._keys_named(str(name))[0]
            if key not in used:
                raise InputError(
                    f"{name} is named as unobserved, but no rule has it. Leave it out."
                )
            table = data.tables[key]
            kinds = [data.domains[each].kind for each in table.predicate.types]
            if kinds != ["entity", "category"] or len(unique_rows(table.rows[:, :2])) < len(
                table.rows
            ):
                raise InputError(
                    f"Only a category with one value for each entity can be unobserved, and {key} "
                    "is not one."
                )
            codes, counts = np.unique(table.rows[:, 2], return_counts=True)
            found[key] = dict(
                zip(data.domains[table.predicate.types[1]].values[codes], counts * 1.0, strict=True)
            )
        return found

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        leak, rules = self._read(self.data, classes, strict=True), self._rules
        seen, rows, y, weights = (
            self._unobserved(rules),
            rows[weights > 0],
            codes[weights > 0] == self._effect,
            weights[weights > 0],
        )
        found = completions(self.data, rules, rows, {key: list(each) for key, each in seen.items()})
        combination, rate = (
            Combination(found, self.combine, len(rules)),
            weights @ y / weights.sum(),
        )
        own = [leak if cell == LEAK else rules[cell[0]] for cell in found.cells]
        trials = combination.uses.T @ weights[found.owners]
        # Under noisy-or, many groundings of a likely cause would make every example certain.
        usual = (
            rate / (1 + combination.uses.sum(axis=1).mean()) if self.combine == "noisy-or" else rate
        )
        start = np.array(
            [
                usual if each is None or each.probability is None else each.probability
                for each in own
            ]
        )
        free = np.array([each is None or not each.is_fixed for each in own])
        counts = np.array([n for each in seen.values() for n in each.values()])
        groups = np.repeat(
            np.arange(len(seen)), np.array([len(each) for each in seen.values()], int)
        )
        learning = Learning(
            combination,
            Suppositions(found, {key: len(each) for key, each in seen.items()}),
            y[found.owners],
            weights[found.owners],
            counts,
            groups,
            (free & (trials > 0), self.combine == "weighted-mean"),
            seed_of(self.random_state),
        )
        first = Parameters(
            bounded(np.where(free, start.clip(1e-6, 0.999), start)),
            np.full(len(rules), 1 / len(rules)),
            counts / np.bincount(groups, counts)[groups],
        )
        learned = learning.fit(first, self.method)
        priors = iter(learned.priors.tolist())
        self._settle(
            _Saved(
                cells=[
                    (*cell, p)
                    for cell, p, n in zip(found.cells, learned.cells.tolist(), trials, strict=True)
                    if n or cell == LEAK
                ],
                others=[
                    self._pooled(place, found, learned, trials, rate) for place in range(len(rules))
                ],
                weights=learned.rules.tolist(),
                priors={key: {value: next(priors) for value in each} for key, each in seen.items()},
            )
        )
        self._record(self._tests(), classes)

    def _pooled(
        self, place: int, found: Completions, learned: Parameters, trials: Floats, rate: float
    ) -> float:
        rule, own = self._rules[place], trials * [cell[0] == place for cell in found.cells]
        if own.any():
            return float(own @ learned.cells / own.sum())
        idle = 0.0 if self.combine == "noisy-or" else rate
        if rule.probability is None:
            so = f"gets the share of all examples, {rate:.2g}" if idle else "has no effect"
            warnings.warn(
                f"The rule `{rule.text}` covers no training example, so it {so}.",
                GraphstackWarning,
                stacklevel=5,
            )
        return float(bounded(np.array(idle if rule.probability is None else rule.probability)))

    def _settle(self, saved: _Saved) -> None:
        self._saved, self._cells = saved, {(rule, key): each for rule, key, each in saved.cells}
        unseen = {
            (place, ()): each
            for place, (rule, each) in enumerate(zip(self._rules, saved.others, strict=False))
            if not rule.indexes
        }
        self._cells = dict(sorted((unseen | self._cells).items()))

    def _tests(self) -> Iterator[tuple[Conjunction, float]]:
        for (place, key), probability in self._cells.items():
            for body, indexes in self._rules[place].ways if place >= 0 else ():
                given: dict[Any, str] = dict(zip(indexes, key, strict=True))
                facts = [
                    Literal(name, tuple(given.get(t, t) for t in args))
                    for name, args in literals(body)
                ]
                sets = [
                    each for each in body if isinstance(each, OneOf) and each.variable not in given
                ]
                yield (*facts, *sets), probability
        for name, values in self._saved.priors.items():
            yield from (((Literal(name.rpartition("/")[0], (0, each)),), 0.0) for each in values)

    def _text(self, cell: Cell) -> str:
        if cell == LEAK:
            return "leak"
        rule = self._rules[cell[0]]
        pairs = "".join(
            f", {name} = {constant(value)}"
            for name, value in zip(rule.indexes, cell[1], strict=True)
        )
        return f"{rule.text.removesuffix('.')}{pairs}."

    def _facing(self, data: Dataset) -> Dataset:
        return with_target(data, self.ensemble_.target.name, self.ensemble_.target)

    def _grounded(
        self, data: Dataset, rows: Rows
    ) -> tuple[Completions, Combination, Parameters, Floats]:
        """Also each completion's probability. No label is evidence about a parent here."""
        saved, data = self._saved, self._facing(data)
        for key, values in saved.priors.items():
            data = with_constants(data, data.tables[key].predicate.types[1], values)
        found = completions(
            data, self._rules, rows, {key: list(each) for key, each in saved.priors.items()}
        )
        cells = [self._cells.get(cell, saved.others[cell[0]]) for cell in found.cells]
        given = Parameters(
            bounded(np.array(cells)),
            np.array(saved.weights),
            np.array([p for each in saved.priors.values() for p in each.values()]),
        )
        chances = Suppositions(
            found, {key: len(each) for key, each in saved.priors.items()}
        ).prior_chances(given.priors)
        return found, Combination(found, self.combine, len(self._rules)), given, chances

    def _chances(self, data: Dataset, rows: Rows) -> Floats:
        found, combination, given, likely = self._grounded(data, rows)
        chances = np.bincount(found.owners, likely * combination.chances(given), len(rows)).clip(
            0, 1
        )
        return np.column_stack([1 - chances, chances])[:, :: 1 if self._effect else -1]

    def _parts(self, data: Dataset, rows: Rows) -> tuple[Floats, list[Cell]]:
        found, combination, given, likely = self._grounded(data, rows)
        means = sparse.csr_array(
            (likely, (found.owners, np.arange(len(likely)))), (len(rows), len(likely))
        )
        return (means @ combination.shares(given)).toarray(), found.cells

    def _facts(self, data: Dataset, row: Rows, cell: Cell) -> Iterator[tuple[str, ...]]:
        rule = self._rules[cell[0]]
        for body, indexes in rule.ways:
            _, found, types = groundings(self._facing(data), body, row[None], rule.text)
            every: Any = (
                {v: data.domains[of].values[codes[v]] for v, of in types.items()} for codes in found
            )
            for values in islice(
                (each for each in every if tuple(each[v] for v in indexes) == cell[1]),
                GROUNDINGS_CITED,
            ):
                yield from (
                    (goal.name, *(values.get(t, t) for t in goal.args))
                    for goal in body
                    if isinstance(goal, Literal)
                )
