"""The options of a run, and the model that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.errors import InputError, unknown
from graphstack.models.boosting.classifier import JARS, RDNBoostClassifier
from graphstack.models.boosting.mln import MLNBoostClassifier
from graphstack.models.boosting.regressor import RDNBoostRegressor
from graphstack.models.networks.network import RelationalDependencyNetwork
from graphstack.models.stacking.classifier import StackedClassifier
from graphstack.models.stacking.regressor import StackedRegressor
from graphstack.models.stacking.stacker import Stacker
from graphstack.models.training import positive_class
from graphstack.templates import Template
from graphstack.templates.template import parsed_templates

TREES = 50
PAPER_TREES = 10
# Each class has a tree in each round, so many classes need fewer rounds and smaller trees.
MANY_CLASSES, FOR_MANY_CLASSES = 5, {"n_estimators": 30, "max_depth": 3}
MAX_SEED = 2**32 - 1
LEARNERS = ("rdn", "mln", "mln-clauses")
_FOR_CLASSES = ("cost_false_negative", "cost_false_positive", "advice", "advice_weight")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """As the options of `Graph.run`. None leaves an option to its default, or to the data."""

    templates: Sequence[str | PathLike[str] | Template] | str | None = None
    iterations: int | None = None
    folds: int | None = None
    trees: int | None = None
    paper: bool = False
    engine: str = "native"
    learner: str = "rdn"
    max_depth: int | None = None
    node_size: int | None = None
    learning_rate: float | None = None
    loss: str | None = None
    negative_ratio: float | None = None
    cost_false_negative: float | None = None
    cost_false_positive: float | None = None
    advice: str | Sequence[str] | None = None
    advice_weight: float | None = None
    use_labels: bool = True
    gibbs: bool = False
    jointly: Sequence[str] = ()
    seed: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.learner not in LEARNERS:
            raise unknown("learner", str(self.learner), LEARNERS)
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
        if self.learner != "rdn" and self.engine != "native":
            raise InputError(f"--learner {self.learner} needs the native engine. Drop --engine.")
        if self.advice_weight is not None and not self.advice:
            raise InputError("--advice-weight has nothing to weigh. Give --advice, or drop it.")

    def facing(self, y: NDArray[Any]) -> Self:
        """With the costs as an estimator means them, when these are the training labels.

        A run's costs are about its positive class, and an estimator's about `classes_[1]`.
        """
        if (positive := positive_class(y)) is None or positive == y.max():
            return self
        return replace(
            self,
            cost_false_negative=self.cost_false_positive,
            cost_false_positive=self.cost_false_negative,
        )

    def base(self, data: Dataset) -> Any:
        """Level 0, not yet fitted."""
        usual = PAPER_TREES if self.paper or self.engine != "native" else TREES
        options: dict[str, Any] = {"n_estimators": usual, "random_state": self.seed}
        if len(data.target.classes) >= MANY_CLASSES:
            options |= FOR_MANY_CLASSES
        if self.trees:
            options["n_estimators"] = self.trees
        options |= self._given("max_depth", "node_size", "learning_rate")
        if data.target.kind == "number":
            self._check_regression(data)
            return RDNBoostRegressor(data, **options, **self._given("loss"))
        if self.loss is not None:
            raise InputError(f"--loss is for numbers, and {data.target.name} is a class. Drop it.")
        options |= self._given("negative_ratio", *_FOR_CLASSES)
        if self.learner == "rdn":
            return RDNBoostClassifier(data, engine=self.engine, **options)
        form = "trees" if self.learner == "mln" else "clauses"
        return MLNBoostClassifier(data, form=form, **options)

    def model(self, data: Dataset, graph: Any = None) -> Stacker:
        """The whole stack, not yet fitted."""
        options = {
            "templates": parsed_templates(self.templates),
            "iterations": self.iterations,
            "folds": self.folds,
            "use_labels": self.use_labels,
            "graph": graph,
            "random_state": self.seed,
            "n_jobs": self.n_jobs,
        }
        if data.target.kind == "number":
            return StackedRegressor(self.base(data), **options)
        variant = "paper" if self.paper else "default"
        return StackedClassifier(self.base(data), variant=variant, **options)

    def network(self, data: Dataset, graph: Any = None) -> RelationalDependencyNetwork:
        """What `gibbs` puts in the place of the stack, not yet fitted."""
        if data.target.kind == "number":
            raise InputError(
                f"--gibbs samples classes, and {data.target.name} is a number. Drop it."
            )
        return RelationalDependencyNetwork(
            self.base(data),
            templates=parsed_templates(self.templates),
            graph=graph,
            random_state=self.seed,
            n_jobs=self.n_jobs,
        )

    def check_sampling(self) -> None:
        """Refuse what `gibbs` would ignore."""
        refused = ["-K"] * (self.iterations is not None) + ["--paper"] * self.paper
        refused += ["--no-use-labels"] * (not self.use_labels)
        refused += [f"--learner {self.learner}"] * (self.learner != "rdn")
        refused += [f"--engine {self.engine}"] * (self.engine != "native")
        if self.gibbs and refused:
            raise InputError(
                "--gibbs does not stack: it samples from native RDN-Boost models, given the "
                f"training labels. Drop {refused[0]}."
            )
        if self.jointly and (self.cost_false_negative or self.cost_false_positive):
            raise InputError(
                "Costs are about one target's positive class, and --jointly learns several "
                "targets. Drop the costs, or use --gibbs alone."
            )

    def to_json(self) -> dict[str, Any]:
        found = {each.name: getattr(self, each.name) for each in fields(self)}
        found = {
            name: getattr(value, "tolist", lambda v=value: v)() for name, value in found.items()
        }
        templates = parsed_templates(self.templates)
        names = [each.name for each in templates] if templates else None
        return {**found, "templates": names, "jointly": list(self.jointly)}

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _check_regression(self, data: Dataset) -> None:
        refused = [name.replace("_", "-") for name in self._given("negative_ratio", *_FOR_CLASSES)]
        refused += ["paper"] * self.paper
        refused += [f"learner {self.learner}"] * (self.learner != "rdn")
        refused += [f"engine {self.engine}"] * (self.engine != "native")
        if refused:
            raise InputError(
                f"--{refused[0]} is for classes, and {data.target.name} is a number. Drop it."
            )
