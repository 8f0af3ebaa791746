"""Divides one server process's time among its tenants, whatever routes they spend it on.

Python runs one thread at a time, so a tenant that keeps the processor busy slows all the others.
"""

import asyncio
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from sleuth.state.quota import OverLimit
from sleuth.threads import in_thread

T = TypeVar("T")

SHARE = 0.25
"""Of one processor, for a tenant while another is active too. Alone, it may use all."""
BURST_SECONDS = 2.0
"""Processor time that it may use at once, beyond its share."""
ACTIVE_SECONDS = 10
"""How long after a request its tenant counts as active."""
MAX_WAIT_SECONDS = 10
_REFUSAL_SECONDS = 1
"""A refusal is held back, since a client that repeats its request at once is a load too."""


class Shares:
    def __init__(self) -> None:
        self._shares: dict[str, Share] = {}

    def of(self, tenant: str) -> "Share":
        if tenant not in self._shares:
            self._shares[tenant] = Share(self)
        return self._shares[tenant]

    def has_rival(self, share: "Share") -> bool:
        lately = time.monotonic() - ACTIVE_SECONDS
        return any(each.seen_at > lately for each in self._shares.values() if each is not share)


class Share:
    """One tenant's account. It is used on the event loop only."""

    def __init__(self, shares: Shares) -> None:
        self.seen_at = -float("inf")
        self.requests = 0
        """Those that are open."""
        self._shares = shares
        self._paid_at = 0.0
        """When its share will have made up for all that it has used."""
        self._computing = asyncio.Lock()

    @property
    def must_wait(self) -> bool:
        return self._wait() > 0 and self._shares.has_rival(self)

    async def admit(self, seconds: float) -> None:
        """Wait for the tenant's turn, and count a request that takes so long to take in."""
        self.seen_at = time.monotonic()
        await self._turn(self.seen_at)
        self._charge(seconds)

    def start(
        self, work: Callable[[], T], clock: Callable[[], float] = time.thread_time
    ) -> "asyncio.Future[T]":
        """Run it in a thread, and count the time that it takes: by default, the processor's."""
        used = 0.0

        def timed() -> T:
            nonlocal used
            began = clock()
            try:
                return work()
            finally:
                used = clock() - began

        running = in_thread(timed)
        running.add_done_callback(lambda _: self._charge(used))
        running.add_done_callback(asyncio.Future.exception)  # its caller may have left
        return running

    async def compute(self, work: Callable[[], T]) -> T:
        """One at a time, since more threads would only take more from the other tenants."""
        arrived = time.monotonic()
        await self._computing.acquire()
        try:
            await self._turn(arrived)
        except BaseException:
            self._computing.release()
            raise
        # It never waits, and on a busy machine it holds up others for longer than it computes.
        running = self.start(work, time.monotonic)
        running.add_done_callback(lambda _: self._computing.release())
        return await asyncio.shield(running)

    def _charge(self, seconds: float) -> None:
        if self._shares.has_rival(self):
            self._paid_at = max(self._paid_at, time.monotonic()) + seconds / SHARE

    def _wait(self) -> float:
        return self._paid_at - BURST_SECONDS / SHARE - time.monotonic()

    async def _turn(self, arrived: float) -> None:
        while self.must_wait:
            wait = self._wait()
            if time.monotonic() + wait > arrived + MAX_WAIT_SECONDS:
                await asyncio.sleep(max(0, arrived + _REFUSAL_SECONDS - time.monotonic()))
                raise OverLimit(
                    "This tenant has used its share of the server's time. Send less at once.",
                    timedelta(seconds=wait),
                )
            await asyncio.sleep(wait)
