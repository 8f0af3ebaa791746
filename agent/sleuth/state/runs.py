"""Saved runs: each question, its numbered events and its result."""

import builtins
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from sleuth.errors import SleuthError, UsageError
from sleuth.state import schema
from sleuth.state.examples import Examples, examples_lock
from sleuth.state.protocol import Transactions

Outcome = Literal["done", "failed", "cancelled", "waiting", "answered"]
"""`waiting` is for the user's reply. Once `answered`, the research goes on in another run."""
Mark = Literal["good", "bad"]

ALIVE_SECONDS = 15
"""A running run that has given no sign of life for so long reads as failed: its process is gone."""

_ID = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_MAX_INTEGER = 2**31 - 1
_IDS_AT_ONCE = 500
_COLUMN, _REPLY = schema.runs.c, schema.runs.alias("reply").c
_LONG_AGO = sa.bindparam(
    "long_ago",
    type_=schema.Moment,
    callable_=lambda: datetime.now(UTC) - timedelta(seconds=ALIVE_SECONDS),
)
_BEING_ANSWERED = sa.exists().where(
    _REPLY.tenant == _COLUMN.tenant,
    _REPLY.reply_to == _COLUMN.id,
    _REPLY.status == "running",
    _REPLY.alive_at > _LONG_AGO,
)
# Worked out on reading, so that a process that dies leaves nothing to be undone.
_STATUS = sa.case(
    (
        _COLUMN.status == "running",
        sa.case((_COLUMN.alive_at > _LONG_AGO, "running"), else_="failed"),
    ),
    ((_COLUMN.status == "waiting") & _BEING_ANSWERED, "answered"),
    else_=_COLUMN.status,
).label("status")


class UnknownRun(SleuthError):
    def __init__(self, run_id: str) -> None:
        super().__init__(f"There is no saved run {run_id[:64]!r}. `sleuth runs` lists them.")


class NotWaitingError(UsageError):
    def __init__(self, run_id: str) -> None:
        super().__init__(f"The run {run_id} is not waiting for a reply. Ask a new question.")


class RunCancelled(SleuthError):
    """Another process has cancelled the run."""


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    repository: str
    question: str
    model: str | None
    status: Literal["running"] | Outcome
    started_at: datetime
    finished_at: datetime | None
    result: dict[str, Any] | None
    mark: Mark | None = None
    reply_to: str | None = None


_LISTED = sa.select(*(_STATUS if f.name == "status" else _COLUMN[f.name] for f in fields(Run)))


