"""The tools' signatures. What does the work is imported apart, as the handshake must not wait."""

import asyncio
from collections.abc import Callable, Coroutine
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal
from weakref import WeakKeyDictionary

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent
from pydantic import BeforeValidator, Field

from sleuth.errors import UsageError
from sleuth.server.mcp.call import Call, Target
from sleuth.server.mcp.checked import Checked
from sleuth.server.mcp.results import Answer, Changed, Hits, Learned, Lines, Output, Result

if TYPE_CHECKING:
    from sleuth.server.runtime import Runtime

MAX_PROGRAMS = 8
"""At once, for each tenant. Each has a sandbox, with its memory."""

Started = Callable[[Context], Coroutine[Any, Any, "Runtime"]]
"""Gives the runtime that a call may use."""

Repo = Annotated[
    str | None,
    BeforeValidator(lambda name: (name.strip() or None) if isinstance(name, str) else name),
    Field(description="A registered name, not a path. Needed if there are several."),
]
Rev = Annotated[str | None, Field(max_length=400, description="A commit, tag or branch to read.")]
With = Annotated[
    list[str] | None, Field(validation_alias="with", description="More repositories, by name.")
]
Attachments = Annotated[
    list[dict[Literal["name", "text"], str]] | None,
    Field(description="Diffs, logs or tracebacks."),
]
Lab = Annotated[bool | None, Field(description="Run code. By default, if the server allows it.")]
Filters = Annotated[
    dict[str, Any] | None,
    Field(description='Scope fields, like {"file": {"glob": "src/*"}, "is_test": false}.'),
]


def preload() -> None:
    """Slow. Afterwards the tools' imports do not hold up the event loop."""
    for module in ("asking", "checking", "learning", "lookups"):
        import_module(f"sleuth.server.mcp.{module}")


class Tools:
    def __init__(self, started: Started) -> None:
        self._started = started
        self._slots: WeakKeyDictionary[Runtime, asyncio.Semaphore] = WeakKeyDictionary()

    async def ask(
        self,
        context: Context,
        question: str | None = None,
        conversation_id: Annotated[str | None, Field(description="To follow up.")] = None,
        run_id: Annotated[str | None, Field(description="To wait for a running question.")] = None,
        deep: Annotated[bool, Field(description="For a broad question. It costs more.")] = False,
        mode: Annotated[
            Literal["code", "tools"], Field(description="How its model looks.")
        ] = "code",
        ask_back: Annotated[bool, Field(description="Let it ask which thing is meant.")] = False,
        reply_to: Annotated[str | None, Field(description="The run that is waiting.")] = None,
        attachments: Attachments = None,
        lab: Lab = None,
        repo: Repo = None,
        rev: Rev = None,
        with_: With = None,
    ) -> Annotated[CallToolResult, Answer]:
        runtime, call = await self._begin(context)
        from sleuth.server.mcp import asking

        if reply_to and question is None:
            raise UsageError("Give the reply as `question`: an option's number, or free words.")
        if run_id and not reply_to:
            return _sent(await asking.poll(runtime, call, run_id, question))
        if question is None:
            raise UsageError("Give a `question`, or the `run_id` of one that is running.")
        request = asking.question_of(
            question,
            conversation_id=conversation_id or None,
            deep=deep,
            research_mode=mode,
            ask_back=ask_back,
            reply_to=reply_to or None,
            attachments=attachments or (),
            lab=lab,
        )
        return _sent(await asking.ask(runtime, call, Target(repo, rev, with_), request))

    async def query(
        self,
        context: Context,
        code: Annotated[str, Field(description="Python that uses `rag` and `show`.")],
        lab: Lab = None,
        repo: Repo = None,
        rev: Rev = None,
        with_: With = None,
    ) -> Annotated[CallToolResult, Output]:
        runtime, call = await self._begin(context)
        from sleuth.server.mcp import lookups

        slots = self._slots.setdefault(runtime, asyncio.Semaphore(MAX_PROGRAMS))
        return _sent(await lookups.query(runtime, call, Target(repo, rev, with_), code, slots, lab))

    async def search(
        self,
        context: Context,
        text: str,
        top_k: Annotated[int, Field(ge=1, le=200)] = 10,
        mode: Literal["hybrid", "semantic", "lexical"] = "hybrid",
        filters: Filters = None,
        repo: Repo = None,
        rev: Rev = None,
        with_: With = None,
    ) -> Annotated[CallToolResult, Hits]:
        runtime, call = await self._begin(context)
        from sleuth.server.mcp import lookups

        target = Target(repo, rev, with_)
        return _sent(await lookups.search(runtime, call, target, text, top_k, mode, filters or {}))

    async def read(
        self,
        context: Context,
        file: Annotated[str, Field(max_length=4_096, description="Relative to the root.")],
        start_line: Annotated[int, Field(ge=1)] = 1,
        end_line: Annotated[int | None, Field(ge=1)] = None,
        repo: Repo = None,
        rev: Rev = None,
    ) -> Annotated[CallToolResult, Lines]:
        runtime, call = await self._begin(context)
        from sleuth.server.mcp import lookups

        return _sent(
            await lookups.read(runtime, call, Target(repo, rev), file, start_line, end_line)
        )

    async def check(
        self,
        context: Context,
        text: str,
        file: Annotated[str | None, Field(max_length=4_096, description="The text's own.")] = None,
        use_model: bool = True,
        repo: Repo = None,
    ) -> Annotated[CallToolResult, Checked]:
        runtime, call = await self._begin(context)
        from sleuth.server.mcp import checking

        return _sent(await checking.check(runtime, call, repo, text, file, use_model))

    async def mark(
        self, context: Context, run_id: str, mark: Literal["good", "bad", "none"]
    ) -> Annotated[CallToolResult, Changed]:
        runtime, _ = await self._begin(context)
        from sleuth.server.mcp import learning

        return _sent(await learning.mark(runtime, run_id, None if mark == "none" else mark))

    async def examples(
        self, context: Context, clear: bool = False, repo: Repo = None
    ) -> Annotated[CallToolResult, Learned]:
        runtime, _ = await self._begin(context)
        from sleuth.server.mcp import learning

        return _sent(await learning.examples(runtime, repo, clear=clear))

    async def _begin(self, context: Context) -> tuple["Runtime", Call]:
        call = Call(context)
        doing = "Opening the repositories"
        return await call.attend(self._started(context), lambda: doing, "Call again."), call


def _sent(result: Result) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(text=result.as_text())],
        structured_content=result.model_dump(mode="json", exclude_none=True),
    )
