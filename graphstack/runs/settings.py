"""The options of a run, and the model that they stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from inspect import signature
from numbers import Integral
from os import PathLike
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, clone, is_classifier

from graphstack.data import Dataset
from graphstack.data.hidden import WAYS_OUT, refuse_unknown, unknown_counts
from graphstack.errors import InputError, unknown
from graphstack.model import Learner
from graphstack.models.boosting.classifier import JARS
from graphstack.models.kinds import KINDS, Kind, learners
from graphstack.models.networks.hidden.classifier import StructuralEMClassifier
from graphstack.models.networks.network import RelationalDependencyNetwork
from graphstack.models.stacking.classifier import StackedClassifier
from graphstack.models.stacking.regressor import StackedRegressor
from graphstack.models.training import positive_class
from graphstack.templates import Template
from graphstack.templates.suggestions import by_vocabulary
from graphstack.templates.template import parsed_templates
from graphstack.translate.subject import NO_THRESHOLD

TREES = 50
PAPER_TREES = 10
# Each class has a tree in each round, so many classes need fewer rounds and smaller trees.
MANY_CLASSES, FOR_MANY_CLASSES = 5, {"n_estimators": 30, "max_depth": 3}
# Each word tells a little, and many labels show more such words than 50 rounds can test.
MANY_LABELS, ROUNDS_FOR_WORDS = 10_000, 100
# The future differs from the past, so its trees are many, shallow and cautious.
FOR_TIME = {"n_estimators": 100, "max_depth": 3, "min_samples_leaf": 20, "l2_regularization": 10.0}
MAX_SEED = 2**32 - 1
_IMPLIED = {"max_rules": "rules", "formulas": "markov", "structure": "markov", "rules": "noisy-or"}
_COSTS = ("cost_false_negative", "cost_false_positive")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """As the options of `run`. None leaves one to its default, or to the data.

    `parameters` are those of the learner's estimator, which alone declares and checks them.
    """

    templates: Sequence[str | PathLike[str] | Template] | str | None = None
    iterations: int | None = None
    folds: int | None = None
    trees: int | None = None
    paper: bool = False
    engine: str = "native"
    learner: str = "rdn"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    use_labels: bool = True
    spread: bool = True
    gibbs: bool = False
    jointly: Sequence[str] = ()
    em: str | None = None
    seed: int = 0
    n_jobs: int | None = None
    threshold: float | None = None
    estimator: Any = None  # a whole model, which takes the place of the options that make one

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Any option that is not a setting is a parameter of the estimator."""
        own = {each.name: options.pop(each.name) for each in fields(cls) if each.name in options}
        for option, learner in _IMPLIED.items():
            if options.get(option) is not None and own.get("learner", "rdn") == "rdn":
                own["learner"] = learner
        return cls(**own, parameters={k: v for k, v in options.items() if v is not None})

    def __post_init__(self) -> None:
        if self.learner not in learners():
            raise unknown("learner", str(self.learner), learners())
        if self.learner == "paths":
            raise InputError("The learner paths ranks links, and only `run` can score that.")
        if self.engine not in ("native", *JARS):
            raise unknown("engine", str(self.engine), ["native", *JARS])
        if not (isinstance(self.seed, Integral) and 0 <= self.seed <= MAX_SEED):
            raise InputError(
                f"--seed must be a whole number from 0 to {MAX_SEED:,}, not {self.seed!r}."
            )
        if self.trees is not None and not (isinstance(self.trees, Integral) and self.trees > 0):
            raise InputError(f"--trees must be a whole number from 1 up, not {self.trees!r}.")
        if self.folds is not None and not (isinstance(self.folds, Integral) and self.folds > 1):
            raise InputError(f"-J (folds=) must be a whole number from 2 up, not {self.folds!r}.")
        if self.trees and "n_estimators" in self.parameters:
            raise InputError("trees= and n_estimators= are the same option. Give one.")
        if self.learner != "rdn" and self.engine != "native":
            raise InputError(f"--learner {self.learner} needs the native engine. Drop --engine.")
        if self.threshold is not None and self.ranks:
            raise InputError(NO_THRESHOLD)
        if self.ranks and (self.paper or self.iterations or self.templates):
            raise InputError(
                f"--learner {self.learner} has no probabilities to vote with, so it cannot be "
                "stacked. Drop -K, --template and --paper."
            )
        if "advice_weight" in self.parameters and not self.parameters.get("advice"):
            raise InputError("--advice-weight has nothing to weigh. Give --advice, or drop it.")

    @property
    def _kinds(self) -> list[Kind]:
        return [each for each in KINDS.values() if self.learner in each.learners]

    @property
    def ranks(self) -> bool:
        """Whether the learner takes marked and unlabelled examples."""
        return any("rank" in each.load().abilities for each in self._kinds)

    @property
    def may_choose_threshold(self) -> bool:
        """Costs, class weights, proofs and the paper already say where to draw the line."""
        weighed = any(map(self.parameters.get, (*_COSTS, "class_weight")))
        weighed |= any("prove" in each.load().abilities for each in self._kinds)
        return not (weighed or self.paper or self.gibbs or self.estimator is not None)

    @property
    def needs_all_pairs(self) -> bool:
        """Whether what is asked for cannot learn from a weighted sample of the negatives."""
        stacks = bool(self.iterations or (self.templates and self.iterations is None))
        joint = self.gibbs or self.learner == "markov"
        return stacks or joint or self.paper or self.engine != "native"

    def facing(self, y: NDArray[Any]) -> Self:
        """With the costs as an estimator means them, when these are the training labels.

        A run's costs are about its positive class, and an estimator's about `classes_[1]`.
        """
        if (positive := positive_class(y)) is None or positive == y.max():
            return self
        swap = dict(zip(_COSTS, reversed(_COSTS), strict=True))
        return replace(self, parameters={swap.get(k, k): v for k, v in self.parameters.items()})

    def base(self, data: Dataset) -> Any:
        """Level 0, not yet fitted."""
        is_number, name = data.target.kind == "number", data.target.name
        kinds = self._kinds
        fitting = [each for each in kinds if issubclass(each.load(), ClassifierMixin) != is_number]
        is_for = "classes" if is_number else "numbers"
        mismatch = (
            f"is for {is_for}, and {name} is a {'number' if is_number else 'class'}. Drop it."
        )
        if not fitting or (is_number and (self.paper or self.gibbs)):
            flag = f"learner {self.learner}" if not fitting else "paper" if self.paper else "gibbs"
            raise InputError(f"--{flag} {mismatch}")
        kind = fitting[0].load()
        given = {**self.parameters, **({"n_estimators": self.trees} if self.trees else {})}
        given |= {"engine": self.engine} if self.engine != "native" else {}
        accepted = signature(kind).parameters.keys() - {"data"}
        for option in sorted(given.keys() - accepted):
            flag = {"n_estimators": "trees", "engine": f"engine {self.engine}"}.get(option, option)
            if any(option in signature(each.load()).parameters for each in kinds):
                raise InputError(f"--{flag.replace('_', '-')} {mismatch}")
            raise unknown(f"option of the learner {self.learner}", flag, sorted(accepted))
        rounds = PAPER_TREES if self.paper or self.engine != "native" else TREES
        if rounds == TREES and len(data.labels.rows) >= MANY_LABELS and by_vocabulary(data):
            rounds = ROUNDS_FOR_WORDS
        usual: dict[str, Any] = {"n_estimators": rounds, "random_state": self.seed}
        if data.timing is not None and self.learner == "rdn":
            usual |= {**FOR_TIME, "splitter": "auto", "loss": "auto"}
        if len(data.target.classes) >= MANY_CLASSES and "n_estimators" in accepted:
            usual |= FOR_MANY_CLASSES
        usual = {"random_state": self.seed} if self.ranks else usual
        usual = {option: value for option, value in usual.items() if option in accepted}
        return kind(data, **{**usual, **fitting[0].learners[self.learner], **given})

    def model(self, data: Dataset, graph: Any = None) -> Any:
        """The whole stack, or with `gibbs` the network, or EM for unknown facts; not yet fitted."""
        if isinstance(self.estimator, Learner):
            return clone(self.estimator)
        if self.estimator is not None:
            stack = StackedClassifier if is_classifier(self.estimator) else StackedRegressor
            return stack(clone(self.estimator), iterations=0, n_jobs=self.n_jobs)
        base, templates = self.base(data), parsed_templates(self.templates)
        options = {"templates": templates, "graph": graph, "random_state": self.seed}
        options["n_jobs"] = self.n_jobs
        if unknown_counts(data):
            self._check_em(data)
            return StructuralEMClassifier(base, em=self.em or "soft", **options)
        if self.em is not None:
            raise InputError(
                f"--em is for unknown facts, and {data.name} has none. Declare a predicate partly "
                "hidden with --hidden (hidden=), or drop --em."
            )
        if self.gibbs:
            return RelationalDependencyNetwork(base, **options)
        is_alone = self.iterations is None and not (templates or "stack" in base.abilities)
        options["iterations"] = 0 if is_alone and not self.paper else self.iterations
        options |= {"folds": self.folds, "use_labels": self.use_labels}
        if data.target.kind == "number":
            return StackedRegressor(base, **options)
        # Whoever says how the trees are to be grown wants trees.
        asks_for_trees = self.trees or self.parameters or self.learner != "rdn"
        options["spread"] = self.spread and not asks_for_trees
        return StackedClassifier(base, variant="paper" if self.paper else "default", **options)

    def _check_em(self, data: Dataset) -> None:
        refused = ["-K"] * bool(self.iterations) + ["--paper"] * self.paper
        refused += ["--gibbs"] * self.gibbs + ["a numeric target"] * (data.target.kind == "number")
        refused += [f"--learner {self.learner}"] * (self.learner != "rdn")
        refused += [f"--engine {self.engine}"] * (self.engine != "native")
        if refused:
            refuse_unknown(
                data, f"and EM, which learns from such, cannot have {refused[0]}. {WAYS_OUT}"
            )

    def check_sampling(self) -> None:
        """Refuse what `gibbs` would ignore."""
        refused = ["-K"] * (self.iterations is not None) + ["--paper"] * self.paper
        refused += ["--threshold"] * (self.threshold is not None)
        refused += ["--no-use-labels"] * (not self.use_labels)
        refused += [f"--learner {self.learner}"] * (self.learner != "rdn")
        refused += [f"--engine {self.engine}"] * (self.engine != "native")
        if self.gibbs and refused:
            raise InputError(
                "--gibbs does not stack: it samples from native RDN-Boost models, given the "
                f"training labels. Drop {refused[0]}."
            )
        if self.jointly and any(map(self.parameters.get, _COSTS)):
            raise InputError(
                "Costs are about one target's positive class, and --jointly learns several "
                "targets. Drop the costs, or use --gibbs alone."
            )

    def to_json(self) -> dict[str, Any]:
        found = {each.name: getattr(self, each.name) for each in fields(self)}
        found |= found.pop("parameters")
        found["estimator"] = None if self.estimator is None else type(self.estimator).__name__
        found = {
            name: getattr(value, "tolist", lambda v=value: v)() for name, value in found.items()
        }
        templates = parsed_templates(self.templates)
        names = [each.name for each in templates] if templates else None
        return {**found, "templates": names, "jointly": list(self.jointly)}
