import json

from sleuth.llm.protocol import Message, Request, Tool, ToolCall, ToolResult
from tests.llm.wire import ANTHROPIC, GEMINI, OPENAI, RESPONSES, sse

SCHEMA = {"type": "object", "properties": {"pattern": {"type": "string"}}}
TOOLS = (Tool("grep", "Find text.", SCHEMA),)
ASKED = Message("user", "Where is tax?")


async def there_and_back(call, server, wire, *events):
    """Get a reply with calls, send their results, and give that reply and the last request."""
    server.script = [sse(*events), wire.reply("Here.")]
    *_, reply = await call(wire.spec, Request("Be exact.", (ASKED,), 100, tools=TOOLS))
    assert reply.finish == "complete"
    assert [(c.name, c.as_object) for c in reply.calls] == [
        ("grep", {"pattern": "tax"}),
        ("grep", {"pattern": "vat"}),
    ]
    said = Message("assistant", reply.text, reply.calls, thinking=reply.thinking)
    results = tuple(ToolResult(c, f"found {c.as_object['pattern']}") for c in reply.calls)
    messages = (ASKED, said, Message("user", "Answer now.", results=results))
    await call(wire.spec, Request("Be exact.", messages, 100, tools=TOOLS, may_call=False))
    return server.sent


async def test_anthropic_gets_its_thinking_back_with_the_results(call, server):
    def start(index, **block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(index, kind, **fields):
        return {"type": "content_block_delta", "index": index, "delta": {"type": kind, **fields}}

    sent = await there_and_back(
        call,
        server,
        ANTHROPIC,
        start(0, type="thinking", thinking="", signature=""),
        ANTHROPIC.thought("Hm."),
        delta(0, "signature_delta", signature="sealed"),
        start(1, type="tool_use", id="a", name="grep", input={}),
        delta(1, "input_json_delta", partial_json='{"pattern"'),
        delta(1, "input_json_delta", partial_json=': "tax"}'),
        start(2, type="tool_use", id="b", name="grep", input={}),
        delta(2, "input_json_delta", partial_json='{"pattern": "vat"}'),
        ANTHROPIC.end("tool_use"),
    )
    _, said, results = (message["content"] for message in sent["messages"])
    assert said[0] == {"type": "thinking", "thinking": "Hm.", "signature": "sealed"}
    assert said[1] == {"type": "tool_use", "id": "a", "name": "grep", "input": {"pattern": "tax"}}
    assert results[1] == {"type": "tool_result", "tool_use_id": "b", "content": "found vat"}
    assert results[2]["text"] == "Answer now."
    assert (sent["tools"][0]["input_schema"], sent["tool_choice"]) == (SCHEMA, {"type": "none"})


async def test_gemini_gets_its_signature_back_with_the_results(call, server):
    parts = [
        {"functionCall": {"name": "grep", "args": {"pattern": "tax"}}, "thoughtSignature": "c2Vh"},
        {"functionCall": {"name": "grep", "args": {"pattern": "vat"}}},
    ]
    chunk = {"candidates": [{"content": {"role": "model", "parts": parts}}]}
    sent = await there_and_back(call, server, GEMINI, chunk, GEMINI.end("STOP"))
    _, said, results, text = (content["parts"] for content in sent["contents"])
    assert (len(results), text) == (2, [{"text": "Answer now."}])
    assert said == parts
    assert results[1] == {"functionResponse": {"name": "grep", "response": {"output": "found vat"}}}
    assert sent["tools"][0]["functionDeclarations"][0]["name"] == "grep"
    assert sent["toolConfig"]["functionCallingConfig"]["mode"] == "NONE"


async def test_openai_calls_are_joined_from_fragments(call, server, gateway):
    def fragment(arguments, id=None):
        function = {"arguments": arguments, "name": id and "grep"}
        return OPENAI.delta(tool_calls=[{"index": 0, "id": id, "function": function}])

    events = fragment('{"pattern"', "a"), fragment(': "tax"}'), fragment('{"pattern": "vat"}', "b")
    sent = await there_and_back(call, server, OPENAI, *events, OPENAI.end("tool_calls"))
    roles = [message["role"] for message in sent["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "tool", "user"]
    function = sent["messages"][2]["tool_calls"][0]["function"]
    assert json.loads(function["arguments"]) == {"pattern": "tax"}
    assert sent["messages"][4] == {"role": "tool", "tool_call_id": "b", "content": "found vat"}
    assert (sent["tools"][0]["function"]["parameters"], sent["tool_choice"]) == (SCHEMA, "none")


def test_broken_arguments_can_still_be_sent_back():
    assert ToolCall("a", "grep", '{"pattern": ').as_object == {}


async def test_openai_gets_its_sealed_thinking_back_with_the_results(call, server):
    def use(id, pattern):
        arguments = json.dumps({"pattern": pattern})
        return {"type": "function_call", "call_id": id, "name": "grep", "arguments": arguments}

    sealed = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2Vh"}
    items = [sealed, use("a", "tax"), use("b", "vat")]
    events = [RESPONSES.item(**item) for item in [{"type": "reasoning", "id": "rs_0"}, *items]]
    sent = await there_and_back(call, server, RESPONSES, *events, RESPONSES.end(None))
    assert sent["input"][1:] == [
        *items,
        {"type": "function_call_output", "call_id": "a", "output": "found tax"},
        {"type": "function_call_output", "call_id": "b", "output": "found vat"},
        {"role": "user", "content": "Answer now."},
    ]
    assert (sent["tools"][0]["strict"], sent["tool_choice"]) == (False, "none")


async def test_a_gateway_gets_back_the_signatures_and_thinking_that_it_sent(call, server, gateway):
    def use(id, pattern, **more):
        function = {"name": "grep", "arguments": json.dumps({"pattern": pattern})}
        return {"id": id, "type": "function", "function": function, **more}

    text, whole = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted"}
    sealed = [whole | {"data": "YQ=="}, whole | {"data": "Yg=="}]
    uses = [
        use("a", "tax", extra_content={"google": {"thought_signature": "c2Vh"}}),
        use("b", "vat"),
    ]
    events = [
        OPENAI.delta(reasoning_content="H", reasoning_details=[text | {"text": "H"}]),
        OPENAI.delta(reasoning_content="m.", reasoning_details=[text | {"text": "m."}]),
        OPENAI.delta(reasoning_details=[text | {"signature": "sealed"}, *sealed]),
        OPENAI.delta(tool_calls=uses),
    ]
    sent = await there_and_back(call, server, OPENAI, *events, OPENAI.end("tool_calls"))
    assert sent["messages"][2] == {
        "role": "assistant",
        "content": "",
        "reasoning_content": "Hm.",
        "reasoning_details": [text | {"text": "Hm.", "signature": "sealed"}, *sealed],
        "tool_calls": uses,
    }
