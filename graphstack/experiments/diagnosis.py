"""What `diagnose` found, as values and as text."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal

import pandas as pd

from graphstack.markup.html import fragment, render
from graphstack.markup.tables import Table, table_of

Verdict = Literal["helps", "no voters", "no room", "no signal"]

_SHARE = "{:z.0%}".format
_FORMATS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(["with_voters", "same_label", "by_chance", "gain"], _SHARE),
    "voters": "{:,.1f}".format,
    "agreement": "{:+z.2f}".format,
    "z": "{:+z.1f}".format,
}


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Whether stacking can help, judged from `examples` training labels.

    Attributes
    ----------
    verdict, reason : "helps", "no voters", "no room" or "no signal", and why, in plain words.
    templates : the ones to use; none unless stacking helps.
    base : the unstacked model's out-of-fold scores. `room` is its squared error as a share of
        that of always saying the base rate.
    gain, gain_without_labels : the share of that error which the best votes remove in a linear
        fit, when training neighbours vote with their labels and when all vote with predictions.
    relations, candidates : a row for each relation that links examples, and for each template
        that was tried.
    """

    dataset: str
    target: str
    examples: int
    verdict: Verdict
    reason: str
    templates: list[str]
    base: dict[str, float | None]
    gain: float
    gain_without_labels: float
    relations: pd.DataFrame
    candidates: pd.DataFrame

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in ("relations", "candidates"):
            found[name] = json.loads(found[name].to_json(orient="records"))
        return found

    def __str__(self) -> str:
        scores = ", ".join(f"{k} {v:.3f}" for k, v in self.base.items() if v is not None)
        parts = [f"{self.dataset}: {self.target}, from {self.examples:,} training labels"]
        parts += [f"{title}\n{table}" for title, table in self._tables().items()]
        parts += [
            f"Unstacked model, out of fold: {scores}",
            f"Verdict: {self.verdict}. {self.reason}",
        ]
        if self.templates:
            flags = (f"--template {shlex.quote(each)}" for each in self.templates)
            parts[-1] += f"\nTemplates to use: {' '.join(flags)}"
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.dataset}: {self.verdict}>"

    def _repr_html_(self) -> str:
        return fragment(self._html())

    def _html(self) -> str:
        return render("experiments/diagnosis.html", found=self, tables=self._tables().values())

    def _tables(self) -> dict[str, Table]:
        frames = {"By relation": self.relations, "By template": self.candidates}
        return {
            title: table_of(frame.dropna(axis="columns", how="all"), _FORMATS)
            for title, frame in frames.items()
            if len(frame)
        }
