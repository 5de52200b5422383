"""The statements of a stacked script that put a template's votes on the scratch nodes."""

from dataclasses import dataclass, replace
from textwrap import indent

from graphstack.data import Dataset, Target
from graphstack.errors import InputError
from graphstack.graph.cypher import literal, quote
from graphstack.model import Groups, Level, Stacked
from graphstack.models.levels import ROUNDING
from graphstack.models.stacking.cypher import labels
from graphstack.models.stacking.needs import NO_WEIGHT
from graphstack.templates import Template
from graphstack.templates.fitness import attribute_key, is_nearest, no_cypher, value_places
from graphstack.templates.queries import example_cypher
from graphstack.templates.template import TIE
from graphstack.translate.cypher.places import Places
from graphstack.translate.cypher.scoring import comment


@dataclass(frozen=True)
class Votes:
    """`_name` is the script's, as a literal, and `_scratch` the pattern of its nodes."""

    _data: Dataset
    _target: Target
    _places: Places
    _name: str
    _scratch: str
    _own_graph: bool

    def statement(self, level: Level, template: Template) -> str:
        if template.kind == "user" and self._own_graph:
            raise InputError(
                f"The template {template} is written for the stored dataset, not for your own "
                "graph. Ask for level 0, or leave out --own-graph."
            )
        if is_nearest(template, self._data):
            raise no_cypher(template)
        if template.kind == "similar":
            return self._by_value(level, template)
        schema = self._places.schema(list(self._data.tables))
        voters = example_cypher(replace(template, pairwise=False), schema, self._target.types)
        if len(self._target.types) == 1:
            start = f"MATCH (example:{self._scratch})-[:HAS_ARGUMENT]->(entity)"
            peer = (
                f"OPTIONAL MATCH (voter)<-[:HAS_ARGUMENT]-(peer:{self._scratch})\n"
                "WHERE peer <> example AND peer.world = example.world"
            )
        else:  # among pairs, a template starts and ends at the nodes that point at them
            start = f"MATCH (example:{self._scratch}) WITH example, example AS entity"
            ours = f"voter.script = {self._name} AND voter <> example"
            peer = f"WITH example, weight, CASE WHEN {ours} THEN voter END AS peer"
        ballot = f"peer.level{level.source}"
        if level.uses_labels:
            ballot = labels.ballot("peer", "example.hears", level.source)
        predicates = [each for each in level.predicates if each.template == template]
        sums = [f"{_tally(each)} AS sum{place}" for place, each in enumerate(predicates)]
        if level.needs_labels:
            sums.append("sum(CASE WHEN is_known THEN weight END) AS known")
        return "\n".join([
            comment(f"The vote of {template} for level {level.index}."),
            start,
            f"OPTIONAL CALL (entity) {{\n{indent(voters, '  ')}\n}}",
            peer,
            f"WITH example, {ballot} AS ballot,",
            *["     example.hears IN peer.heard_by AS is_known,"] * bool(level.needs_labels),
            "     CASE WHEN peer IS NOT NULL THEN weight END AS weight",
            "WITH example, sum(weight) AS total,\n     " + ",\n     ".join(sums),
            _setting(level, template),
        ])  # fmt: skip

    def _by_value(self, level: Level, template: Template) -> str:
        """Ballots are added up for each value, so that no two entities need be compared."""
        data = self._data
        key = attribute_key(data, template.attribute, self._target.types[0])
        entity, value = value_places(data, key)
        facts = self._places.facts(data.tables[key].predicate, entity, "entity", once=False)
        held = f"[item IN {facts.items or '[0]'} | {facts.arguments('item')[value]}]"
        ballot = f"example.level{level.source}"
        audiences, listening = "[null]", ""
        if level.uses_labels:
            ballot = labels.ballot("example", "audience", level.source)
            audiences = labels.AUDIENCES
            listening = " WITH * WHERE audience = coalesce(holder[0].hears, 'dataset')"
        predicates = list(enumerate(p for p in level.predicates if p.template == template))
        sums = [f"{_tally(each)} AS all{place}" for place, each in predicates]
        others = [
            f"sum(share * (all{place} - own[{each.column}])) AS sum{place}"
            for place, each in predicates
        ]
        if level.needs_labels:
            sums.append("count(CASE WHEN audience IN example.heard_by THEN 1 END) AS labelled")
            is_own = "toInteger(audience IN example.heard_by)"
            others.append(f"sum(share * (labelled - {is_own})) AS known")
        own = "holder[1]"
        if predicates[0][1].kind == "majority":
            own = f"[said IN {own} | CASE WHEN said >= 0.5 THEN 1.0 ELSE 0.0 END]"
        return "\n".join([
            comment(f"The vote of {template} for level {level.index}."),
            f"MATCH (example:{self._scratch})-[:HAS_ARGUMENT]->(entity)",
            f"UNWIND coalesce({held}, []) + [null] AS value",
            f"WITH DISTINCT example, value UNWIND {audiences} AS audience",
            f"WITH example, value, audience, {ballot} AS ballot, 1.0 AS weight",
            "WITH example.world AS world, value, audience,",
            "     collect([example, ballot]) AS holders,\n     "
            + ",\n     ".join(sums),
            f"UNWIND holders AS holder{listening}",
            f"WITH *, holder[0] AS example, {own} AS own,",
            "     CASE WHEN value IS NULL THEN 0.0 ELSE 1.0 / size(holders) END AS share",
            "WITH example, sum(share * (size(holders) - 1)) AS total,\n     "
            + ",\n     ".join(others),
            _setting(level, template),
        ])  # fmt: skip


def _setting(level: Level, template: Template) -> str:
    """From `total`, the weight of all voters, and a sum for each of the template's predicates."""
    predicates = (each for each in level.predicates if each.template == template)
    settings = [
        f"example.{quote(each.name)} = {_vote_value(level, each, f'sum{place}')}"
        for place, each in enumerate(predicates)
    ]
    for name, groups in (("total", level.needs_voters), ("known", level.needs_labels)):
        if groups:
            settings.append(f"{_had(level, name, level.templates.index(template))} = {name}")
    return "SET " + ",\n    ".join(settings)


def lacking(level: Level) -> tuple[list[str], list[str]]:
    """Tests of whether `example` lacks the voters that the level needs, and the known labels."""

    def tests(name: str, groups: Groups) -> list[str]:
        weights = (" + ".join(_had(level, name, place) for place in group) for group in groups)
        return [f"{each} <= {literal(NO_WEIGHT)}" for each in weights]

    return tests("total", level.needs_voters), tests("known", level.needs_labels)


def _had(level: Level, name: str, template: int) -> str:
    return f"example.{name}{level.index}_{template}"


def _tally(each: Stacked) -> str:
    said = f"ballot[{each.column}]"
    if each.kind == "majority":
        return f"sum(CASE WHEN {said} >= 0.5 THEN weight ELSE 0.0 END)"
    return f"sum(weight * {said})"


def _vote_value(level: Level, each: Stacked, tally: str) -> str:
    if each.kind == "majority":
        assert each.template is not None
        lead = f">= {literal(-TIE)}" if each.template.kind == "hlfl" else f"> {literal(TIE)}"
        return f"(2 * {tally} - total {lead})"
    prior = literal(level.smoothing * level.base_rate[each.column])
    return rounded(f"({tally} + {prior}) / (total + {literal(level.smoothing)})", level)


def rounded(number: str, level: Level) -> str:
    scale = literal(10.0**level.decimals)
    return f"floor({number} * {scale} + {ROUNDING}) / {scale}"
