"""A learned policy, and its file."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict

from graphstack.data.schema import Kind
from graphstack.decisions.policies.background import Background
from graphstack.decisions.policies.environments import Environment
from graphstack.decisions.policies.logs import LoggedWorld
from graphstack.decisions.policies.potential import Potential, probabilities
from graphstack.decisions.policies.reading import Preference, preference, rules_of
from graphstack.decisions.policies.states import Schema
from graphstack.decisions.policies.worlds import DomainWorld, World
from graphstack.decisions.ppddl import domain_from
from graphstack.errors import InputError
from graphstack.logic.rules import Tree
from graphstack.logic.source import Source
from graphstack.models.documents import POLICY, damaged, read_document, validated, write_document
from graphstack.models.rule_documents import Document


class Round(NamedTuple):
    """How the policy did before the round's trees were added."""

    source: Literal["trials", "demonstrations"]
    episodes: int | None = None
    mean_steps: float | None = None
    mean_return: float | None = None
    discounted_return: float | None = None
    agreement: float | None = None


class _Environment(BaseModel):
    name: str
    features: dict[str, Kind]
    actions: list[str]
    first: int
    by_id: bool


class _File(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    estimator: str
    domain: str | None = None
    environment: _Environment | None = None
    log: Schema | None = None
    background: str
    trees: dict[str, tuple[Tree, ...]]
    rounds: tuple[Round, ...]


class Policy:
    """Boosted relational trees that score each legal action. `train` makes one.

    A state is given as its world has it: a Problem, its file or a Dataset; an observation; or, for
    a policy that knows only a log, facts.

    Examples
    --------
    >>> log = pd.DataFrame({"heat": range(40), "action": ["warm"] * 20 + ["cool"] * 20})
    >>> policy = gs.train(demonstrations=log)
    >>> policy.act({"heat": 31})
    ('cool',)
    """

    is_policy = True

    def __init__(self, world: World, potential: Potential, rounds: Sequence[Round] = ()) -> None:
        self._world, self._potential, self._rounds = world, potential, tuple(rounds)

    @property
    def name(self) -> str:
        """The name of its domain or environment."""
        return self._world.name

    @property
    def history(self) -> pd.DataFrame:
        """The learning curve: for each round, how the policy did before it learned from it.

        Trials draw their actions by the policy's probabilities. `agreement` is the mean probability
        of the expert's actions, in the demonstrations that it learns from.
        """
        rounds = pd.RangeIndex(1, len(self._rounds) + 1, name="round")
        return pd.DataFrame(self._rounds, rounds, list(Round._fields)).dropna(axis=1, how="all")

    def act(self, state: Any) -> Any:
        """The action with the highest score, or None at the goal and where none is legal."""
        seen = self._world.state_of(state)
        return self._world.answer(*self._potential.choose([seen], None)) if seen.actions else None

    def probabilities(self, state: Any) -> dict[Any, float]:
        """The chance with which each legal action is drawn in trials."""
        if not (seen := self._world.state_of(state)).actions:
            return {}
        chances = probabilities(*self._potential.scores([seen])).tolist()
        return dict(zip(map(self._world.answer, seen.actions), chances, strict=True))

    def rules(
        self, *, format: str = "list", top: int | None = None, all_rules: bool = False
    ) -> Any:
        """The strongest rules of each action as a "list", or all of them as "prolog"."""
        return rules_of(self._potential, format, top, all_rules)

    def explain(
        self, state: Any, action: Any = None, *, versus: Any = None, top: int = 5
    ) -> Preference:
        """Why this action and not that one. By default they are the best and the next best."""
        seen = self._world.state_of(state)
        names = {str(self._world.answer(each)): each for each in seen.actions}
        action, versus = (names.get(str(each), each) for each in (action, versus))
        return preference(self._potential, seen, action, versus, top)

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write one JSON file, which holds the domain and the background rules too."""
        parts = _File.model_construct(
            estimator=POLICY,
            background=self._potential.background.text,
            trees=self._potential.trees,
            rounds=self._rounds,
            **self._world.document(),
        )
        write_document(parts.model_dump(mode="json", warnings=False), path, force=force)
        return Path(path)

    def __repr__(self) -> str:
        trees = sum(map(len, self._potential.trees.values()))
        return f"<Policy for {self.name}: {trees:,} trees from {len(self._rounds):,} rounds>"


def load_policy(path: str | PathLike[str]) -> Policy:
    """Read a policy that `Policy.save` wrote.

    Parameters
    ----------
    path : path
        The policy's file.

    Returns
    -------
    Policy
        The policy, with its learning curve.

    Examples
    --------
    >>> log = pd.DataFrame({"heat": range(40), "action": ["warm"] * 20 + ["cool"] * 20})
    >>> path = gs.train(demonstrations=log).save("policy.json")
    >>> gs.load_policy(path).act({"heat": 3})
    ('warm',)
    """
    document = read_document(path)
    if document.get("estimator") != POLICY:
        raise InputError(f"{path} holds a model, not a policy. Open it with load_model.")
    read = validated(_File, document)
    world: World
    if read.domain is not None:
        world = DomainWorld(domain_from(Source(f"The domain in {path}", read.domain)))
    elif read.environment is not None:
        world = Environment(**dict(read.environment))
    elif read.log is not None:
        world = LoggedWorld(read.log)
    else:
        raise damaged("it has no domain, environment or log")
    background = Background(Source(f"The background in {path}", read.background), world.schema)
    if read.trees.keys() != world.schema.actions.keys():
        raise damaged("its trees are not those of its actions")
    potential = Potential(background, read.trees)
    for action in read.trees:
        trees = Document.model_construct(ensemble=potential.ensemble(action), classes=None)
        trees.check(classifies=False)
    return Policy(world, potential, read.rounds)
