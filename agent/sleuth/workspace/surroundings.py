"""What a question can read beyond its snapshot. Each is opened at first use, until it ends."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from sleuth.errors import FieldError, SleuthError
from sleuth.graph import Scope
from sleuth.index.commits import CheckoutLog
from sleuth.index.comparison import is_code
from sleuth.index.refresh import no_progress
from sleuth.index.repository import Repository
from sleuth.index.revisions import Revisions
from sleuth.index.versions import KEPT_VERSIONS, VersionIndexes, missing_note
from sleuth.query.joins import defined_in
from sleuth.query.rows import local_name
from sleuth.query.trees import Head, Touched, Tree
from sleuth.workspace.change import Change, ChangeReader
from sleuth.workspace.packages import Packages

if TYPE_CHECKING:
    from sleuth.workspace.workspace import View, Workspace

MAX_PACKAGES = 20
_LISTED = 12


class WorkspaceSurroundings:
    def __init__(self, workspace: "Workspace", view: "View") -> None:
        self._workspace = workspace
        self._view = view
        self._stack: ExitStack = view.resources
        self._lock = threading.RLock()  # specialists ask at once
        self._revisions: dict[str, Tree] = {}
        self._packages: dict[str, Tree] = {}

    def head(self) -> Head:
        revisions = Revisions(self._repository)
        rev = self._workspace.rev
        sha = revisions.resolve(rev or "HEAD").sha
        if rev:
            return Head(sha, None, revisions.describe(sha), dirty=False)
        change = self._reader.uncommitted(self._view.snapshot)
        is_dirty = bool(change.files or change.unread)
        return Head(sha, revisions.branch(), revisions.describe(sha), is_dirty)

    def changes(self, rev: str | None) -> Touched:
        """Of a question about a revision, the default is the commit itself."""
        rev = rev or self._workspace.rev
        if rev is None:
            return _touched(self._reader.uncommitted(self._view.snapshot), None)
        with self._reader.committed(rev) as change:
            assert change.revision
            is_own = change.after.files() == self._view.snapshot.files()
            return _touched(change, None if is_own else self.revision(change.revision.label))

    def revision(self, rev: str) -> Tree:
        workspace, revisions = self._workspace, Revisions(self._repository)
        revision = revisions.resolve(rev)
        with self._lock:
            if revision.label not in self._revisions:
                if len(self._revisions) >= 2 * KEPT_VERSIONS:
                    raise SleuthError(f"A question may read {2 * KEPT_VERSIONS} revisions.")
                indexes = VersionIndexes(self._repository, workspace.settings)
                opening = indexes.snapshot(revisions.version(revision), no_progress)
                snapshot, _ = self._stack.enter_context(opening)
                log = CheckoutLog(revisions.root, revision.sha, workspace.settings)
                notes = missing_note(snapshot, revision.label)
                self._revisions[revision.label] = Tree(
                    revision.label, snapshot, workspace.semantic(), log, notes, "revision"
                )
            return self._revisions[revision.label]

    def package(self, name: str) -> Tree:
        package = self._installed.find(name)
        with self._lock:
            if package.label not in self._packages:
                if len(self._packages) >= MAX_PACKAGES:
                    raise SleuthError(f"A question may read {MAX_PACKAGES} packages.")
                opening = self._installed.open(package, no_progress)
                self._packages[package.label] = self._stack.enter_context(opening)
            return self._packages[package.label]

    def repositories(self) -> Sequence[Tree]:
        return self._view.others

    def definitions(self, external_name: str) -> tuple[Tree, list[Scope]] | None:
        for tree in self._view.others:
            if scopes := defined_in(tree.snapshot, external_name):
                return tree, scopes
        parts = external_name.replace("::", ".").split(".")
        for length in range(len(parts), 0, -1):
            with suppress(FieldError):
                tree = self.package(".".join(parts[:length]))
                scopes = defined_in(tree.snapshot, external_name, tree.modules)
                return (tree, scopes) if scopes else None
        return None

    def labelled(self, label: str) -> Tree:
        """The tree that a citation's prefix names."""
        for tree in self._view.others:
            if tree.label == label:
                return tree
        name, _, version = label.rpartition("@")
        if not name:
            return self.revision(label)
        tree = self.package(name)
        if tree.label != label:
            raise FieldError("file", f"{tree.label} is installed now, and not {version[:80]}.")
        return tree

    @property
    def _repository(self) -> Repository:
        return self._workspace.checkout()

    @cached_property
    def _reader(self) -> ChangeReader:
        return ChangeReader(self._repository, self._workspace.settings, no_progress)

    @cached_property
    def _installed(self) -> Packages:
        settings = self._workspace.settings
        is_own = settings.tenant == "default"
        return Packages(self._repository, self._view.snapshot, settings, is_own=is_own)


def _touched(change: Change, tree: Tree | None) -> Touched:
    notes = list(change.notes)
    removed = [one.scope for one in change.scopes if one.status == "removed"]
    inner = {scope.id for scope in removed}
    names = [local_name(s) for s in removed if s.parent_id not in inner and s.kind != "section"]
    for what, listed in (("It removes", names), ("It also changes", change.unread)):
        if listed:
            more = f" and {len(listed) - _LISTED} more" if len(listed) > _LISTED else ""
            notes.append(f"{what} {', '.join(listed[:_LISTED])}{more}.")
    if not change.files and not change.unread:
        notes.append(f"Nothing differs in {change.label}.")
    kept = [one for one in change.scopes if one.after]
    kept.sort(
        key=lambda one: (
            not is_code(one.scope.language),
            one.status == "comments",
            one.scope.is_test,
        )
    )
    return Touched([one.scope.id for one in kept], notes, tree)
