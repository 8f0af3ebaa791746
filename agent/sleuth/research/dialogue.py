"""The conversation with the researching model. It only grows, so that providers can cache it."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import cache
from typing import Literal

from sleuth.llm.backend import estimate_fixed
from sleuth.llm.protocol import (
    Finish,
    Message,
    Model,
    Reply,
    Request,
    Retrying,
    Tool,
    ToolCall,
    ToolResult,
)
from sleuth.llm.text import as_data, without_thinking
from sleuth.research.approach import Approach, Mode, Role
from sleuth.research.budget import Budget
from sleuth.research.events import Analysed, AnswerText, Emit, Notice, Spent, Step
from sleuth.research.replies import Parsed, parse_reply
from sleuth.research.tools import TOOLS, TOOLS_WITH_LAB
from sleuth.resources import asset_folder, render_prompt

_FAULTS: dict[Finish, str] = {
    "complete": "The model's reply held neither a program nor an answer.",
    "length": "The model's reply was cut by the limit on its length.",
    "empty": "The model's reply was empty.",
    "refused": "The model refused to reply. Reword the question, or choose another model.",
    "blocked": "The provider blocked the reply. Reword the question, or choose another model.",
    "overflow": "The request does not fit the model. Set SLEUTH_CONTEXT_TOKENS to its real size.",
}
_STEPS = {"model": "Thinking", "answer": "Writing the answer"}


_EXAMPLES: dict[Role, tuple[str, ...]] = {
    "general": ("search", "refine", "expand", "aggregate"),
    "search": ("search", "refine"),
    "graph": ("expand", "trace"),
    "synthesis": (),
}
SMALL_WINDOW = 8_000


LabAdvice = Literal["brief", "full"] | None


@cache
def system_prompt(role: Role, mode: Mode, ask_back: bool, lab: LabAdvice, short: bool) -> str:
    """The short one leaves out the rarer calls and advice, which would fill a small window."""
    folder = asset_folder("framework_examples")
    paths = [path for name in _EXAMPLES[role] for path in folder.glob(f"*_{name}.py")]
    examples = [path.read_text(encoding="utf-8").strip() for path in paths]
    return render_prompt(
        "research", examples=examples, role=role, mode=mode, ask_back=ask_back, lab=lab, short=short
    )


class _AnswerStream:
    """Passes on the answer in a reply while the reply is still arriving."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._text = self._sent = ""
        self._due = 0

    def add(self, chunk: str) -> None:
        """Parsing after every chunk would take time as the square of the reply's length."""
        self._text += chunk
        if len(self._text) >= self._due:
            self._due = len(self._text) + len(self._text) // 100
            self.flush()

    def flush(self) -> None:
        answer = parse_reply(self._text, cut=True).answer if "<answer" in self._text else None
        if answer and answer != self._sent and answer.startswith(self._sent):
            self._emit(AnswerText(text=answer[len(self._sent) :]))
            self._sent = answer


