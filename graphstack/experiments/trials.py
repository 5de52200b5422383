"""The work of an experiment, in parts that any process can do."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import joblib

from graphstack.data import Dataset
from graphstack.data.hidden import WAYS_OUT, refuse_unknown
from graphstack.data.splits import Split
from graphstack.errors import GraphstackWarning
from graphstack.experiments.grid import Setting
from graphstack.experiments.shared_fits import SharingSettings
from graphstack.runs.evaluation import check, evaluate
from graphstack.runs.settings import MAX_SEED, Settings

# For each setting: {"scores": [a row without known labels, and one with], "warnings": [...]}.
Outcome = list[dict[str, Any]]

# A worker keeps its dataset between trials, and with it the learner's caches.
_resident: dict[str, Dataset] = {}


class Trial(NamedTuple):
    """Settings that have models in common, on split number `repeat`."""

    repeat: int
    split: Split
    settings: tuple[Setting, ...]


@dataclass(frozen=True, eq=False)
class Bench:
    """What all trials have in common. `read_voters` are cache entries that only Neo4j can make."""

    data: Dataset
    digest: str
    options: Settings
    read_voters: dict[Any, Any]
    owner: int

    def key(self, trial: Trial) -> str:
        """The same for all trials that must give the same outcome."""
        options = replace(self.options, n_jobs=None).to_json()
        split = [trial.repeat, trial.split.train, trial.split.test, trial.split.groups]
        return joblib.hash([self.digest, repr(options), split, repr(trial.settings)])

    def check(self, trial: Trial) -> None:
        """Refuse now what would fail only after other trials had run."""
        refuse_unknown(self.data, f"and stacking would take them as false. {WAYS_OUT}")
        for setting in trial.settings:
            check(self.data, trial.split, self._options(setting, trial.repeat, {}))

    def run(self, trial: Trial) -> tuple[str, Outcome]:
        data, fits, outcome = self._warm_data(), {}, []  # type: ignore[var-annotated]
        with _quiet():
            for setting in trial.settings:
                options = self._options(setting, trial.repeat, fits)
                outcome.append(_scored(data, trial.split, options))
        return self.key(trial), outcome

    def _options(self, setting: Setting, repeat: int, fits: dict[str, Any]) -> Settings:
        own = {
            "templates": setting.templates or None,
            "iterations": setting.iterations,
            "folds": setting.folds,
            "trees": setting.trees,
            "spread": False,  # an experiment compares stacks
            "gibbs": setting.method == "gibbs",
            "seed": (self.options.seed + repeat) % (MAX_SEED + 1),
        }
        return SharingSettings(**{**vars(self.options), **own}, fits=fits)

    def _warm_data(self) -> Dataset:
        data = self.data
        if os.getpid() != self.owner:
            data = _resident.get(self.digest, data)
            _resident.clear()
            _resident[self.digest] = data
        data._cache.update(self.read_voters)
        return data


def _scored(data: Dataset, split: Split, options: Settings) -> dict[str, Any]:
    """Warnings are handed back, since a worker's own would reach nobody."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", GraphstackWarning)
        rows = levels = evaluate(data, split, options).levels
    if not options.gibbs:
        rows = [next(each for each in reversed(levels) if not each["uses_labels"])]
        if options.use_labels and not options.paper and options.iterations != 0:
            rows.append({**levels[-1], "uses_labels": True})  # whichever level was kept
    return {
        "scores": [{k: v for k, v in row.items() if k != "level"} for row in rows],
        "warnings": [str(each.message) for each in caught if each.category is GraphstackWarning],
    }


@contextmanager
def _quiet() -> Iterator[None]:
    """The progress of each single fit would drown that of the experiment."""

    def matters(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO

    logger = logging.getLogger("graphstack")
    logger.addFilter(matters)
    try:
        yield
    finally:
        logger.removeFilter(matters)
