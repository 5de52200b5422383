"""Which server to talk to and as whom: from arguments, the environment or the local server."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from graphstack.errors import GraphstackError

_SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")


@dataclass(frozen=True)
class Login:
    """`prefix` starts the names of the environment variables that messages point to."""

    uri: str
    username: str
    password: str | None = field(repr=False)
    prefix: str = "NEO4J"
    browser_url: str | None = None  # known only for the local server

    @property
    def is_local(self) -> bool:
        return self.browser_url is not None

    @property
    def is_aura(self) -> bool:
        """Hosted by Neo4j, so that its user has no neo4j.conf, log or disk."""
        return (urlsplit(self.uri).hostname or "").endswith(".neo4j.io")


def find_login(uri: str | None, username: str | None, password: str | None, prefix: str) -> Login:
    """Fill in what is not given from the environment; with no address, start the local server."""
    uri = (uri or os.environ.get(f"{prefix}_URI", "")).strip()
    if not uri:
        if username or password:
            raise GraphstackError(
                "A login was given, but no address. Give the server's Bolt address too, or set "
                f"{prefix}_URI. The local server needs neither."
            )
        return local_login()
    if "@" in uri:
        # The address is left out of the message, since it holds a password.
        raise GraphstackError(
            "The Neo4j address has a login in it. Take that out, and set "
            f"{prefix}_USERNAME and {prefix}_PASSWORD instead."
        )
    if uri.partition("://")[0].lower() not in _SCHEMES:
        raise GraphstackError(
            f"{uri!r} is not a Bolt address. Set {prefix}_URI to one such as "
            "bolt://localhost:7687, or neo4j+s://HOST for an encrypted connection."
        )
    username = username or os.environ.get(f"{prefix}_USERNAME") or "neo4j"
    return Login(uri, username, password or os.environ.get(f"{prefix}_PASSWORD"), prefix)


def local_login() -> Login:
    from graphstack import server

    local = server.start()
    return Login(local.uri, local.username, local.password, browser_url=local.browser_url)


def py2neo_login(graph: Any, prefix: str) -> Login:
    """The login of a py2neo `Graph`, whose own connections speak an older protocol."""
    profile = graph.service.profile
    if profile.protocol != "bolt":
        raise GraphstackError(
            "This py2neo Graph talks to Neo4j over HTTP. Open it with a bolt:// address instead."
        )
    security = "" if not profile.secure else "+s" if profile.verify else "+ssc"
    scheme = "neo4j" if getattr(profile, "routing", False) else "bolt"
    return Login(f"{scheme}{security}://{profile.address}", profile.user, profile.password, prefix)
