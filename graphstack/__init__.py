"""Readable relational rules from linked data: stacked RDN-Boost on Neo4j."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphstack.errors import GraphstackError, GraphstackWarning

if TYPE_CHECKING:
    from graphstack.api.graph import Graph, connect
    from graphstack.data import Dataset
    from graphstack.decisions.domains import Problem
    from graphstack.decisions.planning.plans import Plan, plan
    from graphstack.decisions.policies.playing import play
    from graphstack.decisions.policies.policy import Policy, load_policy
    from graphstack.decisions.policies.training import train
    from graphstack.decisions.problems import random_problems, read_problem
    from graphstack.experiments.diagnose import diagnose
    from graphstack.experiments.experiment import experiment
    from graphstack.explanations.explain import explain
    from graphstack.explanations.impute import impute
    from graphstack.explanations.predict import predict
    from graphstack.explanations.rules import rules
    from graphstack.explanations.suggest import suggest
    from graphstack.formats.checks import check
    from graphstack.formats.export import export
    from graphstack.formats.facts.srlearn_objects import from_srlearn, to_srlearn
    from graphstack.formats.graphs.networkx_graph import to_networkx
    from graphstack.formats.source import read
    from graphstack.formats.tables import from_tables
    from graphstack.models.boosting.classifier import RDNBoostClassifier
    from graphstack.models.boosting.mln import MLNBoostClassifier
    from graphstack.models.boosting.oneclass.classifier import OneClassClassifier
    from graphstack.models.boosting.regressor import RDNBoostRegressor
    from graphstack.models.directed.classifier import NoisyOrClassifier
    from graphstack.models.files import load_model
    from graphstack.models.forward_split import ForwardSplit
    from graphstack.models.markov.counting import count
    from graphstack.models.markov.estimator import MarkovLogicNetwork
    from graphstack.models.markov.inference import infer
    from graphstack.models.markov.weighing import weigh
    from graphstack.models.networks.hidden.classifier import StructuralEMClassifier
    from graphstack.models.networks.network import RelationalDependencyNetwork
    from graphstack.models.paths.lifted import walks
    from graphstack.models.paths.ranker import PathRanker
    from graphstack.models.rulesets.foil import FOILClassifier, NFOILClassifier
    from graphstack.models.rulesets.rule_set import RuleSetClassifier, RuleSetRegressor
    from graphstack.models.rulesets.tree import ProbabilityTreeClassifier
    from graphstack.models.spread.classifier import SpreadClassifier
    from graphstack.models.stacking.classifier import StackedClassifier
    from graphstack.models.stacking.regressor import StackedRegressor
    from graphstack.runs.next_labels import next_labels
    from graphstack.runs.pipeline import run
    from graphstack.runs.run import Run

# An install puts cypher/ and loaders/ inside the package. In a checkout, which Python prefers to
# the install when it is started there, they lie beside it.
if not Path(__file__).with_name("cypher").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

# Imported on first use, so that the command line starts without numpy, pandas or numba.
_HOMES = {
    "Dataset": "data",
    "Graph": "api.graph",
    "MLNBoostClassifier": "models.boosting.mln",
    "PathRanker": "models.paths.ranker",
    "Plan": "decisions.planning.plans",
    "Policy": "decisions.policies.policy",
    "Problem": "decisions.domains",
    "MarkovLogicNetwork": "models.markov.estimator",
    "NoisyOrClassifier": "models.directed.classifier",
    "OneClassClassifier": "models.boosting.oneclass.classifier",
    "RDNBoostClassifier": "models.boosting.classifier",
    "RDNBoostRegressor": "models.boosting.regressor",
    "RelationalDependencyNetwork": "models.networks.network",
    "FOILClassifier": "models.rulesets.foil",
    "NFOILClassifier": "models.rulesets.foil",
    "ProbabilityTreeClassifier": "models.rulesets.tree",
    "RuleSetClassifier": "models.rulesets.rule_set",
    "RuleSetRegressor": "models.rulesets.rule_set",
    "Run": "runs.run",
    "ForwardSplit": "models.forward_split",
    "SpreadClassifier": "models.spread.classifier",
    "StackedClassifier": "models.stacking.classifier",
    "StackedRegressor": "models.stacking.regressor",
    "StructuralEMClassifier": "models.networks.hidden.classifier",
    "check": "formats.checks",
    "connect": "api.graph",
    "count": "models.markov.counting",
    "diagnose": "experiments.diagnose",
    "experiment": "experiments.experiment",
    "explain": "explanations.explain",
    "export": "formats.export",
    "from_srlearn": "formats.facts.srlearn_objects",
    "from_tables": "formats.tables",
    "impute": "explanations.impute",
    "infer": "models.markov.inference",
    "load_model": "models.files",
    "load_policy": "decisions.policies.policy",
    "next_labels": "runs.next_labels",
    "plan": "decisions.planning.plans",
    "play": "decisions.policies.playing",
    "predict": "explanations.predict",
    "random_problems": "decisions.problems",
    "read": "formats.source",
    "read_problem": "decisions.problems",
    "run": "runs.pipeline",
    "rules": "explanations.rules",
    "suggest": "explanations.suggest",
    "to_networkx": "formats.graphs.networkx_graph",
    "to_srlearn": "formats.facts.srlearn_objects",
    "train": "decisions.policies.training",
    "walks": "models.paths.lifted",
    "weigh": "models.markov.weighing",
}

__all__ = [
    "Dataset",
    "FOILClassifier",
    "ForwardSplit",
    "Graph",
    "GraphstackError",
    "GraphstackWarning",
    "MLNBoostClassifier",
    "MarkovLogicNetwork",
    "NFOILClassifier",
    "NoisyOrClassifier",
    "OneClassClassifier",
    "PathRanker",
    "Plan",
    "Policy",
    "ProbabilityTreeClassifier",
    "Problem",
    "RDNBoostClassifier",
    "RDNBoostRegressor",
    "RelationalDependencyNetwork",
    "RuleSetClassifier",
    "RuleSetRegressor",
    "Run",
    "SpreadClassifier",
    "StackedClassifier",
    "StackedRegressor",
    "StructuralEMClassifier",
    "check",
    "connect",
    "count",
    "diagnose",
    "experiment",
    "explain",
    "export",
    "from_srlearn",
    "from_tables",
    "impute",
    "infer",
    "load_model",
    "load_policy",
    "next_labels",
    "plan",
    "play",
    "predict",
    "random_problems",
    "read",
    "read_problem",
    "rules",
    "run",
    "suggest",
    "to_networkx",
    "to_srlearn",
    "train",
    "walks",
    "weigh",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphstack' has no attribute {name!r}")
    return getattr(import_module(f"graphstack.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
