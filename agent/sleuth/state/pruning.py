"""Deletes a tenant's old runs and conversations."""

from datetime import datetime

import sqlalchemy as sa

from sleuth.state import schema
from sleuth.state.examples import examples_lock
from sleuth.state.protocol import Transactions


def prune_records(
    database: Transactions, tenant: str, before: datetime, *, dry_run: bool
) -> tuple[int, int]:
    """How many runs and conversations go. A run that is marked good stays, with its example."""
    run, talk, job = schema.runs.c, schema.conversations.c, schema.jobs.c
    last_active = sa.func.coalesce(run.finished_at, run.alive_at, run.started_at)
    old_runs = (run.tenant == tenant) & (last_active < before) & run.mark.is_distinct_from("good")
    old_talks = (talk.tenant == tenant) & (talk.updated_at < before)
    if dry_run:
        count = sa.select(sa.func.count())
        with database.reading() as connection:
            runs, talks = (connection.scalar(count.where(old)) for old in (old_runs, old_talks))
        return runs or 0, talks or 0
    theirs = (job.tenant == tenant) & job.id.in_(sa.select(run.id).where(old_runs))
    with database.writing(examples_lock(tenant)) as connection:
        # An ended job holds its run's answer too.
        connection.execute(schema.jobs.delete().where(theirs, job.ended_at.is_not(None)))
        return (
            connection.execute(schema.runs.delete().where(old_runs)).rowcount,
            connection.execute(schema.conversations.delete().where(old_talks)).rowcount,
        )
