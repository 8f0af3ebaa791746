from contextlib import aclosing

import httpx2
import pytest

from sleuth.llm import connection, openai, retry
from sleuth.llm.protocol import Message, Request
from sleuth.llm.providers import open_model
from sleuth.settings import Settings
from tests.llm.wire import ANTHROPIC, GEMINI, KEY, OPENAI, RESPONSES, Server

QUESTION = Request("Be exact.", (Message("user", "Who calls total?"),), max_tokens=100)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.001)


@pytest.fixture
def server(monkeypatch):
    """Every request that an SDK or a probe makes lands here, and none reaches a network."""
    server, real = Server(), connection.client_options
    mocked = {"transport": httpx2.MockTransport(server), "trust_env": False}
    monkeypatch.setattr(connection, "client_options", lambda endpoint: real(endpoint) | mocked)
    for wire in (ANTHROPIC, GEMINI, OPENAI):
        monkeypatch.setenv(wire.variable, KEY)
    return server


@pytest.fixture
def gateway(monkeypatch):
    """Chat Completions at OpenAI's prices and windows."""
    monkeypatch.setattr(openai, "_OPENAIS_HOSTS", ())


@pytest.fixture(
    params=[ANTHROPIC, GEMINI, RESPONSES, OPENAI], ids=["anthropic", "gemini", "openai", "chat"]
)
def wire(request):
    if request.param is OPENAI:
        request.getfixturevalue("gateway")
    return request.param


@pytest.fixture
def call():
    """Open a model, make one call, and return all that it yielded."""

    async def call(spec, request=QUESTION, **settings):
        model = open_model(spec, Settings(**settings))
        try:
            async with aclosing(model.stream(request)) as items:
                return [item async for item in items]
        finally:
            await model.close()

    return call
