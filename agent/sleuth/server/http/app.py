"""Puts the routes, MCP and the guard together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from sleuth.server.http.access import Access
from sleuth.server.http.guard import Guard
from sleuth.server.http.problems import documented, handle_problems
from sleuth.server.http.requests import RequestLog
from sleuth.server.http.routes import (
    account,
    chat,
    check,
    code,
    config,
    conversations,
    examples,
    impact,
    map,
    pruning,
    runs,
    server,
)
from sleuth.server.http.streams import event_schemas
from sleuth.server.mcp.http import streamable
from sleuth.server.tenancy import Tenancy
from sleuth.server.web import page
from sleuth.server.web import routes as web


def create_app(tenancy: Tenancy, access: Access) -> FastAPI:
    queued = tenancy.host.own.jobs is not None

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with tenancy, streamable(sessions=not queued) as app.state.mcp:
            yield

    app = _Api(
        title="Sleuth",
        summary="Answers questions about a codebase, with cited lines and a judged answer.",
        version=version("sleuth"),
        lifespan=lifespan,
        docs_url=None,  # these two pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,  # or a citation would be described as any object
        generate_unique_id_function=lambda route: route.name,
        responses=documented(403),
    )
    app.include_router(server.router(tenancy, access, app.version))
    # The guard checks the key. This only describes it.
    described = [Depends(HTTPBearer(auto_error=False))]
    api = APIRouter(dependencies=described, responses=documented(400, 401, 404, 413, 415, 422, 503))
    groups = (chat, conversations, runs, examples, code, check, impact, pruning, config, account)
    for group in (*groups, map, web):
        api.include_router(group.router)
    if queued:
        from sleuth.server.http.routes import jobs

        api.include_router(jobs.router)
    app.include_router(api)
    app.include_router(page.router)
    app.router.routes += [Route(path, _Mcp()) for path in ("/mcp", "/mcp/")]
    handle_problems(app)
    app.add_middleware(Guard, access=access, tenancy=tenancy)
    app.add_middleware(RequestLog)
    return app


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if not self.openapi_schema:
            components = super().openapi()["components"]
            components["schemas"] = event_schemas() | components["schemas"]
        return super().openapi()


class _Mcp:
    """MCP's app exists only while the lifespan runs."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await scope["app"].state.mcp(scope, receive, send)
