"""Making other data mean to a model what its training data meant, or saying why it cannot."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Predicate
from graphstack.data.asking import usual_history
from graphstack.data.hidden import refuse_unknown_to
from graphstack.data.outcomes import outcomes_of, with_outcomes
from graphstack.data.reading import (
    AND,
    FEWEST_EMPTY,
    FRACTIONS,
    PERCENT,
    PLAIN,
    UNLIKELY,
    Meaning,
    as_written,
    meaning,
    reading_of,
    respelled,
)
from graphstack.data.rows import unique_rows
from graphstack.data.samples import is_sample, refuse_missing_rows
from graphstack.data.spelling import FLAG_PAIRS, alike, as_flag, digest, folded, items, words
from graphstack.data.text import as_text, is_number
from graphstack.data.times import as_years, from_years
from graphstack.errors import InputError, listing
from graphstack.explanations.examples import with_target
from graphstack.logic.moded import unmoded_in
from graphstack.logic.rules import (
    Aggregate,
    Ensemble,
    Leaf,
    Literal,
    OneOf,
    Seen,
    Tree,
    constants_in,
    literals,
    mapped,
    quantities,
    splits,
)

MAX_REMEMBERED = 2000
_SPLITTERS = {"list": items, "words": words, "text": words}

_log = logging.getLogger("graphstack")


def remembering(ensemble: Ensemble, data: Dataset) -> Ensemble:
    """The ensemble with what `matched` needs to know of the data that it was learned from."""
    _refuse_unmoded(ensemble, data)
    seen = {}
    for name, constants in _constants(ensemble, data).items():
        domain, counts = data.domains[name], _counts(ensemble, data, name)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        tested = set(map(digest, constants))
        spellings = [domain.values[code] for code in order if domain.digests[code] in tested]
        rare = (counts[order[:MAX_REMEMBERED]] == 1).sum() + counts[order[MAX_REMEMBERED:]].sum()
        seen[name] = Seen(
            spellings=tuple(dict.fromkeys([*spellings, *constants])),
            digests=tuple(sorted({domain.digests[code] for code in order[:MAX_REMEMBERED]})),
            novelty=float(rare / max(counts.sum(), 1)),
        )
    reading, tested = reading_of(data), {each.key for each in ensemble.predicates}
    meanings = reading.get("predicates", {})
    needed = {key: each for key, each in meanings.items() if key in tested or "ids" in each}
    reading = {name: each for name, each in reading.items() if name != "spellings"}
    if reading and data.timing is not None:
        types = {name for each in ensemble.predicates for name in each.types}
        reading["history"] = usual_history(data, types, _reach(ensemble))
    return replace(
        ensemble, seen=seen, reading={**reading, "predicates": needed} if reading else {}
    )


def _refuse_unmoded(ensemble: Ensemble, data: Dataset) -> None:
    """On a sample, only the steps that its modes allow find all their rows."""
    for tree in chain.from_iterable(ensemble.trees) if is_sample(data) else ():
        for literal in unmoded_in(tree, data.modes, len(ensemble.target.types)):
            refuse_missing_rows(data, f"the model's step along {literal.key}")


def _reach(ensemble: Ensemble) -> float:
    """How far back the rules look, in seconds."""
    tests = [g for trees in ensemble.trees for t in trees for s in splits(t) for g in s.test]
    amounts = (each.amount for each in tests if isinstance(each, Aggregate))
    windows = (q.window for each in amounts for q in quantities(each) if q.window)
    return max((each.seconds or np.inf for each in windows), default=0.0)


def matched(ensemble: Ensemble, data: Dataset, votes: Collection[str] = ()) -> Dataset:
    """`data` with the arguments, kinds and spellings that the model's tests expect.

    It is `data` itself where they already agree. Entities keep their codes. `votes` names the
    predicates that a stack adds later.
    """
    key = ("matched", id(ensemble), *sorted(votes))
    if key in data._own_cache:
        return data._own_cache[key][1]
    facts = tuple(each for each in ensemble.predicates if each.name not in votes)
    found = _matched(replace(ensemble, predicates=facts), data)
    if found is not data:
        data._own_cache[key] = ensemble, found  # holding the ensemble keeps its id its own
    return found


def _matched(ensemble: Ensemble, data: Dataset) -> Dataset:
    data = _with_history(ensemble, data)
    _refuse(data, _absences(ensemble, data))
    _refuse_unmoded(ensemble, data)
    given, tested = data, {each.key for each in ensemble.predicates}
    refuse_unknown_to(data, ensemble.reading, tested)
    # Votes may pass along links that no tree tests.
    others = sorted(ensemble.reading.get("predicates", {}).keys() & data.tables.keys() - tested)
    arranged = [*ensemble.predicates, *(data.tables[key].predicate for key in others)]
    for wanted in arranged:
        data = _arranged(ensemble, wanted, data)
    _refuse(data, _disagreements(ensemble, data))
    for wanted in ensemble.predicates:
        data = _with_numbers(ensemble, wanted, data)
        data = data if data.timing else _with_times(ensemble, wanted, data)
    for name, constants in _constants(ensemble, data).items():
        data = _with_spellings(ensemble, name, constants, data)
    if data is given or not ensemble.reading:
        return data
    # Those predicates now mean what the model's do, and must not be changed a second time.
    theirs, ours = reading_of(data), ensemble.reading.get("predicates", {})
    changed = {each.key: ours[each.key] for each in arranged if each.key in ours}
    reading = {**theirs, "predicates": {**theirs.get("predicates", {}), **changed}}
    return data._sharing_facts(about={**data.about, "reading": reading})


def _with_history(ensemble: Ensemble, data: Dataset) -> Dataset:
    """With its labels as rows of the past, if the model tests those."""
    missing = [each for each in ensemble.predicates if each.key not in data.tables]
    if not missing or data.timing is None or ensemble.target.types != (data.timing.examples,):
        return data
    labelled = with_target(data, ensemble.target.name, ensemble.target)
    if not any(outcomes_of(labelled).type in each.types for each in missing):
        return data
    if not len(labelled.labels.rows):
        raise InputError(
            f"The model uses earlier labels of {ensemble.target.name}, and {data.name} has none. "
            "Give it the labels so far, or use --level 0 (level=0), which needs none."
        )
    return with_outcomes(labelled)


def spelled_as(ensemble: Ensemble, data: Dataset) -> Ensemble:
    """The ensemble with its constants as `data` writes them, where that has one way for each.

    Then the facts need no change, and the model's Cypher fits their copy in Neo4j.
    """
    changes: dict[str, dict[str, str]] = {}
    for name, constants in _constants(ensemble, data).items():
        values = data.domains[name].values.tolist()
        found = alike(values, _spellings(ensemble, name, constants, data), _knows(ensemble, name))
        sources = defaultdict(list)
        for text, constant in found.items():
            sources[constant].append(text)
        changes[name] = {constant: each[0] for constant, each in sources.items() if len(each) == 1}
    types = {each.key: each.types for each in ensemble.predicates}

    of: dict[Any, str] = {}  # the type that each variable had when a literal last named it

    def goal(old: Any) -> Any:
        if isinstance(old, OneOf):
            return old._replace(
                values=tuple(changes.get(of[old.variable], {}).get(v, v) for v in old.values)
            )
        if not isinstance(old, Literal):
            return old
        pairs = list(zip(old.args, types[old.key], strict=True))
        of.update(pairs)
        return old._replace(
            args=tuple(changes.get(t, {}).get(a, a) if isinstance(a, str) else a for a, t in pairs)
        )

    def tree(old: Tree) -> Tree:
        if isinstance(old, Leaf):
            return old
        return replace(
            old, test=tuple(mapped(g, goal) for g in old.test), yes=tree(old.yes), no=tree(old.no)
        )

    seen = dict(ensemble.seen)
    for name in seen.keys() & changes.keys():
        spellings = tuple(changes[name].get(each, each) for each in seen[name].spellings)
        digests = tuple(sorted({*seen[name].digests, *map(digest, spellings)}))
        seen[name] = Seen(spellings, digests, seen[name].novelty)
    trees = tuple(tuple(map(tree, output)) for output in ensemble.trees)
    return replace(ensemble, trees=trees, seen=seen)


def _refuse(data: Dataset, faults: Iterable[str]) -> None:
    if found := list(dict.fromkeys(faults)):
        raise InputError(
            f"The dataset {data.name} does not fit the model: {'; '.join(found)}. It needs the "
            "same predicates and types as the training data. A path or tables, given to predict, "
            "are read as that was."
        )


def _absences(ensemble: Ensemble, data: Dataset) -> Iterator[str]:
    for name in ensemble.target.types:
        if name not in data.entities:
            yield f"it has no entities of type {name}"
    missing = [each for each in ensemble.predicates if each.key not in data.tables]
    if missing:
        yield f"it lacks {listing(_named(ensemble, each) for each in missing)}"
    if any(meaning(ensemble.reading, each).role == "age" for each in missing):
        yield "the model tests days before a cutoff, so give this data's own, with --as-of (as_of=)"


def _named(ensemble: Ensemble, predicate: Predicate) -> str:
    place = meaning(ensemble.reading, predicate).place
    return f"{predicate.key} (from {place})" if place else predicate.key


def _meanings(ensemble: Ensemble, wanted: Predicate, data: Dataset) -> tuple[Meaning, Meaning]:
    return meaning(ensemble.reading, wanted), meaning(reading_of(data), wanted)


def _are_reordered(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    return list(ours) != list(theirs) and sorted(ours) == sorted(set(theirs))


def _arranged(ensemble: Ensemble, wanted: Predicate, data: Dataset) -> Dataset:
    """A link whose columns came in another order, or that the model takes in both directions."""
    table = data.tables[wanted.key]
    ours, theirs = _meanings(ensemble, wanted, data)
    rows, types = table.rows, table.predicate.types
    for first, second in ((ours.ids, theirs.ids), (wanted.types, types)):
        if _are_reordered(first, second):
            order = [*map(list(second).index, first), *range(len(first), len(types))]
            rows = rows[:, [0, *(place + 1 for place in order)]]
            types = tuple(types[place] for place in order)
            break
    if ours.symmetric and not theirs.symmetric and types[1:2] == types[:1]:
        rows = np.concatenate([rows, rows[:, [0, 2, 1, *range(3, rows.shape[1])]]])
    if rows is table.rows:
        return data
    rows = unique_rows(rows)
    if types == table.predicate.types and np.array_equal(rows, table.rows):
        return data
    table = replace(table, predicate=Predicate(wanted.name, types), rows=rows)
    return replace(data, tables={**data.tables, wanted.key: table})


def _disagreements(ensemble: Ensemble, data: Dataset) -> Iterator[str]:
    target = Predicate(ensemble.target.name, ensemble.target.types)
    ours, theirs = _meanings(ensemble, target, data)
    if _are_reordered(ours.ids, theirs.ids):
        yield f"its {target.name} is of ({listing(theirs.ids)}), not ({listing(ours.ids)})"
    for wanted in ensemble.predicates:
        table, name = data.tables[wanted.key], _named(ensemble, wanted)
        ours, theirs = _meanings(ensemble, wanted, data)
        if _is_emptied(ours, theirs):
            yield (
                f"{name} is empty in {theirs.cells[1] - theirs.cells[0]:,} of {theirs.cells[1]:,} "
                f"rows, unlike in training (to score them as they are, say "
                f'--column "{ours.place}=ignore")'
            )
        if not len(table.rows):
            continue
        if _are_other_units(ours.unit, theirs.unit):
            yield f"{name} is written in {theirs.unit}, and in training was in {ours.unit}"
        if table.predicate.types != wanted.types:
            found = listing(table.predicate.types)
            yield f"{name} is about ({found}), not ({listing(wanted.types)})"
            continue
        if theirs.symmetric and ours.place and not ours.symmetric:
            yield f"{name} holds in both directions, and in training it had one"
        roles = {ours.role, theirs.role}
        is_split = theirs.role in _SPLITTERS and ours.role != "list"
        if len(roles) == 2 and "" not in roles and (is_split or roles & {"date", "age"}):
            yield f"{name} was read as {theirs.role}, and in training as {ours.role}"
        elif ours.role == "text" and (lost := _other_words(ensemble, wanted, ours, theirs)):
            yield f"{name} was read with another vocabulary, which differs in {listing(lost, 3)}"
        last = data.domains[wanted.types[-1]] if wanted.types else None
        for text in set(ours.missing) - set(theirs.missing):
            if last and last.kind != "entity" and last.code(text) >= 0:
                yield f"{name} has {text!r}, which in training stood for no value"


def _other_words(
    ensemble: Ensemble, wanted: Predicate, ours: Meaning, theirs: Meaning
) -> list[str]:
    """The words that only one of two vocabularies has, as far as they matter to the model."""
    if theirs.role != "text":
        return []
    differing = set(ours.vocabulary.split()) ^ set(theirs.vocabulary.split())
    tests = [split.test for trees in ensemble.trees for tree in trees for split in splits(tree)]
    found = (each for test in tests for each in literals(test) if each.key == wanted.key)
    named = {each.args[-1] for each in found}
    return sorted(differing & named if all(isinstance(n, str) for n in named) else differing)


def _is_emptied(ours: Meaning, theirs: Meaning) -> bool:
    """Whether a column has been lost on the way, as a few rows with empty cells do not show."""
    if not ours.cells or not theirs.cells:
        return False
    share, (filled, count) = ours.cells[0] / ours.cells[1], theirs.cells
    if not filled:
        return count >= FEWEST_EMPTY and share > 0.5 and (1 - share) ** count < UNLIKELY / 10
    return share > 0.97 and count - filled >= max(4 * FEWEST_EMPTY, count / 2)


def _are_other_units(ours: str, theirs: str) -> bool:
    """84% is 0.84 but not 84, and an amount may lose its currency's sign but not change it."""
    if {*theirs.split(AND)} <= {*ours.split(AND)}:
        return False
    if ours and AND in theirs:
        return True
    units = {ours, theirs}
    return len(units - {"", FRACTIONS, *[PLAIN] * (PERCENT not in units)}) == 2


