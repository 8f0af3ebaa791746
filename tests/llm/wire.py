"""What each provider sends on the wire, and a scripted server behind the real SDKs."""

# ruff: noqa: RUF012

import asyncio
import json

import httpx2

KEY = "sk-test-0123456789abcdef"


def sse(*events):
    """A streamed reply. An event is JSON, bytes, seconds to pause, or an error to raise."""

    async def body():
        for event in events:
            if isinstance(event, Exception):
                raise event
            if isinstance(event, bytes):
                yield event
                continue
            if isinstance(event, float):
                await asyncio.sleep(event)
                continue
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = f"{name}data: {json.dumps(event)}\n\n".encode()
            yield data[:9]  # networks split events anywhere
            yield data[9:]

    return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=body())


def error(status, message, headers=None, **fields):
    return httpx2.Response(status, headers=headers, json={"error": {"message": message, **fields}})


class Wire:
    """Every `end` reports 1,000 tokens in, 600 of them cached, and 50 out."""

    def reply(self, *texts, finish="complete", counted=True):
        return sse(*map(self.text, texts), self.end(self.reasons[finish], counted))


class Anthropic(Wire):
    spec, variable, url_variable = (
        "anthropic:claude-sonnet-4-5",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
    )
    reasons = {"complete": "end_turn", "length": "max_tokens"}
    overload = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    too_long = "prompt is too long: 210000 tokens > 200000 maximum"
    dollars = (400 * 3 + 600 * 0.3 + 50 * 15) / 1e6

    def text(self, text):
        return {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "text_delta", "text": text},
        }

    def thought(self, text):
        delta = {"type": "thinking_delta", "thinking": text}
        return {"type": "content_block_delta", "index": 0, "delta": delta}

    def end(self, reason, counted=True):
        usage = {"input_tokens": 400, "cache_read_input_tokens": 600, "output_tokens": 50}
        return {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": usage if counted else None,
        }


class Gemini(Wire):
    spec, variable, url_variable = (
        "gemini:gemini-2.5-flash",
        "GEMINI_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
    )
    reasons = {"complete": "STOP", "length": "MAX_TOKENS"}
    overload = {"error": {"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}}
    too_long = "The input token count (2000000) exceeds the maximum number of tokens allowed."
    dollars = (400 * 0.3 + 600 * 0.03 + 50 * 2.5) / 1e6

    def text(self, text, **fields):
        return {
            "candidates": [{"content": {"role": "model", "parts": [dict(text=text, **fields)]}}]
        }

    def thought(self, text):
        return self.text(text, thought=True)

    def end(self, reason, counted=True):
        usage = {
            "promptTokenCount": 1000,
            "cachedContentTokenCount": 600,
            "candidatesTokenCount": 20,
            "thoughtsTokenCount": 30,
        }
        return dict(
            candidates=[{"finishReason": reason}], **{"usageMetadata": usage} if counted else {}
        )


class Responses(Wire):
    """OpenAI itself."""

    spec, variable, url_variable = "openai:gpt-5", "OPENAI_API_KEY", "OPENAI_BASE_URL"
    reasons = {"complete": None, "length": "max_output_tokens"}
    overload = {"type": "response.failed", "response": {"error": {"message": "Overloaded"}}}
    too_long = "Your input exceeds the context window of this model."
    dollars = (400 * 1.25 + 600 * 0.125 + 50 * 10) / 1e6

    def text(self, text):
        return {"type": "response.output_text.delta", "delta": text}

    def thought(self, text):
        return {"type": "response.reasoning_summary_text.delta", "delta": text}

    def item(self, **item):
        return {"type": "response.output_item.done", "item": item}

    def end(self, reason, counted=True):
        status = "incomplete" if reason else "completed"
        cached = {"cached_tokens": 600}
        usage = {"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": cached}
        response = {
            "status": status,
            "incomplete_details": reason and {"reason": reason},
            "usage": usage if counted else None,
        }
        return {"type": f"response.{status}", "response": response}


class OpenAI(Wire):
    """Chat Completions, at an address other than OpenAI's own."""

    spec, variable, url_variable = "openai:gpt-5", "OPENAI_API_KEY", "OPENAI_BASE_URL"
    reasons = {"complete": "stop", "length": "length"}
    overload = {"error": {"type": "server_error", "message": "Overloaded"}}
    too_long = "This model's maximum context length is 8192 tokens."
    dollars = (400 * 1.25 + 600 * 0.125 + 50 * 10) / 1e6

    def delta(self, **fields):
        return {"choices": [{"index": 0, "delta": fields}]}

    def text(self, text):
        return self.delta(content=text)

    def thought(self, text):
        return self.delta(content=None, reasoning_content=text)

    def end(self, reason, counted=True):
        usage = {
            "prompt_tokens": 1000,
            "completion_tokens": 50,
            "prompt_tokens_details": {"cached_tokens": 600},
        }
        return {
            "choices": [{"index": 0, "delta": {}, "finish_reason": reason}],
            "usage": usage if counted else None,
        }


ANTHROPIC, GEMINI, OPENAI, RESPONSES = Anthropic(), Gemini(), OpenAI(), Responses()
CALLS = ("/messages", "/completions", "/responses", ":streamGenerateContent")


class Server:
    """Answers model calls from `script`, in order, and anything else from `pages`, by path."""

    def __init__(self):
        self.script, self.pages, self.calls, self.visits = [], {}, [], []

    def __call__(self, request):
        if request.url.path.endswith(CALLS):
            self.calls.append(request)
            answer = self.script.pop(0)
        else:
            self.visits.append(request)
            answer = self.pages.get(request.url.path, httpx2.Response(404))
        if isinstance(answer, Exception):
            raise answer
        return httpx2.Response(200, json=answer) if isinstance(answer, dict) else answer

    @property
    def sent(self):
        return json.loads(self.calls[-1].content)
