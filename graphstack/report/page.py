"""One self-contained HTML page about a run or an experiment."""

import logging
import re
from dataclasses import dataclass, replace
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

from graphstack.errors import InputError
from graphstack.experiments.diagnose import diagnose
from graphstack.explanations.anonymous import Numbering
from graphstack.explanations.explain import subgraph_of
from graphstack.explanations.rules import rules
from graphstack.files import SEAL, FileKind, beginning, check_file, sealed, write_file
from graphstack.markup.html import render
from graphstack.markup.tables import table_of
from graphstack.markup.text import shown
from graphstack.report.findings import Findings
from graphstack.report.headline import Headline
from graphstack.report.model_plots import quantity_plots, size_plots
from graphstack.report.plots import learning_plots
from graphstack.runs.links import LinkRun
from graphstack.runs.run import TRAINING, Run
from graphstack.runs.scores import scores_html
from graphstack.templates.fitness import can_vote
from graphstack.translate.meanings import voting_noun
from graphstack.translate.named import refuse_named_examples
from graphstack.translate.names import counted
from graphstack.translate.subject import Subject

_log = logging.getLogger("graphstack")

# The diagnosis learns its own unstacked models; at the run's size they would cost a second run.
DIAGNOSIS_TREES = 10
_SETTING_NAMES = {"iterations": "Iterations (K)", "folds": "Folds (J)"}
_HEADING = '<main class="gs">\n<div class="soft">graphstack report</div>'
_REPORT = FileKind("a report", lambda file: _HEADING in beginning(file).replace("\r", ""))


