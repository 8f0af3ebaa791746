"""HTTP clients for the SDKs, and for asking a self-hosted server about itself."""

from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from typing import Any

import httpx2

from sleuth.llm.endpoints import Endpoint
from sleuth.llm.failures import Failure, from_exception, from_response
from sleuth.llm.protocol import ModelError

CONNECT_SECONDS = 5
PROBE_SECONDS = 5

TIMEOUT = httpx2.Timeout(None, connect=CONNECT_SECONDS)
"""Only connecting is timed here. The retry layer keeps the other deadlines."""

on_bytes: ContextVar[Callable[[], None]] = ContextVar("on_bytes", default=lambda: None)
"""Called whenever a reply's bytes arrive. The SDKs swallow pings, which are signs of life."""


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    # A redirect could carry the key to another host, and a proxy cannot reach our loopback.
    on_loopback = endpoint.host in ("localhost", "127.0.0.1", "::1")
    options: dict[str, Any] = {"follow_redirects": False, "trust_env": not on_loopback}
    if on_loopback and endpoint.url.startswith("https"):
        options["verify"] = httpx2.create_ssl_context()  # SSL_CERT_FILE holds there too
    return options


def async_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            event_hooks={"request": [_time], "response": [_watch]}, **client_options(endpoint)
        )
    except (ValueError, ImportError, OSError, httpx2.InvalidURL) as error:
        raise ModelError(
            f"Cannot set up a connection to {endpoint.shown_url} ({type(error).__name__}). "
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        ) from None


async def _time(request: httpx2.Request) -> None:
    """Each SDK overrides the client's timeouts, and Google's cannot time connecting alone."""
    request.extensions["timeout"] = TIMEOUT.as_dict()


async def _watch(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _WatchedStream(response.stream)


class _WatchedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            on_bytes.get()()
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def probe(
    endpoint: Endpoint, url: str, body: object = None, seconds: float = PROBE_SECONDS
) -> dict[str, Any]:
    """GET a JSON object, or POST `body` for one. Raises `Failure`."""
    try:
        with httpx2.Client(**client_options(endpoint)) as client:
            response = client.request(
                "GET" if body is None else "POST",
                url,
                json=body,
                headers={"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else None,
                timeout=httpx2.Timeout(seconds, connect=CONNECT_SECONDS),
            )
    except httpx2.ReadTimeout:
        raise Failure("late", f"no reply in {seconds:g} s") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, ImportError, OSError) as error:
        raise from_exception(error) from None
    return json_object(response)


def json_object(response: httpx2.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        body = response.text
    if not response.is_success:
        raise from_response(response.status_code, body, response.headers)
    if not isinstance(body, dict):
        raise Failure("garbled", "the reply is not a JSON object")
    return body
