"""A deployment on Azure OpenAI, through its v1 API, which needs no API version."""

import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from sleuth.errors import needs_extra
from sleuth.llm.backend import Backend
from sleuth.llm.endpoints import Endpoint
from sleuth.llm.openai import CONTEXT_TOKENS
from sleuth.llm.prices import listed_window
from sleuth.llm.responses import ResponsesBackend
from sleuth.settings import Settings
from sleuth.threads import in_thread

_SCOPE = "https://cognitiveservices.azure.com/.default"


def open_backend(endpoint: Endpoint, model: str, settings: Settings) -> Backend:
    # The portal shows the address with several endings.
    resource = re.sub(r"(?<!/)/openai(/.*)?$", "", endpoint.url)
    endpoint = replace(endpoint, url=f"{resource}/openai/v1")
    window = settings.context_tokens or listed_window(endpoint, model) or CONTEXT_TOKENS
    return ResponsesBackend(endpoint, model, window, None if endpoint.key else _entra_token())


def _entra_token() -> Callable[[], Awaitable[str]]:
    with needs_extra("Azure with no AZURE_OPENAI_API_KEY", "azure"):
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    # It would print its own account of a failure that is already reported.
    logging.getLogger("azure").addHandler(logging.NullHandler())
    token = get_bearer_token_provider(DefaultAzureCredential(), _SCOPE)
    return lambda: in_thread(token)
