"""The judge's verdict on any text."""

from fastapi import APIRouter
from pydantic import Field

from sleuth.judge.review import CheckReport
from sleuth.runs.check import MAX_TEXT_CHARS, check_text
from sleuth.server.http.context import TenantRuntime
from sleuth.server.http.models import Body, RepoName
from sleuth.server.http.problems import documented
from sleuth.server.http.screening import ScreenedRoute

router = APIRouter(tags=["code"], route_class=ScreenedRoute)


class CheckRequest(Body):
    text: str = Field(max_length=MAX_TEXT_CHARS, description="Prose or Markdown.")
    repo: RepoName = None
    file: str | None = Field(
        None, max_length=1_024, description="The text's own path, if the repository holds it."
    )
    use_model: bool = Field(True, description="False checks references only.")
    evidence: bool = Field(False, description="Find lines for each claim even with no model.")


@router.post("/api/check", responses=documented(429))
async def check(body: CheckRequest, runtime: TenantRuntime) -> CheckReport:
    """Checks a text against the code, cited or not. It waits for indexing, and saves nothing."""
    repository = runtime.repositories.get(body.repo)
    await runtime.services.count_request()
    options = body.model_dump(include={"file", "use_model", "evidence"})
    return await check_text(
        body.text, repository, runtime.services, compute=runtime.compute, **options
    )
