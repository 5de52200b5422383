"""Whole queries for people to paste into Browser. They only read, and take no parameters."""

from textwrap import indent

from graphstack.errors import InputError
from graphstack.graph.cypher import literal, load_query
from graphstack.graph.run_records import StoredLevel, StoredRun
from graphstack.templates.queries import Schema, entity_cypher, example_cypher
from graphstack.templates.template import TIE, Template


def voting_level(run: StoredRun, template: Template) -> StoredLevel | None:
    """The last level that used the template, else the last that heard votes."""
    return max(
        (level for level in run.levels if level.has_ballots),
        key=lambda level: (uses(level, template), level.index),
        default=None,
    )


def uses(level: StoredLevel, template: Template) -> bool:
    return any(each.template == template.name for each in level.predicates)


def votes_query(
    template: Template, schema: Schema, run: StoredRun, level: StoredLevel, entity: str | None
) -> str:
    """The query that works out a level's votes again, or lists the voters of one example."""
    if not level.has_ballots:
        raise InputError(
            f"Level {level.index} of {run.id} hears no votes. Choose a level above 0, of a run "
            "that stacks."
        )
    shared = {
        "run": literal(run.id),
        "level": level.index,
        "template": indent(example_cypher(template, schema, run.types), "  "),
    }
    if entity is not None:
        chosen = {"entity": literal(entity), "name": literal(template.name)}
        return load_query("votes/ballots", **shared, **chosen)
    predicates = literal(_predicates(template, run, level))
    return load_query("votes/votes", **shared, predicates=predicates, value=_rule(template, level))


def voters_query(template: Template, schema: Schema, type_name: str, entity: str | None) -> str:
    """The query that shows who would vote, where there are no predictions yet."""
    return load_query(
        "votes/voters",
        load=literal(schema.layout.load),
        label=schema.label(type_name),
        entity=literal(entity),
        template=indent(entity_cypher(template, schema, type_name), "  "),
    )


def _predicates(template: Template, run: StoredRun, level: StoredLevel) -> list[tuple[str, int]]:
    """Each predicate's name and its column of the ballots; made up if the level lacks them."""
    if uses(level, template):
        return [(p.name, p.column) for p in level.predicates if p.template == template.name]
    columns = dict.fromkeys(each.column for each in level.predicates)
    named = bool(run.classes) and isinstance(run.classes[0], str)
    return [(f"{template.slug}_{run.classes[c] if named else run.target}", c) for c in columns]


def _rule(template: Template, level: StoredLevel) -> str:
    """In Cypher, `Template.holds` for the paper's variant and `mean_votes` for the default."""
    if level.predicates[0].kind != "majority":
        return "(soft + smoothing * base_rate) / (total + smoothing)"
    return f"lead >= {literal(-TIE)}" if template.kind == "hlfl" else f"lead > {literal(TIE)}"
