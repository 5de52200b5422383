"""Drops a dataset or a run: one transaction hides it, then a sweep deletes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from neo4j import Record

from graphstack.errors import GraphstackError, InputError, unknown
from graphstack.graph.catalog import check_format, list_datasets, loads_named
from graphstack.graph.connection import Connection, Statement
from graphstack.graph.cypher import load_query
from graphstack.graph.names import NOT_OURS
from graphstack.graph.sweep import LOAD_PARTS, RUN_PARTS, sweep
from graphstack.progress import announce

MARKS_A_SECOND = 80_000


@dataclass(frozen=True)
class Drop:
    """What would go. `dataset` is None, and `loads` empty, where only a run does."""

    dataset: str | None
    loads: tuple[str, ...]
    runs: tuple[str, ...]
    owner: str  # the name of the dataset, in either case


def plan_drop(connection: Connection, name: str, keep: int | None = None) -> Drop:
    """`name` is a dataset's name or a run's id. With `keep`, only a dataset's older runs go."""
    loads = tuple(each["load"] for each in loads_named(connection, name))
    every_run = connection.read(load_query("store/runs"))
    runs = [run for run in every_run if (run["load"] in loads if loads else run["id"] == name)]
    if not loads and not runs:
        sweep(connection)  # this may be the repeat of a drop that was killed
        known = [each["name"] for each in list_datasets(connection)]
        if not known:
            raise InputError(f"Unknown dataset or run {name!r}: the graph has none to drop.")
        raise unknown("dataset or run", name, [*known, *(run["id"] for run in every_run)])
    owner = name if loads else runs[0]["dataset"]
    if keep is not None:
        if not loads or keep < 0:
            raise InputError("--keep takes a number from 0 up, and a dataset's name, not a run's.")
        runs, loads = [run for run in runs[: max(0, len(runs) - keep)] if not run["promoted"]], ()
    ids = [run["id"] for run in runs]
    if not loads:
        _refuse_promoted(every_run, ids)
    for run in runs:
        check_format(run["format_version"], f"The run {run['id']}")
    # A replaced load goes with the last run that keeps it.
    kept = {run["load"] for run in every_run if run["is_current"] or run["id"] not in ids}
    released = [run["load"] for run in runs if run["load"] not in kept]
    refuse_if_linked(connection, name, loads or released, ids)
    return Drop(name if loads else None, loads, tuple(ids), owner)


def _refuse_promoted(every_run: Sequence[Record], doomed: Sequence[str]) -> None:
    for run in every_run:
        if run["promoted"] and run["id"] in doomed:
            raise InputError(
                f"{run['id']} is the promoted run of {run['dataset']}. Promote another first, or "
                "drop the whole dataset."
            )


def carry_out(connection: Connection, drop: Drop) -> None:
    if drop.dataset is not None:
        announce_marking(connection, drop.dataset)
    connection.transact(partial(_hide, drop))
    sweep(connection)


def announce_marking(connection: Connection, name: str, shown: int = 0) -> None:
    """One transaction hides the dataset's entities, and shows so many new ones."""
    hidden = sum(each["entities"] for each in list_datasets(connection) if each["name"] == name)
    step = f"Making {name} visible" if shown else f"Hiding {name}"
    announce(f"{step}, in one transaction", (hidden + shown) / MARKS_A_SECOND)


def refuse_if_linked(
    connection: Connection, name: str, loads: Sequence[str], runs: Sequence[str] = ()
) -> None:
    """Deleting a node deletes its relationships, and those from the user's nodes are not ours."""
    if not connection.read(load_query("store/user_nodes", not_ours=NOT_OURS)):
        return
    places = [(label, "load", loads) for label in (*LOAD_PARTS, "GsLoad")]
    places += [*((label, "run", runs) for label in RUN_PARTS), ("GsRun", "id", runs)]
    for label, key, values in places:
        query = load_query("store/user_links", label=label, key=key, not_ours=NOT_OURS)
        for link in connection.read(query, {"values": list(values)}) if values else ():
            raise GraphstackError(
                f"Your own nodes have {link['type']} relationships with nodes of {name!r}, which "
                "would be deleted with them. Delete those relationships first, or keep it."
            )


def _hide(drop: Drop, run: Statement) -> None:
    doomed = {"name": drop.owner, "loads": list(drop.loads), "runs": list(drop.runs)}
    run(load_query("store/lock_dataset"), doomed)
    if drop.dataset is None:  # one may have been promoted since the plan was made
        _refuse_promoted(run(load_query("store/runs")), drop.runs)
    run(load_query("store/end_claims"), doomed)
    if drop.dataset is not None and run(load_query("store/unforeseen"), doomed):
        raise GraphstackError(
            f"The dataset {drop.dataset!r} was loaded again or gained a run in the meantime, so "
            "nothing was dropped. Repeat the command."
        )
    run(load_query("store/hide_runs"), doomed)
    for load in drop.loads:
        run(load_query("store/hide_load"), {"load": load})
        run(load_query("store/mark_dropped"), {"load": load})
