"""The model interface: all that runs, explanations, reports and model files know of a model.

A model is one or more levels. Each level has an estimator whose rules are an `Ensemble`, and may
hear the predictions of a level below it.
"""

import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from graphstack.data import Dataset, Rows
from graphstack.errors import InputError
from graphstack.logic.needs import Words

# A row for each example, and a column of probabilities for each class or one of numbers.
Outputs = NDArray[np.float64]

SUREST = 36.0  # the log-odds of what is certain


def log_odds(outputs: Outputs) -> NDArray[np.float64]:
    """Of the second of two classes."""
    return np.log(outputs[:, 1].clip(1e-300)) - np.log(outputs[:, 0].clip(1e-300))


# Sources by their places. An example needs one of each group.
Groups = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Stacked:
    """A predicate made from column `column` of a lower level's outputs; `label` names its class.

    - `majority`: the paper's. It holds or not, by the template's rule on hard votes.
    - `own`: a number, the lower level's output for the example itself.
    - `vote`: a number, (sum of weight * ballot + smoothing * base rate) / (sum of weight +
      smoothing) over the template's voters.
    """

    name: str
    kind: typing.Literal["majority", "own", "vote"]
    template: Any
    column: int
    label: str | None


@dataclass(frozen=True, eq=False)
class Level:
    """A fitted estimator, and how the predictions of level `source` become its predicates.

    If it `uses_labels`, a voter whose label is known casts that instead of a prediction. The
    trees see each number rounded to `decimals` places. Where examples have a time, level 1 has no
    source: it uses labels as rows of the past. A level that `reads_facts` may test them beside its
    predicates, and may test on a neighbour any predicate that holds no label.

    Almost every training example had a voter by the `templates` in `needs_voters`, and one with a
    known label by those in `needs_labels`. A lower level scores an example that has not.
    """

    index: int
    estimator: Any
    source: int | None = None
    uses_labels: bool = False
    predicates: tuple[Stacked, ...] = ()
    base_rate: tuple[float, ...] = ()
    smoothing: float = 0.0
    decimals: int = 0
    needs_voters: Groups = ()
    needs_labels: Groups = ()
    reads_facts: bool = False

    @property
    def reads_history(self) -> bool:
        return self.uses_labels and self.source is None and self.index > 0

    @property
    def polls_labels(self) -> bool:
        return self.uses_labels and not self.reads_history

    @property
    def templates(self) -> list[Any]:
        return list(dict.fromkeys(each.template for each in self.predicates if each.template))


class Poll(NamedTuple):
    """Who votes and what each says; `labelled` marks those who say their known label."""

    rows: Rows
    ballots: Outputs
    labelled: NDArray[np.bool_]


class Said(NamedTuple):
    """What a level heard and said about some rows.

    Row i got its `values`, one for each predicate, from `polls[heard[i]]`, smoothed toward that
    poll's base rate. A training example's `outputs` are out of fold, or None if none were made.
    """

    level: Level
    outputs: Outputs | None
    values: NDArray[Any]
    heard: NDArray[np.intp]
    polls: Sequence[Poll] = ()
    base_rates: Sequence[tuple[float, ...]] = ()

    @classmethod
    def unstacked(cls, level: Level, count: int, outputs: Outputs | None = None) -> "Said":
        return cls(level, outputs, np.empty((count, 0)), np.zeros(count, np.intp))


class Known(NamedTuple):
    """Labels that may vote: one-hot rows for classes, or one column of numbers."""

    rows: Rows
    values: Outputs


def chain_to(levels: Sequence[Level], index: int) -> list[Level]:
    """The levels that a prediction of level `index` passes through, from level 0."""
    chain = [levels[index]]
    while chain[0].source is not None:
        chain.insert(0, levels[chain[0].source])
    return chain


class Stage(NamedTuple):
    """One level at work: `data` is `plain` and the predicates that `poll` gave to `rows`."""

    level: Level
    data: Dataset
    rows: Rows
    values: NDArray[Any]
    outputs: Outputs
    poll: Poll | None
    plain: Dataset


