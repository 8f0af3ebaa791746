"""Logs each request when it ends. The query string is left out, as it may hold an email."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sleuth.logs import fields

_PROBES = ("/api/health", "/api/ready")
_log = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _log.isEnabledFor(logging.INFO):
            return await self._app(scope, receive, send)
        began, status = time.monotonic(), None

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting)
        finally:
            state = scope.get("state", {})
            named = scope.get("path_params", {}).get("run_id", "")[:64]
            about = fields(
                method=scope["method"],
                path=scope["path"][:200],
                status=status,
                ms=round(1000 * (time.monotonic() - began)),
                tenant=state["runtime"].settings.tenant if "runtime" in state else None,
                run_id=state.get("run_id") or named or None,
            )
            if status != 200 or scope["path"] not in _PROBES:
                _log.info("Request", extra=about)
