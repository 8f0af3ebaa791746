"""The research loop: program, results, analysis, until there is an answer; then the judge."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace

from sleuth.errors import SleuthError
from sleuth.judge.judge import Judge, Judgement
from sleuth.judge.relevance import Relevance
from sleuth.judge.transcript import Transcript
from sleuth.llm.endpoints import is_at_its_vendor
from sleuth.llm.protocol import Message, ModelError, Models, ToolCall
from sleuth.llm.usage import Usage
from sleuth.query.clipping import clip_middle
from sleuth.query.host import QueryHost
from sleuth.query.overview import files_beside, folders, languages
from sleuth.query.render.blocks import counts
from sleuth.research import events
from sleuth.research.approach import AskBack, Role
from sleuth.research.background import Background
from sleuth.research.budget import CHARS_A_TOKEN, MIN_RESULT_TOKENS, Budget
from sleuth.research.dialogue import Dialogue, LabAdvice
from sleuth.research.effort import BROAD, LOOKUP, MANY_PARTS, limits, may_need_a_run
from sleuth.research.events import Emit, Notice, Step
from sleuth.research.replies import Parsed
from sleuth.research.tools import run_calls
from sleuth.sandbox.pool import SandboxSource
from sleuth.search.human_languages import foreign_language
from sleuth.settings import Settings
from sleuth.threads import in_thread

MAX_CORRECTIONS = 3
_TOKENS_A_FAULT = 120
"""What the request for a repair spends on each fault."""
_API_TOKENS = 1_200
"""What it takes to tell the synthesis how to look things up."""
PREDICTED = "predicted from source"
NO_LAB = (
    "Parts of this answer are predicted from source, because no code was run. To have it run, "
    "make a lab with `sleuth lab setup`, and ask again with `--lab`."
)


@dataclass(slots=True)
class Draft:
    text: str | None = None
    shortfall: str = ""
    """Why it is partial or absent; empty if the model finished by itself."""
    judgement: Judgement | None = None
    ask: AskBack | None = None


@dataclass(slots=True)
class Findings:
    """What research ends with."""

    draft: Draft = field(default_factory=Draft)
    rounds: int = 0
    programs: list[str] = field(default_factory=list)
    """Those that ran without an error."""
    results: list[str] = field(default_factory=list)
    """What each round showed, the opening query first."""
    usage: Usage = field(default_factory=Usage)
    messages: Sequence[Message] = ()
    missing: Sequence[str] = ()
    """In deep mode, the parts that were not researched."""
    error: SleuthError | None = None
    """What ended a specialist early. It is not raised, as its evidence and its cost still count."""


class Research:
    """One question. A search or graph specialist only gathers, and the synthesis only answers."""

    def __init__(
        self,
        question: str,
        host: QueryHost,
        models: Models,
        sandbox: SandboxSource,
        settings: Settings,
        background: Background,
        emit: Emit,
        role: Role = "general",
        budget: Budget | None = None,
    ) -> None:
        model, judge = models
        effort = background.effort(question)
        self._max_rounds, tokens = limits(settings, effort)
        self._budget = budget or Budget(tokens, model.context_tokens, background.spent, effort)
        self._lab_description = ""
        self._dialogue = Dialogue(model, self._budget, background.approach, emit)
        self._found = Findings()
        self._emit = emit
        self._question = question
        self._host = host
        self._settings = settings
        self._background = background
        self._role = role
        self._gathers_only = role in ("search", "graph")
        meant = self._meant = "\n".join([question, *background.focus.rewrites[:1]])
        self._judge = Judge(judge, meant, host.corpus, host.evidence)
        wish = settings.judge_context
        self._may_share = (
            (wish == "shared" or (wish == "auto" and is_at_its_vendor(model.name)))
            and judge.name == model.name
            and role == "general"
            and background.approach.mode == "code"
        )
        self._sandbox = sandbox
        self._relevance = Relevance(meant)
        self._may_ask = (
            background.approach.ask_back and role == "general" and not background.resumed
        )
        self._corrections = 0
        self._insisted = False
        self._rebuilt = False
        self._looks_left: int | None = None
        """During the repair, how many rounds it may still run."""

    async def run(self) -> Findings:
        found = self._found
        try:
            await self._open()
            await self._attempt(found.draft)
            if (judged := found.draft.judgement) and _faults(judged):
                await self._repair(judged)
            if PREDICTED in (found.draft.text or "").lower() and not self._host.lab:
                self._emit(Notice(text=NO_LAB))
        except SleuthError as error:
            if not self._gathers_only:
                raise
            found.error = error
        found.usage, found.messages = self._budget.usage, self._dialogue.messages
        return found

    async def _open(self) -> None:
        """Start from the opening query, whose results the host holds; or from the user's reply."""
        await self._instruct()
        if resumed := self._background.resumed:
            self._found.rounds = resumed.rounds
            self._dialogue.restart(resumed.messages)
            changed = await in_thread(self._background.changed_files, self._host)
            self._dialogue.say("reply", reply=resumed.reply, changed=changed)
            return
        history = self._budget.history_chars if self._background.transcript else 0
        merged = self._budget.merged_chars(self._dialogue.tokens + history // 3)
        is_merged = self._role == "synthesis"
        opening = await self._take(merged if is_merged else self._budget.opening_chars)
        self._found.results.append(opening)
        self._emit(events.Results(round=0, text=opening))
        await in_thread(self._begin, opening, self._budget.history_chars)

    async def _instruct(self) -> None:
        """A lab that cannot run is left out of the prompt, and the question goes on without it."""
        lab = self._host.lab
        if lab and (trouble := await lab.check()):
            self._emit(Notice(text=f"The lab was not used. {trouble}"))
        elif lab:
            self._lab_description = await lab.describe()
            if self._role == "general" and self._budget.effort is not LOOKUP:
                self._raise_limits()  # getting code to run takes a few tries
        may_ask = self._background.approach.ask_back and self._role == "general"
        advice: LabAdvice = "full" if may_need_a_run(self._meant) else "brief"
        self._dialogue.instruct(
            self._role, may_ask=may_ask, lab=advice if self._lab_description else None
        )

    async def _attempt(self, draft: Draft) -> None:
        await self._research(draft)
        if draft.text is None or self._gathers_only:
            return
        self._emit(Step(stage="judge", text="Checking the answer"))
        transcript = self._transcript()
        with self._host.evidence.including(self._host.earlier):
            draft.judgement = await self._judge.judge(draft.text, self._budget.left, transcript)
        self._budget.usage += draft.judgement.usage
        for correction in draft.judgement.corrections:
            self._emit(Notice(text=correction))
        self._emit(events.Judged(answer=draft.judgement.answer, verdict=draft.judgement.verdict))
        self._emit(events.Spent(usage=self._budget.usage))

    def _transcript(self) -> Transcript | None:
        """One that was rebuilt lacks the programs, and so what its runs executed."""
        dialogue = self._dialogue
        if not (self._may_share and dialogue.cached) or self._rebuilt:
            return None
        shown = copy(self._host.evidence)  # as it is before that of earlier turns is added
        return Transcript(dialogue.system, tuple(dialogue.messages[:-1]), shown)

    async def _research(self, draft: Draft) -> None:
        dialogue, must_answer = self._dialogue, False
        while True:
            is_repair = self._looks_left is not None
            if not is_repair:
                self._follow_parts()
            only_answers = self._looks_left == 0 if is_repair else self._role == "synthesis"
            limit = "" if only_answers else self._limit_reached()
            if must_answer := must_answer or only_answers or bool(limit):
                if self._gathers_only:  # its share is spent, which is no fault if it got to work
                    draft.shortfall = "" if self._found.rounds else limit
                    return
                draft.shortfall = limit
                await self._demand_answer(limit)
            elif not (is_repair or self._gathers_only):
                self._tell_budget()
            await dialogue.call("answer" if must_answer else "model")
            reply, finish = dialogue.reply, dialogue.finish

            if finish == "overflow" and not self._rebuilt:
                await self._rebuild(dialogue.tokens // 3)
            elif finish in ("refused", "blocked", "overflow"):
                draft.shortfall = dialogue.fault
                return
            elif dialogue.calls or (reply.code and not must_answer):
                await self._run_round(reply.code, dialogue.calls)
            elif reply.ask and self._may_ask and not must_answer and reply.ask.is_a_choice:
                draft.ask = reply.ask
                return
            elif text := self._answer_in(reply, must_answer):
                draft.text = text
                if finish == "length" and (reply.cut or not reply.answer):
                    draft.shortfall = "The answer was cut by the limit on a reply's length."
                return
            elif must_answer and self._may_insist():
                self._insisted = True
            elif must_answer:
                draft.text = dialogue.last_prose or None
                draft.shortfall = f"{limit} The model gave no answer when asked.".strip()
                return
            elif reply.complete and not reply.ask:
                must_answer = True
            else:
                self._correct(reply)

    def _follow_parts(self) -> None:
        """The model's own list of parts tells better than the wording how broad a question is."""
        if self._role == "general" and len(self._dialogue.parts) >= MANY_PARTS:
            self._budget.effort = BROAD
            self._raise_limits()

    def _raise_limits(self) -> None:
        self._max_rounds, self._budget.limit = limits(self._settings, BROAD)

    def _tell_budget(self) -> None:
        dialogue = self._dialogue
        tokens = self._budget.room_for_results(dialogue.tokens, dialogue.cached)
        # Each token of results is paid for when it is read, and held back again for the answer.
        tokens = max(MIN_RESULT_TOKENS, tokens // 2, min(tokens, self._budget.effort.results))
        rounds = self._max_rounds - self._found.rounds
        dialogue.say("budget", rounds=rounds, tokens=round(tokens, -2), parts=dialogue.parts)

    def _may_insist(self) -> bool:
        """A model that ignores the demand for an answer hears it once more, if that fits."""
        fits = self._budget.room_to_answer(self._dialogue.tokens) >= 0
        return fits and not self._insisted and self._corrections < MAX_CORRECTIONS

    def _answer_in(self, reply: Parsed, must_answer: bool) -> str | None:
        """Untagged prose counts where nothing else could be meant."""
        if reply.edits:
            return reply.edited(self._found.draft.text or "")
        uses_tools = (
            self._background.approach.mode == "tools" and self._dialogue.finish == "complete"
        )
        is_meant = (must_answer or reply.complete or uses_tools) and not (reply.code or reply.ask)
        return reply.answer or (reply.prose if is_meant else None)

    def _correct(self, reply: Parsed) -> None:
        self._corrections += 1
        self._dialogue.say(
            "correction",
            reply=reply,
            finish=self._dialogue.finish,
            mode=self._background.approach.mode,
            may_ask=self._may_ask,
            answers=not self._gathers_only,
        )
        self._emit(Notice(text=f"{self._dialogue.fault} Asking again."))

    def _limit_reached(self) -> str:
        is_repair = self._looks_left is not None
        if self._rebuilt and not is_repair:
            return "Research stopped because the model's context was full."
        if self._corrections >= MAX_CORRECTIONS:
            return f"Research stopped after {MAX_CORRECTIONS} replies that could not be used."
        if is_repair:  # it was offered its look-up only if that fits
            return ""
        if self._found.rounds >= self._max_rounds:
            return f"Research stopped at its limit of rounds ({self._max_rounds})."
        if not self._budget.allows_round(self._dialogue.tokens, self._dialogue.cached):
            return "Research stopped at the limit of its token budget or of the model's context."
        return ""

    async def _demand_answer(self, limit: str) -> None:
        room = self._budget.room_to_answer(self._dialogue.tokens)
        if room < -self._budget.judge_tokens // 2 and not self._rebuilt:
            await self._rebuild(self._dialogue.tokens + room - self._dialogue.base_tokens)
        repairs = self._looks_left is not None
        parts = () if repairs else self._dialogue.parts
        self._dialogue.say("synthesis", limit=limit, parts=parts, repairs=repairs)

    async def _run_round(self, code: str | None, calls: Sequence[ToolCall]) -> None:
        self._found.rounds += 1
        if self._looks_left:
            self._looks_left -= 1
        written = code or "\n".join(f"{call.name}({call.arguments})" for call in calls)
        self._emit(events.Code(round=self._found.rounds, code=written))
        self._emit(Step(stage="program", text=f"Running round {self._found.rounds}"))
        room = self._budget.result_chars(self._dialogue.tokens)
        if calls:
            results, errors = await run_calls(self._host, calls, room, self._relevance)
            self._dialogue.report(results)
            text, error = "\n\n".join(r.text for r in results), "\n".join(errors) or None
        else:
            text, error = await self._run_program(written, room)
        self._found.results.append(text)
        self._emit(events.Results(round=self._found.rounds, text=text, error=error))

    async def _run_program(self, code: str, room: int) -> tuple[str, str | None]:
        outcome = await (await self._sandbox()).run(code, self._host)
        error = outcome.error and clip_middle(outcome.error, min(1_500, room // 2))
        text = await self._take(room - len(error or ""), code)
        self._found.programs += [] if error else [code]
        self._dialogue.say("results", results=text, error=error, lost=outcome.variables_lost)
        return text, error

    async def _repair(self, failed: Judgement) -> None:
        self._may_ask = False
        self._corrections = min(self._corrections, MAX_CORRECTIONS - 1)
        dialogue, budget = self._dialogue, self._budget
        # Only changed claims are judged again, so the judge needs less than its full share.
        budget.effort = replace(budget.effort, judge=budget.judge_tokens * 2 // 3)
        is_synthesis = self._role == "synthesis"
        added = _TOKENS_A_FAULT * (_faults(failed) + 1) + (_API_TOKENS if is_synthesis else 0)
        fits = budget.allows_round(dialogue.tokens + added, dialogue.cached)
        if (may_look := fits and self._max_rounds > 0) and is_synthesis:
            dialogue.teach_lookups()
        self._looks_left = int(may_look)
        dialogue.say("repair", verdict=failed.verdict, may_look=may_look)
        if budget.room_to_answer(dialogue.tokens) < 0:
            self._emit(
                Notice(text="The answer failed its check, and no room was left to repair it.")
            )
            return
        self._emit(Step(stage="repair", text="Repairing the answer"))
        repaired = Draft()
        try:
            await self._attempt(repaired)
        except ModelError as error:
            self._emit(Notice(text=f"The repair failed. {error}"))
        if repaired.judgement and _standing(repaired.judgement) >= _standing(failed):
            self._found.draft.text, self._found.draft.judgement = repaired.text, repaired.judgement
            if self._dialogue.finish == "length":
                self._found.draft.shortfall = repaired.shortfall
        else:
            self._emit(Notice(text="The repair was no better, so the first answer stands."))

    async def _rebuild(self, tokens: int) -> None:
        """Start the transcript again from the best of the evidence."""
        self._rebuilt = True
        chars = int(max(tokens - 300, 200) * CHARS_A_TOKEN)
        text = await in_thread(self._host.retake, chars)
        self._dialogue.restart()
        await in_thread(self._begin, text, self._budget.history_chars // 4)
        self._emit(
            Notice(text="The transcript was too long, so it was rebuilt from the best evidence.")
        )

    def _begin(self, results: str, history_chars: int) -> None:
        corpus, background = self._host.corpus, self._background
        explores = self._budget.effort.name != "lookup" and self._role != "synthesis"
        scopes = (found.scope for found in self._host.evidence.context())
        self._dialogue.say(
            "question",
            question=self._question,
            foreign=foreign_language(self._question, corpus.snapshot),
            languages=counts(languages(corpus), 5),
            folders=counts(folders(corpus), 10),
            beside=files_beside(scopes, corpus) if explores else {},
            results=results,
            lab=self._lab_description if explores else "",
            history=background.transcript.render(history_chars),
            changed=background.changed_files(self._host),
            recalled=background.recalled is not None,
            language=background.language,
            audience=self._settings.tenant_name,
            tone=self._settings.tone,
            role=self._role,
            attachments=[attachment.name for attachment in background.focus.attachments],
            effort=self._budget.effort.name,
            reply_tokens=self._budget.reply_tokens,
            parts=background.parts,
            missing=background.missing,
            examples=background.examples if background.approach.mode == "code" else (),
        )

    async def _take(self, chars: int, program: str = "") -> str:
        return await in_thread(self._host.take, chars, program, self._relevance)


def _faults(judgement: Judgement) -> int:
    verdict = judgement.verdict
    return len(verdict.unverified) + sum(claim.failed for claim in verdict.claims)


def _standing(judgement: Judgement) -> tuple[bool, bool, bool, int, float]:
    verdict = judgement.verdict
    faults = _faults(judgement)
    return verdict.valid, verdict.checked, not verdict.unverified, -faults, verdict.score
