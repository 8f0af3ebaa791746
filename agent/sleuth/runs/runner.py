"""A runner accepts questions and sees that they run: in this process, or on a cluster's workers."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from sleuth.errors import Overloaded, SleuthError, Stopping, UsageError
from sleuth.logs import fields
from sleuth.research.events import Step
from sleuth.research.question import Question
from sleuth.research.result import Result
from sleuth.runs.events import Cancelled, Done, Event, Started, failure_of
from sleuth.runs.execute import new_run_id, run_question
from sleuth.runs.live import KEPT_SECONDS, LiveRun, LocalRun
from sleuth.runs.recorder import Recorder
from sleuth.runs.services import Services
from sleuth.state.conversations import UnknownConversation
from sleuth.state.runs import NotWaitingError, Run
from sleuth.threads import cancel_once, in_thread, to_the_end
from sleuth.workspace.workspace import Workspace

_log = logging.getLogger(__name__)


class Runner(Protocol):
    """One tenant's. The turns of a conversation run one at a time, in the order of `start`."""

    @property
    def stopping(self) -> bool: ...

    @property
    def running_here(self) -> list[LiveRun]:
        """Those that this process has to finish itself."""

    async def start(self, question: Question, workspace: Workspace, services: Services) -> LiveRun:
        """Once this returns, the run ends in a final event, whether or not anybody follows it."""

    async def find(self, run_id: str) -> LiveRun | None:
        """One that is going on or has ended lately."""

    async def active(self, conversation_id: str | None = None) -> list[LiveRun]:
        """Those that have not ended, oldest first."""

    async def cancel(self, run: LiveRun) -> None:
        """Returns once the run has ended. One that has ended already stays as it is."""

    async def close(self) -> None:
        """Cancel what is running here, and wait for its clean-up."""


async def admit(
    question: Question, workspace: Workspace, services: Services
) -> tuple[Question, Started]:
    """Check a question against its tenant's limits, and settle its run and its conversation."""

    def place() -> tuple[Run | None, str | None]:
        asked = None if question.reply_to is None else services.runs().get(question.reply_to)
        if asked and asked.repository != workspace.label:
            raise UsageError(f"The run {asked.id} is about {asked.repository}. Reply there.")
        if asked and asked.status != "waiting":
            raise NotWaitingError(asked.id)
        if question.conversation_id is not None:
            return asked, services.conversations(workspace.label).get(question.conversation_id).id
        if question.client is None:
            return asked, None
        store = services.conversations(workspace.label)
        if asked:
            with suppress(UnknownConversation):
                return asked, store.get(conversation_of(asked)).id
        begin = store.new if question.new_conversation else store.current_or_new
        return asked, begin(question.client).id

    services.uses_lab(question.lab)
    await services.check_tokens()
    await services.count_request()
    asked, conversation_id = await in_thread(place)
    run_id = question.run_id or new_run_id()
    settled = {"run_id": run_id, "conversation_id": conversation_id, "reply_to": asked and asked.id}
    query = asked.question if asked else question.message
    started = Started(
        run_id=run_id, repo=workspace.name, conversation_id=conversation_id, query=query
    )
    return question.model_copy(update=settled), started


def conversation_of(run: Run) -> str:
    """Empty if it was no turn of one."""
    return str((run.result or {}).get("conversation_id", ""))


@dataclass(frozen=True, slots=True)
class RunLimits:
    running: int = 16
    queued: int = 64
    run_chars: float = 4_000_000
    kept_runs: int = 500
    kept_chars: int = 32_000_000
    kept_seconds: float = KEPT_SECONDS


ONE_USER = RunLimits(running=1_000, run_chars=math.inf, kept_runs=0)
"""For a terminal or a script, which reads every event as it comes and none again."""


