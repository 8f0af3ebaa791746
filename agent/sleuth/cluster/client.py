"""Where an API process places one tenant's jobs, looks them up and cancels them."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sleuth.cluster.bus import BusUnreachable
from sleuth.cluster.connection import SERVICES, Cluster
from sleuth.cluster.payloads import IndexPayload, Payload, index_lane, place
from sleuth.errors import FieldError, Overloaded, SleuthError
from sleuth.logs import fields
from sleuth.research.events import Progress
from sleuth.runs.events import EVENT, Cancelled
from sleuth.runs.services import Services
from sleuth.sources import Registered
from sleuth.state.jobs import Job, Jobs
from sleuth.threads import in_thread
from sleuth.workspace.status import IndexState, RepositoryState, VectorState
from sleuth.workspace.workspace import Workspace

T = TypeVar("T")

MAX_ACTIVE = 1_000
"""A tenant's jobs that are queued or running."""

_log = logging.getLogger(__name__)


class JobClient:
    def __init__(self, cluster: Cluster, services: Services) -> None:
        self.cluster = cluster
        self._services = services
        self._published: set[str] = set()

    async def jobs(self, use: Callable[[Jobs], T]) -> T:
        services = self._services
        return await in_thread(lambda: use(Jobs(services.database(), services.settings.tenant)))

    async def find(self, job_id: str) -> Job | None:
        return await self.jobs(lambda jobs: jobs.find(job_id))

    async def check_room(self) -> None:
        """Nothing is accepted that could not run now."""
        await self.cluster.readiness.require(*SERVICES.values(), "workers")
        if await self.jobs(Jobs.count_active) >= MAX_ACTIVE:
            raise Overloaded(f"{MAX_ACTIVE:,} jobs are running or waiting. Try again later.")

    async def submit(self, workspace: Workspace, payload: Payload) -> Job:
        """Once this returns, the job will run or fail, whatever is restarted meanwhile."""
        first = None if payload.kind == "index" else await self._first_indexing(workspace)
        job = await self.jobs(lambda jobs: place(jobs, payload, first))
        _log.info("Run accepted", extra=fields(run_id=job.id, tenant=job.tenant, kind=job.kind))
        return job

    async def index(self, workspace: Workspace) -> Job:
        if registered(workspace).source is None:
            cure = "Publish it from a checkout with `sleuth index`."
            raise FieldError("repo", f"{workspace.name} has no folder or URL to index. {cure}")
        return await self.submit(workspace, IndexPayload(repository=registered(workspace)))

    async def cancel(self, job: Job) -> None:
        if ended := await self.jobs(lambda jobs: jobs.cancel(job.id, Cancelled().model_dump())):
            await self.cluster.bus.publish_end(ended)

    async def progress(self, job: Job) -> Progress | None:
        with suppress(BusUnreachable, ValueError):
            text = await self.cluster.bus.latest(job) if job.status == "running" else None
            if text and isinstance(event := EVENT.validate_json(text), Progress):
                return event
        return None

    async def state_of(self, workspace: Workspace) -> RepositoryState:
        assert workspace.shared
        await self.cluster.readiness.require("Neo4j")
        stored = await in_thread(workspace.shared.published)
        job = await self._last_indexing(workspace)
        index = IndexState(status="failed", error=_unpublished(workspace, job))
        if stored:
            sizes = {"files": stored.files, "scopes": stored.scopes, "edges": stored.edges}
            index = IndexState.model_validate({"status": "ready", **sizes})
            index.notes.append(f"It is read as published at {stored.published}.")
            if job and job.final and job.status == "failed":
                index.notes.append(f"The last indexing failed. {job.final['message']}")
        elif job and not job.final:
            index = IndexState(stage="waiting")
            if progress := await self.progress(job):
                index.stage, index.done, index.total = progress.stage, progress.done, progress.total
        outcome = job.final.get("result", {}) if job and job.final else {}
        index.checked_at = job.ended_at if job and outcome else None
        index.notes += outcome.get("notes", [])
        idle = "waiting" if job and not job.final and workspace.settings.embeds else "off"
        vectors = VectorState.model_validate(outcome.get("vectors", {"status": idle}))
        return RepositoryState(name=workspace.name, index=index, vectors=vectors)

    async def _first_indexing(self, workspace: Workspace) -> int | None:
        """The job to wait for, if the store has nothing to answer from yet."""
        assert workspace.shared
        if workspace.shared.name in self._published:
            return None
        job = await self._last_indexing(workspace)  # first, as it may end meanwhile
        if await in_thread(workspace.shared.published):
            self._published.add(workspace.shared.name)
            return None
        if job is None or job.final:
            raise SleuthError(_unpublished(workspace, job))
        return job.number

    async def _last_indexing(self, workspace: Workspace) -> Job | None:
        return await self.jobs(lambda jobs: jobs.latest(index_lane(registered(workspace))))


def registered(workspace: Workspace) -> Registered:
    assert workspace.registered, "a cluster holds no other kind"
    return workspace.registered


def _unpublished(workspace: Workspace, job: Job | None) -> str:
    cause = job.final.get("message", "") if job and job.final else ""
    cure = "Queue its indexing with POST /api/jobs/index."
    return " ".join(filter(None, [f"{workspace.name} has no index.", cause, cure]))
