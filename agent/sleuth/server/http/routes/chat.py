"""Asking, with the answer whole or as a stream."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from sleuth.chat.memory import title_of
from sleuth.errors import SleuthError
from sleuth.research.question import Question
from sleuth.runs.events import Done, Failed
from sleuth.runs.live import LiveRun
from sleuth.runs.runner import conversation_of
from sleuth.server.http import streams
from sleuth.server.http.context import Caller, Client, LastEventId, TenantRuntime, check_company
from sleuth.server.http.models import ChatRequest, ChatResponse
from sleuth.server.http.problems import Problem, Refusal, documented, invalid
from sleuth.server.http.screening import ScreenedRoute
from sleuth.server.reading import reading
from sleuth.server.runtime import Runtime

router = APIRouter(tags=["chat"], route_class=ScreenedRoute, responses=documented(429))


@router.post("/api/chat", responses=documented(409, 502))
async def chat(
    body: ChatRequest, runtime: TenantRuntime, client: Client, request: Request
) -> ChatResponse:
    """Take one turn of a conversation. It goes on, and is saved, even if the client leaves."""
    run = await _start(body, runtime, client)
    request.state.run_id = run.id  # for the log
    final = await run.outcome()
    if isinstance(final, Done):
        return ChatResponse.of(final.result)
    if isinstance(final, Failed):
        raise Refusal.of_failure(final, run.id)
    status = 503 if runtime.runner.stopping else 409
    raise Refusal(status, Problem(detail=final.message, run_id=run.id))


@router.post(
    "/api/chat/stream", response_class=Response, responses=streams.DOCUMENTED | documented(409)
)
async def chat_stream(
    body: ChatRequest,
    runtime: TenantRuntime,
    client: Client,
    request: Request,
    last_event_id: LastEventId = None,
) -> Response:
    """The same as server-sent events. With `Last-Event-ID` it resumes, and starts no turn."""
    if last_event_id:
        check_company(runtime, body.company_id)
        run_id, after = streams.parse_event_id(last_event_id)
        run = await streams.followed(runtime, run_id, "Last-Event-ID")
    else:
        run, after = await _start(body, runtime, client), 0
    request.state.run_id = run.id  # for the log
    return streams.stream(run, after)


async def _start(body: ChatRequest, runtime: Runtime, caller: Caller) -> LiveRun:
    check_company(runtime, body.company_id)
    caller = caller.with_email(body.email)

    def request() -> Question:
        lines = body.selection
        return Question(
            message=body.query,
            conversation_id=body.conversation_id,
            client=caller.client,
            new_conversation=body.new_conversation,
            mode=body.search_type or "hybrid",
            alpha=body.alpha,
            filters=body.filters or {},
            file=body.file,
            selection=(lines.start_line, lines.end_line) if lines else None,
            attachments=tuple(body.attachments or ()),
            include_debug=body.include_debug,
            deep=body.deep,
            research_mode=body.mode,
            ask_back=body.ask_back,
            lab=body.lab,
            reply_to=body.reply_to,
        )

    try:
        # Checking a filter compiles its patterns, which can take long.
        checked = await runtime.read(request) if body.filters else request()
    except ValidationError as error:
        raise invalid(error.errors()) from None
    if caller.email and body.conversation_id is not None:
        await caller.find(runtime, body.conversation_id, body.repo)
    if caller.email and body.reply_to is not None:
        _, asked = await runtime.saved_run(body.reply_to, "reply_to")
        await caller.find(runtime, conversation_of(asked), None)
    workspace = await runtime.workspace_for(checked, body.repo)
    workspace = await reading(runtime, workspace, body.rev, body.with_)
    run = await runtime.runner.start(checked, workspace, runtime.services)
    if body.new_conversation and not body.reply_to and (new := run.started.conversation_id):
        with suppress(SleuthError):  # the turn has begun, and gives the title too when it ends
            title = title_of(checked.message)
            await runtime.conversations(workspace, lambda store: store.set_title(new, title))
    return run
