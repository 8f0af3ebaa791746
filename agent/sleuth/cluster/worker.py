"""`sleuth worker`: runs the jobs that the queue hands it, and takes over a silent worker's."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing, suppress
from datetime import UTC, datetime, timedelta

from sleuth.cluster.attempt import Attempt
from sleuth.cluster.connection import SERVICES, Cluster
from sleuth.cluster.engine import BEAT_SECONDS, Engine
from sleuth.cluster.handlers import JobRunner
from sleuth.errors import SleuthError
from sleuth.logs import fields
from sleuth.runs.services import Services
from sleuth.settings import Settings
from sleuth.state.jobs import Attempts
from sleuth.state.outages import retried
from sleuth.threads import abandon, in_thread

KEPT = timedelta(days=1)
"""How long the row of an ended turn stays."""
_PURGE_SECONDS = 600
_HAND_BACK_SECONDS = 10

_log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, settings: Settings, concurrency: int, lease_seconds: float, grace_seconds: float
    ) -> None:
        self._services = Services(settings, spare_sandbox=True)
        self._cluster = Cluster(self._services)
        self._runner = JobRunner(self._services)
        self._attempts = Attempts(self._runner.database)
        assert settings.state_url
        self._engine = Engine(settings.state_url.get_secret_value(), self._take)
        self._concurrency = concurrency
        self._lease_seconds = lease_seconds
        self._grace_seconds = grace_seconds
        self._stopping = asyncio.Event()
        self._hurried = self._started = False
        self._swept = self._in_touch_since = 0.0

    def stop(self) -> None:
        """Take no more, and finish the rest. A second call hands the rest back at once."""
        self._hurried = self._stopping.is_set()
        self._engine.manager.draining = True
        self._stopping.set()

    async def why_not_ready(self) -> str | None:
        """It names services, and not their addresses."""
        if self._stopping.is_set() or not self._started:
            return f"The worker is {'stopping' if self._stopping.is_set() else 'starting'}."
        failures = await self._cluster.readiness.failures(*SERVICES.values(), "disk")
        down = ", ".join(name for name, failure in failures.items() if failure)
        return f"Unavailable: {down}." if down else None

    async def run(self) -> None:
        async with aclosing(self._services), aclosing(self._cluster.bus), AsyncExitStack() as stack:
            await retried(self._check_services)()
            if self._stopping.is_set():
                return
            await self._services.prepare()
            await self._services.models()  # each job would fail without these two
            await (await self._services.sandboxes.take(lambda _: None)).close()
            await self._cluster.bus.announce()
            engine = asyncio.create_task(self._engine.run(self._concurrency))
            engine.add_done_callback(lambda _: self._stopping.set())
            chores = {
                self._announce: BEAT_SECONDS,
                self._take_over: BEAT_SECONDS,
                self._purge: _PURGE_SECONDS,
            }
            for chore, seconds in chores.items():
                stack.push_async_callback(abandon, asyncio.create_task(_repeat(chore, seconds)))
            self._started = True
            about = fields(concurrency=self._concurrency, model=self._services.model_name or "none")
            _log.info("Worker ready", extra=about)
            await self._stopping.wait()
            if engine.done():
                cause = engine.exception() or "The lines above say why."
                raise SleuthError(f"The queue failed. {cause} Start the worker again.")
            await self._drain(engine)
        _log.info("Worker stopped")

    async def _check_services(self) -> None:
        """They may be starting too."""
        if not self._stopping.is_set():
            await self._cluster.readiness.require(*SERVICES.values())

    async def _take(self, number: int, claim: int) -> None:
        if job := await in_thread(self._attempts.begin, number, claim):
            await Attempt(job, self._cluster, self._runner).run()

    async def _drain(self, engine: "asyncio.Task[None]") -> None:
        held = self._engine.manager.held
        _log.info("Worker stopping", extra=fields(running=len(held)))
        deadline = time.monotonic() + self._grace_seconds
        while held and not self._hurried and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        self._runner.database.give_up()
        self._engine.give_up()
        with suppress(TimeoutError):
            await asyncio.wait_for(abandon(engine), _HAND_BACK_SECONDS)

    async def _take_over(self) -> None:
        """After an outage or a pause of our own, every heartbeat is old. So wait a whole lease."""
        manager = self._engine.manager
        stalled = await manager.get_stalled_jobs(seconds_since_heartbeat=self._lease_seconds)
        before, self._swept = self._swept, time.monotonic()
        if self._swept - before > 3 * BEAT_SECONDS:
            self._in_touch_since = self._swept
        for job in stalled if self._swept - self._in_touch_since > self._lease_seconds else ():
            _log.warning("Worker fell silent", extra=fields(job=job.task_kwargs["number"]))
            await manager.retry_job(job)

    async def _announce(self) -> None:
        if not self._stopping.is_set():
            await self._cluster.bus.announce()

    async def _purge(self) -> None:
        await in_thread(self._attempts.purge, datetime.now(UTC) - KEPT)


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    complaint = ""
    while True:
        await asyncio.sleep(seconds)
        try:
            await chore()
            complaint = ""
        except SleuthError as error:
            if str(error) != complaint:
                _log.warning("%s", complaint := str(error))
        except Exception:
            _log.exception("A worker's chore failed")
