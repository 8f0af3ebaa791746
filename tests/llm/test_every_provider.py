"""The behaviour that all providers share, through each one's real SDK."""

import asyncio
import json
import traceback
from dataclasses import replace
from email.utils import formatdate
from time import time
from types import SimpleNamespace

import httpx2
import pytest

from sleuth.llm import retry
from sleuth.llm.backend import THINKING_TOKENS
from sleuth.llm.protocol import Message, ModelError, Request, Retrying
from sleuth.llm.providers import open_model
from sleuth.llm.text import whole_reply
from sleuth.settings import Settings
from tests.llm.conftest import QUESTION
from tests.llm.wire import ANTHROPIC, GEMINI, KEY, OPENAI, RESPONSES, error, sse


@pytest.fixture
def pauses(monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(retry, "asyncio", SimpleNamespace(sleep=sleep, timeout=asyncio.timeout))
    return pauses


async def test_text_streams_then_one_reply_has_tokens_and_cost(server, wire, call):
    server.script = [wire.reply("<co", "de>価格", "</code>")]
    *texts, reply = await call(wire.spec)
    assert texts == ["<co", "de>価格", "</code>"]
    assert (reply.text, reply.finish) == ("<code>価格</code>", "complete")
    usage = reply.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1000, 600, 50)
    assert (usage.cost_usd, usage.estimated) == (pytest.approx(wire.dollars), False)
    assert KEY in "".join(server.calls[0].headers.values())
    assert server.visits == []


async def test_thinking_is_not_part_of_the_reply(server, wire, call):
    end = wire.end(wire.reasons["complete"])
    server.script = [sse(wire.thought("<code>draft()</code>"), wire.text("real"), end)]
    text, reply = await call(wire.spec)
    assert text == reply.text == "real"


@pytest.mark.parametrize(
    ("texts", "sent", "told"),
    [
        ((), "complete", "empty"),
        ((" \n",), "complete", "empty"),
        (("<code>sh",), "length", "length"),
        ((), "length", "length"),
    ],
)
async def test_empty_and_cut_replies_are_told_apart(server, wire, call, texts, sent, told):
    server.script = [wire.reply(*texts, finish=sent)]
    assert (await call(wire.spec))[-1].finish == told


async def test_a_request_that_does_not_fit_is_an_overflow(server, wire, call):
    server.script = [error(400, wire.too_long)]
    [reply] = await call(wire.spec)
    assert (reply.finish, reply.usage.spent) == ("overflow", 0)


async def test_missing_counts_are_estimated_and_marked(server, wire, call):
    server.script = [wire.reply("x" * 350, counted=False)]
    usage = (await call(wire.spec))[-1].usage
    assert (usage.input_tokens, usage.output_tokens, usage.estimated) == (8, 101, True)


async def test_an_unknown_price_is_none(server, wire, call):
    server.script = [wire.reply("ok")]
    reply = (await call(wire.spec.split(":")[0] + ":unheard-of"))[-1]
    assert reply.usage.cost_usd is None


@pytest.mark.parametrize(
    ("headers", "seconds"), [({"retry-after": "17"}, 17), ({"retry-after-ms": "2500"}, 2.5)]
)
async def test_a_named_wait_is_obeyed(server, wire, call, pauses, headers, seconds):
    server.script = [error(429, "Slow down", headers), wire.reply("ok")]
    retrying, _, reply = await call(wire.spec)
    assert pauses == [retrying.wait_seconds] == [seconds]
    assert "limiting requests" in retrying.reason
    assert reply.text == "ok"


async def test_a_wait_may_be_a_date_or_stand_in_the_body(server, wire, call, pauses):
    server.script = [
        error(429, "Slow down", {"retry-after": formatdate(time() + 60, usegmt=True)}),
        error(429, "You exceeded your current quota", details=[{"retryDelay": "31s"}]),
        error(429, "Slow down", {"retry-after": "nan"}),
        wire.reply("ok"),
    ]
    await call(wire.spec)
    assert 30 < pauses[0] <= 60
    assert pauses[1:] == [31, pytest.approx(0.004, rel=0.3)]


@pytest.mark.parametrize(("wait", "timeout"), [(600, 3000), (20, 10)])
async def test_a_wait_too_long_is_reported(server, wire, call, pauses, wait, timeout):
    server.script = [error(429, "Slow down", {"retry-after": str(wait)})]
    with pytest.raises(ModelError, match=f"asks for a wait of {wait} s. Try again later"):
        await call(wire.spec, model_timeout=timeout)
    assert pauses == []


