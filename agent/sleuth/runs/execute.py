"""`run_question`: route a conversation's message, research it, and judge the answer."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace

from sleuth.chat.calls import Calls
from sleuth.chat.memory import Memory
from sleuth.chat.records import TurnResult
from sleuth.chat.routing import Route, route_message
from sleuth.errors import SleuthError, UsageError
from sleuth.index.commits import CheckoutLog
from sleuth.judge.relevance import Relevance
from sleuth.judge.staleness import is_stale
from sleuth.judge.verdict import Citation
from sleuth.lab.opening import open_lab
from sleuth.llm.protocol import Model, Models
from sleuth.llm.secrets import redact, redacted_json
from sleuth.query.corpus import Corpus
from sleuth.query.host import QueryHost
from sleuth.research import events
from sleuth.research.approach import Example
from sleuth.research.background import Background, excerpts, shown_so_far
from sleuth.research.budget import Budget
from sleuth.research.cited import cited_scopes
from sleuth.research.deep import DeepResearch
from sleuth.research.events import Emit, Notice, Ongoing, Step
from sleuth.research.loop import Findings, Research
from sleuth.research.marking import marked
from sleuth.research.opening import Focus
from sleuth.research.question import Question
from sleuth.research.result import ContextScope, Result
from sleuth.research.shortlist import shortlist
from sleuth.runs.checkpoint import checkpoint_of, continuation
from sleuth.runs.debug import Stopwatch
from sleuth.runs.learning import shown_note
from sleuth.runs.services import Services
from sleuth.sandbox.pool import Sandboxes
from sleuth.state.outages import retried
from sleuth.threads import in_thread
from sleuth.workspace.workspace import View, Workspace

EVIDENCE_CHARS = 9_000
NO_MODEL = (
    "No model wrote or judged this: it is the evidence of the opening query.",
    "For an answer, set ANTHROPIC_API_KEY, GEMINI_API_KEY, OPENAI_API_KEY or OLLAMA_HOST.",
)


@dataclass(frozen=True, slots=True)
class Earlier:
    """What earlier runs give this one. The recorder reads it from the state."""

    asked: Result | None = None
    """The run that the question replies to."""
    memory: Memory | None = None
    """The conversation, if there is one. The run leaves in it what the next turn needs."""
    examples: Callable[[str], Sequence[Example]] | None = None
    """Finds those that suit a question. It may block."""


def new_run_id() -> str:
    return secrets.token_hex(6)


async def run_question(
    question: Question,
    workspace: Workspace,
    services: Services,
    emit: Emit,
    earlier: Earlier | None = None,
) -> Result:
    """It saves nothing. In a conversation the result is a `TurnResult`."""
    services.warm_up()  # the model opens while the index is refreshed
    if earlier and earlier.asked and earlier.asked.revision:
        workspace = await in_thread(workspace.reading, earlier.asked.revision)
    run = _Run(question, workspace, services, emit, earlier or Earlier())
    try:
        small_talk = await run.route()
        return run.conclude(small_talk or await workspace.read_async(run.research, run.progress))
    finally:
        run.stopped = True


class _Stopped(Exception):
    """Ends work in a thread once nobody waits for it."""


class _Run:
    def __init__(
        self,
        question: Question,
        workspace: Workspace,
        services: Services,
        emit: Emit,
        earlier: Earlier,
    ) -> None:
        self.stopped = False
        self._question = question
        self._workspace = workspace
        self._settings = workspace.settings
        self._services = services
        self._send = emit
        self._earlier = earlier
        self._loop = asyncio.get_running_loop()
        self._run_id = question.run_id or new_run_id()
        self._text = question.message
        self._route = Route(reasoning="No model is set.")
        self._background = Background()
        self._stopwatch = Stopwatch()
        self._notes: list[str] = []
        self._excerpts: list[Citation] = []
        self._commit: str | None = None

    async def route(self) -> Result | None:
        """Settle what is to be researched. Small talk needs nothing more, and gets its result."""
        asked, memory, calls = self._earlier.asked, self._earlier.memory, None
        if asked:  # a reply such as "2" would mean nothing to the analyzer and the rewriter
            if self._services.model_name is None:
                raise UsageError("No model is set. Set the one that asked, and reply again.")
            self._route = Route(reasoning="A reply to the model's question.")
            self._text, self._background = continuation(asked, self._question.message)
        elif memory and self._services.model_name:
            self._emit(Step(stage="analysis", text="Reading the message"))
            calls = await self._understand(memory)
        route = self._route
        if memory:
            self._emit(events.Routed.model_validate(route, from_attributes=True))
        if calls and route.intent != "question" and route.intent != "clarification":
            model = await self._model()
            reply = await calls.reply(model, route.intent)
            self._emit(events.Spent(usage=calls.usage))
            result = Result(question=self._text, model=model.name, answer=reply.text)
            result.partial, result.usage = reply.finish == "length", calls.usage
            return result
        if not asked:
            self._background = await self._first_background()
        self._emit(Step(stage="index", text="Refreshing the index"))
        return None

    async def research(self, view: View) -> Result:
        """It is called again if the index turns out to be corrupt."""
        for note in view.notes:
            self._emit(Notice(text=note))
        background = self._background
        if self._stopwatch.usage.input_tokens:  # by routing, or by the attempt before the rebuild
            background = replace(background, spent=self._stopwatch.usage)
        if background.recalled is None and not background.resumed:
            self._emit(Step(stage="opening", text="Running the opening query"))
        host, background = await in_thread(self._open, view, background)
        result = Result(question=self._text, revision=view.revision)
        if (models := await self._services.models()) is None:
            result.shortlist = await in_thread(shortlist, host, self._text)
            result.evidence = await in_thread(host.take, EVIDENCE_CHARS, "", Relevance(self._text))
            self._emit(events.Results(round=0, text=result.evidence))
            self._notes += NO_MODEL
        else:
            async with AsyncExitStack() as stack:
                wants_lab = self._services.uses_lab(self._question.lab)
                if wants_lab and view.revision:
                    self._notes.append("The lab is off: it runs the working tree, not a revision.")
                elif wants_lab:
                    repository, notify = self._workspace.repository, self._notes.append
                    host.lab = open_lab(repository, self._settings, notify)
                    stack.push_async_callback(host.lab.close)
                sandboxes = Sandboxes(self._services.sandboxes, self._sandbox_progress)
                stack.push_async_callback(sandboxes.close)
                found = await self._researcher(host, models, sandboxes, background).run()
                result.sandbox = await sandboxes.name()
            if result.sandbox == "monty" and found.rounds and sandboxes.last_word:
                self._notes.append(sandboxes.last_word)
            result.model = models[0].name
            await in_thread(self._add_findings, result, found, background, host)
        await in_thread(self._add_evidence, result, host)
        return result

    def conclude(self, result: Result) -> Result:
        result.run_id = self._run_id
        result.notes = list(dict.fromkeys(result.notes + self._notes))
        if self._stands_alone():
            result.lesson_question = self._meant
        question, route, memory = self._question, self._route, self._earlier.memory
        if memory is None:
            return result
        resumed = self._background.resumed
        turn = TurnResult(
            **dict(result),
            conversation_id=question.conversation_id or "",
            sources=result.citations or self._excerpts,
            intent=route.intent,
            needs_rag=route.needs_rag or result.iterations > 0,
            rewritten_query=route.rewritten_query,
            commit=self._commit,
            reply_to=question.reply_to,
            reply=resumed.reply if resumed else None,
        )
        wanted = question.include_debug
        if memory.config.debug_default if wanted is None else wanted:
            turn.debug = self._stopwatch.debug(turn, route, self._background.focus, memory)
        return turn

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Any thread may call this."""
        if self.stopped:
            raise _Stopped
        event = events.Progress(stage=stage, done=done, total=total)
        self._loop.call_soon_threadsafe(lambda: self.stopped or self._send(event))

    def _sandbox_progress(self, text: str) -> None:
        with suppress(_Stopped):
            self.progress(text)

    def _emit(self, event: Ongoing) -> None:
        if isinstance(event, Notice):
            self._notes.append(event.text)
        self._stopwatch.see(event)
        self._send(event)

    async def _model(self, spec: str | None = None) -> Model:
        if spec:
            return await self._services.model(spec)
        models = await self._services.models()
        assert models
        return models[0]

    async def _understand(self, memory: Memory) -> Calls:
        model, config = await self._model(), memory.config
        chars = Budget(self._settings.max_tokens, model.context_tokens).history_chars
        calls = Calls(
            lambda: self._model(config.analyzer_model),
            config,
            self._question,
            await in_thread(memory.transcript.render, chars // 3),
            self._workspace.label,
            self._emit,
            self._settings,
        )
        self._route = await route_message(self._text, calls, memory, chars, self._emit)
        self._emit(events.Spent(usage=calls.usage))
        return calls

    async def _first_background(self) -> Background:
        asked, route, memory = self._question, self._route, self._earlier.memory
        file = await in_thread(self._workspace.index_path, asked.file) if asked.file else None
        focus = Focus(route.searches, asked.mode, asked.alpha, asked.filters, file, asked.selection)
        focus = replace(focus, attachments=asked.attachments, folder=asked.folder)
        if memory is None:
            return Background(
                focus, language=self._settings.response_language, approach=asked.approach
            )
        return Background(
            focus,
            memory.transcript,
            memory.shown,
            recalled=None if route.needs_rag else memory.last_sources,
            language=memory.config.response_language,
            approach=asked.approach,
        )

    @property
    def _meant(self) -> str:
        return next(iter(self._background.focus.rewrites), self._text)

    def _stands_alone(self) -> bool:
        """Whether it may use examples and become one. Tools leave no programs."""
        question, memory = self._question, self._earlier.memory
        if question.research_mode != "code" or question.file or self._earlier.asked:
            return False
        # A rewriter that was shown no history cannot have made a follow-up stand alone.
        is_first = memory is None or not memory.total_messages
        return is_first or bool(self._route.rewritten_query and memory and memory.transcript)

    def _open(self, view: View, background: Background) -> tuple[QueryHost, Background]:
        host = self._workspace.host(view)
        background.open(host, self._text, for_model=bool(self._services.model_name))
        if self._earlier.memory and isinstance(view.log, CheckoutLog) and view.log.head:
            self._commit = view.log.head.split()[-1]
        if self._earlier.examples and self._services.model_name and self._stands_alone():
            try:
                background = replace(background, examples=self._earlier.examples(self._meant))
            except Exception as error:  # whatever it is, it must not cost the answer
                self._notes.append(f"No learned example was offered. {redact(str(error))}")
        return host, background

    def _researcher(
        self, host: QueryHost, models: Models, sandboxes: Sandboxes, background: Background
    ) -> Research | DeepResearch:
        def emit(event: Ongoing) -> None:
            self._emit(event)
            sandboxes.check()  # one that cannot start ends the run at once

        text, settings = self._text, self._settings
        early = background.recalled is None and background.approach.mode == "code"
        if background.approach.deep and background.recalled is None:
            return DeepResearch(
                text,
                host,
                models,
                lambda: sandboxes.reserve(early=early),
                settings,
                background,
                self._emit,
            )
        return Research(
            text, host, models, sandboxes.reserve(early=early), settings, background, emit
        )

    def _add_findings(
        self, result: Result, found: Findings, background: Background, host: QueryHost
    ) -> None:
        draft = found.draft
        result.iterations, result.programs, result.usage = found.rounds, found.programs, found.usage
        result.partial, result.ask = bool(draft.shortfall), draft.ask
        if background.examples:
            self._notes.append(shown_note(background.examples))
        if draft.shortfall:
            self._notes.append(draft.shortfall)
        if draft.ask:
            shown = shown_so_far(host, [])
            checkpoint = checkpoint_of(self._text, background, list(found.messages), shown)
            result.checkpoint = redacted_json(checkpoint)
        elif draft.judgement is None:
            result.evidence = "\n\n".join(found.results).strip()
        else:
            gaps = (f"\n\n**(⚠ not researched)** {part}" for part in found.missing)
            result.answer = marked(draft.judgement) + "".join(gaps)
            result.verdict = draft.judgement.verdict
            result.citations = self._with_staleness(draft.judgement.citations, host.corpus)

    def _add_evidence(self, result: Result, host: QueryHost) -> None:
        weights = cited_scopes(result.answer or "", result.citations, host.corpus)
        for scope in weights:
            host.evidence.add_scope(scope, 1.0)
        # Once an answer rests on lines, the opening's guesses that it did not use are only noise.
        context = host.evidence.context(guesses=not weights)
        context.sort(key=lambda found: (found.score, weights.get(found.scope, 0)), reverse=True)
        result.context = [ContextScope.of(found) for found in context]
        result.regime, result.notes = host.lookups.regime, list(host.lookups.warnings)
        if (memory := self._earlier.memory) is None:
            return
        self._excerpts = excerpts(host) if result.answer is None and not result.ask else []
        # A reply's evidence is that of when it was asked for, and must not replace a later turn's.
        latest = memory.window[-1].run_id if memory.window else None
        if result.model and self._question.reply_to in (None, latest):
            memory.keep(shown_so_far(host, result.citations))

    def _with_staleness(self, citations: list[Citation], before: Corpus) -> list[Citation]:
        """An edit made during the question does not fail a citation, but it is reported."""
        if not any(citation.kind == "lines" for citation in citations):
            return citations

        def compare() -> list[Citation]:
            with self._workspace.view(self.progress) as now:
                if now.snapshot.summary().generation == before.snapshot.summary().generation:
                    return citations
                after = Corpus(now.snapshot)
                return [c.model_copy(update={"stale": is_stale(c, after)}) for c in citations]

        try:  # a worker waits out an outage of the shared store, as nobody can ask it to try again
            return retried(compare)() if self._settings.queue_url else compare()
        except SleuthError as error:
            self._notes.append(f"Could not check whether the cited files have changed. {error}")
            return citations