class Dialogue:
    def __init__(self, model: Model, budget: Budget, approach: Approach, emit: Emit) -> None:
        self._emit = emit
        self._model = model
        self._budget = budget
        self._approach = approach
        self._is_small = budget.context < SMALL_WINDOW
        self.system = ""
        self._tools: tuple[Tool, ...] = ()
        self.base_tokens = 0
        self.calls: tuple[ToolCall, ...] = ()
        self.reply = Parsed("")
        self.finish: Finish = "empty"
        self._detail = ""
        self.last_prose = ""
        self.parts: list[str] = []
        """What the model says that the question asks."""
        self.restart()

    def instruct(self, role: Role, *, may_ask: bool, lab: LabAdvice) -> None:
        """Set the system prompt and the tools, before the first call."""
        mode = self._approach.mode
        self.system = system_prompt(role, mode, may_ask, lab, self._is_small)
        tools = TOOLS_WITH_LAB if lab else TOOLS
        self._tools = tools if mode == "tools" and role != "synthesis" else ()
        self.base_tokens = estimate_fixed(self.system, self._tools)
        self.restart()

    def teach_lookups(self) -> None:
        """For the synthesis, whose system prompt does not say how to look anything up."""
        if self._approach.mode == "tools":
            self._tools, self.cached = TOOLS, 0
            self._counted_tokens += estimate_fixed("", TOOLS)
        else:
            example = 'show(rag.scope().named("Cart.total"))'
            self.say("research_programs", examples=[example], short=self._is_small)

    def restart(self, messages: Sequence[Message] = ()) -> None:
        self.messages = list(messages)
        for message in messages:
            if message.role == "assistant":
                self.parts = self.parts or parse_reply(message.content).parts
        self._counted_messages, self._counted_tokens = 0, self.base_tokens
        self.cached = 0
        """The tokens that the next call can expect from the provider's cache."""

    @property
    def tokens(self) -> int:
        """The provider's own count as far as there is one, and an estimate for the rest."""
        fresh = self.messages[self._counted_messages :]
        return self._counted_tokens + sum(message.size + 4 for message in fresh)

    @property
    def fault(self) -> str:
        """What to say of the last reply, if it could not be used."""
        detail = f" The provider says: {self._detail.rstrip('.')}." if self._detail else ""
        return _FAULTS[self.finish] + detail

    def say(self, prompt: str, **values: object) -> None:
        text = render_prompt(prompt, data=as_data, **values)
        is_open = self.messages and self.messages[-1].role == "user"
        last = self.messages.pop() if is_open else Message("user", "")
        self.messages.append(replace(last, content=f"{last.content}\n\n{text}".lstrip()))

    def report(self, results: Sequence[ToolResult]) -> None:
        self.messages.append(Message("user", "", results=tuple(results)))

    async def call(self, stage: Literal["model", "answer"]) -> None:
        """Get the next reply, and leave it in `reply` and `finish`."""
        self._emit(Step(stage=stage, text=_STEPS[stage]))
        room, may_call = self._budget.reply_tokens, stage == "model"
        request = Request(self.system, tuple(self.messages), room, True, self._tools, may_call)
        draft = _AnswerStream(self._emit)
        async with aclosing(self._model.stream(request)) as stream:
            async for item in stream:
                if isinstance(item, Reply):
                    draft.flush()
                    self._hear(item, may_call and bool(self._tools))
                elif isinstance(item, Retrying):
                    draft = _AnswerStream(self._emit)
                    self._emit(Notice(text=f"{item.reason} Retrying in {item.wait_seconds:.0f} s."))
                    self._emit(Step(stage=stage, text=_STEPS[stage]))
                else:
                    draft.add(item)
        if self.reply.analysis:
            self._emit(Analysed(analysis=self.reply.analysis))
        self._emit(Spent(usage=self._budget.usage))

    def _hear(self, reply: Reply, may_call: bool) -> None:
        usage = reply.usage
        self._budget.usage += usage
        self._detail = reply.detail
        self.reply, self.finish = (
            parse_reply(reply.text, cut=reply.finish == "length"),
            reply.finish,
        )
        self.parts = self.parts or self.reply.parts
        visible = Message("assistant", without_thinking(reply.text), reply.calls).size
        self._budget.thinking = max(self._budget.thinking, usage.output_tokens - visible)
        # The last of the calls in a cut reply is unfinished.
        self.calls = reply.calls if may_call and reply.finish == "complete" else ()
        if self._tools and self.reply.code:  # with tools, code is only ever quoted
            self.reply = Parsed(reply.text, prose=without_thinking(reply.text).strip())
        if self.reply.prose and not (self.reply.code or self.reply.cut or self.calls):
            self.last_prose = self.reply.prose
        if usage.input_tokens:
            self._counted_messages, self._counted_tokens = len(self.messages), usage.input_tokens
        self.cached = usage.input_tokens if usage.cached_tokens else 0
        kept = self.reply.kept or ("" if self.calls else "(nothing)")
        thinking = reply.thinking if self.calls else ""
        self.messages.append(Message("assistant", kept, self.calls, thinking=thinking))
