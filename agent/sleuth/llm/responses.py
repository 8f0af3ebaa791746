"""OpenAI's Responses API, the only one on which its newer models call tools while they think."""

import json
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import asdict
from hashlib import sha256
from typing import Any

from openai.types.responses import Response, ResponseOutputItem, ResponseUsage

from sleuth.llm import connection
from sleuth.llm.backend import THINKING_TOKENS, Counts, Ending
from sleuth.llm.chat_completions import open_client, sorted_failures
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import from_response
from sleuth.llm.protocol import Finish, Message, Request, ToolCall

_LEAST_OUTPUT_TOKENS = 16


class ResponsesBackend:
    """Nothing is stored at OpenAI, so thinking comes to us sealed and goes back with the calls."""

    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        context_tokens: int,
        token: Callable[[], Awaitable[str]] | None = None,
    ) -> None:
        """`token` gives a fresh credential, where there is no key."""
        self.endpoint = endpoint
        self.model = model
        self.context_tokens = context_tokens
        http = connection.async_client(endpoint)
        self._client = open_client(endpoint.url, token or endpoint.key, http)
        self._responses = self._client.responses  # a lazy import, kept off the event loop

    async def attempt(self, request: Request) -> AsyncGenerator[str | Ending, None]:
        ending: Ending | None = None
        items: list[ResponseOutputItem] = []
        refused = False
        with sorted_failures():
            stream = await self._responses.create(
                model=self.model,
                input=[item for message in request.messages for item in _items(message)],
                stream=True,
                store=False,
                **self._options(request),
            )
            async with stream:
                async for event in stream:
                    text = ""
                    if event.type == "response.output_text.delta":
                        text = event.delta
                    elif event.type == "response.refusal.delta":
                        text, refused = event.delta, True
                    elif event.type == "response.output_item.done":
                        items.append(event.item)
                    elif event.type == "response.completed" or event.type == "response.incomplete":
                        ending = _ending(event.response, items, refused)
                    elif event.type == "response.failed":
                        raise from_response(200, event.response.to_dict().get("error"))
                    elif event.type == "error":
                        raise from_response(200, event.to_dict())
                    yield text
        if ending:
            yield ending

    async def close(self) -> None:
        await self._client.close()

    def _options(self, request: Request) -> dict[str, Any]:
        limit = request.max_tokens + (THINKING_TOKENS if may_think(self.model) else 0)
        options: dict[str, Any] = {
            "max_output_tokens": max(limit, _LEAST_OUTPUT_TOKENS),
            # The key sends requests that share a prefix to the same cache.
            "prompt_cache_key": sha256(request.system.encode()).hexdigest()[:32],
        }
        if request.system:
            options["instructions"] = request.system
        if request.effort:
            options["reasoning"] = {"effort": request.effort}
        if request.tools:
            # A strict schema would make every argument required.
            tools = [{"type": "function", "strict": False, **asdict(t)} for t in request.tools]
            options |= {"tools": tools, "tool_choice": "auto" if request.may_call else "none"}
        return options


def may_think(model: str) -> bool:
    return not model.startswith(("gpt-3", "gpt-4"))


def _items(message: Message) -> list[Any]:
    items = [*json.loads(message.thinking or "{}").get("reasoning", ())]
    items += [
        {"type": "function_call_output", "call_id": result.call.id, "output": result.text}
        for result in message.results
    ]
    if message.content:
        items.append({"role": message.role, "content": message.content})
    for call in message.calls:
        function = {"name": call.name, "arguments": json.dumps(call.as_object)}
        items.append({"type": "function_call", "call_id": call.id, **function})
    return items


def _ending(response: Response, items: list[ResponseOutputItem], refused: bool) -> Ending:
    finish: Finish = "refused" if refused else "complete"
    if response.status == "incomplete":
        reason = response.incomplete_details and response.incomplete_details.reason
        finish = "blocked" if reason == "content_filter" else "length"
    calls = tuple(
        ToolCall(item.call_id, item.name, item.arguments)
        for item in items
        if item.type == "function_call"
    )
    # One that is not sealed is a mere reference, to something that was not stored.
    sealed = [
        item.to_dict(exclude_none=True)
        for item in items
        if item.type == "reasoning" and item.encrypted_content
    ]
    thinking = json.dumps({"reasoning": sealed}) if calls else ""
    return Ending(finish, _counts(response.usage) if response.usage else Counts(), calls, thinking)


def _counts(usage: ResponseUsage) -> Counts:
    details = usage.input_tokens_details
    read, written = (details.cached_tokens, details.cache_write_tokens) if details else (0, 0)
    return Counts(usage.input_tokens, usage.output_tokens, read or 0, written or 0)
