"""A policy in words: its strongest rules, and why it prefers one action to another."""

import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from graphstack.data.builder import DatasetBuilder
from graphstack.decisions.domains import GOAL, Atom, written
from graphstack.decisions.policies.potential import Potential, probabilities
from graphstack.decisions.policies.scoring import Proofs, Weighted
from graphstack.decisions.policies.states import State
from graphstack.decisions.policies.worlds import NAMED
from graphstack.engine.prover import solutions
from graphstack.errors import InputError, unknown
from graphstack.explanations.rule_list import WIDTH, condition_lines, hanging, signed
from graphstack.explanations.rules import ROUNDING, SHORT_LIST
from graphstack.logic.rules import Literal, mapped
from graphstack.markup.text import shown
from graphstack.translate.intervals import percent
from graphstack.translate.names import Namer, counted
from graphstack.translate.phrases import verb_phrase
from graphstack.translate.prolog import clause, decimal
from graphstack.translate.wording import Wording


@dataclass(frozen=True)
class ActionRule:
    """If its conditions are met, `weight` is added to the score of `action`.

    `support` counts the training examples, each a state with a legal action, that met them. In an
    explanation, `facts` are some that meet them.
    """

    action: str
    weight: float
    support: int
    conditions: tuple[tuple[str, str], ...]
    prolog: str
    facts: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class PolicyRules:
    summary: str
    rules: tuple[ActionRule, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, place: int) -> ActionRule:
        return self.rules[place]

    def __repr__(self) -> str:
        lines = [*textwrap.wrap(self.summary, WIDTH), "", "  Weight  Support  Rule"]
        for action, rules in groupby(self.rules, lambda rule: rule.action):
            lines.append(action)
            for rule in rules:
                lead = f"{signed(rule.weight):>8}  {rule.support:>7,}  "
                lines += condition_lines(lead, rule.conditions)
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Preference:
    """Why `action` scores `gap` more than `versus`.

    The gap is the sum of the weights of `rules` less that of `versus_rules`. A rule that both
    actions meet is in neither. `probabilities` has every legal action, the likeliest first.
    """

    action: str
    versus: str
    gap: float
    rules: tuple[ActionRule, ...]
    versus_rules: tuple[ActionRule, ...]
    probabilities: dict[str, float]
    top: int

    def to_dict(self) -> dict[str, Any]:
        return {name: each for name, each in asdict(self).items() if name != "top"}

    def __repr__(self) -> str:
        first, second = (
            f"{a} ({percent(self.probabilities[a])})" for a in (self.action, self.versus)
        )
        gap = f"{abs(self.gap):.2f} {'more' if self.gap > 0 else 'less'} than"
        lines = hanging("", f"{first} scores {gap if self.gap else 'the same as'} {second}.")
        for action, rules in ((self.action, self.rules), (self.versus, self.versus_rules)):
            lines += ["", f"Only {action} meets these, as {rules[0].action}:"] if rules else []
            for rule in rules[: self.top]:
                lines += condition_lines(f"{signed(rule.weight):>8}  ", rule.conditions)
                lines += hanging(" " * 10 + "here: ", ", ".join(rule.facts)) if rule.facts else []
            if rest := rules[self.top :]:
                total = signed(sum(rule.weight for rule in rest))
                lines.append(f"{total:>8}  {counted(len(rest), 'other rule')}")
        return "\n".join(lines)


