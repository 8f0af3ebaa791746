"""What only PostgreSQL has: its refusals, and copying into it."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from sleuth.state.conversations import Carried, Conversations
from sleuth.state.copying import copy_state
from sleuth.state.postgres import PostgresDatabase
from sleuth.state.protocol import StateError
from sleuth.state.runs import Runs
from sleuth.state.sqlite import SqliteDatabase
from sleuth.state.tenants import Tenants, Terms
from tests.state.test_tenants import populate, rows


@pytest.fixture
def source(tmp_path):
    with closing(SqliteDatabase(tmp_path)) as opened:
        yield opened


@pytest.fixture
def target(postgres_url):
    with closing(PostgresDatabase(postgres_url)) as opened:
        yield opened


def test_several_may_open_a_new_database_at_once(postgres_url):
    with ThreadPoolExecutor(4) as pool:
        for opened in list(pool.map(PostgresDatabase, [postgres_url] * 4)):
            with closing(opened):
                assert Tenants(opened).list() == []


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE recipes (name text)", "another program's tables, such as 'recipes'"),
        (
            "CREATE TABLE run_events (); CREATE TABLE alembic_version AS SELECT '99' version_num",
            "from a newer Sleuth",
        ),
    ],
)
def test_a_database_that_is_not_ours_is_left_alone(postgres_url, script, message):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(script)
        with pytest.raises(StateError, match=message):
            PostgresDatabase(postgres_url)
        assert connection.execute("SELECT to_regclass('runs')").fetchone() == (None,)


def test_a_wrong_url_is_explained_without_its_password(postgres_url, closed_url):
    parts = urlsplit(postgres_url)
    for url, message in {
        postgres_url.replace(parts.password, "mistaken"): "refused: password authentication failed",
        postgres_url.replace("/postgres?", "/absent?"): 'database "absent" does not exist',
        f"{postgres_url}&colour=blue": "not a URL that PostgreSQL reads",
        postgres_url.replace(f":{parts.port}", f":{urlsplit(closed_url).port}"): "Cannot reach",
    }.items():
        with pytest.raises(StateError, match=message) as caught:
            PostgresDatabase(url)
        assert parts.password not in str(caught.value) and "mistaken" not in str(caught.value)


def test_the_command_copies_every_row(source, target, tmp_path, postgres_url, run_sleuth):
    key = populate(source, "acme")
    before = rows(source)
    places = {"SLEUTH_HOME": str(tmp_path), "SLEUTH_STATE_URL": postgres_url}
    report = json.loads(run_sleuth("state", "copy", "--json", **places).stdout)["tables"]
    assert rows(target) == before | {"jobs": [], "job_files": []}
    assert [(t["copied"], t["skipped"]) for t in report if t["table"] == "messages"] == [(2, 0)]
    assert rows(source) == before and Tenants(target).identify(key)[0].id == "acme"


def test_copying_again_adds_what_is_new_and_revives_no_key(source, target):
    old_key = populate(source, "acme")
    copy_state(source, target)
    Tenants(target).rotate("acme")
    old, new = (Conversations(database, "acme", "/shop") for database in (source, target))
    first = old.current("vim")
    old.append(first.id, [{"n": 3}], Carried(), "")
    later = old.new("vim")
    report = {table.table: table for table in copy_state(source, target)}
    assert (report["conversations"].copied, report["messages"].skipped) == (1, 3)
    assert new.read(first.id)[:2] == (2, [{"n": 1}, {"n": 2}])
    assert (new.get(first.id).is_current, new.get(later.id).is_current) == (True, False)
    assert Tenants(target).identify(old_key)[0] is None


def test_a_strangers_tenant_of_the_same_id_gets_nothing(source, target):
    populate(source, "acme")
    Tenants(target).add("acme", Terms())
    before = rows(target)
    with pytest.raises(StateError, match="its own tenant 'acme'"):
        copy_state(source, target)
    assert rows(target) == before


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("format_*.sql")), ids=lambda path: path.stem
)
def test_every_format_can_be_copied(path, target, tmp_path):
    with closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        connection.executescript(path.read_text("utf-8"))
    with closing(SqliteDatabase(tmp_path)) as source:
        copy_state(source, target)
        assert rows(target) == rows(source) | {"jobs": [], "job_files": []}
        assert any(rows(target).values())


def test_copying_again_revives_nothing_that_was_deleted(source, target):
    key = populate(source, "acme")
    populate(source, "globex")
    copy_state(source, target)
    Tenants(target).remove("acme")
    Runs(target, "globex").delete("r1")
    before = rows(target)
    Runs(source, "acme").start("r2", "/shop", "asked after the first copy", None)
    assert {table.copied for table in copy_state(source, target)} == {0}
    assert rows(target) == before and Tenants(target).identify(key)[0] is None
