"""What differs between two states of a repository: which files, and which scopes in them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sleuth.graph import Scope, split_lines
from sleuth.index.formats import format_of
from sleuth.index.text import UnreadableError
from sleuth.index.treatment import USUAL, Treatment

Status = Literal["added", "modified", "removed", "comments"]
"""`comments` is a change to nothing but comments, docstrings and blank lines."""

_COMMENTS = dict.fromkeys(("python", "ruby", "graphql", "terraform"), r"\s*#")
_COMMENTS |= {"shell": r"\s*#(?!!)", "lua": r"\s*--(?!\[|\])", "sql": r"\s*--"}
_PROSE = {"text", "markdown", "rst"}


@dataclass(frozen=True, slots=True)
class Source:
    """One state of one file, masked as the index would hold it."""

    lines: list[str] = field(default_factory=list)
    scopes: list[Scope] = field(default_factory=list)

    def text(self, scope: Scope) -> str:
        return "\n".join(self.lines[scope.start_line - 1 : scope.end_line])

    def own_lines(self) -> dict[str, list[int]]:
        """By scope id, the lines that no inner scope has."""
        owned = {s.id: set(range(s.start_line, s.end_line + 1)) for s in self.scopes}
        for scope in self.scopes:
            if scope.parent_id in owned:
                owned[scope.parent_id] -= {*range(scope.start_line, scope.end_line + 1)}
        return {id: sorted(n for n in at if n <= len(self.lines)) for id, at in owned.items()}


@dataclass(frozen=True, slots=True)
class ScopeChange:
    before: Scope | None
    after: Scope | None
    status: Status
    lines: tuple[str, ...] = ()
    """The lines of code that only one side has."""
    successor: Scope | None = None
    """For one that is removed, the added scope with the same body."""

    @property
    def scope(self) -> Scope:
        scope = self.after or self.before
        assert scope
        return scope


def is_code(language: str) -> bool:
    return language not in _PROSE


def read_source(path: str, data: bytes, treatment: Treatment = USUAL) -> Source | None:
    """None for what is not text, or can be read only in a worker."""
    form = format_of(path)
    try:
        content = None if form.isolated else form.read(path, data, treatment)
    except UnreadableError:
        return None
    return content and Source(split_lines(content.text), content.parsed.scopes)


def changed_scopes(files: Mapping[str, tuple[Source, Source]]) -> list[ScopeChange]:
    """`files` holds each file before and after."""
    changes = [change for pair in files.values() for change in _in_file(*pair)]
    added = defaultdict(list)
    for change in changes:
        if change.status == "added":
            added[_body(files[change.scope.file][1], change.scope)].append(change.scope)
    for at, change in enumerate(changes):
        if change.status == "removed":
            twins = added[_body(files[change.scope.file][0], change.scope)]
            if len(twins) == 1:
                changes[at] = ScopeChange(change.before, None, "removed", successor=twins[0])
    return changes


def _body(source: Source, scope: Scope) -> str:
    """Without its name and its layout."""
    nameless = re.sub(rf"\b{re.escape(scope.name)}\b", "", source.text(scope), count=1)
    return "".join(nameless.split())


def _in_file(before: Source, after: Source) -> Iterator[ScopeChange]:
    if before.lines == after.lines and before.scopes and after.scopes:
        return
    old = {scope.id: scope for scope in before.scopes}
    old_lines, new_lines = before.own_lines(), after.own_lines()
    for scope in after.scopes:
        earlier = old.pop(scope.id, None)
        if earlier is None:
            yield ScopeChange(None, scope, "added")
            continue
        was, now = old_lines[scope.id], new_lines[scope.id]
        old_code, new_code = _code(before, earlier, was), _code(after, scope, now)
        if old_code != new_code:
            yield ScopeChange(earlier, scope, "modified", (*sorted({*old_code} ^ {*new_code}),))
        elif _written(before, was) != _written(after, now):
            yield ScopeChange(earlier, scope, "comments")
    yield from (ScopeChange(scope, None, "removed") for scope in old.values())


def _written(source: Source, numbers: list[int]) -> list[str]:
    return [line for number in numbers if (line := source.lines[number - 1].rstrip())]


def _code(source: Source, scope: Scope, numbers: list[int]) -> list[str]:
    if not is_code(scope.language):
        return _written(source, numbers)
    first, last = scope.doc_lines or (0, 0)
    lines = _written(source, [number for number in numbers if not first <= number <= last])
    comment = _COMMENTS.get(scope.language, r"\s*//(?!go:)")
    return [line for line in lines if not re.match(comment, line)]
