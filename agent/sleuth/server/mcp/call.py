"""One tool call: its deadline, its progress, and what its cancellation stops."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

import anyio
from mcp.server.mcpserver import Context

from sleuth.errors import SleuthError

T = TypeVar("T")

WAIT_SECONDS = 45.0
"""Many clients give up at 60 s, whatever progress they have heard of."""
_LOOK_SECONDS = 0.25
_HEARTBEAT_SECONDS = 5


class Target(NamedTuple):
    """What a call asks to read."""

    repo: str | None
    rev: str | None = None
    others: list[str] | None = None


class Late(SleuthError):
    """The call's time is up."""


class Call:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._deadline = time.monotonic() + WAIT_SECONDS
        self._reports = 0

    async def attend(
        self, work: Coroutine[Any, Any, T], doing: Callable[[], str], advice: str
    ) -> T:
        """Report what the work is `doing` until it ends. It never outlives this call."""
        # A task of its own: under anyio's cancellation, every await of its clean-up would fail.
        task = asyncio.create_task(work)
        try:
            await self._watch(task, doing)
            if not task.done():
                raise Late(f"Not finished after {WAIT_SECONDS:.0f} s ({doing()}). {advice}")
            return task.result()
        finally:
            task.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.gather(task, return_exceptions=True)

    async def _watch(self, task: "asyncio.Task[T]", doing: Callable[[], str]) -> None:
        said, said_at = "", 0.0
        while True:
            await asyncio.wait([task], timeout=_LOOK_SECONDS)
            now, text = time.monotonic(), doing()
            if task.done() or now >= self._deadline:
                return
            if text != said or now - said_at >= _HEARTBEAT_SECONDS:
                said, said_at = text, now
                self._reports += 1  # the protocol wants a number that only grows
                await self._context.report_progress(self._reports, message=text)
