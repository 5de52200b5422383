"""Whole queries for people to paste into Browser. They take no parameters."""

from collections.abc import Sequence
from textwrap import indent
from typing import NamedTuple

from graphstack.errors import InputError
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import literal, load_query
from graphstack.graph.relationship_types import type_to_write, with_own_types
from graphstack.graph.run_records import LevelRecord, PredicateRecord, StoredLevel, StoredRun
from graphstack.templates.queries import Schema, entity_cypher, example_cypher
from graphstack.templates.template import TIE, Template


class Tally(NamedTuple):
    """Some levels of a run, which have the same predicates."""

    run: str
    types: tuple[str, ...]
    levels: Sequence[int]
    predicates: Sequence[PredicateRecord]


def voting_level(run: StoredRun, template: Template) -> StoredLevel | None:
    """The last level that used the template, else the last that heard votes."""
    return max(
        (level for level in run.levels if level.has_ballots),
        key=lambda level: (uses(level, template), level.index),
        default=None,
    )


def uses(level: LevelRecord | StoredLevel, template: Template) -> bool:
    return any(each.template == template.name for each in level.predicates)


def tally_of(template: Template, run: StoredRun, levels: Sequence[StoredLevel]) -> Tally:
    """Where the run did not use the template, its predicates get the names they would have had."""
    for level in levels:
        if not level.has_ballots:
            raise InputError(
                f"Level {level.index} of {run.id} hears no votes. Choose a level above 0, of a "
                "run that stacks."
            )
    predicates = levels[-1].predicates
    if not uses(levels[-1], template):
        named = bool(run.classes) and isinstance(run.classes[0], str)
        kind = "majority" if predicates[0].kind == "majority" else "vote"
        predicates = tuple(
            PredicateRecord(
                f"{template.slug}_{run.classes[c] if named else run.target}", kind, template.name, c
            )
            for c in dict.fromkeys(each.column for each in predicates)
        )
    return Tally(run.id, run.types, [each.index for each in levels], predicates)


def votes_query(template: Template, schema: Schema, tally: Tally, entity: str | None) -> str:
    """The query that works out a level's votes again, or lists the voters of one example."""
    if entity is None:
        return load_query("votes/votes", tally=_tally(template, schema, tally))
    return load_query(
        "votes/ballots",
        run=literal(tally.run),
        level=tally.levels[0],
        template=indent(example_cypher(template, schema, tally.types), "  "),
        entity=literal(entity),
        name=literal(template.name),
    )


def write_query(template: Template, schema: Schema, tally: Tally, connection: Connection) -> str:
    """The query that tallies the votes and writes them as STACKED."""
    stacked = type_to_write(connection, "STACKED")
    return load_query(
        "votes/write",
        tally=with_own_types(connection, _tally(template, schema, tally)),
        stack=load_query(
            "votes/stack", verb="MERGE", type=stacked, name=literal(template.name)
        ).rstrip(),
    )


def voters_query(template: Template, schema: Schema, type_name: str, entity: str | None) -> str:
    """The query that shows who would vote, where there are no predictions yet."""
    return load_query(
        "votes/voters",
        load=literal(schema.layout.load),
        label=schema.label(type_name),
        entity=literal(entity),
        template=indent(entity_cypher(template, schema, type_name), "  "),
    )


def _tally(template: Template, schema: Schema, tally: Tally) -> str:
    """In Cypher, `Template.holds` for the paper's variant and `mean_votes` for the default."""
    predicates = [each for each in tally.predicates if each.template == template.name]
    columns = [int(each.column) for each in predicates]
    if predicates[0].kind == "majority":
        term = "sum(CASE WHEN ballot[{}] >= 0.5 THEN weight ELSE -weight END)"
        value = f"sums[i] >= {-TIE!r}" if template.kind == "hlfl" else f"sums[i] > {TIE!r}"
    else:
        term = "sum(weight * ballot[{}])"
        base_rate = f"level['base_rate_' + own.poll][{literal(columns)}[i]]"
        value = f"(sums[i] + level.smoothing * {base_rate})\n        / (total + level.smoothing)"
    return load_query(
        "votes/tally",
        run=literal(tally.run),
        levels=literal(tally.levels),
        template=indent(example_cypher(template, schema, tally.types), "  "),
        sums=",\n      ".join(map(term.format, columns)),
        predicates=literal([each.name for each in predicates]),
        value=value,
    ).rstrip()
