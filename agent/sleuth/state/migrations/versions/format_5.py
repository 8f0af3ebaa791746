"""Runs say when they last lived and what they reply to; and Procrastinate takes over the queue."""

import json
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    connection = op.get_bind()
    op.add_column("runs", sa.Column("alive_at", sa.DateTime))
    op.add_column("runs", sa.Column("reply_to", sa.Text))
    op.create_index("ix_runs_reply", "runs", ["tenant", "reply_to"])
    # SQLite drops a column by copying the table, and dropping the old one deletes the jobs' files.
    op.execute("CREATE TEMPORARY TABLE kept_files AS SELECT * FROM job_files")
    op.execute("DELETE FROM job_files")
    _end_cancelled(connection)
    with op.batch_alter_table("jobs") as jobs:
        jobs.drop_column("beat")
        jobs.drop_column("cancel_wanted")
        jobs.add_column(sa.Column("queue_id", sa.BigInteger))
        jobs.add_column(sa.Column("claim", sa.Integer, nullable=False, server_default="0"))
        jobs.add_column(sa.Column("rank", sa.Integer, nullable=False, server_default="0"))
    op.execute("INSERT INTO job_files SELECT * FROM kept_files")
    op.execute("DROP TABLE kept_files")
    if connection.dialect.name == "postgresql":
        _fill_queue(connection)


def _end_cancelled(connection: sa.Connection) -> None:
    """Those that were cancelled, and whose worker had not yet heard."""
    update = (
        "UPDATE jobs SET status = 'cancelled', final = :final, ended_at = :now, "
        "last_event = attempt * 1000000 + 2 WHERE cancel_wanted AND ended_at IS NULL"
    )
    final = json.dumps({"type": "cancelled", "message": "The run was cancelled."})
    now = sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None), sa.DateTime)
    connection.execute(sa.text(update).bindparams(now, final=final))


def _fill_queue(connection: sa.Connection) -> None:
    """Queue every job that has not ended, in its old order."""
    from procrastinate.schema import SchemaManager

    connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))
    defer = """
        WITH queued AS (
            INSERT INTO procrastinate_jobs (queue_name, task_name, lock, args)
            VALUES ('default', 'sleuth.job', :lock, CAST(:args AS jsonb)) RETURNING id
        )
        UPDATE jobs SET status = 'queued', queue_id = queued.id FROM queued WHERE number = :number
    """
    active = "SELECT * FROM jobs WHERE ended_at IS NULL ORDER BY number"
    for job in connection.execute(sa.text(active)).all():
        values = {"lock": f"{job.tenant} {job.lane}", "args": json.dumps({"number": job.number})}
        connection.execute(sa.text(defer), values | {"number": job.number})
        if job.kind == "turn" and job.attempt:
            _undo_unsaved(connection, job)


def _undo_unsaved(connection: sa.Connection, job: Any) -> None:
    """A turn was saved in several steps, of which its messages were the last."""
    messages = "SELECT body FROM messages WHERE tenant = :tenant AND conversation_id = :id"
    bodies = connection.scalars(
        sa.text(messages), {"tenant": job.tenant, "id": json.loads(job.lane)}
    )
    said = [json.loads(body) for body in bodies]
    if any(message["run_id"] == job.id for message in said):
        return
    own = "WHERE tenant = :tenant AND id = :id"
    connection.execute(sa.text(f"DELETE FROM runs {own}"), {"tenant": job.tenant, "id": job.id})
    asked = json.loads(job.payload)["request"].get("reply_to")
    if asked and not any(message.get("reply_to") == asked for message in said):
        reopen = f"UPDATE runs SET status = 'waiting' {own} AND status = 'answered'"
        connection.execute(sa.text(reopen), {"tenant": job.tenant, "id": asked})
