"""Anthropic's Messages API."""

import json
from collections.abc import AsyncGenerator
from dataclasses import replace
from typing import Any

import anthropic
from anthropic.types import MessageParam, TextBlockParam

from sleuth.llm import connection
from sleuth.llm.backend import THINKING_TOKENS, Backend, Counts, Ending
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import from_response
from sleuth.llm.prices import listed_window
from sleuth.llm.protocol import Finish, Message, Request, ToolCall
from sleuth.settings import Settings

CONTEXT_TOKENS = 200_000
Client = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex

_FINISHES: dict[str, Finish] = {
    "end_turn": "complete",
    "tool_use": "complete",
    "stop_sequence": "complete",
    "refusal": "refused",
    "model_context_window_exceeded": "overflow",
}
"""Any other reason leaves the reply unfinished, which is `length`."""


def open_backend(endpoint: Endpoint, model: str, settings: Settings) -> Backend:
    is_token = endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN"
    client = anthropic.AsyncAnthropic(
        api_key=None if is_token else endpoint.key,
        auth_token=endpoint.key if is_token else None,
        base_url=endpoint.url,
        **client_options(endpoint),
    )
    return AnthropicBackend(endpoint, model, settings, client)


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    return {
        "max_retries": 0,
        "timeout": connection.TIMEOUT,  # or it adds a silence limit of its own
        "http_client": connection.async_client(endpoint),
    }


class AnthropicBackend:
    def __init__(self, endpoint: Endpoint, model: str, settings: Settings, client: Client) -> None:
        self.endpoint = endpoint
        self.model = model
        self.context_tokens = (
            settings.context_tokens or listed_window(endpoint, model) or CONTEXT_TOKENS
        )
        self._client = client
        self._messages = self._client.messages  # a lazy import, kept off the event loop

    async def attempt(self, request: Request) -> AsyncGenerator[str | Ending, None]:
        reason: str | None = None
        detail = ""
        usage: dict[str, int] = {}
        blocks: dict[int, dict[str, Any]] = {}
        try:
            stream = await self._messages.create(
                model=self.model,
                system=[_block(request.system, request.cache)]
                if request.system
                else anthropic.omit,
                messages=_messages(request),
                max_tokens=request.max_tokens + THINKING_TOKENS,
                stream=True,
                **_tool_options(request),
                **_effort_options(request),
            )
            async with stream:
                async for event in stream:
                    text = ""
                    if event.type == "content_block_delta" and event.delta.type == "text_delta":
                        text = event.delta.text
                    elif event.type == "content_block_delta":
                        _extend(blocks.setdefault(event.index, {}), event.delta.to_dict())
                    elif event.type == "content_block_start":
                        blocks[event.index] = event.content_block.to_dict()
                    elif event.type == "message_start" and event.message.usage:
                        usage |= event.message.usage.model_dump(exclude_none=True)
                    elif event.type == "message_delta":
                        reason = event.delta.stop_reason or reason
                        if why := event.delta.stop_details:
                            detail = ": ".join(filter(None, (why.category, why.explanation)))
                        usage |= event.usage.model_dump(exclude_none=True) if event.usage else {}
                    yield text
        except anthropic.APIStatusError as error:
            raise from_response(error.status_code, error.body, error.response.headers) from None
        if reason:
            ending = _ending(_FINISHES.get(reason, "length"), usage, list(blocks.values()))
            yield replace(ending, detail=detail)

    async def close(self) -> None:
        await self._client.close()


def _messages(request: Request) -> list[MessageParam]:
    """Mark where the previous request ended, to read the cache, and this one's end, to write it."""
    last = len(request.messages) - 1
    marked = {last - 2, last} if request.cache else {last - 2}
    messages: list[Any] = []
    for position, message in enumerate(request.messages):
        content = _content(message)
        if position in marked:
            content[-1]["cache_control"] = {"type": "ephemeral"}
        messages.append({"role": message.role, "content": content})
    return messages


def _content(message: Message) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = json.loads(message.thinking or "[]")
    for result in message.results:
        blocks.append(
            {"type": "tool_result", "tool_use_id": result.call.id, "content": result.text}
        )
    if message.content:
        blocks.append({"type": "text", "text": message.content})
    for call in message.calls:
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.as_object}
        )
    return blocks


def _tool_options(request: Request) -> dict[str, Any]:
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    choice = {"type": "auto" if request.may_call else "none"}
    return {"tools": tools, "tool_choice": choice} if tools else {}


def _effort_options(request: Request) -> dict[str, Any]:
    effort = "low" if request.effort in ("none", "minimal") else request.effort
    return {"output_config": {"effort": effort}} if effort else {}


def _extend(block: dict[str, Any], delta: dict[str, Any]) -> None:
    for name in ("partial_json", "thinking", "signature"):
        if name in delta:
            block[name] = block.get(name, "") + delta[name]


def _ending(finish: Finish, usage: dict[str, int], blocks: list[dict[str, Any]]) -> Ending:
    uses = [block for block in blocks if block.get("type") == "tool_use"]
    calls = tuple(ToolCall(b["id"], b["name"], b.get("partial_json") or "{}") for b in uses)
    thoughts = [block for block in blocks if block.get("type", "").endswith("thinking")]
    return Ending(finish, _counts(usage), calls, json.dumps(thoughts) if calls else "")


def _block(text: str, cache: bool) -> TextBlockParam:
    block: TextBlockParam = {"type": "text", "text": text}
    if cache:
        block["cache_control"] = {"type": "ephemeral"}
    return block


def _counts(usage: dict[str, int]) -> Counts:
    read = usage.get("cache_read_input_tokens", 0)
    written = usage.get("cache_creation_input_tokens", 0)
    sent = usage.get("input_tokens", 0) + read + written
    return Counts(sent, usage.get("output_tokens"), read, written)
