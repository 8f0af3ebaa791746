"""The `ask` tool: a turn of a conversation, as a run that can outlast one call."""

from contextlib import suppress

import anyio

from sleuth.chat.records import TurnResult
from sleuth.errors import NotFound, SleuthError, UsageError, checked_text, validated
from sleuth.judge.verdict import Citation, Verdict
from sleuth.query.clipping import clip
from sleuth.research.approach import AskBack
from sleuth.research.events import Step
from sleuth.research.question import Question
from sleuth.runs.events import Cancelled, Done, Failed
from sleuth.runs.live import Detached, LiveRun
from sleuth.server.mcp.budget import fitted, some
from sleuth.server.mcp.call import Call, Late, Target
from sleuth.server.mcp.lookups import indexing
from sleuth.server.mcp.results import Answer, Ask, Ruling
from sleuth.server.reading import reading
from sleuth.server.runtime import Runtime

_CLIENT = "mcp"
_CHARS_PER_ITEM = 400
"""When a result is cut, its lists shrink with its text: one item for so many characters."""
_REASON_CHARS = 500
_WITHOUT_MODEL = "`query`, `search` and `read` need no model."


def question_of(text: str, **options: object) -> Question:
    message = checked_text(text, "question")
    return validated(Question, message=message, client=_CLIENT, new_conversation=True, **options)


async def ask(runtime: Runtime, call: Call, target: Target, request: Question) -> Answer:
    try:
        workspace = await runtime.workspace_for(request, target.repo)
    except NotFound as error:
        if error.field != "conversation_id":
            raise
        raise UsageError(
            f"This repository has no conversation {str(request.conversation_id)[:64]!r}. "
            "Leave `conversation_id` out to start a new one."
        ) from None
    workspace = await reading(runtime, workspace, target.rev, target.others)
    run = await runtime.runner.start(request, workspace, runtime.services)
    return await _outcome(runtime, call, run)


async def poll(runtime: Runtime, call: Call, run_id: str, question: str | None) -> Answer:
    run = await runtime.live_run(run_id)
    if run is None:
        raise UsageError(f"No run {run_id[:64]!r} is going on or has ended lately. Ask again.")
    asked_back = isinstance(run.final, Done) and run.final.result.ask
    if asked_back and (await runtime.standing(run))[0] == "answered":
        raise UsageError(
            "That run's question has had its reply, and the research went on in a new run. To "
            f"follow it up, pass conversation_id={run.started.conversation_id!r} and no `run_id`."
        )
    if question and question.strip() not in (run.started.query, run.message):
        if asked_back:
            raise UsageError(f"To reply to that run, pass reply_to={run.id!r} and no `run_id`.")
        raise UsageError(
            "That run has another question. To follow it up, pass "
            f"conversation_id={run.started.conversation_id!r} and no `run_id`."
        )
    return await _outcome(runtime, call, run)


async def _outcome(runtime: Runtime, call: Call, run: LiveRun) -> Answer:
    workspace = runtime.repositories.get(run.started.repo)

    def doing() -> str:
        step = next((n.event for n in reversed(run.events) if isinstance(n.event, Step)), None)
        if step is None:
            return "Waiting for its turn"
        return (step.stage == "index" and indexing(workspace)) or step.text

    try:
        final = await call.attend(run.outcome(), doing, "")
    except Late:
        note = f"Still running ({doing()}). Call `ask` with run_id={run.id!r} for the answer."
        conversation_id = run.started.conversation_id
        return Answer(
            status="running", run_id=run.id, conversation_id=conversation_id, notes=[note]
        )
    except Detached as error:
        raise SleuthError(f"{error} Or call `ask` with run_id={run.id!r}.") from None
    except BaseException:
        with anyio.CancelScope(shield=True), suppress(SleuthError):
            await runtime.runner.cancel(run)
        raise
    if isinstance(final, Failed):
        raise SleuthError(final.message + (f" {_WITHOUT_MODEL}" if final.cause == "model" else ""))
    if isinstance(final, Cancelled):
        raise SleuthError(f"{final.message} Ask again if you still need the answer.")
    assert isinstance(final.result, TurnResult)
    return answer_of(final.result)


def answer_of(result: TurnResult) -> Answer:
    if result.ask:
        return _waiting(result, result.ask)
    text = (result.evidence if result.answer is None else result.answer) or ""
    claims = result.verdict.claims if result.verdict else ()
    lists = {
        "unverified": _labels([cited for cited in result.citations if not cited.verified]),
        "stale": _labels([cited for cited in result.citations if cited.stale]),
        "failed_claims": [
            f"{claim.status}: “{clip(' '.join(claim.text.split()), 100)}” {claim.reason}".rstrip()
            for claim in claims
            if claim.failed
        ],
        "unknown_names": list(result.verdict.unknown_names) if result.verdict else [],
        "sources": _labels([cited for cited in result.citations if cited.verified]),
    }

    notes = some(result.notes)
    if result.answer is not None and result.verdict is None:
        notes.append(f"Taken as {result.intent}, so nothing was researched or judged.")

    def cut_to(chars: int) -> Answer:
        cut = (
            f"Cut after {chars:,} of {len(text):,} characters. "
            f"`sleuth runs show {result.run_id}` prints it whole."
        )
        most = 3 + chars // _CHARS_PER_ITEM
        return Answer(
            status="evidence" if result.answer is None else "answered",
            ask=None,
            verdict=_ruling(result.verdict) if result.verdict else None,
            partial=result.partial,
            answer=None if result.answer is None else text[:chars],
            evidence=text[:chars] if result.answer is None else None,
            run_id=result.run_id,
            conversation_id=result.conversation_id,
            notes=([cut] if chars < len(text) else []) + notes,
            **{name: some(items, most) for name, items in lists.items()},
        )

    return fitted(cut_to, max(len(text), _CHARS_PER_ITEM * max(map(len, lists.values()))))


def _waiting(result: TurnResult, asked: AskBack) -> Answer:
    how = (
        f"To go on, call `ask` with reply_to={result.run_id!r}, and as `question` an option's "
        "number or the user's own words."
    )
    return Answer(
        status="waiting",
        ask=Ask(question=clip(asked.question, _REASON_CHARS), options=some(asked.options, 9)),
        run_id=result.run_id,
        conversation_id=result.conversation_id,
        notes=[how, *some(result.notes)],
    )


def _ruling(verdict: Verdict) -> Ruling:
    reason = clip(verdict.reason, _REASON_CHARS)
    return Ruling(valid=verdict.valid, checked=verdict.checked, score=verdict.score, reason=reason)


def _labels(citations: list[Citation]) -> list[str]:
    return list(dict.fromkeys(map(_label, citations)))


def _label(cited: Citation) -> str:
    """A client never saw the receipt that `[q3]` names, so its first line comes along."""
    if cited.kind != "lines":
        return cited.text.partition("\n")[0] or cited.label
    part = f" cell {cited.cell}" if cited.cell else f" page {cited.page}" if cited.page else ""
    return cited.label + part
