"""A run from data to scores, with no server. Storing it is a further step."""

import logging
import time
from collections.abc import Iterable
from datetime import date
from inspect import signature
from os import PathLike
from typing import Any, cast

import numpy as np

from graphstack.data import Dataset
from graphstack.data.budget import with_budget
from graphstack.data.hidden import unknown_counts
from graphstack.data.marks import NOTHING_UNLABELLED, with_unmarked
from graphstack.data.questions import is_question
from graphstack.data.rows import find_rows
from graphstack.data.screen import ready, screened
from graphstack.data.splits import Split, make_splits
from graphstack.data.timing import refuse_timed
from graphstack.errors import InputError, listing
from graphstack.explanations.held_out import learned_from
from graphstack.files import check_file
from graphstack.formats.checks import say_doubts
from graphstack.formats.recipes import recipe_names
from graphstack.formats.source import read
from graphstack.graph.run_writing import RunWriter
from graphstack.models.documents import MODEL_FILE
from graphstack.runs.evaluation import check, evaluate
from graphstack.runs.links import LinkJob
from graphstack.runs.run import Run
from graphstack.runs.settings import Settings
from graphstack.runs.stored_run import Finished, finished
from graphstack.templates.template import parsed_templates
from graphstack.templates.write_back import BallotBox
from graphstack.translate.subject import Subject

# The options of `read` that a run does not have itself.
_READING = signature(read).parameters.keys() - {"source", "target", "keep", "force"}

LEAST_MARKED = 4
Names = Iterable[str] | str | None

_log = logging.getLogger("graphstack")


def run(dataset: Any, **options: Any) -> Run:
    """Split, learn, stack and score each level, with no server. `Graph.run` also stores it.

    Parameters
    ----------
    dataset : Dataset, str, path or dict
        Anything that `read` takes.
    **options
        Those of `read`, such as `as_of`, and those below.
    target : str, optional
        What to predict, if not the dataset's own target.
    templates, iterations, folds, use_labels, spread
        As in `StackedClassifier`. With `iterations=0` nothing is stacked. Any option of the trees
        turns `spread` off.
    trees : int, optional
        Rounds of boosting at level 0; with `paper`, at every level.
    paper : bool
        Stack as the paper does.
    exclude, keep : list of str, optional
        Predicates to leave out with all that came from them; and to keep although they came from
        the target or give it away.
    test_size : float, optional
        The share to test on: 0.4, unless the source has its own split.
    train_size : int, optional
        Learn from only so many labels. If the split is the default random one, the rest are tested.
    group, latest : str, optional
        A predicate whose groups are held out whole; a date or number whose latest examples are.
    split : str
        "auto" tests as the model will be used: on later examples or on other groups, if those to
        be predicted are such. Or "random", or the name of one of the source's split columns.
    test_from : str or date, optional
        If each example has a time, when the test begins; by default at the latest fifth. Only
        labels that are complete by then are learned from.
    all_pairs : bool
        List every negative example of a link, where a weighted sample would stand for them.
        Stacking, `gibbs`, Markov logic and the jars imply it.
    refit : bool
        After scoring, learn the model again from all labels.
    gibbs : bool
        Learn a `RelationalDependencyNetwork` in place of a stack.
    jointly : list of str, optional
        More targets for that network to infer together with this one. It implies `gibbs`.
    em : {"soft", "hard"}, optional
        Data with unknown facts gets a `StructuralEMClassifier` in place of a stack.
    max_rules : int, optional
        Learn a `RuleSetClassifier` or `RuleSetRegressor` of at most so many rules, and compare it
        with the full model.
    learner : str
        One of rdn, mln, mln-clauses, rules, foil, nfoil, tree, markov, noisy-or, paths, spread
        and one-class.
        A numeric target gets a regressor. Any parameter of the learner's estimator, such as
        `max_depth`, `engine` or `advice`, is an option too. "paths" learns a `PathRanker`, whose
        `target` is one or more relations, and gives a run with filtered ranks for its scores.
    threshold : float, optional
        The positive class's probability past which it is predicted. By default a half; for a rare
        class, the one with the best F1 on the training folds.
    seed : int
        Seeds the split, the folds and the learner.
    n_jobs : int, optional
        Threads, as in `StackedClassifier`; by default one on each core, or one for a jar.
    out : path, optional
        Save the model there. Only `force` replaces a file that is not a model.
    **options
        Options of `read`, and parameters of the learner's estimator.

    Returns
    -------
    Run

    Examples
    --------
    >>> import networkx as nx
    >>> run = gs.run(nx.karate_club_graph(), target="club", trees=5, iterations=0)
    >>> len(run.predictions)
    34
    """
    if options.get("learner") == "paths":
        ranking = LinkJob(**options)
        return cast(Run, ranking.saved(ranking.carry_out(*ranking.prepare(ranking.read(dataset)))))
    job = Job(**options)
    if job.needs_graph:
        raise InputError(
            "These votes are found by Neo4j, so the run must be stored there. Leave out "
            "--no-store, or call run on gs.connect()."
        )
    return job.saved(job.carry_out(*job.prepare(job.read(dataset))).run)