def _with_numbers(ensemble: Ensemble, wanted: Predicate, data: Dataset) -> Dataset:
    """A few counts of 0 and 1, read on their own, pass for yes and no."""
    table = data.tables[wanted.key]
    for name in wanted.types if len(table.rows) else ():
        domain = data.domains[name]
        if ensemble.kinds.get(name) == "number" and domain.kind != "number":
            texts = as_written(data, wanted, domain).tolist()
            if domain.kind == "entity" or not all(is_number(folded(each)) for each in texts):
                odd = next((each for each in texts if not is_number(folded(each))), texts[0])
                _refuse(data, [f"{_named(ensemble, wanted)} needs numbers for {name}, not {odd!r}"])
            changes = {old: [folded(new)] for old, new in zip(domain.values, texts, strict=True)}
            data = respelled(data, name, "number", changes)
    return data


def _with_times(ensemble: Ensemble, wanted: Predicate, data: Dataset) -> Dataset:
    """The models and datasets of format 1, which have no reading, hold times as years."""
    ours = meaning(ensemble.reading, wanted)
    for name in wanted.types if len(data.tables[wanted.key].rows) else ():
        domain = data.domains[name]
        if domain.is_time and ours.role in ("", "number"):
            numbers = as_years(domain.numbers)
        elif (
            domain.kind == "number"
            and ours.role == "date"
            and not (domain.is_time or reading_of(data))
        ):
            numbers = from_years(domain.numbers)
        else:
            continue
        changes = {
            old: [as_text(new)] for old, new in zip(domain.values, numbers.tolist(), strict=True)
        }
        data = respelled(data, name, "number", changes)
        domains = {**data.domains, name: replace(data.domains[name], is_time=not domain.is_time)}
        data = replace(data, domains=domains)
    return data


