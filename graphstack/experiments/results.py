"""What an experiment found."""

import io
import json
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphstack.experiments import tables
from graphstack.experiments.significance import ALPHA, Comparison, corrected_t_test, holm
from graphstack.files import write_folder
from graphstack.formats.tables.spreadsheet import csv_text
from graphstack.markup.html import fragment, image_of, render
from graphstack.markup.tables import Table, table_of
from graphstack.markup.text import measure_name, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SETTING = ["method", "trees", "templates", "iterations", "folds", "uses_labels"]
ERRORS = ("rmse", "mae")
# Past this, more splits narrow the corrected interval little, since they overlap.
ENOUGH_SPLITS = 10
FOLDER = "experiment"  # its kind, in a folder's manifest
FILES = [f"experiment{end}" for end in (".md", ".csv", ".tex", ".svg", ".html", "-splits.csv")]


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """Every setting's scores on the same splits.

    Attributes
    ----------
    scores : a row for each setting and split.
    summary : a row for each setting: each measure's mean and its deviation (`_std`); the `gain`
        in `metric` over the unstacked model with as many trees, from `gain_low` to `gain_high`
        with 95% confidence; its `p`; and `p_adjusted` for the number of settings. A gain is
        positive when the setting is better, for errors too.
    splits : each one's name and size.
    """

    dataset: str
    target: str
    variant: str
    engine: str
    metric: str
    splits: pd.DataFrame
    scores: pd.DataFrame
    same_split: bool

    @property
    def measures(self) -> list[str]:
        return [name for name in self.scores.columns if name not in (*SETTING, "split")]

    @cached_property
    def summary(self) -> pd.DataFrame:
        overlap = None if self.same_split else (self.splits["test"] / self.splits["train"]).mean()
        sign, rows, baseline = -1 if self.metric in ERRORS else 1, [], None
        for _, part in self.scores.groupby(SETTING, sort=False, dropna=False):
            row, values = part.iloc[0][SETTING].to_dict(), part[self.metric].to_numpy()
            for name in self.measures:
                row |= {name: part[name].mean(), f"{name}_std": part[name].std()}
            if row["method"] == "unstacked":  # it comes before those that are compared with it
                baseline, compared = values, Comparison()
            else:
                compared = corrected_t_test(sign * (values - baseline), overlap)
            rows.append(row | compared._asdict())
        summary = pd.DataFrame(rows).astype(self.scores.dtypes[SETTING].to_dict())
        return summary.assign(p_adjusted=holm(summary["p"]))

    @property
    def caption(self) -> str:
        """What was measured and how: the engine, the splits, the kind of AUC-PR and the test."""
        count, names = len(self.splits), self.splits["name"].unique()
        splits = f"{count} splits, each {names[0]}"
        if self.same_split:
            splits = f"{count} seeds on {names[0]}"
        elif len(names) > 1:
            splits = f"{count} splits ({'; '.join(names[:10])}{'; ...' * (len(names) > 10)})"
        over = (
            f"Mean ± standard deviation over {splits}." if count > 1 else f"One run on {names[0]}."
        )
        words = [
            f"{self.target} of {self.dataset}; {self.variant} variant, {self.engine} engine.",
            over,
        ]
        if "auc_pr_interpolated" in self.measures:
            words.append("AUC-PR is average precision; the interpolated area is BoostSRL's.")
        elif "auc_pr" in self.measures:
            words.append("AUC-PR is average precision.")
        if self.summary["gain"].notna().any():
            words.append(
                f"Gain is in {self._metric_name}, over the unstacked model with as many trees."
            )
        if self.summary["p"].notna().any():
            words.append(
                "Its 95% interval and p are from a paired t-test corrected for overlapping splits; "
                "p is adjusted by Holm's method."
            )
        return " ".join(words)

    @property
    def conclusion(self) -> str:
        """The greatest gain with its interval, and which differences are significant."""
        compared = self.summary[self.summary["method"] != "unstacked"]
        if compared.empty:
            return "Only the unstacked model was run."
        return " ".join(filter(None, [self._greatest_gain(compared), self._verdict(compared)]))

    def _greatest_gain(self, compared: pd.DataFrame) -> str:
        if compared["gain"].isna().all():
            return ""
        best = compared.loc[compared["gain"].idxmax()]
        interval = tables.comparison(best)["95% interval"]
        return (
            f"The {'greatest ' * (len(compared) > 1)}gain in {self._metric_name} over the "
            f"unstacked model is {best['gain']:+z.3f}"
            f"{f' (95% interval {interval})' if interval else ''}, for: {tables.describe(best)}."
        )

    def _verdict(self, compared: pd.DataFrame) -> str:
        if compared["p"].isna().all():
            return (
                "No difference was tested, since there are too few splits to tell: that takes two "
                f"or more different ones on which {self._metric_name} is defined. For random "
                "ones, give --test-size and --repeats."
            )
        clear = compared[compared["p_adjusted"] < ALPHA]
        if len(clear):
            return (
                f"Settings with significantly better {self._metric_name} than the unstacked "
                f"model: {(clear['gain'] > 0).sum()} of {len(compared)}; with worse: "
                f"{(clear['gain'] < 0).sum()}."
            )
        words = f"No setting differs significantly from the unstacked model in {self._metric_name}"
        if len(self.splits) >= ENOUGH_SPLITS or (compared["p"] == 1).all():
            return f"{words}."
        return (
            f"{words}, but {len(self.splits)} splits are too few to tell that there is no "
            f"difference. {ENOUGH_SPLITS} or more would narrow the interval."
        )

    def table(self) -> pd.DataFrame:
        """The summary as text, as the paper's tables have it."""
        return tables.text_table(self.summary, self.measures)

    def to_markdown(self) -> str:
        return tables.markdown(self.table(), self.caption, self.conclusion)

    def to_latex(self) -> str:
        """A table that needs the packages booktabs and graphicx."""
        return tables.latex(self.table(), self.caption)

    def to_csv(self) -> str:
        """The summary, unrounded."""
        return csv_text(self.summary)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        names = ["dataset", "target", "variant", "engine", "metric", "caption", "conclusion"]
        found = {name: getattr(self, name) for name in names}
        for name in ("splits", "summary", "scores"):
            found[name] = json.loads(
                getattr(self, name).to_json(orient="records", double_precision=15)
            )
        return found

    def plot(self) -> "Figure":
        """Each setting's score on every split, beside its gain and the gain's interval."""
        from graphstack.experiments.plot import plot_experiment

        return plot_experiment(self)

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Write experiment.md, .csv, .tex, .svg and .html, and experiment-splits.csv.

        Files of those names that you wrote or edited are replaced only with `force`.
        """
        picture = io.StringIO()
        self.plot().savefig(picture, format="svg", metadata={"Date": None})
        texts = [self.to_markdown(), self.to_csv(), self.to_latex(), picture.getvalue()]
        texts += [self._page(), csv_text(self.scores)]
        write_folder(folder, dict(zip(FILES, texts, strict=True)), FOLDER, force=force)

    @property
    def _metric_name(self) -> str:
        return measure_name(self.metric)

    def __str__(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        sizes = f"{len(self.summary)} settings on {len(self.splits)} splits"
        return f"<Experiment on {self.dataset}: {sizes}>"

    def _repr_html_(self) -> str:
        both = {"gains": tables.gains_table(self.summary, self.metric), "summary": self._cells()}
        return fragment(render("experiments/results.html", found=self, **both))

    def _page(self) -> str:
        """A page that needs no other file."""
        page = render(
            "experiments/page.html",
            title=f"Stacking {shown(self.target)} in {shown(self.dataset)}",
            experiment=self,
            gains=tables.gains_table(self.summary, self.metric),
            summary=self._cells(),
            image=image_of(self.plot()),
            scores=table_of(self.scores),
        )
        return str(page)

    def _cells(self) -> Table:
        table = self.table().drop(columns=list(tables.COMPARISON), errors="ignore")
        return table_of(table, dict.fromkeys(table.columns, str))
