"""Follows a question's attachments, and the places, commits and tags that it names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, groupby

from sleuth.errors import SleuthError
from sleuth.index.commits import CheckoutLog
from sleuth.index.diffs import FileDiff, Hunk, parse_diff
from sleuth.query import log_lines, plans
from sleuth.query.attachments import Attachment
from sleuth.query.bounds import QueryError
from sleuth.query.host import QueryHost
from sleuth.query.render.budget import MAX_LINE_CHARS
from sleuth.query.render.page import Showing
from sleuth.query.rows import Found, Hit, Receipt
from sleuth.query.tracebacks import Frame, Locator, frames, installed_at

MAX_FRAMES = 12
MAX_CHANGED = 40
_WHOLE_FRAMES = 3
_PACKAGE_FRAMES = 2
_AROUND = 3
_COMMITS = 30
_HASH = re.compile(r"(?<![\w-])[0-9a-f]{7,40}(?![\w-])|\bHEAD(?:[~^]\d*)*")
_CHANGELOG = re.compile(r"(?i)(?:.*[:/])?(?:change(?:s|log)|history|news)(?:\.(?:md|rst|txt))?")
_VERSION = re.compile(r"[\w./+-]*\d[\w./+-]*")


def follow_leads(
    host: QueryHost,
    question: str,
    attachments: Sequence[Attachment] = (),
    *,
    folder: str = "",
    room: int = 12_000,
) -> list[str]:
    """Leave the results with the host, and give the texts that are also worth a search.

    Relative paths count from `folder`. The attachments' own text takes about `room` characters.
    """
    leads = _Leads(host, folder)
    searches = []
    for attachment in attachments:
        searches += leads.attachment(attachment, room // len(attachments))
    leads.places(frames(question), "the question")
    leads.log(re.findall(r'["`“]([^"`”\n]{15,})["`”]', question), "the question")
    leads.revisions(question)
    return searches[:2]


class _Leads:
    def __init__(self, host: QueryHost, folder: str) -> None:
        self._host = host
        self._folder = folder
        self._own = host.corpus.within(host.corpus.trees.asked)

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self._own.files)

    def attachment(self, attachment: Attachment, room: int) -> list[str]:
        path = self._host.attach(attachment.name, attachment.text)
        lines = self._host.corpus.lines(path)
        files = parse_diff(attachment.text)
        self._show_text(path, lines, room, is_diff=bool(files))
        if files:
            self._diff(files, path)
            return []
        found = frames(attachment.text)
        self.places(found, path)
        taken = {frame.at for frame in found if frame.function}
        taken |= {frame.at + 1 for frame in found if frame.source}
        messages = self.log([line for at, line in enumerate(lines, 1) if at not in taken], path)
        return [message for message in messages[:1] if log_lines.SEVERE.search(message)]

    def places(self, found: list[Frame], origin: str) -> None:
        hits: dict[tuple[str, int], Hit] = {}
        notes: list[str] = []
        in_packages = 0
        distinct = list({(frame.path, frame.line): frame for frame in found}.values())
        for frame in distinct[: 20 * MAX_FRAMES]:
            paths = self._locator.files(frame.path, self._folder)
            if not paths and in_packages < _PACKAGE_FRAMES and installed_at(frame.path):
                in_packages += 1
                paths = self._in_package(frame.path, notes)
            if len(paths) > 1:
                notes.append(f"{frame.path} could be any of {len(paths)} files.")
            for path in paths[:3]:
                if hit := self._at(path, frame, notes):
                    hits.setdefault((hit.file, hit.line), hit)
        if not hits:
            self._host.lookups.warnings += notes[:3]
            return
        shown = list(hits.values())[:MAX_FRAMES]
        ids = list(dict.fromkeys(hit.scope.id for hit in shown))
        receipt = self._scopes(ids)
        places = ", ".join(f"{hit.file}:{hit.line}" for hit in shown)
        receipt.notes.append(f"These hold the places in {origin}, innermost first: {places}.")
        if len(shown) < len(distinct):
            notes.append(f"It names {len(distinct)} places in all.")
        receipt.notes.extend(list(dict.fromkeys(notes))[:5])
        self._host.show(Showing(shown, [receipt], around=_AROUND))
        whole = [hit.scope for hit in shown if hit.scope.kind in ("function", "method")]
        self._host.show(Showing([Found(scope, 0.9) for scope in whole[:_WHOLE_FRAMES]], []))
        for frame in distinct[:MAX_FRAMES]:
            paths = self._locator.files(frame.path, self._folder)
            if frame.last_line and len(paths) == 1:
                with suppress(QueryError):
                    self._read(paths[0], frame.line, frame.last_line)

    def log(self, lines: list[str], origin: str) -> list[str]:
        messages = log_lines.messages(lines)
        hits = [hit for message in messages for hit in log_lines.written_at(self._own, message)]
        if hits := list(dict.fromkeys(hits)):
            receipt = self._scopes(list(dict.fromkeys(hit.scope.id for hit in hits)))
            receipt.notes.append(f"These have literals that match messages in {origin}.")
            self._host.show(Showing(hits, [receipt], around=2 * _AROUND))
        return messages

    def revisions(self, question: str) -> None:
        """One commit, or what lies between two. A lone tag is read only on request."""
        log = self._host.corpus.trees.by_label[""].log
        hashes, versions = _HASH.findall(question), _VERSION.findall(question)
        if not isinstance(log, CheckoutLog) or not (hashes or versions):
            return
        try:
            words = [part.strip(".") for word in versions for part in re.split(r"\.{2,3}", word)]
            commits, tags = log.known(hashes[:5]), log.tags_among(words)
            named = log.oldest_first([*commits, *tags][:2])
            if not named or named == ["HEAD"]:
                return
            rev = "..".join(named)
            receipt = self._host.look_up(plans.History(rev=rev, limit=_COMMITS))
            self._host.show(Showing(receipt.rows, [receipt]))
            if named == tags[:1]:
                receipt.notes.append(f"That is a tag: rag.revision({rev!r}) reads its code.")
                return
            changes = plans.Plan(steps=[plans.Changes(rev=rev)])
            receipt = self._host.look_up(plans.Scopes(plan=changes))
            rows = [row for row in receipt.rows if isinstance(row, Found)]
            if news := [row for row in rows if _CHANGELOG.fullmatch(row.scope.file)][:2]:
                self._host.show(Showing(news, [receipt]))
            rows = [row for row in rows if row.scope.kind != "section"] or rows
            self._host.show(Showing(rows[:MAX_CHANGED], [receipt], source=False))
        except (QueryError, SleuthError) as error:
            self._host.lookups.warnings.append(
                f"The revision in the question was not read. {error}"
            )

    def _show_text(self, path: str, lines: list[str], room: int, *, is_diff: bool) -> None:
        """Of a long log, the start and what leads up to its last error."""
        costs = [min(len(line), MAX_LINE_CHARS) + 6 for line in lines]
        if sum(costs) <= room:
            self._read(path, 1, len(lines)).notes.append("The user attached this.")
            return
        severe = (
            at for at in range(len(lines), 0, -1) if log_lines.SEVERE.search(lines[at - 1][:300])
        )
        head = _fitting(costs, room if is_diff else room // 4)
        end = min(next(severe, len(lines)) + 20, len(lines))
        tail = 0 if is_diff or end <= head else _fitting(costs[head:end][::-1], room * 3 // 4)
        note = f"Only {head + tail:,} of the {len(lines):,} lines of {path} are shown at first."
        self._host.lookups.warnings.append(note)
        self._read(path, 1, head).notes.append(f"{note} rag.read and rag.grep reach the rest.")
        if tail:
            self._read(path, end - tail + 1, end)

    def _diff(self, files: list[FileDiff], origin: str) -> None:
        ids: dict[str, None] = {}
        notes = []
        for file in files[: 5 * MAX_CHANGED]:
            paths = self._locator.files(file.path) or self._locator.files(file.old or file.path)
            if len(paths) != 1:
                notes.append(f"{file.path} is not in the index.")
                continue
            lines = self._own.lines(paths[0])
            for hunk in file.hunks:
                touched, is_exact = _touched_lines(hunk, lines)
                ids |= dict.fromkeys(self._own.owner(paths[0], line).id for line in touched)
                if not is_exact:
                    notes.append(f"{file.path} differs from both sides of the diff.")
        receipt = self._scopes(list(ids))
        receipt.notes.extend([f"These are what {origin} touches.", *list(dict.fromkeys(notes))[:5]])
        rows = [row for row in receipt.rows if isinstance(row, Found)]
        rows.sort(key=lambda row: (row.scope.is_test, row.scope.kind == "module"))
        self._host.show(Showing(rows[:MAX_CHANGED], [receipt], source=len(rows) <= _WHOLE_FRAMES))
        if inner := [row.scope.id for row in rows if row.scope.kind != "module"]:
            plan = plans.Plan(start=inner, steps=[plans.Traverse(step="consumers")])
            users = self._host.look_up(plans.Scopes(plan=plan))
            self._host.show(Showing(users.rows[:MAX_FRAMES], [users], source=False))

    def _in_package(self, written: str, notes: list[str]) -> list[str]:
        name, inside = installed_at(written) or ("", "")
        try:
            label = self._host.open(plans.Open(kind="package", name=name))
        except QueryError as error:
            notes.append(str(error))
            return []
        return [path for path in [f"{label}:{inside}"] if path in self._host.corpus.files]

    def _at(self, path: str, frame: Frame, notes: list[str]) -> Hit | None:
        """The traceback may come from another version, which its quoted line or function shows."""
        corpus, line = self._host.corpus, frame.line
        lines = corpus.lines(path)
        stated = f"{path}:{line}"
        if frame.source and frame.source not in corpus.text(path, line, line):
            same = [at for at, text in enumerate(lines, 1) if text.strip() == frame.source]
            inside = [at for at in same if corpus.owner(path, at).name == frame.function]
            line = min(inside or same, key=lambda at: abs(at - frame.line), default=line)
            now = f"that code is now at line {line}" if same else "this version lacks that code"
            notes.append(f"The traceback quotes other code for {stated}: {now}.")
        if not 1 <= line <= len(lines):
            notes.append(f"There is no {stated}: the file has {len(lines):,} lines.")
            return None
        named = [scope for scope in corpus.scopes_in(path) if scope.name == frame.function]
        if named and not any(scope.start_line <= line <= scope.end_line for scope in named):
            notes.append(f"{stated} is not in {frame.function}, so the code has changed since.")
        return Hit(path, line, lines[line - 1], corpus.owner(path, line))

    def _scopes(self, ids: list[str]) -> Receipt:
        return self._host.look_up(plans.Scopes(plan=plans.Plan(start=ids)))

    def _read(self, path: str, start: int, end: int) -> Receipt:
        receipt = self._host.look_up(plans.Read(file=path, start=start, end=end))
        self._host.show(Showing(receipt.rows, [receipt]))
        return receipt


def _fitting(costs: list[int], room: int) -> int:
    """How many fit, and at least one."""
    return max(1, sum(total <= room for total in accumulate(costs)))


def _touched_lines(hunk: Hunk, lines: list[str]) -> tuple[list[int], bool]:
    """In a file that may hold either side. If it holds neither, the hunk's numbers are trusted."""
    for is_new in (True, False):
        if (at := hunk.position(lines, new=is_new)) is not None:
            return list(_edited(hunk, at, is_new)), True
    return [line for line in _edited(hunk, hunk.new_start, True) if line <= len(lines)], False


def _edited(hunk: Hunk, at: int, is_new: bool) -> Iterator[int]:
    own = "+" if is_new else "-"
    for _, run in groupby(hunk.lines, key=lambda line: line[0] == " "):
        edits = list(run)
        kept = [line for line in edits if line[0] in (own, " ")]
        if not kept and any(line[1:].strip() for line in edits):
            yield max(at, 1)  # the line before what only the other side has
        yield from (at + n for n, line in enumerate(kept, 1) if line[0] == own and line[1:].strip())
        at += len(kept)
