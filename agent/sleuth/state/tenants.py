"""The tenants, and the keys that tell whose a request is."""

import builtins
import hashlib
import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from sleuth.errors import SleuthError, UsageError
from sleuth.settings import Settings, TenantName, Tone
from sleuth.sources import Registered
from sleuth.state import queue, schema
from sleuth.state.protocol import Fenced, Transactions, fence

OWN_SETTINGS = (
    "model",
    "judge_model",
    "max_rounds",
    "max_tokens",
    "use_examples",
    "allowed_models",
)
"""Those in which a tenant may differ from the server."""

_ID = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")
_COLUMN, _KEY = schema.tenants.c, schema.keys.c
_ALL = sa.select(schema.tenants)
_ANY = sa.select(_COLUMN.uid).limit(1)
_BY_ID = _ALL.filter_by(tenant=sa.bindparam("id"))
_BY_KEY = _ALL.join(schema.keys).where(
    _KEY.digest == sa.bindparam("digest"),
    _KEY.expires_at.is_(None) | (_KEY.expires_at > sa.bindparam("now")),
)
_EXISTS = fence(
    sa.select(_COLUMN.uid).filter_by(tenant=sa.bindparam("id"), uid=sa.bindparam("uid"))
)


class UnknownTenant(SleuthError):
    def __init__(self, tenant_id: str) -> None:
        super().__init__(f"There is no tenant {tenant_id[:64]!r}. `sleuth tenant list` lists them.")


