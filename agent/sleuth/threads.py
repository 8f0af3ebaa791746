"""The one way to make a blocking call from the event loop.

`asyncio.to_thread` will not do. Its pool is bounded, so a short write could queue behind questions
that wait for an indexer; and Python waits for its threads at exit, so a download would defeat
Ctrl-C.
"""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_IDLE_SECONDS = 10
_calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
_idle = threading.Semaphore(0)


def in_thread(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> "asyncio.Future[T]":
    """The call starts at once, and runs to its end even if the future is cancelled."""
    return asyncio.wrap_future(start(call, *args, **kwargs))


def start(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """The same, for a caller that is itself in a thread."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def work(outcome: list[Future[T]]) -> None:
        try:
            value = call(*args, **kwargs)
        except BaseException as error:
            # The error keeps this frame. Were the future still in it, they would form a cycle.
            outcome.pop().set_exception(error)
        else:
            outcome.pop().set_result(value)

    _calls.put(partial(work, [result]))
    if not _idle.acquire(blocking=False):
        threading.Thread(target=_serve, name="sleuth", daemon=True).start()
    return result


async def to_the_end(work: Awaitable[T]) -> T:
    """Wait for work that must not be left half done. A cancellation meanwhile is dropped."""
    running = asyncio.ensure_future(work)
    while not running.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([running])
    return running.result()


def cancel_once(task: "asyncio.Task[Any]") -> None:
    """A second cancellation would interrupt the clean-up of the first."""
    if not task.cancelling():
        task.cancel()


def disregard(task: "asyncio.Future[Any]") -> None:
    """A callback for a shared task, so that its error is not logged if all its callers left."""
    if not task.cancelled():
        task.exception()


async def abandon(task: "asyncio.Future[T]") -> "T | None":
    """Cancel a task and wait for it. Gives its result, if it had one by then."""
    task.cancel()
    await asyncio.wait([task])
    return None if task.cancelled() or task.exception() else task.result()


def _serve() -> None:
    while True:
        try:
            _calls.get(timeout=_IDLE_SECONDS)()
            _idle.release()
        except queue.Empty:
            if _idle.acquire(blocking=False):  # otherwise a call has just counted on this thread
                return
