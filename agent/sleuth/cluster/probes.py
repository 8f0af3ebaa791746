"""A worker's answers to an orchestrator's HTTP probes, at the paths that the API uses."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from http import HTTPStatus

from sleuth.errors import SleuthError

_REQUEST_SECONDS = 5


async def serve_probes(
    host: str, port: int, why_not_ready: Callable[[], Awaitable[str | None]]
) -> asyncio.Server:
    """The worker's own event loop answers, so a worker that is stuck fails both probes."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, asyncio.LimitOverrunError):
            head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _REQUEST_SECONDS)
            status, detail = HTTPStatus.NOT_FOUND, "Ask for /api/health or /api/ready."
            if head.startswith(b"GET /api/health "):
                status, detail = HTTPStatus.OK, "The worker is alive."
            elif head.startswith(b"GET /api/ready "):
                cause = await why_not_ready()
                status = HTTPStatus.SERVICE_UNAVAILABLE if cause else HTTPStatus.OK
                detail = cause or "The worker takes jobs."
            reply = f"HTTP/1.0 {status} {status.phrase}\r\nContent-Type: application/json\r\n\r\n"
            writer.write((reply + json.dumps({"detail": detail})).encode())

    try:
        return await asyncio.start_server(answer, host, port)
    except OSError as error:
        raise SleuthError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --probe-port."
        ) from None
