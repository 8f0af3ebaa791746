"""Jobs that format 4 left in PostgreSQL, as its workers and API processes wrote them."""

import json
from contextlib import closing

import psycopg
import sqlalchemy as sa

from sleuth.cluster.payloads import payload_of
from sleuth.state.database import migrate
from sleuth.state.jobs import Jobs
from sleuth.state.postgres import PostgresDatabase
from sleuth.state.runs import Runs
from tests.cluster.test_queue import taking

REQUEST = {
    "message": "1",
    "conversation_id": "00000000000000aa",
    "client": "default",
    "run_id": None,
    "mode": "hybrid",
    "alpha": None,
    "filters": {},
    "file": None,
    "selection": None,
    "include_debug": None,
    "deep": False,
    "research_mode": "code",
    "ask_back": False,
    "reply_to": "asked",
}
REPOSITORY = {"name": "shop", "source": "/shop", "stored": "shop"}
TURN = {"version": 1, "repository": REPOSITORY, "kind": "turn", "question": "?", "request": REQUEST}
JOB = """
    INSERT INTO jobs (tenant, id, kind, lane, payload, status, attempt, deaths, beat,
        cancel_wanted, created_at)
    VALUES ('"acme"', %s, 'turn', '"00000000000000aa"', %s, %s, %s, 0, 7, %s, now())
"""
RUN = """
    INSERT INTO runs (tenant, id, repository, question, status, started_at, last_event)
    VALUES ('"acme"', %s, '"/shop"', '"?"', %s, now(), 0)
"""


async def test_they_run_in_their_order_after_the_upgrade(postgres_url):
    engine = sa.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(postgres_url)
    )
    with engine.begin() as connection:
        migrate(connection, "4")
        for job_id, status, attempt, cancel_wanted in [
            ("unwanted", "running", 1, True),
            ("killed", "running", 1, False),
            ("waiting", "queued", 0, False),
        ]:
            connection.exec_driver_sql(
                JOB, (job_id, json.dumps(TURN), status, attempt, cancel_wanted)
            )
        connection.exec_driver_sql(RUN, [("asked", "answered"), ("killed", "running")])
        connection.exec_driver_sql(
            """INSERT INTO job_files VALUES ('"acme"', 'waiting', 'a', 'b')"""
        )
    engine.dispose()

    with closing(PostgresDatabase(postgres_url)) as database:
        jobs = Jobs(database, "acme")
        jobs.add("new", "turn", REQUEST["conversation_id"], TURN)
        assert (jobs.find("unwanted").status, jobs.file("waiting", "a")) == ("cancelled", b"b")
        assert [(run.id, run.status) for run in Runs(database, "acme").list()] == [
            ("asked", "waiting")
        ]
        async with taking(postgres_url, database) as hand:
            for job_id, attempt in [("killed", 2), ("waiting", 1), ("new", 1)]:
                job = await hand.take()
                assert (job.id, job.attempt, await hand.take()) == (job_id, attempt, None)
                assert payload_of(job).model_dump(exclude_unset=True) == TURN
                await hand.finish(job)
