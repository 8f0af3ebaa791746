"""Counts a tenant's requests and tokens in the database, so that all processes count together."""

import math
from datetime import UTC, datetime, time, timedelta

import sqlalchemy as sa

from sleuth.errors import SleuthError
from sleuth.state import schema
from sleuth.state.protocol import Transactions
from sleuth.state.tenants import Tenant

_COLUMN = schema.usage.c
_MINUTE = timedelta(minutes=1)
_TODAY = sa.bindparam("today", type_=sa.Text)
_COUNT_TOKENS = (
    schema.usage.update()
    .filter_by(tenant=sa.bindparam("id"))
    .values(
        tokens=sa.case((_COLUMN.day >= _TODAY, _COLUMN.tokens), else_=0) + sa.bindparam("more"),
        day=sa.case((_COLUMN.day >= _TODAY, _COLUMN.day), else_=_TODAY),
    )
)


class OverLimit(SleuthError):
    def __init__(self, message: str, wait: timedelta) -> None:
        super().__init__(message)
        self.retry_seconds = max(1, math.ceil(wait.total_seconds()))


class Quota:
    def __init__(self, database: Transactions, tenant: Tenant) -> None:
        self._database = database
        self._terms = tenant.terms
        self._id = tenant.id
        self._own = _COLUMN.tenant == tenant.id

    def count_request(self) -> None:
        """A minute begins with its first request. One that is refused does not count."""
        limit, now = self._terms.requests_per_minute, _now()
        if limit is None:
            return
        fresh = (_COLUMN.minute_began <= now - _MINUTE) | (_COLUMN.requests == 0)
        update = schema.usage.update().where(self._own, fresh | (_COLUMN.requests < limit))
        update = update.values(
            requests=sa.case((fresh, 1), else_=_COLUMN.requests + 1),
            minute_began=sa.case(
                (fresh, sa.literal(now, schema.Moment)), else_=_COLUMN.minute_began
            ),
        )
        with self._database.writing() as connection:
            if connection.execute(update).rowcount:
                return
            began = connection.scalar(sa.select(_COLUMN.minute_began).where(self._own)) or now
        raise OverLimit(
            f"The limit of {limit:,} requests a minute is reached. Try again within a minute.",
            began + _MINUTE - now,
        )

    def count_tokens(self, tokens: int) -> None:
        values = {"id": self._id, "today": _now().date().isoformat(), "more": tokens}
        with self._database.writing() as connection:
            connection.execute(_COUNT_TOKENS, values)

    def tokens_today(self) -> int:
        today = _COLUMN.day >= _now().date().isoformat()
        with self._database.reading() as connection:
            return connection.scalar(sa.select(_COLUMN.tokens).where(self._own, today)) or 0

    def check_tokens(self) -> None:
        limit, now = self._terms.tokens_per_day, _now()
        if limit is not None and self.tokens_today() >= limit:
            raise OverLimit(
                f"The limit of {limit:,} tokens a day is reached. Try again after midnight UTC, "
                "or ask for a higher limit.",
                datetime.combine(now.date() + timedelta(days=1), time(), UTC) - now,
            )


def _now() -> datetime:
    return datetime.now(UTC)
