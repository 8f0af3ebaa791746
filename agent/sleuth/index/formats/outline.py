"""Builds the scopes of a file that is not code: a module, and sections inside it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from posixpath import basename
from typing import NamedTuple

from sleuth.graph import Scope
from sleuth.index.detect import is_test_path

WINDOW_LINES = 60
WINDOW_CHARACTERS = 4_000
MAX_TITLE = 120


class Heading(NamedTuple):
    line: int
    level: int
    title: str


class Outline:
    def __init__(
        self, path: str, language: str, lines: Sequence[str], is_test: bool | None = None
    ) -> None:
        name = basename(path)
        is_test = is_test_path(path) if is_test is None else is_test
        self._lines = lines
        self._seen: Counter[str] = Counter()
        self.module = Scope(
            path, name, name, "module", path, 1, len(lines), language, is_test=is_test
        )
        self.scopes = [self.module]

    def add(self, title: str, start: int, end: int, parent: Scope) -> Scope:
        name = " ".join(title.split())[:MAX_TITLE]
        qualified = name if parent is self.module else f"{parent.qualified_name}.{name}"
        scope = Scope(
            id=self._unused_id(f"{parent.file}::{qualified}"),
            name=name,
            qualified_name=qualified,
            kind="section",
            file=parent.file,
            start_line=start,
            end_line=end,
            language=parent.language,
            parent_id=parent.id,
            is_test=parent.is_test,
        )
        self.scopes.append(scope)
        return scope

    def add_headings(self, headings: Sequence[Heading]) -> None:
        """A section runs up to the next heading that is not below it, so sections nest."""
        ends = [len(self._lines)] * len(headings)
        parents: list[int | None] = []
        unclosed: list[int] = []
        for at, heading in enumerate(headings):
            while unclosed and headings[unclosed[-1]].level >= heading.level:
                ends[unclosed.pop()] = heading.line - 1
            parents.append(unclosed[-1] if unclosed else None)
            unclosed.append(at)
        sections: list[Scope] = []
        for heading, end, parent in zip(headings, ends, parents, strict=True):
            while end > heading.line and not self._lines[end - 1].strip():
                end -= 1
            outer = self.module if parent is None else sections[parent]
            sections.append(self.add(heading.title, heading.line, end, outer))

    def add_windows(self) -> None:
        """Divide a text with no structure. One that fits a single window is just its module."""
        windows = list(self._windows())
        if len(windows) > 1:
            for number, (start, end) in enumerate(windows, 1):
                self.add(f"part {number}", start, end, self.module)

    def _windows(self) -> Iterator[tuple[int, int]]:
        """A full window ends at the last blank line of its second half, if it has one."""
        lines, start = self._lines, 0
        while start < len(lines):
            sizes = list(accumulate(map(len, lines[start : start + WINDOW_LINES])))
            end = start + min(len(sizes), bisect_left(sizes, WINDOW_CHARACTERS) + 1)
            if end < len(lines):
                half = range(end, (start + end) // 2, -1)
                end = next((at for at in half if not lines[at - 1].strip()), end)
            yield start + 1, end
            start = end

    def _unused_id(self, wanted: str) -> str:
        self._seen[wanted] += 1
        if self._seen[wanted] == 1:
            return wanted
        return self._unused_id(f"{wanted}#{self._seen[wanted]}")  # a title may itself end in "#2"
