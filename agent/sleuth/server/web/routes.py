"""Rendered Markdown and source, and the calls among cited scopes."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from sleuth.judge.verdict import Citation
from sleuth.server.http.context import Repo, TenantRuntime
from sleuth.server.http.models import Body, RepoName
from sleuth.server.http.problems import documented
from sleuth.server.http.screening import ScreenedRoute
from sleuth.server.web import calls, highlight, markdown
from sleuth.workspace import operations

MAX_MARKDOWN_CHARS = 100_000
MAX_CITATIONS = 300

router = APIRouter(tags=["web"], route_class=ScreenedRoute, responses=documented(429))
Citations = Annotated[
    list[Citation],
    Field(max_length=MAX_CITATIONS, description="An answer's `sources`. `text` is not read."),
]


class MarkdownRequest(Body):
    text: str = Field(max_length=MAX_MARKDOWN_CHARS)
    citations: Citations = Field(default_factory=list)


class Rendered(BaseModel):
    html: str = Field(description="Sanitised. A citation is a button; `data-cite` is its index.")


class RenderedSource(BaseModel):
    file: str
    start_line: int
    end_line: int
    total_lines: int
    lines: list[str] = Field(description="As HTML, with Pygments' short class names.")


class CallsRequest(Body):
    repo: RepoName = None
    citations: Citations


@router.post("/api/render/markdown")
async def render_markdown(body: MarkdownRequest, runtime: TenantRuntime) -> Rendered:
    """It reads no index, and so never waits for one."""
    return Rendered(html=await runtime.read(lambda: markdown.render(body.text, body.citations)))


@router.get("/api/render/source")
async def render_source(
    runtime: TenantRuntime,
    file: Annotated[str, Query(min_length=1, max_length=1_024, description="As it is cited.")],
    repo: Repo = None,
    start: Annotated[int, Query(ge=1, le=100_000_000)] = 1,
) -> RenderedSource:
    """What /api/source gives, highlighted."""
    repository = runtime.repositories.get(repo)

    def render() -> RenderedSource:
        excerpt = operations.excerpt(repository, file, start)
        lines = highlight.lines(excerpt.text, excerpt.language, file)
        return RenderedSource.model_validate({**asdict(excerpt), "lines": lines})

    return await runtime.read(render)


@router.post("/api/calls")
async def calls_among(body: CallsRequest, runtime: TenantRuntime) -> calls.CallGraph:
    """The scopes that hold the cited lines, and how they call each other."""
    repository = runtime.repositories.get(body.repo)
    return await runtime.read(
        lambda: repository.read(lambda view: calls.among(view.snapshot, body.citations))
    )
