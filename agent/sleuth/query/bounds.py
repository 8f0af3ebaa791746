"""Bounds on the work that a program can ask of the host."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import regex

from sleuth.errors import SleuthError

HOST_SECONDS = 60.0
"""The host's time for all the queries of one program."""
PATTERN_SECONDS = 5.0
MAX_PATTERN_CHARS = 1_000
MAX_PATTERN_REPEATS = 100_000

T = TypeVar("T")

_COUNTED_REPEAT = regex.compile(r"\{\s*(\d+)")


class QueryError(SleuthError):
    """A query was refused. The message is written for the program's author."""


class BadPatternError(QueryError):
    pass


class Deadline:
    def __init__(self, seconds: float = HOST_SECONDS) -> None:
        self._end = time.monotonic() + seconds

    def expire(self) -> None:
        self._end = -math.inf

    def remaining(self) -> float:
        return self._end - time.monotonic()

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self._end += time.monotonic() - began

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise QueryError(
                "This program has used up the host's time. Run fewer or narrower queries."
            )

    def each(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.check()
            yield item


class Pattern:
    """A regular expression whose searches share one allowance of time."""

    def __init__(self, source: str) -> None:
        if len(source) > MAX_PATTERN_CHARS:
            raise QueryError(f"A pattern may have at most {MAX_PATTERN_CHARS} characters.")
        # Compiling unrolls counted repeats, and no time-out covers that.
        counts = (max(1, int(count)) for count in _COUNTED_REPEAT.findall(source))
        if math.prod(counts) > MAX_PATTERN_REPEATS:
            raise QueryError(f"The pattern {source!r} repeats too often. Use + or *.")
        try:
            self._compiled = regex.compile(source, regex.MULTILINE)
        except (regex.error, RecursionError, ValueError, KeyError) as error:
            raise BadPatternError(f"{source!r} is not a regular expression: {error}.") from None
        self._seconds_left = PATTERN_SECONDS

    def find(self, text: str, start: int = 0) -> int | None:
        """Where the first match from `start` begins."""
        began = time.monotonic()
        try:
            if self._seconds_left <= 0:
                raise TimeoutError
            match = self._compiled.search(text, start, timeout=self._seconds_left)
        except (TimeoutError, MemoryError):
            raise QueryError(
                f"The pattern {self._compiled.pattern!r} took over {PATTERN_SECONDS:g} s. "
                "Simplify it (no nested repeats), or search fewer files."
            ) from None
        self._seconds_left -= time.monotonic() - began
        return match.start() if match else None
