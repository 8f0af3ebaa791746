"""The ways of answering that an evaluation compares."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from sleuth.evaluation import shell
from sleuth.judge.citations import Verifier
from sleuth.lab.opening import open_lab
from sleuth.llm.protocol import Message, Model, Request
from sleuth.llm.text import as_data, whole_reply, without_thinking
from sleuth.query.engine import SearchDefaults
from sleuth.query.plans import Plan, Scopes, Search
from sleuth.query.render.page import Showing
from sleuth.query.rows import Found
from sleuth.research.approach import AskBack, Example
from sleuth.research.budget import Budget
from sleuth.research.effort import BROAD, limits
from sleuth.research.events import Notice, Ongoing, Results
from sleuth.research.question import Question
from sleuth.research.result import ContextScope, Result
from sleuth.resources import render_prompt
from sleuth.runs.execute import Earlier, run_question
from sleuth.runs.services import Services
from sleuth.threads import in_thread
from sleuth.workspace.workspace import View, Workspace

WITHOUT_MODEL = frozenset({"loop", "search"})
"""The arms that can measure retrieval alone."""
_TRACED = ("notice", "split", "code", "results", "analysis", "verdict")


@dataclass(slots=True)
class Trial:
    """One question in one arm."""

    workspace: Workspace
    services: Services
    repository: str
    question: str
    trace: list[Ongoing] = field(default_factory=list)
    examples: Sequence[Example] = ()
    user: Callable[[AskBack], Awaitable[str]] | None = None
    """Replies when the model asks back."""


async def full_loop(trial: Trial, **approach: object) -> Result:
    def emit(event: Ongoing) -> None:
        if event.type in _TRACED:
            trial.trace.append(event)

    question = Question.model_validate({"message": trial.question, **approach})
    earlier = Earlier(examples=lambda _: trial.examples)
    result = await run_question(question, trial.workspace, trial.services, emit, earlier)
    if result.ask and trial.user:
        reply = await trial.user(result.ask)
        emit(Notice(text=f"Asked back: {result.ask}\nThe reply: {reply}"))
        question, earlier = Question(message=reply), Earlier(asked=result)
        result = await run_question(question, trial.workspace, trial.services, emit, earlier)
    return result


async def one_search(trial: Trial) -> Result:
    """The ten best hits, with as much room as one round has; then one answer, and no judge."""

    async def read(view: View) -> Result:
        host = trial.workspace.host(view)
        host.lookups.search_defaults = SearchDefaults(by_file=True)
        search = Scopes(plan=Plan(steps=[Search(text=trial.question)]))
        receipt = await in_thread(host.look_up, search)
        result = Result(question=trial.question, regime=host.lookups.regime, notes=receipt.notes)
        result.context = [ContextScope.of(row) for row in receipt.rows if isinstance(row, Found)]
        if models := await trial.services.models():
            host.show(Showing(receipt.rows, [receipt]))
            text = host.take(_budget(trial, models[0]).result_chars(0))
            trial.trace.append(Results(round=0, text=text))
            await _answer(trial, models[0], result, text)
            marks = Verifier(host.corpus, host.evidence).references(result.answer or "")
            result.citations = list(dict.fromkeys(c for mark in marks for c in mark.citations))
        return result

    return await trial.workspace.read_async(read)


async def closed_book(trial: Trial) -> Result:
    models = await trial.services.models()
    assert models, "the runner refuses this arm without a model"
    result = Result(question=trial.question)
    await _answer(trial, models[0], result, None)
    return result


async def shell_only(trial: Trial) -> Result:
    models, settings = await trial.services.models(), trial.workspace.settings
    assert models, "the runner refuses this arm without a model"
    _, tokens = limits(settings, BROAD)  # the most that the loop may spend
    lab = open_lab(trial.workspace.repository, settings)
    try:
        return await shell.answer_with_shell(
            trial.question, trial.repository, models[0], lab, tokens, trial.trace.append
        )
    finally:
        await lab.close()


async def _answer(trial: Trial, model: Model, result: Result, evidence: str | None) -> None:
    system = render_prompt(
        "baseline", repository=trial.repository, has_evidence=evidence is not None
    )
    content = f"<question>{as_data(trial.question)}</question>"
    if evidence is not None:
        content += f"\n<results>\n{as_data(evidence)}\n</results>"
    request = Request(
        system, (Message("user", content),), _budget(trial, model).reply_tokens, False
    )
    reply = await whole_reply(model, request)
    result.model, result.usage = model.name, reply.usage
    result.answer = without_thinking(reply.text).strip() or None
    result.partial = reply.finish != "complete"


def _budget(trial: Trial, model: Model) -> Budget:
    return Budget(trial.workspace.settings.max_tokens, model.context_tokens)


ARMS: dict[str, Callable[[Trial], Awaitable[Result]]] = {
    "loop": full_loop,
    "search": one_search,
    "closed": closed_book,
    "shell": shell_only,
    "deep": partial(full_loop, deep=True),
    "tools": partial(full_loop, research_mode="tools"),
    "asks": partial(full_loop, ask_back=True),
    "learned": full_loop,  # only its trials come with examples
}
