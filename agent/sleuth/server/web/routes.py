"""The page's own routes: rendered Markdown and source, and views of the index."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from sleuth.judge.staleness import is_stale
from sleuth.judge.verdict import Citation
from sleuth.query.corpus import Corpus
from sleuth.server.http.context import Repo, TenantRuntime
from sleuth.server.http.models import Body, RepoName
from sleuth.server.http.problems import documented
from sleuth.server.http.screening import ScreenedRoute
from sleuth.server.web import calls, explore, highlight, markdown
from sleuth.server.web.effort import Effort
from sleuth.workspace import operations
from sleuth.workspace.workspace import View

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


class Snippet(Body):
    text: str = Field(max_length=20_000)
    language: str = Field(max_length=100)
    file: str = Field("", max_length=4_096)


class CodeRequest(Body):
    snippets: list[Snippet] = Field(max_length=500)


class RenderedCode(BaseModel):
    snippets: list[list[str]] = Field(description="The lines of each, as HTML.")


class CallsRequest(Body):
    repo: RepoName = None
    citations: Citations


class StaleRequest(Body):
    repo: RepoName = None
    citations: list[Citation] = Field(
        max_length=MAX_CITATIONS, description="`text` is read only where `digest` is missing."
    )


class Staleness(BaseModel):
    stale: list[bool] = Field(description="For each citation, in order.")


@router.post("/api/render/markdown")
async def render_markdown(body: MarkdownRequest, runtime: TenantRuntime) -> Rendered:
    """It reads no index, and so never waits for one."""
    return Rendered(html=await runtime.compute(lambda: markdown.render(body.text, body.citations)))


@router.get("/api/render/source")
async def render_source(
    runtime: TenantRuntime,
    file: Annotated[str, Query(min_length=1, max_length=1_024, description="As it is cited.")],
    repo: Repo = None,
    start: Annotated[int, Query(ge=1, le=100_000_000)] = 1,
    end: Annotated[int | None, Query(ge=1, le=100_000_000)] = None,
) -> RenderedSource:
    """What /api/source gives, highlighted."""
    repository = runtime.repositories.get(repo)
    excerpt = await runtime.read(lambda: operations.excerpt(repository, file, start, end))
    lines = await runtime.compute(lambda: highlight.lines(excerpt.text, excerpt.language, file))
    return RenderedSource.model_validate({**asdict(excerpt), "lines": lines})


@router.post("/api/render/code")
async def render_code(body: CodeRequest, runtime: TenantRuntime) -> RenderedCode:
    """Highlights a few lines of each of many places."""

    def render() -> list[list[str]]:
        effort = Effort()
        return [highlight.lines(s.text, s.language, s.file, effort) for s in body.snippets]

    return RenderedCode(snippets=await runtime.compute(render))


@router.get("/api/explore/path")
async def explore_path(
    runtime: TenantRuntime,
    path: Annotated[str, Query(min_length=1, max_length=1_024)] = ".",
    repo: Repo = None,
) -> explore.Listing:
    """What a folder holds, or what a file defines."""
    repository = runtime.repositories.get(repo)
    return await runtime.read(
        lambda: repository.read(lambda view: explore.listing(view.snapshot, path))
    )


@router.get("/api/explore/symbol")
async def explore_symbol(
    runtime: TenantRuntime,
    id: Annotated[str, Query(min_length=1, max_length=4_096, description="A scope's.")],
    repo: Repo = None,
) -> explore.Symbol:
    """A scope, with its callers, callees, tests and other relations."""
    repository = runtime.repositories.get(repo)
    return await runtime.read(
        lambda: repository.read(lambda view: explore.symbol(view.snapshot, id))
    )


@router.post("/api/calls")
async def calls_among(body: CallsRequest, runtime: TenantRuntime) -> calls.CallGraph:
    """The scopes that hold the cited lines, and how they call each other."""
    repository = runtime.repositories.get(body.repo)
    return await runtime.read(
        lambda: repository.read(lambda view: calls.among(view.snapshot, body.citations))
    )


@router.post("/api/stale")
async def staleness(body: StaleRequest, runtime: TenantRuntime) -> Staleness:
    """Whether any character of the cited lines has changed since they were cited."""
    repository = runtime.repositories.get(body.repo)

    def compare(view: View) -> Staleness:
        corpus = Corpus(view.snapshot)
        return Staleness(stale=[is_stale(citation, corpus) for citation in body.citations])

    return await runtime.read(lambda: repository.read(compare))
