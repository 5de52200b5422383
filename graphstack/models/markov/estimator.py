"""A Markov logic network as a scikit-learn classifier."""

import logging
import math
import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, NonNegativeInt
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.data.copies import twins
from graphstack.data.dataset import checked_dataset
from graphstack.data.pairs import refuse_sampled
from graphstack.data.rows import find_rows, stack_rows, unique_rows
from graphstack.errors import GraphstackError, GraphstackWarning, InputError, listing, unknown
from graphstack.logic.formulas import (
    Declared,
    Formula,
    Program,
    Quantified,
    facts_in,
    free_variables,
    nodes,
)
from graphstack.logic.mln import read_program
from graphstack.logic.rules import Conjunction
from graphstack.logic.source import Source
from graphstack.model import Known, Written
from graphstack.models.checks import distinct_examples, seed_of
from graphstack.models.documents import damaged, validated
from graphstack.models.markov.evidence import Evidence, from_dataset, labelled, target_of, types_in
from graphstack.models.markov.grounding import MAX_GROUNDINGS, Ground, Grounder
from graphstack.models.markov.inference import check_counts, parsed_for, solved, source_of
from graphstack.models.markov.pushes import pushes
from graphstack.models.markov.structure import SEARCHES, Limits, learn_structure
from graphstack.models.markov.weighing import lesson_of, with_base_rates
from graphstack.models.markov.weights import (
    HIDDEN,
    Lesson,
    Prior,
    calibrated,
    check_method,
    is_degenerate,
    learn_weights,
)
from graphstack.models.origin import Origin, fingerprint
from graphstack.models.roll import declared_labels
from graphstack.models.written import GROUNDINGS_CITED, WrittenClassifier, with_constants
from graphstack.sampling.convergence import disagreement, refuse_disagreement
from graphstack.sampling.factors import Floats, Longs
from graphstack.sampling.solver import Marginals
from graphstack.templates.voters import everyone
from graphstack.translate.alchemy import atom_text, formula_text, one_by_one, program_text

MAX_LENGTH = 6

_log = logging.getLogger("graphstack")


class _Answer(NamedTuple):
    grounder: Grounder
    ground: Ground
    marginals: Marginals


