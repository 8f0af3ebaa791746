"""One repository with its index and its vectors."""

import re
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from sleuth.errors import FieldError, SleuthError
from sleuth.index.refresh import Progress, Refreshed, no_progress, refresh
from sleuth.index.repository import Repository, enclosing_checkout, locate
from sleuth.index_settings import IndexSettings
from sleuth.sources import Registered, Source, free_name
from sleuth.store.errors import CorruptIndexError, UnpublishedError
from sleuth.store.protocol import Snapshot

if TYPE_CHECKING:
    from sleuth.index.commits import CheckoutLog, CommitLog
    from sleuth.query.host import QueryHost
    from sleuth.query.trees import Tree
    from sleuth.search.semantic import Semantic
    from sleuth.settings import Settings
    from sleuth.store.neo4j.store import Neo4jStore
    from sleuth.workspace.surroundings import WorkspaceSurroundings

T = TypeVar("T")

MAX_OTHERS = 8
REBUILT = "The index was corrupt and was rebuilt."


@dataclass(frozen=True, slots=True)
class View:
    """The index as it stood after a refresh."""

    snapshot: Snapshot
    parsed: int
    notes: list[str]
    log: "CommitLog | None" = None
    revision: str | None = None
    """The label of the revision that is read in place of the working tree."""
    others: "Sequence[Tree]" = ()
    resources: ExitStack = field(default_factory=ExitStack)
    """What is opened on this closes with the view."""


