"""Checks every request before any route sees it, those for MCP included."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sleuth.errors import SleuthError
from sleuth.runs.readiness import state_name
from sleuth.server.http.access import Access, bearer_key, is_same_origin
from sleuth.server.http.problems import Problem, Refusal, refusal_of
from sleuth.server.tenancy import Tenancy
from sleuth.state.protocol import StateError
from sleuth.state.tenants import Tenant

MAX_BODY_BYTES = 1_000_000
BODY_SECONDS = 30
_TRUST_SECONDS = 0.25
OPEN_PATHS = frozenset({"/", "/api/health", "/api/ready", "/openapi.json"})
"""These and the page's files need no key, and hold no data."""

_log = logging.getLogger(__name__)


class Guard:
    def __init__(self, app: ASGIApp, access: Access, tenancy: Tenancy) -> None:
        self._tenancy = tenancy
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers, path = Headers(scope=scope), scope["path"]
        is_open = path in OPEN_PATHS or path.startswith("/static/")
        async with AsyncExitStack() as stack:
            try:
                self._check(headers)
                tenant = None if is_open else await self._tenant(headers)
                checked = time.monotonic()
                body = await _body(Request(scope, receive))
                if not is_open:
                    if time.monotonic() - checked > _TRUST_SECONDS:  # it may be revoked by now
                        tenant = await self._tenant(headers)
                    runtime = await stack.enter_async_context(self._tenancy.visit(tenant))
                    scope.setdefault("state", {})["runtime"] = runtime
            except (Refusal, SleuthError) as error:
                return await refusal_of(error).response()(scope, receive, send)
            except ClientDisconnect:
                return None
            return await self._pass_on(scope, body, receive, send)

    async def _pass_on(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("X-Content-Type-Options", "nosniff")
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        return await self._app(scope, replay, send_marked)

    def _check(self, headers: Headers) -> None:
        host = headers.get("host", "")
        if not self._access.admits_host(host):
            cure = "Use localhost, or list the name in SLEUTH_ALLOWED_HOSTS."
            raise Refusal.of_fields(403, ("Host", f"This is not the server's name. {cure}"))
        if not all(is_same_origin(origin, host) for origin in headers.getlist("origin")):
            raise Refusal.of_fields(403, ("Origin", "Pages of other sites may not use this API."))

    @property
    def _is_locked(self) -> bool:
        return self._access.needs_key or self._tenancy.in_force

    async def _tenant(self, headers: Headers) -> Tenant | None:
        """None is the server itself. If the tenants cannot be read, nobody else gets in."""
        key = bearer_key(headers.get("authorization", ""))
        if self._access.holds_key(key):
            return None
        try:
            tenant = await self._tenancy.identify(key)
        except StateError as error:
            if not self._is_locked:
                raise
            _log.warning("%s", error)  # its addresses and paths are not for strangers
            name = state_name(self._tenancy.host.services)
            detail = f"{name} cannot be used, so no key can be checked. The server's log says why."
            raise Refusal(503, Problem(detail=detail)) from None
        if tenant is None and self._is_locked:
            cure = "Send `Authorization: Bearer KEY`."
            raise Refusal.of_fields(401, ("Authorization", f"The key is missing or wrong. {cure}"))
        return tenant


async def _body(request: Request) -> bytes:
    too_large = Refusal.of_fields(413, ("body", f"The limit is {MAX_BODY_BYTES:,} bytes."))
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise Refusal.of_fields(408, ("body", f"It took over {BODY_SECONDS} s.")) from None
    return bytes(body)