class _Saved(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    formulas: list[tuple[str, list[tuple[tuple[str, ...], float]]]]  # with the weights of its +
    ranges: dict[str, list[str]] = {}
    seed: NonNegativeInt
    origin: Origin


@dataclass(eq=False, repr=False)
class MarkovLogicNetwork(WrittenClassifier):
    """Formulas that you write or that are learned, weighed by the data (Richardson and Domingos).

    A world's probability is proportional to exp(sum of weight * true groundings). The facts are
    evidence, and the target's atoms are inferred together, given the training labels.

    Parameters
    ----------
    data : Dataset
        The facts, and a target that is true or false, or a class.
    formulas : str or path, optional
        Formulas in Alchemy's syntax. A weight that is given is the mean of that formula's prior.
    structure : {"top-down", "bottom-up", "l1", "max-margin"}, optional
        How to search for more formulas. If none is given, the default is "top-down".
    method : {"pseudo-likelihood", "likelihood", "max-margin", "online-max-margin", "given"}
        What the weights maximise. With "given" they stay as they are written. The default is
        pseudo-likelihood, or likelihood if those weights would fail on a world with no labels.
    prior : {"gaussian", "l1"}
        Under "l1", formulas that do not help get the weight 0.
    prior_deviation : float
        The prior's standard deviation.
    max_formulas, max_length : int
        The most formulas to learn for a class, and the most literals in the body of one.
    steps : int, optional
        Steps of each chain, where sampling is needed. By default they run until they agree.
    max_groundings : int
        The most groundings to hold in memory.
    random_state : int
        One seed gives one model and one answer.

    Attributes
    ----------
    weights_ : Series
        The weight of each formula, by its text. A hard formula's is infinite.
    program_ : str
        The formulas with their weights, as an .mln file.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(20), "job": ["clerk", "miner"] * 10})
    >>> data = gs.from_tables({"people": people.assign(ill=people.job == "miner")},
    ...                       target="people.ill", keep="job")
    >>> model = gs.MarkovLogicNetwork(data, formulas='job(p, "miner") => ill(p)')
    >>> model.fit(*data.examples()).predict([0, 1]).tolist()
    [False, True]
    """

    data: Dataset
    formulas: Any = None
    _: KW_ONLY
    structure: str | None = None
    method: str | None = None
    prior: str = "gaussian"
    prior_deviation: float = 2.0
    max_formulas: int = 20
    max_length: int = 4
    steps: int | None = None
    max_groundings: int = MAX_GROUNDINGS
    random_state: Any = 0

    @property
    def weights_(self) -> pd.Series:
        check_is_fitted(self)
        every = [each for formula in self._program.formulas for each in one_by_one(formula)]
        weights = [math.inf if each.hard else each.weight for each in every]
        return pd.Series(
            weights, pd.Index(map(formula_text, every), name="formula"), float, "weight"
        )

    @property
    def program_(self) -> str:
        check_is_fitted(self)
        types, one_of = self._program.predicates[self._name]
        return program_text(
            replace(self._program, domains={types[each]: self._values for each in one_of})
        )

    def convergence(self, X: Any, *, data: Dataset | None = None) -> pd.DataFrame:
        """For each example, the split `r_hat` of its marginals and their `standard_error`.

        They are 1 and 0 where inference was exact. Above an R-hat of 1.1, raise `steps`.
        """
        check_is_fitted(self)
        data = self.adopt(self.data if data is None else checked_dataset(data))
        rows = data._encode(X, self.ensemble_.target)
        answer = self._inferred(data, rows)
        slots, found = self._slots(answer, rows), answer.marginals
        columns = {
            "r_hat": found.r_hat[slots].max(axis=1),
            "standard_error": found.standard_error[slots].max(axis=1),
        }
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def written_rules(self, data: Dataset, rows: Rows) -> Iterator[Written]:
        answer = self._answer(data, rows)
        ground, slots = answer.ground, self._slots(answer, rows)
        effects = sparse.csc_array(
            ground.network.influence(answer.marginals.chances) @ ground.features
        )
        columns = {column: place for place, column in enumerate(ground.columns)}
        every = [
            (
                math.inf if each.hard else each.weight or 0.0,
                formula_text(each),
                columns.get((place, key)),
            )
            for place, formula in enumerate(self._program.formulas)
            for key, each in zip(formula.table or [()], one_by_one(formula), strict=True)
        ]
        for weight, text, column in sorted(every, key=lambda each: -abs(each[0])):
            pushed = (
                np.zeros(slots.shape)
                if column is None
                else effects[:, [column]].toarray()[slots, 0]
            )
            pushed *= -1 if weight == math.inf else np.sign(weight)
            favoured = np.where(np.ptp(pushed, axis=1) > 1e-6, pushed.argmax(axis=1), -1)
            yield Written(
                weight, text, "Hard formulas" if weight == math.inf else "Formulas", favoured
            )

    def written_note(self) -> str:
        return "Each true grounding of a formula adds its weight to a world's log-probability."

    def written_text(self, format: str) -> str:
        if format in ("text", "mln"):
            return self.program_
        if format != "db":
            raise unknown("format of a Markov logic network", format, ["list", "text", "mln", "db"])
        data = self.adopt(self.data)
        world = data.worlds.index("test") if "test" in data.worlds else 0
        evidence = from_dataset(data, self._program.predicates, self._values).only([world])
        return "".join(
            f"{atom_text(name, each)}\n"
            for name, relation in evidence.relations.items()
            for each in evidence.constants(relation.types, relation.true)
        )

    def written_reasons(self, data: Dataset, row: Rows, column: int) -> tuple[float, list[Written]]:
        answer, formulas = self._answer(data, row[None]), self._program.formulas
        slot = self._slots(answer, row[None])[0, column]
        is_false = not self._values and not column
        at = int(np.searchsorted(answer.grounder.atoms[self._name].slots, slot))
        groups: dict[Any, list[Any]] = {}
        for push in pushes(answer.grounder, formulas, answer.marginals.chances, self._name, at):
            groups.setdefault((push.place, push.key), []).append(push)
        base, found = 0.0, []
        for (place, key), group in groups.items():
            formula = replace(formulas[place], table={key: 0.0} if key else {})
            value = sum(each.value for each in group if math.isfinite(each.value)) * (
                -1 if is_false else 1
            )
            if formula.body in facts_in(formula.body) and not formula.hard:
                base += value
                continue
            cited = (
                fact
                for each in group[:GROUNDINGS_CITED]
                for fact in self._facts(answer.grounder.evidence, each.grounding, row[0])
            )
            text = formula_text(one_by_one(formula)[0]) + "." * formula.hard
            found.append(
                Written(
                    math.nan if formula.hard else value, text, facts=tuple(dict.fromkeys(cited))
                )
            )
        return base, found

    def to_document(self) -> dict[str, Any]:
        origin = self._origin.to_pass_on(self.own_data, self.classes_, with_ids=False)
        formulas = [
            (
                program_text(Program({}, {}, (replace(each, table={}),))).strip(),
                list(each.table.items()),
            )
            for each in self._program.formulas
        ]
        saved = _Saved.model_construct(
            formulas=formulas, ranges=self._ranges, seed=self._seed, origin=origin
        )
        plain = copy(self)  # a file that the formulas came from may be gone when this is read
        plain.formulas = self._text
        return {**WrittenClassifier.to_document(plain), "program": saved.model_dump(mode="json")}

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        model, saved = (
            super().from_document(document, data),
            validated(_Saved, document.get("program")),
        )
        name, declared = target_of(model.ensemble_.target)
        predicates = {each.name: Declared(each.types) for each in model.ensemble_.predicates} | {
            name: declared
        }
        formulas = []
        try:
            model._check_settings()
            for text, table in saved.formulas:
                (formula,) = read_program(Source("A saved formula", text), lambda _: True).formulas
                types_in(formula, predicates)
                if {len(key) for key, _ in table} - {len(formula.per)}:
                    raise ValueError("its weights do not fit its variables")
                formulas.append(replace(formula, table=dict(table)))
        except (GraphstackError, ValueError) as error:
            raise damaged(str(error).partition("\n")[0]) from error
        if declared.one_of and not {*map(str, model.classes_)} <= {*model.ensemble_.target.classes}:
            raise damaged("its classes are not those of its target")
        model._text, model._ranges = model.formulas, saved.ranges
        model._settle(Program(predicates, {}, tuple(formulas)), saved.origin, saved.seed)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: {} if name == "_last" else each for name, each in super().__getstate__().items()
        }

    @property
    def _name(self) -> str:
        return target_of(self._origin.target)[0]

    @property
    def _values(self) -> tuple[str, ...]:
        """The classes that the target's last argument ranges over; none if it is true or false."""
        return self._origin.target.classes

    def _check_settings(self) -> None:
        check_method(self.method or "likelihood", self.prior, self.prior_deviation, ("given",))
        if self.structure is not None and self.structure not in SEARCHES:
            raise unknown("structure", str(self.structure), SEARCHES)
        check_counts(
            steps=self.steps,
            max_groundings=self.max_groundings,
            max_formulas=self.max_formulas,
            max_length=self.max_length,
        )
        if self.max_length > MAX_LENGTH:
            raise InputError(f"max_length may be up to {MAX_LENGTH}, not {self.max_length}.")
        if self.method == "given" and (self.structure or self.formulas is None):
            raise InputError(
                "The method given learns nothing. Give formulas with weights, and no structure."
            )

    def _check_classes(self, classes: NDArray[Any]) -> None:
        super()._check_classes(classes)
        target = self.data.target
        if not ({*map(str, classes)} <= {*target.classes} if target.classes else len(classes) == 2):
            wanted = (
                f"the classes {listing(target.classes)}" if target.classes else "true and false"
            )
            raise InputError(
                f"The formulas speak of {wanted}, and y has {listing(classes)}. Use the dataset's "
                "labels."
            )
        self._given_program()

    def _given_program(self) -> Program:
        data, (name, declared) = self.data, target_of(self.data.target)
        source = Source("", "") if self.formulas is None else source_of(self.formulas)
        program = parsed_for(source, data, data.target.classes)
        for formula in program.formulas:
            for each in facts_in(formula.body):
                if each.name != name and each.key not in data.tables:
                    raise formula.error(
                        str(
                            unknown(
                                "predicate",
                                each.name,
                                {t.predicate.name for t in data.tables.values()},
                            )
                        )
                    )
            if self.method == "given" and formula.weight is None and not formula.hard:
                raise formula.error(
                    "this formula has no weight. Write one, or choose a method that learns it."
                )
        named = {each.name for formula in program.formulas for each in facts_in(formula.body)}
        if self.formulas is not None and not self.structure and name not in named:
            raise InputError(
                f"No formula is about the target, {name}({', '.join(declared.types)}). Write one "
                "that is, or search for some with --structure top-down (structure=)."
            )
        # The facts are all that is known of other predicates, whatever a ! says.
        return replace(
            program,
            predicates={
                k: d if k == name else Declared(d.types) for k, d in program.predicates.items()
            },
        )

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        refuse_sampled(self.data, "a Markov logic network")
        data, program, name = self.data, self._given_program(), target_of(self.data.target)[0]
        seed = seed_of(self.random_state)
        first, weights = distinct_examples(rows, codes, weights)
        rows, codes = rows[first], codes[first]
        if len(unique_rows(rows)) < len(rows):
            raise InputError(
                "X has an example twice, with different labels. An atom has one truth value, so "
                "keep one."
            )
        known = Known(rows, np.eye(len(classes))[codes])
        if self.method != "given":
            program = self._learned(
                replace(program, formulas=with_base_rates(program, [name])),
                known,
                weights,
                classes,
                seed,
            )
        used = {
            name,
            *(each.name for formula in program.formulas for each in facts_in(formula.body)),
        }
        program = replace(
            program, predicates={k: each for k, each in program.predicates.items() if k in used}
        )
        self._text = None if self.formulas is None else source_of(self.formulas).text
        self._ranges = _ranges(program, data)
        self._record(_tests(program, name), classes)
        self._settle(
            program, Origin.of(data, known if _is_recursive(program, name) else None, classes), seed
        )

    def _learned(
        self, program: Program, known: Known, weights: Floats, classes: NDArray[Any], seed: int
    ) -> Program:
        data, name = self.data, target_of(self.data.target)[0]
        search = self.structure or ("top-down" if self.formulas is None else None)
        usable = {
            each.predicate.name: Declared(each.predicate.types)
            for key, each in data.tables.items()
            if search and key in {mode.key for mode in data.modes} and each.predicate.name != name
        }
        program = replace(program, predicates={**usable, **program.predicates})
        everybody = (
            np.concatenate([everyone(data), known.rows])
            if search or _needs_all(program, name)
            else known.rows
        )
        facts = from_dataset(data, program.predicates, data.target.classes)
        truth = _given(facts, data, name, known, classes, everybody)
        asked = _given(
            facts, data, name, Known(known.rows[:0], known.values[:0]), classes, everybody
        )
        worlds = np.unique(known.rows[:, 0]).tolist()
        grounder = Grounder(asked.only(worlds), self.max_groundings)

        def lesson_for(formulas: tuple[Formula, ...]) -> Lesson:
            lesson, atoms = lesson_of(grounder, formulas, truth, [name], seed), grounder.atoms[name]
            places = find_rows(atoms.unknown[:, : known.rows.shape[1]], known.rows)
            lesson.weights[lesson.ground.network.owners[atoms.slots]] = np.append(weights, 0)[
                places
            ]
            return lesson

        lesson = lesson_for(program.formulas)
        if search:
            limits = Limits(int(self.max_formulas), int(self.max_length), self.prior_deviation)
            found = learn_structure(grounder, lesson, name, list(usable), search, limits)
            lesson = lesson_for((*program.formulas, *found))
        prior = Prior.of(lesson.ground, self.prior, self.prior_deviation)
        learned = learn_weights(lesson, method := self.method or "pseudo-likelihood", prior)
        # If the training worlds are all labelled, the model is for worlds in which nothing is.
        is_whole = (lesson.observed != HIDDEN).all() and not np.ptp(weights)
        if self.method is None and is_whole and is_degenerate(lesson, learned):
            _log.info(
                "The weights of pseudo-likelihood fail where no label is known, so they are "
                "learned again by likelihood, which takes longer."
            )
            learned = learn_weights(lesson, "likelihood", prior)
        if "margin" in method:
            learned = calibrated(lesson, learned)
        return replace(program, formulas=lesson.ground.with_weights(learned))

    def _settle(self, program: Program, origin: Origin, seed: int) -> None:
        self._program, self._origin, self._seed = program, origin, seed
        self._last: dict[Any, _Answer] = {}

    def _chances(self, data: Dataset, rows: Rows) -> Floats:
        answer = self._answer(data, rows)
        chances = answer.marginals.chances[self._slots(answer, rows)] + 1e-300
        return chances / chances.sum(axis=1, keepdims=True)

    def _slots(self, answer: _Answer, rows: Rows) -> Longs:
        """[example, class]."""
        atoms = answer.grounder.atoms[self._name]
        first = atoms.slots[find_rows(rows, atoms.unknown[:, : rows.shape[1]])]
        places = [self._values.index(str(c)) for c in self.classes_] if self._values else [-1, 0]
        return first[:, None] + np.array(places, np.int64)

    def _answer(self, data: Dataset, rows: Rows) -> _Answer:
        """Chains that disagree are refused, unless `steps` asks for them as they are."""
        answer = self._inferred(data, rows)
        r_hat = answer.marginals.r_hat[self._slots(answer, rows)].max(axis=1)
        if self.steps is None:
            ways_out = (
                "Soften the strongest formulas, or give steps= in Python to get the estimates as "
                "they are."
            )
            refuse_disagreement(r_hat, "examples", ways_out)
        elif said := disagreement(r_hat, "examples"):
            said += " Their scores rank them, but are no probabilities. See convergence(X)."
            warnings.warn(said, GraphstackWarning, stacklevel=6)
        return answer

    def _inferred(self, data: Dataset, rows: Rows) -> _Answer:
        """The training labels are evidence, but for those of `rows` and of their mirrors."""
        program, name, data = self._program, self._name, self._origin.adopt(data, votes=False)
        known = Known(rows[:0], np.empty((0, len(self.classes_))))
        if _is_recursive(program, name):
            # Other data than the training data has its own labels as evidence.
            taught = self._origin.known(data, self.classes_) or declared_labels(data, self.classes_)
            sets = twins(np.concatenate([taught.rows, rows]), self._origin.target)[1]
            kept = ~np.isin(sets[: len(taught.rows)], sets[len(taught.rows) :])
            known = Known(taught.rows[kept], taught.values[kept])
        everybody = unique_rows(
            np.concatenate([everyone(data), rows]) if _needs_all(program, name) else rows
        )
        worlds = np.unique(rows[:, 0]).tolist()
        key = (
            fingerprint(data),
            everybody.tobytes(),
            known.rows.tobytes(),
            known.values.tobytes(),
            self.steps,
            *worlds,
        )
        if (answer := self._last.get(key)) is None:
            self._last = {}
            evidence = _given(
                self._evidence(data),
                data,
                name,
                known,
                self.classes_,
                everybody,
            )
            grounder = Grounder(evidence.only(worlds), self.max_groundings)
            ground = grounder.ground(program.formulas)
            answer = _Answer(grounder, ground, solved(ground, self.steps, self._seed))
            self._last = {key: answer}
        return answer

    def _evidence(self, data: Dataset) -> Evidence:
        """A variable ranges over a category's values in training, whichever the data has."""
        for name in self._ranges.keys() & data.domains.keys():
            data = with_constants(data, name, self._ranges[name])
        evidence = from_dataset(data, self._program.predicates, self._values)
        members = dict(evidence.members)
        for name in self._ranges.keys() & data.domains.keys():
            codes = np.sort(data.domains[name].encode(self._ranges[name]))
            members[name] = np.concatenate([stack_rows(w, [codes]) for w in evidence.active])
        return replace(evidence, members=members)

    def _facts(
        self, evidence: Evidence, grounding: Formula, world: int
    ) -> Iterator[tuple[str, ...]]:
        """The facts that a ground formula names; inside a quantifier, those that may bear on it."""
        for literal in (each for each in facts_in(grounding.body) if each.name != self._name):
            types, rows, _, _ = evidence.relations[literal.name]
            fits = rows[:, 0] == world
            for place, (term, of) in enumerate(zip(literal.args, types, strict=True), start=1):
                fits &= isinstance(term, int) or rows[:, place] == evidence.domains[of].code(term)
            if len(free_variables(literal)) < len(types):
                yield from (
                    (literal.name, *each) for each in evidence.constants(types, rows[fits][:2])
                )


