"""The table of the kinds of model. A model file can name these, and no other class."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from graphstack.data import Dataset
from graphstack.errors import InputError
from graphstack.model import Model
from graphstack.models.documents import POLICY, damaged


class Kind(NamedTuple):
    """A class or where to import it from, and its `--learner` names with their parameters."""

    home: str | type[Model]
    learners: Mapping[str, Mapping[str, Any]] = {}

    def load(self) -> Any:
        if isinstance(self.home, str):
            return resolve_name(f"graphstack.models.{self.home}")
        return self.home


KINDS = {
    "RDNBoostClassifier": Kind("boosting.classifier:RDNBoostClassifier", {"rdn": {}}),
    "RDNBoostRegressor": Kind("boosting.regressor:RDNBoostRegressor", {"rdn": {}}),
    "MLNBoostClassifier": Kind(
        "boosting.mln:MLNBoostClassifier", {"mln": {}, "mln-clauses": {"form": "clauses"}}
    ),
    "MarkovLogicNetwork": Kind("markov.estimator:MarkovLogicNetwork", {"markov": {}}),
    "NoisyOrClassifier": Kind("directed.classifier:NoisyOrClassifier", {"noisy-or": {}}),
    "RuleSetClassifier": Kind("rulesets.rule_set:RuleSetClassifier", {"rules": {}}),
    "RuleSetRegressor": Kind("rulesets.rule_set:RuleSetRegressor", {"rules": {}}),
    "FOILClassifier": Kind("rulesets.foil:FOILClassifier", {"foil": {}}),
    "NFOILClassifier": Kind("rulesets.foil:NFOILClassifier", {"nfoil": {}}),
    "ProbabilityTreeClassifier": Kind("rulesets.tree:ProbabilityTreeClassifier", {"tree": {}}),
    "PathRanker": Kind("paths.ranker:PathRanker", {"paths": {}}),
    "SpreadClassifier": Kind("spread.classifier:SpreadClassifier", {"spread": {}}),
    "OneClassClassifier": Kind(
        "boosting.oneclass.classifier:OneClassClassifier", {"one-class": {}}
    ),
    "StackedClassifier": Kind("stacking.classifier:StackedClassifier"),
    "StackedRegressor": Kind("stacking.regressor:StackedRegressor"),
    "RelationalDependencyNetwork": Kind("networks.network:RelationalDependencyNetwork"),
    "StructuralEMClassifier": Kind("networks.hidden.classifier:StructuralEMClassifier"),
}


def register(kind: type[Model], learner: str | None = None) -> None:
    """Let model files hold a class of your own, and `run` learn it under the name `learner`."""
    KINDS[kind.__name__] = Kind(kind, {learner: {}} if learner else {})


def learners() -> list[str]:
    return list(dict.fromkeys(name for kind in KINDS.values() for name in kind.learners))


def kind_of(model: Model) -> str:
    """The name under which a model is saved: that of its nearest class in the table."""
    for each in type(model).__mro__:
        if each.__name__ in KINDS:
            return each.__name__
    raise InputError(f"To save a {type(model).__name__}, register its class first.")


def from_document(document: Mapping[str, Any], data: Dataset) -> Any:
    """The fitted model, on a dataset that must have the predicates that it tests."""
    name = str(document.get("estimator"))
    if name == POLICY:
        raise InputError("This file holds a policy. Use it with `graphstack play` or load_policy.")
    if name not in KINDS:
        raise damaged(f"the estimator {name!r} is unknown")
    return KINDS[name].load().from_document(document, data)
