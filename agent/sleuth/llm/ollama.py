"""Ollama: Chat Completions, with a guard against its habit of cutting a prompt in silence.

That API can neither set the window nor forbid the cut. So Ollama's own API is asked how large the
window is, and whether a prompt fits.
"""

import json
from contextlib import suppress

from sleuth.llm.backend import Backend, estimate_input
from sleuth.llm.chat_completions import ChatBackend, chat_messages, tool_options
from sleuth.llm.connection import json_object, probe
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import Failure
from sleuth.llm.protocol import Request
from sleuth.llm.served import only_model
from sleuth.settings import Settings

SMALLEST_DEFAULT_WINDOW = 4_096
TEMPLATE_TOKENS = 32
"""The most that a chat template is taken to add to a message."""


def open_backend(endpoint: Endpoint, model: str | None, settings: Settings) -> Backend:
    model = model or only_model(endpoint, f"{endpoint.url}/v1")
    if not is_ollama(endpoint, endpoint.url):  # a proxy may pass on only /v1
        return OllamaBackend(endpoint, model, None, settings.context_tokens, thinks=True)
    try:
        shown = probe(endpoint, f"{endpoint.url}/api/show", {"model": model})
        window = _loaded_window(endpoint, model, settings.model_timeout)
    except Failure as failure:
        raise failure.error(endpoint, model) from None
    thinks = "thinking" in (shown.get("capabilities") or ())
    return OllamaBackend(endpoint, model, window, settings.context_tokens, thinks)


def is_ollama(endpoint: Endpoint, root: str) -> bool:
    """Whether Ollama's own API answers at `root`. Raises `ModelError` if nothing answers."""
    try:
        return isinstance(probe(endpoint, f"{root}/api/ps").get("models"), list)
    except Failure as failure:
        if failure.kind == "unreachable":
            raise failure.error(endpoint, "") from None
        return False


class OllamaBackend(ChatBackend):
    def __init__(
        self, endpoint: Endpoint, model: str, window: int | None, wanted: int | None, thinks: bool
    ) -> None:
        # The setting cannot widen a window that the server has fixed.
        context_tokens = min(filter(None, (window, wanted)), default=SMALLEST_DEFAULT_WINDOW)
        super().__init__(endpoint, f"{endpoint.url}/v1", model, context_tokens, thinks)
        self._window = window

    async def _output_limit(self, request: Request) -> int:
        """Keep prompt and reply inside the window, past which Ollama forgets the prompt."""
        limit = await super()._output_limit(request)
        free = await self._free_tokens(request, limit)
        if free <= 1:
            raise Failure("overflow")
        return min(limit, free - 1)

    async def _free_tokens(self, request: Request, wanted: int) -> int:
        if self._window is None:
            return self.context_tokens - estimate_input(request)
        messages, tools = chat_messages(request), tool_options(request).get("tools", [])
        functions = [call["function"] for m in messages for call in m.get("tool_calls", ())]
        # A token holds at least a byte, so a short prompt needs no counting.
        most = sum(len(message["content"].encode()) + TEMPLATE_TOKENS for message in messages)
        most += len(json.dumps(tools + functions)) if tools else 0
        if most + wanted < self._window:
            return self._window - most
        # Reading the prompt is not wasted: the real call finds it in the server's cache.
        for function in functions:  # Ollama's own API takes an object here
            function["arguments"] = json.loads(function["arguments"])
        key = self.endpoint.key
        response = await self._http.post(
            f"{self.endpoint.url}/api/chat",
            headers={"Authorization": f"Bearer {key}"} if key else None,
            json={
                "model": self.model,
                "messages": messages,
                **({"tools": tools} if tools else {}),
                "stream": False,
                "truncate": False,
                "options": {"num_predict": 1},
            },
        )
        return self._window - int(json_object(response)["prompt_eval_count"])


def _loaded_window(endpoint: Endpoint, model: str, seconds: float) -> int | None:
    """The window depends on the server's settings and memory, so only a loaded model shows it."""
    probe(endpoint, f"{endpoint.url}/api/generate", {"model": model, "stream": False}, seconds)
    names = (model.lower(), f"{model.lower()}:latest")
    with suppress(Failure):
        for loaded in probe(endpoint, f"{endpoint.url}/api/ps").get("models") or ():
            match loaded:
                case {"name": str(name), "context_length": int(window)} if name.lower() in names:
                    return window
    return None
