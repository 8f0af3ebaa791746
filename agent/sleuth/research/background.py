"""What a question comes with: a conversation's history and evidence, and how to research it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from sleuth.judge.verdict import Citation
from sleuth.llm.protocol import Message
from sleuth.llm.text import as_data
from sleuth.llm.usage import Usage
from sleuth.query import plans
from sleuth.query.bounds import QueryError
from sleuth.query.clipping import clip_middle
from sleuth.query.engine import SearchDefaults
from sleuth.query.host import QueryHost
from sleuth.query.render.page import Showing, numbered
from sleuth.research.approach import Approach, Example, Resumed
from sleuth.research.effort import BROAD, FOCUSED, Effort, effort_for
from sleuth.research.opening import Focus, run_opening, show_leads
from sleuth.resources import render_prompt

MAX_FILES = 200
MAX_RECALLED = 20

Ranges = list[tuple[int, int]]


class ShownFile(BaseModel):
    digest: str
    lines: Ranges
    folded: Ranges = []


class Shown(BaseModel):
    """The evidence of a conversation so far. Receipts count a whole index, so none is kept."""

    files: dict[str, ShownFile] = {}
    """The latest shown last."""
    commits: dict[str, str] = {}
    queries: int = 0
    """Numbering goes on from here, so that an old `[q3]` never passes for a new one."""
    runs: int = 0
    """Likewise for `[x3]`."""


@dataclass(frozen=True, slots=True)
class Transcript:
    messages: Sequence[Message] = ()
    summary: str = ""

    def __bool__(self) -> bool:
        return bool(self.messages or self.summary)

    def render(self, chars: int) -> str:
        """Every message, in about `chars`. The last gets most: follow-ups are about it."""
        if not self:
            return ""
        texts = [self.summary, *(message.content for message in self.messages)]
        last = min(len(texts[-1]), chars // 2)
        share = _fair_share([len(text) for text in texts[:-1]], chars - last)
        cut = [clip_middle(text, share) for text in texts[:-1]]
        cut.append(clip_middle(texts[-1], max(last, chars - sum(map(len, cut)))))
        said = [Message(m.role, text) for m, text in zip(self.messages, cut[1:], strict=True)]
        return render_prompt("history", summary=cut[0], messages=said, data=as_data)


@dataclass(frozen=True, slots=True)
class Background:
    focus: Focus = field(default_factory=Focus)
    transcript: Transcript = field(default_factory=Transcript)
    shown: Shown = field(default_factory=Shown)
    recalled: Sequence[Citation] | None = None
    """If given, these lines of an earlier answer take the place of the opening query."""
    language: str | None = None
    spent: Usage = field(default_factory=Usage)
    """What the turn cost before research began."""
    approach: Approach = field(default_factory=Approach)
    examples: Sequence[Example] = ()
    resumed: Resumed | None = None
    """If given, the run goes on from a reply, with no opening query."""
    parts: Sequence[str] = ()
    """In deep mode: a specialist's own parts; or for the synthesis, all of them."""
    missing: Sequence[str] = ()
    """The parts whose specialist failed."""

    def effort(self, question: str) -> Effort:
        """A follow-up is weighed as it would read alone, if that asks for more."""
        if self.approach.deep:
            return BROAD
        efforts = [effort_for(text) for text in (question, *self.focus.rewrites[:1])]
        effort = max(efforts, key=lambda effort: effort.results)
        if not self.focus.attachments:
            return effort
        # No other opening has room for them.
        return replace(BROAD, opening=FOCUSED.opening) if effort is BROAD else FOCUSED

    def open(self, host: QueryHost, question: str, *, for_model: bool = False) -> None:
        """Give the host the earlier evidence that still holds, and the first results."""
        host.lookups.numbered_after(self.shown.queries)
        host.runs.last_number = self.shown.runs
        focus = self.focus
        host.lookups.search_defaults = SearchDefaults(focus.mode, focus.alpha, focus.filters)
        earlier, changed = host.earlier, self.changed_files(host)
        earlier.commits.update(self.shown.commits)
        for path, file in self.shown.files.items():
            if path not in changed:
                earlier.lines[path], earlier.folded[path] = _lines(file.lines), _lines(file.folded)
        if self.resumed:
            for attachment in focus.attachments:
                host.attach(attachment.name, attachment.text)
            return
        if self.recalled is None:
            run_opening(host, question, self.focus, for_model=for_model)
            return
        show_leads(host, question, focus)
        for cited in self.recalled[:MAX_RECALLED]:
            if cited.verified and cited.file and cited.file not in changed:
                with suppress(QueryError):
                    read = plans.Read(file=cited.file, start=cited.start_line, end=cited.end_line)
                    receipt = host.look_up(read)
                    host.show(Showing(receipt.rows, [receipt]))

    def changed_files(self, host: QueryHost) -> list[str]:
        now = host.corpus.files
        shown = self.shown.files.items()
        return [path for path, file in shown if path not in now or now[path].digest != file.digest]


def shown_so_far(host: QueryHost, citations: Iterable[Citation]) -> Shown:
    with host.evidence.including(host.earlier) as evidence:
        # Revisions, packages and attachments are not open in the next turn.
        own = [path for path, lines in evidence.lines.items() if lines and host.corpus.is_own(path)]
        files = {
            path: ShownFile(
                digest=host.corpus.files[path].digest,
                lines=_ranges(evidence.lines[path]),
                folded=_ranges(evidence.folded[path]),
            )
            for path in own[-MAX_FILES:]
        }
        cited = tuple(citation.sha for citation in citations if citation.sha)
        commits = {
            sha: text
            for sha, text in evidence.commits.items()
            if sha.startswith(cited) or sha in host.earlier.commits
        }
    queries, runs = host.lookups.last_number, host.runs.last_number
    return Shown(files=files, commits=commits, queries=queries, runs=runs)


def excerpts(host: QueryHost) -> list[Citation]:
    """The lines that were shown of each scope, best first. They stand in for citations."""
    found: list[Citation] = []
    left = {path: set(lines) for path, lines in host.evidence.lines.items()}
    for scope in (row.scope for row in host.evidence.context()):
        unlisted = left.get(scope.file, set())
        if lines := sorted(n for n in unlisted if scope.start_line <= n <= scope.end_line):
            unlisted.difference_update(lines)
            excerpt = Citation(
                kind="lines",
                verified=True,
                file=scope.file,
                start_line=lines[0],
                end_line=lines[-1],
                within=f"{scope.kind} {scope.name}",
                text="\n".join(numbered(host.corpus.lines(scope.file), lines)),
            )
            found.append(excerpt)
    return found


def _fair_share(lengths: list[int], room: int) -> int:
    """The length to cut to, so that what short texts leave over goes to the long ones."""
    for taken, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - taken)):
            return share
        room -= length
    return max(lengths, default=0)


def _ranges(lines: Iterable[int]) -> Ranges:
    ranges: Ranges = []
    for line in sorted(lines):
        first = ranges.pop()[0] if ranges and ranges[-1][1] == line - 1 else line
        ranges.append((first, line))
    return ranges


def _lines(ranges: Ranges) -> set[int]:
    return {line for first, last in ranges for line in range(first, last + 1)}
