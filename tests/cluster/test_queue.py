"""Jobs on Procrastinate's queue, with the tests in the place of workers."""

import asyncio
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from procrastinate import App

from sleuth.cluster.engine import _Connector, _Manager
from sleuth.state.jobs import EVENTS_AN_ATTEMPT, Attempts, Jobs, NotYet
from sleuth.state.postgres import PostgresDatabase
from sleuth.state.protocol import FencedOut
from sleuth.state.runs import Runs
from sleuth.state.tenants import Tenants, Terms


class Hand:
    """Takes jobs as a worker does."""

    def __init__(self, manager, worker_id, database):
        self.manager, self.id, self.database = manager, worker_id, database
        self.attempts = Attempts(database)
        self.fetched = {}

    async def take(self):
        if queued := await self.manager.fetch_job(None, self.id):
            job = self.attempts.begin(queued.task_kwargs["number"], queued.attempts + 1)
            self.fetched[job.number, job.attempt] = queued
            return job
        return None

    async def finish(self, job):
        ended = self.attempts.end(job, "done", {"type": "done"}, 9)
        await self.manager.finish_job(self.fetched[job.number, job.attempt])
        return ended

    async def retry(self, job):
        await self.manager.retry_job(self.fetched[job.number, job.attempt])
        with self.database.writing() as connection:  # its pause passes
            connection.execute(sa.text("UPDATE procrastinate_jobs SET scheduled_at = NULL"))


@pytest.fixture
def database(postgres_url):
    with closing(PostgresDatabase(postgres_url)) as opened:
        yield opened


@pytest.fixture
def jobs(database):
    return Jobs(database, "one")


@asynccontextmanager
async def taking(postgres_url, database):
    connector = _Connector(postgres_url)
    async with App(connector=connector).open_async():
        manager = _Manager(connector)
        yield Hand(manager, await manager.register_worker(), database)


@pytest.fixture
async def hand(postgres_url, database):
    async with taking(postgres_url, database) as hand:
        yield hand


async def test_of_many_workers_one_gets_a_job_and_none_before_its_turn(jobs, hand, database):
    first, second = (jobs.add(name, "turn", "talk", {}) for name in "ab")
    foreign = Jobs(database, "two").add("a", "turn", "talk", {})
    held = [job for job in await asyncio.gather(*(hand.take() for _ in range(12))) if job]
    assert sorted(job.number for job in held) == [first.number, foreign.number]
    waiting = jobs.add("c", "turn", "other talk", {}, waits_for=first.number)
    with pytest.raises(NotYet):
        hand.attempts.begin(waiting.number, 1)
    await hand.finish(min(held, key=lambda job: job.number))
    assert [(await hand.take()).number for _ in range(2)] == [second.number, waiting.number]
    assert (await hand.take(), hand.attempts.begin(first.number, 9)) == (None, None)


async def test_a_backlog_of_one_tenant_does_not_starve_another(jobs, hand, database):
    for number in range(30):
        jobs.add(f"a{number}", "turn", f"talk {number}", {})
    for _ in range(10):
        await hand.finish(await hand.take())
    for number in range(5):
        Jobs(database, "two").add(f"b{number}", "turn", f"talk {number}", {})
    served = [(await hand.finish(await hand.take())).tenant for _ in range(10)]
    assert served == ["one", "two"] * 5


async def test_a_worker_that_lost_its_claim_can_write_nothing(jobs, hand, database):
    jobs.add("a", "turn", "talk", {})
    jobs.add("b", "turn", "talk", {})
    old = await hand.take()
    runs = Runs(hand.attempts.fenced(old), "one")
    runs.start("a", "/shop", "?", None)
    await hand.retry(old)
    new = await hand.take()
    assert (new.id, new.attempt, new.deaths) == ("a", 2, 1)
    with pytest.raises(FencedOut):
        runs.append("a", {})
    assert (hand.attempts.hand_back(old), await hand.finish(old)) == (False, None)
    await hand.retry(old)
    assert (hand.attempts.begin(old.number, old.claim), await hand.take()) == (None, None)
    assert hand.attempts.end(new, "failed", {}, 2).status == runs.get("a").status == "failed"


async def test_a_job_that_is_handed_back_keeps_its_place_and_counts_no_death(jobs, hand):
    for name in "ab":
        jobs.add(name, "turn", "talk", {})
    first = await hand.take()
    assert hand.attempts.hand_back(first)
    await hand.retry(first)
    again = await hand.take()
    assert (again.id, again.attempt, again.deaths) == ("a", 2, 0)


async def test_cancelling_ends_a_job_and_tells_its_worker(jobs, hand, database):
    for name in "abc":
        jobs.add(name, "turn", "talk", {})
    held = await hand.take()
    assert Jobs(database, "two").cancel("a", {}) is None and not jobs.delete("a")
    assert await hand.manager.list_jobs_to_abort_async() == []
    assert jobs.cancel("b", {"type": "cancelled"}).last_event == 2
    assert jobs.cancel("a", {"type": "cancelled"}).last_event > EVENTS_AN_ATTEMPT
    assert await hand.manager.list_jobs_to_abort_async() == [held.queue_id]
    await hand.retry(held)
    assert (await hand.finish(await hand.take())).id == "c"
    assert (jobs.active("turn"), jobs.find("a\0")) == ([], None)
    assert await hand.manager.list_jobs_async() == []


async def test_a_job_whose_answer_is_saved_is_past_cancelling(jobs, hand, database):
    jobs.add("a", "turn", "talk", {})
    held, runs = await hand.take(), Runs(database, "one")
    runs.start("a", "/shop", "?", None)
    runs.finish("a", "done", {"answer": "So."})
    assert jobs.cancel("a", {}) is None and (await hand.finish(held)).status == "done"


async def test_removing_a_tenant_stops_its_jobs(jobs, hand, database):
    Tenants(database).add("one", Terms())
    for name in "ab":
        jobs.add(name, "evaluation", "evaluations", {})
    held = await hand.take()
    Tenants(database).remove("one")
    assert [(job.id, job.abort_requested) for job in await hand.manager.list_jobs_async()] == [
        (held.queue_id, True)
    ]


async def test_purging_keeps_evaluations_the_last_indexing_and_what_has_not_ended(jobs, hand):
    for name, kind in {"a": "turn", "b": "evaluation", "c": "index", "d": "index"}.items():
        jobs.add(name, kind, kind, {})
        await hand.finish(await hand.take())
    jobs.add("e", "turn", "turn", {})
    hand.attempts.purge(datetime.now(UTC))
    assert [name for name in "abcde" if jobs.find(name)] == ["b", "d", "e"]
