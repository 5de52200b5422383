"""What an upper level says of each fold, when it is learned in the nest that lacks that fold."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from graphstack.model import Level, Outputs
from graphstack.models.stacking.nesting import inner_outputs, make_nests, nest_of
from graphstack.models.stacking.soft import Views
from graphstack.templates import Template

log = logging.getLogger("graphstack")

# The last is the level that is asked for, and each of the others is the source of the next.
Drafts = tuple[Level, ...]
Teach = Callable[[Views, Level, Sequence[Template], Sequence[Outputs]], Level]


class OutOfFold:
    """Learns each level of each nest when it is first asked for, and only once.

    `first` is what level 0 says in each view, and `base` stands for it in the nests. Each nest
    finds its own templates by `choose`. Where there is no nest, a level repeats level 0.
    """

    def __init__(
        self,
        views: Views,
        first: Sequence[Outputs],
        base: Any,
        seed: int,
        choose: Callable[[Views, Sequence[Outputs]], Sequence[Template]],
        teach: Teach,
    ) -> None:
        self._views, self._first, self._base, self._seed = views, first, base, seed
        self._choose, self._teach = choose, teach
        self._known: dict[Any, Any] = {}

    def said(self, drafts: Drafts, numbers: Sequence[int] | None = None) -> list[Outputs]:
        """The outputs in each view, or in these."""
        training, numbers = self._views.training, numbers or self._views.numbers
        if drafts:
            nests = sorted({nest_of(number) for number in numbers} & self._nests.keys())
            training.each(lambda nest: self._level(nest, drafts), nests)
        return training.each(lambda number: self._outputs(number, drafts), numbers)

    @cached_property
    def _nests(self) -> dict[int, tuple[Views, Sequence[Outputs]]]:
        log.info("Stacking again without each fold, to predict it")
        views, training = self._views, self._views.training
        nests = make_nests(training, views.fold, self._seed)
        firsts = inner_outputs(training, self._base, list(nests.values()), views.rows)
        return {
            number: (Views(training, fold, views.graph), first)
            for (number, fold), first in zip(nests.items(), firsts, strict=True)
        }

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def _outputs(self, number: int, drafts: Drafts) -> Outputs:
        if not drafts or nest_of(number) not in self._nests:
            return self._first[number]
        level, below = self._level(nest_of(number), drafts), self._outputs(number, drafts[:-1])
        key = "outputs", number, drafts
        return self._once(key, lambda: self._views.outputs(level, below, number))

    def _level(self, nest: int, drafts: Drafts) -> Level:
        views, first = self._nests[nest]
        templates = self._once(("templates", nest), lambda: self._choose(views, first))
        below = self._within(nest, drafts[:-1])
        key = "level", nest, drafts
        return self._once(key, lambda: self._teach(views, drafts[-1], templates, below))

    def _within(self, nest: int, drafts: Drafts) -> Sequence[Outputs]:
        """What a level says in the nest's own views, for the next level to learn from.

        Shallow trees hardly know their examples, so one model serves every view. Deeper ones would
        be trusted too far, so each half of the folds hears a model of the other half.
        """
        views, first = self._nests[nest]
        if not drafts:
            return first
        level, below = self._level(nest, drafts), self._within(nest, drafts[:-1])

        def said() -> list[Outputs]:
            models = [level]
            if level.reads_facts:
                models = [views.refitted(level, views.numbers[half::2]) for half in (0, 1)]
            return [views.outputs(models[n % len(models)], below[n], n) for n in views.numbers]

        return self._once(("within", nest, drafts), said)
