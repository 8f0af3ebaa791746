"""Worker processes, one for each core, started when first needed.

The pool sends a request. The worker may send keys of the linker's memory, each time waiting for
the value, and then sends the encoded result.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct

from sleuth.index.reading import FileToRead
from sleuth.processes import Child

T = TypeVar("T")
Recall = Callable[[str], bytes | None]

SECONDS_PER_FILE = 30
MAX_WORKERS = 12
_TASKS_AHEAD = 48


class ReadFiles(Struct, frozen=True):
    jobs: Sequence[FileToRead]
    seconds_per_file: int


class FirstPass(Struct, frozen=True):
    paths: Sequence[str]
    recalled: dict[str, bytes | None]
    """Values of the linker's memory, sent ahead to spare the worker a question for each."""
    packages: dict[str, bytes] | None
    """In a worker's first request, all the memory's packages. They are many, and small."""


class SecondPass(Struct, frozen=True):
    paths: Sequence[str]
    recalled: dict[str, bytes | None]


Request = ReadFiles | FirstPass | SecondPass


class NoWorkerError(Exception):
    """No Python can be started, as in a frozen program."""


class WorkerDiedError(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class ClosedError(Exception):
    """Ends a task that nobody waits for any more."""


class Pool:
    def __init__(self) -> None:
        self.lanes = [Lane() for _ in range(min(_cores(), MAX_WORKERS))]

    def close(self) -> None:
        for lane in self.lanes:
            lane.stop()
        for lane in self.lanes:
            lane.close()


class Lane:
    """A worker, replaced if it dies, and the thread that talks to it."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, thread_name_prefix="sleuth-index")
        self._process: Child | None = None
        self._lock = threading.Lock()
        self._stopped = False
        self._can_start = bool(sys.executable) and not getattr(sys, "frozen", False)

    def ask(self, request: Request, recall: Recall = lambda key: None) -> bytes:
        """The encoded result. `recall` answers the worker's questions."""
        process = self._process or self._start()
        process.send(request)
        try:
            while isinstance(reply := process.receive(), str):
                process.send(recall(reply))
        except EOFError:
            status = self._discard()
            raise ClosedError if self._stopped else WorkerDiedError(status) from None
        return bytes(reply)

    def stop(self) -> None:
        """From any thread: fail the task in hand, and all later ones."""
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.kill()

    def close(self) -> None:
        self.stop()
        self.thread.shutdown(cancel_futures=True)
        self._discard()

    def _start(self) -> Child:
        with suppress(OSError, EOFError):
            with self._lock:
                if self._can_start and not self._stopped:
                    self._process = Child("sleuth.index.worker", quiet=True)
            if self._process:
                self._process.receive()  # its greeting
                return self._process
        self._discard()
        self._can_start = False
        raise ClosedError if self._stopped else NoWorkerError

    def _discard(self) -> int:
        """Gives the worker's exit status."""
        with self._lock:
            process, self._process = self._process, None
        return process.close() if process else 0


def share(tasks: Iterable[Callable[[Lane], T]], lanes: Sequence[Lane]) -> Iterator[Future[T]]:
    """Gives each task, in order, to the first lane that is free."""
    waiting: deque[tuple[Callable[[Lane], T], Future[T]]] = deque()

    def take_one(lane: Lane) -> None:
        with suppress(IndexError):  # another lane was free first
            task, future = waiting.popleft()
            try:
                future.set_result(task(lane))
            except BaseException as error:
                future.set_exception(error)

    for task in tasks:
        future: Future[T] = Future()
        waiting.append((task, future))
        for lane in lanes:
            lane.thread.submit(take_one, lane)
        yield future


def in_order(futures: Iterable[Future[list[T]]]) -> Iterator[T]:
    """The items of each result. Few are asked for early, as the store may be the slower side."""
    pending: deque[Future[list[T]]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > _TASKS_AHEAD:
            yield from pending.popleft().result()
    while pending:
        yield from pending.popleft().result()


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
