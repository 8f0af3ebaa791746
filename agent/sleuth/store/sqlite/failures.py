"""Tells a damaged database from a disk that refuses, and both from a mistake in our code."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import DecodeError

from sleuth.store.errors import CorruptIndexError, write_failure

_REFUSED = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}


@contextmanager
def explained(folder: Path | str) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        if (getattr(error, "sqlite_errorcode", 0) & 0xFF) in _REFUSED:
            raise write_failure(folder, error) from None
        # After "with text" comes the damaged value itself.
        raise CorruptIndexError(str(error).partition(" with text")[0].split("\n")[0]) from error
    except (DecodeError, UnicodeDecodeError) as error:
        raise CorruptIndexError("a record cannot be read") from error