def _given(
    facts: Evidence, data: Dataset, name: str, known: Known, classes: NDArray[Any], everybody: Rows
) -> Evidence:
    """With these labels, and with the rest of `everybody` unknown. Any other atom is false."""
    values = facts.relations[name].one_of and facts.domains[facts.relations[name].types[-1]]
    codes = values.encode(map(str, classes)) if values else np.arange(2)
    others = everybody[find_rows(everybody, known.rows) < 0]
    return facts.having(
        name,
        labelled(
            facts.relations[name],
            known.rows,
            codes[known.values.argmax(axis=1)],
            others,
            len(values),
        ),
    )


def _is_recursive(program: Program, name: str) -> bool:
    """Whether one example's label can bear on another's."""
    about = len(program.predicates[name].types) - len(program.predicates[name].one_of)
    for formula in program.formulas:
        examples = {each.args[:about] for each in facts_in(formula.body) if each.name == name}
        bound = {
            v
            for each in nodes(formula.body)
            if isinstance(each, Quantified)
            for v in each.variables
        }
        if len(examples) > 1 or any(bound.intersection(each) for each in examples):
            return True
    return False


def _ranges(program: Program, data: Dataset) -> dict[str, list[str]]:
    """The values of each category that a variable has as its type."""
    types = {of for each in program.formulas for of in types_in(each, program.predicates).values()}
    domains = (data.domains[name] for name in sorted(types & data.domains.keys()))
    return {each.name: each.values.tolist() for each in domains if each.kind == "category"}


def _needs_all(program: Program, name: str) -> bool:
    return _is_recursive(program, name) or any(each.hard for each in program.formulas)


def _tests(program: Program, name: str) -> Iterator[tuple[Conjunction, float]]:
    for each in (each for formula in program.formulas for each in one_by_one(formula)):
        yield (
            tuple(fact for fact in facts_in(each.body) if fact.name != name),
            abs(each.weight or 0.0),
        )