class LocalRunner:
    """Runs each question as a task of this event loop."""

    def __init__(self, limits: RunLimits | None = None) -> None:
        self.stopping = False
        self._limits = limits or RunLimits()
        self._slots = asyncio.Semaphore(self._limits.running)
        self._arrival = asyncio.Lock()  # threads finish in any order, and messages must keep theirs
        self._runs: dict[str, LocalRun] = {}
        self._tasks: dict[str, asyncio.Task[Result]] = {}
        self._ended: dict[str, float] = {}

    @property
    def running_here(self) -> list[LiveRun]:
        return [self._runs[run_id] for run_id in self._tasks]

    async def start(self, question: Question, workspace: Workspace, services: Services) -> LiveRun:
        async with self._arrival:
            if self.stopping:
                raise Stopping
            if (count := len(self._tasks)) >= self._limits.running + self._limits.queued:
                raise Overloaded(
                    f"{count} questions are running or waiting. Try again in a few seconds."
                )
            question, started = await admit(question, workspace, services)
            run = LocalRun(started, question.message, workspace.label, self._limits.run_chars)
            recorder = Recorder(started, question, workspace, services, run.add)
            await in_thread(recorder.start)
            before = await self.active(started.conversation_id) if started.conversation_id else []
            task = asyncio.create_task(
                self._run(run, recorder, question, workspace, services, before)
            )
            self._runs[run.id], self._tasks[run.id] = run, task
            task.add_done_callback(lambda _: self._end(run, services.settings.tenant))
            await asyncio.sleep(0)  # so that no cancellation finds it outside its recorder
        return run

    async def stream(
        self, question: Question, workspace: Workspace, services: Services
    ) -> AsyncGenerator[Event, None]:
        """For a caller in this process: a failure is raised as it is, and leaving cancels."""
        run = await self.start(question, workspace, services)
        task = self._tasks[run.id]
        try:
            async for numbered in run.follow():
                if isinstance(numbered.event, Cancelled):
                    raise SleuthError(numbered.event.message)
                if numbered.event is run.final:
                    task.result()
                yield numbered.event
        finally:
            await to_the_end(self.cancel(run))

    async def find(self, run_id: str) -> LiveRun | None:
        self._forget_old()
        return self._runs.get(run_id)

    async def active(self, conversation_id: str | None = None) -> list[LiveRun]:
        return [
            r for r in self.running_here if conversation_id in (None, r.started.conversation_id)
        ]

    async def cancel(self, run: LiveRun) -> None:
        if task := self._tasks.get(run.id):
            cancel_once(task)
        await run.outcome()

    async def close(self) -> None:
        self.stopping = True
        async with self._arrival:
            await asyncio.gather(*map(self.cancel, self.running_here))

    async def _run(
        self,
        run: LiveRun,
        recorder: Recorder,
        question: Question,
        workspace: Workspace,
        services: Services,
        before: list[LiveRun],
    ) -> Result:
        async with recorder:
            if before:
                recorder.emit(Step(stage="waiting", text="Waiting for the previous message"))
            while before:
                await before.pop().outcome()
            async with self._slots:
                run.status = "running"
                _log.info(
                    "Run started", extra=fields(run_id=run.id, tenant=services.settings.tenant)
                )
                earlier = await recorder.earlier()
                result = await run_question(question, workspace, services, recorder.emit, earlier)
            return await recorder.save(result)

    def _end(self, run: LocalRun, tenant: str) -> None:
        task = self._tasks.pop(run.id)
        if task.cancelled():
            run.add(Cancelled(message=str(Stopping())) if self.stopping else Cancelled())
        elif error := task.exception():
            run.add(failure_of(error, run.id))
        else:
            run.add(Done(result=task.result()))
        _log.info("Run ended", extra=fields(run_id=run.id, tenant=tenant, status=run.status))
        self._ended[run.id] = time.monotonic()
        self._forget_old()

    def _forget_old(self) -> None:
        limits = self._limits
        chars = sum(self._runs[run_id].chars for run_id in self._ended)
        for run_id, ended in list(self._ended.items()):
            fits = len(self._ended) <= limits.kept_runs and chars <= limits.kept_chars
            if fits and time.monotonic() - ended <= limits.kept_seconds:
                return
            del self._ended[run_id]
            chars -= self._runs.pop(run_id).chars
