"""The uses that a change breaks: of a name that is gone, or with arguments that no longer fit.

Who used a scope is read from the index before the change. Each such line is then looked for in
the text after it, so a use that the change itself mended is not reported.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from sleuth.graph import EdgeKind, Scope
from sleuth.index.comparison import ScopeChange, is_code
from sleuth.query.corpus import Corpus
from sleuth.store.protocol import Selection, Snapshot
from sleuth.workspace.change import Change
from sleuth.workspace.impact.report import Broken, named
from sleuth.workspace.impact.signatures import Parameters, bracketed_after, parameters_of

USES: tuple[EdgeKind, ...] = ("calls", "references", "imports", "inherits")
_CONSTRUCTORS = ("__init__", "constructor", "__construct")
_CALL_LINES = 60


class Breakage(NamedTuple):
    report: Broken
    user: Scope


class _Use(NamedTuple):
    target: Scope
    file: str
    line: int


def broken_uses(change: Change, corpus: Corpus) -> list[Breakage]:
    finder = _Finder(change, corpus)
    found = {(one.report.file, one.report.line, one.report.name): one for one in finder.all()}
    return [found[key] for key in sorted(found)]


class _Finder:
    def __init__(self, change: Change, corpus: Corpus) -> None:
        self._change = change
        self._corpus = corpus
        self._moves: dict[str, dict[int, int]] = {}
        self._removed = {
            one.scope.id: one
            for one in change.scopes
            if one.status == "removed" and is_code(one.scope.language)
        }
        self._reshaped = {
            one.scope.id: shapes for one in change.scopes if (shapes := self._shapes(one))
        }

    def all(self) -> Iterator[Breakage]:
        after = self._change.after
        gone = [id for id, one in self._removed.items() if self._is_still_written(one.scope)]
        uses = self._uses(after, list(self._reshaped), moved=False)
        # Where overloads choose the target, a call that does not fit has no edge.
        refitted = [id for id in self._reshaped if not re.search(r"\.pyi?::", id)]
        if gone or refitted:
            with self._change.before() as before:
                uses += self._uses(before, [*gone, *refitted], moved=True)
        for use in dict.fromkeys(uses):
            is_gone = use.target.id in self._removed
            if reason := self._absence(use) if is_gone else self._misfit(use):
                report = Broken(
                    name=_called(use.target), file=use.file, line=use.line, reason=reason
                )
                yield Breakage(report, self._corpus.owner(use.file, use.line))

    def _shapes(self, one: ScopeChange) -> tuple[Parameters, Parameters] | None:
        if not (one.before and one.after and one.status == "modified"):
            return None
        was, now = self._change.files[one.after.file]
        old = parameters_of(one.before, was.text(one.before))
        new = parameters_of(one.after, now.text(one.after))
        return (old, new) if old and new and old != new else None

    def _is_still_written(self, scope: Scope) -> bool:
        return bool(self._change.after.files_containing(_called(scope)))

    def _uses(self, snapshot: Snapshot, ids: list[str], *, moved: bool) -> list[_Use]:
        targets = {scope.id: scope for scope in snapshot.find(Selection(ids=ids))}
        uses = []
        for edge, user in snapshot.edges(ids, "in", USES):
            if edge.certainty == "resolved" and user.file in self._corpus.files:
                line = self._line_now(user.file, edge.line) if moved else edge.line
                uses += [_Use(targets[edge.target], user.file, line)] if line else []
        return uses

    def _line_now(self, path: str, line: int) -> int | None:
        """None if the line is gone."""
        if path not in self._change.files:
            return line
        was, now = self._change.files[path]
        if path not in self._moves:
            moves = self._moves[path] = {}
            for _, *ends in SequenceMatcher(None, was.lines, now.lines).get_opcodes():
                old_from, old_to, new_from, new_to = (end + 1 for end in ends)
                moves.update(zip(range(old_from, old_to), range(new_from, new_to), strict=False))
        return self._moves[path].get(line)

    def _absence(self, use: _Use) -> str | None:
        name, after = _called(use.target), self._change.after
        line = self._corpus.text(use.file, use.line, use.line)
        if use.target.kind != "module":  # it may be named as its module is
            line = re.sub(r"\bfrom\s+\S+(?=\s+import\b)|\bfrom\s+[\"'].*", "", line)
        if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", line):
            return None
        user = self._corpus.owner(use.file, use.line)
        resolved = defaultdict(set)
        for edge, scope in after.edges({user.id, user.parent_id or use.file}, "out", USES):
            if (scope.kind == "module") == (use.target.kind == "module"):
                resolved[edge.line].add(_called(scope))
        outside = after.external_uses_in([user.id])
        library = [one for one in outside if one.line == use.line and one.name.endswith(f".{name}")]
        # The import of a module that was deleted looks like that of a library.
        library = [
            one
            for one in library
            if one.name.split(".")[0] not in re.split("[/.]", use.target.file)
        ]
        if name in resolved[use.line] or library:
            return None  # it was moved, or a base class or a library now supplies it
        successor = self._removed[use.target.id].successor
        if successor is None:
            return f"was removed from {use.target.file}"
        if successor.name == use.target.name:
            return f"was moved to {successor.file}"
        return f"was renamed to {named(successor)}"

    def _misfit(self, use: _Use) -> str | None:
        """Only a call that fitted before counts, which rules out misreading either."""
        old, new = self._reshaped[use.target.id]
        language = use.target.language
        first = self._corpus.text(use.file, use.line, use.line)
        text = self._corpus.text(use.file, use.line, use.line + _CALL_LINES)
        name = f"(?:{re.escape(_called(use.target))}|{re.escape(use.target.name)})"
        calls = zip(
            re.findall(rf"(?<!\w){name}\b", first),
            bracketed_after(name, text, language),
            strict=False,
        )
        shapes = [new, *self._overloads(use.target)]
        for _, arguments in calls:
            if arguments[:1] == ["self"] and re.search(rf"\b[A-Z]\w*\.{name}\(", first):
                arguments = arguments[1:]  # `Base.method(self, …)`
            reasons = [shape.misfit(arguments, language) for shape in shapes]
            if all(reasons) and not old.misfit(arguments, language):
                return reasons[0]
        return None

    def _overloads(self, target: Scope) -> list[Parameters]:
        now = self._change.files[target.file][1]
        same = (s for s in now.scopes if (s.parent_id, s.name) == (target.parent_id, target.name))
        return [shape for s in same if not s.is_stub and (shape := parameters_of(s, now.text(s)))]


def _called(scope: Scope) -> str:
    """The word by which code names it."""
    if scope.kind == "module":
        parts = re.sub(r"(/__init__|/index|/mod)?\.\w+$", "", scope.file).split("/")
        return parts[-1]
    if scope.name in _CONSTRUCTORS and "." in (local := named(scope)):
        return local.split(".")[-2]
    return scope.name
