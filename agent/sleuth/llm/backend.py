"""What a provider's unit supplies: one attempt at a call, with no retry and no deadline."""

from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass
from typing import Protocol

from sleuth.llm.endpoints import Endpoint
from sleuth.llm.protocol import Finish, Request, Tool, ToolCall
from sleuth.llm.usage import estimate_tokens

THINKING_TOKENS = 8_000
"""Added to the output limit of a model whose thinking counts against that limit."""


@dataclass(frozen=True, slots=True)
class Counts:
    """Tokens as the provider reported them. `input` includes both kinds of cached token."""

    input: int | None = None
    output: int | None = None
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True, slots=True)
class Ending:
    finish: Finish
    counts: Counts
    calls: tuple[ToolCall, ...] = ()
    thinking: str = ""
    detail: str = ""


class Backend(Protocol):
    endpoint: Endpoint
    model: str
    context_tokens: int

    def attempt(self, request: Request) -> AsyncGenerator[str | Ending, None]:
        """Yield text, then an `Ending` if the provider sent one; or raise `Failure`.

        An empty string shows that the stream is alive, as it is while a model thinks.
        """

    async def close(self) -> None: ...


def estimate_input(request: Request) -> int:
    return estimate_fixed(request.system, request.tools) + sum(m.size for m in request.messages)


def estimate_fixed(system: str, tools: Iterable[Tool]) -> int:
    return estimate_tokens(system + "".join(f"{t.description}{t.parameters}" for t in tools))
