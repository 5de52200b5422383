"""The driver's exceptions, put into words that give the cause and the remedy."""

import re

from neo4j.exceptions import (
    AuthError,
    ConfigurationError,
    DriverError,
    IncompleteCommit,
    Neo4jError,
    ServiceUnavailable,
    SessionExpired,
)

from graphstack.errors import GraphstackError
from graphstack.graph.login import Login

# The last two are how the driver refuses an address, or a parameter that Bolt cannot carry.
DRIVER_FAILURES = (Neo4jError, DriverError, ValueError, OverflowError)

_MEND_SERVER = "See whether its disk is full, look in its log, restart it and repeat the command."
_MEND_HOSTED = "See the instance's state and storage in the Aura console, and repeat the command."
_FREE_ROOM = (
    "Remove old runs with `graphstack drop DATASET --keep 1`, copy less with --label and "
    "--relationship, or move to a larger tier."
)
_QUOTA = re.compile(r"exceeded the logical size limit", re.IGNORECASE)
_REMEDIES = {
    "DatabaseNotFound": "Set {prefix}_DATABASE to a database that the server has.",
    "CredentialsExpired": "Choose a new password in Neo4j Browser, and set {prefix}_PASSWORD.",
    "Forbidden": (
        "Log in as a user who may do this, with {prefix}_USERNAME. Storing takes the privileges of "
        "the role architect: to write, to create names, and to show and create indexes and "
        "constraints."
    ),
    "ForbiddenOnReadOnlyDatabase": "Point {prefix}_URI at a database that may be written to.",
    "DatabaseUnavailable": _MEND_SERVER,
}


class QueryError(GraphstackError):
    """The server refused a query, or failed at it."""

    def __init__(self, message: str, code: str = "", reason: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason


class OutOfMemory(QueryError):
    """A transaction needed more memory than the server allows; a smaller one may fit."""


def may_pass(error: Exception) -> bool:
    """Whether the same transaction may succeed a little later."""
    if isinstance(error, Neo4jError):
        return error.is_retryable() and not _is_out_of_memory(error)
    return isinstance(error, ServiceUnavailable | SessionExpired | IncompleteCommit)


def translated(error: Exception, login: Login) -> GraphstackError:
    if isinstance(error, AuthError):
        return _refused_login(login)
    if isinstance(error, Neo4jError):
        return _refusal(error, login)
    if isinstance(error, ConfigurationError) and "Bolt Protocol" in str(error):
        return too_old(login.uri, "older than Neo4j 5.7")  # it cannot filter notifications
    if isinstance(error, UnicodeEncodeError):
        near = error.object[max(0, error.start - 20) : error.end + 20]
        return GraphstackError(
            f"Neo4j cannot hold the text {near!a}, which is not valid Unicode. "
            "Read its source with the right encoding."
        )
    if isinstance(error, OverflowError):
        return GraphstackError(f"Neo4j's integers have 64 bits: {error}. Pass it as text.")
    if isinstance(error, ValueError) and not isinstance(error.__cause__, OSError):
        return GraphstackError(
            f"Cannot send that to Neo4j: {error}. Pass text, numbers, dates, lists or dicts."
        )
    remedy = (
        "Repeat the command (in Python, from gs.connect): it starts a server that has stopped."
        if login.is_local
        else f"Check that it is running and that {login.prefix}_URI is its Bolt address."
    )
    return GraphstackError(f"Cannot reach Neo4j at {login.uri} ({_cause(error)}). {remedy}")


def too_old(uri: str, version: str) -> GraphstackError:
    return GraphstackError(
        f"The server at {uri} is {version}, and graphstack needs 5.26 or later. Upgrade it, or "
        "unset NEO4J_URI to use graphstack's own."
    )


def _cause(error: Exception) -> str:
    """The driver's last line, or the system's own few words where that quotes them."""
    line = (str(error).strip().splitlines() or [type(error).__name__])[-1]
    if "looks like HTTP" in line:
        return "that port speaks HTTP, as Browser's does"
    if "encrypted connection" in line:
        return "no encrypted connection could be made; see to its certificate, or leave out the +s"
    found = re.search(r"\[(?:Errno|WinError) -?\d+\] ([^()]+)", line)
    return found[1].strip() if found else line


def _refused_login(login: Login) -> GraphstackError:
    refused = f"Neo4j at {login.uri} refused the password of the user {login.username!r}."
    if login.is_local:  # the variables are not read for this server
        return GraphstackError(
            f"{refused} If you changed it in Browser, write the new one into the password file "
            "that `graphstack server status` names."
        )
    if not login.password:
        refused = f"Neo4j at {login.uri} asks for a password, and none was given."
    return GraphstackError(
        f"{refused} Set {login.prefix}_USERNAME and {login.prefix}_PASSWORD to a login that works."
    )


def _refusal(error: Neo4jError, login: Login) -> QueryError:
    code, reason = error.code or "", (error.message or "").strip()
    if _is_out_of_memory(error):
        remedy = (
            "Run `graphstack server stop`, give it more with JDK_JAVA_OPTIONS=-Xmx8g or the like,"
            if login.is_local
            else "Give the instance more memory in the Aura console,"
            if login.is_aura
            else "Raise that limit or server.memory.heap.max_size in its neo4j.conf, restart it"
        )
        cause = f"Neo4j ran out of memory for a transaction: {reason.rstrip('.')}."
        return OutOfMemory(f"{cause} {remedy} and repeat the command.", code, reason)
    remedy = _REMEDIES.get(code.rpartition(".")[2], "").format(prefix=login.prefix)
    if code.startswith("Neo.DatabaseError"):
        remedy = _MEND_SERVER
    if login.is_aura and remedy == _MEND_SERVER:
        remedy = _MEND_HOSTED
    if _QUOTA.search(reason):
        remedy = _FREE_ROOM
    answer = f"{reason.rstrip('.')}. {remedy}" if remedy else reason
    return QueryError(f"Neo4j at {login.uri} answered: {answer}", code, reason)


def _is_out_of_memory(error: Neo4jError) -> bool:
    return (error.code or "").endswith("OutOfMemoryError")
