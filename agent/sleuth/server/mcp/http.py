"""Streamable HTTP, for a server that routes /mcp here after checking Host, Origin and keys."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sleuth.server.mcp.server import Server
from sleuth.server.mcp.tools import preload
from sleuth.server.runtime import Runtime

_IDLE_SECONDS = 24 * 3600
"""An editor stays open all day, and not every one recovers from a session that has ended."""


@asynccontextmanager
async def streamable(*, sessions: bool = True) -> AsyncIterator[ASGIApp]:
    """Each request brings its runtime in its state. A session is known to one process only."""
    preload()
    server = Server(_runtime_of)
    unguarded = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    # Without sessions, an older client's cancellation cannot find its call.
    server.streamable_http_app(
        transport_security=unguarded,
        stateless_http=not sessions,
        session_idle_timeout=_IDLE_SECONDS if sessions else None,
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] in ("POST", "DELETE"):
            scope["user"] = _owner(scope["state"]["runtime"])
            await server.session_manager.handle_request(scope, receive, send)
        else:  # nothing is sent unasked, and an open stream would hold up a graceful stop
            await Response(status_code=405, headers={"Allow": "POST, DELETE"})(scope, receive, send)

    async with server.session_manager.run():
        yield app


async def _runtime_of(context: Context) -> Runtime:
    request = context.request_context.request
    assert isinstance(request, Request)
    runtime: Runtime = request.state.runtime
    return runtime


def _owner(runtime: Runtime) -> AuthenticatedUser:
    """The SDK answers 404 to anyone else who names this user's session."""
    tenant = runtime.services.tenant
    return AuthenticatedUser(
        AccessToken(token="", client_id=tenant.uid if tenant else "", scopes=[])
    )
