"""What a worker does for each kind of job, under the terms of the job's tenant."""

import asyncio
from functools import lru_cache, partial

from sleuth.cluster.evaluation import run_batch
from sleuth.cluster.payloads import Finished, IndexPayload, TurnPayload, payload_of, started_of
from sleuth.cluster.saving import EventWriter
from sleuth.index.repository import locate
from sleuth.research.events import Emit, Progress
from sleuth.runs.events import Done, saved_result
from sleuth.runs.execute import run_question
from sleuth.runs.recorder import Recorder
from sleuth.runs.services import Services
from sleuth.settings import Settings
from sleuth.sources import Registered
from sleuth.state.jobs import Attempts, Job
from sleuth.state.outages import RetryingDatabase
from sleuth.state.tenants import Tenants
from sleuth.threads import in_thread
from sleuth.workspace.background import Assignment, IndexProcess
from sleuth.workspace.status import VectorState
from sleuth.workspace.workspace import Workspace

_OPEN_REPOSITORIES = 64


class JobRunner:
    def __init__(self, services: Services) -> None:
        self.database = RetryingDatabase(services.database)
        self._services = services
        self._events = EventWriter(Attempts(self.database))
        self._workspace = lru_cache(_OPEN_REPOSITORIES)(partial(Workspace, checkout=False))

    async def run(self, job: Job, emit: Emit) -> Done | Finished:
        payload, services = payload_of(job), await in_thread(self._services_for, job)
        if isinstance(payload, IndexPayload):
            return await _index(payload.repository, services.settings, emit)
        settings = services.settings
        workspace = await in_thread(self._workspace, payload.repository, settings)
        if isinstance(payload, TurnPayload):
            others = [await in_thread(self._workspace, each, settings) for each in payload.others]
            workspace = await in_thread(workspace.reading, payload.rev, others)
            return await answer(job, payload, workspace, services, emit, self._events)
        return await run_batch(job, payload.batch, workspace, services, emit)

    def _services_for(self, job: Job) -> Services:
        """The tenant is the one in the job's row, whatever this worker's own settings say."""
        tenant = Tenants(self.database).find(job.tenant)
        fenced = Attempts(self.database).fenced(job)
        return self._services.for_tenant(tenant or job.tenant).for_job(self.database, fenced)


async def answer(
    job: Job,
    payload: TurnPayload,
    workspace: Workspace,
    services: Services,
    emit: Emit,
    events: EventWriter | None = None,
) -> Done:
    """However often a turn is begun, it is saved once."""
    if job.attempt > 1 and (left := await in_thread(services.runs().find, job.id)):
        if left.result:
            return Done(result=saved_result(left.result))
        await in_thread(services.runs().delete, job.id)
    question = payload.request.model_copy(update={"run_id": job.id})
    together = partial(events.append, job) if events else None
    recorder = Recorder(
        started_of(job), question, workspace, services, emit, must_save=True, together=together
    )
    await in_thread(recorder.start)
    async with recorder:
        earlier = await recorder.earlier()
        result = await run_question(question, workspace, services, recorder.emit, earlier)
        return Done(result=await recorder.save(result))


async def _index(registered: Registered, settings: Settings, emit: Emit) -> Finished:
    loop = asyncio.get_running_loop()

    def progress(stage: str, done: int, total: int) -> None:
        loop.call_soon_threadsafe(emit, Progress(stage=stage, done=done, total=total))

    repository = await in_thread(locate, registered.source, settings.home)
    process = IndexProcess(Assignment(registered, repository, settings))
    try:
        report = await in_thread(process.wait, progress)
    finally:
        process.kill()
    vectors = (
        VectorState.after(report.embedding_error) if settings.embeds else VectorState(status="off")
    )
    sizes = {"files": report.files, "scopes": report.scopes, "edges": report.edges}
    result = {**sizes, "notes": report.notes, "vectors": vectors.model_dump()}
    return Finished.model_validate({"result": result})
