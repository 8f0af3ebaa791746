"""Starting, listing, reading and deleting conversations."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query

from sleuth.chat.memory import read_history
from sleuth.chat.records import History
from sleuth.runs.live import LiveRun
from sleuth.server.http.context import Client, Repo, TenantRuntime, check_company
from sleuth.server.http.models import (
    ActiveRun,
    ConversationList,
    ConversationSummary,
    HistoryResponse,
    NewRequest,
    Success,
)
from sleuth.server.http.problems import Refusal, documented
from sleuth.server.http.screening import ScreenedRoute
from sleuth.server.repositories import HostedWorkspace
from sleuth.server.runtime import Runtime
from sleuth.state.conversations import Conversation, Conversations
from sleuth.state.runs import Run

router = APIRouter(tags=["conversations"], route_class=ScreenedRoute)


@router.post("/api/chat/new")
async def new_conversation(
    runtime: TenantRuntime, client: Client, repo: Repo = None, body: NewRequest | None = None
) -> Success:
    """Give the client a new current conversation. The old one stays readable by its id."""
    body = body or NewRequest()
    check_company(runtime, body.company_id)
    repository = runtime.repositories.get(body.repo or repo)
    owner = client.with_email(body.email).client
    await runtime.conversations(repository, lambda store: store.new(owner))
    return Success()


@router.get("/api/chat/history")
async def history(
    runtime: TenantRuntime, client: Client, repo: Repo = None, conversation_id: str | None = None
) -> HistoryResponse:
    """Every message of a conversation, by default the client's current one."""
    if conversation_id is None:
        return await _history(runtime, runtime.repositories.get(repo), None, client.client)
    repository = await client.find(runtime, conversation_id, repo)
    return await _history(runtime, repository, conversation_id, client.client)


@router.get("/api/conversations")
async def list_conversations(
    runtime: TenantRuntime,
    client: Client,
    repo: Annotated[str | None, Query(description="All, unless given.")] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=100_000)] = 0,
    also: Annotated[str | None, Query(max_length=200, description="A second client id.")] = None,
) -> ConversationList:
    """The client's conversations that have begun, the latest used first."""
    repositories = runtime.repositories if repo is None else [runtime.repositories.get(repo)]
    clients = {client.client, replace(client, client_id=also or client.client_id).client}

    def listed(store: Conversations) -> list[Conversation]:
        return [each for name in clients for each in store.list(name, offset + limit, titled=True)]

    active = await runtime.runner.active()
    found = [
        _summary(repository, conversation, active)
        for repository in repositories
        for conversation in await runtime.conversations(repository, listed)
    ]
    found.sort(key=lambda each: each.updated_at, reverse=True)
    return ConversationList(conversations=found[offset : offset + limit])


@router.get("/api/conversations/{conversation_id}")
async def read_conversation(
    conversation_id: str, runtime: TenantRuntime, client: Client
) -> HistoryResponse:
    return await history(runtime, client, None, conversation_id)


@router.delete("/api/conversations/{conversation_id}", responses=documented(409))
async def delete_conversation(
    conversation_id: str, runtime: TenantRuntime, client: Client
) -> Success:
    """Its runs stay."""
    repository = await client.find(runtime, conversation_id, None)
    if run := next(iter(await runtime.runner.active(conversation_id)), None):
        cure = f"Wait for its run {run.id}, or cancel that."
        raise Refusal.of_fields(409, ("conversation_id", f"It has a turn running. {cure}"))
    await runtime.conversations(repository, lambda store: store.delete(conversation_id))
    return Success()


async def _history(
    runtime: Runtime, repository: HostedWorkspace, conversation_id: str | None, client: str
) -> HistoryResponse:
    def load(store: Conversations) -> tuple[History, Run | None]:
        found = store.current(client) if conversation_id is None else store.get(conversation_id)
        if found is None:
            return History(), None
        runs = runtime.services.runs()
        read = read_history(store, runs, found.id)
        asked = [message.timestamp for message in read.messages if message.role == "user"]
        return read, runs.unanswered(found.id, max(asked, default=found.started_at))

    # Listed first, so that a turn that ends meanwhile shows in one place and not in neither.
    active = await runtime.runner.active(conversation_id)
    read, last = await runtime.conversations(repository, load)
    saved = {message.run_id for message in read.messages}
    unsaved = (
        run
        for run in active
        if run.started.conversation_id == (read.conversation_id or "") and run.id not in saved
    )
    history = HistoryResponse(**dict(read), repo=repository.name, active_runs=_named(unsaved))
    if last and not history.active_runs:
        history.unanswered = ActiveRun(run_id=last.id, query=last.question)
    return history


def _summary(
    repository: HostedWorkspace, found: Conversation, active: list[LiveRun]
) -> ConversationSummary:
    return ConversationSummary(
        conversation_id=found.id,
        repo=repository.name,
        title=found.title,
        is_current=found.is_current,
        started_at=found.started_at,
        updated_at=found.updated_at,
        total_messages=found.total_messages,
        active_runs=_named(run for run in active if run.started.conversation_id == found.id),
    )


def _named(runs: Iterable[LiveRun]) -> list[ActiveRun]:
    return [ActiveRun(run_id=run.id, query=run.message) for run in runs]
