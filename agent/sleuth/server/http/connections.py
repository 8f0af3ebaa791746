"""Keeps connections that send nothing from using up the process's file descriptors."""

import asyncio
import sys
from contextlib import suppress
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 10.0
"""For a request's line and headers to arrive."""
_WANTED_DESCRIPTORS = 10_240
"""The most that macOS grants."""
_ON_WINDOWS = 500
"""Its event loop may use `select`, which takes 512 sockets."""


def raise_descriptor_limit() -> None:
    """A shell's usual limit is 1,024, or 256 on macOS, and a process may raise its own."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = min(_WANTED_DESCRIPTORS, hard) if hard > 0 else _WANTED_DESCRIPTORS
        if 0 < soft < wanted:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def max_connections() -> int:
    """Half of the descriptors. The rest are for indexes, sandboxes and calls to models."""
    if sys.platform == "win32":
        return _ON_WINDOWS
    import resource

    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return (min(soft, _WANTED_DESCRIPTORS) if soft > 0 else _WANTED_DESCRIPTORS) // 2


class Connection(H11Protocol):
    """uvicorn's own times only the pause between two requests, and any byte ends that pause."""

    def __init__(self, *args: Any, peers: "dict[Connection, None]", **options: Any) -> None:
        """`peers` are the server's connections, with the one that was served longest ago first."""
        super().__init__(*args, **options)
        self._peers = peers
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()
        if len(self._peers) > max_connections():
            # If every other is being served, this one is the first that is not.
            stalled = next(peer for peer in self._peers if peer._is_stalled)
            stalled._forget()
            stalled.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        if self in self._peers:
            self._expect_request()
        super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

    @property
    def _is_stalled(self) -> bool:
        """We wait for the client: to send, or to read."""
        sending = self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
        return sending or self.flow.write_paused or self.transport.is_closing()

    def _expect_request(self) -> None:
        self._forget()
        self._peers[self] = None
        self._timer = self.loop.call_later(HEADER_SECONDS, self._close_if_unasked)

    def _close_if_unasked(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()

    def _forget(self) -> None:
        self._peers.pop(self, None)
        if self._timer:
            self._timer.cancel()
