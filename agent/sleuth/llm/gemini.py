"""Google's Gemini API. It caches a repeated prefix without being asked."""

import json
from base64 import b64decode, b64encode
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from itertools import zip_longest
from typing import Any, cast

from google import genai
from google.genai import errors, types

from sleuth.llm import connection
from sleuth.llm.backend import THINKING_TOKENS, Backend, Counts, Ending
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import from_response
from sleuth.llm.prices import listed_window
from sleuth.llm.protocol import Finish, Message, Request, ToolCall
from sleuth.settings import Settings

CONTEXT_TOKENS = 1_000_000

_FINISHES: dict[str, Finish] = {
    "STOP": "complete",
    "MAX_TOKENS": "length",
    "CONTINUATION": "length",
    "MALFORMED_FUNCTION_CALL": "empty",
    "MALFORMED_RESPONSE": "empty",
    "UNEXPECTED_TOOL_CALL": "empty",
}
"""Any other reason is one of Google's many filters, which is `blocked`."""
_LEVELS = {"none": "minimal", "max": "xhigh"}


def open_backend(endpoint: Endpoint, model: str, settings: Settings) -> Backend:
    model = model.removeprefix("models/")
    return GeminiBackend(endpoint, model, settings, api_key=endpoint.key, vertexai=False)


class GeminiBackend:
    def __init__(self, endpoint: Endpoint, model: str, settings: Settings, **account: Any) -> None:
        """`account` tells Google's client whose it is, and whether it is on Vertex AI."""
        self.endpoint = endpoint
        self.model = model
        self.context_tokens = (
            settings.context_tokens or listed_window(endpoint, model) or CONTEXT_TOKENS
        )
        self._http = connection.async_client(endpoint)
        self._client = genai.Client(
            **account,
            http_options=types.HttpOptions(base_url=endpoint.url, httpx_async_client=self._http),
        )

    async def attempt(self, request: Request) -> AsyncGenerator[str | Ending, None]:
        finish: Finish | None = None
        counts, detail = Counts(), ""
        uses: list[types.Part] = []
        try:
            stream = await self._client.aio.models.generate_content_stream(
                model=self.model, contents=_contents(request), config=_config(request)
            )
            chunks = cast(AsyncGenerator[types.GenerateContentResponse, None], stream)
            async with aclosing(chunks):
                async for chunk in chunks:
                    finish = _finish(chunk) or finish
                    detail = _why_blocked(chunk) or detail
                    counts = _counts(chunk.usage_metadata) if chunk.usage_metadata else counts
                    uses += [part for part in chunk.parts or () if part.function_call]
                    yield "".join(part.text or "" for part in chunk.parts or () if not part.thought)
        except errors.APIError as error:
            headers = getattr(error.response, "headers", None)
            raise from_response(error.code or 200, error.details, headers) from None
        if finish:
            yield replace(_ending(finish, counts, uses), detail=detail)

    async def close(self) -> None:
        await self._http.aclose()
        self._client.close()


def _contents(request: Request) -> list[types.ContentUnion]:
    """Results get a turn of their own: Gemini refuses one in which text follows them."""
    return [
        types.Content(role="user" if message.role == "user" else "model", parts=parts)
        for message in request.messages
        for parts in (_results(message), _parts(message))
        if parts
    ]


def _results(message: Message) -> list[types.Part]:
    parts = []
    for result in message.results:
        call, output = result.call, {"output": result.text}
        response = types.FunctionResponse(id=call.id or None, name=call.name, response=output)
        parts.append(types.Part(function_response=response))
    return parts


def _parts(message: Message) -> list[types.Part]:
    parts = [types.Part(text=message.content)] if message.content else []
    signatures = json.loads(message.thinking or "[]")
    for call, signature in zip_longest(message.calls, signatures):
        use = types.FunctionCall(id=call.id or None, name=call.name, args=call.as_object)
        sealed = b64decode(signature) if signature else None
        parts.append(types.Part(function_call=use, thought_signature=sealed))
    return parts


def _ending(finish: Finish, counts: Counts, uses: list[types.Part]) -> Ending:
    functions = [part.function_call for part in uses if part.function_call]
    calls = tuple(ToolCall(f.id or "", f.name or "", json.dumps(f.args or {})) for f in functions)
    signatures = [b64encode(part.thought_signature or b"").decode() for part in uses]
    return Ending(finish, counts, calls, json.dumps(signatures) if calls else "")


def _config(request: Request) -> types.GenerateContentConfig:
    functions = [
        types.FunctionDeclaration(
            name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
        )
        for tool in request.tools
    ]
    forbidden = types.FunctionCallingConfig(mode=types.FunctionCallingConfigMode.NONE)
    may_call = request.may_call or not functions
    level = request.effort and types.ThinkingLevel(_LEVELS.get(request.effort, request.effort))
    return types.GenerateContentConfig(
        thinking_config=types.ThinkingConfig(thinking_level=level) if level else None,
        tools=[types.Tool(function_declarations=functions)] if functions else None,
        tool_config=None if may_call else types.ToolConfig(function_calling_config=forbidden),
        system_instruction=request.system or None,
        max_output_tokens=request.max_tokens + THINKING_TOKENS,
        automatic_continuation=False,  # it would bill further requests, past the limit
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )


def _finish(chunk: types.GenerateContentResponse) -> Finish | None:
    if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
        return "blocked"
    reason = chunk.candidates[0].finish_reason if chunk.candidates else None
    if reason is None or reason == types.FinishReason.FINISH_REASON_UNSPECIFIED:
        return None
    return _FINISHES.get(reason.value, "blocked")


def _why_blocked(chunk: types.GenerateContentResponse) -> str:
    words: tuple[str | None, ...] = ()
    if (feedback := chunk.prompt_feedback) and feedback.block_reason:
        words = feedback.block_reason.value, feedback.block_reason_message
    elif chunk.candidates and _finish(chunk) == "blocked":
        words = chunk.candidates[0].finish_reason, chunk.candidates[0].finish_message
    return ": ".join(filter(None, words))


def _counts(usage: types.GenerateContentResponseUsageMetadata) -> Counts:
    written = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    return Counts(usage.prompt_token_count, written, usage.cached_content_token_count or 0)
