"""Frees the caches in Sleuth's home that are of no more use. Each can be made again."""

import os
import re
import sqlite3
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree
from typing import Literal

from sleuth.errors import SleuthError
from sleuth.index.repository import printable
from sleuth.search.vector_pruning import keys_of, prune_vectors
from sleuth.store.lock import exclusive
from sleuth.store.protocol import EVERYTHING
from sleuth.store.sqlite.store import SqliteStore

_DAY = 86_400
Kind = Literal["index", "package", "clone", "vectors"]


@dataclass(frozen=True, slots=True)
class Freed:
    kind: Kind
    name: str
    reason: str
    bytes: int


class _InUse(Exception):
    pass


class CachePruner:
    def __init__(self, home: Path, unused_days: int, *, dry_run: bool) -> None:
        self.freed: list[Freed] = []
        self.notes: list[str] = []
        """What had to be left, and why."""
        self._home = home
        self._dry_run = dry_run
        self._unused = f"not used for {unused_days:,} days" if unused_days else "all were asked for"
        self._used_since = time.time() - unused_days * _DAY
        self._kept: list[Path] = []

    def run(self) -> None:
        """In this order, as the indexes that stay decide which clones and vectors do."""
        for folder in _folders_in(self._home / "indexes"):
            self._prune_index("index", folder)
        for folder in _folders_in(self._home / "packages"):
            self._prune_index("package", folder)
        self._prune_clones()
        self._prune_vectors()

    def _prune_index(self, kind: Kind, folder: Path) -> None:
        root = _root_of(folder)
        reason = self._unused if _last_used(folder) < self._used_since else None
        if root and not os.path.lexists(root):
            reason = "its folder is gone"
        name = printable(str(root or folder.name))
        if not (reason and self._remove(kind, name, reason, folder, folder / "lock")):
            self._kept.append(folder)

    def _prune_clones(self) -> None:
        """A clone stays or goes with its checkouts at other commits, which an evaluation makes."""
        roots = [root for root in map(_root_of, self._kept) if root]
        groups: dict[str, list[Path]] = {}
        for folder in _folders_in(self._home / "clones"):
            groups.setdefault(re.sub(r"(-at|\.draft)$", "", folder.name), []).append(folder)
        for key, folders in groups.items():
            if any(root.is_relative_to(folder.resolve()) for root in roots for folder in folders):
                continue
            if max(map(_last_used, folders)) < self._used_since:
                for folder in folders:
                    lock = folder.with_name(f"{key}.lock")
                    self._remove("clone", folder.name, self._unused, folder, lock)

    def _prune_vectors(self) -> None:
        files = sorted((self._home / "vectors").glob("*.sqlite3"))
        kept = {key for folder in self._kept for key in _vector_keys(folder)} if files else set()
        for path in files:
            try:
                count, size = prune_vectors(path, kept, dry_run=self._dry_run)
            except sqlite3.Error as error:
                self.notes.append(f"{path} was not pruned: {error}.")
                continue
            if count:
                self.freed.append(Freed("vectors", path.name, f"{count:,} are in no index", size))

    def _remove(self, kind: Kind, name: str, reason: str, folder: Path, lock: Path) -> bool:
        size = sum(status.st_size for _, status in _walk(folder) if stat.S_ISREG(status.st_mode))
        try:
            if not self._dry_run:
                _delete(folder, lock)
        except _InUse:
            self.notes.append(f"The {kind} {name} is being written, and was left.")
            return False
        except OSError as error:
            self.notes.append(f"The {kind} {name} could not be removed: {error.strerror}.")
            return False
        self.freed.append(Freed(kind, name, reason, size))
        return True


def _delete(folder: Path, lock: Path) -> None:
    def refuse() -> None:
        raise _InUse

    with exclusive(lock, refuse):
        # These mark it as whole. Without them, a removal that is cut short does no harm.
        for marker in (folder / "current", folder / ".git" / "sleuth-whole"):
            with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
                marker.unlink()
        for path, status in _walk(folder):
            if stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IWUSR:
                path.chmod(stat.S_IRWXU)  # Windows refuses to delete a read-only file
        for path in set(folder.iterdir()) - {lock}:
            rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    (folder / lock.name).unlink(missing_ok=True)  # Windows keeps a lock that is held
    folder.rmdir()


def _folders_in(parent: Path) -> list[Path]:
    """A link is the user's doing, and what it leads to may not be Sleuth's."""
    return sorted(path for path in parent.glob("*") if path.is_dir() and not path.is_symlink())


def _walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for parent, _, names in os.walk(folder):
        for path in (Path(parent), *(Path(parent, name) for name in names)):
            with suppress(OSError):
                yield path, path.lstat()


def _last_used(folder: Path) -> float:
    """Even reading an index changes its folder, since SQLite makes a log beside the database."""
    times = (status.st_mtime for _, status in _walk(folder) if stat.S_ISDIR(status.st_mode))
    return max(times, default=0)


def _root_of(index: Path) -> Path | None:
    try:
        written = (index / "root").read_bytes()
    except OSError:
        return None
    return Path(os.fsdecode(written)) if written else None


def _vector_keys(index: Path) -> set[bytes]:
    """Of its revisions too. One that cannot be read will be built anew, and holds none."""
    keys: set[bytes] = set()
    for folder in [marker.parent for marker in index.rglob("current")]:
        with suppress(OSError):
            before = folder.stat()
            with suppress(SleuthError), SqliteStore(folder, None).snapshot() as snapshot:
                keys |= keys_of(snapshot.gists(EVERYTHING).values())
            os.utime(folder, ns=(before.st_atime_ns, before.st_mtime_ns))  # this was no use of it
    return keys
