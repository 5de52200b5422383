"""Keeping labels out of the facts: what is set aside when a target is chosen, and why.

What is set aside stays with the dataset, so that `keep` or a model that learned from it can have
it back. Nothing else sees it.
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from graphstack.data.hindsight import refuse_hindsight
from graphstack.data.leaks import find_giveaways
from graphstack.data.origins import Origin, column_named, dependents, origins_of, other_parts
from graphstack.data.split_columns import split_columns, with_split
from graphstack.data.targets import base_name, retarget
from graphstack.errors import listing

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

Names = Iterable[str] | str | None

_ANY_TARGET = ""
_SAYS_SPLIT = "says which split an example is in"

_log = logging.getLogger("graphstack")


def with_target(data: "Dataset", target: str, keep: Names) -> "Dataset":
    """What was set aside for the earlier target is judged afresh."""
    chosen = retarget(data, target)
    bases = {base_name(each, each.target_name) for each in (data, chosen) if each.target_name}
    return screened(restored(chosen, chosen._aside) if len(bases) > 1 else chosen, keep)


def screened(data: "Dataset", keep: Names = None) -> "Dataset":
    """`data` less all that came from its target or gives it away, apart from what is kept."""
    data = keeping(data, keep)
    if data.target_name is None:
        return data
    data = _with_own_split(data)
    refuse_hindsight(restored(data, data._aside))
    origins, kept = origins_of(data), kept_keys(data)
    own = _own_key(data, origins)
    reasons = _from_target(data, origins, own)
    judged = {
        key: origins[key]
        for key in sorted({mode.key for mode in data.modes} - {*reasons, *kept})
        if key in origins and not data.tables[key].example_only
    }
    found = find_giveaways(data, judged, was_fact=own is not None)
    for key, root in _dependents(data, origins, found).items():
        reasons.setdefault(key, f"came from {root}")
    reasons = {k: why for k, why in (reasons | found).items() if k in data.tables and k not in kept}
    _say(reasons)
    return set_aside(data, reasons)


def _with_own_split(data: "Dataset") -> "Dataset":
    """What says which split an example is in is no fact. The first such column splits them."""
    kept = kept_keys(data)
    found = {name: each for name, each in split_columns(data).items() if kept.isdisjoint(each.keys)}
    if found and not data.labels.splits.any():
        data = with_split(data, next(iter(found)))
    keys = [key for each in found.values() for key in each.keys if key in data.tables]
    _say(reasons := dict.fromkeys(keys, _SAYS_SPLIT))
    return set_aside(data, reasons)


def ready(
    data: "Dataset", target: str | None = None, keep: Names = None, *, remind: bool = True
) -> "Dataset":
    """`data` screened for a target, by default its own. `remind` says what was left out earlier."""
    chosen = screened(data, keep) if target is None else with_target(data, target, keep)
    before, now = (each.about.get("left_out", {}) for each in (data, chosen))
    _say({key: now[key] for key in chosen._aside if remind and before.get(key) == now[key]})
    return chosen


def keeping(data: "Dataset", keep: Names) -> "Dataset":
    """`data` with these predicates as facts, whatever they say of its target."""
    names = [keep] if isinstance(keep, str) else list(keep or ())
    if not names:
        return data
    keys = sorted({key for name in names for key in data._keys_named(name)})
    target = _ANY_TARGET if data.target_name is None else base_name(data, data.target_name)
    kept = data.about.get("kept", {})
    kept = {**kept, target: sorted({*kept.get(target, ()), *keys})}
    data = restored(data, keys)
    return data._sharing_facts(about={**data.about, "kept": kept})


def kept_keys(data: "Dataset") -> set[str]:
    kept = data.about.get("kept", {})
    targets = [_ANY_TARGET, base_name(data, data.target_name)] if data.target_name else list(kept)
    return {key for target in targets for key in kept.get(target, ())}


def set_aside(data: "Dataset", reasons: Mapping[str, str]) -> "Dataset":
    keys = [key for key in reasons if key in data.tables]
    if not keys:
        return data
    aside = {key: (data.tables[key], tuple(m for m in data.modes if m.key == key)) for key in keys}
    about = {**data.about, "left_out": {**data.about.get("left_out", {}), **reasons}}
    return replace(data._less(keys), _aside={**data._aside, **aside}, about=about)


def restored(data: "Dataset", keys: Iterable[str]) -> "Dataset":
    """`data` with those of these predicates that were set aside."""
    back = {key: data._aside[key] for key in keys if key in data._aside}
    if not back:
        return data
    tables = {**data.tables, **{key: table for key, (table, _) in back.items()}}
    left_out = {key: why for key, why in data.about["left_out"].items() if key not in back}
    return replace(
        data,
        tables=dict(sorted(tables.items(), key=lambda item: item[1].predicate)),
        modes=tuple(sorted({*data.modes, *(m for _, modes in back.values() for m in modes)})),
        about={**data.about, "left_out": left_out},
        _aside={key: each for key, each in data._aside.items() if key not in back},
    )


def to_store(data: "Dataset") -> "Dataset":
    """With what is set aside among the facts, and still marked, for `from_store`."""
    return restored(data, data._aside)._sharing_facts(about=data.about) if data._aside else data


def from_store(data: "Dataset") -> "Dataset":
    return set_aside(data, data.about.get("left_out", {}))


def left_out_notes(data: "Dataset") -> list[str]:
    return _notes({key: data.about["left_out"][key] for key in data._aside})


def without(data: "Dataset", names: Iterable[str]) -> "Dataset":
    """`data` less these predicates and all that came from them."""
    keys = {key for name in names for key in data._keys_named(name)}
    more = sorted(_dependents(data, origins_of(data), keys).keys() & data.tables.keys())
    if more:
        _log.info("Left out %s too, which came from %s.", listing(more), listing(sorted(keys)))
    return data._less([*keys, *more])


def _say(reasons: Mapping[str, str]) -> None:
    for note in _notes(reasons):
        _log.warning("%s", note)


def _notes(reasons: Mapping[str, str]) -> list[str]:
    notes = []
    for why in dict.fromkeys(reasons.values()):
        keys = sorted(key for key in reasons if reasons[key] == why)
        name = keys[0].rpartition("/")[0]
        one, each = ("it", "it") if len(keys) == 1 else ("one", "each")
        advice = f"If {one} is known when predicting, keep it with --keep {name} (keep= in Python)."
        if why == _SAYS_SPLIT:
            advice = "A run uses the first such split, or the one that --split names."
        notes.append(f"Left out {listing(keys)}: {each} {why}. {advice}")
    return notes


def _dependents(
    data: "Dataset", origins: Mapping[str, Origin], keys: Iterable[str]
) -> dict[str, str]:
    """The columns of rows that are themselves the examples stay when the link they make goes."""
    examples = data.target.types if data.target_name else ()
    others = {
        key: origin
        for key, origin in origins.items()
        if origin.kind not in ("column", "link") or origin.owner not in examples
    }
    return dependents(others, keys)


def _own_key(data: "Dataset", origins: Mapping[str, Origin]) -> str | None:
    """The predicate or column that became the target, with or without a value."""
    name, arity = base_name(data, str(data.target_name)), len(data.target.types)
    keys = (f"{name}/{arity}", f"{name}/{arity + 1}")
    facts = {*data.tables, *data._aside}
    return next((key for key in keys if key in origins and key not in facts), None)


def _from_target(data: "Dataset", origins: Mapping[str, Origin], own: str | None) -> dict[str, str]:
    name = base_name(data, str(data.target_name))
    origin = column_named(name) if own is None else origins[own]
    reasons = dict.fromkeys(other_parts(origins, origin), f"holds more labels of {name}")
    roots = [own] if own else []
    if origin.kind == "link":
        roots += origin.needs  # the link between the ends of its table's rows was made from it
    came = [*roots, *dependents(origins, [*roots, *reasons])]
    return dict.fromkeys(came, f"came from the target, {name}") | reasons
