"""A run's events as server-sent events. An id is `RUN:NUMBER`, which alone suffices to resume."""

import re
from collections.abc import AsyncIterator
from typing import Any

from fastapi import Response
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic import TypeAdapter

from sleuth.errors import FieldError, NotFound
from sleuth.llm.secrets import redact
from sleuth.runs.events import Done
from sleuth.runs.live import Detached, LiveRun, Numbered
from sleuth.server.http.models import Answered, ChatResponse, StreamEvent
from sleuth.server.runtime import Runtime

HEARTBEAT_SECONDS = 10.0
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "Events, the last of them `done`, `error` or `cancelled`.",
        "content": {
            "text/event-stream": {"itemSchema": {"$ref": "#/components/schemas/ServerSentEvent"}}
        },
    },
    204: {"description": "The client has had the final event."},
}
_EVENT_ID = re.compile(r"([A-Za-z0-9_.-]{1,64}):([0-9]{1,9})")


def parse_event_id(header: str) -> tuple[str, int]:
    found = _EVENT_ID.fullmatch(header.strip())
    if found is None:
        raise FieldError("Last-Event-ID", "Send the `id` of the last event that you received.")
    return found[1], int(found[2])


async def followed(runtime: Runtime, run_id: str, field: str) -> LiveRun:
    if run := await runtime.live_run(run_id):
        return run
    raise NotFound(
        field,
        f"No run {run_id[:64]!r} is going on or has ended lately. Read an older one at "
        "/api/runs/{run_id}.",
    )


def event_schemas() -> dict[str, Any]:
    """For OpenAPI's components. No route's signature names the events, so FastAPI omits them."""
    data = TypeAdapter(StreamEvent).json_schema(ref_template="#/components/schemas/{model}")
    named: dict[str, Any] = data.pop("$defs")
    text = {"type": "string"}
    content = {"contentMediaType": "application/json", "contentSchema": data}
    frame = {"id": text, "event": text, "data": text | content}
    return named | {"ServerSentEvent": {"type": "object", "properties": frame}}


def stream(run: LiveRun, after: int = 0, field: str = "Last-Event-ID") -> Response:
    if not run.may_have_sent(after):
        raise FieldError(field, f"The run has had only {run.last} events.")
    if run.final is not None and after == run.last:
        return Response(status_code=204)  # which tells an EventSource not to come back
    return EventSourceResponse(_frames(run, after), headers={"X-Accel-Buffering": "no"})


async def _frames(run: LiveRun, after: int) -> AsyncIterator[bytes]:
    while run.final is None or after < run.last:
        try:
            batch = await run.wait(after, HEARTBEAT_SECONDS)
        except Detached as error:  # with no final event, so that the client resumes
            yield format_sse_event(comment=redact(str(error)))
            return
        after = batch[-1].number if batch else after
        frames = (
            format_sse_event(
                data_str=_data(each), event=each.event.type, id=f"{run.id}:{each.number}"
            )
            for each in batch
        )
        yield b"".join(frames) or format_sse_event(comment="heartbeat")


def _data(numbered: Numbered) -> str:
    if isinstance(numbered.event, Done):
        return Answered(result=ChatResponse.of(numbered.event.result)).model_dump_json()
    return numbered.json