def rules_of(potential: Potential, format: str, top: int | None, all_rules: bool) -> Any:
    if format not in ("list", "prolog"):
        raise unknown("format for a policy", format, ["list", "prolog"])
    if top is not None and (top < 1 or all_rules):
        raise InputError("top must be 1 or more, and cannot be given together with all rules.")
    if format == "list" and not all_rules:
        top = top or max(2, SHORT_LIST // len(potential.trees))
    found, total = list[ActionRule](), 0
    for action, scorer in potential.scorers.items():
        rules = [each for each in scorer.rules if abs(each.weight) > ROUNDING]
        rules.sort(key=lambda each: -(each.weight**2) * each.support)
        found += _worded(potential, action, sorted(rules[:top], key=lambda each: -each.weight))
        total += len(rules)
    if format == "prolog":
        return "".join(f"% weight {decimal(each.weight)}\n{each.prolog}\n" for each in found)
    which = "all" if len(found) == total else f"the {len(found):,} strongest of"
    trees = counted(sum(map(len, potential.trees.values())), "tree")
    summary = (
        f"The policy's rules: {which} {counted(total, 'rule')} in {trees}. A rule that is met adds "
        "its weight to the action's score, and the legal action with the highest score is taken."
    )
    return PolicyRules(summary, tuple(found))


def preference(
    potential: Potential, state: State, action: Any, versus: Any, top: int
) -> Preference:
    """By default, of the best action over the best of the others."""
    if len(state.actions) < 2:
        only = f"only {written(state.actions[0])}" if state.actions else "no action"
        raise InputError(f"There is no choice to explain: this state leaves {only} to take.")
    if top < 1:
        raise InputError(f"top must be 1 or more, not {top}.")
    (scores,) = potential.scores([state])
    order = np.argsort(-scores, kind="stable").tolist()
    second = None if versus is None else _place(state, versus)
    first = next(i for i in order if i != second) if action is None else _place(state, action)
    second = next(i for i in order if i != first) if second is None else second
    chances = probabilities(scores).tolist()
    pair = state.actions[first], state.actions[second]
    met = [dict(_met(potential, state, each)) for each in pair]
    shared = met[0].keys() & met[1].keys() if pair[0][0] == pair[1][0] else set()
    sides = []
    for (name, *_), its in zip(pair, met, strict=True):
        own = sorted((each for each in its if each not in shared), key=lambda r: -abs(r.weight))
        sides.append(tuple(_worded(potential, name, own, its)))
    return Preference(
        written(pair[0]),
        written(pair[1]),
        float(scores[first] - scores[second]),
        sides[0],
        sides[1],
        {written(state.actions[place]): chances[place] for place in order},
        top,
    )


def _place(state: State, action: Any) -> int:
    places = {written(each): place for place, each in enumerate(state.actions)}
    name = written(tuple(action)) if isinstance(action, tuple | list) else str(action)
    for known, place in places.items():
        if known.replace(" ", "") == name.replace(" ", ""):
            return place
    raise unknown("legal action", name, places)


def _met(potential: Potential, state: State, action: Atom) -> Iterator[tuple[Weighted, Any]]:
    """The rules that the action meets, each with the facts of one solution."""
    choices, scorer = (
        potential.choices([State(state.facts, (action,))]),
        potential.scorers[action[0]],
    )
    data, schema = choices.dataset(), potential.schema
    rows, head = choices.rows(data, action[0]), schema.head(action[0])
    for rule, is_met in zip(scorer.rules, scorer.met(Proofs(data, head, rows))[:, 0], strict=True):
        if not is_met or abs(rule.weight) <= ROUNDING:
            continue
        facts = []
        for goals in (goals for holds, goals in rule.conditions if holds):
            for values in solutions(data, goals, rows[0], 1, head):
                for name, args in (goal for goal in goals if isinstance(goal, Literal)):
                    terms = [values[t] if isinstance(t, int) else t for t in args]
                    typed = zip(
                        terms[schema.is_of_state(name) :], schema.predicates[name], strict=True
                    )
                    plain = [t if of in schema.kinds else t.partition(" ")[2] for t, of in typed]
                    facts.append(shown(written((name, *plain))))
        yield rule, tuple(dict.fromkeys(facts))


def _worded(
    potential: Potential,
    action: str,
    rules: list[Weighted],
    facts: dict[Weighted, Any] | None = None,
) -> Iterator[ActionRule]:
    ensemble = potential.ensemble(action)
    spoken = tuple(each._replace(name=_spoken(each.name)) for each in ensemble.predicates)
    wording = Wording(replace(ensemble, predicates=spoken), DatasetBuilder("no facts").build())
    head = shown(written((action, *Namer(ensemble).head[1:])))
    for rule in rules:
        conditions = tuple(
            each._replace(goals=tuple(mapped(goal, _respelled) for goal in each.goals))
            for each in rule.conditions
        )
        lines = tuple(wording.lines(wording.statements(conditions)))
        prolog = clause(rule.conditions, ensemble, None)
        yield ActionRule(
            head, rule.weight, rule.support, lines, prolog, facts[rule] if facts else ()
        )


def _respelled(node: Any) -> Any:
    return node._replace(name=_spoken(node.name)) if isinstance(node, Literal) else node


def _spoken(name: str) -> str:
    """A name under which a fact about the goal makes a sentence: "Block is to be on Block2"."""
    if name.startswith(NAMED):
        return "is_in_the_goal"
    rest = name.removeprefix(GOAL)
    return f"is_to_be_{rest}" if rest != name and verb_phrase(name) else name
