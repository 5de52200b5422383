"""The facts and the votes that make a rule true of one example."""

from dataclasses import dataclass, field

import numpy as np

from graphstack.data import Rows
from graphstack.data.rows import find_rows
from graphstack.engine.prover import solutions
from graphstack.explanations.explanation import Fact, Vote, Voter
from graphstack.logic.rules import (
    Aggregate,
    Conjunction,
    Literal,
    Quantity,
    Window,
    literals,
    quantities,
)
from graphstack.markup.text import shown
from graphstack.model import Stage
from graphstack.templates import Voters
from graphstack.translate.intervals import percent, short_number
from graphstack.translate.meanings import Meaning, ShareMeaning
from graphstack.translate.names import Namer
from graphstack.translate.subject import Subject
from graphstack.translate.wording import Statement, Wording

# Of what a rule counts or adds up, this many solutions are cited at most.
MAX_SOLUTIONS = 10_000


@dataclass
class Witness:
    """Gathers evidence about the example `row` at one stage of its prediction."""

    subject: Subject
    stage: Stage
    wording: Wording
    row: Rows
    _cited: dict[tuple[Conjunction, int, Window | None], list[Fact]] = field(default_factory=dict)

    @property
    def ids(self) -> tuple[str, ...]:
        return self._decoded(self.row[None])[0]

    def evidence(self, statements: list[Statement]) -> tuple[list[Fact], list[Fact]]:
        """The dataset's facts that meet the statements, and the stacked predicates they test."""
        found: list[Fact] = []
        for statement in statements:
            for holds, goals in statement.conditions:
                if statement.holds:
                    # A failed threshold that is worded as a range is shown by the number itself.
                    found += self._facts(goals if holds else goals[:1])
                found += self._tested_on_head(goals)
        meanings, arity = self.wording.meanings, len(self.row) - 1
        facts = [fact for fact in found if fact[0] not in meanings]
        votes = [fact[: 1 + arity] for fact in found if fact[0] in meanings]
        return list(dict.fromkeys(facts)), list(dict.fromkeys(votes))

    def vote(self, predicate: str, ids: tuple[str, ...]) -> Vote | None:
        """Who voted on a stacked predicate; nobody does on the example's own prediction."""
        stage, meaning = self.stage, self.wording.meanings[predicate]
        target = self.wording.ensemble.target
        codes = [stage.data.domains[t].code(i) for t, i in zip(target.types, ids, strict=True)]
        row = np.array([self.row[0], *codes], np.int32)
        if isinstance(meaning, ShareMeaning):
            return self._share(predicate, meaning, ids, row)
        stacked, place = meaning.stacked, find_rows(row[None], stage.rows)[0]
        if stacked.template is None or stage.poll is None or place < 0:
            return None
        graph = self.subject.model.graph
        places, weights = Voters(
            stacked.template, stage.plain, voters=stage.poll.rows, graph=graph
        ).of(row)
        ballots = stage.poll.ballots[places]
        order = np.lexsort((-ballots[:, stacked.column], -weights))
        places, weights, ballots = places[order], weights[order], ballots[order]
        voters = tuple(
            Voter(who, weight, ballot[stacked.column], known, self._said(meaning, ballot, known))
            for who, weight, ballot, known in zip(
                self._decoded(stage.poll.rows[places]),
                weights.tolist(),
                ballots.tolist(),
                stage.poll.labelled[places].tolist(),
                strict=True,
            )
        )
        value = stage.values[place, stage.level.predicates.index(stacked)].item()
        value = bool(value) if stacked.kind == "majority" else value
        around = f"Around {', '.join(map(shown, ids))}, the" if ids != self.ids else "The"
        text = f"{around} vote of {meaning.voters} {_result(meaning, value)}"
        level = stage.level
        return Vote(
            predicate=predicate,
            template=stacked.template.name,
            outcome=self.subject.classes[stacked.column] if self.subject.classes else None,
            ids=ids,
            value=value,
            text=text,
            voters=voters,
            base_rate=level.base_rate[stacked.column] if level.smoothing else None,
            base_weight=level.smoothing,
            voter_types=target.types,
        )

    def _share(
        self, predicate: str, meaning: ShareMeaning, ids: tuple[str, ...], row: Rows
    ) -> Vote:
        """In a dependency network, those whose labels or marginals make up a share."""
        heard, dependency = meaning.heard, meaning.dependency
        own = heard.weights[find_rows(row[None], heard.hearers)].tocoo()
        order = np.lexsort((-heard.ballots[own.col], -own.data))
        places, weights = own.col[order], own.data[order].astype(float)
        ballots, names = (
            heard.ballots[places],
            heard.source._decode(meaning.source.types, heard.rows[places]),
        )
        voters = tuple(
            Voter(who, weight, ballot, known, meaning.ballot(ballot, known))
            for who, weight, ballot, known in zip(
                zip(*names, strict=True),
                weights.tolist(),
                ballots.tolist(),
                heard.known[places].tolist(),
                strict=True,
            )
        )
        smoothing = dependency.smoothing
        value = float(
            (weights @ ballots + smoothing * heard.base_rate) / (weights.sum() + smoothing)
        )
        head = Namer(self.wording.ensemble).head
        text = f"The vote of {meaning.voters(head)} is {percent(value)} for {meaning.outcome}"
        return Vote(
            predicate=predicate,
            template=dependency.name,
            outcome=heard.outcome,
            ids=ids,
            value=value,
            text=f"The facts behind {meaning.noun(head)}" if heard.of_facts else text,
            voters=voters,
            base_rate=heard.base_rate,
            base_weight=smoothing,
            voter_types=meaning.source.types,
        )

    def _said(self, meaning: Meaning, ballot: list[float], known: bool) -> str:
        mine = ballot[meaning.stacked.column]
        if meaning.stacked.label is None:
            return f"{'labelled' if known else 'predicted'} {short_number(mine)}"
        if known:
            return f"labelled {self.subject.class_name(ballot.index(max(ballot)))}"
        return f"predicted {percent(mine)} {meaning.outcome}"

    def _decoded(self, rows: Rows) -> list[tuple[str, ...]]:
        columns = self.stage.data._decode(self.wording.ensemble.target.types, rows)
        return list(zip(*columns, strict=True))

    def _tested_on_head(self, goals: Conjunction) -> list[Fact]:
        ids = self.ids
        return [
            (name, *(ids[int(term)] for term in args[: len(ids)]))
            for name, args in literals(goals)
            if name in self.wording.meanings and set(args[: len(ids)]) <= set(range(len(ids)))
        ]

    def _facts(self, goals: Conjunction) -> list[Fact]:
        facts = self._solved(goals, MAX_SOLUTIONS if self.wording.ensemble.counted else 1)
        totals = (
            q for goal in goals if isinstance(goal, Aggregate) for q in quantities(goal.amount)
        )
        return [
            *facts,
            *(
                f
                for total in totals
                for f in self._solved(_cited(total), MAX_SOLUTIONS, total.window)
            ),
        ]

    def _solved(self, goals: Conjunction, limit: int, window: Window | None = None) -> list[Fact]:
        wanted = [goal for goal in goals if isinstance(goal, Literal)]
        if wanted and (goals, limit, window) not in self._cited:
            head = self.wording.ensemble.target.types
            self._cited[goals, limit, window] = [
                self._spelled(literal, {**dict(enumerate(self.ids)), **solution})
                for solution in solutions(self.stage.data, goals, self.row, limit, head, window)
                for literal in wanted
            ]
        return self._cited.get((goals, limit, window), [])

    def _spelled(self, literal: Literal, solution: dict[int, str]) -> Fact:
        """The fact as the dataset spells it, which for a number may not be as the rule does."""
        data = self.stage.data
        domains = [data.domains[name] for name in data.tables[literal.key].predicate.types]
        return literal.name, *(
            solution[term] if isinstance(term, int) else domain.values[domain.code(term)]
            for term, domain in zip(literal.args, domains, strict=True)
        )


def _cited(total: Quantity) -> Conjunction:
    """The latest rows that meet a condition may be earlier than those that a share is of."""
    return total.body if total.window and total.window.last else total.body + total.condition


def _result(meaning: Meaning, value: float | bool) -> str:
    if meaning.stacked.kind == "majority":
        return f"is {'' if value else 'not '}for {meaning.outcome}"
    if meaning.stacked.label is None:
        return f"is {short_number(value)}"
    return f"is {percent(value)} for {meaning.outcome}"
