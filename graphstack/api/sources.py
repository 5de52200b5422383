"""What `load` reads: anything that `read` takes, or a graph that is already in Neo4j."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING, Any

from graphstack.data import Dataset
from graphstack.data.reading import Earlier
from graphstack.errors import InputError
from graphstack.formats.recipe_format import TIME_OPTIONS, Recipe, amended, as_of_text
from graphstack.formats.source import read_as_before, screened_as_before
from graphstack.graph.names import check_name

if TYPE_CHECKING:
    from graphstack.graph.connection import Connection

_FLAGS = {"folder": "--from", "labels": "--label", "relationships": "--relationship"}


def read_source(
    source: Any,
    connection: Callable[[], "Connection"],
    *,
    name: str | None = None,
    target: str | None = None,
    keep: Iterable[str] | str | None = None,
    hidden: Iterable[str] | str | None = None,
    columns: Mapping[str, str] | None = None,
    from_graph: bool = False,
    source_uri: Any = None,
    labels: Iterable[str] | None = None,
    relationships: Iterable[str] | None = None,
    key: str | Iterable[str] | None = None,
    force: bool = False,
    replace: bool = False,
    **for_files: Any,
) -> Dataset:
    """`connection` is called only for the user's graph in graphstack's database, or to replace."""
    if name is not None:
        check_name(name)
    recall = cache(lambda name: _earlier(connection(), name) if replace and name else None)
    for_graphs = {
        "labels": labels or None,
        "relationships": relationships or None,
        "key": key or None,
    }
    if not from_graph and source_uri is None:
        _refuse(for_graphs, "is for --from-graph")
        if source is None:
            raise InputError("Name what to load: a recipe such as cora, a path, or --from-graph.")
        return read_as_before(
            source,
            recall,
            name=name,
            target=target,
            keep=keep,
            hidden=hidden,
            columns=columns,
            force=force,
            **for_files,
        )
    if source is not None:
        raise InputError("--from-graph takes the place of a source. Name the copy with --name.")
    as_of = as_of_text(for_files.pop("as_of", None))
    when = amended(Recipe(), **{each: for_files.pop(each, None) for each in TIME_OPTIONS})
    _refuse(for_files, "is for files, not for --from-graph")
    if name is None:
        raise InputError("The copy of your graph needs a name. Give one with --name (name=).")

    from graphstack.graph.connection import open_connection
    from graphstack.graph.user_graph import read_user_graph

    options: dict[str, Any] = {"name": name, "target": target, "columns": columns, **for_graphs}
    options |= {"as_of": as_of, "when": when, "earlier": recall(name)}
    if source_uri is None:
        home = connection()
        data = read_user_graph(home, home=home, **options)
        return screened_as_before(data, keep, recall(name), hidden)
    if isinstance(source_uri, str) and not source_uri.strip():
        raise InputError("--source-uri is empty. Give an address such as bolt://localhost:7687.")
    with closing(open_connection(source_uri, environment="NEO4J_SOURCE")) as other:
        data = read_user_graph(other, home=connection() if replace else None, **options)
        return screened_as_before(data, keep, recall(name), hidden)


def _earlier(connection: "Connection", name: str) -> Earlier | None:
    from graphstack.graph.catalog import stored_about

    about = stored_about(connection, name)
    if "reading" not in about:
        return None
    kept = [key for keys in about.get("kept", {}).values() for key in keys]
    return Earlier(about["reading"], fixed=False, kept=kept)


def _refuse(options: Mapping[str, Any], why: str) -> None:
    for option, value in options.items():
        if value is not None:
            flag = _FLAGS.get(option, "--" + option.replace("_", "-"))
            raise InputError(f"{flag} ({option}=) {why}. Leave it out.")
