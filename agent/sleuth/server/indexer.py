"""The process that watches a repository and keeps its index current, and the server's end of it."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import watchfiles

from sleuth.errors import SleuthError, Stopping
from sleuth.index.refresh import Progress
from sleuth.llm.secrets import redact
from sleuth.processes import Child, Parent
from sleuth.workspace.background import DIED, Assignment, throttled
from sleuth.workspace.status import IndexState
from sleuth.workspace.workspace import View

_REPORT_SECONDS = 0.25
_REWATCH_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Wanted:
    """Asks for an index that holds every edit made so far. The watch has no ticket."""

    ticket: int = 0
    rebuild: bool = False


@dataclass(frozen=True, slots=True)
class Settled:
    """Answers every ticket up to this one."""

    ticket: int
    state: IndexState
    parsed: int = 0
    generation: str = ""


class Indexer:
    """Any thread may use it. Requests that arrive during a refresh share the next one."""

    def __init__(self, assignment: Assignment, on_current: Callable[[str], None]) -> None:
        """`on_current` gets the generation of the index after each refresh."""
        self.state = IndexState()
        self._assignment = assignment
        self._on_current = on_current
        self._news = threading.Condition()
        self._child: Child | None = None
        self._asked = 0
        self._settled = Settled(0, self.state)
        self._stopped = False

    def start(self) -> Child:
        """Also replaces a process that has died."""
        with self._news:
            if self._stopped:
                raise Stopping
            if self._child is None:
                self._child = Child(__name__)
                self._child.send(self._assignment)
                threading.Thread(target=self._listen, args=(self._child,), daemon=True).start()
            return self._child

    def current(self, progress: Progress, *, rebuild: bool = False) -> Settled:
        """Blocks until the index holds every edit made before this call."""
        with self._news:
            ticket = self._asked = self._asked + 1
            self.start().send(Wanted(ticket, rebuild))
        while True:
            with self._news:
                if self._news.wait_for(lambda: self._settled.ticket >= ticket, _REPORT_SECONDS):
                    settled = self._settled
                    break
            state = self.state
            progress(state.stage or "indexing", state.done, state.total)
        if settled.state.error:
            raise Stopping if self._stopped else SleuthError(settled.state.error)
        return settled

    def stop(self) -> None:
        with self._news:
            self._stopped, child = True, self._child
        if child:
            child.kill()

    def _listen(self, child: Child) -> None:
        with suppress(EOFError):
            while message := child.receive():
                if isinstance(message, Settled):
                    self._settle(message)
                else:
                    work = dict(zip(("stage", "done", "total"), message, strict=True))
                    self.state = self.state.model_copy(update={"status": "indexing", **work})
        child.close()
        with self._news:
            self._child = None
            self._settle(Settled(self._asked, IndexState(status="failed", error=DIED)))

    def _settle(self, settled: Settled) -> None:
        with self._news:
            self._settled, self.state = settled, settled.state
            self._news.notify_all()
        if settled.generation:
            self._on_current(settled.generation)


def main(parent: Parent) -> None:
    assignment: Assignment = parent.inbox.get()
    watching = threading.Event()
    threading.Thread(target=_watch, args=(assignment, parent, watching), daemon=True).start()
    progress, workspace = throttled(parent.send), None
    ticket, wanted = 0, [Wanted()]

    def read(view: View) -> Settled:
        counts = view.snapshot.summary()
        sizes = {"files": counts.files, "scopes": counts.scopes, "edges": counts.edges}
        state = {"status": "ready", "checked_at": began, "notes": view.notes, **sizes}
        return Settled(ticket, IndexState.model_validate(state), view.parsed, counts.generation)

    while True:
        with suppress(queue.Empty):
            while True:
                wanted.append(parent.inbox.get_nowait())
        began, ticket = datetime.now(UTC), max(ticket, *(each.ticket for each in wanted))
        try:
            workspace = workspace or assignment.workspace()
            settled = workspace.read(read, progress, rebuild=any(each.rebuild for each in wanted))
        except SleuthError as error:
            settled = Settled(ticket, IndexState(status="failed", error=redact(str(error))))
        settled.state.watched = watching.is_set()
        parent.send(settled)
        wanted = [parent.inbox.get()]


def _watch(assignment: Assignment, parent: Parent, watching: threading.Event) -> None:
    """It only gives the indexer a head start. Every request compares the folder all the same."""
    root, home = assignment.repository.root, assignment.settings.home.resolve()
    relevant = watchfiles.DefaultFilter(ignore_paths=[home] if root in home.parents else [])
    while True:
        with suppress(OSError, RuntimeError):
            for changes in watchfiles.watch(
                root,
                watch_filter=relevant,
                rust_timeout=1_000,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                if changes or not watching.is_set():  # edits may have come before the watch began
                    watching.set()
                    parent.inbox.put(Wanted())
        watching.clear()
        time.sleep(_REWATCH_SECONDS)
