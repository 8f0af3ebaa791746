"""One change to a repository: uncommitted work, a commit, a range or a diff."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property

from sleuth.errors import FieldError
from sleuth.graph import split_lines
from sleuth.index.comparison import ScopeChange, Source, changed_scopes, read_source
from sleuth.index.detect import SECRET, refusal_by_name
from sleuth.index.diffs import FileDiff, commits_named, parse_diff, without_colour
from sleuth.index.formats import format_of
from sleuth.index.git import blob_id
from sleuth.index.listing import outside_sparse_checkout
from sleuth.index.refresh import Progress, store_of
from sleuth.index.repository import Repository, enclosing_checkout
from sleuth.index.revisions import PARTIAL_CURE, Revision, Revisions, Version
from sleuth.index.text import UnreadableError, decode, normalise, read_bytes
from sleuth.index.versions import VersionIndexes, missing_note
from sleuth.settings import Settings
from sleuth.store.protocol import Selection, Snapshot

MAX_DIFF_BYTES = 20_000_000
_MAX_HASHED_BYTES = 50_000_000


@dataclass
class Change:
    label: str
    after: Snapshot
    files: dict[str, tuple[Source, Source]]
    """Each changed file that is indexed, before and after."""
    unread: list[str]
    """The other changed files, such as lock files and images."""
    before: Callable[[], AbstractContextManager[Snapshot]]
    """Costs another index, so it is opened only to look for broken uses."""
    notes: list[str] = field(default_factory=list)
    revision: Revision | None = None
    """That of `after`, if it is a commit's."""

    @cached_property
    def scopes(self) -> list[ScopeChange]:
        return changed_scopes(self.files)


