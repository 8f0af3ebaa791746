"""SQLite 3.34, which RHEL 9 ships, has no RETURNING."""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from sleuth.cli.checks import run_checks
from sleuth.state.runs import Runs, UnknownRun
from sleuth.state.sqlite import SqliteDatabase
from sleuth.state.tenants import Tenants
from tests.state.test_tenants import populate, rows


def test_the_state_does_without_returning(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 34, 1))
    statements = []
    with closing(SqliteDatabase(tmp_path)) as database:
        sa.event.listen(
            database._engine, "before_cursor_execute", lambda *a: statements.append(a[2])
        )
        populate(database, "acme")
        assert Runs(database, "acme").append("r1", {}, {}) == 3
        with pytest.raises(UnknownRun):
            Runs(database, "acme").mark("absent", "good")
        Tenants(database).remove("acme")
        assert not any(rows(database).values())
    assert statements and "RETURNING" not in "".join(statements)


def test_the_doctor_names_one_that_is_older_still(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with closing(run_checks()) as checks:
        check = next(checks)
    assert check.status == "failed" and "is older than 3.34" in check.detail
