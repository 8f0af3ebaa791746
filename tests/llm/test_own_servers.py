import json
import socket

import pytest

from sleuth.llm.protocol import Message, ModelError, Request
from sleuth.llm.providers import open_model
from sleuth.settings import Settings
from tests.llm.wire import KEY, OPENAI, error

LONG = Request("s", (Message("user", "word " * 4000),), max_tokens=500)


@pytest.fixture
def compatible(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://box.local:8080/v1/")
    return server


@pytest.fixture
def ollama(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "box.local:9000")
    server.pages = {
        "/v1/models": {"data": [{"id": "qwen:7b"}, {"id": "nomic-embed-text:latest"}]},
        "/api/show": {"capabilities": ["completion"]},
        "/api/generate": {"done": True},
        "/api/ps": {
            "models": [
                {"name": "other:1b", "context_length": 2048},
                {"name": "qwen:7b", "context_length": 8192},
            ]
        },
    }
    return server


async def test_a_server_needs_no_key_and_costs_nothing(compatible, call):
    compatible.script = [OPENAI.reply("ok")]
    reply = (await call("openai:org/coder:q4", context_tokens=4000))[-1]
    assert (reply.text, reply.usage.cost_usd) == ("ok", 0)
    assert str(compatible.calls[0].url) == "http://box.local:8080/v1/chat/completions"
    assert compatible.sent["model"] == "org/coder:q4"
    assert 100 < compatible.sent["max_tokens"] < 4000
    assert "prompt_cache_key" not in compatible.sent


@pytest.mark.parametrize(
    ("url", "model"),
    [("http://box.local/v1", "claude-opus-5-6"), ("https://gpu.example/v1", "qwen")],
)
async def test_a_gateway_is_not_called_free(compatible, call, monkeypatch, url, model):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    compatible.script = [OPENAI.reply("ok")]
    assert (await call(f"openai:{model}"))[-1].usage.cost_usd is None


@pytest.mark.parametrize(
    ("listed", "props", "window"),
    [
        ({"max_model_len": 16384}, {}, 16384),
        ({"meta": {"n_ctx_train": 131072}}, {"default_generation_settings": {"n_ctx": 6000}}, 6000),
        ({}, {}, 32768),
    ],
    ids=["vLLM", "llama.cpp", "silent"],
)
def test_the_server_names_its_model_and_window(compatible, listed, props, window):
    compatible.pages = {"/v1/models": {"data": [{"id": "coder", **listed}]}, "/props": props}
    model = open_model("openai", Settings())
    assert (model.name, model.context_tokens) == ("openai:coder", window)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            {"data": [{"id": "a"}, {"id": "b"}]},
            r"2 models \(a, b\). Choose one with --model openai:",
        ),
        ({"data": None}, "has no chat model"),
        (error(401, "Who?"), "Check OPENAI_API_KEY"),
    ],
)
def test_a_model_is_never_guessed_from_a_list(compatible, page, expected):
    compatible.pages = {"/v1/models": page}
    with pytest.raises(ModelError, match=expected):
        open_model("openai", Settings())


@pytest.mark.parametrize("page", [{"data": 3}, error(501, "Unsupported")])
def test_a_server_that_lists_nothing_is_asked_for_the_default_model(compatible, page):
    compatible.pages = {"/v1/models": page}
    assert open_model("openai", Settings()).name == "openai:gpt-6.1-terra"


@pytest.mark.parametrize(
    ("spec", "variable"),
    [("openai:x", "OPENAI_BASE_URL"), ("ollama:x", "OLLAMA_HOST"), ("ollama", "OLLAMA_HOST")],
)
def test_a_closed_port_is_reported_on_opening(monkeypatch, spec, variable):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    monkeypatch.setenv(variable, f"http://me:hunter2@{address}")
    with pytest.raises(ModelError, match=rf"^Cannot reach http://{address} .*{variable}"):
        open_model(spec, Settings())


@pytest.mark.parametrize(("setting", "window"), [(None, 8192), (5000, 5000), (100_000, 8192)])
def test_ollama_has_the_window_of_the_loaded_model(ollama, setting, window):
    model = open_model("ollama", Settings(context_tokens=setting))
    assert (model.name, model.context_tokens) == ("ollama:qwen:7b", window)


async def test_ollama_gets_a_short_prompt_at_once_and_no_other_key(ollama, call):
    ollama.script = [OPENAI.reply("ok")]
    assert (await call("ollama:qwen:7b"))[-1].usage.cost_usd == 0
    assert ollama.sent["max_tokens"] == 100
    assert "/api/chat" not in [visit.url.path for visit in ollama.visits]
    assert not any(KEY in "".join(r.headers.values()) for r in ollama.visits + ollama.calls)


@pytest.mark.parametrize("spec", ["ollama:qwen:7b", "openai:qwen:7b"])
async def test_ollama_may_not_cut_a_prompt(ollama, call, monkeypatch, spec):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://box.local:9000/v1")
    ollama.pages["/api/chat"] = error(400, "the input length exceeds the context length")
    [reply] = await call(spec, LONG)
    assert (reply.finish, ollama.calls) == ("overflow", [])
    assert json.loads(ollama.visits[-1].content)["truncate"] is False


async def test_an_ollama_reply_stays_inside_the_window(ollama, call):
    ollama.pages["/api/chat"] = {"prompt_eval_count": 8000}
    ollama.script = [OPENAI.reply("ok")]
    await call("ollama:qwen:7b", LONG)
    assert ollama.sent["max_tokens"] == 191


async def test_ollama_behind_a_proxy_is_taken_to_have_its_smallest_window(ollama, call):
    ollama.pages = {}
    ollama.script = [OPENAI.reply("ok")]
    assert (await call("ollama:qwen:7b", LONG))[-1].finish == "overflow"
    assert (await call("ollama:qwen:7b", LONG, context_tokens=16_000))[-1].text == "ok"


def test_a_model_that_ollama_lacks_names_the_cure(ollama):
    ollama.pages["/api/show"] = error(404, "model 'nope' not found")
    with pytest.raises(ModelError, match=r"'nope'.*ollama pull"):
        open_model("ollama:nope", Settings())


def lm_studio_listing(*windows):
    loaded = [{"id": "coder", "config": {"context_length": window}} for window in windows]
    return {"models": [{"key": "coder", "max_context_length": 262_144, "loaded_instances": loaded}]}


def test_lm_studio_gives_the_window_that_it_has_loaded(compatible):
    compatible.pages = {"/api/v1/models": lm_studio_listing(8192)}
    assert open_model("openai:coder", Settings()).context_tokens == 8192
    assert compatible.calls == []


@pytest.mark.parametrize(("loaded", "window"), [((6000,), 6000), ((), 4096)])
def test_lm_studio_is_made_to_load_a_model_before_it_is_asked(compatible, loaded, window):
    class Loading(list):
        def pop(self, _):
            compatible.pages["/api/v1/models"] = lm_studio_listing(*loaded)
            return {"choices": []}

    compatible.pages, compatible.script = {"/api/v1/models": lm_studio_listing()}, Loading()
    assert open_model("openai:coder", Settings()).context_tokens == window
    assert compatible.sent["max_tokens"] == 1
