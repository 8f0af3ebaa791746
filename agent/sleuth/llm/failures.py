"""Sorts a provider's failures into kinds, and words each as a cause and a cure."""

import json
import math
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

from sleuth.llm.endpoints import Endpoint
from sleuth.llm.protocol import ModelError
from sleuth.llm.secrets import redact_reply

Kind = Literal[
    "key", "missing", "quota", "rate", "busy", "overflow", "blocked", "rejected",
    "unreachable", "certificate", "cut", "silent", "late", "garbled",
    "sign_in", "effort", "other_api",
]  # fmt: skip

MAX_DETAIL_LENGTH = 240

_WORDING: dict[Kind, tuple[str, str]] = {
    "key": ("{url} refused access", "Check {key}, and that it may use {model}."),
    "missing": ("{url} has no such model or path", "Check the name {model}{pull}, and {where}."),
    "quota": ("The {provider} account is out of credit", "Add credit, or use another --model."),
    "rate": ("{url} is limiting requests", "Try again later, or use another --model."),
    "busy": ("{url} is failing or overloaded", "Try again later, or use another --model."),
    "overflow": ("The request does not fit {model}", "Use a --model with a larger window."),
    "blocked": ("{url} blocked the request", "Reword the question, or use another --model."),
    "rejected": ("{url} rejected the request", "Check that {model} is a chat model, and {where}."),
    "unreachable": ("Cannot reach {url}", "Check that the server is up{serve}, and {where}."),
    "certificate": ("No secure connection to {url}", "Check {where}, or set SSL_CERT_FILE."),
    "cut": ("The reply from {url} ended unfinished", "Try again, and check {where}."),
    "silent": ("{model} went silent", "Try again, or raise SLEUTH_MODEL_SILENCE."),
    "late": ("{model} did not finish in time", "Try again, or raise SLEUTH_MODEL_TIMEOUT."),
    "garbled": ("{url} did not answer as the {provider} API does", "Check {where}."),
    "sign_in": ("Cannot sign in to {provider}", "Check {key}."),
    "effort": ("{model} refused the effort", "Change or unset SLEUTH_EFFORT."),
    "other_api": ("{model} needs the Responses API", "Check {where}, or use another --model."),
}
_SIGN_IN_LIBRARIES = ("botocore.exceptions", "google.auth", "azure.")

# Providers and servers agree on no code for these, so their words decide.
_PHRASES: dict[Kind, str] = {
    "quota": r"insufficient_quota|credit balance|billing_error",
    "overflow": r"context.(length|size|window)|prompt is too long|input token count.*exceeds"
    r"|maximum model length|request_too_large|input is too long",
    "key": r"api.key.(not valid|invalid|expired)|authentication_error|invalid_api_key",
    "blocked": r"content_filter|content_policy|content filtering",
    "missing": r"model_not_found|not a valid model|invalid model|unexpected model name"
    r"|model identifier is invalid|on-demand throughput",
    "other_api": r"(use|only supported in) /?v1/responses",
    "effort": r"reasoning.effort|effort parameter|output_config|thinking.level",
}
_STATUSES: dict[int, Kind] = {
    401: "key", 402: "quota", 403: "key", 404: "missing", 405: "garbled",
    408: "busy", 409: "busy", 413: "overflow", 429: "rate", 501: "garbled",
}  # fmt: skip


class Failure(Exception):
    """One attempt failed. `wait` is the pause that the provider asked for, in seconds."""

    def __init__(self, kind: Kind, detail: str = "", wait: float | None = None) -> None:
        super().__init__(kind)
        self.kind, self.detail, self.wait = kind, one_line(detail), wait

    def cause(self, endpoint: Endpoint, model: str) -> str:
        cause = _WORDING[self.kind][0].format_map(_words(endpoint, model))
        return f"{cause} ({self.detail})" if self.detail else cause

    def error(self, endpoint: Endpoint, model: str) -> ModelError:
        cure = _WORDING[self.kind][1].format_map(_words(endpoint, model))
        wait = f" It asks for a wait of {self.wait:,.0f} s." if self.wait else ""
        return ModelError(f"{self.cause(endpoint, model)}.{wait} {cure}")


