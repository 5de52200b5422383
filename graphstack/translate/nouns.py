"""Goals and quantities in words that follow their path: "its customer's region".

This needs goals that branch out from the example and never join back. For others there are no
words here, and `wording` names their variables.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.data.origins import Origin, origins_of
from graphstack.data.reading import is_text
from graphstack.engine.past.past import whole_store
from graphstack.engine.store import store_for
from graphstack.logic.rules import (
    Comparison,
    Ensemble,
    Goal,
    Literal,
    OneOf,
    Quantity,
    Window,
    renamed,
    variables,
)
from graphstack.translate import phrases
from graphstack.translate.intervals import Interval
from graphstack.translate.names import argument_types, plural, series, spaced

MOST_VALUES_SHOWN = 12
_OF, _SINCE = "'s", "days since "
_UNIT = re.compile(
    r"(?<!\bin)(?<!\bper)(?<!\bof) (kg|mg|lbs?|km|cm|mm|miles|ml|kwh|mph|ms|seconds|minutes|"
    r"hours|usd|eur|gbp|dollars|euros|cents|percent)$"
)
_UNCOUNTABLE = frozenset({"data", "feedback", "history", "traffic", "usage", "weather"})
OF_NUMBERS = {"sum": "total", "mean": "mean", "least": "least", "greatest": "greatest"}


class Branch(NamedTuple):
    """A literal that is entered at `place`. It leads to a `thing`, and has `values` of its own."""

    literal: Literal
    place: int
    single: bool
    thing: int | None  # the place of another entity
    values: tuple[int, ...]
    below: tuple["Branch", ...]


class JoinsBack(Exception):
    """The goals are not a tree, or have a literal that a path cannot word."""


class Nouns:
    """Words for one conjunction. `head` names the example's arguments, or is ["it"].

    `window` says which rows are chosen by their dates. Where examples are the rows of a table
    of labels, "it" is what a row is about.
    """

    def __init__(
        self, goals: Sequence[Goal], ensemble: Ensemble, data: Dataset, head: Sequence[str],
        ranged: Callable[[Interval, str], str], window: Window | None = None,
    ) -> None:  # fmt: skip
        self._ensemble, self._data, self._ranged = ensemble, data, ranged
        self._dated, self._latest = window and window.variable, window and window.via
        goals = _about_the_subject(goals, data)
        self._limits = [goal for goal in goals if isinstance(goal, Comparison | OneOf)]
        self._left = [goal for goal in goals if isinstance(goal, Literal)]
        self._seen = set(range(len(head)))
        self._roots = [(name, self._branches(variable)) for variable, name in enumerate(head)]
        if self._left or not all(each.variable in self._seen for each in self._limits):
            raise JoinsBack

    def sentence(self) -> str:
        """That the goals hold: "one of its orders has an amount of at least 5"."""
        said = [self._says(name, each) for name, branches in self._roots for each in branches]
        return " and ".join(said)

    def quantity(self, quantity: Quantity, asked: "Nouns | None" = None) -> str:
        """A noun. For a share, `asked` has the words of the body with its condition."""
        statistic, variable = quantity.statistic, quantity.variable
        owner, many, after = self._parted(variable)
        if variable is None:
            things = self.rows(None)
            return (
                f"the share of {things} {self.condition(asked)}"
                if asked
                else f"the number of {things}"
            )
        if statistic == "distinct" and many and not after and self._is_text(many[-1]):
            return f"the number of different ones among {self.rows(variable)}"
        if (
            not after
            and statistic == "distinct"
            and many[-1].literal.args.index(variable) == many[-1].thing
        ):
            goes_on = self._parted(None)[1] != many  # to rows that are only asked to exist
            return f"the number of different ones among {self.rows(variable if goes_on else None)}"
        noun = self.value(variable, plural=statistic == "distinct" and bool(many))
        if not many:
            return f"{_possessive(owner)} {noun}"
        word = "number of different" if statistic == "distinct" else OF_NUMBERS[statistic]
        return f"the {word} {noun} of {self.rows(variable)}"

    @property
    def is_single(self) -> bool:
        return not self._parted(None)[1]

    def there_are(self, number: str, measured: int | None = None, *, past: bool = False) -> str:
        """Such as "it has at least 3 orders". Empty if it cannot be said so."""
        things, has = self.rows(measured), "had" if past else "has"
        if number == "1":
            things, number = self.rows(measured, one=True), "exactly 1"
        if number == "at least 1":
            things, number = (
                things if past else self.rows(measured, one=True),
                "" if past else number,
            )
        owner, _, rows = things.partition(" ")
        if owner == "the":
            is_one = number.endswith(" 1")
            lead = f"there {(('are', 'is'), ('were', 'was'))[past][is_one]}"
        elif "'" in rows.partition(" with ")[0] or not (owner == "its" or owner.endswith("'s")):
            return ""
        else:
            lead = f"{'it' if owner == 'its' else owner.removesuffix(_OF)} {has}"
        return " ".join(filter(None, [lead, number, rows]))

    def rows(self, measured: int | None, lead: str = "", *, one: bool = False) -> str:
        """What is counted or has the measured variable. `lead` is a word such as "latest"."""
        owner, many, after = self._parted(measured)
        if not many:
            raise JoinsBack
        return self._things(owner, many, after[0] if after else None, measured, (lead, one))

    def condition(self, asked: "Nouns") -> str:
        """What the words of a share's body and condition add to these, of its body."""
        many = self._parted(None)[1]
        said = asked._difference(asked._root()[1], many, self)
        if many[-1].thing is None and len(many[-1].values) == 1:  # not "words that have word w1"
            return said.replace(f"that have {self._noun(many[-1])} ", "that are ", 1)
        return said

    def value(self, variable: int, *, plural: bool = False) -> str:
        """What is measured of each row."""
        _, many, after = self._parted(variable)
        end = [*many, *after][-1]
        place = end.literal.args.index(variable)
        noun = self._noun(end) if place == end.thing else self._value_noun(end, place)
        noun = "".join(f"{self._noun(each)}'s " for each in after[:-1]) + noun
        limit = self._limit(end, place) if place != end.thing else None
        noun += f" ({limit})" if limit else ""
        if any(len(each.below) > (each is not end) for each in after):
            raise JoinsBack
        return _plural(noun) if plural else noun

    def _root(self) -> tuple[str, Branch]:
        roots = [(name, each) for name, branches in self._roots for each in branches]
        if len(roots) != 1:
            raise JoinsBack
        return roots[0]

    def _parted(self, variable: int | None) -> tuple[str, list[Branch], list[Branch]]:
        """The owner, the way to a variable up to the last branch that has many, and the rest."""
        owner, first = self._root()
        chain = self._chain(first, variable)
        last = max((i for i, each in enumerate(chain) if not each.single), default=-1)
        return owner, chain[: last + 1], chain[last + 1 :]

    def _branches(self, variable: int) -> tuple[Branch, ...]:
        found = []
        while literal := next((each for each in self._left if variable in each.args), None):
            self._left.remove(literal)
            place, others = literal.args.index(variable), list(variables(literal))
            others.remove(variable)
            if (
                literal.key not in self._data.tables
                or self._seen & set(others)
                or len(set(others)) < len(others)
            ):
                raise JoinsBack
            self._seen.update(others)
            kinds = [self._ensemble.kinds.get(name, "entity") for name in self._types(literal)]
            rest = [i for i in range(len(kinds)) if i != place]
            things = [i for i in rest if kinds[i] == "entity" and isinstance(literal.args[i], int)]
            if len(things) > 1 or kinds[place] != "entity":
                raise JoinsBack
            is_dated = bool(things) and literal.args[things[0]] == self._dated
            single = determines(self._data, literal.key, (place,)) and not is_dated
            single |= bool(things) and literal.args[things[0]] == self._latest
            below = self._branches(int(literal.args[things[0]])) if things else ()
            values = tuple(i for i in rest if i not in things)
            found.append(Branch(literal, place, single, next(iter(things), None), values, below))
        return tuple(found)

    def _chain(self, first: Branch, variable: int | None) -> list[Branch]:
        """The branches down to a variable or, with none, to the last that has several solutions."""

        def down(branch: Branch) -> list[Branch]:
            if variable in branch.literal.args:
                return [branch]
            deeper = [found for each in branch.below if (found := down(each))]
            if len(deeper) > 1:
                raise JoinsBack
            counts = variable is None and not branch.single and not self._is_fixed(branch)
            return [branch, *deeper[0]] if deeper else [branch] * counts

        return down(first)

    def _is_fixed(self, branch: Branch) -> bool:
        return branch.thing is None and all(
            isinstance(branch.literal.args[i], str) for i in branch.values
        )

    def _things(
        self, owner: str, chain: Sequence[Branch], apart: Branch | None, measured: int | None,
        last: tuple[str, bool],
    ) -> str:  # fmt: skip
        """The rows at the end of a chain: "the items of its orders with channel web"."""
        text, plain, several = owner, True, False
        shared = self._shared(chain) if owner == "it" else ""
        chain = chain[bool(shared) :]
        for branch, following in zip(chain, [*chain[1:], apart], strict=True):
            lead, one = last if branch is chain[-1] else ("", False)
            if branch.thing is not None and branch.literal.args[branch.thing] == self._latest:
                lead = "latest"
            several = (several or not branch.single) and not one
            noun, relative = self._noun(branch), self._relative(branch, several)
            noun = noun.partition(" (as ")[0] if shared else noun
            noun = f"{lead} {_plural(noun) if several else noun}".strip()
            if shared:
                text, plain, shared = f"the {noun} with the same {shared}", False, ""
            elif relative:
                text, plain = f"the {noun} {relative.format(_bracketed(text, plain))}", False
            elif plain:
                text = f"{_possessive(text)} {noun}"
            else:
                text = f"the {noun} of {text}"
            if marks := self._marks(branch, following, measured, several):
                text, plain = (
                    f"{text} ({marks})" if following in chain else f"{text} {marks}",
                    False,
                )
        return text

    def _shared(self, chain: Sequence[Branch]) -> str:
        """The parent by which a chain leads to others that have it too, as its column names it."""
        if len(chain) < 2 or not chain[0].single or len(chain[0].below) > 1 or chain[0].values:
            return ""
        ours, theirs = (self._column(each.literal) for each in chain[:2])
        return self._noun(chain[0]) if ours and ours == theirs and chain[1].place else ""

    def _marks(
        self,
        branch: Branch,
        apart: Branch | None = None,
        measured: int | None = None,
        several: bool = False,
    ) -> str:
        """What narrows a branch's rows: "with amount at least 5 and product's colour red"."""
        own = [
            " ".join(_dated(self._value_noun(branch, place), limit))
            for place in branch.values
            if branch.literal.args[place] != measured and (limit := self._limit(branch, place))
        ]
        below = [each for each in branch.below if each is not apart]
        own += [self._mark(each) for each in below if not self._is_clause(each)]
        clauses = [self._clause(each, several) for each in below if self._is_clause(each)]
        return " and ".join([*[f"with {' and '.join(own)}"] * bool(own), *clauses])

    def _clause(self, branch: Branch, several: bool) -> str:
        """A link whose name is a verb: "that cites a paper with word w19"."""
        if self._is_text(branch):
            said = self._limit(branch, 1) or "a common word"
            return f"whose {self._noun(branch).removesuffix(' word')} mentions {said}"
        if len(branch.literal.args) == 1:
            return f"that {_agreeing(phrases.verb_phrase(branch.literal.name) or '', several)}"
        other = f"{_a(self._noun(branch))} {self._marks(branch)}".strip()
        return self._relative(
            branch._replace(place=1 - branch.place, thing=branch.place), several
        ).replace("{}", other)

    def _is_clause(self, branch: Branch) -> bool:
        is_flag = len(branch.literal.args) == 1
        if self._is_text(branch):
            return True
        return bool(phrases.verb_phrase(branch.literal.name) if is_flag else self._verb(branch))

    def _is_text(self, branch: Branch) -> bool:
        return len(branch.literal.args) == 2 and is_text(self._data, branch.literal.key)

    def _mark(self, branch: Branch) -> str:
        if len(branch.literal.args) == 1:
            return f"the flag {spaced(branch.literal.name)}"
        if branch.thing is None:
            return self._marks(branch).removeprefix("with ") or f"a known {self._noun(branch)}"
        if self._passes_on(branch) and not self._is_clause(branch.below[0]):
            return f"{self._noun(branch)} {self._mark(branch.below[0])}"
        return f"{_a(self._noun(branch))} {self._marks(branch)}".strip()

    def _difference(self, whole: Branch, chain: Sequence[Branch], body: "Nouns") -> str:
        """The marks of a share's condition. One on an earlier link is told by that link's noun."""
        said = []
        for number, known in enumerate(chain):
            onward = chain[number + 1] if known is not chain[-1] else None
            old = body._marks(known, onward, several=True)
            following = next(
                (
                    b
                    for b in whole.below
                    if known is not chain[-1] and b.literal == chain[number + 1].literal
                ),
                None,
            )
            new = self._marks(whole, following, several=True).removeprefix("with ").split(" and ")
            added = [
                each
                for each in new
                if each and each not in old.removeprefix("with ").split(" and ")
            ]
            said += [f"{self._noun(known)}'s {each}" if following else each for each in added]
            whole = following or whole
        return " and ".join(
            each if each.startswith(("that ", "whose ")) else f"that have {each}" for each in said
        )

    def _says(self, owner: str, branch: Branch) -> str:
        name, verb = branch.literal.name, phrases.verb_phrase(branch.literal.name)
        if len(branch.literal.args) == 1:
            return f"{owner} {verb}" if verb else f"{owner} has {self._mark(branch)}"
        if branch.thing is None and len(branch.values) == 1:
            place = branch.values[0]
            limit, noun = self._limit(branch, place), self._value_noun(branch, place)
            if self._is_text(branch):
                return f"{_possessive(owner)} {noun} mentions {limit or 'a common word'}"
            if verb and limit and branch.place == 0 and noun == spaced(name).removeprefix("has "):
                return f"{owner} {verb} {limit}"
            noun, limit = _dated(noun, limit) if limit else (noun, limit)
            if branch.single:
                return f"{_possessive(owner)} {noun} is {limit or 'known'}"
            return f"{owner} has {noun} {limit}" if limit else f"{owner} has {_a(noun)}"
        if branch.thing is None:
            return f"{owner} has {_a(self._noun(branch))} {self._marks(branch)}".strip()
        if self._passes_on(branch):
            return self._says(f"{_possessive(owner)} {self._noun(branch)}", branch.below[0])
        noun, marks = _a(self._noun(branch)), self._marks(branch)
        marks = f"({marks})" if " with " in marks else marks
        if verb := self._verb(branch):
            if branch.place:
                return " ".join(filter(None, [noun, marks, verb, owner]))
            return " ".join(filter(None, [owner, verb, noun, marks]))
        return " ".join(filter(None, [owner, "has", noun, marks]))

    def _passes_on(self, branch: Branch) -> bool:
        """Whether the branch is a parent of which one thing is said."""
        return (
            branch.single
            and len(branch.below) == 1
            and not branch.values
            and not self._verb(branch)
        )

    def _verb(self, branch: Branch) -> str | None:
        literal = branch.literal
        if branch.thing is None or {branch.place, branch.thing} != {0, 1} or self._column(literal):
            return None
        verb = phrases.verb_phrase(literal.name)
        return verb and verb.removesuffix(f" {spaced(self._types(literal)[1])}")

    def _relative(self, branch: Branch, several: bool) -> str:
        """The clause that follows a verb's noun, with a place for the owner."""
        if not (verb := self._verb(branch)):
            return ""
        if not branch.place:
            return f"that {{}} {verb}"
        return f"that {_agreeing(verb, several)} {{}}"

    def _noun(self, branch: Branch) -> str:
        """What the branch leads to, in the singular."""
        literal, types = branch.literal, self._types(branch.literal)
        if branch.thing is None:
            lone = len(branch.values) == 1
            if self._is_text(branch):
                return f"{self._value_noun(branch, 1)} word"
            return (
                self._value_noun(branch, branch.values[0])
                if lone
                else _singular(self._column(literal) or spaced(literal.name).removeprefix("has "))
            )
        kind, column = _singular(spaced(types[branch.thing])), self._column(literal)
        if self._verb(branch):
            return kind
        if column and branch.values:  # a column of a link, which is named after its table
            column = spaced(origins_of(self._data)[literal.key].owner)
        name = re.sub(r"[ _]?(id|Id|ID|key)$", "", column or spaced(literal.name)) or kind
        owner = _singular(spaced(types[branch.place]))
        if branch.place < branch.thing:
            if phrases.verb_phrase(name.replace(" ", "_")):
                return f'"{name}" {kind}'
            return _singular(name) if column or kind == owner or kind in name else f"{name} {kind}"
        return kind if _singular(name) == owner != kind else f"{kind} (as {_singular(name)})"

    def _value_noun(self, branch: Branch, place: int) -> str:
        literal = branch.literal
        noun = (self._column(literal) or spaced(literal.name)).removeprefix("has ")
        noun = spaced(self._types(literal)[place]) if len(literal.args) > 2 else noun
        is_number = self._ensemble.kinds.get(self._types(literal)[place]) == "number"
        return _UNIT.sub(r" in \1", noun) if is_number else noun

    def _column(self, literal: Literal) -> str:
        """The column's name without its table's, if the predicate came from one."""
        stated = self._data.about.get("origins", {}).get(literal.key)
        origin = Origin(**stated) if stated else None
        if origin is None or origin.kind not in ("column", "link", "property"):
            return ""
        name = literal.name.removeprefix(f"{origin.owner}_")
        # The source's own spelling shows where its words part.
        return spaced(origin.column if origin.column.lower() == name else name)

    def _limit(self, branch: Branch, place: int) -> str | None:
        term = branch.literal.args[place]
        if isinstance(term, str):
            return phrases.value(term)
        limits = [each for each in self._limits if each.variable == term]
        said, interval = (
            [among(each.values) for each in limits if isinstance(each, OneOf)],
            Interval(),
        )
        for each in limits:
            interval = interval.within(each) if isinstance(each, Comparison) else interval
        said += [self._ranged(interval, self._types(branch.literal)[place])] * (
            interval != Interval()
        )
        return " and ".join(said) or None

    def _types(self, literal: Literal) -> tuple[str, ...]:
        return argument_types(literal, self._ensemble)


