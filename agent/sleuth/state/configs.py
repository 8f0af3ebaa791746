"""The settings of a tenant's conversations, where settings.json cannot hold them."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from sleuth.state import schema
from sleuth.state.protocol import Transactions

Values = dict[str, Any]

_BODY = sa.select(schema.configs.c.body).filter_by(tenant=sa.bindparam("tenant"))


class Configs:
    def __init__(self, database: Transactions, tenant: str) -> None:
        self._database = database
        self._tenant = tenant

    def read(self) -> Values | None:
        """None until they are first changed."""
        with self._database.reading() as connection:
            return self._read(connection)

    def change(self, change: Callable[[Values | None], Values]) -> None:
        with self._database.writing(f"config {self._tenant}") as connection:
            body = json.dumps(change(self._read(connection)))
            connection.execute(schema.configs.delete().filter_by(tenant=self._tenant))
            connection.execute(schema.configs.insert(), {"tenant": self._tenant, "body": body})

    def _read(self, connection: sa.Connection) -> Values | None:
        body = connection.scalar(_BODY, {"tenant": self._tenant})
        try:
            return None if body is None else dict(json.loads(body))
        except (ValueError, TypeError):
            raise self._database.damaged("the settings are unreadable") from None
