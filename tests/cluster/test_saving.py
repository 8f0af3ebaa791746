"""What a process does once for many turns: saving their events, and seeing who runs them."""

import asyncio
from contextlib import closing

import pytest

from sleuth.cluster.saving import EventWriter
from sleuth.state.jobs import Attempts, Jobs
from sleuth.state.postgres import PostgresDatabase
from sleuth.state.runs import Runs

EVENTS = [{"type": "step", "text": 'a "\\ \x00 \ud800 é {,}'}, {"type": "notice"}]


@pytest.fixture
def database(postgres_url):
    with closing(PostgresDatabase(postgres_url)) as database:
        yield database


def begun(database, run_id, tenant="acme"):
    job = Jobs(database, tenant).add(run_id, "turn", run_id, {})
    Runs(database, tenant).start(run_id, "shop", "?", None)
    return Attempts(database).begin(job.number, 1)


async def test_one_write_saves_the_events_of_all_turns_that_may_still_write(database, monkeypatch):
    attempts, runs, theirs = Attempts(database), Runs(database, "acme"), Runs(database, "other")
    names = ["busy", "silent", "replaced", "cancelled", "locked"]
    jobs = {name: begun(database, name) for name in names}
    namesake = begun(database, "busy", "other")
    runs.append("busy", {"type": "started"})
    successor = attempts.begin(jobs["replaced"].number, 2)
    runs.cancel("cancelled")
    writes, append = [], attempts.append_events
    monkeypatch.setattr(attempts, "append_events", lambda all: writes.append(all) or append(all))
    writer = EventWriter(attempts)

    with database.writing() as other:
        other.exec_driver_sql("UPDATE runs SET alive_at = '2020-01-01' WHERE id = 'silent'")
    assert runs.get("silent").status == "failed"
    with database.writing() as other:
        other.exec_driver_sql("SELECT 1 FROM jobs WHERE id = 'locked' FOR UPDATE")
        saved = await asyncio.gather(
            *(writer.append(job, [] if name == "silent" else EVENTS) for name, job in jobs.items()),
            writer.append(namesake, EVENTS[:1]),
            writer.append(successor, EVENTS[1:]),
        )
    assert saved == [True, True, False, False, False, True, True]
    assert len(writes) == 1
    assert runs.get("silent").status == "running"
    assert [runs.events(name) for name in names] == [
        [{"type": "started"}, *EVENTS],
        [],
        EVENTS[1:],
        [],
        [],
    ]
    assert theirs.events("busy") == EVENTS[:1]
    assert await writer.append(jobs["locked"], EVENTS)
    assert runs.append("busy", {"type": "last"}) == 4


def test_attendance_lists_a_tenants_open_jobs_and_which_a_living_worker_holds(database):
    held, orphaned, ended = (begun(database, name) for name in ("held", "orphaned", "ended"))
    waiting = Jobs(database, "acme").add("waiting", "turn", "held", {})
    begun(database, "theirs", "other")
    Attempts(database).end(ended, "done", {}, 2)
    with database.writing() as connection:
        for job, silence in ((held, 0), (orphaned, 60)):
            connection.exec_driver_sql(f"""
                WITH worker AS (
                    INSERT INTO procrastinate_workers (last_heartbeat)
                    VALUES (now() - interval '{silence} seconds') RETURNING id
                )
                UPDATE procrastinate_jobs job SET status = 'doing', worker_id = worker.id
                FROM worker WHERE job.id = {job.queue_id}
            """)
    expected = {held.number: True, orphaned.number: False, waiting.number: False}
    assert Jobs(database, "acme").attendance() == expected
