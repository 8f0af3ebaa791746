"""Accepted work: what each job asks for, and what became of it.

Procrastinate decides which worker runs which job, and when. A row here is what clients read.
"""

import builtins
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa

from sleuth.errors import SleuthError
from sleuth.state import queue, schema
from sleuth.state.protocol import Fenced, Transactions, fence
from sleuth.state.runs import event_body

Kind = Literal["turn", "index", "evaluation"]
Ending = Literal["done", "failed", "cancelled"]

EVENTS_AN_ATTEMPT = 1_000_000
"""Each attempt numbers its events in a range of its own, so that numbers only ever rise."""

_COLUMN = schema.jobs.c
_ACTIVE = _COLUMN.ended_at.is_(None)
_OTHER = schema.jobs.alias().c

# What every turn runs is built once, as building a statement costs more than running it.
_OWNER = sa.bindparam("owner", type_=schema.AnyText)
_OWN_ACTIVE = _ACTIVE & (_COLUMN.tenant == _OWNER)
_COUNT_ACTIVE = sa.select(sa.func.count()).where(_OWN_ACTIVE)
_ATTENDANCE = sa.select(_COLUMN.number, queue.is_attended(_COLUMN.queue_id)).where(_OWN_ACTIVE)
_SERVED = sa.select(sa.func.max(_COLUMN.rank)).where(_ACTIVE, _COLUMN.status == "running")
_FRONT = sa.select(sa.func.min(_COLUMN.rank)).where(_ACTIVE)
_NEXT_RANK = sa.func.greatest(
    sa.func.coalesce(_SERVED.scalar_subquery(), _FRONT.scalar_subquery(), 0),
    sa.select(sa.func.max(_COLUMN.rank) + 1).where(_OWN_ACTIVE).scalar_subquery(),
)
"""Start-time fair queuing: behind the tenant's own jobs, but level with those now served.

So tenants take turns, however long the backlog of one of them is.
"""
_ADD = (
    schema.jobs.insert()
    .values(tenant=_OWNER, status="queued", attempt=0, deaths=0, rank=_NEXT_RANK)
    .returning(_COLUMN.number, _COLUMN.rank)
)
_UPDATE = schema.jobs.update().returning(schema.jobs)
"""It and those made from it also set each column that is named in their values."""
_IS_JOB = _COLUMN.number == sa.bindparam("job")
_IS_OPEN = _IS_JOB & _ACTIVE & (_COLUMN.claim < sa.bindparam("new_claim"))
_IS_HELD = _IS_JOB & (_COLUMN.attempt == sa.bindparam("holder")) & (_COLUMN.status == "running")
_WAITS = sa.exists().where(_OTHER.number == _COLUMN.waits_for, _OTHER.ended_at.is_(None))
_BEGIN = _UPDATE.where(_IS_OPEN, ~_WAITS).values(
    status="running",
    claim=sa.bindparam("new_claim"),
    attempt=_COLUMN.attempt + 1,
    deaths=_COLUMN.deaths + sa.case((_COLUMN.status == "running", 1), else_=0),  # not handed back
)
_STILL_OPEN = sa.select(_COLUMN.number).where(_IS_OPEN)
_UPDATE_JOB, _UPDATE_HELD = _UPDATE.where(_IS_JOB), _UPDATE.where(_IS_HELD)
_FENCE = fence(sa.select(_COLUMN.number).where(_IS_HELD))
# A row that another transaction has locked is passed over, so that one run cannot stall the rest.
_APPEND_EVENTS = sa.text("""
    WITH held AS (
        SELECT runs.tenant, runs.id, runs.last_event, given.*
        FROM json_to_recordset(:given) AS given(number bigint, attempt int, bodies text[])
        JOIN jobs USING (number, attempt)
        JOIN runs ON (runs.tenant, runs.id) = (jobs.tenant, jobs.id)
        WHERE jobs.status = 'running' AND runs.status = 'running'
        FOR SHARE OF jobs SKIP LOCKED FOR NO KEY UPDATE OF runs SKIP LOCKED
    ), counted AS (
        UPDATE runs SET last_event = held.last_event + cardinality(bodies), alive_at = :now
        FROM held WHERE (runs.tenant, runs.id) = (held.tenant, held.id)
    ), saved AS (
        INSERT INTO run_events (tenant, run_id, number, body)
        SELECT tenant, id, last_event + place, body
        FROM held, unnest(bodies) WITH ORDINALITY AS event(body, place)
    )
    SELECT number, attempt FROM held
""").bindparams(sa.bindparam("now", type_=schema.Moment))