def run_of(fitted: Subject) -> Finished:
    """A fitted model as a run, tested on the labelled examples that it did not learn from.

    Out-of-fold scores need the model to be learned again, which must give the same one.
    """
    data, taught, started = fitted.data, learned_from(fitted), time.monotonic()
    if taught is None or fitted.run is not None or not fitted.model.can("cypher"):
        raise InputError("Give a boosted or stacked estimator that was fitted in this process.")
    train = find_rows(taught, data.labels.rows)
    test = np.setdiff1d(np.arange(len(data.labels.rows)), train)
    if not len(test) or (train < 0).any():
        raise InputError(
            f"A run needs a test, and the model learned from every label of {data.name} or from "
            "others. Hold some of its examples out of the tuning and the fit."
        )
    if data.timing is not None:
        test = test[data.timing.asked(data.labels.rows[test]) >= data.timing.complete(taught).max()]
        if not len(test):
            raise InputError(
                "A run needs a test, and no labelled example comes after all the labels that the "
                "model learned from were complete. Hold the latest examples out of the fit."
            )
    split = Split(name="the estimator's own split", train=train, test=test, groups=None)
    settings = Settings(
        estimator=fitted.model, paper=getattr(fitted.model, "variant", "") == "paper"
    )
    evaluation = evaluate(data, split, settings, hold_out=True)
    outputs = np.empty((len(test), max(1, len(fitted.classes))))
    for trace in fitted.trace(data.labels.rows[test], data):
        outputs[trace.places] = trace.outputs
    again = np.asarray(evaluation.test[-1].outputs)
    if outputs.shape != again.shape or not np.allclose(outputs, again, atol=1e-6):
        raise InputError(
            "Learning it again gave another model. Fit it to the dataset's own labels, with a "
            "fixed random_state and no sample weights or groups."
        )
    return finished(
        evaluation, split, settings, {"exclude": [], "keep": [], "refit": False}, started
    )


