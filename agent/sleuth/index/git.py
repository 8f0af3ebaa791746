"""The one place that runs git, in such a way that a repository cannot make it run a program.

A repository's config can name programs in many places. Those that a fixed key switches off are
switched off here. Filter and merge drivers have names that the repository chooses, so only commands
that never run them are allowed: none of these reads the contents of the working tree.
"""

import hashlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sleuth.errors import SleuthError

_CONFIG = (
    "core.fsmonitor=",  # empty, because an older git would run a program called "false"
    f"core.hooksPath={os.devnull}",
    "core.alternateRefsCommand=",
    "core.quotePath=false",
    "core.longpaths=true",  # or Git for Windows stops at 260 characters
    "color.ui=false",
    "log.showSignature=false",
    "log.diffMerges=separate",  # "remerge" runs merge drivers
    "format.pretty=medium",  # a %G placeholder runs the signature program
    "diff.submodule=short",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
_NO_DRIVERS = ("--no-ext-diff", "--no-textconv")
_READING = {
    "cat-file": (),
    "describe": (),
    "diff-tree": _NO_DRIVERS,
    "log": _NO_DRIVERS,
    "ls-files": (),
    "ls-tree": (),
    "merge-base": (),
    "rev-list": (),
    "rev-parse": (),
    "show": _NO_DRIVERS,
}
_REDIRECTING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)


class GitError(SleuthError):
    """Git is missing, failed or ran out of time. `cause` is the reason alone."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"git failed: {cause}.")
        self.cause = cause


def blob_id(data: bytes) -> str:
    """What git calls these contents."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def read(
    folder: Path, command: str, *arguments: str, timeout: float = 60, lines: Iterable[str] = ()
) -> bytes:
    """The output of a command that only reads the repository around `folder`.

    No transport is allowed, so a partial clone cannot start a fetch. Paths are literal. The caller
    must not pass options that ask for a driver, such as `--filters`, `--dirty` or `%G?`.
    `lines` are its input.
    """
    if command not in _READING:
        raise ValueError(f"git {command} could run a program that the repository names")
    environment = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
    given = "".join(f"{line}\n" for line in lines).encode()
    return _run(folder, [command, *_READING[command], *arguments], environment, timeout, given)


def manage(folder: Path, *arguments: str, timeout: float) -> bytes:
    """Run any command on a clone that Sleuth made, whose config is therefore Sleuth's own."""
    environment = {
        "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
        "GIT_LFS_SKIP_SMUDGE": "1",
        "GIT_ASKPASS": "",
        "SSH_ASKPASS_REQUIRE": "never",
        "GCM_INTERACTIVE": "never",
    }
    return _run(folder, list(arguments), environment, timeout)


def _run(
    folder: Path, arguments: list[str], extra: dict[str, str], timeout: float, given: bytes = b""
) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    environment |= extra | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    options = [part for setting in _CONFIG for part in ("-c", setting)]
    try:
        process = subprocess.Popen(
            [_program(), "-C", folder, "--no-pager", "--literal-pathspecs", *options, *arguments],
            env=environment,
            stdin=subprocess.PIPE if given else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # with no terminal, ssh cannot prompt either
        )
    except OSError as error:
        raise GitError(f"it could not be started ({error.strerror})") from None
    with process:
        try:
            output, complaint = process.communicate(given or None, timeout)
        except subprocess.TimeoutExpired:
            _stop(process)
            raise GitError(f"it did not finish in {timeout:g} seconds") from None
        except BaseException:
            _stop(process)
            raise
    if process.returncode:
        raise GitError(_cause(complaint) or f"exit status {process.returncode}")
    return output


def _program() -> str:
    """Search only absolute folders: the current one may be a repository with a `git` of its own."""
    for folder in map(Path, os.get_exec_path()):
        program = folder / ("git.exe" if sys.platform == "win32" else "git")
        if folder.is_absolute() and os.access(program, os.X_OK) and program.is_file():
            return str(program)
    raise GitError("git is not installed, or not on the PATH")


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _cause(complaint: bytes) -> str:
    lines = complaint.decode(errors="replace").strip().splitlines()
    line = next((line for line in lines if line.startswith("fatal: ")), lines[0] if lines else "")
    if "Could not read from remote repository" in line:  # ssh has given the reason just before
        line = next(filter(None, reversed(lines[: lines.index(line)])), line)
    return line.removeprefix("fatal: ").rstrip(". ")
