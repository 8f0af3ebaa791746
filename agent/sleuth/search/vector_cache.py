"""Vectors on disk, one file a model, keyed by the text that was embedded."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from sleuth.search.embedder import EmbeddingError, Vectors

FORMAT = 1
_BATCH = 500
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS complete (repository TEXT PRIMARY KEY);
"""


class CacheError(EmbeddingError):
    pass


def as_stored(vectors: Vectors) -> Vectors:
    """Rounded as the cache rounds, so that a ranking is the same whether or not it was cached."""
    return vectors.astype(np.float16).astype(np.float32)


class VectorCache:
    def __init__(self, home: Path, fingerprint: str) -> None:
        self._path = home / "vectors" / f"v{FORMAT}-{fingerprint}.sqlite3"

    def get(self, texts: Sequence[str]) -> dict[str, Vectors]:
        by_key = {key_of(text): text for text in texts}
        keys, found = list(by_key), {}
        with self._open() as db:
            for at in range(0, len(keys), _BATCH):
                batch = keys[at : at + _BATCH]
                marks = ",".join("?" * len(batch))
                rows = db.execute(f"SELECT key, vector FROM vectors WHERE key IN ({marks})", batch)
                for key, data in rows:
                    found[by_key[key]] = np.frombuffer(data, np.float16).astype(np.float32)
        return found

    def put(self, texts: Sequence[str], vectors: Vectors) -> None:
        data = (vector.tobytes() for vector in vectors.astype(np.float16))
        rows = zip(map(key_of, texts), data, strict=True)
        with self._open() as db:
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def mark_complete(self, repository: str) -> None:
        with self._open() as db:
            db.execute("INSERT OR IGNORE INTO complete VALUES (?)", (repository,))

    def was_complete(self, repository: str) -> bool:
        with self._open() as db:
            rows = db.execute("SELECT 1 FROM complete WHERE repository = ?", (repository,))
            return rows.fetchone() is not None

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=30)) as db, db:
                db.executescript(_SCHEMA)
                yield db
        except (sqlite3.OperationalError, OSError) as error:
            raise CacheError(
                f"Cannot use the vector cache {self._path} ({error}). "
                "Free some space, or move SLEUTH_HOME."
            ) from error
        except sqlite3.DatabaseError as error:
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            raise CacheError("The vector cache was corrupt, and starts anew.") from error


def key_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()
