"""What every fitted model can do for a reader: list its rules, explain, and become Cypher."""

from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from graphstack.explanations.explanation import Explanation
    from graphstack.translate.cypher import Script


class Readable:
    """A mixin for estimators. It must come before scikit-learn's `BaseEstimator`."""

    def rules(self, **options: Any) -> Any:
        """The strongest rules as a ranked list, or the full trees: see `graphstack.rules`."""
        from graphstack.explanations.rules import rules

        return rules(self, **options)

    def explain(self, example: Any, **options: Any) -> "Explanation":
        """Why one example, given by its id or ids, gets its score: see `graphstack.explain`."""
        from graphstack.explanations.explain import explain

        return explain(self, example, **options)

    def to_cypher(
        self,
        *,
        graph: Any = None,
        own_graph: bool = False,
        level: int | None = None,
        with_ids: bool = False,
    ) -> "Script":
        """Plain Cypher that scores every example of the model's dataset inside Neo4j.

        The result is text; its `statements` are to be run in order, and the last gives the scores.
        It uses the names that `graph` gave the dataset, or else the usual ones. With `own_graph`
        it is written against the labels and properties that the dataset was read from.
        `level` chooses a level of a stacked model other than the last. Rules that name an example
        are written only `with_ids`.
        """
        from graphstack.translate.cypher import to_cypher

        return to_cypher(self, graph=graph, own_graph=own_graph, level=level, with_ids=with_ids)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook a fitted model shows its rules, and an unfitted one its settings."""
        from sklearn.exceptions import NotFittedError

        from graphstack.report.notebook import model_html

        try:
            check_is_fitted(self)
        except NotFittedError:
            return super()._repr_mimebundle_(**options)  # type: ignore[misc]
        return {"text/plain": repr(self), "text/html": model_html(self)}
