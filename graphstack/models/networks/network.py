"""A relational dependency network as a scikit-learn classifier."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, NoReturn, Self

import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset
from graphstack.data.rows import find_rows
from graphstack.data.targets import match_name
from graphstack.errors import InputError, unknown
from graphstack.model import Outputs
from graphstack.models.boosting.classifier import RDNBoostClassifier
from graphstack.models.checks import checked_dataset
from graphstack.models.networks.conditionals import Conditional
from graphstack.models.networks.inference import Answer, Chains, Grounding
from graphstack.models.networks.learning import learn_conditionals
from graphstack.models.networks.targets import taught_targets
from graphstack.templates import Template
from graphstack.templates.template import parsed_templates

_COUNTS = {"n_chains": (1, 1000), "burn_in": (0, 10**8), "n_sweeps": (2, 10**8)}


class RelationalDependencyNetwork(ClassifierMixin, BaseEstimator):
    """Labels that depend on each other, inferred together (Neville and Jensen, JMLR 2007).

    Each target gets one boosted model of its label, given the facts and the shares of each class
    among linked examples of every target. To predict, the training labels are held fixed and all
    others are drawn by Gibbs sampling. An example never sees its own label, nor its mirror's.

    Parameters
    ----------
    estimator : an `RDNBoostClassifier`, copied for each target. Its dataset is used.
    templates : which entities of one type depend on each other; by default those within one step
        and within two. Targets of different types, and of pairs, are linked through the schema.
    n_chains, burn_in, n_sweeps : each chain discards `burn_in` sweeps and averages `n_sweeps`.
    graph : find the voters in this Neo4j, as a `.cypher` template must.
    random_state, n_jobs : one seed gives one result, on any number of threads.

    Attributes
    ----------
    targets_ : their names. The first is the one that is meant where `target` is not given.
    classes_ : those of the first target.
    estimators_ : the fitted conditional model of each target, by name.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        templates: Any = None,
        n_chains: int = 4,
        burn_in: int = 100,
        n_sweeps: int = 500,
        graph: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.templates = templates
        self.n_chains = n_chains
        self.burn_in = burn_in
        self.n_sweeps = n_sweeps
        self.graph = graph
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def data(self) -> Dataset:
        return self.estimator.data

    @property
    def estimators_(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {each.origin.target.name: each.estimator for each in self._conditionals}

    @property
    def targets_(self) -> list[str]:
        return list(self.estimators_)

    @property
    def classes_(self) -> NDArray[Any]:
        return self.estimators_[self.targets_[0]].classes_

    @property
    def templates_(self) -> list[str]:
        """The templates that link some examples."""
        return [template.name for template in self._templates]

    @property
    def _templates(self) -> list[Template]:
        check_is_fitted(self)
        every = (d.template for each in self._conditionals for d in each.dependencies)
        return list(dict.fromkeys(filter(None, every)))

    @property
    def _own_data(self) -> Dataset:
        """The facts that it learned from, with its first target."""
        return self._datasets(None)[0]

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the labels in `y` alone.

        For several targets, `y` is a DataFrame with a column for each, in which a label may be
        missing; or X and `y` are both dictionaries, by the targets' names.
        """
        self._check_settings()
        taught = taught_targets(self.estimator, X, y)
        templates = parsed_templates(self.templates)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._adopt(learn_conditionals(self.estimator, taught, templates, seed, self.graph), seed)
        return self

    def predict_proba(
        self, X: Any, *, target: str | None = None, data: Dataset | None = None
    ) -> Outputs:
        """Each example's marginal, a column for each class.

        Training labels of the examples in X are hidden first. `data` is another dataset with the
        same predicates. An example with no known label nearby is scored from its facts alone.
        """
        return self._estimate(X, target, data).marginals

    def predict(
        self, X: Any, *, target: str | None = None, data: Dataset | None = None
    ) -> NDArray[Any]:
        """The class with the greatest marginal, for each example."""
        likeliest = self.predict_proba(X, target=target, data=data).argmax(axis=1)
        return self._conditionals[self._place(target)].estimator.classes_[likeliest]

    def convergence(
        self, X: Any, *, target: str | None = None, data: Dataset | None = None
    ) -> pd.DataFrame:
        """For each example, the split `r_hat` of its marginals and their `standard_error`.

        R-hat is 1 where the chains agree; above 1.1, sample for longer.
        """
        estimate = self._estimate(X, target, data)
        columns = {"r_hat": estimate.r_hat, "standard_error": estimate.standard_error}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def rules(self, *, target: str | None = None, **options: Any) -> Any:
        """The rules of one target's conditional model: see `graphstack.rules`."""
        place, datasets = self._place(target), self._datasets(None)
        nobody = datasets[place].labels.rows[:0]
        grounding = Grounding.of(self._conditionals, datasets, place, nobody, self.graph)
        return grounding.conditional_at(place, grounding.evidence).rules(**options)

    def explain(
        self,
        example: Any,
        *,
        target: str | None = None,
        data: Dataset | None = None,
        world: str | None = None,
        **options: Any,
    ) -> Any:
        """The conditional model's reasons, when every unknown label stands at its marginal.

        Its probability is near the example's marginal, which averages over all those labels.
        """
        from graphstack.explanations.examples import locate

        place, datasets = self._place(target), self._datasets(data)
        if isinstance(example, pd.Series):
            example = example.to_frame().T
        named = example if isinstance(example, pd.DataFrame) else [example]
        rows = locate(datasets[place], named, world)
        grounding = Grounding.of(self._conditionals, datasets, place, rows, self.graph)
        grounding.refuse_if_adrift(place, rows)
        answers, X = self._sample(grounding), datasets[place]._frame(rows)
        lacks = answers[place].lacks[find_rows(rows, grounding.sites[place].rows)]
        if (fallback := self._conditionals[place].fallback) and any(lacks):
            model = copy(fallback.estimator)
            model.data = datasets[place]
            return replace(model.explain(X, **options), lacks=lacks[0])
        model = grounding.conditional_at(place, [each.marginals for each in answers])
        return model.explain(X, **options)

    def to_cypher(self, **options: Any) -> NoReturn:
        """Refused: sampling has no form in Cypher."""
        raise InputError(
            "A dependency network predicts by sampling, which a Cypher query cannot do. "
            "For a model that runs inside Neo4j, use StackedClassifier."
        )

    def save(
        self, path: str | PathLike[str], *, with_ids: bool = False, force: bool = False
    ) -> None:
        """Write the network as one JSON file. Only `with_ids` does it hold ids and their labels."""
        from graphstack.models.networks.model_file import save_network

        check_is_fitted(self)
        save_network(self, path, with_ids=with_ids, force=force)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_conditionals")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _adopt(self, conditionals: Sequence[Conditional], seed: int) -> None:
        self._conditionals, self._seed = tuple(conditionals), seed
        self._last: dict[Any, list[Answer]] = {}

    def _check_settings(self) -> None:
        if not isinstance(self.estimator, RDNBoostClassifier) or self.estimator.engine != "native":
            raise InputError(
                "A dependency network samples classes from the native engine's trees. "
                "Give estimator= an RDNBoostClassifier(data) with that engine."
            )
        for name, (least, most) in _COUNTS.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or not least <= int(value) <= most:
                raise InputError(
                    f"{name} must be a whole number from {least} to {most:,}, not {value!r}."
                )
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(f"n_jobs must be a count, or -1 for all cores, not {self.n_jobs!r}.")

    def _place(self, target: str | None) -> int:
        names = self.targets_
        found = names[0] if target is None else match_name(str(target), names)
        if found is None:
            raise unknown("target", str(target), names)
        return names.index(found)

    def _datasets(self, data: Dataset | None) -> list[Dataset]:
        """The facts to predict from, once with each target."""
        data = self.data if data is None else checked_dataset(data)
        return [each.adopt(data) for each in self._conditionals]

    def _estimate(self, X: Any, target: str | None, data: Dataset | None) -> Answer:
        place, datasets = self._place(target), self._datasets(data)
        rows = datasets[place]._encode(X)
        grounding = Grounding.of(self._conditionals, datasets, place, rows, self.graph)
        grounding.refuse_if_adrift(place, rows)
        places = find_rows(rows, grounding.sites[place].rows)
        return Answer._make(each[places] for each in self._sample(grounding)[place])

    def _sample(self, grounding: Grounding) -> list[Answer]:
        """The last result is kept, since all unknown labels of all targets are drawn at once."""
        self._check_settings()
        chains = Chains(int(self.n_chains), int(self.burn_in), int(self.n_sweeps), self._seed)
        key = grounding.key, chains
        found = self._last.get(key) or grounding.sample(chains, self.n_jobs or 1)
        self._last = {key: found}
        return found
