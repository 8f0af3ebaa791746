"""The Chat Completions API, which gateways, Ollama, LM Studio, llama.cpp and vLLM all speak."""

import json
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import zip_longest
from typing import Any

import httpx2
import openai
from openai.types import CompletionUsage
from openai.types.chat.chat_completion_chunk import ChatCompletionChunk, ChoiceDelta

from sleuth.llm import connection
from sleuth.llm.backend import THINKING_TOKENS, Counts, Ending, estimate_input
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import Failure, from_response
from sleuth.llm.protocol import Finish, Message, Request, ToolCall

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "content_filter": "blocked",
    "model_length": "overflow",
}
"""Servers have many words for a normal end, so any other reason is `complete`."""
_BROKEN = ("error", "abort", "insufficient_system_resource")
_STREAMED = ("text", "summary")
_WANTS_NEWER_FIELD = re.compile(r"use \W*max_completion_tokens", re.IGNORECASE)


def open_client(
    url: str, key: str | Callable[[], Awaitable[str]], http: httpx2.AsyncClient
) -> openai.AsyncOpenAI:
    key = key or "unused"  # the SDK insists on one
    return openai.AsyncOpenAI(api_key=key, base_url=url, max_retries=0, http_client=http)


@contextmanager
def sorted_failures() -> Iterator[None]:
    """Turn the SDK's errors that carry a reply into `Failure`."""
    try:
        yield
    except openai.APIStatusError as error:
        raise from_response(error.status_code, error.body, error.response.headers) from None
    except openai.APIConnectionError:
        raise
    except openai.APIError as error:
        raise from_response(200, error.body) from None


class ChatBackend:
    def __init__(
        self, endpoint: Endpoint, url: str, model: str, context_tokens: int, thinks: bool
    ) -> None:
        self.endpoint = endpoint
        self.model = model
        self.context_tokens = context_tokens
        self._thinks = thinks
        # Other servers ignore the newer field, but a gateway to OpenAI refuses the older one.
        is_openais = model.startswith(("gpt-5", "gpt-6", "o1", "o3", "o4"))
        self._limit_field = "max_completion_tokens" if is_openais else "max_tokens"
        self._http = connection.async_client(endpoint)
        self._client = open_client(url, endpoint.key, self._http)
        self._completions = self._client.chat.completions  # a lazy import, kept off the event loop

    async def attempt(self, request: Request) -> AsyncGenerator[str | Ending, None]:
        reason: str | None = None
        refused = False
        counts = Counts()
        calls = _Calls()
        with sorted_failures():
            async with await self._start(request) as stream:
                async for chunk in stream:
                    counts = _counts(chunk.usage) if chunk.usage else counts
                    text = ""
                    for choice in chunk.choices or ():
                        reason = choice.finish_reason or reason
                        if delta := choice.delta:
                            refused = refused or bool(delta.refusal)
                            text += delta.content or delta.refusal or ""
                            calls.extend(delta)
                    yield text
        if reason in _BROKEN:
            raise Failure("cut", f"finish reason {reason!r}")
        if reason:
            finish = "refused" if refused else _FINISHES.get(reason, "complete")
            yield Ending(finish, counts, tuple(calls.calls), calls.thinking)

    async def close(self) -> None:
        await self._client.close()

    async def _output_limit(self, request: Request) -> int:
        # vLLM refuses a limit that passes the window, so thinking gets half of what looks free.
        free = self.context_tokens - estimate_input(request) - request.max_tokens
        return request.max_tokens + (max(0, min(THINKING_TOKENS, free // 2)) if self._thinks else 0)

    async def _start(self, request: Request) -> openai.AsyncStream[ChatCompletionChunk]:
        field = self._limit_field
        options = tool_options(request)
        options[field] = await self._output_limit(request)
        try:
            stream: openai.AsyncStream[ChatCompletionChunk] = await self._completions.create(
                model=self.model,
                messages=chat_messages(request),
                stream=True,
                stream_options={"include_usage": True},
                reasoning_effort=request.effort or openai.omit,
                **options,
            )
            return stream
        except openai.BadRequestError as error:
            # Behind a name of the owner's choosing, only this refusal shows whose model it is.
            if field != "max_tokens" or not _WANTS_NEWER_FIELD.search(str(error.body)):
                raise
        self._limit_field = "max_completion_tokens"
        return await self._start(request)


class _Calls:
    """Joins the fragments of a reply's tool calls, and of what a gateway wants back with them."""

    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        self._of_calls: list[dict[str, Any]] = []
        self._of_message: dict[str, Any] = {}

    @property
    def thinking(self) -> str:
        kept = {"message": self._of_message, "calls": self._of_calls}
        return json.dumps(kept) if self.calls and (self._of_message or any(self._of_calls)) else ""

    def extend(self, delta: ChoiceDelta) -> None:
        """A name begins a call. Indexes cannot be trusted: some servers number every call 0."""
        calls = self.calls
        for fragment in delta.tool_calls or ():
            function = fragment.function
            name, arguments = (function.name, function.arguments or "") if function else (None, "")
            if not calls or (name and fragment.id != calls[-1].id):
                calls.append(ToolCall(fragment.id or f"call_{len(calls)}", name or "", arguments))
                self._of_calls.append({})
            else:
                calls[-1] = replace(calls[-1], arguments=calls[-1].arguments + arguments)
            _keep(self._of_calls[-1], fragment.model_extra or {})
        _keep(self._of_message, delta.model_extra or {})


def _keep(kept: dict[str, Any], fields: dict[str, Any]) -> None:
    """Google's signature, DeepSeek's thinking and OpenRouter's blocks, in that order."""
    if signature := fields.get("extra_content"):
        kept["extra_content"] = signature
    if thought := fields.get("reasoning_content"):
        kept["reasoning_content"] = kept.get("reasoning_content", "") + thought
    for part in fields.get("reasoning_details") or ():
        blocks = kept.setdefault("reasoning_details", [])
        last = blocks[-1] if blocks else {}
        is_same = all(last.get(name) == part.get(name) for name in ("type", "index"))
        if not (last and is_same) or "data" in part:  # an encrypted block comes whole
            blocks.append(dict(part))
            continue
        for name, value in part.items():
            if value:
                last[name] = (last.get(name) or "") + value if name in _STREAMED else value


def chat_messages(request: Request) -> list[Any]:
    system = [{"role": "system", "content": request.system}] if request.system else []
    return system + [part for message in request.messages for part in _parts(message)]


def _parts(message: Message) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = [
        {"role": "tool", "tool_call_id": result.call.id, "content": result.text}
        for result in message.results
    ]
    kept = json.loads(message.thinking or "{}")
    if message.content or not parts:
        parts.append({"role": message.role, "content": message.content, **kept.get("message", {})})
    for call, extra in zip_longest(message.calls, kept.get("calls", ())):
        function = {"name": call.name, "arguments": json.dumps(call.as_object)}
        use = {"id": call.id, "type": "function", "function": function, **(extra or {})}
        parts[-1].setdefault("tool_calls", []).append(use)
    return parts


def tool_options(request: Request) -> dict[str, Any]:
    tools = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
    return {"tools": tools, "tool_choice": "auto" if request.may_call else "none"} if tools else {}


def _counts(usage: CompletionUsage) -> Counts:
    details = usage.prompt_tokens_details
    read, written = (details.cached_tokens, details.cache_write_tokens) if details else (0, 0)
    return Counts(usage.prompt_tokens, usage.completion_tokens, read or 0, written or 0)
