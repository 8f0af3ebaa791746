"""Indexing and evaluation on workers. Only a server with a queue has these routes."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field, JsonValue

from sleuth.cluster.client import JobClient, registered
from sleuth.cluster.payloads import OUTPUTS, Batch, EvaluationPayload, label_of, started_of
from sleuth.errors import NotFound
from sleuth.research.events import Progress
from sleuth.runs.live import Status
from sleuth.server.http.context import Repo, TenantRuntime
from sleuth.server.http.models import Body, RepoName, Success
from sleuth.server.http.problems import Refusal, documented
from sleuth.server.http.screening import ScreenedRoute
from sleuth.server.runtime import Runtime
from sleuth.state.jobs import Job

router = APIRouter(tags=["jobs"], route_class=ScreenedRoute, responses=documented(429))


class IndexRequest(Body):
    repo: RepoName = None


class EvaluationRequest(Batch):
    repo: RepoName = None


class JobResponse(BaseModel):
    job_id: str
    kind: Literal["index", "evaluation"]
    repo: str
    status: Status
    attempts: int
    created_at: datetime
    ended_at: datetime | None
    progress: Progress | None
    result: dict[str, JsonValue] | None = Field(description="The counts, or the summary.")
    error: str | None


class JobList(BaseModel):
    jobs: list[JobResponse]


async def _client(runtime: TenantRuntime) -> JobClient:
    assert runtime.jobs
    return runtime.jobs


TenantJobs = Annotated[JobClient, Depends(_client)]


@router.post("/api/jobs/index", status_code=202)
async def queue_indexing(
    runtime: TenantRuntime, client: TenantJobs, repo: Repo = None, body: IndexRequest | None = None
) -> JobResponse:
    """A worker fetches the repository, and publishes what has changed."""
    repository = runtime.repositories.get(body.repo if body and body.repo else repo)
    await client.check_room()
    await runtime.services.count_request()
    return await _shown(client, await client.index(repository))


@router.post("/api/jobs/evaluation", status_code=202)
async def queue_evaluation(
    body: EvaluationRequest, runtime: TenantRuntime, client: TenantJobs
) -> JobResponse:
    """As `sleuth eval`. A tenant's evaluations run one at a time."""
    repository = runtime.repositories.get(body.repo)
    await client.check_room()
    await runtime.services.check_tokens()
    await runtime.services.count_request()
    batch = Batch.model_validate(body.model_dump(exclude={"repo"}))
    payload = EvaluationPayload(repository=registered(repository), batch=batch)
    return await _shown(client, await client.submit(repository, payload))


@router.get("/api/jobs")
async def list_jobs(
    runtime: TenantRuntime, client: TenantJobs, limit: Annotated[int, Query(ge=1, le=200)] = 50
) -> JobList:
    """Newest first."""
    found = await client.jobs(lambda jobs: jobs.batches(limit))
    held = (job for job in found if runtime.repositories.labelled(label_of(job)))
    return JobList(jobs=[await _shown(client, job) for job in held])


@router.get("/api/jobs/{job_id}")
async def read_job(job_id: str, runtime: TenantRuntime, client: TenantJobs) -> JobResponse:
    return await _shown(client, await _found(runtime, client, job_id))


@router.get("/api/jobs/{job_id}/files/{name}", response_class=Response)
async def read_job_file(
    job_id: str, name: str, runtime: TenantRuntime, client: TenantJobs
) -> Response:
    """Of an evaluation that has ended: summary.json, results.jsonl, results.csv or report.html."""
    await _found(runtime, client, job_id)
    content = await client.jobs(lambda jobs: jobs.file(job_id, name)) if name in OUTPUTS else None
    if content is None:
        names = ", ".join(OUTPUTS)
        raise NotFound("name", f"The job has no such file. A finished evaluation has {names}.")
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=OUTPUTS[name], headers=headers)


@router.post("/api/jobs/{job_id}/cancel")
async def cancel_job(job_id: str, runtime: TenantRuntime, client: TenantJobs) -> JobResponse:
    """Its worker stops a moment after this returns."""
    await client.cancel(await _found(runtime, client, job_id))
    return await read_job(job_id, runtime, client)


@router.delete("/api/jobs/{job_id}", responses=documented(409))
async def delete_job(job_id: str, runtime: TenantRuntime, client: TenantJobs) -> Success:
    """With its files."""
    await _found(runtime, client, job_id)
    if not await client.jobs(lambda jobs: jobs.delete(job_id)):
        raise Refusal.of_fields(409, ("job_id", "It has not ended. Wait for it, or cancel it."))
    return Success()


async def _found(runtime: Runtime, client: JobClient, job_id: str) -> Job:
    job = await client.find(job_id)
    if job is None or job.kind == "turn" or not runtime.repositories.labelled(label_of(job)):
        raise NotFound("job_id", f"There is no job {job_id[:64]!r}.")
    return job


async def _shown(client: JobClient, job: Job) -> JobResponse:
    assert job.kind != "turn"
    final = job.final or {}
    return JobResponse(
        job_id=job.id,
        kind=job.kind,
        repo=started_of(job).repo,
        status=job.status,
        attempts=job.attempt,
        created_at=job.created_at,
        ended_at=job.ended_at,
        progress=await client.progress(job),
        result=final.get("result"),
        error=final.get("message"),
    )
