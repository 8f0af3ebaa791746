"""The map of a repository."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from sleuth.query.map.model import CodeMap
from sleuth.runs.describe import DescribedMap, describe_map
from sleuth.server.http.context import Repo, TenantRuntime
from sleuth.server.http.models import Body, RepoName, Rev
from sleuth.server.http.problems import documented
from sleuth.server.http.screening import ScreenedRoute
from sleuth.server.reading import reading
from sleuth.workspace import operations

router = APIRouter(tags=["code"], route_class=ScreenedRoute, responses=documented(429))


class MapRequest(Body):
    repo: RepoName = None
    path: str | None = Field(None, max_length=1_024, description="A folder or file.")
    rev: Rev = None


@router.get("/api/map")
async def read_map(
    runtime: TenantRuntime,
    repo: Repo = None,
    path: Annotated[str | None, Query(max_length=1_024, description="A folder or file.")] = None,
    rev: Annotated[str | None, Query(max_length=400)] = None,
) -> CodeMap:
    """What `sleuth map --json` prints. It needs no model."""
    repository = await reading(runtime, runtime.repositories.get(repo), rev, None)
    return await runtime.read(lambda: operations.map_of(repository, path))


@router.post("/api/map")
async def described_map(body: MapRequest, runtime: TenantRuntime) -> DescribedMap:
    """The same, with a model's judged description of each component if a model is set."""
    repository = runtime.repositories.get(body.repo)
    await runtime.services.count_request()
    repository = await reading(runtime, repository, body.rev, None)
    return await describe_map(repository, runtime.services, body.path, compute=runtime.compute)
