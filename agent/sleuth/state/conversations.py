"""Saved conversations: their messages, and what one turn leaves for the next."""

import builtins
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from sleuth.errors import SleuthError
from sleuth.state import schema
from sleuth.state.protocol import Transactions

_ID = re.compile(r"[0-9a-f]{16}")
_MAX_INTEGER = 2**31 - 1
_COLUMN = schema.conversations.c


class UnknownConversation(SleuthError):
    def __init__(self, conversation_id: str) -> None:
        super().__init__(
            f"This repository has no conversation {conversation_id[:64]!r}. "
            "`sleuth chat --list` lists them."
        )


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    repository: str
    client: str
    is_current: bool
    """A message from its client that names no conversation continues this one."""
    title: str
    started_at: datetime
    updated_at: datetime
    total_messages: int


@dataclass(frozen=True, slots=True)
class Carried:
    """What a turn leaves for the next, besides its messages."""

    summary: str = ""
    summarised: int = 0
    """How many messages, from the first, the summary covers."""
    evidence: dict[str, Any] = field(default_factory=dict)


_LISTED = sa.select(*(_COLUMN[item.name] for item in fields(Conversation)))


class Conversations:
    """Those of one tenant about one repository. Safe to share between threads."""

    def __init__(self, database: Transactions, tenant: str, repository: str) -> None:
        self._database = database
        self._tenant = tenant
        self._repository = repository
        self._own = (_COLUMN.tenant == tenant) & (_COLUMN.repository == repository)

    def new(self, client: str) -> Conversation:
        """Give the client a current conversation with no messages."""
        with self._database.writing(f"client {self._tenant} {client}") as connection:
            return self._insert(connection, client)

    def current(self, client: str) -> Conversation | None:
        with self._database.reading() as connection:
            return self._current(connection, client)

    def current_or_new(self, client: str) -> Conversation:
        if found := self.current(client):  # without waiting for a turn to write
            return found
        with self._database.writing(f"client {self._tenant} {client}") as connection:
            return self._current(connection, client) or self._insert(connection, client)

    def get(self, conversation_id: str) -> Conversation:
        with self._database.reading() as connection:
            return Conversation(*self._row(connection, _LISTED, conversation_id))

    def list(
        self, client: str | None = None, limit: int = 20, *, titled: bool = False
    ) -> builtins.list[Conversation]:
        """Those that have messages, or with `titled` at least a title, the latest used first."""
        begun = _COLUMN.total_messages > 0
        query = _LISTED.where(self._own, begun | (_COLUMN.title != "") if titled else begun)
        if client is not None:
            query = query.where(_COLUMN.client == client)
        query = query.order_by(_COLUMN.updated_at.desc(), _COLUMN.id)
        with self._database.reading() as connection:
            rows = connection.execute(query.limit(max(0, min(limit, _MAX_INTEGER))))
            return [Conversation(*row) for row in rows]

    def set_title(self, conversation_id: str, title: str) -> None:
        update = schema.conversations.update().where(self._is(conversation_id))
        with self._database.writing() as connection:
            connection.execute(update.values(title=title))

    def read(
        self, conversation_id: str, last: int | None = None, *, unsummarised: bool = False
    ) -> tuple[int, builtins.list[dict[str, Any]], Carried]:
        """The number of messages, the `last` of them or all, and what the latest turn left.

        With `unsummarised`, the messages go back at least to where the summary ends.
        """
        state = sa.select(
            _COLUMN.total_messages, _COLUMN.summary, _COLUMN.summarised, _COLUMN.evidence
        )
        column = schema.messages.c
        with self._database.reading() as connection:
            total, summary, summarised, evidence = self._row(connection, state, conversation_id)
            after = 0 if last is None else total - last
            query = sa.select(column.body).where(
                column.tenant == self._tenant,
                column.conversation_id == conversation_id,
                column.number > (min(after, summarised) if unsummarised else after),
            )
            bodies = connection.scalars(query.order_by(column.number)).all()
        try:
            carried = Carried(summary, summarised, json.loads(evidence))
            return total, [json.loads(body) for body in bodies], carried
        except ValueError:
            raise self._database.damaged("a message is unreadable") from None

    def append(
        self, conversation_id: str, messages: Sequence[dict[str, Any]], carried: Carried, title: str
    ) -> None:
        """Save all of a turn or none of it. Only the first turn's `title` is kept."""
        counter = _COLUMN.total_messages
        values = {
            "total_messages": counter + len(messages),
            "title": sa.case(
                (counter == 0, sa.literal(title, schema.AnyText)), else_=_COLUMN.title
            ),
            "updated_at": datetime.now(UTC),
            "summary": carried.summary,
            "summarised": carried.summarised,
            "evidence": json.dumps(carried.evidence, separators=(",", ":")),
        }
        update = schema.conversations.update().where(self._is(conversation_id)).values(values)
        with self._database.writing() as connection:
            # The update locks the row, so that two writers never get one number.
            connection.execute(update)
            (total,) = self._row(connection, sa.select(counter), conversation_id)
            key = {"tenant": self._tenant, "conversation_id": conversation_id}
            rows = [
                {**key, "number": number, "body": json.dumps(message, separators=(",", ":"))}
                for number, message in enumerate(messages, total - len(messages) + 1)
            ]
            connection.execute(schema.messages.insert(), rows)

    def delete(self, conversation_id: str) -> None:
        delete = schema.conversations.delete().where(self._is(conversation_id))
        with self._database.writing() as connection:
            if not connection.execute(delete).rowcount:
                raise UnknownConversation(conversation_id)

    def _is(self, conversation_id: str) -> sa.ColumnElement[bool]:
        if not _ID.fullmatch(conversation_id):
            raise UnknownConversation(conversation_id)
        return self._own & (_COLUMN.id == conversation_id)

    def _is_current(self, client: str) -> sa.ColumnElement[bool]:
        return self._own & (_COLUMN.client == client) & _COLUMN.is_current

    def _row(self, connection: sa.Connection, query: Any, conversation_id: str) -> Any:
        row = connection.execute(query.where(self._is(conversation_id))).first()
        if row is None:
            raise UnknownConversation(conversation_id)
        return row

    def _current(self, connection: sa.Connection, client: str) -> Conversation | None:
        row = connection.execute(_LISTED.where(self._is_current(client))).first()
        return None if row is None else Conversation(*row)

    def _insert(self, connection: sa.Connection, client: str) -> Conversation:
        now = datetime.now(UTC)
        made = Conversation(secrets.token_hex(8), self._repository, client, True, "", now, now, 0)
        table = schema.conversations
        connection.execute(table.update().where(self._is_current(client)).values(is_current=False))
        values = {item.name: getattr(made, item.name) for item in fields(made)}
        empty = {"summary": "", "summarised": 0, "evidence": "{}"}
        connection.execute(table.insert(), {"tenant": self._tenant, **values, **empty})
        return made
