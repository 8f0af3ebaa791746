"""The changes of one update. The store commits them together or not at all."""

import os
import sqlite3
import threading
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from msgspec import msgpack

from sleuth.store.documents import Document, documents
from sleuth.store.errors import CorruptIndexError
from sleuth.store.sqlite.memory import Memory
from sleuth.store.sqlite.records import FileRows, LinkRows
from sleuth.store.sqlite.rows import checksum, decode_scope
from sleuth.store.sqlite.schema import FILE_INDEXES, LINK_INDEXES, rows_of

_ROWS_PER_INSERT = 24
_WIDTHS = {"scopes": 7, "edges": 10, "sites": 4, "externals": 4, "imports": 3, "entries": 1}
"""How many columns a table has besides `row`."""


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
        self._is_new = is_new
        self._changed = False
        self._counts = {"files": 0, "scopes": 0, "edges": 0}
        self._counts.update(
            connection.execute("SELECT * FROM meta WHERE key IN ('files', 'scopes', 'edges')")
        )
        self._tests: dict[int, set[int]] = {}
        """The test scopes of each file that was just stored, which spares reading them back."""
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
        self._insert("scopes", number, [*chain(*rows.scopes)])
        self._tell_search("NULL", number, rows.documents)
        self._tests[number] = {node for node, _, _, _, is_test, _, _ in rows.scopes if is_test}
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

    def put_links(self, rows: LinkRows) -> None:
        """Replace all that starts in a stored file."""
        with self._lock:
            if (number := self._number(rows.file)) is None:
                return
            self._changed = True
            if not self._is_new:
                self._drop_links(number)
            self._put_edges(number, rows.edges)
            self._insert("sites", number, rows.sites)
            self._insert("externals", number, rows.externals)
            self._insert("imports", number, rows.imports)
            self._insert("entries", number, rows.entries)

    def _put_edges(self, number: int, values: list[int | str]) -> None:
        """The second column is the source, and the last says whether that is a test."""
        width = _WIDTHS["edges"]
        if (tests := self._tests.pop(number, None)) is None:
            sql = "SELECT node FROM scopes WHERE row BETWEEN ? AND ? AND is_test"
            tests = {found for (found,) in self._db.execute(sql, rows_of(number))}
        if tests:
            values = values.copy()
            values[width - 1 :: width] = [1 if node in tests else 0 for node in values[1::width]]
        self._insert("edges", number, values)
        self._counts["edges"] += len(values) // width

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

    def _insert(self, table: str, number: int, values: Sequence[object]) -> None:
        """Many rows to a statement is a third faster. `OR FAIL` spares each its savepoint."""
        first, width = rows_of(number)[0], _WIDTHS[table]
        for start in range(0, len(values) // width, _ROWS_PER_INSERT):
            some = values[start * width : (start + _ROWS_PER_INSERT) * width]
            self._db.execute(_insertion(table, len(some) // width), [first + start, *some])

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
def _insertion(table: str, height: int) -> str:
    """Its first parameter is the number of its first row."""
    rows = (f"(?1 + {offset}{', ?' * _WIDTHS[table]})" for offset in range(height))
    return f"INSERT OR FAIL INTO {table} VALUES {', '.join(rows)}"
