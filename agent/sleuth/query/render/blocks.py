"""Which lines stand for a row: a few when room is short, and the rest when it is not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from sleuth.graph import EdgeKind, Import, Scope
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.query.external import is_external
from sleuth.query.open_trees import ATTACHMENT
from sleuth.query.overview import describe_overview
from sleuth.query.rows import (
    Change,
    EntryPoint,
    Excerpt,
    Found,
    Hit,
    Mention,
    Overview,
    Row,
    Via,
    local_name,
)
from sleuth.query.trees import Head

OUTLINE_ABOVE = 60
"""A longer class or module is shown as an outline."""
DOC_LINES = 5
_OWN_LINES = 40
_SHORT_MEMBER = 3
_HITS_A_BLOCK = 10
_VIAS = 4
_CALL_LINES = 8
_COMMENT = re.compile(r"\s*(?:#(?![a-z\[])|//|/?\*)")
_LEGAL = re.compile(r"copyright|licen[sc]e", re.IGNORECASE)

_VERBS: dict[EdgeKind, tuple[str, str]] = {
    "calls": ("calls", "called by"),
    "references": ("uses", "used by"),
    "imports": ("imports", "imported by"),
    "inherits": ("inherits", "inherited by"),
    "overrides": ("overrides", "overridden by"),
}


@dataclass(slots=True, eq=False)
class Block:
    title: str
    file: str = ""
    span: tuple[int, int] | None = None
    """The whole of what it stands for, if that is a range of lines."""
    brief: list[int] = field(default_factory=list)
    rest: list[int] = field(default_factory=list)
    """The further lines, the most wanted first."""
    folded: range = range(0)
    outline: bool = False
    remarks: list[tuple[str, str, tuple[int, ...]]] = field(default_factory=list)
    """A sentence each, with the file and lines elsewhere that bear it out."""
    scope: Scope | None = None
    commit: str | None = None
    score: float = 0.5
    strength: float | None = None
    filter_words: str = ""
    rows: int = 1
    is_one_line: bool = False
    """Its place, its title and its one line of source are written together."""

    def takes_hit(self, hit: "Block") -> bool:
        """The hits in one scope read best as one block."""
        same_place = (self.scope, self.title) == (hit.scope, hit.title)
        return not self.span and same_place and self.rows < _HITS_A_BLOCK


def block_of(row: Row, corpus: Corpus, *, source: bool, around: int) -> Block:
    match row:
        case Found(is_hop=True) if not source and (row.vias or row.scope.file):
            return _hop_block(row, corpus)
        case Found(scope=scope) if is_external(scope):
            uses = [(relation(via), via.file, via.lines[:2]) for via in row.vias[:_VIAS]]
            return Block(f"# external {scope.qualified_name}", remarks=uses + _further(row.vias))
        case EntryPoint(entry=entry):
            title, at = _entry(row), [entry.line]
            near = _within(corpus, entry.file, entry.line - around, entry.line + around)
            return Block(title, entry.file, brief=at, rest=near, is_one_line=not around)
        case Found():
            return _scope_block(row, corpus, source)
        case Hit():
            near = _within(corpus, row.file, row.line - around, row.line + around)
            title = "" if row.scope.kind == "module" else f"in {local_name(row.scope)}"
            if isinstance(row, Mention):
                title = f"{title} ({row.setting})".lstrip()
            return Block(title, row.file, brief=[row.line], rest=near, scope=row.scope, score=0.03)
        case Excerpt():
            first, *rest = range(row.start_line, row.end_line + 1)
            scope = corpus.owner(row.file, (row.start_line + row.end_line) // 2)
            span = (row.start_line, row.end_line)
            brief = [first]
            if row.file.startswith(f"{ATTACHMENT}:"):  # a traceback has its error at one end
                brief, rest = [first, *rest[:2], *rest[2:][-8:]], rest[2:][:-8]
            return Block("", row.file, span, brief, rest, scope=scope, score=0.8)
        case Import():
            return Block(f"imports {row.module} ({row.origin})", row.file, brief=[row.line])
        case Change():
            return Block(account(row, with_patch=source), commit=row.commit.sha)
        case Overview() | Head():
            return Block(summarise(row))
        case str():
            return Block(row)


def summarise(row: Row) -> str:
    """A row in words, without source."""
    match row:
        case Found(scope=scope):
            ways = "".join(f"; {relation(via)}" for via in row.vias[:_VIAS])
            marks = "".join(f" @{decorator}" for decorator in scope.decorators)
            place = f"{scope.file}:{scope.start_line} " if scope.file else ""
            return f"{place}{scope.kind} {local_name(scope)}{marks}{ways}"
        case EntryPoint(entry=entry):
            return f"{entry.file}:{entry.line} {_entry(row)}"
        case Head():
            branch = f"on the branch {row.branch}" if row.branch else "on no branch"
            edits = "with uncommitted changes" if row.dirty else "with no uncommitted change"
            return f"The checkout is at {row.sha} ({row.describe}), {branch}, {edits}."
        case Hit():
            return f"{row.file}:{row.line} in {local_name(row.scope)}: {row.text.strip()[:160]}"
        case Change():
            return account(row, with_patch=False).partition("\n  ")[0]
        case Excerpt():
            return f"{row.file}:{row.start_line}-{row.end_line}"
        case Import():
            return f"{row.file}:{row.line} imports {row.module} ({row.origin})"
        case Overview():
            return describe_overview(row)
        case str():
            return row


def account(change: Change, *, with_patch: bool) -> str:
    commit = change.commit
    subject, _, body = commit.message.partition("\n")
    details = [clip(body, 800), f"files: {clip(', '.join(commit.files), 200)}"]
    if with_patch:
        details.append(clip(_changed_lines(change.patch), 700))
    lines = (line for detail in details for line in detail.split("\n") if line.strip())
    heading = f"[commit:{commit.sha[:10]}] {commit.date[:10]} {commit.author}: {clip(subject, 200)}"
    return "\n  ".join([heading, *lines])


def _changed_lines(patch: str) -> str:
    return "\n".join(line for line in patch.split("\n") if line.startswith(("+", "-")))


def counts(values: dict[str, int], most: int | None = None) -> str:
    return ", ".join(f"{name} {count}" for name, count in list(values.items())[:most])


def relation(via: Via) -> str:
    if via.kind == "contains":
        return f"{'contains' if via.inbound else 'in'} {local_name(via.scope)}"
    more = f" and {len(via.lines) - _CALL_LINES} more" if len(via.lines) > _CALL_LINES else ""
    lines = ",".join(map(str, via.lines[:_CALL_LINES])) + more
    place = f"line {lines}" if via.inbound else f"{via.file}:{lines}"
    marks = _marks(via) + ([f"depth {via.depth}"] if via.depth > 1 else [])
    verb = _VERBS[via.kind][not via.inbound]
    return f"{verb} {local_name(via.scope)} at {place}" + (
        f" ({', '.join(marks)})" if marks else ""
    )


def _marks(via: Via) -> list[str]:
    marks: list[str] = [via.certainty] if via.certainty != "resolved" else []
    if via.rule:
        marks.append(f"by the rule {via.rule}")
    if via.passed_by:
        marks.append(f"a callback that {via.passed_by.rpartition('::')[2]} passes")
    return marks


def _further(vias: Sequence[Via]) -> list[tuple[str, str, tuple[int, ...]]]:
    return [(f"and {len(vias) - _VIAS} more such edges", "", ())] if len(vias) > _VIAS else []


def _entry(row: EntryPoint) -> str:
    entry, handler = row.entry, row.handler
    text = f"{entry.kind} {entry.name}"
    if handler:
        where = "" if handler.file == entry.file else f"{handler.file}:"
        text += f" runs {local_name(handler)} ({where or 'line '}{handler.start_line})"
    return text + (f" behind {clip(', '.join(entry.guards), 200)}" if entry.guards else "")


def _hop_block(found: Found, corpus: Corpus) -> Block:
    scope = found.scope
    if found.vias:
        via = found.vias[0]
        marks = ", ".join(_marks(via))
        title = f"{local_name(via.scope)} calls {local_name(scope)}" + (marks and f" ({marks})")
        block = Block(title, via.file, brief=[via.lines[0]], scope=via.scope)
    else:
        line = definition_line(scope, corpus.lines(scope.file))
        block = Block(f"{scope.kind} {local_name(scope)}", scope.file, brief=[line], scope=scope)
    block.is_one_line, block.score = True, found.score
    return block


def _within(corpus: Corpus, file: str, start: int, end: int) -> list[int]:
    return list(range(max(1, start), min(end, len(corpus.lines(file))) + 1))


def _scope_block(found: Found, corpus: Corpus, source: bool) -> Block:
    scope = found.scope
    lines = corpus.lines(scope.file)
    block = Block(
        title=f"{scope.kind} {local_name(scope)}",
        file=scope.file,
        span=(scope.start_line, scope.end_line),
        brief=_header(scope, lines),
        scope=scope,
        score=found.score,
        strength=found.strength,
    )
    vias = [via for via in found.vias if via.kind != "contains"]
    for via in vias[:_VIAS]:
        at = via.lines[:_CALL_LINES]
        if via.inbound:
            block.brief += at
        block.remarks.append((relation(via), via.file, () if via.inbound else at[:2]))
    block.remarks += _further(vias)
    if source:
        if scope.doc_lines and scope.doc_lines[1] - scope.doc_lines[0] > DOC_LINES + 6:
            block.folded = range(scope.doc_lines[0] + DOC_LINES, scope.doc_lines[1])
        block.rest = [line for line in _body(block, scope, corpus) if line not in block.folded]
    return block


def _body(block: Block, scope: Scope, corpus: Corpus) -> list[int]:
    whole = _within(corpus, scope.file, scope.start_line, scope.end_line)
    if scope.kind in ("function", "method") or len(whole) - len(block.folded) <= OUTLINE_ABOVE:
        return whole
    children = [child for child in corpus.scopes_in(scope.file) if child.parent_id == scope.id]
    if not children:
        return whole
    block.outline = True
    inner = {line for child in children for line in range(child.start_line, child.end_line + 1)}
    own = [line for line in whole if line not in inner and line not in block.folded]
    lines = corpus.lines(scope.file)
    if scope.kind == "module":
        notice = _licence_lines(lines)
        own = [line for line in own if line > notice]
    heads = [definition_line(child, lines) for child in children if not child.is_stub]
    if scope.kind == "section":
        return own + heads
    short = [child for child in children if child.end_line - child.start_line < _SHORT_MEMBER]
    small = [line for child in short for line in range(child.start_line, child.end_line + 1)]
    wanted = own[: DOC_LINES + 1] + heads + own[DOC_LINES + 1 : _OWN_LINES] + small[:_OWN_LINES]
    return list(dict.fromkeys(wanted))


def _licence_lines(lines: list[str]) -> int:
    """The length of the comment that opens a file, if it is a legal notice."""
    opening = list(takewhile(_COMMENT.match, lines))
    return len(opening) if any(map(_LEGAL.search, opening)) else 0


def definition_line(scope: Scope, lines: list[str]) -> int:
    """The line that names the scope, past its decorators and doc comment."""
    doc_start, doc_end = scope.doc_lines or (0, 0)
    for number in range(scope.start_line, min(scope.end_line, len(lines)) + 1):
        text = lines[number - 1].lstrip()
        above = doc_start == scope.start_line and number <= doc_end < scope.end_line
        if scope.name in text and not above and not text.startswith(("@", "#[")):
            return number
    return scope.start_line


def _header(scope: Scope, lines: list[str]) -> list[int]:
    """The decorators and the signature."""
    if scope.kind == "module" or not lines:
        return []
    if scope.kind == "section":
        return [scope.start_line]
    first = last = definition_line(scope, lines)
    opened = lines[first - 1].count("(") - lines[first - 1].count(")")
    while opened > 0 and last < min(scope.end_line, len(lines), first + 3):
        opened += lines[last].count("(") - lines[last].count(")")
        last += 1
    above = range(scope.start_line, first)
    decorators = [number for number in above if lines[number - 1].lstrip().startswith(("@", "#["))]
    return [*decorators[:4], *range(first, last + 1)]