class Trace(NamedTuple):
    """The stages that gave `outputs` to the rows at `places`, and what each of them `lacks`."""

    places: NDArray[np.intp]
    stages: list[Stage]
    outputs: Outputs
    lacks: Words


def level_of(levels: tuple[Level, ...], index: int | None) -> Level:
    if index is not None and not 0 <= index < len(levels):
        last = len(levels) - 1
        raise InputError(
            f"The model has no level {index}. Choose {f'from 0 to {last}' if last else 'level 0'}."
        )
    return levels[-1 if index is None else index]


class Fitted(NamedTuple):
    """`rejected` are the levels above `kept` that were tried and did no better."""

    kept: list[Said]
    rejected: tuple[Level, ...] = ()
    known: Known | None = None  # the training labels, which a rejected level may hear


class Lesson(NamedTuple):
    """What a run teaches: the labelled examples at `members`, and other targets `jointly`.

    With `hold_out`, every level gives those examples out-of-fold outputs. The examples at
    `validation` are not learned from, and help to choose among models.
    """

    members: NDArray[np.intp]
    groups: Any = None
    folds: int | None = None
    jointly: Sequence[str] = ()
    hold_out: bool = False
    validation: NDArray[np.intp] = np.empty(0, np.intp)


class StandIn(NamedTuple):
    """A model whose rules are read in the place of another's, and what the example lacks.

    If the other's `outputs` are a mean over unknown facts, a `note` says which these rules assume.
    """

    model: "Model"
    lacks: str = ""
    outputs: Outputs | None = None
    note: str = ""


class Written(NamedTuple):
    """A formula, with its weight or with what it adds to one example's log-odds: NaN if it is hard.

    `favoured` has for each example the place of the class that it pushes toward, or -1. `column` is
    the place of the class that the weight is for.
    """

    value: float
    text: str
    heading: str = ""
    favoured: NDArray[np.intp] = np.empty(0, np.intp)
    facts: tuple[tuple[str, ...], ...] = ()
    column: int = -1


Ability = typing.Literal[
    "written", "stack", "sample", "cypher", "sql", "together", "whole", "prove", "suggest", "rank"
]


class Model(BaseEstimator):
    """`abilities` says what a model can do besides scoring, so that the rest is refused early.

    - `written`: its rules are formulas and not trees, and the `written_` methods give them.
    - `stack`: it can be a level that votes and hears votes.
    - `sample`: it can be a conditional model of a dependency network.
    - `cypher`: it can be written as Cypher.
    - `sql`: it can be written as SQL.
    - `together`: only the examples that are predicted together vote for each other.
    - `whole`: it has so few rules that they are always listed in full.
    - `suggest`: it is a `LinkModel`.
    - `prove`: it predicts its second class exactly if some rule is met.
    - `rank`: it learns from marked and unlabelled examples. Its outputs are no probabilities, so
      only their log-odds are shown, as a score.
    """

    abilities: ClassVar[frozenset[Ability]] = frozenset()
    graph: Any = None  # a Neo4j that holds the dataset, for templates that only it can run
    cutoff: float | None = None  # of two classes, the second's probability above which it is said

    def decide(self, outputs: Outputs) -> NDArray[np.intp]:
        """The place of the class that each row of probabilities stands for."""
        if self.cutoff is None:
            return outputs.argmax(axis=1)
        return (outputs[:, 1] > self.cutoff).astype(np.intp)

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    def refusal(self, ability: Ability) -> str:
        """What to tell a user who asks for what the model cannot do."""
        return f"A {type(self).__name__} does not offer {ability}. Choose another learner."

    @property
    def own_data(self) -> Dataset:
        """The facts that the model predicts from by default, with its target."""
        raise NotImplementedError

    @property
    def own_templates(self) -> list[Any]:
        """The templates by which its examples hear of others."""
        return self.levels()[-1].templates

    def levels(self) -> tuple[Level, ...]:
        raise NotImplementedError

    def adopt(self, data: Dataset) -> Dataset:
        """Other facts, as the rules expect them. Refused if they do not fit."""
        raise NotImplementedError

    def trace(self, rows: Rows, data: Dataset, level: int | None = None) -> list[Trace]:
        """Every step of scoring these rows, with the last level or with `level`."""
        raise NotImplementedError

    def level_data(self, level: int) -> Dataset:
        """The model's facts, with all that a level's rules test."""
        return self.adopt(self.own_data)

    def stand_in(self, data: Dataset | None = None, rows: Rows | None = None) -> StandIn | None:
        """For a model whose score is no sum of rules, one whose score comes near it."""
        return None

    def filled_in(self, data: Dataset) -> Any:
        """A table of each unknown fact's possible values, with their probabilities."""
        raise InputError(
            "This model learned from data with no unknown facts, so it has none to fill in. "
            "Declare a predicate partly hidden with --hidden (hidden=), and learn again."
        )

    def written_rules(self, data: Dataset, rows: Rows) -> Iterator[Written]:
        """Its formulas, strongest first, and how each pushes these examples."""
        raise NotImplementedError

    def written_note(self) -> str:
        """What a formula's weight means."""
        raise NotImplementedError

    def written_text(self, format: str) -> str:
        """Its formulas as a file, in one of the formats of `rules`."""
        raise NotImplementedError

    def written_reasons(self, data: Dataset, row: Rows, column: int) -> tuple[float, list[Written]]:
        """The base log-odds of one class for one example, and what each formula adds."""
        raise NotImplementedError

    def smaller(self) -> Sequence[tuple[int, "Model"]]:
        """For a model of a few rules, those with its first one, two and so on, and their sizes."""
        return ()

    def voting_script(self, *about: Any, own_graph: bool) -> Any:
        """What writes the Cypher of a level that hears votes."""
        raise NotImplementedError

    def voting_sql(self, scoring: Any, top: Level) -> str:
        """The step of an SQL query that gives the outputs of a level that hears votes."""
        raise InputError(self.refusal("sql"))

    def to_document(self) -> dict[str, Any]:
        """All of the model as JSON, with the name of its kind under "estimator"."""
        raise NotImplementedError

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        raise NotImplementedError


