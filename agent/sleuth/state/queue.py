"""Puts jobs on Procrastinate's queue and takes them off, inside the caller's transaction."""

import json
from functools import cache
from typing import TYPE_CHECKING

import sqlalchemy as sa

if TYPE_CHECKING:
    from procrastinate.manager import JobManager

TASK = "sleuth.job"
"""The one task. Its argument is the `number` of a row in the table of jobs."""


def defer(connection: sa.Connection, number: int, tenant: str, lane: str, rank: int) -> int:
    """Gives the job's id in the queue. Lower ranks start first."""
    from procrastinate.jobs import Job

    job = Job(
        queue="default",
        task_name=TASK,
        task_kwargs={"number": number},
        lock=f"{json.dumps(tenant)} {json.dumps(lane)}",
        queueing_lock=None,
        priority=-rank,
    )
    queue_id = _manager().defer_job(job, connection.connection.driver_connection).id
    assert queue_id
    return queue_id


def abort(connection: sa.Connection, queue_id: int | None) -> None:
    """Remove a job that waits, or tell the worker that runs it to stop."""
    if queue_id is not None:
        driver = connection.connection.driver_connection
        _manager().cancel_job_by_id(queue_id, abort=True, delete_job=True, connection=driver)


def is_attended(queue_id: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
    """Whether a worker holds the job, and has given a heartbeat lately."""
    attended = sa.text("""
        SELECT job.id FROM procrastinate_jobs job
        JOIN procrastinate_workers worker ON worker.id = job.worker_id
        WHERE job.status = 'doing' AND last_heartbeat > now() - interval '5 seconds'
    """)
    return queue_id.in_(attended.columns(sa.column("id")))


@cache
def _manager() -> "JobManager":
    from procrastinate import SyncPsycopgConnector
    from procrastinate.manager import JobManager

    return JobManager(SyncPsycopgConnector())  # it is always given a connection, and opens none
