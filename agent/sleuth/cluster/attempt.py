"""One worker's try at one job, from its beginning until it is ended or handed back."""

import asyncio
import logging
import time
from contextlib import suppress

from sleuth.cluster.bus import BusUnreachable
from sleuth.cluster.connection import Cluster
from sleuth.cluster.handlers import JobRunner
from sleuth.cluster.payloads import Finished, started_of
from sleuth.errors import SleuthError, Unreachable
from sleuth.llm.secrets import redacted_json
from sleuth.logs import fields
from sleuth.research.events import Notice, Step
from sleuth.runs.events import Done, Failed, failure_of
from sleuth.runs.live import STATUS_AFTER, LocalRun
from sleuth.runs.runner import RunLimits
from sleuth.state.jobs import EVENTS_AN_ATTEMPT, Attempts, Job, NotYet
from sleuth.state.outages import retried
from sleuth.state.protocol import FencedOut
from sleuth.threads import cancel_once, in_thread, to_the_end

MAX_DEATHS = 3
"""A job that kills its workers must not go round them all."""
MAX_ATTEMPTS = 20
_GATHER_SECONDS = 0.05
"""Between two writes to Redis, so that an answer does not cost one for each word."""

_log = logging.getLogger(__name__)


class Attempt:
    def __init__(self, job: Job, cluster: Cluster, runner: JobRunner) -> None:
        self._job = job
        self._cluster = cluster
        self._runner = runner
        self._run = LocalRun(started_of(job), "", "", RunLimits().run_chars)
        self._sent = self._run.last = (job.attempt - 1) * EVENTS_AN_ATTEMPT + 1

    async def run(self) -> None:
        """Raises if the queue is to hand the job out again. Cancelling it hands the job back."""
        began, job = time.monotonic(), self._job
        about = {"run_id": job.id, "tenant": job.tenant, "kind": job.kind, "attempt": job.attempt}
        _log.info("Run started", extra=fields(**about))
        working = asyncio.create_task(self._work())
        publishing = asyncio.create_task(self._publish())
        try:
            await asyncio.wait([working])
        except asyncio.CancelledError:
            cancel_once(working)
            await to_the_end(asyncio.wait([working]))
        publishing.cancel()
        final = _final_of(working, job)
        cause: str | None = final.cause if isinstance(final, Failed) else None
        try:
            status = await to_the_end(self._settle(final))
        except SleuthError as error:
            status, cause = "abandoned", str(error)
        ms = round(1000 * (time.monotonic() - began))
        _log.info("Run ended", extra=fields(**about, status=status, cause=cause, ms=ms))
        if status in ("requeued", "abandoned"):
            raise NotYet

    async def _work(self) -> Done | Finished | None:
        """None if a service was away, and the job is to begin again."""
        job = self._job
        if job.deaths >= MAX_DEATHS or job.attempt > MAX_ATTEMPTS:
            raise SleuthError(
                f"It was begun {job.attempt - 1} times, and its worker died {job.deaths} times. "
                "Check the workers' logs and memory, and send it again."
            )
        if job.attempt > 1:
            self._run.add(Notice(text="This run was interrupted, and begins again."))
            self._run.add(Step(stage="waiting", text="Beginning again"))
        try:
            return await self._runner.run(job, self._run.add)
        except Unreachable as error:
            if job.attempt == MAX_ATTEMPTS:
                raise
            self._run.add(Notice(text=f"{error} The run waits for it."))
            await asyncio.sleep(1)  # a service that is stopping still answers a probe
            # Not PostgreSQL: without it the job cannot fail either, and simply stays.
            await retried(self._cluster.readiness.require)("Neo4j")
            return None

    async def _settle(self, final: Done | Finished | Failed | None) -> str:
        """What became of the job. It is `lost` if it was cancelled, or another worker has it."""
        attempts, job = Attempts(self._runner.database), self._job
        with suppress(BusUnreachable):
            await self._flush()
        if final is None:
            return "requeued" if await in_thread(attempts.hand_back, job) else "lost"
        status, number = STATUS_AFTER[final.type], self._run.last + 1
        ended = await in_thread(attempts.end, job, status, redacted_json(final), number)
        if ended is None:
            return "lost"
        await self._cluster.bus.publish_end(ended)
        return status

    async def _publish(self) -> None:
        while await self._run.wait(self._sent):
            try:
                await self._flush()
                await asyncio.sleep(_GATHER_SECONDS)
            except BusUnreachable:
                await asyncio.sleep(0.5)

    async def _flush(self) -> None:
        if batch := self._run.since(self._sent):
            try:
                await self._cluster.bus.publish(self._job, [(e.number, e.json) for e in batch])
            except BusUnreachable:
                self._sent = 1  # it may come back empty
                raise
            self._sent = batch[-1].number


def _final_of(
    working: "asyncio.Task[Done | Finished | None]", job: Job
) -> Done | Finished | Failed | None:
    if working.cancelled() or isinstance(error := working.exception(), FencedOut):
        return None
    return failure_of(error, job.id) if error else working.result()
