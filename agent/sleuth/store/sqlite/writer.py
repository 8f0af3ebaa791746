"""The changes of one update. The store commits them together or not at all."""

import os
import sqlite3
import threading
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from msgspec import msgpack

from sleuth import graph
from sleuth.graph import Edge, ExternalUse, Import, Site
from sleuth.store.documents import Document, documents
from sleuth.store.errors import CorruptIndexError
from sleuth.store.sqlite.memory import Memory
from sleuth.store.sqlite.rows import FileRows, checksum, decode_scope
from sleuth.store.sqlite.schema import FILE_INDEXES, LINK_INDEXES, node, rows_of

_ROWS_PER_INSERT = 24


class Entry(NamedTuple):
    """What was last seen at a path, whether or not it was indexed."""

    stamp: str
    """Changes when the file does. Empty when only its contents can tell."""
    checksum: str = ""
    reason: str = ""
    """Why it is not indexed, or only in part."""
    linked: int = 0
    """1 if the linker was told of it."""


def read_manifest(connection: sqlite3.Connection) -> dict[str, Entry]:
    rows = connection.execute("SELECT path, stamp, checksum, reason, linked FROM manifest")
    return {row[0]: Entry._make(row[1:]) for row in rows}


class Writer:
    def __init__(self, connection: sqlite3.Connection, *, is_new: bool = False) -> None:
        """A new database gets each index once its table is full, which is faster."""
        self._db = connection
        self._node = cache(node)
        self._is_new = is_new
        self._changed = False
        self._counts = {"files": 0, "scopes": 0, "edges": 0}
        self._counts.update(
            connection.execute("SELECT * FROM meta WHERE key IN ('files', 'scopes', 'edges')")
        )
        self._lock = threading.Lock()  # links are written while other threads read the memory
        self.memory = Memory(connection, self._lock, is_new=is_new)

    @property
    def file_count(self) -> int:
        return self._counts["files"]

    def manifest(self) -> dict[str, Entry]:
        return read_manifest(self._db)

    def put_entry(self, path: str, entry: Entry) -> None:
        self._db.execute("INSERT OR REPLACE INTO manifest VALUES (?, ?, ?, ?, ?)", (path, *entry))

    def remove_entry(self, path: str) -> None:
        self._db.execute("DELETE FROM manifest WHERE path = ?", (path,))

    def mark_changed(self) -> None:
        """Give the index a new generation, though no file was stored or removed."""
        self._changed = True

    def put_file(self, rows: FileRows) -> None:
        """Add or replace a file's text and scopes. Links from it and into it stay."""
        self._changed = True
        number = self._number(rows.file.path)
        if number is not None:
            self._drop_contents(number)
        values = (number, rows.file.path, msgpack.encode(rows.file), rows.documents_checksum)
        number = self._db.execute("INSERT INTO files VALUES (?, ?, ?, ?)", values).lastrowid or 0
        self._db.execute("INSERT INTO texts VALUES (?, ?)", (number, rows.text))
        self._insert("scopes", number, rows.scopes)
        self._tell_search("NULL", number, rows.documents)
        self._counts["files"] += 1
        self._counts["scopes"] += len(rows.scopes)

    def remove_file(self, path: str) -> bool:
        """Remove a file and the links from it. False if it was not there."""
        number = self._number(path)
        if number is None:
            return False
        self._changed = True
        self._drop_links(number)
        self._drop_contents(number)
        return True

    def put_links(
        self,
        path: str,
        edges: Sequence[Edge],
        sites: Sequence[Site],
        imports: Sequence[Import],
        externals: Sequence[ExternalUse] = (),
        entries: Sequence[graph.Entry] = (),
    ) -> None:
        """Replace all that starts in a stored file."""
        of = self._node
        with self._lock:
            if (number := self._number(path)) is None:
                return
            self._changed = True
            if not self._is_new:
                self._drop_links(number)
            self._put_edges(number, edges)
            for table, uses in (("sites", sites), ("externals", externals)):
                self._insert(table, number, [(u.kind, of(u.source), u.name, u.line) for u in uses])
            self._insert("imports", number, [(i.module, i.line, i.origin) for i in imports])
            self._insert("entries", number, [(msgpack.encode(entry),) for entry in entries])

    def _put_edges(self, number: int, edges: Sequence[Edge]) -> None:
        sql = "SELECT id FROM scopes WHERE row BETWEEN ? AND ? AND is_test"
        tests = {found for (found,) in self._db.execute(sql, rows_of(number))}
        of = self._node
        # Only an int, a float or a str is bound directly. A bool or None costs five times as much.
        rows = [
            (
                e.kind,
                of(e.source),
                of(e.target),
                e.line,
                e.certainty,
                e.rule,
                1 if e.fits else 0,
                e.passed_by,
                "\0".join(e.receivers),
                1 if e.source in tests else 0,
            )
            for e in edges
        ]
        self._insert("edges", number, rows)
        self._counts["edges"] += len(edges)

    def catch_up(self) -> None:
        """Does now the work that `finish` would, for the files and the memory so far."""
        self.memory.flush()
        if self._is_new:  # nobody reads it yet, so most of it can reach the disk early
            for statement in (*FILE_INDEXES, "COMMIT", "BEGIN"):
                self._db.execute(statement)

    def finish(self) -> None:
        self.memory.flush()
        for statement in (*FILE_INDEXES, *LINK_INDEXES) if self._is_new else ():
            self._db.execute(statement)
        if self._changed:
            values = {**self._counts, "generation": os.urandom(16).hex()}
            self._db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())

    def _number(self, path: str) -> int | None:
        row = self._db.execute("SELECT number FROM files WHERE path = ?", (path,)).fetchone()
        return row[0] if row else None

    def _insert(self, table: str, number: int, rows: Sequence[tuple[object, ...]]) -> None:
        """Many rows to a statement is a third faster. `OR FAIL` spares each its savepoint."""
        first = rows_of(number)[0]
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            some = rows[start : start + _ROWS_PER_INSERT]
            sql = _insertion(table, len(some[0]), len(some))
            self._db.execute(sql, [first + start, *chain(*some)])

    def _delete(self, table: str, number: int) -> int:
        sql = f"DELETE FROM {table} WHERE row BETWEEN ? AND ?"
        return self._db.execute(sql, rows_of(number)).rowcount

    def _drop_links(self, number: int) -> None:
        self._counts["edges"] -= self._delete("edges", number)
        for table in ("sites", "externals", "imports", "entries"):
            self._delete(table, number)

    def _drop_contents(self, number: int) -> None:
        self._drop_documents(number)
        self._counts["scopes"] -= self._delete("scopes", number)
        self._counts["files"] -= 1
        self._db.execute("DELETE FROM texts WHERE number = ?", (number,))
        self._db.execute("DELETE FROM files WHERE number = ?", (number,))

    def _drop_documents(self, number: int) -> None:
        """The search table keeps no copy of a document, and must be told exactly what to forget."""
        sql = (
            "SELECT text, documents_checksum FROM files JOIN texts USING (number) WHERE number = ?"
        )
        text, expected = self._db.execute(sql, (number,)).fetchone() or ("", None)
        sql = "SELECT record FROM scopes WHERE row BETWEEN ? AND ? ORDER BY row"
        scopes = [decode_scope(record) for (record,) in self._db.execute(sql, rows_of(number))]
        found = documents(scopes, text)
        if checksum(found) != expected:
            raise CorruptIndexError("a file's search terms are not those that were stored")
        self._tell_search("'delete'", number, found)

    def _tell_search(self, command: str, number: int, found: Sequence[Document]) -> None:
        """Row by row, as FTS5 writes out its buffer for a statement of several."""
        self._db.executemany(
            "INSERT INTO search (rowid, search, name, path, docstring, body) "
            f"VALUES (?, {command}, ?, ?, ?, ?)",
            [(at, *document) for at, document in enumerate(found, rows_of(number)[0])],
        )


@cache
def _insertion(table: str, width: int, height: int) -> str:
    """Its first parameter is the number of its first row."""
    rows = (f"(?1 + {offset}{', ?' * width})" for offset in range(height))
    return f"INSERT OR FAIL INTO {table} VALUES {', '.join(rows)}"
