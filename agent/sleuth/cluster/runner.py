"""The `Runner` of an API process: it queues each question, and follows its worker's events."""

import asyncio
import json
import math
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sleuth.cluster.bus import BusUnreachable
from sleuth.cluster.client import JobClient, registered
from sleuth.cluster.payloads import TurnPayload, label_of, started_of
from sleuth.errors import SleuthError, Stopping
from sleuth.llm.secrets import json_text, redact
from sleuth.research.question import Question
from sleuth.runs.events import EVENT, Cancelled, Final
from sleuth.runs.live import KEPT_SECONDS, Detached, LiveRun, Numbered
from sleuth.runs.readiness import PROBE_SECONDS, silent
from sleuth.runs.runner import admit
from sleuth.runs.services import Services
from sleuth.state.jobs import Job, Jobs
from sleuth.threads import disregard
from sleuth.workspace.workspace import Workspace

DRAIN_SECONDS = 20
"""How long a process that is stopping waits for the requests that cannot resume elsewhere."""
PATIENCE_SECONDS = 10
"""How long a client waits out an outage before it is told of it."""
_LOOK_SECONDS = 4
_SHARED_SECONDS = 1
"""How long one reading of the tenant's jobs serves all who follow them."""
_RETRY_SECONDS = 0.5


class QueueRunner:
    def __init__(self, client: JobClient) -> None:
        self.client = client
        self.running_here: list[LiveRun] = []
        self.stopping = False
        """Streams end at once, as they can resume elsewhere."""
        self.stopped = False
        self.awaiting = 0
        """Requests that wait for a whole answer."""
        self._attendance: asyncio.Task[dict[int, bool]] | None = None
        self._attendance_asked = -math.inf

    async def start(self, question: Question, workspace: Workspace, services: Services) -> LiveRun:
        if self.stopping:
            raise Stopping
        await self.client.check_room()
        question, started = await admit(question, workspace, services)
        payload = TurnPayload(
            repository=registered(workspace),
            question=redact(started.query),
            request=question.model_copy(update={"message": redact(question.message)}),
            rev=workspace.rev,
            others=[registered(other) for other in workspace.others],
        )
        return QueuedRun(await self.client.submit(workspace, payload), self)

    async def find(self, run_id: str) -> LiveRun | None:
        job = await self.client.find(run_id)
        if job is None or job.kind != "turn":
            return None
        long_ago = datetime.now(UTC) - timedelta(seconds=KEPT_SECONDS)
        if job.status == "done" and job.ended_at and job.ended_at < long_ago:
            return None  # its steps have left Redis, and the saved run has them
        run = QueuedRun(job, self)
        await run.catch_up()
        return run

    async def active(self, conversation_id: str | None = None) -> list[LiveRun]:
        found = await self.client.jobs(lambda jobs: jobs.active("turn", conversation_id))
        return [QueuedRun(job, self) for job in found]

    async def cancel(self, run: LiveRun) -> None:
        assert isinstance(run, QueuedRun)
        await self.client.cancel(run.job)
        await run.outcome()

    async def attendance(self) -> dict[int, bool]:
        """`Jobs.attendance`. Under load many runs are silent, and must not each add to it."""
        reading, now = self._attendance, time.monotonic()
        if reading is None or (reading.done() and now - self._attendance_asked > _SHARED_SECONDS):
            reading = self._attendance = asyncio.create_task(self._read_attendance())
            reading.add_done_callback(disregard)
            self._attendance_asked = now
        return await asyncio.shield(reading)

    async def _read_attendance(self) -> dict[int, bool]:
        await self.client.cluster.readiness.require("PostgreSQL")
        try:
            return await asyncio.wait_for(self.client.jobs(Jobs.attendance), PROBE_SECONDS)
        except TimeoutError:  # all who follow the tenant's runs wait for this one query
            raise silent("PostgreSQL") from None

    async def close(self) -> None:
        """The runs go on."""
        self.stopping = True
        deadline = time.monotonic() + DRAIN_SECONDS
        while self.awaiting and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        self.stopped = True


class QueuedRun(LiveRun):
    """A turn that a worker runs, as one request sees it."""

    def __init__(self, job: Job, runner: QueueRunner) -> None:
        super().__init__(started_of(job), job.payload["request"]["message"], label_of(job))
        self.job = job
        self.started_at = job.created_at
        self.status = "queued" if job.status == "queued" else "running"
        self._runner = runner
        self._cluster = runner.client.cluster
        self._heard = time.monotonic()

    async def catch_up(self) -> None:
        """The row has the final event, which Redis may have lost."""
        with suppress(BusUnreachable):
            self._take(await self._cluster.bus.read(self.job, self.last))
        if self.job.last_event:
            self._take([(self.job.last_event, json.dumps(self.job.final))])

    def may_have_sent(self, number: int) -> bool:
        return self.final is None or number <= self.last  # Redis may have lost some

    async def wait(self, after: int, seconds: float | None = None) -> list[Numbered]:
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while self.last <= after and self.final is None and time.monotonic() < deadline:
            if self._runner.stopping:
                raise Detached(self.id, Stopping())
            await self._listen(deadline - time.monotonic())
        return self.since(after)

    async def outcome(self) -> Final:
        self._runner.awaiting += 1
        try:
            while self.final is None:
                if self._runner.stopped:
                    raise Detached(self.id, Stopping())
                await self._listen(math.inf)
        finally:
            self._runner.awaiting -= 1
        return self.final

    async def _listen(self, seconds: float) -> None:
        try:
            self._take(await self._cluster.bus.read(self.job, self.last, max(seconds, 0.01)))
        except BusUnreachable:
            await asyncio.sleep(_RETRY_SECONDS)
        if self.final is None and time.monotonic() - self._heard > _LOOK_SECONDS:
            await self._look()

    async def _look(self) -> None:
        """After a silence, ask the row; and find out if anything keeps the job from running."""
        try:
            is_attended = (await self._runner.attendance()).get(self.job.number)
            if is_attended is None:
                await self._read_row()
            elif not is_attended:
                await self._cluster.readiness.require("Redis", "workers")
            self._heard = time.monotonic()
        except SleuthError as error:
            if time.monotonic() - self._heard > PATIENCE_SECONDS:
                raise Detached(self.id, error) from None

    async def _read_row(self) -> None:
        if found := await self._runner.client.find(self.id):
            self.job = found
            await self.catch_up()
        else:
            gone = Cancelled(message="The run was deleted, or its tenant was removed.")
            self._take([(self.last + 1, json_text(gone))])

    def _take(self, entries: list[tuple[int, str]]) -> None:
        for number, text in entries:
            if number > self.last and self.final is None:
                self.status, self._heard = "running", time.monotonic()
                self._keep(number, EVENT.validate_python(json.loads(text)), text)
