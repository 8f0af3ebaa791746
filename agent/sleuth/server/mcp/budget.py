"""Makes a result fit what an editor's model can afford to read."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import TypeVar

from sleuth.llm.usage import estimate_tokens
from sleuth.query.clipping import clip, clip_middle
from sleuth.server.mcp.results import Result

R = TypeVar("R", bound=Result)

MAX_TOKENS = 6_000
"""For the text and for the fields, each."""
_MAX_NOTES = 8
_NOTE_CHARS = 300


def fitted(build: Callable[[int], R], whole: int) -> R:
    """`build(size)` for the largest size up to `whole` that fits. It must say what it cuts."""

    def fits(size: int) -> bool:
        result = build(size)
        forms = result.as_text(), result.model_dump_json()
        return max(map(estimate_tokens, forms)) <= MAX_TOKENS

    return build(_largest(fits, whole))


def fitted_text(text: str) -> str:
    def fits(size: int) -> bool:
        return estimate_tokens(clip_middle(text, size)) <= MAX_TOKENS

    return clip_middle(text, _largest(fits, len(text)))


def some(items: Sequence[str], most: int = _MAX_NOTES, chars: int = _NOTE_CHARS) -> list[str]:
    rest = [f"… and {len(items) - most:,} more, of {len(items):,}"] if len(items) > most else []
    return [clip(item, chars) for item in items[:most]] + rest


def _largest(fits: Callable[[int], bool], whole: int) -> int:
    if fits(whole):
        return whole
    return max(0, bisect_left(range(whole), True, key=lambda size: not fits(size)) - 1)
