"""`graphstack rules`, `explain`, `predict`, `impute`, `cypher`, `sql` and `report`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.calls import calls_for, opened_model
from graphstack.cli.decisions import explain_policy, policy_in
from graphstack.cli.options import Threshold, WithIds, option
from graphstack.cli.output import (
    ForceFlag,
    JsonFlag,
    print_json,
    print_note,
    print_table,
    print_text,
)
from graphstack.cli.reading import (
    Active,
    AsOf,
    AtDate,
    Columns,
    DayFirst,
    Decimal,
    Encoding,
    Text,
    Texts,
    column_roles,
)
from graphstack.errors import Drift, GraphstackError

_ROWS_SHOWN = 50
_MODEL_HELP = "A run's id, a dataset's name for its promoted or latest run, or a model file."

Model = Annotated[str, Argument(metavar="RUN", help=_MODEL_HELP)]
OptionalModel = Annotated[
    str | None,
    Argument(metavar="[RUN]", help=f"{_MODEL_HELP} Default: the latest run.", show_default=False),
]
FileFacts = Annotated[
    str | None,
    Option(help="The facts for a model file: a stored dataset, or a path.", show_default=False),
]
OtherFacts = Annotated[
    str | None,
    Option(
        help="Use these facts: a stored dataset, or a path that is read as the model's data was.",
        show_default=False,
    ),
]
Level = Annotated[
    int | None, Option(help="A level of a stacked model. Default: the last.", show_default=False)
]
World = Annotated[
    str | None, Option(help="The world, where a dataset has several.", show_default=False)
]


def rules(
    model: OptionalModel = None,
    format: Annotated[
        str,
        Option(help="list; the trees as text, prolog or dot; Prolog's facts; Alchemy's mln or db."),
    ] = "list",
    top: Annotated[
        int | None,
        Option(help="Rules under each heading, or trees of each class.", show_default=False),
    ] = None,
    all_rules: Annotated[bool, Option("--all", help="List every rule.")] = False,
    level: Level = None,
    dataset: FileFacts = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a model as a short ranked list of rules, or as its full trees.

    Examples:
      graphstack rules cora
      graphstack rules cora --level 0 --format dot --top 1 | dot -Tsvg > trees.svg
      graphstack rules model.json --dataset cora
    """
    options: dict[str, Any] = {"format": format, "top": top, "all_rules": all_rules}
    if policy := policy_in(model):
        found = policy.rules(**options)
    else:
        with calls_for(model, dataset) as calls:
            found = calls.rules(model, dataset=dataset, level=level, **options)
    if as_json:
        print_json({"format": format, "text": found} if isinstance(found, str) else found.to_dict())
    else:
        print_text(str(found).rstrip("\n"))


def explain(
    model: Model,
    ids: Annotated[list[str], Argument(metavar="ID...", help="An entity's id, or a pair's two.")],
    outcome: Annotated[
        str | None,
        Option(help="The class to explain. Default: the predicted one.", show_default=False),
    ] = None,
    top: Annotated[int, Option(help="How many quantities and voters to print.")] = 5,
    level: Level = None,
    dataset: OtherFacts = None,
    as_of: AsOf = None,
    at: AtDate = None,
    active: Active = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    columns: Columns = None,
    world: World = None,
    as_json: JsonFlag = False,
) -> None:
    """Show why one entity or pair gets its score: the rules, the facts and the votes.

    Examples:
      graphstack explain cora 35
      graphstack explain cora 35 --outcome Theory
      graphstack explain policy.json problem.pddl "unstack(d, c)" "move(d, c, e)"
      graphstack explain uwcse_advisedby person100 person235
    """
    if policy := policy_in(model):
        return explain_policy(policy, ids, dataset, top, as_json)
    example = ids[0] if len(ids) == 1 else tuple(ids)
    how = _how_to_read(as_of, encoding, decimal, day_first, columns, at=at, active=active)
    with calls_for(model, dataset, how) as calls:
        found = calls.explain(
            model,
            example,
            dataset=dataset,
            outcome=outcome,
            top=top,
            level=level,
            world=world,
            **how,
        )
    if as_json:
        print_json(found.to_dict())
    else:
        print_text(found)


