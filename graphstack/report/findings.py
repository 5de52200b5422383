"""What a run's test examples show: the plots, the confusions, and what stacking changed."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.explanations.explain import explain
from graphstack.explanations.explanation import Explanation
from graphstack.report.plots import class_plots, number_plots
from graphstack.report.style import Plot
from graphstack.runs.scores import level_name
from graphstack.translate.subject import Subject

if TYPE_CHECKING:
    from graphstack.runs.run import Run

MAX_CLASSES = 20


class Confusion(NamedTuple):
    """`counts[i][j]` test examples of class i were predicted to be of class j."""

    classes: list[str]
    counts: list[list[int]]


class Findings:
    def __init__(self, run: "Run") -> None:
        self._subject = Subject(run.model, run)  # with no graph, so that no link to it is made
        tested = (run.predictions["role"] == "test").to_numpy()
        self._rows, self._weights = run._rows[tested], run._weights[tested]
        self.examples = run.data._frame(self._rows)
        self._truth = run.predictions["label"].to_numpy(object)[tested]
        self._outputs = {
            level_name(each["level"], each["uses_labels"]): outputs[tested]
            for each, outputs in zip(run._levels, run._outputs, strict=True)
        }

    def plots(self) -> list[Plot]:
        subject, classes = self._subject, self._subject.classes
        if not classes:
            predicted = {name: each[:, 0] for name, each in self._outputs.items()}
            return number_plots(self._truth.astype(np.float64), predicted)
        judged = [subject.positive] if len(classes) == 2 else list(range(len(classes)))
        truth = np.column_stack([self._truth == classes[place] for place in judged])
        chances = {name: each[:, judged] for name, each in self._outputs.items()}
        plots = class_plots(truth, chances, self._weights)
        return [each for each in plots if not (subject.ranks and each.title == "Calibration")]

    def confusion(self) -> Confusion | None:
        """The last level's. Classes past the commonest, or not in training, are put together."""
        classes = self._subject.classes
        if not classes:
            return None
        places = {label: place for place, label in enumerate(classes)}
        actual = np.array([places.get(each, len(classes)) for each in self._truth])
        predicted = self._subject.model.decide(list(self._outputs.values())[-1])
        sizes = np.bincount(actual, minlength=len(classes))[: len(classes)]
        kept = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES])
        codes = np.full(len(classes) + 1, len(kept))
        codes[kept] = np.arange(len(kept))
        amounts = np.zeros((len(kept) + 1,) * 2)
        np.add.at(amounts, (codes[actual], codes[predicted]), self._weights)
        counts = amounts.round().astype(int)
        names = [self._subject.class_name(place) for place in kept]
        if counts[-1].any() or counts[:, -1].any():
            return Confusion([*names, "other classes"], counts.tolist())
        return Confusion(names, counts[:-1, :-1].tolist())

    def changes(self) -> pd.DataFrame:
        """For each stacked level, the test examples that it gets right and level 0 does not."""
        first, *others = map(self._errors, self._outputs.values())
        words = ("corrected", "spoiled") if self._subject.classes else ("closer", "further")
        rows = [
            (name, int((each < first).sum()), int((each > first).sum()), int((each == first).sum()))
            for name, each in zip(list(self._outputs)[1:], others, strict=True)
        ]
        return pd.DataFrame(rows, columns=["level", *words, "as_before"])

    def telling_explanations(self) -> dict[str, Explanation]:
        """A success, a correction and a failure, each by a fixed rule and under its title."""
        first, last = self._explained_outputs()
        before, after = self._errors(first), self._errors(last)
        classes = self._subject.classes
        if classes:
            decided = self._subject.model.decide(last)
            sureness = last[np.arange(len(last)), decided]
            rarer = last[:, self._subject.positive] if len(classes) == 2 else sureness
            merits = {
                "A confident, correct prediction": np.where(after == 0, rarer, -1),
                "One that stacking corrected": np.where(after < before, sureness, -1),
                "The most confident mistake": np.where(after > 0, sureness, -1),
            }
        else:
            merits = {
                "A prediction with the median error": 1 / (1 + abs(after - np.median(after))),
                "The one that stacking improved most": np.where(after < before, before - after, -1),
                "The largest error": after,
            }
        chosen: dict[int, str] = {}
        for title, merit in merits.items():
            if merit.max() >= 0:
                chosen.setdefault(int(merit.argmax()), title)
        explained = {}
        for place, title in chosen.items():
            found = explain(self._subject, self.examples.iloc[[place]], top=4)
            # A sampled prediction near the threshold may be explained as the other class.
            if not classes or found.prediction == classes[decided[place]]:
                explained[title] = found
        return explained

    def _explained_outputs(self) -> list[NDArray[np.float64]]:
        """Level 0's and the last level's, by the model that `explain` reads."""
        subject, stored = self._subject, list(self._outputs.values())
        if not subject.run.settings["refit"]:
            return [stored[0], stored[-1]]
        outputs = [np.empty_like(stored[0]) for _ in subject.levels[:2]]
        for level, each in zip((0, None), outputs, strict=False):
            for trace in subject.trace(self._rows, subject.data, level):
                each[trace.places] = trace.outputs
        return [outputs[0], outputs[-1]]

    def _errors(self, outputs: NDArray[np.float64]) -> NDArray[Any]:
        classes = self._subject.classes
        if not classes:
            return abs(outputs[:, 0] - self._truth.astype(np.float64))
        predicted = np.array(classes, object)[self._subject.model.decide(outputs)]
        return (predicted != self._truth).astype(float)
