"""The result of `explain`, and how it is printed."""

import textwrap
from dataclasses import asdict, dataclass, field
from typing import Any

from graphstack.explanations.drawing import draw, picture
from graphstack.explanations.rule_list import WIDTH, condition_lines, hanging, signed
from graphstack.explanations.subgraph import Subgraph
from graphstack.markup.html import fragment, render
from graphstack.markup.tables import Table
from graphstack.markup.text import aligned, shown
from graphstack.translate.intervals import percent, short_number
from graphstack.translate.names import counted, series
from graphstack.translate.phrases import functional, value

Fact = tuple[str, ...]

FACTS_SHOWN = 6
_VOTES_SHOWN = 2


@dataclass(frozen=True)
class Contribution:
    """What one rule, in `trees` trees, adds to the score.

    `facts` are in the dataset and satisfy what the rule asks for, apart from the stacked
    predicates named in `votes`.
    """

    value: float
    trees: int
    conditions: tuple[tuple[str, str], ...]
    text: str
    prolog: str
    facts: tuple[Fact, ...]
    votes: tuple[str, ...]


@dataclass(frozen=True)
class Effect:
    """By how much one quantity moves the score from the usual one, over all rules that test it.

    `actual` is the example's number, category or truth value, or None if it has none. `usual` is
    the median of a number, and otherwise the share of examples that are like this one.
    """

    quantity: str
    value: float
    actual: float | str | bool | None
    usual: float | None
    text: str
    facts: tuple[Fact, ...]
    votes: tuple[str, ...]


@dataclass(frozen=True)
class Voter:
    """`ballot` is its probability of the class voted on, or its number; a label if `labelled`."""

    ids: tuple[str, ...]
    weight: float
    ballot: float
    labelled: bool
    text: str


@dataclass(frozen=True)
class Vote:
    """The value of a stacked predicate for `ids`, and who voted on `outcome`, heaviest first.

    Except in the paper's variant, `value` is the weighted mean of the ballots and of `base_rate`,
    which counts `base_weight`. `voter_types` are those of a voter's ids.
    """

    predicate: str
    template: str
    outcome: Any
    ids: tuple[str, ...]
    value: float | bool
    text: str
    voters: tuple[Voter, ...]
    base_rate: float | None
    base_weight: float
    voter_types: tuple[str, ...]


@dataclass(frozen=True)
class Resemblance:
    """A marked example, how near it is from 0 to 1, and the strongest rules that both meet.

    It has no `ids` or `name` if only a model file knows of it.
    """

    ids: tuple[str, ...]
    name: str
    similarity: float
    rules: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a model gives one example its score.

    `score` is split in two ways: `usual_score` plus the `effects` of quantities, and `base` plus
    the `contributions` of rules. The second is printed only for a model of a few rules.

    The score is that of `outcome`: log-odds for two classes, one of `scores` under a softmax for
    more, or the predicted number. `below` explains the level whose prediction this one builds on.
    `query` finds the entities involved in Neo4j, and `link` opens it in Browser. `lacks` says what
    the example is without, unlike the training examples, if a simpler model scored it.
    A `OneClassClassifier` gives no `probability`, but the marked examples that it `resembles`.
    """

    ids: tuple[str, ...]
    world: str | None
    headline: str
    prediction: Any
    label: Any
    outcome: Any
    probability: float | None
    level: int
    uses_labels: bool
    base: float
    base_rate: float | None
    score: float
    scores: dict[str, float]
    contributions: tuple[Contribution, ...]
    votes: tuple[Vote, ...]
    usual_score: float
    effects: tuple[Effect, ...]
    below: "Explanation | None" = None
    query: str | None = None
    link: str | None = None
    lacks: str = ""
    resembles: tuple[Resemblance, ...] = ()
    _taught_in_run: bool = False
    _title: str = ""
    _totals: tuple[str, str] = ("", "")
    _is_whole: bool = False
    _top: int = 5
    _subgraph: Subgraph = field(default_factory=Subgraph, compare=False)

    @property
    def _lead(self) -> str:
        why = (
            f" It has no {self.lacks}, unlike almost all training examples, so a model that needs "
            "none scored it."
        )
        ballots = (
            " The model learned from this example. The ballots here are the final model's, so they "
            "differ from the out-of-fold ballots that Neo4j Browser shows for it."
        )
        return self.headline + why * bool(self.lacks) + ballots * self._taught_in_run

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack explain --json` prints."""
        fields = {name: each for name, each in vars(self).items() if not name.startswith("_")}
        return fields | {
            "contributions": [asdict(each) for each in self.contributions],
            "effects": [asdict(each) for each in self.effects],
            "resembles": [asdict(each) for each in self.resembles],
            "votes": [vars(v) | {"voters": [*map(vars, v.voters)]} for v in self.votes],
            "below": self.below and self.below.to_dict(),
        }

    def __repr__(self) -> str:
        lines = textwrap.wrap(self._lead, WIDTH)
        for step in steps(self):
            lines += ["", *filter(None, [step._title]), *_sum_lines(step)]
            for vote in leading_votes(step):
                lines += ["", *hanging("  ", f"{vote.text}:"), *_voter_lines(vote, step._top)]
        for lead, rules in resembled(self):
            lines += ["", *hanging("", lead), *(x for rule in rules for x in hanging("  - ", rule))]
        return "\n".join([*lines, "", f"Open in Browser: {self.link}"] if self.link else lines)

    def _repr_html_(self) -> str:
        return fragment(self._html())

    def _html(self) -> str:
        helpers = (
            facts_text,
            leading,
            leading_votes,
            picture,
            resembled,
            signed,
            steps,
            voters_table,
        )
        named = {each.__name__: each for each in helpers}
        plan = self._subgraph.notes and draw(self._subgraph)
        return render("explanations/explanation.html", found=self, plan=plan, **named)


