"""A broad question: split it, let two specialists gather evidence at once, then write one answer.

Every specialist is the ordinary loop with a role.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, get_args

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sleuth.errors import SleuthError
from sleuth.llm.protocol import Message, Models, Request
from sleuth.llm.text import as_data, read_json, whole_reply
from sleuth.llm.usage import Usage
from sleuth.query.host import QueryHost
from sleuth.query.overview import folders
from sleuth.query.render.blocks import counts
from sleuth.research import events
from sleuth.research.approach import Specialist
from sleuth.research.background import Background
from sleuth.research.budget import Allowance, Budget
from sleuth.research.effort import BROAD, limits
from sleuth.research.events import Emit, Notice, Step
from sleuth.research.loop import Findings, Research
from sleuth.research.opening import run_opening
from sleuth.resources import render_prompt
from sleuth.sandbox.pool import SandboxSource
from sleuth.settings import Settings
from sleuth.store.errors import CorruptIndexError
from sleuth.threads import in_thread

MAX_PARTS = 6
SPECIALISTS_SHARE = 0.55
"""Of the tokens left after the split. The rest is for the answer and the judge."""


class Part(BaseModel):
    question: str = Field(min_length=3, max_length=500)
    specialist: Specialist


_PARTS = TypeAdapter[list[Part]](Annotated[list[Part], Field(min_length=1, max_length=MAX_PARTS)])


class DeepResearch:
    def __init__(
        self,
        question: str,
        host: QueryHost,
        models: Models,
        new_sandbox: Callable[[], SandboxSource],
        settings: Settings,
        background: Background,
        emit: Emit,
    ) -> None:
        self._question = question
        self._host = host
        self._models = models
        self._model = models[0]
        self._new_sandbox = new_sandbox
        self._settings = settings
        self._background = background
        self._emit = emit
        _, tokens = limits(settings, BROAD)
        self._budget = Budget(tokens, self._model.context_tokens, background.spent, BROAD)
        self._spent_by: dict[Specialist, Usage] = {}

    async def run(self) -> Findings:
        """Those of the synthesis, with the rounds, programs and tokens of all."""
        self._emit(Step(stage="split", text="Splitting the question"))
        parts = await self._split()
        self._emit(events.Split(parts=[(part.specialist, part.question) for part in parts]))
        shares = {s: [p.question for p in parts if p.specialist == s] for s in get_args(Specialist)}
        shares = {name: questions for name, questions in shares.items() if questions}
        tokens = int(self._budget.left * SPECIALISTS_SHARE / len(shares))
        hosts = [self._host.fork(nth, len(shares)) for nth in range(len(shares))]
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._consult(host, name, questions, tokens))
                for host, (name, questions) in zip(hosts, shares.items(), strict=True)
            ]
        self._host.gather(hosts)
        gathered = [task.result() for task in tasks]
        errors = [found.error for found in gathered if found.error]
        damage = [error for error in errors if isinstance(error, CorruptIndexError)]
        if damage or (len(errors) == len(shares) and not any(f.rounds for f in gathered)):
            raise (damage or errors)[0]
        return await self._synthesise([part.question for part in parts], gathered)

    @property
    def _usage(self) -> Usage:
        return sum(self._spent_by.values(), self._budget.usage)

    async def _split(self) -> list[Part]:
        meant = next(iter(self._background.focus.rewrites), self._question)
        system = render_prompt("split", most=MAX_PARTS)
        where = as_data(counts(folders(self._host.corpus), 10))
        messages = [Message("user", f"<question>{as_data(meant)}</question>\nFolders: {where}")]
        for _ in range(2):
            reply = await whole_reply(self._model, Request(system, tuple(messages), 500, False))
            self._budget.usage += reply.usage
            self._emit(events.Spent(usage=self._usage))
            try:
                parsed = read_json(reply.text)
                return _PARTS.validate_python(
                    parsed.get("parts") if isinstance(parsed, dict) else parsed
                )
            except ValidationError as error:
                problem = error.errors()[0]
                cause = f"{'.'.join(map(str, ('parts', *problem['loc'])))}: {problem['msg']}"
                correction = Message("user", f"{cause}. Reply with the JSON alone.")
                messages += [Message("assistant", reply.text), correction]
        self._emit(
            Notice(text="The split was unreadable, so both specialists got the whole question.")
        )
        return [Part.model_construct(question=meant, specialist=s) for s in get_args(Specialist)]

    async def _consult(
        self, host: QueryHost, name: Specialist, parts: list[str], tokens: int
    ) -> Findings:
        def emit(event: events.Ongoing) -> None:
            if isinstance(event, events.Spent):
                self._spent_by[name] = event.usage
                self._emit(events.Spent(usage=self._usage))
            elif isinstance(event, events.BySpecialist):
                self._emit(event.model_copy(update={"specialist": name}))
            elif not isinstance(event, events.AnswerText):
                self._emit(event)

        focus = replace(self._background.focus, rewrites=parts)
        approach, examples = self._background.approach, self._background.examples
        background = Background(focus, approach=approach, examples=examples, parts=parts)
        sandbox, budget = self._new_sandbox(), Allowance(tokens, self._model.context_tokens)
        try:
            await in_thread(run_opening, host, "", focus)
            found = await Research(
                self._question,
                host,
                self._models,
                sandbox,
                self._settings,
                background,
                emit,
                name,
                budget,
            ).run()
        except SleuthError as error:
            found = Findings(error=error)
        if failure := found.error or found.draft.shortfall:
            found.missing = parts
            self._emit(Notice(text=f"The {name} specialist did not finish. {failure}"))
        return found

    async def _synthesise(self, parts: Sequence[str], gathered: list[Findings]) -> Findings:
        missing = [part for one in gathered for part in one.missing]
        background = replace(
            self._background, spent=self._usage, parts=parts, missing=missing, examples=()
        )
        found = await Research(
            self._question,
            self._host,
            self._models,
            lambda: self._new_sandbox()(),  # only a repair runs a program, and only one
            self._settings,
            background,
            self._emit,
            "synthesis",
        ).run()
        found.rounds += sum(one.rounds for one in gathered)
        found.programs[:0] = [code for one in gathered for code in one.programs]
        if missing:
            found.missing = missing
            found.draft.shortfall = found.draft.shortfall or "A part was not researched."
        return found
