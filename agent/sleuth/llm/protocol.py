"""What Sleuth asks of a language model."""

import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from sleuth.errors import SleuthError
from sleuth.llm.usage import Usage, estimate_tokens
from sleuth.settings import Effort

Finish = Literal["complete", "length", "empty", "refused", "blocked", "overflow"]
"""Why a reply ended. `length` is the output limit; `overflow` is a request that did not fit."""


class ModelError(SleuthError):
    """The provider failed, and retrying did not or would not help."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be valid JSON."""

    @property
    def as_object(self) -> dict[str, Any]:
        """For sending the call back, where providers accept nothing but an object."""
        try:
            arguments = json.loads(self.arguments)
        except (ValueError, RecursionError):
            return {}
        return arguments if isinstance(arguments, dict) else {}


@dataclass(frozen=True, slots=True)
class ToolResult:
    call: ToolCall
    text: str


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant"]
    content: str
    calls: tuple[ToolCall, ...] = ()
    results: tuple[ToolResult, ...] = ()
    """One for each call of the message before. They come before `content`."""
    thinking: str = ""
    """The provider's sealed record of the thinking behind the calls, which it wants back."""

    @property
    def size(self) -> int:
        """In tokens, estimated."""
        parts = [self.content, *(c.name + c.arguments for c in self.calls)]
        return sum(map(estimate_tokens, parts + [result.text for result in self.results]))


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    messages: tuple[Message, ...]
    max_tokens: int
    """Room for the visible reply. A provider adds room for thinking where it needs that."""
    cache: bool = True
    """Whether a later request will start with this one, so that caching it pays."""
    tools: tuple[Tool, ...] = ()
    may_call: bool = True
    """False keeps the tools in view, as earlier calls require, and forbids their use."""
    effort: Effort | None = None
    """The most thinking that this call deserves. A model that refuses it is asked without."""


@dataclass(frozen=True, slots=True)
class Retrying:
    """An attempt failed and another follows. The text streamed so far is void."""

    reason: str
    wait_seconds: float


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    finish: Finish
    usage: Usage
    calls: tuple[ToolCall, ...] = ()
    thinking: str = ""
    detail: str = ""
    """The provider's reason for a refusal or a block, as one line."""


class Model(Protocol):
    @property
    def name(self) -> str:
        """`provider:model`."""

    @property
    def context_tokens(self) -> int: ...

    def stream(self, request: Request) -> AsyncGenerator[str | Retrying | Reply, None]:
        """Yield text as it comes, then exactly one `Reply`; or raise `ModelError`."""

    async def close(self) -> None: ...


Models = tuple[Model, Model]
"""The one that researches, and the one that judges."""
