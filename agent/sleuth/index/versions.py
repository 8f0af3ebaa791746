"""The index of a revision, or of a patched tree. It begins as a copy of the nearest other one.

A file's checksum in an index is git's id of its contents, so comparing the two reads no file.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sleuth.index.changes import Changes, nothing_to_index
from sleuth.index.choice import choose
from sleuth.index.listing import Found, Listing
from sleuth.index.nearest import leave_sample, nearest_index
from sleuth.index.refresh import Progress, store_of
from sleuth.index.repository import Repository
from sleuth.index.revisions import PARTIAL_CURE, Revisions, Version
from sleuth.index.text import too_large
from sleuth.index_settings import IndexSettings
from sleuth.store.errors import CorruptIndexError
from sleuth.store.protocol import Snapshot
from sleuth.store.sqlite.store import SqliteStore
from sleuth.store.sqlite.writer import Entry

KEPT_VERSIONS = 6
"""For each repository. The least recently used makes way."""
NOT_FETCHED = "not in this clone"


class VersionIndexes:
    def __init__(self, repository: Repository, settings: IndexSettings) -> None:
        self._repository = repository
        self._settings = settings
        self._working = store_of(repository, settings)
        self._folder = self._working.folder / "versions"

    def listing(self, version: Version) -> Listing:
        """Today's `include` and `exclude` apply, so that the past shows nothing that they hide."""
        files = {path: Found("", 0, blob) for path, blob in version.blobs.items()}
        listing = Listing(files, dict(version.skipped))
        choose(listing, self._repository.root, self._settings)
        return listing

    @contextmanager
    def snapshot(
        self, version: Version, progress: Progress, *, rebuild: bool = False
    ) -> Iterator[tuple[Snapshot, int]]:
        """With how many files had to be parsed."""
        listing = self.listing(version)
        if not listing.files:
            raise nothing_to_index(self._repository.root, listing.skipped.values())
        if not rebuild:
            with self._working_if_equal(listing) as same:
                if same:
                    yield same, 0
                    return
        name = hashlib.sha256(ascii(sorted(version.blobs.items())).encode()).hexdigest()[:16]
        store = SqliteStore(self._folder / name, self._working.content_version)
        with ExitStack() as stack:
            with store.turn(lambda: progress("waiting", 0, 0)):
                os.utime(store.folder)
                try:
                    parsed = self._write(store, version, listing, progress, rebuild)
                except CorruptIndexError:
                    parsed = self._write(store, version, listing, progress, rebuild=True)
                snapshot = stack.enter_context(store.snapshot())
            for unused in self._by_use()[KEPT_VERSIONS:]:
                shutil.rmtree(unused, ignore_errors=True)
            yield snapshot, parsed

    @contextmanager
    def _working_if_equal(self, listing: Listing) -> Iterator[Snapshot | None]:
        """A clean checkout of the revision has its index already."""
        with ExitStack() as stack:
            try:
                snapshot = stack.enter_context(self._working.snapshot())
                known = self._working.manifest()
                with self._working.snapshot() as later:  # no update may come between the two
                    is_equal = later.summary() == snapshot.summary()
            except CorruptIndexError:
                is_equal = False
            if is_equal:
                extra = [p for p in known.keys() - listing.files.keys() if known[p].checksum]
                differing = [
                    p
                    for p in _differing(listing, known)
                    if not listing.files[p].treatment.refusal(p)
                ]
                is_equal = not extra and not differing
            yield snapshot if is_equal else None

    def _write(
        self,
        store: SqliteStore,
        version: Version,
        listing: Listing,
        progress: Progress,
        rebuild: bool,
    ) -> int:
        known = {} if rebuild else _manifest(store)
        start = None if known or rebuild else self._nearest(store, listing)
        with TemporaryDirectory(dir=store.folder) as scratch:
            changes = self._changes(version, listing, known, Path(scratch)) if known else None
            if known and not changes:
                return 0
            from sleuth.index.update import apply

            with store.update() if known else store.build(start) as writer:
                changes = changes or self._changes(
                    version, listing, writer.manifest(), Path(scratch)
                )
                parsed, _ = apply(changes, writer, self._repository.root, progress)
        leave_sample(store, self._settings.tenant)
        return parsed

    def _nearest(self, store: SqliteStore, listing: Listing) -> SqliteStore | None:
        blobs = {path: found.stamp for path, found in listing.files.items()}
        return nearest_index(store, self._settings, blobs, blobs.__getitem__, also=[self._working])

    def _changes(
        self, version: Version, listing: Listing, known: Mapping[str, Entry], scratch: Path
    ) -> Changes:
        """Writes the contents that must be read into `scratch`, each under its id."""
        from sleuth.index.formats import format_of

        revisions = Revisions(self._repository)
        skipped, wanted = dict(listing.skipped), {}
        for path, blob in _differing(listing, known).items():
            if reason := listing.files[path].treatment.refusal(path):
                skipped[path] = reason
            else:
                wanted[path] = blob
        sizes = revisions.sizes(set(wanted.values()) - version.contents.keys())
        sizes |= {blob: len(data) for blob, data in version.contents.items()}
        suspects = {}
        for path, blob in wanted.items():
            treatment = listing.files[path].treatment
            limit = max(format_of(path).max_bytes, treatment.max_bytes)
            if blob not in sizes:
                skipped[path] = NOT_FETCHED
            elif sizes[blob] > limit:
                skipped[path] = too_large(limit)
            else:
                suspects[path] = Found(str(scratch / blob), sizes[blob], blob, treatment)
        needed = {found.stamp: found.size for found in suspects.values()}
        for blob in version.contents.keys() & needed:
            (scratch / blob).write_bytes(version.contents[blob])
            del needed[blob]
        for blob, data in revisions.contents(needed):
            (scratch / blob).write_bytes(data)
        news = {path: why for path, why in skipped.items() if known.get(path) != Entry("", "", why)}
        return Changes(known, suspects, news, sorted(known.keys() - {*listing.files, *skipped}))

    def _by_use(self) -> list[Path]:
        used = {}
        for folder in self._folder.iterdir():
            with suppress(OSError):  # another process removed it
                used[folder] = folder.stat().st_mtime_ns
        return sorted(used, key=used.__getitem__, reverse=True)


def missing_note(snapshot: Snapshot, label: str) -> list[str]:
    lacking = [skip.file for skip in snapshot.skipped() if skip.reason == NOT_FETCHED]
    if not lacking:
        return []
    count = f"{len(lacking):,} of the files of {label}"
    return [f"This clone lacks {count}, such as {lacking[0]}: {PARTIAL_CURE}."]


def _manifest(store: SqliteStore) -> Mapping[str, Entry]:
    try:
        return store.manifest()
    except CorruptIndexError:
        return {}


def _differing(listing: Listing, known: Mapping[str, Entry]) -> dict[str, str]:
    return {
        path: found.stamp
        for path, found in listing.files.items()
        if path not in known or known[path].checksum != found.stamp
    }
