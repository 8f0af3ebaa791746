"""Saves a run: its events as they come, and then its result and messages in one transaction."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from types import TracebackType
from typing import Any, Self

from pydantic import BaseModel

from sleuth.chat.memory import Memory
from sleuth.chat.records import TurnResult
from sleuth.errors import SleuthError
from sleuth.llm.secrets import redact, redacted_json
from sleuth.research.approach import Example
from sleuth.research.events import Emit, Notice, Ongoing
from sleuth.research.question import Question
from sleuth.research.result import Result
from sleuth.runs.events import Started
from sleuth.runs.execute import Earlier
from sleuth.runs.learning import learn, nearest
from sleuth.runs.services import Services
from sleuth.state.conversations import Conversations, UnknownConversation
from sleuth.state.outages import retried
from sleuth.state.protocol import FencedOut, one_transaction
from sleuth.state.runs import ALIVE_SECONDS, Outcome, RunCancelled, Runs, UnknownRun
from sleuth.threads import cancel_once, in_thread, to_the_end
from sleuth.workspace.workspace import Workspace

BEAT_SECONDS = ALIVE_SECONDS / 4
_GATHER_SECONDS = 1.0
"""Between two writes of events. Those who follow a run get its events by another way."""
_UNSAVED = ("answer_text", "progress")


class Recorder:
    """Call `start`, and then run the question inside `async with`, which must end with `save`.

    Leaving it in any other way saves the run as failed or cancelled.
    """

    def __init__(
        self,
        started: Started,
        question: Question,
        workspace: Workspace,
        services: Services,
        emit: Emit,
        *,
        must_save: bool = False,
        together: Callable[[list[dict[str, Any]]], Awaitable[bool]] | None = None,
    ) -> None:
        """Unless it `must_save`, a failure to save is noted and does not cost the answer.

        `together` tries to save events along with those of other runs, and says whether it did.
        """
        self._started = started
        self._id = started.run_id
        self._question = question
        self._workspace = workspace
        self._services = services
        self._send = emit
        self._must_save = must_save
        self._together = together
        self._began = datetime.now(UTC)
        self._memory: Memory | None = None
        self._unsaved: list[BaseModel] = [started] if started.conversation_id else []
        self._news = asyncio.Event()
        self._ending = asyncio.Event()

    def start(self) -> None:
        """This blocks. It refuses an id that is taken, and a second reply to one run."""
        query, model = redact(self._started.query), self._services.model_name
        label, reply_to = self._workspace.label, self._question.reply_to
        self._services.runs().start(self._id, label, query, model, reply_to)

    async def earlier(self) -> Earlier:
        """Read when the run's turn has come, so that it includes the turn before."""
        await self._services.check_tokens()  # those before it may have spent the rest
        return await in_thread(self._earlier)

    def emit(self, event: Ongoing) -> None:
        if event.type not in _UNSAVED:
            self._unsaved.append(event)
            self._news.set()
        self._send(event)

    async def save(self, result: Result) -> Result:
        """From here the run is past cancelling, so that it and its conversation always agree."""
        await to_the_end(self._save(result))
        return result

    async def __aenter__(self) -> Self:
        running = asyncio.current_task()
        assert running
        self._writing = asyncio.create_task(self._write_events(running))
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is not None:
            with suppress(SleuthError):  # it then reads as failed, once it has been silent a while
                await to_the_end(self._end_early(error))

    def _earlier(self) -> Earlier:
        question, services, asked = self._question, self._services, None
        if question.reply_to:
            asked = Result.model_validate(services.runs().get(question.reply_to).result)
        if question.conversation_id:
            config = services.config.load()
            store = services.conversations(self._workspace.label, persist=config.persist_history)
            self._memory = Memory.read(store, question.conversation_id, config)
        return Earlier(
            asked, self._memory, self._examples if services.settings.use_examples else None
        )

    def _examples(self, question: str) -> list[Example]:
        known = self._services.runs().examples(self._workspace.label).list()
        return nearest(question, known, self._workspace.semantic())

    async def _write_events(self, running: "asyncio.Task[Any]") -> None:
        """All that wait are saved together. A write with none shows that the run lives."""
        while True:
            await _until(self._news, BEAT_SECONDS - _GATHER_SECONDS)
            if self._ending.is_set():
                return None
            self._news.clear()
            batch = list(self._unsaved)
            try:
                if not (self._together and await self._together([*map(redacted_json, batch)])):
                    await in_thread(self._append, batch)
                del self._unsaved[: len(batch)]
            except (RunCancelled, FencedOut):
                return cancel_once(running)
            except SleuthError:
                pass  # they stay for the next write
            await _until(self._ending, _GATHER_SECONDS)

    def _append(self, events: list[BaseModel], runs: Runs | None = None) -> None:
        (runs or self._services.runs()).append(self._id, *map(redacted_json, events))

    async def _stop_writing(self) -> None:
        self._ending.set()
        self._news.set()
        await self._writing

    async def _save(self, result: Result) -> None:
        await self._stop_writing()
        try:
            await in_thread(self._learn, result)
            await in_thread(retried(self._commit) if self._must_save else self._commit, result)
        except SleuthError as error:
            if self._must_save:
                raise
            result.notes.append(f"This run was not saved whole. {error}")

    def _learn(self, result: Result) -> None:
        try:
            learn(self._services.runs().examples(self._workspace.label), result)
        except Exception as error:  # whatever it is, it must not cost the answer
            result.notes.append(f"Nothing was learned from this run. {redact(str(error))}")

    def _commit(self, result: Result) -> None:
        tenant, label = self._services.settings.tenant, self._workspace.label
        with one_transaction(self._services.database()) as database:
            runs = Runs(database, tenant)
            if self._must_save and runs.get(self._id).result:
                return  # an earlier commit succeeded as its connection broke
            with suppress(UnknownRun):  # the user has deleted it; its conversation still goes on
                self._append(self._unsaved, runs)
            if isinstance(result, TurnResult) and (memory := self._memory):
                store = Conversations(database, tenant, label)
                if not memory.config.persist_history:
                    store = self._services.conversations(label, persist=False)
                try:
                    memory.add_turn(store, result, self._began)
                except UnknownConversation as error:
                    result.notes.append(f"This turn was not added to the conversation. {error}")
            body = redacted_json(result)
            if result.checkpoint:
                body["checkpoint"] = result.checkpoint
            try:
                runs.finish(self._id, "waiting" if result.checkpoint else "done", body)
            except UnknownRun as error:
                result.notes.append(f"This run was not saved whole. {error}")

    async def _end_early(self, error: BaseException) -> None:
        def write() -> None:
            with one_transaction(self._services.database()) as database:
                runs = Runs(database, self._services.settings.tenant)
                if runs.get(self._id).result is None:
                    self._append(self._unsaved, runs)
                    runs.finish(self._id, status, None)

        status: Outcome = "failed" if isinstance(error, Exception) else "cancelled"
        if isinstance(error, SleuthError):
            self._unsaved.append(Notice(text=str(error)))
        await self._stop_writing()
        await in_thread(write)


async def _until(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
