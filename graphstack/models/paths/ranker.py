"""Link suggestions from weighted paths, as an estimator."""

import logging
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset
from graphstack.data.dataset import checked_dataset
from graphstack.data.reading import reading_of
from graphstack.errors import InputError, listing, unknown
from graphstack.explanations.rule_list import Rules
from graphstack.formats.source import read_for_model
from graphstack.formats.tables.predictions import check_predictions, save_predictions
from graphstack.model import LinkModel
from graphstack.models.checks import check_count, check_jobs, check_number, seed_of
from graphstack.models.documents import damaged, validated, write_document
from graphstack.models.paths import documents, wording
from graphstack.models.paths.candidates import twins
from graphstack.models.paths.cypher import Writer
from graphstack.models.paths.learning import Teacher
from graphstack.models.paths.links import TRUE, Floats, Links, links_of
from graphstack.models.paths.predictor import COLUMNS, Predictor, walker_of
from graphstack.models.paths.reasons import LinkExplanation, Witness
from graphstack.models.paths.splits import forward_cutoff, with_twins_dated
from graphstack.models.paths.suggestions import suggestions
from graphstack.models.paths.walks import MAX_LENGTH, Scorer
from graphstack.progress import Progress
from graphstack.translate.cypher import Script, to_cypher
from graphstack.translate.names import counted

LATEST_ASKED = 0.25  # of dated links, the share that is learned from the graph before them

_log = logging.getLogger("graphstack")