def _about_the_subject(goals: Sequence[Goal], data: Dataset) -> Sequence[Goal]:
    """The goals with the one thing that a row of labels is about in the place of that row."""
    own = [goal for goal in goals if 0 in variables(goal)]
    if data.timing is None or not data.timing.is_label_table or len(data.timing.subjects) != 1:
        return goals
    link = own[0] if len(own) == 1 < len(goals) else None
    if not isinstance(link, Literal) or not isinstance(subject := link.args[-1], int):
        return goals
    if data.tables[link.key].predicate.types[1:] != data.timing.subjects:
        return goals
    return [renamed(goal, {subject: 0}) for goal in goals if goal is not link]


def determines(data: Dataset, key: str, places: tuple[int, ...]) -> bool:
    """Whether values at these places leave a predicate at most one fact."""
    if (asked := ("determines", key, places)) not in data._own_cache and key in data.tables:
        store = whole_store(data) if data.timing else store_for(data, [key])
        data._own_cache[asked] = store.determines(key, places)
    return bool(data._own_cache.get(asked))


def among(values: Sequence[str]) -> str:
    shown = [phrases.value(each) for each in values[:MOST_VALUES_SHOWN]]
    more = len(values) - len(shown)
    return series([*shown, *[f"one of {more:,} more"] * (more > 0)], "or")


