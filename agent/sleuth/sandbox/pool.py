"""Hands out started sandboxes. Whoever takes one closes it, so none serves twice."""

import asyncio
from collections.abc import Awaitable, Callable

from sleuth.sandbox.opening import Notify, open_sandbox
from sleuth.sandbox.protocol import Sandbox
from sleuth.settings import Settings
from sleuth.threads import abandon

SandboxSource = Callable[[], Awaitable[Sandbox]]
"""Gives the same started sandbox each time."""


class SandboxPool:
    def __init__(self, settings: Settings, *, keep_spare: bool = False) -> None:
        """A long-lived process keeps a spare, so that no program waits for a container."""
        self.settings = settings
        self.keeps_spare = keep_spare
        self._spare: asyncio.Task[Sandbox] | None = None
        self._said: list[str] = []

    def fill(self) -> None:
        if self.keeps_spare and self._spare is None:
            self._said = []
            self._spare = asyncio.create_task(open_sandbox(self.settings, self._said.append))

    async def take(self, notify: Notify) -> Sandbox:
        """If none is ready the caller starts its own, and so hears of its progress or failure."""
        sandbox = None
        if self._spare and self._spare.done():
            sandbox, self._spare = None if self._spare.exception() else self._spare.result(), None
        if sandbox and self._said:
            notify(self._said[-1])
        self.fill()
        return sandbox or await open_sandbox(self.settings, notify)

    async def close(self) -> None:
        spare, self._spare, self.keeps_spare = self._spare, None, False
        if spare and (sandbox := await abandon(spare)):
            await sandbox.close()


class Sandboxes:
    """Those that one question takes from a pool. They are all closed at its end."""

    def __init__(self, pool: SandboxPool, progress: Notify) -> None:
        self._pool = pool
        self._progress = progress
        self._starting: list[asyncio.Task[Sandbox]] = []
        self.last_word: str | None = None
        """What starting one last had to say: for Monty, why it was not Docker."""

    def reserve(self, *, early: bool) -> SandboxSource:
        """An early start hides behind the first model call. A spare needs no head start."""
        own: list[asyncio.Task[Sandbox]] = []

        def start() -> asyncio.Task[Sandbox]:
            if not own:
                own.append(asyncio.create_task(self._pool.take(self._notify)))
                self._starting += own
            return own[0]

        if early and not self._pool.keeps_spare:
            start()
        return start

    def check(self) -> None:
        """Raises if one could not be started."""
        for starting in self._starting:
            if starting.done() and not starting.cancelled():
                starting.result()

    async def name(self) -> str | None:
        """One that was only offered is not waited for."""
        wanted = self._pool.settings.sandbox != "auto"
        return next(iter([(await s).name for s in self._starting if wanted or s.done()]), None)

    async def close(self) -> None:
        for starting in self._starting:
            if started := await abandon(starting):
                await started.close()

    def _notify(self, text: str) -> None:
        self.last_word = text
        self._progress(text)
