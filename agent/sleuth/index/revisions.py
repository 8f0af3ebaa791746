"""Reads commits' trees and files from git, without touching the checkout."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from sleuth.errors import FieldError
from sleuth.index import git
from sleuth.index.repository import Repository, enclosing_checkout, printable

MAX_REVISION_CHARS = 250
SHALLOW_CURE = "`git fetch --unshallow --tags` gets the rest"
PARTIAL_CURE = "`git fetch --refetch --no-filter` gets what a partial clone lacks"
_REVISION = re.compile(r"[^\s:\-^][^\s:]*")
_PLAIN_NAME = re.compile(r"\w[\w./+-]*")
_NOT_FILES = {
    "120000": "symbolic link, not followed",
    "160000": "submodule, not read at a revision",
}
_BATCH_BYTES = 50_000_000


@dataclass(frozen=True, slots=True)
class Revision:
    sha: str
    label: str
    """The tag or branch that was named, else the start of the hash. Citations begin with it."""


@dataclass(slots=True)
class Version:
    """One state of a repository's files."""

    blobs: dict[str, str] = field(default_factory=dict)
    """By path, git's id of the contents."""
    skipped: dict[str, str] = field(default_factory=dict)
    contents: dict[str, bytes] = field(default_factory=dict)
    """By id, what git does not hold."""


class Revisions:
    """Paths are relative to the repository's root, which may be a folder inside the checkout."""

    def __init__(self, repository: Repository) -> None:
        self.root = repository.root
        self._repository = repository

    def resolve(self, rev: str) -> Revision:
        rev = rev.strip()
        if len(rev) > MAX_REVISION_CHARS or not (rev.isprintable() and _REVISION.fullmatch(rev)):
            raise FieldError(
                "rev", f"{rev[:80]!r} is not a revision. Name a commit, tag or branch."
            )
        if ".." in rev:
            raise FieldError("rev", f"{rev!r} is a range. Name one commit, tag or branch.")
        if enclosing_checkout(self.root) is None:
            name = self._repository.name
            raise FieldError("rev", f"{name} is not in a git checkout, so it has no revisions.")
        # In Sleuth's own clone, the one local branch stands for the remote's default.
        names = [f"origin/{rev}", rev] if self._repository.url else [rev, f"origin/{rev}"]
        sha = next(filter(None, map(self.commit, names)), None)
        if sha is None:
            cure = "Name a commit, tag or branch that this clone has."
            if self.is_shallow():
                cure = f"The clone is shallow: {SHALLOW_CURE}."
            raise FieldError("rev", f"There is no revision {rev!r}. {cure}")
        is_name = _PLAIN_NAME.fullmatch(rev) and rev != "HEAD" and not sha.startswith(rev.lower())
        return Revision(sha, rev if is_name else sha[:9])

    def span(self, change: str) -> tuple[Revision | None, Revision]:
        """Before and after a commit, `A..B`, or `A...B`. Before the first commit there is None."""
        start, dots, end = re.sub(r"\.\.\.", "..", change, count=1).partition("..")
        if not dots:
            after = self.resolve(change)
            return self._parent(after), after
        before, after = self.resolve(start or "HEAD"), self.resolve(end or "HEAD")
        if "..." not in change:
            return before, after
        try:
            return self.resolve(self._text("merge-base", before.sha, after.sha)), after
        except git.GitError:
            cure = f" The clone is shallow: {SHALLOW_CURE}." if self.is_shallow() else ""
            raise FieldError("rev", f"{change!r} has no common ancestor.{cure}") from None

    def has_commits(self) -> bool:
        return self.commit("HEAD") is not None

    def is_shallow(self) -> bool:
        return self._text("rev-parse", "--is-shallow-repository") == "true"

    def branch(self) -> str | None:
        name = self._text("rev-parse", "--abbrev-ref", "HEAD")
        return None if name == "HEAD" or self._repository.url else name

    def describe(self, sha: str) -> str:
        return self._text("describe", "--tags", "--always", sha)

    def tags(self) -> list[str]:
        return self._text("rev-parse", "--symbolic", "--tags").split()

    def version(self, revision: Revision | None) -> Version:
        version = Version()
        if revision is None:
            return version
        try:
            listed = os.fsdecode(git.read(self.root, "ls-tree", "-r", "-z", revision.sha))
        except git.GitError as error:
            problem = f"The files of {revision.label} cannot be listed ({error.cause})"
            raise FieldError("rev", f"{problem}: {PARTIAL_CURE}.") from None
        for record in listed.split("\0")[:-1]:
            about, _, path = record.partition("\t")
            mode, _, blob = about.split(" ")
            if mode in _NOT_FILES:
                version.skipped[printable(path)] = _NOT_FILES[mode]
            else:
                version.blobs[printable(path)] = blob
        return version

    def sizes(self, blobs: Collection[str]) -> dict[str, int]:
        """Of those that this clone has."""
        if not blobs:
            return {}
        try:
            listed = git.read(self.root, "cat-file", "--batch-check", lines=blobs)
        except git.GitError:  # a partial clone gives up at the first that it lacks
            listed = git.read(self.root, "cat-file", "--batch-check", "--batch-all-objects")
        rows = (line.split() for line in listed.decode().splitlines())
        wanted = set(blobs)
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob" and row[0] in wanted}

    def contents(self, sizes: dict[str, int]) -> Iterator[tuple[str, bytes]]:
        """Read in batches, so that a large tree is never in memory at once."""
        pending = list(sizes)
        while pending:
            batch, room = [], _BATCH_BYTES
            while pending and room > 0:
                batch.append(pending.pop())
                room -= sizes[batch[-1]]
            output, at = git.read(self.root, "cat-file", "--batch", lines=batch), 0
            for blob in batch:
                at = output.index(b"\n", at) + 1
                yield blob, output[at : at + sizes[blob]]
                at += sizes[blob] + 1

    def _parent(self, revision: Revision) -> Revision | None:
        if sha := self.commit(f"{revision.sha}^"):
            return Revision(sha, sha[:9])
        if "\nparent " in self._text("cat-file", "commit", revision.sha).partition("\n\n")[0]:
            problem = f"The clone is shallow, and lacks what came before {revision.label}"
            raise FieldError("rev", f"{problem}: {SHALLOW_CURE}.")
        return None

    def commit(self, name: str) -> str | None:
        try:
            return self._text("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        except git.GitError as error:
            if error.cause.startswith(("git is not", "it ", "detected dubious")):
                raise
            return None

    def _text(self, command: str, *arguments: str) -> str:
        return git.read(self.root, command, *arguments).decode(errors="replace").strip()