class Learner(Model):
    """The outermost model of a run. Any other is run as a stack of one level."""

    def check(self, lesson: Lesson) -> None:
        """Refuse now what `learn` would refuse."""
        raise NotImplementedError

    def learn(self, lesson: Lesson) -> Fitted:
        raise NotImplementedError

    def said(self, rows: Rows, fitted: Fitted | None = None) -> list[Said]:
        """What each level hears and says of `rows`; with `fitted`, its rejected levels too."""
        raise NotImplementedError

    def relearned(self, lesson: Lesson) -> Self:
        """A model with the same levels and templates, learned from other examples."""
        raise NotImplementedError


class LinkModel(Model):
    """Scores any link that a graph lacks. It has no examples or levels, so it speaks for itself."""

    abilities = frozenset({"suggest", "cypher"})
    reading_: Mapping[str, Any]  # how its data was read

    def on(self, data: Any = None, graph: Any = None, **how: Any) -> Self:
        """The model on other data, which is read as its own was; `graph` may hold that data."""
        raise NotImplementedError

    def suggest(self, ids: Any = None, **options: Any) -> Any:
        raise NotImplementedError

    def rules(self, format: str = "list", top: int | None = None, all_rules: bool = False) -> Any:
        raise NotImplementedError

    def explain(self, example: Any, top: int = 5) -> Any:
        raise NotImplementedError

    def table(self, ids: Any, *, top: int | None, reasons: bool, out: Any, force: bool) -> Any:
        """What `predict` gives."""
        raise NotImplementedError

    def ends_of(self, relation: str) -> tuple[str, str]:
        """The types of a relation's head and tail."""
        raise NotImplementedError

    def suggesting_query(self, places: Any, relation: str | None) -> tuple[str, str]:
        """The relation's name, and Cypher that finds its facts in these `Places`."""
        raise NotImplementedError

    @property
    def own_templates(self) -> list[Any]:
        return []

    def adopt(self, data: Dataset) -> Dataset:
        return data

    def levels(self) -> tuple[Level, ...]:
        raise InputError(
            f"A {type(self).__name__} ranks links, and has no labelled examples, levels or votes. "
            "Use it with suggest, rules, explain, predict, cypher or report."
        )
