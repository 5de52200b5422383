"""The check that keeps examples' ids out of files, where a model's own rules name some."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from graphstack.data import Dataset
from graphstack.data.text import is_number
from graphstack.errors import InputError, listing
from graphstack.logic.rules import constants_in, splits

_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|(?<=[(,])\s*(\w+)\s*(?=[,)])""")


def refuse_named_examples(estimators: Iterable[Any], data: Dataset) -> None:
    """A rule cannot do without its constants, so only the user can let them out."""
    named = sorted({each for estimator in estimators for each in _named(estimator, data)})
    if named:
        raise InputError(
            f"The model's rules or advice name {listing(named, 3)}, and a file that is passed on "
            "holds no example's id. Learn it without the predicate or advice that names them, or "
            "allow ids with --with-ids (with_ids=True)."
        )


def _named(estimator: Any, data: Dataset) -> Iterator[str]:
    ensemble = estimator.ensemble_
    own = set(ensemble.target.types)
    domains = [data.domains[name] for name in own if name in data.entities]

    def is_id(text: str) -> bool:
        """A number that is spelled like an id is most likely just a number."""
        return not is_number(text) and any(each.code(text) >= 0 for each in domains)

    every = [ensemble, *(each.ensemble for each in estimator.fallbacks_)]
    types = {each.key: each.types for one in every for each in one.predicates}
    trees = (tree for one in every for output in one.trees for tree in output)
    tests = (split.test for tree in trees for split in splits(tree))
    for name, text in (each for test in tests for each in constants_in(test, types)):
        if (name in own and name in data.entities) or (
            is_id(text) and _mostly(map(is_id, _values(data, name)))
        ):
            yield text
    advice = getattr(estimator, "advice", None) or ()
    for rule in [advice] if isinstance(advice, str) else advice:
        yield from filter(is_id, map("".join, _WORD.findall(str(rule))))


def _values(data: Dataset, type_name: str) -> Iterable[str]:
    return data.domains[type_name].values if type_name in data.domains else ()


def _mostly(truths: Iterable[bool]) -> bool:
    return sum(1 if each else -1 for each in truths) > 0