def predict(
    model: OptionalModel = None,
    ids: Annotated[
        list[str] | None,
        Argument(
            metavar="[ID]...",
            help="Entities, or pairs as a,b. Default: those with no label.",
            show_default=False,
        ),
    ] = None,
    dataset: OtherFacts = None,
    as_of: AsOf = None,
    at: AtDate = None,
    active: Active = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    columns: Columns = None,
    all_examples: Annotated[bool, Option("--all", help="Score labelled examples too.")] = False,
    out: Annotated[
        str | None,
        option(help="Write a .csv, .xlsx or .parquet file, or to a database.", metavar="PATH"),
    ] = None,
    table: Annotated[
        str | None,
        option(help="The table to make in the database file or URL of --out.", metavar="NAME"),
    ] = None,
    force: ForceFlag = False,
    write: Annotated[bool, Option("--write", help="Store the scores in the graph.")] = False,
    write_property: Annotated[
        str | None, option(help="Set this property on your own nodes.", metavar="NAME")
    ] = None,
    top: Annotated[int | None, option(help="List only this many, the highest first.")] = None,
    reasons: Annotated[bool, Option("--reasons", help="Say why each scores high.")] = False,
    threshold: Threshold = None,
    allow_drift: Annotated[
        bool, Option("--allow-drift", help="Score data that is unlike the training data.")
    ] = False,
    level: Level = None,
    world: World = None,
    as_json: JsonFlag = False,
) -> None:
    """Score the entities that have no label, named ones, or another dataset.

    Examples:
      graphstack predict shop --out churn.csv
      graphstack predict shop --top 50 --reasons --out calls.xlsx
      graphstack predict shop --out shop.db --table churn_scores
      graphstack predict cora 35 40
      graphstack predict model.json --dataset next-year/
      graphstack predict churn.json --dataset july/ --at 2024-08-01
    """
    options: dict[str, Any] = {"all_examples": all_examples, "level": level, "world": world}
    options |= {"out": out, "table": table, "force": force, "top": top, "reasons": reasons}
    options |= {"threshold": threshold, "allow_drift": allow_drift}
    stores = write or write_property is not None
    how = _how_to_read(as_of, encoding, decimal, day_first, columns, at=at, active=active)
    with calls_for(None if stores else model, dataset, how) as calls:
        options |= {"write": write, "write_property": write_property} if stores else {}
        try:
            scores = calls.predict(model, ids or None, dataset=dataset, **options, **how)
        except Drift as refusal:
            if as_json:
                print_json({"drift": refusal.changes})
            raise
    if as_json:
        print_json({**scores.attrs, "predictions": scores.to_dict("records")})
    elif len(scores) and out is None and (top or reasons or not stores):
        brief = scores[[name for name in scores if not name.startswith("probability_")]]
        shown = brief if ids or top else brief.head(_ROWS_SHOWN)
        print_table(list(shown), shown.itertuples(index=False))
        if len(shown) < len(scores):
            print_note(f"These are the first {len(shown)}. For all, use --out or --json.")