def steps(explanation: Explanation) -> list[Explanation]:
    """The last level's explanation and, if it builds on others, level 0's."""
    lowest = explanation
    while lowest.below:
        lowest = lowest.below
    return [explanation] if lowest is explanation else [explanation, lowest]


def leading(explanation: Explanation) -> tuple[tuple[Effect, ...], str, float]:
    """The effects to show, and the words for the rest with their sum."""
    first, rest = explanation.effects[: explanation._top], explanation.effects[explanation._top :]
    words = f"{len(rest):,} other {'quantity' if len(rest) == 1 else 'quantities'}" if rest else ""
    return first, words, sum(each.value for each in rest)


def leading_votes(explanation: Explanation) -> list[Vote]:
    """The votes to show: each set of voters once, if possible on the outcome that is explained."""
    used = [name for each in leading(explanation)[0] for name in each.votes]
    cited = [
        vote for name in dict.fromkeys(used) for vote in explanation.votes if vote.predicate == name
    ]
    votes: dict[object, Vote] = {}
    for vote in sorted(cited, key=lambda vote: vote.outcome != explanation.outcome):
        votes.setdefault((vote.template, vote.ids), vote)
    return [*votes.values()][: max(_VOTES_SHOWN, explanation._top // 2)]


def resembled(explanation: Explanation) -> list[tuple[str, tuple[str, ...]]]:
    """A sentence for the marked examples that share the same rules, and those rules."""
    names: dict[tuple[str, ...], list[str]] = {}
    for each in explanation.resembles:
        name = f"{each.name or 'an unnamed one'} (similarity {each.similarity:.2f})"
        names.setdefault(each.rules, []).append(name)
    lead = "Of the marked examples it resembles {}. They share these rules:"
    return [
        (lead.format(series(list(dict.fromkeys(each)))), rules) for rules, each in names.items()
    ]


def facts_text(facts: tuple[Fact, ...]) -> str:
    texts = [functional(name, [*map(value, args)]) for name, *args in facts[:FACTS_SHOWN]]
    rest = f" and {len(facts) - len(texts):,} more" if len(facts) > len(texts) else ""
    return ", ".join(texts) + rest


def voter_name(voter: Voter) -> str:
    return ", ".join(map(shown, voter.ids))


def voters_table(vote: Vote, top: int) -> Table:
    rows = [[voter_name(each), each.text, short_number(each.weight)] for each in vote.voters[:top]]
    if rest := vote.voters[top:]:
        weight = short_number(sum(each.weight for each in rest))
        rows.append([f"and {counted(len(rest), 'other')}", "", weight])
    if vote.base_rate is not None:
        rate = short_number(vote.base_rate) if vote.outcome is None else percent(vote.base_rate)
        rows.append(["base rate", rate, short_number(round(vote.base_weight, 9))])
    return Table(["Voter", "Ballot", "Weight"], rows, names=2)


def chance(probability: float) -> str:
    return f"{probability:.1%}" if 0.001 <= probability <= 0.999 else percent(probability)


def _sum_lines(explanation: Explanation) -> list[str]:
    first, rest, remainder = leading(explanation)
    start, end = explanation._totals
    lines = hanging(f"{signed(explanation.usual_score):>8}  ", start)
    for each in first:
        lines += hanging(f"{signed(each.value):>8}  ", each.text)
        if each.facts:
            lines += hanging(f"{'':10}  facts: ", facts_text(each.facts))
    lines += [f"{signed(remainder):>8}  {rest}"] if rest else []
    lines += hanging(f"{'= ' + signed(explanation.score):>8}  ", end)
    if explanation._is_whole:
        lines += [
            "",
            "The same score, rule by rule:",
            f"{signed(explanation.base):>8}  to start with",
        ]
        for rule in explanation.contributions:
            lines += condition_lines(f"{signed(rule.value):>8}  ", rule.conditions)
    return lines


def _voter_lines(vote: Vote, top: int) -> list[str]:
    rows = voters_table(vote, top).rows
    cells = [(name, f"weight {weight}", ballot) for name, ballot, weight in rows]
    lines = [f"    {line}" for line in aligned(cells, [False] * 3) if line]
    return lines if vote.voters else ["    nobody voted", *lines]
