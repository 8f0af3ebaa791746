"""Saves the events of all of a worker's turns together, as one transaction each costs too much."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from sleuth.state.jobs import Attempts, Job
from sleuth.threads import disregard, in_thread

_PAUSE = 4
"""After a write, in multiples of its time. So the busier the worker, the more the next takes."""
_MAX_PAUSE_SECONDS = 0.5


class EventWriter:
    def __init__(self, attempts: Attempts) -> None:
        self._attempts = attempts
        self._waiting: list[tuple[Job, Sequence[dict[str, Any]]]] = []
        self._next: asyncio.Task[set[tuple[int, int]]] | None = None
        self._turn = asyncio.Lock()

    async def append(self, job: Job, events: Sequence[dict[str, Any]]) -> bool:
        """Whether they were saved. If not, a write of the run's own finds out why."""
        self._waiting.append((job, events))
        if self._next is None:
            self._next = asyncio.create_task(self._write())
            self._next.add_done_callback(disregard)
        return (job.number, job.attempt) in await asyncio.shield(self._next)

    async def _write(self) -> set[tuple[int, int]]:
        await self._turn.acquire()
        batch, self._waiting, self._next = self._waiting, [], None
        began = time.monotonic()
        try:
            return await in_thread(self._attempts.append_events, batch)
        finally:
            pause = min(_PAUSE * (time.monotonic() - began), _MAX_PAUSE_SECONDS)
            asyncio.get_running_loop().call_later(pause, self._turn.release)
