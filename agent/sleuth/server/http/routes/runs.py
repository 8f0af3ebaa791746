"""Reading, following and cancelling runs."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from sleuth.chat.records import TurnResult
from sleuth.errors import FieldError
from sleuth.runs.events import Cancelled, Done, Failed, saved_result
from sleuth.runs.live import LiveRun
from sleuth.server.http import streams
from sleuth.server.http.context import LastEventId, TenantRuntime
from sleuth.server.http.models import ChatResponse, Marking, RunResponse
from sleuth.server.http.screening import ScreenedRoute
from sleuth.server.runtime import Runtime
from sleuth.threads import in_thread

router = APIRouter(tags=["runs"], route_class=ScreenedRoute)
_NOT_STEPS = ("started", "progress", "answer_text", "done", "error", "cancelled")


@router.get("/api/runs/{run_id}")
async def read_run(run_id: str, runtime: TenantRuntime) -> RunResponse:
    """A run that is going on, or any saved run of the server's repositories."""
    run = await runtime.live_run(run_id)
    if run is None:
        return await _saved(runtime, run_id)
    return await _as_it_stands(runtime, run)


@router.put("/api/runs/{run_id}/mark")
async def mark_run(run_id: str, body: Marking, runtime: TenantRuntime) -> Marking:
    """`good` ranks the run's programs first as examples, and `bad` removes them."""
    await runtime.mark(run_id, body.mark)
    return body


@router.get("/api/runs/{run_id}/events", response_class=Response, responses=streams.DOCUMENTED)
async def follow_run(
    run_id: str,
    runtime: TenantRuntime,
    after: Annotated[int, Query(ge=0, le=999_999_999, description="The last number seen.")] = 0,
    last_event_id: LastEventId = None,
) -> Response:
    """The events of a run that is going on or has ended lately. `Last-Event-ID` beats `after`."""
    run = await streams.followed(runtime, run_id, "run_id")
    if not last_event_id:
        return streams.stream(run, after, "after")
    owner, after = streams.parse_event_id(last_event_id)
    if owner != run_id:
        raise FieldError("Last-Event-ID", "It belongs to another run.")
    return streams.stream(run, after)


@router.post("/api/runs/{run_id}/cancel")
async def cancel_run(run_id: str, runtime: TenantRuntime) -> RunResponse:
    """Returns once the run has ended. One that had ended before stays as it is."""
    if run := await runtime.live_run(run_id):
        await runtime.runner.cancel(run)
        return await _as_it_stands(runtime, run)
    _, saved = await runtime.saved_run(run_id)
    if saved.status == "running":  # in another process, or in one that has just died
        await in_thread(lambda: runtime.services.runs().cancel(run_id))
    return await _saved(runtime, run_id)


async def _as_it_stands(runtime: Runtime, run: LiveRun) -> RunResponse:
    final = run.final
    status, mark = await runtime.standing(run) if final else (run.status, None)
    return RunResponse.model_validate(
        {
            **dict(run.started),
            "status": status,
            "started_at": run.started_at,
            "steps": [each.event for each in run.events if each.event.type not in _NOT_STEPS],
            "result": ChatResponse.of(final.result) if isinstance(final, Done) else None,
            "mark": mark,
            "error": final.message if isinstance(final, Failed | Cancelled) else None,
        }
    )


async def _saved(runtime: Runtime, run_id: str) -> RunResponse:
    workspace, run = await runtime.saved_run(run_id)
    events = await in_thread(lambda: runtime.services.runs().events(run_id))
    started = next((event for event in events if event["type"] == "started"), {})
    notices = [event["text"] for event in events[-1:] if event["type"] == "notice"]
    error = next(iter(notices), None) if run.finished_at else "Its process ended before it did."
    result = saved_result(run.result) if run.result else None
    return RunResponse.model_validate(
        {
            "run_id": run.id,
            "repo": workspace.name,
            "conversation_id": started.get("conversation_id"),
            "query": run.question,
            "status": run.status,
            "started_at": run.started_at,
            "steps": [event for event in events if event["type"] not in _NOT_STEPS],
            "result": ChatResponse.of(result) if isinstance(result, TurnResult) else result,
            "mark": run.mark,
            "error": error if run.status == "failed" else None,
        }
    )