async def test_only_one_layer_retries(server, wire, call):
    server.script = [error(503, "Down") for _ in range(20)]
    with pytest.raises(ModelError, match=r"overloaded \(HTTP 503: Down\)"):
        await call(wire.spec)
    assert len(server.calls) == 4


@pytest.mark.parametrize("fault", ["overload", "no finish", "reset"])
async def test_a_broken_stream_is_void_retried_and_counted(server, wire, call, fault):
    tail = {"overload": [wire.overload], "no finish": [], "reset": [httpx2.ReadError("reset")]}
    server.script = [sse(wire.text("half a rep"), *tail[fault]), wire.reply("whole")]
    void, retrying, text, reply = await call(wire.spec)
    assert (void, type(retrying), text, reply.text) == ("half a rep", Retrying, "whole", "whole")
    assert ("Overloaded" if fault == "overload" else "unfinished") in retrying.reason
    assert (reply.usage.output_tokens, reply.usage.estimated) == (53, True)


async def test_a_silent_stream_is_given_up(server, wire, call):
    server.script = [sse(wire.text("a"), 3600.0) for _ in range(2)]
    with pytest.raises(ModelError, match=r"went silent.*SLEUTH_MODEL_SILENCE"):
        await call(wire.spec, model_silence=0.1)


async def test_a_trickle_meets_the_deadline(server, wire, call):
    server.script = [sse(*[wire.thought("hm"), 0.01] * 10_000)]
    with pytest.raises(ModelError, match=r"did not finish in time.*SLEUTH_MODEL_TIMEOUT"):
        await call(wire.spec, model_timeout=0.2)


async def test_cancelling_closes_the_stream(server, wire):
    response = sse(wire.text("a"), 3600.0)
    server.script = [response]
    model = open_model(wire.spec, Settings())
    items = model.stream(Request("", (Message("user", "q"),), 10))
    assert await anext(items) == "a"
    waiting = asyncio.ensure_future(anext(items))
    await asyncio.sleep(0.01)
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting
    assert response.is_closed
    await model.close()


@pytest.mark.parametrize(
    ("status", "message", "expected"),
    [
        (401, f"Incorrect key {KEY}\n\x1b[2J", "refused access .*Check [A-Z]+_API_KEY"),
        (400, "API key not valid. Please pass a valid API key.", "Check [A-Z]+_API_KEY"),
        (404, "model: nope", "no such model.*Check the name"),
        (429, "insufficient_quota", "out of credit"),
        (400, "x" * 220 + KEY + "y" * 9000, "rejected the request"),
    ],
    ids=["key", "key as a 400", "model", "credit", "long"],
)
async def test_a_lasting_failure_is_one_line_at_once(server, wire, call, status, message, expected):
    server.script = [error(status, message)]
    with pytest.raises(ModelError, match=expected) as caught:
        await call(wire.spec)
    assert str(caught.value).isprintable() and len(str(caught.value)) < 450
    assert KEY[:10] not in "".join(traceback.format_exception(caught.value))
    assert len(server.calls) == 1


async def test_an_unreachable_endpoint_is_named_without_its_password(
    server, wire, call, monkeypatch
):
    monkeypatch.setenv(wire.url_variable, "https://me:pw%21x@models.example/v1")
    server.script = [httpx2.ConnectError("no route for me:pw!x") for _ in range(2)]
    with pytest.raises(ModelError) as caught:
        await call(wire.spec)
    assert str(caught.value).startswith("Cannot reach https://models.example/v1 (no route")
    assert wire.url_variable in str(caught.value)
    assert "pw" not in str(caught.value)


@pytest.mark.parametrize(
    "answer",
    [
        {"status_code": 200, "html": "<html>Log in</html>"},
        {"status_code": 200, "text": "data: {nonsense\n\n"},
        {"status_code": 200, "text": "event: message_delta\ndata: [1]\n\n"},
        {"status_code": 307, "headers": {"location": "https://elsewhere.example/messages"}},
    ],
    ids=["page", "not JSON", "another shape", "redirect"],
)
async def test_something_that_is_not_the_api_points_at_the_url(server, wire, call, answer):
    server.script = [httpx2.Response(**answer) for _ in range(3)]
    with pytest.raises(ModelError, match=wire.url_variable):
        await call(wire.spec)
    assert "elsewhere.example" not in {request.url.host for request in server.calls}


