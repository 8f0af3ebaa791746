"""The tables of the state database. A change here needs a migration in `migrations/versions`."""

import json
from datetime import UTC, datetime

import sqlalchemy as sa


class AnyText(sa.TypeDecorator[str]):
    """Text stored as a JSON string, because PostgreSQL refuses NUL and UTF-8 lone surrogates."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else str(json.loads(value))


class Moment(sa.TypeDecorator[datetime]):
    """A time stored as UTC with no zone, which every database treats alike."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = sa.MetaData()

# `result` and `body` are ASCII JSON in text columns: PostgreSQL's JSONB refuses an escaped NUL.
runs = sa.Table(
    "runs",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("repository", AnyText, nullable=False),
    sa.Column("question", AnyText, nullable=False),
    sa.Column("model", AnyText),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("finished_at", Moment),
    sa.Column("result", sa.Text),
    sa.Column("last_event", sa.Integer, nullable=False),
    sa.Column("mark", sa.Text),
    sa.Column("alive_at", Moment),
    sa.Column("reply_to", sa.Text),
    sa.PrimaryKeyConstraint("tenant", "id", name="pk_runs"),
    sa.Index("ix_runs_started", "tenant", "started_at"),
    sa.Index("ix_runs_reply", "tenant", "reply_to"),
)

events = sa.Table(
    "run_events",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "run_id", "number", name="pk_run_events"),
    sa.ForeignKeyConstraint(
        ["tenant", "run_id"],
        ["runs.tenant", "runs.id"],
        name="fk_run_events_run",
        ondelete="CASCADE",
    ),
)

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("repository", AnyText, nullable=False),
    sa.Column("client", AnyText, nullable=False),
    sa.Column("is_current", sa.Boolean, nullable=False),
    sa.Column("title", AnyText, nullable=False),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("updated_at", Moment, nullable=False),
    sa.Column("total_messages", sa.Integer, nullable=False),
    sa.Column("summary", AnyText, nullable=False),
    sa.Column("summarised", sa.Integer, nullable=False),
    sa.Column("evidence", sa.Text, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "id", name="pk_conversations"),
    sa.Index("ix_conversations_client", "tenant", "repository", "client"),
)

messages = sa.Table(
    "messages",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("conversation_id", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "conversation_id", "number", name="pk_messages"),
    sa.ForeignKeyConstraint(
        ["tenant", "conversation_id"],
        ["conversations.tenant", "conversations.id"],
        name="fk_messages_conversation",
        ondelete="CASCADE",
    ),
)

examples = sa.Table(
    "examples",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("repository", AnyText, nullable=False),
    sa.Column("question", AnyText, nullable=False),
    sa.Column("programs", sa.Text, nullable=False),
    sa.Column("score", sa.Float, nullable=False),
    sa.Column("learned_at", Moment, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "run_id", name="pk_examples"),
    sa.ForeignKeyConstraint(
        ["tenant", "run_id"],
        ["runs.tenant", "runs.id"],
        name="fk_examples_run",
        ondelete="CASCADE",
    ),
    sa.Index("ix_examples_repository", "tenant", "repository"),
)

tenants = sa.Table(
    "tenants",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("uid", sa.Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("terms", sa.Text, nullable=False),
    sa.PrimaryKeyConstraint("tenant", name="pk_tenants"),
)

keys = sa.Table(
    "tenant_keys",
    metadata,
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("expires_at", Moment),
    sa.PrimaryKeyConstraint("digest", name="pk_tenant_keys"),
    sa.ForeignKeyConstraint(
        ["tenant"], ["tenants.tenant"], name="fk_tenant_keys_tenant", ondelete="CASCADE"
    ),
)

usage = sa.Table(
    "tenant_usage",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("minute_began", Moment, nullable=False),
    sa.Column("requests", sa.Integer, nullable=False),
    sa.Column("day", sa.Text, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.PrimaryKeyConstraint("tenant", name="pk_tenant_usage"),
    sa.ForeignKeyConstraint(
        ["tenant"], ["tenants.tenant"], name="fk_tenant_usage_tenant", ondelete="CASCADE"
    ),
)

configs = sa.Table(
    "configs",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.PrimaryKeyConstraint("tenant", name="pk_configs"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("lane", AnyText, nullable=False),
    sa.Column("waits_for", sa.BigInteger),
    sa.Column("payload", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("deaths", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("ended_at", Moment),
    sa.Column("last_event", sa.Integer),
    sa.Column("final", sa.Text),
    sa.Column("queue_id", sa.BigInteger),
    sa.Column("claim", sa.Integer, nullable=False, server_default="0"),
    sa.Column("rank", sa.Integer, nullable=False, server_default="0"),
    sa.PrimaryKeyConstraint("number", name="pk_jobs"),
    sa.UniqueConstraint("tenant", "id", name="uq_jobs_id"),
    sa.Index("ix_jobs_lane", "tenant", "lane"),
    sa.Index("ix_jobs_ended", "ended_at"),
)

job_files = sa.Table(
    "job_files",
    metadata,
    sa.Column("tenant", AnyText, nullable=False),
    sa.Column("job_id", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "job_id", "name", name="pk_job_files"),
    sa.ForeignKeyConstraint(
        ["tenant", "job_id"],
        ["jobs.tenant", "jobs.id"],
        name="fk_job_files_job",
        ondelete="CASCADE",
    ),
)