@dataclass(frozen=True, slots=True)
class Job:
    number: int
    tenant: str
    id: str
    kind: Kind
    lane: str
    """A tenant's jobs of one lane run one at a time, in order."""
    waits_for: int | None
    """The number of a job in another lane that must end first."""
    payload: dict[str, Any]
    status: Literal["queued", "running"] | Ending
    attempt: int
    """How often it has been begun."""
    deaths: int
    """How many of its workers fell silent."""
    created_at: datetime
    ended_at: datetime | None
    last_event: int | None
    final: dict[str, Any] | None
    queue_id: int | None
    """Its id in Procrastinate's queue, until it has ended."""
    claim: int
    """How often the queue had handed it out when its latest attempt began."""
    rank: int


class NotYet(SleuthError):
    """The job cannot run now, and the queue is to hand it out again."""


class Jobs:
    """One tenant's. Safe to share between threads."""

    def __init__(self, database: Transactions, tenant: str) -> None:
        self._database = database
        self._tenant = tenant
        self._own = _COLUMN.tenant == tenant

    def add(
        self,
        job_id: str,
        kind: Kind,
        lane: str,
        payload: dict[str, Any],
        waits_for: int | None = None,
    ) -> Job:
        row = {
            "owner": self._tenant,
            "id": job_id,
            "kind": kind,
            "lane": lane,
            "waits_for": waits_for,
            "payload": json.dumps(payload),
            "created_at": datetime.now(UTC),
        }
        # Alone, so that a tenant's ranks rise, and no job overtakes an earlier one of its lane.
        with self._database.writing(f"jobs {self._tenant}") as connection:
            number, rank = connection.execute(_ADD, row).one()
            queue_id = queue.defer(connection, number, self._tenant, lane, rank)
            job = _changed(connection, _UPDATE_JOB, {"job": number, "queue_id": queue_id})
        assert job
        return job

    def find(self, job_id: str) -> Job | None:
        return next(iter(self._read(self._is(job_id))), None)

    def active(self, kind: Kind, lane: str | None = None) -> builtins.list[Job]:
        """Oldest first."""
        in_lane = sa.true() if lane is None else _COLUMN.lane == lane
        return self._read(_ACTIVE & (_COLUMN.kind == kind) & in_lane)[::-1]

    def attendance(self) -> dict[int, bool]:
        """By the number of each job that has not ended, whether a living worker holds it."""
        with self._database.reading() as connection:
            return dict(connection.execute(_ATTENDANCE, {"owner": self._tenant}).all())

    def count_active(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(_COUNT_ACTIVE, {"owner": self._tenant}) or 0

    def latest(self, lane: str) -> Job | None:
        return next(iter(self._read(_COLUMN.lane == lane, 1)), None)

    def batches(self, limit: int) -> builtins.list[Job]:
        """All but turns, newest first."""
        return self._read(_COLUMN.kind != "turn", limit)

    def delete(self, job_id: str) -> bool:
        """Only one that has ended."""
        delete = schema.jobs.delete().where(self._own, self._is(job_id), ~_ACTIVE)
        with self._database.writing() as connection:
            return bool(connection.execute(delete).rowcount)

    def cancel(self, job_id: str, final: dict[str, Any]) -> Job | None:
        """Ends it, and stops its worker. None if it has ended, or its answer is saved already."""
        own = self._own & self._is(job_id) & _ACTIVE
        run = sa.select(schema.runs.c.result.is_not(None)).filter_by(tenant=self._tenant)
        with self._database.writing() as connection:
            # The lock waits for a worker that is saving.
            row = connection.execute(sa.select(schema.jobs).where(own).with_for_update()).first()
            if row is None or connection.scalar(run.where(schema.runs.c.id == job_id)):
                return None
            queue.abort(connection, row.queue_id)
            values = {"job": row.number, "last_event": row.attempt * EVENTS_AN_ATTEMPT + 2}
            return _end(connection, _UPDATE_JOB, values, "cancelled", final)

    def keep_files(self, job_id: str, files: dict[str, bytes]) -> None:
        table = schema.job_files
        with self._database.writing() as connection:
            for name, content in files.items():
                key = {"tenant": self._tenant, "job_id": job_id, "name": name}
                connection.execute(table.delete().filter_by(**key))
                connection.execute(table.insert(), {**key, "content": content})

    def file(self, job_id: str, name: str) -> bytes | None:
        key = {"tenant": self._tenant, "job_id": job_id, "name": name}
        with self._database.reading() as connection:
            content = connection.scalar(sa.select(schema.job_files.c.content).filter_by(**key))
        return None if content is None else bytes(content)

    def _is(self, job_id: str) -> sa.ColumnElement[bool]:
        return _COLUMN.id == job_id if job_id.isprintable() else sa.false()

    def _read(
        self, condition: sa.ColumnElement[bool], limit: int | None = None
    ) -> builtins.list[Job]:
        query = sa.select(schema.jobs).where(self._own, condition).order_by(_COLUMN.number.desc())
        with self._database.reading() as connection:
            return [_job_of(row) for row in connection.execute(query.limit(limit))]


class Attempts:
    """The workers' side, over all tenants. Only a job's latest attempt can change it."""

    def __init__(self, database: Transactions) -> None:
        self._database = database

    def begin(self, number: int, claim: int) -> Job | None:
        """None if the job has ended or is gone, or the queue has handed it out again since."""
        given = {"job": number, "new_claim": claim}
        with self._database.writing() as connection:
            job = _changed(connection, _BEGIN, given)
            if job is None and connection.scalar(_STILL_OPEN, given):
                raise NotYet
        return job

    def end(self, job: Job, status: Ending, final: dict[str, Any], last_event: int) -> Job | None:
        """None if the job was cancelled, or has passed to another worker."""
        values = _held(job) | {"last_event": last_event}
        with self._database.writing() as connection:
            return _end(connection, _UPDATE_HELD, values, status, final)

    def hand_back(self, job: Job) -> bool:
        with self._database.writing() as connection:
            return _changed(connection, _UPDATE_HELD, _held(job) | {"status": "queued"}) is not None

    def fenced(self, job: Job) -> Fenced:
        """The database as one attempt sees it."""
        return Fenced(self._database, _FENCE, **_held(job))

    def append_events(
        self, batch: Sequence[tuple[Job, Sequence[dict[str, Any]]]]
    ) -> set[tuple[int, int]]:
        """`Runs.append` for many turns in one statement, each behind its fence.

        Gives the number and the attempt of each job whose run took its events.
        """
        given = [
            {"number": job.number, "attempt": job.attempt, "bodies": [*map(event_body, events)]}
            for job, events in batch
        ]
        values = {"given": json.dumps(given), "now": datetime.now(UTC)}
        with self._database.writing() as connection:
            return {(row.number, row.attempt) for row in connection.execute(_APPEND_EVENTS, values)}

    def purge(self, before: datetime) -> None:
        """Turns live on as runs. Evaluations stay, and so does the last indexing of each lane."""
        same_lane = (_OTHER.tenant == _COLUMN.tenant) & (_OTHER.lane == _COLUMN.lane)
        replaced = sa.exists().where(same_lane, _OTHER.number > _COLUMN.number)
        spent = (_COLUMN.kind == "turn") | ((_COLUMN.kind == "index") & replaced)
        with self._database.writing() as connection:
            connection.execute(schema.jobs.delete().where(_COLUMN.ended_at < before, spent))


def _held(job: Job) -> dict[str, Any]:
    """The values for `_IS_HELD`."""
    return {"job": job.number, "holder": job.attempt}


def _job_of(row: sa.Row[Any]) -> Job:
    values = row._asdict()
    parsed = {name: json.loads(values[name] or "null") for name in ("payload", "final")}
    return Job(**(values | parsed))


def _changed(connection: sa.Connection, update: sa.Update, values: dict[str, Any]) -> Job | None:
    row = connection.execute(update, values).first()
    return None if row is None else _job_of(row)


def _end(
    connection: sa.Connection,
    update: sa.Update,
    values: dict[str, Any],
    status: Ending,
    final: dict[str, Any],
) -> Job | None:
    """Also ends its run, which an attempt that was cut short has left running."""
    now = datetime.now(UTC)
    ending = {"status": status, "final": json.dumps(final), "ended_at": now, "queue_id": None}
    job = _changed(connection, update, values | ending)
    if job and status != "done":
        run = schema.runs.update().filter_by(tenant=job.tenant, id=job.id, status="running")
        connection.execute(run.values(status=status, finished_at=now))
    return job