def impute(
    model: OptionalModel = None,
    dataset: OtherFacts = None,
    as_of: AsOf = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    columns: Columns = None,
    all_values: Annotated[bool, Option("--all", help="List every possible value.")] = False,
    out: Annotated[Path | None, option(help="Write a .csv file.")] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """List the unknown facts, each with its likeliest value and that value's probability.

    Examples:
      graphstack impute clinic --out filled.csv
      graphstack impute model.json --dataset july/ --all
    """
    options: dict[str, Any] = {"all_values": all_values, "out": out, "force": force}
    how = _how_to_read(as_of, encoding, decimal, day_first, columns)
    with calls_for(model, dataset, how) as calls:
        table = calls.impute(model, dataset=dataset, **options, **how)
    if as_json:
        print_json(table.to_dict("records"))
    elif out is None and len(table):
        print_table(list(table), table[:_ROWS_SHOWN].itertuples(index=False))
        if len(table) > _ROWS_SHOWN:
            print_note(f"And {len(table) - _ROWS_SHOWN:,} more. For all, give --out or --json.")


def cypher(
    model: OptionalModel = None,
    own_graph: Annotated[
        bool,
        Option("--own-graph", help="Use your own labels, for a dataset loaded with --from-graph."),
    ] = False,
    single: Annotated[
        bool, Option("--single", help="Score one example, whose id is the parameter $id.")
    ] = False,
    relation: Annotated[
        str | None, option(help="For ranked links: which, or ^NAME for its heads.", metavar="NAME")
    ] = None,
    level: Level = None,
    dataset: FileFacts = None,
    out: Annotated[Path | None, Option(help="Write it to a file.", show_default=False)] = None,
    force: ForceFlag = False,
    with_ids: WithIds = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a model as plain Cypher, which scores inside Neo4j with no plugin.

    Examples:
      graphstack cypher cora --out score.cypher
      graphstack cypher shop --own-graph --level 0
    """
    with gs.connect() as graph:
        script = graph.cypher(
            model,
            dataset=dataset,
            own_graph=own_graph,
            single=single,
            relation=relation,
            level=level,
            out=out,
            force=force,
            with_ids=with_ids,
        )
    if as_json:
        print_json({"statements": script.statements})
    elif out is None:
        print_text(script)


def sql(
    model: OptionalModel = None,
    dialect: Annotated[str, Option(help="duckdb, sqlite, postgresql or spark.")] = "duckdb",
    at: Annotated[
        str | None, option(help="Score every entity at this date, or now.", metavar="DATE")
    ] = None,
    active: Active = None,
    table: Annotated[
        list[str] | None,
        option(help="A table's name in the database, as orders=sales.orders.", metavar="OLD=NEW"),
    ] = None,
    level: Level = None,
    dataset: Annotated[
        str | None, option(help="For a model file, the tables if they are not as in training.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write it to a file.", show_default=False)] = None,
    force: ForceFlag = False,
    with_ids: WithIds = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a model as one SELECT, which scores inside your own database.

    Examples:
      graphstack sql shop --dialect postgresql --out score.sql
      graphstack sql churn.json --dialect spark --at now
    """
    from graphstack.api.models import is_model_file, write_sql

    if any("=" not in each for each in table or ()):
        raise GraphstackError("--table takes OLD=NEW, such as --table orders=sales.orders.")
    options: dict[str, Any] = {"tables": dict(each.split("=", 1) for each in table or ())}
    options |= {"at": at, "active": active, "level": level, "with_ids": with_ids}
    options |= {"dataset": dataset, "out": out, "force": force}
    if is_model_file(model) and (dataset is None or "/" in dataset):
        query = write_sql(model, partial(opened_model, str(model)), dialect, **options)
    else:
        with gs.connect() as graph:
            query = graph.sql(model, dialect, **options)
    if as_json:
        print_json({"dialect": dialect, "sql": query})
    elif out is None:
        if query.encode(sys.stdout.encoding or "utf-8", "replace") != query.encode():
            raise GraphstackError("The query needs UTF-8, which this terminal lacks. Use --out.")
        print(query)


def report(
    run: Annotated[
        str | None,
        Argument(
            metavar="[RUN]",
            help="A run's id, or a dataset for its promoted or latest run. Default: the latest.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The file to write. Default: RUN.html.", show_default=False)
    ] = None,
    force: ForceFlag = False,
    with_ids: WithIds = False,
    as_json: JsonFlag = False,
) -> None:
    """Write one self-contained HTML page about a run, or about a policy's file.

    Examples:
      graphstack report cora
      graphstack report cora --out cora.html
    """
    from graphstack.api.models import is_model_file
    from graphstack.report import page as pages

    pages.check_out(out, force=force)
    if policy := policy_in(run):
        out = out or Path(f"{Path(str(run)).stem}.html")
        page = pages.report(policy, out=out, force=force)
    else:
        with gs.connect() as graph:
            found = run if is_model_file(run) else graph.get_run(run)
            out = out or Path(f"{getattr(found, 'id', 'report')}.html")
            page = graph.report(found, out=out, force=force, with_ids=with_ids)
    if as_json:
        print_json({"path": str(out), **page.to_dict()})
    else:
        print_text(out)


def _how_to_read(
    as_of: Text, encoding: Text, decimal: Text, day_first: bool | None, columns: Texts, **when: Text
) -> dict[str, Any]:
    how = {"as_of": as_of, "encoding": encoding, "decimal": decimal, "day_first": day_first}
    return {**how, **when, "columns": column_roles(columns)}


COMMANDS = [rules, explain, predict, impute, cypher, sql, report]