def from_response(status: int, body: object, headers: Mapping[str, str] | None = None) -> Failure:
    """Sort an error reply. A status of 200 is an error that came inside a stream."""
    text = body if isinstance(body, str) else json.dumps(body)
    detail = _message(body)
    if status != 200:
        detail = f"HTTP {status}: {detail}" if detail else f"HTTP {status}"
    return Failure(_kind(status, text), detail, _named_wait(headers or {}, text))


def from_exception(error: Exception) -> Failure:
    """Sort a failure that came with no error reply, by the chain of its causes."""
    import httpx2

    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    detail = next(filter(None, map(str, reversed(chain))), type(error).__name__)
    for link in chain:
        if type(link).__module__.startswith(_SIGN_IN_LIBRARIES):
            return Failure("sign_in", str(link))
    kinds: dict[Kind, tuple[type[Exception], ...]] = {
        "certificate": (ssl.SSLCertVerificationError,),
        "unreachable": (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError),
        "cut": (httpx2.TransportError, OSError),
    }
    for kind, classes in kinds.items():
        if any(isinstance(link, classes) for link in chain):
            return Failure(kind, detail)
    return Failure("garbled", str(error))


def _kind(status: int, text: str) -> Kind:
    for kind, pattern in _PHRASES.items():
        # A rate limit on tokens may speak of the context too, and passes with time.
        if (status != 429 or kind == "quota") and re.search(pattern, text[:4000], re.IGNORECASE):
            return kind
    if status in _STATUSES:
        return _STATUSES[status]
    if status == 200:
        return "rejected" if "invalid_request" in text else "busy"
    return "busy" if status >= 500 else "rejected" if status >= 400 else "garbled"


def _message(body: object) -> str:
    match body:
        case {"metadata": {"raw": str(raw)}}:  # OpenRouter's own message says only that one failed
            with suppress(ValueError, RecursionError):
                return _message(json.loads(raw))
            return raw
        case [first]:
            return _message(first)
    if isinstance(body, dict):
        return _message(body.get("error") or body.get("message") or body.get("detail"))
    is_page = isinstance(body, str) and body.lstrip().startswith("<")
    return "" if body is None or is_page else str(body)


def _named_wait(headers: Mapping[str, str], text: str) -> float | None:
    in_body = re.search(r'"retryDelay": "([\d.]+)s"', text)
    for value, scale in (
        (headers.get("retry-after-ms"), 0.001),
        (headers.get("retry-after"), 1),
        (in_body[1] if in_body else None, 1),
    ):
        if value and (seconds := _seconds(value)) is not None:
            return max(0.0, seconds * scale)
    return None


def _seconds(text: str) -> float | None:
    """A number of seconds, or the time left until an HTTP date."""
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        try:
            return parsedate_to_datetime(text).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None


def one_line(text: str) -> str:
    # Masking comes first, or the cut could leave the first half of a key behind.
    text = " ".join(redact_reply(text).split())
    text = "".join(filter(str.isprintable, text[: MAX_DETAIL_LENGTH + 1]))
    return text[:MAX_DETAIL_LENGTH] + "…" if len(text) > MAX_DETAIL_LENGTH else text.rstrip(".")


def _words(endpoint: Endpoint, model: str) -> dict[str, str]:
    provider = endpoint.provider
    is_ollama = provider.name == "ollama"
    where = provider.url_variable
    if provider.name == "openai" and not endpoint.url.endswith("/v1"):
        where += " (it usually ends in /v1)"
    return {
        "provider": provider.name,
        "url": endpoint.shown_url,
        "model": repr(one_line(model)) if model else "the model",
        "key": endpoint.key_variable or provider.sign_in or (*provider.key_variables, where)[0],
        "where": where,
        "pull": " (`ollama list` shows yours, `ollama pull` adds one)" if is_ollama else "",
        "serve": " (`ollama serve`)" if is_ollama else "",
    }
