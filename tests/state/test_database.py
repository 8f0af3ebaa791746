import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sleuth.state import database, schema, sqlite
from sleuth.state.configs import Configs
from sleuth.state.database import open_state
from sleuth.state.jobs import Jobs
from sleuth.state.protocol import StateError
from sleuth.state.runs import Run, Runs
from sleuth.state.sqlite import SqliteDatabase
from sleuth.state.tenants import Tenants
from tests.saved import runs_in
from tests.state.test_tenants import TERMS

FORMAT_1 = Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8")

SAVE = """
import sys
from pathlib import Path
from sleuth.state.runs import Runs
from sleuth.state.sqlite import SqliteDatabase
print(flush=True)
run_id = input()
runs = Runs(SqliteDatabase(Path(sys.argv[1])), "default")
runs.start(run_id, "/shop", "?", None)
print([runs.append(run_id, {}) for _ in range(20)][-1], "alembic" in sys.modules)
"""


def execute(home, script):
    with closing(sqlite3.connect(home / "state.db")) as connection:
        connection.executescript(script)


def test_the_migrations_give_the_declared_schema(settings):
    with closing(open_state(settings)) as opened, opened.reading() as connection:
        ours = {"include_name": lambda name, *_: not str(name).startswith("procrastinate_")}
        context = MigrationContext.configure(connection, opts=ours)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == str(database.FORMAT)
        for table in schema.metadata.sorted_tables:  # Alembic does not compare primary keys
            key = sa.inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_format_1_always_opens(tmp_path):
    execute(tmp_path, FORMAT_1)
    with runs_in(tmp_path) as runs:
        assert runs.list() == [
            Run(
                "7f3a",
                "/données/shop",
                "Who calls total?\0",
                "ollama:qwen:7b",
                "done",
                datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC),
                datetime(2026, 1, 2, 3, 4, 9, tzinfo=UTC),
                {"answer": "checkout"},
            )
        ]
        assert runs.events("7f3a") == [{"type": "step"}, {"type": "answer", "text": "価格"}]
        assert runs.append("7f3a", {}) == 3
        runs.mark("7f3a", "good")
        assert runs.get("7f3a").mark == "good"


def test_format_3_always_opens(tmp_path):
    execute(tmp_path, Path(__file__).with_name("format_3.sql").read_text(encoding="utf-8"))
    with runs_in(tmp_path) as runs:
        (one,) = runs.examples("/shop").list()
        assert (one.question, one.programs) == ("Who calls total?", ['print("価格")'])
        assert (one.score, one.good, runs.get(one.run_id).mark) == (0.9, True, "good")


@pytest.mark.parametrize("name", ["format_4.sql", "format_5.sql"])
def test_a_format_with_tenants_always_opens(tmp_path, name):
    execute(tmp_path, Path(__file__).with_name(name).read_text(encoding="utf-8"))
    with closing(SqliteDatabase(tmp_path)) as opened:
        tenant, _ = Tenants(opened).identify("sleuth_" + "0" * 48)
        assert (tenant.id, tenant.terms) == ("acme", TERMS)
        assert Configs(opened, "acme").read() == {"profile": "general"}
        assert Jobs(opened, "acme").file("j1", "results.csv") == b"\xef\xbb\xbfid\0"


def test_processes_open_a_new_database_at_once_and_one_migrates(tmp_path):
    command = [sys.executable, "-c", SAVE, str(tmp_path / "new home 100%")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen(command, **pipes) for _ in range(4)]
    for worker in workers:
        worker.stdout.readline()
    for number, worker in enumerate(workers):
        print(f"run{number}", file=worker.stdin, flush=True)
    printed = sorted(worker.communicate()[0].strip() for worker in workers)
    assert printed == ["20 False"] * 3 + ["20 True"]


def test_a_migration_that_fails_leaves_nothing_behind(tmp_path, monkeypatch):
    migrate = database.migrate

    def interrupted(connection):
        migrate(connection)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sqlite, "migrate", interrupted)
        SqliteDatabase(tmp_path)
    with closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        assert connection.execute("SELECT * FROM sqlite_master").fetchall() == []
    with runs_in(tmp_path) as runs:
        assert runs.list() == []


@pytest.mark.parametrize(
    ("script", "mangle", "message"),
    [
        (FORMAT_1 + "UPDATE alembic_version SET version_num = '99';", bytes, "newer Sleuth"),
        ("CREATE TABLE recipes (name);", bytes, "damaged"),
        (FORMAT_1 + "DROP TABLE runs;", bytes, "damaged"),
        (FORMAT_1, lambda data: b"not a database" * 99, "damaged"),
        (FORMAT_1, lambda data: b"x", "damaged"),
        (FORMAT_1, lambda data: data[:5000], "damaged"),
    ],
    ids=["newer", "foreign", "table gone", "garbage", "one byte", "cut short"],
)
def test_a_database_that_cannot_be_read_is_left_alone(tmp_path, script, mangle, message):
    execute(tmp_path, script)
    path = tmp_path / "state.db"
    path.write_bytes(before := mangle(path.read_bytes()))
    with pytest.raises(StateError, match=message) as caught, runs_in(tmp_path) as runs:
        runs.list()
    assert str(path) in str(caught.value) and "\n" not in str(caught.value)
    assert path.read_bytes() == before


def test_an_unreadable_row_is_reported_and_kept(tmp_path):
    execute(tmp_path, FORMAT_1 + "UPDATE runs SET result = '{';")
    with pytest.raises(StateError, match="damaged"), runs_in(tmp_path) as runs:
        runs.list()
    with closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        assert connection.execute("SELECT result FROM runs").fetchall() == [("{",)]


def test_a_full_disk_is_one_line_and_loses_nothing(tmp_path):
    opened = SqliteDatabase(tmp_path)
    with closing(opened):
        runs = Runs(opened, "default")
        runs.start("r1", "/shop", "?", None)
        runs.append("r1", {"kept": True})
        with opened.reading() as connection:  # SQLite reports this limit as it does a full disk
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
        with pytest.raises(StateError, match=r"^The disk that holds .* is full\. Free some space"):
            runs.append("r1", {"text": "x" * 100_000})
        assert runs.events("r1") == [{"kept": True}]
        assert runs.append("r1", {}) == 2


def test_a_home_that_is_a_file_names_the_cure(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(StateError, match="set SLEUTH_HOME"):
        SqliteDatabase(tmp_path / "home")


def test_a_lock_held_too_long_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    with (
        runs_in(tmp_path) as runs,
        closing(sqlite3.connect(tmp_path / "state.db")) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        assert runs.list() == []
        with pytest.raises(StateError, match="Another program"):
            runs.start("r1", "/shop", "?", None)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_only_the_owner_can_read_it(tmp_path):
    with runs_in(tmp_path) as runs:
        runs.start("r1", "/shop", "?", None)
        for name in ("state.db", "state.db-wal", "state.db-shm"):
            assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
