"""Procrastinate, which hands out jobs in order, keeps workers' heartbeats and passes on aborts.

Two things are added to it. It waits out an outage of PostgreSQL, where it would stop. And a worker
can finish only the attempt that it fetched, so one that froze and wakes does no harm.
"""

import logging
import threading
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

import psycopg
import tenacity
from procrastinate import App, JobContext, PsycopgConnector, RetryStrategy
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job
from procrastinate.manager import JobManager, NotificationCallback

from sleuth.state.postgres import connection_options
from sleuth.state.queue import TASK

T = TypeVar("T")

BEAT_SECONDS = 1.0
_POLL_SECONDS = 0.5
_FORGET_WORKER_SECONDS = 7 * 24 * 3600
_RELEASE = """
    SELECT CASE WHEN %(over)s OR abort_requested
        THEN procrastinate_finish_job_v1(id, 'succeeded', true)
        ELSE procrastinate_retry_job_v2(id, now() + interval '1 second', NULL, NULL, NULL) END
    FROM (
        SELECT id, abort_requested FROM procrastinate_jobs
        WHERE id = %(id)s AND attempts = %(attempts)s AND status = 'doing' FOR UPDATE
    ) AS held
"""

_log = logging.getLogger(__name__)


class Engine:
    def __init__(self, url: str, take: Callable[[int, int], Awaitable[None]]) -> None:
        """`take` gets a job's number and its claim. If it raises, the job is handed out again."""
        self._connector = _Connector(url)
        self._app = App(connector=self._connector)
        self._app.job_manager = self.manager = _Manager(self._connector)

        @self._app.task(name=TASK, pass_context=True, retry=RetryStrategy())
        async def task(context: JobContext, number: int) -> None:
            await take(number, context.job.attempts + 1)

    async def run(self, concurrency: int) -> None:
        """Until it is cancelled, which cancels the jobs in hand and waits for them."""
        async with self._app.open_async():
            await self._app.run_worker_async(
                concurrency=concurrency,
                install_signal_handlers=False,
                shutdown_graceful_timeout=0,
                fetch_job_polling_interval=_POLL_SECONDS,
                update_heartbeat_interval=BEAT_SECONDS,
                stalled_worker_timeout=_FORGET_WORKER_SECONDS,
            )

    def give_up(self) -> None:
        """Wait out no outage from now on."""
        self._connector.given_up.set()


class _Connector(PsycopgConnector):
    def __init__(self, url: str) -> None:
        options = connection_options(url)
        super().__init__(kwargs=options, min_size=1, max_size=4, timeout=3, reconnect_timeout=1)
        self.failures = 0
        self.given_up = threading.Event()
        self._retried = tenacity.retry(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=tenacity.wait_fixed(_POLL_SECONDS),
            stop=tenacity.stop_when_event_set(self.given_up),
            before_sleep=self._failed,
            reraise=True,
        )

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        await self._retried(super().execute_query_async)(query, **arguments)

    async def execute_query_one_async(self, query: str, **arguments: Any) -> Any:
        return await self._retried(super().execute_query_one_async)(query, **arguments)

    async def execute_query_all_async(self, query: str, **arguments: Any) -> Any:
        return await self._retried(super().execute_query_all_async)(query, **arguments)

    async def listen_notify(self, on_notification: Any, channels: Iterable[str]) -> None:
        await self._retried(super().listen_notify)(on_notification, channels)

    def _failed(self, state: tenacity.RetryCallState) -> None:
        self.failures += 1
        if state.attempt_number == 1 and state.outcome and (error := state.outcome.exception()):
            _log.warning("The queue waits for PostgreSQL (%s).", type(error.__cause__).__name__)


def _may_pass(error: BaseException) -> bool:
    cause = error.__cause__
    return isinstance(error, ConnectorException) and not isinstance(cause, psycopg.IntegrityError)


class _Manager(JobManager):
    connector: _Connector

    def __init__(self, connector: _Connector) -> None:
        super().__init__(connector)
        self.draining = False
        """It fetches no more. Procrastinate's own stop would end the heartbeats too."""
        self.held: set[tuple[int | None, int]] = set()
        """The id and the attempt of each job that was fetched and is not yet released."""
        self._notify: NotificationCallback | None = None

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        failures = self.connector.failures
        job = None if self.draining else await super().fetch_job(queues, worker_id)
        if job:
            self.held.add((job.id, job.attempts))
        if self.connector.failures > failures:  # a fetch may have succeeded as its connection broke
            for own in await self.list_jobs_async(status="doing", worker_id=worker_id):
                if (own.id, own.attempts) not in self.held:
                    await self.retry_job(own)
        return job

    async def finish_job(self, job: Job, *_: Any, **__: Any) -> None:
        await self._release(job, over=True)

    async def retry_job(self, job: Job, *_: Any, **__: Any) -> None:
        await self._release(job, over=False)

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        self._notify = on_notification
        await super().listen_for_jobs(on_notification=on_notification, queues=queues)

    async def _release(self, job: Job, *, over: bool) -> None:
        await self.connector.execute_query_async(
            _RELEASE, id=job.id, attempts=job.attempts, over=over
        )
        self.held.discard((job.id, job.attempts))
        if self._notify:  # the next of its lane may start now, and would wait for a poll
            await self._notify(channel="", notification={"type": "job_inserted", "job_id": 0})
