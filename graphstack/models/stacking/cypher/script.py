"""A stacked model as a script, with a statement for each step.

Between statements, each example's outputs and votes wait on a scratch node that points at its
entities. The first statement clears what an interrupted script left, and the last deletes the rest.
"""

import hashlib
from collections.abc import Iterator, Sequence

from graphstack.data import Predicate
from graphstack.errors import InputError
from graphstack.graph.cypher import literal, quote
from graphstack.logic.rules import Ensemble
from graphstack.model import Level, Stacked
from graphstack.models.stacking.chain import label_free
from graphstack.models.stacking.cypher import labels
from graphstack.models.stacking.cypher.votes import Votes, lacking, rounded
from graphstack.translate.cypher.goals import Translator, head_variables
from graphstack.translate.cypher.places import Facts, Places, argument_nodes, collected, demand
from graphstack.translate.cypher.scoring import comment, scoring
from graphstack.translate.subject import Subject, level_title


class Stack:
    def __init__(self, subject: Subject, places: Places, top: Level, *, own_graph: bool) -> None:
        self._subject, self._places, self._own_graph = subject, places, own_graph
        self._target = subject.ensemble.target
        self._head = head_variables(self._target.types)
        self._top, self._without_labels = top, label_free(subject.levels, top)
        if top.uses_labels and subject.model._origin.needs_ids(
            subject.data, subject.model._classes
        ):
            raise InputError(
                f"The labels that vote in this model are not those of {subject.data.name}, so "
                "Cypher cannot read them from the graph. Learn from a dataset that has these "
                f"labels, or ask for level {self._without_labels.index}, at which none votes."
            )
        model = repr([subject.data.name, own_graph, top.index, top.estimator.ensemble_])
        self._name = literal(hashlib.sha256(model.encode()).hexdigest()[:12])
        self._scratch = f"GsScratch {{script: {self._name}}}"
        if not places.lists_examples(self._target):
            raise InputError(
                f"The graph does not list the examples of {self._target.name}, which vote in this "
                "model. Load the dataset with that target, or ask for level 0."
            )

    def statements(self, ids: Sequence[str], result: str) -> list[str]:
        create, steps = self._create(ids), list(self._steps())
        guard = self._places.guard()
        no_voters, no_labels = lacking(self._top)
        no_labels += ["example.hears IS NULL"] * self._top.uses_labels
        stand_ins = [
            f"WHEN {' OR '.join(tests)} THEN example.level{index} "
            for tests, index in ((no_voters, 0), (no_labels, self._without_labels.index))
            if tests
        ]
        chosen = f"example.level{self._top.index}"
        if stand_ins:
            chosen = f"CASE {''.join(stand_ins)}ELSE {chosen} END"
        whole = demand(
            f"starts = 1 AND reached = [{len(steps)}]",
            "A statement failed or was left out, or the script ran twice at once. Run it again.",
        )
        return [
            "// Run the statements in order. They keep their work on GsScratch nodes, which the\n"
            f"// last one deletes.\nMATCH (example:{self._scratch}) DETACH DELETE example",
            "\n".join([*guard, create]),
            *(
                f"{step}\nSET example.step = CASE example.step WHEN {n} THEN {n + 1} ELSE -1 END"
                for n, step in enumerate(steps)
            ),
            "\n".join([
                f"// The scores.\nMATCH (example:{self._scratch})",
                "WITH collect(example) AS examples, count(DISTINCT example.started) AS starts,",
                f"     collect(DISTINCT example.step) AS reached\n{whole}",
                "UNWIND examples AS example",
                f"WITH example, example.ids AS ids, {chosen} AS outputs",
                f"DETACH DELETE example\n{result}",
            ]),
        ]  # fmt: skip

    def _steps(self) -> Iterator[str]:
        subject = self._subject
        if self._top.uses_labels:
            yield labels.hearing(self._scratch, len(self._head), subject.model._origin.mask)
        about = subject.data, self._target, self._places
        votes = Votes(*about, self._name, self._scratch, self._own_graph)
        tops = self._top, self._without_labels
        levels = {level.index: level for top in tops for level in subject.chain(top.index)}
        for _, level in sorted(levels.items()):
            yield from (votes.statement(level, template) for template in level.templates)
            yield self._score(level)

    def _create(self, ids: Sequence[str]) -> str:
        places, head = self._places, self._head
        properties = (
            f"script: {self._name}, ids: [{', '.join(ids)}], world: {places.world(head[0])}"
        )
        lines = [
            "// A scratch node for each example.",
            places.examples(self._target, head),
            f"CREATE (example:GsExample:GsScratch {{{properties},",
            "                                     started: datetime.statement(), step: 0})",
            *(f"CREATE {arrow}" for arrow in self._arrows()),
        ]
        if self._top.uses_labels:
            label, in_test = places.label(self._target, head)
            lines.append(labels.label_setting(label, in_test, self._subject.classes))
        return "\n".join(lines)

    def _arrows(self) -> list[str]:
        return [
            f"(example)-[:HAS_ARGUMENT {{position: {place}}}]->({variable})"
            for place, variable in enumerate(self._head)
        ]

    def _score(self, level: Level) -> str:
        stacked = {each.name: each for each in level.predicates}

        def translate(ensemble: Ensemble) -> Translator:
            def facts(
                predicate: Predicate, place: int | None, node: str, given: Sequence[str | None]
            ) -> Facts | None:
                if (each := stacked.get(predicate.name)) is None:
                    return None
                return self._stacked_facts(level, each, place, node, given)

            return Translator(ensemble, self._places, facts)

        source = "\n".join(
            f"MATCH {each}" for each in [f"(example:{self._scratch})", *self._arrows()]
        )
        kept = ["example", *self._head]
        return "\n".join([
            comment(f"{level_title(level)}."),
            scoring(level.estimator, translate, source, kept),
            f"SET example.level{level.index} = outputs",
        ])  # fmt: skip

    def _stacked_facts(
        self,
        level: Level,
        each: Stacked,
        place: int | None,
        node: str,
        given: Sequence[str | None],
    ) -> Facts:
        head, places = self._head, range(len(self._head))
        is_own = list(given[: len(head)]) == head
        holder = "example" if is_own else "fact"
        value = f"{holder}.{quote(each.name)}"
        if each.kind == "own":
            value = rounded(f"{holder}.level{level.source}[{each.column}]", level)
        found = argument_nodes(self._scratch, place, places)
        others = [None if i == place else f"_at_{i}" for i in places]
        if each.kind == "majority":
            own = Facts(None, lambda _: head, (value,))
            return own if is_own else collected(node, f"{found} WHERE {value}", others)
        own = Facts(None, lambda _: [*head, value])
        return own if is_own else collected(node, found, [*others, value])
