"""Copies one state database into another."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from sleuth.state import schema
from sleuth.state.protocol import StateError, Transactions

_ROWS_AT_ONCE = 200
_Key = tuple[Any, ...]
_LEDGER = sa.Table("copied_rows", sa.MetaData(), sa.Column("digest", sa.Text, primary_key=True))
"""In the target, what earlier copies brought. It is no tenant's, and so outlasts any deletion."""


@dataclass(frozen=True, slots=True)
class Copied:
    table: str
    copied: int
    skipped: int
    """The target has a row with that key, or with that of the row's owner, or has deleted it."""


def copy_state(source: Transactions, target: Transactions) -> list[Copied]:
    """All or nothing. No row that either has is changed. Jobs are only ever in the target."""
    tables = [t for t in schema.metadata.sorted_tables if t not in (schema.jobs, schema.job_files)]
    with source.reading() as old, target.writing("copy") as new:
        _check_tenants(old, new)
        present = {table: _keys(new, table) for table in tables if not table.foreign_keys}
        _LEDGER.create(new, checkfirst=True)
        try:
            settled = _settled(old, new, present)
            return [_copy(old, new, table, settled) for table in tables]
        except ValueError:
            raise source.damaged("a row is unreadable") from None


def _check_tenants(old: sa.Connection, new: sa.Connection) -> None:
    """A tenant's rows must not become those of a stranger with the same id."""
    query = sa.select(schema.tenants.c.tenant, schema.tenants.c.uid)
    theirs = {row.tenant: row.uid for row in new.execute(query)}
    for row in old.execute(query).all():
        if theirs.get(row.tenant, row.uid) != row.uid:
            raise StateError(
                f"Each database has its own tenant {row.tenant!r}, so nothing was copied. "
                "Remove one of the two."
            )


def _settled(
    old: sa.Connection, new: sa.Connection, present: dict[sa.Table, set[_Key]]
) -> dict[sa.Table, set[_Key]]:
    """Add to the keys that the target has those that it has deleted, and note what is new."""
    known = set(new.scalars(sa.select(_LEDGER)))
    digests = {table: _digests(old, table) for table in present}
    before = {key for key, digest in digests[schema.tenants].items() if digest in known}
    removed = before - present[schema.tenants]
    settled = {
        table: keys | {k for k, d in digests[table].items() if d in known or k[:1] in removed}
        for table, keys in present.items()
    }
    if fresh := {digest for each in digests.values() for digest in each.values()} - known:
        new.execute(_LEDGER.insert(), [{"digest": digest} for digest in fresh])
    return settled


def _digests(connection: sa.Connection, table: sa.Table) -> Mapping[_Key, str]:
    """A tenant's `uid` tells it from a later one with the same id."""
    key, uid = list(table.primary_key), [table.c.uid] if "uid" in table.c else []
    return {
        tuple(row[: len(key)]): hashlib.sha256(json.dumps([table.name, *row]).encode()).hexdigest()
        for row in connection.execute(sa.select(*key, *uid))
    }


def _keys(connection: sa.Connection, table: sa.Table) -> set[_Key]:
    return {tuple(row) for row in connection.execute(sa.select(*table.primary_key))}


def _copy(
    old: sa.Connection, new: sa.Connection, table: sa.Table, present: dict[sa.Table, set[_Key]]
) -> Copied:
    """A row goes with its owner, so that a conversation's count and its messages agree."""
    link = next(iter(table.foreign_key_constraints), None)
    names = link.column_keys if link else table.primary_key.columns.keys()
    taken = present[link.referred_table if link else table]
    current = _clients(new) if table is schema.conversations else set()
    copied = skipped = 0
    for batch in old.execute(sa.select(table)).mappings().partitions(_ROWS_AT_ONCE):
        rows = [dict(row) for row in batch if tuple(row[name] for name in names) not in taken]
        for row in rows if current else ():
            row["is_current"] &= (row["tenant"], row["repository"], row["client"]) not in current
        if rows:
            new.execute(table.insert(), rows)
        copied, skipped = copied + len(rows), skipped + len(batch) - len(rows)
    return Copied(table.name, copied, skipped)


def _clients(connection: sa.Connection) -> set[_Key]:
    """Those that have a current conversation, and keep it."""
    column = schema.conversations.c
    query = sa.select(column.tenant, column.repository, column.client).where(column.is_current)
    return {tuple(row) for row in connection.execute(query)}
