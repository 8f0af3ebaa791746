"""Finds the existing index whose contents are nearest to some files, for a new one to start from.

Each index has a small sample of its checksums beside it. Comparing those opens no database, which
would be slow with many, and would make `prune` take each of them for one in use.
"""

import heapq
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack

from sleuth.errors import SleuthError
from sleuth.index.git import blob_id
from sleuth.index.listing import Listing
from sleuth.index.text import UnreadableError, read_bytes
from sleuth.index_settings import IndexSettings
from sleuth.store.sqlite.store import SqliteStore

Checksum = Callable[[str], str]
"""Git's id of the contents at one of the paths; empty if they cannot be read."""

SAMPLE_FILES = 256
FINALISTS = 3
"""The best by their samples, whose whole manifests are compared."""
_MAX_BYTES = 50_000_000
_SAMPLE = "sample"


class _Sample(Struct, frozen=True):
    tenant: str
    format: str
    files: int
    checksums: dict[str, str]


def leave_sample(store: SqliteStore, tenant: str) -> None:
    """Offers the index to this tenant's later ones. It belongs inside `turn`."""
    known = _checksums(store)
    # By a hash of the path, so that all checkouts of a repository sample much the same files.
    paths = heapq.nsmallest(SAMPLE_FILES, known, key=lambda path: zlib.crc32(path.encode()))
    sample = _Sample(tenant, store.format, len(known), {path: known[path] for path in paths})
    with suppress(OSError):  # the index is whole without it
        (store.folder / _SAMPLE).write_bytes(msgpack.encode(sample))


def nearest_index(
    store: SqliteStore,
    settings: IndexSettings,
    paths: Collection[str],
    checksum: Checksum,
    also: Sequence[SqliteStore] = (),
) -> SqliteStore | None:
    """Of the tenant's other indexes and `also`. None if starting anew is less work."""

    def work(known: Mapping[str, str], files: int) -> float:
        """How many files would be added or removed. A changed file is both."""
        same = sum(path in paths and checksum(path) == id for path, id in known.items())
        return len(paths) + files - 2 * files * same / max(len(known), 1)

    guesses = sorted(
        (work(sample.checksums, sample.files), -written, folder)
        for folder, written, sample in _samples(settings.home)
        if (sample.tenant, sample.format) == (settings.tenant, store.format)
        and folder != store.folder
    )
    likely = [folder for guess, _, folder in guesses[:FINALISTS] if guess <= len(paths)]
    best, least = None, len(paths) + 1.0
    for folder in dict.fromkeys([*(other.folder for other in also), *likely]):
        other = SqliteStore(folder, store.content_version)
        known = _checksums(other)
        if known and (needed := work(known, len(known))) < least:
            best, least = other, needed
    return best


def checksum_on_disk(listing: Listing, path: str) -> str:
    try:
        return blob_id(read_bytes(listing.files[path].location, _MAX_BYTES))
    except (OSError, UnreadableError):
        return ""


def _samples(home: Path) -> Iterator[tuple[Path, int, _Sample]]:
    indexes = home.absolute() / "indexes"
    for path in chain(indexes.glob(f"*/{_SAMPLE}"), indexes.glob(f"*/versions/*/{_SAMPLE}")):
        with suppress(OSError, DecodeError):  # it is being written or removed
            sample = msgpack.decode(path.read_bytes(), type=_Sample)
            yield path.parent, path.stat().st_mtime_ns, sample


def _checksums(store: SqliteStore) -> dict[str, str]:
    try:
        return {path: entry.checksum for path, entry in store.manifest().items() if entry.checksum}
    except SleuthError:
        return {}
