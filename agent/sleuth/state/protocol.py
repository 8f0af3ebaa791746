"""What the tables need of a database, and two views of one: a single transaction, and a fence."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

import sqlalchemy as sa

from sleuth.errors import SleuthError


class StateError(SleuthError):
    """The saved runs cannot be read or written."""


class FencedOut(StateError):
    def __init__(self) -> None:
        super().__init__("The tenant was removed, or another worker has this job now.")


class Transactions(Protocol):
    def reading(self) -> AbstractContextManager[sa.Connection]:
        """Every statement in it sees the same rows."""

    def writing(self, alone: str | None = None) -> AbstractContextManager[sa.Connection]:
        """Those that give the same `alone` take turns, so they may read and then write."""

    def damaged(self, detail: str) -> StateError: ...


class Database(Transactions, Protocol):
    def close(self) -> None: ...


@contextmanager
def one_transaction(database: Transactions, alone: str | None = None) -> Iterator[Transactions]:
    """All that is written through this is committed together, or not at all."""
    with database.writing(alone) as connection:
        yield _Begun(database, connection)


class _Begun:
    def __init__(self, database: Transactions, connection: sa.Connection) -> None:
        self._connection = connection
        self.damaged = database.damaged

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return nullcontext(self._connection)

    def writing(self, alone: str | None = None) -> AbstractContextManager[sa.Connection]:
        return nullcontext(self._connection)


def fence(right: sa.Select[Any]) -> sa.Select[Any]:
    """The statement for a `Fenced`. It locks the row, so that the right lasts until the commit."""
    return right.with_for_update(read=True)


class Fenced:
    """Takes writes only while `right` finds a row, however late a write arrives."""

    def __init__(self, database: Transactions, right: sa.Select[Any], **values: object) -> None:
        self._database = database
        self._right = right
        self._values = values
        self.reading = database.reading
        self.damaged = database.damaged

    @contextmanager
    def writing(self, alone: str | None = None) -> Iterator[sa.Connection]:
        with self._database.writing(alone) as connection:
            if connection.scalar(self._right, self._values) is None:
                raise FencedOut
            yield connection
