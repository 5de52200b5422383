"""A finished run: its model, its scores by level and its predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows
from graphstack.data.schema import SPLITS
from graphstack.explanations.predict import prediction_columns
from graphstack.markup.html import fragment, render
from graphstack.model import Level, Outputs, level_of
from graphstack.models.kinds import kind_of
from graphstack.models.levels import with_predicates
from graphstack.runs.metrics import is_rare
from graphstack.runs.periods import period_scores
from graphstack.runs.scores import scores_html
from graphstack.runs.sizes import size_table
from graphstack.translate.subject import Subject

TRAINING, TEST, UNLABELLED = "out_of_fold", "test", "unlabelled"
VALIDATION, UNUSED = "validation", "unused"  # labelled, and neither learned from nor scored


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `run` made. If it was stored, `Graph.get_run` gives it again.

    Attributes
    ----------
    id, dataset, target, split, seconds, settings
    model : a `StackedClassifier` or `StackedRegressor`, with one level if nothing was stacked.
        With `gibbs`, a `RelationalDependencyNetwork`, which counts as one level.
    learner : the one that was asked for, or "spread" if that took the place of the trees.
    scores : the test scores of each level, from the unstacked one to the one that predicts.
    candidates : the same for levels that were tried and not kept.
    periods : if each example has a time, the last level's test scores by period, each with the mean
        that was `predicted` and the `actual` one.
    sizes : with `max_rules`, the test scores of the first rule, the first two and so on, and those
        of the full model.
    predictions : the last level's, for every example, with its `role`.
    positive : of two classes, the one that precision, recall and `probability` are about.
    threshold : that class's probability past which it is predicted; None for a half.
    measure : the score that suits the task: "accuracy", "auc_pr" for a rare class, or "rmse".
    votes : what tallied each template's stored votes, "cypher" or "memory".

    Examples
    --------
    >>> import networkx as nx
    >>> run = gs.run(nx.karate_club_graph(), target="club", trees=5, iterations=0)
    >>> run.scores["level"].tolist(), sorted(set(run.predictions["role"]))
    ([0], ['out_of_fold', 'test'])
    """

    id: str
    dataset: str
    model: Any
    settings: dict[str, Any]
    split: str
    seconds: float
    positive: Any
    _levels: list[dict[str, Any]]
    _candidates: list[dict[str, Any]]
    _rows: Rows
    _roles: NDArray[np.object_]
    _outputs: Sequence[Outputs]
    _values: Callable[[int], NDArray[Any]]  # a level's predicates on `_rows`
    votes: dict[str, str]
    _sizes: Sequence[dict[str, Any]] = ()

    @property
    def threshold(self) -> float | None:
        return Subject.of(self).threshold

    @cached_property
    def measure(self) -> str:
        if "accuracy" not in self._levels[0]:
            return "rmse"
        y = self.data.examples()[1][self._label_places()[self._roles == TRAINING]]
        weights = self._weights[self._roles == TRAINING]
        return (
            "auc_pr" if Subject.of(self).ranks or is_rare(y, self.positive, weights) else "accuracy"
        )

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        return self.data._weights(self._rows)

    @property
    def learner(self) -> str:
        is_sum = kind_of(self.model.levels()[0].estimator) == "SpreadClassifier"
        return "spread" if is_sum else str(self.settings.get("learner", "rdn"))

    @property
    def data(self) -> Dataset:
        return self.model.own_data

    @property
    def target(self) -> str:
        return self.data.target.name

    @property
    def scores(self) -> pd.DataFrame:
        return self._table(self._levels)

    @property
    def candidates(self) -> pd.DataFrame:
        return self._table(self._candidates)

    @property
    def sizes(self) -> pd.DataFrame:
        return size_table(self._sizes)

    @cached_property
    def periods(self) -> pd.DataFrame:
        if self.data.timing is None:
            return pd.DataFrame()
        tested, subject = self._roles == TEST, Subject.of(self)
        y, outputs = (
            self.data.examples()[1][self._label_places()[tested]],
            self._outputs[-1][tested],
        )
        chosen = self.model.decide(outputs) if subject.classes else None
        times = self.data.timing.asked(self._rows[tested])
        return period_scores(times, y, outputs, subject.classes, self.positive, chosen)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.predictions_at(None)

    def predictions_at(self, level: int | None) -> pd.DataFrame:
        """The ids, `role`, true `label` and predicted `value` of each example, at one level.

        For classes, `probability` is the positive class's or, of several, the predicted one's;
        a column `probability_<class>` follows for each. If the negatives are a sample, `weight`
        says how many pairs each row stands for.
        """
        outputs = self._outputs[self._level(level).index]
        subject = Subject.of(self)
        labels = np.append(self.data.examples()[1].astype(object), [None])[self._label_places()]
        columns = {
            "role": self._roles,
            "label": labels if subject.classes else labels.astype(np.float64),
            **prediction_columns(subject, outputs, each_class=True),
            **({"weight": self._weights} if self.data.labels.drawn else {}),
        }
        ids = self.data._frame(self._rows).rename(columns={c: f"{c}_id" for c in columns})
        return pd.concat([ids, pd.DataFrame(columns)], axis=1)

    def level_data(self, level: int | None = None) -> Dataset:
        """The run's facts and split, with the stacked predicates of a level or of the last one."""
        top, data = self._level(level), self.data
        if top.predicates:
            stacked = with_predicates(data, top, self._rows, self._values(top.index))
            modes = tuple(dict.fromkeys((*data.modes, *stacked.modes)))
            data = stacked._sharing_facts(modes=modes)
        name = next(key for key, each in data.declared.items() if each.rows is data.labels.rows)
        labels, labelled = data.declared[name], self._roles != UNLABELLED
        places, roles = self._label_places()[labelled], self._roles[labelled]
        codes = [SPLITS.index(each) for each in ("train", "test", "validation")]
        splits = np.select([roles == TRAINING, roles == TEST, roles == VALIDATION], codes).astype(
            np.int8
        )
        split = replace(
            labels, rows=labels.rows[places], values=labels.values[places], splits=splits
        )
        return data._sharing_facts(declared={**data.declared, name: split})

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack run --json` prints."""
        return {
            "run": self.id,
            "dataset": self.dataset,
            "target": self.target,
            "positive": self.positive,
            "split": self.split,
            "learner": self.learner,
            "templates": self.model.templates_,
            "votes": dict(self.votes),
            "threshold": self.threshold,
            "seconds": self.seconds,
            "levels": [dict(each) for each in self._levels],
            "candidates": [dict(each) for each in self._candidates],
            **({"sizes": [dict(each) for each in self._sizes]} if self._sizes else {}),
            **({"periods": self.periods.to_dict("records")} if len(self.periods) else {}),
        }

    def __repr__(self) -> str:
        measure = "accuracy" if "accuracy" in self._levels[0] else "rmse"
        scores = " -> ".join(f"{each[measure]:.3f}" for each in self._levels)
        return f"<Run {self.id}: {self.target} of {self.dataset}, {measure} {scores}>"

    def _repr_html_(self) -> str:
        scores = scores_html(self.scores, self.candidates)
        return fragment(render("runs/run.html", found=self, scores=scores))

    def _level(self, index: int | None) -> Level:
        return level_of(self.model.levels(), index)

    def _table(self, levels: list[dict[str, Any]]) -> pd.DataFrame:
        table = pd.DataFrame(levels, columns=list(self._levels[0]))
        return table.astype(dict.fromkeys(table.columns[2:], np.float64))

    def _label_places(self) -> NDArray[np.int64]:
        """Each row's place among the labels, or -1. One that is in both splits is a test."""
        labels = self.data.labels
        order = np.argsort(labels.splits != SPLITS.index("test"), kind="stable")
        return np.append(order, -1)[find_rows(self._rows, labels.rows[order])]
