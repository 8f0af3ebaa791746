"""Fills in a repository's vectors in a process of low priority, while no question is running."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sleuth.errors import SleuthError
from sleuth.workspace.background import Assignment, IndexProcess
from sleuth.workspace.status import VectorState

_REST_SECONDS = 60
"""Between two passes. Meanwhile a search embeds the few scopes that an edit has added."""


class Activity:
    """Counts the reads in progress, over all repositories."""

    def __init__(self) -> None:
        self._reads = 0
        self._news = threading.Condition()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._news:
            self._reads += 1
        try:
            yield
        finally:
            with self._news:
                self._reads -= 1
                self._news.notify_all()

    def wait_until_idle(self, stopped: threading.Event) -> None:
        with self._news:
            while self._reads and not stopped.is_set():
                self._news.wait(0.5)


class Vectors:
    def __init__(self, assignment: Assignment, activity: Activity) -> None:
        self.state = VectorState(status="waiting")
        self._assignment = assignment
        self._activity = activity
        self._generation = ""
        self._wanted = threading.Event()
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._child: IndexProcess | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def follow(self, generation: str) -> None:
        if generation != self._generation:
            self._generation = generation
            self._wanted.set()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
        self._wanted.set()
        if child := self._child:
            child.kill()

    def _run(self) -> None:
        while self._wanted.wait():
            self._activity.wait_until_idle(self._stopped)
            self._wanted.clear()
            with self._lock:
                if self._stopped.is_set():
                    return
                self._child = IndexProcess(self._assignment, low_priority=True)
            self.state = VectorState(status="embedding")
            try:
                self.state = VectorState.after(self._child.wait(self._progress).embedding_error)
            except SleuthError as error:
                self.state = VectorState.after(str(error))
            if self._stopped.wait(_REST_SECONDS):
                return

    def _progress(self, stage: str, done: int, total: int) -> None:
        if stage == "embedding":
            self.state = VectorState(status="embedding", done=done, total=total)
            self._activity.wait_until_idle(self._stopped)
