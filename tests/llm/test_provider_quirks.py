import pytest

from sleuth.llm.protocol import Message, ModelError, Request
from sleuth.llm.providers import choose_model
from sleuth.settings import Settings
from tests.llm.wire import ANTHROPIC, GEMINI, OPENAI, RESPONSES, error, sse

TRANSCRIPT = tuple(Message("assistant" if n % 2 else "user", f"turn {n}") for n in range(5))


@pytest.mark.parametrize(
    ("wire", "reason", "finish"),
    [
        (ANTHROPIC, "refusal", "refused"),
        (ANTHROPIC, "model_context_window_exceeded", "overflow"),
        (ANTHROPIC, "pause_turn", "length"),
        (GEMINI, "SAFETY", "blocked"),
        (GEMINI, "RECITATION", "blocked"),
        (GEMINI, "CONTINUATION", "length"),
        (OPENAI, "content_filter", "blocked"),
        (OPENAI, "eos", "complete"),
        (RESPONSES, "content_filter", "blocked"),
    ],
)
async def test_finish_reasons_are_told_apart(server, call, request, wire, reason, finish):
    if wire is OPENAI:
        request.getfixturevalue("gateway")
    server.script = [sse(wire.text("so far"), wire.end(reason))]
    assert (await call(wire.spec))[-1].finish == finish


@pytest.mark.parametrize(
    ("cache", "marked"), [(True, ["system", "turn 2", "turn 4"]), (False, ["turn 2"])]
)
async def test_anthropic_reads_the_cache_and_writes_it_when_that_pays(server, call, cache, marked):
    server.script = [ANTHROPIC.reply("ok")]
    await call(ANTHROPIC.spec, Request("system", TRANSCRIPT, 100, cache))
    blocks = server.sent["system"] + [message["content"][0] for message in server.sent["messages"]]
    assert [block["text"] for block in blocks if "cache_control" in block] == marked
    assert server.sent["max_tokens"] == 8100


async def test_anthropic_cache_writes_are_input_at_their_own_price(server, call):
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 990, "output_tokens": 1}
    start = {"type": "message_start", "message": {"content": [], "usage": usage}}
    end = ANTHROPIC.end("end_turn") | {"usage": {"output_tokens": 20}}
    server.script = [sse(start, ANTHROPIC.text("ok"), end)]
    usage = (await call(ANTHROPIC.spec))[-1].usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1000, 0, 20)
    assert usage.cost_usd == pytest.approx((10 * 3 + 990 * 3.75 + 20 * 15) / 1e6)


async def test_gemini_blocks_a_prompt_with_no_candidate(server, call):
    server.script = [sse({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})]
    [reply] = await call(GEMINI.spec)
    assert (reply.finish, reply.detail) == ("blocked", "PROHIBITED_CONTENT")


async def test_gemini_gets_the_transcript_and_buys_no_continuation(server, call, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    end = {"candidates": [{"finishReason": "CONTINUATION", "continuationToken": "YWJj"}]}
    server.script = [sse(GEMINI.text("a"), end), GEMINI.reply("more")]
    reply = (await call("gemini:models/gemini-2.5-flash", Request("system", TRANSCRIPT, 100)))[-1]
    assert (reply.text, len(server.calls)) == ("a", 1)
    assert server.calls[0].url.path.split("/")[2:] == [
        "models",
        "gemini-2.5-flash:streamGenerateContent",
    ]
    assert [turn["role"] for turn in server.sent["contents"]] == ["user", "model"] * 2 + ["user"]
    assert server.sent["systemInstruction"]["parts"] == [{"text": "system"}]


async def test_openai_refusal_and_filtered_request(server, gateway, call):
    server.script = [
        sse(OPENAI.delta(refusal="I cannot."), OPENAI.end("stop")),
        error(400, "Flagged", code="content_filter"),
    ]
    refused, blocked = (await call(OPENAI.spec))[-1], (await call(OPENAI.spec))[-1]
    assert (refused.finish, refused.text, blocked.finish) == ("refused", "I cannot.", "blocked")


async def test_openai_counts_may_follow_the_finish(server, gateway, call):
    counts = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    server.script = [sse(OPENAI.text("ok"), OPENAI.end("stop", counted=False), counts)]
    usage = (await call(OPENAI.spec))[-1].usage
    assert (usage.input_tokens, usage.output_tokens, usage.estimated) == (7, 3, False)


async def test_openai_requests_with_one_prefix_share_a_cache_key(server, call):
    keys = []
    for system, messages in (("a", TRANSCRIPT[:1]), ("a", TRANSCRIPT), ("b", TRANSCRIPT)):
        server.script = [RESPONSES.reply("ok")]
        await call(RESPONSES.spec, Request(system, messages, 100))
        keys.append(server.sent["prompt_cache_key"])
    assert keys[0] == keys[1] != keys[2]
    assert (server.sent["max_output_tokens"], server.sent["store"]) == (8100, False)


async def test_an_aborted_reply_is_retried(server, gateway, call):
    server.script = [sse(OPENAI.text("half"), OPENAI.end("abort")), OPENAI.reply("whole")]
    assert (await call(OPENAI.spec))[-1].text == "whole"


async def test_a_refusal_keeps_its_category_and_explanation(server, call):
    end = ANTHROPIC.end("refusal")
    end["delta"]["stop_details"] = {"category": "cyber", "explanation": "It could\nharm."}
    refusal = {"type": "response.refusal.delta", "delta": "I cannot."}
    server.script = [sse(end), sse(refusal, RESPONSES.end(None))]
    claude, gpt = (await call(ANTHROPIC.spec))[-1], (await call(RESPONSES.spec))[-1]
    assert (claude.finish, claude.detail) == ("refused", "cyber: It could harm")
    assert (gpt.finish, gpt.text) == ("refused", "I cannot.")


async def test_a_gateways_token_goes_as_a_bearer(server, call, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token-0123456789")
    server.script = [error(401, "Wrong token-0123456789")]
    with pytest.raises(ModelError, match=r"Wrong \[redacted\].*Check ANTHROPIC_AUTH_TOKEN"):
        await call(ANTHROPIC.spec)
    assert server.calls[0].headers["authorization"] == "Bearer token-0123456789"
    assert "x-api-key" not in server.calls[0].headers


async def test_googles_general_key_serves_when_no_other_provider_is_set_up(
    server, call, monkeypatch
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.setenv("GOOGLE_API_KEY", "google-0123456789")
    assert choose_model(Settings()).startswith("openai:")
    monkeypatch.delenv("OPENAI_API_KEY")
    server.script = [GEMINI.reply("ok")]
    await call(choose_model(Settings()))
    assert server.calls[0].headers["x-goog-api-key"] == "google-0123456789"


async def test_openrouter_gives_the_error_of_the_model_behind_it(server, gateway, call):
    raw = '{"error": {"message": "Tool names must be unique."}}'
    server.script = [error(400, "Provider returned error", metadata={"raw": raw})]
    with pytest.raises(ModelError, match="HTTP 400: Tool names must be unique"):
        await call(OPENAI.spec)
