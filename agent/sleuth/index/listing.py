"""Lists the files under a root: by git's verdict in a checkout, by a walk elsewhere."""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sleuth.index import git
from sleuth.index.patterns import Patterns, read_ignore_file
from sleuth.index.repository import enclosing_checkout, printable
from sleuth.index.treatment import USUAL, Treatment

_VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".jj", ".bzr"})
_CACHES = frozenset(
    {"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".cache"}
    | {".ipynb_checkpoints", ".tox", ".nox", ".eggs", ".gradle", ".idea", ".terraform"}
    | {"node_modules", "bower_components", "site-packages", ".yarn", ".next", ".nuxt", "__MACOSX"}
)
# These names are also given to source packages, so only the project file beside one condemns it.
_OUTPUT_BESIDE = {
    "build": {"package.json", "pyproject.toml", "setup.py", "build.gradle", "build.gradle.kts"},
    "dist": {"package.json", "pyproject.toml", "setup.py"},
    "target": {"Cargo.toml", "pom.xml"},
    "vendor": {"go.mod", "composer.json", "Gemfile"},
}
_OUTPUT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt"})

_SECOND = 1_000_000_000


class Found(NamedTuple):
    location: str
    """The absolute path, as the system spells it."""
    size: int
    stamp: str
    """Changes when the file does. Empty for a file so new that an edit might not change it."""
    treatment: Treatment = USUAL


@dataclass
class Listing:
    files: dict[str, Found] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def list_files(root: Path, home: Path) -> Listing:
    lister = _Lister(root, home)
    if enclosing_checkout(root) is None or not lister.ask_git(""):
        lister.walk()
    return lister.listing


def list_named(root: Path, paths: Iterable[str]) -> Listing:
    """Only these files, and none that is reached through a link."""
    lister = _Lister(root, root)
    for path in paths:
        lister.add_if_reachable(path)
    return lister.listing


def outside_sparse_checkout(root: Path) -> set[str]:
    records = os.fsdecode(git.read(root, "ls-files", "-z", "-t")).split("\0")
    return {printable(record[2:]) for record in records if record.startswith("S ")}


def stamp_of(status: os.stat_result, now: int) -> str:
    """A second edit within one tick of the file system's clock would leave every time the same."""
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    tick = _SECOND // 20 if modified % _SECOND and changed % _SECOND else 2 * _SECOND
    if max(modified, changed) > now - tick:
        return ""
    return f"{status.st_size} {modified} {changed} {status.st_ino}"


class _Lister:
    """Paths here are relative to the root. A folder's ends in `/`, and the root's is empty."""

    def __init__(self, root: Path, home: Path) -> None:
        self.listing = Listing()
        self._base = f"{str(root).rstrip(os.sep)}{os.sep}"
        self._now = time.time_ns()
        self._has_missed = False
        self._enterable = {"": True}
        home = Path(os.path.realpath(home))
        self._home = f"{home.relative_to(root).as_posix()}/" if root in home.parents else None

    def ask_git(self, folder: str) -> bool:
        """False if git has nothing to say, as for a folder that its checkout ignores."""
        options = ("-z", "--cached", "--others", "--exclude-standard")
        try:
            output = git.read(Path(self._base + folder), "ls-files", *options)
        except git.GitError as error:
            where = printable(folder) or "the folder"
            self.listing.notes.append(f"listed {where} without git, which failed: {error.cause}")
            return False
        names = [name for name in os.fsdecode(output).split("\0") if name not in ("", "./")]
        for name in dict.fromkeys(names):
            path = folder + name.removesuffix("/")
            if self.add_if_reachable(path):
                self._add_checkout(f"{path}/")
        if self._has_missed and not folder:
            self._note_sparse()
        return bool(names)

    def add_if_reachable(self, path: str) -> bool:
        return self._may_enter(path[: path.rfind("/") + 1]) and self._add(path)

    def _note_sparse(self) -> None:
        with suppress(git.GitError):
            if absent := outside_sparse_checkout(Path(self._base)) - self.listing.files.keys():
                self.listing.notes.append(
                    f"the checkout is sparse, and lacks {len(absent):,} of the files, such as "
                    f"{min(absent)}: use --rev HEAD, or run `git sparse-checkout disable`"
                )

    def walk(self, start: str = "") -> None:
        pending: list[tuple[str, tuple[tuple[str, Patterns], ...]]] = [(start, ())]
        while pending:
            folder, rules = pending.pop()
            try:
                with os.scandir(self._base + folder) as found:
                    entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
            except OSError as error:
                self._skip(folder or "./", f"cannot be read: {error.strerror}")
                continue
            if folder != start and ".git" in entries:
                self._add_checkout(folder)
            elif folder != start and not _OUTPUT_MARKERS.isdisjoint(entries):
                self._skip(folder, "dependencies, cache or build output")
            else:
                if ".gitignore" in entries:
                    rules = ((folder, read_ignore_file(f"{self._base}{folder}.gitignore")), *rules)
                pending += [(inner, rules) for inner in self._visit(folder, entries, rules)]

    def _visit(
        self, folder: str, entries: dict[str, bool], rules: tuple[tuple[str, Patterns], ...]
    ) -> list[str]:
        """Add a folder's files, and return the folders to go on with."""
        inner = []
        for name, is_folder in entries.items():
            path = f"{folder}{name}/" if is_folder else folder + name
            if name in _VERSION_CONTROL or (rules and _is_ignored(path, rules)):
                continue
            if not is_folder:
                self._add(path)
            elif name in _CACHES or not entries.keys().isdisjoint(_OUTPUT_BESIDE.get(name, ())):
                self._skip(path, "dependencies, cache or build output")
            elif path != self._home:
                inner.append(path)
        return inner

    def _add(self, path: str) -> bool:
        """Record a file or why it is skipped. True if it is a folder, and so neither."""
        location = self._base + path
        try:
            status = os.lstat(location)
        except (FileNotFoundError, NotADirectoryError):
            self._has_missed = True
            return False
        except OSError as error:
            self._skip(path, f"cannot be read: {error.strerror}")
            return False
        if stat.S_ISREG(status.st_mode):
            found = Found(location, status.st_size, stamp_of(status, self._now))
            self.listing.files[printable(path)] = found
        elif stat.S_ISLNK(status.st_mode):
            self._skip(path, "symbolic link, not followed")
        elif not stat.S_ISDIR(status.st_mode):
            self._skip(path, "not a regular file")
        return stat.S_ISDIR(status.st_mode)

    def _add_checkout(self, folder: str) -> None:
        """A submodule, a clone or a worktree inside the root."""
        marker = Path(f"{self._base}{folder}.git")
        if not self._may_enter(folder):
            return
        if not os.path.lexists(marker):
            if not os.access(marker.parent, os.R_OK) or not any(marker.parent.iterdir()):
                self._skip(folder, "submodule that is not checked out")
        elif _is_linked_worktree(marker):
            self._skip(folder, "another git worktree, which has its own index")
        elif not self.ask_git(folder):
            self.walk(folder)

    def _may_enter(self, folder: str) -> bool:
        """Git lists a tracked file even when a link has taken the place of its folder."""
        known = self._enterable.get(folder)
        if known is None:
            parent, _, name = folder[:-1].rpartition("/")
            known = self._enterable[folder] = (
                name not in ("", "..")
                and folder != self._home
                and self._may_enter(parent and f"{parent}/")
                and not os.path.islink(self._base + folder[:-1])  # noqa: PTH114 (Path is slower)
            )
        return known

    def _skip(self, path: str, reason: str) -> None:
        self.listing.skipped[printable(path)] = reason


def _is_ignored(path: str, rules: tuple[tuple[str, Patterns], ...]) -> bool:
    """The nearest `.gitignore` with a matching line decides."""
    verdicts = (patterns.verdict(printable(path[len(folder) :])) for folder, patterns in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _is_linked_worktree(marker: Path) -> bool:
    try:
        if not marker.is_file():
            return False
        with marker.open("rb") as file:
            return file.read(4096).strip().split(b"/")[-2:-1] == [b"worktrees"]
    except OSError:
        return False
