"""Keys and values that commit with an update: what the linker keeps for the next one."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager


class Memory:
    """Any thread may read it. Writes wait for `flush`, so reading a new one needs no database."""

    def __init__(
        self, connection: sqlite3.Connection, lock: AbstractContextManager[bool], *, is_new: bool
    ) -> None:
        self._db = connection
        self._lock = lock
        self._is_new = is_new
        self._written: dict[str, bytes | None] = {}
        """None for a deleted key."""
        self._unsaved: dict[str, bytes | None] = {}

    def get(self, key: str) -> bytes | None:
        if self._is_new or key in self._written:
            return self._written.get(key)
        with self._lock:
            row = self._db.execute("SELECT value FROM memory WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        wanted = list(keys)
        sql = "SELECT key, value FROM memory WHERE key IN (SELECT value FROM json_each(?))"
        older = json.dumps([key for key in wanted if key not in self._written])
        with self._lock:
            found = dict(self._db.execute(sql, (older,)))
        return found | {k: value for k in wanted if (value := self._written.get(k)) is not None}

    def with_prefix(self, prefix: str) -> dict[str, bytes]:
        sql = "SELECT key, value FROM memory WHERE key >= ?1 AND key < ?1 || char(0x10FFFF)"
        with self._lock:
            found = dict(self._db.execute(sql, (prefix,)))
        found |= {key: value for key, value in self._written.items() if key.startswith(prefix)}
        return {key: value for key, value in found.items() if value is not None}

    def put_many(self, values: Mapping[str, bytes | None]) -> None:
        self._written.update(values)
        self._unsaved.update(values)

    def delete_many(self, keys: Iterable[str]) -> None:
        self.put_many(dict.fromkeys(keys))

    def flush(self) -> None:
        kept = [(key, value) for key, value in self._unsaved.items() if value is not None]
        deleted = [(key,) for key, value in self._unsaved.items() if value is None]
        self._unsaved = {}
        with self._lock:
            self._db.executemany("INSERT OR REPLACE INTO memory VALUES (?, ?)", kept)
            self._db.executemany("DELETE FROM memory WHERE key = ?", deleted)
