"""What a change touches."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from sleuth.server.http.context import TenantRuntime
from sleuth.server.http.problems import documented
from sleuth.server.http.screening import ScreenedRoute
from sleuth.workspace.impact import Impact, impact

router = APIRouter(tags=["code"], route_class=ScreenedRoute)


class ImpactRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    repo: str | None = Field(default=None, max_length=1_000)
    rev: str | None = Field(default=None, max_length=600, description="A commit, or `A..B`.")
    diff: str | None = Field(default=None, description="The text of a unified diff.")
    exhaustive: bool = Field(default=False, description="Go on past the nearest scopes.")


@router.post("/api/impact", responses=documented(429))
async def read_impact(body: ImpactRequest, runtime: TenantRuntime) -> Impact:
    """Of a commit, a range or a diff, and by default of the uncommitted work. It needs no model."""
    repository = runtime.repositories.get(body.repo)
    await runtime.services.count_request()
    return await runtime.read(
        lambda: impact(repository, body.rev, diff=body.diff, exhaustive=body.exhaustive)
    )
