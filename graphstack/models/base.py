"""What every fitted model can do: list its rules, explain, become Cypher, be saved."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Self

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from graphstack.explanations.explain import explain
from graphstack.explanations.explanation import Explanation
from graphstack.explanations.rules import rules
from graphstack.model import Model
from graphstack.models.documents import write_document
from graphstack.translate.cypher import Script, to_cypher
from graphstack.translate.named import refuse_named_examples
from graphstack.translate.sql.script import to_sql


class Estimator(Model):
    """The base of every public estimator."""

    @property
    def n_features_in_(self) -> int:
        """The columns of X: the ids, and the world if there are several."""
        check_is_fitted(self)
        data = self.own_data
        return len(data.target.types) + (len(data.worlds) > 1)

    def save(
        self, path: str | PathLike[str], *, with_ids: bool = False, force: bool = False
    ) -> None:
        """Write the model as one JSON file, which `load_model` reads.

        Only `with_ids` may it name examples. A file that is not an earlier model is replaced only
        with `force`.
        """
        check_is_fitted(self)
        if not with_ids:
            refuse_named_examples((each.estimator for each in self.levels()), self.own_data)
        write_document(self._to_pass_on(with_ids).to_document(), path, force=force)

    def _to_pass_on(self, with_ids: bool) -> Self:
        """The model less what it remembers of single examples."""
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def rules(self, **options: Any) -> Any:
        """The strongest rules as a ranked list, or the full trees: see `graphstack.rules`."""

        return rules(self, **options)

    def explain(self, example: Any, **options: Any) -> "Explanation":
        """Why one example, given by its id or ids, gets its score: see `graphstack.explain`."""

        return explain(self, example, **options)

    def to_cypher(
        self,
        *,
        graph: Any = None,
        own_graph: bool = False,
        level: int | None = None,
        with_ids: bool = False,
        single: bool = False,
    ) -> "Script":
        """Plain Cypher that scores every example of the model's dataset inside Neo4j.

        The result is text; its `statements` are to be run in order, and the last gives the scores.
        It uses the names that `graph` gave the dataset, or else the usual ones. With `own_graph`
        it is written against the labels and properties that the dataset was read from.
        `level` chooses a level of a stacked model other than the last. Rules that name an example
        are written only `with_ids`. With `single`, it scores the one example whose id is `$id`.
        Where an example is a thing at a time, every such thing is scored at the parameter `$at`.
        """

        return to_cypher(
            self, graph=graph, own_graph=own_graph, level=level, with_ids=with_ids, single=single
        )

    def to_sql(
        self,
        dialect: str = "duckdb",
        *,
        at: Any = None,
        active: Any = None,
        level: int | None = None,
        tables: Mapping[str, str] | None = None,
        with_ids: bool = False,
    ) -> str:
        """One SELECT that scores every example in your own tables, with the columns of `predict`.

        `dialect` is "duckdb", "sqlite", "postgresql" or "spark". With `at`, a date or "now", every
        entity is scored at that time, or those that were `active` within some time before.
        `tables` gives the database's names of tables, as in {"orders": "sales.orders"}. `level`
        and `with_ids` are as for `to_cypher`.
        """
        options: dict[str, Any] = {"level": level, "tables": tables, "with_ids": with_ids}
        return to_sql(self, dialect, at=at, active=active, **options)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook a fitted model shows its rules, and an unfitted one its settings."""

        try:
            check_is_fitted(self)
        except NotFittedError:
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self.rules()._repr_html_()}