def _with_spellings(
    ensemble: Ensemble, name: str, constants: Sequence[str], data: Dataset
) -> Dataset:
    domain, knows = data.domains[name], _knows(ensemble, name)
    spellings = _spellings(ensemble, name, constants, data)
    wanted = next(each for each in ensemble.predicates if name in each.types)
    ours, theirs = _meanings(ensemble, wanted, data)
    if ours.role == theirs.role == "text":
        return data
    used = np.flatnonzero(_counts(ensemble, data, name))
    texts = domain.values if ours.role in ("flag", "") else as_written(data, wanted, domain)
    parts = {old: [new] for old, new in zip(domain.values[used], texts[used], strict=True)}
    may_be_lists = bool(ours.role) or list(spellings) == list(constants)
    if domain.kind != "entity" and theirs.role not in _SPLITTERS and may_be_lists:
        parts = {old: _split(new, ours.role, spellings, knows) for old, (new,) in parts.items()}
    if ours.role == "text":
        known = set(ours.vocabulary.split())
        parts = {old: [text for text in each if text in known] for old, each in parts.items()}
    found = alike([text for each in parts.values() for text in each], spellings, knows)
    seen, count = ensemble.seen.get(name), sum(map(len, parts.values()))
    is_known = found or any(map(knows, _other_ways(parts.values())))
    if seen and count and not is_known and seen.novelty**count < UNLIKELY:
        written = as_written(data, wanted, domain)[used]
        raise InputError(
            f"The dataset {data.name} does not fit the model: no value of "
            f"{ours.place or wanted.key} was seen in training. It has "
            f"{listing(map(repr, written), 5)}, and the model tests "
            f"{listing((repr(ours.written.get(each, each)) for each in constants), 5)}. Spell them "
            "as in training"
            + f' or, if they are new, say --column "{ours.place}=ignore" (columns=)'
            * bool(ours.role)
            + "."
        )
    changes = {old: [found.get(text, text) for text in each] for old, each in parts.items()}
    changes = {old: new for old, new in changes.items() if new != [old]}
    if domain.kind == "entity":  # two entities stay two
        taken = {new[0]: old for old, new in changes.items() if domain.code(new[0]) < 0}
        changes = {old: [new] for new, old in taken.items()}
    if not changes:
        return data
    old, new = next(iter(changes.items()))
    _log.info("Read %s as in training: %r is %s.", ours.place or name, old, listing(map(repr, new)))
    return respelled(data, name, "category", changes)