def _dated(noun: str, limit: str) -> tuple[str, str]:
    """A limit on the days since a date, as one on that date."""
    return (
        (noun.removeprefix(_SINCE), f"{limit} days ago")
        if noun.startswith(_SINCE)
        else (noun, limit)
    )


def _agreeing(verb: str, several: bool) -> str:
    first, _, rest = verb.partition(" ")
    irregular = {"is": "are", "has": "have", "was": "were"}
    first = irregular.get(first) or re.sub(r"(?<=ch)es$|s$", "", first)
    return f"{first} {rest}".strip() if several else verb


def _possessive(owner: str) -> str:
    return "its" if owner == "it" else f"{owner}'" if owner.endswith("s") else f"{owner}'s"


def _bracketed(text: str, plain: bool) -> str:
    return text if plain and not text.endswith("s") else f"any of {text}"


def _a(noun: str) -> str:
    return f"{'an' if noun[:1] in 'aeio' else 'a'} {noun}"


@lru_cache(maxsize=4096)
def _singular(noun: str) -> str:
    if noun == "people":
        return "person"
    return re.sub(
        r"(?<=ss)es$|(?<=[xh])es$|(?<=[a-z]{2}[^siu])s$", "", re.sub(r"(?<=..)ies$", "y", noun)
    )


def _plural(noun: str) -> str:
    first, bracket, rest = noun.partition(" (")
    *lead, last = first.split(" ")
    last = f"{last} records" if last in _UNCOUNTABLE else plural(last)
    return " ".join([*lead, last]) + bracket + rest
