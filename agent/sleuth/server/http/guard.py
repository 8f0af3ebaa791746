"""Checks every request before any route sees it, those for MCP included."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sleuth.errors import Overloaded, SleuthError
from sleuth.runs.readiness import state_name
from sleuth.server.http.access import Access, bearer_key, is_same_origin
from sleuth.server.http.connections import max_connections
from sleuth.server.http.problems import Problem, Refusal, refusal_of
from sleuth.server.shares import Share
from sleuth.server.tenancy import Tenancy
from sleuth.state.protocol import StateError
from sleuth.state.tenants import Tenant
from sleuth.threads import abandon

MAX_BODY_BYTES = 1_000_000
BODY_SECONDS = 30
_TRUST_SECONDS = 0.25
OPEN_PATHS = frozenset({"/", "/api/health", "/api/ready", "/openapi.json"})
"""These and the page's files need no key, and hold no data."""
_REQUEST_SECONDS, _BYTE_SECONDS = 0.002, 2e-8
"""About what it takes to check and parse a request, which is counted against its tenant."""
_READING_POSTS = (
    "/api/search",
    "/api/render/",
    "/api/calls",
    "/api/check",
    "/api/impact",
    "/api/map",
)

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
                client = _Client(body, receive, send)
                if not is_open:
                    share = self._tenancy.host.shares.of(tenant.id if tenant else "")
                    stack.enter_context(_counted(share))
                    admission = share.admit(_REQUEST_SECONDS + len(body) * _BYTE_SECONDS)
                    await (client.while_present(admission) if share.must_wait else admission)
                    if time.monotonic() - checked > _TRUST_SECONDS:  # it may be revoked by now
                        tenant = await self._tenant(headers)
                    runtime = await stack.enter_async_context(self._tenancy.visit(tenant))
                    scope.setdefault("state", {})["runtime"] = runtime
            except (Refusal, SleuthError) as error:
                return await refusal_of(error).response()(scope, receive, send)
            except ClientDisconnect:
                return None
            reply = self._app(scope, client.receive, client.send)
            with suppress(ClientDisconnect):
                await (client.while_present(reply) if _only_reads(scope) else reply)
            return None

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


class _Client:
    """The other end of a request whose body has been read."""

    def __init__(self, body: bytes, receive: Receive, send: Send) -> None:
        self._unread: list[Message] = [{"type": "http.request", "body": body}]
        self._receive = receive
        self._send = send
        self._is_answered = False

    async def receive(self) -> Message:
        return self._unread.pop() if self._unread else await self._receive()

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("X-Content-Type-Options", "nosniff")
            headers.setdefault("Cache-Control", "no-store")
        else:
            self._is_answered = not message.get("more_body")
        await self._send(message)

    async def while_present(self, work: Awaitable[None]) -> None:
        """If the client leaves first, cancel the work and raise `ClientDisconnect`."""
        working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not (working.done() or self._is_answered):
                raise ClientDisconnect
            await working
        finally:
            leaving.cancel()
            if not working.done():
                await abandon(working)


def _only_reads(scope: Scope) -> bool:
    """Any other request is carried through even if its client leaves. MCP has its own rules."""
    path: str = scope["path"]
    return path.startswith(_READING_POSTS) or (scope["method"] == "GET" and path.startswith("/api"))


@contextmanager
def _counted(share: Share) -> Iterator[None]:
    if share.requests >= (limit := max_connections() // 2):
        raise Overloaded(f"{limit:,} requests are open. Close some, or try again in a few seconds.")
    share.requests += 1
    try:
        yield
    finally:
        share.requests -= 1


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
