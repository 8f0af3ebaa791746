"""Reads commits from a checkout or a stored log. Messages and patches are masked as source is."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from sleuth.graph import Commit, split_lines
from sleuth.index import git
from sleuth.index.choice import choose
from sleuth.index.listing import Found, Listing
from sleuth.index.masking import mask
from sleuth.index.repository import Repository
from sleuth.index.revisions import Revisions
from sleuth.index.text import UnreadableError, decode, normalise
from sleuth.index_settings import IndexSettings
from sleuth.store.protocol import RecentCommits

SECONDS = 20
MAX_MESSAGE_CHARS = 4_000
STORED_COMMITS = 1_000
_NAMED_RECORD = re.compile(r"\0([0-9a-f]{40,64})\n([^\0]*)")


class CheckoutLog:
    """Paths are relative to `root`, which may be a folder inside the checkout."""

    def __init__(
        self, root: Path, tip: str = "HEAD", settings: IndexSettings | None = None
    ) -> None:
        """`tip` is the commit that the indexed files are, or are an edit of."""
        self._root = root
        self._revisions = Revisions(Repository(root, root.name, ""))
        self._tip = tip
        self._settings = settings

    def chosen(self, paths: Collection[str]) -> Collection[str]:
        """Those that `include` and `exclude` would keep; none, if the settings are not known."""
        if not (paths and self._settings):
            return ()
        listing = Listing(dict.fromkeys(paths, Found("", 0, "")))
        choose(listing, self._root, self._settings)
        return listing.files.keys()

    def within(self, rev: str) -> "CheckoutLog":
        """The log of one commit alone, or of a range."""
        revisions = self._revisions
        if ".." not in rev:
            return CheckoutLog(self._root, f"{revisions.resolve(rev).sha}^!")
        before, after = revisions.span(rev)
        assert before
        return CheckoutLog(self._root, f"{before.sha}..{after.sha}")

    def known(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._revisions.commit(name)]

    def tags_among(self, words: Iterable[str]) -> list[str]:
        """People write `2.1` for the tag `v2.1`."""
        tags = set(self._revisions.tags())
        spellings = (one for word in words for one in (word, f"v{word}", word.removeprefix("v")))
        return list(dict.fromkeys(one for one in spellings if one in tags))

    def oldest_first(self, names: Iterable[str]) -> list[str]:
        def age(name: str) -> int:
            return int(self._git("rev-list", "--count", self._revisions.resolve(name).sha))

        return sorted(set(names), key=age)

    def hashes(self) -> set[str]:
        return set(self._git("rev-list", self._tip, "--").split())

    def of_name(
        self, name: str, paths: Sequence[str], limit: int, *, follow: bool = False
    ) -> list[Commit]:
        """The commits that changed how often a whole word occurs. One file can be followed."""
        word = re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", name)
        pickaxe = (f"-S(^|[^[:alnum:]_]){word}([^[:alnum:]_]|$)", "--pickaxe-regex")
        # A plain string is many times faster to look for, so it chooses the candidates.
        options = ("--format=%H", "--no-merges", f"-n{10 * limit}", f"-S{name}")
        following = ["--follow"] if follow else []
        likely = self._git("log", *options, *following, self._tip, "--", *paths).split()
        if not likely:
            return []
        within = ["."] if follow else paths  # the file may have had another path then
        return self._commits("--no-walk=unsorted", *pickaxe, *likely, "--", *within)[:limit]

    @cached_property
    def head(self) -> str:
        """Empty before the first commit."""
        try:
            return self._git("rev-parse", "--is-shallow-repository", self._tip).replace("\n", " ")
        except git.GitError:
            return ""

    def recent(self) -> RecentCommits:
        """A log that git cannot give, as in a partial clone, must not keep the files back."""
        try:
            commits = self.of_path(".", STORED_COMMITS + 1)
        except git.GitError:
            return RecentCommits([], is_cut=True, is_shallow=False)
        is_cut = len(commits) > STORED_COMMITS
        return RecentCommits(commits[:STORED_COMMITS], is_cut, self.is_shallow())

    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    def of_path(self, path: str, limit: int, *, follow: bool = False) -> list[Commit]:
        options = ["--follow"] if follow else []
        return self._commits(f"-n{limit}", *options, self._tip, "--", path)

    def of_lines(self, path: str, start: int, end: int, limit: int) -> list[tuple[Commit, str]]:
        """The commits that touched these lines of the tip, each with its change to them."""
        options = (f"-n{limit}", "--format=%x00%H", f"-L{start},{end}:{path}")
        output = self._git("log", *options, self._tip)
        patches = {sha: _hunks(patch) for sha, patch in _NAMED_RECORD.findall(output)}
        commits = self._commits("--no-walk=unsorted", *patches, "--") if patches else []
        return [(commit, _masked(patches[commit.sha])) for commit in commits]

    def lines_at_head(
        self, path: str, lines: Sequence[str], start: int, end: int
    ) -> tuple[int, int] | None:
        """Where a range of the working copy stands in the tip; None if it is not committed."""
        if not self._git("ls-tree", self._tip, "--", path):
            return None
        try:
            blob = git.read(
                self._root, "cat-file", "blob", f"{self._tip}:./{path}", timeout=SECONDS
            )
            committed = split_lines(decode(blob))
        except UnreadableError:
            return None
        if committed == lines:
            return start, end
        old: list[int] = []
        for tag, old_from, old_to, new_from, new_to in SequenceMatcher(
            None, committed, lines
        ).get_opcodes():
            first, last = max(new_from, start - 1), min(new_to, end)
            if first < last and tag == "equal":
                old += [old_from + first - new_from + 1, old_from + last - new_from]
            elif first < last and tag == "replace":
                old += [old_from + 1, old_to]
        return (min(old), max(old)) if old else None

    def diff(self, sha: str, paths: Collection[str]) -> str:
        return _masked(self._git("show", "--format=", "--relative", sha, "--", *paths))

    def _commits(self, *arguments: str) -> list[Commit]:
        # A message can hold any character but NUL.
        fields = self._git("log", "-z", "--format=%H%x00%aI%x00%an%x00%B", *arguments).split("\0")
        whole = ["--full-diff"] if "--follow" not in arguments else []
        names = self._git("log", "--format=%x00%H", "--name-only", "--relative", *whole, *arguments)
        files = {sha: filter(None, text.split("\n")) for sha, text in _NAMED_RECORD.findall(names)}
        return [
            Commit(sha, date, author, _masked(message.strip()[:MAX_MESSAGE_CHARS]), (*files[sha],))
            for sha, date, author, message in zip(*[iter(fields)] * 4, strict=False)
            if sha in files
        ]

    def _git(self, command: str, *arguments: str) -> str:
        return git.read(self._root, command, *arguments, timeout=SECONDS).decode(errors="replace")


class StoredLog:
    """The commits that a shared store holds, read when first needed. It has no patches."""

    def __init__(self, read: Callable[[], RecentCommits | None]) -> None:
        self._read = read

    @cached_property
    def recent(self) -> RecentCommits | None:
        return self._read()


CommitLog = CheckoutLog | StoredLog


def _hunks(patch: str) -> str:
    return patch[patch.find("\n@@") + 1 :].strip("\n")


def _masked(text: str) -> str:
    return mask(normalise(text), is_code=False)[0]
