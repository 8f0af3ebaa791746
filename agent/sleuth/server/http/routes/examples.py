"""Listing and clearing learned examples."""

from fastapi import APIRouter

from sleuth.server.http.context import Repo, TenantRuntime
from sleuth.server.http.models import Cleared, ExampleList
from sleuth.server.http.screening import ScreenedRoute
from sleuth.state.examples import Examples

router = APIRouter(tags=["examples"], route_class=ScreenedRoute)


@router.get("/api/examples")
async def list_examples(runtime: TenantRuntime, repo: Repo = None) -> ExampleList:
    """The programs learned from earlier runs: those marked good, then the newest."""
    return ExampleList(examples=await runtime.examples(repo, Examples.list))


@router.delete("/api/examples")
async def clear_examples(runtime: TenantRuntime, repo: Repo = None) -> Cleared:
    """Their runs stay."""
    return Cleared(removed=await runtime.examples(repo, Examples.clear))
