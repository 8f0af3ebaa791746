"""A run that is going on or has ended lately, with numbered events that any reader can follow."""

import asyncio
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sleuth.errors import SleuthError
from sleuth.llm.secrets import json_text
from sleuth.research.events import Notice
from sleuth.runs.events import Event, Final, Started

Status = Literal["queued", "running", "done", "failed", "cancelled"]

STATUS_AFTER: dict[str, Literal["done", "failed", "cancelled"]] = {
    "done": "done",
    "error": "failed",
    "cancelled": "cancelled",
}
"""By the type of a run's final event."""
KEPT_SECONDS = 900
"""How long an ended run can still be followed."""
_CUT = "This run has too many events to keep. Only its final one will follow."


class Detached(SleuthError):
    """This process cannot follow a run for now. The run goes on."""

    def __init__(self, run_id: str, cause: object) -> None:
        super().__init__(
            f"{cause} The question was accepted and is kept: read it at /api/runs/{run_id}."
        )
        self.run_id = run_id


@dataclass(frozen=True, slots=True)
class Numbered:
    number: int
    """From 1. On a cluster they rise, but may jump."""
    event: Event
    json: str


class LiveRun(ABC):
    def __init__(self, started: Started, message: str, repository: str) -> None:
        self.id = started.run_id
        self.started = started
        self.message = message
        """What was sent: the query, or a reply to a question about it."""
        self.repository = repository
        """Its label."""
        self.started_at = datetime.now(UTC)
        self.status: Status = "queued"
        self.events = [Numbered(1, started, json_text(started))]
        self.last = 1
        """The number of the latest event."""
        self.final: Final | None = None

    @abstractmethod
    async def wait(self, after: int, seconds: float | None = None) -> list[Numbered]:
        """The events numbered above `after`. Empty if time ran out, or the run has no more."""

    @abstractmethod
    async def outcome(self) -> Final: ...

    @abstractmethod
    def may_have_sent(self, number: int) -> bool: ...

    def since(self, after: int) -> list[Numbered]:
        return self.events[bisect_right(self.events, after, key=lambda each: each.number) :]

    async def follow(self, after: int = 0) -> AsyncGenerator[Numbered, None]:
        """Each event numbered above `after`, to the final one. Leaving does not cancel the run."""
        while batch := await self.wait(after):
            for numbered in batch:
                yield numbered
            after = batch[-1].number

    def _keep(self, number: int, event: Event, text: str) -> None:
        self.events.append(Numbered(number, event, text))
        self.last = number
        if isinstance(event, Final):
            self.status, self.final = STATUS_AFTER[event.type], event


class LocalRun(LiveRun):
    """One whose events are made in this process."""

    def __init__(self, started: Started, message: str, repository: str, max_chars: float) -> None:
        super().__init__(started, message, repository)
        self.chars = len(self.events[0].json)
        self._max_chars = max_chars
        self._news = asyncio.Event()

    def add(self, event: Event) -> None:
        """Past its size a run keeps only its final event, which holds the whole answer."""
        if isinstance(event, Final):
            self._append(event)
        elif self.chars <= self._max_chars:
            self._append(event)
            if self.chars > self._max_chars:
                self._append(Notice(text=_CUT))

    async def wait(self, after: int, seconds: float | None = None) -> list[Numbered]:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.last <= after and self.final is None:
                    await self._news.wait()
        return self.since(after)

    async def outcome(self) -> Final:
        while self.final is None:
            await self._news.wait()
        return self.final

    def may_have_sent(self, number: int) -> bool:
        return number <= self.last

    def _append(self, event: Event) -> None:
        text = json_text(event)
        self._keep(self.last + 1, event, text)
        self.chars += len(text) + 500  # about what the objects around the text weigh
        self._news.set()
        self._news = asyncio.Event()