class Terms(BaseModel):
    """All that the operator decides about a tenant."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    name: TenantName = None
    tone: Tone = None
    repositories: tuple[Registered, ...] = ()
    settings: dict[str, JsonValue] = {}
    requests_per_minute: int | None = Field(default=None, ge=1, le=1_000_000)
    tokens_per_day: int | None = Field(default=None, ge=1, le=10**15)


@dataclass(frozen=True, slots=True)
class Tenant:
    id: str
    uid: str
    """Tells it from an earlier tenant that had the same id."""
    revision: int
    created_at: datetime
    terms: Terms

    def settings(self, server: Settings) -> Settings:
        own = {"tenant": self.id, "tenant_name": self.terms.name, "tone": self.terms.tone}
        given = {name: getattr(server, name) for name in server.model_fields_set | {"home"}}
        return Settings.model_validate(given | self.terms.settings | own)


class Tenants:
    """Safe to share between threads."""

    def __init__(self, database: Transactions) -> None:
        self._database = database

    def add(self, tenant_id: str, terms: Terms) -> tuple[Tenant, str]:
        """Also gives its key, which cannot be had again."""
        now = datetime.now(UTC)
        tenant = Tenant(checked_id(tenant_id), secrets.token_hex(8), 1, now, terms)
        row = {"uid": tenant.uid, "revision": 1, "created_at": now, "terms": _json(terms)}
        unused = {"minute_began": now, "requests": 0, "day": "", "tokens": 0}
        with self._database.writing(f"tenant {tenant_id}") as connection:
            if self._select(connection, _BY_ID, id=tenant_id):
                raise UsageError(
                    f"The tenant {tenant_id!r} exists already. Use `sleuth tenant update`."
                )
            connection.execute(schema.tenants.insert(), {"tenant": tenant_id, **row})
            connection.execute(schema.usage.insert(), {"tenant": tenant_id, **unused})
            return tenant, _issue(connection, tenant_id)

    def list(self) -> builtins.list[Tenant]:
        with self._database.reading() as connection:
            return sorted(self._select(connection, _ALL), key=lambda tenant: tenant.id)

    def find(self, tenant_id: str) -> Tenant | None:
        with self._database.reading() as connection:
            return next(iter(self._select(connection, _BY_ID, id=tenant_id)), None)

    def get(self, tenant_id: str) -> Tenant:
        with self._database.reading() as connection:
            return self._one(connection, tenant_id)

    def identify(self, key: str) -> tuple[Tenant | None, bool]:
        """Whose key it is, and whether there is any tenant at all."""
        given = {"digest": _digest(key), "now": datetime.now(UTC)}
        with self._database.reading() as connection:
            if key and (found := self._select(connection, _BY_KEY, **given)):
                return found[0], True
            return None, connection.scalar(_ANY) is not None

    def update(self, tenant_id: str, change: Callable[[Terms], Terms]) -> Tenant:
        with self._database.writing(f"tenant {tenant_id}") as connection:
            terms = _json(change(self._one(connection, tenant_id).terms))
            update = schema.tenants.update().where(_COLUMN.tenant == tenant_id)
            connection.execute(update.values(terms=terms, revision=_COLUMN.revision + 1))
            return self._one(connection, tenant_id)

    def rotate(self, tenant_id: str, overlap: timedelta = timedelta()) -> str:
        """A new key. No earlier one works for longer than `overlap`."""
        end = datetime.now(UTC) + overlap
        own = _KEY.tenant == tenant_id
        with self._database.writing(f"tenant {tenant_id}") as connection:
            self._one(connection, tenant_id)
            later = _KEY.expires_at.is_(None) | (_KEY.expires_at > end)
            connection.execute(schema.keys.update().where(own, later).values(expires_at=end))
            # Deleted, so that a server whose clock is behind does not go on taking them.
            over = _KEY.expires_at <= datetime.now(UTC)
            connection.execute(schema.keys.delete().where(own, over))
            return _issue(connection, tenant_id)

    def remove(self, tenant_id: str) -> None:
        """With every row of its own, in every table. If it is cut short, it can be repeated."""
        # First and quickly, all that lets anybody write: workers wait for the locks on jobs.
        emptied = {"uid": secrets.token_hex(8), "terms": _json(Terms())}
        with self._database.writing(f"tenant {tenant_id}") as connection:
            self._one(connection, tenant_id)
            connection.execute(schema.tenants.update().filter_by(tenant=tenant_id).values(emptied))
            connection.execute(schema.keys.delete().filter_by(tenant=tenant_id))
            if connection.dialect.delete_returning:  # old SQLite, which lacks it, has no queue
                jobs = schema.jobs.delete().filter_by(tenant=tenant_id)
                for queue_id in connection.scalars(jobs.returning(schema.jobs.c.queue_id)).all():
                    queue.abort(connection, queue_id)
        with self._database.writing(f"tenant {tenant_id}") as connection:
            for table in reversed(schema.metadata.sorted_tables):
                connection.execute(table.delete().filter_by(tenant=tenant_id))

    def _one(self, connection: sa.Connection, tenant_id: str) -> Tenant:
        if found := self._select(connection, _BY_ID, id=tenant_id):
            return found[0]
        raise UnknownTenant(tenant_id)

    def _select(
        self, connection: sa.Connection, query: sa.Executable, **values: object
    ) -> builtins.list[Tenant]:
        try:
            return [
                Tenant(r.tenant, r.uid, r.revision, r.created_at, Terms(**json.loads(r.terms)))
                for r in connection.execute(query, values)
            ]
        except ValueError:
            raise self._database.damaged("a tenant is unreadable") from None


def while_it_exists(database: Transactions, tenant: Tenant) -> Fenced:
    """So that nothing written after its removal passes to a later tenant with the same id."""
    return Fenced(database, _EXISTS, id=tenant.id, uid=tenant.uid)


def checked_id(tenant_id: str) -> str:
    if not _ID.fullmatch(tenant_id):
        raise UsageError(
            "A tenant's id is 1 to 64 small letters, digits, dots, dashes or underscores, and "
            "starts with a letter or a digit. Its --name is free."
        )
    return tenant_id


def _json(terms: Terms) -> str:
    """Escaped, as a path need not be UTF-8."""
    return json.dumps(terms.model_dump())


def _issue(connection: sa.Connection, tenant_id: str) -> str:
    key = f"sleuth_{secrets.token_hex(24)}"
    connection.execute(schema.keys.insert(), {"digest": _digest(key), "tenant": tenant_id})
    return key


def _digest(key: str) -> str:
    """A key is 192 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
