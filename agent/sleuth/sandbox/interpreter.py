"""What Docker and Monty each implement, and the limits that the host holds both to."""

import asyncio
import json
import time
from collections.abc import Awaitable
from functools import cache
from typing import Protocol, TypeVar

from pydantic import BaseModel

from sleuth.errors import SleuthError
from sleuth.resources import asset_folder
from sleuth.sandbox.protocol import Host, Limits, SandboxName

T = TypeVar("T")

PRELUDE = """
from rag_client.lookups import rag
from rag_client.showing import show, echo as _sleuth_echo
from rag_client.wire import wire as _sleuth_wire
_sleuth_wire.send = lambda text: _sleuth_send(text)
"""
"""The first program of every interpreter, which supplies `_sleuth_send`."""


@cache
def client_files() -> dict[str, str]:
    """The source of the `rag` client, by relative path."""
    paths = sorted((asset_folder("sandbox") / "rag_client").glob("*.py"))
    return {f"rag_client/{path.name}": path.read_text(encoding="utf-8") for path in paths}


class Failure(BaseModel):
    """An exception that a program did not catch. It comes from the sandbox, so it is untrusted."""

    type: str
    text: str
    frames: list[tuple[str, int | None]] = []
    """File names and lines, outermost first."""


class Unavailable(SleuthError):
    """An interpreter cannot be started."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(f"The sandbox cannot start: {cause}. {cure}")
        self.cause = cause


def one_line(error: object, limit: int = 160) -> str:
    text = " ".join(str(error).split()).rstrip(".")
    return text if len(text) <= limit else text[: limit - 1] + "…"


class Stopped(Exception):
    """The interpreter must be replaced. The message tells the program's author why."""


def out_of_time(limits: Limits) -> Stopped:
    return Stopped(
        f"The program was stopped after {limits.seconds:g} seconds. Look for an endless loop, "
        "or let a query do the work."
    )


def out_of_memory(limits: Limits) -> Stopped:
    return Stopped(
        f"The program was stopped because it needed over {limits.memory_mb} MB of memory. "
        "Keep less data."
    )


def garbled() -> Stopped:
    return Stopped("The program was stopped because it sent a garbled message. Use `rag` only.")


class Exchange:
    """One program's dealings with the host, counted against its limits."""

    def __init__(self, host: Host, limits: Limits) -> None:
        self._host = host
        self._limits = limits
        self._seconds = 0.0
        self._requests = 0
        self._chars = 0
        self._deadline: asyncio.Timeout | None = None
        self._interruption: Stopped | None = None

    async def wait(self, progress: Awaitable[T]) -> T:
        """Wait for the sandbox. Only this time counts as the program's."""
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._limits.seconds - self._seconds) as self._deadline:
                return await progress
        except TimeoutError:
            raise out_of_time(self._limits) from None
        finally:
            self._seconds += time.monotonic() - began
            self._deadline = None
            task = asyncio.current_task()
            if self._interruption and not (task and task.cancelling()):
                raise self._interruption from None

    def interrupt(self, reason: Stopped) -> None:
        """End the current `wait`, from a callback whose exception would not reach it."""
        if self._deadline and not self._deadline.expired() and not self._interruption:
            self._interruption = reason
            self._deadline.reschedule(0)

    def print(self, text: str) -> None:
        room = max(self._limits.output_chars - self._chars, 0)
        self._chars += len(text)
        if text and room:
            self._host.printed(text[:room])
        if self._chars > self._limits.output_chars:
            raise Stopped(
                f"The program was stopped after printing {self._limits.output_chars:,} "
                "characters. Print less."
            )

    async def answer(self, request: str) -> str:
        self._requests += 1
        if self._requests > self._limits.requests:
            raise Stopped(
                f"The program was stopped after {self._limits.requests:,} requests. Run one query "
                "over many scopes, as in rag.scope(items).callers(), and not one for each."
            )
        if len(request) > self._limits.message_bytes:
            return json.dumps({"error": too_large(self._limits)})
        try:
            message = json.loads(request)
        except (ValueError, RecursionError):
            raise garbled() from None
        return json.dumps(await self._host.request(message))


def too_large(limits: Limits) -> str:
    return f"The request is over {limits.message_bytes:,} bytes. Pass fewer items or less text."


class Interpreter(Protocol):
    """One process that runs programs. It is started once, and replaced after `Stopped`."""

    name: SandboxName
    needs_rewrite: bool
    """Its Python differs enough that truth tests must be rewritten."""

    async def start(self) -> None:
        """Raises `Unavailable`. Whatever happens, the caller calls `stop`."""

    async def execute(self, code: str, exchange: Exchange) -> Failure | None: ...

    def file_name(self) -> str:
        """The name that tracebacks will give to the next program."""

    async def stop(self) -> None: ...
