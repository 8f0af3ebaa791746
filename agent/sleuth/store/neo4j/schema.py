"""The labels, keys and indexes, and the generations in which a thing is valid.

A `SleuthScope` is only an identity, and all that can change about it is in a `SleuthDefinition`.
An edge joins identities, so it stays right when the file that it points into is stored again.
Definitions, edges and parts are valid from generation `since` up to, but not in, `until`.
"""

import re
from collections.abc import Iterable
from hashlib import blake2b
from typing import get_args

from sleuth.graph import EdgeKind
from sleuth.store.documents import DOCUMENTS_VERSION, Document
from sleuth.store.neo4j.connection import Connection

FORMAT = [3, DOCUMENTS_VERSION]
FOREVER = 2**31 - 1
NOW = "datetime.realtime().epochMillis"
"""By the server's clock, so that those of the clients need not agree."""

EDGE_TYPES: dict[EdgeKind, str] = {kind: kind.upper() for kind in get_args(EdgeKind)}
LINK_TYPES = "|".join([*EDGE_TYPES.values(), "UNRESOLVED", "EXTERNAL"])

_UNIQUE = [
    ("Repository", "key"),
    ("Repository", "uid"),
    ("Scope", "key"),
    ("Name", "key"),
    ("Vector", "key"),
]
_INDEXED = [("Scope", "file_key"), ("Definition", "name_key"), ("Part", "key")]


def valid(variable: str) -> str:
    return f"{variable}.since <= $generation AND {variable}.until > $generation"


def key(uid: str, text: str) -> str:
    """Hashed, as an index takes only short values. The repository's uid is a prefix to scan by."""
    return uid + blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


def keys(uid: str, texts: Iterable[str]) -> list[str]:
    return [key(uid, text) for text in set(texts)]


def name_key(uid: str, name: str) -> str:
    return key(uid, name.encode(errors="surrogatepass").lower().decode(errors="surrogatepass"))


def own_label(uid: str, purpose: str) -> str:
    """Names a label and the index over it, which one repository has to itself.

    A schema statement takes no parameter for a label, so nothing but word characters gets in.
    """
    return re.sub(r"\W", "_", f"Sleuth_{uid}_{purpose}", flags=re.ASCII)


def create_shared_indexes(connection: Connection) -> None:
    present = {name for (name,) in connection.run("SHOW INDEXES YIELD name")}
    for label, field in _UNIQUE + _INDEXED:
        name = f"sleuth_{label.lower()}_{field}"
        nodes = f"{name} IF NOT EXISTS FOR (n:Sleuth{label})"
        if name not in present and (label, field) in _UNIQUE:
            connection.run(f"CREATE CONSTRAINT {nodes} REQUIRE n.{field} IS UNIQUE")
        elif name not in present:
            connection.run(f"CREATE INDEX {nodes} ON (n.{field})")
        _wait_for(connection, name)


def create_word_index(connection: Connection, uid: str) -> None:
    label = own_label(uid, "words")
    fields = ", ".join(f"n.{field}_terms" for field in Document._fields)
    connection.run(
        f"CREATE FULLTEXT INDEX {label} IF NOT EXISTS FOR (n:{label}) ON EACH [{fields}] "
        "OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace', "
        "`fulltext.eventually_consistent`: false}}"
    )
    _wait_for(connection, label)


def create_vector_index(connection: Connection, label: str) -> None:
    connection.run(
        f"CREATE VECTOR INDEX {label} IF NOT EXISTS FOR (n:{label}) ON n.vector "
        "OPTIONS {indexConfig: {`vector.similarity_function`: 'cosine', "
        "`vector.quantization.enabled`: false}}"
    )
    _wait_for(connection, label)


def drop_own_indexes(connection: Connection, uid: str) -> None:
    statement = "SHOW INDEXES YIELD name WHERE name STARTS WITH $prefix"
    for (name,) in connection.run(statement, prefix=own_label(uid, "")):
        connection.run("DROP INDEX $name IF EXISTS", name=name)


def _wait_for(connection: Connection, index: str) -> None:
    connection.run("CALL db.awaitIndex($index, 300)", index=index)
