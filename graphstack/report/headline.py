"""What a report says first: the score that suits the task, beside that of a trivial baseline."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graphstack.data.hidden import in_words, unknown_counts
from graphstack.markup.tables import figure, heading, short_number
from graphstack.runs.metrics import Scores, is_rare, score
from graphstack.runs.run import TEST, TRAINING, Run
from graphstack.translate.names import counted
from graphstack.translate.subject import Subject

_IN_WORDS = {
    "accuracy": "accuracy",
    "auc_roc": "AUC-ROC",
    "auc_pr": "average precision (AUC-PR)",
    "rmse": "the root mean squared error",
}
_UNLABELLED = (
    "These figures take every unlabelled example as a negative. Some false alarms are cases that "
    "nobody has marked yet, so the true precision is higher."
)
_TILES = ("accuracy", "auc_roc", "auc_pr", "rmse", "mae", "r2")


class Tile(NamedTuple):
    name: str
    value: str
    notes: list[str]


class Headline:
    """The baseline knows only the training labels, and predicts the same for every example."""

    def __init__(self, run: Run) -> None:
        self._run, self._subject = run, Subject.of(run)
        self._tested = run.predictions[run.predictions["role"] == TEST]
        self._taught = run.predictions.loc[run.predictions["role"] == TRAINING, "label"].to_numpy()
        classes, truth = self._subject.classes, self._tested["label"].to_numpy()
        taught, self._weights = (run._weights[run._roles == role] for role in (TRAINING, TEST))
        means = [np.average(self._taught == each, weights=taught) for each in classes]
        self._guess = np.array(means or [self._taught.mean()], np.float64)
        guesses = np.tile(self._guess, (len(truth), 1))
        self.baseline: Scores = score(
            truth, guesses, classes or None, run.positive, weights=self._weights
        )
        self.measure = self._suitable(truth)

    def sentences(self) -> str:
        scores, measure = self._run.scores[self.measure], self.measure
        last, trivial = scores.iloc[-1], self.baseline[measure]
        assert trivial is not None
        gain = trivial - last if measure == "rmse" else last - trivial
        pairs = f", which stand for {self._weights.sum():,.0f} pairs" * bool(
            self._weights.max() > 1
        )
        said = [
            f"On {counted(len(self._tested), 'test example')}{pairs}, {_IN_WORDS[measure]} is "
            f"{figure(last)}, against {figure(trivial)} for {self._baseline_words()}.",
            "So the model is no better than that." * bool(gain <= 1e-9),
            self._found() if measure in ("auc_pr", "auc_roc") else "",
            _UNLABELLED * self._subject.ranks,
            self._stacking(scores),
        ]
        return " ".join(filter(None, said))

    def tiles(self) -> list[Tile]:
        scores = self._run.scores
        names = sorted((n for n in _TILES if n in scores), key=lambda name: name != self.measure)
        tiles = [
            Tile(heading(name), figure(scores[name].iloc[-1]), self._notes(name)) for name in names
        ]
        tested = f"and {len(self._tested):,} to test"
        return [*tiles, Tile("Training examples", f"{len(self._taught):,}", [tested])]

    def _notes(self, name: str) -> list[str]:
        scores = self._run.scores[name]
        unstacked = [f"{figure(scores.iloc[0])} unstacked"] * (len(scores) > 1)
        return [f"{figure(self.baseline[name])} baseline", *unstacked]

    def _suitable(self, truth: np.ndarray) -> str:
        """Accuracy flatters where one class is rare, as links are among pairs."""
        run = self._run
        if not self._subject.classes:
            return "rmse"
        if run.positive is None or self.baseline["auc_pr"] is None:
            return "accuracy"
        lopsided = is_rare(self._taught, run.positive) or is_rare(truth, run.positive)
        if lopsided and np.mean(truth == run.positive) > 0.5:
            return "auc_roc"  # the average precision of the common class flatters too
        return (
            "auc_pr"
            if lopsided or self._subject.ranks or len(run.data.target.types) > 1
            else "accuracy"
        )

    def _baseline_words(self) -> str:
        if self.measure == "rmse":
            return f"always predicting the training mean, {short_number(self._guess[0])}"
        if self.measure == "accuracy":
            return f"always predicting {self._subject.class_name(int(self._guess.argmax()))}"
        return "ranking them at random"

    def _found(self) -> str:
        subject = self._subject
        place = subject.positive if self.measure == "auc_pr" else 1 - subject.positive
        actual, flagged = (self._tested[c] == subject.classes[place] for c in ("label", "value"))
        found, false = int((actual & flagged).sum()), round(self._weights[flagged & ~actual].sum())
        about = "about " * bool(self._weights.max() > 1)
        return (
            f"The model finds {found:,} of the {counted(int(actual.sum()), 'case')} of "
            f"{subject.class_name(place)}, and raises {about}{counted(false, 'false alarm')}."
        )

    def _stacking(self, scores: pd.Series) -> str:
        if self._run.settings.get("gibbs"):
            return "The labels were inferred together by Gibbs sampling, with no stacking."
        if counts := unknown_counts(self._run.data):
            return f"Predictions average over unknown facts ({in_words(counts)}), with no stacking."
        if len(scores) == 1:
            return ""
        first, uses_labels = figure(scores.iloc[0]), self._run.scores["uses_labels"]
        if not uses_labels.iloc[-1]:
            return f"Without stacking, the score is {first}."
        return (
            f"The score is {figure(scores[~uses_labels].iloc[-1])} when neighbours may not vote "
            f"with their known labels, and {first} without stacking."
        )
