"""Tokens, brackets and definitions, for each language in this package."""

import re
from typing import ClassVar

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.lines import Lines
from sleuth.index.languages.namespaces import PackageSearch
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.parsed import Parsed

MAX_DEPTH = 50
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_COMMENT_MARKS = re.compile(r'^[ \t]*(?:/\*+|//+|#+|--+|\*+(?!/)|"+)? ?|[ \t]*(?:\*+/|"+)$', re.M)


class SchemaReader(PackageSearch):
    """A position is the index of a token."""

    token: ClassVar[re.Pattern[str]]
    """Matches each token, and each comment as the group `comment`."""

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.text, self.lines = text, Lines(text)
        self.tokens: list[str] = []
        self.offsets: list[int] = []
        self._comments: dict[int, list[re.Match[str]]] = {}
        """Those that stand right before each token."""
        for match in self.token.finditer(text):
            if match["comment"]:
                self._comments.setdefault(len(self.tokens), []).append(match)
            else:
                self.tokens.append(match[0])
                self.offsets.append(match.start())
        self._closers = self._pair_brackets()

    def read_file(self) -> None:
        raise NotImplementedError

    def run(self) -> Parsed:
        self.read_file()
        return self.finish()

    def _pair_brackets(self) -> dict[int, int]:
        closers, opened = {}, []
        for at, token in enumerate(self.tokens):
            if token in _CLOSERS:
                opened.append(at)
            elif opened and token == _CLOSERS[self.tokens[opened[-1]]]:
                start = opened.pop()
                closers[start] = at
        if opened:
            line = self.line(opened[-1])
            self.problem = f"syntax error near line {line}; the code around it is indexed"
        return closers

    def word(self, at: int) -> str:
        return self.tokens[at] if 0 <= at < len(self.tokens) else ""

    def line(self, at: int) -> int:
        return self.lines.at(self.offsets[min(at, len(self.offsets) - 1)])

    def end_of(self, at: int) -> int:
        """The bracket that closes the one at this position. Any other token ends itself."""
        return self._closers.get(at, at)

    def find(self, wanted: tuple[str, ...], start: int, end: int) -> int:
        """The first of these tokens outside brackets, or else `end`."""
        while start < end and self.tokens[start] not in wanted:
            start = self.end_of(start) + 1
        return min(start, end)

    def is_too_deep(self, depth: int, at: int) -> bool:
        if depth > MAX_DEPTH:
            self.problem = (
                f"code nested over {MAX_DEPTH} deep near line {self.line(at)} is not read"
            )
        return depth > MAX_DEPTH

    def declare(
        self, kind: ScopeKind, name: str, first: int, last: int, role: int = f.NAMESPACE
    ) -> int:
        """A definition with a scope that spans these tokens. It is not yet bound to a name."""
        last = max(min(last, len(self.tokens) - 1), first)
        start, end = self.offsets[first], self.offsets[last] + len(self.tokens[last])
        head = self.text[start : min(end, start + 2000)].partition("\n")[0]
        signature = one_line(head).rstrip(" ;{(,")
        outline = Outline(kind, self.line(first), self.lines.at(end - 1), signature)
        self._document(outline, first)
        return self.define(role, name, self.line(first), outline)

    def _document(self, outline: Outline, first: int) -> None:
        """The comments on the lines right above a definition are its docstring."""
        above: list[str] = []
        for comment in reversed(self._comments.get(first, ())):
            top, bottom = self.lines.at(comment.start()), self.lines.at(comment.end() - 1)
            if bottom < outline.start_line - 1 or (first and self.line(first - 1) == top):
                break
            outline.doc_lines = top, outline.doc_lines[1] if outline.doc_lines else bottom
            outline.start_line = top
            above.append(comment[0])
        outline.docstring = _COMMENT_MARKS.sub("", "\n".join(reversed(above))).strip()