class Runs:
    """One tenant's runs. Safe to share between threads, and the file between processes."""

    def __init__(self, database: Transactions, tenant: str) -> None:
        self._database = database
        self._tenant = tenant
        self._own = schema.runs.c.tenant == tenant

    def start(
        self,
        run_id: str,
        repository: str,
        question: str,
        model: str | None,
        reply_to: str | None = None,
    ) -> None:
        """Of several replies to one run at once, only the first starts."""
        if not _ID.fullmatch(run_id):
            raise UsageError("A run's id is 1 to 64 letters, digits, dots, dashes or underscores.")
        now = datetime.now(UTC)
        insert = schema.runs.insert().values(
            tenant=self._tenant,
            id=run_id,
            repository=repository,
            question=question,
            model=model,
            status="running",
            started_at=now,
            alive_at=now,
            last_event=0,
            reply_to=reply_to,
        )
        with self._database.writing(reply_to and f"reply {self._tenant} {reply_to}") as connection:
            status = sa.select(_STATUS).select_from(schema.runs)
            if reply_to and connection.scalar(status.where(self._is(reply_to))) != "waiting":
                raise NotWaitingError(reply_to)
            try:
                connection.execute(insert)
            except sa.exc.IntegrityError:
                raise UsageError(f"The run {run_id!r} exists already. Use another id.") from None

    def append(self, run_id: str, *events: dict[str, Any]) -> int:
        """Save events and return the number of the last. Numbers count from 1, with no gaps.

        Even with no events, it is a sign that the run lives.
        """
        bodies = [event_body(event) for event in events]
        counter, key = _COLUMN.last_event, {"tenant": self._tenant, "run_id": run_id}
        update = schema.runs.update().where(self._is(run_id))
        update = update.values(last_event=counter + len(bodies), alive_at=datetime.now(UTC))
        with self._database.writing() as connection:
            # The update locks the run's row, so that two writers never get one number.
            row = self._updated(connection, run_id, update, counter, _COLUMN.status)
            if row.status == "cancelled":
                raise RunCancelled(f"The run {run_id} was cancelled.")
            numbered = enumerate(bodies, row.last_event - len(bodies) + 1)
            if rows := [{**key, "number": number, "body": body} for number, body in numbered]:
                connection.execute(schema.events.insert(), rows)
        return int(row.last_event)

    def finish(self, run_id: str, status: Outcome, result: dict[str, Any] | None) -> None:
        """A reply that has a result settles the run that it replies to."""
        body = None if result is None else json.dumps(result, separators=(",", ":"))
        ending = {"status": status, "result": body, "finished_at": datetime.now(UTC)}
        with self._database.writing() as connection:
            reply_to = self._update(connection, run_id, **ending)
            if reply_to and result is not None:
                asked = schema.runs.update().where(self._is(reply_to))
                connection.execute(asked.values(status="answered"))

    def cancel(self, run_id: str) -> None:
        """End a run that is not this process's own. If it lives, it stops at its next write."""
        update = schema.runs.update().where(self._is(run_id), _COLUMN.status == "running")
        with self._database.writing() as connection:
            connection.execute(update.values(status="cancelled", finished_at=datetime.now(UTC)))

    def mark(self, run_id: str, mark: Mark | None) -> None:
        """A bad mark removes the run's example for good."""
        column = schema.examples.c
        learned = (column.tenant == self._tenant) & (column.run_id == run_id)
        with self._database.writing(examples_lock(self._tenant)) as connection:
            self._update(connection, run_id, mark=mark)
            if mark == "bad":
                connection.execute(schema.examples.delete().where(learned))

    def standings(self, run_ids: Iterable[str]) -> dict[str, tuple[str, Mark | None]]:
        """The status and the mark of each that exists."""
        ids, column = sorted(set(run_ids)), schema.runs.c
        query = sa.select(column.id, _STATUS, column.mark).where(self._own)
        with self._database.reading() as connection:
            return {
                row.id: (row.status, row.mark)
                for at in range(0, len(ids), _IDS_AT_ONCE)
                for row in connection.execute(
                    query.where(column.id.in_(ids[at : at + _IDS_AT_ONCE]))
                )
            }

    def examples(self, repository: str) -> Examples:
        return Examples(self._database, self._tenant, repository)

    def list(self, repository: str | None = None, limit: int = 20) -> builtins.list[Run]:
        """Newest first."""
        query = _LISTED.where(self._own)
        if repository is not None:
            query = query.where(schema.runs.c.repository == repository)
        newest = query.order_by(schema.runs.c.started_at.desc(), schema.runs.c.id.desc())
        return self._read(newest.limit(_clamp(limit)))

    def unanswered(self, conversation_id: str, since: datetime) -> Run | None:
        """The conversation's latest turn since then that has no result. A reply is left out."""
        event = schema.events.c
        of_conversation = sa.exists().where(
            event.tenant == _COLUMN.tenant,
            event.run_id == _COLUMN.id,
            event.number == 1,  # `started`, in which no text can hold these unescaped quotes
            event.body.contains(f'"conversation_id":"{conversation_id}"', autoescape=True),
        )
        query = _LISTED.where(
            self._own,
            _COLUMN.started_at >= since,
            _COLUMN.result.is_(None),
            _COLUMN.reply_to.is_(None),
            of_conversation,
        )
        return next(iter(self._read(query.order_by(_COLUMN.started_at.desc()).limit(1))), None)

    def find(self, run_id: str) -> Run | None:
        """Only the whole id will do."""
        found = self._read(_LISTED.where(self._is(run_id))) if _ID.fullmatch(run_id) else []
        return next(iter(found), None)

    def get(self, id_or_unique_prefix: str) -> Run:
        prefix = _checked(id_or_unique_prefix.strip())
        if exact := self.find(prefix):
            return exact
        # Only a person gives a prefix. LIKE would ignore case in SQLite and not in PostgreSQL.
        starts = sa.func.substr(_COLUMN.id, 1, len(prefix)) == prefix
        found = self._read(_LISTED.where(self._own, starts).order_by(_COLUMN.id).limit(2))
        if not found:
            raise UnknownRun(prefix)
        if len(found) > 1:
            raise UsageError(
                f"Several runs start with {prefix!r}, such as {found[0].id} and {found[1].id}. "
                "Give more of the id."
            )
        return found[0]

    def events(self, run_id: str, after: int = 0) -> builtins.list[dict[str, Any]]:
        """The events numbered `after + 1`, `after + 2` and so on."""
        column = schema.events.c
        query = sa.select(column.body).where(
            column.tenant == self._tenant, column.run_id == run_id, column.number > _clamp(after)
        )
        with self._database.reading() as connection:
            if connection.scalar(sa.select(schema.runs.c.id).where(self._is(run_id))) is None:
                raise UnknownRun(run_id)
            bodies = connection.scalars(query.order_by(column.number)).all()
        try:
            return [json.loads(body) for body in bodies]
        except ValueError:
            raise self._database.damaged("an event is unreadable") from None

    def delete(self, run_id: str) -> None:
        job = schema.jobs.delete().filter_by(tenant=self._tenant, id=_checked(run_id))
        with self._database.writing(examples_lock(self._tenant)) as connection:
            connection.execute(job.where(schema.jobs.c.ended_at.is_not(None)))  # it has the answer
            if not connection.execute(schema.runs.delete().where(self._is(run_id))).rowcount:
                raise UnknownRun(run_id)

    def _is(self, run_id: str) -> sa.ColumnElement[bool]:
        return self._own & (schema.runs.c.id == _checked(run_id))

    def _update(self, connection: sa.Connection, run_id: str, **values: object) -> str | None:
        """Gives the run's `reply_to`."""
        update = schema.runs.update().where(self._is(run_id)).values(values)
        row = self._updated(connection, run_id, update, _COLUMN.reply_to)
        return row.reply_to and str(row.reply_to)

    def _updated(
        self, connection: sa.Connection, run_id: str, update: sa.Update, *columns: sa.Column[Any]
    ) -> sa.Row[Any]:
        if connection.dialect.update_returning:
            row = connection.execute(update.returning(*columns)).first()
        else:  # SQLite before 3.35, as on RHEL 9
            connection.execute(update)
            row = connection.execute(sa.select(*columns).where(self._is(run_id))).first()
        if row is None:
            raise UnknownRun(run_id)
        return row

    def _read(self, query: sa.Executable) -> builtins.list[Run]:
        with self._database.reading() as connection:
            try:
                return [_run(row) for row in connection.execute(query)]
            except ValueError:
                raise self._database.damaged("a run is unreadable") from None


def event_body(event: dict[str, Any]) -> str:
    return json.dumps(event, separators=(",", ":"))


def _checked(run_id: str) -> str:
    if not _ID.fullmatch(run_id):
        raise UnknownRun(run_id)
    return run_id


def _clamp(number: int) -> int:
    return max(0, min(number, _MAX_INTEGER))


def _run(row: sa.Row[Any]) -> Run:
    return Run(**(row._asdict() | {"result": json.loads(row.result or "null")}))
