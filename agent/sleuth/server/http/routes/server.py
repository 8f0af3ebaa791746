"""Whether the process is alive, and whether it can answer. Neither needs a key."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Response

from sleuth.errors import SleuthError
from sleuth.server.http.access import Access
from sleuth.server.http.models import Health, Ready
from sleuth.server.tenancy import Tenancy

_GLANCE_SECONDS = 0.02


def router(tenancy: Tenancy, access: Access, version: str) -> APIRouter:
    routes = APIRouter(tags=["server"])

    @routes.get("/api/health")
    async def health() -> Health:
        """It waits for no index and no service."""
        if not (access.needs_key or tenancy.in_force):
            with suppress(SleuthError, TimeoutError):  # a first tenant may just have been added
                await asyncio.wait_for(tenancy.identify(""), _GLANCE_SECONDS)
        return Health(
            version=version,
            key_required=access.needs_key or tenancy.in_force,
            has_model=tenancy.host.has_model,
            active_runs=tenancy.active_runs,
        )

    @routes.get("/api/ready", responses={503: {"model": Ready, "description": "It is not."}})
    async def ready(response: Response) -> Ready:
        """Asks each service that the server needs. It names them, and not their addresses."""
        failures = await tenancy.host.readiness.failures()
        down = ", ".join(name for name, failure in failures.items() if failure)
        response.status_code = 503 if down else 200
        return Ready(
            ready=not down,
            services={name: "unavailable" if found else "ok" for name, found in failures.items()},
            detail=f"Unavailable: {down}." if down else "Every service answers.",
        )

    return routes