async def test_blank_messages_and_lone_surrogates_can_be_sent(server, wire, call):
    messages = (Message("user", "caf\udce9"), Message("assistant", ""), Message("user", "again"))
    server.script = [wire.reply("\ud83d", "\ude42")]
    assert (await call(wire.spec, Request("s", messages, 10)))[-1].text == "🙂"
    assert "caf\ufffd" in str(server.sent) and "(empty)" in str(server.sent)


def test_the_setting_decides_the_window(server, wire):
    assert open_model(wire.spec, Settings()).context_tokens >= 200_000
    assert open_model(wire.spec, Settings(context_tokens=8000)).context_tokens == 8000


async def test_connecting_is_timed_and_a_slow_first_byte_is_not(server, wire, call):
    server.script = [wire.reply("ok")]
    await call(wire.spec)
    timeout = server.calls[0].extensions["timeout"]
    assert (timeout["connect"], timeout["read"]) == (5, None)


async def test_pings_are_signs_of_life_until_the_deadline(server, wire, call):
    ping = b"\n" if wire is GEMINI else b": ping\n\n"
    ping = {"type": "ping"} if wire is ANTHROPIC else ping
    server.script = [sse(*[ping, 0.005] * 100_000)]
    with pytest.raises(ModelError, match="did not finish in time"):
        await call(wire.spec, model_silence=0.25, model_timeout=0.6)
    assert len(server.calls) == 1


@pytest.mark.parametrize("kind", ["text", "thought"])
async def test_a_stream_without_end_is_cut_at_the_limit(server, wire, call, monkeypatch, kind):
    monkeypatch.setattr(retry, "THINKING_TOKENS", 0)
    server.script = [response := sse(*[getattr(wire, kind)("again ")] * 100_000)]
    reply = (await call(wire.spec, replace(QUESTION, max_tokens=10)))[-1]
    assert (reply.finish, len(reply.text)) == ("length", 80 if kind == "text" else 0)
    assert reply.usage.estimated
    assert response.is_closed or wire is GEMINI  # its SDK closes it when it is collected


async def test_a_reply_may_use_the_room_that_was_meant_for_thinking(server, wire, call):
    server.script = [wire.reply(text := "word " * THINKING_TOKENS)]
    reply = (await call(wire.spec))[-1]
    assert (reply.finish, reply.text) == ("complete", text)


def effort_in(wire, sent):
    path = {
        ANTHROPIC: ("output_config", "effort"),
        GEMINI: ("generationConfig", "thinkingConfig", "thinking_level"),
        RESPONSES: ("reasoning", "effort"),
        OPENAI: ("reasoning_effort",),
    }[wire]
    for name in path:
        sent = (sent or {}).get(name)
    return sent and sent.lower()


@pytest.mark.parametrize(
    ("setting", "wished", "sent"),
    [(None, None, None), ("high", None, "high"), ("high", "low", "low"), ("low", "high", "low")],
)
async def test_the_lower_effort_is_sent(server, wire, call, setting, wished, sent):
    server.script = [wire.reply("ok")]
    await call(wire.spec, replace(QUESTION, effort=wished), effort=setting)
    assert effort_in(wire, server.sent) == sent


async def test_a_model_that_refuses_a_calls_effort_is_asked_without_from_then_on(server, wire):
    server.script = [error(400, "It does not support thinking"), wire.reply("a"), wire.reply("b")]
    model = open_model(wire.spec, Settings())
    for text in "ab":
        assert (await whole_reply(model, replace(QUESTION, effort="low"))).text == text
    assert [effort_in(wire, json.loads(c.content)) for c in server.calls] == ["low", None, None]
    await model.close()


async def test_a_refused_setting_of_effort_is_named(server, wire, call):
    server.script = [error(400, "This model does not support the effort parameter.")]
    with pytest.raises(ModelError, match="unset SLEUTH_EFFORT"):
        await call(wire.spec, effort="max")


@pytest.mark.parametrize(("cached", "dollars"), [({}, 0.0025), ({"cache_read": 0}, 0.0013)])
async def test_the_users_own_price_comes_first(server, wire, call, cached, dollars):
    for name in (wire.spec, wire.spec.partition(":")[2]):
        server.script = [wire.reply("ok")]
        reply = (await call(wire.spec, prices={name: {"input": 2, "output": 10, **cached}}))[-1]
        assert reply.usage.cost_usd == pytest.approx(dollars)
