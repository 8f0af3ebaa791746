"""Binds the address, and runs the app until a signal stops it."""

import socket
from collections.abc import Callable
from functools import partial
from typing import Any

import uvicorn
from fastapi import FastAPI

from sleuth.errors import SleuthError
from sleuth.server.http.connections import Connection, raise_descriptor_limit
from sleuth.server.tenancy import Tenancy

_GRACE_SECONDS = 5
_BACKLOG = 2048
_ACCEPTED_AT_ONCE = 16
"""Few, so that a flood cannot take every descriptor before the idle connections are closed."""


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, tenancy: Tenancy, on_ready: Callable[[], None]) -> None:
        raise_descriptor_limit()
        connection: Any = partial(Connection, peers={})
        config = uvicorn.Config(
            app,
            http=connection,
            backlog=_ACCEPTED_AT_ONCE,
            lifespan="on",
            ws="none",
            log_level="warning",
            log_config=None,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)
        self._tenancy = tenancy
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(_BACKLOG)  # asyncio has used one number for both
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        # First, so that each open stream gets its final event, and so that a second Ctrl-C, which
        # skips the app's own shutdown, leaves no container.
        await self._tenancy.close()
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    address = host.strip("[]")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError, ValueError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise SleuthError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