def _split(
    text: str, role: str, spellings: Sequence[str], knows: Callable[[str], bool]
) -> list[str]:
    """A model with no reading does not say that a column held lists, but its tests show it."""
    if role in _SPLITTERS:
        return _SPLITTERS[role](text)
    parts = [] if role or text in spellings else items(text)
    is_list = len(parts) > 1 and not knows(text) and any(each in spellings for each in parts)
    return parts if is_list else [text]


def _other_ways(lists: Iterable[Sequence[str]]) -> Iterator[str]:
    """The texts and, if all are yes or no, their other spellings: the model may test just one."""
    texts = [text for each in lists for text in each]
    yield from texts
    if all(map(as_flag, texts)):
        meanings = set(map(as_flag, texts))
        yield from (word for pair in FLAG_PAIRS for word in pair if as_flag(word) in meanings)


def _spellings(
    ensemble: Ensemble, name: str, constants: Sequence[str], data: Dataset
) -> Sequence[str]:
    """Format 1 does not say if CO stood beside Co, so only a constant that is absent is sought."""
    if name in ensemble.seen:
        return ensemble.seen[name].spellings
    present = set(data.domains[name].values.tolist())
    return [each for each in constants if each not in present]


def _knows(ensemble: Ensemble, name: str) -> Callable[[str], bool]:
    """Whether the training data had a value, in any spelling."""
    digests = set(ensemble.seen[name].digests if name in ensemble.seen else ())
    return lambda text: digest(text) in digests


def _constants(ensemble: Ensemble, data: Dataset) -> Mapping[str, list[str]]:
    """The constants that are tested, by type; not examples' ids, numbers or a stack's votes."""
    types = {
        each.key: each.types
        for each in ensemble.predicates
        if (table := data.tables.get(each.key))
        and table.predicate == each
        and not table.example_only
    }
    found: dict[str, set[str]] = defaultdict(set)
    tests = (split.test for trees in ensemble.trees for tree in trees for split in splits(tree))
    for name, text in (each for test in set(tests) for each in constants_in(test, types)):
        if name not in ensemble.target.types and ensemble.kinds.get(name) != "number":
            found[name].add(text)
    return {name: sorted(found[name]) for name in sorted(found)}


def _counts(ensemble: Ensemble, data: Dataset, name: str) -> NDArray[np.int64]:
    """How often each constant of a type occurs in the facts that the model tests."""
    counts = np.zeros(len(data.domains[name]), np.int64)
    for each in ensemble.predicates:
        table = data.tables[each.key]
        for column, type_name in enumerate(table.predicate.types, start=1):
            if type_name == name:
                counts += np.bincount(table.rows[:, column], minlength=len(counts))
    return counts
