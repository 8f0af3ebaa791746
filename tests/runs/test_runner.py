"""The local runner, with a stand-in for the question itself."""

import asyncio
import json
from contextlib import aclosing

import pytest

from sleuth.errors import Overloaded, Stopping
from sleuth.llm.protocol import ModelError
from sleuth.research.events import Notice
from sleuth.research.question import Question
from sleuth.research.result import Result
from sleuth.runs.events import Done
from sleuth.runs.runner import LocalRunner, RunLimits
from sleuth.runs.services import Services
from sleuth.settings import load_settings
from sleuth.workspace.workspace import Workspace

DONE = Done(result=Result(question="q"))


@pytest.fixture
async def services():
    async with aclosing(Services(load_settings())) as services:
        yield services


@pytest.fixture
def start(repo, services, monkeypatch):
    workspace, works = Workspace(repo, services.settings), []

    def run_question(question, workspace, services, emit, earlier):
        return works[int(question.message)](emit)

    def start(runner, work, client=None):
        works.append(work)
        question = Question(message=str(len(works) - 1), client=client)
        return runner.start(question, workspace, services)

    monkeypatch.setattr("sleuth.runs.runner.run_question", run_question)
    return start


def saying(*texts, gate=None):
    async def work(emit):
        for text in texts:
            await asyncio.sleep(0)
            emit(Notice(text=text))
        if gate:
            await gate.wait()
        return Result(question="q")

    return work


async def types(run, after=0):
    return [(each.number, each.event.type) async for each in run.follow(after)]


async def test_every_reader_gets_each_later_event_once(start):
    run = await start(LocalRunner(), saying("a", "b"))
    whole = [(1, "started"), (2, "notice"), (3, "notice"), (4, "done")]
    read = await asyncio.gather(*(types(run, after) for after in range(5)))
    assert read == [whole[after:] for after in range(5)]
    assert await types(run) == whole
    assert (run.status, await run.outcome()) == ("done", DONE)


async def test_text_cut_inside_a_surrogate_pair_does_not_fail_the_run(start):
    run = await start(LocalRunner(), saying("\ud83d", "\ude42"))
    assert await run.outcome() == DONE
    assert json.loads(run.events[1].json.encode())["text"] == "\ud83d"


async def test_a_reader_that_leaves_does_not_cancel_the_run(start):
    gate = asyncio.Event()
    run = await start(LocalRunner(), saying(gate=gate))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(run.outcome(), 0.01)
    assert await run.wait(1, 0.01) == []
    gate.set()
    assert await run.outcome() == DONE


@pytest.mark.parametrize(
    ("error", "cause"), [(ModelError("It is down."), "model"), (KeyError("secret"), "internal")]
)
async def test_a_failure_is_the_one_final_event(start, error, cause):
    async def work(emit):
        emit(Notice(text="a"))
        raise error

    run = await start(LocalRunner(), work)
    assert await types(run) == [(1, "started"), (2, "notice"), (3, "error")]
    assert run.final.cause == cause
    assert "secret" not in run.final.message


async def test_a_run_cancelled_before_its_first_step_ends_too(start, services):
    runner = LocalRunner()
    run = await start(runner, saying("a"))
    await runner.cancel(run)
    assert await types(run) == [(1, "started"), (2, "cancelled")]
    assert services.runs().get(run.id).status == "cancelled"


async def test_a_second_cancel_does_not_interrupt_the_clean_up(start):
    cleaned = []

    async def work(emit):
        try:
            emit(Notice(text="a"))
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.05)
            cleaned.append("once")

    runner = LocalRunner()
    run = await start(runner, work)
    await run.wait(1)
    first = asyncio.create_task(runner.cancel(run))
    await asyncio.sleep(0.01)
    await asyncio.gather(first, runner.close())
    assert cleaned == ["once"]
    with pytest.raises(Stopping):
        await start(runner, work)


async def test_another_process_can_cancel_a_silent_run(start, services, monkeypatch):
    monkeypatch.setattr("sleuth.runs.recorder.BEAT_SECONDS", 0.01)
    run = await start(LocalRunner(), saying(gate=asyncio.Event()))
    services.runs().cancel(run.id)
    assert (await run.outcome()).type == services.runs().get(run.id).status == "cancelled"


async def test_runs_past_the_bound_wait_and_then_are_refused(start):
    runner, gate = LocalRunner(RunLimits(running=1, queued=1)), asyncio.Event()
    first, second = [await start(runner, saying("a", gate=gate)) for _ in range(2)]
    await first.wait(1)
    assert (first.status, second.status) == ("running", "queued")
    with pytest.raises(Overloaded):
        await start(runner, saying())
    gate.set()
    await asyncio.gather(first.outcome(), second.outcome())
    assert await (await start(runner, saying())).outcome() == DONE


async def test_a_conversation_keeps_its_order_when_a_waiting_turn_is_cancelled(start):
    runner, gate = LocalRunner(), asyncio.Event()
    first = await start(runner, saying(gate=gate), "c")
    second, third = [await start(runner, saying(), "c") for _ in range(2)]
    await runner.cancel(second)
    await (await start(runner, saying("a", "b"), "other")).outcome()
    assert (first.status, third.status) == ("running", "queued")
    gate.set()
    assert await third.outcome() == DONE


async def test_a_run_that_says_too_much_is_cut_and_still_ends(start):
    run = await start(LocalRunner(RunLimits(run_chars=5_000)), saying(*["x" * 1_000] * 50))
    await run.outcome()
    assert len(run.events) < 10
    assert "too many events" in run.events[-2].event.text
    assert run.events[-1].event == DONE


@pytest.mark.parametrize("limits", [RunLimits(kept_runs=1), RunLimits(kept_chars=1_500)])
async def test_the_oldest_ended_runs_are_forgotten(start, limits):
    runner = LocalRunner(limits)
    await (old := await start(runner, saying())).outcome()
    await (new := await start(runner, saying())).outcome()
    assert (await runner.find(new.id), await runner.find(old.id)) == (new, None)
