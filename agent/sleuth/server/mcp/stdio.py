"""The server as an editor's child process, on stdin and stdout."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import anyio

from sleuth.errors import SleuthError, UsageError
from sleuth.threads import in_thread

if TYPE_CHECKING:
    from sleuth.server.runtime import Host, Runtime

_INTERRUPTED = 130
_CLEAN_UP_SECONDS = 10


def serve(sources: Sequence[str], **flags: object) -> NoReturn:
    with redirect_stdout(sys.stderr):
        from sleuth.server.mcp.server import Server

        background = _Background(lambda: _host(sources, flags))
        server = Server(background.started, background.lifespan)

    async def run() -> NoReturn:
        # While it serves, the SDK points descriptor 0 at the null device and 1 at stderr.
        serving = asyncio.create_task(server.run_stdio_async())
        try:
            await asyncio.wait([serving])
        except asyncio.CancelledError:  # by a signal
            serving.cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(background.stopped.wait(), _CLEAN_UP_SECONDS)
            _exit(_INTERRUPTED)
        if error := serving.exception():
            print(f"Error: the connection to the client failed: {error!r}", file=sys.stderr)
        _exit(1 if error else 0)

    asyncio.run(run())


def _exit(status: int) -> NoReturn:
    """Python's own exit would wait for the thread that reads stdin, and flush prints to stdout."""
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)


class _Background:
    """Opens the repositories beside the handshake. A failure to do so is every tool's reply:
    an editor shows that to its user, and would show little of a server that had exited."""

    def __init__(self, locate: "Callable[[], Host]") -> None:
        self.stopped = asyncio.Event()
        self._locate = locate

    async def started(self, _: object) -> "Runtime":
        return (await asyncio.shield(self._opening)).own

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        sys.stdout = sys.stderr
        self._opening = asyncio.create_task(self._open())
        try:
            yield
        finally:
            self._opening.cancel()
            with anyio.move_on_after(_CLEAN_UP_SECONDS, shield=True):
                (opened,) = await asyncio.gather(self._opening, return_exceptions=True)
                if not isinstance(opened, BaseException):
                    await opened.__aexit__()
            self.stopped.set()

    async def _open(self) -> "Host":
        try:
            return await (await in_thread(self._locate)).__aenter__()
        except SleuthError as error:
            from sleuth.llm.secrets import redact

            print(f"Error: {redact(str(error))}", file=sys.stderr)
            cure = "Tell the user, who must change Sleuth's set-up in the editor and restart it."
            raise SleuthError(f"{error} {cure}") from None


def _host(sources: Sequence[str], flags: dict[str, object]) -> "Host":
    from sleuth.server.mcp.tools import preload
    from sleuth.server.runtime import Host
    from sleuth.settings import load_settings

    settings = load_settings(**flags, queue_url="")  # an editor's questions run beside it
    host = Host(sources or [None], settings)  # indexes nothing until entered
    for workspace in host.own.repositories:
        if workspace.repository:
            _check_root(workspace.repository.root)
    preload()
    return host


def _check_root(root: Path) -> None:
    """Also a named one: with no folder open, an editor's `${workspaceFolder}` may be the home."""
    if root == root.parent or Path.home().resolve().is_relative_to(root):
        raise UsageError(
            f"{root} is, or holds, the home folder and is no project, so nothing was indexed. "
            "Name the project's root: `sleuth mcp --repo /path/to/project`."
        )
