"""A stacked model as a script, with a statement for each step.

Between statements, each example's outputs and votes wait on a scratch node that points at its
entities. The first statement clears what an interrupted script left, and the last deletes the rest.
"""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np

from graphstack.data import Predicate
from graphstack.errors import InputError
from graphstack.graph.cypher import literal, quote
from graphstack.report.cypher import packing
from graphstack.report.cypher.goals import Translator, head_variables
from graphstack.report.cypher.places import Facts, Places, argument_nodes, collected
from graphstack.report.cypher.scoring import comment, scoring
from graphstack.report.cypher.votes import Votes, rounded
from graphstack.report.subject import Subject, level_title
from graphstack.stack.chain import known_labels, label_free
from graphstack.stack.levels import Known, Level, Stacked


class Stack:
    def __init__(self, subject: Subject, places: Places, top: Level, *, own_graph: bool) -> None:
        self._subject, self._places, self._own_graph = subject, places, own_graph
        self._target = subject.ensemble.target
        self._head = head_variables(self._target.types)
        self._known = known_labels(subject.model) if top.uses_labels else None
        self._without_labels = label_free(subject.levels, top)
        self._top = top if self._known is not None else self._without_labels
        model = repr([subject.data.name, own_graph, top.index, top.estimator.ensemble_])
        self._name = literal(hashlib.sha256(model.encode()).hexdigest()[:12])
        self._scratch = f"GsScratch {{script: {self._name}}}"
        if not places.lists_examples(self._target):
            raise InputError(
                f"The graph does not list the examples of {self._target.name}, which vote in this "
                "model. Load the dataset with that target, or ask for level 0."
            )

    def statements(self, ids: Sequence[str], result: str) -> Iterator[str]:
        yield (
            "// Run the statements in order. They keep their work on GsScratch nodes, which the\n"
            f"// last one deletes.\nMATCH (example:{self._scratch}) DETACH DELETE example"
        )
        yield self._create(ids)
        if self._known is not None:
            yield self._labels(self._known)
        chosen, tops = self._choice()
        about = self._subject.data, self._target, self._places
        votes = Votes(*about, self._name, self._scratch, self._own_graph)
        levels = {level.index: level for top in tops for level in self._subject.chain(top.index)}
        for _, level in sorted(levels.items()):
            yield from (votes.statement(level, template) for template in level.templates)
            yield self._score(level)
        yield (
            f"// The scores.\nMATCH (example:{self._scratch})\n"
            f"WITH example, example.ids AS ids, {chosen} AS outputs\n"
            f"DETACH DELETE example\n{result}"
        )

    def _create(self, ids: Sequence[str]) -> str:
        world = self._places.world(self._head[0])
        properties = f"script: {self._name}, ids: [{', '.join(ids)}], world: {world}"
        return "\n".join([
            "// A scratch node for each example.",
            self._places.examples(self._target, self._head),
            f"CREATE (example:GsExample:GsScratch {{{properties}}})",
            *(f"CREATE {arrow}" for arrow in self._arrows()),
        ])  # fmt: skip

    def _arrows(self) -> list[str]:
        return [
            f"(example)-[:HAS_ARGUMENT {{position: {place}}}]->({variable})"
            for place, variable in enumerate(self._head)
        ]

    def _labels(self, known: Known) -> str:
        """Joined by grouping, since no index holds the ids."""
        ids = [
            packing.texts(column.tolist())
            for _, column in self._subject.data._frame(known.rows).items()
        ]
        count = len(self._subject.classes)
        values = known.values.argmax(axis=1) if count else known.values[:, 0]
        labels = packing.rows([str(each) if count else packing.number(each)] for each in values)
        lists = "".join(f"{each} AS ids{place},\n" for place, each in enumerate(ids))
        own = ", ".join(f"ids{place}[i]" for place in range(len(ids)))
        one_hot = f"[i IN range(0, {count - 1}) | CASE i WHEN label THEN 1.0 ELSE 0.0 END]"
        return "\n".join([
            "// The known labels, which vote in place of their examples' predictions.",
            f"CALL () {{\n  WITH {lists}{labels} AS labels",
            "  UNWIND range(0, size(labels) - 1) AS i",
            f"  RETURN [{own}] AS ids, toFloat(labels[i]) AS label, null AS example",
            f"  UNION ALL\n  MATCH (example:{self._scratch})",
            "  RETURN example.ids AS ids, null AS label, example\n}",
            "WITH ids, max(label) AS label, collect(example) AS examples WHERE label IS NOT NULL",
            f"UNWIND examples AS example\nSET example.label = {one_hot if count else '[label]'}",
        ])  # fmt: skip

    def _choice(self) -> tuple[str, list[Level]]:
        """Each example's outputs, as in Python: without labels wherever none may vote for it."""
        tests = []
        if self._known is not None:
            data = self._subject.data
            worlds = [data.worlds[each] for each in np.unique(self._known.rows[:, 0])]
            tests += [f"example.world IN {literal(worlds)}"] * (len(worlds) < len(data.worlds))
            model = self._subject.model
            tests += ["example.label IS NULL"] * (not model._origin.matches(data, model._classes))
        best, other = (f"example.level{each.index}" for each in (self._top, self._without_labels))
        if not tests:
            return best, [self._top]
        chosen = f"CASE WHEN {' AND '.join(tests)} THEN {best} ELSE {other} END"
        return chosen, [self._top, self._without_labels]

    def _score(self, level: Level) -> str:
        ensemble, stacked = (
            level.estimator.ensemble_,
            {each.name: each for each in level.predicates},
        )

        def facts(
            predicate: Predicate, place: int | None, node: str, given: Sequence[str | None]
        ) -> Facts | None:
            if (each := stacked.get(predicate.name)) is None:
                return None
            return self._stacked_facts(level, each, place, node, given, translator)

        translator = Translator(ensemble, self._places, facts)
        source = "\n".join(
            f"MATCH {each}" for each in [f"(example:{self._scratch})", *self._arrows()]
        )
        kept = ["example", *self._head]
        return "\n".join([
            comment(f"{level_title(level)}."),
            scoring(ensemble, translator, source, kept, self._subject.output_names),
            f"SET example.level{level.index} = outputs",
        ])  # fmt: skip

    def _stacked_facts(
        self,
        level: Level,
        each: Stacked,
        place: int | None,
        node: str,
        given: Sequence[str | None],
        translator: Translator,
    ) -> Facts:
        head, value = self._head, f"example.{quote(each.name)}"
        if each.kind == "own":
            value = rounded(f"example.level{level.source}[{each.column}]", level)
        if each.kind != "majority":
            amount = translator.amount(value)
            return Facts(None, lambda _: [*head, amount])
        if list(given) == head:
            return Facts(None, lambda _: head, (value,))
        places = range(len(head))
        found = f"{argument_nodes(self._scratch, place, places)} WHERE fact.{quote(each.name)}"
        return collected(node, found, [None if i == place else f"_at_{i}" for i in places])
