"""What `diagnose` found, as values and as text."""

import json
import shlex
from dataclasses import dataclass, fields
from typing import Any, Literal

import pandas as pd

Verdict = Literal["helps", "no voters", "no room", "no signal"]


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
        for title, table in (("By relation", self.relations), ("By template", self.candidates)):
            if len(table):
                parts.append(f"{title}\n{_table_text(table)}")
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
        from graphstack.report.notebook import diagnosis_html

        return diagnosis_html(self)


def _table_text(table: pd.DataFrame) -> str:
    table = table.dropna(axis="columns", how="all")
    name = table.columns[0]
    width = max(len(name), *map(len, table[name]))
    formats = dict.fromkeys(["with_voters", "same_label", "by_chance", "gain"], "{:z.0%}".format)
    formats |= {"voters": "{:,.1f}".format, "agreement": "{:+z.2f}".format, "z": "{:+z.1f}".format}
    formats[name] = f"{{:<{width}}}".format
    header = [name.ljust(width), *(f" {each.replace('_', ' ')}" for each in table.columns[1:])]
    return str(table.to_string(index=False, header=header, formatters=formats, na_rep="-"))
