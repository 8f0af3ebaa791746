"""The repositories, and reading their indexes."""

from typing import Annotated

from fastapi import APIRouter, Query

from sleuth.query import plans
from sleuth.research.result import ContextScope
from sleuth.server.http.context import Repo, TenantRuntime
from sleuth.server.http.models import Hits, HitsRequest, RepositoryList
from sleuth.server.http.problems import documented
from sleuth.server.http.screening import ScreenedRoute
from sleuth.server.reading import reading
from sleuth.workspace import operations
from sleuth.workspace.status import RepositoryState

router = APIRouter(tags=["code"], route_class=ScreenedRoute)


@router.get("/api/repositories")
async def list_repositories(runtime: TenantRuntime) -> RepositoryList:
    states = [await runtime.state_of(repository) for repository in runtime.repositories]
    return RepositoryList(repositories=states)


@router.get("/api/repositories/{repo:path}")
async def read_repository(repo: str, runtime: TenantRuntime) -> RepositoryState:
    return await runtime.state_of(runtime.repositories.get(repo))


@router.post("/api/search", responses=documented(429))
async def search(body: HitsRequest, runtime: TenantRuntime) -> Hits:
    """Scopes, best first. It needs no model, and waits for indexing."""
    repository = runtime.repositories.get(body.repo)
    await runtime.services.count_request()
    repository = await reading(runtime, repository, body.rev, body.with_)
    mode = body.search_type or "hybrid"
    step = plans.Search(text=body.query, top_k=body.top_k, mode=mode, alpha=body.alpha)
    found = await runtime.read(lambda: operations.search(repository, step, body.filters))
    hits = [ContextScope.of(hit) for hit in found.hits]
    return Hits(hits=hits, regime=found.regime, notes=found.notes)


@router.get("/api/source", responses=documented(429))
async def source(
    runtime: TenantRuntime,
    file: Annotated[str, Query(min_length=1, max_length=1_024, description="As it is cited.")],
    repo: Repo = None,
    rev: Annotated[str | None, Query(max_length=400)] = None,
    start: Annotated[int, Query(ge=1, le=100_000_000)] = 1,
    end: Annotated[int | None, Query(ge=1, le=100_000_000, description="Included.")] = None,
) -> operations.Excerpt:
    """Lines of a file as the index holds them. What is not indexed cannot be read."""
    repository = await reading(runtime, runtime.repositories.get(repo), rev, None)
    return await runtime.read(lambda: operations.excerpt(repository, file, start, end))
