"""A Gymnasium environment as a world. Each number or category of an observation is one fact."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from graphstack.data.schema import Kind
from graphstack.decisions.domains import Atom
from graphstack.decisions.policies.states import STATE, Schema, State
from graphstack.decisions.policies.worlds import Trial
from graphstack.errors import InputError, needing

MAX_FEATURES, MAX_ACTIONS = 1_000, 1_000
_STEPS_WITHOUT_LIMIT = 1_000


class Environment:
    """`features` has the kind of each part of an observation, and `first` is the first action.

    One that comes from a policy's file can read observations, and has no way to `make` episodes.
    """

    discount = 0.99

    def __init__(
        self,
        name: str,
        features: Mapping[str, Kind],
        actions: Sequence[str],
        first: int = 0,
        by_id: bool = False,
        make: Callable[[], Any] | None = None,
        max_steps: int = _STEPS_WITHOUT_LIMIT,
    ) -> None:
        self.name, self.features, self.first, self.max_steps = name, features, first, max_steps
        self.actions, self.make = tuple((each,) for each in actions), make
        self.by_id = by_id  # else the name may leave out options that it was made with
        self._copies: list[Any] = []
        kinds = {f"{each}_value": kind for each, kind in features.items()}
        predicates = {each: (f"{each}_value",) for each in features}
        self.schema = Schema(predicates, dict.fromkeys(actions, ()), kinds)

    def state_of(self, given: Any, mask: Any = None) -> State:
        try:
            values = [float(each) for each in _flat(given)]
        except (TypeError, ValueError):
            values = []
        if len(values) != len(self.features) or not all(map(math.isfinite, values)):
            raise InputError(
                f"An observation of {self.name} has {len(self.features):,} finite numbers. "
                f"This is not one: {str(given)[:80]}"
            )
        facts = [
            (name, repr(value) if kind == "number" else str(int(value)))
            for (name, kind), value in zip(self.features.items(), values, strict=True)
        ]
        legal = self.actions if mask is None else [self.actions[i] for i in np.flatnonzero(mask)]
        return State(frozenset(facts), tuple(legal))

    def observed(self, values: Mapping[str, str]) -> State:
        """From the text of each feature."""
        for name in (each for each in self.features if each not in values):
            raise InputError(f"it has no value of {name}.")
        return self.state_of([values[name] for name in self.features])

    def answer(self, action: Atom) -> int:
        return self.first + self.actions.index(action)

    def trials(self, count: int, repeats: int, chance: random.Random) -> list[Trial]:
        if self.make is None:
            raise InputError(
                f"Give the environment to act in. The file cannot make this {self.name}."
            )
        self._copies += [self.make() for _ in range(count - len(self._copies))]
        return [_Trial(self, each, chance.getrandbits(31)) for each in self._copies[:count]]

    def document(self) -> dict[str, Any]:
        actions = list(self.schema.actions)
        about = {"name": self.name, "features": self.features, "actions": actions}
        return {"environment": {**about, "first": self.first, "by_id": self.by_id}}


class _Trial:
    group, is_over = 0, False
    solved: bool | None = None

    def __init__(self, world: Environment, env: Any, seed: int) -> None:
        self._world, self._env = world, env
        self._enter(*env.reset(seed=seed))

    def step(self, action: Atom) -> float:
        observation, reward, ended, cut, info = self._env.step(self._world.answer(action))
        self._enter(observation, info)
        self.is_over |= bool(ended or cut)
        if not math.isfinite(reward):
            raise InputError(f"{self._world.name} gave the reward {reward}. It must be finite.")
        return float(reward)

    def _enter(self, observation: Any, info: Mapping[str, Any]) -> None:
        self.state = self._world.state_of(observation, info.get("action_mask"))
        self.is_over = not self.state.actions


def environment_of(
    given: Any, features: Sequence[str] | None = None, actions: Sequence[str] | None = None
) -> Environment:
    """From an id, an environment to copy, or a function that makes one."""
    with needing("gym", "Acting in a Gymnasium environment"):
        import gymnasium as gym

    def make() -> Any:
        if not isinstance(given, str):
            return deepcopy(given) if isinstance(given, gym.Env) else given()
        try:
            return gym.make(given)
        except gym.error.Error as error:
            raise InputError(f"Gymnasium cannot make {given}: {error}") from None

    env = given if isinstance(given, gym.Env) else make()
    if not isinstance(env, gym.Env):
        raise InputError(f"The function made a {type(env).__name__}, not a Gymnasium environment.")
    space: Any = env.action_space
    name = env.spec.id if env.spec else type(env.unwrapped).__name__
    if not isinstance(space, gym.spaces.Discrete) or space.n > MAX_ACTIONS:
        raise InputError(f"{name} has the actions {space}. A policy needs Discrete(n), n <= 1,000.")
    found = dict(_features(env.observation_space, "observation", gym.spaces))
    usual = [f"action_{space.start + number}" for number in range(space.n)]
    names = _names(features, list(found), "features"), _names(actions, usual, "actions")
    limit = (env.spec and env.spec.max_episode_steps) or _STEPS_WITHOUT_LIMIT
    kinds = dict(zip(names[0], found.values(), strict=True))
    return Environment(name, kinds, names[1], int(space.start), isinstance(given, str), make, limit)


def _names(given: Sequence[str] | None, usual: list[str], what: str) -> list[str]:
    names = usual if given is None else list(map(str, given))
    if len(set(names) - {STATE, ""}) != len(usual) or len(names) != len(usual):
        raise InputError(f"{what} must have {len(usual):,} different names, none of them 'state'.")
    if len(names) > MAX_FEATURES:
        raise InputError(f"The observations have more than {MAX_FEATURES:,} parts, the limit.")
    return names


def _features(space: Any, name: str, spaces: Any) -> Iterator[tuple[str, Kind]]:
    if isinstance(space, spaces.Discrete):
        yield name, "category"
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        parts = sorted(space.items()) if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            yield from _features(part, f"{name}_{key}", spaces)
    elif isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        kind: Kind = "number" if isinstance(space, spaces.Box) else "category"
        yield from (
            (f"{name}_{i}", kind) for i in range(min(math.prod(space.shape), MAX_FEATURES + 1))
        )
    else:
        raise InputError(f"Observations of the kind {type(space).__name__} are not supported.")


def _flat(observation: Any) -> list[Any]:
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list):
        return [value for part in observation for value in _flat(part)]
    values: list[Any] = np.ravel(observation).tolist()
    return values
