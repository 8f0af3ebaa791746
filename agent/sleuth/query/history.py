"""`rag.history`: the commits behind some lines, a file or the whole repository."""

import re
from collections.abc import Sequence
from datetime import datetime

from sleuth.errors import FieldError
from sleuth.graph import Commit, Scope
from sleuth.index.commits import CheckoutLog, CommitLog, StoredLog
from sleuth.index.detect import refusal_by_name
from sleuth.index.diffs import parse_diff
from sleuth.index.git import GitError
from sleuth.index.languages import language_of
from sleuth.index.revisions import PARTIAL_CURE, SHALLOW_CURE
from sleuth.query.bounds import Deadline, QueryError
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.query.rows import Change, local_name

MAX_SCOPES = 5
MAX_DIFF_CHARS = 20_000
MAX_DIFF_FILES = 100
_SEARCHED_COMMITS = 1_000
_MENTIONS_A_FILE = 6
_SHALLOW = f"The clone is shallow: its oldest commit stands for all before it; {SHALLOW_CURE}."


class History:
    def __init__(self, corpus: Corpus, log: CommitLog | None) -> None:
        self._corpus = corpus
        self._log = log

    def changes(
        self,
        target: str | Sequence[Scope] | None,
        limit: int,
        clock: Deadline,
        notes: list[str],
        rev: str | None = None,
        name: str | None = None,
    ) -> list[Change]:
        """Newest first. `rev` is a commit or a range; `name` keeps those that add or remove it."""
        if isinstance(target, str) and (target.startswith("/") or ".." in target.split("/")):
            raise QueryError(f"history() takes a path from the repository's root, not {target!r}.")
        try:
            if rev or name:
                changes = self._narrowed(target, rev, name, limit + 1, clock, notes)
            elif isinstance(self._log, StoredLog):
                changes = self._stored(self._log, target, notes)
            else:
                changes = self._checked_out(target, limit + 1, clock, notes)
        except GitError as error:
            raise _unreadable("history", error) from None
        except FieldError as error:
            raise QueryError(str(error)) from None
        if len(changes) > limit:
            notes.append("There are older ones.")
        return changes[:limit]

    def diff(self, commit: Commit) -> str:
        try:
            paths = self._readable(commit)[:MAX_DIFF_FILES]
            text = clip(self._checkout().diff(commit.sha, paths), MAX_DIFF_CHARS) if paths else ""
        except GitError as error:
            raise _unreadable("diff", error) from None
        left_out = len(commit.files) - len(paths)
        return text + (
            f"\n[… {left_out} more files changed, which are left out …]" if left_out else ""
        )

    def _readable(self, commit: Commit) -> list[str]:
        """The indexed files, and deleted source that would be: no secret or excluded one."""
        gone = [path for path in commit.files if path not in self._corpus.files]
        skipped = tuple(skip.file for skip in self._corpus.snapshot.skipped())
        gone = [
            p for p in gone if language_of(p) and not (refusal_by_name(p) or p.startswith(skipped))
        ]
        allowed = self._checkout().chosen(gone)
        return [path for path in commit.files if path in self._corpus.files or path in allowed]

    def _narrowed(
        self,
        target: str | Sequence[Scope] | None,
        rev: str | None,
        name: str | None,
        limit: int,
        clock: Deadline,
        notes: list[str],
    ) -> list[Change]:
        if isinstance(self._log, StoredLog):
            raise QueryError("The history of a revision or a name needs a checkout.")
        log = self._checkout().within(rev) if rev else self._checkout()
        if log.is_shallow():
            notes.append(_SHALLOW)
        if target is None or isinstance(target, str):
            known = self._corpus.paths_ending(target or "")  # a deleted file has a history too
            paths = [self._folder(target) or (known[0] if len(known) == 1 else target or ".")]
        elif name:
            paths = sorted({scope.file for scope in target})
        else:
            wanted = log.hashes()
            changes = self._of_scopes(self._checkout(), target, _SEARCHED_COMMITS, clock, notes)
            return [change for change in changes if change.commit.sha in wanted]
        follow = len(paths) == 1 and paths[0] in self._corpus.files
        if not name:
            return [Change(commit) for commit in log.of_path(paths[0], limit, follow=follow)]
        if not name.isprintable():
            raise QueryError("A name is one line of text.")
        if paths not in ([], ["."]) and not follow:
            notes.append("Files that were moved here are not followed to their old paths.")
        commits = log.of_name(name, paths, limit, follow=follow) if paths else []
        changes = [
            Change(commit, self._mentions(log, commit, name)) for commit in clock.each(commits)
        ]
        return [change for change in changes if change.patch]

    def _mentions(self, log: CheckoutLog, commit: Commit, name: str) -> str:
        """The lines with the name that the commit added or removed, under their files' paths."""
        paths = self._readable(commit)[:MAX_DIFF_FILES]
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        found = []
        for file in parse_diff(log.diff(commit.sha, paths) if paths else ""):
            edits = (line for hunk in file.hunks for line in hunk.lines if line[0] != " ")
            if lines := [clip(line, 200) for line in edits if word.search(line)]:
                found += [f"@@ {file.path}", *lines[:_MENTIONS_A_FILE]]
        return "\n".join(found)

    def _checked_out(
        self, target: str | Sequence[Scope] | None, limit: int, clock: Deadline, notes: list[str]
    ) -> list[Change]:
        log = self._checkout()
        if target is None or isinstance(target, str):
            changes = self._of_path(log, target, limit)
        else:
            changes = self._of_scopes(log, target, limit, clock, notes)
        if log.is_shallow():
            notes.append(_SHALLOW)
        return changes

    def _stored(
        self, log: StoredLog, target: str | Sequence[Scope] | None, notes: list[str]
    ) -> list[Change]:
        if log.recent is None:
            raise QueryError("The history needs a git checkout, and none published this index.")
        if target is None or isinstance(target, str):
            paths = {self._folder(target) or self._corpus.one_path(target or "")}
        else:
            paths = {scope.file for scope in target}
            if not target:
                notes.append("history() started from no scope, so this proves nothing.")
            if any(scope.kind != "module" for scope in target):
                notes.append("Line history needs a checkout, so this is the whole file's.")
        if "." not in paths:
            notes.append("Without a checkout, renames are not followed.")
        if log.recent.is_cut:
            notes.append(f"Only the last {len(log.recent.commits):,} commits are stored.")
        if log.recent.is_shallow:
            notes.append(_SHALLOW)
        starts = tuple(f"{path}/" for path in paths)
        return [
            Change(commit)
            for commit in log.recent.commits
            if "." in paths or any(f"{file}/".startswith(starts) for file in commit.files)
        ]

    def _folder(self, wanted: str | None) -> str | None:
        folder = (wanted or ".").removeprefix("./").rstrip("/") or "."
        is_folder = any(path.startswith(f"{folder}/") for path in self._corpus.files)
        return folder if folder == "." or is_folder else None

    def _checkout(self) -> CheckoutLog:
        if isinstance(self._log, StoredLog):
            raise QueryError("A diff needs a checkout: the store holds messages and file names.")
        if self._log is None:
            raise QueryError("The history needs a git checkout, and this repository is not one.")
        return self._log

    def _of_path(self, log: CheckoutLog, wanted: str | None, limit: int) -> list[Change]:
        if folder := self._folder(wanted):
            return [Change(commit) for commit in log.of_path(folder, limit)]
        path = wanted or ""
        is_absent = not self._corpus.paths_ending(path)  # a deleted file has a history too
        commits = log.of_path(path, limit, follow=True) if is_absent else []
        commits = commits or log.of_path(self._corpus.one_path(path), limit, follow=True)
        return [Change(commit) for commit in commits]

    def _of_scopes(
        self,
        log: CheckoutLog,
        scopes: Sequence[Scope],
        limit: int,
        clock: Deadline,
        notes: list[str],
    ) -> list[Change]:
        if not scopes:
            notes.append("history() started from no scope, so this proves nothing.")
        if len(scopes) > MAX_SCOPES:
            notes.append(f"Only the first {MAX_SCOPES} of {len(scopes)} scopes were followed.")
        merged: dict[str, Change] = {}
        for scope in clock.each(scopes[:MAX_SCOPES]):
            for change in self._of_scope(log, scope, limit, notes):
                earlier = merged.get(change.commit.sha)
                patch = f"{earlier.patch}\n{change.patch}" if earlier else change.patch
                merged[change.commit.sha] = Change(change.commit, patch)
        changes = list(merged.values())
        return changes if len(scopes) == 1 else sorted(changes, key=_when, reverse=True)

    def _of_scope(
        self, log: CheckoutLog, scope: Scope, limit: int, notes: list[str]
    ) -> list[Change]:
        if self._corpus.files[scope.file].parts:
            notes.append(f"{scope.file} has no history by line, so this is the whole file's.")
        if scope.kind == "module" or self._corpus.files[scope.file].parts:
            return self._of_path(log, scope.file, limit)
        lines = self._corpus.lines(scope.file)
        span = log.lines_at_head(scope.file, lines, scope.start_line, scope.end_line)
        if span is None:
            notes.append(f"{local_name(scope)} is not committed yet.")
            return []
        return [Change(commit, patch) for commit, patch in log.of_lines(scope.file, *span, limit)]


def _unreadable(what: str, error: GitError) -> QueryError:
    cure = f" {PARTIAL_CURE}." if re.search("promisor|lazy fetch", error.cause) else ""
    return QueryError(f"The {what} cannot be read: {error.cause}.{cure}")


def _when(change: Change) -> datetime:
    return datetime.fromisoformat(change.commit.date)