class Job:
    """The options of a run, checked before any data is read."""

    def __init__(
        self,
        *,
        target: str | None = None,
        exclude: Names = None,
        keep: Names = None,
        test_size: float | None = None,
        train_size: int | None = None,
        group: str | None = None,
        latest: str | None = None,
        split: str = "auto",
        test_from: str | date | None = None,
        all_pairs: bool = False,
        refit: bool = False,
        in_neo4j: bool = False,
        out: str | PathLike[str] | None = None,
        force: bool = False,
        **options: Any,
    ) -> None:
        reading = {name: options.pop(name, None) for name in _READING}
        self.reading = {name: value for name, value in reading.items() if value is not None}
        self.templates = parsed_templates(options.get("templates")) or []
        options |= {"templates": self.templates or None, "jointly": _names(options.get("jointly"))}
        options["gibbs"] = bool(options.get("gibbs") or options["jointly"])
        if options.get("n_jobs") is None and options.get("engine", "native") == "native":
            options["n_jobs"] = -1
        self._settings = Settings.of(**options)
        self._settings.check_sampling()
        self.in_neo4j, self._all_pairs = in_neo4j, all_pairs
        self.needs_graph = in_neo4j or any(t.needs_graph or t.pairwise for t in self.templates)
        self._target, self._split, self._out, self._force = target, split, out, force
        self._holding: dict[str, Any] = {"test_size": test_size, "group": group, "latest": latest}
        self._holding |= {} if test_from is None else {"test_from": str(test_from)}
        self._others: dict[str, Any] = {"exclude": _names(exclude), "keep": _names(keep)}
        self._others |= {**self._holding, "refit": refit, "train_size": train_size}
        self._is_unseen = False
        if out is not None:
            check_file(out, MODEL_FILE, force=force)

    def read(self, source: Any) -> Dataset:
        """A recipe keeps its own target, for other runs on the dataset that this one stores."""
        if isinstance(source, Dataset) and not self.reading:
            return source
        self._is_unseen = not isinstance(source, Dataset)
        is_recipe = isinstance(source, str) and source in recipe_names()
        if isinstance(source, Dataset) or (is_recipe and not is_question(self._target)):
            return read(source, **self.reading)
        target, self._target = self._target, None
        keep = self._others["keep"]
        data = read(source, target=target, keep=keep, force=self._force, **self.reading)
        # What this run keeps must not be kept, unasked, by later runs on the stored dataset.
        about = {name: value for name, value in data.about.items() if not (keep and name == "kept")}
        return data._sharing_facts(about=about)

    def prepare(self, data: Dataset) -> tuple[Dataset, Split]:
        """Whatever cannot work is refused here, before learning starts."""
        data = ready(data, self._target, self._others["keep"], remind=not self._is_unseen)
        if self._settings.ranks:
            data = _marked(data, self._others["keep"])
        if self._all_pairs or self._settings.needs_all_pairs or unknown_counts(data):
            data = data.with_all_pairs()
        parts = make_splits(data, **self._holding, split=self._split, seed=self._settings.seed)[0]
        if (count := self._others["train_size"]) is not None:
            rest = parts.name.startswith("a random") and self._holding["test_size"] is None
            parts = with_budget(data, parts, count, self._settings.seed, test_rest=rest)
        data = data.without(self._others["exclude"])
        if self._is_unseen:
            say_doubts(data)
        check(data, parts, self._settings)
        return data, parts

    def carry_out(
        self, data: Dataset, split: Split, graph: Any = None, writer: RunWriter | None = None
    ) -> Finished:
        """With a jar, the paper's votes go through the graph that `writer` writes to."""
        started, graph, settings = (
            time.monotonic(),
            graph if self.needs_graph else None,
            self._settings,
        )
        box = writer and settings.paper and settings.engine != "native" and BallotBox(writer)
        evaluation = evaluate(data, split, settings, box or graph, hold_out=True)
        made = finished(evaluation, split, settings, self._others, started)
        made.run.model.graph = graph
        return made

    def saved(self, made: Run) -> Run:
        if self._out is not None:
            made.model.save(self._out, force=self._force)
            _log.info("Saved the model as %s.", self._out)
        return made


def _marked(data: Dataset, keep: Names) -> Dataset:
    """The data as marked and unlabelled examples, less what gives the marks away."""
    refuse_timed(data, "the one-class learner")
    marked, target = with_unmarked(data), data.target
    if marked.target.kind != "binary":
        choice = (
            f", such as {target.name}=CLASS, from: {listing(target.classes)}"
            if target.classes
            else ""
        )
        raise InputError(
            f"--learner one-class must know which examples are marked. "
            f"Give it a yes-or-no target{choice}."
        )
    if marked.labels.values.all():
        raise InputError(NOTHING_UNLABELLED)
    if marked.labels.values.sum() < LEAST_MARKED:
        raise InputError(
            f"A run needs {LEAST_MARKED} marked examples or more. A no or a 0 is not a mark."
        )
    _log.info("Every example that is not marked as %s counts as unlabelled.", target.name)
    return marked if marked is data else screened(marked, keep)


def _names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())
