"""OpenAI, and any server that OPENAI_BASE_URL names."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace

from sleuth.llm import lm_studio, ollama
from sleuth.llm.backend import Backend, Ending
from sleuth.llm.chat_completions import ChatBackend
from sleuth.llm.connection import probe
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import Failure
from sleuth.llm.prices import listed_window
from sleuth.llm.protocol import Request
from sleuth.llm.responses import ResponsesBackend, may_think
from sleuth.llm.served import only_model, served_models
from sleuth.settings import Settings
from sleuth.threads import in_thread

CONTEXT_TOKENS = 128_000
UNKNOWN_CONTEXT_TOKENS = 32_768
"""For a server that does not say. Too high a guess comes back as an overflow."""
_OPENAIS_HOSTS = (".api.openai.com", ".openai.azure.com")


def open_backend(endpoint: Endpoint, model: str | None, settings: Settings) -> Backend:
    root = endpoint.url.removesuffix("/v1")
    if endpoint.is_local and ollama.is_ollama(endpoint, root):
        # It needs its guard against cut prompts, whichever variable names it.
        return ollama.open_backend(replace(endpoint, url=root), model, settings)
    model = model or only_model(endpoint, endpoint.url, endpoint.provider.default_model)
    window = settings.context_tokens or listed_window(endpoint, model)
    if f".{endpoint.host}".endswith(_OPENAIS_HOSTS):
        return ResponsesBackend(endpoint, model, window or CONTEXT_TOKENS)
    window = window or _served_window(endpoint, root, model)
    if endpoint.is_local:
        window = window or lm_studio.loaded_window(endpoint, root, model, settings.model_timeout)
    return CompatibleBackend(endpoint, model, window or UNKNOWN_CONTEXT_TOKENS)


class CompatibleBackend:
    """Chat Completions, until a gateway passes on OpenAI's advice to use the Responses API."""

    def __init__(self, endpoint: Endpoint, model: str, context_tokens: int) -> None:
        self.endpoint = endpoint
        self.model = model
        self.context_tokens = context_tokens
        self._chat = ChatBackend(endpoint, endpoint.url, model, context_tokens, may_think(model))
        self._responses: ResponsesBackend | None = None

    async def attempt(self, request: Request) -> AsyncGenerator[str | Ending, None]:
        if self._responses is None:
            try:
                async with aclosing(self._chat.attempt(request)) as items:
                    async for item in items:
                        yield item
                return
            except Failure as failure:
                if failure.kind != "other_api":
                    raise
            opened = await in_thread(
                ResponsesBackend, self.endpoint, self.model, self.context_tokens
            )
            self._responses = self._responses or opened
        async with aclosing(self._responses.attempt(request)) as items:
            async for item in items:
                yield item

    async def close(self) -> None:
        await self._chat.close()
        if self._responses:
            await self._responses.close()


def _served_window(endpoint: Endpoint, root: str, model: str) -> int | None:
    with suppress(Failure):
        models = served_models(endpoint, endpoint.url)
        for served in models:
            if served.window and (served.id == model or len(models) == 1):
                return served.window
        if endpoint.is_local:
            match probe(endpoint, f"{root}/props"):  # llama.cpp
                case {"default_generation_settings": {"n_ctx": int(window)}}:
                    return window
    return None
