"""Indexing in a child process, so that it does not hold the GIL of a server or a worker."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from sleuth.errors import SleuthError, Unreachable
from sleuth.index.refresh import Progress
from sleuth.index.repository import Repository
from sleuth.processes import Child, Parent
from sleuth.settings import Settings
from sleuth.sources import Source
from sleuth.workspace import operations
from sleuth.workspace.operations import IndexReport
from sleuth.workspace.workspace import Workspace

DIED = "The indexing process ended unexpectedly, perhaps out of memory. Try again."
_PROGRESS_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Assignment:
    """A workspace, as it is sent to a child."""

    source: Source
    repository: Repository
    settings: Settings

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        assert workspace.repository
        return cls(workspace.source, workspace.repository, workspace.settings)

    def workspace(self) -> Workspace:
        """A clone is not fetched again, unless the shared store needs its URL for a name."""
        source = self.source if self.settings.store_url else self.repository.root
        workspace = Workspace(source, self.settings, checkout=False)
        workspace.repository = self.repository
        return workspace


class IndexProcess:
    """One pass of indexing, and of embedding if that is on."""

    def __init__(self, assignment: Assignment, *, low_priority: bool = False) -> None:
        self._child = Child(__name__)
        self._child.send((assignment, low_priority))

    def wait(self, progress: Progress) -> IndexReport:
        """This blocks. While it embeds, the child pauses for as long as `progress` takes."""
        try:
            while isinstance(message := self._child.receive(), tuple):
                progress(*message)
                if message[0] == "embedding":
                    self._child.send("go on")
        except EOFError:
            raise SleuthError(DIED) from None
        finally:
            self._child.close()
        if isinstance(message, IndexReport):
            return message
        raise message

    def kill(self) -> None:
        self._child.kill()


def throttled(send: Callable[[object], None]) -> Progress:
    """Sends `(stage, done, total)`, a few times a second at most."""
    reported = 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > _PROGRESS_SECONDS:
            reported = time.monotonic()
            send((stage, done, total))

    return progress


def main(parent: Parent) -> None:
    assignment, low_priority = parent.inbox.get()
    indexing = throttled(parent.send)

    def progress(stage: str, done: int, total: int) -> None:
        if stage != "embedding":
            return indexing(stage, done, total)
        # Not sooner: until here it may hold the index's lock, which questions wait for.
        if low_priority and sys.platform != "win32":
            os.nice(19)
        parent.send((stage, done, total))
        parent.inbox.get()
        return None

    try:
        embed = assignment.settings.embeds
        parent.send(operations.index(assignment.workspace(), progress, embed=embed))
    except SleuthError as error:  # as a plain one, since not every kind can be unpickled
        parent.send((Unreachable if isinstance(error, Unreachable) else SleuthError)(str(error)))
