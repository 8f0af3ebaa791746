"""The tools that need no model: `query`, `search` and `read`."""

import asyncio

from pydantic import JsonValue

from sleuth.errors import SleuthError, checked_text
from sleuth.query import plans
from sleuth.query.clipping import clip, clip_middle
from sleuth.query.rows import Found
from sleuth.server.mcp.budget import fitted, some
from sleuth.server.mcp.call import Call, Target
from sleuth.server.mcp.results import Hit, Hits, Lines, Output
from sleuth.server.reading import reading
from sleuth.server.repositories import HostedWorkspace
from sleuth.server.runtime import Runtime
from sleuth.workspace import operations

_OUTPUT_CHARS = 17_000
"""Leaves room in the budget for JSON's escapes and for notes."""
_LINE_CHARS = 2_000
_FIELD_CHARS = 200
_AGAIN = "Call again."


async def search(
    runtime: Runtime,
    call: Call,
    target: Target,
    text: str,
    top_k: int,
    mode: plans.SearchMode,
    filters: dict[str, JsonValue],
) -> Hits:
    step = plans.Search(text=checked_text(text, "search"), top_k=top_k, mode=mode)
    await runtime.services.count_request()
    workspace = await _opened(runtime, call, target)
    searching = runtime.read(lambda: operations.search(workspace, step, filters))
    found = await call.attend(searching, lambda: indexing(workspace) or "Searching", _AGAIN)
    hits, notes = [_hit(scope) for scope in found.hits], some(found.notes)
    if not hits:
        notes.append("Try other words or fewer filters, or rag.grep in `query`.")

    def first(count: int) -> Hits:
        cut = [f"Cut to the best {count} of {len(hits)} hits. Narrow the search with `filters`."]
        said = notes + cut if count < len(hits) else notes
        return Hits(hits=hits[:count], total=len(hits), regime=found.regime, notes=said)

    return fitted(first, len(hits))


async def read(
    runtime: Runtime, call: Call, target: Target, file: str, start: int, end: int | None
) -> Lines:
    workspace = await _opened(runtime, call, target)
    excerpt = runtime.read(
        lambda: operations.excerpt(workspace, workspace.index_path(file), start, end)
    )
    found = await call.attend(excerpt, lambda: indexing(workspace) or "Reading", _AGAIN)
    texts = found.text.split("\n")[: found.end_line - start + 1]
    lines = [f"{number}\t{clip(text, _LINE_CHARS)}" for number, text in enumerate(texts, start)]
    wanted = min(end or found.total_lines, found.total_lines)

    def first(count: int) -> Lines:
        last = start + count - 1
        cut = f"Cut after {count} of {wanted - start + 1} lines. Go on from start_line={last + 1}."
        return Lines(
            file=found.file,
            start_line=start,
            end_line=last,
            total_lines=found.total_lines,
            text="\n".join(lines[:count]),
            notes=([cut] if last < wanted else []),
        )

    return fitted(first, len(lines))


async def query(
    runtime: Runtime,
    call: Call,
    target: Target,
    code: str,
    slots: asyncio.Semaphore,
    wants_lab: bool | None,
) -> Output:
    checked_text(code, "program", operations.MAX_PROGRAM_CHARS)
    lab = runtime.services.uses_lab(wants_lab) and (wants_lab or not target.rev)
    await runtime.services.count_request()
    workspace = await _opened(runtime, call, target)
    doing = "Waiting for other programs"

    async def run() -> operations.QueryReport:
        nonlocal doing
        async with slots:
            doing = "Running the program"
            sandboxes = runtime.services.sandboxes
            return await operations.run_program(
                workspace, sandboxes, code, model_chars=_OUTPUT_CHARS, lab=lab
            )

    advice = "The program was stopped. Unless waiting took that time, run fewer queries."
    report = await call.attend(run(), lambda: indexing(workspace) or doing, advice)
    output, notes = report.output, some(report.notes)
    if report.error:
        before = f"\n\nIts output until then:\n{output}" if output else ""
        raise SleuthError(f"{report.error}\nMend the program, and call `query` again.{before}")
    if not output:
        notes.append("The program gave no output. Pass its results to show().")
    return fitted(
        lambda chars: Output(
            output=clip_middle(output, chars), sandbox=report.sandbox, notes=notes
        ),
        len(output),
    )


def indexing(workspace: HostedWorkspace) -> str | None:
    """How far the index is, while it is being made."""
    index = workspace.state.index
    if index.status != "indexing":
        return None
    count = f" {index.done:,} of {index.total:,}" if index.total else ""
    return f"Indexing {workspace.name}: {index.stage or 'starting'}{count}"


async def indexed(runtime: Runtime, call: Call, repo: str | None) -> HostedWorkspace:
    """Waits without a thread, so that calls which give up leave nothing waiting behind."""
    workspace = runtime.repositories.get(repo)

    async def ready() -> None:
        while indexing(workspace):
            await asyncio.sleep(0.05)

    advice = "Indexing goes on in the background. Call again."
    await call.attend(ready(), lambda: indexing(workspace) or "Indexed", advice)
    return workspace


async def _opened(runtime: Runtime, call: Call, target: Target) -> HostedWorkspace:
    workspace = await indexed(runtime, call, target.repo)
    return await reading(runtime, workspace, target.rev, target.others)


def _hit(found: Found) -> Hit:
    scope = found.scope
    return Hit(
        file=scope.file,
        start_line=scope.start_line,
        end_line=scope.end_line,
        kind=scope.kind,
        score=round(found.score, 4),
        name=clip(scope.qualified_name, _FIELD_CHARS),
        signature=clip(" ".join(scope.signature.split()), _FIELD_CHARS),
        summary=clip(scope.docstring.strip().partition("\n")[0], _FIELD_CHARS),
    )
