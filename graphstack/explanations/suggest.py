"""Likely missing links, from any model that ranks links."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from graphstack.errors import InputError
from graphstack.model import LinkModel
from graphstack.translate.subject import Subject


def suggest(
    model: Any,
    ids: Any = None,
    *,
    relation: str | Sequence[str] | None = None,
    type: str | None = None,
    top: int = 10,
    reasons: bool | None = None,
    data: Any = None,
) -> pd.DataFrame:
    """The likeliest links that some entities lack, with the paths behind each.

    Parameters
    ----------
    model : PathRanker or Run
        A fitted ranker, or a run with `learner="paths"`.
    ids : id or list of ids, optional
        The entities. By default, every one that can be the head of a link.
    relation : str or list of str, optional
        Only links of this relation from the entity or, as "^name", to it. By default, both ways.
    type : str, optional
        The entities' type, if an id is in several.
    top : int
        How many for each entity.
    reasons : bool, optional
        Find the paths. By default that is done if `ids` are given.
    data : Dataset or source, optional
        Other links, read as the model's were.

    Returns
    -------
    DataFrame
        `head`, `relation`, `tail`, `probability` and its log-odds `score`. With reasons, `paths`
        lists the walks that add most, and `link` shows them in Browser if Neo4j holds the data.

    Examples
    --------
    >>> import networkx as nx
    >>> ranker = gs.PathRanker(gs.read(nx.karate_club_graph())).fit()
    >>> gs.suggest(ranker, 16, top=2)["head"].tolist()
    ['16', '16']
    """
    ranker = link_model(Subject.of(model), data)
    return ranker.suggest(ids, relation=relation, type=type, top=top, reasons=reasons)


def link_model(
    subject: Subject, data: Any = None, unused: dict[str, Any] | None = None, **how: Any
) -> LinkModel:
    """The subject's model on `data`. Any of the `unused` options that is set is refused."""
    if not subject.model.can("suggest"):
        raise InputError(
            "This model scores labelled examples, and does not search for links. Learn one that "
            "does with `graphstack run DATASET --learner paths`."
        )
    for name, value in (unused or {}).items():
        if value is not None and value is not False and (name, value) != ("level", 0):
            raise InputError(f"{name} does not apply to a model that ranks links. Leave it out.")
    return subject.model.on(data, subject.graph, **how)
