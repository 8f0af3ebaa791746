"""`show`, which asks the host to make evidence of what it handed out."""

from __future__ import annotations

from typing import Any

from rag_client.results import Listing, Row, Run
from rag_client.scopes import describe
from rag_client.wire import is_collection, wire

MAX_NESTING = 20
MAX_PATH_CHARS = 1_000


def show(*values: object, source: bool | None = None, around: int = 0) -> None:
    if not values:
        raise TypeError("show() needs a query, a result or rows of one.")
    messages: list[dict[str, Any]] = []
    for item in _flatten(values, 0):
        if isinstance(item, Listing):
            item._run()
        wanted = not _is_brief(item) if source is None else source
        if not isinstance(item, str) and item._receipt:
            messages.append({"receipt": item._receipt, "source": wanted})
            continue
        if not messages or "receipt" in messages[-1] or messages[-1]["source"] != wanted:
            messages.append({"refs": [], "paths": [], "source": wanted})
        if isinstance(item, str):
            messages[-1]["paths"].append(item)
        else:
            messages[-1]["refs"].append(item._ref)
    for message in messages or [{"refs": [], "paths": [], "source": source is not False}]:
        wire.request({"op": "show", **message, "around": around})


def _is_brief(item: Any) -> bool:
    row = item.first() if isinstance(item, Listing) else item
    return isinstance(row, Row) and row._is_brief


def echo(value: object) -> None:
    """Deal with a program's last expression as its author will expect of a prompt."""
    items = list(value) if isinstance(value, (list, tuple, set)) else [value]
    if items and all(isinstance(item, (Row, Listing, Run)) for item in items):
        show(value)
    elif value is not None and not (items and all(item is None for item in items)):
        print(value)


def _flatten(value: Any, depth: int) -> list[Any]:
    """The rows, paths and whole results in `value`."""
    if isinstance(value, Run):
        return []
    if isinstance(value, Row) or _is_path(value):
        return [value]
    if isinstance(value, Listing) and (value._receipt or not value._ran):
        return [value]
    if depth > MAX_NESTING or not is_collection(value):
        raise TypeError(
            f"show() takes queries, results and their rows, not {describe(value)}. "
            "Use print() for anything else."
        )
    if isinstance(value, dict):
        # One side is often a label or a count: {"api.py": hits}, or a Counter of scopes.
        parts = [part for key in value for part in (key, value[key]) if _may_hold_rows(part)]
        if value and not parts:
            raise TypeError("show() found no rows in this dict. Use print() for anything else.")
        value = parts
    elif isinstance(value, tuple) and depth > 1:  # the same, as the pairs of `items()`
        value = [part for part in value if _may_hold_rows(part)] or value
    return [item for part in value for item in _flatten(part, depth + 1)]


def _is_path(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_PATH_CHARS and "\n" not in value


def _may_hold_rows(value: object) -> bool:
    return isinstance(value, (Row, Run)) or is_collection(value)
