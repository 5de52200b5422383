"""A stack's levels as steps of one SELECT, as `chain.py` climbs them."""

from typing import Any

from graphstack.data.spelling import NO, YES
from graphstack.model import Groups, Level, chain_to
from graphstack.models.levels import ROUNDING
from graphstack.models.roll import NUMBER_SCALE, PRIME, SHIFT, STEP
from graphstack.models.stacking.chain import adopt, label_free
from graphstack.models.stacking.needs import NO_WEIGHT
from graphstack.translate.sql.examples import labels_of
from graphstack.translate.sql.quantities import check_known
from graphstack.translate.sql.query import THIS, Select, every, when
from graphstack.translate.sql.scoring import Scoring
from graphstack.translate.sql.tables import refuse
from graphstack.translate.sql.voters import LEVEL_0, Voters

_LEVEL = """index estimator source uses_labels predicates base_rate smoothing decimals needs_voters
needs_labels reads_facts"""
# Whose labels an example hears: the training labels, or all that the table has now.
_AUDIENCES = ("taught", "known")


class Climb:
    def __init__(self, model: Any, scoring: Scoring) -> None:
        self._model, self._scoring, self._sql = model, scoring, scoring.sql
        self._data, self._query = adopt(model, model.data), scoring.query
        self._voters = Voters(scoring.facts, self._data, scoring.examples)
        self._width = 1 if model._classes is None else len(model._classes)
        self._outputs: dict[int, str] = {}
        self._lacks: dict[int, list[str]] = {}

    def scores(self, top: Level) -> str:
        """A step with each example's outputs, and the `level` that gave them."""
        levels = self._model.levels_
        if any(each.polls_labels for each in chain_to(levels, top.index)[:-1]):
            refuse("labels vote at several of its levels", LEVEL_0)
        scorers = [levels[0], label_free(levels, top), top]
        aliases = [self._of(each) for each in scorers]
        unvoted, unlabelled = self._lacks[top.index]

        def chosen(values: list[str]) -> str:
            return "CASE WHEN {} THEN {} WHEN {} THEN {} ELSE {} END".format(
                unvoted, values[0], unlabelled, *values[1:]
            )

        listed = [f"{chosen([f'{a}.p{i}' for a in aliases])} AS p{i}" for i in range(self._width)]
        listed.append(f"{chosen([str(each.index) for each in scorers])} AS level")
        return Select(
            self._query, "scores", self._scoring.examples, "e.id", *listed, alias="e"
        ).name

    def _joined(self, step: str) -> str:
        return self._query.join(step, [f"{THIS}.id = e.id"])

    def _of(self, level: Level) -> str:
        if level.index not in self._outputs:
            check_known(level, _LEVEL, f"level {level.index}")
            votes = {} if level.source is None else self._votes(level, level.source)
            self._outputs[level.index] = self._joined(self._scoring.outputs(level.estimator, votes))
        return self._outputs[level.index]

    def _votes(self, level: Level, source: int) -> dict[str, tuple[str, str]]:
        below, sql = self._of(self._model.levels_[source]), self._sql
        said = [f"{below}.p{place}" for place in range(self._width)]
        columns, hears = {"total": sql.number(1)} | {f"b{i}": p for i, p in enumerate(said)}, ""
        if level.uses_labels:
            roll, labels = self._roll()
            hears = f"{roll}.hears"
            for name in _AUDIENCES:
                columns[name] = sql.real(f"{roll}.{name}")
                for place, (own, label) in enumerate(zip(said, labels, strict=True)):
                    columns[f"{name}{place}"] = (
                        f"CASE WHEN {roll}.{name} = 1 THEN {label} ELSE {own} END"
                    )
        listed = (f"{each} AS {name}" for name, each in columns.items())
        ballots = Select(self._query, "ballots", self._scoring.examples, "e.id", *listed, alias="e")
        totals = {
            each: self._joined(self._voters.totals(each, ballots.name, list(columns)))
            for each in level.templates
        }

        def heard(alias: str, column: object = "") -> str:
            cases = " ".join(f"WHEN '{name}' THEN {alias}.{name}{column}" for name in _AUDIENCES)
            return f"coalesce({f'CASE {hears} {cases} END' if hears else f'{alias}.b{column}'}, 0)"

        def lacks(groups: Groups, weights: list[str]) -> list[str]:
            return [
                f"({every(f'{weights[i]} <= {sql.number(NO_WEIGHT)}' for i in g)})" for g in groups
            ]

        weights = [f"coalesce({alias}.total, 0)" for alias in totals.values()]
        unlabelled = [f"{hears} IS NULL"] * bool(hears)
        unlabelled += lacks(level.needs_labels, list(map(heard, totals.values()))) if hears else []
        tests = lacks(level.needs_voters, weights), unlabelled
        step = Select(self._query, "heard", self._scoring.examples, "e.id", alias="e")
        names = (step.add(f"({' OR '.join(each or ['1 = 0'])})") for each in tests)
        self._lacks[level.index] = [f"{self._joined(step.name)}.{name}" for name in names]
        votes, scale = {}, sql.number(10.0**level.decimals)
        for each in level.predicates:
            check_known(each, "name kind template column label", f"the vote {each.name}")
            if each.kind not in ("own", "vote"):
                refuse(f"it does not know the votes of the kind {each.kind}", LEVEL_0)
            value = said[each.column]
            if each.kind == "vote":
                alias, prior = totals[each.template], level.smoothing * level.base_rate[each.column]
                value = f"({heard(alias, each.column)} + {sql.number(prior)})"
                value += f" / (coalesce({alias}.total, 0) + {sql.number(level.smoothing)})"
            value = f"floor({value} * {scale} + {sql.number(ROUNDING)}) / {scale}"
            votes[f"{each.name}/2"] = step.name, step.add(value)
        return votes

    def _roll(self) -> tuple[str, list[str]]:
        """A row for each example that says whose labels it `hears`, and its label's ballot.

        As in `roll.py`, checksums tell whether the table still has just the training labels.
        """
        query, sql, origin = self._query, self._sql, self._model._origin
        if origin.mask is None or not origin.mask.taught:
            refuse("the labels that vote in it are not those of your tables", LEVEL_0)
        label = self._joined(labels_of(self._scoring.facts, origin.target)) + ".label"
        size = f"CAST(floor(abs({label} * {sql.number(NUMBER_SCALE)})) AS BIGINT) % {PRIME} + 1"
        code, ballots = size, [label]
        if self._model._classes is not None:
            texts = [
                (NO, YES)[c] if type(c) is bool else str(c) for c in self._model._classes.tolist()
            ]
            cases = " ".join(f"WHEN {sql.literal(t)} THEN {i + 1}" for i, t in enumerate(texts))
            code = f"CASE {label} {cases} END"
            ballots = [f"CASE WHEN {label} = {sql.literal(t)} THEN 1 ELSE 0 END" for t in texts]
        place = f"ROW_NUMBER() OVER (ORDER BY e.id{sql.by_bytes})"
        listed = f"CAST({place} AS BIGINT) AS place", f"CAST(coalesce({code}, 0) AS BIGINT) AS code"
        roll = Select(query, "roll", self._scoring.examples, "e.id", *listed, alias="e").name
        mask, term = origin.mask, f"((place - 1) * {STEP} + (1 + code) * {SHIFT}) % {PRIME}"
        bit = f"substr('{mask.taught}', CAST(place AS INTEGER), 1) = '1'"
        terms = query.step(
            "roll",
            f"SELECT id, code, ({term}) * ({term}) % {PRIME} * ({term}) % {PRIME} AS term, "
            f"CASE WHEN {bit} THEN 1 ELSE 0 END AS taught FROM {roll} r",
        )
        is_intact = (
            f"count(*) = {len(mask.taught)} AND sum(term * taught) % {PRIME} = {mask.of_taught}"
        )
        state = query.step(
            "roll",
            f"SELECT sum(term) % {PRIME} = {mask.of_all} AS same, {is_intact} AS intact, "
            f"max(code) > 0 AS labelled FROM {terms} r",
        )
        hears = f"CASE WHEN same OR code > 0 THEN {when(['intact'], repr('taught'))} "
        hears += "WHEN labelled THEN 'known' END"
        found = query.step(
            "roll",
            f"SELECT id, taught, CASE WHEN code > 0 THEN 1 ELSE 0 END AS known, {hears} AS hears "
            f"FROM {terms} r CROSS JOIN {state} s",
        )
        return self._joined(found), ballots
