"""The result of `rules`, and how it is printed."""

import textwrap
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

import pandas as pd

from graphstack.markup.html import fragment, render
from graphstack.translate.intervals import percent, short_number

WIDTH = 100
_QUANTITIES_SHOWN = 6


@dataclass(frozen=True)
class Rule:
    """If its conditions are met, `weight` is added to the score of `outcome`.

    `conditions` are sentences, each after the word that leads into it, such as "if" or "unless".
    `support` counts the held-out examples that meet them. `precision` is the share of those that
    the rule is right about; for a numeric target there is their `mean` instead. With none held out,
    `support` counts all labelled examples, and there is neither. `trees` have this rule.
    """

    level: int
    outcome: Any
    heading: str
    weight: float
    support: int
    precision: float | None
    mean: float | None
    trees: int
    conditions: tuple[tuple[str, str], ...]
    text: str
    prolog: str


@dataclass(frozen=True, repr=False)
class Rules:
    """A model's rules, strongest first under each heading, and what they rest on.

    `quantities` has the columns level, quantity and importance, for the leading ones in words.
    `importance` has the columns level, predicate and importance; each level's add up to 1.
    """

    summary: str
    levels: dict[int, str]
    rules: tuple[Rule, ...]
    importance: pd.DataFrame = field(compare=False)
    quantities: pd.DataFrame = field(compare=False)
    note: str

    @property
    def table(self) -> pd.DataFrame:
        """A row for each rule."""
        columns = ["level", "outcome", "weight", "support", "precision", "mean", "trees", "text"]
        frame = pd.DataFrame(map(asdict, self.rules), columns=[*columns, "prolog"])
        return frame.drop(columns="precision" if self._is_numeric else "mean")

    @property
    def _is_numeric(self) -> bool:
        return any(rule.outcome is None for rule in self.rules)

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack rules --json` prints."""
        return {
            "summary": self.summary,
            "rules": [asdict(rule) for rule in self.rules],
            "importance": self.importance.to_dict("records"),
            "quantities": self.quantities.to_dict("records"),
        }

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, place: int) -> Rule:
        return self.rules[place]

    def __repr__(self) -> str:
        lines = textwrap.wrap(self.summary, WIDTH)
        if not self.rules:
            return "\n".join(lines)
        numeric = self._is_numeric
        for level, title in self.levels.items():
            lines += ["", title] if title else []
            lines += ["", f"  Weight  Support  {'Mean' if numeric else 'Precision':>9}  Rule"]
            for heading, group in sections(self, level):
                lines.append(heading)
                for rule in group:
                    figures = f"{signed(rule.weight):>8}  {rule.support:>7,}  {quality(rule):>9}  "
                    lines += condition_lines(figures, rule.conditions)
            lines += _importance_lines(self, level)
        return "\n".join([*lines, "", *textwrap.wrap(self.note, WIDTH)])

    def _repr_html_(self) -> str:
        return fragment(self._html())

    def _html(self) -> str:
        helpers = (leading_quantities, percent, quality, sections, signed)
        named = {each.__name__: each for each in helpers}
        return render("explanations/rule_list.html", found=self, **named)


def sections(rules: Rules, level: int) -> list[tuple[str, list[Rule]]]:
    chosen = (rule for rule in rules.rules if rule.level == level)
    return [(key, list(group)) for key, group in groupby(chosen, lambda rule: rule.heading)]


def leading_quantities(rules: Rules, level: int) -> list[tuple[str, float]]:
    table = rules.quantities[rules.quantities["level"] == level].head(_QUANTITIES_SHOWN)
    return list(zip(table["quantity"], table["importance"], strict=True))


def quality(rule: Rule) -> str:
    if rule.mean is not None:
        return short_number(rule.mean)
    return "" if rule.precision is None else percent(rule.precision)


def signed(number: float) -> str:
    if round(number, 2) != number == float(f"{number:.5g}"):  # a rule set's weights are exact
        return f"{number:+,}"
    return f"{number:+,.2f}" if abs(number) >= 0.01 or not number else f"{number:+.1g}"


def condition_lines(lead: str, conditions: tuple[tuple[str, str], ...]) -> list[str]:
    """The conditions one below another, the first beside `lead`."""
    lines: list[str] = []
    for word, text in conditions:
        lines += hanging(f"{' ' * len(lead) if lines else lead}{word} ", text)
    return lines


def hanging(lead: str, text: str) -> list[str]:
    """`text` after `lead`, continued under itself. No name is broken."""
    pieces = textwrap.wrap(text, WIDTH - len(lead), break_long_words=False, break_on_hyphens=False)
    return [
        f"{' ' * len(lead) if place else lead}{piece}".rstrip()
        for place, piece in enumerate(pieces or [""])
    ]


def _importance_lines(rules: Rules, level: int) -> list[str]:
    shares = leading_quantities(rules, level)
    lines = [line for name, share in shares for line in hanging(f"{percent(share):>8}  ", name)]
    return ["", "Most important quantities", *lines] if lines else []