@dataclass(frozen=True, repr=False)
class Report:
    """`html` needs no other file and no network. `name` suits a file."""

    name: str
    html: str
    _figures: dict[str, Any]

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write the page. A file that is not an earlier report is replaced only with `force`."""
        return write_file(path, self.html, _REPORT, force=force)

    def to_dict(self) -> dict[str, Any]:
        """The figures on the page, as `graphstack report --json` prints them."""
        return dict(self._figures)

    def __repr__(self) -> str:
        return f"<Report {self.name}: {len(self.html) / 1000:,.0f} kB of HTML>"

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 48em; border: 1px solid #dde1e6"
        return (
            f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'
        )


def check_out(out: str | PathLike[str] | None, *, force: bool = False) -> None:
    """Refuse a file that could not be written, before any work."""
    if out is not None:
        check_file(out, _REPORT, force=force)


def report(
    source: Any,
    *,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    with_ids: bool = False,
) -> Report:
    check_out(out, force=force)
    if isinstance(source, Run):
        page = _of_run(source, with_ids)
    elif isinstance(source, LinkRun):
        page = _of_links(source)
    elif getattr(source, "is_policy", False):
        page = _of_policy(source)
    elif hasattr(source, "conclusion"):
        page = _of_experiment(source)
    else:
        raise InputError(
            f"A report is of a run or an experiment, not of a {type(source).__name__}. "
            "Make one with graph.run or graphstack.experiment."
        )
    if out is not None:
        page.save(out, force=force)
    return page


def _of_run(run: Run, with_ids: bool) -> Report:
    findings, subject = Findings(run), Subject.of(run)
    if not with_ids:
        refuse_named_examples((each.estimator for each in subject.levels), run.data)
    diagnosis, why_not = _diagnosis(run)
    confusion, changes, strongest = findings.confusion(), findings.changes(), rules(run)
    explanations = findings.telling_explanations()
    if not with_ids:
        numbering = Numbering(run.data)
        explanations = {
            title: replace(numbered, _subgraph=subgraph_of(numbered, run.data))
            for title, each in explanations.items()
            for numbered in [numbering.explanation(each)]
        }
    headline = Headline(run)
    html = render(
        "report/page.html",
        title=f"Predicting {shown(run.target)} in {shown(run.dataset)}",
        run=run,
        scores=scores_html(run.scores, run.candidates),
        lead=headline.sentences(),
        tiles=headline.tiles(),
        positive=len(subject.classes) == 2 and subject.class_name(subject.positive),
        plots=findings.plots(),
        confusion=confusion,
        periods=table_of(run.periods),
        changes=table_of(changes),
        voters=[
            each.describe(voting_noun(run.data.target)) for each in subject.levels[-1].templates
        ],
        diagnosis=diagnosis,
        diagnosis_trees=_diagnosis_trees(run),
        why_not=why_not,
        with_ids=with_ids,
        rules=strongest,
        sizes=table_of(run.sizes),
        size_plots=size_plots(run),
        quantity_plots=quantity_plots(run),
        explanations=explanations,
        settings=_settings(run),
    )
    figures = {
        **run.to_dict(),
        "measure": headline.measure,
        "baseline": headline.baseline,
        "confusion": confusion and confusion._asdict(),
        "changes": changes.to_dict("records"),
        "diagnosis": diagnosis and diagnosis.to_dict(),
        "rules": strongest.to_dict()["rules"],
        "explained": [{"title": title, "ids": each.ids} for title, each in explanations.items()],
    }
    return Report(_file_name(run.id), _sealed(html), figures)


def _of_links(run: LinkRun) -> Report:
    scores, strongest = run.scores.iloc[0], rules(run)
    html = render(
        "report/links.html",
        title=f"Suggesting links in {shown(run.dataset)}",
        lead=f"A held-out link's end was ranked first {scores['hits_at_1']:.0%} of the time, and "
        f"in the first ten {scores['hits_at_10']:.0%} of the time. The MRR is {scores['mrr']:.3f}, "
        f"against {scores['mrr_by_popularity']:.3f} by popularity alone.",
        scores=run._html(),
        rules=strongest._html(),
    )
    figures = {**run.to_dict(), "rules": strongest.to_dict()["rules"]}
    return Report(_file_name(run.id), _sealed(html), figures)


def _of_policy(policy: Any) -> Report:
    history, strongest = policy.history, policy.rules()
    counts = history["source"].value_counts(sort=False).items()
    sources = " and ".join(f"{counted(count, 'round')} of {name}" for name, count in counts)
    html = render(
        "report/policy.html",
        title=f"A policy for {shown(policy.name)}",
        lead=f"It was learned in {sources}. The figures are from its training.",
        plots=learning_plots(history),
        rules=strongest,
    )
    figures = {"rounds": history.reset_index().to_dict("records"), **strongest.to_dict()}
    return Report("policy", _sealed(html), figures)


def _of_experiment(experiment: Any) -> Report:
    name = _file_name(f"{experiment.dataset}-experiment")
    return Report(name, _sealed(experiment._page()), experiment.to_dict())


def _diagnosis(run: Run) -> tuple[Any, str]:
    """From the run's training labels alone; or why there is none."""
    if Subject.of(run).ranks:
        return None, "A model that only ranks has no probabilities to vote with."
    if run.data.labels.drawn:
        return None, "The negatives are a sample, and only a list of all pairs can vote."
    if not can_vote(run.data):
        return None, "Only entities and pairs of entities can vote, and this target is neither."
    _log.info("Diagnosing, from the training labels")
    training = (run.predictions["role"] == TRAINING).to_numpy()
    labels = run.data.examples()[1][run._label_places()[training]]
    X, trees = run.data._frame(run._rows[training]), _diagnosis_trees(run)
    try:
        return diagnose(run.data, X, labels, trees=trees, folds=3), ""
    except InputError as error:
        return None, str(error)


def _diagnosis_trees(run: Run) -> int:
    return min(
        DIAGNOSIS_TREES,
        int(run.model.estimator.get_params().get("n_estimators") or DIAGNOSIS_TREES),
    )


def _settings(run: Run) -> dict[str, str]:
    plain = run.model.estimator.get_params()
    settings = {
        **run.settings,
        "trees": plain.get("n_estimators"),
        "max_depth": plain.get("max_depth"),
    }
    given = {
        _SETTING_NAMES.get(name, name.replace("_", " ").capitalize()): _setting(value)
        for name, value in settings.items()
        if name != "n_jobs" and value is not None and value is not False and value != []
    }
    used = {"Templates": ", ".join(run.model.templates_)} if run.model.templates_ else {}
    return {"Run": run.id, "Split": run.split, **given, **used, "Seconds": f"{run.seconds:,.1f}"}


def _setting(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_setting, value))
    return "yes" if value is True else shown(value["name"] if isinstance(value, dict) else value)


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_-") or "report"


def _sealed(html: str) -> str:
    return sealed(str(html).replace("</head>", f"<!-- {SEAL} -->\n</head>", 1))
