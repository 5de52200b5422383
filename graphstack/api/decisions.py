"""The calls of a Graph that take a state from Neo4j, or store an episode there."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from graphstack.graph.browser import browser_link
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import literal, load_query

if TYPE_CHECKING:
    from graphstack.decisions.planning.plans import Plan
    from graphstack.decisions.policies.playing import Episodes


class DecisionCalls:
    """A part of `Graph`."""

    _connection: Connection
    dataset: Callable[..., Any]
    load: Callable[..., Any]

    def plan(
        self, domain: Any, problem: Any = None, *, state: Any = None, **options: Any
    ) -> "Plan":
        """As `graphstack.plan`, where `state` may be the name of a stored dataset."""
        from graphstack.decisions.planning.plans import plan

        state = self.dataset(state) if isinstance(state, str) else state
        return plan(domain, problem, state=state, **options)

    def play(
        self,
        policy: Any,
        problems: Any = None,
        *,
        store: str | None = None,
        replace: bool = False,
        **options: Any,
    ) -> "Episodes":
        """As `graphstack.play`. The first episode is stored as a dataset of the name `store`.

        The result's `link` then opens its first state in Browser.
        """
        from graphstack.decisions.policies.playing import play

        played = play(policy, problems, **options)
        if store is not None:
            name = self.load(played.to_dataset(store), name=store, replace=replace).name
            query = load_query("episodes/step", dataset=literal(name))
            played.link = browser_link(self._connection, query.rstrip())
        return played
