"""The state in PostgreSQL, for processes on several machines. All that is its own is here."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy as sa
from procrastinate.exceptions import ConnectorException
from psycopg.conninfo import conninfo_to_dict

from sleuth.errors import Unreachable
from sleuth.state.database import FORMAT, migrate, stored_format
from sleuth.state.protocol import StateError

POOL_SIZE = 10
_DEFAULTS = {
    "application_name": "sleuth",
    "client_encoding": "utf8",
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_ABSENT = ("08", "57P", "53300", "25P03")
"""The codes of a server that is going, coming or full."""
_REFUSALS = ("authentication failed", "does not exist", "pg_hba.conf", "no password supplied")
_LOCK = sa.select(sa.func.pg_advisory_xact_lock(sa.bindparam("number", type_=sa.BigInteger)))


class StateUnreachable(StateError, Unreachable):
    pass


class PostgresDatabase:
    def __init__(self, url: str) -> None:
        try:
            given = connection_options(url)
        except psycopg.Error:  # its words may quote the password
            raise StateError(
                "SLEUTH_STATE_URL is not a URL that PostgreSQL reads. Write it like "
                "postgresql://user:password@host:5432/database, and percent-encode the password."
            ) from None
        self.name = f"PostgreSQL at {given.get('host', 'localhost')}:{given.get('port', 5432)}"
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=lambda: _connect(given),
            pool_size=POOL_SIZE,
            max_overflow=0,
            pool_timeout=10,
            pool_use_lifo=True,
            pool_pre_ping=True,  # or the first request after a restart would fail
            hide_parameters=True,
        )
        self._snapshots = self._engine.execution_options(isolation_level="REPEATABLE READ")
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._explained(), self._snapshots.begin() as connection:
            yield connection

    @contextmanager
    def writing(self, alone: str | None = None) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.begin() as connection:
            if alone is not None:
                digest = hashlib.sha256(ascii(("sleuth", alone)).encode()).digest()
                connection.execute(_LOCK, {"number": int.from_bytes(digest[:8], signed=True)})
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def damaged(self, detail: str) -> StateError:
        return StateError(f"The state in {self.name} is damaged ({detail}). Restore a backup.")

    def _prepare(self) -> None:
        with self.reading() as connection:
            if self._format(connection) == FORMAT:
                return
        with self.writing("migration") as connection:
            if self._format(connection) < FORMAT:
                migrate(connection)

    def _format(self, connection: sa.Connection) -> int:
        """0 for an empty database. Raises for one that must be left alone."""
        tables = sa.inspect(connection).get_table_names()
        if not tables:
            return 0
        found = stored_format(connection, tables)
        if not found.isdecimal() or "run_events" not in tables:
            raise StateError(
                f"The database in {self.name} holds another program's tables, such as "
                f"{min(tables)!r}. Give Sleuth an empty database of its own."
            )
        if int(found) > FORMAT:
            raise StateError(
                f"The state in {self.name} has format {found}, from a newer Sleuth; this one "
                f"reads up to {FORMAT}. Upgrade Sleuth."
            )
        return int(found)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig or error) from None
        except ConnectorException as error:
            raise self._explain(error.__cause__ or error) from None
        except sa.exc.TimeoutError:
            raise StateUnreachable(f"{self.name} does not answer. Check its load.") from None

    def _explain(self, error: BaseException) -> StateError:
        code, text = getattr(error, "sqlstate", None), str(error)
        detail = text.rpartition("FATAL:")[2].strip().partition("\n")[0][:200].rstrip(".")
        if code is None and any(words in text for words in _REFUSALS):
            return StateError(f"{self.name} refused: {detail}. Check SLEUTH_STATE_URL.")
        lost = isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
        if code.startswith(_ABSENT) if code else lost:
            return StateUnreachable(
                f"Cannot reach {self.name}. Start it, or check SLEUTH_STATE_URL."
            )
        return StateError(f"{self.name} failed: {detail}. Check the server, and try again.")


def connection_options(url: str) -> dict[str, Any]:
    return _DEFAULTS | conninfo_to_dict(url)


def _connect(given: dict[str, Any]) -> psycopg.Connection[Any]:
    connection = psycopg.connect(**given)
    # A process that freezes inside a transaction must not keep its locks from the others.
    connection.execute("SET idle_in_transaction_session_timeout = '30s'")
    connection.commit()
    return connection
