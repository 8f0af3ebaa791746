"""The state in SQLite: in a file of the home, or in memory."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from sleuth.state import schema
from sleuth.state.database import FORMAT, migrate, stored_format
from sleuth.state.protocol import StateError

FILE_NAME = "state.db"
BUSY_SECONDS = 30


class SqliteDatabase:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        sa.event.listen(self._engine, "connect", _configure)
        self._writer = threading.Lock()  # SQLite's own wait polls, which is slow and unfair
        try:
            with self._explained():
                self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, alone: str | None = None) -> Iterator[sa.Connection]:
        """Every writer is alone."""
        if not self._writer.acquire(timeout=BUSY_SECONDS):
            raise self._busy()
        try:
            with self._explained(), self._engine.begin() as connection:
                # A transaction that reads first and then writes fails instead of waiting its turn.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        finally:
            self._writer.release()

    def close(self) -> None:
        self._engine.dispose()

    def damaged(self, detail: str) -> StateError:
        return StateError(
            f"The saved runs in {self.path} are damaged ({detail}). Restore the file from a "
            "backup, or move it away to start with none."
        )

    def _prepare(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.exists() and self._format() == FORMAT:
            return
        # SQLite does not wait for others when it switches to WAL, so this needs a lock of its own.
        with FileLock(f"{self.path}.lock", timeout=BUSY_SECONDS):
            if not self.path.exists():
                # Runs quote source code. SQLite gives its side files the mode of this one.
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            if self._format() < FORMAT:
                with self._engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                with self.writing() as connection:
                    migrate(connection)

    def _format(self) -> int:
        """0 for a new database. Raises for one that must be left alone."""
        with self.reading() as connection:
            tables = sa.inspect(connection).get_table_names()
            if not tables:
                # SQLite takes a file of one byte for an empty database.
                if self.path.stat().st_size == 1:
                    raise self.damaged("file is not a database")
                return 0
            found = stored_format(connection, tables)
        if not found.isdecimal():
            raise self.damaged("it has no format version")
        if int(found) > FORMAT:
            raise StateError(
                f"{self.path} has format {found}, from a newer Sleuth; this one reads up to "
                f"{FORMAT}. Upgrade Sleuth, or set SLEUTH_HOME to another folder."
            )
        if "runs" not in tables:  # a migration would hide this, and change the file
            raise self.damaged("no such table: runs")
        return int(found)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig or error) from None
        except Timeout:
            raise self._busy() from None
        except OSError as error:
            raise self._unusable(error.strerror or str(error)) from None

    def _explain(self, error: BaseException) -> StateError:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        detail = " ".join(str(error).split())[:100]
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            return self.damaged(detail)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return self._busy()
        if code == sqlite3.SQLITE_FULL:
            return StateError(
                f"The disk that holds {self.path} is full. Free some space, or set SLEUTH_HOME "
                "to another disk."
            )
        return self._unusable(detail)

    def _busy(self) -> StateError:
        return StateError(
            f"Another program has kept {self.path} locked for {BUSY_SECONDS} s. "
            "Close it, and try again."
        )

    def _unusable(self, detail: str) -> StateError:
        return StateError(
            f"Cannot use {self.path}: {detail}. Check its permissions and the free disk space, "
            "or set SLEUTH_HOME to another folder."
        )


class MemoryDatabase:
    """The same tables in this process's memory, for what must not reach the disk."""

    def __init__(self) -> None:
        self._engine = sa.create_engine(
            "sqlite://", poolclass=sa.StaticPool, connect_args={"check_same_thread": False}
        )
        self._lock = threading.Lock()  # all threads share the one connection
        with self.writing() as connection:
            connection.exec_driver_sql("PRAGMA foreign_keys = ON")
            connection.exec_driver_sql("PRAGMA temp_store = MEMORY")
            schema.metadata.create_all(connection)

    @contextmanager
    def writing(self, alone: str | None = None) -> Iterator[sa.Connection]:
        with self._lock, self._engine.begin() as connection:
            yield connection

    reading = writing

    def damaged(self, detail: str) -> StateError:
        return StateError(f"The conversations in memory are damaged ({detail}). Restart Sleuth.")

    def close(self) -> None:
        with self._lock:
            self._engine.dispose()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    # With WAL this cannot corrupt, and it spares each event a flush to disk.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA secure_delete = ON")
