"""A run that ranks links: its options, its filtered scores, and its record in the graph."""

import json
import logging
import secrets
import time
from dataclasses import dataclass, fields
from inspect import signature
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from joblib import cpu_count

from graphstack.data import Dataset
from graphstack.errors import InputError, unknown
from graphstack.files import check_file
from graphstack.formats.checks import say_doubts
from graphstack.formats.source import read
from graphstack.graph.run_records import StoredRun
from graphstack.graph.run_writing import RunWriter
from graphstack.markup.html import fragment, render
from graphstack.markup.tables import table_of
from graphstack.models.documents import MODEL_FILE
from graphstack.models.paths.links import Links
from graphstack.models.paths.ranker import PathRanker
from graphstack.models.paths.splits import LinkSplit, split_links
from graphstack.models.paths.wording import of_path
from graphstack.runs.settings import Settings

MEASURES = ["mrr", "hits_at_1", "hits_at_3", "hits_at_10"]
BASELINES = ["mrr_by_popularity", "mrr_by_chance"]
# What the command line passes for options that were not given.
_UNSET = {each.name: each.default for each in fields(Settings)}
_MOST_THREADS = 4  # each holds a relation's training rows

_log = logging.getLogger("graphstack")


@dataclass(frozen=True, eq=False, repr=False)
class LinkRun:
    """What `run` made with `learner="paths"`.

    `model` is a `PathRanker` whose weights come from the training links. It suggests from all the
    dataset's links. `scores` has the filtered test scores, and `relations` the same for each
    relation. `notes` says what was done to keep the test fair.
    """

    id: str
    dataset: str
    target: str
    model: PathRanker
    settings: dict[str, Any]
    seconds: float
    _details: dict[str, Any]

    measure = "mrr"

    @classmethod
    def of(cls, stored: StoredRun, model: PathRanker) -> "LinkRun":
        about = stored.id, stored.dataset, stored.target
        return cls(*about, model, stored.settings, stored.seconds, stored.details)

    @property
    def data(self) -> Dataset:
        return self.model.data

    @property
    def split(self) -> str:
        return str(self._details["split"])

    @property
    def notes(self) -> list[str]:
        return list(self._details["notes"])

    @property
    def scores(self) -> pd.DataFrame:
        return pd.DataFrame([{"level": 0, **self._details["scores"]}])

    @property
    def relations(self) -> pd.DataFrame:
        return pd.DataFrame(self._details["relations"])

    def suggest(self, ids: Any = None, **options: Any) -> pd.DataFrame:
        """As `graphstack.suggest`."""
        return self.model.suggest(ids, **options)

    def level_data(self, level: int | None = None) -> NoReturn:
        raise InputError(f"{self.id} ranks links, and has no examples to export. Leave out --run.")

    def summary(self) -> str:
        taught, tested = self._details["train"], self._details["test"]
        return f"{self.split}, {taught:,} links to train and {tested:,} to test"

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack run --json` prints."""
        about = {"run": self.id, "dataset": self.dataset, "target": self.target}
        found = {
            key: self._details[key] for key in ("split", "train", "test", "relations", "notes")
        }
        return about | {"seconds": self.seconds, "levels": self.scores.to_dict("records")} | found

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.target} of {self.dataset}, mrr {self.scores['mrr'][0]:.3f}>"

    def _html(self) -> str:
        tables = table_of(self.scores.drop(columns="level"), names=0), table_of(self.relations)
        return render("runs/links.html", found=self, scores=tables[0], relations=tables[1])

    def _repr_html_(self) -> str:
        return fragment(self._html())


class LinkJob:
    """The options of such a run, checked before any data is read."""

    def __init__(self, **options: Any) -> None:
        given = {
            name: value
            for name, value in options.items()
            if value is not None and value != _UNSET.get(name)
        }
        own = {"learner", "target", "exclude", "test_size", "test_from", "split", "refit", "seed"}
        reading = signature(read).parameters.keys() - own - {"source", "keep", "force"}
        learning = signature(PathRanker).parameters.keys() - {"data", "relations", "random_state"}
        learning -= {"by_time"}
        for name in sorted(given.keys() - own - reading - learning - {"out", "force"}):
            if given[name] is not False and given[name] not in ([], {}):
                flag = f"--{name.replace('_', '-')}"
                raise InputError(
                    f"{flag} ({name}=) does not apply to --learner paths. Leave it out."
                )
        if (split := given.get("split", "auto")) not in ("auto", "random"):
            raise unknown("split", str(split), ["auto", "random"])
        self.reading = {name: given[name] for name in reading & given.keys() if given[name] != {}}
        self._learning = {"n_jobs": min(cpu_count(), _MOST_THREADS)} | {
            name: given[name] for name in learning & given.keys()
        }
        self._given, self._force = given, given.get("force", False)
        if "out" in given:
            check_file(given["out"], MODEL_FILE, force=self._force)

    def read(self, source: Any) -> Dataset:
        """With no target, since a relation stays among the facts while it is learned."""
        if isinstance(source, Dataset) and not self.reading:
            return source
        data = read(source, force=self._force, **self.reading)
        if not isinstance(source, Dataset):
            say_doubts(data)
        return data

    def prepare(self, data: Dataset) -> tuple[PathRanker, Links, list[int], LinkSplit]:
        """Whatever cannot work is refused here, before learning starts."""
        given, seed = self._given, self._given.get("seed", 0)
        by_time, target = given.get("split") != "random", given.get("target")
        if isinstance(target, str) and f"{target}/2" not in data.tables:
            target = [each.strip() for each in target.split(",")]
        data = data.without(given.get("exclude", ()))
        model = PathRanker(data, relations=target, by_time=by_time, random_state=seed)
        links, targets = model.set_params(**self._learning).prepared()
        test_from = str(given["test_from"]) if "test_from" in given else None
        split = split_links(links, targets, given.get("test_size"), test_from, by_time, seed)
        return model, links, targets, split

    def carry_out(
        self, model: PathRanker, links: Links, targets: list[int], split: LinkSplit
    ) -> LinkRun:
        """The test sees the training links alone. Afterwards the model sees them all."""
        started = time.monotonic()
        model.learn(split.taught, targets)
        _log.info("Ranking both ends of %s test links", f"{len(split.tested):,}")
        known = np.concatenate([links.triples, *links.held_out.values()])
        ranks = model.predictor_.ranks(split.tested, known)
        if self._given.get("refit") and split.taught is not links:
            model.learn(links, targets)
        model.see(links)
        notes = split.notes + [
            f"The path {of_path(links, path)} joins the test links of "
            f"{links.relations[relation].name} and no unlinked pair, so it only states them again. "
            "To score suggestions of something new, --exclude one of its relations."
            for relation, path in model.predictor_.restating(split.tested)
        ]
        rest = ranks["mrr"][~ranks["adjacent"]]
        if len(rest) and rest.mean() < 0.8 * ranks["mrr"].mean():
            notes.append(
                f"The ends of {ranks['adjacent'].mean():.0%} of the test links are joined in "
                "training, the other way round or by another relation, which makes those easy. "
                f"The MRR of the rest is {rest.mean():.3f}."
            )
        each = ranks.groupby("relation")
        table = each[MEASURES].mean().reset_index()
        table.insert(1, "tested", each.size().to_numpy() // 2)
        details = {
            "measure": "mrr",
            "templates": [],
            "split": split.name,
            "train": int(np.isin(split.taught.triples[:, 1], targets).sum()),
            "test": len(split.tested),
            "notes": notes,
            "scores": ranks[MEASURES + BASELINES].mean().to_dict(),
            "relations": table.to_dict("records"),
        }
        names = [links.relations[each].name for each in targets]
        target = ", ".join(names) if len(names) <= 3 else f"{len(names):,} relations"
        settings = {**model.get_params(), **self._given}
        for name in ("data", "out", "force", "relations", "random_state", *self.reading):
            settings.pop(name, None)
        settings = json.loads(json.dumps(settings, default=str))
        name, seconds = f"run-{secrets.token_hex(4)}", round(time.monotonic() - started, 3)
        return LinkRun(name, links.data.name, target, model, settings, seconds, details)

    def saved(self, made: LinkRun) -> LinkRun:
        if "out" in self._given:
            made.model.save(self._given["out"], force=self._force)
            _log.info("Saved the model as %s.", self._given["out"])
        return made


def store_links(writer: RunWriter, run: LinkRun) -> None:
    model, scores = json.dumps(run.model.to_document()), run._details["scores"]
    writer.finish_ranking(run.data, run.target, scores, model, run.settings, run._details)
