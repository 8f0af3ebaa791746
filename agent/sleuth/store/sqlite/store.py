"""The files of one index, and how they change without a reader ever seeing half of it.

An update is one WAL transaction. A build fills a new database, with no journal, and then points
the file `current` at it. A database is never replaced under its own name: its readers would share
a write-ahead log with the newcomer.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sleuth.store.documents import DOCUMENTS_VERSION
from sleuth.store.errors import CorruptIndexError, MissingIndexError, write_failure
from sleuth.store.lock import exclusive
from sleuth.store.sqlite.failures import explained
from sleuth.store.sqlite.schema import SCHEMA_VERSION, TABLES
from sleuth.store.sqlite.snapshot import SqliteSnapshot
from sleuth.store.sqlite.writer import Entry, Writer, read_manifest

_DATABASE_NAME = re.compile(r"[0-9a-f]{16}\.sqlite")
_BUILDING = """
    PRAGMA page_size = 8192; PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -2000; PRAGMA temp_store = FILE; PRAGMA threads = 4
"""
"""A build only appends, so it needs little cache. SQLite sorts an index in parts of that size, on
several cores, which is twice as fast as one sort in memory."""


class OtherFormatError(CorruptIndexError):
    def __init__(self) -> None:
        super().__init__("another version of Sleuth made it")


class SqliteStore:
    def __init__(self, folder: Path, content_version: str | None = "") -> None:
        """`content_version` names the code that fills the store. No other's index is read.

        With None, any index whose tables this code knows may be read.
        """
        self.folder = folder.absolute()
        self.content_version = content_version
        self.format = f"{SCHEMA_VERSION}/{DOCUMENTS_VERSION}/{content_version or ''}"

    @contextmanager
    def snapshot(self) -> Iterator[SqliteSnapshot]:
        snapshot = SqliteSnapshot(self._begin("BEGIN"), self.folder)
        with closing(snapshot):
            yield snapshot

    def exists(self) -> bool:
        return (self.folder / "current").exists()

    def manifest(self) -> dict[str, Entry]:
        with explained(self.folder), closing(self._begin("BEGIN")) as connection:
            return read_manifest(connection)

    @contextmanager
    def turn(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Wait for other writers. `update` and `build` belong inside this."""
        try:
            with exclusive(self.folder / "lock", on_wait):
                self._sweep()
                yield
        except OSError as error:
            raise write_failure(self.folder, error) from None

    @contextmanager
    def update(self) -> Iterator[Writer]:
        with explained(self.folder), closing(self._begin("BEGIN IMMEDIATE")) as connection:
            writer = Writer(connection)
            yield writer
            writer.finish()
            connection.execute("COMMIT")

    @contextmanager
    def build(self, start: "SqliteStore | None" = None) -> Iterator[Writer]:
        """Fill an empty index, or a copy of `start`. It takes the old one's place once whole."""
        path = self.folder / f"{os.urandom(8).hex()}.sqlite"
        places = f"{self.folder}, or to the temporary folder in which SQLite sorts"
        try:
            with explained(places), closing(_connect(path, "rwc")) as connection:
                connection.executescript(_BUILDING)
                if start:
                    start._copy_into(connection)
                connection.execute("BEGIN")
                if not start:
                    for statement in TABLES:
                        connection.execute(statement)
                    connection.execute("INSERT INTO meta VALUES ('format', ?)", (self.format,))
                writer = Writer(connection, is_new=not start)
                writer.mark_changed()
                yield writer
                writer.finish()
                connection.execute("COMMIT")
                connection.execute("PRAGMA journal_mode = WAL")
            self._point_at(path)
        finally:
            self._sweep()

    def _copy_into(self, copy: sqlite3.Connection) -> None:
        with closing(self._begin("BEGIN")) as source:
            source.backup(copy)
        copy.execute("PRAGMA journal_mode = OFF")  # the copy has taken on the source's

    def _begin(self, statement: str) -> sqlite3.Connection:
        """Open the current database, in a transaction whose view is already fixed."""
        while True:
            path = self._current()
            try:
                with explained(self.folder):
                    return self._open(path, statement)
            except Exception:
                if self._current() != path:  # a build finished between the two steps
                    continue
                if not path.exists():
                    raise MissingIndexError from None
                raise

    def _open(self, path: Path, statement: str) -> sqlite3.Connection:
        connection = _connect(path, "rw")
        try:
            connection.execute(statement)
            row = connection.execute("SELECT value FROM meta WHERE key = 'format'").fetchone()
            found = str(row[0]) if row else ""
            is_any = self.content_version is None and found.startswith(self.format)
            if found != self.format and not is_any:
                raise OtherFormatError
        except BaseException:
            connection.close()
            raise
        return connection

    def _current(self) -> Path:
        try:
            name = (self.folder / "current").read_text("latin-1")
        except (FileNotFoundError, NotADirectoryError):
            raise MissingIndexError from None
        except OSError as error:
            raise write_failure(self.folder, error) from None
        if not _DATABASE_NAME.fullmatch(name):
            raise CorruptIndexError("the file `current` names no database")
        return self.folder / name

    def _point_at(self, path: Path) -> None:
        draft = self.folder / "current.draft"
        with draft.open("w") as file:
            file.write(path.name)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / "current")

    def _sweep(self) -> None:
        """Delete replaced and half-built databases. Those who have one open keep reading it."""
        try:
            keep = self._current().name
        except CorruptIndexError:
            keep = "current"
        for path in self.folder.glob("*.sqlite*"):
            if not path.name.startswith(keep):
                with suppress(OSError):  # Windows refuses while it is open; a later turn gets it
                    path.unlink()


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode={mode}",
        uri=True,
        timeout=60,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=256,
    )
    try:
        connection.executescript(
            "PRAGMA cache_size = -65536; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;"
            "PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 16000000"
        )
    except BaseException:
        connection.close()
        raise
    return connection