class Workspace:
    rev: str | None = None
    others: "tuple[Workspace, ...]" = ()

    def __init__(self, source: Source, settings: IndexSettings, *, checkout: bool = True) -> None:
        """Without `checkout`, a registered repository is read as the shared store has it."""
        self._settings = settings
        self.source = source
        self.registered = source if isinstance(source, Registered) else None
        self.shared: Neo4jStore | None = None
        self.repository: Repository | None = None
        """None where only the shared store has the files."""
        self._semantic: Semantic | None = None
        self._origin: Workspace | None = None
        """What this is a variant of, which keeps the vectors and refreshes the index."""
        self._lock = threading.Lock()
        self._locate(checkout)
        named = self.registered or self.repository
        self.name = named.name if named else self.label
        """What a server's clients call it."""

    @property
    def settings(self) -> "Settings":
        return self._settings.in_full()

    @property
    def label(self) -> str:
        """What its runs, conversations and examples are kept under."""
        if self.registered:
            return self.registered.label
        if self.repository:
            return self.repository.url or str(self.repository.root)
        assert self.shared
        return self.shared.name

    def reading(self, rev: str | None = None, others: "Sequence[Workspace]" = ()) -> Self:
        """The same repository at a revision, or with others beside it."""
        distinct = {other.label: other for other in others if other.label != self.label}
        if rev is None and not distinct:
            return self
        if len(distinct) > MAX_OTHERS:
            raise FieldError("with", f"A question may add {MAX_OTHERS} repositories. Give fewer.")
        if rev is not None:
            from sleuth.index.revisions import Revisions

            Revisions(self.checkout()).resolve(rev)
        variant = copy(self)
        variant._origin = self
        variant.rev = self.rev if rev is None else rev
        variant.others = tuple(distinct.values()) or self.others
        return variant

    def checkout(self) -> Repository:
        if self.repository is None:
            raise FieldError(
                "rev", f"Revisions, changes and packages need a checkout, and {self.name} has none."
            )
        return self.repository

    def current_folder(self) -> str:
        """Relative to the root; empty at the root and outside it."""
        with suppress(OSError, ValueError):
            if self.repository:
                return "/".join(Path.cwd().resolve().relative_to(self.repository.root).parts)
        return ""

    def surroundings(self, view: View) -> "WorkspaceSurroundings":
        from sleuth.workspace.surroundings import WorkspaceSurroundings

        return WorkspaceSurroundings(self, view)

    def semantic(self) -> "Semantic | None":
        if self._origin:
            return self._origin.semantic()
        if not self.settings.embeds:
            return None
        from sleuth.search.semantic import Semantic

        with self._lock:
            key = self.repository.key if self.repository else self.label
            self._semantic = self._semantic or Semantic(self.settings, key)
            return self._semantic

    def host(self, view: View) -> "QueryHost":
        from sleuth.query.host import QueryHost

        surroundings = self.surroundings(view)
        return QueryHost(view.snapshot, self.semantic(), view.log, surroundings=surroundings)

    def index_path(self, file: str) -> str:
        """An editor's path or `file:` URI, as the index names it. Nothing is read from it."""
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        with suppress(OSError, ValueError, RuntimeError):  # the index then says that it has none
            path = Path(url2pathname(urlsplit(file).path) if file.startswith("file:") else file)
            if self.repository and path.is_absolute():
                return path.resolve().relative_to(self.repository.root.resolve()).as_posix()
        return file.replace("\\", "/").removeprefix("./")

    def read(
        self,
        reader: Callable[[View], T],
        progress: Progress = no_progress,
        *,
        rebuild: bool = False,
    ) -> T:
        """Refresh the index, and give `reader` one snapshot of it."""
        for anew, guard in _attempts(rebuild):
            with guard, self.view(progress, rebuild=anew) as view:
                return reader(view)
        raise AssertionError("the last attempt returns or raises")

    async def read_async(
        self, reader: Callable[[View], Awaitable[T]], progress: Progress = no_progress
    ) -> T:
        """As `read`. The refresh, which calls `progress`, is in another thread."""
        from sleuth.threads import in_thread

        for anew, guard in _attempts():
            with guard, ExitStack() as stack:
                view = await in_thread(stack.enter_context, self.view(progress, rebuild=anew))
                return await reader(view)
        raise AssertionError("the last attempt returns or raises")

    @contextmanager
    def view(self, progress: Progress = no_progress, *, rebuild: bool = False) -> Iterator[View]:
        with ExitStack() as stack:
            if self.rev is not None:
                view = stack.enter_context(self._at_revision(self.rev, progress, rebuild))
            elif self._origin:
                view = stack.enter_context(self._origin.view(progress, rebuild=rebuild))
            else:
                view = stack.enter_context(self._current(progress, rebuild))
            trees: dict[str, Tree] = {}
            for other in self.others:
                beside = stack.enter_context(other.view(progress, rebuild=rebuild))
                label = free_name(re.sub(r"[^\w.-]+", "-", other.name), {"attachment", *trees})
                trees[label] = other._as_tree(label, beside)
                view.notes.extend(f"{label}: {note}" for note in beside.notes)
            yield replace(view, others=tuple(trees.values()), resources=stack)

    def _as_tree(self, label: str, view: View) -> "Tree":
        from sleuth.query.trees import Tree

        return Tree(label, view.snapshot, self.semantic(), view.log)

    @contextmanager
    def _at_revision(self, rev: str, progress: Progress, rebuild: bool) -> Iterator[View]:
        """Always from a local index, so that the past is never published to a shared store."""
        from sleuth.index.commits import CheckoutLog
        from sleuth.index.revisions import Revisions
        from sleuth.index.versions import VersionIndexes, missing_note

        repository = self.checkout()
        revisions = Revisions(repository)
        revision = revisions.resolve(rev)
        indexes, version = VersionIndexes(repository, self._settings), revisions.version(revision)
        with indexes.snapshot(version, progress, rebuild=rebuild) as (snapshot, parsed):
            notes = [*map(_sentence, repository.notes), *missing_note(snapshot, revision.label)]
            log = CheckoutLog(repository.root, revision.sha, self._settings)
            yield View(snapshot, parsed, notes, log, revision.label)

    @contextmanager
    def _current(self, progress: Progress, rebuild: bool) -> Iterator[View]:
        if self.repository is None:
            with self._as_published() as view:
                yield view
            return
        refreshed = self._refresh(self.repository, progress, rebuild)
        notes = [_sentence(note) for note in (*self.repository.notes, *refreshed.notes)]
        if rebuild:
            notes.append(REBUILT)
        with ExitStack() as stack:
            snapshot = stack.enter_context(refreshed.store.snapshot())
            log = self._checkout_log()
            if self.shared:
                mirror = self.shared.mirror(snapshot, log if log and log.head else None, progress)
                snapshot, changed = stack.enter_context(mirror)
                if changed:
                    files = f"{changed:,} changed file{'s' if changed > 1 else ''}"
                    notes.append(f"Published {files} to the shared index {self.shared.name}.")
            yield View(snapshot, refreshed.parsed, list(dict.fromkeys(notes)), log)

    def _locate(self, checkout: bool) -> None:
        source, settings = self.source, self._settings
        if settings.store_url:
            from sleuth.workspace.published import open_shared

            self.shared, self.repository = open_shared(source, self.settings, checkout=checkout)
        elif not isinstance(source, Registered):
            self.repository = locate(source, settings.home)
        elif source.source:
            self.repository = locate(source.source, settings.home)
        else:
            raise SleuthError(f"Only a shared store has {source.name}. Set SLEUTH_STORE_URL.")

    def _refresh(self, repository: Repository, progress: Progress, rebuild: bool) -> Refreshed:
        return refresh(repository, self._settings, progress, rebuild=rebuild)

    @contextmanager
    def _as_published(self) -> Iterator[View]:
        from sleuth.index.commits import StoredLog

        assert self.shared
        try:
            with self.shared.snapshot() as snapshot:
                when = snapshot.state.published
                note = f"No checkout: reading {self.shared.name} as published at {when}."
                yield View(snapshot, 0, [note], StoredLog(snapshot.recent_commits))
        except UnpublishedError:
            if not (self.registered and self.settings.queue_url):
                raise
            where = f"/api/repositories/{self.name}"
            raise SleuthError(
                f"{self.name} has no index yet. {where} says how far it is."
            ) from None

    def _checkout_log(self) -> "CheckoutLog | None":
        if not (self.repository and enclosing_checkout(self.repository.root)):
            return None
        from sleuth.index.commits import CheckoutLog

        return CheckoutLog(self.repository.root, settings=self._settings)


def _attempts(rebuild: bool = False) -> Iterator[tuple[bool, AbstractContextManager[None]]]:
    """Damage that shows only while reading costs one rebuild. Gives whether to, and a guard."""
    if not rebuild:
        yield False, suppress(CorruptIndexError)
    yield True, nullcontext()


def _sentence(note: str) -> str:
    return f"{note[:1].upper()}{note[1:].rstrip('.')}."
