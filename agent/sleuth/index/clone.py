"""Keeps Sleuth's own clone of a git URL up to date."""

import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from sleuth.errors import SleuthError
from sleuth.index import git
from sleuth.store.errors import write_failure
from sleuth.store.lock import exclusive

CLONE_SECONDS = 900
UPDATE_SECONDS = 60
_WANTED = "refs/sleuth/wanted"
_FETCHED = (f"+HEAD:{_WANTED}", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")


def synchronise(root: Path, url: str, public_url: str) -> tuple[str, ...]:
    """Make `root` a checkout of the URL's default branch. Returns notes for the user."""
    try:
        with exclusive(root.with_name(f"{root.name}.lock")):
            if _is_whole(root):
                return _update(root, url, public_url)
            _clone(root, url)
    except git.GitError as error:
        raise SleuthError(
            f"Cannot clone {public_url}: {_scrubbed(error, url, public_url)}. "
            "Check the URL, and that git can reach it without asking for a password."
        ) from None
    except OSError as error:
        raise write_failure(root.parent, error) from None
    return ()


def _marker(root: Path) -> Path:
    """Absent while the checkout changes, so one that was cut short is never taken as whole."""
    return root / ".git" / "sleuth-whole"


def _is_whole(root: Path) -> bool:
    return _marker(root).exists()


def _clone(root: Path, url: str) -> None:
    draft = root.with_name(f"{root.name}.draft")
    remove_tree(draft)
    try:
        draft.mkdir()
        git.manage(draft, "init", "--quiet", "--template=", timeout=UPDATE_SECONDS)
        _fetch(draft, url, CLONE_SECONDS)
        _check_out(draft)
        remove_tree(root)
        draft.rename(root)
    finally:
        with suppress(OSError):  # the next try removes it
            remove_tree(draft)


def remove_tree(folder: Path) -> None:
    """Git makes its pack files read-only, and Windows refuses to delete such a file."""
    if folder.exists():
        for path in folder.glob(".git/objects/**/*"):
            path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)


def _update(root: Path, url: str, public_url: str) -> tuple[str, ...]:
    # Only a git that was killed can have left this: we hold the lock.
    for lock in list((root / ".git" / "refs").rglob("*.lock")):
        lock.unlink()
    try:
        _fetch(root, url, UPDATE_SECONDS)
    except git.GitError as error:
        cause = _scrubbed(error, url, public_url)
        return (f"could not update the clone of {public_url} ({cause}); using the last copy",)
    if len(set(git.read(root, "rev-parse", "HEAD", _WANTED).split())) > 1:
        _check_out(root)
    return ()


def _fetch(root: Path, url: str, seconds: float) -> None:
    """Name the URL each time and keep no remote, so that credentials never reach the disk."""
    options = ("--quiet", "--no-tags", "--prune", "--no-write-fetch-head", "--update-shallow")
    git.manage(root, "fetch", *options, "--", url, *_FETCHED, timeout=seconds)


def _check_out(root: Path) -> None:
    _marker(root).unlink(missing_ok=True)
    git.manage(root, "reset", "--quiet", "--hard", _WANTED, "--", timeout=CLONE_SECONDS)
    _marker(root).touch()


def _scrubbed(error: git.GitError, url: str, public_url: str) -> str:
    if "couldn't find remote ref HEAD" in error.cause:
        return "it has no commits on its default branch"
    cause = re.sub(r"\?[^\s']*", "", error.cause.replace(url, public_url))
    return re.sub(r"(?<=://)[^/\s]*@", "", cause)
