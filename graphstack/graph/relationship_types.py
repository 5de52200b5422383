"""Keeps graphstack's relationships out of the user's own queries.

Where the user's graph has a type, such as CITES, graphstack writes GS_CITES in its place.
"""

import re
from collections.abc import Collection, Iterable

from graphstack.graph.connection import Connection
from graphstack.graph.cypher import load_query, quote
from graphstack.graph.names import NOT_OURS, OWN_RELATIONSHIPS, TYPE_PREFIX

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|(?P<text>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
    r"""|(?P<before>[:|&!]\s*)?(?P<name>`[^`]*`|\w+)(?=(?P<after>\s*&)?)""",
    re.DOTALL,
)


def taken_types(connection: Connection, wanted: Iterable[str]) -> set[str]:
    """Those of `wanted` that the user's relationships have, or that their constraints govern."""
    names = set(wanted)
    constrained = connection.read(load_query("store/constrained_names"))
    taken = names & {each["name"] for each in constrained if each["kind"] != "NODE"}
    for name in (names - taken) & _present(connection):
        if connection.read(load_query("store/type_in_use", type=quote(name), not_ours=NOT_OURS)):
            taken.add(name)
    return taken


def type_to_write(connection: Connection, own: str) -> str:
    """One of OWN_RELATIONSHIPS, with the prefix if the user has that type too."""
    return TYPE_PREFIX + own if taken_types(connection, [own]) else own


def with_own_types(connection: Connection, query: str) -> str:
    """A query about runs that people will copy, for the spellings that this database has.

    Those that a run under way has yet to write count too.
    """
    coming = {TYPE_PREFIX + name for name in taken_types(connection, OWN_RELATIONSHIPS)}
    present = _present(connection) & {TYPE_PREFIX + name for name in OWN_RELATIONSHIPS}
    return also_prefixed(query, present | coming)


def also_prefixed(query: str, stored: Collection[str]) -> str:
    """Make a query that names CITES follow GS_CITES too, where that is among the `stored` types."""
    compares_names = re.search(r"(?i)\btype\s*\(", query)

    def widened(token: re.Match[str]) -> str:
        if token["text"] and compares_names and TYPE_PREFIX + token[0][1:-1] in stored:
            return token[0][0] + TYPE_PREFIX + token[0][1:]
        prefixed = TYPE_PREFIX + (token["name"] or "").strip("`")
        if not (token["before"] and prefixed in stored):
            return token[0]
        either = f"{token['name']}|{quote(prefixed)}"
        binds_tighter = token["after"] or token["before"][0] in "&!"
        return token["before"] + (f"({either})" if binds_tighter else either)

    return _TOKEN.sub(widened, query)


def _present(connection: Connection) -> set[str]:
    return {each["name"] for each in connection.read(load_query("store/relationship_types"))}