@dataclass(eq=False, repr=False)
class PathRanker(LinkModel):
    """Suggests missing links by the paths between their ends (Lao and Cohen, 2010).

    Each relation's log-odds are a sparse weighted sum. A path's term is the fourth root of the
    probability that a random walk along it leads from head to tail, times that of the walk back.
    Further terms are the best rule that names one end, and how many links each end has. A link is
    always hidden from its own terms.

    Parameters
    ----------
    data : Dataset
        The links. Categories, such as a genre, count as nodes; numbers are not used.
    relations : str or list of str, optional
        Which to learn. By default the dataset's target if that is a link, or else every relation.
    max_length : int
        Steps in a path, up to 6.
    max_paths : int
        Paths of two or more steps that are tried for each relation.
    constants : bool
        Try rules that name an entity.
    l1_regularization, l2_regularization : float
        The penalties on the weights. The first removes paths.
    by_time : bool
        If links have dates, learn to find the latest from the graph as it was before them.
    random_state : int
        Seeds the samples of links and walks. Scores involve no sampling.
    n_jobs : int, optional
        Relations learned at once.

    Examples
    --------
    >>> import networkx as nx
    >>> ranker = gs.PathRanker(gs.read(nx.karate_club_graph())).fit()
    >>> ranker.suggest(2, top=3).shape
    (3, 7)
    >>> ranker.decision_function([(2, "edge", 33), (16, "edge", 26)]).argmax().item()
    0
    """

    data: Dataset
    _: KW_ONLY
    relations: str | Sequence[str] | None = None
    max_length: int = 5
    max_paths: int = 300
    constants: bool = True
    l1_regularization: float = 0.3
    l2_regularization: float = 5.0
    by_time: bool = True
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self) -> Self:
        """Learn from all the dataset's links. The source's held-out triples are not among them."""
        return self.learn(*self.prepared())

    def prepared(self) -> tuple[Links, list[int]]:
        """The dataset's links and the relations to learn. What cannot work is refused here."""
        check_count("max_length", self.max_length, MAX_LENGTH)
        check_count("max_paths", self.max_paths, 5000)
        check_number("l1_regularization", self.l1_regularization, 0, 1e6)
        check_number("l2_regularization", self.l2_regularization, 0, 1e6, open_below=True)
        check_jobs(self.n_jobs)
        seed_of(self.random_state)
        data = checked_dataset(self.data)
        names = [self.relations] if isinstance(self.relations, str) else list(self.relations or ())
        links = links_of(data, names)
        if not names and data.target_name in links.numbers:
            names = [data.target_name]
        targets = sorted({r for name in names for r in links.named(name)}) or links.linking()
        flags = [r for r in targets if TRUE in links.relations[r].types]
        if flags or not np.isin(links.triples[:, 1], targets).any():
            choices = listing(each.name for each in links.relations if TRUE not in each.types)
            raise InputError(
                f"{data.name} has no such links to learn from. Name a relation with --target "
                f"(relations=), from: {choices}."
            )
        return with_twins_dated(links) if links.dated_by else links, targets

    def learn(self, taught: Links, targets: Sequence[int]) -> Self:
        """Learn these relations from a part of the dataset's links, and predict from that part."""
        known, hiding, seed = walker_of(taught), twins(taught), seed_of(self.random_state)
        relations = taught.triples[:, 1]
        targets = [each for each in targets if each in relations]
        sizes = np.bincount(relations)
        dated = [each for each in targets if self.by_time and each in taught.dated_by]
        cutoff = forward_cutoff(taught.times[np.isin(relations, dated)], LATEST_ASKED)
        before = known if cutoff is None else walker_of(taught.only(taught.times < cutoff))
        settings = self.max_length, self.max_paths, self.constants
        penalties = self.l1_regularization, self.l2_regularization

        def learned(relation: int) -> Scorer:
            asked, seen = relations == relation, known
            if relation in dated and cutoff and (later := asked & (taught.times >= cutoff)).any():
                asked, seen = later, before
            random, triples = np.random.default_rng([seed, relation]), taught.triples[asked]
            teacher = Teacher(taught, seen, known, relation, triples, hiding[relation], random)
            scorer = teacher.learn(
                *settings, *penalties, len(targets), sizes[relation] / sizes[targets].sum()
            )
            progress.advance()
            return scorer

        progress = Progress("Learning paths", len(targets))
        _log.info("Learning the paths of %s", counted(len(targets), "relation"))
        scorers = Parallel(self.n_jobs, require="sharedmem")(map(delayed(learned), targets))
        self.predictor_ = Predictor(taught, dict(zip(targets, scorers, strict=True)))
        self.predictor_.__dict__["walker"], self.reading_ = known, reading_of(taught.data)
        self.predictor_.ready()
        return self

    def see(self, links: Links) -> None:
        """From now on, predict from these links."""
        if links is not self._fitted.links:
            self.predictor_ = Predictor(links, self._fitted.scorers).ready()

    def decision_function(self, triples: Any) -> Floats:
        """The log-odds of each row of a DataFrame of head, relation and tail.

        A link that the data states is scored as if it were missing.
        """
        return self._fitted.scores(self._fitted.encode(triples))

    def predict_proba(self, triples: Any) -> Floats:
        """Two columns. The second is the share of pairs that look like this one and are linked."""
        chances = expit(self.decision_function(triples))
        return np.column_stack([1 - chances, chances])

    def evaluate(self, triples: Any = None) -> pd.Series:
        """Filtered MRR and Hits@1, 3 and 10 of true links that the data does not state.

        By default they are the source's test triples. Both ends are ranked among all nodes of their
        type, less those that make a stated, held-out or given link.
        """
        fitted, held = self._fitted, self._fitted.links.held_out
        tested = fitted.encode(triples) if triples is not None else held.get("test")
        if tested is None or not len(tested) or fitted.are_stated(tested).any():
            raise InputError(
                "Give true links that the data does not state, since the model may have learned "
                "from those that it does. Or let `run` hold some out, with --learner paths."
            )
        ranks = fitted.ranks(tested, np.concatenate([tested, *held.values()]))
        return ranks.drop(columns=["relation", "adjacent"]).mean()

    def suggest(self, ids: Any = None, **options: Any) -> pd.DataFrame:
        """The likeliest new links of some entities. The options are `graphstack.suggest`'s."""
        return suggestions(self._fitted, ids, self.graph, **options)

    def rules(self, format: str = "list", top: int | None = None, all_rules: bool = False) -> Any:
        """The strongest paths and rules of each relation; as "prolog", all with their weights."""
        if format not in ("list", "prolog"):
            raise unknown("format for paths", format, ["list", "prolog"])
        if top is not None:
            check_count("top", top, 10**9)
        elif format == "list" and not all_rules:
            top = max(3, 12 // len(self._fitted.scorers))
        found: Rules = wording.rule_list(self._fitted.links, self._fitted.scorers, top)
        if format == "list":
            return found
        return "".join(f"{each.prolog}  % {each.weight:+.4f}\n" for each in found.rules)

    def explain(self, example: Any, top: int = 5) -> LinkExplanation:
        """Split the score of (head, relation, tail); of one relation, (head, tail) will do."""
        check_count("top", top, 10**9)
        triple = self._fitted.encode([self._triple(example)])[0].tolist()
        return Witness(self._fitted, self.graph).explain(triple, top)

    def table(
        self,
        ids: Any = None,
        *,
        top: int | None = None,
        reasons: bool = False,
        out: Any = None,
        force: bool = False,
    ) -> pd.DataFrame:
        """What `predict` gives: these triples, or the source's test triples, with their scores."""
        fitted = self._fitted
        if out is not None:
            check_predictions(out, COLUMNS, force=force)
        if ids is None and "test" not in fitted.links.held_out:
            raise InputError(
                "Name the links to score, each as HEAD,RELATION,TAIL. To find likely ones, use "
                "`graphstack suggest`."
            )
        if ids is None:
            held = fitted.links.held_out["test"]
            ids = fitted.frame(held[np.isin(held[:, 1], list(fitted.scorers))])
        elif not isinstance(ids, pd.DataFrame):
            ids = pd.DataFrame(
                map(self._triple, [ids] if isinstance(ids, str) else ids), columns=COLUMNS
            )
        triples = fitted.encode(ids)
        chances = expit(fitted.scores(triples))
        table = (
            (ids[COLUMNS] if "head" in ids else ids.set_axis(COLUMNS, axis=1))
            .assign(value=chances > 0.5, probability=chances, level=0)
            .reset_index(drop=True)
        )
        if top is not None:
            check_count("top", top, 10**9)
            table = table.nlargest(top, "probability")
        if reasons:
            witness = Witness(fitted, None)
            table["reason"] = [witness.reason(each) for each in triples[table.index].tolist()]
        table = table.reset_index(drop=True)
        if out is not None:
            save_predictions(table, out, COLUMNS, force=force)
        return table

    def to_cypher(
        self, relation: str | None = None, *, graph: Any = None, own_graph: bool = False
    ) -> Script:
        """A query that lists the suggested tails for the head `$id`; for "^name", the heads.

        It reads the dataset as `graph` stores it or, with `own_graph`, your own nodes.
        """
        return to_cypher(self, graph=graph, own_graph=own_graph, relation=relation)

    def ends_of(self, relation: str) -> tuple[str, str]:
        return self._fitted.links.ends(2 * self._fitted.links.relation(relation))

    def suggesting_query(self, places: Any, relation: str | None) -> tuple[str, str]:
        fitted, is_back = self._fitted, (relation or "").startswith("^")
        found = fitted.learned((relation or "").removeprefix("^") or None)
        names = [fitted.links.relations[each].name for each in found]
        if len(found) > 1:
            raise InputError(
                f"A query is for one relation. Name it with --relation: {listing(names)}."
            )
        return names[0], Writer(fitted, 2 * found[0] + is_back, places).query()

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write one JSON file. Its only ids are the constants of its rules."""
        write_document(self.to_document(), path, force=force)

    def to_document(self) -> dict[str, Any]:
        links, parameters = self._fitted.links, self.get_params()
        del parameters["data"], parameters["n_jobs"]
        parameters["relations"] = [links.relations[each].name for each in self._fitted.scorers]
        if not isinstance(self.random_state, int):
            parameters["random_state"] = None
        return {
            "estimator": "PathRanker",
            "origin": {"dataset": links.data.name},
            "parameters": {k: np.asarray(each).tolist() for k, each in parameters.items()},
            "reading": self.reading_,
            "types": dict(links.relations),
            "learned": [documents.written(links, each) for each in self._fitted.scorers.values()],
        }

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        found = validated(documents.Document, document)
        if not found.learned or not found.parameters.keys() <= {*cls._get_param_names()} - {"data"}:
            raise damaged("it has no relation, or an unknown parameter")
        model = cls(data, **found.parameters)
        links = links_of(data, [each.relation for each in found.learned])
        scorers = [documents.scorer_of(links, each, found.types) for each in found.learned]
        model.predictor_ = Predictor(links, {each.relation: each for each in scorers}).ready()
        model.reading_ = found.reading
        return model

    def on(self, data: Any = None, graph: Any = None, **how: Any) -> Self:
        model = copy(self)
        if data is not None and data is not self.data:
            model = self.from_document(
                self.to_document(), read_for_model(data, self.reading_, **how)
            )
        elif given := [name for name, value in how.items() if value is not None]:
            raise InputError(
                f"{listing(given)} is for reading new data. Name that with --dataset (data=)."
            )
        model.graph = graph or self.graph
        return model

    @property
    def own_data(self) -> Dataset:
        return self.data

    @property
    def _fitted(self) -> Predictor:
        check_is_fitted(self, "predictor_")
        return self.predictor_

    def _triple(self, example: Any) -> list[Any]:
        parts = [p.strip() for p in example.split(",")] if isinstance(example, str) else example
        parts = list(np.asarray(parts, object).ravel())
        if len(parts) == 2 and len(learned := self._fitted.learned()) == 1:
            parts.insert(1, self._fitted.links.relations[learned[0]].name)
        if len(parts) != 3:
            raise InputError(f"Name a link by its head, relation and tail, not as {example!r}.")
        return parts
