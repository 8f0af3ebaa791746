"""Removes the cached vectors whose text no index holds any more."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from sleuth.search.vector_cache import key_of


def keys_of(texts: Iterable[str]) -> set[bytes]:
    return set(map(key_of, texts))


def prune_vectors(path: Path, kept: set[bytes], *, dry_run: bool) -> tuple[int, int]:
    """How many vectors go, and their bytes. Others may use the file meanwhile."""
    with closing(sqlite3.connect(path, timeout=30)) as db:
        rows = db.execute("SELECT key, length(key) + length(vector) FROM vectors")
        unused = {key: size for key, size in rows if key not in kept}
        if unused and not dry_run:
            with db:
                db.executemany("DELETE FROM vectors WHERE key = ?", zip(unused))
            db.execute("VACUUM")
    return len(unused), sum(unused.values())
