"""Refuses, in any field of any route, the values that JSON can carry and stores cannot."""

import json
import math
import re
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute

from sleuth.server.http.problems import Refusal

MAX_DEPTH = 12
MAX_NUMBER = 2**53
MAX_VALUES = 5_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class ScreenedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def screened(request: Request) -> Response:
            _screen({**request.query_params, **request.path_params})
            if self.body_field and (body := await request.body()):
                _require_json(request.headers.get("content-type", ""))
                _screen(_parsed(body))
            return await handle(request)

        return screened


def _require_json(content_type: str) -> None:
    if content_type.partition(";")[0].strip().lower() != "application/json":
        raise Refusal.of_fields(415, ("Content-Type", "Send application/json."))


def _parsed(body: bytes) -> object:
    try:
        # As a float, an integer of any length parses, and can then be refused by its field's name.
        return json.loads(body, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise Refusal.of_fields(400, ("body", f"It is not JSON: {error}")) from None


def _screen(root: object) -> None:
    pending: list[tuple[tuple[str, ...], object]] = [((), root)]
    count = 0
    while pending:
        place, value = pending.pop()
        count += len(value) if isinstance(value, dict | list) else 0
        fault = f"It holds over {MAX_VALUES:,} values." if count > MAX_VALUES else None
        if fault := fault or _fault(place, value):
            raise Refusal.of_fields(422, (".".join(place) or "body", fault))
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*place, str(key)), item) for key, item in items]


def _fault(place: tuple[str, ...], value: object) -> str | None:
    if len(place) > MAX_DEPTH:
        return f"It is nested more than {MAX_DEPTH} deep."
    if any(isinstance(text, str) and _UNSTORABLE.search(text) for text in (value, *place[-1:])):
        return "It holds a NUL or half of a surrogate pair. Remove that character."
    if isinstance(value, float) and (math.isnan(value) or abs(value) > MAX_NUMBER):
        return "It is not a number, or far too large a one."
    return None
