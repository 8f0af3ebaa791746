"""Housekeeping."""

from fastapi import APIRouter
from pydantic import Field

from sleuth.runs.pruning import MAX_DAYS, UNUSED_DAYS, Pruned, prune
from sleuth.server.http.context import TenantRuntime
from sleuth.server.http.models import Body
from sleuth.server.http.problems import documented
from sleuth.server.http.screening import ScreenedRoute

router = APIRouter(tags=["server"], route_class=ScreenedRoute)


class PruneRequest(Body):
    older_than: int | None = Field(
        None, ge=1, le=MAX_DAYS, description="Delete runs and conversations this many days old."
    )
    unused: int | None = Field(
        UNUSED_DAYS, ge=0, le=MAX_DAYS, description="Free caches unused for this many days."
    )
    dry_run: bool = False


@router.post("/api/prune", responses=documented(429))
async def prune_now(body: PruneRequest, runtime: TenantRuntime) -> Pruned:
    """Frees caches, and deletes old runs and conversations if it is given an age."""
    is_tenant = runtime.services.tenant is not None
    unused = None if is_tenant else body.unused
    pruned = await runtime.read(
        lambda: prune(
            runtime.settings, older_than=body.older_than, unused=unused, dry_run=body.dry_run
        )
    )
    if is_tenant:
        pruned.notes.append("Caches are shared, so only the server's owner can free them.")
    return pruned
