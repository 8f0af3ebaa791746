"""Brings a repository's index up to date. When nothing changed it imports and writes little."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from sleuth.errors import SleuthError
from sleuth.index.changes import compare, nothing_to_index
from sleuth.index.choice import choose, treatment_digest
from sleuth.index.listing import Listing, list_files
from sleuth.index.repository import Repository
from sleuth.index.repository_settings import REPOSITORY_SETTINGS
from sleuth.index.version import CONTENT_VERSION
from sleuth.index_settings import IndexSettings
from sleuth.store.errors import CorruptIndexError, MissingIndexError
from sleuth.store.protocol import Snapshot, Store
from sleuth.store.sqlite.store import OtherFormatError, SqliteStore

Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Refreshed:
    store: Store
    parsed: int = 0
    removed: int = 0
    notes: tuple[str, ...] = ()


def refresh(
    repository: Repository,
    settings: IndexSettings,
    progress: Progress | None = None,
    *,
    rebuild: bool = False,
) -> Refreshed:
    """Make the index match the folder, parsing only what changed.

    `progress` gets (stage, done, total) on the calling thread. The stages are "waiting" (for
    another indexer), "parsing" and "linking". A total of 0 is unknown.
    """
    report = progress or no_progress
    store = store_of(repository, settings)
    listing = _list(repository, settings)
    if not rebuild and _is_fresh(store, listing):
        return Refreshed(store, notes=tuple(listing.notes))

    waited = False

    def on_wait() -> None:
        nonlocal waited
        waited = True
        report("waiting", 0, 0)

    from sleuth.index.nearest import leave_sample

    with store.turn(on_wait):
        if waited:
            listing = _list(repository, settings)
        (store.folder / "root").write_bytes(os.fsencode(repository.root))  # for pruning
        refreshed = None if rebuild else _from_nearest(store, repository, settings, listing, report)
        refreshed = refreshed or _write(store, repository.root, listing, report, rebuild)
        leave_sample(store, settings.tenant)
        return refreshed


@contextmanager
def snapshot_of(
    store: SqliteStore, root: Path, listing: Listing, progress: Progress
) -> Iterator[Snapshot]:
    """Of exactly these files, though others may fill the same store from another folder."""
    if not listing.files:
        raise nothing_to_index(root, listing.skipped.values())
    with ExitStack() as stack:
        with store.turn():
            if not _is_fresh(store, listing):
                _write(store, root, listing, progress, rebuild=False)
            snapshot = stack.enter_context(store.snapshot())
        yield snapshot


def store_of(repository: Repository, settings: IndexSettings) -> SqliteStore:
    version = CONTENT_VERSION + treatment_digest(repository.root, settings)
    return SqliteStore(settings.home / "indexes" / _name(repository, settings), version)


def _name(repository: Repository, settings: IndexSettings) -> str:
    """Each choice of files has its own index, so that no command sees what it excluded."""
    if not settings.choice_of_files:
        return repository.key
    choice = ascii(settings.choice_of_files).encode()
    return f"{repository.key}-{hashlib.sha256(choice).hexdigest()[:12]}"


def _list(repository: Repository, settings: IndexSettings) -> Listing:
    if not repository.root.is_dir():
        raise SleuthError(f"The folder {repository.root} is gone. Give one that exists.")
    listing = list_files(repository.root, settings.home)
    choose(listing, repository.root, settings)
    if not listing.files:
        raise nothing_to_index(repository.root, listing.skipped.values())
    return listing


def _is_fresh(store: SqliteStore, listing: Listing) -> bool:
    try:
        return not compare(listing, store.manifest())
    except CorruptIndexError:
        return False


def _from_nearest(
    store: SqliteStore,
    repository: Repository,
    settings: IndexSettings,
    listing: Listing,
    report: Progress,
) -> Refreshed | None:
    """A first index begins as a copy of another checkout's or revision's, if one is near enough."""
    from sleuth.index.nearest import checksum_on_disk, nearest_index
    from sleuth.index.update import apply

    if store.exists():
        return None
    checksum = cache(partial(checksum_on_disk, listing))
    if (start := nearest_index(store, settings, listing.files, checksum)) is None:
        return None
    with suppress(CorruptIndexError), store.build(start) as writer:
        known = writer.manifest()
        for path, found in listing.files.items():
            if (entry := known.get(path)) and entry.checksum and entry.checksum == checksum(path):
                known[path] = entry._replace(stamp=found.stamp)
                writer.put_entry(path, known[path])
        parsed, _ = apply(compare(listing, known), writer, repository.root, report)
        return Refreshed(store, parsed, notes=tuple(listing.notes))
    return None


def _write(
    store: SqliteStore, root: Path, listing: Listing, report: Progress, rebuild: bool
) -> Refreshed:
    from sleuth.index.update import apply

    notes = list(listing.notes)
    if not rebuild:
        try:
            changes = compare(listing, store.manifest())
            with store.update() as writer:
                parsed, removed = apply(changes, writer, root, report)
            return Refreshed(store, parsed, removed, tuple(notes))
        except MissingIndexError:
            pass
        except OtherFormatError:
            cause = "by another version of Sleuth"
            if (root / REPOSITORY_SETTINGS).exists():
                cause += f", or with another {REPOSITORY_SETTINGS},"
            notes.append(f"the index was made {cause} and was rebuilt")
        except CorruptIndexError:
            notes.append("the index was corrupt and was rebuilt")
    with store.build() as writer:
        parsed, removed = apply(compare(listing, {}), writer, root, report)
    return Refreshed(store, parsed, removed, tuple(notes))
