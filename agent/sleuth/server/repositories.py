"""The repositories that a server holds. Clients name them, and never give a path."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from sleuth.errors import FieldError, NotFound, SleuthError, Unreachable, did_you_mean
from sleuth.index.refresh import Progress, Refreshed, no_progress, store_of
from sleuth.index.repository import Repository
from sleuth.server.indexer import Indexer
from sleuth.server.vectors import Activity, Vectors
from sleuth.settings import Settings
from sleuth.sources import Source, free_name
from sleuth.threads import in_thread
from sleuth.workspace.background import Assignment
from sleuth.workspace.status import IndexState, RepositoryState, VectorState
from sleuth.workspace.workspace import View, Workspace


class HostedWorkspace(Workspace):
    """A workspace whose index and vectors other processes keep current."""

    def __init__(self, source: Source, settings: Settings, activity: Activity) -> None:
        self._failure: str | None = None
        super().__init__(source, settings, checkout=not settings.queue_url)
        self._activity = activity
        self._indexer: Indexer | None = None
        self._vectors: Vectors | None = None
        if self.repository:
            assignment = Assignment.of(self)
            self._vectors = Vectors(assignment, activity) if settings.embeds else None
            follow = self._vectors.follow if self._vectors else lambda _: None
            self._indexer = Indexer(assignment, follow)

    @property
    def state(self) -> RepositoryState:
        stored = IndexState(status="ready", notes=["No checkout: it is read as published."])
        if self._failure:
            stored = IndexState(status="failed", error=self._failure)
        return RepositoryState(
            name=self.name,
            index=self._indexer.state if self._indexer else stored,
            vectors=self._vectors.state if self._vectors else VectorState(status="off"),
        )

    @contextmanager
    def view(self, progress: Progress = no_progress, *, rebuild: bool = False) -> Iterator[View]:
        if self._failure:
            raise SleuthError(self._failure)
        with self._activity.reading(), super().view(progress, rebuild=rebuild) as view:
            yield view

    def start(self) -> None:
        for part in (self._indexer, self._vectors):
            if part:
                part.start()

    def stop(self) -> None:
        for part in (self._vectors, self._indexer):
            if part:
                part.stop()

    def _locate(self, checkout: bool) -> None:
        try:
            super()._locate(checkout)
        except SleuthError as error:
            if not (self.registered and checkout) or isinstance(error, Unreachable):
                raise
            # A tenant's other repositories, and its conversations, must not go with this one.
            self._failure = f"{error} Then add it to the tenant again, or restart the server."

    def _refresh(self, repository: Repository, progress: Progress, rebuild: bool) -> Refreshed:
        assert self._indexer
        settled = self._indexer.current(progress, rebuild=rebuild)
        notes = tuple(settled.state.notes)
        return Refreshed(store_of(repository, self.settings), settled.parsed, notes=notes)


class Repositories:
    """Entering it starts the background work, and leaving it ends that."""

    def __init__(self, sources: Sequence[Source], settings: Settings) -> None:
        """Finds each folder, and clones each URL."""
        self._named: dict[str, HostedWorkspace] = {}
        activity = Activity()
        for source in sources:
            workspace = HostedWorkspace(source, settings, activity)
            if self.labelled(workspace.label) is None:
                workspace.name = free_name(workspace.name, self._named)
                self._named[workspace.name] = workspace

    def __iter__(self) -> Iterator[HostedWorkspace]:
        return iter(self._named.values())

    def get(self, name: str | None) -> HostedWorkspace:
        """With no name, the only one. Forms and agents send an empty name for none."""
        name = name if name and name.strip() else None
        if name is None and len(self._named) == 1:
            return next(iter(self))
        if name in self._named:
            return self._named[name]
        held = f"This server holds {', '.join(self._named) or 'none'}."
        if name is None:
            raise FieldError("repo", f"Name the repository. {held}")
        hint = did_you_mean(name, self._named)
        raise NotFound("repo", f"No repository is named {name[:100]!r}.{hint} {held}")

    def labelled(self, label: str) -> HostedWorkspace | None:
        """The runs and jobs of a repository that was taken away go with it."""
        return next((workspace for workspace in self if workspace.label == label), None)

    async def __aenter__(self) -> Self:
        for workspace in self:
            workspace.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(in_thread(workspace.stop) for workspace in self))
