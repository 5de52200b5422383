"""Many settings on the same splits, with a test of which beat the unstacked model."""

import logging
import os
import time
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs

from graphstack.data import Dataset
from graphstack.data.splits import Split, make_splits
from graphstack.errors import GraphstackWarning, InputError, unknown
from graphstack.experiments import checkpoints
from graphstack.experiments.grid import Setting, fitted_to, make_grid
from graphstack.experiments.results import FILES, FOLDER, SETTING, Experiment
from graphstack.experiments.trials import Bench, Outcome, Trial
from graphstack.experiments.workers import as_finished
from graphstack.files import check_folder
from graphstack.formats.checks import say_doubts
from graphstack.formats.source import read
from graphstack.runs.settings import Settings
from graphstack.templates import Voters
from graphstack.templates.fitness import check_fits

log = logging.getLogger("graphstack")

PAPER_RUNS = 5
MAX_REPEATS = 1000


def experiment(
    data: Any,
    *,
    target: str | None = None,
    templates: Any = None,
    trees: int | Sequence[int] | None = None,
    iterations: int | Sequence[int] | None = None,
    folds: int | Sequence[int] | None = None,
    paper: bool = False,
    gibbs: bool = False,
    engine: str = "native",
    exclude: Iterable[str] = (),
    repeats: int | None = None,
    test_size: float | None = None,
    group: str | None = None,
    latest: str | None = None,
    split: str = "auto",
    test_from: str | date | None = None,
    fixed_split: bool = False,
    metric: str | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    scheduler: Any = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    graph: Any = None,
    **parameters: Any,
) -> Experiment:
    """Score every combination of settings on the same splits. Nothing is stored in Neo4j.

    If it is killed, the same call goes on from the parts that had finished.

    Parameters
    ----------
    data : Dataset
        Or anything else that `read` takes.
    templates, trees, iterations, folds : a value or a list, optional
        The values to try; by default what `run` would choose. An entry of `templates` may be
        "auto", or several at once, as "adjacent+depth:2".
    paper : bool
        Stack as the paper does, by default over its grid.
    gibbs : bool
        Add a `RelationalDependencyNetwork` for each entry of `templates` and of `trees`.
    target, engine, exclude, seed, **parameters
        As in `run`.
    test_size, group, latest, split, test_from
        How to hold examples out, as in `run`.
    repeats : int, optional
        How many splits. By default five random ones, one for each group, or the source's own.
        If each example has a time, this is a backtest: they are successive periods.
    fixed_split : bool
        Use the first split for every repeat, so that only the seeds differ.
    metric : str, optional
        The measure to test. By default accuracy, or "auc_pr" for links and "rmse" for numbers.
    n_jobs : int
        Processes on this machine; -1 for all cores.
    scheduler : str or distributed.Client, optional
        A Dask scheduler to work on instead.
    out : path, optional
        A folder for `Experiment.save`.
    force : bool
        Replace files of your own in `out`.
    graph : Graph, optional
        A Neo4j that holds the dataset. Only a `.cypher` template needs it.

    Returns
    -------
    Experiment
        The scores of each setting on each split, and which differences are significant.

    Examples
    --------
    >>> data = gs.read("cora", target="topic=Theory")
    >>> result = gs.experiment(data, iterations=0, trees=[1, 3], repeats=2, n_jobs=1)
    >>> result.summary["trees"].tolist(), len(result.scores)
    ([1, 3], 4)
    """
    if not (isinstance(n_jobs, Integral) and n_jobs):
        raise InputError(f"--jobs must be a count, or -1 for all cores, not {n_jobs!r}.")
    if gibbs and engine != "native":
        raise InputError("--gibbs samples from the native engine's trees. Drop it, or --engine.")
    if out is not None:
        check_folder(out, FILES, FOLDER, force=force)
    options = Settings.of(paper=paper, engine=engine, seed=seed, **parameters)
    grid = make_grid(templates, trees, iterations, folds, paper=paper, gibbs=gibbs)
    whole, is_unseen = read(data, target=target).with_all_pairs(), not isinstance(data, Dataset)
    holding = {"test_size": test_size, "group": group, "latest": latest, "split": split}
    holding["test_from"] = test_from
    splits = _splits(whole, options, repeats, holding, fixed_split)
    data = whole.without(exclude or ())
    if is_unseen:
        say_doubts(data)
    metric = _metric(data, metric, paper)
    grid = fitted_to(grid, data, options.base(data).n_estimators)
    trials = _trials(grid, splits)
    # Cores that no trial takes up learn folds side by side.
    threads = 1 if scheduler is not None else max(1, effective_n_jobs(n_jobs) // len(trials))
    voters = _read_voters(data, grid, graph)
    bench = Bench(
        data, checkpoints.digest(data), replace(options, n_jobs=threads), voters, os.getpid()
    )
    for trial in trials:
        bench.check(trial)

    counts = {"setting": len(grid), "split": len(splits), "part": len(trials)}
    log.info("Scoring %s on %s, in %s", *(f"{n} {w}{'s' * (n != 1)}" for w, n in counts.items()))
    outcomes = _outcomes(bench, trials, n_jobs, scheduler)
    result = Experiment(
        dataset=data.name,
        target=data.target.name,
        variant="paper's" if paper else "default",
        engine=engine,
        metric=metric,
        splits=pd.DataFrame(
            [
                (number, each.name, len(each.train), len(each.test))
                for number, each in enumerate(splits)
            ],
            columns=["split", "name", "train", "test"],
        ),
        scores=_scores(grid, trials, outcomes),
        same_split=all(np.array_equal(each.test, splits[0].test) for each in splits),
    )
    if out is not None:
        result.save(out, force=force)
    checkpoints.forget(map(bench.key, trials))
    return result


def _splits(
    data: Dataset,
    options: Settings,
    repeats: int | None,
    holding: dict[str, Any],
    fixed: bool,
) -> list[Split]:
    if repeats is not None and not (isinstance(repeats, Integral) and 1 <= repeats <= MAX_REPEATS):
        raise InputError(
            f"--repeats must be a whole number from 1 to {MAX_REPEATS:,}, not {repeats!r}."
        )
    splits = make_splits(data, **holding, repeats=repeats, seed=options.seed)
    if fixed or len(splits) == 1:
        return splits[:1] * (repeats or (PAPER_RUNS if fixed or options.paper else 1))
    return splits


def _metric(data: Dataset, wanted: str | None, paper: bool) -> str:
    if data.target.kind == "number":
        known = ["rmse", "mae", "r2"]
    else:
        known = ["accuracy", "precision", "recall", "f1", "auc_roc", "auc_pr"]
        known += ["auc_pr_interpolated"] * paper
    if wanted is None:  # nearly all pairs are negative, which makes every model's accuracy high
        return "auc_pr" if "auc_pr" in known and len(data.target.types) > 1 else known[0]
    spelled = str(wanted).lower().replace("-", "_")
    if spelled not in known:
        raise unknown("metric", str(wanted), known)
    return spelled


def _trials(grid: Sequence[Setting], splits: Sequence[Split]) -> list[Trial]:
    """Stacks with the same trees and folds go together, and the unstacked model with the first."""
    groups: dict[Any, list[Setting]] = {}
    first_folds = next((each.folds for each in grid if each.method == "stacked"), None)
    for each in grid:
        folds = first_folds if each.method == "unstacked" else each.folds
        groups.setdefault(each if each.method == "gibbs" else (each.trees, folds), []).append(each)
    return [
        Trial(number, split, tuple(settings))
        for number, split in enumerate(splits)
        for settings in groups.values()
    ]


def _read_voters(data: Dataset, grid: Sequence[Setting], graph: Any) -> dict[Any, Any]:
    """Run users' own templates once, here, so that workers need no Neo4j."""
    templates = {each for setting in grid for each in setting.templates}
    for template in templates:
        check_fits(template, data)
    own = {each for each in templates if each.needs_graph}
    for template in own:
        Voters(template, data, graph=graph)
    keys = [key for key in data._cache if isinstance(key, tuple) and key[0] == "template"]
    return {key: data._cache[key] for key in keys if key[1] in own}


def _outcomes(bench: Bench, trials: Sequence[Trial], n_jobs: int, scheduler: Any) -> list[Outcome]:
    keys = [bench.key(trial) for trial in trials]
    found = {key: kept for key in keys if (kept := checkpoints.recall(key)) is not None}
    if found:
        log.info("Resuming: %d of %d parts were finished before", len(found), len(keys))
    calls = [partial(bench.run, t) for t, key in zip(trials, keys, strict=True) if key not in found]
    started = time.monotonic()
    with closing(as_finished(calls, n_jobs, scheduler)) as finished:
        for done, (key, outcome) in enumerate(finished, start=1):
            checkpoints.keep(key, outcome)
            found[key] = outcome
            left = timedelta(seconds=round((time.monotonic() - started) * (len(calls) / done - 1)))
            log.info(
                "Finished part %d of %d%s",
                len(found),
                len(keys),
                f"; about {left} left" if left else "",
            )
    given = (note for key in keys for each in found[key] for note in each.get("warnings", ()))
    if notes := list(dict.fromkeys(given)):
        more = f" Other runs gave {len(notes) - 1} more warnings." if notes[1:] else ""
        warnings.warn(notes[0] + more, GraphstackWarning, stacklevel=3)
    return [found[key] for key in keys]


def _scores(
    grid: Sequence[Setting], trials: Sequence[Trial], outcomes: Sequence[Outcome]
) -> pd.DataFrame:
    """In the order of the grid, and within a setting in that of the splits."""
    places, rows = {setting: place for place, setting in enumerate(grid)}, {}
    for trial, outcome in zip(trials, outcomes, strict=True):
        for setting, found in zip(trial.settings, outcome, strict=True):
            named = {**setting._asdict(), "templates": setting.template_names}
            for scores in found["scores"]:
                key = places[setting], scores["uses_labels"], trial.repeat
                rows[key] = {**named, "split": trial.repeat, **scores}
    frame = pd.DataFrame([rows[key] for key in sorted(rows)])
    measures = [name for name in frame.columns if name not in (*SETTING, "split")]
    kinds = {"iterations": "Int64", "folds": "Int64", **dict.fromkeys(measures, float)}
    return frame[[*SETTING, "split", *measures]].astype(kinds)