class ChangeReader:
    def __init__(self, repository: Repository, settings: Settings, progress: Progress) -> None:
        self._repository = repository
        self._settings = settings
        self._progress = progress
        self._revisions = Revisions(repository)
        self._indexes = VersionIndexes(repository, settings)

    @contextmanager
    def committed(self, rev: str) -> Iterator[Change]:
        start, end = self._revisions.span(rev)
        before, after = self._revisions.version(start), self._revisions.version(end)
        with self._snapshot(after) as snapshot:
            change = self._compare(rev, before, after, snapshot)
            change.notes += missing_note(snapshot, end.label)
            change.revision = end
            yield change

    def uncommitted(self, working: Snapshot) -> Change:
        revisions = self._revisions
        is_new = enclosing_checkout(revisions.root) and not revisions.has_commits()
        before = revisions.version(None if is_new else revisions.resolve("HEAD"))
        after = self._working_version()
        inner_checkouts = tuple(f"{path}/" for path in before.skipped)
        after.blobs = {p: id for p, id in after.blobs.items() if not p.startswith(inner_checkouts)}
        if absent := before.blobs.keys() - after.blobs.keys():
            sparse = absent & outside_sparse_checkout(revisions.root)
            after.blobs |= {path: before.blobs[path] for path in sparse}
        for path, blob in after.blobs.items():
            if not blob or before.blobs.get(path, blob) != blob:
                after.blobs[path] = self._id_to_compare(path, before.blobs.get(path))
        return self._compare("the uncommitted change", before, after, working)

    @contextmanager
    def patched(self, diff: str, working: Snapshot) -> Iterator[Change]:
        """The working tree may hold the diff already, or not yet."""
        text = normalise(without_colour(diff)).lstrip("\ufeff")
        files = parse_diff(text)
        if not files and text.strip():
            raise FieldError("diff", "That is not a unified diff. Give what `git diff` prints.")
        now = self._working_version()
        unread = [file.path for file in files if self._is_unread(file, now)]
        files = [file for file in files if file.path not in unread]
        earlier, later = self._patch(now, files, reverse=True), self._patch(now, files)
        if isinstance(earlier, Version):
            change = self._compare("the diff", earlier, now, working)
            change.unread += unread
            yield change
        elif isinstance(later, Version):
            with self._snapshot(later) as snapshot:
                change = self._compare("the diff", now, later, snapshot)
                change.unread += unread
                change.notes.append(
                    "The working tree lacks this diff, so it was applied to a copy."
                )
                yield change
        elif len(named := commits_named(text)) == 1 and self._revisions.commit(named[0]):
            with self.committed(named[0][:12]) as change:
                change.notes.append("The diff no longer applies, so its commit was read instead.")
                yield change
        else:
            cure = "Check out what it was made from, or name a commit."
            raise FieldError("diff", f"The diff does not apply to {later[:200]}. {cure}")

    def _is_unread(self, file: FileDiff, now: Version) -> bool:
        if any(refusal_by_name(path or "") for path in (file.old, file.new)):
            return True
        is_rename = file.old and file.new and file.old != file.new
        is_skipped = any(f"{file.path}/".startswith(f"{at.rstrip('/')}/") for at in now.skipped)
        return is_skipped or now.blobs.get(file.path) == "" or not (file.hunks or is_rename)

    def _patch(
        self, now: Version, files: list[FileDiff], *, reverse: bool = False
    ) -> Version | str:
        """The other state, or the path at which the diff does not fit."""
        other = Version(dict(now.blobs), now.skipped)
        for file in reversed(files) if reverse else files:
            source, target = (file.new, file.old) if reverse else (file.old, file.new)
            if (source and source not in other.blobs) or (
                target != source and target in other.blobs
            ):
                return file.path
            lines: list[str] = []
            if source:
                blob = other.blobs.pop(source)
                data = (
                    other.contents[blob] if blob in other.contents else self._working_bytes(source)
                )
                with suppress(UnreadableError):
                    lines = split_lines(decode(data)) if data else []
            patched = file.apply(lines, reverse=reverse)
            if patched is None or (patched and not target):
                return file.path
            if target:
                data = "".join(f"{line}\n" for line in patched).encode()
                other.blobs[target] = blob_id(data)
                other.contents[other.blobs[target]] = data
        return other

    def _working_version(self) -> Version:
        """As the index last saw it. A file that the index never opens has no id."""
        version = Version()
        for path, entry in store_of(self._repository, self._settings).manifest().items():
            if entry.checksum or entry.stamp or refusal_by_name(path):
                version.blobs[path] = entry.checksum
            else:
                version.skipped[path] = entry.reason
        return version

    def _id_to_compare(self, path: str, committed: str | None) -> str:
        """Git may convert line ends. A secret file is compared by size, and stays unopened."""
        if refusal_by_name(path) != SECRET and (data := self._working_bytes(path)):
            as_committed = blob_id(data.replace(b"\r\n", b"\n"))
            return as_committed if as_committed == committed else blob_id(data)
        with suppress(OSError):
            size = os.lstat(self._repository.root / path).st_size
            if committed and self._revisions.sizes([committed]).get(committed) == size:
                return committed
        return blob_id(b"")

    def _working_bytes(self, path: str) -> bytes:
        try:
            return read_bytes(str(self._repository.root / path), _MAX_HASHED_BYTES)
        except (OSError, UnreadableError):
            return b""

    @contextmanager
    def _snapshot(self, version: Version) -> Iterator[Snapshot]:
        with self._indexes.snapshot(version, self._progress) as (snapshot, _):
            yield snapshot

    def _compare(self, label: str, before: Version, after: Version, snapshot: Snapshot) -> Change:
        chosen = {*self._indexes.listing(before).files, *self._indexes.listing(after).files}
        paths = sorted(path for path in chosen if before.blobs.get(path) != after.blobs.get(path))
        notes: list[str] = []
        old, new = self._earlier(before, paths, notes), _indexed(snapshot, paths)
        files = {
            path: (old.get(path, Source()), new.get(path, Source()))
            for path in paths
            if (path in old or path not in before.blobs)
            and (path in new or path not in after.blobs)
        }
        unread = [path for path in paths if path not in files]
        files = {path: (was, now) for path, (was, now) in files.items() if was != now}

        def open_before() -> AbstractContextManager[Snapshot]:
            return self._snapshot(before) if before.blobs else nullcontext(snapshot)

        return Change(label, snapshot, files, unread, open_before, notes)

    def _earlier(self, before: Version, paths: list[str], notes: list[str]) -> dict[str, Source]:
        how = {path: found.treatment for path, found in self._indexes.listing(before).files.items()}
        blobs = {p: before.blobs[p] for p in paths if p in how and not how[p].refusal(p)}
        contents = dict(before.contents)
        sizes = self._revisions.sizes({*blobs.values()} - contents.keys())
        limits = {path: max(format_of(path).max_bytes, how[path].max_bytes) for path in blobs}
        small = {id for path, id in blobs.items() if sizes.get(id, 0) <= limits[path]}
        contents |= self._revisions.contents({id: sizes[id] for id in small & sizes.keys()})
        for path, blob in blobs.items():
            if blob not in contents and blob not in sizes:
                if blob_id(data := self._working_bytes(path)) == blob:
                    contents[blob] = data
                else:
                    notes.append(f"This clone lacks the earlier {path}: {PARTIAL_CURE}.")
        del notes[3:]
        sources = {
            path: read_source(path, contents[id], how[path])
            for path, id in blobs.items()
            if id in contents
        }
        return {path: source for path, source in sources.items() if source}


def _indexed(snapshot: Snapshot, paths: Collection[str]) -> Mapping[str, Source]:
    sources = {path: Source(split_lines(text), []) for path, text in snapshot.texts(paths).items()}
    for scope in snapshot.find(Selection(files=sources.keys())):
        sources[scope.file].scopes.append(scope)
    return sources
