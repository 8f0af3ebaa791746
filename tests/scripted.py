"""A model whose replies a test writes, in process or behind a real HTTP server."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sleuth.llm.protocol import Reply, ToolCall
from sleuth.llm.usage import Usage

PROGRAM = '<code>show(rag.scope().named("add_tax"))\nshow(rag.scope().named("rate"))</code>'
COMPLETE = "<analysis><quality>good</quality><nextAction>complete</nextAction></analysis>"
CLAIM = "`add_tax` multiplies by one plus the rate [shop/tax.py:11-12]."
ANSWER = f"{COMPLETE}<answer>{CLAIM}</answer>"


def rulings(text, rule=lambda claim: "supported"):
    claims = re.findall(r'<claim id="(\d+)"[^\n]*?">(.*?)</claim>', text, re.DOTALL)
    claims += re.findall(r'<cl(\d+)(?: [^\n]*?")?>(.*?)</cl>', text, re.DOTALL)
    return json.dumps({"claims": [{"id": int(n), "status": rule(claim)} for n, claim in claims]})


class Script:
    """Gives the researcher its replies in order, and the judge what `judge` makes of a request.

    A reply is text, `(text, finish)`, a function of the messages, or a list of tool calls as
    `(name, arguments)`.
    """

    name = "openai:scripted"

    def __init__(self, *replies, judge=rulings, context_tokens=200_000):
        self.replies = list(replies)
        self.judge = judge
        self.context_tokens = context_tokens
        self.requests = []
        self.judge_requests = []

    def reply(self, system, messages):
        if system.startswith("You check claims"):
            self.judge_requests.append(messages[-1])
            return self.judge(messages[-1]), "complete"
        self.requests.append(messages)
        reply = self.replies.pop(0)
        reply = reply(messages) if callable(reply) else reply
        return reply if isinstance(reply, tuple) else (reply, "complete")

    async def stream(self, request):
        messages = [message.content for message in request.messages]
        if request.messages[-1].results:
            results = "\n".join(result.text for result in request.messages[-1].results)
            messages[-1] = f"{results}\n{messages[-1]}"
        if not request.system.startswith("You check claims"):
            self.last_request = request
        text, finish = self.reply(request.system, messages)
        calls = ()
        if isinstance(text, list):
            text, calls = "", tuple(ToolCall(f"c{n}", *call) for n, call in enumerate(text))
        for at in range(0, len(text), 7):
            yield text[at : at + 7]
        sent = len(request.system + "".join(messages)) // 4
        assert sent + request.max_tokens <= self.context_tokens
        yield Reply(text, finish, Usage(input_tokens=sent, output_tokens=len(text) // 4), calls)

    async def close(self):
        pass


@contextmanager
def serving(script):
    """Serve the script as an OpenAI-compatible endpoint, and give its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            system, *messages = (message["content"] for message in request["messages"])
            text, _ = script.reply(system, messages)
            choice = {"index": 0, "delta": {"content": text}, "finish_reason": "stop"}
            usage = {"prompt_tokens": len(system + "".join(messages)) // 4, "completion_tokens": 9}
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            chunk = json.dumps({"choices": [choice], "usage": usage})
            self.wfile.write(f"data: {chunk}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
